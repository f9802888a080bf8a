"""Paths and distances, against NetworkX and brute force."""

import itertools
import random

import networkx as nx
import pytest

import longtail as lt
from tests.graph.making import by_id, random_graph, rows

SEEDS = range(5, 8)


def samples(most=14):
    for seed in SEEDS:
        made = random_graph(seed, seed % 2 == 0, most, names=seed % 3 == 0)
        if seed % 4 == 1:
            for _, _, data in made.edges(data=True):
                data["weight"] /= 4
        if made.number_of_edges():
            yield made, lt.Graph.from_networkx(made), random.Random(seed)


def distances(made, weight="weight"):
    found = nx.all_pairs_dijkstra_path_length(made, weight=weight)
    return {(u, w): far for u, reached in found for w, far in reached.items()}


def test_all_pairs(way):
    for made, graph, pick in samples():
        hops = sorted((*pair, far) for pair, far in distances(made, None).items())
        assert rows(lt.algorithms.all_pairs_shortest_path_length(graph, **way)) == hops
        some = pick.choices(list(made), k=3)
        found = lt.algorithms.multi_source_bfs(graph, some, **way)
        assert rows(found) == [row for row in hops if row[0] in some]
        found = lt.algorithms.all_pairs_dijkstra_path_length(graph, **way)
        assert {(u, w): far for u, w, far in rows(found)} == distances(made)


@pytest.mark.parametrize("weights", [(0,), (0, 0, 1, 2), (0.1, 0.2, 0.7, 1e-300, 1e9), (1, 10**15)])
def test_buckets_of_distances_do_not_change_them(way, weights):
    made, pick = nx.gnm_random_graph(16, 36, seed=1, directed=True), random.Random(1)
    nx.set_edge_attributes(made, {edge: pick.choice(weights) for edge in made.edges}, "weight")
    found = lt.algorithms.all_pairs_dijkstra_path_length(lt.Graph.from_networkx(made), **way)
    assert {(u, w): far for u, w, far in rows(found)} == distances(made)


def test_more_sources_than_one_batch(way):
    made = nx.connected_watts_strogatz_graph(70, 4, 0.3, seed=1)
    graph = lt.Graph.from_networkx(made)
    found = lt.algorithms.all_pairs_shortest_path_length(graph, **way)
    assert {(u, w): far for u, w, far in rows(found)} == distances(made)
    assert by_id(lt.algorithms.eccentricity(graph, **way)) == nx.eccentricity(made)
    assert rows(lt.algorithms.diameter(graph, **way)) == [(nx.diameter(made),)]


@pytest.mark.parametrize("weight", [None, "weight"])
def test_eccentricity_and_diameter(way, weight):
    for made, graph, _ in samples(most=24):
        far = distances(made, weight)
        expected = {v: max(far.get((v, w), 0) for w in made) for v in made}
        given = {"weight": weight, "within_reach": len(far) < len(made) ** 2, **way}
        assert by_id(lt.algorithms.eccentricity(graph, **given)) == expected
        assert rows(lt.algorithms.diameter(graph, **given)) == [(max(expected.values()),)]


def test_paths_between_two_vertices(way):
    for made, _, pick in samples():
        source, target = pick.choices(list(made), k=2)
        far = distances(made)
        for v in made:
            made.nodes[v]["guess"] = far.get((v, target), 50) * pick.random()
        graph = lt.Graph.from_networkx(made)
        for found, expected in [
            (lt.algorithms.astar_path(graph, source, target, **way), far),
            (lt.algorithms.astar_path(graph, source, target, "guess", **way), far),
            (
                lt.algorithms.bidirectional_shortest_path(graph, source, target, **way),
                distances(made, None),
            ),
        ]:
            path = found["id"].to_pylist()
            assert bool(path) == ((source, target) in far)
            if path:
                assert nx.is_path(made, path)
                assert (path[0], path[-1]) == (source, target)
                assert found["distance"].to_pylist() == [expected[source, v] for v in path]


def test_dag_longest_path(way):
    for made, _, _ in samples():
        dag = nx.DiGraph()
        dag.add_nodes_from(made)
        dag.add_weighted_edges_from(
            (*sorted((u, w)), cost - 2) for u, w, cost in made.edges(data="weight") if u != w
        )
        weight = "weight" if dag.edges else None
        found = lt.algorithms.dag_longest_path(lt.Graph.from_networkx(dag), weight=weight, **way)
        length = nx.path_weight(dag, found["id"].to_pylist(), "weight")
        assert length == found["distance"][-1].as_py() == nx.dag_longest_path_length(dag)


