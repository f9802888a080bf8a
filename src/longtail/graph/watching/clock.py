"""A stream's times: how they are read, how long its window is, and whether an edge is too late."""

import contextlib
import math
import numbers
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError, OptionError
from longtail.graph.query.access import text_times
from longtail.graph.store.inputs import columns, text_columns
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Flags
from longtail.tables.table import SKIP_HINT, Batch
from longtail.tables.values import epochs, times
from longtail.tables.values.decimal_marks import respell

#: A duration, such as "1h", or a plain number for times that are plain numbers.
Span = str | timedelta | float
#: No span is longer, so that integers never overflow when one is taken from a time.
_LONGEST = 2**61


class Clock:
    """Reads times, as microseconds or else as the plain numbers that they are.

    Attributes:
        window, lateness: In the times' own unit.
    """

    def __init__(self, window: Span, lateness: Span | None, time_format: str | None) -> None:
        times.check_format(time_format)
        self.window, self._is_plain = _read_span(window, "window")
        self.lateness, is_plain = _read_span(lateness or 0, "lateness")
        if self.lateness and is_plain != self._is_plain:
            raise OptionError(
                "--window and --lateness must both have a unit, as in 1h, or neither."
            )
        if self._is_plain and time_format:
            raise OptionError("With --time-format, --window needs a unit, such as 90s or 1h.")
        self._format, self._fitting = time_format, set[frozenset[str]]()
        self._reading, self._are_floats = times.CERTAIN, False
        self._latest: float | None = None
        #: The first ISO text with a time of day, whose form the others must have.
        self._model: str | None = None

    def is_certain(self, kind: pa.DataType) -> bool:
        """Whether times of a type can be read in only one way, and so need no `survey`."""
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        return bool(is_number if self._is_plain else pa.types.is_temporal(kind))

    def survey(self, batch: Batch, name: str) -> None:
        """Learn from a batch how the column is spelled, before any is `read`. Threads may."""
        if self._is_plain:
            self._numbers(batch, name)
        else:
            self._fitting.add(frozenset(times.read_times(batch, name, self._format)))

    def read(self, batch: Batch, name: str) -> Array:
        """A batch's times. A row that has none is broken."""
        if self._is_plain:
            return self._numbers(batch, name)
        if self._reading == epochs.COUNTED:
            # Numbers that might spell a date are slow to rule out, and need not be again.
            column = batch.columns[name]
            counted = times.possible_readings(column, self._format, [self._reading])
            if self._reading in counted and not counted[self._reading].null_count:
                return arrow.numbers(counted[self._reading], np.int64)
        readings = times.read_times(batch, name, self._format)
        if times.CERTAIN in readings or not len(batch):
            return next(iter(readings.values()))
        self._fitting.add(frozenset(readings))
        settled, self._reading = self._reading, times.settle(name, self._fitting)
        if settled not in (times.CERTAIN, self._reading):
            raise InputError(
                f"{batch.place(0)}: from here on, the times in {name!r} do not fit the year that "
                "those before were taken to have. Give them a year."
            )
        return readings[self._reading]

    def sortable(self, written: pa.Array, read: pa.Array) -> pa.Array:
        """Times that are text, with ISO 8601 in the place of each that would sort otherwise."""
        if self._is_plain or written.type != arrow.TEXT:
            return written
        is_iso = pc.match_substring_regex(written, text_times.ISO)
        if not is_iso.false_count:
            return self._in_one_form(written)
        spelt = read.cast(pa.timestamp("us")).cast(arrow.TEXT)
        spelt = pc.replace_substring_regex(spelt, r"\.0+$", "")
        days = pc.replace_substring(spelt, " 00:00:00", "")
        spelt = pc.if_else(pc.match_substring(written, ":"), spelt, days)
        return self._in_one_form(pc.if_else(is_iso, written, spelt))

    def _in_one_form(self, iso: pa.Array) -> pa.Array:
        """Refuse ISO times whose texts would sort wrongly beside each other."""
        self._model = self._model or text_times.first_with_time(iso)
        if odd := text_times.of_another_form(iso, self._model):
            raise InputError(
                f"The query orders the times, but texts such as {self._model!r} and {odd!r} would "
                "sort wrongly. Make them timestamps, by adding :datetime to their column's name."
            )
        return iso

    def too_late(self, read: Array) -> tuple[Flags, Array]:
        """For the next edges: which are out of order by over the lateness, and by how much."""
        reached = read if (read[1:] >= read[:-1]).all() else np.maximum.accumulate(read)
        if self._latest is not None:
            reached = np.maximum(reached, self._latest)
        self._latest = reached[-1]
        delays = reached - read
        return delays > self.lateness, delays

    def spell(self, span: float) -> str:
        """A span as the options take it, rounded up."""
        return str(span) if self._is_plain else f"{math.ceil(span / 1e6)}s"

    def _numbers(self, batch: Batch, name: str) -> Array:
        column = batch.columns[name]
        found = column
        if column.type == arrow.TEXT:
            found = text_columns.convert(respell(batch, name, column), None, name)
        found = columns.as_numbers(found)
        if (broken := columns.not_finite(found)).any():
            first = column[int(broken.argmax()) :][:1]
            if not all(e.null_count for e in times.possible_readings(first, None).values()):
                raise OptionError(
                    f"The times in {name!r} are not plain numbers, so --window needs a unit, such "
                    "as 90s or 1h."
                )
            value = first[0].as_py()
            problem = "is missing" if value in (None, "") else f"{value!s:.60} is not a number"
            batch.reject(broken, lambda _: f"the time {problem}. {SKIP_HINT}")
            found = found.filter(arrow.mask(~broken))
        if found.type == pa.float64() and len(found):
            self._are_floats = True
        return columns.as_numpy(found).astype(float if self._are_floats else np.int64)


def before(read: Array, span: float) -> Array:
    """For each time, one that is a span earlier: exactly for integers, and at least for floats."""
    if read.dtype == np.int64:
        return read - math.floor(span)
    return read - span - 4 * np.spacing(np.abs(read) + span)  # type: ignore[no-any-return]


def _read_span(given: Span, option: str) -> tuple[float, bool]:
    """A span's length, and whether it is a plain number."""
    number = given
    if isinstance(given, str):
        with contextlib.suppress(ValueError):
            number = int(given) if given.strip().isdecimal() else float(given)
    # NumPy's durations count as integers.
    is_number = isinstance(number, numbers.Real) and not isinstance(number, bool | np.timedelta64)
    if not is_number:
        return min(times.parse_gap(given, option=option), _LONGEST), False  # type: ignore[arg-type]
    if not 0 <= number < math.inf:  # type: ignore[operator]
        raise OptionError(f"--{option} must be a duration or a number from 0 up, not {given!r}.")
    return min(np.asarray(number).item(), _LONGEST), True
