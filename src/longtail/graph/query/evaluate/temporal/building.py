"""Making temporal values from maps, such as `{year: 2020, month: 2}` or `{date: d, hour: 9}`."""

from collections.abc import Collection, Mapping
from typing import Any

from longtail.graph.query.evaluate.temporal.arithmetic import exact, total
from longtail.graph.query.evaluate.temporal.fields import reader
from longtail.graph.query.evaluate.temporal.parts import (
    MOST_YEAR,
    SHAPES,
    Parts,
    bad_argument,
    parts_of,
    zone_named,
)
from longtail.graph.query.values.objects import TYPE_NAMES, describe, is_number
from longtail.graph.query.values.temporal import calendar
from longtail.graph.query.values.temporal.calendar import (
    HOUR,
    MICROSECOND,
    MILLISECOND,
    MINUTE,
    SECOND,
)
from longtail.graph.query.values.temporal.types import (
    INSTANTS,
    Date,
    DateTime,
    Duration,
    LocalTime,
    Time,
)

Given = Mapping[str, Any]
#: The ways to name a day of a year: a period, if there is one, and a day of it.
_CALENDARS = (
    ("month", "day"),
    ("week", "dayOfWeek"),
    ("quarter", "dayOfQuarter"),
    ("", "ordinalDay"),
)
#: The units of a clock, and how many there are of each.
_CLOCK = {"hour": (HOUR, 24), "minute": (MINUTE, 60), "second": (SECOND, 60)}
FRACTIONS = {"millisecond": MILLISECOND, "microsecond": MICROSECOND, "nanosecond": 1}
_EPOCHS = {"epochSeconds": SECOND, "epochMillis": MILLISECOND}
_OF_DATE = ("date", "year", *(name for each in _CALENDARS for name in each if name))
_OF_TIME = ("time", *_CLOCK, *FRACTIONS)
DURATION_UNITS = {
    "years": Duration(months=12),
    "quarters": Duration(months=3),
    "months": Duration(months=1),
    "weeks": Duration(days=7),
    "days": Duration(days=1),
    **{f"{name}s": Duration(nanos=size) for name, (size, _) in _CLOCK.items()},
    **{f"{name}s": Duration(nanos=size) for name, size in FRACTIONS.items()},
}


def known_keys(kind: type, given: Mapping[Any, Any]) -> dict[str, Any]:
    """A user's map, with its keys spelt as here. A key that the type lacks is refused."""
    names: Collection[str] = DURATION_UNITS
    if kind is not Duration:
        has_date, has_time, has_zone = SHAPES[kind]
        names = (*_OF_DATE * has_date, *_OF_TIME * has_time, "datetime")
        names += ("timezone",) * (has_zone or len(given) == 1) + (*_EPOCHS,) * (kind is DateTime)
    spellings = {name.lower(): name for name in names}
    for key in given:
        if str(key).lower() not in spellings:
            raise bad_argument(
                f"{TYPE_NAMES[kind]} has no component {key!r}. It has {', '.join(names)}."
            )
    return {spellings[key.lower()]: value for key, value in given.items()}


def duration_from(given: Given) -> Duration:
    for name, amount in given.items():
        if not is_number(amount):
            raise bad_argument(f"the {name} must be a number, not {describe(amount)}.")
    return total([DURATION_UNITS[name] for name in given], list(map(exact, given.values())))


def instant_from(kind: type, given: Given) -> Parts:
    """An instant from components, which override those of a `date`, `time` or `datetime`."""
    has_date, has_time, has_zone = SHAPES[kind]
    if given.keys() & _EPOCHS.keys():
        given = _with_epoch_as_datetime(given)
    date = _source(given, "date", Date) if has_date else None
    time = _source(given, "time", LocalTime) if has_time else None
    if not has_date and time is None and "hour" not in given:
        raise bad_argument(f"{TYPE_NAMES[kind]} needs an hour.")
    parts = Parts(
        days_from(given, date) if has_date else None, nanos_from(given, time) if has_time else None
    )
    if not has_zone:
        return parts
    zone = zone_named(given["timezone"]) if "timezone" in given else None
    if time is None or time.offset is None:
        return parts.placed_in(zone or 0)
    # A time that has a zone stays the same instant in another.
    parts = parts._replace(offset=time.offset)
    if kind is not Time:
        parts = parts.placed_in(time.zone)
    return parts if zone is None else parts.moved_to(zone)


