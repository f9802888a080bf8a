"""Random patterns and traversals on random multigraphs, beside a search that tries everything."""

import operator
import random
from collections import Counter
from typing import NamedTuple

import pyarrow as pa
import pytest

import longtail as lt
from longtail.graph.query.match import stages
from tests.graph.making import rows

SIGNS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, "<>": operator.ne, ">": operator.gt}
ARROWS = {"out": "-[{}]->", "in": "<-[{}]-", "both": "-[{}]-"}


class Made(NamedTuple):
    graph: lt.Graph
    vertices: dict
    edges: list


def made(pick):
    """Some have loops and parallel edges, and the planner takes short cuts on the others."""
    count = pick.randint(2, 6)
    vertices = {
        3 * at: {"label": pick.choice("PQ"), "x": pick.choice([0, 1, 2, None])}
        for at in range(count)
    }
    pairs = [tuple(pick.choices(list(vertices), k=2)) for _ in range(pick.randint(1, 9))]
    if pick.random() < 0.6:
        pairs = [pair for pair in pairs if pair[0] != pair[1]] or [(0, 3)]
        pairs = pick.choice(
            [pairs, [*dict.fromkeys(pairs)], [*{frozenset(p): p for p in pairs}.values()]]
        )
    labels = pick.choice(["R", "RRS"])
    edges = [
        {"source": s, "target": t, "label": pick.choice(labels), "y": pick.randint(0, 2)}
        for s, t in pairs
    ]
    tables = (
        pa.Table.from_pylist(edges),
        pa.Table.from_pylist([{"id": v, **vertices[v]} for v in vertices]),
    )
    return Made(lt.Graph.from_tables(*tables, directed=pick.random() < 0.5), vertices, edges)


def steps_from(edges, vertex, way, label):
    for number, edge in enumerate(edges):
        ends = {"out": [("source", "target")], "in": [("target", "source")]}
        for near, far in ends.get(way, ends["out"] + ends["in"]):
            if edge[near] == vertex and label in ("", edge["label"]):
                yield number, edge[far]


def trails(edges, vertex, way, label, most, used):
    yield (), vertex
    for edge, other in {*steps_from(edges, vertex, way, label)} if most else ():
        if edge not in used:
            for rest, end in trails(edges, other, way, label, most - 1, {*used, edge}):
                yield (edge, *rest), end


def matches(data, hops, bound, used=frozenset()):
    if not hops:
        yield bound
        return
    left, name, right, way, label, lengths = hops[0]
    least, most = lengths or (1, 1)
    for start in [bound[left]] if left in bound else data.vertices:
        for edges, end in trails(data.edges, start, way, label, 99 if most is None else most, used):
            known = bound | {left: start}
            if len(edges) >= least and known.get(right, end) == end:
                yield from matches(
                    data, hops[1:], known | {right: end, name: edges}, used | {*edges}
                )


def random_hops(pick):
    names, hops = ["a"], []
    for number in range(pick.randint(1, 4)):
        left = pick.choice([names[-1], names[-1], *names, *"z" * (pick.random() < 0.1)])
        right = pick.choice(names) if pick.random() < 0.25 else "bcde"[number]
        lengths = pick.choice([(0, 2), (1, 2), (1, 3), (2, 2), (1, None), (0, None), (1, 5)])
        is_long = pick.random() < 0.3 and not any(hop[5] for hop in hops)
        way, label = pick.choice(["out", "out", "in", "both"]), pick.choice(["", "", "", "R", "S"])
        hops.append((left, f"r{number}", right, way, label, lengths if is_long else None))
        names += [name for name in dict.fromkeys((left, right)) if name not in names]
    return hops, [name for name in names if any(name in hop[:3] for hop in hops)]


def written(hop):
    left, name, right, way, label, lengths = hop
    inside = (
        name + f":{label}" * bool(label) + (f"*{lengths[0]}..{lengths[1] or ''}" if lengths else "")
    )
    return f"({left}){ARROWS[way].format(inside)}({right})"


