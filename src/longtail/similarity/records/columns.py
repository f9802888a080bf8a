"""A column of `on`, in both tables: how to search it and score it. `families` has the kinds."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from longtail.engine.base import Run
from longtail.kernels import arrow
from longtail.kernels.arrays import NO_IDS, Array, Flags, Ids, Longs, Ragged
from longtail.kernels.jit import kernel
from longtail.similarity.job.rows import RowJoin
from longtail.similarity.metrics.base import Metric
from longtail.similarity.records.cells import valid_rows
from longtail.similarity.records.inputs import take_rows
from longtail.similarity.records.matches import NO_SCORE
from longtail.similarity.searching.base import Request, RowIndex, ScoredPairs
from longtail.similarity.strings.alphabet import Alphabet
from longtail.similarity.strings.partitions import check_lengths, check_rows
from longtail.similarity.strings.pieces import in_pieces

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
