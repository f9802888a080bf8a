"""Times as ISO 8601 spells them, such as 2026-03-25T10:00:00.5Z, and the calendar, in kernels.

Most logs have this one form. Arrow reads it too, and its other forms, but takes four times as long,
and refuses the nanoseconds that Go and Docker write.
"""

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels.arrays import Bytes, Longs, Ragged
from longtail.kernels.bits import load_eight, signed
from longtail.kernels.jit import helper, kernel

NO_TIME = -(2**63)

_ZERO, _SPACE, _T, _Z, _POINT, _PLUS, _MINUS, _COLON = b"0 TZ.+-:"
#: The lengths of `2026-03-25 10:00:00` and of `+01:00`.
_WHOLE, _OFFSET = 19, 6
#: The places of a fraction that are kept, for microseconds, and the most that it may have.
_KEPT_PLACES, _MOST_PLACES = 6, 9
_DAYS_BEFORE = (0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365)
#: The days from the first of the year 1 to the first of 1970.
_EPOCH = 719_162
_DATE, _CLOCK = (int.from_bytes(form, "little") for form in (b"0000-00-", b"00:00:00"))
#: Added to a byte's difference from its form, this carries into the high bit if that is too great.
_DATE_SLACK, _CLOCK_SLACK = (
    int.from_bytes([0x7F - 9 * (byte == _ZERO) for byte in form.to_bytes(8)])
    for form in (_DATE, _CLOCK)
)
_HIGH_BITS = 0x8080_8080_8080_8080 - 2**64


def parse_iso(text: pa.Array) -> pa.Array | None:
    """Microseconds from 1970, or None unless all times have seconds, and all or none a zone."""
    times = arrow.empty(len(text), np.int64)
    is_read = not text.null_count and _parse(arrow.as_bytes(text), times)
    return arrow.column(times) if is_read else None


@helper
def day_number(year: int, month: int, day: int) -> int:
    """The days from 1970 to a date, or NO_TIME if there is none. Months and days are from 1."""
    if not (year > 0 and 1 <= month <= 12):
        return NO_TIME
    number = _days_before(year, month - 1) + day - 1
    return number if day > 0 and number < _days_before(year, month) else NO_TIME


@helper
def two_digits(data: Bytes, at: int) -> int:
    return 10 * (signed(data[at]) - _ZERO) + signed(data[at + 1]) - _ZERO


@helper
def _days_before(year: int, month: int) -> int:
    """The days from 1970 to the start of a month, counted from 0. Month 12 is the year's end."""
    # The years whose 29 February, if they have one, is past.
    years = year - (month < 2)
    leap_days = years // 4 - years // 100 + years // 400
    return 365 * (year - 1) + leap_days + _DAYS_BEFORE[month] - _EPOCH


@helper
def _fits(data: Bytes, at: int, form: int, slack: int) -> bool:
    """Whether eight bytes have digits where the form has a 0, and else its own marks."""
    difference = load_eight(data, at) ^ form
    return (difference | (difference + slack)) & _HIGH_BITS == 0


@kernel
def _parse(text: Ragged, times: Longs) -> bool:
    """Fill in the `times`, and return whether all could be read."""
    offsets, data = text
    zones, day, date = 0, NO_TIME, (0, 0)
    for row in range(len(times)):
        at, end = offsets[row], offsets[row + 1]
        if end - at < _WHOLE:
            return False
        # Most rows have the date of the row before. These two words cover its ten bytes.
        own = load_eight(data, at), load_eight(data, at + 2)
        if own[0] != date[0] or own[1] != date[1]:
            day, date = _read_date(data, at), own
        hour, minute = two_digits(data, at + 11), two_digits(data, at + 14)
        second = two_digits(data, at + 17)
        zone_length, minutes_ahead = _read_zone(data, at + _WHOLE, end)
        fraction = _read_fraction(data, at + _WHOLE, end - zone_length)
        fits = _fits(data, at + 11, _CLOCK, _CLOCK_SLACK) & (day != NO_TIME) & (fraction >= 0)
        fits &= (data[at + 10] == _SPACE) | (data[at + 10] == _T)
        if not (fits & (hour < 24) & (minute < 60) & (second < 60)):
            return False
        minutes = (day * 24 + hour) * 60 + minute - minutes_ahead
        times[row] = (minutes * 60 + second) * 1_000_000 + fraction
        zones += zone_length > 0
    return zones in (0, len(times))


@helper
def _are_two_digits(data: Bytes, at: int) -> bool:
    return bool((_ZERO <= data[at] <= _ZERO + 9) & (_ZERO <= data[at + 1] <= _ZERO + 9))


@helper
def _read_zone(data: Bytes, start: int, end: int) -> tuple[int, int]:
    """The length of a final `Z` or `+01:00`, or else 0, and its minutes ahead of UTC."""
    at = end - _OFFSET
    if at < start or data[at + 3] != _COLON:
        return int(data[end - 1] == _Z), 0
    hours, minutes = two_digits(data, at + 1), two_digits(data, at + 4)
    sign = int(data[at] == _PLUS) - int(data[at] == _MINUS)
    has_digits = _are_two_digits(data, at + 1) and _are_two_digits(data, at + 4)
    if not (sign and has_digits and hours < 24 and minutes < 60):
        return 0, 0  # It is then refused as a fraction.
    return _OFFSET, sign * (60 * hours + minutes)


@helper
def _read_date(data: Bytes, at: int) -> int:
    if not (_are_two_digits(data, at + 8) and _fits(data, at, _DATE, _DATE_SLACK)):
        return NO_TIME
    year = 100 * two_digits(data, at) + two_digits(data, at + 2)
    return day_number(year, two_digits(data, at + 5), two_digits(data, at + 8))


@helper
def _read_fraction(data: Bytes, at: int, end: int) -> int:
    """The microseconds of nothing, or of a point and some digits; or else -1."""
    if at == end:
        return 0
    if not 0 < end - at - 1 <= _MOST_PLACES or data[at] != _POINT:
        return -1
    fraction = 0
    for place in range(at + 1, at + 1 + _KEPT_PLACES):
        digit = signed(data[place]) - _ZERO if place < end else 0
        if not 0 <= digit <= 9:
            return -1
        fraction = 10 * fraction + digit
    for place in range(at + 1 + _KEPT_PLACES, end):
        if not _ZERO <= data[place] <= _ZERO + 9:
            return -1
    return fraction
