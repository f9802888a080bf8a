"""Quantified path patterns, selectors and LIMIT, against brute force on random graphs."""

import itertools
import os
import random
from collections import Counter, defaultdict
from typing import NamedTuple

import pyarrow as pa
import pytest

import longtail as lt
from longtail.graph.query.match import tracing
from tests.graph.making import rows

ROUNDS = int(os.environ.get("LONGTAIL_ROUNDS", "1"))
ARROWS = {"out": ("-", "->"), "in": ("<-", "-"), "either": ("-", "-")}
QUANTIFIERS = {
    "+": (1, 99),
    "*": (0, 99),
    "{2}": (2, 2),
    "{1,2}": (1, 2),
    "{,3}": (0, 3),
    "{2,}": (2, 99),
}
SELECTORS = {
    "ANY": (1, False),
    "ANY SHORTEST": (1, False),
    "SHORTEST 3": (3, False),
    "ALL SHORTEST": (1, True),
    "SHORTEST 2 GROUPS": (2, True),
}


class Small:
    """A multigraph with loops. A vertex has a `size`, and an edge its number `n` and a type."""

    def __init__(self, pick):
        self.sizes = [pick.randrange(4) for _ in range(pick.randint(2, 6))]
        ids = range(len(self.sizes))
        self.edges = [
            (*pick.choices(ids, k=2), pick.choice("AAB")) for _ in range(pick.randint(3, 8))
        ]
        columns = dict(
            zip(("source", "target", "label"), zip(*self.edges, strict=True), strict=True)
        )
        self.graph = lt.Graph.read(
            pa.table(columns | {"n": range(len(self.edges))}),
            pa.table({"id": ids, "size": self.sizes}),
            directed=True,
        )
        if pick.random() < 0.4:  # A graph that has been written to is searched in another way.
            self.graph.cypher(
                """MATCH (a), (b) CREATE (a)-[:A]->(:Gone)-[:A]->(b);
                   MATCH (n:Gone) DETACH DELETE n"""
            )

    def steps(self, vertex, direction, label):
        for number, (source, target, own) in enumerate(self.edges):
            ways = {(source, target)} if direction != "in" else set()
            ways |= {(target, source)} if direction != "out" else set()
            yield from ((number, b) for a, b in ways if a == vertex and label in ("", own))


class Link(NamedTuple):
    """Some edges that are repeated. If it `ascends`, no repetition may end on a smaller vertex."""

    edges: list
    quantifier: str
    ascends: bool
    #: The least size of the vertex after it.
    size: int

    @classmethod
    def random(cls, pick):
        quantifier = pick.choice(["", *QUANTIFIERS, "+", "*"])
        count = pick.choice([1, 1, 2]) if quantifier else 1
        edges = [(pick.choice([*ARROWS]), pick.choice(["", "", "A"])) for _ in range(count)]
        return cls(
            edges, quantifier, bool(quantifier) and pick.random() < 0.3, pick.choice([0, 0, 1])
        )

    def text(self, at):
        hops = [
            f"{ARROWS[way][0]}[{':' * bool(label)}{label}]{ARROWS[way][1]}"
            for way, label in self.edges
        ]
        end = f"(v{at + 1} WHERE v{at + 1}.size >= {self.size})" if self.size else f"(v{at + 1})"
        if len(hops) == 1 and not self.ascends:
            return f"{hops[0]}{self.quantifier}{end}"
        test = f" WHERE x{at}.size <= y{at}.size" * self.ascends
        return f" ((x{at}){'()'.join(hops)}(y{at}){test}){self.quantifier} {end}"

    def trails(self, small, start, taken, repetitions=0):
        """Yield the end of each way to go on from a trail, and its edges then."""
        least, most = QUANTIFIERS.get(self.quantifier, (1, 1))
        if repetitions >= least and small.sizes[start] >= self.size:
            yield start, taken
        going = [(start, taken)] * (repetitions < most)
        for way, label in self.edges:
            going = [
                (end, (*edges, edge))
                for vertex, edges in going
                for edge, end in small.steps(vertex, way, label)
                if edge not in edges
            ]
        for end, edges in going:
            if not self.ascends or small.sizes[start] <= small.sizes[end]:
                yield from self.trails(small, end, edges, repetitions + 1)


