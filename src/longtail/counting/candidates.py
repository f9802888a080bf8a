"""The table in which `heavy_hitters` looks up every term of the input.

A term's length cannot be predicted, and nor can whether it is a candidate, so neither may decide a
branch. Every term is therefore taken as the same number of words, padded with zeros.
That number is the least that covers nearly all terms of the sample.
"""

from typing import NamedTuple

import numpy as np

from longtail.kernels import arrow, strings
from longtail.kernels.arrays import Array, Bytes, Ids, Longs, Ragged
from longtail.kernels.bits import folded_product, load_eight, shift_right, signed
from longtail.kernels.jit import helper, kernel
from longtail.kernels.strings import MIXER, OTHER_MIXER, Spans, same_string, words_of

_LEAST_BUCKET_BITS, _MOST_BUCKET_BITS = 12, 26
_FEW_WORDS, _SOME_WORDS, _MANY_WORDS = 2, 4, 8
#: The share of terms that may be longer than the words, and so take a slower way.
_LONG_SHARE = 0.1
#: `next` is another candidate of the same bucket. Candidate 0 is no term.
_CANDIDATE = np.dtype([("length", "u4"), ("next", "u4")])


class CandidateTable(NamedTuple):
    """The candidates, in a small chained hash table whose buckets also sort all other terms.

    Candidate `n`, from 1, is term `n - 1`. A scan's *totals* are one array: a cell for each
    candidate, and then one for each bucket.
    """

    terms: Ragged
    candidates: Array
    #: Each candidate's words, `width` of them.
    words: Longs
    width: int
    #: For each length up to _MANY_WORDS, those words with the bits set that a term fills.
    masks: Longs
    #: Each bucket's first candidate. A hash, shifted right, is a bucket.
    buckets: Ids
    shift: int

    @classmethod
    def of(cls, likely: Spans, *, buckets: int, sample: Spans) -> "CandidateTable":
        """Make the table of the `likely` terms, with at least `buckets` for the other terms."""
        # Few buckets stay in the cache, but in too few the candidates would meet.
        buckets += max(4 * likely.rows, min(32 * likely.rows, 1 << 13))
        bits = min(max(_LEAST_BUCKET_BITS, buckets.bit_length()), _MOST_BUCKET_BITS)
        lengths, width = sample.ends - sample.starts, _MANY_WORDS
        for fewer in (_SOME_WORDS, _FEW_WORDS):
            if np.count_nonzero(lengths > 8 * fewer) <= _LONG_SHARE * len(lengths):
                width = fewer
        table = cls(
            terms=strings.pack(likely),
            candidates=np.zeros(likely.rows + 1, _CANDIDATE),
            words=np.zeros((likely.rows + 1) * width, np.int64),
            width=width,
            masks=np.negative(np.tri(8 * _MANY_WORDS + 1, 8 * _MANY_WORDS, -1, np.int8))
            .view(np.int64)
            .ravel(),
            buckets=np.zeros(1 << bits, np.uint32),
            shift=64 - bits,
        )
        _chain_candidates(table)
        return table

    def places(self, terms: Spans) -> Ids:
        """Each term's place among the totals: its candidate's, or after those, its bucket's."""
        places = arrow.empty(terms.rows, np.uint32)
        _find_places(self, terms, places, arrow.empty(terms.rows, np.int64))
        return places


@helper
def _word(data: Bytes, start: int, length: int, number: int) -> int:
    """One of a term's words, padded with zeros."""
    return words_of(data, start + 8 * number, min(max(length - 8 * number, 0), 8))[0]


@helper
def _quick_word(table: CandidateTable, data: Bytes, start: int, length: int, number: int) -> int:
    """The same for a term of at most _MANY_WORDS, if `data` reaches to the word's end."""
    return int(load_eight(data, start + 8 * number) & table.masks[length * _MANY_WORDS + number])


@helper
def _mix(one: int, other: int, number: int) -> int:
    """What two words add to a hash. It depends on no other words, so that the products overlap."""
    return folded_product(one ^ ((number + 1) * MIXER), other ^ OTHER_MIXER)


@helper
def _bucket(table: CandidateTable, data: Bytes, start: int, length: int) -> int:
    state = length * MIXER
    for at in range(0, max(table.width, (length + 7) // 8), 2):
        one, other = _word(data, start, length, at), _word(data, start, length, at + 1)
        state += _mix(one, other, at)
    return shift_right(state, table.shift)


@kernel
def _chain_candidates(table: CandidateTable) -> None:
    """Chain the candidates, so that the most frequent of a bucket is its first."""
    offsets, data = table.terms
    for number in range(len(offsets) - 1, 0, -1):
        start, length = offsets[number - 1], offsets[number] - offsets[number - 1]
        for at in range(table.width):
            table.words[number * table.width + at] = _word(data, start, length, at)
        candidate, bucket = table.candidates[number], _bucket(table, data, start, length)
        candidate.length, candidate.next = length, table.buckets[bucket]
        table.buckets[bucket] = number


@helper
def _place(table: CandidateTable, data: Bytes, start: int, length: int) -> int:
    """The place of any term."""
    offsets, text = table.terms
    bucket = _bucket(table, data, start, length)
    number = signed(table.buckets[bucket])
    while number:
        if table.candidates[number].length == length and same_string(
            data, start, text, offsets[number - 1], length
        ):
            return number
        number = signed(table.candidates[number].next)
    return len(table.candidates) + bucket


@helper
def _place_usual(table: CandidateTable, width: int, terms: Spans, places: Ids, rest: Longs) -> int:
    """Do as `_place` for the terms that `width` words cover, unless a chain must be followed.

    The rows of the others are listed in `rest`, and their number is returned.
    """
    data, left = terms.data, 0
    for row in range(len(places)):
        start, length = terms.starts[row], terms.ends[row] - terms.starts[row]
        if length > 8 * width or start + 8 * width > len(data):
            rest[left], left = row, left + 1
            continue
        state = length * MIXER
        for at in range(0, width, 2):
            one = _quick_word(table, data, start, length, at)
            state += _mix(one, _quick_word(table, data, start, length, at + 1), at)
        bucket = shift_right(state, table.shift)
        number, other = signed(table.buckets[bucket]), len(table.candidates) + bucket
        differences = length ^ table.candidates[number].length
        for at in range(width):
            word = _quick_word(table, data, start, length, at)
            differences |= word ^ table.words[number * width + at]
        if table.candidates[number].next and differences:
            rest[left], left = row, left + 1
        places[row] = other + ((number - other) & -signed(differences == 0))
    return left


@kernel
def _find_places(table: CandidateTable, terms: Spans, places: Ids, rest: Longs) -> None:
    """Fill in the places. `rest` is room for a number for each term."""
    # Each call has a constant width, so the compiler makes a loop for it with no inner loops.
    if table.width == _FEW_WORDS:
        left = _place_usual(table, _FEW_WORDS, terms, places, rest)
    elif table.width == _SOME_WORDS:
        left = _place_usual(table, _SOME_WORDS, terms, places, rest)
    else:
        left = _place_usual(table, _MANY_WORDS, terms, places, rest)
    for row in rest[:left]:
        start = terms.starts[row]
        places[row] = _place(table, terms.data, start, terms.ends[row] - start)
