"""Independent sets, covers and colourings, by their defining properties."""

import networkx as nx
import pytest

import longtail as lt
from tests.graph.making import by_id, random_graph, simple


def graphs():
    for seed in range(5):
        graph = random_graph(seed, directed=seed % 2 == 1, most=25, names=seed % 3 == 1)
        yield graph, lt.Graph.from_networkx(graph)


def ids(table):
    return set(table["id"].to_pylist())


def test_maximal_independent_set(way):
    for graph, ours in graphs():
        given = list(graph)[: len(graph) % 2]
        found = ids(lt.algorithms.maximal_independent_set(ours, given, seed=3, **way))
        assert found >= set(given)
        assert simple(graph).subgraph(found).size() == 0
        assert nx.is_dominating_set(simple(graph), found)


def test_given_nodes_must_be_independent_vertices():
    graph = lt.Graph.from_edges([1], [2])
    with pytest.raises(lt.InputError, match="neighbours"):
        lt.algorithms.maximal_independent_set(graph, [1, 2])
    with pytest.raises(lt.LongtailError, match="99"):
        lt.algorithms.maximal_independent_set(graph, [99])


def test_minimal_vertex_cover(way):
    for graph, ours in graphs():
        found = ids(lt.algorithms.minimal_vertex_cover(ours, **way))
        touched = [found & {u, v} for u, v in graph.edges()]
        assert all(touched)
        assert all({v} in touched for v in found)


def test_dominating_set(way):
    for graph, ours in graphs():
        found = ids(lt.algorithms.dominating_set(ours, **way))
        assert nx.is_dominating_set(simple(graph), found)
        assert not any(nx.is_dominating_set(simple(graph), found - {v}) for v in found)
    star = lt.Graph.from_edges([5] * 4, [1, 2, 8, 9])
    assert ids(lt.algorithms.dominating_set(star, **way)) == {5}


def test_greedy_color(way):
    for graph, ours in graphs():
        expected = nx.greedy_color(
            simple(graph), lambda g, _: sorted(g, key=lambda v: (-g.degree[v], v))
        )
        assert by_id(lt.algorithms.greedy_color(ours, **way)) == expected
