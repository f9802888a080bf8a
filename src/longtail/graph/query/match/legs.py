"""The moves of searches for paths, and the distances that guide them.

Searches from several sources run in step. A *place* is where one search stands:
`source * count + vertex`, with `count` vertices in the graph. So one array of places is the
frontier of all the searches.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.match.expansion import numbers_in
from longtail.graph.query.match.planner import OPPOSITE
from longtail.graph.query.match.stepwise import edges_at
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.columns import TYPED, Elements
from longtail.graph.query.values.grouping import distinct_numbers
from longtail.graph.query.values.objects import Edge, Vertex
from longtail.kernels.arrays import Longs, among

#: A variable that holds row numbers, as if they were vertices.
ROW = "row number"
#: The distance of a place that has not been reached. Lengths can be added to it without overflow.
FAR = 1 << 60
#: An edge's number has fewer bits than this.
EDGE_BITS = 32
#: From up to so many places, starting a FLASH program would take longer than its work.
_FEW_PLACES = 32


def repetition(hop: plan.Hop, *, is_backward: bool, has_edges: bool) -> plan.Match:
    """The pattern for one repetition of a hop. Without `has_edges`, it gives only distinct ends.

    It is matched like any other, so that labels and conditions work as usual.
    """
    if (key := (is_backward, has_edges)) not in hop.patterns:
        vertices, hops = hop.repeated.vertices, hop.repeated.hops
        start, end = (vertices[-1], vertices[0]) if is_backward else (vertices[0], vertices[-1])
        keep = frozenset([end, ROW, *(each.edge for each in hops)] if has_edges else [end])
        hop.patterns[key] = plan.Match(
            tuple(dict.fromkeys(vertices)), hops, hop.each, frozenset([start]), keep, not has_edges
        )
    return hop.patterns[key]


@dataclass(frozen=True)
class Leg:
    """A hop, which the searches from some sources follow one repetition at a time."""

    hop: plan.Hop
    #: Whether they go from its right end to its left.
    is_backward: bool
    #: A row for each search, from which the hop's conditions read other variables.
    sources: RowBatch
    context: QueryContext
    #: The edges that searches must not take, as ascending `source << EDGE_BITS | edge`.
    avoided: Longs | None = None
    #: The fewest and the most repetitions that conditions allow, besides the hop's own `lengths`.
    bounds: tuple[int, float] = (0, math.inf)

    @property
    def width(self) -> int:
        """The number of edges in a repetition."""
        return len(self.hop.repeated.hops)

    @property
    def least(self) -> int:
        return max(self.hop.lengths[0] if self.hop.lengths else 1, self.bounds[0])

    @property
    def most(self) -> float:
        most = self.hop.lengths[1] if self.hop.lengths else 1
        return self.bounds[1] if most is None else min(most, self.bounds[1])

    @property
    def count(self) -> int:
        return max(self.context.graph.view.topology.count, 1)

    def reversed(self) -> "Leg":
        return replace(self, is_backward=not self.is_backward)

    def neighbours(self, places: Longs) -> Longs:
        """The distinct places that one repetition leads to, ascending."""
        if self.avoided is None:
            found = self._match(places, has_edges=False)[1]
        else:
            _, edges, found = self.moves(places)
            taken = (found // self.count << EDGE_BITS)[:, None] | edges
            found = found[~among(taken.ravel(), self.avoided).reshape(taken.shape).any(axis=1)]
        return distinct_numbers(found, self.count * self.sources.count)

    def moves(self, places: Longs) -> tuple[Longs, Longs, Longs]:
        """For each way to take one repetition: which place it leaves, its edges, and its end.

        The edges are `(ways, width)`, in the order in which they are taken.
        """
        if self._is_plain(places):
            return self._plain_moves(places)
        found, reached = self._match(places, has_edges=True)
        edges = np.empty((found.count, self.width), np.int64)
        if not found.count:
            return reached, edges, reached
        for at, hop in enumerate(self.hop.repeated.hops[:: -1 if self.is_backward else 1]):
            edges[:, at] = numbers_in(found, hop.edge)
        return numbers_in(found, ROW), edges, reached

    def _is_plain(self, places: Longs) -> bool:
        """Whether to take a repetition without FLASH, unless its options are asked for."""
        options = self.context.options
        is_asked_for = options.compiled is not None or options.partitions is not None
        return len(places) <= _FEW_PLACES and not (self.hop.unit or self.hop.each or is_asked_for)

    def _plain_moves(self, places: Longs) -> tuple[Longs, Longs, Longs]:
        """The `moves` along an edge that has no conditions, read from the graph's lists."""
        view, direction, vertices = self.context.graph.view, self.hop.direction, places % self.count
        ways = list(OPPOSITE)
        if direction in OPPOSITE:
            ways = [OPPOSITE[direction] if self.is_backward else direction]
        edges, earlier, ends = edges_at(view, vertices, ways, are_loops_once=direction == "either")
        if self.hop.labels:
            passes = view.has_labels(Edge, edges, self.hop.labels)
            edges, earlier, ends = edges[passes], earlier[passes], ends[passes]
        return earlier, edges[:, None], (places - vertices)[earlier] + ends

    def _match(self, places: Longs, *, has_edges: bool) -> tuple[RowBatch, Longs]:
        """Match one repetition from each place. Return the matches, and the places they reach."""
        pattern = repetition(self.hop, is_backward=self.is_backward, has_edges=has_edges)
        (start,), end = pattern.bound, self.hop.repeated.vertices[0 if self.is_backward else -1]
        sources, vertices = np.divmod(places, count := self.count)
        columns = {start: Elements(Vertex, vertices)}
        if has_edges:
            columns[ROW] = Elements(Vertex, np.arange(len(places)))
        rows = RowBatch(len(places), columns, outer=self.sources, origins=sources)
        found = self.context.perform((pattern,), rows, self.context)
        if not found.count:
            return found, places[:0]
        return found, found.origins * count + numbers_in(found, end)  # type: ignore[operator]


