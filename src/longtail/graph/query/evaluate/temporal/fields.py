"""The components of temporal values, such as `when.year` and `length.minutesOfHour`."""

from collections.abc import Callable
from typing import Any

from longtail.graph.query.evaluate.temporal.parts import SHAPES, Parts, Span, parts_of, span_of
from longtail.graph.query.values.objects import TYPE_NAMES, EvaluationError, check_int64
from longtail.graph.query.values.temporal import calendar
from longtail.graph.query.values.temporal.calendar import (
    HOUR,
    MICROSECOND,
    MILLISECOND,
    MINUTE,
    SECOND,
    Whole,
    civil,
    quotient,
)
from longtail.graph.query.values.temporal.types import Date, DateTime, Duration, Temporal
from longtail.graph.query.values.temporal.zones import zone_text


def _remainder(number: Whole, unit: int) -> Whole:
    return number - quotient(number, unit) * unit


_Fields = dict[str, Callable[[Parts], Any]]
_OF_DATE: _Fields = {
    "year": lambda at: civil(at.days)[0],
    "quarter": lambda at: (civil(at.days)[1] + 2) // 3,
    "month": lambda at: civil(at.days)[1],
    "week": lambda at: calendar.week(at.days),
    "weekYear": lambda at: calendar.week_year(at.days),
    "day": lambda at: civil(at.days)[2],
    "ordinalDay": lambda at: at.days - calendar.month_start(civil(at.days)[0], 1) + 1,
    **dict.fromkeys(("dayOfWeek", "weekDay"), lambda at: calendar.weekday(at.days)),
    **dict.fromkeys(
        ("dayOfQuarter", "quarterDay"), lambda at: at.days - calendar.quarter_start(at.days) + 1
    ),
}
_OF_TIME: _Fields = {
    "hour": lambda at: at.nanos // HOUR,
    "minute": lambda at: at.nanos // MINUTE % 60,
    "second": lambda at: at.nanos // SECOND % 60,
    "millisecond": lambda at: at.nanos % SECOND // MILLISECOND,
    "microsecond": lambda at: at.nanos % SECOND // MICROSECOND,
    "nanosecond": lambda at: at.nanos % SECOND,
}
_OF_ZONE: _Fields = {
    "timezone": lambda at: zone_text(at.zone),
    "offset": lambda at: zone_text(at.offset),
    "offsetMinutes": lambda at: quotient(at.offset, 60),
    "offsetSeconds": lambda at: at.offset,
}
_OF_EPOCH: _Fields = {
    "epochSeconds": lambda at: at.seconds,
    "epochMillis": lambda at: at.seconds * 1000 + at.nanos % SECOND // MILLISECOND,
}
#: Each counts within its own group only: the months, the days, or the seconds.
_OF_DURATION: dict[str, Callable[[Span], Any]] = {
    "years": lambda span: quotient(span.months, 12),
    "quarters": lambda span: quotient(span.months, 3),
    "months": lambda span: span.months,
    "weeks": lambda span: quotient(span.days, 7),
    "days": lambda span: span.days,
    "hours": lambda span: quotient(span.seconds, 3600),
    "minutes": lambda span: quotient(span.seconds, 60),
    "seconds": lambda span: span.seconds,
    "milliseconds": lambda span: span.seconds * 1000 + span.nanos // MILLISECOND,
    "microseconds": lambda span: span.seconds * 10**6 + span.nanos // MICROSECOND,
    "nanoseconds": lambda span: span.seconds * SECOND + span.nanos,
    "quartersOfYear": lambda span: _remainder(quotient(span.months, 3), 4),
    "monthsOfQuarter": lambda span: _remainder(span.months, 3),
    "monthsOfYear": lambda span: _remainder(span.months, 12),
    "daysOfWeek": lambda span: _remainder(span.days, 7),
    "minutesOfHour": lambda span: _remainder(quotient(span.seconds, 60), 60),
    "secondsOfMinute": lambda span: _remainder(span.seconds, 60),
    "millisecondsOfSecond": lambda span: span.nanos // MILLISECOND,
    "microsecondsOfSecond": lambda span: span.nanos // MICROSECOND,
    "nanosecondsOfSecond": lambda span: span.nanos,
}


def _fields_of(kind: type) -> dict[str, Callable[[Any], Any]]:
    if kind is Duration:
        return _OF_DURATION
    groups = zip(
        (_OF_DATE, _OF_TIME, _OF_ZONE, _OF_EPOCH), (*SHAPES[kind], kind is DateTime), strict=True
    )
    return {name: read for group, has in groups if has for name, read in group.items()}


_READERS = {
    (kind, name.lower()): read
    for kind in (*SHAPES, Duration)
    for name, read in _fields_of(kind).items()
}


def reader(kind: type, name: str) -> Callable[[Any], Any]:
    """The function that reads a component from this type's parts. Letter case is ignored."""
    if (read := _READERS.get((kind, name.lower()))) is None:
        names = ", ".join(_fields_of(kind))
        raise EvaluationError(f"{TYPE_NAMES[kind]} has no component {name!r}. It has {names}.")
    return read


def is_of_date(name: str) -> bool:
    return (Date, name.lower()) in _READERS


def component(value: Temporal, name: str) -> object:
    parts = span_of(value) if isinstance(value, Duration) else parts_of(value)
    found = reader(type(value), name)(parts)
    return check_int64(found) if isinstance(found, int) else found
