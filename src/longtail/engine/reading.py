"""Reading whole columns of a source into the driver, with its splits shared among the workers."""

import itertools
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from longtail.engine.base import Run
from longtail.kernels import arrow
from longtail.tables.formats.header import UNNAMED
from longtail.tables.notes import add_up, report_rows
from longtail.tables.source import Source
from longtail.tables.splits import Split
from longtail.tables.table import ROW, Batch, RowTally
from longtail.tables.values import cells


class Parser(Protocol):
    """Makes more columns of a table's cells as they are read, and so can name their lines."""

    def parse(self, batch: Batch) -> None:
        """Add columns to a batch, in a task. It may reject rows."""

    def gather(self, batches: list[dict[str, pa.Array]]) -> dict[str, pa.ChunkedArray]:
        """Make whole columns of what it added to each batch."""


class _BatchColumns(NamedTuple):
    columns: dict[str, pa.Array]
    #: How many rows there were before `where`.
    rows: int
    tally: RowTally


def read_table(
    run: Run,
    source: Source,
    columns: Sequence[str],
    *,
    optional: Collection[str] = (),
    matched: Collection[Sequence[str]] = (),
    parser: Parser | None = None,
) -> pa.Table:
    """Read whole columns. In a text file an empty cell is null, and a blank row is no row.

    Args:
        columns: Their names. ROW among them gives each row's number, as it was before `where`.
        optional: Those that only some of the files need have.
        matched: The sets of columns that a join compares. A row with only nulls in one is noted,
            but kept.
        parser: What adds more columns, after these.
    """
    names = list(dict.fromkeys(source.find(name) for name in columns if name != ROW))
    wanted = names + [ROW] * (ROW in columns)
    # Asked before reading, since a pipe cannot be searched for more columns afterwards.
    is_whole = source.is_text and ROW not in columns and has_only(source, len(names))
    splits = source.splits(wanted, run.workers, run.task_memory, optional=optional)
    read = partial(_read, parser)
    batches = [batch for some in run.stream("Reading", read, splits) for batch in some]
    table = {
        name: _join_chunks(source, name, [batch.columns[name] for batch in batches])
        for name in names
    }
    if ROW in columns:
        firsts = itertools.accumulate((batch.rows for batch in batches), initial=0)
        numbers = [
            arrow.column(arrow.numbers(batch.columns[ROW], np.int64) + first)
            for batch, first in zip(batches, firsts, strict=False)
        ]
        table[ROW] = pa.chunked_array(numbers, pa.int64())
    whole = pa.table(table | (parser.gather([each.columns for each in batches]) if parser else {}))
    found = _drop_blanks(whole) if is_whole else whole
    tally = add_up(batch.tally for batch in batches)
    tally["read"] -= len(whole) - len(found)
    nulls = [
        np.all([arrow.flags(arrow.single(found[name].is_null())) for name in some], axis=0)
        for some in matched
        if all(found[name].null_count for name in some)
    ]
    tally["no_text"] = int(np.count_nonzero(np.any(nulls, axis=0)))
    report_rows(source, tally)
    return found


def read_column(run: Run, source: Source, name: str) -> pa.Table:
    """Read one column, in which a row's position is its number. See `numbered_column`."""
    read = partial(
        _read_column, name=name, is_text=source.is_text, is_alone=has_only(source, count=1)
    )
    splits = source.splits([name, ROW], run.workers, run.task_memory)
    parts = [part for some in run.stream("Reading", read, splits) for part in some]
    report_rows(source, add_up(tally for _, tally in parts))
    return pa.table({name: pa.chunked_array([each for each, _ in parts], source.type_of(name))})


def has_only(source: Source, count: int) -> bool:
    """Whether a source has just `count` columns. The first file's are quicker to know than all."""
    return len(source.columns) <= count and len(source.all_columns) == count


def numbered_column(
    batch: Batch, name: str, *, is_text: bool, is_alone: bool
) -> tuple[pa.Array, RowTally]:
    """A batch's column, with a null for each row that `where` left out, so that none moves up.

    As in `read_table`, an empty cell of a text file is null, and no row if it `is_alone`.
    The tally counts the other nulls as rows with nothing to match.
    """
    column = cells.plain(batch.columns[name])
    column = cells.empty_as_null(column) if is_text else column
    has_blanks = is_text and is_alone and column.null_count
    tally = batch.tally()
    if has_blanks:
        tally["read"] -= column.null_count
    else:
        tally["no_text"] = column.null_count
    if not batch.unwanted_rows:
        return column.drop_null() if has_blanks else column, tally
    rows = arrow.numbers(batch.columns[ROW], np.int64)
    # For each row of the input, its place in the column, or else that of a null at the end.
    sources = np.full(len(rows) + batch.unwanted_rows, len(rows))
    sources[rows] = np.arange(len(rows))
    if has_blanks:
        sources = np.delete(sources, rows[arrow.flags(column.is_null())])
    return pa.concat_arrays([column, pa.nulls(1, column.type)]).take(arrow.column(sources)), tally


def _join_chunks(source: Source, name: str, chunks: list[pa.Array]) -> pa.ChunkedArray:
    """One column, in the type in which it is stored, if that is the same wherever it has values."""
    kind = source.stored_type(name)
    if source.is_text and kind in (cells.TEXT, pa.large_list(cells.TEXT)):
        chunks = [cells.empty_as_null(cells.plain(chunk)) for chunk in chunks]
    elif all(chunk.type == kind or chunk.null_count == len(chunk) for chunk in chunks):
        same = [chunk if chunk.type == kind else pa.nulls(len(chunk), kind) for chunk in chunks]
        return pa.chunked_array(same or [pa.nulls(0, kind)])
    elif len({chunk.type for chunk in chunks}) == 1:
        return pa.chunked_array(chunks)
    return pa.chunked_array([pa.nulls(0, source.type_of(name)), *map(cells.plain, chunks)])


def _drop_blanks(table: pa.Table) -> pa.Table:
    """Drop the empty rows, and the empty columns with no name, that spreadsheets leave."""
    filled = np.logical_or.reduce(
        [arrow.flags(arrow.single(each.is_valid())) for each in table.columns]
    )
    names = [name for name in table.column_names if name.startswith(UNNAMED)]
    table = table.drop_columns([name for name in names if table[name].null_count == len(table)])
    return table if filled.all() else table.filter(arrow.mask(filled))


def _read(parser: Parser | None, split: Split) -> list[_BatchColumns]:
    found = []
    for batch in split.read():
        rows = len(batch) + batch.unwanted_rows
        if parser:
            parser.parse(batch)
        found.append(_BatchColumns(batch.columns, rows, batch.tally()))
    return found


def _read_column(
    split: Split, *, name: str, is_text: bool, is_alone: bool
) -> list[tuple[pa.Array, RowTally]]:
    return [
        numbered_column(batch, name, is_text=is_text, is_alone=is_alone) for batch in split.read()
    ]
