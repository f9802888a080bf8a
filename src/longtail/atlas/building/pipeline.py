"""From an opened log to the atlas file: merging, mining, ranking, topics and writing."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.atlas.building import ranking
from longtail.atlas.building.aggregation import number_patterns
from longtail.atlas.building.communities import find_topics, topic_rows
from longtail.atlas.building.job import AtlasJob
from longtail.atlas.building.merging import MergedLog, merge_spellings
from longtail.atlas.building.planning import start_plan
from longtail.atlas.building.publishing import Target, rows_kept
from longtail.atlas.building.writer import writing
from longtail.atlas.privacy import describe_rule
from longtail.baskets.catalog import Catalog, commonest_names
from longtail.baskets.gather import CountedBaskets
from longtail.baskets.grouping import Baskets
from longtail.baskets.roles import Roles
from longtail.engine.base import Block, Run
from longtail.engine.limits import ResultLimit
from longtail.kernels import arrow
from longtail.patterns.per_item.mining import mine_neighbourhoods
from longtail.patterns.per_item.neighbourhoods import Neighbourhoods
from longtail.patterns.per_item.partners import Criteria
from longtail.patterns.per_item.votes import Voting
from longtail.signatures import FilePath
from longtail.tables.files import atomic
from longtail.tables.values import cells
from longtail.tables.values.items import TARGET_MARK, are_targets

#: With fewer items in all baskets, no step repays handing it to another thread.
_FEW_CELLS = 50_000


class Summary(NamedTuple):
    """What a build wrote, for a caller that need not open the file."""

    path: Path
    facts: dict[str, Any]
    #: The item that is in most baskets, or None if the atlas is empty.
    top_item: object


def build_file(job: AtlasJob, path: FilePath, *, force: bool, will_open: bool) -> Summary:
    """Build the atlas at `path`. If the caller `will_open` it, that is prepared meanwhile."""
    path = Path(path).expanduser()
    atomic.check_target(path, job.inputs)
    target = Target(path, job.source.seen_columns, force=force)
    with job.engine.start() as run, run.compiling_ahead("atlas"):
        # The baskets get no name here, so that `_write_atlas` can free them.
        return _write_atlas(
            run, merge_spellings(run, *job.read_baskets(run)), target, will_open=will_open
        )


def mine(
    run: Run,
    baskets: list[Block[Baskets]],
    catalog: Catalog,
    roles: Roles,
    criteria: Criteria,
    voting: Callable[[], Voting],
) -> Iterator[Block[Neighbourhoods]]:
    """Find each item's top patterns and heaviest partners. See `mine_neighbourhoods`."""
    limit = ResultLimit("patterns", "Lower -k or --max-basket, or raise --min-count", memory=None)
    return mine_neighbourhoods(run, baskets, catalog, roles, criteria, limit, voting=voting)


def _write_atlas(run: Run, log: MergedLog, target: Target, *, will_open: bool) -> Summary:
    """Mine and write the atlas.

    Each step that is one task has other work beside it: the baskets are indexed during the fit,
    and each large table is written while the next is made.
    """
    job, facts, catalog = log.job, _facts(log), log.catalog
    target.check(facts)
    items, check = item_rows(log.baskets, catalog, job), partial(target.check_again, facts)
    with writing(target.path, items, threads=run.threads, memory=run.memory, check=check) as writer:
        if will_open:
            writer.prepare_to_open()
        writer.append("spellings", log.spellings_table)
        run = run.serial() if catalog.counts.sum() < _FEW_CELLS else run
        planning, baskets = start_plan(run, log, items), log.baskets.blocks
        del log  # Its vocabulary is large, and the caller keeps no reference.
        mined = mine(run, baskets.copy(), catalog, job.roles, job.criteria, planning.voting)
        plan = planning.finish(run, baskets)
        del baskets, planning
        found = list(mined)
        patterns, links = number_patterns(run, found, len(items))
        pattern_rows = writer.append("patterns", patterns)
        writer.append("item_patterns", links)
        writer.save()
        related = ranking.related_rows(run, found, plan.blend, plan.backoff, k=job.criteria.related)
        facts["blend"] = plan.blend.weights if job.infer else None
        facts["related"], facts["patterns"] = writer.append("related", related), pattern_rows
        writer.save()
        topics = find_topics(run, found, catalog.counts, facts["baskets"])
        names, members = topic_rows(topics, items)
        facts["topics"] = writer.append("topics", [names])
        writer.append("topic_items", [members])
        writer.describe(facts)
    top_item = items["item"][int(catalog.counts.argmax())].as_py() if len(items) else None
    return Summary(target.path, facts, top_item)


