"""The everyday algorithms against NetworkX, on graphs with loops, parallel edges and zero weights.

LONGTAIL_TEST_GRAPHS raises the number of graphs.
"""

import itertools
import math
import os
import random

import networkx as nx
import pandas as pd
import pytest

import longtail as lt
from tests.graph.making import by_id, random_graph, rows

A = lt.algorithms
COUNT = int(os.environ.get("LONGTAIL_TEST_GRAPHS", "8"))
CORNERS = {"source": 0, "target": 80}


def graphs(directions=(False, True), most=9, shift=0):
    """Multigraphs, the first of them empty, whose weights are from `shift` up."""
    for seed, directed in itertools.product(range(COUNT), directions):
        made = random_graph(seed, directed, most, names=seed == 0 or seed > 20)
        for *_, data in made.edges(data=True):
            data["weight"] += shift
        if made.number_of_edges() or seed == 0:
            yield made, lt.Graph.from_networkx(made)


def lightest(made):
    plain = (nx.DiGraph if made.is_directed() else nx.Graph)()
    plain.add_nodes_from(made)
    plain.add_edges_from(sorted(made.edges(data=True), key=lambda edge: -edge[2]["weight"]))
    return plain


def test_modularity(way):
    for made, graph in graphs():
        named = {v: "abc"[at % 3] for at, v in enumerate(made)}
        [(found,)] = rows(A.modularity(graph, named, resolution=0.7, **way))
        groups = nx.utils.groups(named).values()
        if made.size("weight"):
            assert found == pytest.approx(nx.community.modularity(made, groups, resolution=0.7))
        else:
            assert found is None


def test_communities_are_given_in_any_usual_form():
    table = {"id": [4, 3, 2, 1], "side": ["b", "b", "a", "a"]}
    graph = lt.Graph.from_tables({"source": [1, 3], "target": [2, 4]}, table)
    forms = ["side", table, pd.DataFrame(table), A.components(graph), A.leiden_communities(graph)]
    for given in [*forms, {1: 0, 2: 0, 3: 9, 4: 9}, iter([{1, 2}, [3, 4], ()])]:
        assert rows(A.modularity(graph, given)) == [(0.5,)]
    for given, cause in [
        ([{1, 2}, {3}], "4 is in no community"),
        ([], "1 is in no community"),
        ([{1, 2}, {2, 3, 4}], "2 is listed twice"),
        ([{1, 2}, {3, 4, 5}], "no vertex 5"),
        ([0, 0, 1, 1], "sets of ids"),
        ("community", "Their properties are: .*side"),
    ]:
        with pytest.raises(lt.LongtailError, match=cause):
            A.modularity(graph, given)


def test_katz(way):
    for made, _ in graphs(shift=-2):
        plain = lightest(made)
        own = {v: at % 3 for at, v in enumerate(plain)}
        nx.set_node_attributes(plain, own, "own")
        graph = lt.Graph.from_networkx(plain)
        found = A.katz_centrality(graph, **way)
        assert by_id(found) == pytest.approx(nx.katz_centrality(plain))
        if plain:
            given = {"alpha": 0.02, "normalized": False, "weight": "weight"}
            found = A.katz_centrality(graph, beta_property="own", **given, **way)
            assert by_id(found) == pytest.approx(nx.katz_centrality(plain, beta=own, **given))


@pytest.mark.parametrize("alpha", [0.5, 100])
def test_katz_says_when_alpha_is_too_large(alpha):
    with pytest.raises(lt.InputError, match="Lower --alpha"):
        A.katz_centrality(lt.Graph.from_networkx(nx.complete_graph(4)), alpha)


@pytest.mark.parametrize(("weight", "normalized"), [(None, True), ("weight", False)])
def test_edge_betweenness(way, weight, normalized):
    def in_order(made, scores):
        ends = tuple if made.is_directed() else sorted
        return sorted((*ends(edge[:2]), round(score, 9)) for edge, score in scores)

    for made, graph in graphs(shift=1):
        given = {"weight": weight, "normalized": normalized}
        sample = random.Random(1).sample(list(made), 2) if len(made) > 2 else None
        for sources in (None, sample):
            found = A.edge_betweenness_centrality(graph, sources=sources, **given, **way)
            expected = nx.edge_betweenness_centrality(
                made, sources and 2, seed=random.Random(1), **given
            )
            assert in_order(made, ((row, row[2]) for row in rows(found))) == in_order(
                made, expected.items()
            )


