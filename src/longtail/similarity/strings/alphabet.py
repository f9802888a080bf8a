"""The alphabet, which turns text into strings of small numbers, called symbols.

For edits a symbol is a character, numbered by falling frequency unless all are ASCII. For sets it
is a word or a gram, numbered by rising frequency, and a string has its distinct symbols in order.
So a set's rarest tokens come first, as the prefix filter wants.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import TooLargeError
from longtail.kernels import arrow, ragged
from longtail.kernels.arrays import (
    NO_ID,
    NO_IDS,
    Array,
    Bytes,
    Flags,
    Ids,
    Longs,
    Ragged,
    offsets_of,
)
from longtail.kernels.interner import Interner
from longtail.kernels.jit import kernel
from longtail.kernels.simd import LANES
from longtail.kernels.strings import copy_string
from longtail.similarity.metrics.base import Metric
from longtail.similarity.strings.partitions import (
    LONGEST,
    EncodedColumn,
    Strings,
    check_rows,
    make_partitions,
)
from longtail.similarity.strings.tokenizer import decode, tokenize

_ASCII = 0x80
#: A gram takes 32 bytes while it is being numbered, so only so many rows are cut at once.
_ROWS_AT_ONCE = 1 << 14


class Numbering(NamedTuple):
    """The numbers of some symbols, the size of their alphabet, and the type that holds them."""

    numbers: Ids
    size: int
    dtype: str

    @classmethod
    def of(cls, metric: Metric, counts: Longs) -> "Numbering":
        """Number symbols by their `counts`."""
        order = np.argsort(counts if metric.is_set else -counts, kind="stable")
        numbers = np.empty(len(counts), np.uint32)
        numbers[order] = np.arange(len(counts))
        if metric.is_set:
            return cls(numbers, len(counts), "uint32")
        # One more number stands for any character that only a look-up has.
        return cls(numbers, len(counts) + 1, "uint8" if len(counts) < 256 else "uint32")


class Alphabet:
    """The symbols of some columns of text.

    On a cluster each split has its own. The driver adds up their `census`, and each then `adopt`s
    one numbering.
    """

    def __init__(self, metric: Metric, columns: Sequence[pa.Array]) -> None:
        self._metric = metric
        if metric.is_set:
            self._tokens = Interner()
            self._columns = [self._token_ids(column) for column in columns]
            counts = [
                np.bincount(each.values, minlength=self._tokens.size) for each in self._columns
            ]
            self._counts: Longs = np.sum(counts, axis=0)
            self.adopt(Numbering.of(metric, self._counts), slice(None))
            return
        # The text stays as bytes. Unless it is ASCII, its offsets are redone in characters.
        self._columns = list(map(arrow.as_bytes, columns))
        widest = max(each.values.max(initial=0) for each in self._columns)
        self._is_ascii = bool(widest < _ASCII)
        if self._is_ascii:
            self.size, self._dtype = _ASCII + 1, "uint8"
            self._numbers = np.arange(_ASCII + 1, dtype=np.uint32)
            return
        self._columns = [
            each._replace(offsets=np.zeros_like(each.offsets)) for each in self._columns
        ]
        # With no byte from 0xE0 up, no character has over two bytes, and a small table will do.
        self._counts = np.zeros(0x800 if widest < 0xE0 else 0x110000, np.int64)
        for column, read in zip(columns, self._columns, strict=True):
            _count_characters(*arrow.as_bytes(column), self._counts, read.offsets)
        self.adopt(Numbering.of(metric, self._counts[self._counts > 0]), slice(None))

    def census(self) -> tuple[Ragged, Longs]:
        """The symbols, as strings of bytes that are alike in all alphabets, and their counts."""
        if self._metric.is_set:
            return self._tokens.strings, self._counts
        used = np.flatnonzero(counts := self._character_counts())
        return arrow.as_bytes(arrow.column(used)), counts[used]

    def adopt(self, numbering: Numbering, places: Ids | slice) -> None:
        """Use a numbering, in which the symbols of `census` have these places."""
        self._numbers, self.size, self._dtype = numbering.numbers[places], *numbering[1:]
        if not self._metric.is_set:
            counts, self._is_ascii = self._character_counts(), False
            self._numbers = np.full(len(counts) + 1, self.size - 1, np.uint32)
            self._numbers[np.flatnonzero(counts)] = numbering.numbers[places]

    def _character_counts(self) -> Longs:
        """Counts by code point. For ASCII they are not made until a census needs them."""
        if self._is_ascii:
            texts = [data[offsets[0] : offsets[-1]] for offsets, data in self._columns]
            self._counts = np.sum([np.bincount(text, minlength=_ASCII) for text in texts], axis=0)
        return self._counts

    def encode(
        self,
        column: pa.Array,
        wanted: Flags,
        *,
        position: int | None = 0,
        groups: Ids = NO_IDS,
        rows_before: int = 0,
    ) -> EncodedColumn:
        """Encode the `wanted` rows of `column`, which was at `position` among this one's columns.

        With no position it is a column to look up, as in `encode_query`. `groups` has each row's
        blocking key. Row numbers start from `rows_before`.
        """
        check_rows(len(column))
        if self._metric.is_set:
            read = as_sets(self.bags_of(column) if position is None else self.bags(position))
        else:
            read = _in_characters(column) if position is None else self._columns[position]
        lengths = read.lengths
        if (longest := int(lengths.max(initial=0))) > LONGEST:
            raise TooLargeError(
                f"Row {rows_before + lengths.argmax()} has over {LONGEST:,} characters or tokens. "
                "Shorten it, or leave it out with --where."
            )
        # Sort rows by length. Those that are not wanted go last, and are cut off.
        keys = lengths.astype(np.uint32)
        keys[~wanted] = longest + 1
        firsts, rows = ragged.group_by(keys, longest + 2)
        rows, sizes = rows[: firsts[-2]], np.diff(firsts[:-1])
        present = np.flatnonzero(sizes)
        partitions = make_partitions(present, sizes[present])
        starts = arrow.empty(len(column), np.int64)
        if self._metric.is_set:
            offsets, symbols = ragged.take(read, rows)
            starts[rows] = offsets[:-1]
        else:
            # `copy_string` writes whole vectors, and so may pass the end.
            symbols = arrow.empty(int(present @ sizes[present]) + LANES, self._dtype)
            bounds, data = arrow.as_bytes(column)
            if self._is_ascii and position is not None:
                _copy_ascii(bounds, data, rows, symbols, starts)
            else:
                _number_characters(bounds, data, rows, self._numbers, symbols, starts)
        groups = ragged.look_up(groups, rows) if len(groups) else groups
        rows += np.uint32(rows_before)
        return EncodedColumn(Strings(symbols, rows, groups), partitions, starts, lengths)

    def encode_query(self, text: str) -> Array:
        """Encode a string to look up. What the alphabet lacks gets a symbol that matches none."""
        if not self._metric.is_set:
            points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
            return self._numbers.take(points, mode="clip").astype(self._dtype)
        # For one string, a set of Python's is quicker than the interner of `bags_of`.
        tokens = tokenize(arrow.text([text]), self._metric.q)[1]
        known = self._tokens.find(tokens)
        bounds = zip(tokens.starts, tokens.ends, strict=True)
        distinct = {tokens.data[start:end].tobytes() for start, end in bounds}
        symbols = np.unique(self._numbers[known[known != NO_ID]])
        unknown = self.size + np.arange(len(distinct) - len(symbols), dtype=np.uint32)
        return np.concatenate([symbols, unknown])

    def bags(self, position: int) -> Ragged:
        """Each row's tokens in one of its columns, as ascending symbols with repeats."""
        tokens = self._columns[position]
        numbered = Ragged(tokens.offsets, ragged.look_up(self._numbers, tokens.values))
        # Transposing twice is a counting sort of every row.
        return ragged.transpose(ragged.transpose(numbered, self.size), tokens.rows)

    def bags_of(self, column: pa.Array) -> Ragged:
        """As `bags`, for text to look up. Tokens that the alphabet lacks are numbered after it."""
        offsets, tokens = tokenize(column, self._metric.q)
        symbols = self._tokens.find(tokens)
        is_known = symbols != NO_ID
        symbols[is_known] = self._numbers[symbols[is_known]]
        if not is_known.all():
            symbols[~is_known] = self.size + Interner().add(tokens.select(~is_known))
        rows = np.repeat(np.arange(len(column)), offsets[1:] - offsets[:-1])
        return Ragged(offsets, np.sort((rows << 32) | symbols).astype(np.uint32))

    def _token_ids(self, column: pa.Array) -> Ragged:
        parts = []
        for start in range(0, max(len(column), 1), _ROWS_AT_ONCE):
            offsets, tokens = tokenize(column[start : start + _ROWS_AT_ONCE], self._metric.q)
            parts.append(Ragged(offsets, self._tokens.add(tokens)))
        return ragged.concatenate(parts)


