"""Flows, cuts and connectivity, against NetworkX and brute force."""

import collections
import itertools
import random

import networkx as nx
import pytest

import longtail as lt
from tests.graph.making import by_id, random_graph, rows, simple

SEEDS = range(1, 4)


def clustered(seed, directed=False):
    """Dense groups that few edges join, with a parallel edge and a self-loop."""
    pick = random.Random(seed)
    made = nx.random_partition_graph(
        [5, 4, 3], 0.85, pick.choice([0.05, 0.15, 0.3]), seed, directed
    )
    ids = pick.sample(range(50), 12)
    ids = [f"v{each}" for each in ids] if seed % 3 == 0 else ids
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_nodes_from(ids)
    for u, v in [*made.edges, (0, 0), (1, 2), (1, 2)]:
        graph.add_edge(ids[u], ids[v], weight=pick.randint(0, 9) * (0.1 if seed % 2 else 1))
    return graph, lt.Graph.from_networkx(graph)


def summed(graph, weight="weight"):
    plain = nx.DiGraph() if graph.is_directed() else nx.Graph()
    plain.add_nodes_from(graph)
    for u, v, w in graph.edges(data=weight, default=1):
        if u != v:
            w += plain.get_edge_data(u, v, {}).get("weight", 0)
            plain.add_edge(u, v, weight=w)
    return plain


def most_flow(graph, source, target):
    flow = nx.flow.edmonds_karp(summed(graph), source, target, "weight")
    return pytest.approx(flow.graph["flow_value"])


def leaving(graph, side):
    return sum(w for *_, w in nx.edge_boundary(summed(graph), side, data="weight"))


@pytest.mark.parametrize("directed", [False, True])
def test_maximum_flow_and_minimum_cut(directed, way):
    for seed in SEEDS:
        graph, ours = clustered(seed, directed)
        source, *_, target = graph
        given, expected = (ours, source, target, "weight"), most_flow(graph, source, target)
        assert rows(lt.algorithms.maximum_flow_value(*given, **way)) == [(expected,)]
        net, carried = collections.Counter(), collections.Counter()
        for u, v, flow in rows(lt.algorithms.maximum_flow(*given, **way)):
            net.update({u: flow} if u != v else {})
            net.subtract({v: flow} if u != v else {})
            carried[u, v] += flow
        for (u, v), flow in carried.items():
            assert 0 <= flow <= sum(data["weight"] for data in graph[u][v].values()) + 1e-9
        assert net.pop(source, 0) == expected
        assert -net.pop(target, 0) == expected
        assert all(abs(each) < 1e-9 for each in net.values())
        cut = rows(lt.algorithms.minimum_cut(*given, **way))
        near = {v for v, side, _ in cut if side == 0}
        assert near & {source, target} == {source}
        assert leaving(graph, near) == expected
        assert cut[0][2] == expected


def test_gomory_hu_tree(way):
    for seed in SEEDS:
        graph, ours = clustered(seed)
        tree = nx.Graph()
        tree.add_weighted_edges_from(rows(lt.algorithms.gomory_hu_tree(ours, "weight", **way)))
        assert nx.is_tree(tree)
        assert set(tree) == set(graph)
        for u, v, weight in tree.edges(data="weight"):
            side = nx.node_connected_component(nx.restricted_view(tree, [], [(u, v)]), u)
            assert weight == most_flow(graph, u, v)
            assert leaving(graph, side) == pytest.approx(weight)


def test_stoer_wagner(way):
    for seed in SEEDS:
        graph, ours = clustered(seed)
        expected = nx.stoer_wagner(summed(graph))[0] if nx.is_connected(graph) else 0
        cut = rows(lt.algorithms.stoer_wagner(ours, **way))
        near = {v for v, side, _ in cut if side == 0}
        assert min(graph) in near
        assert len(near) < len(graph)
        assert [leaving(graph, near), cut[0][2]] == pytest.approx([expected] * 2)


def edge_parts(graph, k):
    """Each vertex's k-edge-connected subgraph, by cutting while a cut is too small."""
    parts, waiting = {}, [set(graph)] if graph else []
    while waiting:
        piece = summed(graph.subgraph(waiting.pop()), None)
        if not nx.is_connected(piece):
            waiting += nx.connected_components(piece)
        elif len(piece) > 1 and (cut := nx.stoer_wagner(piece))[0] < k:
            waiting += cut[1]
        else:
            parts |= dict.fromkeys(piece, min(piece))
    return parts


