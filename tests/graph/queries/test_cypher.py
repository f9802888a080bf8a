"""What people write in Neo4j 5 beyond openCypher, and the classes of errors."""

import math

import pytest

import longtail as lt
from tests.graph.making import rows

FILMS = """
CREATE (ann:Person:Actor {id: 1, name: 'Ann', born: 1960}), (bob:Person {id: 2, name: 'Bob'}),
       (cy:Person:Actor:Director {id: 3, name: 'Cy', born: 1971}), (film:Film {id: 4, name: 'Up'}),
       ({id: 5, name: 'none'}), (ann)-[:ACTED {fee: 5}]->(film), (cy)-[:ACTED {fee: 9}]->(film),
       (cy)-[:DIRECTED]->(film), (ann)-[:KNOWS]->(bob), (bob)-[:KNOWS]->(cy)
"""


@pytest.fixture
def films():
    graph = lt.Graph(directed=True)
    graph.cypher(FILMS)
    return graph


def column(graph, query, parameters=None):
    return graph.cypher(query, parameters).column(0).to_pylist()


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("'a' || 'b' || null", None),
        ("[1] || [2]", [1, 2]),
        ("1_000 + 1_0.5", 1010.5),
        ("[Inf, -Infinity]", [math.inf, -math.inf]),
        ("isNaN(NaN)", True),
        ("[1 IS :: INTEGER, 1 :: FLOAT, null IS TYPED INT, null IS :: INT NOT NULL]", [True, False, True, False]),
        ("[[1, null] IS :: LIST<INTEGER>, [1, null] IS :: LIST<INTEGER!>]", [True, False]),
        ("[[[1]] IS :: LIST<LIST<INT>>, [1] IS :: INT LIST, 1 IS NOT :: STRING | FLOAT]", [True] * 3),
        ("[date() IS :: DATE, datetime() IS :: LOCAL DATETIME, {} IS :: PROPERTY VALUE]", [True, False, False]),
        ("1 IS :: ANY AND 'a' IS :: ANY<INT | STRING> AND time() IS :: TIME WITH TIME ZONE", True),
        ("[x IN [1, 'a'] WHERE x IS :: STRING | x]", ["a"]),
        ("valueType([1, 'a'])", "LIST<STRING NOT NULL | INTEGER NOT NULL> NOT NULL"),
        ("[valueType(null), valueType([])]", ["NULL", "LIST<NOTHING> NOT NULL"]),
        ("[toIntegerOrNull([1]), toIntegerOrNull('7'), toIntegerOrNull('1e99')]", [None, 7, None]),
        ("[toFloatOrNull(true), toStringOrNull({}), toBooleanOrNull(1.5)]", [None] * 3),
        ("toIntegerList(['1', 'x', null, 2.5])", [1, None, None, 2]),
        ("toStringList([1, true])", ["1", "true"]),
        ("[nullIf(1, 1), nullIf(1, 2)]", [None, 1]),
        (r"[normalize('\u212B'), normalize('\uFE64', NFKC)]", ["\u00c5", "<"]),
        (r"['\u212B' IS NORMALIZED, '\u212B' IS NOT NFD NORMALIZED, 1 IS NORMALIZED]", [False, True, None]),
        ("[trim(BOTH 'x' FROM 'xax'), trim(LEADING FROM ' a '), trim('x' FROM 'xa')]", ["a", "a ", "a"]),
        ("[btrim('xya', 'yx'), rtrim('axx', 'x'), ltrim('a', null), trim(' a ')]", ["a", "a", None, "a"]),
        ("split('a,b;c', [',', ';'])", ["a", "b", "c"]),
        ("replace('aaa', 'a', 'b', 2)", "bba"),
        ("[round(2.5, 0, 'HALF_EVEN'), round(1.21, 1, 'CEILING'), round(-2.5, 0)]", [2.0, 1.3, -3.0]),
        (r"'\U0001F600'", "\U0001f600"),
        ("[c IN ['x'] | trim(c FROM 'xa')]", ["a"]),
        ("char_length('né')", 2),
        ("size(randomUUID()) = 36 AND COUNT { UNWIND [1, 2] AS x RETURN DISTINCT randomUUID() } = 2", True),
        ("[x IN [1, 2, 9, null] | CASE x WHEN 1, 2 THEN 'a' WHEN > 5 THEN 'b' WHEN IS NULL THEN 'c' END]", [*"aabc"]),
        ("CASE 'ab' WHEN IS TYPED INT THEN 0 WHEN STARTS WITH 'a', =~ 'x' THEN 1 END", 1),
    ],
)  # fmt: skip
def test_an_expression(expression, value):
    assert column(lt.Graph(), f"RETURN {expression}") == [value]


