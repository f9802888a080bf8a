"""What only a graph of many vertices reaches: several tiles, batches and threads."""

import numpy as np
import pytest
from scipy.sparse import csgraph, csr_array

import longtail as lt
from tests.graph.making import threads

COUNT = 140_000


def made(edges, *, directed, skew=1):
    pick = np.random.default_rng(edges)
    ends = pick.permutation(COUNT)[(pick.random((2, edges)) ** skew * COUNT).astype(np.int64)]
    weights = pick.integers(1, 9, edges)
    graph = lt.Graph.from_edges(*ends, weights, vertices=range(COUNT), directed=directed)
    return graph, csr_array((weights, tuple(ends)), (COUNT, COUNT))


@pytest.mark.parametrize("skew", [1, 4])
def test_tiles_give_the_product_of_a_matrix(skew):
    graph, matrix = made(300_000, directed=True, skew=skew)
    program = """V.local(x = index(id));
        for (i in range(2)) V.local(y = -1).push(out, x * edge.weight, y = sum(bag));
        return V.{y};"""
    expected = np.where(matrix.sum(axis=0) > 0, np.arange(COUNT) @ matrix, -1)
    assert "tiling" in graph.explain(program)
    assert graph.run(program, engine=threads(3))["y"].to_pylist() == expected.tolist()


@pytest.mark.parametrize(("edges", "skew"), [(0, 1), (60_000, 1), (1_500_000, 1), (200_000, 4)])
def test_components_with_and_without_an_index(edges, skew):
    graph, matrix = made(edges, directed=False, skew=skew)
    _, firsts, labels = np.unique(
        csgraph.connected_components(matrix, directed=False)[1],
        return_index=True,
        return_inverse=True,
    )
    for _ in range(2):
        found = lt.algorithms.components(graph, engine=threads(3))
        assert np.array_equal(found["component"], firsts[labels])
        graph.run("return V.limit(1).{out}")
        assert graph._stored.adjacency.built_symmetric()


def test_components_of_a_star_that_hanging_is_slow_to_join():
    leaves = np.arange(COUNT - 1)[::-1]
    for order in (leaves, leaves[::-1]):
        star = lt.Graph.from_edges(order, np.full(COUNT - 1, COUNT - 1))
        assert not lt.algorithms.components(star)["component"].to_numpy().any()


def test_searches_whose_messages_fill_many_batches():
    _, matrix = made(600_000, directed=True)
    # The matrix has added up the weights of parallel edges.
    sources, targets = matrix.nonzero()
    graph = lt.Graph.from_edges(sources, targets, matrix.data, vertices=range(COUNT), directed=True)
    for search, is_plain in (lt.algorithms.bfs, True), (lt.algorithms.shortest_paths, False):
        found = search(graph, int(sources[0]), engine=threads(3))["distance"].to_numpy()
        expected = csgraph.dijkstra(matrix, indices=sources[0], unweighted=is_plain)
        assert np.array_equal(np.where(np.isnan(found), np.inf, found), expected)
