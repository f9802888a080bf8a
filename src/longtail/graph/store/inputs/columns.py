"""A caller's values as columns of ids, weights and properties.

`pa.array` imports pandas, which takes longer than making a small graph, so usual values avoid it.
"""

import struct
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Flags
from longtail.kernels.arrow import TEXT

CONVERSION_ERRORS = (pa.ArrowException, TypeError, ValueError, OverflowError)
#: Beyond this, neighbouring integers are the same float64.
_EXACT = 2**53
_TOO_WIDE = "Integers must fit in 64 bits with a sign. Pass larger ids as strings."

#: Names the place of a row.
Place = Callable[[int], str]


def positions(name: str) -> Place:
    """Return a `Place` that names a row as `name[row]`."""
    return lambda row: f"{name}[{row}]"


def refuse(broken: Flags, place: Place, problem: str) -> None:
    """Raise an error about the first row that is `broken`, if there is one."""
    if broken.any():
        raise InputError(f"{place(int(broken.argmax()))}: {problem}")


def as_column(values: Any, name: str) -> pa.Array:
    """Convert any one-dimensional collection. The result may share the caller's memory."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return plain(values)
    if isinstance(values, range) and max(abs(values.start), abs(values.stop)) < 2**62:
        values = np.arange(values.start, values.stop, values.step)
    is_flat = getattr(values, "ndim", 1) == 1 and not hasattr(values, "columns")
    if isinstance(values, str | bytes | Mapping) or not (isinstance(values, Iterable) and is_flat):
        raise InputError(f"{name} must be a list, an array of one dimension or a column.")
    kind = getattr(values, "dtype", None)
    if isinstance(kind, np.dtype) and kind.kind in "iuf" and not np.ma.isMaskedArray(values):
        return arrow.column(np.asarray(values, kind.newbyteorder("=")))
    try:
        if hasattr(values, "__arrow_c_stream__") and str(kind).lower() != "object":
            return plain(pa.chunked_array(values))
        values = values.tolist() if hasattr(values, "tolist") else values
        return _from_list(values if isinstance(values, list) else list(values))
    except (OverflowError, struct.error):
        raise InputError(f"{name} holds too large a number. {_TOO_WIDE}") from None
    except CONVERSION_ERRORS as error:
        raise InputError(f"{name} must be all numbers or all strings: {error}.") from None


def _from_list(values: list[Any]) -> pa.Array:
    """Convert a list. Strings beside numbers are refused, though NaN may stand for a gap."""
    if values and type(values[0]) is int and (naturals := _as_naturals(values)) is not None:
        return naturals
    kinds = set(map(type, values))
    if kinds <= {int}:
        return arrow.integers(values)
    if kinds == {float}:
        return arrow.column(np.array(values, np.float64))
    if kinds == {str} and len(values) < 1 << 18:
        return arrow.text(values)
    if any(issubclass(kind, str) for kind in kinds) and kinds != {str}:
        for row, value in enumerate(values):
            if isinstance(value, Real) and value == value:
                raise TypeError(f"it holds strings, and {value!r} at position {row}")
    return plain(pa.array(values, from_pandas=True))


def _as_naturals(values: list[Any]) -> pa.Array | None:
    """Convert a list if it is all integers from 0 up, in a quarter of the time that others take."""
    if (numbers := arrow.naturals(values)) is None:
        return None
    suspects = np.flatnonzero(numbers <= 1)  # True and False have passed as 1 and 0.
    is_exact = set(map(type, map(values.__getitem__, suspects.tolist()))) <= {int}
    return arrow.column(numbers) if is_exact else None


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return one array, without chunks or a dictionary, and with its text as large_string."""
    if isinstance(column, pa.ChunkedArray):
        chunks = [plain(chunk) for chunk in column.chunks] or [plain(pa.nulls(0, column.type))]
        return arrow.single(pa.chunked_array(chunks))
    if pa.types.is_dictionary(column.type):
        return plain(column.dictionary).take(column.indices)
    kind = _without_views(column.type)
    return column if kind == column.type else column.cast(kind)


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Arrow cannot take rows from the views that Polars makes. Other types stay as they are."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    if kind in (pa.string(), pa.string_view()):
        return TEXT
    return pa.large_binary() if kind == pa.binary_view() else kind


