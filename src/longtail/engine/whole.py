"""Reading a table whole, with its splits shared among a run's workers."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from longtail.engine.base import Run
from longtail.kernels import arrow
from longtail.tables import cells
from longtail.tables.header import UNNAMED
from longtail.tables.source import Source, Split
from longtail.tables.table import report_skipped


def read_table(run: Run, source: Source, columns: Sequence[str]) -> pa.Table:
    """Read whole columns. In a text file an empty cell is null, and a blank row is no row."""
    names = [source.find(name) for name in columns]
    splits = source.splits(names, run.workers, run.task_memory)
    batches = [batch for some in run.stream("Reading", _read, splits) for batch in some]
    report_skipped(sum(bad_rows for _, bad_rows in batches))
    table = {}
    for name in names:
        chunks = [read[name] for read, _ in batches]
        if len({chunk.type for chunk in chunks}) != 1 or source.is_text:
            chunks = [pa.nulls(0, source.type_of(name)), *map(cells.plain, chunks)]
        table[name] = pa.chunked_array(
            map(cells.empty_as_null, chunks) if source.is_text else chunks
        )
    if not source.is_text:
        return pa.table(table)
    return (
        _without_blanks(pa.table(table)) if len(names) == len(source.columns) else pa.table(table)
    )


def _without_blanks(table: pa.Table) -> pa.Table:
    """Drop the empty rows, and the empty columns with no name, that spreadsheets leave."""
    filled = np.logical_or.reduce(
        [arrow.flags(arrow.single(each.is_valid())) for each in table.columns]
    )
    names = [name for name in table.column_names if name.startswith(UNNAMED)]
    table = table.drop_columns([name for name in names if table[name].null_count == len(table)])
    return table if filled.all() else table.filter(arrow.mask(filled))


def _read(split: Split) -> list[tuple[dict[str, pa.Array], int]]:
    return [(batch.columns, batch.bad_rows) for batch in split.read()]