def cases(seed, count):
    """Yield a graph, a pattern, its variables, and its matches: their vertices and edges."""
    pick = random.Random(seed)
    for _ in range(count * ROUNDS):
        small, links = Small(pick), [Link.random(pick) for _ in range(pick.choice([1, 1, 2, 3]))]
        found = [((start,), ()) for start in range(len(small.sizes))]
        for link in links:
            found = [
                ((*stops, end), edges)
                for stops, taken in found
                for end, edges in link.trails(small, stops[-1], taken)
            ]
        pattern = "(v0)" + "".join(link.text(at) for at, link in enumerate(links))
        names = [f"v{at}.id" for at in range(len(links) + 1)]
        where = "true"
        for end in pick.choice([[], [0], [-1], [0, -1]]):
            where += f" AND {names[end]} = {(vertex := pick.randrange(2))}"
            found = [each for each in found if each[0][end] == vertex]
        if len(found) < 3000:
            yield pick, small, pattern, where, ", ".join(names), found


def matches(small, clauses, names, ending=""):
    query = f"{clauses} RETURN [{names}], [r IN relationships(p) | r.n] {ending}"
    return [(tuple(stops), tuple(edges)) for stops, edges in rows(small.graph.cypher(query))]


def check_selection(found, every, count, is_grouped):
    """Ties may be broken in any way, so the lengths are compared, and each match must be real."""
    assert not Counter(found) - Counter(every)
    lengths, wanted = defaultdict(list), defaultdict(list)
    for some, into in ((found, lengths), (every, wanted)):
        for stops, edges in sorted(some, key=lambda each: len(each[1])):
            into[stops[0], stops[-1]].append(len(edges))
    for pair, some in wanted.items():
        kept = sorted(set(some))[:count]
        assert lengths[pair] == ([e for e in some if e in kept] if is_grouped else some[:count])


def test_quantified_patterns_and_their_limits():
    for pick, small, pattern, where, names, every in cases(1, 40):
        clause = f"MATCH p = {pattern} WHERE {where}"
        assert Counter(matches(small, clause, names)) == Counter(every), clause
        ends = rows(small.graph.cypher(f"{clause} RETURN DISTINCT {names}"))
        assert sorted(ends) == sorted({stops for stops, _ in every}), clause
        limit = pick.choice([1, 7, 5000])
        some = matches(small, clause, names, f"LIMIT {limit}")
        assert len(some) == min(limit, len(every)) and not Counter(some) - Counter(every), clause
        starts = f"MATCH (v0) WHERE EXISTS {{ {clause} }} RETURN v0.id"
        assert {each for (each,) in rows(small.graph.cypher(starts))} == {s[0] for s, _ in every}


def test_a_limit_for_each_row_and_after_an_order():
    for _, small, pattern, where, names, every in cases(2, 15):
        clause, counts = f"MATCH p = {pattern} WHERE {where}", Counter(s[0] for s, _ in every)
        each = f"MATCH (v0) CALL (v0) {{ {clause} RETURN p LIMIT 3 }} RETURN v0.id, count(*)"
        assert dict(rows(small.graph.cypher(each))) == {k: min(n, 3) for k, n in counts.items()}
        ordered = matches(
            small, f"MATCH (v0) WITH v0 ORDER BY v0.id DESC {clause}", names, "LIMIT 9"
        )
        assert [stops[0] for stops, _ in ordered] == sorted(counts.elements(), reverse=True)[:9]


@pytest.mark.parametrize("patience", [tracing._PATIENCE, -1])
def test_selectors(patience, monkeypatch):
    """With no patience, every pair is traced carefully."""
    monkeypatch.setattr(tracing, "_PATIENCE", patience)
    for pick, small, pattern, where, names, every in cases(patience, 40 if patience > 0 else 12):
        selector = pick.choice([*SELECTORS])
        if pick.random() < 0.3:
            pattern, every = (
                f"(q = {pattern} WHERE length(q) % 2 = 0)",
                [e for e in every if len(e[1]) % 2 == 0],
            )
        found = matches(small, f"MATCH p = {selector} {pattern} WHERE {where}", names)
        check_selection(found, every, *SELECTORS[selector])


