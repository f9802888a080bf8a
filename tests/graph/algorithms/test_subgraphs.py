"""Parts of graphs, against NetworkX, brute force and their definitions."""

from fractions import Fraction

import networkx as nx
import pytest
from networkx.algorithms.approximation import treewidth_min_degree

import longtail as lt
from tests.graph.algorithms.test_cohesion import SEEDS, graphs, subsets
from tests.graph.making import random_graph, rows, simple


def ends(pairs, directed):
    return sorted(tuple(each[-2:] if directed else sorted(each[-2:])) for each in pairs)


@pytest.mark.parametrize("directed", [False, True])
def test_induced_subgraph(way, directed):
    for graph in graphs(directed):
        chosen = list(graph)[1:] * 2
        found = lt.algorithms.induced_subgraph(lt.Graph.from_networkx(graph), chosen, **way)
        assert ends(rows(found), directed) == ends(graph.subgraph(chosen).edges(), directed)
    path = lt.Graph.from_edges([1, 2], [2, 3])
    assert rows(lt.algorithms.induced_subgraph(path, [2, 3, 9], **way)) == [(1, 2, 3)]
    long_path = lt.Graph.from_edges(range(50), range(1, 51))  # Few of its edges are looked at.
    assert rows(lt.algorithms.induced_subgraph(long_path, [8, 7], **way)) == [(7, 7, 8)]


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"radius": 2, "center": False},
        {"radius": 7, "distance": "weight"},
        {"radius": 2, "undirected": True},
    ],
)
def test_ego_graph(way, given):
    for seed in SEEDS[1:]:
        graph = random_graph(seed, directed := seed % 3 > 0)
        ego = max(graph, key=graph.degree)
        found = lt.algorithms.ego_graph(lt.Graph.from_networkx(graph), ego, **given, **way)
        expected = graph.subgraph(nx.ego_graph(graph, ego, **given))
        assert ends(rows(found), directed) == ends(expected.edges(), directed)


def edge_counts(graph):
    pairs = [set(each) for each in simple(graph).edges]
    return {
        some: sum(each <= some for each in pairs) for some in map(frozenset, [[], *subsets(graph)])
    }


def test_densest_subgraph(way):
    for graph in graphs():
        counts = edge_counts(graph)
        density, _, best = max(
            ((n / len(some), len(some), some) for some, n in counts.items() if n),
            default=(0, 0, []),
        )
        found = lt.algorithms.densest_subgraph(lt.Graph.from_networkx(graph), **way)
        assert rows(found) == [(v, density) for v in sorted(best)]


def test_locally_densest_subgraphs(way):
    two = nx.Graph(
        [*nx.complete_graph(5).edges, (4, 5), (5, 6), *nx.complete_graph(range(6, 10)).edges]
    )
    for graph in [*graphs(most=8), two]:
        counts = edge_counts(graph)
        connected = [
            some for some, n in counts.items() if n and nx.is_connected(graph.subgraph(some))
        ]
        compactness = {
            some: min(
                Fraction(counts[some] - n, len(some - rest))
                for rest, n in counts.items()
                if rest < some
            )
            for some in connected
        }
        expected = [
            (sorted(some), float(p))
            for some, p in compactness.items()
            if p * len(some) == counts[some]
            and not any(some < more and q >= p for more, q in compactness.items())
        ]
        found = lt.algorithms.locally_densest_subgraphs(lt.Graph.from_networkx(graph), **way)
        assert rows(found) == sorted(expected, key=lambda each: (-each[1], each[0]))


def assert_decomposes(graph, bags, parents):
    """A bag with no parent hangs from the bag `root`."""
    tree = nx.Graph((v, "root" if parent is None else parent) for v, parent in parents.items())
    tree.add_node("root")
    assert nx.is_tree(tree)
    assert all(any({u, w} <= set(bag) for bag in bags.values()) for u, w in graph.edges())
    for v in graph:
        assert nx.is_connected(tree.subgraph(name for name, bag in bags.items() if v in bag))


def test_tree_decomposition(way):
    for graph in [*graphs(most=30), nx.ladder_graph(9)]:
        found = rows(lt.algorithms.tree_decomposition(lt.Graph.from_networkx(graph), **way))
        assert_decomposes(graph, {v: bag for v, bag, _ in found}, {v: up for v, _, up in found})
        if graph and (width := treewidth_min_degree(simple(graph))[0]) <= 2:
            assert max(len(bag) for _, bag, _ in found) == width + 1


def test_core_tree_decomposition(way):
    for graph in graphs(most=30):
        found = rows(lt.algorithms.core_tree_decomposition(lt.Graph.from_networkx(graph), 3, **way))
        core = {v for v, in_core, *_ in found if in_core}
        bags = {v: bag for v, _, bag, _ in found if v not in core}
        assert_decomposes(graph, bags | {"root": core}, {v: up for v, *_, up in found if v in bags})
        assert all(len(bag) <= 4 for bag in bags.values())
        for v in core:
            near = set(graph[v]).union(*(bag for bag in bags.values() if v in bag))
            assert len(near & core - {v}) > 3
