"""A limit stops the search, and gives the first rows of what the query gives without it."""

import itertools
import random
from collections import Counter

import pytest

import longtail as lt
from longtail.graph.query.execute import searches, streams
from longtail.graph.query.values.paths import Paths

SMALL = {"engine": lt.Threads(1, memory="64MB")}


def graph_of(count, pairs):
    sources, targets = zip(*pairs, strict=True)
    edges = {"source": sources, "target": targets, "w": [(a + 2 * b) % 3 for a, b in pairs]}
    vertices = {"id": list(range(count)), "k": [each % 4 for each in range(count)]}
    return lt.Graph.from_tables(edges, vertices, directed=True)


def ask(graph, text, **options):
    return graph.gremlin(text, **options)["value"].to_pylist()


@pytest.fixture(scope="module")
def dense():
    """All of 0 to 29 lead to each other. From 29 a chain leads on to 35, and 36 is alone."""
    chain = itertools.pairwise(range(29, 36))
    return graph_of(37, [*itertools.permutations(range(30), 2), *chain])


@pytest.fixture
def hasty(monkeypatch):
    """Go depth first at once, and a row at a time, as only large searches do otherwise."""
    for name in ("_FIRST_PART", "_FIRST_PRUNED", "_TURN_ROWS"):
        monkeypatch.setattr(searches, name, 1)
    for name in ("_FIRST_COSTLY", "_FIRST_CHEAP"):
        monkeypatch.setattr(streams, name, 1)


BODIES = [
    "out().simplePath()",
    "both().has('k', lt(3)).simplePath()",
    "inE().has('w', gt(0)).outV().simplePath()",
    "out().as('m').out().simplePath()",
    "union(out(), in()).simplePath()",
    "outE().sack(sum).by('w').inV().simplePath()",
    "local(out().order().by(id).limit(2)).simplePath()",
]
LOOPS = [
    "repeat(%s).until(hasId(5))",
    "until(has('k', 1)).repeat(%s)",
    "repeat(%s).emit(has('k', within(2, 3))).times(3)",
    "emit().repeat(%s).until(hasId(4).or().loops().is(2))",
    "repeat(%s).until(has('k', 2).and().loops().is(gte(2))).has('id', gt(2))",
    "repeat(%s).emit(hasId(3).or().has('k', 0).loops().is(3))",
    "repeat(%s).emit(path().count(local).is(between(3, 6))).until(path().count(local).is(gt(6)))",
    "repeat(%s).until(sack().is(gt(2)).or().where(out().hasId(6)))",
    "as('s').repeat(%s).emit(where(out().as('s')))",
    "repeat(%s).emit().where(values('k').is(1)).repeat(out().simplePath()).until(hasId(2))",
]


@pytest.mark.usefixtures("hasty")
@pytest.mark.parametrize("loop", LOOPS)
def test_a_search_gives_the_first_paths_of_the_whole_loop(loop):
    draw = random.Random(loop)
    for body in draw.sample(BODIES, 4):
        graph = graph_of(7, [(draw.randrange(7), draw.randrange(7)) for _ in range(13)])
        start = draw.choice(["V(0)", "V(0, 1)"])
        text = f"g.withSack(0).{start}.{loop % body}.path().by(id)"
        whole, found = (ask(graph, text + end) for end in ("", ".limit(1000)"))
        assert sorted(found) == sorted(whole), text
        assert ask(graph, f"{text}.range(1, 4)") == found[1:4], text
        if loop.count("repeat") == 1:
            assert list(map(len, found)) == list(map(len, whole)), text


@pytest.mark.usefixtures("hasty")
@pytest.mark.parametrize(
    "steps",
    [
        "repeat(out().simplePath()).until(has('k', 1))",
        "out().out().dedup()",
        "union(out().count(), both().values('k'))",
        "local(repeat(out().simplePath()).emit()).choose(has('k', 1), out(), in())",
    ],
)
def test_a_limit_in_a_subquery_counts_for_each_traverser(steps):
    draw = random.Random(steps)
    graph = graph_of(7, [(draw.randrange(7), draw.randrange(7)) for _ in range(12)])
    whole = ask(graph, f"g.V().map({steps}.fold())")
    for all_, some in zip(whole, ask(graph, f"g.V().map({steps}.limit(3).fold())"), strict=True):
        assert len(some) == min(len(all_), 3)
        assert Counter(some) <= Counter(all_)
    assert ask(graph, f"g.V().where({steps})") == [at for at, each in enumerate(whole) if each]


