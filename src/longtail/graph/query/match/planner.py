"""The cost-based planner, which chooses the order in which a pattern's vertices are found.

The cost of an order is the estimated number of rows on the way, from the graph's degrees and the
constraints' selectivities. The planner tries the most promising first moves, completes each
greedily, and keeps the cheapest.
"""

import math
from collections.abc import Callable, Iterator, Sequence, Set
from typing import NamedTuple

from longtail.graph.query import plan
from longtail.graph.query.access.view import GraphView
from longtail.graph.query.match.constraints import Constraint, Lookup, RangeTest
from longtail.graph.query.match.formulas import Formula
from longtail.graph.query.values.objects import Edge

OPPOSITE = {"out": "in", "in": "out"}
#: How many first moves are tried.
_STARTS = 8


class Scan(NamedTuple):
    """A move that finds a vertex without following an edge: by a look-up, or among all vertices."""

    vertex: str
    lookup: Lookup | None = None


class Walk(NamedTuple):
    """A move that follows a hop from the end that is known, which is its right if `is_backward`."""

    hop: plan.Hop
    is_backward: bool

    @property
    def start(self) -> str:
        return self.hop.right if self.is_backward else self.hop.left

    @property
    def end(self) -> str:
        return self.hop.left if self.is_backward else self.hop.right

    @property
    def direction(self) -> str:
        way = self.hop.direction
        return OPPOSITE.get(way, way) if self.is_backward else way


class Move(NamedTuple):
    """A scan or a walk, at its place in the order."""

    way: Scan | Walk
    #: How many rows are expected after it.
    size: float


class Statistics(NamedTuple):
    """What the planner knows of a graph."""

    vertices: int
    #: The edges for each vertex.
    degree: float
    #: Gives the mean degree at the end of a random edge, over that of a random vertex.
    skew: Callable[[], float]


def choose_order(
    step: plan.Match, constraints: list[Constraint], count: int, view: GraphView
) -> list[Move]:
    """The cheapest order of moves that matches the pattern for `count` incoming rows."""
    vertices = max(view.topology.count, 1)
    graph = Statistics(vertices, view.count(Edge) / vertices, lambda: view.topology.degree_skew)
    orders = ranked_orders(step, constraints, count, graph)
    return orders[0][1] if orders else []


def ranked_orders(
    step: plan.Match,
    constraints: list[Constraint],
    count: int,
    graph: Statistics,
    *,
    goes_deep: bool = False,
) -> list[tuple[float, list[Move]]]:
    """The cost and the order for each promising first move, the cheapest first.

    With `goes_deep`, the incoming rows hold the ends of an edge. Between moves that seem as good,
    an order then walks on from where it just arrived. So a cycle closes at one of those ends, whose
    neighbours can stay marked.
    """
    planner = _Planner(step, constraints, graph, goes_deep=goes_deep)
    firsts = sorted(planner.options(step.bound, step.hops, set()), key=lambda each: each[1])
    tries = [planner.greedy(first, count) for first in firsts[:_STARTS]]
    return sorted(tries, key=lambda each: each[0])


