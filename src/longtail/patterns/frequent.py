"""Frequent itemsets."""

from typing import Any, Unpack

from longtail.baskets.catalog import make_catalog
from longtail.baskets.gather import gather_baskets
from longtail.baskets.roles import Columns, Roles, open_baskets
from longtail.engine.base import Engine
from longtail.engine.threads import chosen_engine
from longtail.errors import one_of, whole_number
from longtail.patterns import pfp
from longtail.patterns.growth import KINDS, Search
from longtail.patterns.limits import Limit
from longtail.patterns.listing import Keeper, list_itemsets
from longtail.patterns.names import Names
from longtail.patterns.records import Sizes
from longtail.patterns.thresholds import Threshold
from longtail.tables.options import Reading, ReadKeywords
from longtail.tables.results import Batches, Destination, Output
from longtail.tables.source import Source

_CURE = "Raise the threshold, or pass --kind closed or maximal, or --max-size"


def itemsets(
    source: Any,
    *,
    min_count: int | None = None,
    min_support: float | str | None = None,
    kind: str = "all",
    max_size: int | None = None,
    basket: Columns = None,
    item: str | None = None,
    split: str | None = None,
    groups: int | None = None,
    engine: Engine | None = None,
    output: Output = None,
    stream: bool = False,
    **reading: Unpack[ReadKeywords],
) -> Any:
    """Find the sets of items that are in enough baskets."""
    threshold = Threshold.of(min_count, min_support)
    one_of("kind", kind, tuple(KINDS))
    sizes = Sizes(1, 2**62 if max_size is None else whole_number("max_size", max_size))
    groups = None if groups is None else whole_number("groups", groups)
    opened, roles = open_baskets(source, Reading(**reading), basket, item, split)
    destination = Destination(source, opened.paths, output, stream)
    engine = chosen_engine(engine)
    batches = _batches(engine, opened, roles, threshold, kind, sizes, groups, destination.in_memory)
    return destination.deliver(batches)


def _batches(
    engine: Engine,
    source: Source,
    roles: Roles,
    threshold: Threshold,
    kind: str,
    sizes: Sizes,
    groups: int | None,
    whole: bool,
) -> Batches:
    with engine.start() as run:
        gathered = gather_baskets(run, source, roles)
        total, min_count = gathered.total, threshold.among(gathered.total)
        catalog = make_catalog(gathered, min_count)
        ranked = pfp.rank_baskets(run, gathered.blocks, catalog)
        names = Names(catalog.items)
        del gathered
        limit = Limit("itemsets", _CURE, run.memory if whole else None)
        keeper = Keeper(run.store, sizes, limit, names.width)
        search = Search(KINDS[kind], min_count, sizes.most)
        kept = keeper.in_order(pfp.grow(run, ranked, search, keeper, groups))
        del ranked
        yield from list_itemsets(run, kept, sizes, names, total)