CONDITIONS = {
    "all(n IN nodes(p) WHERE n.size > 0)": lambda sizes, edges: all(sizes),
    "none(n IN nodes(p) WHERE n.size = 2)": lambda sizes, edges: 2 not in sizes,
    "any(n IN nodes(p) WHERE n.size = 2)": lambda sizes, edges: 2 in sizes,
    "all(n IN nodes(p)[1..-1] WHERE n.size > 0)": lambda sizes, edges: all(sizes[1:-1]),
    "all(n IN nodes(p)[1..] WHERE n.size > 0)": lambda sizes, edges: all(sizes[1:]),
    "none(n IN nodes(p)[..-1] WHERE n.size = 0)": lambda sizes, edges: all(sizes[:-1]),
    "all(n IN nodes(p) WHERE n.size >= a.size)": lambda sizes, edges: min(sizes) >= sizes[0],
    "length(p) > 2": lambda sizes, edges: len(edges) > 2,
    "length(p) < 3": lambda sizes, edges: len(edges) < 3,
    "any(r IN relationships(p) WHERE r.n = 1)": lambda sizes, edges: 1 in edges,
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_conditions_on_a_shortest_path(condition):
    pick = random.Random(condition)
    for word, way in list(itertools.product(["shortestPath", "allShortestPaths"], ARROWS)) * ROUNDS:
        small, least, every = Small(pick), pick.choice([0, 1, 1, 2]), []
        for start in range(len(small.sizes)):
            for end, edges in Link([(way, "")], "*", False, 0).trails(small, start, ()):
                visited = [start]
                for edge in edges:
                    visited.append(sum(small.edges[edge][:2]) - visited[-1])
                is_long = len(edges) >= least and (start != end or not least)
                if is_long and CONDITIONS[condition]([small.sizes[v] for v in visited], edges):
                    every.append(((start, end), edges))
        pattern = f"(a){ARROWS[way][0]}[*{least}..]{ARROWS[way][1]}(b)"
        found = matches(small, f"MATCH p = {word}({pattern}) WHERE {condition}", "a.id, b.id")
        check_selection(found, every, 1, is_grouped=word.startswith("all"))


def test_the_variables_of_a_quantified_pattern_are_lists():
    graph = lt.Graph()
    graph.cypher("CREATE ({id: 1})-[:A]->({id: 2})<-[:B]-({id: 3})-[:A]->({id: 4})<-[:B]-({id: 5})")
    for selector, end in itertools.product(["", "ANY SHORTEST"], ["a.id = 1", "b.id = 5"]):
        query = f"""MATCH {selector} (a) ((x)-[r]->(y)<-[s]-(z)){{2}} (b) WHERE {end} AND a.id < b.id
                    RETURN [n IN x + y + z | n.id], [e IN r + s | type(e)]"""
        assert rows(graph.cypher(query)) == [([1, 3, 2, 4, 3, 5], ["A", "A", "B", "B"])]


@pytest.fixture(scope="module")
def dense():
    """Every pair of 30 vertices both ways, and a tail 0 -> 30 -> 31. It has 10**40 trails."""
    pairs = [*itertools.permutations(range(30), 2), (0, 30), (30, 31)]
    return lt.Graph.read(
        pa.table(list(zip(*pairs, strict=True)), ["source", "target"]), directed=True
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("MATCH p = ({id: 1})-[*9]->() RETURN length(p) LIMIT 1", [9]),
        ("MATCH p = ({id: 1})-[*]->() RETURN length(p) SKIP 28 LIMIT 2", [1, 2]),
        ("MATCH p = ({id: 1})-[*12..]->({id: 31}) WITH p LIMIT 1 RETURN length(p)", [12]),
        ("MATCH p = ({id: 1})-[*]->(b) WHERE b.id + 1 = 32 RETURN length(p) LIMIT 1", [3]),
        ("MATCH p = ({id: 1})" + "-->()" * 9 + " RETURN length(p) LIMIT 1", [9]),
        ("MATCH (a) WHERE EXISTS { (a)-[*9]->() } RETURN count(*)", [30]),
        ("MATCH (a) WHERE EXISTS { (a)" + "-->()" * 9 + " } RETURN count(*)", [30]),
        ("MATCH (a) WITH a ORDER BY a.id DESC MATCH (a)-[*9]->() RETURN a.id LIMIT 2", [29, 29]),
        ("MATCH p = SHORTEST 2 ({id: 31})--+({id: 31}) RETURN length(p)", []),
        (
            "MATCH p = shortestPath(({id: 1})-[*]->({id: 31})) "
            "WHERE none(n IN nodes(p)[1..-1] WHERE n.id = 30) RETURN length(p)",
            [],
        ),
        ("MATCH p = SHORTEST 2 ({id: 31})--+({id: 30}) RETURN length(p)", [1]),
        (
            "MATCH p = shortestPath(({id: 1})-[*]->({id: 2})) WHERE length(p) > 8 RETURN length(p)",
            [9],
        ),
    ],
)
def test_a_search_ends_long_before_it_has_seen_every_trail(dense, query, expected):
    found = dense.cypher(query, engine=lt.Threads(1, memory="200MB"))
    assert found.column(0).to_pylist() == expected


def test_a_search_that_never_finds_enough_is_ended(dense):
    query = "MATCH p = ({id: 1})-[*]->() WHERE length(p) < 0 RETURN p LIMIT 1"
    with pytest.raises(lt.TooLargeError):
        dense.cypher(query, engine=lt.Threads(1, memory="200MB"))
