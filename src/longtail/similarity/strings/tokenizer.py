"""Cutting UTF-8 text into characters, words or grams."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.kernels import arrow
from longtail.kernels.arrays import Bytes, Longs, offsets_of
from longtail.kernels.bits import signed
from longtail.kernels.jit import helper, kernel
from longtail.kernels.strings import Spans, as_spans
from longtail.tables.values import cells


def tokenize(column: pa.Array, q: int | None) -> tuple[Longs, Spans]:
    """Cut each row into words, or grams of `q` characters. Return the rows' offsets, and tokens.

    Text that is shorter than a gram is one gram.
    """
    if q is None:
        offsets, words = cells.unpack(pc.utf8_split_whitespace(column))
        present = cells.present(words)
        return offsets_of(present)[offsets], as_spans(arrow.as_bytes(words)).select(present)
    bounds, data = arrow.as_bytes(column)
    offsets = np.zeros(len(bounds), np.int64)
    starts, ends = np.empty((2, bounds[-1] - bounds[0]), np.int64)
    _cut_grams(bounds, data, q, offsets, starts, ends)
    return offsets, Spans(data, starts[: offsets[-1]], ends[: offsets[-1]])


@helper
def decode(data: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts at a position in UTF-8, and the position after it."""
    point = signed(data[at])
    if point < 0x80:
        return point, at + 1
    size = 2 + (point >= 0xE0) + (point >= 0xF0)
    point &= 0x7F >> size
    for following in range(at + 1, at + size):
        point = (point << 6) | (data[following] & 0x3F)
    return point, at + size


@kernel
def _cut_grams(
    bounds: Longs, data: Bytes, q: int, offsets: Longs, starts: Longs, ends: Longs
) -> None:
    """Slide a window of `q` characters along each row of `data`, whose offsets are `bounds`.

    `starts` and `ends` get each gram's bytes, and `offsets` the number of grams before each row.
    """
    grams = 0
    for row in range(len(bounds) - 1):
        start = end = bounds[row]
        characters = 0
        while end < bounds[row + 1]:
            end, characters = decode(data, end)[1], characters + 1
            if characters >= q or end == bounds[row + 1]:
                starts[grams], ends[grams] = start, end
                start, grams = decode(data, start)[1], grams + 1
        offsets[row + 1] = grams
