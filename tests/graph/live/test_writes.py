"""What a write keeps: ids, indexes and types. And batches of edges."""

import datetime

import numpy as np
import pandas as pd
import pytest

import longtail as lt
from longtail.graph.query import runner
from longtail.graph.query.access import blocks, indexes
from longtail.graph.store import adjacency
from tests.graph.making import rows

EDGES = "MATCH (a)-[e]->(b) RETURN a.id, b.id, properties(e) ORDER BY id(e)"


def test_small_writes_and_reads_build_no_index_again(monkeypatch):
    count = 4000
    vertices = {
        "id": range(count),
        "name": [f"n{each}" for each in range(count)],
        "label": ["V"] * count,
    }
    edges = {
        "source": np.arange(900) % count,
        "target": np.arange(900) * 7 % count,
        "label": ["E"] * 900,
    }
    graph = lt.Graph.from_tables(edges, vertices, directed=True)
    queries = [
        "MATCH (a:V {id: $a}) SET a.name = 'new', a.x = 1",
        "CREATE (:V {id: $a + 1000, name: 'other'})",
        "MATCH (a:V {name: 'n9'}), (b {id: $a + 1000}) MERGE (a)-[:E]->(b)",
        "MATCH (a {id: $a + 100}) DETACH DELETE a",
        "MATCH (a {name: 'n9'})-[e:E*1..2]-(b:V) RETURN a, e, b",
        "MATCH (a:V) RETURN count(a)",
    ]
    for turn in range(9):
        if turn == 6:  # By now every index has been needed.
            monkeypatch.setattr(adjacency, "build_csr", None)
            monkeypatch.setattr(indexes.SortKeys, "__init__", None)
            monkeypatch.setattr(blocks, "widened", None)
        found = [graph.cypher(query, {"a": turn}) for query in queries]
    assert rows(found[-1]) == [(count,)]


def test_an_edge_keeps_its_id_and_no_id_comes_back(tmp_path):
    graph = lt.Graph.from_edges([1, 2, 3, 4], [2, 3, 4, 1], directed=True)
    graph.gremlin("g.E(0, 3).drop()")
    graph.save(tmp_path / "g")
    for each in (graph, lt.Graph.read(tmp_path / "g")):
        each.gremlin("g.V(1).addE('r').to(V(1))")
        assert rows(each.gremlin("g.E().id().order()")) == [(1,), (2,), (4,)]
        assert rows(each.gremlin("g.E(0, 2, 3, 4, 5).outV()")) == [(3,), (1,)]


@pytest.mark.parametrize(
    "value",
    [
        *(-0.0, float("inf"), 2**63 - 1, "é\0", [], ["a", None], [1, "a"], b"\xff"),
        *(datetime.date(1, 1, 1), datetime.timedelta(microseconds=1)),
        datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC),
    ],
)
def test_the_journal_and_a_checkpoint_keep_a_value(tmp_path, value):
    with lt.Graph.open(tmp_path / "g") as graph:
        graph.cypher("CREATE ({id: 1, x: $x, mixed: $x}), ({id: 2, mixed: true})", {"x": value})
        query = "MATCH (n {id: 1}) RETURN n.x, n.mixed"
        expected = repr(rows(graph.cypher("RETURN $x AS x, $x AS y", {"x": value})))
        assert repr(rows(lt.Graph.read(tmp_path / "g").cypher(query))) == expected
        graph.save(tmp_path / "g")
        assert repr(rows(lt.Graph.read(tmp_path / "g").cypher(query))) == expected


def test_half_a_character_is_refused_when_it_is_written():
    graph = lt.Graph.from_tables([], {"id": [1], "name": ["a"]})
    with pytest.raises(lt.OptionError, match="not Unicode"):
        graph.cypher("MATCH (n) SET n.name = $x", {"x": "\ud800"})
    assert rows(graph.cypher("MATCH (n) RETURN n.name")) == [("a",)]


def test_a_property_has_one_type_again_when_the_odd_value_goes():
    graph = lt.Graph()
    graph.cypher("CREATE ({id: 1, x: 'a'}), ({id: 2, x: 5}), ({id: 3, x: 6})")
    graph.cypher("MATCH (n {id: 2}) SET n.x = 'b'")
    graph.cypher("MATCH (n {id: 3}) DELETE n")
    assert rows(graph.run("return V.{x};")) == [("a",), ("b",)]


