"""Matching through an overlay: one hop at a time, in NumPy, with no index merged.

FLASH needs whole arrays, and making them after a write costs a pass over the graph. So on a graph
that has been written, a pattern first runs in these stages, whose cost follows the rows. Their
plans hold none of the graph's data, and so last from version to version. Once a pattern's work
passes what merging would cost, it goes to FLASH: the ski-rental rule.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from longtail.graph.query import plan
from longtail.graph.query.access.view import LABEL, GraphView
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.match.constraints import (
    Constraint,
    Lookup,
    alive,
    different_edges,
    labelled,
)
from longtail.graph.query.match.expansion import numbers_in
from longtail.graph.query.match.planner import OPPOSITE, Scan, Walk
from longtail.graph.query.match.scans import look_up, paired
from longtail.graph.query.match.stages import Stage, StageBuilder
from longtail.graph.query.plan import Call, Expression, Literal, Names, Variable
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.columns import Elements
from longtail.graph.query.values.grouping import merge_equal
from longtail.graph.query.values.objects import Domain, Edge, Vertex
from longtail.kernels.arrays import Longs

#: Up to so many rows, a stage is as quick here as in FLASH.
_FEW_ROWS = 1000
#: Merging costs about as much as making a row for one in so many vertices and edges.
_ELEMENTS_A_ROW = 8
_MOST_PLANS = 16
#: Tests of labels. In each, the element must have one of them.
_Labels = list[tuple[str, ...]]


class WorthMerging(Exception):
    """The pattern has so many rows that it should start again, in FLASH."""


def suits(step: plan.Match, context: QueryContext) -> bool:
    """Whether to match a pattern stepwise."""
    view, options = context.graph.view, context.options
    is_asked_for = options.compiled is not None or options.partitions is not None
    if not view.is_written or is_asked_for:
        return False
    return id(step) not in view.own and id(step) not in context.graph.own


@dataclass
class StepwiseStage:
    """A scan or a single hop, with the labels that its vertex and its edge must have."""

    #: The step of the query that it belongs to.
    step: plan.Match
    way: Scan | Walk
    vertex_labels: _Labels
    edge_labels: _Labels
    #: Of a look-up: the property, `id` for the id itself, or None for the vertex itself.
    subject: Expression | None = None
    #: Of a hop: whether the rows already have its end.
    is_joined: bool = False
    #: Of a scan: whether the evaluator has conditions to test on what it finds.
    is_checked: bool = False

    def run(
        self, rows: RowBatch, needed: Names, context: QueryContext, *, in_parts: bool
    ) -> RowBatch:
        """Extend the rows. Unless some matches are out already, `in_parts`, it may give up."""
        view, way = context.graph.view, self.way
        if isinstance(way, Walk):
            return self._follow(way, rows, needed, context, in_parts=in_parts)
        labels = self.vertex_labels
        if way.lookup:
            chosen, numbers = self._look_up(way.lookup, rows, context)
            if labels:
                passes = _have_labels(view, Vertex, numbers, labels)
                chosen, numbers = chosen[passes], numbers[passes]
            is_same = rows.count == len(chosen) == 1
            found = {way.vertex: Elements(Vertex, numbers)}
            return (rows if is_same else rows.take(chosen)).with_columns(found)
        if not labels:
            numbers = view.alive(Vertex)
        elif field := view.fields.get((Vertex, LABEL)):
            numbers = view.dead[Vertex].without(field.with_labels(labels[0]))
            numbers = (
                numbers[_have_labels(view, Vertex, numbers, labels[1:])] if labels[1:] else numbers
            )
        else:
            numbers = np.arange(0)
        if self.is_checked:
            self._charge(len(numbers) // 4, context, in_parts=in_parts)
        return paired(rows, way.vertex, numbers, needed, context)

    def _look_up(
        self, lookup: Lookup, rows: RowBatch, context: QueryContext
    ) -> tuple[Longs, Longs]:
        view = context.graph.view
        match self.subject:
            case Call("property", (_, Literal(key))):
                if (field := view.property(Vertex, key)) is None:
                    view.check_spelling(Vertex, key)
                    return np.arange(0), np.arange(0)
            case other:
                field = view.ids if isinstance(other, Call) else None
        return look_up(field, lookup, rows, context)

    def _follow(
        self, walk: Walk, rows: RowBatch, needed: Names, context: QueryContext, *, in_parts: bool
    ) -> RowBatch:
        view, direction = context.graph.view, walk.direction
        topology, starts = view.topology, numbers_in(rows, walk.start)
        wanted = numbers_in(rows, walk.end) if self.is_joined else None
        ways = [direction] if direction in OPPOSITE else list(OPPOSITE)
        if rows.count > 1:
            self._charge(rows.count, context, in_parts=in_parts)
            work = sum(topology.degree_sum(starts, way) for way in ways)
            if wanted is not None and work > _FEW_ROWS:  # Start from the end that has fewer edges.
                back = [OPPOSITE[way] for way in ways]
                if (other := sum(topology.degree_sum(wanted, way) for way in back)) < work:
                    starts, wanted, ways, work = wanted, starts, back, other
            self._charge(work, context, in_parts=in_parts)
            context.check_rows(work, rows)
        edges, chosen, ends = edges_at(view, starts, ways, are_loops_once=direction == "either")
        if wanted is not None:
            passes = ends == wanted[chosen]
            edges, chosen, ends = edges[passes], chosen[passes], ends[passes]
        for domain, labels in ((Edge, self.edge_labels), (Vertex, self.vertex_labels)):
            if labels and len(edges):
                passes = _have_labels(view, domain, edges if domain is Edge else ends, labels)
                edges, chosen, ends = edges[passes], chosen[passes], ends[passes]
        found = {walk.hop.edge: Elements(Edge, edges)} if walk.hop.edge in needed else {}
        if walk.end in needed and wanted is None:
            found[walk.end] = Elements(Vertex, ends)
        if not found and not rows.is_ordered:  # What nothing reads is only counted.
            return rows.scale_weights(np.bincount(chosen, minlength=rows.count))
        rows = rows.only(needed).take(chosen).with_columns(found)
        are_plain = all(type(each) is Elements for each in rows.columns.values())
        is_crowded = (
            rows.count > _FEW_ROWS and walk.start not in needed and walk.hop.edge not in needed
        )
        return merge_equal(rows) if is_crowded and are_plain and not rows.is_ordered else rows

    def _charge(self, work: int, context: QueryContext, *, in_parts: bool) -> None:
        """Count so many rows against what merging this version would cost.

        FLASH may give matches in another order, and a query must always give the same. So earlier
        queries count only if that order cannot show.
        """
        if work <= _FEW_ROWS:
            return
        step, view = self.step, context.graph.view
        is_unordered = not step.keep or (len(step.vertices) == 1 and not step.hops)
        account = view.own if is_unordered else context.graph.own
        key = "work" if is_unordered else ("work", id(step))
        account[key] = total = account.get(key, 0) + work
        if total * _ELEMENTS_A_ROW > view.count(Vertex) + view.count(Edge):
            # A pattern that would do the same work again goes straight to FLASH next time.
            is_constant = not (in_parts or step.reads or step.has(plan.Parameter))
            (view.own if is_constant else account)[id(step)] = step
            if not in_parts:
                raise WorthMerging


def edges_at(
    view: GraphView, starts: Longs, ways: list[str], *, are_loops_once: bool
) -> tuple[Longs, Longs, Longs]:
    """The edges at some vertices, each one's vertex by its position, and its other end."""
    parts = []
    for way in ways:
        edges, chosen = view.topology.edges_at(starts, way)
        parts.append((edges, chosen, view.ends(edges, int(way == "out")).astype(np.int64)))
    if len(parts) == 1:
        return parts[0]
    first, second = map(np.array, parts)
    both = np.hstack(
        [first, second[:, second[2] != starts[second[1]]] if are_loops_once else second]
    )
    edges, chosen, ends = both[:, np.argsort(both[1], kind="stable")]
    return edges, chosen, ends


