"""The array types that kernels take, and what can be done with them without the compiler."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Bytes = NDArray[np.uint8]
Ids = NDArray[np.uint32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]

NO_ID = 0xFFFF_FFFF
NO_IDS: Ids = np.empty(0, np.uint32)


class Ragged(NamedTuple):
    """Rows of any length: row `i` is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Longs
    values: Array

    @classmethod
    def empty(cls, dtype: DTypeLike = np.uint32) -> "Ragged":
        return cls(np.zeros(1, np.int64), np.empty(0, dtype))

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Longs:
        return self.offsets[1:] - self.offsets[:-1]

    def leading(self, values: int, rows: int | None = None) -> "Ragged":
        """Keep the first `values` of each row, and if `rows` is given, only that many rows."""
        lengths = np.minimum(np.diff(self.offsets[: None if rows is None else rows + 1]), values)
        places = spans(self.offsets[: len(lengths)], lengths)
        return Ragged(offsets_of(lengths), self.values[places])


def offsets_of(lengths: Array) -> Longs:
    """Return the offsets of rows with these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(starts: Array, lengths: Array) -> Longs:
    """Concatenated ranges: starts `[5, 0]` with lengths `[2, 3]` give `[5, 6, 0, 1, 2]`."""
    positions: Longs = (starts - lengths.cumsum(dtype=np.int64) + lengths).repeat(lengths)
    positions += np.arange(len(positions))
    return positions


def among(values: Array, ordered: Array) -> Flags:
    """`np.isin` for a sorted second array, without its fixed cost."""
    if not len(ordered):
        return np.zeros(len(values), np.bool_)
    return np.equal(ordered.take(ordered.searchsorted(values), mode="clip"), values)


def run_starts(ordered: Array) -> Longs:
    """Where each run of equal values starts."""
    is_first = np.empty(len(ordered), np.bool_)
    is_first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return is_first.nonzero()[0]


def distinct(values: Array) -> Array:
    """`np.unique`, which since NumPy 2.3 hashes, at several times the cost of this."""
    ordered = np.sort(values)
    return ordered.take(run_starts(ordered))


def copy_records(array: Array) -> Array:
    """Return a copy, made as bytes, since NumPy copies records a field at a time."""
    return array.view(np.uint8).copy().view(array.dtype)


def grow_array(array: Array, used: int, needed: int) -> Array:
    """Return an array of at least `needed` cells that starts with `array[:used]`."""
    if needed <= len(array):
        return array
    larger = np.empty(max(needed, 2 * len(array)), array.dtype)
    larger[:used].view(np.uint8)[:] = array[:used].view(np.uint8)
    return larger
