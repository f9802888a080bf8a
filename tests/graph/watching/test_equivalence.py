"""A standing query gives the rows of the same query over the whole table, within the window."""

import os
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import longtail as lt

#: LONGTAIL_WATCH_CASES=5000 makes a longer search.
CASES = int(os.environ.get("LONGTAIL_WATCH_CASES", "30"))
EDGE_TESTS = [
    "{e}.amount > 3",
    "{e}.note STARTS WITH 'a'",
    "{e}.amount IS NULL",
    "{e}.time < {f}.time",
    "{e}.time > {f}.time",
    "{e}.time <= {f}.time",
    "{f}.time - {e}.time < 3",
    "abs({e}.amount - {f}.amount) <= 0.4 * {f}.amount",
    "{e}.amount / ({f}.amount + 1) >= 1",
    "{e}.fee / {f}.amount < $ratio",
    "({e}.fee + 1 > {f}.amount OR {e}.amount = {f}.fee)",
    "NOT {e}.fee < {f}.fee",
    "{e}.note = {f}.note",
    "{e}.note < {f}.note",
    "{e}.amount = {f}.fee",
    "{e}.big + 1 > {f}.big",
    "type({e}) <> type({f})",
    "{e}.amount > {a}.risk",
]
VERTEX_TESTS = [
    "{a} <> {b}",
    "{a}.id < {b}.id",
    "{a}.id <> {b}.id",
    "{a}:Shop",
    "{a}.risk IS NULL",
    "{a}.risk * 2 >= {b}.risk",
    "id({a}) <> 2",
]
PATH_TESTS = [
    "all(r IN {rs} WHERE r.amount > 1)",
    "none(r IN {rs} WHERE r.amount < {a}.risk)",
    "any(r IN {rs} WHERE r.note = 'ab')",
    "all(i IN range(1, size({rs}) - 1) WHERE {rs}[i - 1].time < {rs}[i].time)",
    "all(r IN tail({rs}) WHERE abs(r.fee - head({rs}).fee) < 3)",
    "{rs}[-1].amount >= {rs}[0].amount",
    "all(n IN nodes({p})[1..-1] WHERE n <> {a})",
    "all(r IN relationships({p}) WHERE r.fee < {rs}[0].fee + 2)",
    "length({p}) <> 2",
]
VERTICES = pa.table(
    {"id": [0, 1, 2, 9], "label": ["Shop", None, "Shop", "Bank"], "risk": [1, 4, None, 2]}
)


def random_edges(draw, count, lateness):
    def some(values):
        return [draw.choice(values) for _ in range(count)]

    times = np.cumsum(some([0, 0, 1, 1, 2, 5])) + some(range(lateness + 1))
    ends = range(draw.choice([3, 5, 8]))
    return pa.table(
        {
            "from": some(ends),
            "to": some(ends),
            "time": times,
            "label": some(["A", "A", "B", None]),
            "amount": pa.array(some([1, 2, 3, 4, 5, 6, None]), pa.int64()),
            "fee": pa.array(some([0.5, 1.0, 2.0, 4.5, float("nan"), None]), pa.float64()),
            "note": pa.array(some(["ab", "ac", "b", None]), pa.string()),
            "big": some([2**60, 2**60 + 1, 2**60 + 2, 7]),
        }
    )


