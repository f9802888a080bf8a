"""A graph that is read and run in shards gives what one in memory gives. Threads stand for Ray."""

import random
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import longtail as lt
from longtail.engine import limits
from longtail.graph.flash.partitioning import partition
from longtail.graph.flash.reach import Reach
from longtail.graph.store.sharding import graph as sharding
from tests.graph.flash import test_random_programs as programs
from tests.graph.making import random_graph


class Nodes(lt.Threads):
    """As a cluster of so many nodes, whose budget cuts even a small file into many shards."""

    is_remote = True

    def __init__(self, count=3, memory="100KB"):
        super().__init__(2, memory)
        self.count = count

    @contextmanager
    def start(self):
        with super().start() as run:
            run.is_remote, run.partitions, run.store.room = True, self.count, 1 << 40
            yield run


def edge_table(seed, spell=int, count=1500):
    rng = np.random.default_rng(seed)
    ends = (400 ** rng.random((2, count))).astype(int) * 7 - 50
    sources, targets = ([spell(each) for each in side] for side in ends.tolist())
    return pa.table({"source": sources, "target": targets, "cost": rng.integers(1, 9, count)})


def written(table, folder, kind, name="edges"):
    """The table in five files, as a pattern."""
    write = pq.write_table if kind == "parquet" else pyarrow.csv.write_csv
    step = len(table) // 5 + 1
    for part in range(5):
        write(table[part * step :][:step], folder / f"{name}-{part}.{kind}")
    return folder / f"{name}-*.{kind}"


def both(*arguments, **options):
    sharded = lt.Graph.read(*arguments, engine=Nodes(), **options)
    assert len(sharded._state.shards.ends) > 1
    return sharded, lt.Graph.read(*arguments, **options)


def assert_same(found, expected):
    """Only sums of floats may depend on the partitions."""
    assert found.schema == expected.schema
    for name, column in expected.to_pydict().items():
        is_float = expected[name].type == "double"
        assert found[name].to_pylist() == (pytest.approx(column, 1e-9) if is_float else column)


def assert_same_graph(found, expected):
    assert (repr(found), found.weight) == (repr(expected), expected.weight)
    found, expected = found._state.snapshot, expected._state.snapshot
    assert found.ids == expected.ids
    assert np.array_equal([found.sources, found.targets], [expected.sources, expected.targets])
    assert list(found.vertex_properties.items()) == list(expected.vertex_properties.items())
    assert list(found.edge_properties.items()) == list(expected.edge_properties.items())


@pytest.fixture
def never_gathered(monkeypatch):
    monkeypatch.delattr(sharding.ShardedGraph, "gather")


@pytest.mark.parametrize("spell", [int, "é{}".format])
@pytest.mark.parametrize(("kind", "directed"), [("csv", False), ("parquet", True)])
def test_no_process_holds_the_graph(tmp_path, never_gathered, kind, directed, spell):
    files = written(edge_table(1, spell), tmp_path, kind)
    sharded, plain = both(files, directed=directed, weight="cost")
    assert "1,500" in sharded._repr_html_()
    for name, options in [
        ("pagerank", {"iterations": 5}),
        ("components", {}),
        ("bfs", {"source": spell(-43)}),
        ("shortest_paths", {"source": spell(-36)}),
    ]:
        algorithm = getattr(lt.algorithms, name)
        assert_same(algorithm(sharded, engine=Nodes(), **options), algorithm(plain, **options))
    lt.algorithms.components(sharded, engine=Nodes(), output=tmp_path / "out" / "{}.parquet")
    assert len(list(tmp_path.glob("out/*.parquet"))) == 3
    assert_same(pq.read_table(tmp_path / "out"), lt.algorithms.components(plain))


