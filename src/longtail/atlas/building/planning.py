"""What is settled before the mining: the blend, and the index of what can be inferred.

One task makes both. The driver gets only the blend's few weights, and a handle on the index.
"""

from collections.abc import Callable, Sequence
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
from longtail.patterns.per_item.votes import Voting
from longtail.tables.values import cells
from longtail.tables.values.items import are_targets


class RankingPlan(NamedTuple):
    blend: Blend
    #: It has no heads yet. It is None if nothing is to be inferred.
    backoff: Block[BackoffIndex] | None

    def voting(self) -> Voting:
        return self.blend.voting


class PendingPlan(NamedTuple):
    """A plan on which a task may still be at work."""

    #: Waits for it. It has no boosts yet.
    result: Callable[[], RankingPlan]
    #: For each item of the vocabulary, its id or NO_ID; and how many ids there are.
    ids: Block[Ids]
    items: int

    def voting(self) -> Voting:
        return self.result().voting()

    def finish(self, run: Run, baskets: Sequence[Block[Baskets]]) -> RankingPlan:
        """Only a blend that follows trends needs another pass over the baskets."""
        blend, index = self.result()
        if index is not None and blend.trend:
            tallies = tally_blocks(run, baskets, self.ids, blend.voting, self.items)
            (index,) = run.map("Ranking", partial(_with_boosts, run.store, index, blend), [tallies])
        return RankingPlan(blend, index)


def start_plan(run: Run, log: MergedLog, items: pa.Table) -> PendingPlan:
    """Without `infer`, nothing is fitted and order is ignored, so the lists are exact."""
    job, ids = log.job, run.store.share(log.catalog.ids)
    blend = Blend.fixed(is_ordered=job.infer and job.roles.is_ordered)
    if job.roles.item_weight:
        voting = blend.voting._replace(typical_weight=typical_weight(run, log.baskets.blocks))
        blend = blend._replace(voting=voting)
    if not job.infer:
        return PendingPlan(partial(RankingPlan, blend, None), ids, len(items))
    names = run.store.share(_names(run, log, arrow.single(items["label"])))
    is_enough = log.baskets.total >= FEWEST_BASKETS
    sample = draw_sample(run, log.baskets, log.catalog, ids) if is_enough else []
    plan = partial(_plan, run.store, ids, names, job.criteria, job.roles.guests_count, blend)
    return PendingPlan(run.begin("Fitting", plan, sample), ids, len(items))


def _plan(
    store: Store,
    ids: Block[Ids],
    names: Block[Names],
    criteria: Criteria,
    guests_count: bool,
    blend: Blend,
    sample: Sequence[Block[Baskets]],
) -> RankingPlan:
    """One task is enough, since the sample and the work on it are bounded."""
    index = index_names(names.get())
    if sample:
        ranker = Ranker(ids.get(), index, criteria, guests_count)
        blend = fit_blend(join_sample(sample, ranker.ids), ranker, blend)
    return RankingPlan(blend, store.share(index))


def _with_boosts(
    store: Store, block: Block[BackoffIndex], blend: Blend, tallies: Sequence[Block[FreshnessTally]]
) -> Block[BackoffIndex]:
    index = block.get()
    freshness = freshness_of((each.get() for each in tallies), len(index.meant))
    return store.share(index._replace(boosts=freshness**blend.trend))


def _names(run: Run, log: MergedLog, labels: pa.Array) -> Names:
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
    return Names(names, tokens, common, log.catalog.counts, log.meant, is_target)
