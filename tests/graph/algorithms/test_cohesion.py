"""Cliques and cores, against NetworkX and brute force."""

import itertools
import math
import random

import networkx as nx
import pytest

import longtail as lt
from tests.graph.making import by_id, random_graph, rows, simple

SEEDS = range(7)


def graphs(directed=False, most=11):
    yield from (random_graph(seed, directed, most, names=directed) for seed in SEEDS)
    yield from (nx.gnp_random_graph(9, 0.55, seed, directed) for seed in SEEDS[::3])


def subsets(among):
    among = sorted(among)
    return [list(each) for n in range(len(among)) for each in itertools.combinations(among, n + 1)]


def members(table):
    return sorted(table["members"].to_pylist())


def test_directed_triangles(way):
    for graph in graphs(directed=True):
        ours, has = lt.Graph.from_networkx(graph), graph.has_edge
        paths = [
            (a, b, c)
            for a, b, c in itertools.permutations(sorted(graph), 3)
            if has(a, b) and has(b, c)
        ]
        cycles = lt.algorithms.directed_triangles(ours, **way)
        assert sorted(rows(cycles)) == [
            (a, b, c) for a, b, c in paths if has(c, a) and a < min(b, c)
        ]
        transitive = lt.algorithms.directed_triangles(ours, kind="transitive", **way)
        assert sorted(rows(transitive)) == [(a, b, c) for a, b, c in paths if has(a, c)]


@pytest.mark.parametrize("least", [1, 3])
def test_find_cliques(way, least):
    wide = nx.complete_graph(68)
    wide.remove_edges_from([(0, 67), (5, 66), (64, 65)])
    for graph in [*graphs(most=20), *([wide] if least > 1 else [])]:
        found = lt.algorithms.find_cliques(lt.Graph.from_networkx(graph), min_size=least, **way)
        assert members(found) == sorted(
            sorted(each) for each in nx.find_cliques(simple(graph)) if len(each) >= least
        )


def test_maximal_bicliques(way):
    for seed in SEEDS:
        graph, least = nx.bipartite.random_graph(6, 6, 0.3 + seed % 3 / 5, seed), 1 + seed % 2
        expected = set()
        for some in subsets(range(6)):
            right = set.intersection(*(set(graph[v]) for v in some))
            left = tuple(v for v in range(6) if right <= set(graph[v]))
            if min(len(left), len(right)) >= least:
                expected.add((left, tuple(sorted(right))))
        found = lt.algorithms.maximal_bicliques(
            lt.Graph.from_networkx(graph), min_left=least, min_right=least, **way
        )
        assert sorted((tuple(a), tuple(b)) for a, b in rows(found)) == sorted(expected)
    with pytest.raises(lt.InputError, match="not bipartite"):
        lt.algorithms.maximal_bicliques(lt.Graph.from_networkx(nx.cycle_graph(5)), **way)


def test_degeneracy_ordering(way):
    for graph in graphs():
        found = rows(lt.algorithms.degeneracy_ordering(lt.Graph.from_networkx(graph), **way))
        rest = simple(graph)
        cores = nx.core_number(rest)
        for at, (v, position, core) in enumerate(found):
            assert (position, core) == (at, cores[v])
            assert rest.degree(v) <= core
            rest.remove_node(v)
        assert not rest


def test_truss_number(way):
    for graph in [*graphs(), nx.gnp_random_graph(20, 0.5, 1)]:
        expected = {
            tuple(sorted(e)): k for k in range(2, 10) for e in nx.k_truss(simple(graph), k).edges
        }
        found = lt.algorithms.truss_number(lt.Graph.from_networkx(graph), **way)
        assert rows(found) == sorted((*e, k) for e, k in expected.items())


def test_d_core(way):
    for graph, (entering, leaving) in itertools.product(graphs(directed=True), [(1, 2), (3, 0)]):
        rest = simple(graph, nx.DiGraph)
        while weak := [
            v for v in rest if rest.in_degree(v) < entering or rest.out_degree(v) < leaving
        ]:
            rest.remove_nodes_from(weak)
        found = lt.algorithms.d_core(lt.Graph.from_networkx(graph), entering, leaving, **way)
        assert found["id"].to_pylist() == sorted(rest)


def test_kr_cores(way):
    for seed in SEEDS:
        graph, pick, k = nx.gnp_random_graph(9, 0.55, seed), random.Random(seed), 1 + seed % 2
        points = {v: (pick.randint(0, 5), pick.randint(0, 5)) for v in graph}
        graph.add_nodes_from((v, {"x": x, "y": y}) for v, (x, y) in points.items())
        cores = [
            set(some)
            for some in subsets(graph)
            if all(math.dist(points[u], points[w]) <= 4 for u in some for w in some)
            and min(dict(graph.subgraph(some).degree).values()) >= k
            and nx.is_connected(graph.subgraph(some))
        ]
        found = lt.algorithms.kr_cores(lt.Graph.from_networkx(graph), k, 4, **way)
        assert members(found) == sorted(sorted(a) for a in cores if not any(a < b for b in cores))


def test_core_hierarchy(way):
    nested = nx.barbell_graph(5, 2)
    nested.add_edges_from([(20, 5), (21, 20)])
    for graph in [*graphs(most=30), nested]:
        plain, expected = simple(graph), {}
        cores = nx.core_number(plain)
        for k in sorted(set(cores.values())):
            for piece in nx.connected_components(nx.k_core(plain, k)):
                if own := [v for v in piece if cores[v] == k]:
                    parent = expected.get(own[0], (None,) * 3)[1]
                    expected |= dict.fromkeys(piece, (k, min(own), parent))
        found = lt.algorithms.core_hierarchy(lt.Graph.from_networkx(graph), **way)
        assert rows(found) == [(v, *expected[v]) for v in sorted(graph)]


def likely_degree(graph, v, eta):
    exactly = [1]
    for u in set(graph[v]) - {v}:
        absent = math.prod(1 - each["weight"] for each in graph[v][u].values())
        exactly = [
            a * absent + b * (1 - absent) for a, b in zip([*exactly, 0], [0, *exactly], strict=True)
        ]
    return max(k for k in range(len(exactly)) if sum(exactly[k:]) >= eta)


def test_uncertain_core_number(way):
    for graph, eta in itertools.product(map(nx.MultiGraph, graphs()), [0.25, 1]):
        pick = random.Random(1)
        for *_, data in graph.edges(data=True):
            data["weight"] = pick.choice([0, 0.25, 0.5, 0.75, 1.0, 1.0])
        found = lt.algorithms.uncertain_core_number(lt.Graph.from_networkx(graph), eta, **way)
        expected, k = {}, 0
        while graph:
            degree, v = min((likely_degree(graph, v, eta), v) for v in graph)
            expected[v] = k = max(k, degree)
            graph.remove_node(v)
        assert by_id(found) == expected
    with pytest.raises(lt.InputError, match="probability"):
        lt.algorithms.uncertain_core_number(lt.Graph.from_edges([1], [2], [1.5]), 0.5, **way)