def _have_labels(view: GraphView, domain: Domain, numbers: Longs, tests: _Labels) -> Any:
    """An index of the elements that pass all the tests: flags, or a slice if all pass."""
    if len(numbers) == 1 and (field := view.fields.get((domain, LABEL))):
        own = {*field.labels_of(numbers.item())}
        return slice(0 if any(map(own.isdisjoint, tests)) else 1)
    passes = view.has_labels(domain, numbers, tests[0])
    for labels in tests[1:]:
        passes &= view.has_labels(domain, numbers, labels)
    return passes


class StepwisePlans:
    """A pattern's stepwise stages, for each rough size of the input and of the graph."""

    def __init__(self, step: plan.Match, whole: plan.Match) -> None:
        #: `step` is `whole`, or one of the patterns into which that is unrolled.
        self.step, self._whole = step, whole
        self._plans: dict[Any, list[Stage]] = {}

    def stages(self, rows: RowBatch, context: QueryContext) -> list[Stage]:
        """The stages for these rows."""
        graph = context.graph
        sizes = rows.count.bit_length() // 3, *map(int.bit_length, graph.counts.values())
        key = *rows.columns, sizes
        if (stages := self._plans.get(key)) is None:
            if len(self._plans) >= _MOST_PLANS:
                self._plans = {}
            stages = self._plans[key] = _Builder(self.step, self._whole, rows, context).stages()
        return stages


