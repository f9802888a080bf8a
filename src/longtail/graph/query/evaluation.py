"""An expression's value in each row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from longtail.graph.flash.parsing import Mistake, Position
from longtail.graph.query import elements, plan  # noqa: F401  The first declares functions.
from longtail.graph.query.columns import (
    BOOLEAN,
    BOXED,
    Column,
    Lists,
    Same,
    Typed,
    column_of,
    flattened,
    joined,
    with_nulls,
)
from longtail.graph.query.context import Context
from longtail.graph.query.folds import folded
from longtail.graph.query.functions import applied
from longtail.graph.query.grouping import Groups, by_origin
from longtail.graph.query.rows import Rows, stacked
from longtail.graph.query.values import Wrong, named
from longtail.graph.query.vectors import vectorised
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, Longs


class located:
    """Gives a wrong value a place in the query. It is a class, which is quicker to enter."""

    def __init__(self, at: Position) -> None:
        self._at = at

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, Wrong):
            raise Mistake(self._at, str(error)) from None


def evaluated(expression: plan.Expression, rows: Rows, context: Context) -> Column:
    if not rows.count:
        return Same(None, 0)
    match expression:
        case plan.Variable(name):
            return rows[name]
        case plan.Literal(value):
            return Same(value, rows.count)
        case plan.Parameter(name):
            return Same(context.parameters[name], rows.count)
        case plan.Call(name, arguments, at):
            with located(at):
                if name in ("and", "or"):
                    return _connected(name == "or", arguments, rows, context)
                return _called(
                    name, [evaluated(e, rows, context) for e in arguments], rows, context
                )
        case plan.Case():
            return _chosen(expression, rows, context)
        case plan.Bind(name, value, body):
            bound = rows.with_columns({name: evaluated(value, rows, context)})
            return evaluated(body, bound, context)
        case plan.Reduce():
            return _reduced(expression, rows, context)
        case plan.Subquery(steps, fold):
            found = context.perform(steps, rows.inner(), context)
            return fold_of(fold, found, by_origin(found), context)
        case plan.Recall(key):
            return Same(_recalled(key, context), rows.count)
    raise AssertionError(expression)


def constant(expression: plan.Expression, context: Context) -> Any:
    if type(expression) is plan.Parameter:
        return context.parameters[expression.name]
    return evaluated(expression, Rows(), context).values()[0]


def most_wanted(most: plan.Expression | None, rows: Rows, context: Context) -> int | None:
    """A limit on each outer row's rows, if it is also one on all."""
    return constant(most, context) if most and rows.origin_count == 1 else None


def holds(condition: plan.Expression, rows: Rows, context: Context) -> Flags:
    match condition:
        case plan.Call("NOT", (plan.Call("is_null", (value,)),)):
            return ~evaluated(value, rows, context).nulls()
    with located(getattr(condition, "at", plan.START)):
        return _truth(evaluated(condition, rows, context))


def fold_of(fold: plan.Fold, rows: Rows, groups: Groups, context: Context) -> Column:
    columns = [evaluated(each, rows, context) for each in fold.arguments]
    with located(fold.at):
        return folded(fold, columns, Rows(rows.count, weights=rows.weights), groups, context)


def as_lists(column: Column, context: Context) -> Lists:
    """Null is an empty list, and any other value a list of one."""
    if isinstance(column, Lists):
        return column
    lists = [v if isinstance(v, list) else [] if v is None else [v] for v in column.values()]
    context.check_size(sum(map(len, lists)) * BOXED)
    return flattened(lists)


def _called(name: str, columns: list[Column], rows: Rows, context: Context) -> Column:
    context.made = 0
    if name != "rand" and all(isinstance(each, Same) for each in columns):
        once = [[each.value] for each in columns]  # type: ignore[attr-defined]
        return Same(applied(name, once, 1, context)[0], rows.count)
    if (found := vectorised(name, context, columns)) is not None:
        return found
    context.check_size(rows.count * BOXED * (len(columns) + 1))
    return column_of(applied(name, [each.values() for each in columns], rows.count, context))


def _truth(column: Column) -> Flags:
    """Null is false."""
    if isinstance(column, Typed) and column.type == BOOLEAN:
        return arrow.flags(column.array())
    values = [column.value] if isinstance(column, Same) else column.values()
    for value in values:
        if value is not None and type(value) is not bool:
            raise Wrong(f"a condition must be a boolean, not {named(value)}.")
    flags = np.array([each is True for each in values], np.bool_)
    return flags.repeat(len(column)) if isinstance(column, Same) else flags


def _connected(
    decisive: bool, arguments: Sequence[plan.Expression], rows: Rows, context: Context
) -> Column:
    """AND or OR. An operand is evaluated only where the earlier ones have not decided."""
    undecided, is_null = np.arange(rows.count), np.zeros(rows.count, np.bool_)
    for argument in arguments:
        column = evaluated(argument, _some(rows, undecided), context)
        is_null[undecided] |= (nulls := column.nulls())
        undecided = undecided[nulls | (_truth(column) != decisive)]
    is_decided = np.ones(rows.count, np.bool_)
    is_decided[undecided] = False
    return Typed(with_nulls(is_decided == decisive, is_null & ~is_decided))


def _some(rows: Rows, chosen: Longs) -> Rows:
    """Ascending rows, whose columns are taken only if they are read."""
    return rows if len(chosen) == rows.count else Rows(len(chosen), outer=rows, origins=chosen)


def _gathered(parts: list[tuple[Longs, Column]]) -> Column:
    """One column from the values of some rows each."""
    if len(parts := [part for part in parts if len(part[0])]) == 1:
        return parts[0][1]
    order = np.argsort(np.concatenate([chosen for chosen, _ in parts]), kind="stable")
    return joined([column for _, column in parts]).take(order)


def _chosen(case: plan.Case, rows: Rows, context: Context) -> Column:
    left, parts = np.arange(rows.count), []
    for condition, value in (*case.branches, (plan.TRUE, case.otherwise)):
        is_chosen = holds(condition, _some(rows, left), context)
        if np.count_nonzero(is_chosen) == rows.count:
            return evaluated(value, rows, context)
        chosen, left = left[is_chosen], left[~is_chosen]
        parts.append((chosen, evaluated(value, _some(rows, chosen), context)))
    return _gathered(parts)


def _reduced(reduce: plan.Reduce, rows: Rows, context: Context) -> Column:
    lists = as_lists(evaluated(reduce.source, rows, context), context)
    totals, going, parts = evaluated(reduce.first, rows, context), np.arange(rows.count), []
    lengths = lists.lengths
    for turn in range(lengths.max()):
        if (is_done := lengths[going] == turn).any():
            parts.append((going[is_done], totals.take(np.flatnonzero(is_done))))
            going, totals = going[~is_done], totals.take(np.flatnonzero(~is_done))
        bound = {reduce.total: totals, reduce.name: lists.items.take(lists.offsets[going] + turn)}
        totals = evaluated(reduce.following, _some(rows, going).with_columns(bound), context)
    return _gathered([*parts, (going, totals)])


def _recalled(key: str, context: Context) -> Any:
    if key not in context.recalled:
        memory, parts = context.memories[key], context.remembered[key]
        seen = replace(stacked(parts) if parts else Rows(0), is_ordered=True)
        found = context.perform(memory.steps, seen, context)
        context.recalled[key] = fold_of(memory.fold, found, Groups(None, 1), context).values()[0]
    return context.recalled[key]
