"""A column of `on`, in both tables, for each family of metrics: how to search it and score it."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from longtail.engine.base import Run
from longtail.kernels import arrow, ragged
from longtail.kernels.arrays import NO_IDS, Array, Flags, Ids, Longs, Ragged
from longtail.kernels.jit import kernel
from longtail.kernels.strings import as_spans
from longtail.similarity.job.rows import RowJoin
from longtail.similarity.metrics.base import Corpus, Metric, ScannedMetric, WeightedMetric
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.similarity.metrics.scorers import score_pairs
from longtail.similarity.records.cells import valid_rows
from longtail.similarity.records.inputs import take_rows
from longtail.similarity.searching.base import Request, RowIndex, ScoredPairs
from longtail.similarity.searching.ranges import RangeIndex
from longtail.similarity.searching.scan import ScanIndex
from longtail.similarity.searching.vectors import cosines, count_holders
from longtail.similarity.searching.weighted import WeightedIndex
from longtail.similarity.strings.alphabet import Alphabet, Numbering
from longtail.similarity.strings.decimals import Decimals
from longtail.similarity.strings.partitions import check_lengths, check_rows
from longtail.similarity.strings.pieces import in_pieces

#: The score of a pair that fails the threshold, or that has an empty cell.
NO_SCORE = -1
_SAMPLE = 5000

Family = TypeVar("Family", bound=Metric)


class Scope(NamedTuple):
    """The rows of each side among which to search. With `is_self`, only for `left < right`."""

    run: Run
    left: Flags
    right: Flags
    is_self: bool
    #: For each table, its rows' blocking keys.
    groups: Sequence[Ids] = (NO_IDS,)
    #: Pass-Join-K's K, if the user chose it.
    segments: int | None = None


class Search(Protocol):
    """A planned search, with about how many pairs it will find, and one thread's time for that."""

    estimate: float
    nanoseconds: float

    def pairs(self) -> Iterator[ScoredPairs]:
        """Find the pairs, in order of their rows."""


