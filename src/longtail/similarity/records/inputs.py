"""The tables of a join: opening them, and what is read of them."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from longtail.engine.reading import TableRequest
from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs
from longtail.kernels.strings import as_spans, pack
from longtail.similarity.metrics.base import Metric
from longtail.similarity.records.quantities import QuantityParser, parsed_name
from longtail.tables import libraries
from longtail.tables.names import listed
from longtail.tables.notes import report_columns
from longtail.tables.options import ReadOptions
from longtail.tables.source import Source
from longtail.tables.table import EVERY_COLUMN, ROW
from longtail.tables.values import cells
from longtail.tables.writing import frames
from longtail.tables.writing.destination import with_free_names


class InputRoles(NamedTuple):
    """What a task needs to know of a `JoinInput`."""

    on: list[str]
    exact: list[str]
    is_text: bool
    is_frame: bool

    def carried(self, table: pa.Table) -> pa.RecordBatch:
        """What a result takes from the table that was read: its columns, or its ROW numbers."""
        parsed = set(map(parsed_name, range(len(self.on))))
        own = [name for name in table.column_names if name not in parsed]
        return _whole_batch(table.select([ROW] if self.is_frame else own))


class JoinInput(NamedTuple):
    """An opened table, with its fuzzy and its exact columns."""

    source: Source
    on: list[str]
    exact: list[str]
    #: The caller's frame, if the result is of its library and so takes its rows from it.
    frame: Any

    @classmethod
    def open(
        cls,
        source: Any,
        reading: ReadOptions,
        *,
        on: list[str],
        exact: list[str],
        library: str | None,
    ) -> "JoinInput":
        """Open a source, and find its columns. With none in `on`, it must have only one.

        `library` is that of the result, if that is a frame.
        """
        frame, source = None, libraries.collected(source)
        if library and libraries.library_of(source) == library:
            frame = frames.as_table(source)
        elif (widened := frames.with_index_as_columns(source)) is not source:
            on = on or list(source.columns) * (len(source.columns) == 1)
            source = widened
        expected = [*map(str, on + exact), *[EVERY_COLUMN] * (frame is None or not on)]
        opened = Source(source, reading, expected, lines=not on, matched=list(map(str, on)))
        on = list(map(opened.find, on)) or [_only_column(opened)]
        on, exact = [opened.decoded(on[0]), *on[1:]], list(map(opened.find, exact))
        if frame is not None and (inside := list(filter(opened.lists_of, on + exact))):
            raise InputError(
                f"A row of the frame has several values of {inside[0]!r}. Explode its list first."
            )
        return cls(opened, on, exact, frame)

    @property
    def roles(self) -> InputRoles:
        return InputRoles(self.on, self.exact, self.source.is_text, self.frame is not None)

    def request(self, metrics: Sequence[Metric]) -> TableRequest:
        """Ask for every column or, of a `frame`, those that decide matches and the ROW numbers.

        The values of numbers and times are added, under their `parsed_name`.
        """
        report_columns({"on": " + ".join(self.on), "exact": " + ".join(self.exact) or None})
        needed = self.on + self.exact
        others = self.source.all_columns if self.frame is None else []
        return TableRequest.of(
            self.source,
            others + needed + [ROW] * (self.frame is not None),
            optional=set(others) - set(needed),
            matched=[self.on, *([name] for name in self.exact)],
            parser=QuantityParser.of(self.source, self.on, metrics),
        )


def open_column(source: Any, reading: ReadOptions, on: str | None) -> tuple[Source, str]:
    """Open a source of which only one column is read, and name that column."""
    opened = Source(source, reading, [] if on is None else [str(on)], lines=on is None)
    name = opened.decoded(_only_column(opened) if on is None else on)
    report_columns({"on": name})
    return opened, name


def _only_column(source: Source) -> str:
    """The column to match when none is named."""
    if len(source.columns) != 1:
        raise InputError(
            f"Which column of {source.name} is to be matched? Its columns are "
            f"{listed(source.columns)}. Name it with --on."
        )
    return source.columns[0]


def _whole_batch(table: pa.Table) -> pa.RecordBatch:
    """One batch, in types whose rows Arrow can take by number."""
    columns = [arrow.single(column) for column in table.columns]
    return pa.record_batch(
        [cells.plain(each) if "_view" in str(each.type) else each for each in columns],
        table.column_names,
    )


def take_rows(column: pa.Array, rows: Longs) -> pa.Array:
    """`column.take`, but faster for text from rows that are all over the column."""
    if column.type != cells.TEXT or column.null_count:
        return column.take(arrow.column(rows))
    return arrow.from_bytes(pack(as_spans(arrow.as_bytes(column)).select(rows)), cells.TEXT)


def name_added_columns(names: Sequence[Any], added: Sequence[str]) -> list[Any]:
    """Name the columns that a join adds. The input's own keep their names."""
    found = with_free_names(names, added, "_match")
    for usual, name in zip(added, found[len(names) :], strict=True):
        if name != usual:
            logging.getLogger("longtail").warning(
                f"The input has a column {usual!r}, so the new one is named {name!r}."
            )
    return found
