"""Cypher's standard functions, each on the plain Python values of one row.

A function's annotations are its type checks: see `evaluate.registry`. To add one, write it here
under `@cypher("its name in lower case")`. Those under `@function` are operators and helpers, which
the lowering calls by name.
"""

import math
import statistics
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from decimal import Context as Rounding
from typing import Any

import numpy as np

from longtail.graph.query.evaluate import elements
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.operators import (
    MATHEMATICS,
    Number,
    finds,
    float_result,
    truncate,
)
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
def _round(number: Number, places: int | None = None) -> float:
    """Round halves away from zero if there are `places`, and otherwise towards infinity."""
    # A float has no digits beyond these places on either side, and 700 digits span them all.
    if not math.isfinite(number) or (places or 0) > 330:
        return float(number)
    if places is None:
        return float(math.floor(number) + (number - math.floor(number) >= 0.5))
    unit = Decimal(1).scaleb(-max(places, -310))
    return float(Decimal(repr(number)).quantize(unit, ROUND_HALF_UP, Rounding(prec=700)))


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


@cypher("tofloat")
def _to_float(value: Number | str) -> float | None:
    try:
        return None if "_" in str(value) else float(value)
    except ValueError:
        return None


@cypher("tointeger")
def _to_integer(value: Number | str | bool) -> int | None:
    if isinstance(value, str):
        is_whole = value.strip().lstrip("+-").isdecimal() and len(value) < 100
        value = _to_float(value) and int(value) if is_whole else _to_float(value)  # type: ignore[assignment]
    return None if value is None else truncate(value)  # type: ignore[arg-type]


@cypher("toboolean")
def _to_boolean(value: bool | str | int) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower())
    return bool(value)


@cypher("tostring")
def _to_text(value: Any) -> str:
    if isinstance(value, TEMPORAL):
        return str(value)
    if not isinstance(value, int | float | str):
        raise EvaluationError(
            f"toString() needs a number, a boolean or a text, not {describe(value)}."
        )
    spelt = {"True": "true", "False": "false", "nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
    return value if isinstance(value, str) else spelt.get(str(value), str(value))


def _register_text_function(names: tuple[str, ...], method: Callable[[str], str]) -> None:
    @cypher(*names)
    def apply(text: str) -> str:
        return method(text)


_register_text_function(("tolower", "lower"), str.lower)
_register_text_function(("toupper", "upper"), str.upper)
_register_text_function(("trim",), str.strip)
_register_text_function(("ltrim",), str.lstrip)
_register_text_function(("rtrim",), str.rstrip)


@cypher("substring")
def _substring(text: str, start: int, length: int = 2**63) -> str:
    if start < 0 or length < 0:
        raise EvaluationError(
            "a position or a length in a text cannot be negative.", "ArgumentError"
        )
    return text[start : start + length]


@cypher("left")
def _left(text: str, length: int) -> str:
    return _substring(text, 0, length)


@cypher("right")
def _right(text: str, length: int) -> str:
    return _substring(text, max(len(text) - length, 0), length)


@cypher("replace")
def replace(context: QueryContext, text: str, old: str, new: str) -> str:
    context.spend(text.count(old) * len(new))
    return text.replace(old, new)


@cypher("split")
def _split(text: str, separator: str) -> list[Any]:
    return text.split(separator) if separator else list(text)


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