@pytest.mark.parametrize(
    ("clauses", "names"),
    [
        ("MATCH (n) WHERE n:Person:Actor", "Ann Cy"),
        ("MATCH (n) WHERE n:Actor:Person:Director OR n:Film", "Cy Up"),
        ("MATCH (n) WHERE NOT n:Person:Actor", "Bob Up none"),
        ("MATCH (n:Person&!Actor)", "Bob"),
        ("MATCH (n:(Director|Film)&%)", "Cy Up"),
        ("MATCH (n:!%)", "none"),
        ("MATCH (n IS Film|Director)", "Cy Up"),
        ("MATCH (n) WHERE n:Film|Director", "Cy Up"),
        ("MATCH (n) WHERE (n:Film | Director) AND n IS !Film", "Cy"),
        ("MATCH (m) WITH collect(m) AS ms UNWIND [x IN ms WHERE x:Film|Director | x] AS n", "Cy Up"),
        ("MATCH (m) WITH collect(m) AS ms UNWIND [x IN ms WHERE x:Film | x.name] AS s MATCH (n {name: s})", "Up"),
        ("MATCH (n:$('Film'))", "Up"),
        ("MATCH (n:$(['Actor', 'Director']))", "Cy"),
        ("MATCH (n:$any(['Film', 'Director']))", "Cy Up"),
        ("MATCH (n)-[:!ACTED&!KNOWS]->()", "Cy"),
        ("MATCH (n)-[r]->() WHERE r:DIRECTED|KNOWS", "Ann Bob Cy"),
        ("MATCH ({id: 1})-[:!ACTED]->+(n)", "Bob Cy Up"),
        ("MATCH (n WHERE n.born > 1965)-[r:ACTED WHERE r.fee > 1]->()", "Cy"),
        ("MATCH (n) WHERE [(n WHERE n.born < 1965)-->(m:Film|Actor) | m] <> []", "Ann"),
        ("MATCH (n) WHERE (n:Person&!Actor)-->{2}(:Film)", "Bob"),
        ("MATCH (m:Film) MATCH (n) WHERE elementId(n) = elementId(m)", "Up"),
        ("MATCH (n) WHERE elementId(n) IN ['1', '03', 2, 'x', '4']", "Ann Up"),
        ("MATCH (n:Person) USING INDEX n:Person(name) WHERE n.name = 'Cy'", "Cy"),
        ("CYPHER 5 runtime=slotted USE neo4j MATCH (n:Film)", "Up"),
        ("MATCH (n) ORDER BY n.id DESC SKIP 1 LIMIT 2", "Cy Up"),
        ("MATCH shortest = (index)-[:DIRECTED]->(order) WITH order AS n", "Up"),
        ("MATCH (a {id: 1}), (n) WHERE a <> n AND length(shortestPath((a)-[*]->(n))) = 2", "Cy"),
        ("MATCH (n) CALL (n) { MATCH (n)-->(m) WITH count(m) AS c RETURN c + n.id AS s } WITH n WHERE s = 5", "Cy none"),
        ("MATCH (n) OPTIONAL CALL (*) { MATCH (n)--() RETURN n AS m LIMIT 1 } WITH n WHERE m IS NULL", "none"),
        ("CALL () { MATCH (n:Film) RETURN n UNION DISTINCT MATCH (n:Director) RETURN n }", "Cy Up"),
        ("MATCH (n) WHERE EXISTS { WITH 9 AS fee MATCH (n)-[{fee: fee}]->() }", "Cy"),
        ("MATCH (n:Film) SET n IS Hit, n:$('Old'), n['x' + 'y'] = 1 WITH n WHERE n:Hit&Old AND n.xy = 1", "Up"),
        ("MATCH (m:Actor) REMOVE m:$(['Actor']), m['born'] WITH count(*) AS c MATCH (n:Person&!Actor) WHERE n.born IS NULL", "Ann Bob Cy"),
        ("INSERT (:A&B {name: 'x'})-[:$('R')]->() WITH 1 AS one MATCH (n:A:B)-[:R]->()", "x"),
        ("UNWIND ['Film', 'New', 'New'] AS l MERGE (n:$(l) {name: 'Up'}) WITH DISTINCT n", "Up Up"),
    ],
)  # fmt: skip
def test_clauses(films, clauses, names):
    assert column(films, f"{clauses} RETURN n.name AS name ORDER BY name") == names.split()


