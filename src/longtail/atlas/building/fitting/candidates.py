"""What the fit chooses among: for some given items, the items that any blend might list."""

from typing import NamedTuple

import numpy as np

from longtail.atlas.building import backoff, ranking
from longtail.atlas.building.backoff import BackoffIndex
from longtail.atlas.building.blend import Blend
from longtail.atlas.building.fitting.signals import add_votes
from longtail.atlas.building.trends import freshness_of, tally_freshness
from longtail.baskets.grouping import Baskets
from longtail.kernels.arrays import Array, Ids, Longs, Ragged
from longtail.patterns.per_item import partners
from longtail.patterns.per_item.indexing import BasketIndex, arrange, build_shard
from longtail.patterns.per_item.partners import Criteria
from longtail.patterns.per_item.votes import REACH, UNIT, Voting

#: Candidates are listed under a blend that has some of every signal.
_BY_TIME, _BY_ORDER = {"recent": 1.0}, {"soon": 0.25, "before": 0.125}
_ALWAYS = {"root": 0.25, "neighbours_per_user": 0.25, "words_per_user": 0.05}
#: How many a given item has, and the last rank among them that an inferred one may have.
_CANDIDATES, _INFERRED = 50, 24
#: The most given items, and the most partners that are counted for them, and for all items' heads.
_MOST_GIVENS, _WORK_ON_GIVENS, _WORK_ON_HEADS = 2000, 12_000_000, 6_000_000


class Candidates(NamedTuple):
    """Given item `i` has the candidates from `offsets[i]` to `offsets[i + 1]`."""

    offsets: Longs
    #: Each signal's votes for each candidate, and the candidate's freshness.
    signals: dict[str, Array]
    freshness: Array
    #: How many of the held-out cases each would answer.
    gains: Array


class Ranker(NamedTuple):
    """What the build ranks by, other than the baskets and the blend."""

    #: For each item of the vocabulary, its id or NO_ID.
    ids: Ids
    backoff: BackoffIndex
    criteria: Criteria
    guests_count: bool

    @property
    def items(self) -> int:
        return len(self.backoff.meant)

    def shard(self, baskets: Baskets, voting: Voting) -> BasketIndex:
        """Index baskets of the sample, all of which have a pair."""
        part = arrange(baskets, self.ids, is_weighted=voting.is_weighted)
        return build_shard(part, self.items, lambda: voting, guests_count=self.guests_count)

    def related(self, shard: BasketIndex, items: Ids) -> Array:
        return partners.list_related(shard, items, self.criteria._replace(related=_CANDIDATES))


def find_candidates(
    training: Baskets, held_out: Baskets, ranker: Ranker, start: Blend, *, seeks_next: bool
) -> Candidates:
    """Rank as the build would on the `training` baskets, and look the results up in the others.

    Args:
        seeks_next: Whether a case hides the next item, rather than any other of the basket.
    """
    is_timed = len(training.starts) > 0
    more = _ALWAYS | (_BY_TIME if is_timed else {}) | (_BY_ORDER if start.is_ordered else {})
    mixed = start.with_weights(**more)
    shard, tests = ranker.shard(training, mixed.voting), ranker.shard(held_out, mixed.voting)
    givens, weights = _choose_givens(shard, tests)
    index = ranker.backoff._replace(heads=_heads(training, ranker, start.voting))
    seen = ranker.related(shard, givens)
    rows = backoff.rank(seen, givens, index, mixed, k=_CANDIDATES, head=_INFERRED)
    offsets = np.append(np.searchsorted(rows["item"], givens), len(rows))
    pairs = Ragged(offsets, rows["partner"].copy())

    # A pair that fails the privacy rule has no votes of real users, even if it is inferred.
    votes = _votes(shard, training, givens, pairs, start)
    signals = {name: each * (rows["count"] > 0) for name, each in votes.items()}
    users = np.zeros(ranker.items)
    users[seen["item"]] = seen["users"]
    for name in ("neighbours", "words"):
        signals |= {name: rows[name], f"{name}_per_user": rows[name] * users[rows["item"]]}
    freshness = np.ones(len(rows))
    if is_timed:
        fresh = tally_freshness(training, ranker.ids, start.voting, ranker.items)
        freshness = freshness_of([fresh], ranker.items)[pairs.values]

    sizes, is_next = held_out.items.lengths, np.arange(-REACH, REACH + 1) == 1
    gains = add_votes(tests, givens, pairs, [1 / (sizes * (sizes - 1))], [is_next])[int(seeks_next)]
    return Candidates(offsets, signals, freshness, gains * weights.repeat(pairs.lengths))


def _votes(
    shard: BasketIndex, baskets: Baskets, givens: Ids, pairs: Ragged, start: Blend
) -> dict[str, Array]:
    """The pairs' votes under each signal of real users alone."""
    of_baskets = ["even", "root", "recent"] if len(baskets.starts) else ["even", "root"]
    of_steps = ["next", "soon", "before"]
    silent = Blend(start.voting._replace(even=0, next=0, soon=0))
    alone = {name: silent.with_weights(**{name: 1.0}).voting for name in of_baskets + of_steps}
    sizes = baskets.items.lengths
    by_basket = [alone[name].of_baskets(sizes, baskets.starts) for name in of_baskets]
    votes = add_votes(shard, givens, pairs, by_basket, [alone[at].of_steps() for at in of_steps])
    return dict(zip(alone if start.is_ordered else of_baskets, votes / UNIT, strict=False))


def _choose_givens(shard: BasketIndex, tests: BasketIndex) -> tuple[Ids, Array]:
    """Draw given items, and return them in order, each with how many it stands for.

    This is priority sampling (Duffield, Lund and Thorup): the items of many held-out baskets are
    all taken, and those of few by chance.
    """
    items = np.flatnonzero((shard.holders.lengths > 0) & (tests.holders.lengths > 0))
    cases, sizes = tests.holders.lengths[items], shard.baskets["length"]
    work = np.bincount(shard.items, sizes.repeat(sizes))[items]
    if len(items) <= _MOST_GIVENS and work.sum() < _WORK_ON_GIVENS:
        return items.astype(np.uint32), np.ones(len(items))
    priorities = cases / (1 - np.random.default_rng(0).random(len(items)))
    order = np.argsort(-priorities, kind="stable")
    taken = min(int(np.searchsorted(np.cumsum(work[order]), _WORK_ON_GIVENS)), _MOST_GIVENS)
    threshold = priorities[order[taken]] if taken < len(items) else 0
    chosen = np.sort(order[:taken])
    return items[chosen].astype(np.uint32), np.maximum(threshold / cases[chosen], 1)


def _heads(baskets: Baskets, ranker: Ranker, voting: Voting) -> Ragged:
    """Every item's head. The largest baskets are most of the work and few of the votes."""
    sizes = baskets.items.lengths
    work = np.cumsum(np.bincount(sizes, sizes**2))
    small = baskets.take(np.flatnonzero(work[sizes] <= _WORK_ON_HEADS))
    shard = ranker.shard(small, voting)
    related = ranker.related(shard, np.flatnonzero(shard.holders.lengths).astype(np.uint32))
    return ranking.heads(related, range(ranker.items))
