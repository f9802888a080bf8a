"""The expression evaluator, which computes a whole column at a time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from longtail.graph.diagnostics import Diagnostic, Position
from longtail.graph.query import plan
from longtail.graph.query.evaluate import elements  # noqa: F401  It declares functions.
from longtail.graph.query.evaluate.aggregates import aggregate
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.registry import apply_by_row
from longtail.graph.query.evaluate.vectors import apply_vectorised
from longtail.graph.query.values.batches import RowBatch, stack
from longtail.graph.query.values.columns import (
    BOOLEAN,
    BOXED,
    ArrowColumn,
    Broadcast,
    Column,
    Lists,
    column_of,
    flatten,
)
from longtail.graph.query.values.concatenation import concatenate
from longtail.graph.query.values.grouping import ONE_GROUP, Groups, origin_groups
from longtail.graph.query.values.objects import EvaluationError, describe
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, Longs


class errors_at:
    """A context in which an `EvaluationError` becomes a diagnostic at this position of the query.

    It is entered for every call, and a class is quicker to enter than a `contextmanager`.
    """

    def __init__(self, at: Position) -> None:
        self._at = at

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, EvaluationError):
            raise Diagnostic(self._at, str(error), error.kind) from None


def evaluate(expression: plan.Expression, rows: RowBatch, context: QueryContext) -> Column:
    """An expression's value in each row."""
    if not rows.count:
        return Broadcast(None, 0)
    # The usual kinds do without `match` and `errors_at`, which take as long as a small call.
    if isinstance(expression, plan.Variable):
        return rows[expression.name]
    if isinstance(expression, plan.Literal):
        return Broadcast(expression.value, rows.count)
    if isinstance(expression, plan.Call):
        name, arguments = expression.name, expression.arguments
        try:
            if name in ("and", "or"):
                return _and_or(arguments, rows, context, decisive=name == "or")
            return _call(name, [evaluate(e, rows, context) for e in arguments], rows, context)
        except EvaluationError as error:
            raise Diagnostic(expression.at, str(error), error.kind) from None
    match expression:
        case plan.Parameter(name):
            return Broadcast(context.parameters[name], rows.count)
        case plan.Case():
            return _case(expression, rows, context)
        case plan.Bind(name, value, body):
            bound = rows.with_columns({name: evaluate(value, rows, context)})
            return evaluate(body, bound, context)
        case plan.Reduce():
            return _reduce(expression, rows, context)
        case plan.Subquery(steps, fold):
            found = context.perform(steps, rows.inner(), context)
            return evaluate_fold(fold, found, origin_groups(found), context)
        case plan.Recall(key):
            return Broadcast(_recall(key, context), rows.count)
    raise AssertionError(expression)


def constant(expression: plan.Expression, context: QueryContext) -> Any:
    """The value of an expression that reads no variable."""
    if type(expression) is plan.Parameter:
        return context.parameters[expression.name]
    if type(expression) is plan.Literal:
        return expression.value
    return evaluate(expression, RowBatch(), context).values()[0]


def row_limit(most: plan.Expression | None, rows: RowBatch, context: QueryContext) -> int | None:
    """A step's limit on rows. It counts each outer row's, so it is of use only if there is one."""
    return constant(most, context) if most and rows.origin_count == 1 else None


def holds(condition: plan.Expression, rows: RowBatch, context: QueryContext) -> Flags:
    """For each row, whether a condition is true, and neither false nor null."""
    match condition:
        case plan.Call("NOT", (plan.Call("is_null", (value,)),)):
            return ~evaluate(value, rows, context).nulls()
        case plan.Call("NOT", (plan.Subquery(_, plan.Fold("exists", ())) as exists,)):
            return ~holds(exists, rows, context)
        case plan.Subquery(steps, plan.Fold("exists", ())) if rows.count:
            has_any = np.zeros(rows.count, np.bool_)
            if (found := context.perform(steps, rows.inner(), context)).count:
                has_any[... if found.origins is None else found.origins] = True
            return has_any
    with errors_at(getattr(condition, "at", plan.START)):
        return _truth(evaluate(condition, rows, context))


def evaluate_fold(fold: plan.Fold, rows: RowBatch, groups: Groups, context: QueryContext) -> Column:
    """An aggregate's value in each group of the rows."""
    columns = [evaluate(each, rows, context) for each in fold.arguments]
    with errors_at(fold.at):
        return aggregate(fold, columns, RowBatch(rows.count, weights=rows.weights), groups, context)


def as_lists(column: Column, context: QueryContext) -> Lists:
    """A column as lists, in which null is an empty list and any other value a list of one."""
    if isinstance(column, Lists):
        return column
    lists = [v if isinstance(v, list) else [] if v is None else [v] for v in column.values()]
    context.check_size(sum(map(len, lists)) * BOXED)
    return flatten(lists)


