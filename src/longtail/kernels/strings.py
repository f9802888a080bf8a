"""Hashing, comparing and copying byte strings.

A string is `data[start:start + length]`. Its first, middle and last eight bytes, which may overlap,
are all of it up to 24 bytes. So the usual string is handled with no branch on its length.
"""

from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Bytes, Longs, Ragged, offsets_of
from longtail.kernels.bits import folded_product, load_eight, prefetch, shift_right, signed
from longtail.kernels.jit import helper, kernel
from longtail.kernels.simd import LANES, copy_at_least

#: Odd, with evenly mixed bits: the golden ratio's fraction, as a signed word.
MIXER = -0x61C8864680B583EB
#: Another such word, for a second hash that must not collide where the first does.
OTHER_MIXER = 0x2545_F491_4F6C_DD1D
SHORT = 24


class Spans(NamedTuple):
    """Strings anywhere in some bytes: string `i` is `data[starts[i]:ends[i]]`."""

    data: Bytes
    starts: Longs
    ends: Longs

    @property
    def rows(self) -> int:
        return len(self.starts)

    def select(self, chosen: Array | slice) -> "Spans":
        """Choose some strings, without copying their bytes."""
        if isinstance(chosen, slice):
            return Spans(self.data, self.starts[chosen].copy(), self.ends[chosen].copy())
        return Spans(self.data, self.starts[chosen], self.ends[chosen])


def as_spans(strings: Ragged | Spans) -> Spans:
    """View strings that lie end to end as spans."""
    if isinstance(strings, Spans):
        return strings
    return Spans(strings.values, strings.offsets[:-1], strings.offsets[1:])


def hashes(strings: Ragged | Spans) -> Longs:
    """Return a 64-bit hash of each string."""
    result = np.empty(strings.rows, np.int64)
    _hash_all(*as_spans(strings), result)
    return result


def pack(strings: Spans) -> Ragged:
    """Copy the strings end to end."""
    offsets = offsets_of(strings.ends - strings.starts)
    data = np.empty(offsets[-1] + LANES, np.uint8)
    _gather(strings.data, strings.starts, offsets, data)
    return Ragged(offsets, data[:-LANES])


@helper
def words_of(data: Bytes, start: int, length: int) -> tuple[int, int, int]:
    """A string's first, middle and last word. Under eight bytes, they are padded with zeros."""
    # Near the array's end a load of eight bytes would overrun it.
    if start + 8 > len(data) or length == 0:
        word = 0
        # LLVM would vectorise a loop that shifts each byte, and so crowd the callers' registers.
        for at in range(start + length - 1, start - 1, -1):
            word = (word << 8) | signed(data[at])
        return word, word, word
    last = max(length - 8, 0)
    mask = shift_right(-1, 64 - 8 * min(length, 8))
    return (
        load_eight(data, start) & mask,
        load_eight(data, start + (last >> 1)) & mask,
        load_eight(data, start + last) & mask,
    )


@helper
def hash_string(data: Bytes, start: int, length: int) -> int:
    """A string's 64-bit hash, which is the same in every process."""
    return hash_words(words_of(data, start, length), data, start, length)


@helper
def hash_words(words: tuple[int, int, int], data: Bytes, start: int, length: int) -> int:
    """The hash of a string whose `words_of` are at hand."""
    first, middle, last = words
    state = folded_product(first ^ ((length + 1) * MIXER), MIXER)
    if length > SHORT:
        for at in range(start + 8, start + length - 8, 8):
            state = folded_product(state ^ load_eight(data, at), MIXER)
    return folded_product(folded_product(state ^ middle, MIXER) + last, MIXER)


@helper
def same_inside(data: Bytes, start: int, other: Bytes, other_start: int, length: int) -> bool:
    """Compare two strings of over SHORT bytes, apart from their first and last words."""
    differences = 0
    for at in range(8, length - 8, 8):
        differences |= load_eight(data, start + at) ^ load_eight(other, other_start + at)
    return differences == 0


@helper
def same_string(data: Bytes, start: int, other: Bytes, other_start: int, length: int) -> bool:
    """Whether two strings of the same length have the same bytes."""
    ours, theirs = words_of(data, start, length), words_of(other, other_start, length)
    if (ours[0] ^ theirs[0]) | (ours[1] ^ theirs[1]) | (ours[2] ^ theirs[2]):
        return False
    return length <= SHORT or same_inside(data, start, other, other_start, length)


@helper
def copy_string(data: Bytes, start: int, target: Bytes, target_start: int, length: int) -> None:
    """Copy a string. The LANES bytes after it in the target may be overwritten."""
    if start + length + LANES <= len(data):
        copy_at_least(data, start, target, target_start, length)
    else:
        for at in range(length):
            target[target_start + at] = data[start + at]


@kernel
def _hash_all(data: Bytes, starts: Longs, ends: Longs, result: Longs) -> None:
    for row in range(len(result)):
        result[row] = hash_string(data, starts[row], ends[row] - starts[row])


@kernel
def _gather(data: Bytes, starts: Longs, offsets: Longs, gathered: Bytes) -> None:
    for row in range(len(starts)):
        prefetch(data, starts[min(row + 8, len(starts) - 1)])
        copy_string(data, starts[row], gathered, offsets[row], offsets[row + 1] - offsets[row])
