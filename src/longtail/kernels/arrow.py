"""Arrow columns as the arrays that kernels take, and back, without copying."""

import array
import functools
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from longtail.errors import TooLargeError
from longtail.kernels.arrays import Array, Flags, Longs, Ragged, offsets_of

#: The one type in which all text is held.
TEXT = pa.large_string()

_OFFSETS = {pa.string(): np.int32, TEXT: np.int64}
_SMALL = 1 << 13
_type_of = functools.cache(pa.from_numpy_dtype)


class _Memory:
    """Presents a buffer to NumPy as writable, so that kernels compile for one kind of array."""

    def __init__(self, buffer: pa.Buffer) -> None:
        self.buffer = buffer
        self.__array_interface__: dict[str, Any] = {
            "data": (buffer.address, False),
            "shape": (buffer.size,),
            "typestr": "|u1",
            "version": 3,
        }


def view(buffer: pa.Buffer | None, dtype: DTypeLike = np.uint8) -> Array:
    """View a buffer as a writable array of whole values. No buffer gives an empty array."""
    if buffer is None or buffer.size == 0:
        return np.empty(0, dtype)
    data = np.asarray(_Memory(buffer))
    return data[: len(data) - len(data) % np.dtype(dtype).itemsize].view(dtype)


def empty(size: int, dtype: DTypeLike) -> Array:
    """Allocate from Arrow's pool, which reuses freed pages instead of faulting in new ones."""
    if size < _SMALL:
        return np.empty(size, dtype)
    return view(pa.allocate_buffer(size * np.dtype(dtype).itemsize), dtype)


def numbers(column: pa.Array, dtype: DTypeLike) -> Array:
    """View a fixed-width column. A null's place holds any value."""
    return view(column.buffers()[1], dtype)[column.offset : column.offset + len(column)]


def as_bytes(column: pa.Array) -> Ragged:
    """View each value as a byte string. Text must be large_string, and binary large_binary."""
    buffers = column.buffers()
    first, last = column.offset, column.offset + len(column)
    if len(column) == 0:
        return Ragged.empty(np.uint8)
    if len(buffers) == 3:
        return Ragged(view(buffers[1], np.int64)[first : last + 1], view(buffers[2]))
    width = column.type.byte_width
    return Ragged(np.arange(first * width, last * width + 1, width), view(buffers[1]))


def from_bytes(strings: Ragged, kind: pa.DataType) -> pa.Array:
    """Wrap byte strings as a column of some type: the inverse of `as_bytes`."""
    if kind.num_buffers == 3:
        buffers = [None, pa.py_buffer(strings.offsets), pa.py_buffer(strings.values)]
    else:
        buffers = [None, pa.py_buffer(strings.values[strings.offsets[0] :])]
    return pa.Array.from_buffers(kind, strings.rows, buffers)


def cast(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """As `values.cast(kind)`, but between the two types of text with no import of `compute`."""
    if values.type == kind:
        return values
    is_text = all(each in tuple(_OFFSETS) for each in (values.type, kind))
    if not is_text or values.null_count or not len(values):
        return values.cast(kind)
    _, offsets, data = values.buffers()
    if data is None or data.size >= 2**31:
        return values.cast(kind)
    converted = empty(len(values) + 1, _OFFSETS[kind])
    converted[:] = view(offsets, _OFFSETS[values.type])[values.offset :][: len(converted)]
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(converted), data])


def column(values: Array) -> pa.Array:
    """Wrap an array of numbers. Unlike `pa.array`, this does not import pandas."""
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(_type_of(values.dtype), len(values), [None, buffer])


def list_column(offsets: Array, values: pa.Array) -> pa.Array:
    """Make a list column, with 32-bit offsets."""
    if len(values) >= 2**31:
        raise TooLargeError("A block of results has over 2 billion items. Ask for fewer rows.")
    return pa.ListArray.from_arrays(column(offsets.astype(np.int32, copy=False)), values)


def mask(flags: Flags) -> pa.Array:
    """Pack NumPy's flags into a Boolean column."""
    buffer = pa.py_buffer(np.packbits(flags, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(flags), [None, buffer])


def with_nulls(values: Array, nulls: Flags) -> pa.Array:
    """Numbers or flags as a column, which is null where `nulls` is true."""
    array = mask(values) if values.dtype == np.bool_ else column(values)
    if not np.count_nonzero(nulls):
        return array
    buffers = [mask(~nulls).buffers()[1], array.buffers()[1]]
    return pa.Array.from_buffers(array.type, len(array), buffers)


def flags(mask: pa.Array) -> Flags:
    """Unpack a Boolean column: the inverse of `mask`. A null is false."""
    validity, data = mask.buffers()
    bits = view(data)
    if mask.null_count:
        bits = bits[: validity.size] & view(validity)[: len(bits)]
    unpacked = np.unpackbits(bits, count=mask.offset + len(mask), bitorder="little")
    return unpacked[mask.offset :].view(np.bool_)


def without_negative_zero(values: pa.Array) -> pa.Array:
    """Make −0 the same bytes as 0, which it equals."""
    if values.type not in (pa.float32(), pa.float64()):
        return values
    import pyarrow.compute as pc

    return pc.add(values, pa.scalar(0, values.type))


def single(chunked: pa.ChunkedArray) -> pa.Array:
    """Return a chunked column as one array, with no copy if it has one chunk."""
    if chunked.num_chunks == 1:
        return chunked.chunk(0)
    if pa.types.is_dictionary(kind := chunked.type) and kind.index_type.bit_width < 32:
        # Between them, the chunks may have more values than such short codes can number.
        chunked = chunked.cast(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
    return chunked.combine_chunks()


def naturals(values: list[Any]) -> Longs | None:
    """Convert a list of integers from 0 up, in half the time of `integers`, or else return None."""
    try:
        found = np.frombuffer(array.array("Q", values), np.int64)
    except (TypeError, OverflowError):
        return None
    return found if found.min(initial=0) >= 0 else None  # What is too large for a sign is negative.


def integers(values: list[int]) -> pa.Array:
    """Make an int64 column, in half of NumPy's time. Anything else raises `struct.error`."""
    packed = np.empty(len(values), np.int64)
    for start in range(0, len(values), _SMALL):
        some = values[start : start + _SMALL]
        struct.Struct(f"{len(some)}q").pack_into(packed.data, 8 * start, *some)
    return column(packed)


def text(values: Sequence[str]) -> pa.Array:
    """Make a large_string column. Unlike `pa.array`, this does not import pandas."""
    encoded = [value.encode() for value in values]
    offsets = offsets_of(np.array([len(value) for value in encoded], np.int64))
    return from_bytes(
        Ragged(offsets, np.frombuffer(b"".join(encoded), np.uint8)), pa.large_string()
    )
