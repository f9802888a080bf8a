"""Steps and types of Gremlin for which the suite at hand has few scenarios, or none."""

import datetime
import uuid

import pyarrow as pa
import pytest

import longtail as lt

KEY = uuid.UUID(int=7)


@pytest.fixture
def graph():
    """Ann knows Bob, who knows Cy and Ann. Cy is a pet, and has no age."""
    born = [datetime.date(1990, 1, 2), datetime.date(2001, 5, 6), None]
    vertices = {"id": [1, 2, 3], "name": ["ann", "bob", "cy"], "age": [36, 25, None], "born": born}
    vertices["label"] = ["person", "person", "pet"]
    edges = {"source": [1, 2, 2], "target": [2, 3, 1], "label": ["knows"] * 3}
    return lt.Graph.from_tables(pa.table(edges), pa.table(vertices), directed=True)


def ask(graph, text, parameters=None):
    table = graph.gremlin(text, parameters or {})
    return table["value"].to_pylist() if table.column_names == ["value"] else table.to_pylist()


ANSWERS = {
    # Texts and maps
    "g.V().format('%{name} is %{age}')": ["ann is 36", "bob is 25"],
    "g.V(1).as('a').out().format('%{a} to %{_} (%{_})').by('name').by(outE().count())": ["v[1] to bob (2)"],
    "g.V(3).elementMap().format('%{name}: 100%%{x}')": ["cy: 100%%{x}"],
    "g.inject(['a', 'b']).index().with(WithOptions.indexer, WithOptions.map).unfold()": [{"key": 0, "value": "a"}, {"key": 1, "value": "b"}],
    "g.V(3).propertyMap('name').select('name').unfold().value()": ["cy"],
    "g.union(V(1).hasNext(), V(9).hasNext())": [True, False],
    # Dates
    "g.inject('2024-02-28T23:00-02:00', '2024-03-01', 86400000).asDate().dateAdd(DT.day, 1).asString()": ["2024-02-29T23:00-02:00", "2024-03-02T00:00Z", "1970-01-03T00:00Z"],
    "g.V().has('born', gt(datetime('2000-01-01'))).values('name')": ["bob"],
    "g.V().has('born', datetime('1990-01-02T01:00+01:00')).values('name')": ["ann"],
    "g.V().values('born').dateAdd(hour, -1).asString()": ["1990-01-01T23:00Z", "2001-05-05T23:00Z"],
    "g.V(1).values('born').dateDiff(datetime('1990-01-01'))": [86_400_000],
    "g.inject('x', 1, null).is(lt(datetime('2000-01-01'))).count()": [0],
    "g.inject(datetime()).is(gt(datetime('2020-01-01'))).count()": [1],
    "g.inject(Duration(90, 0, false))": [datetime.timedelta(seconds=-90)],
    # Types
    "g.V().values('born').is(typeOf(GType.DATETIME)).count()": [2],
    "g.V().has('age', typeOf('Integer')).count()": [2],
    "g.inject(1b, 2, 3L, 5000000000, 'a').is(typeOf(GType.LONG))": [3, 5_000_000_000],
    "g.inject(1.5f, 2.5, 0.5m).is(typeOf(GType.DOUBLE))": [2.5],
    "g.inject('a'c, 'b').is(typeOf(GType.STRING))": ["b"],
    "g.V().values('age').asNumber(GType.FLOAT).is(typeOf(GType.FLOAT)).sum()": [61.0],
    "g.V().count().is(typeOf(GType.INT))": [],
    "g.V().aggregate('x').by(label).cap('x').is(typeOf(GType.SET))": [["person", "person", "pet"]],
    "g.V().aggregate('x').cap('x').is(typeOf(GType.LIST))": [],
    "g.inject(Binary('AQI=')).is(typeOf(GType.BINARY))": [b"\x01\x02"],
    f"g.inject(UUID('{KEY}'), '{KEY}').is(typeOf(GType.UUID))": [KEY],
    "g.inject(UUID(), UUID()).dedup().count()": [2],
    # Traversals as arguments
    "g.V().has('name', within(V(2).out().values('name').fold(), V(9).id())).id()": [1, 3],
    "g.V().has('name', without(V(1).values('name'), constant('cy'))).id()": [2],
    "g.V().hasId(V(1).out().id()).values('name')": ["bob"],
    "g.V(3).coalesce(outE(), inE().hasLabel('knows')).otherV()": [2],
    "g.V(3).property(V(1).project('age', 'friend').by('age').by('name')).values('age', 'friend').asString()": ["36", "ann"],
    "g.addV().property(constant([k: 1])).property(list, 'j', 2).values('k', 'j')": [1, 2],
    # Labels inside the patterns of match
    "g.V().match(as('a').out().as('b'), as('b').out().where(neq('a')).as('c'))": [{"a": 1, "b": 2, "c": 3}],
    "g.V().match(as('m').has('age', 25), as('a').out().as('m').out().where(neq('m')).as('c')).select('c').order()": [1, 3],
    "g.V(1).match(as('a').filter(select('b').has('age')).as('a'), as('a').out().as('b')).select('b')": [2],
    "g.V(1).as('a').match(as('a').out().as('b'), as('a').both().as('b').out().as('c')).dedup('c').count()": [2],
    # Patterns as text
    "g.match('MATCH (a:person {age: 25})-[:knows]->(b:pet)')": [{"a": 2, "b": 3}],
    "g.match('MATCH (a {name: $n})<-[e]-(), (a)-[]->(b)', [n: 'bob']).select('b').order()": [1, 3],
    "g.match(\"match (a {name: 'cy'})-[]-()-[]-(a)\").count()": [1],
    "g.inject(1, 2).match('MATCH (a)-[e:knows]->(:pet)').select('e').outV()": [2, 2],
    # Sacks
    "g.withSack(1, sum).V().both().barrier().sack().order()": [1, 2, 2, 3, 3, 3],
    "g.withBulk(false).withSack(1, sum).V().both().barrier().sack().order()": [1, 2, 3],
    "g.withSack(3).V(2).out().barrier(normSack).sack()": [0.5, 0.5],
    # Merging
    "g.inject([name: 'ann'], [name: 'dee'], [name: 'dee']).mergeV().option(onCreate, [n: 1]).option(onMatch, [n: 2]).V().has('n', 2).dedup().values('name')": ["ann", "dee"],
    "g.mergeV([name: 'bob']).option(onMatch, project('age').by(values('age').math('_ + 1'))).values('age')": [26.0],
    "g.mergeV([name: 'bob']).option(onCreate, fail()).option(onMatch, [age: single(3)]).values('age')": [3],
    "g.V(3).as('v').mergeE(constant([(T.label): 'likes', (from): Merge.outV, (to): Merge.inV])).option(outV, select('v')).option(inV, [name: 'ann']).bothV()": [3, 1],
    "g.V(1).project('x').by(outE()).mergeE([(from): 1, (to): 2]).label()": ["knows"],
    "g.with('multilabel').mergeV([(T.label): ['pet', 'cat']]).labels()": ["pet", "cat"],
    "g.with('multilabel').mergeV([name: 'cy']).option(onMatch, [(T.label): 'cat']).labels()": ["pet", "cat"],
    "g.with('multilabel').V(3).addLabel('cat', 'old').dropLabel('pet').labels()": ["cat", "old"],
}  # fmt: skip


