import itertools
import random
from collections import Counter

import pandas as pd
import pyarrow as pa
import pytest

import longtail as lt
from tests import obvious


def dated_log(baskets):
    rows = [(at, at * 7 - 900, item) for at, basket in enumerate(baskets) for item in basket]
    random.Random(0).shuffle(rows)
    return pa.table(list(zip(*rows, strict=True)), ["order", "time", "sku"])


def obvious_figures(lists, counts, held_out, given):
    cases = hits = ranks = 0
    for basket in held_out:
        for item, hidden in itertools.permutations(basket, 2):
            if item in given:
                weight = 1 / len(basket) / (len(basket) - 1)
                cases += weight
                if hidden in lists[item]:
                    hits, ranks = hits + weight, ranks + weight / (lists[item].index(hidden) + 1)
    slots = Counter(other for item in given for other in lists[item])
    best = sum(slots[item] for item in list(counts)[:10]) / slots.total()
    return [hits / cases, ranks / cases, len(slots) / len(counts), best, round(cases)]


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_are_those_of_an_atlas_built_from_the_earlier_baskets(tmp_path, seed):
    baskets = [set(each) for each in obvious.random_baskets(seed, 700, 200, 5) if each][:500]
    atlas = lt.build(dated_log(baskets[:400]), tmp_path / "a")
    counts = dict(obvious.rows(atlas.top(1000)))
    before = itertools.accumulate(counts.values(), initial=0)
    tail = {
        item for item, n in zip(counts, before, strict=False) if n >= 0.8 * sum(counts.values())
    }
    pairs = Counter(pair for each in baskets[:400] for pair in itertools.permutations(each, 2))
    popular = {item: [other for other in counts if other != item] for item in counts}
    rankings = {
        "atlas": {item: atlas.related(item, 4)["item"].to_pylist() for item in counts},
        "counts": {
            item: sorted(others, key=lambda other: -max(pairs[item, other], 1))[:4]
            for item, others in popular.items()
        },
        "popularity": {item: others[:4] for item, others in popular.items()},
    }
    found = obvious.rows(lt.evaluate(dated_log(baskets), by="time", n=4))
    assert [row[:2] for row in found] == list(itertools.product(["all", "tail"], rankings))
    for given, name, *figures in found:
        chosen = tail if given == "tail" else counts
        expected = obvious_figures(rankings[name], counts, baskets[400:], chosen)
        assert figures == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"user": False}, {"by": "time"}])
def test_the_engine_changes_no_figure(options):
    baskets = obvious.random_baskets(1, 3000, 100, 6)
    log = dated_log(baskets).to_pandas().assign(customer=lambda rows: rows["order"] % 400)
    roomy, tight = (
        lt.evaluate(log, engine=engine, **options) for engine in (None, lt.Threads(3, "200KB"))
    )
    pd.testing.assert_frame_equal(roomy, tight, check_exact=True)
    assert roomy.equals(lt.evaluate(log, seed=1, **options)) == ("by" in options)


def test_a_user_is_wholly_on_one_side():
    """Each user has a pair of their own, which nothing in the other users' baskets predicts."""
    rows = [(user, user, day, item) for user in range(40) for day in range(5) for item in (0, 1)]
    log = pd.DataFrame(rows, columns=["user", "own", "day", "sku"])
    log["sku"] = log["sku"] * (log["own"] + 1)
    options = {"basket": ["user", "day"], "item": "sku", "n": 50}
    assert lt.evaluate(log, **options, user=False)["recall"][0] > 0.9
    by_user = lt.evaluate(log, **options)
    assert (by_user["recall"][0], by_user["baskets"][0] * 2 % 5) == (0, 0)


def test_a_basket_in_a_cell_can_be_split_by_time(write):
    log = write("Tags,CreationDate\n" + "".join(f"a b,2026-01-{day:02}\n" for day in range(1, 11)))
    first = lt.evaluate(log, split=" ", by="time").to_pylist()[0]
    assert (first["recall"], first["baskets"]) == (1, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "day"}, "--by"),
        ({"by": "time"}, "--time"),
        ({"held_out": 1}, "both sides"),
        ({"held_out": "0%"}, "both sides"),
        ({"n": 51}, "Raise -k"),
        ({"min_count": 1000}, "too small"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(lt.LongtailError, match=message):
        lt.evaluate([["a", "b"]] * 50, **options)
