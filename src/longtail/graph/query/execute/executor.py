"""The executor, which runs a plan one step at a time, each on a whole batch of rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from longtail.errors import TooLargeError
from longtail.graph.diagnostics import Diagnostic
from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import (
    as_lists,
    constant,
    evaluate,
    evaluate_fold,
    holds,
    row_limit,
)
from longtail.graph.query.execute import writes
from longtail.graph.query.execute.loops import run_loop
from longtail.graph.query.execute.streams import run_stream
from longtail.graph.query.match.matcher import match_pattern
from longtail.graph.query.match.shortest import match_shortest
from longtail.graph.query.plan.streaming import Stream
from longtail.graph.query.procedures.calling import invoke
from longtail.graph.query.values.batches import RowBatch, join_outer, stack
from longtail.graph.query.values.columns import Column, Elements
from longtail.graph.query.values.grouping import (
    Groups,
    first_rows,
    group_by,
    origin_groups,
    slice_rows,
    sort_order,
)
from longtail.graph.query.values.objects import STRICT, Edge, Element, EvaluationError, key_of
from longtail.graph.query.values.seen import VisitedSet

#: A key in a loop's visited set is one integer: 29 bits for the outer row, and 34 for the value.
_MOST_LOOPS = 1 << 29


def perform(steps: plan.Steps, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Run the steps in order, starting from these rows."""
    for step in steps:
        if type(step) is plan.Keep:
            rows = rows.only(step.names)
            continue
        if step.sees_each_row and not isinstance(step, plan.Remember | plan.Union | plan.Repeat):
            # The step's effect must happen once for each of the rows that a weight stands for.
            rows = context.expand_weights(rows)
        try:
            rows = _run_step(step, rows, context)
        except EvaluationError as error:
            raise Diagnostic(getattr(step, "at", plan.START), str(error), error.kind) from None
    return rows


def _run_step(step: plan.PlanStep, rows: RowBatch, context: QueryContext) -> RowBatch:
    match step:
        case plan.Match():
            return match_pattern(step, rows, context)
        case plan.Shortest():
            return match_shortest(step, rows, context)
        case plan.Let(values):
            return rows.with_columns({k: evaluate(value, rows, context) for k, value in values})
        case plan.Filter(condition):
            return rows.where(holds(condition, rows, context))
        case plan.Unwind(name, source):
            lists = as_lists(evaluate(source, rows, context), context)
            return context.repeat(rows, lists.lengths).with_columns({name: lists.items})
        case plan.Aggregate():
            return _aggregate(step, rows, context)
        case plan.Distinct():
            return _distinct(step, rows, context)
        case plan.Order(keys, most):
            columns = [(_sort_key(key, rows, context), descends) for key, descends in keys]
            order = sort_order(columns, context.ranks, most=row_limit(most, rows, context))
            return replace(rows.take(order), is_ordered=True)
        case plan.Slice(skip, limit, is_from_end):
            bounds = _slice_bound(skip, context), _slice_bound(limit, context) if limit else None
            return slice_rows(rows, *bounds, is_from_end=is_from_end)
        case plan.Union():
            return _union(step, rows, context)
        case plan.Apply():
            return _apply(step, rows, context)
        case plan.Repeat():
            return run_loop(step, rows, context)
        case Stream():
            return run_stream(step, rows, context)
        case plan.Attempt():
            from longtail.graph.query.execute.attempts import attempt

            return attempt(step, rows, context)
        case plan.Invoke():
            return invoke(step, rows, context)
        case plan.Remember(key, names):
            context.remember(key, RowBatch(rows.count, {k: rows[k] for k in names}, rows.weights))
            return rows
    return writes.write(step, rows, context)


def _sort_key(key: plan.Expression, rows: RowBatch, context: QueryContext) -> Column:
    """A key's values. Vertices sort by id, which their numbers no longer follow after a write."""
    column = evaluate(key, rows, context)
    if isinstance(column, Elements) and column.domain is not Edge:
        ids = context.graph.view.ids
        return column if ids.is_ascending else ids.take(column.numbers)
    return column


def _slice_bound(expression: plan.Expression, context: QueryContext) -> int:
    """The value of a SKIP or a LIMIT."""
    if type(number := constant(expression, context)) is not int or number < 0:
        message = f"a number of rows must be an integer of at least 0, not {number!r}."
        raise EvaluationError(message, "SyntaxError")
    return number


