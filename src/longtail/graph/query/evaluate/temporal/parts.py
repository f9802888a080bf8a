"""Temporal values taken apart into integers, or columns of them into arrays, and their zones."""

import time
from typing import Any, NamedTuple

from longtail.graph.query.values.objects import TYPE_NAMES, EvaluationError, check_int64, describe
from longtail.graph.query.values.temporal import zones
from longtail.graph.query.values.temporal.calendar import (
    DAY,
    SECOND,
    SECONDS_A_DAY,
    Whole,
    month_start,
    split,
)
from longtail.graph.query.values.temporal.types import (
    Date,
    DateTime,
    Duration,
    Instant,
    LocalDateTime,
    LocalTime,
    Time,
)

MOST_YEAR = 999_999_999
_FIRST_DAY, _END_DAY = month_start(-MOST_YEAR, 1), month_start(MOST_YEAR + 1, 1)
#: Whether each type has a date, a time of day, and a zone.
SHAPES: dict[type, tuple[bool, bool, bool]] = {
    Date: (True, False, False),
    LocalTime: (False, True, False),
    Time: (False, True, True),
    LocalDateTime: (True, True, False),
    DateTime: (True, True, True),
}
_KINDS = {shape: kind for kind, shape in SHAPES.items()}


def bad_argument(message: str) -> EvaluationError:
    return EvaluationError(message, "ArgumentError")


class Parts(NamedTuple):
    """What a calendar and a clock show. A part that the type lacks is None."""

    days: Whole = None
    #: Since midnight.
    nanos: Whole = None
    offset: Whole = None
    #: The zone's name, if it is not a fixed offset.
    name: str | None = None

    @property
    def kind(self) -> type:
        return _KINDS[self.days is not None, self.nanos is not None, self.offset is not None]

    @property
    def zone(self) -> Any:
        return self.name or self.offset

    @property
    def seconds(self) -> Whole:
        """Whole seconds since 1970, or without a date since midnight. In UTC, if it has a zone."""
        days, offset = (0 if each is None else each for each in (self.days, self.offset))
        return days * SECONDS_A_DAY + self.nanos // SECOND - offset

    def later(self, seconds: Whole, nanos: Whole = 0) -> "Parts":
        """With the clock put forward. A time without a date wraps round at midnight."""
        days, rest = split(seconds, SECONDS_A_DAY)
        carry, nanos = split(self.nanos + rest * SECOND + nanos, DAY)
        days = None if self.days is None else self.days + days + carry
        return Parts(days, nanos, self.offset, self.name)

    def moved_to(self, zone: Any) -> "Parts":
        """The same instant in another zone."""
        offset, name = zone, None
        if isinstance(zone, str) and self.days is None:
            offset = _present_offset(zone)
        elif isinstance(zone, str):
            offset, name = zones.offset_at(zone, self.seconds), zone
        return self.later(offset - self.offset)._replace(offset=offset, name=name)

    def placed_in(self, zone: Any) -> "Parts":
        """The same reading of the clock in a zone. If that comes twice, it keeps its offset."""
        if not isinstance(zone, str):
            return Parts(self.days, self.nanos, zone)
        if self.days is None:
            return Parts(None, self.nanos, _present_offset(zone))
        offset = zones.offset_for(zone, Parts(self.days, self.nanos).seconds, self.offset)
        return self._replace(offset=offset).moved_to(zone)

    def projected(self, kind: type) -> "Parts":
        """As another type. A date gets midnight for its time, and a local time UTC for its zone."""
        has_date, has_time, has_zone = SHAPES[kind]
        if (self.days if has_date else self.nanos) is None:
            raise bad_argument(f"{TYPE_NAMES[kind]} cannot be made of {TYPE_NAMES[self.kind]}.")
        return Parts(
            self.days if has_date else None,
            (0 if self.nanos is None else self.nanos) if has_time else None,
            (0 if self.offset is None else self.offset) if has_zone else None,
            self.name if has_date and has_zone else None,
        )

    def value(self) -> Instant:
        """Put the parts of one value together."""
        days, nanos, offset, _ = self
        if days is None:
            return LocalTime(nanos) if offset is None else Time(nanos, offset)
        if not _FIRST_DAY <= days < _END_DAY:
            raise bad_argument(f"a year must be from {-MOST_YEAR:,} to {MOST_YEAR:,}.")
        if nanos is None:
            return Date(days)
        local = days * DAY + nanos
        return (
            LocalDateTime(local) if offset is None else DateTime(local - offset * SECOND, self.zone)
        )


def parts_of(value: Instant) -> Parts:
    if isinstance(value, Date):
        return Parts(value.days)
    if isinstance(value, LocalTime | Time):
        return Parts(None, value.nanos, getattr(value, "offset", None))
    if isinstance(value, LocalDateTime):
        return Parts(*split(value.nanos, DAY))
    return Parts(*split(value.nanos, DAY), offset=0).moved_to(value.zone)


class Span(NamedTuple):
    """A duration's parts. `nanos` is from 0 up to a second, so -0.25 s is -1 s and 0.75 s."""

    months: Whole = 0
    days: Whole = 0
    seconds: Whole = 0
    nanos: Whole = 0

    def times(self, sign: int) -> "Span":
        carry, nanos = split(self.nanos * sign, SECOND)
        return Span(self.months * sign, self.days * sign, self.seconds * sign + carry, nanos)

    def value(self) -> Duration:
        """Put the parts of one duration together."""
        months, days, seconds, nanos = map(check_int64, self)
        return Duration(months, days, seconds * SECOND + nanos)


def span_of(duration: Duration) -> Span:
    return Span(duration.months, duration.days, *split(duration.nanos, SECOND))


def zone_named(text: Any) -> zones.Zone:
    """The zone that a query names."""
    if (zone := zones.zone_of(text) if isinstance(text, str) else None) is None:
        raise bad_argument(
            f"{repr(text[:60]) if isinstance(text, str) else describe(text)} is no time zone. "
            "Write one as 'Europe/Oslo' or '+01:00'."
        )
    return zone


def _present_offset(name: str) -> Whole:
    """A time without a date takes the offset that the zone has today."""
    return zones.offset_at(name, int(time.time()))
