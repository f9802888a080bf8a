"""Tables that are already in this process: Arrow tables, and streams of them."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from longtail.kernels import arrow
from longtail.tables import nesting
from longtail.tables.nesting import KeyPath
from longtail.tables.options import ReadOptions
from longtail.tables.table import Batch, Piece, Table

_VIEWS = pa.string_view(), pa.binary_view()


def row_place(name: str, rows_before: int, row: int, *, unit: str = "row") -> str:
    """Where a row is, for a message about a table that has no lines, or a line for each row."""
    return f"{name}, {unit} {rows_before + row + 1}"


@dataclass(frozen=True)
class TableSlice:
    """A piece of a table in memory, which holds about `size` bytes."""

    name: str
    table: pa.Table
    rows_before: int
    skip_bad_rows: bool
    size: int
    totals: int
    #: Where the nested columns are.
    paths: dict[str, KeyPath]
    unit: str

    def read(self, columns: Sequence[str]) -> Iterator[Batch]:
        found = {}
        for name in columns:
            own, *inside = self.paths.get(name, (name,))
            found[name] = nesting.values_at(arrow.single(self.table[own]), tuple(inside))
        locate = partial(row_place, self.name, self.rows_before, unit=self.unit)
        batch = Batch(found, locate, self.skip_bad_rows)
        batch.count_totals(self.totals)
        yield batch

    def head(self, size: int) -> "TableSlice":
        return replace(self, table=self.table[: len(self.table) * size // self.size + 1])


class MemoryTable(Table):
    """An Arrow table. `rows_before` are those above it in its sheet or stream, for messages.

    `totals` is how many rows of totals were taken out of it. `unit` is what messages call a row.
    """

    def __init__(
        self,
        name: str,
        table: pa.Table,
        options: ReadOptions,
        rows_before: int = 0,
        *,
        totals: int = 0,
        unit: str = "row",
    ) -> None:
        self.name, self.size = name, sum(map(size_of, table.columns))
        self.schema, self._paths = nesting.with_inner_fields(table.schema)
        self._totals, self._unit = totals, unit
        self._table, self._options, self._rows_before = table, options, rows_before

    def pieces(self, size: int, *, alone: bool) -> list[Piece]:
        return list(self._slices(size))

    def _slices(self, size: int) -> list[TableSlice]:
        rows = len(self._table)
        count = max(1, round((self.size or 0) / size))
        step = max(1, math.ceil(rows / count))
        skip = self._options.skip_bad_rows
        return [
            TableSlice(
                self.name,
                self._table.slice(start, step),
                self._rows_before + start,
                skip,
                size,
                totals=0 if start else self._totals,
                paths=self._paths,
                unit=self._unit,
            )
            for start in range(0, rows, step)
        ]


class StreamTable(Table):
    """Tables that arrive one after another, and can be read once."""

    size: int | None = None

    def __init__(
        self, name: str, schema: pa.Schema, tables: Iterable[pa.Table], options: ReadOptions
    ) -> None:
        self.name, self.schema = name, nesting.with_inner_fields(schema)[0]
        self._tables, self._options = iter(tables), options

    def first_piece(self, size: int) -> Piece | None:
        if (first := next(filter(len, self._tables), None)) is None:
            return None
        self._tables = itertools.chain([first], self._tables)
        return MemoryTable(self.name, first, self._options).first_piece(size)

    def pieces(self, size: int, *, alone: bool) -> Iterator[Piece]:
        held: list[pa.Table] = []
        held_size = rows_before = 0
        for table in itertools.chain(self._tables, [None]):  # None marks the end.
            if table is not None:
                held.append(table)
                held_size += sum(map(size_of, table.columns))
            if held and (table is None or held_size >= size):
                rows = pa.concat_tables(held)
                yield from MemoryTable(self.name, rows, self._options, rows_before).pieces(
                    size, alone=alone
                )
                held, held_size, rows_before = [], 0, rows_before + len(rows)


def size_of(column: pa.Array | pa.ChunkedArray) -> int:
    """About its bytes. Before version 24, Arrow has no `nbytes` for views, which Polars gives."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    has_views = kind.num_fields or kind in _VIEWS
    return int(column.get_total_buffer_size() if has_views else column.nbytes)
