"""Wrong, huge and hostile queries."""

import random
import re

import numpy as np
import pytest

import longtail as lt
from longtail.graph.runtime.kernels import kernel_of
from tests.graph.making import mutated, rows
from tests.graph.queries.test_examples import EXAMPLES


def sample():
    return lt.Graph.read(EXAMPLES / "links.csv", EXAMPLES / "things.csv")


def ask(graph, query, *parameters, **options):
    return (graph.gremlin if query.startswith("g.") else graph.cypher)(
        query, *parameters, **options
    )


@pytest.mark.parametrize(
    ("query", "place", "words"),
    [
        ("MATCH (a\nRETURN a", (2, 1), "Is a ')' missing"),
        ("RETURN 'a", (1, 8), "no closing quote"),
        ("MATCH (person) RETURN persn", (1, 23), "no variable 'persn' here. Is it 'person'"),
        ("RETURN toUper('a')", (1, 8), "no function toUper(). Is it 'toupper'"),
        ("MATCH (n) RETURN size(n)", (1, 18), "size() needs a text or a list, not a vertex"),
        ("MATCH (n:person) RETURN n.city - 1", (1, 32), "- needs a number, not a text"),
        ("MATCH (n:person) RETURN sum(n.city)", (1, 25), "sum() needs a number"),
        ("RETURN $x", (1, 8), "parameter 'x' was not given"),
        ("RETURN 9223372036854775807 + 1", (1, 28), "64 bits"),
        ("RETURN date()", (1, 8), "date() is not supported"),
        ("CALL db.labels()", (1, 1), "procedure is not supported"),
        ("LOAD CSV FROM 'a' AS b", (1, 1), "LOAD CSV is not supported"),
        ("MATCH p = shortestPath((a)-[*]-(b)) WHERE length(p) > 2 RETURN p", (1, 43), "add WITH *"),
        ("RETURN " + "[" * 5000 + "]" * 5000, (1, 1), "nested too deeply"),
        ("CREATE INDEX FOR (n:A) ON (n.x)", (1, 14), "an index or a constraint is not supported"),
        ("MATCH (a)-->{1,2}(b) RETURN b", (1, 13), "a quantified path pattern is not supported"),
        ("MATCH (a:b&c) RETURN a", (1, 11), "&, ! or % is not supported"),
        ("MATCH (a) SET a['x'] = 1", (1, 15), "a key in brackets is not supported"),
        ("g.V().has('age', is(gt(3)))", (1, 7), "tests the value is not supported"),
        ("g.V().out(", (1, 11), "ends too soon"),
        ("g.V().\n  outt()", (2, 3), "outt() is not supported here. Is it out()?"),
        ("g.V().map{ it.get() }", (1, 10), "Lambdas are not supported"),
        ("g.V(who)", (1, 5), "parameter 'who' was not given"),
        ("g.V().values('age').out()", (1, 1), "only from a vertex, not an integer"),
        ("g.V().aggregate('b').as('a').match(as('a').out(), as('b').out())", (1, 30), "is bound"),
        ("g.V().limit('x')", (1, 7), "cannot take 'x'"),
        ("g.inject(1).math('__import__(1)')", (1, 13), "no function __import__()"),
    ],
    ids=lambda each: str(each)[:40],
)
def test_a_mistake_has_its_place_and_cause(query, place, words):
    with pytest.raises(lt.ProgramError, match=re.escape(words)) as raised:
        ask(sample(), query)
    assert (raised.value.line, raised.value.column) == place


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (a), (b), (c), (d), (e) RETURN *",
        "MATCH (a)--(b)--(c)--(d)--(e)--(f) RETURN *",
        "MATCH p = ()-[*]-() RETURN p",
        "RETURN range(1, 1000000000000)",
        "RETURN reduce(s = 'ab', x IN range(1, 60) | s + s)",
        "RETURN reduce(s = [1], x IN range(1, 60) | [s, s])",
        "g.V().repeat(both()).emit().path()",
        "g.V().repeat(both())",
        "g.V('hana').repeat(out('paid')).emit()",
        "g.V().repeat(both()).times(12)",
    ],
)
def test_the_memory_budget(query):
    with pytest.raises(lt.TooLargeError, match="memory budget"):
        ask(sample(), query, engine=lt.Threads(memory="64MB"))


