"""Random writes and reads, against an obvious model. The limits are tiny, so that merges happen."""

import functools
import os
from random import Random

import pytest

import longtail as lt
from longtail.graph.flash.running import RunOptions
from longtail.graph.live import folder
from longtail.graph.query.access import limits, properties, topology
from longtail.graph.query.execute.results import table_of
from longtail.graph.query.match import stepwise
from longtail.graph.query.runner import PreparedQuery
from tests.graph.live.model import Model
from tests.graph.making import by_id

SEEDS = range(int(os.environ.get("LONGTAIL_TEST_SEEDS", 6)))


@pytest.fixture
def random(seed, monkeypatch):
    random = Random(seed)
    monkeypatch.setattr(limits, "SMALL", (2, 9, 500)[seed % 3])
    monkeypatch.setattr(properties, "FEW", random.choice([0, 4, 16]))
    monkeypatch.setattr(topology, "_MOST_UNSORTED", random.choice([0, 3]))
    monkeypatch.setattr(stepwise, "_FEW_ROWS", random.choice([8, 1000]))
    monkeypatch.setattr(folder, "_LEAST_LONG", random.choice([600, 5000]))
    return random


def asking(transaction, query, parameters=None):
    finish = functools.partial(table_of, is_plain=False)
    return transaction.run(PreparedQuery("cypher", query, parameters or {}), RunOptions(), finish)


def model_for(seed):
    return Model("v{}".format if seed % 2 else int)


@pytest.mark.parametrize("seed", SEEDS)
def test_in_memory_with_readers_that_keep_their_version(seed, random):
    graph, model, held = lt.Graph(directed=True), model_for(seed), []
    for turn in range(150):
        model.write(graph, random)
        model.check_a_read(graph.cypher, random)
        if turn % 10 == 0:  # With `partitions`, the overlay is merged and FLASH does the matching.
            model.check_a_read(functools.partial(graph.cypher, partitions=1), random)
        if turn % 15 == 0:
            held.append((model.copy(), functools.partial(asking, graph._store.begin(writes=False))))
            model.check_contents(graph.cypher)
            assert (graph.vertex_count, graph.edge_count) == (len(model.vertices), len(model.edges))
        if turn % 50 == 49:
            start = min(model.vertices)
            hops = by_id(lt.algorithms.bfs(graph, start))
            assert {id for id in hops if hops[id] is not None} == model.reached(start) | {start}
            assert list(hops) == sorted(model.vertices)
    for earlier, ask in held:
        earlier.check_a_read(ask, random)
        earlier.check_contents(ask)


@pytest.mark.parametrize("seed", SEEDS)
def test_on_disk_with_reopening_and_a_follower(seed, random, tmp_path):
    graph, model = lt.Graph.open(tmp_path / "g", directed=True), model_for(seed)
    with lt.Graph.open(tmp_path / "g", read_only=True) as follower:
        for turn in range(80):
            model.write(graph, random)
            model.check_a_read(random.choice([graph, follower]).cypher, random)
            if turn % 16 == 15:
                graph.close()
                graph = lt.Graph.open(tmp_path / "g")
                model.check_contents(graph.cypher)
        model.check_contents(follower.cypher)
    graph.save(tmp_path / "saved")
    graph.close()
    for name in ("g", "saved"):
        again, later = lt.Graph.read(tmp_path / name), model.copy()
        for _ in range(5):
            later.write(again, random)
        later.check_contents(again.cypher)