def test_k_edge_subgraphs(way):
    for seed in SEEDS:
        for graph in (clustered(seed)[0], random_graph(seed - 1)):
            found = lt.algorithms.k_edge_subgraphs(
                lt.Graph.from_networkx(graph), 1 + seed % 4, **way
            )
            assert by_id(found) == edge_parts(graph, 1 + seed % 4)


def test_decomposition_and_steiner_component(way):
    for seed in SEEDS:
        graph, ours = clustered(seed)
        levels = [edge_parts(graph, k) for k in range(1, 9)]
        found = rows(lt.algorithms.edge_connectivity_decomposition(ours, **way))
        assert len(found) == graph.size() - 1
        assert all(k == sum(parts[u] == parts[v] for parts in levels) for u, v, k in found)
        u, v = list(graph)[1], list(graph)[2 + seed % 5]
        if k := sum(parts[u] == parts[v] for parts in levels):
            expected = [(w, k) for w in sorted(graph) if levels[k - 1][w] == levels[k - 1][u]]
            assert rows(lt.algorithms.steiner_component(ours, [u, v], **way)) == expected


def is_k_connected(graph, k):
    connected = nx.is_strongly_connected if graph.is_directed() else nx.is_connected
    return len(graph) > k and all(
        connected(graph.subgraph(set(graph) - set(gone)))
        for gone in itertools.combinations(graph, k - 1)
    )


@pytest.mark.parametrize("directed", [False, True])
def test_node_connectivity(directed, way):
    for seed in SEEDS:
        graph, ours = clustered(seed, directed)
        graph = simple(graph, nx.DiGraph if directed else nx.Graph)
        expected = next(k for k in itertools.count() if not is_k_connected(graph, k + 1))
        assert rows(lt.algorithms.node_connectivity(ours, **way)) == [(expected,)]
        ends = random.Random(seed).sample(list(graph), 2)
        found = lt.algorithms.node_connectivity(ours, *ends, **way)
        assert rows(found) == [(nx.node_connectivity(graph, *ends),)]


def test_k_vertex_components(way):
    for seed in SEEDS:
        graph, k = nx.gnm_random_graph(9, 3 + seed % 7, seed), 1 + seed % 3
        graph.add_edges_from(itertools.combinations([0, 1, 2, 3], 2))
        graph.add_edges_from(itertools.combinations([3 - seed % 2, 3, 4, 5, 6], 2))
        expected = []
        for size in range(9, k, -1):
            for some in map(set, itertools.combinations(graph, size)):
                if not any(some <= each for each in expected) and is_k_connected(
                    graph.subgraph(some), k
                ):
                    expected.append(some)
        found = collections.defaultdict(list)
        ours = lt.Graph.from_networkx(graph)
        for component, v in rows(lt.algorithms.k_vertex_components(ours, k, **way)):
            found[component].append(v)
        assert sorted(found.values()) == sorted(map(sorted, expected))


def test_empty_graph():
    assert not rows(lt.algorithms.gomory_hu_tree(lt.Graph(), None))
    assert not rows(lt.algorithms.k_vertex_components(lt.Graph(), 2))
    assert not rows(lt.algorithms.edge_connectivity_decomposition(lt.Graph()))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("maximum_flow", (1, 2, "weight"), "negative"),
        ("maximum_flow", (1, 1, None), "different"),
        ("maximum_flow", (1, 99, None), "99"),
        ("maximum_flow", (1, 2), "capacity"),
        ("stoer_wagner", (), "negative"),
        ("steiner_component", ([1, 3],), "No path"),
        ("steiner_component", ([1, 99],), "99"),
        ("node_connectivity", (1,), "both"),
        ("node_connectivity", (1, 99), "99"),
    ],
)
def test_refusals(name, arguments, message):
    with pytest.raises(lt.LongtailError, match=message):
        getattr(lt.algorithms, name)(lt.Graph.from_edges([1, 3], [2, 4], [-1, 1]), *arguments)
