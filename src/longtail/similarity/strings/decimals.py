"""Numbers and times as whole multiples of a power of ten, in which differences are exact."""

import sys
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs

#: Below this size, a value plus the difference of two others fits in a word.
_WORD_SIZED, _WORD_DIGITS = 1 << 61, 18
#: By byte: whether a numeral that has it is no plain integer.
_SPECIAL = np.isin(np.arange(256), list(b".eE+"))
_PARTS = r"^(?P<sign>[+-]?)0*(?P<whole>\d*)\.?(?P<fraction>\d*)[eE]?\+?(?P<exponent>-?\d*)$"


class Decimals(NamedTuple):
    """The numbers `units` ÷ 10 to the `scale`. Units are int64, or if need be Python's integers."""

    units: Array
    scale: int

    @classmethod
    def of(cls, column: pa.Array) -> "Decimals":
        """Read durations as seconds, or else numerals such as `-1.5e3`. A null becomes 0."""
        if pa.types.is_duration(column.type):
            units = arrow.numbers(column, np.int64) * arrow.flags(column.is_valid())
            return cls(_widened(units, 1), {"us": 6, "ns": 9}[column.type.unit])
        column = column.fill_null(_text("0"))
        is_short = _lengths(column).max(initial=0) <= _WORD_DIGITS
        if is_short and not _SPECIAL[arrow.as_bytes(column).values].any():
            return cls(arrow.numbers(column.cast(pa.int64()), np.int64), 0)
        parts = pc.extract_regex(column, _PARTS)
        signs, whole, fraction, exponents = (parts.field(at) for at in range(4))
        digits = pc.binary_join_element_wise(_text("0"), whole, fraction, _text(""))
        places = _lengths(fraction)
        if (has_exponent := _lengths(exponents) > 0).any():
            given = exponents.filter(arrow.mask(has_exponent)).cast(pa.int64())
            places[has_exponent] -= arrow.numbers(given, np.int64)
        scale = int(places.max(initial=0))
        zeros = scale - places
        if (_lengths(digits) - 1 + zeros).max(initial=0) <= _WORD_DIGITS:
            units = arrow.numbers(digits.cast(pa.int64()), np.int64) * 10**zeros
        else:
            powers = np.array([10**power for power in range(zeros.max() + 1)], object)
            units = np.array(list(map(int, digits.to_pylist())), object) * powers[zeros]
        return cls(np.where(arrow.flags(pc.equal(signs, _text("-"))), -units, units), scale)

    def take(self, rows: Longs) -> "Decimals":
        return Decimals(self.units[rows], self.scale)

    def at_scale(self, scale: int) -> Array:
        """The units at a scale that is no lower than their own."""
        factor: int = 10 ** (scale - self.scale)
        return self.units if factor == 1 else _widened(self.units, factor) * factor

    def apart_from(self, others: "Decimals") -> "Decimals":
        """The distance of each number from its counterpart."""
        scale = max(self.scale, others.scale)
        return Decimals(np.abs(self.at_scale(scale) - others.at_scale(scale)), scale)

    def as_floats(self) -> Array:
        """The nearest float to each number, none of which is negative."""
        units, divisor = self.units, 10**self.scale
        if units.dtype != object and self.scale <= _WORD_DIGITS and units.max(initial=0) < 2**53:
            return np.asarray(units / divisor)
        # Python divides its integers with a single rounding.
        units = np.minimum(
            units.astype(object), np.array(int(sys.float_info.max) * divisor, object)
        )
        return np.asarray(units / np.array(divisor, object), np.float64)


def _widened(units: Array, factor: int) -> Array:
    """The units, in a type that has room for them times `factor`."""
    largest = max(int(units.max(initial=1)), -int(units.min(initial=0)))
    return units if largest * factor < _WORD_SIZED else units.astype(object)


def _text(value: str) -> pa.Scalar:
    return arrow.text([value])[0]


def _lengths(text: pa.Array) -> Longs:
    return arrow.as_bytes(text).lengths
