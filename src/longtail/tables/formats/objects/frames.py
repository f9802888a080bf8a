"""Frames, series and lists as tables, of which only the columns that a job needs are converted.

A column's first rows give its type, until the job asks for it by name. Python's strings are slow to
convert, so each task converts its own, while other tasks work on theirs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.tables import nesting
from longtail.tables.formats.arrow_tables import MemoryTable, TableSlice, size_of
from longtail.tables.formats.objects.sequences import (
    from_column,
    from_repeated_text,
    from_text,
    is_text,
    repeats_objects,
)
from longtail.tables.options import ReadOptions
from longtail.tables.table import Batch, Piece
from longtail.tables.values.cells import TEXT

#: A list, a NumPy array, or a series of pandas or Polars.
Values = Any

_FIRST_ROWS = 100


class FrameTable(MemoryTable):
    """Columns of Python's, by their names. Nulls stand for those that are not converted.

    Args:
        is_needed: Tells the columns that are sure to be read. Another whose first rows cannot be
            converted, such as one of mixed objects, is left out.
    """

    def __init__(
        self,
        name: str,
        columns: Sequence[tuple[str, Values]],
        options: ReadOptions,
        is_needed: Callable[[str], bool],
    ) -> None:
        self._texts: dict[str, Values] = {}
        self._waiting: dict[str, Values] = {}
        self._named: set[str] = set()
        #: For a column that could not be converted, the message for whoever reads it.
        self._faults: dict[str, str] = {}
        fields, arrays, size = [], [], 0
        for label, values in columns:
            rows = len(values)
            first = (values.iloc if hasattr(values, "iloc") else values)[:_FIRST_ROWS]
            if is_text(first):
                self._texts[label], kind, column = values, TEXT, pa.nulls(rows)
                length = sum(len(each) for each in first if isinstance(each, str))
                size += rows * (8 + length // len(first))
            else:
                try:
                    column = from_column(values if is_needed(label) else first)
                    if len(column) < rows and _may_have_fields(column.type):
                        column = from_column(values)  # Any row may add a field.
                except InputError:
                    if is_needed(label):
                        raise
                    continue
                kind = column.type
                size += _size_of(values, column)
                if len(column) < rows:
                    self._waiting[label], column = values, pa.nulls(rows)
            fields.append((label, kind))
            arrays.append(column)
        super().__init__(name, pa.table(arrays, [label for label, _ in fields]), options)
        self.size = size
        self._declare(pa.schema(fields))

    def settle(self, column: str) -> bool:
        self._named.add(column)
        if column not in self._waiting or len(self._own.get_all_field_indices(column)) > 1:
            return False
        try:
            converted = from_column(self._waiting.pop(column))
        except InputError as error:
            self._faults[column] = str(error)
            return False
        at = self._own.get_field_index(column)
        self._table = self._table.set_column(at, column, converted)
        self._declare(self._own.set(at, pa.field(column, converted.type)))
        return True

    def encode(self, column: str) -> None:
        if repeats_objects(self._texts.get(column)):
            self._texts[column] = coded = from_repeated_text(self._texts[column])
            at = self._own.get_field_index(column)
            self._declare(self._own.set(at, pa.field(column, coded.type)))

    def pieces(self, size: int, *, alone: bool) -> list[Piece]:
        slices = self._slices(size)
        # No other strings go to a cluster's workers.
        texts = {name: values for name, values in self._texts.items() if name in self._named}
        return [_FrameSlice(each, texts, self._faults, each.rows_before) for each in slices]

    def _declare(self, own: pa.Schema) -> None:
        self._own = own
        self.schema, self._paths = nesting.with_inner_fields(own)


@dataclass(frozen=True)
class _FrameSlice:
    """A piece of a `FrameTable`, whose first row is `start` in each of the `texts`."""

    rows: TableSlice
    texts: dict[str, Values]
    faults: dict[str, str]
    start: int
    #: Whether it only shows what a column is like, so that one with a fault may stay null.
    is_glance: bool = False

    def __reduce__(self) -> Any:
        texts = {name: self._own(values) for name, values in self.texts.items()}
        return _FrameSlice, (self.rows, texts, self.faults, 0, self.is_glance)

    def read(self, columns: Sequence[str]) -> Iterator[Batch]:
        for batch in self.rows.read(columns):
            for name in columns:
                try:
                    if name in self.faults:
                        raise InputError(self.faults[name])
                    if name in self.texts:
                        batch.columns[name] = self._converted(self.texts[name])
                except InputError:
                    if not self.is_glance:
                        raise
                    batch.columns[name] = pa.nulls(len(batch), TEXT)
            yield batch

    def head(self, size: int) -> Piece:
        return replace(self, rows=self.rows.head(size), is_glance=True)

    def _converted(self, values: Values) -> pa.Array:
        return self._own(values) if isinstance(values, pa.Array) else from_text(values, self._range)

    def _own(self, values: Values) -> Values:
        """Its rows. Few rows are decoded, or else each piece would pay for the whole dictionary."""
        own = values[self.start : self._range.stop]
        is_few = isinstance(own, pa.DictionaryArray) and len(own) < len(own.dictionary)
        return own.dictionary_decode() if is_few else own

    @property
    def _range(self) -> range:
        return range(self.start, self.start + len(self.rows.table))


def _may_have_fields(kind: pa.DataType) -> bool:
    """Whether first rows of this type hold objects, or nothing that would rule them out."""
    inner = (kind.field(at).type for at in range(kind.num_fields))
    return bool(pa.types.is_struct(kind) or kind == pa.null() or any(map(_may_have_fields, inner)))


def _size_of(values: Values, first: pa.Array) -> int:
    """About the bytes of a column, of which the `first` rows or all have been converted."""
    if len(first) == len(values):
        return size_of(first)
    if isinstance(values, np.ndarray | list | tuple):
        return size_of(first) * len(values) // len(first)
    return int(values.estimated_size() if hasattr(values, "estimated_size") else values.nbytes)