def random_condition(pick, data, names, hops):
    """Its text, and the same in Python."""
    one, other, sign, value = (
        *pick.choices(names, k=2),
        pick.choice(list(SIGNS)),
        pick.randint(0, 2),
    )
    edge = pick.choice(hops)

    def compared(*two):
        return None not in two and SIGNS[sign](*two)

    def x(row, name):
        return data.vertices[row[name]]["x"]

    on_edges = (
        f"all(r IN {edge[1]} WHERE r.y {sign} {value})"
        if edge[5]
        else f"{edge[1]}.y {sign} {value}"
    )
    return pick.choice(
        [
            (f"{one}.x {sign} {value}", lambda row: compared(x(row, one), value)),
            (f"{one}.x {sign} {other}.x", lambda row: compared(x(row, one), x(row, other))),
            (f"{one}.id {sign} {other}.id", lambda row: compared(row[one], row[other])),
            (f"{one}.id = {3 * value}", lambda row: row[one] == 3 * value),
            (f"{one}.id IN [0, 6, 6]", lambda row: row[one] in (0, 6)),
            (f"{one} <> {other}", lambda row: row[one] != row[other]),
            (f"{one}:P", lambda row: data.vertices[row[one]]["label"] == "P"),
            (f"({one}.id + {other}.id) % 2 = 0", lambda row: (row[one] + row[other]) % 2 == 0),
            (f"NOT ({one})-->({other})", lambda row: all(row[other] != end for _, end in steps_from(data.edges, row[one], "out", ""))),
            (on_edges, lambda row: all(compared(data.edges[e]["y"], value) for e in row[edge[1]])),
        ]
    )  # fmt: skip


@pytest.fixture(params=["plain", "merging", "partitions"])
def way(request, monkeypatch):
    """Options for a query. Small graphs get what only large ones otherwise would."""
    if request.param != "plain":
        monkeypatch.setattr(stages, "_MANY_ROWS", 0)
        monkeypatch.setattr(stages, "_CROWDED", 0)
    return request.param, {"compiled": False, "partitions": 1 + 2 * (request.param == "partitions")}


def check_pattern(seed, *, is_written=False, **options):
    pick = random.Random(seed)
    data, (hops, names) = made(pick), random_hops(pick)
    conditions = [
        random_condition(pick, data, names, hops) for _ in range(pick.choice([0, 0, 1, 2]))
    ]
    found = [row for row in matches(data, hops, {}) if all(test(row) for _, test in conditions)]
    if is_written:  # The same graph, with an overlay on each of its parts.
        data.graph.cypher(
            "MATCH (a)-[e]->() CREATE (a)-[:R {y: 1}]->(:P {x: 1})-[:S]->(a) SET e.y = e.y"
        )
        data.graph.cypher("MATCH (a) WHERE a.id IS NULL DETACH DELETE a")
        data.graph.cypher("MATCH (a {id: 0}) SET a.x = a.x")
    first = pick.choice(["", "", f"MATCH ({pick.choice(names)}) WITH * SKIP 0 "])
    where = " WHERE " * bool(conditions) + " AND ".join(text for text, _ in conditions)
    text = f"{first}MATCH {', '.join(map(written, hops))}{where} RETURN "
    shown, edge = pick.sample(names, min(pick.randint(1, 2), len(names))), pick.choice(hops)
    columns, expected = (
        ", ".join(f"{name}.id" for name in shown),
        Counter(tuple(map(row.get, shown)) for row in found),
    )
    numbers = f"[r IN {edge[1]} | id(r)]" if edge[5] else f"[id({edge[1]})]"

    def ask(ending):
        return rows(data.graph.cypher(text + ending, **options))

    assert ask("count(*)") == [(len(found),)], text
    assert sorted(ask(f"DISTINCT {columns}")) == sorted(expected), text + columns
    assert {row[:-1]: row[-1] for row in ask(f"{columns}, count(*)")} == expected, text + columns
    assert Counter(tuple(each) for (each,) in ask(numbers)) == Counter(
        row[edge[1]] for row in found
    ), text
    few = Counter(ask(f"{columns} LIMIT 3"))
    assert few <= expected and few.total() == min(3, len(found)), text


def test_patterns(way):
    for seed in range(60):
        check_pattern(f"{way[0]} {seed}", **way[1])


def test_patterns_in_machine_code():
    check_pattern(7, compiled=True)


def test_shortest_paths_and_reach(way):
    for seed in range(25):
        pick = random.Random(f"{way[0]} {seed}")
        data, direction = made(pick), pick.choice(list(ARROWS))
        hop = (
            "a",
            "r",
            "b",
            direction,
            pick.choice(["", "R"]),
            (pick.randint(0, 1), pick.choice([1, 2, 3, 4, None])),
        )
        found, by_ends = list(matches(data, [hop], {})), {}
        for row in sorted(found, key=lambda row: len(row["r"])):
            if row["a"] != row["b"] or not row["r"]:
                best = by_ends.setdefault((row["a"], row["b"]), [])
                best += [list(row["r"])] * (not best or len(best[0]) == len(row["r"]))
        first = pick.choice(["", "MATCH (a), (b) WITH * SKIP 0 ", "MATCH (b) WITH * SKIP 0 "])
        ending = f"({written(hop)}) RETURN a.id, b.id, [e IN relationships(p) | id(e)]"
        every, one = (
            rows(data.graph.cypher(f"{first}MATCH p = {word}{ending}", **way[1]))
            for word in ("allShortestPaths", "shortestPath")
        )
        assert sorted(every) == sorted((*ends, path) for ends in by_ends for path in by_ends[ends])
        assert sorted(row[:2] for row in one) == sorted(by_ends) and all(
            row in every for row in one
        )
        reached = data.graph.cypher(
            f"{first}MATCH {written(hop)} RETURN DISTINCT a.id, b.id", **way[1]
        )
        assert sorted(rows(reached)) == sorted({(row["a"], row["b"]) for row in found}), hop