def random_query(draw):
    """The MATCH clauses with a WHERE, what to return, and the list of all the match's edges."""
    vertices, edges, paths, text, lists = ["a"], [], [], "MATCH ", []
    for at in range(hops := draw.choice([1, 2, 2, 3, 3, 4])):
        left = draw.choice(vertices) if draw.random() < 0.9 or hops > 3 else f"u{at}"
        right = draw.choice(vertices) if draw.random() < 0.35 else f"v{at}"
        vertices += {left: 0, right: 0}.keys() - {*vertices}
        vertices.sort()
        lengths = draw.choice(["*1..2", "*2..3", "*0..1" if at else "*1..1"])
        is_path = draw.random() < 0.25 and not paths and hops < 4
        inside = f"r{at}{draw.choice(['', '', '', ':A', ':A|B'])}{lengths * is_path}"
        arrow = draw.choice(["-[{}]->", "-[{}]->", "<-[{}]-", "-[{}]-"]).format(inside)
        if f"({left})" not in text:  # A path of no edges would leave it without one.
            arrow = arrow.replace("*0", "*1")
        text += draw.choice([", ", ", ", ", ", " MATCH "]) * bool(at)
        text += f"p{at} = ({left}){arrow}({right})"
        (paths if is_path else edges).append(at)
        lists.append(f"r{at}" if is_path else f"[r{at}]")
    vertices = [each for each in vertices if f"({each})" in text]
    tests = ["true"]
    for _ in range(draw.choice([0, 1, 1, 2, 3])):
        names = {key: draw.choice(vertices) for key in "ab"}
        names |= {key: f"r{draw.choice(edges)}" for key in "ef" if edges}
        names |= {"rs": f"r{paths[0]}", "p": f"p{paths[0]}"} if paths else {}
        kinds = VERTEX_TESTS + EDGE_TESTS * bool(edges) + PATH_TESTS * 2 * bool(paths)
        tests.append(draw.choice(kinds).format(**names))
    every = " + ".join(lists)
    shown = [f"{each}.id" for each in vertices] + [f"[r IN {every} | id(r)] AS edges"]
    shown += [f"[n IN nodes(p{at}) | n.id] AS path" for at in paths]
    return f"{text} WHERE {' AND '.join(tests)}", ", ".join(shown), every


def rows_of(table):
    return [repr(row) for row in table.to_pylist()]


def check(seed, *, compiled=False, query=None):
    draw = random.Random(seed)
    match, shown, every = query or random_query(draw)
    window, lateness = draw.choice([0, 2, 5, 12]), draw.choice([0, 0, 0, 4])
    edges, given = random_edges(draw, draw.choice([10, 25]), lateness), {"ratio": 0.7}
    within = f"all(r IN {every} WHERE all(s IN {every} WHERE r.time - s.time <= {window}))"
    whole = lt.Graph.read(edges, VERTICES, directed=True)
    expected = whole.cypher(f"{match} WITH * WHERE {within} RETURN {shown}", given, compiled=False)
    options = {"time": "time", "window": window, "lateness": lateness, "vertices": VERTICES}
    options |= {"parameters": given, "compiled": compiled}
    query, size = f"{match} RETURN {shown}", draw.choice([1, 2, 7])
    at_once = lt.watch(query, edges, **options).read_all()
    assert sorted(rows_of(at_once)) == sorted(rows_of(expected)), query
    in_batches = lt.watch(query, iter(edges.to_batches(size)), **options).read_all()
    assert rows_of(in_batches) == rows_of(at_once), query
    last = [max(each) for each in at_once["edges"].to_pylist()]
    assert last == sorted(last)
    return len(expected)


def test_random_patterns_over_random_streams():
    counts = [check(seed) for seed in range(CASES)]
    assert sum(map(bool, counts)) > CASES / 4


@pytest.mark.parametrize(
    "pattern",
    [
        "(a) ((x)-[:A]->(y)<--(z)){1,2} (b)",
        "(a) ((x)<-[r]-(y) WHERE r.amount > 1 AND x.id < y.id){1,3} (b)",
        "(a)-->() ((x)--()--(x)){0,1} (b)",
        "(a)-[*1..3]->(b) WHERE all(n IN nodes(p) WHERE n.id <> 1)",
        "(a)<-[*1..3]-(b) WHERE none(n IN nodes(p)[1..-1] WHERE n.id = 1)",
    ],
)
def test_quantified_patterns_and_conditions_on_vertices(pattern):
    shown = "a.id, b.id, [r IN relationships(p) | id(r)] AS edges"
    query = f"MATCH p = {pattern}", shown, "relationships(p)"
    assert sum(check(seed, query=query) for seed in range(4))


