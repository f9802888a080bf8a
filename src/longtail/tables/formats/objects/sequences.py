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
from longtail.kernels.arrays import Array, Longs, offsets_of
from longtail.kernels.encoding import number_words
from longtail.tables.libraries import library_of
from longtail.tables.values import cells

_BASKETS_AT_ONCE = 1 << 12
#: So many rows show whether objects repeat. A shorter column is converted quickly in any case.
_SAMPLED_ROWS = 1 << 16
#: With fewer rows for each distinct object, converting each only once costs more than it saves.
_ROWS_AN_OBJECT = 2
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
    if _has_objects(values):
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


def _has_objects(values: Any) -> bool:
    """Whether this is a plain sequence of Python's objects. A masked array is more than that."""
    return isinstance(values, list | tuple) or (
        type(values) is np.ndarray and values.dtype == object
    )


def is_text(values: Any) -> bool:
    """Whether these are Python's strings, with perhaps some missing values."""
    if not _has_objects(values):
        return False
    kinds = set(map(type, values))
    return str in kinds and kinds <= {str, type(None), float}


def from_text(values: Any, rows: range | None = None) -> pa.Array:
    """Convert values of which the first are `is_text`, or some `rows`. Any but text is an error."""
    rows = range(len(values)) if rows is None else rows
    try:
        converted = pa.array(values[rows.start : rows.stop], cells.TEXT, from_pandas=True)
    except CONVERSION_ERRORS as error:
        raise InputError(_MIXED.format(error)) from None
    if len(converted) < len(rows):
        raise InputError("The input changed while it was being read.")
    return converted


def repeats_objects(values: Any) -> bool:
    """Whether this is a long array that has several rows for each distinct object.

    The readers of pandas make one string for the equal cells of a column.
    """
    if not isinstance(values, np.ndarray) or len(values) < _SAMPLED_ROWS:
        return False
    sample = values[:: len(values) // _SAMPLED_ROWS]
    seen = np.bincount(number_words(_identities(sample))[0])
    # Chao's estimate of the objects that the sample missed, from those that it has once and twice.
    # So a few common ones do not sway it. The + 2 is for a sample that has none twice.
    missed = np.count_nonzero(seen == 1) ** 2 / (2 * np.count_nonzero(seen == 2) + 2)
    return bool(_ROWS_AN_OBJECT * (len(seen) + missed) < len(values))


def from_repeated_text(values: Array) -> pa.DictionaryArray:
    """As `from_text`, but each distinct object is converted once, and the rows are codes."""
    codes, firsts = number_words(_identities(values))
    distinct, rows = from_text(values[firsts]), arrow.column(codes)
    if distinct.null_count:
        rows = pa.array(codes, mask=distinct.is_null().to_numpy(zero_copy_only=False)[codes])
    return pa.DictionaryArray.from_arrays(rows, distinct.fill_null(""), safe=False)


def _identities(values: Array) -> Longs:
    """The `id` of each object, which is all that an array of objects holds."""
    return np.frombuffer(np.ascontiguousarray(values), np.int64)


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
