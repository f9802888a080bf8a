"""The column of a metric that is searched for by a scan."""

import numpy as np

from longtail.kernels.arrays import Array, Ids, Longs
from longtail.similarity.metrics.base import ScannedMetric
from longtail.similarity.metrics.scorers import score_pairs
from longtail.similarity.records.columns import SpelledColumn
from longtail.similarity.searching.base import RowIndex
from longtail.similarity.searching.scan import ScanIndex


class ScannedColumn(SpelledColumn[ScannedMetric]):
    def index(self, rows: Longs, groups: Ids) -> RowIndex:
        return ScanIndex.of(self.metric, self.alphabet.size, self.texts[-1], rows, groups)

    def scores(self, left: Longs, right: Longs, *, is_bounded: bool = True) -> Array:
        bounds, found = self._bounds(left, right), np.empty(len(left))
        longest = int(bounds[1::2].max(initial=0))
        scorer = self.metric.make_scorer(alphabet_size=self.alphabet.size, longest=longest)
        score_pairs(scorer, self.texts[0].values, self.texts[-1].values, bounds, found)
        return self._bounded(found, is_bounded=is_bounded)
