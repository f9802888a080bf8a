"""A query as bit masks, for the verifiers that work on a machine word of its positions at once."""

from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Longs
from longtail.kernels.bits import shift_right
from longtail.kernels.jit import helper

WORD_BITS = 64
_MOST_WORDS = 32
#: Below this limit, following diagonals is faster than masks of several words, or masks used once.
_WIDE_LIMIT = 18


class Masks(NamedTuple):
    """`bits[word * stride + symbol]` has a bit for each place of that symbol in a query's word."""

    bits: Longs
    stride: int
    #: A longer query gets no masks.
    longest: int

    @classmethod
    def of(cls, alphabet_size: int, words: int) -> "Masks":
        return cls(np.zeros(alphabet_size * words, np.int64), alphabet_size, words * WORD_BITS)


def words_for(limit: int, *, is_query_reused: bool) -> int:
    """How many words of masks are worth making, for distances of up to `limit`."""
    return _MOST_WORDS if limit >= _WIDE_LIMIT else int(is_query_reused)


@helper
def beat_diagonals(masks: Masks, query: Array, limit: int) -> bool:
    """Whether the query has masks, and a step for each word and symbol is under limit² ÷ 2."""
    steps = words_in(len(query)) * len(query)
    return (0 < len(query) <= masks.longest) & (2 * steps < limit * limit)


@helper
def fill(masks: Masks, query: Array) -> None:
    if len(query) <= masks.longest:
        for at in range(len(query)):
            masks.bits[(at >> 6) * masks.stride + query[at]] |= 1 << (at & 63)


@helper
def clear(masks: Masks, query: Array) -> None:
    if len(query) <= masks.longest:
        for at in range(len(query)):
            masks.bits[(at >> 6) * masks.stride + query[at]] = 0


@helper
def words_in(length: int) -> int:
    return (length + WORD_BITS - 1) >> 6


@helper
def lowest(count: int) -> int:
    """A word with its lowest `count` bits set: at least one, and all if there are not so many."""
    return shift_right(-1, max(WORD_BITS - count, 0))