class _Depths:
    """A map from places to distances, in sorted runs as in `VisitedSet`."""

    def __init__(self) -> None:
        self._runs: list[tuple[Longs, Longs]] = []

    def of(self, places: Longs) -> Longs:
        found = np.full(len(places), FAR)
        for keys, depths in self._runs:
            at = np.minimum(keys.searchsorted(places), len(keys) - 1)
            found = np.where(keys[at] == places, depths[at], found)
        return found

    def add(self, ascending: Longs, depth: int) -> None:
        """Add some places, none of which it has yet."""
        keys, depths = ascending, np.full(len(ascending), depth)
        while self._runs and len(self._runs[-1][0]) <= 2 * len(keys):
            older, earlier = self._runs.pop()
            order = np.argsort(keys := np.concatenate([older, keys]), kind="stable")
            keys, depths = keys[order], np.concatenate([earlier, depths])[order]
        self._runs.append((keys, depths))


#: A leg's number, and how many of its repetitions have been taken at least.
_State = tuple[int, int]


class Distances:
    """The fewest edges from some places along a chain of legs, found one level at a time.

    This is Dijkstra's algorithm on the product of the graph and the legs' automaton. Edges may
    repeat, and a leg of variable length may be taken too often, so a distance is a lower bound
    on the length of a real match. One that is unknown is above the `radius`.

    Attributes:
        radius: The distance up to which all are known.
    """

    def __init__(self, legs: Sequence[Leg], starts: Longs) -> None:
        self._legs, self.radius, self._size = legs, -1, 0
        self._longest = sum(leg.most * leg.width for leg in legs)
        self._known: dict[_State, _Depths] = defaultdict(_Depths)
        #: By distance and state, the places that are to be reached, and those to be left.
        self._waiting: dict[int, dict[_State, list[Longs]]] = defaultdict(lambda: defaultdict(list))
        self._frontier: dict[_State, Longs] = {}
        self._waiting[0][0, 0].append(starts)

    @property
    def is_complete(self) -> bool:
        """Whether no other place can be reached."""
        return not (self._waiting or self._frontier) or self.radius >= self._longest

    @property
    def frontier_size(self) -> int:
        return sum(map(len, self._frontier.values()))

    def of(self, leg: int, repetitions: int, places: Longs) -> Longs:
        """The distances of places in a leg, after at least so many repetitions, or else `FAR`."""
        return self._known[leg, repetitions].of(places)

    def grow(self) -> Longs:
        """Find the next level. Return its places at which the last leg may end, ascending."""
        for state, places in self._frontier.items():
            self._leave(state, places, self.radius)
        self.radius, self._frontier, ends = self.radius + 1, {}, np.arange(0)
        level = self._waiting[self.radius]
        while level:  # Moves that take no edge lead to later states of the same level.
            parts = level.pop(state := min(level))
            number, leg = state[0], self._legs[state[0]]
            places = distinct_numbers(np.concatenate(parts), leg.count * leg.sources.count)
            if not len(places := places[self._known[state].of(places) == FAR]):
                continue
            self._known[state].add(places, self.radius)
            self._size += 2 * TYPED * len(places)
            leg.context.check_size(self._size)
            if leg.width:  # It is left only by the next call, which may never come.
                self._frontier[state] = places
            else:
                self._leave(state, places, self.radius)
            if state[1] == leg.least and number + 1 < len(self._legs):
                level[number + 1, 0].append(places)
            elif state[1] == leg.least:
                ends = places
        del self._waiting[self.radius]
        return ends

    def _leave(self, state: _State, places: Longs, distance: int) -> None:
        """Take one repetition from these places."""
        (number, taken), leg = state, self._legs[state[0]]
        following = [taken] * (leg.most > leg.least) + [taken + 1] * (taken < leg.least)
        if following and len(reached := leg.neighbours(places)):
            for each in following:
                self._waiting[distance + leg.width][number, each].append(reached)
