"""Times, as microseconds since 1970, however they are spelled.

Some spellings can be read in two ways, such as 01/02/2024. A batch cannot settle that, because the
row that does may be in another. So it keeps every *reading* that fits all its rows, and `settle`
chooses once the whole column has been seen.
"""

import re
from collections.abc import Collection, Iterable
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError, OptionError
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs
from longtail.tables import sql
from longtail.tables.table import Batch
from longtail.tables.values import cells, dates, epochs
from longtail.tables.values.iso_times import parse_iso

#: The reading of times that can only be read in one way.
CERTAIN = "certain"
#: Below the first of these are times with no year, and below the second those with no date.
WHOLE_DATES, YEARLESS = -dates.FAR * 3 // 4, -dates.FAR * 3 // 2
_NAMED_FORMATS = (*dates.ORDERS, *epochs.UNITS, "excel", epochs.COMPACT)
#: Readings of times with no year, best first: whether the log's year starts in July, and
#: whether it has a 29 February. With July, January follows December. A row in June rules that out.
_CALENDARS = {
    "from July": (True, False),
    "from July, leap": (True, True),
    "from January": (False, False),
    "from January, leap": (False, True),
}
_DURATIONS: dict[str, float] = {
    "s": 1,
    "sec": 1,
    "m": 60,
    "min": 60,
    "h": 3600,
    "hr": 3600,
    "d": 86_400,
}
_DURATIONS |= {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}
_DURATIONS |= {"w": 604_800, "week": 604_800, "ms": 0.001}