@pytest.mark.parametrize("nodes", [1, 3])
@pytest.mark.parametrize(
    "program",
    [
        "return V.{id, rank};",
        "return V.{id, far = sum(size(u.out) for u in out)};",
        "return V.filter(kind == 'b').{id, kind, name};",
        "V.local(p = max(out)); return V.order(desc(p.age)).limit(5).{id, age, p};",
        "return E.filter(cost > 7).{source, target, cost};",
        "return V.{id, ages = out.age, costs = map(out, edge.cost)};",
        "return V.group(age, n = count());",
        "return V.sum(age) + E.sum(cost);",
        "V.local(x = 1);",
    ],
)
def test_programs_of_every_reach(tmp_path, program, nodes):
    ids = list(range(3000, -90, -14))
    ages = [each % 9 or None for each in ids]
    vertices = pa.table({"name": ids, "age": ages, "kind": ["ab"[each % 3 > 0] for each in ids]})
    files = written(edge_table(2), tmp_path, "csv"), written(vertices, tmp_path, "csv", "vertices")
    sharded, plain = both(*files, id="name")
    assert_same(sharded.run(program, engine=Nodes(nodes, "10MB")), plain.run(program))
    assert_same_graph(sharded, plain)


@pytest.mark.parametrize(
    ("column", "last"),
    [("note", "x"), ("note", "1.50"), ("note", "007"), ("weight", "2.5"), ("source", "x")],
)
def test_one_row_settles_the_type_of_all_shards(tmp_path, column, last):
    rows = [{"source": at % 90, "target": at % 70, "weight": 1, "note": at} for at in range(2000)]
    for row in rows[:700]:
        row["note"] = ""
    rows[900]["note"], rows[-1][column] = "2.50" if last == "x" else "2", last
    lines = [",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows)]
    (tmp_path / "edges.csv").write_text("\n".join(lines))
    assert_same_graph(*both(tmp_path / "edges.csv"))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("source,target,type\n" + "1,2,Directed\n2,3,Undirected\n" * 500, {"directed": True}),
        ("# Undirected graph\n" + "1 2\n2 3\n" * 500, {"directed": True}),
        ("# Directed graph\n" + "1 2\n2 3\n" * 500, {}),
        ("% bip unweighted\n" + "1 2\n2 3\n" * 500, {}),
        ("1 2 {'weight': 3}\n2 3 {}\n" * 500, {}),
        ("source,target,note\n", {}),
    ],
    ids=range(6),
)
def test_what_graph_tools_export(tmp_path, text, options):
    (path := tmp_path / ("edges.csv" if "source" in text else "edges.txt")).write_text(text)
    found = lt.Graph.read(path, engine=Nodes(), **options)
    assert_same_graph(found, lt.Graph.read(path, **options))


def test_mistakes_that_no_one_shard_shows(tmp_path):
    edges, vertices = tmp_path / "edges.csv", tmp_path / "vertices.csv"
    rows = "".join(f"{at},{at + 1}\n" for at in range(2000))
    edges.write_text(f"source,target\n{rows}")
    vertices.write_text(f"id,next\n{rows}5,0\n")
    with pytest.raises(lt.InputError, match="the vertex id 5 more than once"):
        lt.Graph.read(edges, vertices, engine=Nodes())
    with pytest.raises(lt.InputError, match="no vertex 2001"):
        lt.algorithms.bfs(lt.Graph.read(edges, engine=Nodes()), 2001, engine=Nodes())
    edges.write_text(f"source,target\n{rows}7.0,1\n")
    with pytest.raises(lt.InputError, match=r"ids 7 and 7\.0"):
        lt.Graph.read(edges, engine=Nodes())
    edges.write_text(f"source,target\n{rows}7.0,x\n")
    assert_same_graph(*both(edges))


def test_a_table_of_vertices_with_no_rows(tmp_path):
    (tmp_path / "vertices.csv").write_text("id,age\n")
    assert_same_graph(*both(written(edge_table(4), tmp_path, "csv"), tmp_path / "vertices.csv"))


def test_a_sharded_graph_is_a_graph_like_any_other(tmp_path):
    sharded, plain = both(written(edge_table(3), tmp_path, "parquet"), weight="cost")
    assert_same(lt.algorithms.pagerank(sharded), lt.algorithms.pagerank(plain))
    for graph in (sharded, plain):
        graph.cypher("MATCH (a {id: -43}) DETACH DELETE a")
    assert_same(lt.algorithms.components(sharded, engine=Nodes()), lt.algorithms.components(plain))


