"""The six temporal types. `str` gives a value's ISO 8601 text, and its `key` sorts it.

Values with a zone are equal if they are the same instant, so compare keys and not the objects.
"""

import datetime
from dataclasses import dataclass

from longtail.graph.query.values.temporal import calendar
from longtail.graph.query.values.temporal.calendar import DAY, HOUR, MINUTE, SECOND, quotient
from longtail.graph.query.values.temporal.zones import Zone, offset_at, zone_of, zone_text


@dataclass(frozen=True, slots=True)
class Date:
    """A day, counted from 1970-01-01."""

    days: int

    @property
    def key(self) -> int:
        return self.days * DAY

    def __str__(self) -> str:
        year, month, day = calendar.civil(self.days)
        return f"{year:{'04' if 0 <= year <= 9999 else '+05'}}-{month:02}-{day:02}"


@dataclass(frozen=True, slots=True)
class LocalTime:
    """A time of day without a zone, in nanoseconds since midnight."""

    nanos: int

    @property
    def key(self) -> int:
        return self.nanos

    def __str__(self) -> str:
        minutes, rest = divmod(self.nanos, MINUTE)
        text = f"{minutes // 60:02}:{minutes % 60:02}"
        if not rest:
            return text
        # The fraction has 0, 3, 6 or 9 digits.
        seconds = f"{rest // SECOND:02}.{rest % SECOND:09}".removesuffix("000").removesuffix("000")
        return f"{text}:{seconds.removesuffix('.000')}"


@dataclass(frozen=True, slots=True)
class Time:
    """A time of day in nanoseconds since local midnight, and its offset in seconds east of UTC."""

    nanos: int
    offset: int

    @property
    def key(self) -> int:
        return self.nanos - self.offset * SECOND

    def __str__(self) -> str:
        return f"{LocalTime(self.nanos)}{zone_text(self.offset)}"


@dataclass(frozen=True, slots=True)
class LocalDateTime:
    """A date and a time without a zone, in nanoseconds since 1970-01-01T00:00."""

    nanos: int

    @property
    def key(self) -> int:
        return self.nanos

    def __str__(self) -> str:
        return f"{Date(self.nanos // DAY)}T{LocalTime(self.nanos % DAY)}"


@dataclass(frozen=True, slots=True)
class DateTime:
    """An instant, in nanoseconds since 1970 in UTC, and the zone in which it is shown."""

    nanos: int
    zone: Zone = 0

    @property
    def key(self) -> int:
        return self.nanos

    @property
    def offset(self) -> int:
        zone = self.zone
        return zone if isinstance(zone, int) else int(offset_at(zone, self.nanos // SECOND))

    def __str__(self) -> str:
        offset, name = self.offset, f"[{self.zone}]" if isinstance(self.zone, str) else ""
        return f"{LocalDateTime(self.nanos + offset * SECOND)}{zone_text(offset)}{name}"


@dataclass(frozen=True, slots=True)
class Duration:
    """Months, days and nanoseconds, which stay apart because months and days vary in length."""

    months: int = 0
    days: int = 0
    nanos: int = 0

    @property
    def length(self) -> int:
        """Its nanoseconds, if a day has 24 hours and a month its mean length."""
        return self.months * calendar.MEAN_MONTH + self.days * DAY + self.nanos

    @property
    def key(self) -> tuple[int, int, int]:
        return self.length, self.months, self.days

    def __str__(self) -> str:
        years, hours = quotient(self.months, 12), quotient(self.nanos, HOUR)
        minutes = quotient(self.nanos - hours * HOUR, MINUTE)
        rest = self.nanos - hours * HOUR - minutes * MINUTE
        digits = f"{abs(rest) // SECOND}.{abs(rest) % SECOND:09}".rstrip("0").rstrip(".")
        date = _amounts(Y=years, M=self.months - 12 * years, D=self.days)
        time = _amounts(H=hours, M=minutes, S=rest and "-" * (rest < 0) + digits)
        return f"P{date}T{time}" if time else f"P{date or 'T0S'}"


def _amounts(**amounts: int | str) -> str:
    return "".join(f"{amount}{unit}" for unit, amount in amounts.items() if amount)


Instant = DateTime | LocalDateTime | Date | Time | LocalTime
Temporal = Instant | Duration
#: In the order in which Cypher sorts the types.
INSTANTS = (DateTime, LocalDateTime, Date, Time, LocalTime)
TEMPORAL = (*INSTANTS, Duration)
Standard = datetime.date | datetime.time | datetime.timedelta


def from_standard(value: Standard) -> Temporal:
    """Convert a value of Python's `datetime`, or of pandas, whose subclasses add nanoseconds.

    A `timedelta` is elapsed time, so its days become 24 hours each.
    """
    if isinstance(value, datetime.timedelta):
        micros = (value.days * calendar.SECONDS_A_DAY + value.seconds) * 10**6 + value.microseconds
        return Duration(nanos=micros * 1000 + getattr(value, "nanoseconds", 0))
    days = 0
    if isinstance(value, datetime.date):
        days = calendar.month_start(value.year, value.month) + value.day - 1
    if not isinstance(value, datetime.datetime | datetime.time):
        return Date(days)
    nanos = days * DAY + value.hour * HOUR + value.minute * MINUTE + value.second * SECOND
    nanos += value.microsecond * 1000 + getattr(value, "nanosecond", 0)
    if (shift := value.utcoffset()) is None:
        return LocalTime(nanos) if isinstance(value, datetime.time) else LocalDateTime(nanos)
    offset = int(shift.total_seconds())
    if isinstance(value, datetime.time):
        return Time(nanos, offset)
    # `zoneinfo` calls a zone's name its key, and pytz its zone.
    name = getattr(value.tzinfo, "key", None) or getattr(value.tzinfo, "zone", None)
    return DateTime(nanos - offset * SECOND, (name and zone_of(name)) or offset)
