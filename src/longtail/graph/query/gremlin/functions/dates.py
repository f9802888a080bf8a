"""The functions of dates.

Gremlin has one type of date, which has a zone. A date or a time that lacks one is taken as UTC.
"""

from typing import Any

import pyarrow as pa

from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.temporal.parsing import parse_instant
from longtail.graph.query.evaluate.vectors import vectorised
from longtail.graph.query.gremlin.functions.containers import gremlin
from longtail.graph.query.values.columns import ArrowColumn, Column
from longtail.graph.query.values.objects import EvaluationError, check_int64, describe
from longtail.graph.query.values.temporal.calendar import quotient
from longtail.graph.query.values.temporal.types import Date, DateTime, LocalDateTime

DATES = (DateTime, LocalDateTime, Date)
_MILLISECOND = 10**6


def _zoned(value: DateTime | LocalDateTime | Date) -> DateTime:
    return value if isinstance(value, DateTime) else DateTime(value.key)


def milliseconds(value: DateTime | LocalDateTime | Date) -> int:
    """Return the milliseconds since 1970."""
    return check_int64(value.key // _MILLISECOND)


@gremlin("asDate")
def _as_date(value: object) -> Any:
    if isinstance(value, DATES):
        return _zoned(value)
    if isinstance(value, str):
        return parse_instant(DateTime, value)
    if type(value) is not int:
        raise EvaluationError(f"asDate() cannot read {describe(value)} as a date.")
    return DateTime(value * _MILLISECOND)


@gremlin("date")
def _date(value: object, step: str) -> DateTime:
    """Return the date that a step works on."""
    if not isinstance(value, DATES):
        raise EvaluationError(f"{step}() needs a date, not {describe(value)}. Use asDate() first.")
    return _zoned(value)


@gremlin("comparable_date")
def _comparable_date(value: Any, is_stored: bool) -> DateTime | None:
    """Return a value that is compared with a date: null, which fails the test, if it is none."""
    if is_stored and isinstance(value, str):  # It may well spell a date, and would never match.
        raise EvaluationError(
            "comparing a text with a date is not supported. Convert it, as in "
            "where(values('key').asDate().is(…))."
        )
    return _zoned(value) if isinstance(value, DATES) else None


@vectorised("gremlin.comparable_date")
def _comparable_dates(_: QueryContext, values: Column, *__: Column) -> Column | None:
    if not isinstance(values, ArrowColumn):
        return None
    if pa.types.is_date(kind := values.type):
        return ArrowColumn(values.array().cast(pa.timestamp("us")).cast(pa.timestamp("us", "UTC")))
    if not pa.types.is_timestamp(kind):
        return None
    return values if kind.tz else ArrowColumn(values.array().cast(pa.timestamp(kind.unit, "UTC")))


@vectorised("gremlin.asDate")
@vectorised("gremlin.date")
def _dates(context: QueryContext, values: Column, *_: Column) -> Column | None:
    return None if values.nulls().any() else _comparable_dates(context, values)


@gremlin("dateDiff")
def _date_difference(value: DateTime, other: object) -> int:
    """Return the milliseconds from `other` to `value`. Null stands for the start of 1970."""
    since = 0 if other is None else _date(other, "dateDiff").nanos
    return check_int64(quotient(value.nanos - since, _MILLISECOND))
