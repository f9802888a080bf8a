"""The exact top K patterns of every item, and its related items, as a job on the engine."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from longtail.baskets.catalog import Catalog, make_catalog
from longtail.baskets.grouping import Baskets
from longtail.baskets.roles import Roles
from longtail.engine.base import Block, Run, Store, TaskQueue
from longtail.engine.limits import ResultLimit
from longtail.engine.listing import list_rows, start_run
from longtail.errors import one_of, whole_number
from longtail.kernels import arrow
from longtail.kernels.arrays import Ids, Longs, Ragged
from longtail.patterns.empty_results import BasketSummary
from longtail.patterns.job import BasketJob, BasketKeywords, GroupCount, MaxBasket, open_job
from longtail.patterns.per_item import indexing
from longtail.patterns.per_item.indexing import BasketIndex
from longtail.patterns.per_item.neighbourhoods import PATTERN, Neighbourhoods, mine_items
from longtail.patterns.per_item.partners import RELATED, Criteria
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
from longtail.patterns.results.item_names import ItemNames
from longtail.patterns.thresholds import Threshold
from longtail.signatures import Result, miner
from longtail.tables.notes import explain_if_empty
from longtail.tables.spark import takes_spark
from longtail.tables.writing.destination import Batches

#: An item costs as much as counting this many partners, even if it has none.
_ITEM_COST = 100
#: Each basket of a shard also has a vote, a user and a row of a table, and most baskets are short.
_BYTES_PER_ID = 32


@miner
@takes_spark
def top_patterns(
    source: Any,
    k: int = 50,
    *,
    min_count: int = 2,
    kind: str = "closed",
    max_basket: MaxBasket = None,
    groups: GroupCount = None,
    **options: Unpack[BasketKeywords],
) -> Result:
    """Find the `k` most frequent patterns that hold each item.

    Args:
        source: Baskets, in any of the forms that `itemsets` takes.
        k: How many patterns to keep for each item. Its own smallest pattern is one of them.
        min_count: The fewest baskets that a pattern may be in.
        kind: "closed" for patterns that no item can join without lowering the count, or "all".

    Returns:
        The columns `item`, `items` and `count`: by item, then by count, size and items.

    Example:
        >>> baskets = [["tea", "milk"], ["tea", "milk"], ["tea"]]
        >>> for row in lt.top_patterns(baskets, k=2).to_pylist():
        ...     print(row)
        {'item': 'milk', 'items': ['milk', 'tea'], 'count': 2}
        {'item': 'tea', 'items': ['tea'], 'count': 3}
        {'item': 'tea', 'items': ['milk', 'tea'], 'count': 2}
    """
    one_of("kind", kind, ("closed", "all"))
    k, min_count = whole_number("k", k), whole_number("min_count", min_count)
    criteria = Criteria(k, related=0, closed=kind == "closed", min_count=min_count, min_users=0)
    groups = None if groups is None else whole_number("groups", groups)
    job = open_job(source, options, max_basket=max_basket)
    batches = job.blaming_large_baskets(_batches(job, criteria, groups), Threshold(min_count))
    return job.destination.deliver(batches)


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


def _batches(job: BasketJob, criteria: Criteria, groups: int | None) -> Batches:
    with start_run(job.engine, job.destination, job="patterns") as run:
        gathered = job.gather(run)
        summary = BasketSummary.of(gathered)
        catalog = make_catalog(
            gathered.vocabulary.items, gathered.counts, gathered.counts >= criteria.min_count
        )
        names = ItemNames(catalog.items)
        limit = ResultLimit.of(
            "patterns", "Lower -k or raise --min-count", run.memory, job.destination
        )
        blocks = mine_neighbourhoods(
            run,
            gathered.blocks,
            catalog,
            job.roles,
            criteria,
            limit,
            voting=Voting,
            groups=groups,
            item_bytes=names.width,
        )
        empty = _as_batch(
            names, Neighbourhoods(np.empty(0, RELATED), np.empty(0, PATTERN), Ragged.empty())
        )
        explain = partial(
            summary.why_none,
            "patterns",
            min_count=criteria.min_count,
            option="--min-count",
            needs_pairs=True,
            otherwise="no two items are together as often as --min-count asks. Lower it.",
        )
        rows = list_rows(run, job.destination, empty, partial(_list, names), list(blocks))
        yield from explain_if_empty(rows, explain)


def _list(names: ItemNames, block: Block[Neighbourhoods]) -> list[pa.RecordBatch]:
    return [_as_batch(names, block.get())]


def _as_batch(names: ItemNames, found: Neighbourhoods) -> pa.RecordBatch:
    columns = {"item": names.of(found.patterns["item"]), "items": names.lists(found.members)}
    return pa.record_batch(columns | {"count": arrow.column(found.patterns["count"])})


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
