"""A standing query, and the parts of it that the ordinary evaluator runs on a few edges."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.engine.base import Engine
from longtail.graph.diagnostics import Diagnostic
from longtail.graph.flash.graphs import ProgramGraph
from longtail.graph.flash.running import RunOptions
from longtail.graph.query import plan
from longtail.graph.query.access.view import ID, GraphView
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import holds
from longtail.graph.query.execute import mistyped, results
from longtail.graph.query.execute.executor import perform
from longtail.graph.query.match.formulas import operand_of
from longtail.graph.query.procedures.calling import result_columns
from longtail.graph.query.runner import Outcome, PreparedQuery
from longtail.graph.query.values.batches import RowBatch, stack
from longtail.graph.query.values.columns import ArrowColumn, Column, Elements, integers
from longtail.graph.query.values.objects import Domain, Edge, Vertex
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.graph.watching.keys import ELEMENT, time_order
from longtail.graph.watching.patterns import patterns_of
from longtail.graph.watching.tracing import IntegerUses, KeysByType, needs_whole_edges
from longtail.graph.watching.unrolling import Variant, variants_of
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs

#: The variable that holds a row's last edge.
_LAST = "the last edge"


class Candidates(NamedTuple):
    """What the kernels found for a variant, as arrays of shape (variables, matches)."""

    variant: Variant
    edges: Longs
    vertices: Longs


class StandingQuery(PreparedQuery):
    """A Cypher query that can be watched. Any other is refused when it is made.

    Attributes:
        variants: The patterns whose rows together are the query's.
        titles: The names of the result's columns.
        properties: The keys of the properties that it names.
        ordered: Those of them that it tests with `<` or its kin.
        needs_whole_edges: Whether it may read other properties of edges too.
    """

    def __init__(self, text: str, parameters: Mapping[str, Any], engine: Engine) -> None:
        super().__init__("cypher", text, parameters)
        self._returned = {name for _, name in self._plan.columns}
        try:
            patterns = patterns_of(self._plan)
            self.variants = [v for each in patterns for v in variants_of(each, self._returned)]
        except (Diagnostic, RecursionError) as error:
            raise self._for_user(error) from None
        self._options, self._suspects = RunOptions(engine), mistyped.comparisons_in(self._plan)
        self.parameters, self.titles = self._parameters, [title for title, _ in self._plan.columns]
        calls = [each for each in plan.walk(self._plan.steps) if isinstance(each, plan.Call)]
        self.properties = _keys_read(calls)
        self.ordered = {each.subject.key for each in self._suspects if each.is_ordered}
        sides = (e for each in calls if each.name in mistyped.ORDERS for e in each.arguments)
        self.ordered |= {ID for each in sides if isinstance(each, plan.Call) and each.name == "id"}
        self.needs_whole_edges = any(needs_whole_edges(e, self._returned) for e in self.variants)

    def integer_uses(self, keys: KeysByType) -> IntegerUses:
        return IntegerUses(self._plan.steps, self._parameters, keys)

    def read_of(self, domain: Domain) -> set[str]:
        """The properties that it reads of its patterns' own vertices, or of their edges."""
        found = set()
        for each in self.variants:
            names = each.vertices if domain is Vertex else [hop.edge for hop in each.hops]
            operands = filter(None, map(operand_of, plan.walk(each.steps)))
            found |= {key for name, key in operands if name in names}
        return found

    def compares(self, time: str) -> bool:
        """Whether a condition puts two edges in the order of a property."""
        return any(
            time_order(condition, time, [hop.edge for hop in each.hops])
            for each in self.variants
            for condition in each.conditions
        )

    def flags(
        self, conditions: Mapping[Domain, Sequence[plan.Expression]], graph: GraphSnapshot
    ) -> dict[Domain, Longs]:
        """For each element of a graph, a bit for each of its domain's conditions that may hold."""

        def flags_of(domain: Domain, context: QueryContext) -> Longs:
            count = context.graph.view.count(domain)
            rows = RowBatch(count, {ELEMENT: Elements(domain, np.arange(count))})
            found = np.zeros(count, np.int64)
            for bit, condition in enumerate(conditions[domain]):
                try:
                    found |= holds(condition, rows, context).astype(np.int64) << bit
                except Diagnostic:  # It is an error only if the element is in a match.
                    found |= 1 << bit
            return found

        return self._on(graph, lambda context: {e: flags_of(e, context) for e in conditions})

    def finish(self, found: Sequence[Candidates], graph: GraphSnapshot) -> pa.Table:
        """The rows for matches in a graph, in the order of their last edges."""

        def table_of(context: QueryContext) -> pa.Table:
            parts = (perform(each.variant.steps, _rows_of(each), context) for each in found)
            rows = stack([each.only({_LAST, *self._returned}) for each in parts])
            if rows.count and len(found) > 1:
                last = cast(ArrowColumn, rows[_LAST]).numbers()
                rows = rows.take(np.argsort(last, kind="stable"))
            return results.table_of(result_columns(self._plan, rows), context, is_plain=True)

        return self._on(graph, table_of)

    def _on(self, graph: GraphSnapshot, work: Callable[[QueryContext], Outcome]) -> Outcome:
        view = GraphView.of(ProgramGraph.of(graph))

        def checked(context: QueryContext) -> Outcome:
            mistyped.check_each(self._suspects, self._parameters, view)
            return work(context)

        return self._within(view, self._options, checked)

    def _shared_plan(self) -> plan.Query:
        """Its own plan. In a shared one, literals such as the 0 of `rs[0]` would be parameters."""
        return self._plan_of(self._text, self._parameters)


def _rows_of(found: Candidates) -> RowBatch:
    """The matches as rows, in an order that no batch, route or thread has a say in."""
    last = found.edges.max(axis=0)
    keys = {str(at): arrow.column(e) for at, e in enumerate([last, *found.edges, *found.vertices])}
    ordered = pc.sort_indices(pa.record_batch(keys), [(name, "ascending") for name in keys])
    order = arrow.numbers(ordered, np.int64)
    columns: dict[str, Column] = {_LAST: integers(last[order])}
    for hop, numbers in zip(found.variant.hops, found.edges, strict=True):
        columns[hop.edge] = Elements(Edge, numbers[order])
    for name, numbers in zip(found.variant.vertices, found.vertices, strict=True):
        columns[name] = Elements(Vertex, numbers[order])
    return RowBatch(len(order), columns)


def _keys_read(values: Sequence[plan.Expression]) -> set[Any]:
    """The keys of those values that are properties."""
    calls = (each for each in values if isinstance(each, plan.Call) and each.name == "property")
    return {key.value for each in calls if isinstance(key := each.arguments[1], plan.Literal)}
