"""Lowering predicates, such as `gt(3)`."""

from collections.abc import Callable
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin
from longtail.graph.query.gremlin.functions.dates import DATES
from longtail.graph.query.gremlin.parser import GremlinStep, Predicate, Traversal
from longtail.graph.query.gremlin.steps.types import type_test
from longtail.graph.query.gremlin.traverser import STORED, Maybe
from longtail.graph.query.plan import Call, Expression, Literal, call
from longtail.graph.query.values.objects import Edge, Vertex

_SIGNS = {"eq": "=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_RANGES = {
    "between": ("and", "gte", "lt"),
    "inside": ("and", "gt", "lt"),
    "outside": ("or", "lt", "gt"),
}
_TEXTS = {
    "containing": "contains",
    "startingWith": "starts_with",
    "endingWith": "ends_with",
    "regex": "finds",
}
_NEGATED = {"neq": "eq", "without": "within", **{f"not{n[0].upper()}{n[1:]}": n for n in _TEXTS}}
_SCALARS = (bool, int, float, str)


def negate(condition: Expression) -> Expression:
    """Return the opposite of a condition, where null counts as false."""
    return call("NOT", call("is_true", condition))


def lower_predicate(
    builder: PlanBuilder,
    step: GremlinStep,
    given: Any,
    value: Maybe,
    operand: Callable[[Any], Maybe] | None = None,
) -> Expression:
    """Return whether a value passes a predicate, or equals what is given. Null means no.

    `operand` lowers the predicate's arguments where they are labels, as in `where`.
    """
    name, arguments = given if isinstance(given, Predicate) else ("eq", [given])

    def part(name: str, *arguments: Any) -> Expression:
        return lower_predicate(builder, step, Predicate(name, list(arguments)), value, operand)

    if name in ("and", "or"):
        return call(name, *(part(each.name, *each.arguments) for each in arguments))
    if name == "not":
        return negate(part(arguments[0].name, *arguments[0].arguments))
    count = 2 if name in _RANGES else len(arguments) if name in ("within", "without") else 1
    if len(arguments) != count:
        raise step.diagnostic(f"has {name}(), which takes {count} argument(s).")
    if name in _RANGES:
        word, *sides = _RANGES[name]
        return call(word, *map(part, sides, arguments))
    if name == "typeOf":
        return type_test(builder, step, arguments[0], value)
    others = [operand(each) if operand else builder.operand(step, each) for each in arguments]
    if name in ("within", "without") and len(arguments) > 1 and Traversal in map(type, arguments):
        others = [_first_results(others)]
    test = _test(_NEGATED.get(name, name), value, others, step)
    if name == "neq" and {value.kind, others[0].kind} <= {Vertex, Edge} and not value.is_nullable:
        test = call("<>", value.value, others[0].value)
    elif name in _NEGATED:
        test = call("NOT", test) if _NEGATED[name] in _TEXTS else negate(test)
    if name == "without" and not operand:
        return test
    return plan.all_of([*(each.is_present for each in others), test])


def _first_results(found: list[Maybe]) -> Maybe:
    """Return one list of the values that are present, with the items of those that are lists."""
    lists = (plan.Case(((e.is_present, builtin("items", e.value)),), Literal([])) for e in found)
    return Maybe(builtin("joined", *lists), list)


def _is_plain(found: Maybe) -> bool:
    """Whether a value is known to be a scalar, or is taken for one since it is a property."""
    is_stored = isinstance(found.value, Call) and found.value.name in ("property", "id")
    return found.kind in _SCALARS or is_stored


def _test(name: str, left: Maybe, others: list[Maybe], step: GremlinStep) -> Expression:
    """Return one comparison.

    Scalars and elements use the plan's own operators, which work on whole arrays. Other values need
    Gremlin's rules of comparison, which run row by row.
    """
    if name == "within":
        if len(others) == 1 and not _is_plain(others[0]):
            items = (
                builtin("items", others[0].value) if others[0].kind is not list else others[0].value
            )
        else:
            items = call("list", *(each.value for each in others))
        is_sure = not left.is_nullable and (left.kind in (Vertex, Edge) or _is_plain(left))
        if is_sure:
            return call("IN", left.value, items, at=step.at)
        return builtin("within", left.value, items)
    right = others[0]
    if name in _TEXTS:
        return call(_TEXTS[name], left.value, right.value, at=step.at)
    if left.kind in DATES or right.kind in DATES:
        sides = (
            builtin("comparable_date", each.value, Literal(each.width == STORED), at=step.at)
            for each in (left, right)
        )
        return call(_SIGNS[name], *sides, at=step.at)
    if left.kind is right.kind is Vertex and name != "eq":
        return call(_SIGNS[name], call("id", left.value), call("id", right.value))
    are_elements = {left.kind, right.kind} <= {Vertex, Edge} and name == "eq"
    is_plain = right.kind in _SCALARS or (
        _is_plain(left) and _is_plain(right) and not left.is_nullable
    )
    if are_elements or is_plain:
        return call(_SIGNS[name], left.value, right.value, at=step.at)
    return call(_SIGNS[name], builtin("compare", left.value, right.value), Literal(0))
