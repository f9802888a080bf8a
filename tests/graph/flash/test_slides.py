"""The five programs of the FLASH slides run unchanged, and agree with NetworkX."""

import networkx as nx
import pytest

import longtail as lt
from tests.graph.making import UNCOMPILED, by_id, random_graph, run_reordered, simple, threads

NAMES = ["bfs", "components", "components_stars", "triangles", "triangles_ordered"]


@pytest.fixture(params=NAMES)
def program(request, shared_data):
    return request.param, (
        shared_data.parent / "suites/flash" / f"{request.param}.flash"
    ).read_text()


def expected_of(name, made):
    if name == "bfs":
        return dict.fromkeys(made) | nx.single_source_shortest_path_length(made, min(made))
    if name.startswith("components"):
        return sorted(map(sorted, nx.connected_components(simple(made))))
    return sorted(
        sorted(each, reverse=name != "triangles") for each in nx.all_triangles(simple(made))
    )


def answer_of(name, table):
    if name == "bfs":
        return by_id(table)
    if name.startswith("triangles"):
        return sorted(triangle for held in table["t"].to_pylist() for triangle in held)
    groups = {}
    for vertex, label in by_id(table).items():
        groups.setdefault(label, []).append(vertex)
    assert name == "components_stars" or all(label == group[0] for label, group in groups.items())
    return sorted(groups.values())


@pytest.mark.parametrize("directed", [False, True])
def test_uncompiled(program, directed):
    name, text = program
    for seed in range(name == "bfs", 8):
        made = random_graph(seed, directed, names=seed % 3 == 2)
        graph, parameters = lt.Graph.from_networkx(made), {"s": min(made, default=None)}
        for way in UNCOMPILED:
            assert answer_of(name, graph.run(text, parameters, **way)) == expected_of(name, made)


@pytest.mark.parametrize("rewrites", [True, False])
def test_compiled(program, rewrites):
    name, text = program
    large = nx.MultiGraph(nx.powerlaw_cluster_graph(6000, 3, 0.5, seed=1))
    large.add_edges_from([(1, 1), (1, 2), (1, 2), (7000, 7001)])
    large.add_node(8000)
    for made in [large, *map(random_graph, range(name == "bfs", 4))]:
        graph, parameters = lt.Graph.from_networkx(made), {"s": min(made, default=None)}
        expected = expected_of(name, made)
        for count, partitions in [(1, 1), (2, 1), (2, 2), (1, 7)]:
            way = {"engine": threads(count), "partitions": partitions, "rewrites": rewrites}
            assert answer_of(name, graph.run(text, parameters, compiled=True, **way)) == expected
        if rewrites and made is large:
            assert (
                answer_of(name, run_reordered(graph, text, parameters, compiled=True)) == expected
            )


def test_the_slides_own_spelling():
    """Capitals, curly quotes, a blank after a dot, and a `continue`."""
    program = """
        A = V.Filter(id == s).Local(dis = 0);
        while(A.size > 0) {
          if (A.size < threshold) { threshold = 0; continue; }
          A = A.Push(“out”, “dis”, “predis”).filter(!hasAttr(“dis”)).local(dis = min(predis) + 1);
        }
        return V.{id, dis, n = size(filter(both, id > it. id))};
    """
    table = lt.Graph.from_edges([1, 2], [2, 3]).run(program, {"s": 1, "threshold": 5})
    assert table.to_pydict() == {"id": [1, 2, 3], "dis": [0, 1, 2], "n": [0, 1, 1]}
