"""PFP's steps for each item's top patterns and partners, as tasks on the engine."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from longtail.baskets.catalog import Catalog
from longtail.baskets.grouping import Baskets
from longtail.baskets.roles import Roles
from longtail.engine.base import Block, Run, Store, TaskQueue
from longtail.engine.limits import ResultLimit
from longtail.kernels.arrays import Ids, Longs
from longtail.patterns.per_item import indexing
from longtail.patterns.per_item.indexing import BasketIndex
from longtail.patterns.per_item.neighbourhoods import Neighbourhoods, mine_items
from longtail.patterns.per_item.partners import Criteria
from longtail.patterns.per_item.votes import Voting
from longtail.patterns.pfp.groups import (
    GroupJob,
    ShardPart,
    StoredPart,
    in_order,
    mine_groups,
    store_part,
    total_volumes,
)

#: An item costs as much as counting this many partners, even if it has none.
_ITEM_COST = 100
#: Each basket of a shard also has a vote, a user and a row of a table, and most baskets are short.
_BYTES_PER_ID = 32


def mine_neighbourhoods(
    run: Run,
    baskets: list[Block[Baskets]],
    catalog: Catalog,
    roles: Roles,
    criteria: Criteria,
    limit: ResultLimit,
    *,
    voting: Callable[[], Voting],
    groups: int | None = None,
    item_bytes: float = 0,
) -> Iterator[Block[Neighbourhoods]]:
    """Yield each item's top patterns and related items, in blocks in the order of the items.

    The list of baskets is emptied and indexed at once, and mined when a block is first asked for.

    Args:
        voting: Called only once the baskets are indexed, so it may wait for a task.
        item_bytes: What an item takes in the result, for `limit`.
    """
    items = len(catalog.items)
    arrange = partial(
        _arrange, run.store, run.store.put(catalog.ids), items, bool(roles.item_weight)
    )
    parts, volume = total_volumes(run.stream("Arranging", arrange, TaskQueue(baskets)), items)
    block_size = min(max(run.task_memory // 256, 1 << 10), 1 << 20)
    check = partial(_check, limit, item_bytes)
    mine = partial(_mine, run.store, run.store.put(catalog.counts), criteria, block_size, check)
    build = partial(
        indexing.build_shard, items=items, voting=voting, guests_count=roles.guests_count
    )
    group_job = GroupJob(_no_combiner, build, mine, prefixes=False, bytes_per_id=_BYTES_PER_ID)
    mined = mine_groups(run, group_job, parts, volume, volume + _ITEM_COST, groups)
    return _in_order(mined, check)


def _in_order(
    mined: Iterable[tuple[range, tuple[list[Block[Neighbourhoods]], Longs]]], check: partial[None]
) -> Iterator[Block[Neighbourhoods]]:
    results, total = [], np.zeros(2, np.int64)
    for group, (blocks, sizes) in mined:
        results.append((group, blocks))
        total += sizes
        check(total)
    for _, blocks in in_order(results):
        yield from blocks


def _arrange(
    store: Store, ids: Block[Ids], items: int, is_weighted: bool, block: Block[Baskets]
) -> StoredPart:
    part = indexing.arrange(block.get(), ids.get(), is_weighted=is_weighted)
    return store_part(store, part, items, prefixes=False)


def _no_combiner(part: ShardPart) -> ShardPart:
    """Equal baskets cannot be merged here, since their users and votes may differ."""
    return part


def _check(limit: ResultLimit, item_bytes: float, sizes: Longs) -> None:
    """Hold the limit against `sizes`: the number of patterns, and of the items in them."""
    patterns, items = sizes.tolist()
    limit.check(patterns, patterns * (12 + item_bytes) + items * item_bytes)


def _mine(
    store: Store,
    counts: Block[Longs],
    criteria: Criteria,
    block_size: int,
    check: partial[None],
    shard: BasketIndex,
    items: range,
) -> tuple[list[Block[Neighbourhoods]], Longs]:
    """Return the blocks, and how many patterns and items of patterns they hold."""
    blocks, sizes = [], np.zeros(2, np.int64)
    for found in mine_items(shard, items, counts.get(), criteria, block_size):
        blocks.append(store.put(found))
        sizes += (len(found.patterns), len(found.members.values))
        check(sizes)
    return blocks, sizes