def as_sets(bags: Ragged) -> Ragged:
    """Drop the repeats from rows of ascending symbols."""
    offsets, values = bags
    is_new = np.ones(len(values) + 1, np.bool_)
    is_new[1:-1] = values[1:] != values[:-1]
    is_new[offsets] = True
    return Ragged(offsets_of(is_new)[offsets], values[is_new[:-1]])


def _in_characters(column: pa.Array) -> Ragged:
    """A column's bytes, with offsets that count characters."""
    lengths = arrow.numbers(pc.utf8_length(column), np.int64) * arrow.flags(column.is_valid())
    return Ragged(offsets_of(lengths), arrow.as_bytes(column).values)


@kernel
def _count_characters(bounds: Longs, data: Bytes, counts: Longs, offsets: Longs) -> None:
    """Count each code point, and fill `offsets` with the rows' offsets in characters."""
    for row in range(len(bounds) - 1):
        at, length = bounds[row], bounds[row + 1] - bounds[row]
        while at < bounds[row + 1]:
            point, after = decode(data, at)
            counts[point] += 1
            at, length = after, length - (after - at - 1)
        offsets[row + 1] = offsets[row] + length


@kernel
def _copy_ascii(bounds: Longs, data: Bytes, rows: Ids, symbols: Bytes, starts: Longs) -> None:
    """Lay the text of `rows` end to end in `symbols`, and note by row where each starts."""
    used = 0
    for row in rows:
        starts[row], length = used, bounds[row + 1] - bounds[row]
        copy_string(data, bounds[row], symbols, used, length)
        used += length


@kernel
def _number_characters(
    bounds: Longs, data: Bytes, rows: Ids, numbers: Ids, symbols: Array, starts: Longs
) -> None:
    """Do as `_copy_ascii` does, but write each code point's number from `numbers`, or its last."""
    used = 0
    for row in rows:
        at, starts[row] = bounds[row], used
        while at < bounds[row + 1]:
            point, at = decode(data, at)
            symbols[used] = numbers[min(point, len(numbers) - 1)]
            used += 1
