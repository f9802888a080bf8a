"""From matches to clusters: the distinct values, their order, and their representatives."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from longtail.engine.limits import MOST_ROWS
from longtail.errors import TooLargeError
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Ids, Longs
from longtail.kernels.jit import kernel
from longtail.kernels.unionfind import flatten, unite
from longtail.similarity.records.cells import MatchColumns
from longtail.similarity.records.columns import NO_SCORE, Column
from longtail.similarity.records.matches import Matches


class Values(NamedTuple):
    """Distinct values: the first row of each, how many rows have it, and its empty cells."""

    first_rows: Longs
    counts: Longs
    empty: Array

    def leading_order(self) -> Longs:
        """The order in which they may lead: from the commonest, but the fullest first.

        That is because a row with no name would match everybody in its city.
        """
        return np.lexsort((self.first_rows, -self.counts, self.empty))


def distinct_values(columns: MatchColumns, rows: Longs) -> tuple[Values, Ids]:
    """Find the values of some complete rows, in any order, and which of them each row has."""
    codes, size = columns.row_codes()
    codes = codes[rows]
    counts, first_rows = np.bincount(codes, minlength=size), np.zeros(size, np.int64)
    first_rows[codes[::-1]] = rows[::-1]  # Backwards, as the last assignment stands.
    if not (is_used := counts > 0).all():
        codes = (np.cumsum(is_used) - 1).astype(np.uint32)[codes]
        counts, first_rows = counts[is_used], first_rows[is_used]
    nulls = [arrow.flags(each.is_null())[first_rows] for each in columns.fuzzy]
    return Values(first_rows, counts, sum(nulls, np.zeros(len(counts), np.uint16))), codes


def places_in(order: Longs) -> Longs:
    """Where each number stands in an order of them."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def check_pairs(estimate: float) -> None:
    if estimate > MOST_ROWS:
        raise TooLargeError(
            f"About {estimate:,.0f} pairs of different values match, which is too many to "
            "mean duplicates. Tighten the threshold, or add --exact."
        )


def choose_representatives(matches: Iterable[Matches], values: int, *, chain: bool) -> Longs:
    """Give each value its representative. They are numbered in their `leading_order`."""
    representatives, gaps = np.arange(values), np.full(0 if chain else values, np.inf)
    for found in matches:
        if chain:
            _unite_pairs(found.left, found.right, representatives)
        else:
            _follow_nearest(found.left, found.right, found.gaps, representatives, gaps)
    flatten(representatives)
    return representatives


def scores_from(column: Column[Any], representatives: Longs) -> Array:
    """Score each value beside its representative. In a chain that may be past the threshold."""
    (filled,) = column.filled
    scores = np.where(filled & filled[representatives], column.best_score, NO_SCORE)
    members = np.flatnonzero((scores >= 0) & (representatives != np.arange(len(filled))))
    if len(members):
        scores[members] = column.scores(representatives[members], members, is_bounded=False)
    return scores


@kernel
def _follow_nearest(
    left: Longs, right: Longs, pair_gaps: Array, representatives: Longs, gaps: Array
) -> None:
    """Give each right value the nearest left one that is a representative.

    `representatives` and `gaps` are by value, and at first each value is its own. Pairs come in
    order, with `left < right`. So a value's fate is settled before it is first on the left.
    """
    for pair in range(len(left)):
        if representatives[left[pair]] == left[pair] and pair_gaps[pair] < gaps[right[pair]]:
            representatives[right[pair]], gaps[right[pair]] = left[pair], pair_gaps[pair]


@kernel
def _unite_pairs(left: Longs, right: Longs, representatives: Longs) -> None:
    """Merge the clusters of each pair, in a union-find forest."""
    for pair in range(len(left)):
        unite(representatives, left[pair], right[pair])
