"""Frequent itemsets: all, closed or maximal; listed, counted, or the K most frequent."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
import pyarrow as pa

from longtail.baskets.catalog import Catalog, make_catalog
from longtail.baskets.grouping import Baskets
from longtail.engine.base import Block, Run, Store
from longtail.engine.limits import MOST_ROWS, ResultLimit
from longtail.engine.listing import start_run
from longtail.errors import OptionError, TooLargeError, one_of, whole_number
from longtail.kernels.arrays import Ids, Ragged
from longtail.patterns.constraints import BasketCondition, qualify, required_and_excluded
from longtail.patterns.empty_results import BasketSummary, in_force
from longtail.patterns.fpgrowth import parallel
from longtail.patterns.itemsets import top_k
from longtail.patterns.job import (
    Algorithm,
    BasketJob,
    BasketKeywords,
    GroupCount,
    MaxBasket,
    Weight,
    open_job,
)
from longtail.patterns.method import MiningMethod
from longtail.patterns.pfp.f_list import RankedBaskets, rank_baskets
from longtail.patterns.results import records
from longtail.patterns.results.item_names import ItemNames
from longtail.patterns.results.listing import RecordCollector, list_itemsets
from longtail.patterns.results.records import ALL, CLOSED, KINDS, NO_LIMIT, Records, Search
from longtail.patterns.thresholds import Threshold
from longtail.signatures import Result, miner
from longtail.tables.notes import explain_if_empty
from longtail.tables.spark import takes_spark
from longtail.tables.values.items import Items
from longtail.tables.writing.destination import Batches

_ADVICE = "Raise the threshold, or pass --kind closed or maximal, --max-size, or -k for the top K"


@miner
@takes_spark
def itemsets(
    source: Any,
    *,
    min_count: int | None = None,
    min_support: float | str | None = None,
    kind: str = "all",
    k: int | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    require: Items = None,
    exclude: Items = None,
    weight: Weight = None,
    max_basket: MaxBasket = None,
    count_only: bool = False,
    algorithm: Algorithm = "fpgrowth",
    groups: GroupCount = None,
    **options: Unpack[BasketKeywords],
) -> Result:
    """Find the sets of items that are in enough baskets.

    Args:
        source: A path or glob, a list of paths, a data frame, an Arrow stream, a matrix of flags,
            or an iterable of baskets.
        min_count: The fewest baskets that an itemset may be in.
        min_support: The same as a share of all baskets, such as 0.01 or "1%".
        kind: "all"; "closed", which no item can join without lowering the count; or "maximal",
            which no item can join and stay frequent.
        k: Return only the `k` most frequent, in order. Then no threshold is needed.
        min_size: The fewest items in an itemset.
        max_size: The most items in an itemset.
        require: Items that every itemset must hold.
        exclude: Items to take out of the baskets.
        count_only: Return how many itemsets there are of each size, without listing them.

    Returns:
        The columns `items` (in ascending order), `count` and `support`, or with `count_only`,
        `size` and `itemsets`.

    Example:
        >>> baskets = [["tea", "milk"], ["tea", "milk", "jam"], ["tea"], ["jam"]]
        >>> lt.itemsets(baskets, min_count=2, min_size=2).to_pylist()
        [{'items': ['milk', 'tea'], 'count': 2, 'support': 0.5}]
    """
    one_of("kind", kind, tuple(KINDS))
    if k is not None:
        k = whole_number("k", k)
        if count_only or algorithm == "apriori":
            raise OptionError("-k cannot be combined with --count-only or --algorithm apriori.")
        if min_count is None and min_support is None:
            if kind == "maximal":
                raise OptionError("What is maximal depends on a threshold. Pass one beside -k.")
            min_count = 1
    threshold = Threshold.of(min_count, min_support)
    min_size, max_size = _size_range(min_size, max_size)
    search = Search(KINDS[kind], min_size=min_size, max_size=max_size)
    method = MiningMethod(algorithm, groups)
    request = _ItemsetOptions(threshold, search, method, k, require, exclude, count_only)
    job = open_job(source, options, weight, max_basket=max_basket)
    return job.destination.deliver(job.blaming_large_baskets(_batches(job, request), threshold))


def _size_range(min_size: int, max_size: int | None) -> tuple[int, int]:
    least = whole_number("min_size", min_size)
    most = NO_LIMIT if max_size is None else whole_number("max_size", max_size)
    if least > most:
        raise OptionError(f"--min-size {least} is above --max-size {most}.")
    return least, most


@dataclass(frozen=True)
class _ItemsetOptions:
    """The checked arguments of `itemsets`. The search gets its count once the baskets are read."""

    threshold: Threshold
    search: Search
    method: MiningMethod
    k: int | None
    require: Items
    exclude: Items
    count_only: bool


class _Selection(NamedTuple):
    """The baskets that hold all the required items, whose ids are `start`.

    `weight` is how many those baskets are, and `total` how many were read.
    """

    blocks: list[Block[Baskets]]
    catalog: Catalog
    start: Ids
    weight: int
    total: int
    summary: BasketSummary

    def rank(
        self, run: Run, search: Search, *, keep_blocks: bool = False
    ) -> tuple[RankedBaskets, list[Records]]:
        """Rank the other items. Also return the record of `start` alone, if that is a result."""
        on_list = self.catalog.counts >= search.min_count
        on_list[self.start] = False
        others = self.catalog.counts[on_list]
        absorbed = (others == self.weight).any() if search.kind == CLOSED else len(others) > 0
        alone = []
        is_frequent = len(self.start) > 0 and self.weight >= search.min_count
        if is_frequent and (search.kind == ALL or not absorbed):
            itemset = Ragged(np.array([0, len(self.start)]), self.start)
            alone.append(records.as_records(itemset, np.array([self.weight])))
        blocks = list(self.blocks) if keep_blocks else self.blocks
        return rank_baskets(run, blocks, self.catalog, on_list), alone


def _batches(job: BasketJob, request: _ItemsetOptions) -> Batches:
    """Run the job, and yield its rows."""
    with start_run(job.engine, job.destination, job="patterns") as run:
        selection, search = _select(run, job, request)
        explain = partial(_why_empty, selection.summary, request, search.min_count)
        yield from explain_if_empty(_find(run, job, request, selection, search), explain)


def _why_empty(summary: BasketSummary, request: _ItemsetOptions, min_count: int) -> str | None:
    search, option = request.search, request.threshold.option
    others = in_force(
        min_size=search.min_size > 1,
        max_size=search.max_size < NO_LIMIT and search.kind != ALL,
        require=request.require is not None,
        exclude=request.exclude is not None,
    )
    return summary.why_none(
        "itemsets",
        min_count=min_count,
        option=option,
        needs_pairs=search.min_size > 1,
        otherwise=f"no frequent one meets {others}. Loosen that, or lower {option}.",
    )


def _find(
    run: Run, job: BasketJob, request: _ItemsetOptions, selection: _Selection, search: Search
) -> Batches:
    """Yield the top K, the counts by size, or all the itemsets."""
    names, start, method = ItemNames(selection.catalog.items), selection.start, request.method
    limit = ResultLimit.of("itemsets", _ADVICE, run.memory, job.destination)
    if request.k is not None:
        rank = partial(selection.rank, run, keep_blocks=True)
        counts = selection.catalog.counts
        found, search = top_k.find(run, rank, counts, search, start, request.k, method.groups)
        limit = ResultLimit("itemsets", "Lower -k", run.memory)
        collector = RecordCollector(run.store, search, limit, names.width)
        yield top_k.in_order(collector(found), search, request.k, names, selection.total)
        return
    ranked, alone = selection.rank(run, search)
    if request.count_only:
        yield _count(run, ranked, search, start, method, alone)
        return
    collector = RecordCollector(run.store, search, limit, names.width)
    kept = collector(alone)
    kept += [each for _, group in method.find(run, ranked, collector, start) for each in group]
    del ranked
    yield from list_itemsets(run, job.destination, kept, search, names, selection.total)


def _select(run: Run, job: BasketJob, request: _ItemsetOptions) -> tuple[_Selection, Search]:
    """Read the baskets, apply `require` and `exclude`, and turn the threshold into a count."""
    gathered = job.gather(run)
    items, blocks, counts = gathered.vocabulary.items, gathered.blocks, gathered.counts
    required, excluded = required_and_excluded(items, counts, request.require, request.exclude)
    count = total = gathered.total
    if required.any():
        holds_all = BasketCondition(required, least=required.sum())
        blocks, counts, count = qualify(run, blocks, [holds_all], double=False)
    min_count = request.threshold.among(total)
    catalog = make_catalog(items, counts, ((counts >= min_count) & ~excluded) | required)
    selection = _Selection(
        blocks, catalog, catalog.ids[required], count, total, BasketSummary.of(gathered)
    )
    return selection, request.search._replace(min_count=min_count)


def _count(
    run: Run,
    ranked: RankedBaskets,
    search: Search,
    start: Ids,
    method: MiningMethod,
    alone: list[Records],
) -> pa.RecordBatch:
    """Return the number of itemsets of each size. `alone` is the record of `start`, if any."""
    count = partial(_count_sizes, run.store, search)
    if method.algorithm == "fpgrowth":
        counted = parallel.grow(run, ranked, search, start, count, method.groups)
        groups = (sizes for _, sizes in counted)
    else:
        limit = ResultLimit("itemsets", _ADVICE, memory=None)
        found = method.find(run, ranked, RecordCollector(run.store, search, limit), start)
        groups = (count(each.records.get() for each in group) for _, group in found)
    sizes = dict(sorted(sum(groups, count(alone)).items()))
    return pa.record_batch(
        {"size": pa.array(sizes, pa.int64()), "itemsets": pa.array(sizes.values(), pa.int64())}
    )


def _count_sizes(store: Store, search: Search, found: Iterable[Records]) -> Counter[int]:
    """Count itemsets by size. It is quick if the records are few, however many they stand for."""
    sizes, seen = Counter[int](), 0
    for part in found:
        store.check()
        sizes += records.count_by_size(part.records, search)
        seen += len(part.records)
        if seen > MOST_ROWS // 10 or sizes.total() >= 2**53:
            raise TooLargeError(
                f"There are too many itemsets to count: over {sizes.total():,}. {_ADVICE}."
            )
    return sizes
