"""The proleptic Gregorian calendar, in days since 1970-01-01.

Each function takes integers or NumPy arrays of them, so one value and a column share their logic.
"""

import datetime
from typing import Any

import numpy as np

#: An integer, or an array with one for each row.
Whole = Any

#: In nanoseconds.
MICROSECOND, MILLISECOND, SECOND = 10**3, 10**6, 10**9
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
SECONDS_A_DAY = 86_400
#: The calendar repeats after 400 years, which brings any year within the reach of `datetime`.
CYCLE_YEARS, CYCLE_DAYS = 400, 146_097
#: The mean month, in nanoseconds: 30.436875 days.
MEAN_MONTH = CYCLE_DAYS * DAY // (12 * CYCLE_YEARS)
_EPOCH = datetime.date(1970, 1, 1).toordinal()


def civil(days: Whole) -> tuple[Whole, Whole, Whole]:
    """The year, the month and the day of the month."""
    if not isinstance(days, np.ndarray):
        cycles, rest = divmod(days, CYCLE_DAYS)
        date = datetime.date.fromordinal(_EPOCH + rest)
        return date.year + cycles * CYCLE_YEARS, date.month, date.day
    if len(days) and days.max() - (first := days.min()) < len(days) // 2:
        # There are far fewer days than rows, so convert each day once.
        year, month, day = civil(np.arange(first, days.max() + 1))
        places = days - first
        return year[places], month[places], day[places]
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    years, month = np.divmod(months.astype(np.int64), 12)
    return years + 1970, month + 1, days - months.astype("datetime64[D]").astype(np.int64) + 1


def month_start(year: Whole, month: Whole) -> Whole:
    """The first day of a month. Month 13 is the next year's January, and so on."""
    months = (year - 1970) * 12 + month - 1
    if isinstance(months, np.ndarray):
        return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    cycles, rest = divmod(months, 12 * CYCLE_YEARS)
    start = datetime.date(1970 + rest // 12, rest % 12 + 1, 1)
    return start.toordinal() - _EPOCH + cycles * CYCLE_DAYS


def day_in_month(year: Whole, month: Whole, day: Whole) -> Whole:
    """That day of the month, or its last day if it is shorter."""
    wanted, last = month_start(year, month) + day - 1, month_start(year, month + 1) - 1
    return wanted - (wanted > last) * (wanted - last)


def add_months(days: Whole, months: Whole) -> Whole:
    """The same day of a later month: a month after January 31 is the last of February."""
    year, month, day = civil(days)
    return day_in_month(year, month + months, day)


def quarter_start(days: Whole) -> Whole:
    year, month, _ = civil(days)
    return month_start(year, month - (month - 1) % 3)


def weekday(days: Whole) -> Whole:
    """From 1 for Monday to 7 for Sunday. Day 0 was a Thursday."""
    return (days + 3) % 7 + 1


def week_year(days: Whole) -> Whole:
    """The year of an ISO week, which is that of its Thursday."""
    return civil(days - weekday(days) + 4)[0]


def week_year_start(year: Whole) -> Whole:
    """The Monday of a year's first ISO week, which is the week of January 4."""
    fourth = month_start(year, 1) + 3
    return fourth - weekday(fourth) + 1


def week(days: Whole) -> Whole:
    return (days - week_year_start(week_year(days))) // 7 + 1


def split(number: Whole, unit: int) -> tuple[Whole, Whole]:
    """`divmod`, which on arrays is several times slower than this."""
    whole = number // unit
    return whole, number - whole * unit


def quotient(number: Whole, unit: int) -> Whole:
    """Divide, and round towards zero where Python would round down."""
    return (number + (number < 0) * (unit - 1)) // unit