class _Planner:
    """The estimates for one pattern on one graph."""

    def __init__(
        self, step: plan.Match, constraints: list[Constraint], graph: Statistics, *, goes_deep: bool
    ) -> None:
        self._step, self._goes_deep = step, goes_deep
        self._count, self._degree, self._skew = graph
        #: The formulas over several variables, which prune as soon as the last of those is known.
        self._joint = [e for e in constraints if isinstance(e.form, Formula) and len(e.names) > 1]
        #: By variable, the share of elements that meet the constraints on it alone.
        self._shares = dict.fromkeys(step.names | step.bound, 1.0)
        self._lookups: list[Lookup] = []
        #: The variables that must be listed, and cannot just be counted.
        self._read = step.keep.union(*(each.names for each in constraints if len(each.names) > 1))
        for each in constraints:
            if len(each.names) == 1:
                self._shares[min(each.names)] *= each.share
            if not isinstance(each.form, RangeTest):
                self._lookups += each.lookups

    def greedy(self, first: tuple[Scan | Walk, float], count: int) -> tuple[float, list[Move]]:
        """Complete an order by always taking the move that leaves fewest rows. Give its cost."""
        known, hops, reached = set(self._step.bound), list(self._step.hops), set[str]()
        reached |= known if self._goes_deep else set()
        moves, size, cost = [], float(max(count, 1)), 0.0
        choice: tuple[Scan | Walk, float] | None = first
        while choice:
            way, factor = choice
            if isinstance(way, Walk):
                hops.remove(way.hop)
                others = {name for hop in hops for name in (hop.left, hop.right)}
                is_read = {way.end, way.hop.edge} & (self._read | others | known)
                is_leaf = not is_read and not way.hop.lengths
                # A leaf without constraints is counted by a degree, with no loop over its edges.
                is_free = is_leaf and self._shares[way.end] * self._shares[way.hop.edge] == 1
                cost += size * (1 if way.end in known or is_free else self._fan_out(way, reached))
                factor = min(factor, 1) if is_leaf else factor  # It is counted, and not listed.
                known |= {way.end, way.hop.edge}
                reached |= {way.start, way.end}
            else:
                known.add(way.vertex)
            size = min(size * factor, 1e100)
            cost += size
            moves.append(Move(way, size))
            options = list(self.options(known, hops, reached))
            if self._goes_deep and isinstance(way, Walk):
                options.sort(key=lambda each: getattr(each[0], "start", None) != way.end)
            choice = min(options, key=lambda each: each[1], default=None)
        return cost, moves

    def options(
        self, known: Set[str], hops: Sequence[plan.Hop], reached: set[str]
    ) -> Iterator[tuple[Scan | Walk, float]]:
        """Yield each possible next move, with the factor by which it multiplies the rows.

        Args:
            known: The variables that have been found.
            hops: The hops that are still to be followed.
            reached: The vertices at the ends of the hops that have been followed.
        """
        for hop in hops:
            if any((each.reads & self._step.names) - {hop.edge} - known for each in hop.each):
                continue
            for walk in (Walk(hop, is_backward=False), Walk(hop, is_backward=True)):
                if walk.start in known:
                    share = 1 / self._count if walk.end in known else self._shares[walk.end]
                    is_open = hop.lengths and walk.end not in known
                    factor = self._fan_out(walk, reached) * self._shares[hop.edge]
                    factor *= self._pruning(known, {walk.end, hop.edge})
                    yield walk, factor if is_open else factor * share
        for vertex in self._step.vertices:
            if vertex not in known:
                yield Scan(vertex), self._count * self._shares[vertex]
        for lookup in self._lookups:
            if lookup.vertex not in known and (lookup.value.reads & self._step.names) <= known:
                keys = lookup.field and lookup.field.keys
                each = keys.equality_share * self._count if keys else 1
                # A list is guessed to have four items, and a look-up always beats a scan.
                size = min(each * (4 if lookup.is_list else 1), self._count / 4)
                yield Scan(lookup.vertex, lookup), size * min(self._shares[lookup.vertex], 0.99)

    def _pruning(self, known: Set[str], new: set[str]) -> float:
        """The share of rows that pass the formulas which some new variables complete."""
        ready = (each for each in self._joint if set() < each.names - known <= new)
        return math.prod(each.share for each in ready)

    def _fan_out(self, walk: Walk, reached: set[str]) -> float:
        """Estimate how many edges, or paths, a walk finds from one vertex."""
        degree = self._degree * (1 if walk.direction in OPPOSITE else 2)
        if walk.hop.lengths:
            return min(math.pow(degree + 1, min(walk.hop.lengths[1] or 8, 8)), self._count)
        # A vertex that was reached by an edge is more likely to have many.
        return degree * (self._skew() if walk.start in reached else 1)
