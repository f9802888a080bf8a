"""Grouping, sorting, slicing and joining rows.

Grouping and joining work on *codes*: small integers that are equal where the values are.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.query.values.batches import RowBatch, check_total
from longtail.graph.query.values.columns import (
    ARROW_TYPES,
    FLOAT,
    INTEGER,
    ArrowColumn,
    Boxed,
    Broadcast,
    Column,
    Elements,
    Lists,
)
from longtail.graph.query.values.mixed import Mixed
from longtail.graph.query.values.objects import CYPHER, STRICT, Ranks, key_of
from longtail.graph.query.values.temporal.arrays import main_part, sorts_by_ticks
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs, distinct, offsets_of
from longtail.kernels.routines import call, routine

#: A code for each row, and a number that is above all the codes.
Codes = tuple[Array, int]
#: Above this many rows, grouping is worth loading compiled code for.
_MANY_ROWS = 2000


class Groups(NamedTuple):
    """Each row's group, or None if all are in one, and the number of groups."""

    of_row: Longs | None
    size: int

    def numbers(self, rows: int) -> Longs:
        """Each row's group as an array, given the number of rows."""
        return np.zeros(rows, np.int64) if self.of_row is None else self.of_row

    def totals(self, numbers: Array) -> Array:
        """The sum of a number for each row, by group."""
        if self.of_row is None:
            return numbers.sum(keepdims=True).repeat(self.size)  # type: ignore[no-any-return]
        totals = np.zeros(self.size, numbers.dtype)
        np.add.at(totals, self.of_row, numbers)
        return totals

    def take(self, rows: Longs) -> "Groups":
        return self if self.of_row is None else Groups(self.of_row[rows], self.size)


ONE_GROUP = Groups(of_row=None, size=1)


def origin_groups(rows: RowBatch) -> Groups:
    """Group a batch's rows by the outer row that they come from."""
    return Groups(rows.origins if rows.origin_count != 1 else None, rows.origin_count)


def _combine_codes(keys: Sequence[Codes], count: int) -> Codes:
    """One code for several keys, with a bound that is not far above the number of rows."""
    codes, bound = keys[0] if keys else (np.zeros(count, np.int64), 1)
    for more, size in keys[1:]:
        # The codes are the digits of one number. Renumber them densely before it overflows.
        if bound * size >= 2**62:
            codes, bound = ArrowColumn(arrow.column(codes)).codes()
        codes, bound = codes.astype(np.int64, copy=False) * size + more, bound * size
    return ArrowColumn(arrow.column(codes)).codes() if bound > 8 * count + 1000 else (codes, bound)


@routine
def _renumber(codes: Array, numbers: Longs, of_row: Longs, firsts: Longs) -> int:
    """Number the distinct codes from 0 in the order of first appearance, and return how many.

    Args:
        codes: `(rows,)`, each below `bound`.
        numbers: `(bound,)` zeros. It gets each code's group plus one, so that 0 means unseen.
        of_row: `(rows,)`, which gets each row's group.
        firsts: `(groups,)` or longer, which gets each group's first row.
    """
    count = 0
    for row in range(len(codes)):
        if not numbers[codes[row]]:
            firsts[count] = row
            count += 1
            numbers[codes[row]] = count
        of_row[row] = numbers[codes[row]] - 1
    return count


def first_rows(
    columns: Sequence[Column], within: Groups, count: int, ranks: Ranks = CYPHER
) -> Longs:
    """The number of the first row with each distinct key, in each of the groups `within`."""
    return group_by(columns, within, count, ranks)[1]


def group_by(
    columns: Sequence[Column], within: Groups, count: int, ranks: Ranks = CYPHER
) -> tuple[Groups, Longs]:
    """Split the groups `within`, of `count` rows in all, by the values in these columns.

    Returns the new groups, numbered in the order of their first rows, and those first rows.
    """
    keys: list[Codes] = [] if within.of_row is None else [(within.of_row, within.size)]
    keys += [each.codes(ranks) for each in columns if not isinstance(each, Broadcast)]
    codes, bound = _combine_codes(keys, count)
    if is_ascending(codes):
        # All the codes differ, so each row is a group.
        return Groups(every := np.arange(count), count), every
    of_row, firsts = arrow.empty(count, np.int64), np.empty(min(count, bound), np.int64)
    size = call(_renumber, count > _MANY_ROWS, codes, np.zeros(bound, np.int64), of_row, firsts)
    return Groups(of_row, size), firsts[:size]


def is_ascending(numbers: Array) -> bool:
    """Whether the numbers strictly ascend. Its first look, at the start, rejects most."""
    starts = [numbers[:_MANY_ROWS], numbers] if len(numbers) > _MANY_ROWS else [numbers]
    return len(numbers) < 2 or not any(np.count_nonzero(each[1:] <= each[:-1]) for each in starts)


