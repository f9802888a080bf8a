"""The operators of sacks and side effects, and the steps that combine two lists."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

from longtail.graph.query.evaluate import operators
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.gremlin.functions.containers import gremlin, items_of
from longtail.graph.query.values.columns import BOXED
from longtail.graph.query.values.objects import (
    STRICT,
    EvaluationError,
    Grouping,
    Path,
    Unique,
    check_comparable,
    describe,
    is_number,
    key_of,
    unique,
)


def _numeric(operation: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    """Make an operator that takes only numbers, and keeps the left value if either is null."""

    def apply(left: Any, right: Any) -> Any:
        if left is None or right is None:
            return left
        if not (is_number(left) and is_number(right)):
            raise EvaluationError(
                f"this operator needs numbers, not {describe(left)} and {describe(right)}."
            )
        return operation(left, right)

    return apply


def _add_all(left: Any, right: Any) -> Any:
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, dict) and isinstance(right, dict):
        return operators.updated(left, right)
    if not isinstance(left, list):
        raise EvaluationError(
            f"addAll needs two maps or lists, not {describe(left)} and {describe(right)}."
        )
    both = [*left, *(right if isinstance(right, list) else [right])]
    return unique(both) if isinstance(left, Unique) else both


def _extreme(choose: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    """Make an operator of `min` or `max`, which passes over nulls."""

    def apply(left: Any, right: Any) -> Any:
        if left is None or right is None:
            return right if left is None else left
        check_comparable(left, right)
        # NaN is the one value that differs from itself, and it never wins.
        return choose((e for e in (left, right) if e == e), key=key_of, default=left)

    return apply


#: Gremlin's `Operator` enumeration. Each takes the value so far, and the next one.
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(["sum", "sumLong"], _numeric(lambda a, b: operators.minus(a, -b))),
    **{"minus": _numeric(operators.minus), "mult": _numeric(operators.times)},
    **{"div": _numeric(operators.divide), "assign": lambda _, right: right, "addAll": _add_all},
    **{"min": _extreme(min), "max": _extreme(max), "and": _extreme(min), "or": _extreme(max)},
}


@gremlin("operate")
def _operate(context: QueryContext, operator: str, first: object, others: list[Any]) -> object:
    """Fold a list into a first value with the named operator."""
    found = functools.reduce(OPERATORS[operator], others, first)
    context.spend(8 * len(found) if isinstance(found, list | dict) else 0)
    return found


@gremlin("barrier")
def _merge_sacks(
    traversers: list[Any], operator: str | None, is_bulked: bool, normalizes: bool
) -> list[Any]:
    """Merge the traversers that differ only in their sack, which is the first item of each.

    A merged traverser is as many as it was made of, if it `is_bulked`. To normalize is to weigh
    each sack by that number, and to scale them so that they add up to 1.
    """
    groups: dict[Any, list[Any]] = {}
    for at, each in enumerate(traversers):
        groups.setdefault(key_of(each[1:], STRICT) if operator else at, []).append(each)
    merge = OPERATORS[operator or "assign"]
    sacks = [functools.reduce(merge, (each[0] for each in some)) for some in groups.values()]
    bulks = [len(some) if is_bulked else 1 for some in groups.values()]
    if normalizes:
        if odd := [each for each in sacks if not is_number(each)]:
            raise EvaluationError(f"normSack needs numbers, not {describe(odd[0])}.")
        weights = [float(sack) * bulk for sack, bulk in zip(sacks, bulks, strict=True)]
        total = sum(weights)
        sacks = [operators.divide(each, total) for each in weights]
    merged = zip(groups.values(), sacks, bulks, strict=True)
    return [[sack, *some[0][1:]] for some, sack, bulk in merged for _ in range(bulk)]


def _register(name: str, combine: Callable[[list[Any], list[Any]], Any]) -> None:
    """Register a combination as a function that checks its arguments and its memory."""

    @gremlin(name)
    def apply(context: QueryContext, one: object, other: object) -> list[Any] | dict[Any, Any]:
        if name == "merge" and isinstance(one, dict) and isinstance(other, dict):
            return operators.updated(one, other)
        if odd := [each for each in (one, other) if not isinstance(each, list | Path)]:
            raise EvaluationError(f"{name}() needs two lists, not {describe(odd[0])}.")
        one, other = items_of(one), items_of(other)
        context.spend(
            BOXED * (len(one) * len(other) if name == "product" else len(one) + len(other))
        )
        return combine(one, other)  # type: ignore[no-any-return]


def _filter_by(items: list[Any], others: list[Any], *, if_shared: bool) -> Any:
    """Return the distinct items that `others` has, or else those that it lacks."""
    keys = {key_of(each, STRICT) for each in others}
    return unique([each for each in items if (key_of(each, STRICT) in keys) == if_shared])


#: The steps that combine the list at hand with another.
COMBINATIONS: dict[str, Callable[[list[Any], list[Any]], Any]] = {
    "combine": lambda one, other: [*one, *other],
    "merge": lambda one, other: unique([*one, *other]),
    "intersect": lambda one, other: _filter_by(one, other, if_shared=True),
    "difference": lambda one, other: _filter_by(one, other, if_shared=False),
    "disjunct": lambda one, other: Unique(
        _filter_by(one, other, if_shared=False) + _filter_by(other, one, if_shared=False)
    ),
    "product": lambda one, other: list(map(list, itertools.product(one, other))),
}
for _name, _combine in COMBINATIONS.items():
    _register(_name, _combine)


@gremlin("regrouped")
def _regroup(first: dict[Any, Any], later: dict[Any, Any]) -> dict[Any, Any]:
    """Add the groups that a traversal found to those that `withSideEffect` gave."""
    found = Grouping(first | later)
    for key in first.keys() & later.keys():
        if not isinstance(later[key], list):
            raise EvaluationError(
                "adding to a group that was given is not supported, unless it is a list."
            )
        found[key] = _add_all(first[key], later[key])
    return found
