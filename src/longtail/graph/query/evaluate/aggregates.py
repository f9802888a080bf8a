"""The aggregate functions, such as `count` and `max`, which give one value for each group."""

from fractions import Fraction

import numpy as np

from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.registry import type_mismatch
from longtail.graph.query.evaluate.temporal.arithmetic import total
from longtail.graph.query.values.batches import RowBatch, check_total
from longtail.graph.query.values.columns import (
    FLOAT,
    INTEGER,
    MIXED,
    ArrowColumn,
    Broadcast,
    Column,
    Lists,
    booleans,
    column_of,
    integers,
    materialize,
)
from longtail.graph.query.values.concatenation import concatenate
from longtail.graph.query.values.grouping import Groups, first_rows, sort_order
from longtail.graph.query.values.objects import (
    INT64_MAX,
    EvaluationError,
    check_comparable,
    check_int64,
    is_number,
    kind_of,
)
from longtail.graph.query.values.temporal.types import Duration
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs, offsets_of

#: The aggregates that see nulls. All others skip them.
_KEEPING_NULLS = ("fold", "first", "last")


def aggregate(
    fold: plan.Fold, columns: list[Column], rows: RowBatch, groups: Groups, context: QueryContext
) -> Column:
    """Aggregate each group's values. `columns` are the arguments, and `rows` gives the weights."""
    name, column = fold.name, columns[0] if columns else Broadcast(True, rows.count)

    def select(chosen: Longs) -> tuple[Column, RowBatch, Groups]:
        return column.take(chosen), rows.take(chosen), groups.take(chosen)

    if columns and name not in _KEEPING_NULLS and (nulls := column.nulls()).any():
        column, rows, groups = select(np.flatnonzero(~nulls))
    if fold.is_distinct:
        rows, firsts = rows.unweighted(), first_rows([column], groups, rows.count)
        if len(firsts) < rows.count:
            column, rows, groups = select(firsts)
    match name:
        case "count":
            return integers(_counts(rows, groups))
        case "exists":
            return booleans(_counts(rows.unweighted(), groups) > 0)
        case "sum" | "avg" if _has_durations(column):
            return _of_durations(name, column, rows, groups)
        case "sum":
            return _sums(materialize(column), rows, groups)
        case "avg":
            counts = _counts(rows, groups)
            numbers = _numbers(name, materialize(column)).astype(float)
            totals = groups.totals(_apply_weights(numbers, rows))
            return ArrowColumn(arrow.with_nulls(totals / np.maximum(counts, 1), counts == 0))
        case "min" | "max":
            return _extremes(materialize(column), groups, context, is_greatest=name == "max")
        case "first" | "last":
            order = np.arange(rows.count)
            return _firsts(column, groups, order if name == "first" else order[::-1])
    # The remaining aggregates collect each group's values into a list.
    order = np.argsort(groups.numbers(rows.count), kind="stable")
    if rows.weights is not None:
        context.check_rows(rows.weights.sum(dtype=float), rows)
        order = np.repeat(order, rows.weights[order])
    return Lists(offsets_of(_counts(rows, groups)), column.take(order))


def _counts(rows: RowBatch, groups: Groups) -> Longs:
    if rows.weights is not None:
        check_total(rows.weights)
        return groups.totals(rows.weights)
    if groups.of_row is None:
        return np.full(groups.size, rows.count)
    return np.bincount(groups.of_row, minlength=groups.size)


def _apply_weights(numbers: Array, rows: RowBatch) -> Array:
    return numbers if rows.weights is None else numbers * rows.weights


def _numbers(name: str, column: Column) -> Array:
    """A column's numbers. If it mixes integers and floats, they are Python objects."""
    if isinstance(column, ArrowColumn) and column.type in (INTEGER, FLOAT):
        return column.numbers()
    values = column.values()
    if odd := {kind_of(each) for each in values if not is_number(each)}:
        raise EvaluationError(type_mismatch(name, frozenset([int, float]), frozenset(odd)))
    return np.array(values, object)


def _sums(column: Column, rows: RowBatch, groups: Groups) -> Column:
    numbers = _numbers("sum", column)
    has_integers = numbers.dtype == np.int64 and len(numbers)
    if has_integers and max(-int(numbers.min()), int(numbers.max())) * rows.total > INT64_MAX:
        # NumPy would overflow silently. Python's integers are exact, and are checked below.
        numbers = numbers.astype(object)
    with np.errstate(all="ignore"):
        totals = groups.totals(_apply_weights(numbers, rows))
    if totals.dtype != object:
        return ArrowColumn(arrow.column(totals))
    return column_of([check_int64(each) if type(each) is int else each for each in totals.tolist()])


def _has_durations(column: Column) -> bool:
    """Whether the first value is a duration. A column of numbers is spared the look."""
    if not len(column) or getattr(column, "type", None) in (INTEGER, FLOAT):
        return False
    return isinstance(column.take(np.zeros(1, np.int64)).values()[0], Duration)


def _of_durations(name: str, column: Column, rows: RowBatch, groups: Groups) -> Column:
    """Each group's sum or average. Months, days and nanoseconds are each added exactly."""
    values = column.values()
    if odd := {kind_of(each) for each in values} - {Duration}:
        raise EvaluationError(type_mismatch(name, frozenset([Duration]), frozenset(odd)))
    parts = np.array([(each.months, each.days, each.nanos) for each in values], object).T
    sums = map(Duration, *(groups.totals(_apply_weights(each, rows)).tolist() for each in parts))
    return column_of(
        [
            total([each], [Fraction(1, count) if name == "avg" else 1]) if count else None
            for each, count in zip(sums, _counts(rows, groups).tolist(), strict=True)
        ]
    )


def _firsts(column: Column, groups: Groups, order: Longs) -> Column:
    """Each group's first value in this order, or null."""
    places = np.full(groups.size, len(order))
    np.minimum.at(places, groups.numbers(len(column))[order], np.arange(len(order)))
    is_found = places < len(order)
    found = column.take(order[places[is_found]])
    if is_found.all():
        return found
    picks = np.where(is_found, is_found.cumsum() - 1, len(found))  # The last one is the null.
    return concatenate([found, Broadcast(None, 1)]).take(picks)


def _extremes(
    column: Column, groups: Groups, context: QueryContext, *, is_greatest: bool
) -> Column:
    """Each group's least or greatest value.

    In Gremlin, a group's values must be of one type, and NaN is the result only if all are NaN.
    """
    if getattr(column, "type", None) in (INTEGER, FLOAT) and len(column):
        numbers, owners = _numbers("", column), groups.numbers(len(column))
        if (numbers == numbers).all():
            best = np.full(groups.size, numbers.min() if is_greatest else numbers.max())
            (np.maximum if is_greatest else np.minimum).at(best, owners, numbers)
            return ArrowColumn(
                arrow.with_nulls(best, np.bincount(owners, minlength=groups.size) == 0)
            )
    order = sort_order([(column, is_greatest)], context.ranks, most=None)
    if not context.is_gremlin:
        return _firsts(column, groups, order)
    if getattr(column, "type", MIXED) in (MIXED, FLOAT):
        # Values sort by type first, so a group has one type if its first and last have.
        first, last = (_firsts(column, groups, each).values() for each in (order, order[::-1]))
        for ends in zip(first, last, strict=True):
            check_comparable(*ends)
        is_nan = np.array([each != each for each in column.values()], np.bool_)[order]
        order = np.append(order[~is_nan], order[is_nan])
    return _firsts(column, groups, order)
