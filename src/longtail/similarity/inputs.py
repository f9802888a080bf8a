"""The tables of a join, which are read whole."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine.base import Run
from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.tables import cells
from longtail.tables.header import UNNAMED
from longtail.tables.names import listed
from longtail.tables.options import Reading
from longtail.tables.source import Source, Split
from longtail.tables.table import EVERY_COLUMN, Batch, report_skipped


class Input(NamedTuple):
    """An opened table, with its fuzzy and its exact columns."""

    source: Source
    on: list[str]
    exact: list[str]

    @classmethod
    def open(cls, source: Any, reading: Reading, named: tuple[list[str], list[str]]) -> "Input":
        on, exact = named
        opened = Source(source, reading, [*map(str, on + exact), EVERY_COLUMN], lines=not on)
        return cls(
            opened,
            list(map(opened.find, on)) or [only_column(opened)],
            list(map(opened.find, exact)),
        )


def only_column(source: Source) -> str:
    """The column to match when none is named."""
    if len(source.columns) != 1:
        raise InputError(
            f"Which column of {source.name} is to be matched? Its columns are "
            f"{listed(source.columns)}. Name it with --on."
        )
    return source.columns[0]


def read_table(run: Run, source: Source, columns: Sequence[str]) -> pa.Table:
    """Read whole columns. In a text file an empty cell is null, and a blank row is no row."""
    names = [source.find(name) for name in columns]
    splits = source.splits(names, run.workers, run.task_memory)
    batches = [batch for some in run.stream("Reading", _read, splits) for batch in some]
    report_skipped(sum(batch.bad_rows for batch in batches))
    table = {}
    for name in names:
        chunks = [batch.columns[name] for batch in batches]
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


def _read(split: Split) -> list[Batch]:
    return list(split.read())


def whole_batch(table: pa.Table) -> pa.RecordBatch:
    """One batch, in types whose rows Arrow can take by number."""
    columns = [arrow.single(column) for column in table.columns]
    return pa.record_batch(
        [cells.plain(each) if "_view" in str(each.type) else each for each in columns],
        table.column_names,
    )


def with_free_names(names: Sequence[str], added: Sequence[str], ending: str) -> list[str]:
    """Add names, each with the ending as often as it takes to make it differ from the others."""
    names = list(names)
    for name in added:
        wanted = name
        while wanted in names or (wanted != name and wanted in added):
            wanted += ending
        names.append(wanted)
    return names
