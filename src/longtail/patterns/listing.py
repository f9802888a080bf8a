"""PFP's last step for itemsets: records, in the order of the F-list, as batches of Arrow rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine.base import Block, Run, Store
from longtail.kernels import arrow
from longtail.patterns import records
from longtail.patterns.limits import Limit
from longtail.patterns.names import Names
from longtail.patterns.records import Extent, Records, Sizes

#: A row's offset, count and support.
_ROW_BYTES = 20
_LARGEST_BATCH = 16 << 20


class Kept(NamedTuple):
    records: Block[Records]
    extent: Extent


@dataclass(frozen=True)
class Keeper:
    """Stores records, as long as the itemsets that they stand for are within the limit."""

    store: Store
    sizes: Sizes
    limit: Limit
    item_bytes: float

    def __call__(self, found: Iterator[Records]) -> list[Kept]:
        kept: list[Kept] = []
        for part in found:
            self.store.check()
            if (extent := records.measure(part, self.sizes)).itemsets:
                kept.append(Kept(self.store.put(part), extent))
                self._check(kept)
        return kept

    def in_order(self, groups: Iterable[tuple[int, list[Kept]]]) -> list[Kept]:
        found: dict[int, list[Kept]] = {}
        so_far: list[Kept] = []
        for position, kept in groups:
            found[position] = kept
            so_far += kept
            self._check(so_far)
        return [kept for position in sorted(found) for kept in found[position]]

    def _check(self, kept: list[Kept]) -> None:
        itemsets = sum(each.extent.itemsets for each in kept)
        items = sum(each.extent.items for each in kept)
        self.limit.check(itemsets, itemsets * _ROW_BYTES + items * self.item_bytes)


class _Slice(NamedTuple):
    kept: Kept
    first: int
    rows: int


def list_itemsets(
    run: Run, kept: list[Kept], sizes: Sizes, names: Names, total: int
) -> Iterator[pa.RecordBatch]:
    """Yield an empty batch, and then all the itemsets."""
    yield itemset_batch(names.items[:0], np.zeros(1, np.int32), np.empty(0, np.int64), total)
    batch_bytes = min(max(run.task_memory // 8, 1 << 12), _LARGEST_BATCH)
    slices = []
    for each in kept:
        itemsets, items, longest = each.extent
        row_bytes = _ROW_BYTES + names.width * items / itemsets
        step = max(1, min(int(batch_bytes / row_bytes), names.most // longest))
        slices += [
            _Slice(each, first, min(step, int(itemsets) - first))
            for first in range(0, int(itemsets), step)
        ]
    kept.clear()
    yield from run.stream("Listing", partial(_list, sizes, names, total), slices)


def itemset_batch(
    items: pa.Array, offsets: np.ndarray, counts: np.ndarray, total: int
) -> pa.RecordBatch:
    support = np.divide(counts, total, out=arrow.empty(len(counts), np.float64))
    columns = [arrow.list_column(offsets, items), arrow.column(counts), arrow.column(support)]
    return pa.RecordBatch.from_arrays(columns, ["items", "count", "support"])


def _list(sizes: Sizes, names: Names, total: int, part: _Slice) -> pa.RecordBatch:
    extent = part.kept.extent
    offsets, counts = arrow.empty(part.rows + 1, np.int32), arrow.empty(part.rows, np.int64)
    codes = arrow.empty(min(int(extent.items), part.rows * extent.longest) + 1, names.codes.dtype)
    records.expand(part.kept.records.get(), sizes, part.first, names.codes, offsets, codes, counts)
    return itemset_batch(names.decode(codes[: offsets[-1]]), offsets, counts, total)
