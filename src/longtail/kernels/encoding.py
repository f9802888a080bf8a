"""Dictionary encoding: a column as small integers, and the values that they stand for."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Ids, Longs, Ragged
from longtail.kernels.bits import folded_product, prefetch
from longtail.kernels.interner import intern
from longtail.kernels.jit import kernel
from longtail.kernels.probing import next_slot
from longtail.kernels.strings import MIXER

#: A slot holds the word itself, so a look-up is one load. Its code is from 1, or 0 if it is free.
_SLOT = np.dtype([("word", "i8"), ("code", "i8")])
_AHEAD = 16


def encode(column: pa.Array) -> tuple[Ids, pa.Array]:
    """Return a code for each value, and the distinct values by code. Some may not occur.

    The column has no nulls, and its text is large_string.
    """
    if pa.types.is_integer(column.type) and len(column):
        values = arrow.numbers(column, str(column.type))
        least, most = int(values.min()), int(values.max())
        if most - least <= len(column) // 4:
            codes = values.astype(np.uint32)
            codes -= np.uint32(least % 2**32)
            return codes, arrow.column(np.arange(least, most + 1, dtype=values.dtype))
        if values.itemsize == 8:
            codes, firsts = number_words(values.view(np.int64))
            return codes, arrow.column(values[firsts])
    codes, distinct = intern(arrow.as_bytes(column))
    return codes, arrow.from_bytes(distinct, column.type)


def encode_together(columns: Sequence[pa.Array]) -> tuple[Ids, int]:
    """Return a code for each row that is the same for equal rows, and one more than the highest.

    A row with a null gets any code.
    """
    codes, distinct = encode(columns[0])
    size = len(distinct)
    for column in columns[1:]:
        codes, pairs = intern(pair_up(codes, encode(column)[0]))
        size = pairs.rows
    return codes, size


def pair_up(left: Ids, right: Ids) -> Ragged:
    """Each pair of codes as a byte string, to be numbered in turn."""
    pairs = np.stack([left, right], axis=1)
    return Ragged(np.arange(0, pairs.nbytes + 1, 8), pairs.reshape(-1).view(np.uint8))


def unpair(pairs: Ragged) -> tuple[Ids, Ids]:
    """Split pairs back into their left and right codes: the inverse of `pair_up`."""
    both = pairs.values.view(np.uint32)
    return both[0::2].copy(), both[1::2].copy()


def number_words(words: Longs) -> tuple[Ids, Longs]:
    """Number 64-bit integers in order of first appearance. Also return where each first appears."""
    codes, firsts = np.empty(len(words), np.uint32), np.empty(len(words), np.int64)
    done = found = 0
    size = 2 << (len(words) // 8).bit_length()
    while done < len(words):
        slots, known = np.zeros(size, _SLOT), words[firsts[:found]]
        _insert_words(known, 0, slots, 0, np.empty(found, np.uint32), np.empty_like(known))
        done, found = _insert_words(words, done, slots, found, codes, firsts)
        size *= 4
    return codes, firsts[:found].copy()


@kernel
def _insert_words(
    words: Longs, first: int, slots: Array, found: int, codes: Ids, firsts: Longs
) -> tuple[int, int]:
    """Give `codes` to the words from `first`, until the table is half full.

    Returns the next word's position, and how many distinct words have been `found`.
    """
    mask = len(slots) - 1
    for row in range(first, len(words)):
        if 2 * found > mask:
            return row, found
        prefetch(slots, folded_product(words[min(row + _AHEAD, len(words) - 1)], MIXER) & mask)
        at = folded_product(words[row], MIXER) & mask
        while (slots[at].word != words[row]) & (slots[at].code != 0):
            at = next_slot(at, len(slots))
        # A known word's row is written too, and then overwritten, which saves a branch.
        slot, firsts[found] = slots[at], row
        found += slot.code == 0
        slot.word, slot.code = words[row], slot.code if slot.code else found
        codes[row] = slot.code - 1
    return len(words), found
