"""Trimming UTF-8 where it lies, in kernels."""

from longtail.kernels.arrays import Bytes
from longtail.kernels.jit import helper

_SPACE, _DELETE = 0x20, 0x7F
#: What Unicode, Python and Arrow count as blanks: those of ASCII as bits, and the others with their
#: UTF-8 bytes as big-endian numbers.
_ASCII_BLANKS = sum(1 << code for code in range(_DELETE) if chr(code).isspace())
_WIDE_BLANKS = tuple(
    int.from_bytes(chr(code).encode())
    for code in (0x85, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
)


@helper
def is_bare(data: Bytes, start: int, end: int) -> bool:
    """Whether a text that is not empty starts and ends with visible ASCII, and needs no `trim`."""
    first, last = data[start], data[end - 1]
    return bool((min(first, last) > _SPACE) & (max(first, last) < _DELETE))


@helper
def _is_blank(data: Bytes, start: int, end: int) -> bool:
    """Whether these bytes are one blank."""
    if end - start == 1:
        return bool(data[start] <= _SPACE and (_ASCII_BLANKS >> data[start]) & 1)
    code = 0
    for at in range(start, end):
        code = (code << 8) | data[at]
    return (data[start] == 0xC2 or 0xE1 <= data[start] <= 0xE3) and code in _WIDE_BLANKS


@helper
def trim(data: Bytes, start: int, end: int) -> tuple[int, int]:
    """The bounds of some UTF-8 without the blanks at either end."""
    while start < end:
        # In UTF-8 the first byte gives the length, and no blank has over three.
        after = min(start + 1 + (data[start] >= 0xC0) + (data[start] >= 0xE0), end)
        if not _is_blank(data, start, after):
            break
        start = after
    while start < end:
        before = end - 1
        # Go back over continuation bytes, to the first byte of the last character.
        while before > max(start, end - 3) and (data[before] >> 6) == 0b10:
            before -= 1
        if not _is_blank(data, before, end):
            break
        end = before
    return start, end