def test_betweenness_from_given_starts():
    made = nx.karate_club_graph()
    sample = random.Random(1).sample(list(made), 5)
    found = A.betweenness_centrality(lt.Graph.from_networkx(made), sources=sample)
    assert by_id(found) == pytest.approx(nx.betweenness_centrality(made, 5, seed=random.Random(1)))


@pytest.mark.parametrize("name", ["jaccard_coefficient", "adamic_adar_index"])
def test_shared_neighbours_count_self_loops_as_networkx_does(way, name):
    ours, theirs = getattr(A, name), getattr(nx, name)
    for made, graph in graphs():
        plain = nx.Graph(made)
        pairs = list(itertools.combinations(sorted(plain), 2))
        expected = {(u, v): score for u, v, score in theirs(plain, pairs) if score}
        found = {(u, v): score for u, v, score in rows(ours(graph, adjacent=True, **way))}
        assert found == pytest.approx(expected)
        apart = [pair for pair in expected if not plain.has_edge(*pair)]
        assert [row[:2] for row in rows(ours(graph, **way))] == apart
        pairs += [(v, v) for v in plain if all(plain.degree(u) > 1 for u in plain[v])]
        found = [score for *_, score in rows(ours(graph, pairs, **way))]
        assert found == pytest.approx([score for *_, score in theirs(plain, pairs)])


def test_bellman_ford(way):
    for made, graph in [*graphs([True], shift=-2), *graphs([False], shift=-0.5)]:
        plain = lightest(made)
        assert bool(len(A.find_negative_cycle(graph, **way))) == nx.negative_edge_cycle(plain)
        for source in list(made)[:2]:
            reached = plain.subgraph({source, *nx.descendants(plain, source)}).copy()
            if nx.negative_edge_cycle(reached):
                cycle = rows(A.find_negative_cycle(graph, source, **way))
                assert sum(weight for *_, weight in cycle) < 0
                for (u, v, weight), after in zip(cycle, cycle[1:] + cycle[:1], strict=True):
                    assert v == after[0]
                    assert reached.has_edge(u, v)
                    assert weight in [each["weight"] for each in made[u][v].values()]
                with pytest.raises(
                    lt.InputError, match=f"cycle: {cycle[0][0]!r} -> {cycle[0][1]!r}"
                ):
                    A.bellman_ford(graph, source, **way)
                continue
            parents, distances = nx.bellman_ford_predecessor_and_distance(reached, source)
            for v, distance, parent in rows(A.bellman_ford(graph, source, **way)):
                assert distance == distances.get(v)
                assert parent is None if v == source or v not in parents else parent in parents[v]


def test_bellman_ford_goes_on_from_a_fall_that_rounding_hides():
    # 2 leaves the tree before it has sent, and 1's new distance then gives it its old one.
    edges = [(0, 1, 2.0), (0, 3, 0.0), (1, 2, 1e18), (3, 4, 0.0), (4, 1, 1.0), (2, 5, 0.0)]
    edges.append((5, 6, 0.0))
    graph = lt.Graph.from_edges(*zip(*edges, strict=True), directed=True)
    assert A.bellman_ford(graph, 0)["distance"].to_pylist() == [0, 1, 1e18, 0, 0, 1e18, 1e18]


def test_shortest_simple_paths(way):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(3, 4))
    nx.set_edge_attributes(grid, 1, "weight")
    for made, graph in [*graphs(), (grid, lt.Graph.from_networkx(grid))]:
        plain = lightest(made)
        for source, target in itertools.product(list(made)[:1], list(made)[::3]):
            every = nx.all_simple_paths(plain, source, target)
            lengths = {tuple(path): nx.path_weight(plain, path, "weight") for path in every}
            table = rows(A.shortest_simple_paths(graph, source, target, 12, **way))
            paths = [list(steps) for _, steps in itertools.groupby(table, lambda row: row[0])]
            found = {tuple(row[2] for row in path): path[-1][3] for path in paths}
            assert list(found.values()) == sorted(lengths.values())[:12]
            assert found.items() <= lengths.items()


