"""The lists that `evaluate` compares, all in one numbering of the log's items.

Items are numbered from the most frequent in training. Those that only held-out baskets have come
last, so every held-out item has a number, and a list, which may be empty.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.atlas.building import pipeline, ranking
from longtail.atlas.building.blend import Blend
from longtail.atlas.building.merging import MergedLog, choose_storable
from longtail.atlas.building.planning import RankingPlan, start_plan
from longtail.baskets.catalog import Catalog, make_catalog
from longtail.baskets.grouping import Baskets
from longtail.engine.base import Block, Run, Store
from longtail.kernels import arrow
from longtail.kernels.arrays import NO_ID, Flags, Ids, Longs
from longtail.patterns.per_item.partners import Criteria
from longtail.patterns.per_item.votes import Voting
from longtail.tables.values.items import are_targets

#: With no signal, a basket gives each pair the least vote, which is the same for all baskets.
_PLAIN_COUNTS = RankingPlan(Blend(Voting(even=0.0)), None)


class Numbering(NamedTuple):
    #: For each item of the vocabulary its number. A merged spelling has that of its target.
    numbers: Ids
    #: The items of the training baskets, with their numbers for ids.
    seen: Catalog
    #: For each number, its count in training, and whether it is a target. None with no targets.
    counts: Longs
    is_target: Flags | None


class Ranking(NamedTuple):
    name: str
    #: A row of numbers for each number, padded with NO_ID.
    lists: Ids
    #: Which items had a list before any was filled with popular items.
    is_answered: Flags


def number_items(log: MergedLog) -> Numbering:
    items, counts = log.baskets.vocabulary.items, log.baskets.counts
    by_name = make_catalog(items, counts, counts > 0).codes
    seen = by_name[np.argsort(-counts[by_name], kind="stable")]
    order = np.append(seen, np.flatnonzero(counts == 0))
    numbers = np.argsort(order).astype(np.uint32)
    ids = np.where(counts > 0, numbers, NO_ID).astype(np.uint32)
    is_stored = log.ids != NO_ID
    numbers[is_stored] = numbers[log.catalog.codes[log.ids[is_stored]]]
    catalog = Catalog(items.take(arrow.column(seen)), counts[seen], ids, seen)
    is_target = are_targets(items)[order] if log.job.roles.target else None
    return Numbering(numbers, catalog, counts[order], is_target)


def rankings(run: Run, log: MergedLog, numbering: Numbering, n: int) -> Iterator[Ranking]:
    """Yield one at a time, since each has a row for every item."""
    stored = _atlas_lists(run, log, numbering, n)
    yield Ranking("atlas", stored, stored[:, 0] != NO_ID)
    yield _filled("counts", _counted_lists(run, log, numbering, n), numbering, numbering.seen)
    popular = _filled("popularity", np.full_like(stored, NO_ID), numbering, numbering.seen)
    yield popular._replace(is_answered=np.ones(len(stored), np.bool_))
    yield _filled("atlas+fill", stored, numbering, log.catalog)
    if log.job.criteria.min_count > 1 or log.job.criteria.min_users > 1:
        log = _without_floor(run, log)
        stored = _atlas_lists(run, log, numbering, n)
    yield _filled("no floor+fill", stored, numbering, log.catalog)


def _without_floor(run: Run, log: MergedLog) -> MergedLog:
    """The log under `--min-users 1 --min-count 1`. It keeps the merges, and so the same cases."""
    job = replace(log.job, criteria=log.job.criteria._replace(min_count=1, min_users=0))
    catalog, withheld = choose_storable(run, log.baskets, job)
    meant = np.arange(len(catalog.items), dtype=np.uint32)
    new_ids = catalog.ids[log.catalog.codes]
    meant[new_ids] = new_ids[log.meant]
    return MergedLog(job, log.baskets, catalog, catalog.ids, meant, [], None, withheld)


def _atlas_lists(run: Run, log: MergedLog, numbering: Numbering, n: int) -> Ids:
    """The first `n` of the lists that `build` would store."""
    items = pipeline.item_rows(log.baskets, log.catalog, log.job)
    plan = start_plan(run, log, items).finish(run, log.baskets.blocks)
    rows = _related(run, log, log.baskets.blocks.copy(), log.job.criteria, plan)
    return _as_lists(rows, numbering.numbers[log.catalog.codes], len(numbering.counts), n)


def _counted_lists(run: Run, log: MergedLog, numbering: Numbering, n: int) -> Ids:
    """All pairs by their baskets. A tie goes to the lower id, which is the more frequent item."""
    blocks = run.map("Counting", partial(_only_items, run.store), log.baskets.blocks)
    criteria = log.job.criteria._replace(related=n, min_count=1, min_users=0)
    job = replace(log.job, roles=replace(log.job.roles, item_weight=None))
    log = log._replace(job=job, catalog=numbering.seen)
    rows = _related(run, log, blocks, criteria, _PLAIN_COUNTS)
    own = np.arange(len(numbering.seen.codes), dtype=np.uint32)
    return _as_lists(rows, own, len(numbering.counts), n)


def _only_items(store: Store, block: Block[Baskets]) -> Block[Baskets]:
    return store.put(Baskets(block.get().items))


def _related(
    run: Run, log: MergedLog, blocks: list[Block[Baskets]], criteria: Criteria, plan: RankingPlan
) -> Iterator[pa.RecordBatch]:
    # The miner needs one pattern of each item, and the lists depend on none.
    criteria = criteria._replace(patterns=1, closed=False)
    found = list(pipeline.mine(run, blocks, log.catalog, log.job.roles, criteria, plan.voting))
    return ranking.related_rows(run, found, plan.blend, plan.backoff, k=criteria.related)


def _as_lists(batches: Iterable[pa.RecordBatch], numbers: Ids, items: int, n: int) -> Ids:
    """Rows of the table `related` as a matrix, given the number of each id."""
    lists = np.full((items, n), NO_ID, np.uint32)
    for batch in batches:
        item, rank, other = (arrow.numbers(column, np.uint32) for column in batch.columns[:3])
        shown = rank <= n
        lists[numbers[item[shown]], rank[shown] - 1] = numbers[other[shown]]
    return lists


def _filled(name: str, lists: Ids, numbering: Numbering, among: Catalog) -> Ranking:
    """Fill short lists with the most frequent items that they lack, of the other kind if any."""
    is_answered, lists, kinds = lists[:, 0] != NO_ID, lists.copy(), numbering.is_target
    lengths, n = (lists != NO_ID).sum(axis=1), lists.shape[1]
    popular = np.sort(numbering.numbers[among.codes])
    if kinds is None:
        popular = popular[: n + 1]
    else:
        popular = np.append(popular[kinds[popular]][:n], popular[~kinds[popular]][:n])
    for item in popular:
        short = np.flatnonzero((lengths < n) & (lists != item).all(axis=1))
        short = short[short != item if kinds is None else kinds[short] != kinds[item]]
        lists[short, lengths[short]] = item
        lengths[short] += 1
    return Ranking(name, lists, is_answered)