def random_step(pick, data):
    """Its text, and what it makes of one path."""
    direction, label, value = (
        pick.choice(list(ARROWS)),
        pick.choice(["", "", "R"]),
        pick.randint(0, 2),
    )
    hop, named = (
        f"{direction}({repr(label) * bool(label)})",
        f"{direction}E({repr(label) * bool(label)})",
    )

    def onward(path, test=lambda edge: True):
        return [
            (*path, end)
            for e, end in steps_from(data.edges, path[-1], direction, label)
            if test(data.edges[e])
        ]

    def twice(path):
        return [last for each in onward(path) for last in onward(each)]

    return pick.choice(
        [
            *[(hop, onward)] * 4,
            (f"{named}.has('y', gte({value})).otherV()", lambda path: onward(path, lambda edge: edge["y"] >= value)),
            (f"has('x', neq({value}))", lambda path: [path] * (data.vertices[path[-1]]["x"] not in (None, value))),
            ("where(neq('first'))", lambda path: [path] * (path[0] != path[-1])),
            (f"where(__.{hop}.as('first'))", lambda path: [path] * any(each[-1] == path[0] for each in onward(path))),
            (f"not(__.{hop}.count().is(gt(1)))", lambda path: [path] * (len(onward(path)) < 2)),
            (f"repeat(__.{hop}).times(2)", twice),
            (f"repeat(__.{hop}).emit().times(2)", lambda path: onward(path) + twice(path)),
            (f"union(identity(), __.{hop})", lambda path: [path, *onward(path)]),
            (f"optional(__.{hop})", lambda path: onward(path) or [path]),
            (f"choose(hasLabel('P'), __.{hop})", lambda path: onward(path) if data.vertices[path[-1]]["label"] == "P" else [path]),
        ]
    )  # fmt: skip


def test_traversals(way):
    for seed in range(50):
        pick = random.Random(f"{way[0]} {seed}")
        data, text = made(pick), "g.V().as('first')"
        paths = [(vertex,) for vertex in data.vertices]
        for step, onward in [random_step(pick, data) for _ in range(pick.randint(1, 3))]:
            text, paths = f"{text}.{step}", [each for path in paths for each in onward(path)]
        ends, ask = Counter(path[-1] for path in paths), data.graph.gremlin
        assert rows(ask(f"{text}.count()", **way[1])) == [(len(paths),)], text
        assert dict(rows(ask(f"{text}.groupCount().unfold()", **way[1]))) == ends, text
        assert sorted(ask(f"{text}.dedup()", **way[1])["value"].to_pylist()) == sorted(ends), text
        if "otherV" not in text:
            simple = sorted(list(path) for path in paths if len({*path}) == len(path))
            assert (
                sorted(ask(f"{text}.simplePath().path()", **way[1])["value"].to_pylist()) == simple
            ), text


@pytest.mark.parametrize(("count", "options"), [(60, {}), (10, {"compiled": False})])
def test_patterns_on_a_graph_with_an_overlay(count, options):
    for seed in range(count):
        check_pattern(seed, is_written=True, **options)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("loops", [[], [(2, 2), (2, 2)]])
def test_one_vertex_has_the_edges_that_a_program_finds(directed, loops):
    edges = [(2, 5), (2, 1), (1, 2), (2, 5), (5, 1), (7, 2), *loops]
    graph = lt.Graph.from_edges(*zip(*edges, strict=True), directed=directed, vertices=[9])
    for hop in ("-[e]->(b)", "<-[e]-(b)", "-[e]-(b)", "-[e]->(a), (b {id: 1})"):
        for returned in ("b.id", "a.id, id(e)", "id(e), b.id", "DISTINCT b.id"):
            for start in (2, 7, 9):
                query = f"MATCH (a {{id: {start}}}){hop} RETURN {returned}"
                assert graph.cypher(query) == graph.cypher(query, compiled=False), query