def cheapest_flow(made, source, target, k, room):
    network = nx.MultiDiGraph()
    for v in made:
        network.add_edge((v, 0), (v, 1), capacity=k if v in (source, target) else room)
    for u, w, cost in made.to_directed().edges(data="weight"):
        network.add_edge((u, 1), (w, 0), capacity=1, weight=int(4 * cost))
    nx.set_node_attributes(network, {(source, 0): -k, (target, 1): k}, "demand")
    try:
        return nx.min_cost_flow_cost(network) / 4
    except nx.NetworkXUnfeasible:
        return None


@pytest.mark.parametrize("share", [False, True])
def test_shortest_disjoint_paths(way, share):
    for seed in SEEDS:
        pick, k = random.Random(seed), 2 + seed % 2
        made = nx.gnm_random_graph(9, 36 if seed % 3 else 20, seed, directed=seed % 3 > 0)
        nx.set_edge_attributes(
            made, {e: pick.choice([0, 0, 1, 2, 9]) for e in made.edges}, "weight"
        )
        graph, given = lt.Graph.from_networkx(made), {"share_vertices": share, **way}
        expected = cheapest_flow(made, 0, 1, k, k if share else 1)
        if expected is None:
            with pytest.raises(lt.InputError, match="fewer than k"):
                lt.algorithms.shortest_disjoint_paths(graph, 0, 1, k, **given)
            continue
        found = rows(lt.algorithms.shortest_disjoint_paths(graph, 0, 1, k, **given))
        paths = [[v for number, _, v, _ in found if number == each] for each in range(k)]
        assert all(
            nx.is_simple_path(made, path) and (path[0], path[-1]) == (0, 1) for path in paths
        )
        assert sum(nx.path_weight(made, path, "weight") for path in paths) == expected
        assert sum(far for _, _, v, far in found if v == 1) == expected
        steps = [step for path in paths for step in itertools.pairwise(path)]
        assert len(set(steps if made.is_directed() else map(frozenset, steps))) == len(steps)
        inner = [v for path in paths for v in path[1:-1]]
        assert share or len(set(inner)) == len(inner)


@pytest.mark.parametrize("duration", [None, "takes"])
def test_temporal_shortest_paths(way, duration):
    for made, _, pick in samples():
        for _, _, data in made.edges(data=True):
            data.update(time=pick.randint(0, 6), takes=pick.randint(0, 2))
        source, states = next(iter(made.edges))[0], nx.MultiDiGraph()
        states.add_node((source, 1))
        for u, w, data in made.to_directed().edges(data=True):
            lands = data["time"] + data.get(duration, 0)
            for now in range(data["time"] + 1 if lands <= 6 else 0):
                states.add_edge((u, now), (w, lands), weight=data["weight"])
        reached = nx.single_source_dijkstra_path_length(states, (source, 1)).items()
        found = lt.algorithms.temporal_shortest_paths(
            lt.Graph.from_networkx(made), source, duration=duration, start=1, end=6, **way
        )
        for v, far, arrival in rows(found):
            assert far == min((cost for (w, _), cost in reached if w == v), default=None)
            assert arrival == min((now for (w, now), _ in reached if w == v), default=None)


def test_voronoi(way):
    for made, graph, pick in samples():
        centers, far = pick.choices(list(made), k=3), distances(made)
        for v, center, length in rows(lt.algorithms.voronoi_cells(graph, centers, **way)):
            nearest = min((far[c, v] for c in centers if (c, v) in far), default=None)
            assert length == nearest == far.get((center, v))
            assert center in ([v] if v in centers else [*centers, None])
        blocks = rows(lt.algorithms.voronoi_partition(graph, 0.1, radius=2, **way))
        assert [row[0] for row in blocks] == sorted(made)
        for v, center, length in blocks:
            block = made.subgraph(row[0] for row in blocks if row[1] == center).to_undirected()
            assert nx.shortest_path_length(block, center, v) == length <= 2


def test_the_empty_graph():
    graph = lt.Graph(directed=True)
    assert rows(lt.algorithms.diameter(graph)) == [(None,)]
    for name in (
        "all_pairs_shortest_path_length",
        "eccentricity",
        "dag_longest_path",
        "voronoi_partition",
    ):
        assert rows(getattr(lt.algorithms, name)(graph)) == []


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("diameter", {}, "no path"),
        ("eccentricity", {}, "no path"),
        ("dag_longest_path", {}, "cycle"),
        ("all_pairs_dijkstra_path_length", {}, "negative"),
        ("multi_source_bfs", {"sources": [1, 9]}, "no vertex"),
        ("astar_path", {"source": 1, "target": 9, "weight": None}, "9"),
        ("shortest_disjoint_paths", {"source": 1, "target": 3, "weight": None}, "fewer"),
        ("voronoi_partition", {"probability": 0}, "more than 0"),
    ],
)
def test_refusals(name, given, message):
    graph = lt.Graph.from_edges([1, 2, 2], [2, 1, 3], [1, 1, -1], directed=True)
    with pytest.raises(lt.LongtailError, match=message):
        getattr(lt.algorithms, name)(graph, **given)