RINGS = """MATCH (a)-[e]->(b)-[f]->(c)-[g]->(a) WHERE f.time < e.time AND g.time < e.time
    AND abs(f.amount - e.amount) <= 0.1 * e.amount
    AND abs(g.amount - e.amount) <= 0.1 * e.amount
    RETURN e.time, f.time, g.time"""


def rings_by_hand(sources, targets, amounts, window):
    """The edges of each ring of three whose amounts are near that of the last, which is first."""
    leaving, found = {}, []
    for new, (a, b, amount) in enumerate(zip(sources, targets, amounts, strict=True)):

        def near(vertex, new=new, amount=amount):
            recent = (each for each in leaving.get(vertex, ()) if each >= new - window)
            return [each for each in recent if abs(amounts[each] - amount) <= 0.1 * amount]

        found += [
            (new, f, g) for f in near(b) for g in near(targets[f]) if targets[g] == a and f != g
        ]
        leaving.setdefault(a, []).append(new)
    return sorted(found)


@pytest.mark.parametrize("as_text", [False, True])
def test_compiled_kernels_with_hubs_and_vertices_that_come_and_go(as_text):
    """Hubs have queues long enough to be moved, searched from either end, and marked."""
    draw, count, window = np.random.default_rng(0), 5000, 1500
    ends = (60 * draw.random((2, count)) ** 3).astype(int)
    ends += (ends > 20) * np.arange(count) // 40
    amounts = draw.integers(50, 100, count)
    ids = np.char.add("an account with a long name, number ", ends.astype(str)) if as_text else ends
    edges = pa.table({"from": ids[0], "to": ids[1], "time": np.arange(count), "amount": amounts})
    found = lt.watch(RINGS, iter(edges.to_batches(700)), time="time", window=window).read_all()
    expected = rings_by_hand(*ends.tolist(), amounts.tolist(), window)
    assert list(zip(*found.to_pydict().values(), strict=True)) == expected
    assert len(expected) > 1000


