"""PackStream, in which Bolt writes its values. A marker byte gives a value's type, and its size or
how many bytes hold that. All numbers are big-endian.
"""

import struct
from collections.abc import Callable
from typing import Any

from longtail.graph.bolt.failures import Violation

NULL, FLOAT, FALSE, TRUE = b"\xc0", b"\xc1", b"\xc2", b"\xc3"
#: For each type with a size: the marker that holds a size below 16, and the first of the three
#: that are followed by a size of 1, 2 and 4 bytes.
TEXT, LIST, MAP, BYTES = (0x80, 0xD0), (0x90, 0xD4), (0xA0, 0xD8), (None, 0xCC)
_STRUCTURE = 0xB0
#: The markers of integers, by their bytes. One from -16 to 127 is its own marker.
INTEGERS = {1: 0xC8, 2: 0xC9, 4: 0xCA, 8: 0xCB}
_SIZES = {
    first + step: (kind, 2**step)
    for kind in (TEXT, LIST, MAP, BYTES)
    for first in kind[1:]
    for step in range(3)
}
_SMALL = {kind[0]: kind for kind in (TEXT, LIST, MAP)}
_WIDTHS = {marker: width for width, marker in INTEGERS.items()}
_CONSTANTS = {NULL[0]: None, FALSE[0]: False, TRUE[0]: True}
_DOUBLE = struct.Struct(">d")


def header(kind: tuple[int | None, int], size: int) -> bytes:
    """What comes before a text's bytes, a list's items or a map's entries."""
    small, first = kind
    if size < 16 and small:
        return (small + size).to_bytes()
    step = (size >= 1 << 8) + (size >= 1 << 16)
    return (first + step).to_bytes() + size.to_bytes(2**step)


def structure_header(tag: int, size: int) -> bytes:
    return bytes((_STRUCTURE + size, tag))


def pack_integer(number: int) -> bytes:
    if -16 <= number < 128:
        return number.to_bytes(signed=True)
    bits = (~number if number < 0 else number).bit_length()
    width = 1 if bits < 8 else 2 if bits < 16 else 4 if bits < 32 else 8
    return INTEGERS[width].to_bytes() + number.to_bytes(width, signed=True)


def pack_text(text: str) -> bytes:
    return header(TEXT, len(data := text.encode())) + data


_SCALARS: dict[type, Callable[[Any], bytes]] = {
    type(None): lambda _: NULL,
    bool: lambda flag: TRUE if flag else FALSE,
    int: pack_integer,
    float: lambda number: FLOAT + _DOUBLE.pack(number),
    str: pack_text,
    bytes: lambda data: header(BYTES, len(data)) + data,
}


def pack(value: Any, other: Callable[[Any], bytes] | None = None) -> bytes:
    """Pack a scalar, a list or a map. Any other value, at any depth, goes to `other`."""
    if scalar := _SCALARS.get(type(value)):
        return scalar(value)
    if isinstance(value, list):
        return header(LIST, len(value)) + b"".join([pack(each, other) for each in value])
    if isinstance(value, dict):
        entries = [pack_text(str(key)) + pack(each, other) for key, each in value.items()]
        return header(MAP, len(value)) + b"".join(entries)
    assert other is not None, value
    return other(value)


def pack_structure(tag: int, *fields: Any) -> bytes:
    return structure_header(tag, len(fields)) + b"".join(map(pack, fields))


class MessageReader:
    """Unpacks one message from a client. Whatever is wrong with it raises a `Violation`.

    Args:
        data: The message, which is one structure.
        build: Makes the value of any structure within it, from its tag and fields.
        most_depth: How deeply lists, maps and structures may nest.
        most_values: How many values they may hold in all. One byte can stand for a whole object.
    """

    def __init__(
        self,
        data: bytes,
        build: Callable[[int, list[Any]], Any],
        *,
        most_depth: int,
        most_values: int,
    ) -> None:
        self._data, self._at, self._build = data, 0, build
        self._most_depth, self._room = most_depth, most_values

    def read(self) -> tuple[int, list[Any]]:
        """The message's tag and its fields."""
        marker, tag = self._take(2)
        if marker & 0xF0 != _STRUCTURE:
            raise Violation("A message must be a structure.")
        fields = self._values(marker & 0x0F, depth=0)
        if self._at < len(self._data):
            raise Violation("A message goes on after its last field.")
        return tag, fields

    def _take(self, size: int) -> bytes:
        start, self._at = self._at, self._at + size
        if self._at > len(self._data):
            raise Violation("A message ends in the middle of a value.")
        return self._data[start : self._at]

    def _values(self, count: int, depth: int) -> list[Any]:
        if count > len(self._data) - self._at:
            raise Violation("A message ends in the middle of a value.")
        if depth > self._most_depth:
            raise Violation(f"A message is nested more than {self._most_depth} levels deep.")
        self._room -= count
        if self._room < 0:
            raise Violation("A message has too many values for the memory budget. Send fewer.")
        return [self._value(depth + 1) for _ in range(count)]

    def _value(self, depth: int) -> Any:
        (marker,) = self._take(1)
        if marker < 0x80 or marker >= 0xF0:
            return marker if marker < 0x80 else marker - 0x100
        if kind := _SMALL.get(marker & 0xF0):
            return self._sized(kind, marker & 0x0F, depth)
        if marker in _WIDTHS:
            return int.from_bytes(self._take(_WIDTHS[marker]), signed=True)
        if marker in _SIZES:
            sized, width = _SIZES[marker]
            return self._sized(sized, int.from_bytes(self._take(width)), depth)
        if marker == FLOAT[0]:
            return _DOUBLE.unpack(self._take(8))[0]
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        if marker & 0xF0 == _STRUCTURE:
            return self._build(self._take(1)[0], self._values(marker & 0x0F, depth))
        raise Violation(f"A message has the unknown marker 0x{marker:02X}.")

    def _sized(self, kind: tuple[int | None, int], size: int, depth: int) -> Any:
        if kind is TEXT:
            try:
                return self._take(size).decode()
            except UnicodeError:
                raise Violation("A message has a text that is not UTF-8.") from None
        if kind is not MAP:
            return self._values(size, depth) if kind is LIST else self._take(size)
        items = self._values(2 * size, depth)
        if any(type(key) is not str for key in items[::2]):
            raise Violation("A message has a map whose key is no text.")
        return dict(zip(items[::2], items[1::2], strict=True))