def _aggregate(step: plan.Aggregate, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Group the rows. The result is `heads`, which has each group's keys, with the folds added."""
    groups, heads = origin_groups(rows), rows.outer.inner() if rows.outer else RowBatch()
    if step.keys:
        keys = [rows[key] for key in step.keys]
        groups, firsts = group_by(keys, groups, rows.count, context.equivalence)
        heads = rows.only(step.keys).unweighted()
        heads = heads if len(firsts) == rows.count else heads.take(firsts)
    if step.within:
        # Each group becomes an outer row, so that the steps treat the groups apart.
        rows = replace(rows, outer=heads, origins=groups.numbers(rows.count))
        rows = perform(step.within, rows, context)
        groups = Groups(rows.origins, heads.count)
    folds = {name: evaluate_fold(fold, rows, groups, context) for name, fold in step.folds}
    return heads.with_columns(folds)


def _distinct(step: plan.Distinct, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Keep the first row with each key, for each outer row apart."""
    columns = [evaluate(key, rows, context) for key in step.keys]
    firsts = first_rows(columns, origin_groups(rows), rows.count, context.equivalence)
    if len(firsts) < rows.count:
        rows, columns = rows.take(firsts), [each.take(firsts) for each in columns if step.memory]
    rows = rows.unweighted()
    if step.memory is None:
        return rows
    if rows.origin_count > _MOST_LOOPS:
        raise TooLargeError(
            f"At most {_MOST_LOOPS:,} traversers can each have a loop with dedup()."
        )
    if step.memory not in context.seen:
        context.seen[step.memory] = VisitedSet(2 * max(context.graph.counts.values()) + 2), {}
    (seen, codes), only = context.seen[step.memory], columns[0]
    if len(columns) == 1 and isinstance(only, Elements):
        # Vertices are even and edges odd. The 2 makes room for null, whose number is -1.
        numbers = 2 * only.numbers + 2 + (only.domain is Edge)
    else:  # Other values are numbered as they come, after all that an element can have.
        values = zip(*(each.values() for each in columns), strict=True)
        numbers = np.array([_key_number(each, codes) for each in values], np.int64)
    return rows.where(seen.add((origin_groups(rows).numbers(rows.count) << 34) | numbers))


def _key_number(values: tuple[Any, ...], codes: dict[Any, int]) -> int:
    """A key's number in the visited set. An element's is the same as in a column of them."""
    if len(values) == 1 and isinstance(only := values[0], Element):
        return 2 * only.number + 2 + isinstance(only, Edge)
    return codes.setdefault(tuple(key_of(each, STRICT) for each in values), 2**33 + len(codes))


def _union(step: plan.Union, rows: RowBatch, context: QueryContext) -> RowBatch:
    if step.is_lazy and not rows.count:
        return rows
    parts = [perform(branch, rows, context) for branch in step.branches]
    context.check_size(sum(part.size for part in parts))
    found = stack(parts)
    if not step.is_lazy or found.origins is None or rows.origins is None:
        return found
    return found.where(np.isin(found.origins, rows.origins))


def _apply(step: plan.Apply, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Run each branch as a subquery, on the rows for which the earlier branches gave nothing."""
    is_sequential = step.finds_or_makes or (step.has(plan.Remember) and step.has(plan.Recall))
    if rows.count > 1 and step.is_independent is not None:
        is_sequential = not constant(step.is_independent, context)
    if rows.count > 1 and is_sequential:
        # Each row must see what the earlier ones have created or remembered. As the step has a side
        # effect, `perform` has already replaced each weighted row by its copies.
        return stack([_apply(step, each, context) for each in rows.one_by_one()])
    left, parts = np.arange(rows.count), list[RowBatch]()
    for branch in step.branches:
        scope = rows if len(left) == rows.count else rows.take(left)
        found = perform(branch, scope.inner(), context)
        assert found.origins is not None
        parts.append(replace(found, outer=rows, origins=left[found.origins]))
        if len(parts) < len(step.branches):
            left = left[np.bincount(found.origins, minlength=len(left)) == 0]
    context.check_rows(sum(part.count for part in parts), rows)
    return join_outer(stack(parts))
