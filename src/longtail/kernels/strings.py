"""Hashing, comparing and copying byte strings, eight bytes at a time.

A string is `data[start:start + length]`. Its last word overlaps the one before it, so nothing is
ever read or written beyond its end.
"""

import numpy as np

from longtail.kernels.arrays import Array, Bytes, Longs, Ragged, offsets_of
from longtail.kernels.bits import (
    folded_product,
    load_eight,
    load_four,
    prefetch,
    signed,
    store_eight,
)
from longtail.kernels.jit import helper, kernel

#: Odd, with evenly mixed bits: the golden ratio's fraction, as a signed word.
MIXER = -0x61C8864680B583EB


def hashes(strings: Ragged) -> Longs:
    result = np.empty(strings.rows, np.int64)
    _hash_all(strings.offsets, strings.values, result)
    return result


def take(strings: Ragged, chosen: Array) -> Ragged:
    starts = strings.offsets[chosen]
    offsets = offsets_of(strings.offsets[1:][chosen] - starts)
    data = np.empty(offsets[-1], np.uint8)
    _gather(strings.values, starts, offsets, data)
    return Ragged(offsets, data)


@helper
def _short_word(data: Bytes, start: int, length: int) -> int:
    """Pack a string of under eight bytes so that, for one length, no two pack alike."""
    if length >= 4:
        return load_four(data, start) | load_four(data, start + length - 4) << 32
    if length == 0:
        return 0
    first, middle, last = data[start], data[start + (length >> 1)], data[start + length - 1]
    return signed(first) | signed(middle) << 8 | signed(last) << 16


@helper
def hash_string(data: Bytes, start: int, length: int) -> int:
    state = (length + 1) * MIXER
    if length < 8:
        state = folded_product(state ^ _short_word(data, start, length), MIXER)
    else:
        for at in range(start, start + length - 8, 8):
            state = folded_product(state ^ load_eight(data, at), MIXER)
        state = folded_product(state ^ load_eight(data, start + length - 8), MIXER)
    return folded_product(state, MIXER)


@helper
def same_string(data: Bytes, start: int, other: Bytes, other_start: int, length: int) -> bool:
    if length < 8:
        return _short_word(data, start, length) == _short_word(other, other_start, length)
    for at in range(0, length - 8, 8):
        if load_eight(data, start + at) != load_eight(other, other_start + at):
            return False
    return load_eight(data, start + length - 8) == load_eight(other, other_start + length - 8)


@helper
def copy_string(data: Bytes, start: int, target: Bytes, target_start: int, length: int) -> None:
    if length >= 8:
        at = 0
        while at < length:
            at = min(at, length - 8)
            store_eight(target, target_start + at, load_eight(data, start + at))
            at += 8
    else:
        for at in range(length):
            target[target_start + at] = data[start + at]


@kernel
def _hash_all(offsets: Longs, data: Bytes, result: Longs) -> None:
    for row in range(len(result)):
        result[row] = hash_string(data, offsets[row], offsets[row + 1] - offsets[row])


@kernel
def _gather(data: Bytes, starts: Longs, offsets: Longs, gathered: Bytes) -> None:
    for row in range(len(starts)):
        prefetch(data, starts[min(row + 8, len(starts) - 1)])
        copy_string(data, starts[row], gathered, offsets[row], offsets[row + 1] - offsets[row])
