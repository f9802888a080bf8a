"""The alphabet, which turns text into strings of small numbers, called symbols.

For edits a symbol is a character, numbered by falling frequency unless all are ASCII. For sets it
is a word or a gram, numbered by rising frequency, and a string has its distinct symbols in order.
So a set's rarest tokens come first, as the prefix filter wants.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine.base import Run
from longtail.kernels import arrow, ragged
from longtail.kernels.arrays import NO_ID, Array, Bytes, Ids, Longs, Ragged, offsets_of
from longtail.kernels.interner import Interner
from longtail.kernels.jit import kernel
from longtail.similarity.metrics.base import Metric
from longtail.similarity.strings.pieces import in_pieces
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
    one numbering. With a `run`, long columns are shared among its threads.
    """

    def __init__(self, metric: Metric, columns: Sequence[pa.Array], run: Run | None = None) -> None:
        self._metric, self._run = metric, run
        if metric.is_set:
            self._tokens = Interner()
            self._columns = [self._token_ids(column) for column in columns]
            counts = [
                np.bincount(each.values, minlength=self._tokens.size) for each in self._columns
            ]
            self._counts: Longs = np.sum(counts, axis=0)
            self.adopt(Numbering.of(metric, self._counts), slice(None))
            return
        # The text stays as bytes, with offsets of its characters beside it.
        self._columns = list(map(arrow.as_bytes, columns))
        self._offsets = [each.offsets for each in self._columns]
        widest = max(data[at[0] : at[-1]].max(initial=0) for at, data in self._columns)
        self._is_ascii = bool(widest < _ASCII)
        if self._is_ascii:
            self.size, self._dtype = _ASCII + 1, "uint8"
            self._numbers = np.arange(_ASCII + 1, dtype=np.uint32)
            return
        # With no byte from 0xF0 up, no character has over three bytes, and a small table will do.
        self._counts = np.zeros(
            0x800 if widest < 0xE0 else 0x10000 if widest < 0xF0 else 0x110000, np.int64
        )
        for at, text in enumerate(self._columns):
            lengths = arrow.empty(text.rows, np.int64)
            count = partial(_count_characters, text, len(self._counts), lengths)
            for some in in_pieces(run, "Spelling", count, text.rows):
                self._counts += some
            self._offsets[at] = offsets_of(lengths)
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

    def spell(self, position: int) -> Ragged:
        """Each row's symbols in one of its columns."""
        if self._metric.is_set:
            return as_sets(self.bags(position))
        text, offsets = self._columns[position], self._offsets[position]
        return text if self._is_ascii else self._numbered(self._run, text, offsets - offsets[0])

    def spell_other(self, column: pa.Array) -> Ragged:
        """As `spell`, for text to look up. What the alphabet lacks matches no symbol of it."""
        if self._metric.is_set:
            return as_sets(self.bags_of(column))
        text = arrow.as_bytes(column)
        _count_characters(text, 1, lengths := np.empty(text.rows, np.int64), slice(0, text.rows))
        return self._numbered(None, text, offsets_of(lengths))

    def _numbered(self, run: Run | None, text: Ragged, offsets: Longs) -> Ragged:
        symbols = arrow.empty(int(offsets[-1]), self._dtype)

        def number(piece: slice) -> None:
            data = text.values[text.offsets[piece.start] : text.offsets[piece.stop]]
            _number_characters(data, self._numbers, symbols[offsets[piece.start] :])

        in_pieces(run, "Spelling", number, text.rows)
        return Ragged(offsets, symbols)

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


def _count_characters(text: Ragged, size: int, lengths: Longs, piece: slice) -> Longs:
    """Count the code points of some rows in `size` cells, and fill in those rows' `lengths`."""
    counts = np.zeros(size, np.int64)
    _count_points(text.offsets[piece.start : piece.stop + 1], text.values, counts, lengths[piece])
    return counts


@kernel
def _count_points(bounds: Longs, data: Bytes, counts: Longs, lengths: Longs) -> None:
    """A code point beyond `counts` counts as its last."""
    for row in range(len(lengths)):
        at, length = bounds[row], 0
        while at < bounds[row + 1]:
            point, at = decode(data, at)
            counts[min(point, len(counts) - 1)] += 1
            length += 1
        lengths[row] = length


@kernel
def _number_characters(data: Bytes, numbers: Ids, symbols: Array) -> None:
    """Write each code point's number from `numbers`, or its last."""
    at = used = 0
    while at < len(data):
        point, at = decode(data, at)
        symbols[used] = numbers[min(point, len(numbers) - 1)]
        used += 1
