"""Property indexes.

A property is encoded as numbers that sort as its values do. Any test of it against a constant, such
as `name >= 'b'` or `name STARTS WITH 'b'`, is then a range of numbers, so one FLASH kernel serves
all tests.
"""

import bisect
import functools
import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.query.values.columns import BOOLEAN, FLOAT, INTEGER, TEXT
from longtail.graph.query.values.objects import INT64_MAX, INT64_MIN, is_number
from longtail.graph.query.values.temporal import arrays as temporal
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Bytes, Longs
from longtail.kernels.routines import call, routine

#: The least and the greatest number that pass.
Range = tuple[Any, Any]
#: How many elements are sampled to estimate what share of them passes a test.
_SAMPLE, _GOLDEN = 2048, (math.sqrt(5) - 1) / 2
#: Seeking more texts than this is worth loading compiled code for.
_MANY_TEXTS = 200


class SortKeys:
    """One property as an order-preserving number, its key, for each vertex or edge.

    Integers, floats and booleans are their own keys. So are the ticks of dates and times. A text is
    its position in `values`, the sorted distinct texts. Null is as in FLASH, the least integer or
    NaN, and is in no range.
    """

    def __init__(self, numbers: Array, kind: pa.DataType, values: pa.Array | None = None) -> None:
        self.numbers, self.kind, self._values = numbers, kind, values
        self.array = arrow.column(numbers)
        self._is_float, self._is_flag = kind == FLOAT, kind == BOOLEAN
        self._is_integer = kind == INTEGER
        self._temporal = temporal.kind_in(kind)

    @classmethod
    def of(cls, column: pa.Array, *, is_ascending: bool) -> "SortKeys | None":
        """Encode a column. None if its type has no such keys, or a value would pass for null."""
        kind, values = column.type, None
        if kind == TEXT and is_ascending:
            return cls(np.arange(len(column)), kind, column)
        if temporal.sorts_by_ticks(kind):
            ticks = temporal.integers_in(temporal.main_part(column))
            return cls(np.where(arrow.flags(column.is_null()), INT64_MIN, ticks), kind)
        if kind == TEXT:
            encoded = column.dictionary_encode()
            order = pc.sort_indices(encoded.dictionary)
            values = encoded.dictionary.take(order)
            # Sorting a permutation inverts it, which gives each distinct value's rank.
            column = pc.sort_indices(order).take(encoded.indices)
        elif kind not in (INTEGER, FLOAT, BOOLEAN):
            return None
        wide, dtype, null = (FLOAT, float, np.nan) if kind == FLOAT else (INTEGER, int, INT64_MIN)
        numbers = arrow.numbers(column.cast(wide), dtype)
        if kind == INTEGER and pc.min(column).as_py() == INT64_MIN:
            return None
        if column.null_count:
            numbers = np.where(arrow.flags(column.is_null()), null, numbers)
        return cls(numbers, kind, values)

    def range_of(self, sign: str, value: Any) -> Range | None:
        """The keys of the elements for which `property sign value` holds.

        An empty range has its least above its greatest. None if the value is of another type.
        """
        if sign == "=" and type(value) is int and self._is_integer and abs(value) <= INT64_MAX:
            return value, value
        if (nearest := self._nearest(sign, value)) is None:
            return None
        below, first, last, above = nearest
        least, most = (-math.inf, math.inf) if self._is_float else (INT64_MIN + 1, INT64_MAX)
        if sign == "starts_with":
            if self.kind != TEXT:
                return None
            # UTF-8 has no byte 0xFF, so this sorts just after every text with the prefix.
            beyond, places = value.encode() + b"\xff", range(len(self._values or ()))
            return first, bisect.bisect_left(places, beyond, key=self._value_at) - 1
        ranges = {"=": (first, last), "<": (least, below), "<=": (least, last)}
        low, high = (ranges | {">": (above, most), ">=": (first, most)})[sign]
        low, high = max(low, least), min(high, most)
        return (low, high) if low <= high else (most, least)

    def _nearest(self, sign: str, value: Any) -> tuple[Any, ...] | None:
        """The keys round a value: last below, first not below, last not above, first above."""
        if self._values is not None:
            if type(value) is not str:
                return None
            sought = value.encode()
            first = bisect.bisect_left(range(len(self._values)), sought, key=self._value_at)
            last = first - (first == len(self._values) or self._value_at(first) != sought)
        elif self._temporal:
            is_own = type(value) is self._temporal
            nanos = temporal.nanos_of(value, is_equality=sign == "=") if is_own else None
            if nanos is None:
                return None
            last, rest = divmod(nanos, temporal.tick_of(self.kind))
            first = last + (rest > 0)
        elif (
            not (type(value) is bool if self._is_flag else is_number(value))
            or not math.isfinite(value)
            or (self._is_float and float(value) != value)
        ):
            return None
        elif self._is_float:
            value = float(value)
            return math.nextafter(value, -math.inf), value, value, math.nextafter(value, math.inf)
        else:
            first, last = math.ceil(value), math.floor(value)
        return first - 1, first, last, last + 1

    @functools.cached_property
    def _value_at(self) -> Callable[[int], Any]:
        """A getter of `values` as bytes, which are quicker than texts, and sort alike."""
        offsets, data = (each.data for each in arrow.as_bytes(self._values))
        return lambda at: data[offsets[at] : offsets[at + 1]].tobytes()

    @functools.cached_property
    def _sample(self) -> list[Any]:
        """The keys of some elements, ascending. Null is the least, also among floats."""
        numbers = self.numbers
        if len(numbers) > _SAMPLE:
            # Multiples of the golden ratio spread evenly, and follow no period that keys may have.
            numbers = numbers[(np.arange(_SAMPLE) * _GOLDEN % 1 * len(numbers)).astype(np.int64)]
        numbers = np.where(numbers == numbers, numbers, -math.inf) if self._is_float else numbers
        return np.sort(numbers).tolist()  # type: ignore[no-any-return]

    @functools.cached_property
    def _extremes(self) -> Range:
        return (
            (self.numbers.min().item(), self.numbers.max().item()) if len(self.numbers) else (0, 0)
        )

    @functools.cached_property
    def greatest_size(self) -> int:
        """The greatest absolute value among keys that are integers."""
        return int(np.abs(self.numbers).max(initial=0))  # Null's wraps around, to below zero.

    @functools.cached_property
    def equality_share(self) -> float:
        """Estimate the chance that two random elements have the same value."""
        counts = Counter(self._sample[bisect.bisect_right(self._sample, INT64_MIN) :]).values()
        pairs = sum(each * (each - 1) for each in counts) / max(len(self._sample), 1) ** 2
        return max(pairs, 1 / max(len(self.numbers), 1))

    def share(self, low: Any, high: Any) -> float:
        """Estimate the share of the elements whose keys are in a range: its selectivity."""
        low = max(low, INT64_MIN + 1)
        hits = bisect.bisect_right(self._sample, high) - bisect.bisect_left(self._sample, low)
        if hits > 1 or (hits == 1 and low < high):
            return hits / len(self._sample)
        # The range is too rare for the sample to measure.
        return min(self.equality_share, 1 / _SAMPLE) if low >= high else 0.5 / _SAMPLE

    def covers(self, low: Any, high: Any) -> bool:
        """Whether every element's key is in the range, so that the test can be dropped."""
        return bool(low <= self._extremes[0] and self._extremes[1] <= high)

    @functools.cached_property
    def index(self) -> tuple[Longs, Array]:
        """The elements in the order of their keys, and those keys."""
        order = np.argsort(self.numbers, kind="stable")
        return order, self.numbers[order]

    def holders(self, low: Any, high: Any) -> Longs:
        """The elements whose keys are in a range, in the order of their keys."""
        order, keys = self.index
        return order[keys.searchsorted(low) : keys.searchsorted(high, "right")]

    def keys_of(self, values: pa.Array) -> tuple[Longs, Longs]:
        """Which of these integers or texts an element may have, by position, and their keys."""
        if self.kind == TEXT:
            keys, sought = np.empty(len(values), np.int64), arrow.as_bytes(values)
            is_large = len(values) > _MANY_TEXTS
            call(_find_texts, is_large, *arrow.as_bytes(self._values), *sought, keys)
        else:
            keys = arrow.numbers(values, np.int64)
        rows = np.flatnonzero((keys > INT64_MIN) & arrow.flags(values.is_valid()))
        return rows, keys[rows]


@routine
def _find_texts(
    offsets: Longs, data: Bytes, sought_offsets: Longs, sought: Bytes, places: Longs
) -> None:
    """Binary search for texts among ascending ones. `places` gets each one's place, or null."""
    for row in range(len(places)):
        first, size = sought_offsets[row], sought_offsets[row + 1] - sought_offsets[row]
        low, high, places[row] = 0, len(offsets) - 1, INT64_MIN
        while low < high:
            middle = (low + high) // 2
            start, length, at = offsets[middle], offsets[middle + 1] - offsets[middle], 0
            while at < min(size, length) and data[start + at] == sought[first + at]:
                at += 1
            if at == size and at == length:
                places[row] = middle
                break
            if at == length or (at < size and data[start + at] < sought[first + at]):
                low = middle + 1
            else:
                high = middle
