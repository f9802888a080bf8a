"""Levenshtein distance: the fewest insertions, deletions and substitutions.

Its verifier can also count a swap of two neighbours as one edit, for `osa`.
"""

from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Longs
from longtail.kernels.bits import popcount, shift_right
from longtail.kernels.jit import helper
from longtail.similarity.metrics import masks
from longtail.similarity.metrics.base import EditMetric
from longtail.similarity.metrics.masks import WORD_BITS, Masks
from longtail.similarity.metrics.verifiers import Verifier

#: A diagonal that no edits have reached: so low that adding to it never makes a real position.
_UNREACHED = -(1 << 40)
#: What `_bit_parallel` keeps of a column of the table, for one word of a long query.
_COLUMN = np.dtype([(field, "i8") for field in ("rises", "falls", "level", "equal")])


class Levenshtein(EditMetric):
    has_indels = True

    def make_verifier(self, *, alphabet_size: int, limit: int, is_query_reused: bool) -> Verifier:
        words = masks.words_for(limit, is_query_reused=is_query_reused)
        return EditVerifier(
            has_swaps=self.has_swaps,
            masks=Masks.of(alphabet_size, words),
            columns=np.empty(words, _COLUMN),
            furthest=np.empty(2 * limit + 3, np.int64),
        )


class EditVerifier(NamedTuple):
    """Bit-parallel for a short query or a wide limit, and by diagonals otherwise."""

    has_swaps: bool
    masks: Masks
    columns: Array
    #: By diagonal, from -limit - 1 to limit + 1: how far along it the edits so far can reach.
    furthest: Longs

    @helper
    def prepare(self, query: Array) -> None:
        masks.fill(self.masks, query)

    @helper
    def measure(self, query: Array, other: Array, limit: int) -> int:
        if 0 < len(query) <= min(self.masks.longest, WORD_BITS):
            return _bit_parallel(self.masks.bits, len(query), other, self.has_swaps)
        if masks.beat_diagonals(self.masks, query, limit):
            return _by_words(self.masks, len(query), other, self.has_swaps, self.columns)
        return by_diagonals(query, other, limit, True, self.has_swaps, self.furthest)

    @helper
    def release(self, query: Array) -> None:
        masks.clear(self.masks, query)


@helper
def _bit_parallel(bits: Longs, length: int, text: Array, has_swaps: bool) -> int:
    """The distance from `text` to the query of 1 to 64 symbols that `bits` describes.

    Neighbouring cells of the table of distances differ by at most 1. So a column is kept as the
    bits where it `rises` and where it `falls`, and a few operations on words give the next one
    (Myers, 1999, with Hyyrö's term for transpositions). `level` has the cells that equal their
    diagonal neighbour, and `ups` and `downs` those that differ from the column before.
    """
    rises, falls, level, equal_before = -1, 0, 0, 0
    for at in range(len(text)):
        equal = bits[text[at]]
        swapped = ((~level & equal) << 1) & equal_before
        level = (((equal & rises) + rises) ^ rises) | equal | falls | swapped
        ups, downs = ((falls | ~(level | rises)) << 1) | 1, (level & rises) << 1
        rises, falls = downs | ~(level | ups), level & ups
        equal_before = equal if has_swaps else 0
    # The last column starts at the text's length, and its steps lead down to the distance.
    used = shift_right(-1, WORD_BITS - length)
    return len(text) + popcount(rises & used) - popcount(falls & used)


@helper
def _by_words(query: Masks, length: int, text: Array, has_swaps: bool, columns: Array) -> int:
    """As `_bit_parallel`, for a longer query. What a shift drops goes on to the next word."""
    words = masks.words_in(length)
    for word in range(words):
        column = columns[word]
        column.rises, column.falls, column.level, column.equal = -1, 0, 0, 0
    for at in range(len(text)):
        up, down, swap = 1, 0, 0
        for word in range(words):
            column, equal = columns[word], query.bits[word * query.stride + text[at]]
            rises, falls, swaps = column.rises, column.falls, ~column.level & equal
            swapped = ((swaps << 1) | swap) & column.equal
            level = ((((equal | down) & rises) + rises) ^ rises) | equal | down | falls | swapped
            higher, lower = falls | ~(level | rises), level & rises
            ups, downs = (higher << 1) | up, (lower << 1) | down
            up, down, swap = shift_right(higher, 63), shift_right(lower, 63), shift_right(swaps, 63)
            column.rises, column.falls = downs | ~(level | ups), level & ups
            column.level, column.equal = level, equal if has_swaps else 0
    distance = len(text)
    for word in range(words):
        used = masks.lowest(length - word * WORD_BITS)
        distance += popcount(columns[word].rises & used) - popcount(columns[word].falls & used)
    return distance


@helper
def by_diagonals(
    left: Array, right: Array, limit: int, has_substitutions: bool, has_swaps: bool, furthest: Longs
) -> int:
    """The distance or, if that is over the limit, `limit + 1` (Ukkonen, 1985).

    Diagonal d pairs `left[at]` with `right[at + d]`. After each round, `furthest[middle + d]` is
    the last `at` that so many edits reach on it. One more edit steps on from the same diagonal or
    a neighbour, and then equal symbols are free.
    """
    goal, middle = len(right) - len(left), limit + 1
    for cell in range(2 * limit + 3):
        furthest[cell] = _UNREACHED
    furthest[middle] = -1 if has_substitutions else 0
    for edits in range(limit + 1):
        # Only diagonals from which the remaining edits could still reach the goal.
        first = max(-edits, goal - limit + edits, -len(left))
        below = furthest[middle + first - 1]
        for diagonal in range(first, min(edits, goal + limit - edits, len(right)) + 1):
            own, end = furthest[middle + diagonal], min(len(left), len(right) - diagonal)
            at = max(own + has_substitutions, below, furthest[middle + diagonal + 1] + 1)
            if has_swaps and 0 <= own < end - 1 and _is_swap(left, own, right, own + diagonal):
                at = max(at, own + 2)
            at = min(at, end)
            while at < end and left[at] == right[at + diagonal]:
                at += 1
            furthest[middle + diagonal], below = at, own
        if abs(goal) <= edits and furthest[middle + goal] == len(left):
            return edits
    return limit + 1


@helper
def _is_swap(left: Array, at: int, right: Array, other: int) -> bool:
    return bool(left[at] == right[other + 1] and left[at + 1] == right[other])
