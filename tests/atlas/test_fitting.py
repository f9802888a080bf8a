import itertools
import random

import numpy as np
import pyarrow as pa
import pytest

import longtail as lt
from longtail.atlas.building.blend import Blend
from longtail.atlas.building.fitting import ascent, sample
from longtail.atlas.building.fitting.signals import add_votes
from longtail.atlas.building.trends import tally_freshness
from longtail.baskets.grouping import Baskets
from longtail.kernels.arrays import Ragged, offsets_of
from longtail.patterns.per_item import indexing, partners
from longtail.patterns.per_item.votes import UNIT, Voting

ITEMS = 200


def log_of(baskets, pause=1):
    """A third of the baskets are nobody's."""
    rows = [
        (at, at % 500 + 1 if at % 3 else None, at * 100 + step * pause, item)
        for at, basket in enumerate(baskets)
        for step, item in enumerate(basket)
    ]
    return pa.table(list(zip(*rows, strict=True)), ["session", "user", "time", "sku"])


def paths(count):
    """Walks within groups of 40 items, in which each item has eight that may follow it."""
    rng = random.Random(0)
    links = [rng.sample(range(at - at % 40, at - at % 40 + 40), 8) for at in range(ITEMS)]

    def walk(item, _):
        return rng.choice(links[item])

    return [
        list(itertools.accumulate(range(5), walk, initial=rng.randrange(ITEMS)))
        for _ in range(count)
    ]


def blend_of(log, path, **options):
    with lt.build(log, path / "a", k=10, force=True, **options) as atlas:
        return atlas.info["blend"]


@pytest.mark.parametrize("pause", [0, 1])
def test_order_is_trusted_as_far_as_it_predicts(tmp_path, pause):
    walks, fixed = paths(2000), Blend.fixed(is_ordered=True).weights
    assert blend_of(log_of(walks[:900], pause), tmp_path) == fixed
    fitted = blend_of(log_of(walks, pause), tmp_path)
    assert fitted["next"] / fitted["even"] > fixed["next"]
    assert all(weight in ascent.LADDERS[name] for name, weight in fitted.items())


def test_an_export_that_was_sorted_is_no_path(tmp_path):
    fitted = blend_of(log_of(map(sorted, paths(2000)), pause=0), tmp_path)
    assert fitted["next"] <= fitted["even"] / 8


def test_what_has_gone_out_of_fashion_sinks(tmp_path):
    """Each of 20 hubs has had 10 partners, and for the last third of the time has 10 others."""
    rng = random.Random(0)
    offers = [range(100, 110) if at > 4000 else range(200, 210) for at in range(6000)]
    log = log_of([[at % 20, rng.choice(each)] for at, each in enumerate(offers)], pause=0)
    assert set(lt.build(log, tmp_path / "a").related(0)["item"].to_pylist()) == set(range(100, 110))


@pytest.mark.parametrize("options", [{}, {"weight": "amount"}, {"basket": "order", "user": False}])
def test_the_fit_is_the_same_on_any_engine(tmp_path, monkeypatch, options):
    monkeypatch.setattr(sample, "_BASKETS", 1500)
    # Random members of the groups are best found by two steps, so any fit moves a weight.
    rng = random.Random(0)
    members = [rng.sample(range(at % 50 * 10, at % 50 * 10 + 10), 2) for at in range(2500)]
    log = log_of(members if "user" in options else paths(2500))
    log = log.append_column("order", log["session"])
    log = log.append_column("amount", [np.arange(len(log)) % 7 / 3])
    # With no times, the order of the rows must not matter either.
    other = log.take(np.random.default_rng(0).permutation(len(log))) if "user" in options else log
    options = {"basket": "session", "k": 10} | options
    roomy = lt.build(log, tmp_path / "a", engine=lt.Threads(1), **options)
    tight = lt.build(other, tmp_path / "b", engine=lt.Threads(3, "200KB"), **options)
    assert roomy.info["blend"] != Blend.fixed(is_ordered="user" not in options).weights
    assert roomy.info["blend"] == tight.info["blend"]
    assert roomy.export().equals(tight.export())


def random_baskets(seed):
    rng = np.random.default_rng(seed)
    rows = [rng.permutation(15)[: rng.integers(2, 12)] for _ in range(40)]
    items = Ragged(offsets_of(list(map(len, rows))), np.concatenate(rows).astype(np.uint32))
    users, times = np.sort(rng.integers(0, 8, 40)), rng.integers(0, 100, 40)
    weights = rng.choice(np.float32([1, 3]), len(items.values))
    return Baskets(items, users, starts=times, ends=times, item_weights=weights), rows


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("signal", ["recent", "soon", "before"])
def test_the_fit_sees_the_votes_that_the_build_counts(seed, signal):
    baskets, ids = random_baskets(seed)[0], np.arange(15, dtype=np.uint32)
    voting = Voting(even=0, newest=100, typical_weight=2, **{signal: 1})
    part = indexing.arrange(baskets, ids, is_weighted=voting.is_weighted)
    shard = indexing.build_shard(part, 15, lambda: voting, guests_count=True)
    rows = partners.list_related(shard, ids, partners.Criteria(1, 9, False, 1, 0))
    pairs = Ragged(np.searchsorted(rows["item"], np.arange(16)), rows["partner"].copy())
    by_step = voting.of_steps() if signal != "recent" else np.zeros(11)
    votes = add_votes(shard, ids, pairs, [shard.baskets["vote"]], [by_step]).sum(axis=0)
    assert votes / UNIT == pytest.approx(rows["score"] * rows["users"], abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_user_freshens_an_item_once(seed):
    (baskets, rows), voting, latest = random_baskets(seed), Voting(newest=100), {}
    freshness = voting.freshness(baskets.starts)
    for at, (user, fresh) in enumerate(zip(baskets.users, freshness, strict=True)):
        for key in ((item, user or -at - 1) for item in rows[at]):
            latest[key] = max(latest.get(key, 0), fresh)
    tally = tally_freshness(baskets, np.arange(15, dtype=np.uint32), voting, 15)
    each = [[fresh for key, fresh in latest.items() if key[0] == item] for item in range(15)]
    assert (list(tally.users), list(tally.sums)) == (list(map(len, each)), list(map(sum, each)))


def test_the_goal_is_recall_plus_mrr():
    rng, offsets = np.random.default_rng(0), np.array([0, 0, 4, 40])
    scores, gains = rng.random((2, 40))
    expected = [
        sum(
            gains[at] * (1 + 1 / rank)
            for rank, at in enumerate(sorted(range(*ends), key=lambda at: -scores[at])[:10], 1)
        )
        for ends in itertools.pairwise(offsets)
    ]
    assert ascent.gains_of(offsets, scores, gains) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("basket", "first"),
    [
        (lambda at: [at % 9], []),
        (lambda at: [0, 1], [1]),
        (lambda at: [at // 2 * 2, at // 2 * 2 + 1], [1]),
        (lambda at: [at % 100, 100 + at // 100], []),
    ],
    ids=["no pair", "one pair", "no held-out item is known", "no pair passes"],
)
def test_a_log_with_nothing_to_fit_on_still_builds(tmp_path, basket, first):
    atlas = lt.build(log_of(map(basket, range(1600))), tmp_path / "a")
    assert atlas.related(0)["item"].to_pylist() == first
