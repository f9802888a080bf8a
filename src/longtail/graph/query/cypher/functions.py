"""Cypher's standard functions, each on the plain Python values of one row.

A function's annotations are its type checks: see `evaluate.registry`. To add one, write it here
under `@cypher("its name in lower case")`. Those under `@function` are operators and helpers, which
the lowering calls by name.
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
from longtail.graph.query.evaluate.operators import MATHEMATICS, Number, finds, float_result
from longtail.graph.query.evaluate.registry import FUNCTIONS, Implementation, function
from longtail.graph.query.values.columns import BOXED
from longtail.graph.query.values.objects import (
    TEMPORAL,
    Edge,
    Element,
    EvaluationError,
    Path,
    Vertex,
    describe,
    equal,
    is_number,
    key_of,
    kind_of,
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


@function("XOR")
def _xor(left: bool, right: bool) -> bool:
    return left != right


@function("all")
def _all(flags: list[Any]) -> bool | None:
    """Whether all are true, in three-valued logic: null where the nulls would decide it."""
    return False if False in flags else None if None in flags else True


@function()
def single(flags: list[Any]) -> bool | None:
    """Whether exactly one is true, or null where the nulls would decide it."""
    return False if (count := flags.count(True)) > 1 else None if None in flags else count == 1


@function("=~")
def _matches(text: Any, pattern: Any) -> bool | None:
    return finds(text, f"^(?:{pattern})$") if type(pattern) is str else None


@function("[]")
def _element(
    context: QueryContext, owner: list[Any] | dict[Any, Any] | Element, key: Any
) -> object:
    if kind_of(key) is not (int if isinstance(owner, list) else str):
        raise EvaluationError(f"{describe(owner)} cannot be indexed by {describe(key)}.")
    if isinstance(owner, list):
        return owner[key] if -len(owner) <= key < len(owner) else None
    return elements.property_of(context, owner, key)


@function("[..]")
def _slice(items: list[Any], start: int, stop: int) -> list[Any]:
    return items[start:stop]


@function()
def storable(context: QueryContext, given: Element | dict[Any, Any]) -> dict[Any, Any]:
    """Return the properties to write, and refuse values that a property cannot hold."""
    for value in (properties := elements.properties(context, given)).values():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict | list | Element | Path):
                raise EvaluationError(
                    f"a property can be a scalar or a list of them, but not {describe(each)}."
                )
    return properties


@function()
def mergeable(properties: dict[Any, Any]) -> dict[Any, Any]:
    """Refuse a null in MERGE's map, since nothing equals null and it would never be found."""
    if nulls := [key for key, value in properties.items() if value is None]:
        message = f"MERGE cannot find or make anything whose {nulls[0]!r} is null."
        raise EvaluationError(message, "SemanticError")
    return properties


@function()
def plain_property(context: QueryContext, owner: Any, key: str) -> object:
    """`property`, of a value that is known to be no vertex or edge, so that no write affects it."""
    if not isinstance(owner, (dict, *TEMPORAL)):
        raise EvaluationError(f"{describe(owner)} has no property {key!r}.")
    return elements.property_of(context, owner, key)


@function()
def keyed(key: object, value: object) -> dict[Any, Any]:
    """Return the map for `SET n[key] = value`."""
    if type(key) is not str or not key:
        raise EvaluationError(f"a property's key must be a text that is not empty, not {key!r}.")
    return {key: value}


@function()
def label_list(given: object) -> list[Any]:
    """Return the labels that `$(given)` stands for."""
    labels = given if isinstance(given, list) else [given]
    if odd := [each for each in labels if not (isinstance(each, str) and each)]:
        raise EvaluationError(f"a label must be a text that is not empty, not {odd[0]!r}.")
    return labels


@function()
def has_labels(context: QueryContext, element: Element, wanted: list[Any]) -> bool:
    """Whether the element has all the wanted labels."""
    return {*wanted} <= {*elements.labels(context, element)}


@function()
def one_type(labels: list[Any]) -> list[Any]:
    if len(labels) != 1:
        raise EvaluationError("an edge that is made needs exactly one type.", "SemanticError")
    return labels


@function()
def repeated(path: Path, place: int, period: int) -> list[Any]:
    """Return the item at one place of each repetition: a quantified path pattern's variable."""
    return list(path.items[place::period][: (len(path.items) - 1) // period])


@function()
def parameter_or(context: QueryContext, name: str, default: object) -> object:
    """Return a parameter that need not be given."""
    return context.parameters.get(name, default)


@function()
def unordered(one: Any, other: Any) -> list[Any]:
    """Return a pair in a fixed order, as the key of an edge that has no direction."""
    return sorted([one, other], key=key_of)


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
