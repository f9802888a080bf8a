"""Graph programs on a cluster, which has a partition on each node."""

import numpy as np
import pytest

import longtail as lt
from tests.cluster.sabotage import Sabotaged, Saboteur

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def graph():
    rng = np.random.default_rng(1)
    ends = (300 ** rng.random((2, 1200))).astype(int)
    return lt.Graph.from_edges(*ends, rng.integers(1, 9, 1200))


def assert_same(found, expected):
    """Only sums of floats may depend on the partitions."""
    assert found.schema == expected.schema
    for name, column in expected.to_pydict().items():
        is_float = expected[name].type == "double"
        assert found[name].to_pylist() == (pytest.approx(column, 1e-9) if is_float else column)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bfs", {"source": 1}),
        ("shortest_paths", {"source": 1}),
        ("components", {}),
        ("pagerank", {"iterations": 10}),
        ("triangle_count", {}),
        ("core_number", {}),
        ("components", {"partitions": 1}),
    ],
)
def test_algorithms(nodes, scratch, graph, name, options):
    algorithm, engine = getattr(lt.algorithms, name), lt.Ray(nodes.address, scratch=scratch)
    assert_same(algorithm(graph, engine=engine, **options), algorithm(graph, **options))


def test_a_loss_between_supersteps(nodes, scratch, graph, tmp_path, saboteur):
    engine, unharmed = (
        lt.Ray(nodes.address, scratch=scratch, checkpoint_seconds=0),
        Saboteur(tmp_path),
    )
    expected = lt.algorithms.core_number(graph)
    lt.algorithms.core_number(graph, engine=Sabotaged(lt.Threads(), unharmed), partitions=2)
    saboteur.step, saboteur.turn = "Advancing", unharmed.done["Advancing"] // 2
    assert_same(lt.algorithms.core_number(graph, engine=Sabotaged(engine, saboteur)), expected)
    assert saboteur.turn > 4
    assert (saboteur.done - unharmed.done)["Advancing"] in (1, 2)


def test_queries(nodes, scratch, graph):
    triangles = "MATCH (a)-->(b)-->(c), (a)-[e]->(c) WHERE e.weight > 4 RETURN a.id, count(*)"
    walks = "g.V(1).repeat(both()).times(3).groupCount().unfold()"
    with lt.Ray(nodes.address, scratch=scratch) as engine:
        assert_same(graph.cypher(triangles, engine=engine), graph.cypher(triangles))
        assert_same(graph.gremlin(walks, engine=engine), graph.gremlin(walks))