def test_a_limit_or_a_count_needs_no_list():
    graph, engine = sample(), lt.Threads(memory="64MB")
    for query in [
        "MATCH p = ()-[*]-() RETURN p LIMIT 5",
        "MATCH (a), (b), (c), (d), (e) RETURN * LIMIT 5",
        "g.V().repeat(both()).emit().limit(5)",
    ]:
        assert len(ask(graph, query, engine=engine)) == 5
    ring = lt.Graph.from_edges(np.arange(9), (np.arange(9) + 1) % 9)
    assert rows(ring.gremlin("g.V().repeat(both()).times(55).count()", engine=engine)) == [
        (9 * 2**55,)
    ]


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (a {city: $city})-[e:paid]->(b) WHERE e.amount > $least RETURN b.id",
        "g.V().has('city', city).outE('paid').has('amount', gt(least)).inV()",
    ],
)
def test_parameters_stay_values_and_compile_nothing(query):
    graph = sample()
    assert len(ask(graph, query, {"city": "Leeds", "least": 100}))
    made = kernel_of.cache_info().misses
    assert len(ask(graph, query, {"city": "Graz", "least": 70.5}))
    assert not len(ask(graph, query, {"city": "Leeds'}) RETURN 1 //", "least": 100}))
    assert kernel_of.cache_info().misses == made


def test_no_text_of_a_query_reaches_a_program():
    graph = lt.Graph()
    graph.cypher("CREATE ()-[:`x\"); y`{`a`` b`: 'secret'}]->(), ()-[:R]->()")
    query = "MATCH (a)-[`e; f`:`x\"); y`{`a`` b`: 'secret'}]->(b) RETURN count(*)"
    assert rows(graph.cypher(query)) == [(1,)]
    program = graph.explain(query, language="cypher").partition("in FLASH:")[2].partition("};")[0]
    assert "for v1 via e1 in" in program and not re.search('secret|e; f|x"', program)


def test_explaining_runs_nothing():
    graph = sample()
    assert "Delete" in str(graph.cypher("EXPLAIN MATCH (n) DETACH DELETE n")["plan"].to_pylist())
    assert "Delete" in str(graph.gremlin("g.V().drop().explain()")["plan"].to_pylist())
    assert graph.vertex_count == sample().vertex_count


def test_the_planner_starts_from_the_rarest_and_closes_cycles():
    query = "MATCH (a:person)-[:follows]->(b)-[:follows]->(c {id: 'ada'})-[:follows]->(a) RETURN count(*)"
    plan = sample().explain(query, language="cypher")
    assert "Find c " in plan and plan.count("in FLASH") == 1 and "Check" not in plan
    assert re.search(r"for v3 via e3 in \w+\.\w+ if v3 == v2", plan)


@pytest.mark.parametrize("language", ["cypher", "gremlin"])
def test_a_mutated_query_raises_only_longtail_errors(language):
    texts = [
        path.read_text().partition("\n")[2] for path in sorted((EXAMPLES / language).iterdir())
    ]
    pick, graph, refused = random.Random(1), sample(), 0
    for text in [mutated(pick, texts) for _ in range(600)]:
        try:
            graph.explain(text, language=language)
        except lt.LongtailError:
            refused += 1
    assert 0 < refused < 600


@pytest.mark.parametrize(
    "query",
    [
        "MATCH ()-[p]->() WHERE p.amount > $least RETURN p",
        "g.E().has('amount', gt(least))",
        "MATCH ()-[p {amount: 70}]->() RETURN p",
    ],
)
def test_a_file_that_would_silently_match_nothing(write, query):
    def asked(header, cell):
        edges = write(f"source,target,{header}\na,b,70\nb,c,80\nc,d,{cell}\n")
        return ask(lt.Graph.read(edges), query, {"least": 5})

    assert len(asked("amount", ""))
    for cell in ("n/a", '"9,000"', "9 kg"):
        with pytest.raises(lt.ProgramError, match=f"is text, such as '{cell.strip(chr(34))}'"):
            asked("amount", cell)
    with pytest.raises(lt.ProgramError, match="is spelt 'AMOUNT'"):
        asked("AMOUNT", 1)
