"""The columns of edits and of sets, which are joined length by length unless that is too loose."""

from abc import ABC
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from longtail.kernels.arrays import Array, Flags, Ids, Longs, Ragged
from longtail.similarity.job.join import Join
from longtail.similarity.job.storage import SharedStrings
from longtail.similarity.metrics.base import EditMetric, PartitionedMetric, SetMetric
from longtail.similarity.metrics.verifiers import verify_pairs
from longtail.similarity.records.columns import Scope, Search, SpelledColumn
from longtail.similarity.records.matches import NO_SCORE
from longtail.similarity.searching.base import (
    RowIndex,
    ScoredPairs,
    groups_of,
    in_order,
    merge,
    nearest_of,
)
from longtail.similarity.strings.sorting import sort_by_length

#: With more pairs than this for each that is kept, it is cheaper to search only for the nearest.
_MOST_SPARE_PAIRS = 200
#: The thresholds with which a join looks for near rows, before the rest are scanned for.
_DISTANCES, _SIMILARITIES = (1, 2, 4, 8, 16), (0.95, 0.9, 0.8)
#: In nanoseconds: to scan a character of one string for one query, to sort a pair, and the least
#: scan that is worth planning a join for.
_SCANNED, _SORTED, _SHORT_SCAN = 0.05, 60, 2e7
_PAIR_BYTES = 24

Family = TypeVar("Family", bound=PartitionedMetric)


class PartitionedColumn(SpelledColumn[Family], ABC):
    def scores(self, left: Longs, right: Longs, *, is_bounded: bool = True) -> Array:
        metric = self.metric if is_bounded else self.metric.without_threshold()
        ours, theirs, bounds = self.texts[0], self.texts[-1], self._bounds(left, right)
        limits, values = metric.limits(bounds[1], bounds[3]), np.empty(len(left), np.int64)
        verifier = metric.make_verifier(
            alphabet_size=self.alphabet.size,
            limit=int(limits.max(initial=0)),
            is_query_reused=False,
        )
        verify_pairs(verifier, metric.is_set, ours.values, theirs.values, bounds, limits, values)
        if metric.max_distance is not None:
            return values
        return np.where(values < 0, NO_SCORE, metric.similarities(values, bounds[1], bounds[3]))

    def search(self, scope: Scope, keep: int | None = None) -> Search:
        if keep is None or self.metric.has_threshold:
            join = self._join(scope, self.metric)
            if keep is None or join.estimate <= _MOST_SPARE_PAIRS * keep * scope.left.sum():
                return join
        return self._nearest(scope, keep)

    def _nearest(self, scope: Scope, keep: int) -> Search:
        return self.search_rows(scope, keep=keep)

    def _join(self, scope: Scope, metric: PartitionedMetric) -> Search:
        return _LengthJoin(metric, self.alphabet.size, self.texts, scope)


class SetColumn(PartitionedColumn[SetMetric]):
    def index(self, rows: Longs, groups: Ids) -> RowIndex:
        from longtail.similarity.searching.sets import SetIndex

        return SetIndex.of(self.metric, self.alphabet.size, self.texts[-1], rows, groups)