def canonical(cycle, directed):
    at = cycle.index(min(cycle))
    turned = cycle[at:] + cycle[:at]
    return turned if directed else min(turned, turned[:1] + turned[:0:-1])


@pytest.mark.parametrize("bound", [None, 0, 2, 3, 5])
def test_simple_cycles(way, bound):
    for made, graph in graphs():
        expected = [canonical(each, made.is_directed()) for each in nx.simple_cycles(made, bound)]
        assert sorted(A.simple_cycles(graph, bound, **way)["cycle"].to_pylist()) == sorted(expected)


def test_simple_cycles_does_not_try_every_path():
    """This chain of squares has 2 ** 60 paths from end to end."""
    sides = [(0, 1), (0, 2), (1, 3), (2, 3)]
    edges = [(3 * at + u, 3 * at + v) for at in range(60) for u, v in sides]
    assert len(A.simple_cycles(lt.Graph.from_edges(*zip(*edges, strict=True)))) == 60


@pytest.mark.parametrize("scale", [1, 0.1])
def test_min_cost_flow(way, scale):
    outcomes = set()
    for seed in range(3 * COUNT):
        made, pick = random_graph(seed + 1, True, most=7), random.Random(seed)
        demand = dict.fromkeys(made, 0)
        for u, v, data in made.edges(data=True):
            sent = pick.randint(0, 3) + 9 * (seed % 7 == 0)
            data.update(weight=data["weight"] - 3, capacity=pick.choice([sent, 4, 6, math.inf]))
            demand[u], demand[v] = demand[u] - sent * (u != v), demand[v] + sent * (u != v)
        if not made.edges:
            continue
        nx.set_node_attributes(made, demand, "demand")
        edges = [(u, v, d["weight"], d["capacity"]) for u, v, d in made.edges(data=True)]
        sources, targets, costs, limits = zip(*edges, strict=True)
        graph = lt.Graph.from_tables(
            {
                "source": sources,
                "target": targets,
                "weight": [scale * each for each in costs],
                "capacity": [None if each == math.inf else scale * each for each in limits],
            },
            {"id": list(demand), "demand": [scale * each for each in demand.values()]},
            directed=True,
        )
        unlimited = nx.MultiDiGraph((u, v, {"weight": w}) for u, v, w, c in edges if c == math.inf)
        try:
            if nx.negative_edge_cycle(unlimited):
                raise nx.NetworkXUnbounded
            cost = nx.min_cost_flow_cost(made)
        except (nx.NetworkXUnfeasible, nx.NetworkXUnbounded) as error:
            outcomes.add(cause := "no least" if "Unbounded" in repr(error) else "No flow meets")
            with pytest.raises(lt.InputError, match=cause):
                A.min_cost_flow(graph, **way)
            continue
        outcomes.add("solved")
        assert rows(A.min_cost_flow_cost(graph, **way))[0][0] == pytest.approx(cost * scale**2)
        left = {v: scale * each for v, each in demand.items()}
        for (u, v, flow), limit in zip(rows(A.min_cost_flow(graph, **way)), limits, strict=True):
            assert 0 <= flow <= scale * limit
            left[u] += flow
            left[v] -= flow
        assert left == pytest.approx(dict.fromkeys(left, 0))
    assert len(outcomes) == 3


def test_a_huge_cost_does_not_hide_small_ones():
    edges = {"source": [1, 1, 1], "target": [2, 2, 2], "weight": [1e15, 0.02, 0.01]}
    graph = lt.Graph.from_tables(edges, {"id": [1, 2], "demand": [-1, 1]}, directed=True)
    assert A.min_cost_flow(graph, capacity=None)["flow"].to_pylist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("name", "made", "given", "cure"),
    [
        ("simple_cycles", nx.grid_2d_graph(9, 9), {}, "Give a --length-bound"),
        ("adamic_adar_index", nx.star_graph(5000), {}, "ebunch"),
        ("shortest_simple_paths", nx.grid_2d_graph(9, 9), {"k": 10**9} | CORNERS, "--k"),
    ],
)
def test_a_result_that_explodes_is_refused(name, made, given, cure):
    graph = lt.Graph.from_networkx(nx.convert_node_labels_to_integers(made))
    with pytest.raises(lt.TooLargeError, match=cure):
        getattr(A, name)(graph, engine=lt.Threads(memory="8MB"), **given)
