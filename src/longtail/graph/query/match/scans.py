"""Finding the vertices from which a pattern starts."""

import numpy as np

from longtail.graph.query.access.properties import Field
from longtail.graph.query.access.view import within
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import as_lists, evaluate
from longtail.graph.query.match.constraints import Lookup, RangeTest
from longtail.graph.query.match.stages import ScanStage
from longtail.graph.query.plan import Names
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.columns import Elements, column_of, materialize
from longtail.graph.query.values.grouping import Groups, first_rows
from longtail.graph.query.values.objects import Vertex
from longtail.kernels.arrays import Flags, Longs


def scan_vertices(
    stage: ScanStage, rows: RowBatch, needed: Names, context: QueryContext
) -> RowBatch:
    """Pair each row with each vertex that the stage finds."""
    if not (lookup := stage.scan.lookup):
        numbers = context.graph.view.dead[Vertex].without(_scan(stage.tests, context))
        return paired(rows, stage.scan.vertex, numbers, needed, context)
    chosen, numbers = look_up(lookup.field, lookup, rows, context)
    passes = _passes(numbers, stage.tests, context)
    found = {stage.scan.vertex: Elements(Vertex, numbers[passes])}
    return rows.take(chosen[passes]).with_columns(found)


def paired(
    rows: RowBatch, name: str, numbers: Longs, needed: Names, context: QueryContext
) -> RowBatch:
    """Pair each row with each of these vertices, as `name`. If that is not `needed`, just count."""
    if name not in needed:
        return rows.scale_weights(np.full(rows.count, len(numbers)))
    if rows.count == 1 and not rows.columns and rows.weights is None and rows.origins is None:
        # The start of a query, where there is nothing to pair them with.
        return RowBatch(len(numbers), {name: Elements(Vertex, numbers)}, is_ordered=rows.is_ordered)
    rows = context.repeat(rows, np.full(rows.count, len(numbers)))
    return rows.with_columns({name: Elements(Vertex, np.resize(numbers, rows.count))})


def _passes(numbers: Longs, tests: list[RangeTest], context: QueryContext) -> Flags:
    """For each of these vertices, whether it passes all the tests."""
    passes = np.ones(len(numbers), np.bool_)
    for test in tests:
        passes &= within(test.keys, context.ranges[test], numbers)
    return passes


def _scan(tests: list[RangeTest], context: QueryContext) -> Longs:
    """The vertices that pass all the tests. The first test, the most selective, sees them all."""
    if not tests:
        return context.graph.view.topology.every
    keys, (low, high) = tests[0].keys, context.ranges[tests[0]]
    if low == high:
        numbers = keys.holders(low, high)
    else:
        numbers = np.flatnonzero(within(keys, (low, high), ...))
    return numbers[_passes(numbers, tests[1:], context)] if tests[1:] else numbers


def look_up(
    field: Field | None, lookup: Lookup, rows: RowBatch, context: QueryContext
) -> tuple[Longs, Longs]:
    """The row numbers and the vertices of the pairs that meet a look-up's condition."""
    values, dead = evaluate(lookup.value, rows, context), context.graph.view.dead[Vertex]
    if field and rows.count == 1 and not lookup.is_list:
        numbers = dead.without(field.equal_to(values.values()[0]))
        return np.zeros(len(numbers), np.int64), numbers
    chosen = np.arange(rows.count)
    if lookup.is_list:
        lists = as_lists(values, context)
        values, chosen = lists.items, np.repeat(chosen, lists.lengths)
        firsts = first_rows([values], Groups(chosen, rows.count), len(chosen))
        values, chosen = values.take(firsts), chosen[firsts]
    if field:
        places, numbers = field.join(materialize(values), lambda n: context.check_rows(n, rows))
        chosen = chosen[places]
    else:
        if getattr(values, "domain", None) is not Vertex:
            values = column_of([v if isinstance(v, Vertex) else None for v in values.values()])
        known = np.flatnonzero(~values.nulls())
        chosen, numbers = chosen[known], getattr(values.take(known), "numbers", known)
    if not dead:
        return chosen, numbers
    is_alive = ~dead.among(numbers)
    return chosen[is_alive], numbers[is_alive]
