"""Python's strings, numbers and baskets as Arrow columns."""

import array
import functools
import operator
import struct
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Bytes, Longs, Ragged, offsets_of
from longtail.kernels.jit import kernel
from longtail.kernels.simd import LANES, find_byte
from longtail.kernels.strings import copy_string
from longtail.tables.libraries import library_of
from longtail.tables.values import cells

#: So many are still in the cache when they are looked at again.
_BASKETS_AT_ONCE, _TEXTS_AT_ONCE = 1 << 12, 1 << 15
_OBJECTS = np.dtype(object)
_MIXED = "Items must all be text, or all be numbers: {}."
CONVERSION_ERRORS = (pa.ArrowException, TypeError, OverflowError, UnicodeError)


def from_values(values: Sequence[Any] | Array, kind: pa.DataType | None = None) -> pa.Array:
    """Convert strings, numbers or baskets. A basket is any iterable, such as a frozenset."""
    try:
        try:
            if is_text(values[:1]):
                converted = from_text(values)
            else:
                converted = _from_plain_baskets(values) or pa.array(values, from_pandas=True)
        except pa.ArrowInvalid:
            listed = [list(row) if _is_basket(row) else row for row in values]
            converted = pa.array(listed, from_pandas=True)
        is_untyped = converted.type in (pa.null(), pa.list_(pa.null()))
        if kind is not None and not is_untyped and cells.plain_type(converted.type) != kind:
            raise TypeError(f"{kind} is followed by {converted.type}")
        return converted
    except CONVERSION_ERRORS as error:
        raise InputError(_MIXED.format(error)) from None


def from_column(values: Any) -> pa.Array:
    """Convert a sequence, a NumPy array, or a series of pandas or Polars."""
    if isinstance(values, list | tuple) or getattr(values, "dtype", None) is _OBJECTS:
        return from_values(values)
    if library_of(values) != "polars":
        try:
            return pa.array(values, from_pandas=True)
        except CONVERSION_ERRORS:
            return from_values(values.tolist())
    import polars as pl

    # Arrow lacks these types. Integers of 128 bits are read as their digits.
    if values.dtype == pl.Object:
        return from_values(values.to_list())
    return pa.chunked_array(
        values.cast(pl.String) if "Int128" in str(values.dtype.base_type()) else values
    )


def is_text(values: Any) -> bool:
    """Whether these are Python's strings, with perhaps some missing values."""
    if not (isinstance(values, list | tuple) or getattr(values, "dtype", None) is _OBJECTS):
        return False
    kinds = set(map(type, values))
    return str in kinds and kinds <= {str, type(None), float}


def from_text(values: Sequence[Any] | Array) -> pa.Array:
    """Convert strings and missing values. Anything else is an error."""
    listed = values.tolist() if isinstance(values, np.ndarray) else values
    try:
        return _from_ascii(listed) or pa.array(listed, cells.TEXT, from_pandas=True)
    except CONVERSION_ERRORS as error:
        raise InputError(_MIXED.format(error)) from None


def _from_ascii(values: Sequence[Any]) -> pa.Array | None:
    """Convert nothing but ASCII strings, or else return None.

    One string crosses to Arrow in half the time of many, unless it must be widened and encoded.
    """
    blocks = []
    for start in range(0, len(values), _TEXTS_AT_ONCE):
        some = values if len(values) <= _TEXTS_AT_ONCE else values[start : start + _TEXTS_AT_ONCE]
        try:
            joined = "\0".join(some)
        except TypeError:
            return None
        if not joined.isascii():
            return None
        blocks.append((start, start + len(some), arrow.view(pa.py_buffer(joined.encode()))))
    offsets = arrow.empty(len(values) + 1, np.int64)
    text = arrow.empty(sum(len(block) for _, _, block in blocks) + LANES, np.uint8)
    offsets[0] = 0
    if not all(_cut(block, offsets[start : stop + 1], text) for start, stop, block in blocks):
        return None
    return arrow.from_bytes(Ragged(offsets, text[: offsets[-1]]), cells.TEXT)


@kernel
def _cut(joined: Bytes, offsets: Longs, text: Bytes) -> bool:
    """Copy the strings between NULs to `text`, from `offsets[0]`, and fill in the other offsets.

    Returns False if there are more strings than offsets, since one has a NUL of its own.
    """
    start, size = 0, offsets[0]
    for row in range(1, len(offsets)):
        end = find_byte(joined, start, len(joined), 0, 0)
        copy_string(joined, start, text, size, end - start)
        offsets[row] = size = size + end - start
        start = end + 1
    return start > len(joined)


def _from_plain_baskets(rows: Sequence[Any] | Array) -> pa.Array | None:
    """Convert baskets of nothing but integers, or nothing but text, or else return None.

    This takes a third of the time of `pa.array`, which would be longer than many searches.
    """
    kinds = {list, tuple, set, frozenset}
    if not (
        isinstance(rows, list | tuple)
        and rows
        and type(rows[0]) in kinds
        and set(map(type, rows)) <= kinds
    ):
        return None
    chunks: list[pa.Array] = []
    for start in range(0, len(rows), _BASKETS_AT_ONCE):
        some = rows[start : start + _BASKETS_AT_ONCE]
        values = _from_natural_numbers(some) or _from_plain_items(some)
        if values is None or (chunks and values.type != chunks[0].type.value_type):
            return None
        offsets = offsets_of(np.fromiter(map(len, some), np.int64, len(some)))
        chunks.append(pa.LargeListArray.from_arrays(arrow.column(offsets), values))
    return pa.chunked_array(chunks) if chunks else None


def _from_natural_numbers(rows: Sequence[Any]) -> pa.Array | None:
    """Convert the items of lists of integers from 0 in one pass, or else return None."""
    packed = array.array("Q")
    try:
        if type(next(filter(None, rows), [None])[0]) is int:
            deque(map(packed.fromlist, rows), maxlen=0)
    except (TypeError, OverflowError):
        return None
    numbers = np.frombuffer(packed, np.int64)
    return arrow.column(numbers) if len(numbers) and numbers.min() >= 0 else None


def _from_plain_items(rows: Sequence[Any]) -> pa.Array | None:
    """Convert the items if they are all integers, or all text, or else return None."""
    items: list[Any] = functools.reduce(operator.iadd, rows, [])
    try:
        if items and type(items[0]) is int:
            found = arrow.naturals(items)
            return arrow.integers(items) if found is None else arrow.column(found)
        return from_text(items) if is_text(items[:1]) else None
    except (InputError, TypeError, struct.error):
        return None


def _is_basket(row: object) -> bool:
    return isinstance(row, Iterable) and not isinstance(row, str | bytes)
