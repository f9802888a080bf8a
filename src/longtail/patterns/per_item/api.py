"""The exact top K patterns of every item, as a job on the engine."""

from functools import partial
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from longtail.baskets.catalog import make_catalog
from longtail.engine.base import Block
from longtail.engine.limits import ResultLimit
from longtail.engine.listing import list_rows, start_run
from longtail.errors import one_of, whole_number
from longtail.kernels import arrow
from longtail.kernels.arrays import Ragged
from longtail.patterns.empty_results import BasketSummary
from longtail.patterns.job import BasketJob, BasketKeywords, GroupCount, MaxBasket, open_job
from longtail.patterns.per_item.mining import mine_neighbourhoods
from longtail.patterns.per_item.neighbourhoods import PATTERN, Neighbourhoods
from longtail.patterns.per_item.partners import RELATED, Criteria
from longtail.patterns.per_item.votes import Voting
from longtail.patterns.results.item_names import ItemNames
from longtail.patterns.thresholds import Threshold
from longtail.signatures import Result, miner
from longtail.tables.notes import explain_if_empty
from longtail.tables.spark import takes_spark
from longtail.tables.writing.destination import Batches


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
