"""Patterns, against NetworkX and brute force."""

import itertools
import random
from collections import Counter, defaultdict

import networkx as nx
import pytest

import longtail as lt
from tests.graph.algorithms.test_cohesion import SEEDS
from tests.graph.making import random_graph, rows, simple

SHAPES = [
    [(0, 1), (1, 2), (2, 0)],
    [(0, 1), (1, 2), (2, 3), (3, 0)],
    [(5, 1), (5, 2), (5, 3)],
    [(0, 1), (1, 1), (2, 1)],
    [(0, 1), (1, 0), (1, 2)],
]


def labelled(graph, seed, labels="aab"):
    pick = random.Random(seed)
    nx.set_node_attributes(graph, {v: pick.choice(labels) for v in graph}, "tag")
    return graph


def cases(directed):
    """A graph, a pattern, and the name of their labels ."""
    kind = nx.DiGraph if directed else nx.Graph
    for seed in SEEDS:
        graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
        graph.add_edges_from(
            random.Random(seed).choices(list(itertools.product(range(7), repeat=2)), k=18)
        )
        pattern = kind(SHAPES[seed % len(SHAPES)])
        labels = "aab" if seed % 5 in (2, 4) else "a"
        yield labelled(graph, seed, labels), labelled(pattern, seed, labels), "tag"


def found_by(function, graph, pattern, **given):
    return function(lt.Graph.from_networkx(graph), lt.Graph.from_networkx(pattern), **given)


def alike(graph, pattern, label):
    return {
        p: {v for v in graph if graph.nodes[v].get(label) == pattern.nodes[p].get(label)}
        for p in sorted(pattern)
    }


def mappings(graph, pattern, label):
    for image in itertools.product(*alike(graph, pattern, label).values()):
        yield dict(zip(sorted(pattern), image, strict=True))


def isomorphisms(graph, pattern, label, induced=False):
    matcher = nx.isomorphism.DiGraphMatcher if graph.is_directed() else nx.isomorphism.GraphMatcher
    search = matcher(type(pattern)(graph), pattern, lambda a, b: a.get(label) == b.get(label))
    found = search.subgraph_isomorphisms_iter() if induced else search.subgraph_monomorphisms_iter()
    return sorted(sorted(each, key=each.get) for each in found)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("dual", [False, True])
def test_simulations(way, directed, dual):
    function = lt.algorithms.dual_simulation if dual else lt.algorithms.graph_simulation
    for graph, pattern, _ in cases(directed):
        related, arcs = alike(graph, pattern, "tag"), graph.to_directed()
        for _ in range(len(graph) * len(pattern)):
            for p, q in pattern.to_directed().edges:
                related[p] = {v for v in related[p] if related[q] & set(arcs.succ[v])}
                related[q] = {v for v in related[q] if not dual or related[p] & set(arcs.pred[v])}
        expected = sorted((v, p) for p in related for v in related[p] if all(related.values()))
        assert rows(found_by(function, graph, pattern, label="tag", **way)) == expected


@pytest.mark.parametrize("directed", [False, True])
def test_isomorphisms_and_occurrences(way, directed):
    for at, (graph, pattern, label) in enumerate(cases(directed)):
        given = {"label": label, "induced": at % 7 in (2, 3), **way}
        expected = isomorphisms(graph, pattern, label, given["induced"])
        found = found_by(lt.algorithms.subgraph_isomorphisms, graph, pattern, **given)
        assert sorted(found["vertices"].to_pylist()) == expected
        once = found_by(lt.algorithms.subgraph_occurrences, graph, pattern, **given)
        symmetries = [
            [sorted(pattern).index(p) for p in each]
            for each in isomorphisms(pattern, pattern, label)
        ]
        assert (
            sorted([image[i] for i in each] for (image,) in rows(once) for each in symmetries)
            == expected
        )


def test_reachability_matches(way):
    for at, (graph, pattern, label) in enumerate(cases(directed=True)):
        paths, hops = "far" if at % 2 else None, 2 if at % 3 == 1 else None
        nx.set_edge_attributes(pattern, {e: i % 2 for i, e in enumerate(pattern.edges)}, "far")
        apart = dict(nx.all_pairs_shortest_path_length(graph, hops and hops - 1))
        expected = [
            list(image.values())
            for image in mappings(graph, pattern, label)
            if all(
                any(image[q] in apart[u] for u in graph[image[p]])
                if far or not paths
                else graph.has_edge(image[p], image[q])
                for p, q, far in pattern.edges(data="far")
            )
        ]
        found = found_by(
            lt.algorithms.reachability_matches,
            graph,
            pattern,
            label=label,
            paths=paths,
            max_hops=hops,
            **way,
        )
        assert sorted(found["vertices"].to_pylist()) == sorted(expected)


