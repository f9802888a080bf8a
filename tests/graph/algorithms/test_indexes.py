"""Each index must answer every question as NetworkX does."""

import itertools

import networkx as nx
import pytest

import longtail as lt
from longtail.graph.algorithms import indexes
from tests.graph.algorithms.test_paths import distances, samples
from tests.graph.making import rows, simple


def answers(labels):
    found = {}
    for (u, leaving, hub, to_hub), (w, entering, same, rest) in itertools.product(labels, repeat=2):
        if (leaving, entering, hub) == ("out", "in", same):
            found[u, w] = min(found.get((u, w), to_hub + rest), to_hub + rest)
    return found


def test_labels(way):
    for made, graph, _ in samples():
        assert answers(rows(lt.algorithms.distance_labels(graph, **way))) == distances(made)
        labels = [(*row, 0) for row in rows(lt.algorithms.reachability_labels(graph, **way))]
        assert answers(labels).keys() == distances(made).keys()


def test_labels_of_a_path_are_few():
    graph = lt.Graph.from_networkx(nx.path_graph(200))
    assert len(lt.algorithms.distance_labels(graph)) < 2 * 200 * 15


def test_contraction_hierarchy(way):
    for made, graph, _ in samples(most=20):
        arcs = rows(lt.algorithms.contraction_hierarchy(graph, **way))
        lengths = {(u, w): cost for u, w, cost, *_ in arcs}
        phases = nx.DiGraph()
        phases.add_edges_from((((v, True), (v, False)) for v in made), weight=0)
        for u, w, cost, skips, from_level, to_level in arcs:
            rises = from_level < to_level
            phases.add_edge((u, rises), (w, rises), weight=cost)
            if skips is None:
                assert cost == nx.path_weight(made, [u, w], "weight")
            else:
                assert cost == lengths[u, skips] + lengths[skips, w]
        found = distances(phases).items()
        assert {(u[0], w[0]): far for (u, w), far in found if u[1] and not w[1]} == distances(made)


def test_k_path_cover(way):
    for made, graph, pick in samples(most=10):
        k, plain = pick.randint(1, 5), simple(made.to_directed(), nx.DiGraph)
        paths = [[v] for v in made]
        for _ in range(k - 1):
            paths = [[*path, w] for path in paths for w in plain[path[-1]] if w not in path]
        cover = set(lt.algorithms.k_path_cover(graph, k, **way)["id"].to_pylist())
        met = [cover.intersection(path) for path in paths]
        assert all(met)
        assert all({v} in met for v in cover)


def test_too_long_a_search_is_refused(monkeypatch):
    monkeypatch.setattr(indexes, "_MOST_STEPS", 1000)
    with pytest.raises(lt.InputError, match="too many paths"):
        lt.algorithms.k_path_cover(lt.Graph.from_networkx(nx.complete_graph(8)), 9)


def test_the_empty_graph():
    for name in ("reachability_labels", "distance_labels", "contraction_hierarchy"):
        assert rows(getattr(lt.algorithms, name)(lt.Graph())) == []
    assert rows(lt.algorithms.k_path_cover(lt.Graph(), 2)) == []
