"""Splits: the parts of a source that tasks read, each by itself and on any machine."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels.arrays import offsets_of
from longtail.kernels.strings import Spans
from longtail.tables import nesting
from longtail.tables.filling import LastValues, fill_down
from longtail.tables.formats.text import CellParser, TextPiece
from longtail.tables.table import ROW, Batch, DecimalMark, Piece, RowTally
from longtail.tables.values import promotion
from longtail.tables.values.lookalikes import unify_lookalikes

if TYPE_CHECKING:
    from longtail.tables.conditions.row_filter import RowFilter

#: So many bytes of text, with what is made of them, fit the cache of one core.
CACHED_BYTES = 2 << 20

_Columns = dict[str, pa.Array]


@dataclass(frozen=True)
class Split:
    """What one task reads: a piece of a table, with its columns named and typed as the source's."""

    piece: Piece
    #: The file's own name for each column that is read, or None for one that it lacks.
    own_names: dict[str, str | None]
    #: The types to which columns are converted, or in which those that it lacks are null.
    types: dict[str, pa.DataType]
    #: The columns that are delivered, and those that the condition uses by the names that it uses.
    columns: tuple[str, ...]
    used: dict[str, str]
    condition: "RowFilter | None"
    #: A column of this file, which gives the number of rows when no other is read.
    any_name: str
    #: What the option `decimal` says of this file's numbers, if it was given.
    decimal: DecimalMark | None = None
    #: Whether lookalikes become one spelling, as in text that is counted and not passed on.
    is_unified: bool = False
    #: The columns of `fill_down`, with the values that the splits before it ended on.
    above: LastValues = field(default_factory=dict)
    #: For the columns that lie in lists of objects, how many lists those are.
    depths: dict[str, int] = field(default_factory=dict)
    #: Such a column of which each record gives one list, instead of a row for each object.
    listed: str | None = None

    def head(self, size: int) -> "Split | None":
        """About its first `size` bytes as a split, or None if they cannot be read twice."""
        piece = self.piece.head(size)
        return None if piece is None else replace(self, piece=piece)

    def spans(self, *, size: int | None = None) -> Iterator[tuple[Spans, RowTally]] | None:
        """The cells of its one column where they lie, or None if they must be `read`.

        See `TextPiece.spans`, and `read` for `size`.
        """
        if not (isinstance(self.piece, TextPiece) and isinstance(self.piece.parse, CellParser)):
            return None
        if len(self.columns) != 1 or self.condition or not self.is_unified:
            return None
        own = self._as_stored(self.columns)
        return self.piece.spans(own[0], size) if own else None

    def read(self, *, size: int | None = None, integers: Collection[str] = ()) -> Iterator[Batch]:
        """Yield its rows that meet the condition, as batches of `columns`.

        Args:
            size: About how many bytes of a text file make a batch, if not all of the split. Those
                of `CACHED_BYTES` are still in the processor's cache when the caller gets them.
            integers: Columns of text that may come as int64 instead, in a batch whose cells are all
                integers that would be written just so. That is much quicker than text.
        """
        needed = dict.fromkeys(own for own in self.own_names.values() if own is not None)
        above, read_piece = self.above, self.piece.read
        if isinstance(self.piece, TextPiece):
            read_piece = partial(self.piece.read, size=size, integers=self._as_stored(integers))
        for batch in read_piece(list(needed) or [self.any_name]):
            rows = len(batch)
            read = {
                name: pa.nulls(rows) if own is None else batch.columns[own]
                for name, own in self.own_names.items()
            }
            batch.decimal_mark = partial(self._decimal_mark, batch.decimal_mark)
            if self.depths and not self.listed:
                read, records = nesting.as_rows(read, self.depths)
                batch, rows = batch.of_objects(read, records), len(records)
            read |= self._converted(read, skipped=self.depths if self.listed else ())
            if self.is_unified and not batch.is_ascii:
                read = {name: unify_lookalikes(column) for name, column in read.items()}
            if above:  # Before the condition, which may drop the very row that has the value.
                above = fill_down(batch, read, above)
            if ROW in self.columns:
                read[ROW] = arrow.column(np.arange(rows))
            batch.columns = {name: read[name] for name in self.columns}
            if self.listed:
                self._make_lists(batch, read, self.listed)
            else:
                self._apply_condition(batch, read)
            yield batch

    def _as_stored(self, columns: Collection[str]) -> list[str]:
        """The file's own names for those of the columns that nothing here looks at or changes."""
        touched = {
            self.own_names.get(name) for name in (*self.types, *self.above, *self.used.values())
        }
        own = map(self.own_names.get, columns)
        return [name for name in own if name is not None and name not in touched]

    def _converted(self, read: _Columns, *, skipped: Collection[str]) -> _Columns:
        return {
            name: promotion.convert(name, read[name], kind)
            for name, kind in self.types.items()
            if name in read and name not in skipped
        }

    def _apply_condition(self, batch: Batch, read: _Columns) -> None:
        if self.condition:
            self.condition.apply(batch, {typed: read[name] for typed, name in self.used.items()})

    def _make_lists(self, batch: Batch, read: _Columns, name: str) -> None:
        """List each record's values in the objects that meet the condition, or else drop it."""
        needed = {each: read[each] for each in (name, *self.used.values())}
        found, records = nesting.as_rows(needed, self.depths)
        found |= self._converted(found, skipped=found.keys() - self.depths)
        objects = batch.of_objects({name: found[name], ROW: arrow.column(records)}, records)
        self._apply_condition(objects, found)
        counts = np.bincount(arrow.numbers(objects.columns[ROW], np.int64), minlength=len(batch))
        batch.columns[name] = pa.LargeListArray.from_arrays(
            arrow.column(offsets_of(counts)), objects.columns[name], mask=read[name].is_null()
        )
        batch.bad_rows, batch.unwanted_rows = objects.bad_rows, batch.keep(counts > 0)

    def _decimal_mark(self, shown: Callable[[str], DecimalMark], name: str) -> DecimalMark:
        """The user's mark, or else the one that the file shows under its own name for a column."""
        own = self.own_names.get(self.used.get(name, name))
        return self.decimal or (DecimalMark() if own is None else shown(own))


def carry_down(splits: Iterable[Split], filled: Sequence[str]) -> Iterator[Split]:
    """Tell each split what stands above it in the `filled` columns, by reading those in order."""
    above = dict.fromkeys(filled, pa.nulls(0))
    for split in splits:
        yield replace(split, above=above)
        only_filled = replace(
            split,
            own_names={name: split.own_names[name] for name in filled},
            types={name: kind for name, kind in split.types.items() if name in filled},
            columns=tuple(filled),
            depths={name: depth for name, depth in split.depths.items() if name in filled},
            listed=None,
            condition=None,
        )
        for batch in only_filled.read():
            above = fill_down(batch, batch.columns, above)


@dataclass(frozen=True)
class RelayedSplits:
    """Splits that the caller reads as it hands them out, so that no worker is idle.

    That suits threads. `direct` gives splits that workers read themselves, as far as any can.
    """

    splits: Iterable[Split]
    direct: Callable[[], Iterable[Split]]

    def __iter__(self) -> Iterator[Split]:
        return iter(self.splits)
