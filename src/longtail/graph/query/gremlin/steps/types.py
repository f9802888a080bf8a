"""`typeOf`, and the steps that convert a value to another type.

All integers have 64 bits here, and so do all floats. The narrower or wider type that a suffix or
`asNumber` names, its *width*, is known only to the plan, and only until the value moves on.
"""

from collections.abc import Iterator
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.constants import Suffixed
from longtail.graph.query.gremlin.functions.types import FLOATS, INTEGER_BITS, TYPES
from longtail.graph.query.gremlin.parser import EnumName, GremlinStep, Predicate
from longtail.graph.query.gremlin.traverser import STORED, Maybe
from longtail.graph.query.plan import Expression, Literal, call

#: The types that one Python type stands for.
_FAMILIES = (frozenset(INTEGER_BITS), frozenset(FLOATS), frozenset(["STRING", "CHAR"]))
#: The names of Java's classes that are not their type's name in another letter case.
_CLASSES = {"Integer": "INT", "BigInteger": "BIGINT", "Character": "CHAR", "ByteBuffer": "BINARY"}
_CLASSES |= {"OffsetDateTime": "DATETIME", "VertexProperty": "VPROPERTY"}


def widths_in(steps: list[GremlinStep]) -> frozenset[str]:
    """Return the types that suffixes and casts name, if any step tests a type."""
    parts = [part for step in steps for part in _parts(step.arguments)]
    if not any(isinstance(each, Predicate) and each.name == "typeOf" for each in parts):
        return frozenset()
    casts = (str(each) for step in steps if step.name == "asNumber" for each in step.arguments)
    return frozenset([*casts, *(each.width for each in parts if isinstance(each, Suffixed))])


def _parts(argument: Any) -> Iterator[Any]:
    yield argument
    if isinstance(argument, list | Predicate | dict):
        for each in argument.values() if isinstance(argument, dict) else argument:
            yield from _parts(each)


def width_of(given: Any) -> str:
    """Return the name of the type that a constant is written as, or none if it has only one."""
    if isinstance(given, Suffixed):
        return given.width
    if type(given) is int:
        return "INT" if -(2**31) <= given < 2**31 else "LONG"
    return {float: "DOUBLE", str: "STRING"}.get(type(given), "")


def type_test(builder: PlanBuilder, step: GremlinStep, given: Any, value: Maybe) -> Expression:
    """Return whether a value is of the type that a `GType` or the name of a Java class gives."""
    (written,) = builder.constants(step, [given], [str | EnumName])
    simple = written.rpartition(".")[2]
    if (name := _CLASSES.get(simple, simple.upper())) not in TYPES:
        raise step.diagnostic(f"has typeOf({written}), which names no type.")
    family = next((each for each in _FAMILIES if name in each), frozenset())
    if value.width == STORED and name in ("FLOAT", "CHAR"):
        return builtin("stored_typeOf", value.value, Literal(name), at=step.at)
    if family and value.width and value.width != STORED:
        return plan.all_of([plan.is_known(value.value), call("=", value.width, Literal(name))])
    if not value.width and family & (builder.shared.widths - {"DOUBLE"}):
        raise step.diagnostic(
            f"with typeOf({name}) is not supported here, where the value's width is not known. "
            "Test it right after asNumber() or inject()."
        )
    return builtin("typeOf", value.value, Literal(name))


@lowers("asBool")
def _as_bool(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.constants(step, step.arguments, ())
    builder.move(builtin("asBool", builder.value, at=step.at), bool)


@lowers("asNumber")
def _as_number(builder: PlanBuilder, step: GremlinStep) -> None:
    (name,) = builder.constants(step, step.arguments, [EnumName], least=0) or [None]
    if name not in (None, *INTEGER_BITS, *FLOATS):
        raise step.diagnostic(f"needs a type of numbers, not {name}.")
    width = Literal(name and str(name))
    number = builtin("asNumber", builder.value, width, at=step.at)
    builder.advance(Maybe(number, is_nullable=True, width=width if name else None))
