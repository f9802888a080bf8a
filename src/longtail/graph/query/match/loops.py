"""The nested loops that match a segment's hops from one seed, as clauses of a FLASH comprehension.

The seed is `id`. Hop number `i` names its edge `ei` and its end `vi`. So `(a)-->(b)-->(c)` is

    for v1 in id.out  for v2 in v1.out

What nothing reads is counted, and not listed. If only `b` is read, the last hop is a degree:

    for v1 in id.out  for n2 in [size(v1.out)] if n2 > 0

Each turn of the loops then stands for `n2` matches: that is its *multiplicity*.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from longtail.graph.diagnostics import Syntax
from longtail.graph.flash.syntax import binary, call, chain, comprehension, generator, member, node
from longtail.graph.flash.targets import Key
from longtail.graph.flash.types import EDGE, VERTEX
from longtail.graph.query.match.constraints import Comparison, Constraint, RangeTest
from longtail.graph.query.match.formulas import Formula
from longtail.graph.query.match.planner import OPPOSITE, Walk
from longtail.graph.query.plan import Expression

_FLASH_SIGNS = {"=": "==", "<>": "!="}


@dataclass
class Segment:
    """Consecutive hops that one FLASH program follows from the variable `seed`."""

    seed: str
    #: Each hop, with the constraints that can be tested once it is taken.
    walks: list[tuple[Walk, list[Constraint]]] = field(default_factory=list)
    #: The variables that it gives, besides the seed.
    outputs: list[str] = field(default_factory=list)
    #: Whether the rows already have the last hop's end.
    is_joined: bool = False
    #: `list` gives a row for each match. With one output, `tally` merges the matches of each seed,
    #: and `push` those of all seeds. With none, `total` does.
    mode: str = "list"
    #: Whether duplicate matches make no difference.
    is_set: bool = False


class Shape(Protocol):
    """What the loops need to know of a graph's edges."""

    @property
    def has_loops(self) -> bool: ...

    def has_parallel_edges(self, *, directed: bool) -> bool: ...


class HopClauses(NamedTuple):
    """The clauses for one hop, and the variable that holds its count if it is only counted."""

    clauses: list[Syntax]
    counter: str | None = None