def _call(name: str, columns: list[Column], rows: RowBatch, context: QueryContext) -> Column:
    """Call a function in the cheapest way: once for constants, on whole columns, or row by row."""
    context.allocated = 0
    if name != "rand" and {*map(type, columns)} <= {Broadcast}:
        once = [[each.value] for each in columns]  # type: ignore[attr-defined]
        return Broadcast(apply_by_row(name, once, context, count=1)[0], rows.count)
    if (found := apply_vectorised(name, context, columns)) is not None:
        return found
    context.check_size(rows.count * BOXED * (len(columns) + 1))
    values = [each.values() for each in columns]
    return column_of(apply_by_row(name, values, context, count=rows.count))


def _truth(column: Column) -> Flags:
    """For each row, whether its value is true. Anything but a boolean or null is an error."""
    if isinstance(column, ArrowColumn) and column.type == BOOLEAN:
        return arrow.flags(column.array())
    values = [column.value] if isinstance(column, Broadcast) else column.values()
    for value in values:
        if value is not None and type(value) is not bool:
            raise EvaluationError(f"a condition must be a boolean, not {describe(value)}.")
    flags = np.array([each is True for each in values], np.bool_)
    return flags.repeat(len(column)) if isinstance(column, Broadcast) else flags


def _and_or(
    arguments: Sequence[plan.Expression], rows: RowBatch, context: QueryContext, *, decisive: bool
) -> Column:
    """AND or OR, in three-valued logic. `decisive` settles it: false for AND, and true for OR.

    An operand is evaluated only in the rows that the earlier ones have not settled.
    """
    undecided, is_null = np.arange(rows.count), np.zeros(rows.count, np.bool_)
    for argument in arguments:
        column = evaluate(argument, _subset(rows, undecided), context)
        is_null[undecided] |= (nulls := column.nulls())
        undecided = undecided[nulls | (_truth(column) != decisive)]
    is_decided = np.ones(rows.count, np.bool_)
    is_decided[undecided] = False
    return ArrowColumn(arrow.with_nulls(is_decided == decisive, is_null & ~is_decided))


def _subset(rows: RowBatch, chosen: Longs) -> RowBatch:
    """The rows with these ascending numbers. As a subquery's, they copy only what is read."""
    return rows if len(chosen) == rows.count else RowBatch(len(chosen), outer=rows, origins=chosen)


def _reassemble(parts: list[tuple[Longs, Column]]) -> Column:
    """One column from parts, each of which has some row numbers and their values."""
    if len(parts := [part for part in parts if len(part[0])]) == 1:
        return parts[0][1]
    order = np.argsort(np.concatenate([chosen for chosen, _ in parts]), kind="stable")
    return concatenate([column for _, column in parts]).take(order)


def _case(case: plan.Case, rows: RowBatch, context: QueryContext) -> Column:
    """Evaluate each branch only in the rows that take it, since it might fail in the others."""
    left, parts = np.arange(rows.count), []
    for condition, value in (*case.branches, (plan.TRUE, case.otherwise)):
        is_chosen = holds(condition, _subset(rows, left), context)
        if np.count_nonzero(is_chosen) == rows.count:
            return evaluate(value, rows, context)
        chosen, left = left[is_chosen], left[~is_chosen]
        parts.append((chosen, evaluate(value, _subset(rows, chosen), context)))
    return _reassemble(parts)


def _reduce(reduce: plan.Reduce, rows: RowBatch, context: QueryContext) -> Column:
    """Fold all rows' lists in step: turn `i` takes item `i` of each list that is long enough."""
    lists = as_lists(evaluate(reduce.source, rows, context), context)
    totals, going, parts = evaluate(reduce.first, rows, context), np.arange(rows.count), []
    lengths = lists.lengths
    for turn in range(lengths.max()):
        if (is_done := lengths[going] == turn).any():
            parts.append((going[is_done], totals.take(np.flatnonzero(is_done))))
            going, totals = going[~is_done], totals.take(np.flatnonzero(~is_done))
        bound = {reduce.total: totals, reduce.name: lists.items.take(lists.offsets[going] + turn)}
        totals = evaluate(reduce.following, _subset(rows, going).with_columns(bound), context)
    return _reassemble([*parts, (going, totals)])


def _recall(key: str, context: QueryContext) -> Any:
    """Aggregate what has been remembered under a key. The result is cached until more is."""
    if key not in context.recalled:
        memory, parts = context.memories[key], context.remembered[key]
        seen = replace(stack(parts) if parts else RowBatch(0), is_ordered=True)
        found = context.perform(memory.steps, seen, context)
        (context.recalled[key],) = evaluate_fold(memory.fold, found, ONE_GROUP, context).values()
    return context.recalled[key]
