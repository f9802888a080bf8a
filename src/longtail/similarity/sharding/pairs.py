"""The shuffle that brings pairs to their left rows, in ranges that each suit a task."""

import itertools
from functools import partial
from typing import NamedTuple

import numpy as np

from longtail.engine import exchange
from longtail.engine.base import Run, Store
from longtail.engine.exchange import Shuffled, StoredRows
from longtail.engine.mapreduce import MapOutput, ReducerInput
from longtail.kernels.arrays import Longs
from longtail.similarity.records.matches import Matches, no_matches
from longtail.similarity.sharding.tables import MatchJob

#: Pairs go to so many partitions for each task that is expected to read them, within these bounds.
#: The spare ones let the tasks be even where the pairs are not.
_SPARE, _FEWEST_PARTITIONS, _MOST_PARTITIONS = 8, 256, 4096


class RangePairs(NamedTuple):
    """The pairs of the left rows from `first` to `stop`, as the shuffle left them."""

    first: int
    stop: int
    share: ReducerInput
    dtype: np.dtype

    def get(self) -> Matches:
        """Put them in order of their rows, and each once, though several buckets may have it."""
        records = exchange.gather_records(self.share, self.dtype)
        left, right = (records[name].astype(np.int64) for name in ("left", "right"))
        _, order = np.unique((left << 32) | right, return_index=True)
        gaps, *scores = (records[name][order] for name in (self.dtype.names or ())[2:])
        return Matches(left[order], right[order], gaps, scores)


class PairShuffle:
    """Gathers about so many `pairs` in partitions of the `left` rows, which start at `bounds`.

    The task that reads a range will hold its left rows, and `pair_bytes` more for each pair.
    """

    def __init__(
        self, run: Run, job: MatchJob, left: StoredRows, *, pairs: float, pair_bytes: float
    ) -> None:
        self._run, self._left, self._piece = run, left, job.budget.piece
        self._dtype = _record_type(no_matches(job.metrics))
        self._pair_bytes = self._dtype.itemsize + pair_bytes
        tasks = (left.size + pairs * self._pair_bytes) / self._piece
        count = min(max(int(_SPARE * tasks), _FEWEST_PARTITIONS), _MOST_PARTITIONS, left.rows)
        self.bounds = np.arange(count + 1) * left.rows // max(count, 1)
        #: What `scatter_pairs` gave.
        self.outputs: list[MapOutput] = []

    def ranges(self) -> list[RangePairs]:
        """Group the partitions that are small, and cut those that have too many pairs."""
        bounds = self.bounds.tolist()
        pairs = Shuffled(self.outputs, len(bounds) - 1)
        sizes = np.diff(self._left.bytes_before(bounds)) + pairs.counts * self._pair_bytes
        ranges = [
            RangePairs(
                bounds[some.start],
                bounds[some.stop],
                pairs.share(some.start, some.stop),
                self._dtype,
            )
            for some in exchange.runs(sizes.tolist(), self._piece)
        ]
        most = self._piece / self._pair_bytes
        large = [each for each in ranges if np.diff(each.share.records).sum() > 2 * most]
        cut = self._run.map("Sorting", partial(_cut, most), large) if large else []
        by_first = {some[0].first: some for some in cut}
        return [part for each in ranges for part in by_first.get(each.first, [each])]


def scatter_pairs(store: Store, found: Matches, bounds: Longs) -> MapOutput:
    """Store pairs that are in the order of their left rows."""
    records = np.empty(len(found.left), _record_type(found))
    for name, values in zip(records.dtype.names or (), (*found[:3], *found.scores), strict=True):
        records[name] = values
    return exchange.scatter_records(store, records, np.searchsorted(found.left, bounds))


def _record_type(found: Matches) -> np.dtype:
    scores = [(f"score {at}", each.dtype) for at, each in enumerate(found.scores)]
    return np.dtype([("left", "u4"), ("right", "u4"), ("gap", "f8"), *scores])


def _cut(most: float, pairs: RangePairs) -> list[RangePairs]:
    """Cut a range into some of about `most` pairs. Each piece is in order, so none need move."""
    first, stop, share, dtype = pairs
    counts = np.zeros(stop - first, np.int64)
    for data, _ in share.pieces():
        counts += np.bincount(data.view(dtype)["left"] - first, minlength=len(counts))
    # A range ends wherever the running total passes a multiple of `most`.
    bounds = [first, *(np.flatnonzero(np.diff(counts.cumsum() // most)) + first + 1).tolist(), stop]
    places = np.array([data.view(dtype)["left"].searchsorted(bounds) for data, _ in share.pieces()])
    offsets = share.offsets[:, :1] + places * dtype.itemsize
    shares = (
        share._replace(
            offsets=offsets[:, at : at + 2].copy(), records=places[:, at : at + 2].copy()
        )
        for at in range(len(bounds) - 1)
    )
    return list(map(RangePairs, bounds, bounds[1:], shares, itertools.repeat(dtype)))