def test_more_nodes_hold_what_one_refuses(tmp_path, monkeypatch):
    chain = pa.table({"source": range(20_000), "target": range(1, 20_001)})
    sharded, plain = both(written(chain, tmp_path, "parquet"))
    monkeypatch.setattr(limits, "_ALWAYS_FITS", 0)
    with pytest.raises(lt.TooLargeError, match=r"on each of 1 node.*or use (\d+) nodes") as refusal:
        lt.algorithms.pagerank(sharded, iterations=1, engine=Nodes(1, "2MB"))
    enough = Nodes(int(str(refusal.value).split()[-2]), "2MB")
    found = lt.algorithms.pagerank(sharded, iterations=1, engine=enough)
    assert_same(found, lt.algorithms.pagerank(plain, iterations=1))


@pytest.fixture
def started(monkeypatch):
    """The state of each partition that has been made from shards."""
    states, start = [], partition.SplitSetup.__call__

    def noted(setup):
        states.append((made := start(setup))._machine.state)
        return made

    monkeypatch.setattr(partition.SplitSetup, "__call__", noted)
    return states


def test_a_partition_holds_only_its_own_vertices_and_their_neighbours(started):
    chain = lt.Graph.from_edges(range(999), range(1, 1000), [2] * 999)
    lt.algorithms.pagerank(chain, iterations=2, partitions=4)
    assert sum(len(state.number_of) for state in started) == 1000 + 2 * 3
    for state in started:
        assert 240 < len(state.number_of) < 260
        for column, arrays in state.memory.columns.items():
            assert str(column.domain) == "edge" or len(arrays[0]) == len(state.number_of)


@pytest.mark.parametrize("seed", range(10))
def test_union_find_across_partitions(seed):
    """Long chains whose vertices are in no order cross between partitions again and again."""
    rng = np.random.default_rng(seed)
    chain, is_kept = rng.permutation(300), rng.random(299) > 0.02
    graph = lt.Graph.from_edges(chain[:-1][is_kept], chain[1:][is_kept], directed=seed % 2)
    expected = lt.algorithms.components(graph, rewrites=False)
    assert lt.algorithms.components(graph, partitions=2 + seed) == expected


def test_random_programs(started, monkeypatch):
    """Without `key`, and then without reading at a vertex that is not a neighbour."""
    far = ["{U}.a", "p.b", "p.p", "it.a", "it.b", "push(f", "push(p", "push({R})", "contain(both"]
    near = {
        name: [each for each in choices if not any(word in each for word in far)]
        for name, choices in programs.GRAMMAR.items()
    }
    near["R"] = ["{G}", "{G}(it > id)"]
    monkeypatch.setattr(sharding, "_SHARD_EDGES", 4)
    for seed in range(50):
        if seed == 15:
            monkeypatch.setattr(programs, "GRAMMAR", near)
        graph = lt.Graph.from_networkx(random_graph(seed + 1, directed=seed % 2, most=25))
        program = programs.random_program(seed).replace("key(id)", "index(id)")
        found = graph.run(program, partitions=random.Random(seed).randint(2, 6), compiled=False)
        assert found == graph.run(program, compiled=False), program
    reaches = Counter(state.program.reach for state in started if not state.share.rank)
    assert min(reaches[Reach.NEIGHBOURS], reaches[Reach.VERTICES]) >= 10


def test_a_property_that_is_boolean_in_only_some_files_is_text(tmp_path):
    for part, value in enumerate([True, 1]):
        table = pa.table({"source": [part], "target": [2], "x": [value]})
        pq.write_table(table, tmp_path / f"{part}.parquet")
    for graph in both(tmp_path / "*.parquet"):
        assert graph._state.snapshot.edge_properties["x"].to_pylist() == ["true", "1"]
