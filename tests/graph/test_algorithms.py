"""The algorithms, beside NetworkX and the published answers."""

from collections import Counter

import networkx as nx
import pandas as pd
import polars as pl
import pytest

import longtail as lt
from tests.graph.making import by_id, random_graph, rows, simple

A = lt.algorithms
UNREACHED = 1e18


def cases(compiled):
    """Graphs, with the keywords to run on them."""
    for seed in range(6 if compiled else 12):
        made = random_graph(seed, directed=seed % 2, names=seed % 3 == 2)
        for partitions in (1, 3):
            yield (
                made,
                lt.Graph.from_networkx(made),
                {"compiled": compiled, "partitions": partitions},
            )


each_way = pytest.mark.parametrize("compiled", [False, True])


@each_way
def test_paths(compiled):
    for made, graph, way in cases(compiled):
        for source in list(made)[:2]:
            hops = nx.single_source_shortest_path_length(made, source)
            assert by_id(A.bfs(graph, source=source, **way)) == dict.fromkeys(made) | hops
            lengths = nx.single_source_dijkstra_path_length(made, source)
            assert by_id(A.shortest_paths(graph, source, **way)) == dict.fromkeys(made) | lengths
    assert by_id(A.shortest_paths(graph, source, weight=None)) == dict.fromkeys(made) | hops


@each_way
def test_components(compiled):
    for made, graph, way in cases(compiled):
        groups = nx.connected_components(simple(made))
        assert by_id(A.components(graph, **way)) == {v: min(each) for each in groups for v in each}


@each_way
@pytest.mark.parametrize("weight", [None, "weight"])
def test_pagerank(compiled, weight):
    for made, graph, way in cases(compiled):
        expected = nx.pagerank(made, 0.6, weight=weight, tol=1e-12)
        assert by_id(A.pagerank(graph, 0.6, weight=weight, **way)) == pytest.approx(
            expected, abs=1e-8
        )


@each_way
def test_cohesion(compiled):
    for made, graph, way in cases(compiled):
        plain = simple(made)
        assert by_id(A.triangle_count(graph, **way)) == nx.triangles(plain)
        assert sorted(rows(A.all_triangles(graph, **way))) == sorted(
            tuple(sorted(each)) for each in nx.all_triangles(plain)
        )
        assert by_id(A.core_number(graph, **way)) == nx.core_number(plain)
        expected = nx.clustering(simple(made, nx.DiGraph) if graph.directed else plain)
        assert by_id(A.clustering(graph, **way)) == pytest.approx(expected)


@each_way
def test_label_propagation_ends_with_every_vertex_content(compiled):
    for made, graph, way in cases(compiled):
        plain, found = simple(made), by_id(A.label_propagation_communities(graph, **way))
        assert found == by_id(A.label_propagation_communities(graph, compiled=False))
        for vertex, community in found.items():
            votes = Counter(found[other] for other in plain[vertex])
            assert votes[community] == max(votes.values(), default=0)
            assert found[community] == community <= vertex
    caves = lt.Graph.from_networkx(nx.connected_caveman_graph(6, 8))
    assert len(set(by_id(A.label_propagation_communities(caves)).values())) == 6


@pytest.mark.parametrize("seed", range(3))
def test_no_label_floods_loosely_planted_communities(seed):
    planted = lt.Graph.from_networkx(nx.planted_partition_graph(20, 30, 0.3, 0.01, seed=1))
    sizes = Counter(by_id(A.label_propagation_communities(planted, seed=seed)).values())
    assert len(sizes) >= 18


@each_way
def test_jaccard(compiled):
    for made, graph, way in cases(compiled):
        plain = nx.Graph(made)
        expected = [(*sorted([u, v]), p) for u, v, p in nx.jaccard_coefficient(plain) if p]
        assert rows(A.jaccard_coefficient(graph, **way)) == sorted(expected)
        pairs = list(simple(made).edges)
        given = list(nx.jaccard_coefficient(plain, pairs))
        assert rows(A.jaccard_coefficient(graph, pairs, **way)) == given
        assert len(A.jaccard_coefficient(graph, adjacent=True, **way)) == len(expected) + sum(
            p > 0 for *_, p in given
        )


def graphalytics_graph(stem, directed):
    if stem.with_suffix(".e").exists():
        return lt.Graph.read(stem.with_suffix(".e"), stem.with_suffix(".v"), directed=directed)
    return lt.Graph.from_networkx(
        nx.read_adjlist(stem, nodetype=int, create_using=nx.DiGraph if directed else nx.Graph)
    )


