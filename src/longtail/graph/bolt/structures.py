"""Temporal values as Bolt's structures, and back."""

from typing import Any

from longtail.graph.bolt.failures import BAD_ARGUMENT, Failure, Violation
from longtail.graph.bolt.packstream import pack_structure
from longtail.graph.query.evaluate.temporal.parts import Parts, parts_of, span_of, zone_named
from longtail.graph.query.values.objects import EvaluationError
from longtail.graph.query.values.temporal.calendar import DAY, SECOND
from longtail.graph.query.values.temporal.types import (
    Date,
    DateTime,
    Duration,
    LocalDateTime,
    LocalTime,
    Temporal,
    Time,
)
from longtail.graph.query.values.temporal.zones import MOST_OFFSET

#: A datetime's tag depends on whether its zone is an offset or a name.
DATE, TIME, LOCAL_TIME, WITH_OFFSET, WITH_NAME, LOCAL_DATETIME, DURATION = b"DTtIidE"
#: The types of each structure's fields.
_FIELDS = {
    DATE: (int,),
    TIME: (int, int),
    LOCAL_TIME: (int,),
    WITH_OFFSET: (int, int, int),
    WITH_NAME: (int, int, str),
    LOCAL_DATETIME: (int, int),
    DURATION: (int, int, int, int),
}
_UNSUPPORTED = {
    **dict.fromkeys(b"XY", "A point"),
    **dict.fromkeys(b"NRrP", "A vertex, an edge or a path"),
}


def pack_temporal(value: Temporal) -> bytes:
    match value:
        case Date(days):
            return pack_structure(DATE, days)
        case LocalTime(nanos):
            return pack_structure(LOCAL_TIME, nanos)
        case Time(nanos, offset):
            return pack_structure(TIME, nanos, offset)
        case LocalDateTime(nanos):
            return pack_structure(LOCAL_DATETIME, *divmod(nanos, SECOND))
        case DateTime(nanos, zone):
            tag = WITH_NAME if isinstance(zone, str) else WITH_OFFSET
            return pack_structure(tag, *divmod(nanos, SECOND), zone)
    return pack_structure(DURATION, *span_of(value))


def build(tag: int, fields: list[Any]) -> Temporal:
    """The value of a structure that a client has sent."""
    if tag in _UNSUPPORTED:
        raise Failure(BAD_ARGUMENT, f"{_UNSUPPORTED[tag]} cannot be a parameter.")
    if tuple(map(type, fields)) != _FIELDS.get(tag):
        raise Violation(f"A message has a structure 0x{tag:02X} that is no value of Bolt 5.")
    try:
        return _temporal(tag, fields)
    except EvaluationError as error:
        raise Failure(BAD_ARGUMENT, f"Cannot use a parameter: {error}") from None


def _temporal(tag: int, fields: list[Any]) -> Temporal:
    if tag == DURATION:
        months, days, seconds, nanos = fields
        return span_of(Duration(months, days, seconds * SECOND + nanos)).value()
    if tag == DATE:
        return Parts(*fields).value()
    if tag in (TIME, WITH_OFFSET) and abs(fields[-1]) > MOST_OFFSET:
        raise EvaluationError("an offset can be at most 18 hours.")
    if tag in (TIME, LOCAL_TIME):
        if not 0 <= fields[0] < DAY:
            raise EvaluationError("a time must be within a day.")
        return Parts(None, *fields).value()
    nanos = fields[0] * SECOND + fields[1]
    if tag == LOCAL_DATETIME:
        return parts_of(LocalDateTime(nanos)).value()
    zone = zone_named(fields[2]) if tag == WITH_NAME else fields[2]
    return parts_of(DateTime(nanos, zone)).value()
