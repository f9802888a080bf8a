"""The column of a cosine with weights, such as TF-IDF."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from longtail.engine.base import Run
from longtail.kernels import ragged
from longtail.kernels.arrays import Array, Ids, Longs, Ragged
from longtail.kernels.strings import as_spans
from longtail.similarity.metrics.base import Corpus, WeightedMetric
from longtail.similarity.records.cells import valid_rows
from longtail.similarity.records.columns import Column
from longtail.similarity.searching.base import RowIndex
from longtail.similarity.searching.vectors import cosines, count_holders
from longtail.similarity.searching.weighted import WeightedIndex
from longtail.similarity.strings.alphabet import Alphabet, Numbering


class WeightedColumn(Column[WeightedMetric]):
    """The weights are counted over all cells of both tables, whichever rows are searched."""

    def __init__(
        self, run: Run | None, metric: WeightedMetric, cells: Sequence[pa.Array], rows: Longs | None
    ) -> None:
        super().__init__(run, metric, cells, rows)
        self._alphabet = Alphabet(metric, list(map(metric.clean, cells)))
        weights = None if metric.corpus is None else self._adopt(metric.corpus.get())
        bags = [self._alphabet.bags(at) for at in range(len(cells))]
        if weights is None:
            counted = [np.flatnonzero(valid_rows(each)) for each in cells]
            # One more symbol, which no row holds, stands for those that only a look-up has.
            size = self._alphabet.size + 1
            holders = [count_holders(*each, size) for each in zip(bags, counted, strict=True)]
            weights = metric.weights(np.sum(holders, axis=0), sum(map(len, counted)))
        self._weights = weights**2
        self._bags = bags if rows is None else [ragged.take(bags[0], rows)]

    def _adopt(self, corpus: Corpus) -> Array:
        """Put the symbols in the corpus's order, so that sums round alike. Return their weights."""
        ids = corpus.tokens.find(as_spans(self._alphabet.census()[0]))
        numbering = Numbering.of(self.metric, corpus.symbols[ids].astype(np.int64))
        self._alphabet.adopt(numbering, slice(None))
        weights = np.ones(len(ids) + 1)
        weights[numbering.numbers] = corpus.weights[ids]
        return weights

    @property
    def queries(self) -> Ragged:
        return self._bags[0]

    def read(self, cells: pa.Array) -> Ragged:
        return self._alphabet.bags_of(self.metric.clean(cells))

    def index(self, rows: Longs, groups: Ids) -> RowIndex:
        return WeightedIndex.of(self.metric, self._weights, self._bags[-1], rows, groups)

    def scores(self, left: Longs, right: Longs, *, is_bounded: bool = True) -> Array:
        found = cosines(self._weights, self._bags[0], self._bags[-1], left, right)
        return self._bounded(found, is_bounded=is_bounded)