@pytest.mark.parametrize("traversal", ANSWERS)
def test_answers(graph, traversal):
    assert ask(graph, traversal) == ANSWERS[traversal]


ERRORS = {
    "g.mergeV([(T.label): ['a', 'b']])": r"several labels is not supported, unless .*multilabel",
    "g.mergeV([name: 'x']).option(onCreate, [(T.label): ['a', 'b']])": "several labels",
    "g.inject([(T.label): ['a', 'b']]).mergeV()": "several labels",
    "g.with('multilabel').mergeE([(T.label): ['a', 'b'], (from): 1, (to): 2])": "one label",
    "g.inject(1).mergeV()": "needs a map",
    "g.inject([name: 'x']).mergeV().option(onCreate, [name: 'y'])": "another name",
    "g.mergeV([name: 'ann']).option(onMatch, [age: list(1)])": "not supported",
    "g.mergeE([(from): Merge.outV, (to): 1])": r"option\(outV\)",
    "g.V(1).addLabel('x')": "multilabel",
    "g.with('multilabel').E().dropLabels()": "no labels that can be changed",
    "g.V(1).property(list, 'age', 2)": "not supported",
    "g.V().has('name', gt(datetime('2000-01-01')))": "asDate",
    "g.inject(datetime('2000-13-01'))": "cannot be read",
    "g.inject(1.5).asDate()": "cannot read a float",
    "g.inject(1).dateAdd(day, 1)": "needs a date",
    "g.inject(0.1m)": "not supported",
    "g.inject([1b, 2]).unfold().is(typeOf(GType.BYTE))": "not supported",
    "g.V().is(typeOf('Nothing'))": "names no type",
    "g.V().subgraph('s').cap('s')": "needs edges",
    "g.withBulk(false).V()": "not supported",
    "g.match('MATCH (a)-[]->+(b)')": "not supported",
    "g.match('MATCH (a {name: $who})')": r"\$who has no value",
    "g.V().as('a').match('MATCH (a)')": "already a label",
}


@pytest.mark.parametrize("traversal", ERRORS)
def test_errors(graph, traversal):
    with pytest.raises(lt.ProgramError, match=ERRORS[traversal]):
        graph.gremlin(traversal)


def test_the_present_time_is_not_kept_with_the_plan(graph):
    first, second = (ask(graph, "g.inject(datetime()).asString()") for _ in range(2))
    assert first != second


def test_uuids_and_dates_are_saved_and_shared_with_cypher(graph, tmp_path):
    graph.gremlin("g.V(1).property('key', k).property('at', datetime('2024-01-02'))", {"k": KEY})
    graph.save(tmp_path / "saved")
    graph = lt.Graph.read(tmp_path / "saved")
    assert ask(graph, "g.V().has('key', k).values('key')", {"k": KEY}) == [KEY]
    assert graph.cypher("MATCH (v {id: 1}) RETURN v.at.day AS day").to_pylist() == [{"day": 2}]


@pytest.mark.parametrize("text", ["g.mergeV([name: n])", "g.mergeV(m)"])
def test_one_plan_merges_any_values(graph, text):
    for name in ("ann", "dee", "dee"):
        assert ask(graph, f"{text}.values('name')", {"n": name, "m": {"name": name}}) == [name]
    assert graph.vertex_count == 4


def test_a_computed_map_does_not_seek_a_number_among_texts():
    vertices = pa.table({"id": [1, 2, 3], "zip": ["10", "20", "n/a"]})
    graph = lt.Graph.from_tables([(1, 2)], vertices)
    with pytest.raises(lt.ProgramError, match="is text"):
        graph.gremlin("g.inject([zip: 10]).mergeV()")
