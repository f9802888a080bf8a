"""Matchings, against NetworkX and by their defining properties."""

import random

import networkx as nx
import pytest

import longtail as lt
from tests.graph.making import random_graph, rows, simple

SEEDS = range(5)


def bipartite_graphs():
    """A simple graph, ours (which may be directed), and its left side."""
    for seed in SEEDS:
        pick, half = random.Random(seed), [0, 3, 5, 12][seed % 4]
        ids = pick.sample(range(99), 2 * half + (seed % 3 == 1))
        ids = [f"v{each}" for each in ids] if seed % 5 == 2 else ids
        left, right = ids[:half], ids[half:]
        graph = nx.DiGraph() if seed % 2 else nx.Graph()
        graph.add_nodes_from(ids)
        pairs = {
            (pick.choice(left), pick.choice(right)): 0 for _ in range(half * pick.randint(2, 4))
        }
        for pair in pairs:
            weight = pick.randint(-2, 9) * (0.1 if seed % 3 else 1)
            graph.add_edge(*pick.sample(pair, 2), weight=weight, liking=pick.randint(0, 5))
        yield nx.Graph(graph), lt.Graph.from_networkx(graph), left


def test_maximal_matching(way):
    for seed in SEEDS:
        graph = random_graph(seed, directed=seed % 2 == 1)
        found = rows(lt.algorithms.maximal_matching(lt.Graph.from_networkx(graph), **way))
        assert nx.is_maximal_matching(simple(graph), set(found))


def test_maximal_bipartite_matching(way):
    for graph, ours, left in bipartite_graphs():
        found = rows(lt.algorithms.maximal_bipartite_matching(ours, left, **way))
        assert nx.is_maximal_matching(graph, set(found))
        assert all(u in left for u, _ in found)


def test_maximum_matching_and_cover(way):
    for graph, ours, left in bipartite_graphs():
        most = len(nx.bipartite.maximum_matching(graph, left)) // 2
        found = rows(lt.algorithms.maximum_bipartite_matching(ours, **way))
        assert nx.is_matching(graph, set(found))
        cover = lt.algorithms.minimum_bipartite_vertex_cover(ours, **way)["id"].to_pylist()
        assert len(found) == len(cover) == most
        assert all(u in cover or v in cover for u, v in graph.edges)


def test_perfect_matching(way):
    for graph, ours, left in bipartite_graphs():
        exists = len(nx.bipartite.maximum_matching(graph, left)) == len(graph)
        assert rows(lt.algorithms.has_perfect_matching(ours, **way)) == [(exists,)]
        if exists:
            found = rows(lt.algorithms.perfect_matching(ours, left, **way))
            assert nx.is_perfect_matching(graph, set(found))
        else:
            with pytest.raises(lt.InputError, match="no perfect"):
                lt.algorithms.perfect_matching(ours, **way)


def test_max_weight_bipartite_matching(way):
    for graph, ours, _ in bipartite_graphs():
        found = rows(lt.algorithms.max_weight_bipartite_matching(ours, **way))
        assert nx.is_matching(graph, {row[:2] for row in found})
        assert all(graph[u][v]["weight"] == w for u, v, w in found)
        expected = sum(graph[u][v]["weight"] for u, v in nx.max_weight_matching(graph))
        assert sum(w for *_, w in found) == pytest.approx(expected)


def proposed(graph, left, by):
    """The textbook's algorithm, one proposal at a time."""
    wishes = {u: sorted(graph[u], key=lambda v, u=u: (-graph[u][v]["weight"], v)) for u in left}
    held, free = {}, list(left)
    while free:
        if wishes[u := free.pop()]:
            v = wishes[u].pop(0)
            rivals = sorted({u, held.get(v, u)}, key=lambda w: (-graph[w][v][by], w))
            held[v] = rivals[0]
            free += rivals[1:]
    return sorted((u, v) for v, u in held.items())


def test_stable_matching(way):
    for graph, ours, left in bipartite_graphs():
        by = "liking" if len(left) > 3 else None
        found = rows(lt.algorithms.stable_matching(ours, left, right_weight=by, **way))
        assert found == proposed(graph, left, by or "weight")
    path = lt.Graph.from_edges([1, 3], [2, 2], [1, 5])
    assert rows(lt.algorithms.stable_matching(path, weight=None, **way)) == [(1, 2)]


@pytest.mark.parametrize(
    ("targets", "left", "message"),
    [
        ([2, 3, 1], [], "odd"),
        ([2, 3, 3], [], "odd"),
        ([2, 3, 4], [1, 2], "one side"),
        ([2, 3, 4], [1, 3, 99], "99"),
    ],
)
def test_sides_are_checked(targets, left, message):
    with pytest.raises(lt.LongtailError, match=message):
        lt.algorithms.maximum_bipartite_matching(lt.Graph.from_edges([1, 2, 3], targets), left)
