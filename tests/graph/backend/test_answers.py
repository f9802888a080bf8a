"""Every function gives NetworkX's answer or its error on awkward graphs, or else declines."""

import inspect
import itertools
import math
import os
import random
from collections.abc import Iterator, ValuesView

import networkx as nx
import pytest

from longtail.graph.backend import info, interface
from longtail.graph.backend.refusals import original

ROUNDS = int(os.environ.get("LONGTAIL_BACKEND_ROUNDS", "24"))
KINDS = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]
ODD_NODES = [(0, 1), "a", 7, frozenset([1]), 2.5, b"x", -1, "", 2**70]
NAMES = [name for names in info.FAMILIES.values() for name in names]


def awkward_graph(seed):
    """Each class in turn: dense, then a tree, a cycle, and sparse with loops. One is empty."""
    chance, shape = random.Random(seed), seed // 4 % 6
    nodes = chance.choice([ODD_NODES, range(9), range(-40, 900, 100)])
    nodes = chance.sample(nodes, seed // 24 % 2 if shape == 5 else chance.randint(3, 8))
    pairs = [
        [pair for pair in itertools.combinations(nodes, 2) if chance.random() < 0.7],
        [(chance.choice(nodes[:at]), nodes[at]) for at in range(1, len(nodes))],
        list(zip(nodes, nodes[1:] + nodes[:1], strict=True)),
        [chance.choices(nodes, k=2) for _ in nodes],
        [chance.choices(nodes, k=2) for _ in nodes * 3],
        [],
    ][shape]
    graph = KINDS[seed % 4]()
    graph.add_nodes_from(nodes)
    for u, v in pairs:
        amounts = {name: chance.randint(1, 4) for name in ("weight", "capacity")}
        graph.add_edge(u, v, **{k: each for k, each in amounts.items() if chance.random() < 0.85})
    for node, demand in zip(nodes, (-1, 0, 1), strict=False):
        graph.nodes[node]["demand"] = demand
    return graph


def arguments_for(name, graph, seed):
    """A value for each parameter that needs one, and for some of the others."""
    chance, nodes = random.Random(seed), [*graph] or ["absent"]
    one, other = nodes[0], chance.choice(nodes[1:] or nodes)
    needed = dict.fromkeys(["source", "_s", "n"], one) | dict.fromkeys(["target", "_t"], other)
    needed |= dict.fromkeys(["sources", "center_nodes", "terminal_nodes"], (one, other))
    needed |= {"k": 2, "distance": 1, "communities": [{*nodes[::2]}, {*nodes[1::2]}]}
    optional = {"weight": chance.choice(["weight", "capacity", None]), "distance": "weight"}
    optional |= {"k": chance.randint(1, 3), "cutoff": 2.5, "normalized": False, "endpoints": True}
    optional |= {"nodes": chance.choice([[one], [other, one]]), "u": one, "v": one, "root": other}
    optional |= {"personalization": {one: 2}, "dangling": {other: 1}, "ebunch": [(one, other)]}
    optional |= {"source": one, "target": other, "length_bound": 3, "keys": False, "center": False}
    optional |= {"beta": {node: 1 + at for at, node in enumerate(graph)}, "resolution": 0.5}
    given = {}
    for key, each in inspect.signature(original(name)).parameters.items():
        if key in needed and each.default is each.empty:
            given[key] = needed[key]
        elif key == "seed":
            given[key] = seed
        elif key in optional and name != "find_cycle" and chance.random() < 0.35:
            given[key] = optional[key]
    return given


def outcome(name, graph, given, backend):
    try:
        result = original(name)(graph, **given, backend=backend)
        return iter(list(result)) if isinstance(result, Iterator) else result
    except NotImplementedError:
        raise
    except Exception as error:
        return error


def assert_same(ours, theirs, within=1e-9):
    if isinstance(theirs, int | float) and not isinstance(theirs, bool):
        assert type(ours) in (int, float)
        assert ours == pytest.approx(theirs, abs=within, nan_ok=True)
        return
    assert type(ours) is type(theirs)
    if isinstance(theirs, nx.Graph):
        assert nx.utils.graphs_equal(ours, theirs)
    elif isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        assert_same([ours[key] for key in theirs], list(theirs.values()), within)
    elif isinstance(theirs, list | tuple | Iterator | ValuesView):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, within)
    elif not isinstance(theirs, Exception):
        assert ours == theirs


def length(graph, path, weight, pick=min):
    def step(own):
        return pick(e.get(weight, 1) for e in (own.values() if graph.is_multigraph() else [own]))

    return sum(step(graph[u][v]) for u, v in itertools.pairwise(path))


def is_feasible(graph, flows, demands):
    net = dict.fromkeys(graph, 0)
    for u, row in flows.items():
        assert row.keys() == graph[u].keys()
        for v, own in row.items():
            for key, flow in own.items() if graph.is_multigraph() else [(None, own)]:
                edge = graph[u][v] if key is None else graph[u][v][key]
                assert 0 <= flow <= edge.get("capacity", math.inf)
                net[u], net[v] = net[u] - flow, net[v] + flow
    return all(net[node] == demands.get(node, 0) for node in graph)


