"""CALL, SHOW, and procedures that are registered from Python."""

import pyarrow as pa
import pytest

import longtail as lt
from tests.graph.making import rows
from tests.graph.queries.test_cypher import column, films  # noqa: F401


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("CALL db.labels", [("Actor",), ("Director",), ("Film",), ("Person",)]),
        ("CALL db.relationshipTypes() YIELD *", [("ACTED",), ("DIRECTED",), ("KNOWS",)]),
        ("CALL db.propertyKeys() YIELD propertyKey AS k WHERE k < 'g'", [("born",), ("fee",)]),
        ("MATCH (n:Actor) DETACH DELETE n CREATE (:New) WITH count(*) AS n "
         "CALL db.labels() YIELD label RETURN collect(label)", [(["Film", "New", "Person"],)]),
        ("CALL db.schema.nodeTypeProperties() YIELD nodeType, propertyName, propertyTypes, mandatory "
         "WHERE propertyName = 'born' RETURN nodeType, propertyTypes, mandatory LIMIT 1",
         [(":`Actor`:`Director`:`Person`", ["Long"], True)]),
        ("CALL db.schema.relTypeProperties()", [(":`ACTED`", "fee", ["Long"], True),
         (":`DIRECTED`", None, None, False), (":`KNOWS`", None, None, False)]),
        ("CALL db.schema.visualization() YIELD nodes, relationships RETURN size(nodes), "
         "[r IN relationships WHERE r.type = 'DIRECTED' | r.source + r.target]",
         [(4, ["ActorFilm", "DirectorFilm", "PersonFilm"])]),
        ("CALL db.ping()", [(True,)]),
        ("CALL dbms.components() YIELD name", [("Longtail",)]),
        ("SHOW PROCEDURES YIELD name, signature WHERE name = 'db.labels' RETURN signature",
         [("db.labels() :: (label :: STRING)",)]),
        ("SHOW FUNCTIONS WHERE name = 'avg'", [("avg", True)]),
        ("SHOW DATABASES YIELD default", [(True,)]),
        ("SHOW INDEXES", []),
    ],
)  # fmt: skip
def test_a_built_in_procedure(films, query, expected):  # noqa: F811
    assert rows(films.cypher(query)) == expected


def test_every_procedure_that_describes_runs_on_an_empty_graph():
    names = column(
        lt.Graph(), "SHOW PROCEDURES WHERE name STARTS WITH 'db' AND name <> 'db.awaitIndex'"
    )
    sizes = {name: len(lt.Graph().cypher(f"CALL {name}")) for name in names}
    assert sizes["db.labels"] == sizes["db.schema.nodeTypeProperties"] == 0 < sizes["db.ping"]


def test_a_procedure_sees_the_querys_writes_and_gives_vertices(films):  # noqa: F811
    @lt.procedure("test.next", yields=["node", "others"], vertices=["node", "others"])
    def following(graph, start, most: int = 9):
        query = "MATCH ({id: $start})-->(n) RETURN n.id AS node, [$start] AS others ORDER BY node LIMIT $most"
        return graph.cypher(query, {"start": start, "most": most})

    query = """MATCH (n:Film) CREATE (n)-[:R]->({id: 0, name: 'new'}) WITH n
               CALL test.next(n) YIELD node, others MATCH (node)<--(m) RETURN node.name, m IN others"""
    assert rows(films.cypher(query)) == [("new", True)]
    optional = (
        "MATCH (n) WHERE n.id > 3 OPTIONAL CALL test.next(n, 1) YIELD node RETURN n.id, node.id"
    )
    assert sorted(rows(films.cypher(optional))) == [(4, 0), (5, None)]
    assert len(films.cypher("CALL test.next", {"start": 1})) == 2


@pytest.mark.parametrize("form", [pa.table, dict, lambda c: iter(pa.table(c).to_pylist())])
def test_the_forms_of_a_result(form):
    lt.procedure("test.form", yields=["a", "b"])(
        lambda n: form({"a": [n, n + 1], "b": ["x", None]})
    )
    found = lt.Graph().cypher("UNWIND [1, 5] AS n CALL test.form(n) YIELD b AS a, a AS b RETURN *")
    assert rows(found) == [("x", 1, 1), (None, 2, 1), ("x", 5, 5), (None, 6, 5)]


def test_a_procedure_without_columns_runs_once_a_row_and_keeps_it():
    calls = []
    lt.procedure("test.note")(lambda value: calls.append(value))
    assert column(lt.Graph(), "UNWIND [1, 1] AS n CALL test.note([n]) RETURN n") == [1, 1]
    assert calls == [[1], [1]]


@pytest.mark.parametrize(
    ("query", "kind", "words"),
    [
        ("CALL test.one()", "SyntaxError", "takes 1 argument"),
        ("CALL test.one(1, 2) YIELD out RETURN out", "SyntaxError", "takes 1 argument"),
        ("CALL test.one", "ParameterMissing", "'number' was not given"),
        ("CALL test.one(1) RETURN out", "SyntaxError", "YIELD out"),
        ("CALL test.one(1) YIELD * RETURN out", "SyntaxError", "YIELD out"),
        ("CALL test.one(1) YIELD other", "SyntaxError", "yields out, and no 'other'"),
        ("WITH 1 AS out CALL test.one(1) YIELD out RETURN out", "SyntaxError", "already has"),
        ("CALL test.one(1) YIELD out, out RETURN out", "SyntaxError", "already has"),
        ("MATCH (n) CALL test.one(count(n)) YIELD out RETURN out", "SyntaxError", "count"),
        ("UNWIND ['a'] AS n CALL test.one(n) YIELD out RETURN out", "TypeError", "needs a float"),
        (
            "CREATE () WITH 1 AS n CALL test.one(7) YIELD out RETURN out",
            "ProcedureError",
            "no vertex's id",
        ),
    ],
)
def test_a_wrong_call(query, kind, words):
    @lt.procedure("test.one", yields=["out"], vertices=["out"])
    def one(number: float):
        return [{"out": int(number)}]

    with pytest.raises(lt.ProgramError, match=words) as raised:
        (graph := lt.Graph()).cypher(query)
    assert (raised.value.kind, graph.vertex_count) == (kind, 0)
