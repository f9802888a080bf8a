"""Cutting a pattern's moves into stages.

Consecutive walks share one FLASH program, a *segment*, for as long as that pays. A segment ends
where the evaluator has a condition to test, or where many rows reach the same vertices, and are
better merged before they go on. Each constraint is tested at the first stage that knows its
variables.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.match.constraints import Constraint, RangeTest
from longtail.graph.query.match.loops import Segment
from longtail.graph.query.match.planner import Move, Scan, Walk, choose_order
from longtail.graph.query.match.programs import SegmentProgram
from longtail.graph.query.plan import Names
from longtail.graph.query.values.batches import RowBatch

#: The most hops in a program, and the most if only a few rows are wanted.
_MOST_HOPS, _FEW_HOPS = 4, 1
#: Rows are worth merging if there are this many, and at least this share of the number of vertices.
_MANY_ROWS, _CROWDED = 1000, 0.25


class ScanStage(NamedTuple):
    """Find a vertex that passes the tests, of which the most selective comes first."""

    scan: Scan
    tests: list[RangeTest]


class ExpandStage(NamedTuple):
    """Follow some single edges, by a FLASH program.

    For one hop between two known vertices, `mirror` follows it from the other end. Whichever end
    has fewer distinct vertices is used.
    """

    program: SegmentProgram
    mirror: SegmentProgram | None


class PathStage(NamedTuple):
    """Follow a hop of variable length."""

    walk: Walk
    #: Whether the rows already have the path's end.
    is_joined: bool
    #: Whether anything reads the list of its edges.
    is_listed: bool
    #: Whether duplicate rows make no difference.
    is_set: bool
    #: Whether its two ends are known to differ.
    is_open: bool


class Stage(NamedTuple):
    """An action that extends the rows, and the conditions that the evaluator then tests."""

    action: ScanStage | ExpandStage | PathStage | None
    checks: list[Constraint]
    #: The variables that are needed before the checks, and those needed after them.
    before: Names
    after: Names


def unroll(step: plan.Match) -> list[plan.Match]:
    """Replace a short hop of variable length by one pattern for each length.

        (a)-[*1..2]->(b)    =>    (a)-->(b)    and    (a)-->()-->(b)

    It is left alone if its edges are read or tested, or if a breadth-first search will do.
    """
    read = step.keep.union(*(each.reads for each in step.conditions))
    for at, hop in enumerate(step.hops):
        if not hop.lengths or hop.each or hop.shortest or hop.unit or hop.edge in read:
            continue
        least, most = hop.lengths
        is_alone = sum(each.scope == hop.scope for each in step.hops) == 1
        is_reachability = step.is_set and least < 2 and is_alone
        if most is not None and least <= most <= _MOST_HOPS and not is_reachability:
            return [_unroll_hop(step, at, length) for length in range(least, most + 1)]
    return [step]


def _unroll_hop(step: plan.Match, at: int, length: int) -> plan.Match:
    """The pattern with its hop number `at` replaced by `length` single edges."""
    hop = step.hops[at]
    ends = [hop.left, *(f"{hop.edge} vertex {each}" for each in range(1, length)), hop.right]
    hops = [
        plan.hop_from(start, f"{hop.edge} {number}", end, hop.direction, hop.labels, hop.scope)
        for number, (start, end) in enumerate(pairwise(ends) if length else (), 1)
    ]
    same = () if length else (plan.call("=", *map(plan.Variable, ends)),)
    return replace(
        step,
        vertices=(*step.vertices, *ends[1:-1]),
        hops=(*step.hops[:at], *hops, *step.hops[at + 1 :]),
        conditions=step.conditions + same,
    )


def stages_of(
    step: plan.Match, constraints: list[Constraint], rows: RowBatch, context: QueryContext
) -> list[Stage]:
    """Plan a pattern for rows like these."""
    return StageBuilder(step, constraints, rows, context).stages()


class StageBuilder:
    """Consumes the planner's moves in order, and the pending constraints as they get ready."""

    def __init__(
        self, step: plan.Match, constraints: list[Constraint], rows: RowBatch, context: QueryContext
    ) -> None:
        self._step, self._pending, self._is_ordered = step, constraints, rows.is_ordered
        self._moves = choose_order(step, constraints, rows.count, context.graph.view)
        self._known = {*step.bound, *rows.columns}
        self._may_merge = rows.origin_count == 1 and not rows.is_ordered
        self._topology = context.graph.view.topology
        self._many = max(_MANY_ROWS, _CROWDED * self._topology.count)

    def stages(self) -> list[Stage]:
        stages = [first] if (first := self._stage(None)).checks or not self._moves else []
        while self._moves:
            way = self._moves[0].way
            if isinstance(way, Scan):
                stages.append(self._stage(self._start(way)))
            else:
                action = self._paths(way) if way.hop.lengths else self._walks(way)
                stages.append(self._stage(action))
        return stages

    def _stage(self, action: ScanStage | ExpandStage | PathStage | None) -> Stage:
        before = self._needed()
        return Stage(action, self._take(self._ready()), before, self._needed())

    def _needed(self) -> Names:
        """The variables that the remaining moves and constraints, or later steps, read."""
        later = [each.condition.reads | each.names for each in self._pending]
        for way, _ in self._moves:
            if isinstance(way, Walk):
                later += [frozenset([way.start, way.end]), *(each.reads for each in way.hop.each)]
        return self._step.keep.union(*later)

    def _ready(self) -> list[Constraint]:
        """The pending constraints whose variables are all known."""
        return [each for each in self._pending if each.names <= self._known]

    def _take(self, some: list[Constraint]) -> list[Constraint]:
        """Remove these constraints from the pending ones, and return them."""
        taken = set(map(id, some))
        self._pending = [each for each in self._pending if id(each) not in taken]
        return some

    def _take_move(self) -> Move:
        way = self._moves[0].way
        self._known |= {way.vertex} if isinstance(way, Scan) else {way.end, way.hop.edge}
        return self._moves.pop(0)

    def _start(self, scan: Scan) -> ScanStage:
        self._take_move()
        tested = [each for each in self._ready() if isinstance(each.form, RangeTest)]
        tested.sort(key=lambda each: each.share)
        return ScanStage(scan, [each.form for each in self._take(tested)])  # type: ignore[misc]

    def _paths(self, walk: Walk) -> PathStage:
        is_joined = walk.end in self._known
        ends = [plan.Variable(walk.start), plan.Variable(walk.end)]
        is_open = any(plan.call("<>", *way) in self._step.conditions for way in (ends, ends[::-1]))
        self._take_move()
        is_listed = walk.hop.edge in self._needed()
        return PathStage(walk, is_joined, is_listed, self._step.is_set, is_open)

    def _walks(self, walk: Walk) -> ExpandStage:
        segment, mirror = self._segment(walk), None
        if segment.is_joined and len(segment.walks) == 1:
            walks = [(walk._replace(is_backward=not walk.is_backward), segment.walks[0][1])]
            outputs = [walk.start, *segment.outputs[1:]]
            mirrored = replace(segment, seed=walk.end, walks=walks, outputs=outputs)
            mirror = SegmentProgram(mirrored, self._topology)
        return ExpandStage(SegmentProgram(segment, self._topology), mirror)

    def _segment(self, walk: Walk) -> Segment:
        """Take the walks that belong in one program, and choose how it merges its matches."""
        segment, own = Segment(walk.start, is_set=self._step.is_set), [walk.start]
        outside = self._known - {walk.start}
        while True:
            segment.is_joined = walk.end in outside
            own += [name for name in (walk.end, walk.hop.edge) if name not in own]
            size = self._take_move().size
            inside = [each for each in self._ready() if each.form and each.names <= {*own}]
            segment.walks.append((walk, self._take(inside)))
            # `own` are the variables that the program knows, and `live` those still read later.
            live = (self._needed() | ({walk.end} if segment.is_joined else set())) & self._known
            is_merged = self._may_merge and live == {walk.end} != {own[0]} and not segment.is_joined
            following = self._following(segment, own, is_crowded=is_merged and size > self._many)
            if following is None:
                break
            walk = following
        segment.outputs = [name for name in own[1:] if name in live]
        is_one = len(segment.outputs) == 1 and segment.outputs[0] in self._step.vertices
        is_alone = self._may_merge and live == {*segment.outputs} and not segment.is_joined
        if is_alone and (not live or (is_one and size > self._many)):
            segment.mode = "push" if live else "total"
        elif is_one and not self._is_ordered and segment.outputs[0] != segment.walks[0][0].end:
            segment.mode = "tally"
        return segment

    def _following(self, segment: Segment, own: list[str], *, is_crowded: bool) -> Walk | None:
        """The next hop, if it belongs in the same program."""
        walk = self._moves[0].way if self._moves else None
        most = _FEW_HOPS if self._step.most else _MOST_HOPS
        if not isinstance(walk, Walk) or walk.hop.lengths or walk.start not in own:
            return None
        is_full = len(segment.walks) >= most and walk.end not in own  # It may still close a cycle.
        if segment.is_joined or self._ready() or is_full:
            return None
        # A last hop that is only counted costs a degree, which is less than merging would.
        is_degree = len(self._moves) == 1 and not self._pending and not self._step.keep
        is_long = len(segment.walks) >= 2 * _MOST_HOPS
        return None if is_long or (is_crowded and not is_degree) else walk