class SegmentLoops:
    """Builds the loops for a segment.

    Attributes:
        clauses: The loops over the outputs.
        multiplicity: How many matches each of their turns stands for, or None for one.
        names: The FLASH name of each of the pattern's variables.
        properties: The keys that the loops read, under the names that they use.
        tests: The parameters for the ends of each range that they test, and that test.
        numbers: The parameters for the constants of formulas, with those constants.
        directed: Whether they need adjacency lists that tell `out` from `in`.
        depth: How many of the hops are loops, and not degrees or tests of membership.
    """

    def __init__(self, segment: Segment, topology: Shape) -> None:
        self._segment, self._topology = segment, topology
        self.names = {segment.seed: "id"}
        self.properties: dict[Key, pa.Array] = {}
        self.tests: list[tuple[str, str, RangeTest]] = []
        self.numbers: dict[str, Expression] = {}
        self.edges = {walk.hop.edge for walk, _ in segment.walks}
        # Undirected lists hold a self-loop once, and `both` must take it twice.
        symmetric = {"either"} if topology.has_loops else {"both", "either"}
        self.directed = any(walk.direction not in symmetric for walk, _ in segment.walks)
        self.depth, self._read = 0, {*segment.outputs}
        self._read.update(name for _, some in segment.walks for each in some for name in each.names)

        hops, listed = list[HopClauses](), 0  # The first `listed` hops lead to the outputs.
        for number, (walk, constraints) in enumerate(segment.walks, 1):
            is_output = {walk.end, walk.hop.edge}.difference(self.names) & {*segment.outputs}
            build = self._count_hop if self._is_leaf(number) else self._follow_hop
            hops.append(hop := build(number, walk, constraints))
            # A count or a test that comes right after the listed hops is cheap to keep with them.
            is_cheap = hop.counter or hop.clauses[0].data == "condition"
            if is_output or (is_cheap and listed == number - 1):
                listed = number
        if hops[listed:]:
            hops[listed:] = [_bind_count("n", self._count_matches(hops[listed:]))]
        self.clauses, multiplicity = _nest(hops)
        self.multiplicity = None if segment.is_set else multiplicity

    def _is_leaf(self, number: int) -> bool:
        """Whether a hop leads to a new vertex, and nothing later reads that or its edge."""
        walk, later = self._segment.walks[number - 1][0], self._segment.walks[number:]
        read = {name for other, some in later for each in some for name in each.names}
        read.update(self._segment.outputs, *((other.start, other.end) for other, _ in later))
        return walk.end not in self.names and not {walk.end, walk.hop.edge} & read

    def _follow_hop(self, number: int, walk: Walk, constraints: list[Constraint]) -> HopClauses:
        """A loop over a hop's edges. If its end is known, a membership test may do instead."""
        start, direction, vertex = self.names[walk.start], walk.direction, f"v{number}"
        end = self.names.get(walk.end)
        self.names.setdefault(walk.end, vertex)
        self.names[walk.hop.edge] = f"e{number}"
        via = f"e{number}" if walk.hop.edge in self._read else None
        if end == "id":  # Turn the hop round: FLASH marks the seed's neighbours once for all tests.
            start, end, direction = end, start, OPPOSITE.get(direction, direction)
        lists, guard = self._neighbours(start, direction), []
        tests = [test for each in constraints for test in self._tests_of(each)]
        if end and len(lists) == 1:
            is_adjacent = call("contain", lists[0], end)
            if not via and not self._topology.has_parallel_edges(directed=self.directed):
                return HopClauses(where([is_adjacent, *tests]))
            if start == "id" and number > 1:  # The marks spare most searches for the edge itself.
                guard = where([is_adjacent])
        if end:
            tests.insert(0, binary(vertex, "==", end))
        self.depth += 1
        source = lists[0] if len(lists) == 1 else node("list", *lists)
        return HopClauses([*guard, generator(vertex, source, via), *where(tests)])

    def _count_hop(self, number: int, walk: Walk, constraints: list[Constraint]) -> HopClauses:
        """Count the ways to take a hop: by a degree if possible, and otherwise by a loop."""
        if (ends := self._reusing_ends(number)) is None:
            count = self._count_matches([self._follow_hop(number, walk, constraints)])
            return _bind_count(f"n{number}", count)
        start = self.names[walk.start]
        sizes = [call("size", each) for each in self._neighbours(start, walk.direction)]
        reused = [node("choice", binary(self.names[end], "==", start), 1, 0) for end in ends]
        return _bind_count(f"n{number}", chain("-", [chain("+", sizes), *reused]))

    def _count_matches(self, hops: list[HopClauses]) -> Syntax:
        """The number of matches of these hops. If duplicates do not matter, it is 1 or 0."""
        clauses, multiplicity = _nest(hops)
        if self._segment.is_set:
            return node("choice", call("any", comprehension(1, clauses), "true"), 1, 0)
        return call("sum" if multiplicity else "size", comprehension(multiplicity or 1, clauses))

    def _reusing_ends(self, number: int) -> list[str] | None:
        """How a degree can count a hop, or None if it cannot.

        It can if the hop's only constraints are that it takes no earlier hop's edge. Then the
        count is the degree, less one for each of the returned vertices that is the hop's start.
        """
        *earlier, (last, constraints) = self._segment.walks[:number]
        hops, ends = {walk.hop.edge: walk.hop for walk, _ in earlier}, []
        if self._topology.has_loops and (constraints or last.direction == "either"):
            return None
        for each in constraints:
            hop = hops.pop(min(each.names - {last.hop.edge}, default=""), None)
            form = each.form
            if not (hop and isinstance(form, Comparison) and form.sign == "<>" and not form.keys):
                return None
            if not (hop.scope and hop.scope == last.hop.scope and last.hop.edge in each.names):
                return None
            if last.direction in OPPOSITE and hop.direction != "out":
                return None
            one_way = {"out": [hop.left], "in": [hop.right]}
            ends += one_way.get(last.direction, [hop.left, hop.right])
        return ends

    def _neighbours(self, vertex: str, direction: str) -> list[Syntax]:
        """The lists that together hold a vertex's neighbours in a direction."""
        if not self.directed or direction in OPPOSITE:
            return [member(vertex, direction if self.directed else "out")]
        incoming = member(vertex, "in")
        if direction == "either" and self._topology.has_loops:  # A self-loop is in `out` too.
            incoming = call("filter", incoming, binary("it", "!=", vertex))
        return [member(vertex, "out"), incoming]

    def _tests_of(self, constraint: Constraint) -> list[Syntax]:
        """The comparisons that together test a constraint."""
        if isinstance(form := constraint.form, Formula):
            return [form.write(self)]
        if isinstance(form, Comparison):
            left, right = (self.key(name, form.keys) for name in (form.left, form.right))
            return [binary(left, _FLASH_SIGNS.get(form.sign, form.sign), right)]
        assert isinstance(form, RangeTest)
        key = self.key(min(constraint.names), form.keys)
        low, high = f"low{len(self.properties)}", f"high{len(self.properties)}"
        self.tests.append((low, high, form))
        return [binary(key, "<=", high), binary(low, "<=", key)]

    def key(self, variable: str, keys: Any) -> Syntax:
        """A variable's key, as a property with a made-up name. Without keys, it is itself."""
        if keys is None:
            return self.names[variable]
        name = f"k{len(self.properties)}"
        self.properties[EDGE if variable in self.edges else VERTEX, name] = keys.array
        return member(self.names[variable], name)

    def number(self, value: Expression) -> Syntax:
        """A constant, as a parameter, so that another value compiles nothing."""
        self.numbers[name := f"c{len(self.numbers)}"] = value
        return name


def where(tests: list[Syntax]) -> list[Syntax]:
    """The clause `if a && b`, unless there are no tests."""
    return [node("condition", chain("&&", tests))] if tests else []


def _bind_count(name: str, count: Syntax) -> HopClauses:
    """`for name in [count] if name > 0`: a loop of one turn is how a comprehension binds a name."""
    clauses = [generator(name, node("list", count)), node("condition", binary(name, ">", 0))]
    return HopClauses(clauses, counter=name)


def _nest(hops: list[HopClauses]) -> tuple[list[Syntax], Syntax | None]:
    """The clauses of several hops, one inside another, and the product of their counts."""
    clauses = [clause for hop in hops for clause in hop.clauses]
    if clauses[0].data == "condition":  # A comprehension must start with a loop.
        clauses.insert(0, generator("once", node("list", 1)))
    counters = [hop.counter for hop in hops if hop.counter]
    return clauses, chain("*", counters) if counters else None
