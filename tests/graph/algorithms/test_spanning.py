"""Spanning trees and certificates, against NetworkX."""

import itertools

import networkx as nx
import pytest

import longtail as lt
from tests.graph.making import random_graph, rows, simple

SEEDS = range(5)


@pytest.mark.parametrize("name", ["minimum_spanning_tree", "maximum_spanning_tree"])
def test_spanning_tree(name, way):
    for seed in SEEDS:
        graph = random_graph(seed, most=25, names=seed % 3 == 1)
        found = rows(getattr(lt.algorithms, name)(lt.Graph.from_networkx(graph), **way))
        expected = getattr(nx, name)(graph).edges(data="weight")
        assert sorted(w for *_, w in found) == sorted(w for *_, w in expected)
        assert all({"weight": w} in graph[u][v].values() for u, v, w in found)
        assert not nx.cycle_basis(nx.Graph(row[:2] for row in found))


def lightest_arborescence(graph):
    plain = nx.DiGraph()
    plain.add_nodes_from(graph)
    edges = sorted(graph.edges(data="weight"), key=lambda edge: -edge[2])
    plain.add_weighted_edges_from((u, v, 1000 - w) for u, v, w in edges if u != v)
    best = nx.maximum_branching(plain)
    return 1000 * best.size() - best.size("weight") if nx.is_arborescence(best) else None


def test_minimum_spanning_arborescence(way):
    for seed in SEEDS:
        graph = nx.MultiDiGraph(nx.gnm_random_graph(9, 14 + 5 * (seed % 5), seed, directed=True))
        graph.add_edges_from([(1, 1), (2, 3), (2, 3)])
        for at, (*_, data) in enumerate(graph.edges(data=True)):
            data["weight"] = (at * at + seed * at) % 13 - 3
        ours, root = lt.Graph.from_networkx(graph), [None, 4][seed % 2]
        if root is not None:
            graph.remove_edges_from(list(graph.in_edges(root)))
        if (expected := lightest_arborescence(graph)) is None:
            with pytest.raises(lt.InputError, match="reach"):
                lt.algorithms.minimum_spanning_arborescence(ours, root, **way)
            continue
        found = rows(lt.algorithms.minimum_spanning_arborescence(ours, root, **way))
        assert (len(found), sum(w for *_, w in found)) == (8, expected)
        assert nx.is_arborescence(nx.DiGraph(row[:2] for row in found))
        assert all({"weight": w} in graph[u][v].values() for u, v, w in found)


def test_sparse_certificate(way):
    for seed in SEEDS:
        graph, k = nx.gnm_random_graph(8, 12 + seed % 12, seed), 1 + seed % 3
        kept = nx.create_empty_copy(graph)
        ours = lt.Graph.from_networkx(graph)
        kept.add_edges_from(rows(lt.algorithms.sparse_certificate(ours, k, **way)))
        assert kept.size() <= k * 7
        assert all(graph.has_edge(*edge) for edge in kept.edges)
        for pair in itertools.combinations(range(0, 8, 2), 2):
            for measure in (nx.edge_connectivity, nx.node_connectivity):
                assert measure(kept, *pair) >= min(k, measure(simple(graph), *pair))


def test_empty_and_wrong_graphs():
    directed = lt.Graph(directed=True)
    assert not rows(lt.algorithms.minimum_spanning_arborescence(directed))
    assert not rows(lt.algorithms.sparse_certificate(lt.Graph(), 2))
    with pytest.raises(lt.InputError, match="undirected"):
        lt.algorithms.minimum_spanning_tree(directed)
    with pytest.raises(lt.LongtailError, match="9"):
        lt.algorithms.minimum_spanning_arborescence(lt.Graph.from_edges([1], [2], directed=True), 9)
