"""Searches, orders and cycles, against NetworkX or the defining property."""

import random
from collections import Counter

import networkx as nx
import pytest

import longtail as lt
from tests.graph.making import random_graph, rows, simple

SEEDS = range(10)


def graphs(directed=False):
    return [random_graph(seed, directed, names=seed % 3 == 2) for seed in SEEDS]


def acyclic(graph):
    order = random.Random(1).sample(list(graph), len(graph))
    made = nx.create_empty_copy(graph)
    made.add_edges_from(sorted(ends, key=order.index) for ends in graph.edges() if len({*ends}) > 1)
    return made


def is_closed_walk(steps):
    return all(steps[at - 1][1] == step[0] for at, step in enumerate(steps))


@pytest.mark.parametrize("directed", [False, True])
def test_dfs(way, directed):
    for graph in graphs(directed):
        ordered = nx.DiGraph()
        ordered.add_nodes_from(sorted(graph))
        ordered.add_edges_from(sorted(graph.to_directed().edges()))
        for source in {None, max(graph, default=None)}:
            parent = nx.dfs_predecessors(ordered, source)
            before = {v: at for at, v in enumerate(nx.dfs_preorder_nodes(ordered, source))}
            after = {v: at for at, v in enumerate(nx.dfs_postorder_nodes(ordered, source))}
            found = lt.algorithms.dfs(lt.Graph.from_networkx(graph), source, **way)
            assert rows(found) == [(v, parent.get(v), before.get(v), after.get(v)) for v in ordered]


def test_topological_sort(way):
    for graph in map(acyclic, graphs(directed=True)):
        layers = enumerate(nx.topological_generations(graph))
        found = lt.algorithms.topological_sort(lt.Graph.from_networkx(graph), **way)
        assert rows(found) == [(v, at) for at, layer in layers for v in sorted(layer)]


def test_directed_cycles(way):
    for graph in [*graphs(True), *(simple(each, nx.DiGraph) for each in graphs(True))]:
        ours, expected = lt.Graph.from_networkx(graph), nx.is_directed_acyclic_graph(graph)
        assert rows(lt.algorithms.is_directed_acyclic_graph(ours, **way)) == [(expected,)]
        cycle = rows(lt.algorithms.find_cycle(ours, **way))
        assert (not cycle) == expected
        assert is_closed_walk(cycle)
        assert len(dict(cycle)) == len(cycle)
        assert all(graph.has_edge(*step) for step in cycle)


def test_cycle_basis(way):
    for graph in map(nx.Graph, graphs()):
        cycles = lt.algorithms.cycle_basis(lt.Graph.from_networkx(graph), **way)[
            "cycle"
        ].to_pylist()
        assert len(cycles) == len(nx.cycle_basis(graph))
        edges = [set(map(frozenset, nx.utils.pairwise(each, cyclic=True))) for each in cycles]
        uses = Counter(edge for each in edges for edge in each)
        assert set(uses) <= set(map(frozenset, graph.edges()))
        assert all(len(set(each)) == len(each) for each in cycles)
        # Each has an edge of its own, so none is a sum of the others.
        assert all(any(uses[edge] == 1 for edge in each) for each in edges)


def test_parallel_edges_are_a_cycle():
    assert rows(lt.algorithms.cycle_basis(lt.Graph.from_edges([1, 1], [2, 2]))) == [([1, 2],)]


@pytest.mark.parametrize("directed", [False, True])
def test_eulerian_circuit(way, directed):
    kind = tuple if directed else frozenset
    for seed, graph in enumerate(map(nx.create_empty_copy, graphs(directed))):
        walk = random.Random(seed).choices(list(graph), k=2 * len(graph))
        nx.add_cycle(graph, walk)
        source = walk[0] if seed % 2 else None
        steps = rows(lt.algorithms.eulerian_circuit(lt.Graph.from_networkx(graph), source, **way))
        assert Counter(map(kind, steps)) == Counter(map(kind, graph.edges()))
        assert is_closed_walk(steps)
        assert source is None or steps[0][0] == source


@pytest.mark.parametrize(
    ("name", "ends", "directed", "given", "cause"),
    [
        ("topological_sort", ([1, 2], [2, 1]), True, {}, "has a cycle"),
        ("eulerian_circuit", ([1], [2]), False, {}, "odd degree"),
        ("eulerian_circuit", ([1, 1], [2, 2]), True, {}, "differ"),
        ("eulerian_circuit", ([1, 2], [1, 2]), False, {}, "cannot be reached"),
        ("eulerian_circuit", ([1], [1]), False, {"source": 5}, "no vertex"),
        ("dfs", ([1], [2]), False, {"source": 5}, "no vertex"),
    ],
)
def test_refusals(name, ends, directed, given, cause):
    with pytest.raises(lt.InputError, match=cause):
        getattr(lt.algorithms, name)(lt.Graph.from_edges(*ends, directed=directed), **given)