def _with_epoch_as_datetime(given: Given) -> Given:
    name, *others = given.keys() - {"timezone", "nanosecond"}
    if others:
        raise bad_argument("epochSeconds or epochMillis goes only with nanosecond and timezone.")
    nanos = _integer(given, name, -(2**63), 2**63) * _EPOCHS[name]
    nanos += _integer(given, "nanosecond", 0, _EPOCHS[name] - 1, default=0)
    return {"datetime": DateTime(nanos), "timezone": given.get("timezone", "Z")}


def _source(given: Given, name: str, needed: type) -> Parts | None:
    """The value that the date or the time is taken from, if there is one."""
    if (value := given.get(name, given.get("datetime"))) is None:
        return None
    if not isinstance(value, INSTANTS):
        raise bad_argument(f"a {name} cannot be taken from {describe(value)}.")
    (parts := parts_of(value)).projected(needed)  # It raises if the value lacks that part.
    return parts


def _integer(given: Given, name: str, least: int, most: int, *, default: int | None = None) -> int:
    """A component within its range. A default that is too great, as day 31 may be, is cut down."""
    if name not in given and default is not None:
        return min(default, most)
    if type(value := given.get(name)) is not int:
        wrong = f"must be an integer, not {describe(value)}" if name in given else "is missing"
        raise bad_argument(f"the {name} {wrong}.")
    if not least <= value <= most:
        raise bad_argument(f"the {name} must be from {least} to {most} here, not {value}.")
    return value


def days_from(given: Given, source: Parts | None = None) -> int:
    """The day that the components name. Those left out are the source's, or else the first."""
    ways = [each for each in _CALENDARS if each[0] in given or each[1] in given]
    if len(ways) > 1:
        first, second = (next(name for name in way if name in given) for way in ways[:2])
        raise bad_argument(f"a date cannot have both the {first} and the {second}.")
    period, day = ways[0] if ways else _CALENDARS[0]

    def read(name: str, least: int, most: int, otherwise: int | None) -> int:
        own = "weekYear" if (name, period) == ("year", "week") else name
        default = reader(Date, own)(source) if source else otherwise
        return _integer(given, name, least, most, default=default)

    year, first_period = read("year", -MOST_YEAR, MOST_YEAR, None), None if day in given else 1
    if period == "week":
        start, end = calendar.week_year_start(year), calendar.week_year_start(year + 1)
        start += 7 * (read(period, 1, (end - start) // 7, first_period) - 1)
        end = start + 7
    else:
        months = {"month": 1, "quarter": 3, "": 12}[period]
        before = (read(period, 1, 12 // months, first_period) - 1) * months if period else 0
        start, end = (calendar.month_start(year, before + 1 + each) for each in (0, months))
    return int(start + read(day, 1, end - start, 1) - 1)


def nanos_from(given: Given, source: Parts | None = None) -> int:
    """The time of day that the components name. Those left out are the source's, or else 0."""
    base, nanos = source.nanos if source else 0, 0
    smaller = [*_CLOCK, *FRACTIONS]
    for name, (size, count) in _CLOCK.items():
        smaller.remove(name)
        is_needed = source is None and not given.keys().isdisjoint(smaller)
        default = None if is_needed else base // size % count
        nanos += size * _integer(given, name, 0, count - 1, default=default)
    if given.keys().isdisjoint(FRACTIONS):
        return int(nanos + base % SECOND)
    # Each fraction fills what the larger one that is given leaves.
    room = SECOND
    for name, size in FRACTIONS.items():
        if name in given:
            nanos, room = nanos + size * _integer(given, name, 0, room // size - 1), size
    return nanos
