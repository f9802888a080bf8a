"""PFP's step 5 for itemsets, aggregating: records, in F-list order, as batches of Arrow rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from longtail.engine.base import Block, Run, Store, TaskQueue
from longtail.engine.limits import ResultLimit
from longtail.engine.listing import list_rows
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs, Ragged
from longtail.kernels.jit import kernel
from longtail.kernels.simd import LANES
from longtail.patterns.pfp.groups import in_order
from longtail.patterns.results import expansion, records
from longtail.patterns.results.item_names import ItemNames
from longtail.patterns.results.records import Extent, Records, Search
from longtail.tables.writing.destination import Batches, Destination

#: A row's offset, count and support.
ROW_BYTES = 20
_LARGEST_BATCH = 16 << 20
#: So many items are listed in less time than it takes to share them among threads.
_FEW_ITEMS = 1 << 18


class StoredRecords(NamedTuple):
    """A block of records in the run's store, and the size of what it stands for."""

    records: Block[Records]
    extent: Extent


@dataclass(frozen=True)
class RecordCollector:
    """Stores records, as long as the itemsets that they stand for are within the limit."""

    store: Store
    search: Search
    limit: ResultLimit
    #: About how many bytes an item takes in the result.
    item_bytes: float = 0

    def __call__(self, found: Iterable[Records]) -> list[StoredRecords]:
        """Store the blocks that stand for any wanted itemset. This runs in the mining task."""
        kept: list[StoredRecords] = []
        for part in found:
            self.store.check()
            if (extent := records.measure(part, self.search)).itemsets:
                kept.append(StoredRecords(self.store.put(part), extent))
                self.check(kept)
        return kept

    def gather(
        self, groups: Iterable[tuple[range, list[StoredRecords]]]
    ) -> list[tuple[range, list[StoredRecords]]]:
        """Put the groups in order, and stop as soon as they pass the limit together."""
        found, so_far = [], list[StoredRecords]()
        for group in groups:
            found.append(group)
            so_far += group[1]
            self.check(so_far)
        return in_order(found)

    def check(self, kept: list[StoredRecords]) -> None:
        """Refuse a result whose rows or bytes would pass the limit."""
        itemsets = sum(each.extent.itemsets for each in kept)
        items = sum(each.extent.items for each in kept)
        self.limit.check(itemsets, itemsets * ROW_BYTES + items * self.item_bytes)


class ItemsetSlice(NamedTuple):
    """Of the itemsets that a block of records stands for, `rows` from number `first`."""

    kept: StoredRecords
    first: int
    rows: int

    def expand(
        self, search: Search, codes: Array, dtype: DTypeLike = np.int32
    ) -> tuple[Ragged, Longs]:
        """The itemsets, with 32-bit offsets and each item's entry in `codes`, and their counts."""
        extent = self.kept.extent
        offsets, counts = arrow.empty(self.rows + 1, np.int32), arrow.empty(self.rows, np.int64)
        values = arrow.empty(min(int(extent.items), self.rows * extent.longest) + LANES, dtype)
        expansion.expand(
            self.kept.records.get(), search, self.first, codes, offsets, values, counts
        )
        return Ragged(offsets, values[: offsets[-1]]), counts


def cut_slices(
    run: Run, kept: Iterable[StoredRecords], most_items: int, row_bytes: Callable[[float], float]
) -> list[ItemsetSlice]:
    """Cut the itemsets into tasks, each with at most `most_items` items.

    `row_bytes` gives the bytes that an itemset of some size will take in the result.
    """
    batch_bytes = min(max(run.task_memory // 8, 1 << 16), _LARGEST_BATCH)
    found = []
    for each in kept:
        itemsets, items, longest = each.extent
        step = max(1, min(int(batch_bytes / row_bytes(items / itemsets)), most_items // longest))
        rows = int(itemsets)
        found += [
            ItemsetSlice(each, first, min(step, rows - first)) for first in range(0, rows, step)
        ]
    return found


def list_itemsets(
    run: Run,
    destination: Destination,
    kept: list[StoredRecords],
    search: Search,
    names: ItemNames,
    total: int,
) -> Batches:
    """Yield an empty batch, and then all the itemsets. The list is emptied."""
    empty_batch = itemset_batch(
        pa.nulls(0, names.type), np.zeros(1, np.int32), np.empty(0, np.int64), total
    )
    if len(kept) > 1 and sum(each.extent.items for each in kept) <= _FEW_ITEMS:
        kept[:] = [_joined(run.store, kept)]
    tasks = cut_slices(
        run, TaskQueue(kept), names.most, lambda size: ROW_BYTES + names.width * size
    )
    list_slice = partial(_list, search, names, total)
    return list_rows(run, destination, empty_batch, list_slice, TaskQueue(tasks))


def _joined(store: Store, kept: list[StoredRecords]) -> StoredRecords:
    """Several blocks as one. That is valid, since the first record of each shares nothing."""
    parts = [each.records.get() for each in kept]
    joined = Records(
        np.concatenate([part.records.view(np.uint8) for part in parts]).view(records.RECORD),
        np.concatenate([part.entries for part in parts]),
    )
    itemsets, items, longest = zip(*(each.extent for each in kept), strict=True)
    return StoredRecords(store.put(joined), Extent(sum(itemsets), sum(items), max(longest)))


def itemset_batch(items: pa.Array, offsets: Array, counts: Longs, total: int) -> pa.RecordBatch:
    """Make the columns `items`, `count` and `support`. `total` is the number of baskets."""
    support = arrow.empty(len(counts), np.float64)
    _divide(counts, total, support)
    columns = [arrow.list_column(offsets, items), arrow.column(counts), arrow.column(support)]
    return pa.RecordBatch.from_arrays(columns, ["items", "count", "support"])


@kernel
def _divide(counts: Longs, total: int, support: Array) -> None:
    for row in range(len(counts)):
        support[row] = counts[row] / total


def _list(search: Search, names: ItemNames, total: int, part: ItemsetSlice) -> list[pa.RecordBatch]:
    (offsets, codes), counts = part.expand(search, names.codes, names.dtype)
    return [itemset_batch(names.decode(codes), offsets, counts, total)]
