"""The nearest sets under any `SetMetric`, by way of their cosines.

The sets with the highest cosines are near under any such metric. The worst of their similarities
is then a floor, and `least_cosine` says how low a cosine could still reach it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Ids, Longs, Ragged
from longtail.similarity.metrics.base import SetMetric
from longtail.similarity.metrics.scorers import SLACK
from longtail.similarity.searching.base import Answer, Request, ScoredPairs, nearest_of
from longtail.similarity.searching.weighted import WeightedIndex


class SetIndex(NamedTuple):
    metric: SetMetric
    cosines: WeightedIndex
    #: By row.
    sizes: Longs

    @classmethod
    def of(
        cls, metric: SetMetric, alphabet_size: int, sets: Ragged, rows: Longs, groups: Ids
    ) -> "SetIndex":
        weights, any_cosine = np.ones(alphabet_size + 1), replace(metric, min_similarity=0.0)
        return cls(metric, WeightedIndex.of(any_cosine, weights, sets, rows, groups), sets.lengths)

    def searcher(self) -> "SetSearcher":
        return SetSearcher(self)


class SetSearcher:
    def __init__(self, index: SetIndex) -> None:
        self._index, self._cosines = index, index.cosines.searcher()

    def search(
        self, queries: Ragged, request: Request, room: int, check: Callable[[], None]
    ) -> Answer:
        metric, keep = self._index.metric, request.keep
        floors = np.maximum(1 - request.reach, metric.min_similarity)
        request = request._replace(reach=1 - metric.least_cosine(floors))
        seeds, done, effort = self._by_cosine(queries, request, room, check)
        if keep is None:
            return Answer(seeds, done, effort)
        request, floors = request.select(slice(done)), floors[:done]
        by_row = np.argsort(request.rows)
        owners = by_row[np.searchsorted(request.rows, seeds.left, sorter=by_row)]
        worst = np.ones(done)
        np.minimum.at(worst, owners, seeds.scores)
        floors = np.where(np.bincount(owners, minlength=done) == keep, worst, floors)
        # Sets that share nothing are not sought again: the seeds have all of them that are needed.
        reach = 1 - np.maximum(metric.least_cosine(floors), 2 * SLACK)
        more, done, more_effort = self._by_cosine(
            queries, request._replace(reach=reach, keep=None), room, check
        )
        found = ScoredPairs.concatenate([more, seeds.select((seeds.scores == 0) & (owners < done))])
        return Answer(
            found.select(nearest_of(found, -found.scores, keep)), done, effort + more_effort
        )

    def _by_cosine(
        self, queries: Ragged, request: Request, room: int, check: Callable[[], None]
    ) -> Answer:
        """Search by cosine. Give the pairs their own similarities, and apply the threshold."""
        (left, right, cosines), done, effort = self._cosines.search(queries, request, room, check)
        ours, theirs = queries.offsets[left + 1] - queries.offsets[left], self._index.sizes[right]
        overlaps = np.rint(cosines * np.sqrt(ours * theirs)).astype(np.int64)
        found = ScoredPairs(left, right, self._index.metric.similarities(overlaps, ours, theirs))
        passes = found.scores >= self._index.metric.min_similarity
        return Answer(found.select(passes), done, effort + 50 * len(left))