def item_rows(baskets: CountedBaskets, catalog: Catalog, job: AtlasJob) -> pa.Table:
    """The table `items`. A row's name is a label if there are any, and otherwise a spelling."""
    roles = job.roles
    shown = pc.utf8_ltrim(catalog.items, TARGET_MARK) if roles.target else catalog.items
    labels = pa.nulls(len(catalog.items), cells.TEXT)
    if roles.has_names:
        names = commonest_names(
            baskets, catalog, min_users=job.criteria.min_users, own=roles.label is None
        )
        shown, labels = (shown, names) if roles.label else (pc.coalesce(names, shown), labels)
    ids = arrow.column(np.arange(len(shown), dtype=np.int32))
    columns = [ids, catalog.items, shown, labels, arrow.column(catalog.counts)]
    columns.append(arrow.column(baskets.users[catalog.codes].astype(np.int64)))
    items = pa.table(columns, ["id", "key", "item", "label", "count", "users"])
    if not roles.target:
        return items
    is_target = arrow.column(are_targets(catalog.items).view(np.uint8))
    return items.append_column("role", arrow.text(["item", "target"]).take(is_target))


def _facts(log: MergedLog) -> dict[str, Any]:
    """What the atlas says of itself. `where`, `anonymous` and paths may name users, so stay out."""
    job, baskets = log.job, log.baskets
    roles, rows = job.roles, baskets.rows
    merges = sum(int(arrow.flags(batch["merged"]).sum()) for batch in log.spellings_table)
    # Only days, since the very second of a search could tell whose it was.
    first_day, last_day = (baskets.time_range and baskets.time_range.days) or (None, None)
    facts = {
        "item": roles.item,
        "target": roles.target,
        "basket": list(roles.keys),
        "user": roles.users[0] if roles.users else None,
        "user_columns": list(roles.users),
        "min_users": max(job.criteria.min_users, 1) if roles.users else None,
        "guests_count": roles.guests_count,
        "withholds_addresses": roles.is_typed,
        "time": roles.time,
        "label": roles.label,
        "gap_seconds": roles.gap / 1e6 if roles.cuts_at_gaps else None,
        "last_seconds": roles.last and roles.last / 1e6,
        "weight": roles.item_weight,
        "weights": dict(roles.event_weights),
        "fold": "text" if roles.fold else "none",
        "merge_typos": job.merge_typos,
        "infer": job.infer,
        "min_count": job.criteria.min_count,
        "k": job.criteria.patterns,
        "max_basket": roles.max_basket,
        "rows": rows["read"],
        "rows_filtered": rows["unwanted"],
        "rows_excluded": rows["excluded"],
        "rows_too_old": rows["old"],
        "rows_broken": rows["bad"],
        "rows_without_item": rows["no_item"],
        "rows_without_basket": rows["no_basket"],
        "rows_without_time": rows["no_time"],
        "rows_without_weight": rows["no_weight"],
        "rows_without_user": rows["no_user"],
        "baskets": baskets.total,
        "first_day": first_day,
        "last_day": last_day,
        "baskets_too_large": baskets.oversized,
        "items_seen": int(np.count_nonzero(baskets.counts)),
        "items": len(log.catalog.items),
        "targets": int(are_targets(log.catalog.items).sum()) if roles.target else 0,
        "items_withheld": log.withheld,
        "items_blocked": job.blocked,
        "merges": merges,
        "aliases": sum(map(len, log.spellings_table)) - merges,
    }
    built = datetime.now(UTC).isoformat(timespec="seconds")
    return facts | {"rows_kept": rows_kept(facts), "privacy": describe_rule(facts), "built": built}
