import itertools
import random

import pyarrow as pa
import pytest

import longtail as lt
from longtail.atlas.building import topic_graph
from longtail.engine.base import Run
from tests.atlas.test_building import dump
from tests.obvious import rows

GROUPS = [[f"{letter}{number}" for number in range(5)] for letter in "abcdef"]


@pytest.fixture(scope="module")
def baskets():
    """Every basket also has the bestseller, and some have a stray item."""
    rng = random.Random(0)
    chosen = rng.choices(GROUPS, [6, 5, 4, 3, 2, 1], k=2000)
    strays = (rng.choice(GROUPS)[: rng.random() < 0.1] for _ in chosen)
    return [["bag", *rng.sample(group, 3), *next(strays)] for group in chosen]


def test_planted_topics_are_found_despite_a_bestseller(baskets, tmp_path):
    atlas = lt.build(baskets, tmp_path / "a")
    counts = dict(rows(atlas.top(100)))
    ordered = [sorted(group, key=lambda item: -counts[item]) for group in GROUPS]
    expected = [(number, ", ".join(items[:3]), items) for number, items in enumerate(ordered, 1)]
    assert rows(atlas.topics()) == expected
    assert rows(atlas.topics(2, items=1)) == [(*row[:2], row[2][:1]) for row in expected[:2]]
    assert rows(atlas.topic(3, n=4)) == [(item, counts[item]) for item in ordered[2][:4]]
    assert (atlas.topic_of("f0"), atlas.topic_of("bag")) == (expected[5][:2], None)
    with pytest.raises(lt.UnknownItemError, match="no topic 7"):
        atlas.topic(7)


def test_the_engine_and_the_order_of_rows_change_nothing(baskets, tmp_path):
    lt.build(baskets, tmp_path / "a", engine=lt.Threads(1))
    lt.build(baskets[::-1], tmp_path / "b", engine=lt.Threads(3, "200KB"))
    assert dump(tmp_path / "a") == dump(tmp_path / "b")


def test_partitions_find_the_same_topics(baskets, tmp_path, monkeypatch):
    lt.build(baskets, tmp_path / "a")
    monkeypatch.setattr(Run, "partitions", 3)
    monkeypatch.setattr(topic_graph, "partition_count", lambda *_: 3)
    steps = set()
    lt.build(baskets, tmp_path / "b", engine=lt.Threads(progress=lambda step, *_: steps.add(step)))
    assert "Partitioning" in steps
    assert dump(tmp_path / "a") == dump(tmp_path / "b")


def test_labels_name_topics_and_one_user_makes_none(tmp_path):
    orders = [("ann", (1, 2, 3)), ("bob", (1, 2, 3))] + [("cy", (4, 5, 6))] * 9
    orders += [("di", (sku,)) for sku in (4, 5, 6)] * 9
    lines = [
        (at, user, sku, f"Mug {sku}") for at, (user, skus) in enumerate(orders) for sku in skus
    ]
    log = pa.table(list(zip(*lines, strict=True)), ["order", "customer", "sku", "description"])
    names = ["Mug 1", "Mug 2", "Mug 3"]
    assert rows(lt.build(log, tmp_path / "a").topics()) == [(1, ", ".join(names), [1, 2, 3], names)]


def test_an_atlas_with_no_topics(tmp_path):
    atlas = lt.build([["tea"]] * 2, tmp_path / "a").load()
    assert (atlas.topics().column_names, len(atlas.topics())) == (["topic", "name", "items"], 0)
    assert atlas.topic_of("tea") is None


def test_real_topics_are_many_and_make_sense(shared_data, tmp_path):
    log = shared_data / "logs" / "stack_exchange_tags.csv.gz"
    atlas = lt.build(log, tmp_path / "a", item="Tags", split="[<>]")
    sizes = list(map(len, atlas.topics()["items"]))
    assert max(sizes) < 0.1 * atlas.info["items"] < 0.2 * sum(sizes)
    assert atlas.topic_of("pandas") == atlas.topic_of("numpy") != atlas.topic_of("k-means")


def test_the_colours_of_a_product_join_its_range(tmp_path):
    """Each triple is bought together most, and less often with the other triples of its range."""
    rng, baskets = random.Random(0), []
    ranges = [[[f"{a}{b}{c}" for c in "rgb"] for b in "123"] for a in "abcdefghijklmnop"]
    for triples in rng.choices(ranges, k=4000):
        first, second = rng.sample(triples, 2)
        baskets.append(rng.sample(first, 2) + [rng.choice(second)] * (rng.random() < 0.6))
    found = lt.build(baskets, tmp_path / "a").topics()["items"].to_pylist()
    assert sorted(map(sorted, found)) == [sorted(itertools.chain(*each)) for each in ranges]


def test_many_small_groups_stay_apart_despite_chance_pairs(tmp_path):
    rng, groups = random.Random(0), [list(range(at, at + 4)) for at in range(0, 1200, 4)]
    baskets = [rng.sample(group, 3) for group in groups for _ in range(20)]
    baskets += [rng.sample(range(1200), 2) for _ in range(400)] * 2
    found = lt.build(baskets, tmp_path / "a").topics()["items"].to_pylist()
    assert sorted(map(sorted, found)) == groups