class Column(ABC, Generic[Family]):
    """One column's `cells` in the left and the right table, or in one that is both.

    If `rows` is given, the one table is only those rows of `cells`, in that order.
    """

    def __init__(
        self, run: Run | None, metric: Family, cells: Sequence[pa.Array], rows: Longs | None
    ) -> None:
        check_rows(max(map(len, cells)))
        self.metric = metric
        self._cells = [each if rows is None else _take(run, each, rows) for each in cells]
        #: For each table, the rows whose cell is not null.
        self.filled = list(map(valid_rows, self._cells))

    @property
    @abstractmethod
    def queries(self) -> Any:
        """The left cells, as its index takes them."""

    @abstractmethod
    def read(self, cells: pa.Array) -> Any:
        """As `queries`, for other cells that are to be looked up."""

    @abstractmethod
    def index(self, rows: Longs, groups: Ids) -> RowIndex:
        """Index some right rows."""

    @abstractmethod
    def scores(self, left: Longs, right: Longs, *, is_bounded: bool = True) -> Array:
        """Score pairs of filled rows. If `is_bounded`, those past the threshold get `NO_SCORE`."""

    @property
    def best_score(self) -> Any:
        """The score of equal cells, in the type of all scores."""
        return np.float64(1) if self.metric.max_distance is None else np.int64(0)

    def no_pairs(self) -> ScoredPairs:
        none = np.empty(0, np.int64)
        return ScoredPairs(none, none, np.full(0, self.best_score))

    def variety(self) -> float:
        """The share of a sample of the right cells that are distinct."""
        rows = np.flatnonzero(self.filled[-1])
        sample = self._cells[-1].take(arrow.column(rows[:: len(rows) // _SAMPLE + 1]))
        return len(sample.unique()) / (len(sample) + 1)

    def gaps(self, scores: Array) -> Array:
        """What scores add to the sum by which pairs of rows are ranked."""
        return 1 - scores if self.metric.max_distance is None else scores.astype(float)

    def widest_gaps(self, left: Longs) -> Array:
        """The gap at the threshold, for each of some left rows."""
        return np.full(len(left), 1 - self.metric.min_similarity)

    def search(self, scope: Scope, keep: int | None = None) -> Search:
        """Plan to find all matches or, with `keep`, at least so many of each row's nearest."""
        return self.search_rows(scope, keep=keep)

    def search_rows(
        self, scope: Scope, *, keep: int | None = None, gaps: Array | None = None
    ) -> Search:
        """Plan to search row by row. `gaps` has, by left row, the greatest that is of interest."""
        left, right = np.flatnonzero(scope.left), np.flatnonzero(scope.right)
        request = Request.of(left, scope.groups[0], keep=keep, is_self=scope.is_self)
        if gaps is not None:
            request = request._replace(reach=self._reach(gaps[left]))
        index = self.index(right, scope.groups[-1])
        return RowJoin(scope.run, index, len(right), self.queries, request)

    def _reach(self, gaps: Array) -> Array:
        return gaps

    def _bounded(self, similarities: Array, *, is_bounded: bool) -> Array:
        least = self.metric.min_similarity * is_bounded
        return np.where(similarities >= least, similarities, NO_SCORE)


def _take(run: Run | None, cells: pa.Array, rows: Longs) -> pa.Array:
    taken = in_pieces(run, "Sorting", lambda piece: take_rows(cells, rows[piece]), len(rows))
    return pa.concat_arrays(taken)


class SpelledColumn(Column[Family], ABC):
    """A column whose queries are strings of symbols."""

    def __init__(
        self, run: Run | None, metric: Family, cells: Sequence[pa.Array], rows: Longs | None
    ) -> None:
        super().__init__(run, metric, cells, rows)
        self.alphabet = Alphabet(metric, self._cells, run)
        self.texts = [self.alphabet.spell(at) for at in range(len(cells))]
        for offsets, _ in self.texts:
            check_lengths(offsets)

    @property
    def queries(self) -> Ragged:
        return self.texts[0]

    def read(self, cells: pa.Array) -> Ragged:
        found = self.alphabet.spell_other(cells)
        check_lengths(found.offsets)
        return found

    def _bounds(self, left: Longs, right: Longs) -> Longs:
        """Where the strings of some pairs are, as `verify_pairs` takes it."""
        bounds = np.empty((4, len(left)), np.int64)
        _find_spans(self.texts[0].offsets, left, bounds[0], bounds[1])
        _find_spans(self.texts[-1].offsets, right, bounds[2], bounds[3])
        return bounds


@kernel
def _find_spans(offsets: Longs, rows: Longs, starts: Longs, lengths: Longs) -> None:
    for at, row in enumerate(rows):
        starts[at], lengths[at] = offsets[row], offsets[row + 1] - offsets[row]


class ScannedColumn(SpelledColumn[ScannedMetric]):
    def index(self, rows: Longs, groups: Ids) -> RowIndex:
        return ScanIndex.of(self.metric, self.alphabet.size, self.texts[-1], rows, groups)

    def scores(self, left: Longs, right: Longs, *, is_bounded: bool = True) -> Array:
        bounds, found = self._bounds(left, right), np.empty(len(left))
        longest = int(bounds[1::2].max(initial=0))
        scorer = self.metric.make_scorer(alphabet_size=self.alphabet.size, longest=longest)
        score_pairs(scorer, self.texts[0].values, self.texts[-1].values, bounds, found)
        return self._bounded(found, is_bounded=is_bounded)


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


class QuantityColumn(Column[QuantityMetric]):
    """A gap is a share of the tolerance, so that seconds or cents do not drown other columns."""

    def __init__(
        self, run: Run | None, metric: QuantityMetric, cells: Sequence[pa.Array], rows: Longs | None
    ) -> None:
        super().__init__(run, metric, cells, rows)
        self._values = list(map(Decimals.of, self._cells))

    @property
    def queries(self) -> Decimals:
        return self._values[0]

    def read(self, cells: pa.Array) -> Decimals:
        return Decimals.of(cells)

    def index(self, rows: Longs, groups: Ids) -> RowIndex:
        return RangeIndex.of(self.metric.tolerance, self._values[-1], rows, groups)

    def scores(self, left: Longs, right: Longs, *, is_bounded: bool = True) -> Array:
        apart = self._values[0].take(left).apart_from(self._values[-1].take(right))
        found, tolerance = apart.as_floats(), self.metric.tolerance
        if is_bounded and tolerance is not None:
            found[apart.units > int(tolerance * 10**apart.scale)] = NO_SCORE
        return found

    @property
    def best_score(self) -> Any:
        return np.float64(0)

    def gaps(self, scores: Array) -> Array:
        return scores / self._widest

    def _reach(self, gaps: Array) -> Array:
        return gaps * self._widest

    def ends(self) -> list[Fraction]:
        """The least and the greatest value of each table that has any."""
        return [
            Fraction(int(end(units[filled])), 10**scale)
            for (units, scale), filled in zip(self._values, self.filled, strict=True)
            for end in (np.min, np.max)
            if filled.any()
        ]

    @cached_property
    def _widest(self) -> float:
        """The tolerance or, with none, the range of all values. It is never 0."""
        widest = self.metric.tolerance if self.metric.span is None else self.metric.span
        if widest is None:
            widest = span_of_ends(self.ends())
        return float(min(widest, Fraction(sys.float_info.max))) or 1.0


def span_of_ends(ends: Sequence[Fraction]) -> Fraction:
    return max(ends, default=Fraction(0)) - min(ends, default=Fraction(0))
