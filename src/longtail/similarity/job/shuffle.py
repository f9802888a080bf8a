"""The shuffle that puts pairs in order of their rows.

Each pair is packed into one word whose order is that of its rows, so a plain sort of words will do.
A partition here is the engine's: a range of left rows, not of lengths.
"""

import itertools
from typing import NamedTuple

import numpy as np

from longtail.engine.base import Store
from longtail.engine.mapreduce import MapOutput, ReducerInput
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs, offsets_of
from longtail.kernels.bits import signed
from longtail.kernels.jit import kernel
from longtail.similarity.searching.base import ScoredPairs
from longtail.similarity.strings.partitions import LONGEST, Pairs

#: A partition should hold about two to this power of pairs.
_PAIR_BITS = 14
#: No distance or overlap exceeds the length of the two longest strings together.
_VALUE_BITS = (2 * LONGEST).bit_length()


class PairEncoding(NamedTuple):
    """A pair is one word: the `low_bits` of its left row, its right row, and its value.

    The left row's other bits are its partition.
    """

    low_bits: int
    right_bits: int
    partitions: int


def choose_encoding(left_rows: int, right_rows: int, pairs: float) -> PairEncoding:
    """Choose partitions small enough to sort in the cache, and to leave a pair 63 bits."""
    partition_bits = min(max(int(pairs).bit_length() - _PAIR_BITS, 5), 12)
    right_bits = right_rows.bit_length()
    low_bits = min(max(left_rows.bit_length() - partition_bits, 0), 63 - right_bits - _VALUE_BITS)
    return PairEncoding(low_bits, right_bits, (left_rows >> low_bits) + 1)


def scatter(
    store: Store, encoding: PairEncoding, buffered: list[Array], *, is_self: bool
) -> MapOutput:
    """The map side: store pairs as words, by partition. Each of `buffered` is 3 × its pairs."""
    pairs = Pairs(*np.concatenate(buffered, axis=1))
    words = np.empty(len(pairs.left), np.int64)
    offsets = np.zeros(encoding.partitions + 2, np.int64)
    _pack(pairs, is_self, encoding, offsets, words)
    return MapOutput(store.put_bytes(words.view(np.uint8)), offsets[:-1] * 8, offsets[:-1])


def sort_share(encoding: PairEncoding, share: ReducerInput) -> ScoredPairs:
    """The reduce side: sort the words of some partitions, and unpack them. Scores are values."""
    counts = np.diff(share.records)
    words = np.concatenate([data for data, _ in share.pieces()]).view(np.int64)
    ordered = ScoredPairs(*(arrow.empty(len(words), np.int64) for _ in ScoredPairs._fields))
    ends = offsets_of(counts.sum(axis=0))
    _by_partition(words, counts, ends.copy(), ordered.scores)
    for first, stop in itertools.pairwise(ends.tolist()):
        if stop - first > 1:
            ordered.scores[first:stop].sort()
    return ordered.select(slice(_unpack(encoding, share.first, ends, ordered)))


@kernel
def _pack(
    pairs: Pairs, is_self: bool, encoding: PairEncoding, offsets: Longs, words: Longs
) -> None:
    """Make `words` of pairs, by a counting sort on their partitions.

    `offsets` is partitions + 2 zeros. Counts go two cells up and cursors are one cell up, so that
    the cursors end as the partitions' offsets. In a self join the lower row becomes the left.
    """
    for at in range(len(words)):
        left, right = pairs.left[at], pairs.right[at]
        if is_self:
            pairs.left[at], pairs.right[at] = min(left, right), max(left, right)
        offsets[(signed(pairs.left[at]) >> encoding.low_bits) + 2] += 1
    for partition in range(2, len(offsets)):
        offsets[partition] += offsets[partition - 1]
    for at in range(len(words)):
        cursor = (signed(pairs.left[at]) >> encoding.low_bits) + 1
        low = pairs.left[at] & ((1 << encoding.low_bits) - 1)
        rows = (low << encoding.right_bits) | pairs.right[at]
        words[offsets[cursor]] = (rows << _VALUE_BITS) | pairs.values[at]
        offsets[cursor] += 1


@kernel
def _by_partition(words: Longs, counts: Longs, cursors: Longs, ordered: Longs) -> None:
    """Copy words that lie block by block into `ordered`, partition by partition.

    `counts` is blocks × partitions, and `cursors` starts as the partitions' offsets.
    """
    read = 0
    for block in range(len(counts)):
        for partition, count in enumerate(counts[block]):
            for at in range(count):
                ordered[cursors[partition] + at] = words[read + at]
            read, cursors[partition] = read + count, cursors[partition] + count


@kernel
def _unpack(encoding: PairEncoding, first: int, ends: Longs, pairs: ScoredPairs) -> int:
    """Turn the words in `pairs.scores` into pairs, each once. Return their number."""
    found = 0
    for partition in range(len(ends) - 1):
        previous = -1
        for at in range(ends[partition], ends[partition + 1]):
            word = pairs.scores[at]
            rows, high = word >> _VALUE_BITS, (first + partition) << encoding.low_bits
            pairs.left[found] = high | (rows >> encoding.right_bits)
            pairs.right[found] = rows & ((1 << encoding.right_bits) - 1)
            pairs.scores[found] = word & ((1 << _VALUE_BITS) - 1)
            # Indexes that split a task's keys can each find the same pair.
            found, previous = found + (word != previous), word
    return found
