"""The column of numbers or times."""

import sys
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
import pyarrow as pa

from longtail.engine.base import Run
from longtail.kernels.arrays import Array, Ids, Longs
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.similarity.records.columns import Column
from longtail.similarity.records.matches import NO_SCORE
from longtail.similarity.searching.base import RowIndex
from longtail.similarity.searching.ranges import RangeIndex
from longtail.similarity.strings.decimals import Decimals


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
