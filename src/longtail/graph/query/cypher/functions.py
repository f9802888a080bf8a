"""Cypher's standard functions, each on the plain Python values of one row.

A function's annotations are its type checks: see `evaluate.registry`. To add one, write it here
under `@cypher("its name in lower case")`. `conversions` and `temporal` have more of them.
"""

import math
import statistics
from collections.abc import Callable
from decimal import Context as Rounding
from decimal import Decimal
from typing import Any

import numpy as np

from longtail.graph.query.evaluate import elements
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.operators import MATHEMATICS, Number, float_result
from longtail.graph.query.evaluate.registry import FUNCTIONS, Implementation, function
from longtail.graph.query.values.columns import BOXED
from longtail.graph.query.values.objects import (
    Edge,
    Element,
    EvaluationError,
    Path,
    Vertex,
    describe,
    equal,
    is_number,
    key_of,
)

#: Cypher's names, in lower case, for functions that Gremlin has too.
_SHARED = {
    **{name: name for name in MATHEMATICS.keys() - {"signum", "float"}},
    **{name: name for name in ("abs", "rand", "size", "head", "id", "properties")},
    **{"startnode": "source", "endnode": "target", "ceiling": "ceil", "ln": "log"},
}
#: The modes of `round`, which are also those of `decimal`.
_ROUNDINGS = ("UP", "DOWN", "CEILING", "FLOOR", "HALF_UP", "HALF_DOWN", "HALF_EVEN")


def registered_name(written: str) -> str | None:
    """Return the registry's name for a function that a query calls, or None if unknown."""
    name = _SHARED.get(written.lower(), f"cypher.{written.lower()}")
    return name if name in FUNCTIONS else None


def known_names() -> list[str]:
    """Return every name that a query can call, to suggest one for a misspelling."""
    return [
        *_SHARED,
        *(name.removeprefix("cypher.") for name in list(FUNCTIONS) if name.startswith("cypher.")),
    ]


def cypher(*names: str) -> Callable[[Implementation], Implementation]:
    """Register a function that queries can call by these names, which are in lower case."""
    return function(*(f"cypher.{name}" for name in names))


@cypher("labels")
def _labels(context: QueryContext, vertex: Vertex) -> list[Any]:
    return elements.labels(context, vertex)


@cypher("type")
def _type(context: QueryContext, edge: Edge) -> str:
    return elements.label(context, edge)


@cypher("elementid")
def _element_id(context: QueryContext, element: Element) -> str:
    """Unique among its kind. So an edge's is not its property `id`, which others may share."""
    graph = context.graph
    return str(graph.serial_of(element) if isinstance(element, Edge) else graph.id_of(element))


@cypher("keys")
def _keys(context: QueryContext, owner: Element | dict[Any, Any]) -> list[Any]:
    return list(elements.properties(context, owner))


@cypher("nodes")
def _nodes(path: Path) -> list[Any]:
    return list(path.items[::2])


@cypher("relationships")
def _relationships(path: Path) -> list[Any]:
    return list(path.items[1::2])


@cypher("length")
def _length(path: Path) -> int:
    return len(path.items) // 2


@cypher("last")
def _last(items: list[Any]) -> object:
    return items[-1] if items else None


@cypher("tail")
def _tail(items: list[Any]) -> list[Any]:
    return items[1:]


@cypher("reverse")
def _reverse(items: list[Any] | str) -> list[Any] | str:
    return items[::-1]


@cypher("nullif")
def _null_if(value: object, other: object) -> object:
    return None if equal(value, other) else value


@cypher("isempty")
def _is_empty(items: list[Any] | dict[Any, Any] | str) -> bool:
    return not items


@cypher("range")
def _range(context: QueryContext, first: Any, last: Any, step: Any = 1) -> list[Any]:
    if odd := [each for each in (first, last, step) if type(each) is not int]:
        raise EvaluationError(f"range() needs integers, not {describe(odd[0])}.", "ArgumentError")
    if step == 0:
        raise EvaluationError("the step of range() cannot be 0.", "ArgumentError")
    context.spend(max((last - first) // step, 0) * BOXED)
    return list(range(first, last + (1 if step > 0 else -1), step))


@cypher("sign")
def _sign(number: Number) -> int:
    return (number > 0) - (number < 0)


@cypher("round")
def _round(number: Number, places: int | None = None, mode: str = "HALF_UP") -> float:
    """Round by the `mode` if there are `places`, and otherwise halves towards infinity."""
    if mode not in _ROUNDINGS:
        raise EvaluationError(f"round() has the modes {', '.join(_ROUNDINGS)}.", "ArgumentError")
    # A float has no digits beyond these places on either side, and 700 digits span them all.
    if not math.isfinite(number) or (places or 0) > 330:
        return float(number)
    if places is None:
        return float(math.floor(number) + (number - math.floor(number) >= 0.5))
    unit = Decimal(1).scaleb(-max(places, -310))
    return float(Decimal(repr(number)).quantize(unit, f"ROUND_{mode}", Rounding(prec=700)))


@cypher("atan2")
def _atan2(y: Number, x: Number) -> float:
    return float_result(np.arctan2, y, x)


@cypher("isnan")
def _is_nan(number: Number) -> bool:
    return number != number


@cypher("pi")
def _pi() -> float:
    return math.pi


@cypher("e")
def _e() -> float:
    return math.e


@cypher("timestamp")
def _timestamp(context: QueryContext) -> int:
    return context.statement_time // 1_000_000


def _check_numbers(name: str, values: list[Any]) -> list[Any]:
    if odd := [each for each in values if not is_number(each)]:
        raise EvaluationError(f"{name}() needs a number, not {describe(odd[0])}.")
    return values


@function()
def stdev(values: list[Any]) -> float:
    return _deviation(_check_numbers("stDev", values), statistics.stdev)


@function()
def stdevp(values: list[Any]) -> float:
    return _deviation(_check_numbers("stDevP", values), statistics.pstdev)


def _deviation(values: list[Any], measure: Callable[[list[Any]], float]) -> float:
    if len(values) < 2:
        return 0.0
    return measure(values) if all(map(math.isfinite, values)) else math.nan


def _sort_for_percentile(values: list[Any], share: Number) -> list[Any]:
    if not 0 <= share <= 1:
        raise EvaluationError(f"a percentile must be from 0 to 1, not {share}.", "ArgumentError")
    return sorted(_check_numbers("percentile", values), key=key_of)


@function()
def percentiledisc(values: list[Any], share: Number) -> Number | None:
    ranked = _sort_for_percentile(values, share)
    return ranked[max(math.ceil(share * len(ranked)) - 1, 0)] if ranked else None


@function()
def percentilecont(values: list[Any], share: Number) -> float | None:
    ranked = _sort_for_percentile(values, share)
    return float_result(lambda: np.quantile(np.array(ranked, float), share)) if ranked else None