def distinct_numbers(numbers: Longs, bound: int) -> Longs:
    """The distinct numbers, ascending. If they already are, it is the very same array."""
    if is_ascending(numbers):
        return numbers
    # Sort them if they are sparse. Otherwise a flag for every number below `bound` is quicker.
    if len(numbers) * 16 < bound:
        return distinct(numbers)
    is_present = np.zeros(bound, np.bool_)
    is_present[numbers] = True
    return np.flatnonzero(is_present)


def merge_equal(rows: RowBatch) -> RowBatch:
    """Equal rows become one, with their weights added. Boxed values are not worth comparing."""
    if rows.count < 2 or any(isinstance(e, Boxed | Lists | Mixed) for e in rows.columns.values()):
        return rows
    groups, firsts = group_by(list(rows.columns.values()), origin_groups(rows), rows.count, STRICT)
    if len(firsts) == rows.count:
        return rows
    check_total(rows.weights_or_ones())
    return replace(rows.take(firsts), weights=groups.totals(rows.weights_or_ones()))


def _sortable(column: Column, ranks: Ranks) -> pa.Array:
    """An array that Arrow sorts into the column's order, with the same nulls."""
    if isinstance(column, Elements):
        return arrow.with_nulls(column.numbers, column.numbers < 0)
    if isinstance(column, ArrowColumn) and column.type in ARROW_TYPES.values():
        array = column.array()
        if column.type != FLOAT or not pc.is_nan(array).true_count:
            return array
    if isinstance(column, ArrowColumn) and sorts_by_ticks(column.type):
        return main_part(column.array())
    keys = [key_of(each, ranks) for each in column.values()]
    places = {key: place for place, key in enumerate(sorted(set(keys)))}
    return arrow.with_nulls(np.array([places[key] for key in keys], np.int64), column.nulls())


def sort_order(keys: Sequence[tuple[Column, bool]], ranks: Ranks, *, most: int | None) -> Longs:
    """The row numbers in stable sorted order. Each key is a column, and whether it descends.

    With `most`, rows that cannot be among the first `most` may be left out.
    """
    chosen = _top_candidates(keys[0][0], descends=keys[0][1], most=most)
    arrays: list[tuple[Any, bool]] = []
    for column, descends in keys:
        array = _sortable(column if chosen is None else column.take(chosen), ranks)
        if array.null_count:
            # Nulls are greatest in Cypher and least in Gremlin, so they get a key of their own.
            arrays.append((array.is_null(), descends == (ranks[type(None)] > 0)))
        arrays.append((array, descends))
    names = list(map(str, range(len(arrays))))
    ways = ["descending" if descends else "ascending" for _, descends in arrays]
    batch = pa.record_batch([array for array, _ in arrays], names)
    order = arrow.numbers(pc.sort_indices(batch, list(zip(names, ways, strict=True))), np.int64)
    return order if chosen is None else chosen[order]


def _top_candidates(column: Column, *, descends: bool, most: int | None) -> Longs | None:
    """Rows that include the first `most` in sorted order, found by selection and not by sorting.

    None if the key is not a number, or if too few rows would be left out to gain.
    """
    if not most or most * 8 > len(column) or getattr(column, "type", None) not in (INTEGER, FLOAT):
        return None
    numbers = column.numbers()  # type: ignore[attr-defined]
    is_odd = column.nulls() | (numbers != numbers)
    if len(plain := numbers[~is_odd]) <= most:
        return None
    bound = np.partition(plain, at := -most if descends else most - 1)[at]
    return np.flatnonzero(is_odd | (numbers >= bound if descends else numbers <= bound))


def slice_rows(rows: RowBatch, skip: int, limit: int | None, *, is_from_end: bool) -> RowBatch:
    """Apply SKIP and LIMIT to each outer row's rows. A weighted row may be kept in part."""
    groups, stop = origin_groups(rows), min(skip + (2**63 if limit is None else limit), 2**63 - 1)
    if groups.of_row is None and rows.weights is None and not is_from_end:
        return rows.take(np.arange(min(skip, rows.count), min(stop, rows.count)))
    rows = rows.sort_by_origin()
    weights, groups = rows.weights_or_ones(), origin_groups(rows)
    check_total(weights)
    bounds, numbers = offsets_of(groups.totals(weights)), groups.numbers(rows.count)
    # A row covers the positions from `before` to `before + weight` in its group. Its new weight is
    # the overlap of that range with the one from `skip` to `stop`.
    after = np.cumsum(weights)
    before = bounds[numbers + 1] - after if is_from_end else after - weights - bounds[numbers]
    kept = np.minimum(before + weights, stop) - np.maximum(before, skip)
    return rows.where(kept > 0) if rows.weights is None else rows.unweighted().scale_weights(kept)
