"""Connectivity, against NetworkX or the defining property."""

import itertools
import random
from collections import Counter

import networkx as nx
import pytest

import longtail as lt
from tests.graph.making import by_id, random_graph, rows, simple

SEEDS = range(12)


def graphs(directed=False):
    for seed in SEEDS:
        graph = random_graph(seed, directed, names=seed % 3 == 2)
        yield graph, lt.Graph.from_networkx(graph)


def test_strongly_connected_components(way):
    for graph, ours in graphs(directed=True):
        expected = {v: min(each) for each in nx.strongly_connected_components(graph) for v in each}
        assert by_id(lt.algorithms.strongly_connected_components(ours, **way)) == expected


def test_bridges(way):
    for graph, ours in graphs():
        expected = sorted(tuple(sorted(each)) for each in nx.bridges(graph))
        assert rows(lt.algorithms.bridges(ours, **way)) == expected


def test_articulation_points(way):
    for graph, ours in graphs():
        found = lt.algorithms.articulation_points(ours, **way)["id"].to_pylist()
        assert found == sorted(nx.articulation_points(simple(graph)))


def test_biconnected_components(way):
    for graph, ours in graphs():
        found = lt.algorithms.biconnected_components(ours, **way)["vertices"].to_pylist()
        assert sorted(found) == sorted(map(sorted, nx.biconnected_components(simple(graph))))


@pytest.mark.parametrize("directed", [False, True])
def test_bipartite(way, directed):
    for graph, ours in graphs(directed):
        expected = nx.is_bipartite(graph)
        assert rows(lt.algorithms.is_bipartite(ours, **way)) == [(expected,)]
        if expected:
            side = by_id(lt.algorithms.bipartite_sides(ours, **way))
            assert all({side[u], side[v]} == {0, 1} for u, v in graph.edges())
        else:
            with pytest.raises(lt.InputError, match="not bipartite"):
                lt.algorithms.bipartite_sides(ours, **way)


def test_ear_decomposition(way):
    for graph, _ in graphs():
        nx.add_cycle(graph, random.Random(1).sample(list(graph), len(graph)))
        found = rows(lt.algorithms.ear_decomposition(lt.Graph.from_networkx(graph), **way))
        assert Counter(frozenset(row[1:]) for row in found) == Counter(
            map(frozenset, graph.edges())
        )
        covered = {row[1] for row in found[:1]}
        for _, ear in itertools.groupby(found, lambda row: row[0]):
            _, sources, targets = zip(*ear, strict=True)
            inner = sources[1:]
            assert inner == targets[:-1]
            assert {sources[0], targets[-1]} <= covered
            assert len(set(inner) - covered) == len(inner)
            covered.update(inner)


@pytest.mark.parametrize(
    ("graph", "cause"), [(nx.barbell_graph(3, 0), "bridge"), (nx.empty_graph(2), "not connected")]
)
def test_no_ear_decomposition(graph, cause):
    with pytest.raises(lt.InputError, match=cause):
        lt.algorithms.ear_decomposition(lt.Graph.from_networkx(graph))


def test_is_planar(way):
    some = [nx.complete_graph(5), nx.complete_bipartite_graph(3, 3), nx.icosahedral_graph()]
    some += [nx.gnm_random_graph(12, 17 + seed % 6, seed) for seed in SEEDS]
    some += [random_graph(seed, directed=seed % 2 == 1) for seed in SEEDS]
    for graph in some:
        found = lt.algorithms.is_planar(lt.Graph.from_networkx(graph), **way)
        assert rows(found) == [(nx.is_planar(simple(graph)),)]


def test_the_wrong_direction_is_refused():
    with pytest.raises(lt.InputError, match="a directed graph"):
        lt.algorithms.strongly_connected_components(lt.Graph())
    with pytest.raises(lt.InputError, match="an undirected graph"):
        lt.algorithms.bridges(lt.Graph(directed=True))