@pytest.mark.parametrize("kind", ["bfs", "cdlp", "lcc", "pr", "sssp", "wcc"])
@pytest.mark.parametrize(
    ("name", "source", "rounds", "ranking_rounds"),
    [
        ("dir", 1, 5, 14),
        ("undir", 1, 5, 26),
        ("example-directed", 1, 2, 2),
        ("example-undirected", 2, 2, 2),
    ],
)
def test_graphalytics(shared_data, kind, name, source, rounds, ranking_rounds):
    suite = shared_data.parent / "suites/graphalytics"
    stem, output = suite / kind / f"{name}-input", suite / kind / f"{name}-output"
    if name.startswith("example"):
        stem, output = suite / "example" / name, suite / "example" / f"{name}-{kind.upper()}"
    graph = graphalytics_graph(stem, "undir" not in name)
    function, given, tolerance = {
        "bfs": (A.bfs, {"source": source}, 0),
        "cdlp": (A.label_propagation_communities, {"iterations": rounds}, 0),
        "lcc": (A.clustering, {"definition": "graphalytics"}, 1e-6),
        "pr": (A.pagerank, {"iterations": ranking_rounds, "weight": None}, 1e-4),
        "sssp": (A.shortest_paths, {"source": source}, 1e-4),
        "wcc": (A.components, {}, 0),
    }[kind]
    lines = [line.split() for line in output.read_text().splitlines() if line.strip()]
    expected = {int(vertex): min(float(value), UNREACHED) for vertex, value in lines}
    for partitions in (1, 2):
        found = by_id(function(graph, **given, partitions=partitions))
        found = {vertex: UNREACHED if each is None else each for vertex, each in found.items()}
        assert found == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize(
    ("name", "vertices", "triangles", "components"),
    [
        ("facebook.txt.gz", 4039, 1_612_010, 1),
        ("enron.txt.gz", 36_692, 727_044, 1065),
        ("minnesota_roads.txt", 2642, 53, 2),
    ],
)
def test_real_graphs(shared_data, name, vertices, triangles, components):
    graph = lt.Graph.read(shared_data / "graphs" / name)
    assert graph.vertex_count == vertices
    assert sum(by_id(A.triangle_count(graph)).values()) == 3 * triangles
    assert len(A.all_triangles(graph)) == triangles
    assert len(set(by_id(A.components(graph)).values())) == components


def test_air_routes(shared_data):
    edges, vertices = (
        shared_data / f"graphs/air_routes_{name}.csv.gz" for name in ("edges", "nodes")
    )
    graph = lt.Graph.read(edges, vertices, directed=True)
    assert (graph.vertex_count, graph.edge_count) == (3749, 57_645)
    routes = pd.read_csv(edges).query("`~label` == 'route' and `~from` == 3")
    program = """return V.filter(code == 'AUS')
        .{n = count(out, edge.label == 'route'), miles = sum(map(out, edge.dist))}"""
    assert rows(graph.run(program)) == [(len(routes), routes["dist:int"].sum())]


def test_properties_do_not_disturb_an_algorithm():
    edges = pl.DataFrame({"source": [1, 2], "target": [2, 3], "miles": [4, 5]})
    graph = lt.Graph.from_tables(edges, pl.DataFrame({"id": [1, 2, 3], "distance": [9, 9, 9]}))
    assert A.bfs(graph, 1).rows() == [(1, 0), (2, 1), (3, 2)]
    assert A.shortest_paths(graph, 1, weight="miles")["distance"].to_list() == [0, 4, 9]


def test_results_go_to_files_and_streams(tmp_path):
    graph = lt.Graph.from_edges(["a"], ["b"])
    assert A.components(graph, output=tmp_path / "out.csv") is None
    assert pd.read_csv(tmp_path / "out.csv").to_dict("list") == {
        "id": ["a", "b"],
        "component": ["a", "a"],
    }
    assert A.all_triangles(graph, stream=True).read_all().shape == (0, 3)


def test_bad_arguments():
    graph = lt.Graph.from_edges([1, 2], [2, 3], [1, -1])
    for call, cause in [
        (lambda: A.bfs(graph, 7), "no vertex 7"),
        (lambda: A.bfs(graph, 1.5), "no vertex 1.5"),
        (lambda: A.bfs(graph, None), "named by its id"),
        (lambda: A.bfs(lt.Graph(), 1), "no vertex 1"),
        (lambda: A.shortest_paths(graph, 1), "not negative"),
        (lambda: A.shortest_paths(graph, 1, weight="cost"), "the property 'cost'"),
        (lambda: A.pagerank(graph, weight="weight"), "not negative"),
        (lambda: A.pagerank(graph, 1.5), "--damping"),
        (lambda: A.pagerank(graph, 1), "--iterations"),
        (lambda: A.jaccard_coefficient(graph, [1, 2]), "pairs"),
        (lambda: A.components(nx.Graph()), "lt.Graph"),
    ]:
        with pytest.raises(lt.LongtailError, match=cause):
            call()
