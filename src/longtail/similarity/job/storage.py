"""Where the strings of a join are kept, so that a task can fetch those that it compares.

On one machine they are a single value that all tasks share. On a cluster each split's strings stay
in the store, sorted by length, and the driver knows only how many there are of each length.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from longtail.engine.base import Block, ByteBlock, Store
from longtail.kernels.arrays import NO_IDS, Array, Bytes, Longs
from longtail.kernels.simd import LANES
from longtail.similarity.strings.partitions import EncodedColumn, Strings, make_partitions, narrow


@dataclass(frozen=True)
class SharedStrings:
    """All the strings of a column, as one value that every task can read."""

    strings: Block[Strings]
    partitions: Array
    rows: int

    @classmethod
    def of(cls, store: Store, column: EncodedColumn) -> "SharedStrings":
        return cls(store.share(column.strings), column.partitions, column.rows)

    def between(self, first: int, stop: int) -> "SharedStrings":
        """Keep only the strings of the rows from `first` to `stop`."""
        rows = self.strings.get().rows
        cuts = np.array(
            [
                low + np.searchsorted(rows[low:high], [first, stop])
                for _, low, high, *_ in self.partitions.tolist()
            ]
        )
        partitions = narrow(self.partitions, *cuts.reshape(-1, 2).T)
        is_filled = partitions["first"] < partitions["stop"]
        return SharedStrings(self.strings, partitions[is_filled], self.rows)


class SplitStrings(NamedTuple):
    """The strings of one split of the input, stored so that any range can be fetched."""

    symbols: ByteBlock
    rows: ByteBlock
    partitions: Array

    @classmethod
    def of(cls, store: Store, column: EncodedColumn) -> "SplitStrings":
        symbols, rows = (store.put_bytes(each.view(np.uint8)) for each in column.strings[:2])
        return cls(symbols, rows, column.partitions)


@dataclass(frozen=True)
class DistributedStrings:
    """The strings of a column, left with their splits.

    Its partitions are those that the splits would have if they were merged, in the order of rows.
    """

    splits: list[SplitStrings]
    partitions: Array
    rows: int
    dtype: str
    #: For each partition, the position at which each split's strings start in it, and then its end.
    bounds: Longs

    @classmethod
    def of(cls, splits: list[SplitStrings], rows: int, dtype: str) -> "DistributedStrings":
        owned = [split.partitions["length"] for split in splits]
        lengths = np.unique(np.concatenate([np.empty(0, np.int64), *owned]))
        sizes = np.zeros((len(lengths), len(splits) + 1), np.int64)
        for at, (_, _, own) in enumerate(splits, 1):
            sizes[np.searchsorted(lengths, own["length"]), at] = own["stop"] - own["first"]
        bounds = sizes.cumsum().reshape(sizes.shape)
        partitions = make_partitions(lengths, sizes.sum(axis=1))
        return cls(splits, partitions, rows, dtype, bounds)

    def fetch(self, partitions: Array) -> tuple[Strings, Array]:
        """Fetch the strings of some partitions. Also return those partitions, as they lie in them.

        The gaps between the partitions are never touched, and so take no memory.
        """
        moved = partitions.copy()
        for field, base in (("first", "first"), ("stop", "first"), ("start", "start")):
            moved[field] -= partitions[base].min()
        ends = moved["start"] + (moved["stop"] - moved["first"]) * moved["length"]
        symbols = np.empty(ends.max() + LANES, self.dtype)
        rows = np.empty(moved["stop"].max(), np.uint32)
        for partition, (_, first, _, _, start, _) in zip(partitions, moved.tolist(), strict=True):
            for some_symbols, some_rows in self._pieces(partition):
                start = _append_bytes(some_symbols, symbols, start)
                first = _append_bytes(some_rows, rows, first)
        return Strings(symbols, rows, NO_IDS), moved

    def _pieces(self, partition: Array) -> Iterator[tuple[Bytes, Bytes]]:
        """Yield the symbols and rows of a partition, a split at a time."""
        length, width = int(partition["length"]), np.dtype(self.dtype).itemsize
        bounds = self.bounds[np.searchsorted(self.partitions["length"], length)]
        wanted = bounds.clip(partition["first"], partition["stop"])
        for at in np.flatnonzero(np.diff(wanted)).tolist():
            symbols, rows, partitions = self.splits[at]
            own = partitions[np.searchsorted(partitions["length"], length)]
            places = wanted[at : at + 2] - bounds[at]
            yield (
                symbols.get(*((own["start"] + places * length) * width).tolist()),
                rows.get(*((own["first"] + places) * 4).tolist()),
            )


StoredStrings = SharedStrings | DistributedStrings


def _append_bytes(data: Bytes, array: Array, start: int) -> int:
    """Copy bytes into an array, and return the position after them."""
    stop = start + len(data) // array.itemsize
    array[start:stop].view(np.uint8)[:] = data
    return stop
