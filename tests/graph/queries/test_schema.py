"""Indexes and constraints."""

import pickle
import random

import pytest

import longtail as lt
from tests.graph.making import rows

UNIQUE = "CREATE CONSTRAINT one FOR (n:P) REQUIRE n.k IS UNIQUE"


def fails(graph, query, kind="ConstraintValidationFailed"):
    with pytest.raises(lt.ProgramError) as raised:
        (graph.gremlin if query.startswith("g.") else graph.cypher)(query)
    return raised.value.kind == kind


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("INDEX FOR (n:P) ON (n.k)", ("P_k_range", "RANGE", ["k"])),
        ("INDEX ON :P(k, j)", ("P_k_j_range", "RANGE", ["k", "j"])),
        ("TEXT INDEX `a b` IF NOT EXISTS FOR (n:P) ON n.k OPTIONS {x: 1}", ("a b", "TEXT", ["k"])),
        ("index index FOR ()-[r:P]-() ON (r.k, r.j)", ("index", "RANGE", ["k", "j"])),
        ("CONSTRAINT ON (n:P) ASSERT n.k IS UNIQUE", ("P_k_unique", "UNIQUENESS", ["k"])),
        ("CONSTRAINT c IF NOT EXISTS FOR (n:P) REQUIRE (n.k, n.j) IS NODE KEY", ("c", "NODE_KEY", ["k", "j"])),
        ("CONSTRAINT c FOR ()-[r:P]->() REQUIRE r.k IS REL UNIQUE", ("c", "RELATIONSHIP_UNIQUENESS", ["k"])),
        ("CONSTRAINT c ON (n:P) ASSERT exists(n.k)", ("c", "NODE_PROPERTY_EXISTENCE", ["k"])),
        ("CONSTRAINT c FOR (n:P) REQUIRE n.k IS NOT NULL", ("c", "NODE_PROPERTY_EXISTENCE", ["k"])),
        ("CONSTRAINT c FOR (n:P) REQUIRE n.k IS :: STRING | INT", ("c", "NODE_PROPERTY_TYPE", ["k"])),
    ],
)  # fmt: skip
def test_creating_showing_and_dropping(command, shown):
    graph, noun = lt.Graph(), "CONSTRAINT" if "CONSTRAINT" in command else "INDEX"
    show = f"SHOW {noun} YIELD name, type, properties"
    assert rows(graph.cypher(f"CREATE {command}; {show}")) == [shown]
    if any(each in command for each in ("IF NOT", "ASSERT", "ON :")):
        assert rows(graph.cypher(f"CREATE {command}; {show}")) == [shown]
    else:
        assert fails(graph, f"CREATE {command}", "SchemaError")
    drop = f"DROP {noun} `{shown[0]}`"
    assert rows(graph.cypher(f"{drop}; {drop} IF EXISTS; {show}")) == []
    assert fails(graph, drop, "SchemaError")


def test_the_old_way_to_drop():
    both = "{0} INDEX ON :P(k); {0} CONSTRAINT ON (n:P) ASSERT n.j IS UNIQUE; SHOW INDEXES"
    graph = lt.Graph()
    assert [len(graph.cypher(both.format(word))) for word in ("CREATE", "DROP")] == [2, 0]


@pytest.mark.parametrize(
    "query",
    [
        "CREATE (:P {k: 1})",
        "CREATE (:Q:P {k: 1.0})",
        "CREATE (:P {k: 7}), (:P {k: 7})",
        "MATCH (n:Q) SET n:P",
        "MATCH (n:P {k: 2}) SET n += {k: 1}",
        "MERGE (:P {k: 1, other: 1})",
        "CREATE (:P {k: 1}); MATCH (n:P) DELETE n",
        "g.addV('P').property('k', 2)",
        "g.V().has('k', 2).property('k', 1)",
    ],
)
def test_a_unique_constraint_refuses_and_changes_nothing(query):
    graph, state = lt.Graph(), "MATCH (n) RETURN labels(n), n.k"
    graph.cypher(f"{UNIQUE}; CREATE (:P {{k: 1}}), (:P {{k: 2}}), (:Q {{k: 1}}), (:P), (:P)")
    before = rows(graph.cypher(state))
    assert fails(graph, query) and rows(graph.cypher(state)) == before


