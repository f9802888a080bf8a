"""Reading the columns of `on` that hold numbers or times."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags
from longtail.similarity.metrics.base import Metric
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.tables.source import Source
from longtail.tables.table import ROW, Batch
from longtail.tables.values import cells, times


def parsed_name(position: int) -> str:
    """The name under which a table has the values of a column of `on`. No user's column has it."""
    return f"\0value {position}:"


class QuantityParser(NamedTuple):
    """An `engine.reading.Parser`. An empty cell is a null, and any other must be a value."""

    #: By `parsed_name`: the column's own name, and its metric.
    columns: dict[str, tuple[str, QuantityMetric]]
    time_format: str | None

    @classmethod
    def of(cls, source: Source, on: Sequence[str], metrics: Sequence[Metric]) -> "QuantityParser":
        columns = {
            parsed_name(at): (name, metric)
            for at, (name, metric) in enumerate(zip(on, metrics, strict=True))
            if isinstance(metric, QuantityMetric)
        }
        return cls(columns, source.time_format)

    def parse(self, batch: Batch) -> None:
        """Add a column for each reading that fits a batch. Only all batches tell which holds."""
        for parsed, (name, metric) in self.columns.items():
            column = cells.plain(batch.columns[name])
            if pa.types.is_nested(column.type) or column.type == pa.large_binary():
                raise InputError(f"The column {name!r} holds {column.type}, not numbers or times.")
            column = cells.trim(column) if column.type == cells.TEXT else column
            is_filled = cells.present(column)
            if not is_filled.any():
                batch.columns[parsed + times.CERTAIN] = pa.nulls(len(column))
                continue
            rows = np.flatnonzero(is_filled)
            numbered = {name: column.take(arrow.column(rows)), ROW: arrow.column(rows)}
            filled = batch.of_objects(numbered, rows)
            readings = metric.read(filled, name, self.time_format)
            is_read = np.zeros(len(column), np.bool_)
            is_read[arrow.numbers(filled.columns[ROW], np.int64)] = True
            for key, values in readings.items():
                batch.columns[parsed + key] = scatter(values, is_read)
            batch.bad_rows = filled.bad_rows
            batch.keep(is_read | ~is_filled)

    def gather(self, batches: list[dict[str, pa.Array]]) -> dict[str, pa.ChunkedArray]:
        found = {}
        for parsed, (name, _) in self.columns.items():
            readings = [
                {key.removeprefix(parsed): each[key] for key in each if key.startswith(parsed)}
                for each in batches
            ]
            chosen = times.settle(name, readings)
            chunks = [each[chosen if chosen in each else times.CERTAIN] for each in readings]
            kind = next((each.type for each in chunks if each.type != pa.null()), cells.TEXT)
            found[parsed] = pa.chunked_array([each.cast(kind) for each in chunks], kind)
        return found


def scatter(values: pa.Array, is_filled: Flags) -> pa.Array:
    """Put values, in order, where `is_filled` says, with nulls between."""
    if is_filled.all():
        return values
    sources = np.where(is_filled, np.cumsum(is_filled) - 1, len(values))
    return pa.concat_arrays([values, pa.nulls(1, values.type)]).take(arrow.column(sources))
