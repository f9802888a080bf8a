"""PFP's F-list, the frequent items by falling count, and the baskets rewritten in its order."""

from functools import partial
from typing import NamedTuple

import numpy as np

from longtail.baskets.catalog import Catalog
from longtail.baskets.grouping import Baskets
from longtail.engine.base import Block, Run, Store, TaskQueue
from longtail.kernels.arrays import NO_ID, Flags, Ids, Longs
from longtail.kernels.interner import intern_rows
from longtail.patterns.pfp.groups import ShardPart, StoredPart, store_part, total_volumes
from longtail.patterns.pfp.sorting import sorted_ranks


class FList(NamedTuple):
    """Item ids, most frequent first, and their counts."""

    ids: Ids
    counts: Longs


class RankedBaskets(NamedTuple):
    """Baskets whose items are ascending ranks on the F-list, each basket with a weight.

    `volume` is, by rank, how many ids are in the item's conditional database.
    """

    f_list: FList
    parts: list[Block[ShardPart]]
    volume: Longs

    @property
    def costs(self) -> Longs:
        """Each item's estimated mining time, which is above zero even for an empty database."""
        return self.volume + 1


def rank_baskets(
    run: Run, blocks: list[Block[Baskets]], catalog: Catalog, on_list: Flags
) -> RankedBaskets:
    """Make the F-list of the catalog's items that are `on_list`, and sort each basket by it.

    The list of blocks is emptied, so that each can be freed once it is read.
    """
    order = np.flatnonzero(on_list)
    order = order[np.argsort(-catalog.counts[order], kind="stable")]
    f_list = FList(order.astype(np.uint32), catalog.counts[order])
    ranks = np.full(len(catalog.ids), NO_ID, np.uint32)
    ranks[catalog.codes[order]] = np.arange(len(order))
    rank = partial(_rank, run.store, run.store.put(ranks), len(order))
    return RankedBaskets(
        f_list, *total_volumes(run.stream("Sorting", rank, TaskQueue(blocks)), len(order))
    )


def _rank(store: Store, ranks: Block[Ids], items: int, block: Block[Baskets]) -> StoredPart:
    """Turn one block's codes into ranks, drop the other items, and merge equal baskets."""
    baskets = block.get()
    ascending = sorted_ranks(baskets.items, ranks.get(), items)
    weights = baskets.weights if len(baskets.weights) else np.ones(ascending.rows, np.int64)
    return store_part(store, merge_equal(ShardPart(ascending, (weights,))), items, prefixes=True)


def merge_equal(part: ShardPart) -> ShardPart:
    """The combiner: equal baskets become one, as they would be one path of an FP-tree."""
    codes, distinct = intern_rows(part.baskets)
    weights = np.zeros(distinct.rows, np.int64)
    np.add.at(weights, codes, part.columns[0])
    return ShardPart(distinct, (weights,))
