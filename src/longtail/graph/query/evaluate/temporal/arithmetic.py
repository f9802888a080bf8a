"""Adding durations, scaling them, and measuring them between two instants."""

import math
from fractions import Fraction
from typing import Any

from longtail.graph.query.evaluate.temporal.parts import Parts, Span, parts_of, span_of
from longtail.graph.query.values.objects import EvaluationError, describe, is_number
from longtail.graph.query.values.temporal.calendar import (
    DAY,
    MEAN_MONTH,
    SECOND,
    SECONDS_A_DAY,
    Whole,
    add_months,
    civil,
    quotient,
    split,
)
from longtail.graph.query.values.temporal.types import INSTANTS, Date, Duration, Temporal


def operate(sign: str, left: Any, right: Any) -> Temporal:
    """`left sign right`, for one of `+ - * /`, where either is temporal."""
    if sign in "+*" and (is_number(left) or isinstance(right, INSTANTS)):
        one, other = right, left
    else:
        one, other = left, right
    if sign in "+-" and isinstance(other, Duration):
        factor = 1 if sign == "+" else -1
        if isinstance(one, Duration):
            return total([one, other], [1, factor])
        if isinstance(one, INSTANTS):
            return shifted(parts_of(one), span_of(other).times(factor)).value()
    if sign == "-" and type(one) is type(other):
        return difference(parts_of(one), parts_of(other)).value()
    if sign in "*/" and isinstance(one, Duration) and is_number(other):
        if sign == "/" and not other:
            raise EvaluationError("a duration is divided by zero.", "ArithmeticError")
        return total([one], [exact(other) if sign == "*" else 1 / Fraction(exact(other))])
    hint = " Add or subtract a duration, such as duration('P1D')." * (sign in "+-")
    if sign == "+" and str in (type(left), type(right)):
        hint = " To join them as text, use toString()."
    raise EvaluationError(f"{sign} cannot take {describe(left)} and {describe(right)}.{hint}")


def exact(number: int | float) -> int | Fraction:
    """A float as the decimal that it prints as, so that 0.3 s is not 299,999,999 ns."""
    if isinstance(number, int):
        return number
    if not math.isfinite(number):
        raise EvaluationError("a duration must be finite.", "ArgumentError")
    return Fraction(repr(number))


def total(durations: list[Duration], factors: list[Any]) -> Duration:
    """The sum of durations, each times its factor."""
    pairs = list(zip(durations, factors, strict=True))
    months, days, nanos = (
        sum(getattr(each, part) * factor for each, factor in pairs)
        for part in ("months", "days", "nanos")
    )
    # A fraction of a month becomes days, and one of a day nanoseconds.
    if fraction := months - int(months):
        days += fraction * Fraction(MEAN_MONTH, DAY)
    nanos += (days - int(days)) * DAY
    return span_of(Duration(int(months), int(days), int(nanos))).value()


def shifted(start: Parts, by: Span) -> Parts:
    """Add the months and days on the calendar, and then the seconds as elapsed time."""
    if start.days is None:
        return start.later(by.seconds, by.nanos)
    days = start.days if _is_zero(by.months) else add_months(start.days, by.months)
    if start.nanos is None:
        whole_seconds = by.seconds + ((by.seconds < 0) & (by.nanos > 0))
        return Parts(days + by.days + quotient(whole_seconds, SECONDS_A_DAY))
    moved = start._replace(days=days + by.days)
    if start.name is None:
        return moved.later(by.seconds, by.nanos)
    return moved.placed_in(start.name).later(by.seconds, by.nanos).moved_to(start.name)


def _is_zero(number: Whole) -> bool:
    return isinstance(number, int) and not number


def difference(end: Parts, start: Parts) -> Span:
    """`end - start`, for two values of one type: days between dates, and otherwise elapsed time."""
    return in_days(start, end) if end.kind is Date else in_seconds(start, end)


def between(start: Parts, end: Parts) -> Span:
    """As many whole months as fit, then as many whole days, and the rest in seconds."""
    months = in_months(start, end).months
    days = in_days(shifted(start, Span(months)), end).days
    return in_seconds(shifted(start, Span(months, days)), end)._replace(months=months, days=days)


def in_months(start: Parts, end: Parts) -> Span:
    if start.days is None or end.days is None:
        return Span()
    # As a month has under 32 days, this counts a month once the day of the month is reached.
    first, last = (
        (year * 12 + month) * 32 + day for year, month, day in map(civil, _whole_days(start, end))
    )
    return Span(months=quotient(last - first, 32))


def in_days(start: Parts, end: Parts) -> Span:
    if start.days is None or end.days is None:
        return Span()
    first, last = _whole_days(start, end)
    return Span(days=last - first)


def in_seconds(start: Parts, end: Parts) -> Span:
    start, end = _completed(start, end), _completed(end, start)
    carry, nanos = split(end.nanos - start.nanos, SECOND)
    midnights = end._replace(nanos=0).seconds - start._replace(nanos=0).seconds
    return Span(seconds=midnights + carry, nanos=nanos)


def _whole_days(start: Parts, end: Parts) -> tuple[Whole, Whole]:
    """The first day, and the last on which the start's time of day is reached, in its zone."""
    start, end = _completed(start, end), _completed(end, start)
    if start.offset is not None:
        end = end.moved_to(start.zone)
    is_short = (end.days > start.days) & (end.nanos < start.nanos)
    is_short_backwards = (end.days < start.days) & (end.nanos > start.nanos)
    return start.days, end.days - is_short + is_short_backwards


def _completed(parts: Parts, other: Parts) -> Parts:
    """With midnight for a missing time, and the other's date and zone if those are missing."""
    days = other.days if parts.days is None else parts.days
    parts = parts._replace(days=days, nanos=0 if parts.nanos is None else parts.nanos)
    return parts.placed_in(other.zone) if parts.offset is None else parts


#: By their names in Cypher, after `duration.` and in lower case.
MEASURES = {"between": between, "inmonths": in_months, "indays": in_days, "inseconds": in_seconds}