def test_a_constraint_agrees_with_a_set_of_keys():
    """The graph is large enough for look-ups, and `a` is too common to look up by."""
    pick, graph = random.Random(1), lt.Graph()
    graph.cypher(
        """UNWIND range(0, 599) AS i CREATE (:P {n: i, a: i % 2, b: i / 2});
           CREATE CONSTRAINT FOR (n:P) REQUIRE (n.a, n.b) IS UNIQUE"""
    )
    keys, refused = {i: (i % 2, i // 2) for i in range(600)}, 0
    for _ in range(150):
        n, (a, b) = pick.randrange(700), (pick.randrange(2), pick.randrange(400))
        if pick.random() < 0.2:
            graph.cypher(f"MATCH (n {{n: {n}}}) DELETE n")
            keys.pop(n, None)
            continue
        query = f"MERGE (n:P {{n: {n}}}) SET n.a = {a}, n.b = {b}"
        if (a, b) in (keys | {n: None}).values():
            refused += fails(graph, query)
        else:
            graph.cypher(query)
            keys[n] = a, b
    assert {n: (a, b) for n, a, b in rows(graph.cypher("MATCH (n) RETURN n.n, n.a, n.b"))} == keys
    assert refused > 20


def test_a_statement_may_swap_keys_and_old_data_must_comply():
    graph = lt.Graph()
    graph.cypher("CREATE (:P {k: 1}), (:P {k: 1, x: 1})")
    assert fails(graph, UNIQUE, "ConstraintVerificationFailed")
    graph.cypher(f"MATCH (n {{x: 1}}) SET n.k = 2; {UNIQUE}; MATCH (n) SET n.k = 3 - n.k")
    assert rows(graph.cypher("MATCH (n {x: 1}) RETURN n.k")) == [(1,)]


def test_the_other_kinds_of_constraint():
    graph = lt.Graph()
    graph.cypher(
        """CREATE CONSTRAINT FOR (n:P) REQUIRE n.k IS KEY;
           CREATE CONSTRAINT FOR (n:P) REQUIRE n.name IS :: STRING;
           CREATE CONSTRAINT FOR ()-[r:R]-() REQUIRE r.k IS NOT NULL;
           CREATE (a:P {k: 1})-[:R {k: 1}]->(a)"""
    )
    for change in (
        "REMOVE n.k",
        "SET n = {}",
        "SET n.name = 1",
        "REMOVE r.k",
        "CREATE (n)-[:R]->(n)",
    ):
        assert fails(graph, f"MATCH (n)-[r]->() {change}")


def test_add_edges_obeys_constraints():
    graph = lt.Graph(directed=True)
    graph.cypher("CREATE CONSTRAINT FOR ()-[r:R]-() REQUIRE r.k IS UNIQUE")
    edge = {"source": [1], "target": [2], "label": ["R"], "k": [5]}
    graph.add_edges(edge)
    graph.add_edges(edge | {"label": ["S"]})
    with pytest.raises(lt.InputError, match="two have k = 5"):
        graph.add_edges(edge)
    assert graph.edge_count == 2


def test_constraints_are_kept(tmp_path):
    script = f"{UNIQUE}; CREATE (:P {{k: 1}})"
    (graph := lt.Graph()).cypher(script)
    graph.save(tmp_path / "saved")
    with lt.Graph.open(tmp_path / "live") as live:
        live.cypher(script)
    with lt.Graph.open(tmp_path / "live") as live:
        for each in (live, lt.Graph.read(tmp_path / "saved"), pickle.loads(pickle.dumps(graph))):
            assert fails(each, "CREATE (:P {k: 1})")