@pytest.mark.parametrize(
    ("query", "kind"),
    [
        ("MATCH () DELETE 1 + 1", "SyntaxError"),
        ("MATCH (n) DELETE 'a' + 'b'", "SyntaxError"),
        ("MATCH (n) DELETE n.id * 2", "SyntaxError"),
        ("MATCH (n) DELETE n.id + 2", "SyntaxError"),
        ("MATCH (n) DELETE n:Person", "SyntaxError"),
        ("MATCH (n) DELETE n.name", "TypeError"),
        ("MATCH (n) NODETACH DELETE n", "ConstraintVerificationFailed"),
        ("MATCH (n) DETACH DELETE n RETURN n.name", "EntityNotFound"),
        ("WITH 1 + 1 AS n MATCH (n) RETURN n", "SyntaxError"),
        ("WITH 1 AS n RETURN n.x", "TypeError"),
        ("RETURN {a: 1}[0]", "TypeError"),
        ("RETURN 1 / 0", "ArithmeticError"),
        ("RETURN $x", "ParameterMissing"),
        ("RETURN range(1, 2, 0)", "ArgumentError"),
        ("MERGE ({x: null})", "SemanticError"),
        ("CREATE ({x: [{}]})", "TypeError"),
        ("CALL nothing()", "ProcedureError"),
        ("MATCH (n) CALL () { RETURN n.id AS x } RETURN x", "SyntaxError"),
        ("MATCH (a)(b) RETURN a", "SyntaxError"),
        ("MATCH (a) (((b)-->(c))+)+ RETURN a", "SyntaxError"),
        ("MATCH (a) ((a)-->(b))+ RETURN a", "SyntaxError"),
        ("MATCH SHORTEST 0 (a)-->+(b) RETURN a", "SyntaxError"),
        ("CREATE (a)-[:R]->+(b)", "SyntaxError"),
        ("MERGE ((a)-[:R]->(b)){2}", "SyntaxError"),
        ("RETURN 1 IS :: TEXT", "SyntaxError"),
        ("FINISH RETURN 1", "SyntaxError"),
        ("MATCH ()-[r]-() MATCH r = ()--() RETURN r", "SyntaxError"),
        ("WITH [1] AS r MATCH ()-[r]-() RETURN r", "SyntaxError"),
        ("CREATE ()-[:A|:B]->()", "SyntaxError"),
        ("RETURN true XOR 1", "SyntaxError"),
        ("RETURN properties(1)", "SyntaxError"),
        ("RETURN [x IN [1.0, true] | toFloat(x)]", "TypeError"),
        ("RETURN {k1.k: 1}", "SyntaxError"),
        ("RETURN 0o1000000000000000000000", "SyntaxError"),
        ("RETURN 4 \u2014 1", "SyntaxError"),
        ("RETURN single(x IN ['a'] WHERE x % 2 = 0)", "SyntaxError"),
    ],
)
def test_the_class_of_an_error(films, query, kind):
    with pytest.raises(lt.ProgramError) as raised:
        films.cypher(query)
    assert raised.value.kind == kind
    assert (films.vertex_count, films.edge_count) == (5, 5)


def test_each_row_of_a_call_sees_what_the_earlier_ones_wrote():
    graph = lt.Graph()
    counting = "CALL () { MATCH (c:Counter) SET c.n = c.n + 1 RETURN c.n AS n }"
    assert column(
        graph, f"CREATE (:Counter {{n: 0}}); UNWIND [1, 2, 3] AS x {counting} RETURN n"
    ) == [1, 2, 3]
    graph.cypher("UNWIND [1, 2, 3] AS x CALL () { MATCH (:Counter) CREATE (:Counter) } FINISH")
    assert graph.vertex_count == 8


BODIES = [
    "MERGE (a:P {k: row.a}) MERGE (b:P {k: row.b}) MERGE (a)-[:R]->(b)",
    "MERGE (a:P {k: row.a}) ON CREATE SET a.v = 1 MERGE (b:P {k: row.b}) ON CREATE SET b.v = 2",
    "MERGE (a:P {k: row.a}) SET a.v = row.b MERGE (b:P {k: row.b}) SET b.v = -row.a",
    "MERGE (a:P {k: row.a}) WITH * MATCH (b:P {k: row.b}) CREATE (a)-[:R]->(b)",
    "MERGE (a:P {k: row.a}) SET a.v = coalesce(a.v, 0) + 1 CREATE (:Q {k: a.v})",
    "CREATE (a:Q) SET a.k = row.a, a:P WITH * MATCH (b:P {k: row.b}) SET b.v = row.a",
    "MERGE (a:P {k: row.a}) WITH * WHERE NOT (a)-->() CREATE (a)-[:R]->(:Q {k: row.b})",
    "MERGE (a:P {k: row.a}) CREATE (:Q {k: row.b}) DELETE a",
    "MERGE (a:P {k: row.a}) SET a.v = row.b MERGE (b:Q {k: row.b}) SET b.v = -row.a",
    "MERGE (a:P {k: row.a}) SET a.v = row.b MERGE (b:Both {k: row.b}) SET b.v = -row.a",
    "CREATE (:Q {k: row.a, v: COUNT { (:Q) }})",
    "MERGE (a:P {k: row.a}) WITH * MATCH (b:P {k: row.b}) SET a.v = coalesce(b.v, 0) + 1",
]


@pytest.mark.parametrize("body", BODIES)
def test_a_call_does_what_a_query_for_each_row_does(body):
    given = [{"a": a, "b": b} for a, b in [(1, 2), (2, 3), (1, 1), (3, 1), (2, 3), (4, 2)]]
    together, apart = lt.Graph(), lt.Graph()
    for graph in (together, apart) * ("Both" in body):
        graph.cypher("CREATE (:P:Both {k: 3})")
    together.cypher(f"UNWIND $rows AS row CALL (row) {{ {body} }} IN TRANSACTIONS", {"rows": given})
    for row in given:
        apart.cypher(f"WITH $row AS row {body}", {"row": row})
    state = "MATCH (n) OPTIONAL MATCH (n)-->(m) RETURN labels(n), n.k, n.v, m.k ORDER BY n.k, n.v, m.k, labels(n)"
    assert rows(together.cypher(state)) == rows(apart.cypher(state))
