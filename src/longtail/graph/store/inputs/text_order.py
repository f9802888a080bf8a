"""Sorting many distinct texts by their bytes.

Comparing two texts misses the cache twice. So they are first sorted as integers, by the eight bytes
that follow what all have in common. Arrow then settles the ties, among texts that lie side by side.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Bytes, Longs
from longtail.kernels.bits import signed
from longtail.kernels.jit import kernel

#: The ties are settled in ranges of about so many texts, which fit in the cache.
_RANGE = 1 << 14


def text_order(
    texts: pa.Array, map_all: Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
) -> tuple[Longs, pa.Array]:
    """Return the positions of some texts in ascending order, and the texts in that order.

    `map_all` is like `map`, and may use threads.
    """
    first, last = (each.encode() for each in pc.min_max(texts).as_py().values())
    common = next((at for at, byte in enumerate(first) if byte != last[at]), len(first))
    keys = np.empty(len(texts), np.uint64)
    _leading_bytes(*arrow.as_bytes(texts), common, keys)
    order = keys.argsort()
    keys = keys.take(order)
    cuts = [*dict.fromkeys(keys.searchsorted(keys[::_RANGE]).tolist()), len(keys)]

    def settle(span: tuple[int, int]) -> pa.Array:
        own, own_keys = order[slice(*span)], keys[slice(*span)]
        some = texts.take(arrow.column(own))
        if not (own_keys[1:] == own_keys[:-1]).any():
            return some
        within = pc.sort_indices(some)
        own[:] = own.take(arrow.numbers(within, np.int64))
        return some.take(within)

    return order, pa.concat_arrays(map_all(settle, list(pairwise(cuts))))


@kernel
def _leading_bytes(offsets: Longs, data: Bytes, skipped: int, keys: Array) -> None:
    """Fill in the eight bytes of each text after those `skipped`, first one highest, or zeros."""
    for row in range(len(keys)):
        key, start = 0, offsets[row] + skipped
        for at in range(start, start + 8):
            key = (key << 8) | (signed(data[at]) if at < offsets[row + 1] else 0)
        keys[row] = key
