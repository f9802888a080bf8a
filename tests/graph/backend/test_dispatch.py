"""When the backend runs, what it keeps, and what it loads."""

import copy
import fractions
import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from longtail.graph.backend import conversion, interface, rows


@pytest.fixture
def conversions(monkeypatch):
    """The names of the converting steps that have run."""
    done = []
    for name in ("graph_of", "with_columns"):
        function = getattr(conversion, name)

        def noting(*arguments, name=name, function=function, **keywords):
            done.append(name)
            return function(*arguments, **keywords)

        monkeypatch.setattr(conversion, name, noting)
    return done


def distances(graph):
    return nx.single_source_dijkstra_path_length(graph, 0, backend="longtail")


def test_a_second_call_converts_nothing(conversions):
    graph = nx.karate_club_graph()
    nx.triangles(graph, backend="longtail")
    distances(graph)
    assert conversions == ["graph_of", "with_columns"]
    distances(graph)
    nx.core_number(graph, backend="longtail")
    nx.community.louvain_communities(graph, backend="longtail")
    assert len(conversions) == 2


def test_no_change_leaves_a_stale_answer():
    graph = nx.path_graph(3)
    view = graph.subgraph([0, 1, 2])
    assert distances(graph) == distances(view) == {0: 0, 1: 1, 2: 2}
    for weight in (5, 0.5):
        graph[0][1]["weight"] = weight  # NetworkX does not clear its cache for this.
        assert distances(graph) == distances(view) == {0: 0, 1: weight, 2: weight + 1}
    graph.add_edge(0, 2)
    assert distances(graph)[2] == distances(view)[2] == 1
    graph.remove_node(1)
    assert distances(graph) == distances(view) == {0: 0, 2: 1}


@pytest.mark.parametrize(
    "nodes", [[-1, -2, "a"], [2**70, 2**70 + 1, 2**70 + 2], [0, 1, 2], [(), (0,), 0.5]]
)
def test_nodes_are_told_apart_whatever_their_hashes(nodes):
    graph = nx.path_graph(nodes)
    graph.add_edge(1.0 if nodes[1] == 1 else nodes[1], nodes[0])
    graph.add_edge(nodes[0], 2.0 if nodes[2] == 2 else nodes[2])
    assert nx.triangles(graph, backend="longtail") == dict.fromkeys(nodes, 1)


class Caseless(str):
    __slots__ = ()

    def __eq__(self, other):
        return self.lower() == other.lower()

    def __hash__(self):
        return hash(self.lower())


NAMINGS = {
    "close": (lambda n: n - 7, None),
    "close, as floats": (int, float),
    "numpy": (np.int64, None),
    "far": (lambda n: n * 10**15 - 5, None),
    "huge": (lambda n: 2**63 + n, None),
    "text": (lambda n: "é\ud800x" * n, None),
    "text with nulls": (lambda n: "a\0" * n, None),
    "text, in capitals": (lambda n: f"n{n}", lambda n: Caseless(f"N{n}")),
    "tuples": (lambda n: (n // 5, n % 5), None),
    "equal hashes": (lambda n: -n if n else "a", None),
}


@pytest.mark.parametrize("naming", NAMINGS)
@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
def test_a_graph_that_is_read_in_batches_has_its_edges_in_order(naming, kind, monkeypatch):
    for name, size in {"_SMALL": 0, "_BATCH": 5, "_BLOCK": 3}.items():
        monkeypatch.setattr(rows, name, size)
    node, end = NAMINGS[naming]
    graph, end = kind(), end or node
    graph.add_nodes_from(node(n * 7 % 30) for n in range(30))
    graph.add_weighted_edges_from((end(n * n % 23), end(n % 11), n) for n in range(90))
    converted, expected = conversion.Converted(graph), list(graph.edges(data="weight"))
    for _ in range(2):  # The second reading is of the dictionaries that it keeps.
        weights = conversion.as_numbers(converted.edge_values("weight", 1)).tolist()
        ends = map(converted.named, (converted.sources, converted.targets))
        assert list(zip(*ends, weights, strict=True)) == expected


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_a_view_is_the_graph_that_it_shows(kind):
    graph = kind()
    graph.add_weighted_edges_from((u % 5, u * u % 7, u) for u in range(1, 30))
    views = [graph.subgraph([0, 1, 2, 4]), graph.edge_subgraph(list(graph.edges)[::3])]
    views += [graph.reverse(copy=False) if graph.is_directed() else graph.to_directed(as_view=True)]
    for view in views:
        assert nx.pagerank(view, backend="longtail") == pytest.approx(nx.pagerank(view.copy()))


def test_a_copy_holds_nothing_of_ours():
    graph = nx.path_graph(3)
    distances(graph)
    assert b"LazyGraph" not in pickle.dumps(graph)
    for other in (pickle.loads(pickle.dumps(graph)), copy.deepcopy(graph)):
        other[0][1]["weight"] = 2
        assert distances(other) == {0: 0, 1: 2, 2: 3}


@pytest.mark.parametrize("weight", [fractions.Fraction(1, 3), None, "2", 2**60, 2**80, -1, 1e999])
def test_a_weight_that_we_cannot_add_exactly_is_declined(weight):
    graph = nx.DiGraph([(0, 1, {"weight": weight})])
    with pytest.raises(NotImplementedError):
        distances(graph)


def test_an_iterator_is_not_lost_by_declining():
    graph = nx.Graph([(0, 1, {"weight": fractions.Fraction(1, 3)})])
    assert nx.community.modularity(graph, iter([{0}, {1}]), backend="longtail") == -0.5


def test_scores_that_do_not_settle_raise_networkxs_error():
    with pytest.raises(nx.PowerIterationFailedConvergence):
        nx.pagerank(nx.path_graph(9), max_iter=2, backend="longtail")


def test_it_runs_unasked_only_where_that_pays():
    small, large = nx.path_graph(50), nx.gnm_random_graph(2000, 50_000, seed=1)
    assert interface.should_run("betweenness_centrality", (large,), {}) is True
    assert interface.should_run("betweenness_centrality", (small,), {}) is not True
    assert interface.should_run("has_path", (large, 0, 1), {}) is not True
    assert interface.should_run("clustering", (large, 0), {}) is not True
    # One search does not pay for a conversion, but many do.
    large.__networkx_cache__.clear()
    name = "single_source_shortest_path_length"
    choices = [interface.should_run(name, (large, 0), {}) is True for _ in range(30)]
    assert (choices[0], choices[-1]) == (False, True)


def test_one_variable_switches_a_program_and_small_calls_load_nothing(monkeypatch):
    program = """if True:
        import sys, networkx as nx
        assert "longtail" in nx.pagerank.backends
        assert nx.triangles(nx.complete_graph(3)) == {0: 1, 1: 1, 2: 1}
        assert not {"numpy", "pyarrow", "numba"} & sys.modules.keys()
        assert nx.diameter(nx.star_graph(5000)) == 2
        assert "longtail.graph.backend.distances" in sys.modules
    """
    monkeypatch.setenv("NETWORKX_BACKEND_PRIORITY", "longtail")
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_change_that_fails_halfway_leaves_no_stale_answer():
    graph = nx.path_graph(3)
    assert distances(graph)[2] == 2
    with pytest.raises(nx.NetworkXError):
        graph.add_edges_from([(0, 2), (5,)])
    assert distances(graph)[2] == 1
