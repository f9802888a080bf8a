"""Times, as microseconds since 1970, however they are spelled.

Some spellings can be read in two ways, such as 01/02/2024. A batch cannot settle that, because the
row that does may be in another. So it keeps every *reading* that fits all its rows, and `settle`
chooses once the whole column has been seen.
"""

import re
from collections.abc import Iterable
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError, OptionError
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs
from longtail.tables import cells, dates, sql
from longtail.tables.table import Batch

#: The reading of times that can only be read in one way.
CERTAIN = "certain"
_CURES = {
    "day-first": "day-first",
    "month-first": "month-first",
    "s": "s (seconds)",
    "excel": "excel (days since 1900)",
}
_UNITS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
_DAY, _EXCEL_1970 = 86_400_000_000, 25_569
_DURATIONS = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hr": 3600, "d": 86_400}
_DURATIONS |= {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}


def parse_gap(gap: str | timedelta) -> int:
    """Read a duration such as 30m, 90s or 1h30m, in microseconds."""
    if isinstance(gap, timedelta) and gap >= timedelta(0):
        return min(gap // timedelta(microseconds=1), 2**62)
    part = r" *(\d+(?:\.\d+)?) *([a-z]+)"
    text = str(gap).lower().strip()
    terms = [
        (float(amount), _DURATIONS.get(unit if len(unit) < 3 else unit.removesuffix("s")))
        for amount, unit in re.findall(part, text)
    ]
    if not re.fullmatch(f"(?:{part})+", text) or not all(unit for _, unit in terms):
        raise OptionError(f"--gap must be a duration such as 30m, 90s or 2h, not {gap!r}.")
    return min(round(sum(amount * (unit or 0) for amount, unit in terms) * 1e6), 2**62)


def read_times(batch: Batch, name: str, time_format: str | None) -> dict[str, Longs]:
    """Return each reading that fits the batch's column. A row that none fits is broken."""
    column = cells.plain(batch.columns[name])
    readings = _readings(column, time_format)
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
        raise _mixed(name)
    first, *others = fitting.values()
    if others and all(np.array_equal(first, other) for other in others):
        return {CERTAIN: first}
    return fitting


def settle(name: str, fitting: Iterable[Iterable[str]]) -> str:
    """Choose the one reading that fits every batch."""
    uncertain = [set(readings) for readings in fitting if CERTAIN not in readings]
    if not uncertain:
        return CERTAIN
    common = sorted(set.intersection(*uncertain))
    if not common:
        raise _mixed(name)
    if len(common) > 1:
        cures = " or ".join(f"--time-format {_CURES[reading]}" for reading in common)
        raise InputError(f"The times in {name!r} can be read in two ways. Pass {cures}.")
    return common[0]


def _mixed(name: str) -> InputError:
    return InputError(
        f"Some dates in {name!r} have the day first and some the month. "
        "Choose with --time-format day-first or month-first to see the rows that differ."
    )


def _readings(column: pa.Array, time_format: str | None) -> dict[str, pa.Array]:
    """Each possible reading as int64, null where it does not fit."""
    kind = column.type
    if pa.types.is_temporal(kind):
        unit = pa.duration if pa.types.is_duration(kind) else pa.timestamp
        unit = pa.time64 if pa.types.is_time(kind) else unit
        return {CERTAIN: column.cast(unit("us"), safe=False).cast(pa.int64())}
    if time_format and "%" in time_format:
        with sql.explained("--time-format does not work"):
            text = {"text": column.cast(cells.TEXT)}
            return {CERTAIN: sql.evaluate("epoch_us(try_strptime(text, ?))", text, time_format)}
    if time_format not in (None, "excel", *dates.ORDERS, *_UNITS):
        raise OptionError(
            "--time-format must be a pattern such as '%d/%m/%Y %H:%M', or day-first, month-first, "
            f"s, ms, us, ns or excel, not {time_format!r}."
        )
    if kind != cells.TEXT:
        return _from_numbers(column.cast(pa.float64(), safe=False), time_format)
    # A cast that fails is slow, so each is tried on the first value before the whole column.
    for target in (pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.float64()):
        try:
            column[:1].cast(target)
            parsed = column.cast(target)
        except pa.ArrowInvalid:
            continue
        return _readings(parsed, time_format)
    return _from_spellings(column, time_format)


def _from_numbers(column: pa.Array, time_format: str | None) -> dict[str, pa.Array]:
    """Numbers count from 1970, in the unit that puts them before the year 5000."""
    values = arrow.numbers(column.fill_null(np.nan) if column.null_count else column, np.float64)
    size = np.abs(values)

    def times(microseconds: np.ndarray) -> pa.Array:
        valid = np.abs(microseconds) < 2**62
        return pa.array(np.where(valid, microseconds, 0).round().astype(np.int64), mask=~valid)

    days = (values - _EXCEL_1970) * (_DAY / 1000)
    if time_format == "excel":
        return {CERTAIN: times(days.round() * 1000)}
    if time_format in _UNITS:
        return {CERTAIN: times(values * _UNITS[time_format])}
    units = np.select([size < 1e11, size < 1e14, size < 1e17], [1e6, 1e3, 1.0], 1e-3)
    counted = times(values * units)
    for digits, pattern in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        compact = (values >= 19 * 10 ** (digits - 2)) & (values < 21 * 10 ** (digits - 2))
        if compact.any():
            text = pa.array(np.where(compact, values, 0).astype(np.int64))
            counted = pc.coalesce(_readings(text, pattern)[CERTAIN], counted)
    if not ((size < 30_000) | (size > 60_000)).any():
        return {"s": counted, "excel": times(days.round() * 1000)}
    return {"s": counted}


def _from_spellings(column: pa.Array, time_format: str | None) -> dict[str, pa.Array]:
    """Read text that is not all in one standard form: as numbers if most of it is, or as dates."""
    encoded = column.dictionary_encode()
    numbers = sql.evaluate("TRY_CAST(text AS DOUBLE)", {"text": encoded.dictionary})
    if numbers.null_count < len(numbers) / 2:
        readings = _from_numbers(numbers, time_format)
    else:
        orders = tuple(order for order in dates.ORDERS if order == time_format) or dates.ORDERS
        readings = dates.parse_dates(encoded.dictionary, orders)
    return {key: times.take(encoded.indices) for key, times in readings.items()}
