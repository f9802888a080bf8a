"""The search for numbers or times within a tolerance: a range of the sorted values."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Ids, Longs
from longtail.similarity.metrics.scorers import SLACK
from longtail.similarity.searching.base import (
    Answer,
    Request,
    ScoredPairs,
    groups_of,
    nearest_of,
    spans,
)
from longtail.similarity.strings.decimals import Decimals

#: No two units that are held as int64 are further apart.
_FARTHEST = 1 << 62
#: Nanoseconds for a row's two binary searches, and for a pair.
_ROW, _PAIR = 300, 30


class RangeIndex(NamedTuple):
    """Rows in order of their groups, values and numbers. A *place* is a position in that."""

    tolerance: Fraction | None
    #: The distinct values, ascending. A value's *rank* is its position among them.
    distinct: Decimals
    #: By place: the group in the high half above the rank, and the row.
    keys: Longs
    rows: Longs

    @classmethod
    def of(
        cls, tolerance: Fraction | None, values: Decimals, rows: Longs, groups: Ids
    ) -> "RangeIndex":
        """Index some `rows` of `values`."""
        distinct, ranks = np.unique(values.units[rows], return_inverse=True)
        keys = (groups_of(groups, rows) << 32) | ranks
        order = np.argsort(keys, kind="stable")
        return cls(tolerance, Decimals(distinct, values.scale), keys[order], rows[order])

    def searcher(self) -> "RangeIndex":
        return self

    def search(
        self, queries: Decimals, request: Request, room: int, check: Callable[[], None]
    ) -> Answer:
        sought, keep = queries.take(request.rows), request.keep
        if not len(self.rows):
            return Answer(ScoredPairs(self.rows, self.rows, np.empty(0)), len(request.rows), 0)
        scale = max(sought.scale, self.distinct.scale)
        units, groups = sought.at_scale(scale), request.groups << 32
        if self.distinct.take(np.array([0, -1])).at_scale(scale).dtype == object:
            units = units.astype(object)
        low, high = self._within(units, scale, groups, request.reach)
        if keep is not None:
            middle = self._first_at_least(units, scale, groups)
            low, high = np.maximum(low, middle - keep), np.minimum(high, middle + keep)
        done = min(int(np.searchsorted(np.cumsum(high - low), room)) + 1, len(low))
        owners, places = spans(low[:done], high[:done])
        if keep is not None:
            places = np.where(places < middle[owners], self._mirrored(places), places)
        theirs = self.distinct.take(self.keys[places] & 0xFFFF_FFFF)
        apart = sought.take(owners).apart_from(theirs)
        found = ScoredPairs(request.rows[owners], self.rows[places], apart.units)
        if request.is_self:
            found = found.select(found.left < found.right)
        if keep is not None:
            found = found.select(nearest_of(found, found.scores, keep))
        found = found._replace(scores=Decimals(found.scores, scale).as_floats())
        return Answer(found, done, _ROW * done + _PAIR * len(places))

    def _within(self, units: Array, scale: int, groups: Longs, reach: Array) -> tuple[Longs, Longs]:
        """The range of places within the tolerance of each query or, with none, its reach."""
        radii: Array = np.zeros_like(units)
        is_any = np.isinf(reach) & (self.tolerance is None)
        farthest = math.inf if units.dtype == object else _FARTHEST
        if self.tolerance is not None:
            radii[:] = min(math.floor(self.tolerance * 10**scale), farthest)
        elif not is_any.all():
            ratios = map(float.as_integer_ratio, (reach[~is_any] * (1 + SLACK)).tolist())
            radii[~is_any] = [min(top * 10**scale // bottom, farthest) for top, bottom in ratios]
        low = self._first_at_least(units - radii, scale, groups)
        high = self._first_at_least(units + radii + 1, scale, groups)
        low[is_any] = np.searchsorted(self.keys, groups[is_any])
        high[is_any] = np.searchsorted(self.keys, groups[is_any] + (1 << 32))
        return low, high

    def _first_at_least(self, units: Array, scale: int, groups: Longs) -> Longs:
        """The first place in each group whose value is not below these, or else the group's end."""
        own = self.distinct.units
        units = -(-units // 10 ** (scale - self.distinct.scale))  # Rounded up.
        if own.dtype != object:  # Or NumPy would convert all the values for each search.
            units = units.clip(-_FARTHEST, _FARTHEST).astype(np.int64)
        return _positions(self.keys, groups + _positions(own, units))

    def _mirrored(self, places: Longs) -> Longs:
        """Reverse the places of equal values, so that going down meets the earliest rows first."""
        first, stop = (_positions(self.keys, self.keys[places] + step) for step in (0, 1))
        return np.asarray(first + stop - 1 - places)


def _positions(ascending: Array, sought: Array) -> Longs:
    """`np.searchsorted`, which misses the cache far less if what is sought is in order too."""
    order, found = np.argsort(sought), np.empty(len(sought), np.int64)
    found[order] = np.searchsorted(ascending, sought[order])
    return found
