"""Building an atlas from a log."""

import os
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.atlas import file
from longtail.atlas.aggregation import number_patterns
from longtail.atlas.lookup import Atlas
from longtail.baskets.catalog import Catalog, commonest_names, make_catalog, storable
from longtail.baskets.gather import Gathered, gather_baskets
from longtail.baskets.roles import Columns, Roles, announce, open_log
from longtail.engine.base import Block, Engine, Run
from longtail.engine.limits import Limit
from longtail.engine.threads import chosen_engine
from longtail.errors import InputError, one_of, whole_number
from longtail.kernels import arrow
from longtail.patterns.neighbourhoods import Found
from longtail.patterns.partners import Rules
from longtail.patterns.top import mine_neighbourhoods
from longtail.tables import atomic, cells, times
from longtail.tables.options import Reading, ReadKeywords
from longtail.tables.source import Source


def build(
    source: Any,
    path: str | os.PathLike[str],
    *,
    item: str | None = None,
    basket: Columns = None,
    user: str | Literal[False] | None = None,
    time: str | None = None,
    gap: str | timedelta = "30m",
    time_format: str | None = None,
    split: str | None = None,
    label: str | None = None,
    fold: str = "auto",
    min_count: int = 2,
    k: int = 50,
    max_basket: int = 2000,
    engine: Engine | None = None,
    **reading: Unpack[ReadKeywords],
) -> Atlas:
    """Turn a search log, a tagging log or an order export into an atlas, and open it.

    Roles that are not given are inferred from the columns' names.

    Args:
        source: A path or glob, a list of paths, a data frame, an Arrow stream or an iterable.
        path: The file to write. It is replaced only when the new atlas is whole.
        item: The column of queries, tags or products.
        basket: The column or columns that are equal on all rows of a basket.
        user: The column of users. Nothing is stored that only one of them produced. False turns
            that rule off, even if a column is named like a user.
        time: The column of times, by which a user's rows are cut into baskets.
        gap: A longer pause than this starts a new basket.
        time_format: How times are spelled, if that is not clear from the column.
        split: A regular expression for the separators between the items in a cell.
        label: A column of names to show beside items, such as products' descriptions.
        fold: "text" to ignore case and runs of blanks, "none", or "auto" for "text" on a column
            named like a query, tag or keyword.
        min_count: The fewest baskets that a stored item, pair or pattern may be in.
        k: How many related items, and how many patterns, to store for each item.
        max_basket: Baskets with more items than this are left out, and counted in `Atlas.info`.
        engine: Where to run. By default, `Threads()`.
        reading: `where`, `lines`, `encoding` and the other options for reading files.
    """
    one_of("fold", fold, ("auto", "text", "none"))
    k, min_count = whole_number("k", k), whole_number("min_count", min_count)
    cuts: dict[str, Any] = {
        "gap": times.parse_gap(gap),
        "time_format": time_format,
        "max_basket": whole_number("max_basket", max_basket),
    }
    opened, roles = open_log(
        source,
        Reading(**reading),
        basket=basket,
        item=item,
        split=split,
        user=user,
        time=time,
        label=label,
        fold=fold,
    )
    roles = replace(roles, **cuts)
    target = Path(path).expanduser()
    atomic.check_target(target, opened.paths)
    file.check_replaceable(target)
    announce(roles, *[f"gap: {gap}"] * bool(roles.time), f"fold: {_fold(roles)}")
    with chosen_engine(engine).start() as run:
        _build(run, opened, roles, Rules(k, k, True, min_count, 2 if roles.user else 0), target)
    return Atlas(target)


def _build(run: Run, source: Source, roles: Roles, rules: Rules, path: Path) -> None:
    gathered = gather_baskets(run, source, roles)
    _refuse_empty(source, gathered, roles)
    kept = (gathered.counts >= rules.min_count) & storable(gathered, roles.user is not None)
    catalog = make_catalog(gathered.vocabulary.items, gathered.counts, kept)
    limit = Limit("patterns", "Lower -k or --max-basket, or raise --min-count", None)
    found = mine_neighbourhoods(run, gathered, catalog, roles, rules, limit)
    items, facts = _item_rows(gathered, catalog, roles), _facts(gathered, roles, rules)
    del gathered
    patterns, links = number_patterns(run, found, len(items))
    with file.writing(path, items, run.workers, run.memory) as draft:
        facts["items"] = len(items)
        facts["related"] = draft.append("related", run.stream("Writing", _related_rows, found))
        facts["patterns"] = draft.append("patterns", patterns)
        draft.append("item_patterns", links)
        draft.describe(facts)


def _refuse_empty(source: Source, gathered: Gathered, roles: Roles) -> None:
    """An atlas of nothing is a mistake, and must not replace a good one."""
    rows = gathered.rows
    if gathered.total and len(gathered.vocabulary.items):
        return
    if gathered.oversized:
        cause = f"each has over {roles.max_basket:,} items. Check --basket, or raise --max-basket"
    elif not rows["read"]:
        cause = "it is empty"
    elif rows["unwanted"] == rows["read"]:
        cause = "no row meets --where"
    else:
        cause = "every row is broken, or lacks its item or basket"
    raise InputError(f"There are no baskets in {source.name}: {cause}.")


def _item_rows(gathered: Gathered, catalog: Catalog, roles: Roles) -> pa.Table:
    shown, labels = catalog.items, pa.nulls(len(catalog.items), cells.TEXT)
    if roles.has_names:
        names = commonest_names(gathered, catalog, roles.user is not None, own=roles.label is None)
        shown, labels = (shown, names) if roles.label else (pc.coalesce(names, shown), labels)
    ids = arrow.column(np.arange(len(shown), dtype=np.int32))
    columns = [ids, catalog.items, shown, labels, arrow.column(catalog.counts)]
    return pa.table(columns, ["id", "key", "item", "label", "count"])


def _related_rows(block: Block[Found]) -> pa.RecordBatch:
    related = block.get().related
    fields = ["item", "rank", "partner", "score", "count"]
    columns = {field: arrow.column(related[field]) for field in fields}
    return pa.record_batch(columns | {"inferred": arrow.mask(related["count"] == 0)})


def _fold(roles: Roles) -> str:
    return "text" if roles.fold else "none"


def _facts(gathered: Gathered, roles: Roles, rules: Rules) -> dict[str, Any]:
    """What the atlas says of itself. The filter and the paths are left out: they may name users."""
    rows = gathered.rows
    return {
        "item": roles.item,
        "basket": list(roles.keys),
        "user": roles.user,
        "time": roles.time,
        "label": roles.label,
        "gap_seconds": roles.gap / 1e6 if roles.time else None,
        "fold": _fold(roles),
        "min_count": rules.min_count,
        "k": rules.patterns,
        "max_basket": roles.max_basket,
        "rows": rows["read"],
        "rows_filtered": rows["unwanted"],
        "rows_broken": rows["bad"],
        "rows_without_item": rows["no_item"],
        "rows_without_basket": rows["no_basket"],
        "baskets": gathered.total,
        "baskets_too_large": gathered.oversized,
        "items_seen": int(np.count_nonzero(gathered.counts)),
    }