class EditColumn(PartitionedColumn[EditMetric]):
    def index(self, rows: Longs, groups: Ids) -> RowIndex:
        from longtail.similarity.searching.scan import ScanIndex

        return ScanIndex.of(self.metric, self.alphabet.size, self.texts[-1], rows, groups)

    def widest_gaps(self, left: Longs) -> Array:
        """With no threshold, that is the distance from empty text."""
        if self.metric.max_distance is None:
            return super().widest_gaps(left)
        if self.metric.has_threshold:
            return np.full(len(left), float(self.metric.max_distance))
        offsets = self.queries.offsets
        return np.asarray((offsets[left + 1] - offsets[left]) * self.filled[0][left], float)

    def _nearest(self, scope: Scope, keep: int) -> Search:
        """Join with ever looser thresholds while that is cheap, and scan for the other rows.

        A row with `keep` matches within a threshold has no nearer one beyond it.
        """
        settled, room = [], scope.run.driver_memory / _PAIR_BYTES
        for metric in tighter_metrics(self.metric):
            if (scan_time := self._scan_time(scope)) < _SHORT_SCAN:
                break
            join = self._join(scope, metric)
            is_large = min(join.estimate, keep * int(scope.left.sum())) > room
            if is_large or join.nanoseconds + _SORTED * join.estimate > scan_time / 2:
                break
            found = [
                each.select(nearest_of(each, self.gaps(each.scores), keep)) for each in join.pairs()
            ]
            pairs = ScoredPairs.concatenate([ScoredPairs.none(self.metric), *found])
            is_done = np.bincount(pairs.left, minlength=len(scope.left)) == keep
            is_done |= metric == self.metric
            settled.append(in_order(pairs.select(is_done[pairs.left])))
            scope, room = scope._replace(left=scope.left & ~is_done), room - len(pairs.left)
        return _Resumed(settled, self.search_rows(scope, keep=keep))

    def _scan_time(self, scope: Scope) -> float:
        """Estimate the nanoseconds in which each left row could meet its whole group."""
        left = np.flatnonzero(scope.left)
        ours = groups_of(scope.groups[0], left)
        theirs = groups_of(scope.groups[-1], np.flatnonzero(scope.right))
        sizes = np.bincount(theirs, minlength=ours.max(initial=0) + 1)
        return _SCANNED * float(sizes[ours].astype(float) @ (self.queries.lengths[left] + 1))


def tighter_metrics(metric: EditMetric) -> list[EditMetric]:
    """The thresholds with which to look for the nearest rows, up to the metric's own."""
    if (most := metric.max_distance) is None:
        higher = [each for each in _SIMILARITIES if each > metric.min_similarity]
        tighter = [replace(metric, min_similarity=each) for each in higher]
    else:
        tighter = [replace(metric, max_distance=each) for each in _DISTANCES if each < most]
    return tighter + [metric] * metric.has_threshold


class _LengthJoin:
    """A `Search` by `Join`."""

    def __init__(
        self, metric: PartitionedMetric, alphabet_size: int, texts: list[Ragged], scope: Scope
    ) -> None:
        def stored(side: int, wanted: Flags) -> SharedStrings:
            found = sort_by_length(scope.run, texts[side], wanted, groups=scope.groups[side])
            return SharedStrings.of(scope.run.store, found)

        is_one = scope.is_self and np.array_equal(scope.left, scope.right)
        left, right = stored(0, scope.left), None if is_one else stored(-1, scope.right)
        self._lengths = [each.lengths for each in texts if metric.max_distance is None]
        self._join = Join(
            scope.run, metric, left, right, alphabet_size=alphabet_size, segments=scope.segments
        )
        self._metric, self._has_mirrors = metric, scope.is_self and not is_one
        self.estimate = self._join.estimate / (1 + self._has_mirrors)
        self.nanoseconds = self._join.nanoseconds

    def pairs(self) -> Iterator[ScoredPairs]:
        for left, right, scores in self._join.pairs():
            if self._metric.max_distance is None:
                lengths = self._lengths[0][left], self._lengths[-1][right]
                scores = self._metric.similarities(scores, *lengths)
            found = ScoredPairs(left, right, scores)
            yield found.select(left < right) if self._has_mirrors else found


class _Resumed:
    """A `Search` of which some pairs are known already."""

    def __init__(self, known: list[ScoredPairs], rest: Search) -> None:
        self._known, self._rest = known, rest
        self.estimate = rest.estimate + sum(len(each.left) for each in known)
        self.nanoseconds = rest.nanoseconds

    def pairs(self) -> Iterator[ScoredPairs]:
        return merge([self._rest.pairs(), *([each] for each in self._known)])
