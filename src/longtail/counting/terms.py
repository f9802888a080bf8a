"""From the rows of a split to terms: byte strings, with weights where those are not all 1."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.counting import decimals
from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.kernels.arrays import Array, Flags, Longs, Ragged, offsets_of
from longtail.kernels.strings import Spans, as_spans
from longtail.tables.notes import rows_used
from longtail.tables.splits import Split
from longtail.tables.table import Batch, RowTally
from longtail.tables.values import cells
from longtail.tables.values.folding import readable
from longtail.tables.values.numbers import read_numbers

NO_NUMBERS = np.empty(0, np.int64)
NO_ROWS = RowTally()

_BYTES = pa.large_binary()
#: Joins a group's values and a term into one key. It is never part of UTF-8 text.
_BETWEEN = b"\xff"


class TermBatch(NamedTuple):
    """Terms and their weights. `weights` and `fractions` are empty if they would be all 1 and 0.

    A weight with several fractions (see `decimals`) takes a row for each. Final totals have no
    fractions: if they are not whole, `weights` are floats.
    """

    spans: Spans
    weights: Longs = NO_NUMBERS
    fractions: Longs = NO_NUMBERS
    #: What became of the rows that the terms were read from, if they were just read.
    tally: RowTally = NO_ROWS

    @classmethod
    def of(
        cls, spans: Spans, weights: Longs, fractions: Longs, tally: RowTally = NO_ROWS
    ) -> "TermBatch":
        """Make a batch from a matrix with a row of fractions for each term, or an empty one."""
        if not fractions.any():
            return cls(spans, weights, NO_NUMBERS, tally)
        rows, columns = np.nonzero(fractions[:, 1:])
        if len(rows):
            spans = spans.select(np.append(np.arange(spans.rows), rows))
            weights = np.append(weights, np.zeros(len(rows), np.int64))
        flat = np.append(fractions[:, 0], fractions[rows, columns + 1])
        return cls(spans, weights, flat, tally)

    def select(self, chosen: Array | slice) -> "TermBatch":
        weights, fractions = (each[chosen] if len(each) else each for each in self[1:3])
        return TermBatch(self.spans.select(chosen), weights, fractions, self.tally)


@dataclass(frozen=True)
class TermReader:
    """Reads a split's terms. With groups, a term's key is its groups' values and then itself.

    `types` are those of the groups' columns and then of the terms.
    """

    column: str
    types: tuple[pa.DataType, ...]
    by: tuple[str, ...] = ()
    weight: str | None = None
    split: str | None = None
    fold: frozenset[str] = frozenset()

    @property
    def columns(self) -> list[str]:
        """The columns that must be read, each once."""
        return list(dict.fromkeys([self.column, *self.by, *filter(None, [self.weight])]))

    def read(self, split: Split, *, size: int | None = None) -> Iterator[TermBatch]:
        """Yield a split's terms. Those of a text file are taken where they lie, with no copy."""
        found = (
            None if self.split or self.fold or self.by or self.weight else split.spans(size=size)
        )
        if found is None:
            return map(self._terms, split.read(size=size))
        return (
            TermBatch(spans, tally=tally + RowTally(no_term=rows_used(tally) - spans.rows))
            for spans, tally in found
        )

    def decode(self, keys: Ragged) -> list[pa.Array]:
        """Turn keys back into columns: those of the groups, and then the terms."""
        if not self.by:
            return [arrow.from_bytes(keys, self.types[0])]
        parts = pc.split_pattern(arrow.from_bytes(keys, _BYTES), _BETWEEN)
        texts = (pc.list_element(parts, at).view(cells.TEXT) for at in range(len(self.types)))
        return [
            cells.empty_as_null(text).cast(storage_type(kind)).cast(kind)
            for text, kind in zip(texts, self.types, strict=True)
        ]

    def _terms(self, batch: Batch) -> TermBatch:
        column = batch.columns[self.column]
        is_coded = pa.types.is_dictionary(column.type) and len(self.columns) == 1 and not self.by
        if is_coded:
            # Count the codes, and go on with each distinct value once.
            codes = column.indices.drop_null()
            counts = np.bincount(arrow.numbers(codes, str(codes.type)))
            used = np.flatnonzero(counts)
            column = cells.plain(column.dictionary).take(arrow.column(used))
            weights, fractions = counts[used], NO_NUMBERS
        else:
            weights = fractions = NO_NUMBERS
            if self.weight:
                weights, fractions = _weights(batch, self.weight, self.column)
            column = batch.columns[self.column]
        terms, rows, filled = self._pieces(
            cells.plain(column), traced=bool(self.by or len(weights))
        )
        with_terms = int(weights[filled].sum() if is_coded else np.count_nonzero(filled))
        tally = batch.tally() + RowTally(no_term=len(batch) - with_terms)
        if self.by:
            groups = [cells.plain(batch.columns[name]) for name in self.by]
            terms = _join_keys(
                [*(each if rows is None else each.take(rows) for each in groups), terms]
            )
        if rows is not None:
            weights, fractions = (
                each[rows] if len(each) else each for each in (weights, fractions)
            )
        return TermBatch.of(as_spans(arrow.as_bytes(terms)), weights, fractions, tally)

    def _pieces(self, column: pa.Array, *, traced: bool) -> tuple[pa.Array, Longs | None, Flags]:
        """Split, unpack and fold a column into terms, and drop the empty ones.

        If `traced`, it also returns each term's row, or None if every row has just its own.
        The flags say which rows gave a term.
        """
        rows = offsets = None
        if self.split:
            column = cells.split(column, self.split)
        if cells.is_list(column.type):
            offsets, column = cells.unpack(column)
            rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)) if traced else None
        if self.fold:
            column = cells.fold_as_needed(column, self.fold)
        if "case" in self.fold:
            column = readable(column)
        column = arrow.without_negative_zero(column)
        if not (present := cells.present(column)).all():
            column = column.filter(arrow.mask(present))
            if traced:
                rows = np.flatnonzero(present) if rows is None else rows[present]
            offsets = None if offsets is None else offsets_of(present)[offsets]
        return column, rows, present if offsets is None else offsets[1:] > offsets[:-1]


