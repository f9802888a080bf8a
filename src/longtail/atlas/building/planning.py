"""What is settled before the mining: the blend, and the index of what can be inferred.

Both are made by tasks. The driver gets only the blend's few weights, and a handle on the index.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.atlas.building.backoff import BackoffIndex
from longtail.atlas.building.blend import Blend
from longtail.atlas.building.fitting.candidates import Ranker
from longtail.atlas.building.fitting.fit import FEWEST_BASKETS, fit_blend
from longtail.atlas.building.fitting.sample import draw_sample, join_sample
from longtail.atlas.building.merging import MergedLog
from longtail.atlas.building.names import Names, common_words, index_names
from longtail.atlas.building.tokenizer import tokenize
from longtail.atlas.building.trends import FreshnessTally, freshness_of, tally_blocks
from longtail.atlas.building.weighting import typical_weight
from longtail.baskets.grouping import Baskets
from longtail.engine.base import Block, Run, Store
from longtail.kernels import arrow
from longtail.kernels.arrays import Ids
from longtail.patterns.per_item.partners import Criteria
from longtail.tables.values import cells
from longtail.tables.values.items import are_targets


class RankingPlan(NamedTuple):
    blend: Blend
    #: It has no heads yet. It is None if nothing is to be inferred.
    backoff: Block[BackoffIndex] | None


def plan_ranking(run: Run, log: MergedLog, items: pa.Table) -> RankingPlan:
    """Without `infer`, nothing is fitted and order is ignored, so the lists are exact."""
    job, blocks = log.job, log.baskets.blocks
    blend = Blend.fixed(is_ordered=job.infer and job.roles.is_ordered)
    if job.roles.item_weight:
        voting = blend.voting._replace(typical_weight=typical_weight(run, blocks))
        blend = blend._replace(voting=voting)
    if not job.infer:
        return RankingPlan(blend, None)
    index = _index_names(run, log, arrow.single(items["label"]))
    ids = run.store.share(log.catalog.ids)
    if log.baskets.total >= FEWEST_BASKETS:
        fit = partial(_fit, ids, index, job.criteria, job.roles.guests_count, blend)
        (blend,) = run.map("Fitting", fit, [draw_sample(run, log.baskets, log.catalog, ids)])
    if blend.trend:
        tallies = tally_blocks(run, blocks, ids, blend.voting, len(items))
        (index,) = run.map("Ranking", partial(_with_boosts, run.store, index, blend), [tallies])
    return RankingPlan(blend, index)


def _fit(
    ids: Block[Ids],
    index: Block[BackoffIndex],
    criteria: Criteria,
    guests_count: bool,
    start: Blend,
    parts: Sequence[Block[Baskets]],
) -> Blend:
    """One task is enough, since the sample and the work on it are bounded."""
    ranker = Ranker(ids.get(), index.get(), criteria, guests_count)
    return fit_blend(join_sample(parts, ranker.ids), ranker, start)


def _with_boosts(
    store: Store, block: Block[BackoffIndex], blend: Blend, tallies: Sequence[Block[FreshnessTally]]
) -> Block[BackoffIndex]:
    index = block.get()
    freshness = freshness_of((each.get() for each in tallies), len(index.meant))
    return store.share(index._replace(boosts=freshness**blend.trend))


def _index_names(run: Run, log: MergedLog, labels: pa.Array) -> Block[BackoffIndex]:
    """The words are those of the items' labels, or else of the items. Numbers have none."""
    keys, vocabulary, tokens = log.catalog.items, log.baskets.vocabulary, None
    if labels.null_count == len(labels) and keys.type == cells.TEXT:
        names, all_names, tokens = keys, vocabulary.items, log.tokens
    elif log.job.roles.target:  # Only one of the two kinds has labels.
        names = pc.coalesce(labels, keys)
        all_names = pa.concat_arrays([vocabulary.items, vocabulary.names])
    else:
        names, all_names = pc.coalesce(labels, arrow.text([""])[0]), vocabulary.names
    is_target = are_targets(keys) if log.job.roles.target else np.empty(0, np.bool_)
    tokens, common = tokens or tokenize(run, names), common_words(run, all_names)
    named = Names(names, tokens, common, log.catalog.counts, log.meant, is_target)
    return run.map("Indexing", partial(_index, run.store), [run.store.share(named)])[0]


def _index(store: Store, names: Block[Names]) -> Block[BackoffIndex]:
    return store.share(index_names(names.get()))
