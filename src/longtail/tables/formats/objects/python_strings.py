"""Python's strings as a column, by a kernel that reads them where they lie, without the GIL.

The kernel gets a private copy of the references, so its strings stay alive, and strings never
change. Making that copy is all that threads cannot share, and takes a third of the time of Arrow's
conversion. This relies on CPython's layout of a string (PEP 393), which `_is_known_layout` checks.
"""

# mypy: disable-error-code="empty-body"

import ctypes
import functools
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Bytes, Flags, Longs
from longtail.kernels.bits import load_eight, prefetch, signed, store_eight
from longtail.kernels.instructions import BYTE, Cells, instruction
from longtail.kernels.jit import helper, kernel

_AT_ONCE = 1 << 17
#: Where an object has its type, a float its value, a list its items, and a string its length and
#: its state. Its characters follow a header, which is shorter if they are all ASCII.
_TYPE, _VALUE, _ITEMS, _LENGTH, _STATE = 8, 16, 24, 16, 32
_ASCII_HEADER = sys.getsizeof("") - 1
_WIDE_HEADER = _ASCII_HEADER + (24 if sys.version_info < (3, 12) else 16)
#: The state's bits: the bytes of a character, whether they follow the header, and are ASCII.
_WIDTH_SHIFT, _COMPACT, _ASCII = 2, 0x20, 0x40
_INFINITY = 0x7FF0_0000_0000_0000
_UNKNOWN, _AHEAD, _SPARE = -1, 16, 1 << 10


def convert(values: Sequence[Any] | Array, rows: range) -> pa.Array | None:
    """Some rows of a sequence or an array of objects as text, with None and NaN as null.

    Returns None if any is something else.
    """
    if not _is_known_layout():
        return None
    offsets, is_valid = arrow.empty(len(rows) + 1, np.int64), arrow.empty(len(rows), np.bool_)
    text, kinds = arrow.empty(32 * len(rows) + _SPARE, np.uint8), (id(str), id(float), id(None))
    done = offsets[0] = 0
    while done < len(rows):
        some = values[rows.start + done : min(rows.start + done + _AT_ONCE, rows.stop)]
        if isinstance(some, np.ndarray):
            some = np.array(some, object)
            items = some.ctypes.data
        else:
            some = some if type(values) is list else list(some)
            items = _word(id(some) + _ITEMS)
        copied, needed = _copy(items, len(some), kinds, offsets[done:], is_valid[done:], text)
        if needed == _UNKNOWN or not len(some):  # The list may have been cut short meanwhile.
            return None
        done += copied
        if needed:
            larger = arrow.empty(max(needed, 2 * len(text)), np.uint8)
            larger[: offsets[done]] = text[: offsets[done]]
            text = larger
    validity = None if is_valid.all() else arrow.mask(is_valid).buffers()[1]
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(text[: offsets[-1]])]
    return pa.Array.from_buffers(arrow.TEXT, len(rows), buffers)


def _word(address: int) -> int:
    return ctypes.c_int64.from_address(address).value


@functools.cache
def _is_known_layout() -> bool:
    """Whether this interpreter's objects are laid out as the kernel expects."""
    is_usual = sys.implementation.name == "cpython" and sys.byteorder == "little"
    if not (is_usual and object.__basicsize__ == 16):
        return False
    samples = [("a", 1, "ascii"), ("é", 1, "latin-1"), ("ж", 2, "utf-16-le"), ("𝄞", 4, "utf-32-le")]
    for character, width, codec in samples:
        text = character * 99
        state = (width << _WIDTH_SHIFT) | _COMPACT | (_ASCII * text.isascii())
        start = id(text) + (_ASCII_HEADER if text.isascii() else _WIDE_HEADER)
        header = _word(id(text) + _TYPE), _word(id(text) + _LENGTH), _word(id(text) + _STATE) & 0x7C
        if header != (id(str), 99, state) or ctypes.string_at(start, 8) != text.encode(codec)[:8]:
            return False
    return True


@instruction(lambda builder, at, size: Cells(builder.inttoptr(at, BYTE.as_pointer()), size))
def _memory(address: int, size: int) -> Annotated[Array, np.uint8]:
    """The bytes at an address."""


@helper
def _word_at(address: int) -> int:
    return load_eight(_memory(address, 8), 0)


@helper
def _encode(start: int, length: int, width: int, text: Bytes, size: int) -> int:
    """Add characters of `width` bytes to `text` as UTF-8. Return its size, or -1 at a surrogate."""
    characters = _memory(start, length * width)
    for at in range(0, length * width, width):
        code = signed(characters[at])
        if width > 1:
            code |= signed(characters[at + 1]) << 8
        if width > 2:
            code |= signed(characters[at + 2]) << 16
        if code < 0x80:
            text[size], size = code, size + 1
            continue
        if 0xD800 <= code < 0xE000:
            return -1
        # The first byte starts with a 1 for each byte, and each that follows holds six bits.
        following = 1 + (code >= 0x800) + (code >= 0x1_0000)
        text[size] = (0xFF80 >> following) | (code >> (6 * following))
        while following:
            following, size = following - 1, size + 1
            text[size] = 0x80 | ((code >> (6 * following)) & 0x3F)
        size += 1
    return size


@kernel
def _copy(
    items: int,
    count: int,
    kinds: tuple[int, int, int],
    offsets: Longs,
    is_valid: Flags,
    text: Bytes,
) -> tuple[int, int]:
    """Add the objects whose addresses are at `items` to a column, from `offsets[0]`.

    `kinds` has the addresses of str, float and None. Returns how many were added, and then 0, or
    the size that `text` needs for the next, or _UNKNOWN if that is no text.
    """
    size = offsets[0]
    for row in range(count):
        soon = _memory(_word_at(items + 8 * min(row + _AHEAD, count - 1)), 0)
        prefetch(soon, _TYPE)
        prefetch(soon, _TYPE + 64)
        item = _word_at(items + 8 * row)
        is_valid[row] = is_string = _word_at(item + _TYPE) == kinds[0]
        if is_string:
            length, state = _word_at(item + _LENGTH), _word_at(item + _STATE)
            if size + 4 * length + 8 > len(text):
                return row, size + 4 * length + 8
            if state & _ASCII and state & _COMPACT:
                # Objects take whole words, so the last may be read whole.
                for at in range(0, length, 8):
                    store_eight(text, size + at, _word_at(item + _ASCII_HEADER + at))
                size += length
            elif state & _COMPACT:
                size = _encode(item + _WIDE_HEADER, length, (state >> _WIDTH_SHIFT) & 7, text, size)
            if size < 0 or not state & _COMPACT:
                return row, _UNKNOWN
        elif item != kinds[2]:
            is_float = _word_at(item + _TYPE) == kinds[1]
            if not (is_float and _word_at(item + _VALUE) & (2**63 - 1) > _INFINITY):
                return row, _UNKNOWN
        offsets[row + 1] = size
    return count, 0
