"""The order of a vocabulary's items, by their values or by their counts, in linear time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.kernels import arrow
from longtail.kernels.arrays import Bytes, Ids, Longs, Ragged
from longtail.kernels.bits import signed
from longtail.kernels.jit import helper, kernel

#: Up to so many texts are sorted by insertion, and up to so many values by comparisons in Arrow.
_SHORT_RUN, _FEW = 24, 1 << 12
#: A digit is a byte plus one, or 0 after a text's end.
_DIGITS = 257


def ascending(values: pa.Array) -> Longs:
    """The positions of distinct values, from the least."""
    if values.type != arrow.TEXT or len(values) <= _FEW:
        return arrow.numbers(pc.array_sort_indices(values), np.int64)
    order = np.arange(len(values), dtype=np.uint32)
    runs = np.empty((len(values) // _SHORT_RUN + 1, 3), np.int64)
    scratch = np.empty_like(order), np.empty_like(order), np.empty(_DIGITS + 1, np.int64)
    _radix_sort(arrow.as_bytes(values), order, runs, *scratch)
    return order.astype(np.int64)


def by_falling(counts: Longs) -> Longs:
    """The positions of counts, from the highest, and of equal ones from the first."""
    # NumPy sorts 16 bits by radix. The few higher counts tie there, and are then sorted again.
    order = np.argsort(~np.minimum(counts, 0xFFFF).astype(np.uint16), kind="stable")
    high = order[: np.count_nonzero(counts >= 0xFFFF)]
    high[:] = high[np.argsort(-counts[high], kind="stable")]
    return order


@kernel
def _radix_sort(
    texts: Ragged, order: Ids, runs: Longs, digits: Ids, moved: Ids, ends: Longs
) -> None:
    """Sort `order` by the texts' bytes, from the most significant.

    `runs` is a stack of the long ranges of `order` that are left: each one's start, its stop, and
    how many bytes its texts are known to share. Both `digits` and `moved` go with `order`.
    """
    offsets, data = texts
    runs[0, 0], runs[0, 1], runs[0, 2], waiting = 0, len(order), 0, 1
    while waiting:
        waiting -= 1
        start, stop, depth = runs[waiting, 0], runs[waiting, 1], runs[waiting, 2]
        for digit in range(_DIGITS + 1):
            ends[digit] = 0
        for at in range(start, stop):
            digits[at] = _digit(offsets, data, order[at], depth)
            moved[at] = order[at]
            ends[digits[at] + 1] += 1
        ends[0] = start
        for digit in range(_DIGITS):
            ends[digit + 1] += ends[digit]
        for at in range(start, stop):
            order[ends[digits[at]]] = moved[at]
            ends[digits[at]] += 1
        for digit in range(1, _DIGITS):
            start, stop = ends[digit - 1], ends[digit]
            if stop - start > _SHORT_RUN:
                runs[waiting, 0], runs[waiting, 1], runs[waiting, 2] = start, stop, depth + 1
                waiting += 1
            elif stop - start > 1:
                _insertion_sort(offsets, data, order[start:stop], depth + 1)


@helper
def _insertion_sort(offsets: Longs, data: Bytes, order: Ids, depth: int) -> None:
    for done in range(1, len(order)):
        text, at = order[done], done
        while at > 0 and _precedes(offsets, data, text, order[at - 1], depth):
            order[at] = order[at - 1]
            at -= 1
        order[at] = text


@helper
def _precedes(offsets: Longs, data: Bytes, text: int, other: int, depth: int) -> bool:
    while True:
        ours, theirs = _digit(offsets, data, text, depth), _digit(offsets, data, other, depth)
        if ours != theirs or ours == 0:
            return ours < theirs
        depth += 1


@helper
def _digit(offsets: Longs, data: Bytes, text: int, depth: int) -> int:
    at = offsets[text] + depth
    return signed(data[at]) + 1 if at < offsets[text + 1] else 0