@pytest.mark.usefixtures("hasty")
@pytest.mark.parametrize(
    "steps",
    [
        "out().dedup().values('k')",
        "union(out(), in()).id()",
        "repeat(out().simplePath()).emit().path()",
        "local(repeat(out().simplePath()).emit()).id()",
        "has('k', gt(0)).skip(1).id()",
    ],
)
def test_an_order_is_kept(steps):
    graph = graph_of(7, [(a % 7, a * a % 5) for a in range(12)])
    text = f"g.V().order().by('k', desc).by(id).{steps}"
    assert ask(graph, f"{text}.limit(9)") == ask(graph, text)[:9]


@pytest.mark.parametrize(
    ("steps", "lengths"),
    [
        ("repeat(out().simplePath()).until(hasId(35)).path().limit(2)", [8, 9]),
        ("repeat(out().simplePath()).times(12).path().next(2)", [13, 13]),
        ("repeat(out().simplePath()).emit().times(9).hasId(35).path().skip(1).limit(1)", [9]),
        ("repeat(outE().inV()).until(path().count(local).is(gt(13))).path().limit(1)", [15]),
        ("repeat(out()).until(hasId(36).or().hasId(35).loops().is(3)).path().limit(1)", []),
        ("repeat(out().simplePath()).until(hasId(36)).path().limit(1)", []),
        ("repeat(out().simplePath()).until(hasId(35).and().loops().is(3)).path().limit(1)", []),
        ("map(repeat(outE().inV().simplePath()).until(hasId(35)).path())", [15]),
        ("out().out().out().out().out().out().path().dedup().limit(2)", [7, 7]),
    ],
)
def test_a_search_that_is_too_large_to_list_ends(dense, steps, lengths):
    assert list(map(len, ask(dense, f"g.V(0).{steps}", **SMALL))) == lengths


def test_a_search_ends_if_only_its_own_start_leads_to_the_target(dense):
    text = "g.V(29).repeat(out().simplePath()).until(hasId(31)).path().limit(5)"
    assert ask(dense, text, **SMALL) == [[29, 30, 31]]


def test_a_hopeless_search_gives_up(dense):
    text = (
        "g.V(0).repeat(out().simplePath()).until(path().unfold().values('k').sum().is(-1)).limit(1)"
    )
    with pytest.raises(lt.TooLargeError, match="no further result"):
        dense.gremlin(text, **SMALL)


def test_cypher_stops_after_distinct_and_unwind(dense):
    pattern = "MATCH (a {id: 0})-->(b)-->(c)-->(d)-->(e)-->(f)-->(g)"
    text = f"{pattern} UNWIND [b.id, c.id, d.id, e.id, f.id, g.id] AS x RETURN DISTINCT x LIMIT 5"
    assert len(set(dense.cypher(text, **SMALL)["x"].to_pylist())) == 5


@pytest.mark.usefixtures("hasty")
def test_side_effects_and_writes_before_a_limit_complete():
    graph = graph_of(7, [(a, (a + 1) % 7) for a in range(7)])
    assert ask(graph, "g.V().aggregate('x').out().dedup().limit(1).cap('x').count(local)") == [7]
    graph.gremlin("g.V().out().property('seen', true).out().dedup().limit(1)")
    assert ask(graph, "g.V().has('seen').count()") == [7]


PATHS = "g.V().as('a').repeat(union(outE().as('e').inV(), in().as('a'))).emit().times(2).as('z')"


@pytest.mark.parametrize(
    "steps",
    [
        "path()",
        "simplePath().path().count(local)",
        "cyclicPath().by(id).count()",
        "path().by(id).by(label).unfold()",
        "values('k').path().from('a').to('z').by(id)",
        "select(all, 'a')",
        "select(last, 'a').select(first, 'e').id()",
        "path().by('k')",
        "values('k').path().dedup().tail(local, 2)",
        "path().range(local, 1, 3).reverse()",
    ],
)
def test_paths_in_arrays_are_those_of_python_objects(steps, monkeypatch):
    from longtail.graph.query.evaluate import vectors

    graph, text = graph_of(5, [(a % 5, a * a % 4) for a in range(8)]), f"{PATHS}.{steps}"
    with monkeypatch.context() as patch:
        patch.setattr(Paths, "values", None)  # No path may become an object.
        found = ask(graph, text)
    for name in [name for name in vectors._VECTORISED if name.startswith("gremlin.")]:
        monkeypatch.delitem(vectors._VECTORISED, name)
    assert found == ask(graph, text) != []
