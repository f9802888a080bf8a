"""Getting a program's steps: from the compiler or, for Longtail's own programs, from the cache.

Translating takes longer than running on a small graph, and so does importing the compiler.
"""

import functools
import os
import pickle
from collections.abc import Callable

import pyarrow as pa

from longtail.graph import diagnostics
from longtail.graph.flash.runtime.program import Program
from longtail.graph.flash.targets import CompileTarget, Schema, Source
from longtail.kernels import cache
from longtail.kernels.declarations import file_digest

#: What to tell of each program that is wanted. `graph.warming` finds the usual ones this way.
on_request: list[Callable[[Source, Schema, CompileTarget], None]] = []


class OwnProgram(str):
    """The text of one of Longtail's programs. A user's is never stored, as it may hold data."""

    is_own = True


def translate(source: Source, schema: Schema, target: CompileTarget) -> Program:
    """Return the steps of a program, given as text or as a syntax tree."""
    for listener in on_request:
        listener(source, schema, target)
    return (_stored if getattr(source, "is_own", False) else _compile)(source, schema, target)


def _compile(source: Source, schema: Schema, target: CompileTarget) -> Program:
    from longtail.graph.flash.compiler.pipeline import compile_program

    return compile_program(source, schema, target).program


@functools.lru_cache(maxsize=256)
def _stored(source: Source, schema: Schema, target: CompileTarget) -> Program:
    request = source, schema, sorted(target.rewrites), target[1:]
    name = cache.name_of(_compiler_name(), repr(request).encode())
    if stored := cache.load(name):
        unpacked = pa.input_stream(pa.py_buffer(stored), compression="zstd").read()
        return pickle.loads(unpacked)  # type: ignore[no-any-return]
    program = _compile(source, schema, target)
    # The steps' code repeats itself. As it is, it would be most of an installed wheel.
    packer = pa.Codec("zstd", compression_level=16)
    cache.save(name, packer.compress(pickle.dumps(program, protocol=5), asbytes=True))
    return program


@functools.cache
def _compiler_name() -> bytes:
    """A hash of all the source that a translation depends on."""
    sources = sorted(
        os.path.join(folder, name)
        for folder, _, names in os.walk(os.path.dirname(__file__))
        for name in names
        if name.endswith((".py", ".lark", ".flash"))
    )
    return cache.name_of(*map(file_digest, [*sources, diagnostics.__file__])).encode()
