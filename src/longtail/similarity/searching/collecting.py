"""What the two kernels that search row by row have in common: gathering each row's closest pairs.

A pair's *closeness* is its similarity, or minus its distance. A row's *floor* is the least
closeness that is still of interest. It rises once the row has as many pairs as are to be kept.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from longtail.kernels import heap
from longtail.kernels.arrays import Array, Longs
from longtail.kernels.calling import Flattened
from longtail.kernels.jit import helper
from longtail.similarity.metrics.base import Metric
from longtail.similarity.metrics.scorers import SLACK
from longtail.similarity.searching.base import Answer, Request, ScoredPairs

_PAIRS_AT_ONCE = 1 << 16
#: After about so many nanoseconds a kernel returns, so that a job can be cancelled.
_EFFORT_PER_CALL = 1 << 26
_ALL_BUT_SIGN = (1 << 63) - 1


class Probes(NamedTuple):
    """A request as kernels take it. The arrays have a cell for each of its rows."""

    rows: Longs
    groups: Longs
    floors: Array
    keep: int
    is_self: bool


class Collected(NamedTuple):
    """The pairs of the row that is being searched for, and those of the rows before it."""

    #: A heap with the worst on top: a key for the closeness, and minus the right row.
    best: Array
    #: Each pair's number among the probes, its right row, and its closeness.
    probes: Longs
    right: Longs
    closeness: Array


class KernelSearcher(ABC):
    """Calls a kernel until a request is answered. `size` is the number of rows in the index.

    For the nearest rows, the floors in `trials` are tried first. A high floor is far cheaper, and a
    row that finds enough above it is done.
    """

    def __init__(self, metric: Metric, size: int, trials: Sequence[float]) -> None:
        self._metric, self._size, self._trials = metric, size, trials
        room = size + _PAIRS_AT_ONCE
        probes, right = np.empty((2, room), np.int64)
        self._out = Collected(np.empty(size, heap.ENTRY), probes, right, np.empty(room))
        self._flat_out: Any = Flattened(self._out)

    @abstractmethod
    def _probe(self, queries: Any, probes: Probes, first: int) -> tuple[int, int, int]:
        """Search from probe `first` on. Return the next probe, the pairs found, and the effort."""

    def search(
        self, queries: Any, request: Request, room: int, check: Callable[[], None]
    ) -> Answer:
        most = self._metric.max_distance
        if most is None:
            floors = np.maximum(1 - SLACK - request.reach, self._metric.min_similarity)
        else:
            floors = -np.minimum(request.reach + SLACK, float(most))
        keep = min(request.keep or self._size, self._size)
        probes = Probes(request.rows, request.groups, floors, keep, request.is_self)
        if request.keep is None:
            found, done, effort = self._run(queries, probes, room, check)
        else:
            done = min(len(floors), room // max(keep, 1) + 1)
            found, effort = self._run_trials(queries, probes, np.arange(done), check)
        scores = found.scores if most is None else (-found.scores).astype(np.int64)
        return Answer(ScoredPairs(request.rows[found.left], found.right, scores), done, effort)

    def _run_trials(
        self, queries: Any, probes: Probes, pending: Longs, check: Callable[[], None]
    ) -> tuple[ScoredPairs, int]:
        parts, total = [], 0
        for trial in (*self._trials, -np.inf):
            own = probes.floors[pending]
            floors = np.maximum(own, trial)
            some = Probes(probes.rows[pending], probes.groups[pending], floors, *probes[3:])
            found, _, effort = self._run(queries, some, len(pending) * probes.keep, check)
            counts = np.bincount(found.left, minlength=len(pending))
            is_done = (counts == probes.keep) | (own >= trial)
            parts.append(found._replace(left=pending[found.left]).select(is_done[found.left]))
            pending, total = pending[~is_done], total + effort
            if not len(pending):
                break
        return ScoredPairs.concatenate(parts), total

    def _run(
        self, queries: Any, probes: Probes, room: int, check: Callable[[], None]
    ) -> tuple[ScoredPairs, int, int]:
        """Search until there are over `room` pairs. Their `left` is a probe's number."""
        parts, done, total = [], 0, 0
        while True:
            check()
            done, found, effort = self._probe(queries, probes, done)
            parts.append(ScoredPairs(*(each[:found].copy() for each in self._out[1:])))
            room, total = room - found, total + effort
            if done == len(probes.rows) or room < 0:
                return ScoredPairs.concatenate(parts), done, total


@helper
def must_pause(out: Collected, found: int, keep: int, effort: int) -> bool:
    """Whether another row's pairs might not fit, or the kernel has run for long."""
    return found + keep > len(out.right) or effort > _EFFORT_PER_CALL


@helper
def offer(
    out: Collected, held: int, keep: int, floor: float, closeness: float, row: int
) -> tuple[int, float]:
    """Keep a pair if it is among a row's best. Return how many are now held, and the new floor."""
    if closeness < floor:
        return held, floor
    key = _ordered(int(np.float64(closeness).view(np.int64)))
    if held == keep:
        if key == out.best[0].key and -row < out.best[0].value:
            return held, floor
        heap.pop(out.best, held)
        held -= 1
    heap.push(out.best, held, key, -row)
    return held + 1, _closeness_of(out.best[0].key) if held + 1 == keep else floor


@helper
def flush(out: Collected, held: int, probe: int, found: int) -> int:
    """Add the pairs that are `held` to those `found`, and return how many that makes."""
    for at in range(held):
        out.probes[found + at], out.right[found + at] = probe, -out.best[at].value
        out.closeness[found + at] = _closeness_of(out.best[at].key)
    return found + held


@helper
def _ordered(bits: int) -> int:
    """Turn a float's bits into an integer in the order of floats, or back again."""
    return bits ^ ((bits >> 63) & _ALL_BUT_SIGN)


@helper
def _closeness_of(key: int) -> float:
    return np.int64(_ordered(key)).view(np.float64)


@helper
def first_at_least(values: Array, low: int, high: int, sought: int) -> int:
    """The first position from `low` to `high` in ascending values that is not below `sought`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < sought:
            low = middle + 1
        else:
            high = middle
    return low
