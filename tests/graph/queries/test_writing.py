"""Queries that write, and graphs that are saved."""

import datetime
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import longtail as lt
from longtail.graph.store import saved_graph
from tests.graph.making import by_id, rows

#: What the folders in `saved` hold.
STORED = """CREATE (a:Person:Admin {id: 'a', age: 31, tags: ['x', 'y'], odd: 1, label: 'own', born: $day}),
    (b:Person {id: 'b', odd: 'one', `~id`: true}), ({id: 'c'}),
    (a)-[:KNOWS {weight: 0.5}]->(b), (a)-[:KNOWS {weight: 2}]->(b), (b)-[:IS]->(b)"""


def stored():
    graph = lt.Graph(directed=True)
    graph.cypher(STORED, {"day": datetime.date(1990, 5, 1)})
    return graph


def contents(graph):
    queries = "MATCH (n) RETURN n, properties(n)", "MATCH ()-[e]->() RETURN e, toString(e.weight)"
    return graph.directed, [graph.cypher(each).to_pylist() for each in queries]


def test_saving_and_reading(tmp_path):
    for graph in (stored(), lt.Graph(), lt.Graph.from_edges([5, -1], [-1, 9], [1.5, 2])):
        graph.save(tmp_path / "graph")
        assert contents(lt.Graph.read(tmp_path / "graph")) == contents(graph)
    assert pq.read_table(tmp_path / "graph" / "edges.parquet").column_names == [
        "~from",
        "~to",
        "weight",
    ]


@pytest.mark.parametrize("version", range(1, saved_graph.VERSION + 1))
def test_each_version_of_the_format_opens(version):
    assert contents(lt.Graph.read(Path(__file__).parent / "saved" / str(version))) == contents(
        stored()
    )


def test_saving_replaces_only_a_saved_graph(tmp_path, monkeypatch):
    pq.write_table(stored().cypher("RETURN 1 AS mine"), tmp_path / "edges.parquet")
    with pytest.raises(lt.OutputError, match="no part of a saved graph"):
        stored().save(tmp_path)
    monkeypatch.setattr(saved_graph, "VERSION", saved_graph.VERSION + 1)
    stored().save(tmp_path / "later")
    monkeypatch.undo()
    with pytest.raises(lt.InputError, match="later release"):
        lt.Graph.read(tmp_path / "later")
    stored().save(tmp_path / "now")
    with pytest.raises(lt.OptionError, match="Leave out --weight"):
        lt.Graph.read(tmp_path / "now", weight="age")
    (tmp_path / "now" / "edges.parquet").write_bytes(b"PAR1")
    with pytest.raises(lt.InputError, match=r"edges\.parquet"):
        lt.Graph.read(tmp_path / "now")


@pytest.mark.parametrize(
    ("language", "query"),
    [
        ("cypher", "MATCH (n) SET n.age = 1 CREATE (n)-[:R]->() WITH n RETURN 1 / 0"),
        ("cypher", "MATCH (n) SET n:New DELETE n"),
        ("cypher", "MATCH (n {id: 'b'}) SET n.age = 2, n.born = [[1]]"),
        ("cypher", "UNWIND [1, null] AS x MERGE ({k: x})"),
        ("gremlin", "g.V().property('age', 1).addE('r').to(V('nobody'))"),
        ("gremlin", "g.addV().property(id, 'new').addV().property(id, 'a')"),
    ],
)
def test_a_failed_write_changes_nothing(language, query):
    graph = stored()
    with pytest.raises(lt.ProgramError):
        getattr(graph, language)(query)
    assert contents(graph) == contents(stored())


def test_a_write_whose_result_cannot_be_written_changes_nothing(tmp_path):
    graph = stored()
    with pytest.raises(lt.LongtailError):
        graph.cypher("CREATE (n) RETURN n", output=tmp_path / "absent" / "a.csv")
    assert graph.vertex_count == 3


def test_algorithms_see_what_was_written():
    graph = lt.Graph.from_edges(["b", "c"], ["c", "d"], [1, 1])
    before = graph.vertices()
    graph.cypher("MATCH (d {id: 'd'}) CREATE (d)-[:R {weight: 0.5}]->({id: 'a'})")
    assert by_id(lt.algorithms.shortest_paths(graph, source="b")) == {
        "a": 2.5,
        "b": 0,
        "c": 1,
        "d": 2,
    }
    graph.gremlin("g.V('c').drop()")
    assert by_id(lt.algorithms.components(graph)) == {"a": "a", "b": "b", "d": "a"}
    assert before.size == 3