def as_numpy(column: pa.Array) -> Array:
    """Return a NumPy view of a column of integers or of float64."""
    return arrow.numbers(column, "float64" if column.type == pa.float64() else str(column.type))


def missing(column: pa.Array) -> Flags:
    """Return which values are null, NaN or blank."""
    if column.type == TEXT:
        import pyarrow.compute as pc

        offsets, data = arrow.as_bytes(column)
        found: Flags = offsets[1:] == offsets[:-1]
        # Text that is all printable ASCII has no blanks, and needs no slower test.
        if len(data) and (data.min() <= ord(" ") or data.max() > ord("~")):
            found |= arrow.flags(pc.utf8_is_space(column))
    else:
        found = np.zeros(len(column), np.bool_)
    if column.null_count or pa.types.is_floating(column.type):
        found |= arrow.flags(column.is_null(nan_is_null=True))
    return found


def has_missing(column: pa.Array) -> bool:
    """Whether any value is `missing`."""
    is_integer = pa.types.is_integer(column.type)
    return bool(column.null_count if is_integer else missing(column).any())


def as_ids(column: pa.Array, place: Place) -> pa.Array:
    """Return int32, int64 or large_string, with no value missing."""
    kind = column.type
    if column.null_count or not pa.types.is_integer(kind):
        refuse(missing(column), place, "the vertex id is missing.")
    if kind in (pa.int32(), pa.int64(), TEXT):
        return column
    if len(column) == 0:
        return pa.nulls(0, pa.int64())
    if pa.types.is_floating(kind):
        values = as_numpy(column.cast(pa.float64()))
        refuse(np.abs(values) >= _EXACT, place, "a float this large is not an exact vertex id.")
        refuse(values != np.floor(values), place, "a vertex id must be whole, or a string.")
    elif kind == pa.uint64():
        refuse(as_numpy(column) >= 2**63, place, f"the vertex id is too large. {_TOO_WIDE}")
    elif not (pa.types.is_integer(kind) or pa.types.is_decimal(kind)):
        raise InputError(f"{place(0)}: a vertex id must be an integer or a string, not {kind}.")
    try:
        return column.cast(pa.int64())
    except pa.ArrowInvalid:
        raise InputError(f"A decimal vertex id must be whole. {_TOO_WIDE}") from None


def as_numbers(column: pa.Array) -> pa.Array:
    """Return int64 or float64. What is not a number becomes null."""
    if isinstance(column.type, pa.JsonType):  # A saved graph's integers beside floats.
        column = column.storage.cast(TEXT)
    kind = column.type
    if kind == TEXT:
        from longtail.tables.values.numbers import parse_numbers

        return parse_numbers(column)
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return column.cast(pa.float64())
    if kind == pa.uint64() and as_numpy(column).max(initial=0) >= 2**63:
        return column.cast(pa.float64(), safe=False)
    if pa.types.is_integer(kind) or kind == pa.bool_():
        return column.cast(pa.int64())
    return pa.nulls(len(column), pa.int64())


def not_finite(numbers: pa.Array) -> Flags:
    """Return which numbers are null, NaN or infinite."""
    broken: Flags = ~np.isfinite(as_numpy(numbers))
    return broken | missing(numbers) if numbers.null_count else broken


def weight_problem(given: pa.Array, row: int) -> str:
    """Say what is wrong with the weight in a row, as it was given."""
    value = given[row].as_py()
    if value in (None, ""):
        return "the weight is missing."
    return f"the weight {value!r:.40} is not a finite number."


def as_weights(column: pa.Array, place: Place) -> pa.Array:
    """Return a copy: int64 if the weights are integers, and otherwise float64."""
    numbers = as_numbers(column)
    if (broken := not_finite(numbers)).any():
        refuse(broken, place, weight_problem(column, int(broken.argmax())))
    values = as_numpy(numbers)
    copy = arrow.empty(len(values), values.dtype)
    copy[:] = values
    return arrow.column(copy)
