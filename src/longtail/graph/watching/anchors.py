"""The searches for a pattern's matches, each of which starts from new edges as one hop, its anchor.

The matcher's planner orders the other hops, and its loops follow them. For the ring
`(a)-[e]->(b)-[f]->(c)-[g]->(a)` with the anchor `g`, the program is about

    A.list([(id.order, v1, v0, ...) for v0 in [id.source] for v1 in [id.target]
            for v2 via e2 in v1.out if e2.order < id.order && id.oldest <= e2.order
            for v3 via e3 in v2.out if v3 == v0 && ...])
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from longtail.graph.diagnostics import Syntax
from longtail.graph.flash.syntax import binary, call, comprehension, generator, member, node
from longtail.graph.query import plan
from longtail.graph.query.match.constraints import Comparison, Constraint
from longtail.graph.query.match.formulas import Formula
from longtail.graph.query.match.loops import HopClauses, Segment, SegmentLoops, where
from longtail.graph.query.match.planner import Move, Statistics, Walk, ranked_orders
from longtail.graph.query.plan import Hop
from longtail.graph.watching.keys import ORDER, Keys, time_order
from longtail.graph.watching.unrolling import Variant

#: A key of a new edge: the least ORDER of the edges that can be within its window.
OLDEST = "oldest"
#: Plans are made before there is a graph to measure. Each edge then chooses between the best two.
_USUAL_GRAPH = Statistics(vertices=1_000_000, degree=5, skew=lambda: 4)
#: A second plan is worth compiling if it is expected to cost less than so many times the first.
_CLOSE_COST = 4


class Route(NamedTuple):
    """One order in which to find the rest of a match."""

    #: A program that lists the variant's edges, by their ORDER, and then its vertices.
    tree: Syntax
    numbers: dict[str, plan.Expression]
    cost: float
    #: The hop that it takes first, if that leads from an end of the anchor to a new vertex.
    first: Walk | None


class Anchor(NamedTuple):
    """A hop as the last edge of a match, with the routes from it."""

    hop: Hop
    routes: list[Route]


def is_undirected(variant: Variant) -> bool:
    """Whether its programs take the queues `any` for their lists, rather than `out` and `in`."""
    return all(hop.direction == "either" for hop in variant.hops)


def anchors_of(variant: Variant, keys: Keys, *, ascending: str | None) -> Iterator[Anchor]:
    """Yield the hops that can be a match's last edge.

    Args:
        ascending: A property whose values ascend as the edges arrive, if there is one.
    """
    edges = [hop.edge for hop in variant.hops]
    orders = [time_order(each, ascending, edges) for each in variant.conditions]
    pairs = [each for each in orders if each]
    common = [*keys.constraints(variant), *(_compare(one, "<", other) for one, other in pairs)]
    for one, other in itertools.combinations(variant.hops, 2):
        common += [_compare(one.edge, "<>", other.edge)] * (one.scope == other.scope)
    for at, hop in enumerate(variant.hops):
        if all(hop.edge != earlier for earlier, _ in pairs):
            yield Anchor(hop, _routes(variant, hop, [*common, *_older(variant.hops, at)]))


def _compare(one: str, sign: str, other: str) -> Constraint:
    order: Any = ORDER
    return Constraint(plan.TRUE, frozenset([one, other]), Comparison(one, sign, other, order))


def _older(hops: tuple[Hop, ...], at: int) -> Iterator[Constraint]:
    """Yield the constraints that put the other hops' edges in the window of hop number `at`.

    Hops of two MATCH clauses may both be the last edge. The match then belongs to the first.
    """
    anchor = hops[at].edge

    def is_recent(edge: str) -> Formula:
        return Formula(lambda read: binary(read.key(anchor, OLDEST), "<=", read.key(edge, ORDER)))

    for number, hop in enumerate(hops):
        if number != at:
            yield _compare(hop.edge, "<" if number < at else "<=", anchor)
            yield Constraint(plan.TRUE, frozenset([anchor, hop.edge]), is_recent(hop.edge), share=1)


def _routes(variant: Variant, anchor: Hop, constraints: list[Constraint]) -> list[Route]:
    """The best route, and perhaps one that starts elsewhere, for edges whose ends suit that."""
    others = tuple(hop for hop in variant.hops if hop is not anchor)
    known = frozenset([anchor.left, anchor.edge, anchor.right])
    rest = plan.Match(tuple(variant.vertices), others, (), known)
    orders = ranked_orders(rest, constraints, 1, _USUAL_GRAPH, goes_deep=True) or [(1.0, [])]

    def first_of(moves: list[Move]) -> Walk | None:
        way = moves[0].way if moves else None
        return way if isinstance(way, Walk) and way.end not in known else None

    (least, best), *worse = orders
    close = [e for e in worse if first_of(best) and first_of(e[1]) and e[0] < _CLOSE_COST * least]
    routes = []
    for cost, moves in [orders[0], *close[:1]]:
        loops = _AnchoredLoops(_segment(variant, anchor, moves, constraints), _AnyEdges())
        edges = [loops.key(hop.edge, ORDER) for hop in variant.hops]
        found = node("tuple", *edges, *(loops.names[name] for name in variant.vertices))
        listed = call(member("A", "list"), comprehension(found, loops.clauses))
        tree = node("program", node("return", listed))
        routes.append(Route(tree, loops.numbers, cost, first_of(moves)))
    return routes


def _segment(
    variant: Variant, anchor: Hop, moves: list[Move], constraints: list[Constraint]
) -> Segment:
    """All the hops as one segment, with each constraint at the first that knows its variables."""
    segment = Segment(anchor.edge, outputs=[*(hop.edge for hop in variant.hops), *variant.vertices])
    known: list[str] = []
    for walk in [Walk(anchor, is_backward=False), *(e.way for e in moves if type(e.way) is Walk)]:
        # A cycle closes towards the vertex that changes least often, whose marks then last.
        is_closing = walk.start in known and walk.end in known[known.index(walk.start) :]
        turned = walk._replace(is_backward=not walk.is_backward) if is_closing else walk
        known += [walk.start, walk.end, walk.hop.edge]
        segment.walks.append((turned, [each for each in constraints if each.names <= {*known}]))
        constraints = [each for each in constraints if not each.names <= {*known}]
    return segment


class _AnyEdges:
    """The shape of a stream, in which any edge may yet come."""

    has_loops = True

    def has_parallel_edges(self, *, directed: bool) -> bool:
        return True


class _AnchoredLoops(SegmentLoops):
    """The loops of a segment whose seed is its first edge, and whose keys are the window's."""

    def _follow_hop(self, number: int, walk: Walk, constraints: list[Constraint]) -> HopClauses:
        if number == 1:
            self.names |= {walk.end: "v1", walk.start: "v0"}
            ends = [generator(f"v{at}", node("list", member("id", end))) for at, end in _ENDS]
            tests = [binary("v0", "==", "v1")] * (walk.start == walk.end)
            tests += [test for each in constraints for test in self._tests_of(each)]
            return HopClauses([*ends, *where(tests)])
        scan = []
        if walk.start not in self.names:  # This part of the pattern does not touch the others.
            index, self.names[walk.start] = f"i{number}", f"s{number}"
            scan.append(generator(index, call("range", "vertices")))
            scan.append(generator(f"s{number}", node("list", call("vertex_at", index))))
        return HopClauses([*scan, *super()._follow_hop(number, walk, constraints).clauses])

    def key(self, variable: str, keys: Any) -> Syntax:
        """The window names its keys itself. Those of vertices have a `v` in front."""
        if keys is None:
            return self.names[variable]
        return member(self.names[variable], keys if variable in self.edges else f"v{keys}")


_ENDS = ((0, "source"), (1, "target"))