def test_each_row_sees_what_earlier_rows_wrote():
    graph, words = lt.Graph(), [f"w{each % 150}" for each in range(400)]
    graph.cypher(
        "UNWIND $words AS w MERGE (n:Word {text: w}) ON CREATE SET n.seen = 1 ON MATCH SET n.seen = n.seen + 1",
        {"words": words},
    )
    assert by_id(graph.cypher("MATCH (n) RETURN n.text, n.seen")) == {
        w: words.count(w) for w in words
    }
    graph.cypher(
        "MATCH (a), (b) WHERE a.text IN $two AND b.text IN $two MERGE (a)-[:NEAR]-(b)",
        {"two": words[:2]},
    )
    assert graph.edge_count == 3
    graph.cypher("MATCH (n {text: 'w0'}) FOREACH (x IN [1, 2, 3] | SET n.seen = n.seen * 10 + x)")
    assert rows(graph.cypher("MATCH (n {text: 'w0'}) RETURN n.seen")) == [(3123,)]


def test_threads_lose_no_write():
    graph = lt.Graph()

    def count(_):
        graph.cypher("MERGE (n:Counter) SET n.total = coalesce(n.total, 0) + 1 CREATE (n)-[:R]->()")
        return rows(graph.cypher("MATCH (n:Counter)-->(m) RETURN n.total, count(m)"))[0]

    with ThreadPoolExecutor(4) as pool:
        assert all(total == edges for total, edges in pool.map(count, range(24)))
    assert graph.edge_count == 24


def test_threads_that_read_share_plans_and_indexes():
    def made():
        return lt.Graph.from_edges(np.arange(60) % 17, np.arange(60) % 13, np.arange(60))

    def answers(graph, least):
        query = "MATCH (a)-[e]->()-[*1..2]-(b) WHERE e.weight > $least RETURN a.id, count(b)"
        traversal = "g.V(least).repeat(both().dedup()).emit().groupCount().unfold()"
        return graph.cypher(query, {"least": least}), graph.gremlin(traversal, {"least": least})

    shared, alone = made(), made()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(answers, itertools.repeat(shared), range(16)))
    assert found == [answers(alone, least) for least in range(16)]


def test_an_interrupted_write_changes_nothing():
    """Ctrl-C comes at ever later calls of the library's functions, until the query ends first."""
    query = "MATCH (a {id: 'a'})-[e]->() SET a.age = 1 DELETE e CREATE (a)-[:R]->({id: '0'})"
    graph, before, after = stored(), contents(stored()), stored()
    after.cypher(query)

    def interrupt(frame, event, _):
        if frame.f_globals["__name__"].startswith("longtail.graph.query") and next(calls) == moment:
            raise KeyboardInterrupt

    for moment in itertools.count(0, 41):
        calls, tracer = itertools.count(), sys.gettrace()
        sys.settrace(interrupt)
        try:
            graph.cypher(query)
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(tracer)
        assert contents(graph) == before, moment
    assert moment > 400 and contents(graph) == contents(after)


def test_a_subquery_finds_what_it_made_for_an_earlier_row():
    graph = lt.Graph()
    graph.cypher(
        "UNWIND [1, 1, 2] AS x "
        "CALL { WITH x OPTIONAL MATCH (n {k: x}) WITH x, n WHERE n IS NULL CREATE ({k: x}) }"
    )
    assert graph.vertex_count == 2


@pytest.mark.parametrize(
    "query",
    [
        "g.inject(1, 1).choose(V().count()).option(0, addV()).option(none, V())",
        "UNWIND [1, 1] AS x CALL { WITH x WITH x WHERE NOT EXISTS { MATCH () } CREATE () }",
    ],
)
def test_what_one_row_adds_the_next_finds(query):
    graph = lt.Graph()
    (graph.gremlin if query.startswith("g.") else graph.cypher)(query)
    assert graph.vertex_count == 1


def test_a_traverser_reads_what_an_earlier_one_wrote():
    graph = stored()
    graph.gremlin("g.V('a', 'a').property('age', values('age').math('_ + 1'))")
    assert rows(graph.gremlin("g.V('a').values('age')")) == [(33,)]


def test_a_row_sees_the_keys_that_an_earlier_one_set():
    graph = lt.Graph()
    graph.cypher("CREATE (n) WITH n UNWIND [1, 2] AS x SET n.size = size(keys(n))")
    assert rows(graph.cypher("MATCH (n) RETURN n.size")) == [(1,)]


def test_a_write_loses_no_digits_and_needs_no_file(tmp_path):
    graph = lt.Graph.from_tables([], {"id": [1, 2], "n": np.array([2**64 - 1, 5], np.uint64)})
    with pytest.raises(lt.ProgramError, match="15 digits"):
        graph.cypher("MATCH (v {id: 2}) SET v.n = 6")
    with pytest.raises(lt.OptionError, match="no columns"):
        graph.cypher("CREATE ()", output=tmp_path / "a.csv")
