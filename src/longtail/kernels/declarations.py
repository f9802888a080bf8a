"""What has been declared for the compiler, and the fingerprint by which its machine code is found.

Declaring imports no compiler. It only notes a function here, for when a kernel must be compiled.
"""

import enum
import functools
import hashlib
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np


class Kind(enum.Enum):
    """How a call from compiled code is compiled."""

    #: Compiled for its arguments' own types, and inlined.
    HELPER = enum.auto()
    #: A helper that gives way to a method of its first argument.
    METHOD = enum.auto()
    #: Compiled with every integer as an int64, and inlined if LLVM sees fit.
    ROUTINE = enum.auto()
    #: A routine that is always inlined.
    INLINED = enum.auto()
    #: Replaced by the instructions that `emit` gives.
    INSTRUCTION = enum.auto()


class Declaration(NamedTuple):
    kind: Kind
    function: Callable[..., Any]
    emit: Callable[..., Any] | None = None


#: By the object that compiled code calls.
DECLARED: dict[Callable[..., Any], Declaration] = {}
_NUMPY_VALUES, _PLAIN_VALUES = (np.ndarray, np.generic), (int, float, str, bytes)


def declare(callee: Callable[..., Any], declaration: Declaration) -> None:
    """Note that compiled code may call `callee`."""
    # Its file is read now, since an upgrade may replace it while this process has the old code.
    file_digest(declaration.function.__code__.co_filename)
    DECLARED[callee] = declaration


@functools.cache
def file_digest(path: str) -> bytes:
    """The hash of a source file. Generated code has its own hash for a name, in angle brackets."""
    if path.startswith("<"):
        return path.encode()
    with open(path, "rb", buffering=0) as file:
        return hashlib.sha256(file.read()).digest()


def fingerprint(roots: Iterable[object]) -> bytes:
    """Hash all that machine code is made from, starting at some functions and classes.

    That is the file of each function that they can reach, and the value of each constant that it
    names, wherever that is defined, since the compiler folds constants in.
    """
    digest, seen = hashlib.sha256(), set()
    waiting = list(roots)
    while waiting:
        value = waiting.pop()
        if not callable(value):
            digest.update(_as_bytes(value) + b"\0")
            waiting += value if isinstance(value, tuple) else ()
        elif id(value) not in seen:
            seen.add(id(value))
            waiting += _parts_of(value)
    return digest.digest()


def _as_bytes(value: object) -> bytes:
    """A constant's value, in a form that is the same in every version of Python and NumPy."""
    if isinstance(value, _NUMPY_VALUES):
        return f"{value.dtype.descr}{value.shape}".encode() + value.tobytes()
    if isinstance(value, _PLAIN_VALUES):
        return repr(value).encode()
    if isinstance(value, np.dtype):
        return str(value.descr).encode()
    if isinstance(value, tuple):
        return str((len(value), getattr(value, "_fields", ()))).encode()
    return b""


def _parts_of(callee: Any) -> list[object]:
    """What a function or a class is made of. Those of other libraries count only by name."""
    name = getattr(callee, "__name__", "")
    if isinstance(callee, type):
        methods = (each for each in vars(callee).values() if isinstance(each, FunctionType))
        return [name, getattr(callee, "_fields", ()), *filter(DECLARED.__contains__, methods)]
    if declaration := DECLARED.get(callee):
        return [declaration.kind.name, declaration.emit, *_definition(declaration.function)]
    is_ours = isinstance(callee, FunctionType) and callee.__module__.startswith("longtail.")
    return _definition(callee) if is_ours else [name]


def _definition(function: Any) -> list[object]:
    names, scope = _names_in(function.__code__), function.__globals__
    scopes = [scope]
    for value in map(scope.get, names):
        if isinstance(value, ModuleType) and value.__name__.startswith("longtail."):
            scopes.append(vars(value))  # For constants such as `heap.TOP`.
    return [
        file_digest(function.__code__.co_filename),
        function.__qualname__,
        function.__defaults__,
        *(function.__kwdefaults__ or {}).values(),
        *(cell.cell_contents for cell in function.__closure__ or ()),
        *(each[name] for each in scopes for name in names if name in each),
    ]


@functools.lru_cache(maxsize=4096)  # Many kernels reach the same helpers.
def _names_in(code: CodeType) -> list[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return sorted(set(code.co_names).union(*inner))