def parse_gap(gap: str | timedelta, *, option: str = "gap") -> int:
    """Read an option's duration, such as 30m, 90s or 1h30m, in microseconds."""
    if isinstance(gap, timedelta) and gap >= timedelta(0):
        return min(gap // timedelta(microseconds=1), 2**62)
    part = r" *(\d+(?:\.\d+)?) *([a-z]+)"
    text = str(gap).lower().strip()
    terms = [
        (float(amount), _DURATIONS.get(unit if len(unit) < 3 else unit.removesuffix("s")))
        for amount, unit in re.findall(part, text)
    ]
    if not re.fullmatch(f"(?:{part})+", text) or not all(unit for _, unit in terms):
        raise OptionError(f"--{option} must be a duration such as 90s, 30m, 2h or 7d, not {gap!r}.")
    return min(round(sum(amount * (unit or 0) for amount, unit in terms) * 1e6), 2**62)


def read_times(batch: Batch, name: str, time_format: str | None) -> dict[str, Longs]:
    """Return each reading that fits the batch's column. A row that none fits is broken."""
    column = cells.plain(batch.columns[name])
    readings = possible_readings(column, time_format)
    if all(times.null_count for times in readings.values()):
        readable = np.any([arrow.flags(times.is_valid()) for times in readings.values()], axis=0)
        batch.reject(
            ~readable,
            lambda row: (
                f"cannot read {str(column[row].as_py() or '')[:60]!r} as a time. Give its spelling "
                "with --time-format, such as '%d/%m/%Y %H:%M', or pass --skip-bad-rows."
            ),
        )
        readings = {key: times.filter(arrow.mask(readable)) for key, times in readings.items()}
    fitting = {
        key: arrow.numbers(times, np.int64)
        for key, times in readings.items()
        if not times.null_count
    }
    if not fitting:
        raise _mixed_readings_error(name, readings)
    first, *others = fitting.values()
    if others and all(np.array_equal(first, other) for other in others):
        fitting = {CERTAIN: first}
    # Times with no year or no date were put far back by `dates`. Bring them forward again.
    if first.min(initial=0) > WHOLE_DATES:
        return fitting
    if CERTAIN in fitting and (first > YEARLESS).all() and (first < WHOLE_DATES).all():
        return _in_calendars(first + dates.FAR)
    return {
        key: times + dates.FAR * ((times < WHOLE_DATES).astype(np.int64) + (times < YEARLESS))
        for key, times in fitting.items()
    }


def settle(name: str, fitting: Iterable[Iterable[str]]) -> str:
    """Choose the one reading that fits every batch."""
    uncertain = [set(readings) for readings in fitting if CERTAIN not in readings]
    if not uncertain:
        return CERTAIN
    common = set.intersection(*uncertain)
    if not common:
        raise _mixed_readings_error(name, set.union(*uncertain))
    if calendars := [key for key in _CALENDARS if key in common]:
        return calendars[0]
    if len(common) > 1:
        raise InputError(f"The times in {name!r} can be read in several ways. {advice(common)}")
    return common.pop()


def has_year(reading: str) -> bool:
    """Whether the times of a reading had their own year, rather than a made-up one."""
    return reading not in _CALENDARS


def advice(readings: Collection[str]) -> str:
    """The sentence that tells the user how to choose among these readings."""
    is_long = any((epochs.width(key) or 0) > 10 for key in readings)
    cures = {key: repr(key) if "%" in key else key for key in sorted(readings)}
    explained = {
        epochs.COUNTED: "ms (milliseconds from 1970)" if is_long else "s (seconds from 1970)",
        epochs.COMPACT: "compact (as in 20260325)",
        "excel": "excel (days from 1900)",
    }
    options = (f"--time-format {explained.get(key, cure)}" for key, cure in cures.items())
    return f"Pass {' or '.join(options)}."


def _mixed_readings_error(name: str, readings: Collection[str]) -> InputError:
    if epochs.COMPACT in readings:
        return InputError(
            f"Some numbers in {name!r} are dates such as 20260325, and some are not. "
            + advice([epochs.COMPACT, epochs.COUNTED])
        )
    return InputError(
        f"Some dates in {name!r} have the day first and some the month. "
        "Choose with --time-format day-first or month-first to see the rows that differ."
    )


def _in_calendars(times: Longs) -> dict[str, Longs]:
    """Read times of `dates.LEAP_YEAR` in each calendar that fits them."""
    leap_day, march, june, july = (
        (date(dates.LEAP_YEAR, *day) - date(1970, 1, 1)).days * dates.DAY
        for day in ((2, 29), (3, 1), (6, 1), (7, 1))
    )
    has_leap_day = ((times >= leap_day) & (times < march)).any()
    has_june = ((times >= june) & (times < july)).any()
    return {
        key: times
        - dates.DAY * (times >= march) * (not is_leap)
        - dates.DAY * (times >= july) * (365 + is_leap) * from_july
        for key, (from_july, is_leap) in _CALENDARS.items()
        if (is_leap or not has_leap_day) and not (from_july and has_june)
    }


def check_format(time_format: str | None) -> None:
    """Refuse a `time_format` that is neither a pattern nor a known name."""
    if time_format is not None and "%" not in time_format and time_format not in _NAMED_FORMATS:
        raise OptionError(
            "--time-format must be a pattern such as '%d/%m/%Y %H:%M', or one of "
            f"{', '.join(_NAMED_FORMATS)}, not {time_format!r}."
        )


def possible_readings(
    column: pa.Array, time_format: str | None, wanted: Collection[str] | None = None
) -> dict[str, pa.Array]:
    """Each reading of a plain column as int64, null where it does not fit.

    Args:
        wanted: The readings to make, each row by itself. By default the column is read as a
            whole, and readings that cannot fit all of it are left out.
    """
    check_format(time_format)
    kind = column.type
    if pa.types.is_temporal(kind):
        unit = pa.duration if pa.types.is_duration(kind) else pa.timestamp
        unit = pa.time64 if pa.types.is_time(kind) else unit
        return {CERTAIN: column.cast(unit("us"), safe=False).cast(pa.int64())}
    if time_format and "%" in time_format:
        return {CERTAIN: _from_pattern(column, time_format)}
    if kind != cells.TEXT:
        return _from_numbers(column, column.cast(pa.float64(), safe=False), time_format, wanted)
    if (usual := parse_iso(column)) is not None:
        return {CERTAIN: usual}
    # A cast that fails is slow, so each is tried on the first value before the whole column.
    for target in (pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.float64()):
        try:
            column[:1].cast(target)
            parsed = column.cast(target)
        except pa.ArrowInvalid:
            continue
        if target == pa.float64():
            return _from_numbers(column, parsed, time_format, wanted)
        return {CERTAIN: parsed.cast(pa.int64())}
    return _from_spellings(column, time_format, wanted)


def _from_pattern(column: pa.Array, pattern: str) -> pa.Array:
    """Read times by a pattern of `strptime`."""
    text = "value::VARCHAR"
    if digits := epochs.width(pattern):
        # A spreadsheet or a data frame drops the zero of 050301, or writes 260301.0.
        bare = rf"regexp_replace({text}, '\.0*$', '')"
        fewest = 1 if pattern.startswith("%H") else digits - (not pattern.startswith("%Y"))
        padded = f"lpad({bare}, {digits}, '0')"
        text = f"CASE WHEN length({bare}) BETWEEN {fewest} AND {digits} THEN {padded} END"
    with sql.explain_errors("--time-format does not work"):
        return sql.evaluate(f"epoch_us(try_strptime({text}, ?))", {"value": column}, pattern)


def _from_numbers(
    column: pa.Array, numbers: pa.Array, time_format: str | None, wanted: Collection[str] | None
) -> dict[str, pa.Array]:
    """The readings of a column of numbers. `numbers` is it as float64, with fewer digits."""
    filled = numbers.fill_null(np.nan) if numbers.null_count else numbers
    values: Array = arrow.numbers(filled, np.float64)
    if time_format in ("excel", *epochs.UNITS):
        return {CERTAIN: epochs.in_unit(values, time_format)}
    if time_format == epochs.COMPACT:
        readings = epochs.read_numbers(column, values, [epochs.COMPACT])
        return {CERTAIN: readings.get(epochs.COMPACT, pa.nulls(len(column), pa.int64()))}
    likely = epochs.likely_readings(values) if wanted is None else wanted
    return epochs.read_numbers(column, values, likely)


def _from_spellings(
    column: pa.Array, time_format: str | None, wanted: Collection[str] | None
) -> dict[str, pa.Array]:
    """Read text that is not all in one standard form. As a whole, it is what most of it is."""
    encoded = column.dictionary_encode()
    spellings, readings = encoded.dictionary, {}
    numbers = sql.evaluate("TRY_CAST(text AS DOUBLE)", {"text": spellings})
    are_numbers = numbers.null_count < len(numbers) / (2 if wanted is None else 1)
    if are_numbers:
        readings = _from_numbers(spellings, numbers, time_format, wanted)
    if not are_numbers or wanted is not None:
        orders = [order for order in dates.ORDERS if wanted is None or order in wanted]
        chosen = [order for order in dates.ORDERS if order == time_format]
        spelled = dates.parse_dates(spellings, chosen or orders, is_chosen=bool(chosen))
        if chosen:
            certain = [*spelled.values(), *([readings[CERTAIN]] if CERTAIN in readings else [])]
            spelled = {CERTAIN: pc.coalesce(*certain)}
        readings |= spelled
    return {key: times.take(encoded.indices) for key, times in readings.items()}
