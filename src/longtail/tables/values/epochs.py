"""Times that are written as numbers: counts from 1970 or 1900, and dates with no punctuation."""

from collections.abc import Collection
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Flags
from longtail.tables import sql
from longtail.tables.values.dates import DAY

#: Microseconds in each unit that `--time-format` can name.
UNITS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
#: The reading as a count from 1970, in the unit that puts it before the year 5000.
COUNTED = "counted"
#: Excel's number for 1 January 1970.
_EXCEL_1970 = 25_569

#: Dates that start with 19 or 20. As counts they would be decades from any log, so they are dates.
_WHOLE_YEAR = ("%Y%m%d", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%d%H%M%S%g")
COMPACT = "compact"
_SHORT_YEAR = "%y%m%d%H%M%S"
#: Many counts spell one of these by chance, so each is a reading only if it fits the whole column.
PATTERNS = (
    *("%y%m%d", "%H%M%S", "%d%m%Y", "%m%d%Y", "%y%m%d%H%M", "%Y%m%d%H", _SHORT_YEAR),
    *("%d%m%Y%H%M", "%m%d%Y%H%M", "%d%m%Y%H%M%S", "%m%d%Y%H%M%S"),
)
READINGS = (COUNTED, COMPACT, "excel", *PATTERNS)
_DIGITS = {"Y": 4, "g": 3} | dict.fromkeys("ymdHMS", 2)
_CENTURIES = (datetime(1900, 1, 1), datetime(2100, 1, 1))


def width(pattern: str) -> int | None:
    """How many digits a pattern stands for, or None if it has more than digits."""
    before, *fields = pattern.split("%")
    is_digits = not before and all(field in _DIGITS for field in fields)
    return sum(_DIGITS[field] for field in fields) if is_digits else None


def in_unit(values: Array, unit: str) -> pa.Array:
    """Read counts of a unit from 1970, or Excel's days from 1900, as microseconds."""
    if unit == "excel":
        # Rounded to milliseconds, as a float holds a fraction of a day only roughly.
        return _as_column(((values - _EXCEL_1970) * (DAY / 1000)).round() * 1000)
    return _as_column(values * UNITS[unit])


def likely_readings(values: Array) -> list[str]:
    """Leave out the readings that the first number rules out, as nearly all are in most logs."""
    first = values[np.isfinite(values).argmax()] if len(values) else np.nan
    patterns = [pattern for pattern in PATTERNS if _may_spell(float(first), pattern)]
    return [COUNTED, COMPACT, *(["excel"] if _may_be_days(np.array(first)) else []), *patterns]


def read_numbers(column: pa.Array, values: Array, wanted: Collection[str]) -> dict[str, pa.Array]:
    """Each reading as int64, null where it does not fit. `values` is the column as float64."""
    size = np.abs(values)
    # Seconds, milliseconds, microseconds or nanoseconds, by the size of each number.
    units = np.select([size < 1e11, size < 1e14, size < 1e17], [1e6, 1e3, 1.0], 1e-3)
    counts, readings = values * units, {}
    low, high = np.fmin.reduce(size, initial=np.inf), np.fmax.reduce(size, initial=0)
    compact = []
    for pattern in _WHOLE_YEAR:
        step = 10.0 ** ((width(pattern) or 0) - 2)
        if high >= 19 * step and low < 21 * step:
            compact.append(
                _parse_digits(column, (values >= 19 * step) & (values < 21 * step), pattern)
            )
    if compact:
        readings[COMPACT] = pc.coalesce(*compact)
        counts[arrow.flags(readings[COMPACT].is_valid())] = np.nan
    if high >= 1e10 and low < 1e12 and COUNTED in wanted:
        _check_short_years(column, (values >= 1e10) & (values < 1e12) & ~np.isnan(counts))
    readings[COUNTED] = _as_column(counts)
    if "excel" in wanted:
        readings["excel"] = in_unit(np.where(_may_be_days(values), values, np.nan), "excel")
    for pattern in PATTERNS:
        if pattern in wanted:
            readings[pattern] = _parse_digits(column, _has_width(values, pattern), pattern)
    return {key: readings[key] for key in READINGS if key in readings and key in wanted}


def _check_short_years(column: pa.Array, rows: Flags) -> None:
    """Ask at the first yymmddHHMMSS, so that one broken row does not make counts of them all."""
    if len(
        found := np.flatnonzero(arrow.flags(_parse_digits(column, rows, _SHORT_YEAR).is_valid()))
    ):
        number = int(float(column[found[0]].as_py()))
        unit = "s (seconds)" if number < 1e11 else "ms (milliseconds)"
        raise InputError(
            f"The time {number} can be read in two ways. "
            f"Pass --time-format '{_SHORT_YEAR}' or --time-format {unit}."
        )


def _may_be_days(values: Array) -> Flags:
    """Which numbers are in Excel's range for the years from 1982 to 2064."""
    return (values >= 30_000) & (values <= 60_000)


def _has_width(values: Array, pattern: str) -> Flags:
    """Which numbers have a pattern's number of digits. A long one may have lost a first zero."""
    digits = width(pattern) or 0
    return (values >= 10.0 ** (digits - (2 if digits > 6 else 1))) & (values < 10.0**digits)


def _may_spell(value: float, pattern: str) -> bool:
    if not _has_width(np.array(value), pattern):
        return False
    try:
        datetime.strptime(f"{int(value):0{width(pattern)}}", pattern)
    except ValueError:
        return False
    return True


def _parse_digits(column: pa.Array, rows: Flags, pattern: str) -> pa.Array:
    """The times of this century and the last that some rows' digits spell, and null elsewhere."""
    if not rows.any():
        return pa.nulls(len(column), pa.int64())
    digits = f"lpad(trunc(TRY_CAST(number AS DECIMAL(38, 6)))::VARCHAR, {width(pattern)}, '0')"
    time = f"try_strptime({digits}, '{pattern}')"
    # A fraction belongs to the seconds. Where there are none, the number is no such date.
    fraction = "(TRY_CAST(number AS DECIMAL(38, 6)) % 1 * 1000000)::BIGINT"
    fits = "chosen" if pattern.endswith("%S") else f"chosen AND {fraction} = 0"
    return sql.evaluate(
        f"CASE WHEN {fits} AND {time} BETWEEN ? AND ? THEN epoch_us({time}) + {fraction} END",
        {"number": column, "chosen": arrow.mask(rows)},
        *_CENTURIES,
    )


def _as_column(microseconds: Array) -> pa.Array:
    """Floats as int64, and null for NaN and for what is out of range."""
    valid = np.abs(microseconds) < 2**62
    times = np.where(valid, microseconds, 0).round().astype(np.int64)
    return arrow.with_nulls(times, ~valid)
