"""Integers from their digits, in kernels, eight digits at a time."""

from longtail.kernels.arrays import Bytes
from longtail.kernels.bits import load_eight, shift_right
from longtail.kernels.jit import helper
from longtail.kernels.strings import words_of

#: The least int64, which has too many digits to be parsed here.
NO_INTEGER = -(2**63)
#: No integer of so many digits is too large.
_MOST_DIGITS = 18
_MINUS, _ZERO = b"-0"
_EACH_BYTE = 0x0101_0101_0101_0101
_HIGH_BITS = 0x80 * _EACH_BYTE - 2**64


@helper
def _digits(data: Bytes, start: int, count: int) -> tuple[int, int]:
    """The value of one to eight digits, and a word that is not 0 if any is no digit."""
    word = load_eight(data, start) if start + 8 <= len(data) else words_of(data, start, count)[0]
    # The first digit is the lowest byte, so this drops what follows them, and adds leading zeros.
    word = (word ^ (_ZERO * _EACH_BYTE)) << (64 - 8 * count)
    wrong = (word | (word + (0x80 - 10) * _EACH_BYTE)) & _HIGH_BITS
    # Each product joins neighbours: digits into pairs, those into fours, and those into one number.
    word = shift_right(word * (1 + (10 << 8)), 8) & 0x00FF_00FF_00FF_00FF
    word = shift_right(word * (1 + (100 << 16)), 16) & 0x0000_FFFF_0000_FFFF
    return shift_right(word * (1 + (10_000 << 32)), 32), wrong


@helper
def plain_integer(data: Bytes, start: int, end: int) -> int:
    """The integer that is written as these bytes. It is NO_INTEGER for `+1`, `01` and `-0`."""
    if start >= end:
        return NO_INTEGER
    is_negative = data[start] == _MINUS
    start += is_negative
    count = end - start
    if not 0 < count <= _MOST_DIGITS:
        return NO_INTEGER
    first = ((count - 1) & 7) + 1
    value, wrong = _digits(data, start, first)
    wrong |= (data[start] == _ZERO) & ((count > 1) | is_negative)
    for at in range(start + first, end, 8):
        more, also_wrong = _digits(data, at, 8)
        value, wrong = value * 100_000_000 + more, wrong | also_wrong
    if wrong:
        return NO_INTEGER
    return -value if is_negative else value
