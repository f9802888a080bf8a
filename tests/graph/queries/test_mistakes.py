"""Wrong and hostile queries."""

import random
import re

import pytest

import longtail as lt
from longtail.graph.flash.runtime.kernels import kernel_of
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
        (
            "MATCH (n:person) RETURN n.city - 1",
            (1, 32),
            "- needs a number or a temporal value, not a text",
        ),
        ("MATCH (n:person) RETURN sum(n.city)", (1, 25), "sum() needs a number"),
        ("RETURN $x", (1, 8), "parameter 'x' was not given"),
        ("RETURN 9223372036854775807 + 1", (1, 28), "64 bits"),
        ("RETURN point({})", (1, 8), "point() is not supported"),
        ("CALL db.label()", (1, 6), "no procedure db.label(). Is it 'db.labels'"),
        ("LOAD CSV FROM 'a' AS b RETURN b", (1, 15), "there is no file 'a'"),
        ("MATCH ANY (a)-->+(b), (c) RETURN a", (1, 7), "needs a MATCH of its own"),
        ("RETURN " + "[" * 5000 + "]" * 5000, (1, 1), "nested too deeply"),
        ("CREATE FULLTEXT INDEX FOR (n:A) ON EACH [n.x]", (1, 8), "are not supported"),
        ("CREATE INDEX FOR (n:A) ON (m.x)", (1, 28), "no variable 'm'"),
        ("MATCH (a)-->{2,1}(b) RETURN b", (1, 13), "upper bound must be"),
        ("CREATE (a:b|c)", (1, 11), "cannot have |, ! or %"),
        ("MATCH (a) SET a[1] = 1", (1, 17), "key must be a text"),
        ("RETURN 1;\n  RETURN 2; RETURN x", (2, 20), "no variable 'x'"),
        ("g.V().has('age', is(gt(3)))", (1, 7), "tests the value is not supported"),
        ("g.V().out(", (1, 11), "ends too soon"),
        ("g.V().\n  outt()", (2, 3), "outt() is not supported here. Is it out()?"),
        ("g.V().map{ it.get() }", (1, 10), "Lambdas are not supported"),
        ("g.V(who)", (1, 5), "parameter 'who' was not given"),
        ("g.V().values('age').out()", (1, 1), "only from a vertex, not an integer"),
        ("g.V().aggregate('b').as('a').match(as('a').out(), as('b').out())", (1, 30), "is bound"),
        ("MATCH (n) RETURN n ORDER BY n.age LIMIT -99", (1, 35), "at least 0"),
        ("g.E().sample(-99)", (1, 7), "at least 0"),
        ("g.inject([([gt(1)]): 2])", (1, 11), "cannot be a key"),
        ("g.inject({out()})", (1, 3), "with a traversal here is not supported"),
        ("g.V().match(as([1]).out())", (1, 13), "cannot take [1]"),
        ("g.V().match(as('a').out().as([:]))", (1, 21), "cannot take {}"),
        ("g.V().property([a: 1], 2)", (1, 7), "property() needs a text, not a map"),
        ("g.addV().property(fold(), 2)", (1, 3), "property() needs a text, not a list"),
        ("g.inject(1, 'a').min()", (1, 18), "an integer cannot be compared with a text"),
        ("g.inject(1, 'a').fold(0, max)", (1, 18), "an integer cannot be compared with a text"),
        ("g.inject(1, true).groupCount()", (1, 1), "keys that differ only in type"),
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


@pytest.mark.parametrize(
    "query",
    [
        "MATCH ()-[e]->() RETURN sum(e.amount)",
        "MATCH ()-[e]->() RETURN e['amount']",
        "MATCH ()-[e]->() RETURN e.unit_price",
        "MATCH p = ()-[*]->() RETURN [e IN relationships(p) | e.amount]",
        "MATCH ()-[e]->() WHERE e.amount IS NULL DELETE e",
        "MATCH ()-[e]->() SET e.seen = true, e.fee = e.amount",
        "g.E().valueMap('amount')",
        "g.V().union(outE(), inE()).order().by('amount')",
    ],
)
def test_a_header_in_another_spelling_is_named(write, query):
    graph = lt.Graph.read(write("source,target,AMOUNT,Unit Price\na,b,7,1\nb,c,8,2\n"))
    for change in (
        "MATCH (c {id: 'c'}) CREATE (c)-[:R]->()",
        "MATCH (a {id: 'a'}) DETACH DELETE a",
    ):
        with pytest.raises(lt.ProgramError, match=r"is spelt '(AMOUNT|Unit Price)' here"):
            ask(graph, query)
        graph.cypher(change)
    with pytest.raises(lt.ProgramError, match="is spelt"):
        ask(graph, query)


def test_a_property_can_be_given_another_spelling(write):
    graph = lt.Graph.read(write("source,target,AMOUNT\na,b,7\n"))
    query = "MATCH (a)-[e]->() SET e.amount = e.AMOUNT REMOVE e.AMOUNT RETURN e.amount, a._id"
    assert rows(graph.cypher(query)) == [(7, None)]