class _Builder(StageBuilder):
    """Makes a stage of each move, with the look-up and the tests of labels that it can do."""

    def __init__(
        self, step: plan.Match, whole: plan.Match, rows: RowBatch, context: QueryContext
    ) -> None:
        self._whole, self._context, self._view = whole, context, context.graph.view
        #: By a constraint's `id`, its labels. By a look-up's, its constraint and its subject.
        self._labels: dict[int, tuple[str, ...]] = {}
        self._subjects: dict[int, tuple[Constraint, Expression]] = {}
        self._step, self._has_many_rows = step, rows.count > _FEW_ROWS // 10
        constraints = [
            *alive(step, context),
            *map(self._constraint, [*labelled(step), *step.conditions]),
            *different_edges(step.hops, apart=[], has_one_label=False),
        ]
        super().__init__(step, constraints, rows, context)

    def _constraint(self, condition: Expression) -> Constraint:
        names = condition.reads & self._step.names if condition.is_pure else self._step.names
        plain = Constraint(condition, names)
        match condition:
            case Call("has_label", (Variable(name), Literal(labels))) if names == {name}:
                found = plain._replace(share=self._share(name, tuple(labels)))
                self._labels[id(found)] = tuple(labels)
                return found
            case Call("=" | "IN" as sign, (left, right)) if condition.is_pure:
                ways = [(left, right), (right, left)][: 1 + (sign == "=")]
                pairs = [each for way in ways for each in self._lookups(*way, is_list=sign == "IN")]
                found = plain._replace(lookups=tuple(lookup for lookup, _ in pairs))
                self._subjects |= {id(lookup): (found, subject) for lookup, subject in pairs}
                return found
        return plain

    def _share(self, name: str, labels: tuple[str, ...]) -> float:
        """Estimate the share of elements that have a label. A rare one may yet become common."""
        field = self._view.fields.get((Vertex, LABEL))
        if name not in self._step.vertices or not field:
            return 0.5
        return min((len(field.with_labels(labels)) + _FEW_ROWS) / max(field.count, 1), 1)

    def _lookups(
        self, subject: Expression, value: Expression, *, is_list: bool
    ) -> Iterator[tuple[Lookup, Expression]]:
        """Yield `subject = value` as a way to find a vertex, if it is one."""
        match subject:
            case Call("property", (Variable(name), Literal(str(key)))):
                field = self._view.property(Vertex, key)
            case Variable(name) | Call("id", (Variable(name),)):
                field = None
            case _:
                return
        if name in self._step.vertices and name not in value.reads:
            # The planner wants only statistics, which the base has if it has most of the values.
            base: Any = field.base if field and 2 * field.base.size > field.count else None
            if field and not base and self._has_choice(name):
                base = field.merged
            yield Lookup(name, base, value, is_list), subject

    def _has_choice(self, name: str) -> bool:
        """Whether many rows look a vertex up by several properties: a poor choice is quadratic."""
        tests = [each for each in self._step.conditions if getattr(each, "name", "") == "="]
        return self._has_many_rows and sum(name in each.reads for each in tests) > 1

    def _labels_of(self, name: str) -> _Labels:
        """Take the pending tests of a variable's labels, the most selective first."""
        tests = [e for e in self._pending if id(e) in self._labels and e.names == {name}]
        return [self._labels[id(e)] for e in sorted(self._take(tests), key=lambda e: e.share)]

    def _start(self, scan: Scan) -> Any:
        self._take_move()
        stage = StepwiseStage(self._whole, scan, self._labels_of(scan.vertex), [])
        if scan.lookup:
            constraint, stage.subject = self._subjects[id(scan.lookup)]
            stage.way = scan._replace(lookup=scan.lookup._replace(field=None))
            self._take([constraint])
        stage.is_checked = bool(self._ready())
        return stage

    def _walks(self, walk: Walk) -> Any:
        is_joined = walk.end in self._known
        self._take_move()
        labels = [] if is_joined else self._labels_of(walk.end), self._labels_of(walk.hop.edge)
        return StepwiseStage(self._whole, walk, *labels, is_joined=is_joined)
