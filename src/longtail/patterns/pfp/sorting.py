"""Sorting baskets and itemsets. They are short, so a branch costs more than a few steps without."""

import numpy as np

from longtail.kernels import ragged
from longtail.kernels.arrays import NO_ID, Array, Ids, Longs, Ragged
from longtail.kernels.bits import lowest_bit, signed
from longtail.kernels.jit import helper, kernel
from longtail.kernels.simd import LANES, fill_lanes, insert_lanes

LEAST, MOST = -(2**31), 2**31 - 1
_WORD = 64
#: Sorting by insertion is quadratic, but in lanes it is the faster up to about this size.
_LONGEST_INSERTED = 128


def sorted_ranks(baskets: Ragged, ranks: Ids, items: int) -> Ragged:
    """Replace each code by its rank among the `items`, drop those with none, and sort."""
    if items > _WORD and _usual_size(baskets.offsets) > _LONGEST_INSERTED:
        # Transposing twice sorts every basket, in linear time.
        holders = ragged.transpose(ragged.recode(baskets, ranks), items)
        return ragged.transpose(holders, baskets.rows)
    offsets = np.zeros(len(baskets.offsets), np.int64)
    values = np.empty(baskets.offsets[-1] - baskets.offsets[0] + LANES, np.int32)
    _sort(*baskets, ranks, items <= _WORD, offsets, values)
    return Ragged(offsets, values[: offsets[-1]].view(np.uint32))


@helper
def insert_in_order(values: Array, source: int, target: int, size: int, value: int) -> None:
    """Copy `size` ascending values from `source` to `target`, with `value` put in its place.

    The two may be the same. The lanes after the values hold MOST, so they sort last.
    """
    # Work from the last block of lanes down, so each block reads the one before unchanged.
    at = size & -LANES
    if at == size:
        fill_lanes(values, source + at, MOST)
    while at > 0:
        insert_lanes(values, source + at, values, target + at, values[source + at - 1], value)
        at -= LANES
    insert_lanes(values, source, values, target, LEAST, value)


@kernel
def _usual_size(offsets: Longs) -> float:
    """The size of the basket that an item is in, on average."""
    squares = 0.0
    for row in range(len(offsets) - 1):
        squares += float(offsets[row + 1] - offsets[row]) ** 2
    return float(squares / max(offsets[-1] - offsets[0], 1))


@kernel
def _sort(
    offsets: Longs, codes: Ids, ranks: Ids, fit_word: bool, new_offsets: Longs, values: Array
) -> None:
    """If all ranks `fit_word`, set a bit for each and read those in order. Or else insert them."""
    used = 0
    for row in range(len(offsets) - 1):
        start, bits = used, 0
        for code in codes[offsets[row] : offsets[row + 1]]:
            rank = signed(ranks[code])
            if fit_word:
                bits |= (rank != NO_ID) << (rank & 63)
            else:
                # NO_ID becomes MOST, and inserting that changes nothing.
                insert_in_order(values, start, start, used - start, rank & MOST)
                used += rank != NO_ID
        while bits:
            values[used] = lowest_bit(bits)
            used, bits = used + 1, bits & (bits - 1)
        new_offsets[row + 1] = used
