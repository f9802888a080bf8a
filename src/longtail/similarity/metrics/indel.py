"""Indel distance: the fewest insertions and deletions. Its similarity is RapidFuzz's `ratio` ÷ 100.

What they leave of both strings is their longest common subsequence.
"""

from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Longs
from longtail.kernels.bits import popcount, shift_right
from longtail.kernels.jit import helper
from longtail.similarity.metrics import masks
from longtail.similarity.metrics.base import EditMetric
from longtail.similarity.metrics.levenshtein import by_diagonals
from longtail.similarity.metrics.masks import WORD_BITS, Masks
from longtail.similarity.metrics.verifiers import Verifier


class Indel(EditMetric):
    scores = ("similarity", "distance")
    has_indels = True
    has_substitutions = False

    def make_verifier(self, *, alphabet_size: int, limit: int, is_query_reused: bool) -> Verifier:
        words = masks.words_for(limit, is_query_reused=is_query_reused)
        return IndelVerifier(
            masks=Masks.of(alphabet_size, words),
            flats=np.empty(words, np.int64),
            furthest=np.empty(2 * limit + 3, np.int64),
        )


class IndelVerifier(NamedTuple):
    """Bit-parallel for a short query or a wide limit, and by diagonals otherwise."""

    masks: Masks
    #: For each word of a long query, what `_in_common` calls `flat`.
    flats: Longs
    furthest: Longs

    @helper
    def prepare(self, query: Array) -> None:
        masks.fill(self.masks, query)

    @helper
    def measure(self, query: Array, other: Array, limit: int) -> int:
        if len(query) <= min(self.masks.longest, WORD_BITS) and len(query):
            common = _in_common(self.masks.bits, other)
        elif masks.beat_diagonals(self.masks, query, 2 * limit):  # Its steps are the cheaper.
            common = _in_common_by_words(self.masks, masks.words_in(len(query)), other, self.flats)
        else:
            return by_diagonals(query, other, limit, False, False, self.furthest)
        return len(query) + len(other) - 2 * common

    @helper
    def release(self, query: Array) -> None:
        masks.clear(self.masks, query)


@helper
def _in_common(bits: Longs, text: Array) -> int:
    """The length of the longest common subsequence of `text` and a query of one word.

    Down a column of the usual table, that length rises by 1 or is `flat`. A sum moves each rise up
    to the first equal symbol in the flat stretch before it (Hyyrö, 2004).
    """
    flat = -1
    for at in range(len(text)):
        equal = flat & bits[text[at]]
        flat = (flat + equal) | (flat - equal)
    return popcount(~flat)


@helper
def _in_common_by_words(query: Masks, words: int, text: Array, flats: Longs) -> int:
    """As `_in_common`, with the sum carried from word to word."""
    for word in range(words):
        flats[word] = -1
    for at in range(len(text)):
        carry = 0
        for word in range(words):
            flat = flats[word]
            equal = flat & query.bits[word * query.stride + text[at]]
            total = flat + equal + carry
            carry = shift_right(equal | (flat & ~total), 63)
            flats[word] = total | (flat - equal)
    common = 0
    for word in range(words):
        common += popcount(~flats[word])
    return common
