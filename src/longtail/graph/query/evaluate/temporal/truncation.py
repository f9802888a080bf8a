"""Truncating an instant to the start of its year, week, hour or other unit."""

from collections.abc import Callable

from longtail.graph.query.evaluate.temporal.building import FRACTIONS, Given, days_from, nanos_from
from longtail.graph.query.evaluate.temporal.parts import Parts, bad_argument, zone_named
from longtail.graph.query.values.objects import TYPE_NAMES
from longtail.graph.query.values.temporal import calendar
from longtail.graph.query.values.temporal.calendar import DAY, HOUR, MINUTE, SECOND, Whole, civil


def _years(count: int) -> Callable[[Whole], Whole]:
    return lambda days: calendar.month_start(civil(days)[0] // count * count, 1)


#: The first day of each unit of the calendar.
_STARTS: dict[str, Callable[[Whole], Whole]] = {
    "millennium": _years(1000),
    "century": _years(100),
    "decade": _years(10),
    "year": _years(1),
    "weekyear": lambda days: calendar.week_year_start(calendar.week_year(days)),
    "quarter": calendar.quarter_start,
    "month": lambda days: days - civil(days)[2] + 1,
    "week": lambda days: days - calendar.weekday(days) + 1,
}
_SIZES = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND} | FRACTIONS


def truncated(kind: type, unit: str, source: Parts, given: Given) -> Parts:
    """The start of the unit as a `kind`, with the components that are `given` put in.

    A `timezone` among them replaces the zone, and leaves the reading of the clock as it is.
    """
    parts, unit = source.projected(kind), unit.lower()
    units = [
        *(() if parts.days is None else _STARTS),
        *(["day"] if parts.nanos is None else _SIZES),
    ]
    if unit not in units:
        raise bad_argument(
            f"{TYPE_NAMES[kind]} cannot be truncated to {unit!r}. Use one of {', '.join(units)}."
        )
    days, nanos = parts.days, parts.nanos
    if unit in _STARTS:
        days = _STARTS[unit](days)
    if nanos is not None:
        nanos = nanos - nanos % _SIZES.get(unit, DAY)
    if given:
        start = Parts(days, nanos)
        if unit in FRACTIONS:  # Smaller fractions are added to what is left of the second.
            given = {unit: nanos % SECOND // FRACTIONS[unit], **given}
        days = None if days is None else days_from(given, start)
        nanos = None if nanos is None else nanos_from(given, start)
    parts = parts._replace(days=days, nanos=nanos)
    if parts.offset is None:
        return parts
    return parts.placed_in(zone_named(given["timezone"]) if "timezone" in given else parts.zone)
