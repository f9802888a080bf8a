"""Matching records on several columns, for `fuzzy_join` and `dedupe`.

A pair matches if it does in every column that both rows fill, and there is such a column. The
columns are put in order, the most telling first. A pair is then found by a search of the first
that both rows fill, and is checked in the later ones. So no pair is found twice, and the order
changes only the time.

Pairs are ranked by their *gap*, the sum of their columns' gaps. A column with an empty cell counts
as just beyond its threshold, so that a row gains nothing by saying less.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from longtail.engine.base import Run
from longtail.kernels.arrays import Array, Flags, Longs
from longtail.similarity.metrics.base import Metric
from longtail.similarity.metrics.scorers import SLACK
from longtail.similarity.records.cells import MatchColumns, blocking_keys
from longtail.similarity.records.columns import Column, Scope, Search
from longtail.similarity.records.families import make_column
from longtail.similarity.records.matches import NO_SCORE, Matches
from longtail.similarity.searching.base import ScoredPairs, merge, ranks_of

#: How far beyond its threshold a column with an empty cell counts.
_JUST_BEYOND = 1e-6
#: Nanoseconds to check a pair in the other columns.
_CHECKED = 150
#: A search of so many nanoseconds a row is not much slower than planning another.
_CHEAP_ROW = 1000
#: With no threshold, the shares of the way from a row's first gap to its bound that are tried.
_STEPS = (0.0, 0.25)
#: Each column with empty cells could double the searches, but no more than so many are doubled.
_MOST_SCOPES = 4
#: Fewer pairs than this are taken at their upper bound. Otherwise about so many are checked.
_SAMPLED_PAIRS, _LEAST_SAMPLE = 500_000, 32


class _Part(NamedTuple):
    """The pairs of rows for which a column is the first that both fill."""

    column: Column[Any]
    #: The columns before it, which are passed over.
    earlier: list[Column[Any]]
    scope: Scope


class RecordMatcher:
    """Iterating gives the matches in order of rows. With `keep`, at least the nearest."""

    def __init__(self, columns: list[Column[Any]], scope: Scope, keep: int | None = None) -> None:
        self.columns, self._scope, self._keep = columns, scope, keep
        order, first = self._order_columns()
        parts = list(_parts(order, scope))
        # With one column, its nearest rows are those of the pair. With several, that takes bounds.
        is_alone = len(columns) == 1
        self._unbounded = [
            part for part in parts if keep and not is_alone and not part.column.metric.has_threshold
        ]
        self._searches = [
            (part, part.column.search(part.scope, keep if is_alone else None))
            if part.earlier or first is None
            else (part, first)
            for part in parts
            if not keep or is_alone or part.column.metric.has_threshold
        ]

    @classmethod
    def of(
        cls,
        run: Run,
        metrics: list[Metric],
        tables: list[MatchColumns],
        wanted: list[Flags],
        *,
        keep: int | None = None,
        segments: int | None = None,
    ) -> "RecordMatcher":
        """Match the `wanted` rows of two tables."""
        cells = zip(*(table.fuzzy for table in tables), strict=True)
        (left, right), groups = wanted, blocking_keys(tables)
        scope = Scope(run, left, right, is_self=False, groups=groups, segments=segments)
        return cls(
            [make_column(run, *each) for each in zip(metrics, cells, strict=True)], scope, keep
        )

    @classmethod
    def of_rows(
        cls,
        run: Run,
        metrics: list[Metric],
        table: MatchColumns,
        rows: Longs | None,
        *,
        segments: int | None,
    ) -> "RecordMatcher":
        """Match some rows of a table, or all, with each other. They are numbered as in `rows`."""
        columns = [
            make_column(run, *each, rows) for each in zip(metrics, zip(table.fuzzy), strict=True)
        ]
        groups = [
            each[rows] if len(each) and rows is not None else each
            for each in blocking_keys([table])
        ]
        every = np.ones(len(columns[0].filled[0]), np.bool_)
        return cls(
            columns, Scope(run, every, every, is_self=True, groups=groups, segments=segments)
        )

    def __iter__(self) -> Iterator[Matches]:
        searches = self._searches + list(self._sweeps())
        return merge([self._checked(part, search) for part, search in searches])

    @cached_property
    def estimate(self) -> float:
        """About how many pairs match, and are kept."""
        scope = self._scope
        left, right = (int(np.count_nonzero(side)) for side in (scope.left, scope.right))
        most = left * min(self._keep or np.inf, right)
        if self._unbounded:
            return most
        searched = sum(search.estimate for _, search in self._searches)
        if len(self.columns) == 1 or min(searched, most) <= _SAMPLED_PAIRS:
            return min(searched, most)
        rows = np.flatnonzero(scope.left)
        count = min(max(int(len(rows) * _SAMPLED_PAIRS / searched), _LEAST_SAMPLE), len(rows))
        sample = np.zeros(len(scope.left), np.bool_)
        sample[np.random.default_rng(0).choice(rows, count, replace=False)] = True
        found = 0
        for part, _ in self._searches:
            search = part.column.search(part.scope._replace(left=part.scope.left & sample))
            found += sum(len(each.left) for each in self._checked(part, search))
        return min(found * len(rows) / count, most)

    def _order_columns(self) -> tuple[list[Column[Any]], Search | None]:
        """Put the most telling column first. Also return its search, if that has been planned.

        That is the one whose search, and the checking of what it finds, a sample shows to be the
        quickest. Those with no threshold come last, by their share of distinct cells.
        """
        if len(self.columns) == 1:
            return self.columns, None
        bounded = [each for each in self.columns if each.metric.has_threshold]
        others = [each for each in self.columns if not each.metric.has_threshold]
        others.sort(key=lambda each: -each.variety())
        cheap = _CHEAP_ROW * int(self._scope.left.sum() + self._scope.right.sum())
        costs, best = dict.fromkeys(bounded, np.inf), None
        for column in bounded:
            search = column.search(_filled(self._scope, column))
            cost = search.nanoseconds + _CHECKED * search.estimate
            best = search if cost < min(costs.values()) else best
            costs[column] = cost
            # With no empty cell, no other column will be searched, and none could save much.
            if cost < cheap and all(each.all() for each in column.filled):
                break
        return sorted(bounded, key=costs.__getitem__) + others, best

    def _checked(self, part: _Part, search: Search) -> Iterator[Matches]:
        return (self._check(part, pairs) for pairs in search.pairs())

    def _check(self, part: _Part, pairs: ScoredPairs) -> Matches:
        """Score pairs in the other columns, and drop those that fail in one."""
        if len(self.columns) == 1:
            return Matches(pairs.left, pairs.right, part.column.gaps(pairs.scores), [pairs.scores])
        scores, left, right = {part.column: pairs.scores}, pairs.left, pairs.right
        for column in self.columns:
            if column is not part.column:
                is_compared = column.filled[0][left] & column.filled[-1][right]
                scores[column] = own = np.full_like(left, NO_SCORE, column.metric.best_score.dtype)
                if column not in part.earlier:  # Or else another part has the pair.
                    own[is_compared] = column.scores(left[is_compared], right[is_compared])
                passes = (own != NO_SCORE) | ~is_compared
                scores = {each: scores[each][passes] for each in scores}
                left, right = left[passes], right[passes]
        gaps = np.zeros(len(left))
        for column in self.columns:  # In the user's order, so that the sum always rounds alike.
            passed_over = column.widest_gaps(left) + _JUST_BEYOND
            gaps += np.where(scores[column] == NO_SCORE, passed_over, column.gaps(scores[column]))
        return Matches(left, right, gaps, [scores[column] for column in self.columns])

    def _sweeps(self) -> Iterator[tuple[_Part, Search]]:
        """Plan the parts that have no threshold.

        The rows that are nearest in one column bound the gap of those that are nearest in all. Any
        nearer row is within that bound in the one column too, so a second search finds it.
        Namesakes can make a bound loose, so narrower searches tighten it first.
        """
        if not self._unbounded:
            return
        bounds = np.full(len(self._scope.left), np.inf)
        for part in self._unbounded:
            first = self._tighten(bounds, part, part.column.search(part.scope, self._keep))
            for step in _STEPS:
                reach = self._reach(bounds, part)
                is_loose = np.isfinite(reach) & (reach > first + _JUST_BEYOND)
                if (scope := part.scope._replace(left=part.scope.left & is_loose)).left.any():
                    gaps = first + step * (np.where(is_loose, reach, first) - first)
                    self._tighten(bounds, part, part.column.search_rows(scope, gaps=gaps))
        for part in self._unbounded:
            reach = self._reach(bounds, part)
            scope = part.scope._replace(left=part.scope.left & (reach >= 0))
            yield part, part.column.search_rows(scope, gaps=reach)

    def _tighten(self, bounds: Array, part: _Part, search: Search) -> Array:
        """Lower the left rows' bounds by a search. Return the widest gap that it found for each."""
        widest = np.zeros(len(bounds))
        for pairs in search.pairs():
            np.maximum.at(widest, pairs.left, part.column.gaps(pairs.scores))
            found = self._check(part, pairs)
            order = np.lexsort((found.gaps, found.left))
            last = found.select(order[ranks_of(found.left) + 1 == self._keep])
            bounds[last.left] = np.minimum(bounds[last.left], last.gaps * (1 + SLACK))
        return widest

    def _reach(self, bounds: Array, part: _Part) -> Array:
        """What the bounds leave for a part's column, after those that are surely passed over."""
        rows, reach = np.arange(len(bounds)), bounds.copy()
        for column in self.columns:
            reach -= column.widest_gaps(rows) * ((column in part.earlier) | ~column.filled[0])
        return reach


def _filled(scope: Scope, column: Column[Any]) -> Scope:
    return scope._replace(left=scope.left & column.filled[0], right=scope.right & column.filled[-1])


def _parts(order: list[Column[Any]], whole: Scope) -> Iterator[_Part]:
    """Cut all pairs of rows that fill some common column into parts, each with one search."""
    scopes = [whole]
    for at, column in enumerate(order):
        for scope in scopes:
            if (both := _filled(scope, column)).left.any() and both.right.any():
                yield _Part(column, order[:at], both)
        if len(scopes) > _MOST_SCOPES:
            continue  # The scopes then hold pairs of earlier parts, which `_check` drops.
        # What is left: the left cell is empty, or only the right one is.
        ours, theirs = column.filled[0], column.filled[-1]
        halves = [
            half
            for scope in scopes
            for half in (
                scope._replace(left=scope.left & ~ours),
                scope._replace(left=scope.left & ours, right=scope.right & ~theirs),
            )
        ]
        scopes = [half for half in halves if half.left.any() and half.right.any()]
