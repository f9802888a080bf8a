"""From matches to clusters: the distinct values, their order, and their representatives."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from longtail.engine.base import Run
from longtail.engine.limits import MOST_ROWS
from longtail.errors import TooLargeError
from longtail.kernels import arrow
from longtail.kernels.arrays import NO_ID, Array, Flags, Ids, Longs
from longtail.kernels.bits import prefetch
from longtail.kernels.jit import kernel
from longtail.kernels.unionfind import flatten, unite
from longtail.similarity.records.cells import MatchColumns
from longtail.similarity.records.columns import Column
from longtail.similarity.records.matches import NO_SCORE, Matches
from longtail.similarity.strings.pieces import in_pieces

_AHEAD = 16


class Values(NamedTuple):
    """Distinct values: the first row of each, how many rows have it, and its empty cells."""

    first_rows: Longs
    counts: Array
    empty: Array

    def leading_order(self) -> Longs:
        """The order in which they may lead: from the commonest, but the fullest first.

        That is because a row with no name would match everybody in its city.
        """
        return np.lexsort((self.first_rows, -self.counts, self.empty))

    def reordered(self) -> Longs | None:
        """The same for values that are in order of their first rows, or None if that is it.

        Most values of most tables are full and occur once, and these need no sorting.
        """
        is_usual = (self.counts == 1) & (self.empty == 0)
        if is_usual.all():
            return None
        others = np.flatnonzero(~is_usual)
        others = others[Values(*(each[others] for each in self)).leading_order()]
        full = np.count_nonzero(self.empty[others] == 0)
        return np.concatenate([others[:full], np.flatnonzero(is_usual), others[full:]])


class Clusters(NamedTuple):
    """The clusters of a table's values, which are numbered in their `leading_order`."""

    #: By row, as `distinct_values` gives them, and their numbers unless those are the same.
    codes: Ids
    numbers: Longs | None
    #: By number: the first row, the representative's number, and in each column the score.
    first_rows: Longs
    representatives: Longs
    scores: list[Array]

    def are_all_apart(self) -> bool:
        """Whether several rows could match, and none does."""
        size = len(self.first_rows)
        # No representative is above its member, so any member lowers the sum.
        has_members = self.representatives.sum() < size * (size - 1) // 2
        return size > 1 and not has_members and np.count_nonzero(self.codes != NO_ID) == size

    def of_rows(self, start: int, stop: int) -> tuple[Longs, list[Array]]:
        """The representative's row, and the scores, of some rows. One with no value is its own."""
        codes = self.codes[start:stop]
        values = codes[has_value := codes != NO_ID].astype(np.int64)
        values = values if self.numbers is None else self.numbers[values]
        found = [self.first_rows[self.representatives[values]], *(by[values] for by in self.scores)]
        if len(values) < len(codes):
            whole = [np.arange(start, start + len(codes))]
            whole += [np.full(len(codes), NO_SCORE, each.dtype) for each in self.scores]
            for each, some in zip(whole, found, strict=True):
                each[has_value] = some
            found = whole
        return found[0], found[1:]


def distinct_values(run: Run | None, columns: MatchColumns, wanted: Flags) -> tuple[Values, Ids]:
    """Find the values of some complete rows, in order. Give each row its value, or `NO_ID`."""
    codes = columns.first_copies(run, wanted)
    first_rows, counts = arrow.empty(len(codes), np.int64), arrow.empty(len(codes), np.uint32)
    size = _number_values(wanted, codes, first_rows, counts)
    empty = np.zeros(size, np.uint16)
    for each in columns.fuzzy:
        if each.null_count and len(columns.fuzzy) > 1:
            empty += arrow.flags(each.is_null())[first_rows[:size]]
    return Values(first_rows[:size], counts[:size].view(np.int32), empty), codes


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


def scores_from(run: Run | None, column: Column[Any], representatives: Longs) -> Array:
    """Score each value beside its representative. In a chain that may be past the threshold."""
    (filled,) = column.filled
    scores, is_full = arrow.empty(len(filled), column.metric.best_score.dtype), filled.all()

    def score(piece: slice) -> None:
        own, leaders = scores[piece], representatives[piece]
        own[:] = column.metric.best_score
        members = np.flatnonzero(leaders != np.arange(piece.start, piece.stop))
        if not is_full:
            own[~(filled[piece] & filled[leaders])] = NO_SCORE
            members = members[own[members] != NO_SCORE]
        if len(members):
            own[members] = column.scores(leaders[members], members + piece.start, is_bounded=False)

    in_pieces(run, "Scoring", score, len(scores))
    return scores


@kernel
def _number_values(wanted: Flags, codes: Ids, first_rows: Longs, counts: Ids) -> int:
    """Replace each row's first copy in `codes` by its value. Return the number of values."""
    size = 0
    for row in range(len(codes)):
        prefetch(codes, codes[min(row + 2 * _AHEAD, len(codes) - 1)])
        if not wanted[row]:
            codes[row] = NO_ID
        elif codes[row] == row:
            codes[row], first_rows[size], counts[size] = size, row, 1
            size += 1
        else:
            codes[row] = codes[codes[row]]
            counts[codes[row]] += 1
    return size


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
        prefetch(representatives, right[min(pair + _AHEAD, len(left) - 1)])
        unite(representatives, left[pair], right[pair])
