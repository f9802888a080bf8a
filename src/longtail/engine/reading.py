"""Reading whole columns of a source into the driver, with its splits shared among the workers."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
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


class BatchColumns(NamedTuple):
    columns: dict[str, pa.Array]
    #: How many rows there were before `where`.
    rows: int
    tally: RowTally


class Conversion(NamedTuple):
    """How the chunks of a column are brought to one type."""

    type: pa.DataType
    #: Whether they are cells of a text file, of which an empty one is null.
    is_text: bool = False

    @classmethod
    def of(cls, source: Source, name: str, seen: set[tuple[pa.DataType, bool]]) -> "Conversion":
        """Choose the type in which a column is stored, if that is the same wherever it has values.

        `seen` has each chunk's type, and whether it holds only nulls.
        """
        kind, kinds = source.stored_type(name), {own for own, _ in seen}
        if source.is_text and kind in (cells.TEXT, pa.large_list(cells.TEXT)):
            return cls(source.type_of(name), is_text=True)
        if all(own == kind or is_empty for own, is_empty in seen):
            return cls(kind)
        return cls(kinds.pop() if len(kinds) == 1 else source.type_of(name))

    def apply(self, chunk: pa.Array) -> pa.Array:
        if self.is_text:
            chunk = cells.empty_as_null(cells.plain(chunk))
        if chunk.type == self.type:
            return chunk
        is_empty = chunk.null_count == len(chunk)
        return pa.nulls(len(chunk), self.type) if is_empty else cells.plain(chunk)


class TableRequest(NamedTuple):
    """What is read of a source, and how a table is made of any run of its batches."""

    names: list[str]
    has_numbers: bool
    #: Whether all columns of a text file are read, so that a blank row can be told.
    is_whole: bool
    optional: Collection[str]
    matched: Collection[Sequence[str]]
    parser: Parser | None

    @classmethod
    def of(
        cls,
        source: Source,
        columns: Sequence[str],
        *,
        optional: Collection[str] = (),
        matched: Collection[Sequence[str]] = (),
        parser: Parser | None = None,
    ) -> "TableRequest":
        """Ask for whole columns. In a text file an empty cell is null, and a blank row is no row.

        Args:
            columns: Their names. ROW among them gives each row's number, as it was before `where`.
            optional: Those that only some of the files need have.
            matched: The sets of columns that a join compares. A row with only nulls in one is
                noted, but kept.
            parser: What adds more columns, after these.
        """
        names = list(dict.fromkeys(source.find(name) for name in columns if name != ROW))
        # Asked before reading, since a pipe cannot be searched for more columns afterwards.
        is_whole = source.is_text and ROW not in columns and has_only(source, len(names))
        return cls(names, ROW in columns, is_whole, optional, matched, parser)

    def splits(self, run: Run, source: Source) -> Iterable[Split]:
        wanted = self.names + [ROW] * self.has_numbers
        return source.splits(wanted, run.workers, run.task_memory, optional=self.optional)

    def read(self, split: Split) -> Iterator[BatchColumns]:
        for batch in split.read():
            rows = len(batch) + batch.unwanted_rows
            if self.parser:
                self.parser.parse(batch)
            yield BatchColumns(batch.columns, rows, batch.tally())

    def assemble(
        self, conversions: list[Conversion], batches: list[BatchColumns], *, rows_before: int = 0
    ) -> tuple[pa.Table, RowTally]:
        """Make a table of some batches, with a conversion for each of `names`. Count its rows."""
        table = {
            name: pa.chunked_array(
                [to.apply(batch.columns[name]) for batch in batches] or [pa.nulls(0, to.type)]
            )
            for name, to in zip(self.names, conversions, strict=True)
        }
        if self.has_numbers:
            firsts = itertools.accumulate((batch.rows for batch in batches), initial=rows_before)
            numbers = [
                arrow.column(arrow.numbers(batch.columns[ROW], np.int64) + first)
                for batch, first in zip(batches, firsts, strict=False)
            ]
            table[ROW] = pa.chunked_array(numbers, pa.int64())
        parsed = self.parser.gather([each.columns for each in batches]) if self.parser else {}
        whole = pa.table(table | parsed)
        found = _drop_blank_rows(whole) if self.is_whole else whole
        tally = add_up(batch.tally for batch in batches)
        tally["read"] -= len(whole) - len(found)
        nulls = [
            np.all([arrow.flags(arrow.single(found[name].is_null())) for name in some], axis=0)
            for some in self.matched
            if all(found[name].null_count for name in some)
        ]
        tally["no_text"] = int(np.count_nonzero(np.any(nulls, axis=0)))
        return found, tally

    def blank_columns(self, table: pa.Table) -> set[str]:
        """The empty columns with no name that spreadsheets leave."""
        names = [name for name in table.column_names if self.is_whole and name.startswith(UNNAMED)]
        return {name for name in names if table[name].null_count == len(table)}

    def whole(self, source: Source, batches: list[BatchColumns]) -> pa.Table:
        """Make the table of all batches, and report its rows."""
        conversions = [
            Conversion.of(source, name, {kind_of(batch.columns[name]) for batch in batches})
            for name in self.names
        ]
        table, tally = self.assemble(conversions, batches)
        report_rows(source, tally)
        return table.drop_columns(list(self.blank_columns(table)))


def read_table(run: Run, source: Source, request: TableRequest) -> pa.Table:
    """Read whole columns into the driver."""
    read = run.stream("Reading", partial(_read, request), request.splits(run, source))
    return request.whole(source, [batch for some in read for batch in some])


def kind_of(chunk: pa.Array) -> tuple[pa.DataType, bool]:
    """What `Conversion.of` needs to know of a chunk."""
    return chunk.type, chunk.null_count == len(chunk)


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

    As in a `TableRequest`, an empty cell of a text file is null, and no row if it `is_alone`.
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


def _drop_blank_rows(table: pa.Table) -> pa.Table:
    filled = np.logical_or.reduce(
        [arrow.flags(arrow.single(each.is_valid())) for each in table.columns]
    )
    return table if filled.all() else table.filter(arrow.mask(filled))


def _read(request: TableRequest, split: Split) -> list[BatchColumns]:
    return list(request.read(split))


def _read_column(
    split: Split, *, name: str, is_text: bool, is_alone: bool
) -> list[tuple[pa.Array, RowTally]]:
    return [
        numbered_column(batch, name, is_text=is_text, is_alone=is_alone) for batch in split.read()
    ]
