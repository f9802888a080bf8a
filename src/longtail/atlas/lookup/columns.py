"""Arrays that are read a few values at a time, and the small operations of a look-up on them.

A million Python strings take five times the memory of their column, and making them would keep
every other thread waiting. So values stay in Arrow, and become objects when they are read.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, distinct

#: How many of a sorted column's values are kept as objects, and how many are made at once.
_MOST_SAMPLES, _SAMPLES_AT_ONCE = 1 << 14, 1 << 10


class Column:
    """An Arrow array. `at(position)` is a value as a Python object."""

    def __init__(self, array: pa.Array) -> None:
        self.array, self.at = array, _getter(array)

    def __len__(self) -> int:
        return len(self.array)


class SortedColumn(Column):
    """Values in ascending order. A search starts among evenly spaced samples, at C's speed."""

    def __init__(self, array: pa.Array) -> None:
        super().__init__(array)
        self._places, self._stride = range(len(array)), len(array) // _MOST_SAMPLES + 1
        places = np.arange(0, len(array), self._stride)
        # A tuple, because the garbage collector would walk a list again and again.
        self._samples = tuple(
            value
            for start in range(0, len(places), _SAMPLES_AT_ONCE)
            for value in array.take(arrow.column(places[start:][:_SAMPLES_AT_ONCE])).to_pylist()
        )
        if self._stride == 1:
            self.at = self._samples.__getitem__

    def first_from(self, value: Any) -> int:
        """The position of the first value that is not less than this one."""
        sample = bisect_left(self._samples, value)
        if self._stride == 1 or sample == 0:
            return sample
        stop = min(sample * self._stride, len(self._places))
        return bisect_left(self._places, value, (sample - 1) * self._stride + 1, stop, key=self.at)

    def find(self, value: Any) -> int | None:
        """The position of a value, or None."""
        at = self.first_from(value)
        return at if at < len(self._places) and self.at(at) == value else None


def _getter(array: pa.Array) -> Callable[[int], Any]:
    if array.type not in (pa.string(), arrow.TEXT) or array.null_count or not len(array):
        return lambda at: array[at].as_py()
    _, ends, text = array.buffers()
    # A memoryview is indexed faster than an array.
    offsets = arrow.view(ends, np.int32 if array.type == pa.string() else np.int64)
    starts, data = offsets[array.offset :].data, arrow.view(text).data
    return lambda at: str(data[starts[at] : starts[at + 1]], "utf-8")


def least(values: Array, n: int) -> Array:
    """The `n` least distinct values, without sorting them all."""
    if n and len(values) > 64 * n:
        # The n-th least of a sample is no less than that of the whole.
        sample = distinct(values[:: int((len(values) / n) ** 0.5)])
        if len(sample) >= n:
            values = values[values <= sample[n - 1]]
    return distinct(values)[:n]