def test_edges_come_from_any_source(tmp_path, write):
    lt.Graph.from_edges(["s"], ["a"], directed=True).save(tmp_path / "saved")
    graph = lt.Graph(directed=True)
    graph.add_edges([("a", "b")])
    graph.add_edges(pd.DataFrame({"to": ["a"], "from": ["c"], "n": np.int8([3])}))
    graph.add_edges(write("payer,payee,n\n7,8,2.5\n"), source="payee", target="payer")
    graph.add_edges(tmp_path / "saved")
    graph.add_edges([])
    assert rows(graph.cypher("MATCH (a)-[e]->(b) RETURN a.id, b.id, e.n ORDER BY id(e)")) == [
        ("a", "b", None),
        ("c", "a", 3),
        ("8", "7", 2.5),
        ("s", "a", None),
    ]
    with pytest.raises(lt.InputError, match="ids are strings, but these are integers"):
        graph.add_edges([(1, 2)])
    assert graph.vertex_count == 6


@pytest.mark.parametrize("ids", [[0, 1], ["_0", "b"]])
def test_an_added_edge_does_not_reach_a_vertex_by_its_made_up_id(ids):
    graph = lt.Graph(directed=True)
    graph.cypher("CREATE (:Old), (:Old)")
    graph.add_edges([tuple(ids)])
    assert rows(
        graph.cypher("MATCH (a)-->(b) WHERE NOT a:Old AND NOT b:Old RETURN a.id, id(b)")
    ) == [tuple(ids)]
    assert rows(graph.cypher("MATCH (n) RETURN count(DISTINCT id(n))")) == [(4,)]


def test_added_edges_have_both_names_of_the_weight(tmp_path):
    with lt.Graph.open(tmp_path / "g") as graph:
        graph.add_edges({"from": [1], "to": [2], "km": [5]}, weight="km")
        graph.add_edges({"from": [2], "to": [3], "km": [6]})
        graph.add_edges([(3, 4, 7)])
        with pytest.raises(lt.InputError, match="one property"):
            graph.add_edges({"from": [2], "to": [3], "km": [6], "weight": [1]})
    graph = lt.Graph.read(tmp_path / "g")
    assert (
        graph.weight,
        rows(graph.cypher("MATCH ()-[e]->() RETURN sum(e.km), sum(e.weight)")),
    ) == ("km", [(18, 18)])


@pytest.mark.parametrize(
    ("language", "query"),
    [
        (
            "cypher",
            "CREATE (n {{s: 'a: 1, ', id: {0}, t: \"{0}\"}}) // x = 1, \nRETURN n.id = {0}, n",
        ),
        ("cypher", "UNWIND [1, 2] AS x WITH DISTINCT x = {0} AS y ORDER BY x = {0} RETURN y"),
        ("cypher", "WITH {{`a: 1, b`: -{0}.5}} AS m WHERE 1<{0} OR 1 = 1 RETURN m"),
        (
            "cypher",
            "WITH {{a: {0}, b: 'text'}} AS m\nWITH m WHERE m.a = {0} AND m.a / 0 > 1 RETURN m",
        ),
        (
            "gremlin",
            "g.addV('A').property(id, {0}).property('s', 'V({0})').has('s', 'V({0})').valueMap()",
        ),
        ("gremlin", "g.mergeV([(T.label): 'A', x: {0}, y: '{0}']).elementMap()"),
        ("gremlin", "g.addV().property('x', {0}).addE('r').to(V({0}))"),
    ],
)
def test_a_plan_that_is_shared_among_literals_does_what_their_own_would(
    monkeypatch, language, query
):
    def outcome(number):
        try:
            return getattr(lt.Graph(), language)(query.format(number))
        except lt.ProgramError as error:
            return str(error), error.line, error.column

    shared = [outcome(number) for number in (1, 2, 30_000_000_000)]
    monkeypatch.setattr(runner, "shape_of", lambda *_, **__: None)
    assert shared == [outcome(number) for number in (1, 2, 30_000_000_000)]


def test_literals_do_not_make_a_query_be_planned_again():
    graph = lt.Graph()
    for number in range(5):
        before = runner._plan_cypher.cache_info().misses
        graph.cypher(f"MERGE (n:Lifted {{id: {number}}}) SET n.name = 'n{number}' RETURN n.id")
    assert (runner._plan_cypher.cache_info().misses, graph.vertex_count) == (before, 5)


def test_a_query_on_one_version_always_gives_the_same_order():
    rng = np.random.default_rng(0)
    graph = lt.Graph.from_edges(*rng.integers(0, 2000, (2, 40_000)), directed=True)
    graph.add_edges(rng.integers(0, 2000, (3000, 2)))
    query = "MATCH (a)-->(b) WHERE a.id IN $some RETURN a.id, b.id"
    first = graph.cypher(query, {"some": range(60)})
    for _ in range(3):
        assert graph.cypher(query, {"some": range(2000)}).num_rows == 43_000
        assert graph.cypher(query, {"some": range(60)}) == first
