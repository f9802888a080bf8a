"""Applying a condition to batches: which rows it keeps, and which it cannot decide."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.tables import sql
from longtail.tables.conditions import row_times, syntax
from longtail.tables.conditions.binder import CellCheck
from longtail.tables.table import Batch
from longtail.tables.values import cells, times
from longtail.tables.values.decimal_marks import respell

PROBLEM = "--where does not work"
CURE = "It is a condition on one row. A cast, as in Quantity::BIGINT, gives a column a type."
_Columns = dict[str, pa.Array]
#: One column of times in each of its readings.
_Readings = dict[str, pa.Array]


@dataclass(frozen=True)
class RowFilter:
    """A rewritten condition, and what it needs beside the columns. It goes with each split."""

    expression: str
    checks: tuple[CellCheck, ...]
    #: The columns of text that are read as numbers.
    numbers: tuple[str, ...]
    #: SQL for each value that is read as a time, and the added column that holds it.
    times: dict[str, str]
    #: For each added column, the readings that are not ruled out.
    wanted: dict[str, frozenset[str]]
    time_format: str | None

    def settle(self, batches: Iterable[Batch]) -> "RowFilter":
        """Read the source's first batches, until they show how its times are to be read."""
        settled, unsettled = self, set(self.wanted)
        for batch in batches:
            with sql.explain_errors(PROBLEM, CURE):
                _, readings = settled._with_times(_nullable(batch.columns), first=None, known={})
            wanted = dict(settled.wanted)
            for name in tuple(unsettled):
                wanted[name], is_open = row_times.narrow(wanted[name], readings[name])
                if not is_open:
                    unsettled.remove(name)
            settled = replace(settled, wanted=wanted)
            if not unsettled:
                break
        return settled

    def apply(self, batch: Batch, used: _Columns) -> None:
        """Keep the rows that meet the condition, given the columns that it uses."""
        given = _nullable(used) or {"row": pa.nulls(len(batch))}
        for name in self.numbers:
            given[name] = respell(batch, name, given[name])
        with sql.explain_errors(PROBLEM, CURE):
            columns, readings = self._with_times(given, first=None, known={})
            result = sql.evaluate(self.expression, columns)
            holds = arrow.flags(result)
            # Where several readings are left, each must keep the same rows.
            rivals = {key: None for each in readings.values() if len(each) > 1 for key in each}
            for key in rivals:
                other, _ = self._with_times(given, first=key, known=readings)
                if not all(other[name].equals(columns[name]) for name in readings):
                    differs = holds != arrow.flags(sql.evaluate(self.expression, other))
                    if differs.any():
                        raise _ambiguous(batch, int(differs.argmax()), readings)
            broken = self._broken(columns, result)
        is_broken = broken >= 0
        batch.reject(is_broken, lambda row: self._explain(columns, row, int(broken[row])))
        batch.unwanted_rows = batch.keep(holds[~is_broken] if is_broken.any() else holds)

    def _with_times(
        self, given: _Columns, *, first: str | None, known: dict[str, _Readings]
    ) -> tuple[_Columns, dict[str, _Readings]]:
        """Add the columns of times, each in the reading `first` where that fits.

        Also returns every reading of each. Passing those back as `known` saves parsing them again.
        """
        columns, readings = dict(given), {}
        plain = {syntax.quoted(name): column for name, column in given.items()}
        for value, name in self.times.items():
            # What is made of other added columns changes with their reading.
            if name in known and not any(syntax.quoted(other) in value for other in known):
                readings[name] = known[name]
            else:
                values = plain[value] if value in plain else sql.evaluate(value, columns)
                values = cells.empty_as_null(cells.plain(values))
                readings[name] = row_times.read(values, self.time_format, self.wanted[name])
            columns[name] = row_times.choose(readings[name], first, len(next(iter(given.values()))))
        return columns, readings

    def _broken(self, columns: _Columns, result: pa.Array) -> np.ndarray:
        """For each row, the first check that it fails, or -1."""
        broken = np.full(len(result), -1, np.int16)
        undecided = f"({self.expression}) IS NULL"
        failures = [
            f"WHEN TRY({check.is_broken}) AND {'true' if check.is_hidden else undecided} THEN {at}"
            for at, check in enumerate(self.checks)
        ]
        is_hidden = any(check.is_hidden for check in self.checks)
        if failures and (is_hidden or result.null_count):
            rows = np.ones(len(result), np.bool_) if is_hidden else arrow.flags(result.is_null())
            some = {name: column.filter(arrow.mask(rows)) for name, column in columns.items()}
            found = sql.evaluate(f"(CASE {' '.join(failures)} ELSE -1 END)::SMALLINT", some)
            broken[rows] = arrow.numbers(found, np.int16)
        return broken

    def _explain(self, columns: _Columns, row: int, failed: int) -> str:
        """The message for a row that fails the check number `failed`."""
        check = self.checks[failed]
        one = {name: column[row : row + 1] for name, column in columns.items()}
        values = (sql.evaluate(f"({cell})::VARCHAR", one)[0].as_py() for cell in check.cells)
        shown = " and ".join(repr(value[:60]) for value in values)
        return f"for --where, {shown} {check.problem} Or pass --skip-bad-rows."


def _ambiguous(batch: Batch, row: int, readings: dict[str, _Readings]) -> InputError:
    """The error for a row that one reading of its times keeps and another does not."""
    fitting = [{key for key in each if each[key][row].is_valid} for each in readings.values()]
    rivals = {
        key
        for keys, each in zip(fitting, readings.values(), strict=True)
        if len({each[key][row].as_py() for key in keys}) > 1
        for key in keys
    }
    return InputError(
        f"{batch.place(row)}: for --where, a time can be read in several ways. "
        + times.advice(rivals)
    )


def _nullable(columns: _Columns) -> _Columns:
    """An empty cell is NULL. So is NaN, which DuckDB would take to be above every number."""
    found = {name: cells.empty_as_null(cells.plain(column)) for name, column in columns.items()}
    for name, column in found.items():
        if pa.types.is_floating(column.type):
            found[name] = pc.if_else(pc.is_nan(column), pa.scalar(None, column.type), column)
    return found