@pytest.mark.parametrize(("directed", "size"), [(False, 5), (True, 3)])
def test_motifs(way, directed, size):
    kind = nx.DiGraph if directed else nx.Graph
    few = [random_graph(seed, directed, 10) for seed in SEEDS[:3] if size == 3]
    for graph in [*few, nx.gnp_random_graph(8, 0.4, 1, directed)]:
        ours, plain = lt.Graph.from_networkx(graph), simple(graph, kind)
        counts = rows(lt.algorithms.motif_counts(ours, size, **way))
        found = rows(lt.algorithms.motifs(ours, size, **way))
        shapes = {motif: kind(map(tuple, edges)) for motif, edges, _ in counts}
        assert sorted(tuple(members) for _, members in found) == [
            some
            for some in itertools.combinations(sorted(graph), size)
            if nx.is_connected(nx.Graph(plain.subgraph(some)))
        ]
        assert all(nx.is_isomorphic(plain.subgraph(some), shapes[motif]) for motif, some in found)
        assert not any(nx.is_isomorphic(*two) for two in itertools.combinations(shapes.values(), 2))
        assert Counter(motif for motif, _ in found) == {motif: n for motif, _, n in counts}


def canonical(labels, edges):
    """The least form of a pattern over all numberings, and the numberings that give it."""
    forms = defaultdict(list)
    for order in itertools.permutations({v for edge in edges for v in edge}):
        pairs = sorted(tuple(sorted(map(order.index, edge))) for edge in edges)
        forms[tuple(labels[v] for v in order), tuple(pairs)].append(order)
    return min(forms.items())


@pytest.mark.parametrize("kind", ["single", "parts"])
def test_frequent_patterns_and_subgraphs(way, kind):
    for seed in SEEDS[::6]:
        graph = nx.disjoint_union_all([nx.gnm_random_graph(5, 6, seed + i) for i in range(3)])
        labelled(graph, seed, "aab" if seed else "a")
        owners = {v: f"g{v // 5 % 2}" for v in graph}
        nx.set_node_attributes(graph, owners, "owner")
        embeddings = defaultdict(list)
        for edges in (
            each for n in range(4) for each in itertools.combinations(graph.edges, n + 1)
        ):
            if len({v // 5 for v, _ in edges}) == 1 and nx.is_connected(nx.Graph(edges)):
                form, orders = canonical(graph.nodes(data="tag"), edges)
                embeddings[form] += orders
        ours, given = lt.Graph.from_networkx(graph), {"label": "tag", "max_edges": 4, **way}
        if kind == "single":
            found = lt.algorithms.frequent_patterns(ours, 2, **given)
            counts = {
                form: min(len(set(each)) for each in zip(*orders, strict=True))
                for form, orders in embeddings.items()
            }
        else:
            found = lt.algorithms.frequent_subgraphs(ours, 2, part="owner", **given)
            counts = {
                form: len({owners[each[0]] for each in orders})
                for form, orders in embeddings.items()
            }
        assert sorted(
            (canonical(labels, edges)[0], n) for labels, edges, n in rows(found)
        ) == sorted(each for each in counts.items() if each[1] >= 2)


def test_mining_without_labels():
    square = lt.Graph.from_networkx(nx.cycle_graph(4))
    found = lt.algorithms.frequent_patterns(square, 4, max_edges=8, compiled=False)
    assert sorted(len(edges) for _, edges, _ in rows(found)) == [1, 2, 3, 4]
    database = lt.Graph.from_networkx(nx.disjoint_union(nx.cycle_graph(3), nx.path_graph(3)))
    found = lt.algorithms.frequent_subgraphs(database, 1, compiled=False)
    assert [(len(edges), count) for _, edges, count in rows(found)] == [(1, 2), (2, 2), (3, 1)]


def test_matching_without_labels():
    pattern = nx.DiGraph(["ab", "bc"])
    for function, expected in [
        (
            lt.algorithms.graph_simulation,
            [(0, "a"), (0, "b"), (0, "c"), (1, "b"), (1, "c"), (2, "c")],
        ),
        (lt.algorithms.subgraph_isomorphisms, [([0, 1, 2],)]),
    ]:
        assert rows(found_by(function, nx.path_graph(3, nx.DiGraph), pattern)) == expected
        assert rows(found_by(function, nx.DiGraph(), pattern)) == []


def test_refusals():
    path = nx.path_graph(3)
    for pattern, message in [
        (nx.empty_graph(2), "connected"),
        (nx.path_graph(21), "1 to 20"),
        (nx.DiGraph(path), "both"),
    ]:
        with pytest.raises(lt.InputError, match=message):
            found_by(lt.algorithms.subgraph_isomorphisms, path, pattern)
    numbered = labelled(path.copy(), 0, [1])
    with pytest.raises(lt.InputError, match="text in both"):
        found_by(lt.algorithms.graph_simulation, labelled(path, 0), numbered, label="tag")
    with pytest.raises(lt.OptionError, match="at most 5"):
        lt.algorithms.motifs(lt.Graph(), 6)