@pytest.mark.parametrize("ids", ["small", "growing", "negative", "text"])
def test_threads_that_work_ahead_on_several_regions(monkeypatch, tmp_path, ids):
    """Small ids are their own numbers, and growing ones stop being so in mid-stream."""
    monkeypatch.setattr("longtail.graph.watching.events._BATCH_BYTES", 1 << 14)
    monkeypatch.setattr("longtail.graph.watching.watcher._LARGE_BATCH", 100)
    monkeypatch.setattr("longtail.graph.watching.searching._WORTH_THREADS", 100)
    draw, count, window = np.random.default_rng(1), 12_000, 900
    ends = 7 * draw.integers(0, 60, (2, count)) ** 2 + np.arange(count) // 3000 * 7
    ends += (ends % 2) * {"growing": np.arange(count) // 6000 << 40, "negative": -99}.get(ids, 0)
    amounts = draw.integers(80, 100, count)
    named = np.char.add("n", ends.astype(str)) if ids == "text" else ends
    edges = {"from": named[0], "to": named[1], "time": np.arange(count), "amount": amounts}
    pd.DataFrame(edges).to_csv(path := tmp_path / "edges.csv", index=False)
    with path.open("a") as file:
        file.write("1,2,0,3\n")
    found, matches = [], lt.watch(RINGS, path, time="time", window=window, engine=lt.Threads(2))
    with pytest.raises(lt.InputError, match="line 12002: the edge is out of time order"):
        found.extend(tuple(row.values()) for batch in matches for row in batch.to_pylist())
    assert found == rings_by_hand(*ends.tolist(), amounts.tolist(), window)
    assert len(found) > 5000


def test_union_with_and_unwind():
    edges = random_edges(random.Random(1), 30, lateness=0)
    query = """MATCH (a)-[e]->(b) WITH a, b, e.amount * 2 AS twice WHERE twice > 4
        MATCH (b)-[f]->(c) WHERE f.amount < twice UNWIND [a, c] AS n RETURN n.id AS id, twice
        UNION ALL MATCH (a)-[e:B]->(a) RETURN a.id AS id, e.amount AS twice"""
    expected = lt.Graph.read(edges, directed=True).cypher(query)
    found = lt.watch(query, edges, time="time", window=1000).read_all()
    assert len(found) > 10
    assert sorted(rows_of(found)) == sorted(rows_of(expected))


@pytest.mark.parametrize(
    "endings", [("20:00+02:00", "30:00+02:00", "10:00+01:00"), ("20:00Z", "20:00.5Z", "21:00Z")]
)
def test_text_times_that_would_sort_wrongly_are_refused(tmp_path, endings):
    times = [f"2025-10-26T02:{each}" for each in endings]
    lines = "".join(f"{at},{at + 1},{time}\n" for at, time in enumerate(times))
    query = "MATCH (a)-[e]->()-[f]->() WHERE e.time < f.time RETURN a.id"

    def watched(header):
        (path := tmp_path / "edges.csv").write_text(f"from,to,{header}\n{lines}")
        found = lt.watch(query, path, time="time", window="9d", compiled=False)
        return found.read_all()["a.id"].to_pylist()

    with pytest.raises(lt.InputError, match="adding :datetime"):
        watched("time")
    assert watched("time:datetime") == [0, 1]


@pytest.mark.parametrize("sign", ["<", ">="])
@pytest.mark.parametrize(
    ("spelling", "iso"), [("%d/%m/%Y", "%Y-%m-%d"), ("%b %d, %Y %I:%M %p", "%Y-%m-%d %H:%M:%S")]
)
def test_times_in_another_spelling_give_what_iso_times_give(spelling, iso, sign):
    days = pd.date_range("2025-01-30", periods=4, freq="24h" if ":" not in iso else "19h")
    edges, clean = (
        pa.table({"from": [1, 2, 3, 4], "to": [2, 3, 4, 5], "day": list(days.strftime(each))})
        for each in (spelling, iso)
    )
    query = f"MATCH ()-[e]-()-[f]-() WHERE e.day {sign} f.day RETURN e.day, f.day"
    expected = sorted(rows_of(lt.Graph.read(clean, source="from", target="to").cypher(query)))
    for source in (edges, iter(edges.to_batches(1))):
        found = lt.watch(query, source, time="day", window="9d", compiled=False)
        assert sorted(rows_of(found.read_all())) == expected
    since = query.replace("RETURN", f"AND e.day > '{edges['day'][1]}' RETURN")
    with pytest.raises(lt.ProgramError, match="ISO's spelling"):
        lt.watch(since, edges, time="day", window="9d", compiled=False).read_all()


@pytest.mark.parametrize("test", [each for each in EDGE_TESTS if "{f}" in each or "{a}" in each])
def test_formulas_in_batch_queries_equal_the_evaluator(test):
    graph = lt.Graph.read(random_edges(random.Random(2), 30, lateness=0), VERTICES, directed=True)
    test = test.format(e="e", f="f", a="a")
    for ratio in (0.7, 1, "text", None):
        pruned, plain = (
            graph.cypher(
                f"MATCH (a)-[e]->()-[f]->() WHERE {each} RETURN id(e), id(f)", {"ratio": ratio}
            )
            for each in (test, f"CASE WHEN {test} THEN true END")
        )
        assert sorted(rows_of(pruned)) == sorted(rows_of(plain))


def test_a_batch_query_tests_arithmetic_in_its_kernel():
    graph = lt.Graph.read(Path(__file__).parents[3] / "examples/transfers.csv", directed=True)
    plan = graph.explain(
        "MATCH ()-[e]->()-[f]->() WHERE abs(e.amount - f.amount) < 1 RETURN 1", language="cypher"
    )
    assert "abs(float(" in plan
    assert "Check" not in plan
