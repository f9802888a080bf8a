"""Cypher's temporal functions: `date()`, `date.truncate()`, `duration.between()` and their kin."""

import time
from collections.abc import Callable
from typing import Any

from longtail.graph.diagnostics import Position
from longtail.graph.query.cypher.functions import cypher
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.temporal import arithmetic, building, parsing
from longtail.graph.query.evaluate.temporal.parts import SHAPES, Parts, Span, parts_of, zone_named
from longtail.graph.query.evaluate.temporal.truncation import truncated
from longtail.graph.query.plan import Call, Expression, Literal, call
from longtail.graph.query.values.objects import EvaluationError
from longtail.graph.query.values.temporal.calendar import MICROSECOND
from longtail.graph.query.values.temporal.types import DateTime, Duration, Instant

Map = dict[Any, Any]
#: The default of a map argument. It differs from `{}` by its identity, and nothing changes it.
_OMITTED: Map = {}
#: What each clock reads, in nanoseconds since 1970.
_CLOCKS: dict[str, Callable[[QueryContext], int]] = {
    "transaction": lambda context: context.transaction_time or context.statement_time,
    "statement": lambda context: context.statement_time,
    "realtime": lambda _: time.time_ns(),
}


def _reading(nanos: int, zone: str | Map) -> Parts:
    """A clock's reading in a zone, cut to the microseconds that Python's own types can hold."""
    if isinstance(zone, dict) and zone.keys() - {"timezone"}:
        raise EvaluationError("a clock takes only a timezone.")
    name = zone.get("timezone", "Z") if isinstance(zone, dict) else zone
    return parts_of(DateTime(nanos - nanos % MICROSECOND, zone_named(name)))


def _declare_type(kind: type) -> None:
    """Declare the functions that make one type of instant. They bear its name."""
    name = kind.__name__.lower()

    @cypher(name)
    def make(context: QueryContext, source: str | Map | Instant = _OMITTED) -> Instant | None:
        if isinstance(source, str):
            return parsing.parse_instant(kind, source)
        if not isinstance(source, dict):
            return parts_of(source).projected(kind).value()
        if None in (given := building.known_keys(kind, source)).values():
            return None
        if source is _OMITTED or given.keys() == {"timezone"}:
            return _reading(context.statement_time, given).projected(kind).value()
        return building.instant_from(kind, given).value()

    @cypher(f"{name}.truncate")
    def truncate(
        context: QueryContext, unit: str, source: Instant | Map = _OMITTED, given: Map = _OMITTED
    ) -> Instant | None:
        if None in (given := building.known_keys(kind, given)).values():
            return None
        is_now = isinstance(source, dict)
        parts = _reading(context.statement_time, source) if is_now else parts_of(source)  # type: ignore[arg-type]
        return truncated(kind, unit, parts, given).value()

    for clock in _CLOCKS:
        _declare_clock(kind, clock)


def _declare_clock(kind: type, clock: str) -> None:
    @cypher(f"{kind.__name__.lower()}.{clock}")
    def read(context: QueryContext, zone: str | Map = "Z") -> Instant:
        return _reading(_CLOCKS[clock](context), zone).projected(kind).value()


def _declare_measure(name: str, measure: Callable[[Parts, Parts], Span]) -> None:
    @cypher(f"duration.{name}")
    def apply(start: Instant, end: Instant) -> Duration:
        return measure(parts_of(start), parts_of(end)).value()


for _kind in SHAPES:
    _declare_type(_kind)
for _name, _measure in arithmetic.MEASURES.items():
    _declare_measure(_name, _measure)


@cypher("duration")
def _duration(source: str | Map | Duration) -> Duration | None:
    if not isinstance(source, dict):
        return parsing.parse_duration(source) if isinstance(source, str) else source
    given = building.known_keys(Duration, source)
    return None if None in given.values() else building.duration_from(given)


@cypher("datetime.fromepoch")
def _from_epoch(seconds: int, nanoseconds: int) -> Instant:
    given = {"epochSeconds": seconds, "nanosecond": nanoseconds}
    return building.instant_from(DateTime, given).value()


@cypher("datetime.fromepochmillis")
def _from_epoch_millis(milliseconds: int) -> Instant:
    return building.instant_from(DateTime, {"epochMillis": milliseconds}).value()


def from_epoch(source: Expression, at: Position) -> Expression | None:
    """`datetime({epochMillis: x})` as a call that makes no map, and so works on whole columns."""
    match source:
        case Call("map", (Literal(["epochMillis"]), value)):
            return call("cypher.datetime.fromepochmillis", value, at=at)
        case Call("map", (Literal(["epochSeconds"]), value)):
            return call("cypher.datetime.fromepoch", value, Literal(0), at=at)
    return None
