"""Type promotion: one type for a column that files store in several, with no loss of precision.

Where no type of number or of time holds all the values, that is text, in which each value has one
spelling: 22100 and 22100.0 are both `22100`.
"""

import math
from collections.abc import Callable, Collection
from decimal import Decimal

import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.tables.values import cells

_FLOAT_DIGITS = 15
_UNITS = ("s", "ms", "us", "ns")
_ZEROS_OF_NUMBER = r"^(-?(?:0|[1-9]\d*))(?:\.0*|(\.\d*[1-9])0+)$"
_EXPONENT = r"^-?[1-9](\.\d+)?[eE][+-]\d{1,3}$"
_DATE = r"^(\d{4}-\d\d-\d\d)"
#: Each step takes away something that ISO 8601 leaves optional.
_BARE_TIME = (
    (_DATE + r"[T ](\d\d:\d\d[\d:.]*)(?:Z|\+00(?::?00)?)?$", r"\1 \2"),
    (_DATE + r"( \d\d:\d\d:\d\d)(?:\.0*|(\.\d*[1-9])0+)$", r"\1\2\3"),
    (_DATE + r"( \d\d:\d\d)$", r"\1\2:00"),
    (_DATE + " 00:00:00$", r"\1"),
)


def common_type(
    name: str, stored: Collection[pa.DataType], largest: Callable[[], float] = lambda: math.inf
) -> pa.DataType:
    """A plain type for all the stored ones. A column of nothing but nulls fits any.

    Args:
        largest: Finds the greatest magnitude among its integers and decimals, if that matters.
    """
    kinds = {cells.plain_type(kind) for kind in stored if kind != pa.null()}
    if len(kinds) <= 1:
        return kinds.pop() if kinds else cells.TEXT

    def each_is(*tests: Callable[[pa.DataType], bool]) -> bool:
        return all(any(test(kind) for test in tests) for kind in kinds)

    if each_is(cells.is_list):
        items = [kind.value_type for kind in stored if cells.is_list(kind)]
        return pa.large_list(common_type(name, items, largest))
    if any(map(pa.types.is_nested, kinds)):
        what = "lists" if any(map(cells.is_list, kinds)) else "these fields"
        raise InputError(f"The column {name!r} holds {what} in only some of the files.")
    if each_is(pa.types.is_floating, is_exact) and not each_is(is_exact):
        exact = filter(is_exact, kinds)
        return pa.float64() if all(_fits_float(kind, largest) for kind in exact) else cells.TEXT
    if each_is(pa.types.is_integer) and (pa.uint64() not in kinds or largest() < 2**63):
        return pa.int64()
    if each_is(pa.types.is_unsigned_integer):
        return pa.uint64()
    if each_is(is_exact):
        scale = max(getattr(kind, "scale", 0) for kind in kinds)
        digits = scale + max(getattr(k, "precision", 20) - getattr(k, "scale", 0) for k in kinds)
        return pa.decimal128(digits, scale) if digits <= 38 else cells.TEXT
    unit = max((getattr(kind, "unit", "s") for kind in kinds), key=_UNITS.index)
    if each_is(pa.types.is_date):
        return pa.date32()
    if each_is(pa.types.is_timestamp, pa.types.is_date):
        zones = {getattr(kind, "tz", None) for kind in kinds}
        return pa.timestamp(unit, zones.pop() if len(zones) == 1 else "UTC")
    if each_is(pa.types.is_duration):
        return pa.duration(unit)
    if each_is(pa.types.is_time):
        return pa.time64("ns" if unit == "ns" else "us")
    return cells.TEXT


def is_exact(kind: pa.DataType) -> bool:
    """Whether a type is of integers or decimals."""
    return bool(pa.types.is_integer(kind) or pa.types.is_decimal(kind))


def _fits_float(kind: pa.DataType, largest: Callable[[], float]) -> bool:
    """Whether each value of an exact type would come back the same from a float64."""
    if pa.types.is_integer(kind):
        return kind.bit_width <= 32 or largest() <= 2**53
    return bool(kind.precision <= _FLOAT_DIGITS or largest() < 10 ** (_FLOAT_DIGITS - kind.scale))


def needs_respelling(stored: Collection[pa.DataType]) -> bool:
    """Whether text beside these types stands for numbers or times, which have many spellings."""
    kinds = (cells.plain_type(kind) for kind in stored)
    return any(_has_spellings(kind.value_type if cells.is_list(kind) else kind) for kind in kinds)


def convert(name: str, column: pa.Array, kind: pa.DataType) -> pa.Array:
    """Convert a column to the type that `common_type` gave. Text is respelled."""
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    column = cells.plain(column)
    if cells.is_list(kind):
        offsets, values = cells.unpack(column)
        values = convert(name, values, kind.value_type)
        return pa.LargeListArray.from_arrays(arrow.column(offsets), values, mask=column.is_null())
    try:
        if kind == cells.TEXT:
            return as_text(column)
        # A float32 0.1 is not the double 0.10000000149, and Arrow may round a decimal wrongly.
        if kind == pa.float64() and (
            column.type == pa.float32() or pa.types.is_decimal(column.type)
        ):
            column = column.cast(cells.TEXT)
        return column.cast(kind)
    except pa.ArrowException as error:
        raise InputError(
            f"The files store {name!r} in different types, and {kind} does not hold them all: "
            f"{str(error).rstrip('.')}. Save them with one type."
        ) from None


def _has_spellings(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_temporal)
    return any(test(kind) for test in tests)


def as_text(column: pa.Array) -> pa.Array:
    """A plain column as text, with one spelling for each number and time."""
    if pa.types.is_integer(column.type) or column.type == pa.large_binary():
        return column.cast(cells.TEXT)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))  # This leaves it in UTC.
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), pa.scalar(None, column.type), column)
        column = arrow.without_negative_zero(column)
    encoded = column.cast(cells.TEXT).dictionary_encode()
    text = encoded.dictionary
    if (has_exponent := pc.match_substring_regex(text, _EXPONENT)).true_count:
        written_out = [f"{Decimal(each):f}" for each in text.filter(has_exponent).to_pylist()]
        text = pc.replace_with_mask(text, has_exponent, arrow.text(written_out))
    for pattern, replacement in ((_ZEROS_OF_NUMBER, r"\1\2"), *_BARE_TIME):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text.take(encoded.indices)