def essence(name, graph, given, result):
    """What all the right answers of a function have in common."""
    default = "weight" if name.startswith(("astar", "bellman", "dijkstra", "dag")) else None
    weight = given.get("weight", default)
    if "communities" in name or "partitions" in name:
        partition = list(result)[-1] if "partitions" in name else list(result)
        return nx.community.is_partition(graph, partition)
    match name:
        case "all_triangles" | "find_cliques" | "biconnected_components" | "k_edge_subgraphs":
            return set(map(frozenset, result))
        case "strongly_connected_components":
            place = {node: at for at, nodes in enumerate(result) for node in nodes}
            assert all(place[u] >= place[v] for u, v in graph.edges())
            return set(map(frozenset, nx.utils.groups(place).values()))
        case "articulation_points":
            return set(result)
        case "dominating_set":
            return nx.is_dominating_set(graph, result)
        case "maximal_independent_set":
            assert {*given.get("nodes", ())} <= {*result}
            is_apart = not graph.subgraph(result).number_of_edges()
            return is_apart and nx.is_dominating_set(graph, result)
        case "maximal_matching":
            return nx.is_maximal_matching(graph, result)
        case "hopcroft_karp_matching":
            return len(result), all(result[v] == u and v in graph[u] for u, v in result.items())
        case "voronoi_cells":
            return {
                node: nx.dijkstra_path_length(graph, centre, node, given.get("weight", "weight"))
                for centre in given["center_nodes"]
                for node in result.get(centre, ())
            }, result.get("unreachable")
        case "gomory_hu_tree":
            return set(result), sorted(cut for _, _, cut in result.edges(data="weight"))
        case "maximum_flow":
            value, flows = result
            return value, is_feasible(graph, flows, {given["_s"]: -value, given["_t"]: value})
        case "min_cost_flow":
            return is_feasible(graph, result, dict(graph.nodes(data="demand", default=0)))
        case "minimum_cut":
            value, (near, far) = result
            crossing = nx.edge_boundary(graph, near, far, data="capacity")
            return value, sum(edge[2] for edge in crossing), given["_s"] in near, given["_t"] in far
        case "stoer_wagner":
            return result[0], nx.cut_size(graph, *result[1], weight=given.get("weight", "weight"))
        case "dag_longest_path":
            return length(graph, result, weight, max)
        case "shortest_simple_paths":
            paths = list(result)
            return [length(graph, path, weight) for path in paths], set(map(tuple, paths))
        case "minimum_spanning_arborescence":
            return type(result), nx.is_arborescence(result), result.size("weight")
        case "steiner_tree":
            return not len(result) or (
                nx.is_tree(result) and {*given["terminal_nodes"]} <= {*result}
            )
        case "cycle_basis" | "simple_cycles":
            cycles = list(result)
            assert all(nx.is_path(graph, [*cycle, cycle[0]]) for cycle in cycles)
            return len(cycles)
        case "eulerian_circuit" | "find_cycle":
            edges = list(result)
            assert all(
                a[1] == b[0] and graph.has_edge(*a) for a, b in itertools.pairwise(edges * 2)
            )
            return name == "find_cycle" or (len(edges), edges[:1] and edges[0][0])
        case "topological_generations":
            return list(map(set, result))
        case "topological_sort":
            place = {node: at for at, node in enumerate(result)}
            return len(place), all(place[u] < place[v] for u, v in graph.edges())
    return result[0], result[-1], length(graph, result, weight)


@pytest.mark.parametrize("name", NAMES)
def test_the_answer_is_networkxs(name):
    answered = 0
    for seed in range(ROUNDS):
        graph = awkward_graph(seed)
        if name == "find_negative_cycle" and len(graph) > 1:  # NetworkX fails on a self-loop.
            nx.add_cycle(graph, list(graph)[:3], weight=-1)
        given = (
            arguments_for(name, graph, seed)
            if name != "find_negative_cycle"
            else {"source": [*graph, 0][0]}
        )
        if name == "shortest_path":
            given = {"source": [*graph, 0][0], "target": [0, *graph][-1]} | given
        try:
            ours = outcome(name, graph, given, "longtail")
        except NotImplementedError:
            continue
        # NetworkX leaves Leiden to its backends.
        theirs = outcome(name.replace("leiden", "louvain"), graph, given, "networkx")
        if "leiden" in name and graph.is_directed():
            assert isinstance(ours, nx.NetworkXNotImplemented)
            continue
        print(seed, given, nx.to_dict_of_dicts(graph))
        if isinstance(theirs, Exception) or isinstance(ours, Exception):
            assert type(ours) is type(theirs), (ours, theirs)
            continue
        answered += len(graph) > 0
        assert type(ours) is type(theirs) or isinstance(theirs, int | float)
        if name == "find_negative_cycle":
            assert ours[0] == ours[-1]
            assert length(graph, ours, "weight") < 0
        elif name == "hits":
            # Unless the first singular value is simple, ARPACK may give any mix of its vectors.
            hubs = {
                u: sum(ours[1][v] * w for _, v, w in graph.edges(u, data="weight", default=1))
                for u in graph
            }
            assert_same(ours[0], {u: hub / sum(hubs.values()) for u, hub in hubs.items()})
        elif name == "simrank_similarity":  # It stops within a tolerance.
            assert_same(ours, theirs, within=1e-3)
        elif name in info.WITH_SEVERAL_ANSWERS:
            assert essence(name, graph, given, ours) == essence(name, graph, given, theirs)
        else:
            assert_same(ours, theirs)
    assert answered


@pytest.mark.parametrize("name", NAMES)
def test_the_parameters_are_networkxs(name):
    _, *ours = interface._implementation(name)[1].parameters
    _, *theirs = interface._parameters(name)
    assert ours == [each for each in theirs if each not in ("backend", "backend_kwargs", "kwargs")]