def storage_type(kind: pa.DataType) -> pa.DataType:
    """The integers that hold a kind of time. Not every kind comes back from text or from DuckDB."""
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return pa.int32() if kind.bit_width == 32 else pa.int64()
    return kind


def _weights(batch: Batch, name: str, terms: str) -> tuple[Longs, Longs]:
    """Read the column `name` as whole parts and fractions. A row with no term needs no weight."""
    if not cells.is_list(batch.columns[terms].type):
        batch.skip("no_term", unless=cells.present(cells.plain(batch.columns[terms])))
    column = batch.columns[name]
    if name != terms and (column.type == pa.float32() or pa.types.is_decimal(column.type)):
        # Widened as it is, a float32 0.1 would be 0.10000000149.
        batch.columns[name] = column.cast(cells.TEXT).cast(pa.float64())
    numbers = read_numbers(batch, name)
    if numbers.type == pa.int64():
        return arrow.numbers(numbers, np.int64), NO_NUMBERS
    return decimals.cut(arrow.numbers(numbers, np.float64))


def _join_keys(columns: list[pa.Array]) -> pa.Array:
    """Join the columns of each row, as text, into one key."""
    plain = (arrow.without_negative_zero(each.cast(storage_type(each.type))) for each in columns)
    try:
        texts = [column.cast(cells.TEXT).view(_BYTES) for column in plain]
    except pa.ArrowException as error:
        raise InputError(f"--by needs text, numbers or times: {error}.") from None
    return pc.binary_join_element_wise(*texts, pa.scalar(_BETWEEN, _BYTES), null_handling="replace")
