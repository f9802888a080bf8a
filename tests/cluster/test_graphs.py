"""Graph programs on a cluster, which has a partition on each node."""

import gc

import numpy as np
import pyarrow.parquet as pq
import pytest

import longtail as lt
from tests.cli.running import run
from tests.cluster.sabotage import Sabotaged, Saboteur
from tests.graph.test_sharded import assert_same, edge_table, written

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def graph():
    rng = np.random.default_rng(1)
    ends = (300 ** rng.random((2, 1200))).astype(int)
    return lt.Graph.from_edges(*ends, rng.integers(1, 9, 1200))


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


@pytest.fixture
def files(tmp_path):
    return written(edge_table(1, "v{}".format), tmp_path, "parquet")


def test_the_command_writes_parts(nodes, scratch, files, tmp_path):
    cluster = "--cluster", nodes.address, "--scratch", scratch
    done = run("graph", "pagerank", files, *cluster, "-o", tmp_path / "out" / "{}.parquet")
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("out/*.parquet"))) == 2
    assert_same(pq.read_table(tmp_path / "out"), lt.algorithms.pagerank(lt.Graph.read(files)))


def test_shards_last_as_long_as_their_graph(engine, scratch, files):
    graph, plain = lt.Graph.read(files, engine=engine), lt.Graph.read(files)
    for file in files.parent.glob(files.name):
        file.unlink()
    for algorithm in (lt.algorithms.components, lt.algorithms.triangle_count):
        assert_same(algorithm(graph, engine=engine), algorithm(plain))
    assert_same(lt.algorithms.components(graph), lt.algorithms.components(plain))
    assert len(list(scratch.iterdir())) == 1
    del graph
    gc.collect()


@pytest.mark.parametrize("saboteur", ["worker"], indirect=True)
@pytest.mark.parametrize("step", ["Numbering vertices", "Loading"])
def test_a_loss_while_loading(engine, files, saboteur, step):
    saboteur.step, saboteur.turn, harmed = step, 2, Sabotaged(engine, saboteur)
    found = lt.algorithms.components(lt.Graph.read(files, engine=harmed), engine=harmed)
    assert saboteur.has_struck
    assert_same(found, lt.algorithms.components(lt.Graph.read(files)))
    gc.collect()
