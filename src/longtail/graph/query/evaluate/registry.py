"""The registry of the functions that a plan can call.

A function is written once, for single values, and declared with `@function`:

    @function("size")
    def _size(value: list[Any] | str) -> int:
        return len(value)

Its annotations are its type rules, both when a query is checked and when it runs. A null argument
makes the result null without a call, unless its parameter is annotated with `None` or `object`.
`Any` means every value but null. A first parameter named `context` gets the running query's
`QueryContext`. A faster form for whole columns is optional, and goes in `vectors`.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from types import NoneType, UnionType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

from longtail.graph.query.values.objects import (
    TEMPORAL,
    TYPE_NAMES,
    EvaluationError,
    Unique,
    kind_of,
)
from longtail.graph.query.values.temporal.types import INSTANTS

Implementation = TypeVar("Implementation", bound=Callable[..., Any])
#: The types that a value may have.
Kinds = frozenset[type]
ANYTHING: Kinds = frozenset(TYPE_NAMES)


class Function(NamedTuple):
    """A declared function: its implementation, and the types that it takes and gives."""

    apply: Callable[..., Any]
    takes: tuple[Kinds, ...]
    #: The fewest arguments, and the most if there is a limit.
    least: int
    most: int | None
    gives: Kinds
    takes_context: bool

    def kinds_at(self, position: int) -> Kinds:
        """The types that an argument may have. The last parameter may be variadic."""
        return self.takes[min(position, len(self.takes) - 1)]


FUNCTIONS: dict[str, Function] = {}


def function(*names: str) -> Callable[[Implementation], Implementation]:
    """Declare a function under these names, or else under its own."""

    def declare(apply: Implementation) -> Implementation:
        signature = inspect.signature(apply)
        own = [each for each in signature.parameters.values() if each.name != "context"]
        fixed = [each for each in own if each.kind != each.VAR_POSITIONAL]
        for name in names or [apply.__name__.strip("_")]:
            assert name not in FUNCTIONS, name
            FUNCTIONS[name] = Function(
                apply,
                tuple(kinds_of(each.annotation) for each in own),
                sum(each.default is each.empty for each in fixed),
                len(own) if fixed == own else None,
                kinds_of(signature.return_annotation) | {NoneType},
                "context" in signature.parameters,
            )
        return apply

    return declare


def kinds_of(annotation: Any) -> Kinds:
    """The types that an annotation allows. A list parameter takes a Gremlin set too."""
    if annotation is object or annotation is Any:
        return ANYTHING if annotation is object else ANYTHING - {NoneType}
    if isinstance(annotation, UnionType):
        return frozenset(kind for each in get_args(annotation) for kind in kinds_of(each))
    kind = get_origin(annotation) or annotation or NoneType
    return frozenset([list, Unique] if kind is list else [kind])


def describe_kinds(kinds: Kinds) -> str:
    """Types in words, such as "a number or a text", for messages."""
    names = [name for kind, name in TYPE_NAMES.items() if kind in kinds - {NoneType, Unique}]
    text = " or ".join(names or ["null"]).replace("an integer or a float", "a number")
    return text.replace(" or ".join(TYPE_NAMES[each] for each in TEMPORAL), "a temporal value")


def type_mismatch(name: str, wanted: Kinds, given: Kinds) -> str:
    """The message for an argument of a wrong type."""
    title = name.rpartition(".")[2]
    title = f"{title}()" if title.isidentifier() else title
    is_unread = given - {NoneType} == {str} and wanted.issuperset(INSTANTS)
    hint = " If it is a date or a time, read it with date() or datetime()." * is_unread
    return f"{title} needs {describe_kinds(wanted)}, not {describe_kinds(given)}.{hint}"


def apply_by_row(name: str, columns: Sequence[list[Any]], context: Any, *, count: int) -> list[Any]:
    """Check the arguments' types, and call the function once for each of `count` rows."""
    called, has_nulls = FUNCTIONS[name], []
    for position, values in enumerate(columns):
        # `kind_of` is slow, so it sees only one value of each Python class.
        kinds = set(map(kind_of, dict(zip(map(type, values), values, strict=True)).values()))
        if odd := kinds - called.kinds_at(position) - {NoneType}:
            raise EvaluationError(type_mismatch(name, called.kinds_at(position), frozenset(odd)))
        if NoneType in kinds - called.kinds_at(position):
            has_nulls.append(position)
    apply = functools.partial(called.apply, context) if called.takes_context else called.apply
    if not has_nulls:
        return list(map(apply, *columns)) if columns else [apply() for _ in range(count)]
    return [
        None if any(row[position] is None for position in has_nulls) else apply(*row)
        for row in zip(*columns, strict=True)
    ]
