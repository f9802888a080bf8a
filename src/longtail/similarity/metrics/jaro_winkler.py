"""Jaro-Winkler similarity, with RapidFuzz's values.

Equal characters are paired off from the left, if they are less than half the longer length apart.
With m such pairs, of which 2t are in another order in the two strings, Jaro's similarity is the
mean of m ÷ each length and (m − t) ÷ m. If that is over 0.7, each of up to four equal characters
at the start closes a tenth of what is left to 1.
"""

import math
from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Flags, Longs
from longtail.kernels.bits import lowest_bit
from longtail.kernels.jit import helper
from longtail.similarity.metrics import masks
from longtail.similarity.metrics.base import ScannedMetric
from longtail.similarity.metrics.masks import WORD_BITS, Masks
from longtail.similarity.metrics.scorers import LONGEST_PREFIX, SLACK, Scorer

_BONUS, _LEAST_FOR_BONUS = 0.1, 0.7
#: Stands for the next place of a symbol that has none: beyond any window.
_NOWHERE = 1 << 40


class JaroWinkler(ScannedMetric):
    def make_scorer(self, *, alphabet_size: int, longest: int) -> Scorer:
        return JaroWinklerScorer(
            masks=Masks.of(alphabet_size, words=1),
            paired=np.empty(longest + 1, np.int64),
            cursors=np.full(alphabet_size, _NOWHERE),
            following=np.empty(longest, np.int64),
            is_paired=np.zeros(longest, np.bool_),
        )


class JaroWinklerScorer(NamedTuple):
    masks: Masks
    #: The other string's symbols that have been paired, in its order.
    paired: Longs
    #: For a query too long for masks: by symbol, its first place that is still free; and by place,
    #: the next with the same symbol, and whether it is paired.
    cursors: Longs
    following: Longs
    is_paired: Flags

    @helper
    def prepare(self, query: Array) -> None:
        masks.fill(self.masks, query)
        if len(query) > WORD_BITS:
            for at in range(len(query) - 1, -1, -1):
                self.following[at], self.cursors[query[at]] = self.cursors[query[at]], at

    @helper
    def least_shared(self, left: int, right: int, prefix: int, floor: float) -> int:
        jaro, bonus = floor, prefix * _BONUS
        if floor > _LEAST_FOR_BONUS:
            jaro = max((floor - bonus) / (1 - bonus), _LEAST_FOR_BONUS)
        if left == 0 or right == 0:
            return int(left != right and floor > 0)
        # Pairs are of shared characters, and at best none is out of order.
        return math.ceil((3 * max(jaro, 0.0) - 1 - SLACK) * (left * right) / (left + right))

    @helper
    def closeness(self, query: Array, other: Array, floor: float) -> float:
        left, right = len(query), len(other)
        window = max(max(left, right) // 2 - 1, 0)
        if left <= WORD_BITS:
            pairs, crossed = _pair_by_masks(self, query, other, window)
        else:
            pairs, crossed = _pair_by_cursors(self, query, other, window)
        if pairs == 0:
            return 1.0 if left + right == 0 else 0.0
        # One division, so that the result is the nearest float.
        thirds = pairs * pairs * (left + right) + (pairs - crossed // 2) * left * right
        jaro, prefix = thirds / (3 * pairs * left * right), 0
        while prefix < min(left, right, LONGEST_PREFIX) and query[prefix] == other[prefix]:
            prefix += 1
        return jaro + prefix * _BONUS * (1 - jaro) if jaro > _LEAST_FOR_BONUS else jaro

    @helper
    def release(self, query: Array) -> None:
        masks.clear(self.masks, query)
        if len(query) > WORD_BITS:
            for at in range(len(query)):
                self.cursors[query[at]] = _NOWHERE


@helper
def _pair_by_masks(
    scorer: JaroWinklerScorer, query: Array, other: Array, window: int
) -> tuple[int, int]:
    """Count the pairs at most `window` apart, and those out of order. The query fits in a word."""
    near, taken, pairs, crossed = masks.lowest(window + 1), 0, 0, 0
    for at in range(len(other)):
        free = scorer.masks.bits[other[at]] & near & ~taken
        taken |= free & -free
        scorer.paired[pairs] = other[at]
        pairs += free != 0
        near = (near << 1) | (at < window)
    for pair in range(pairs):
        crossed += query[lowest_bit(taken)] != scorer.paired[pair]
        taken &= taken - 1
    return pairs, crossed


@helper
def _pair_by_cursors(
    scorer: JaroWinklerScorer, query: Array, other: Array, window: int
) -> tuple[int, int]:
    """As `_pair_by_masks`, in linear time for any query. A symbol's places are taken in order."""
    pairs = crossed = 0
    for at in range(len(other)):
        place = scorer.cursors[other[at]]
        while place < at - window:
            place = scorer.following[place]
        if place <= at + window:
            scorer.is_paired[place], scorer.paired[pairs] = True, other[at]
            place, pairs = scorer.following[place], pairs + 1
        scorer.cursors[other[at]] = place
    # Going backwards leaves each cursor at its symbol's first place again.
    pair = pairs
    for at in range(len(query) - 1, -1, -1):
        pair -= scorer.is_paired[at]
        crossed += scorer.is_paired[at] & (query[at] != scorer.paired[pair])
        scorer.cursors[query[at]], scorer.is_paired[at] = at, False
    return pairs, crossed
