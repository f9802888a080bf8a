"""The join as a map/reduce job: find pairs length by length, then put them in order of their rows.

The strings are stored at about a byte a character. Their indexes are built a part at a time,
and pairs pass through the store, so both keep to the budget.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from longtail.engine import mapreduce
from longtail.engine.base import Run, Store, TaskQueue
from longtail.engine.mapreduce import MapOutput, ReducerInput
from longtail.errors import whole_number
from longtail.kernels.arrays import Array
from longtail.similarity.job import shuffle
from longtail.similarity.job.by_halving import HalvingPlan
from longtail.similarity.job.shuffle import PairEncoding
from longtail.similarity.job.storage import DistributedStrings, SharedStrings, StoredStrings
from longtail.similarity.metrics.base import PartitionedMetric
from longtail.similarity.searching.base import ScoredPairs
from longtail.similarity.strings.partitions import Pairs

if TYPE_CHECKING:
    from longtail.similarity.job.by_indexes import IndexPlan

    Plan = HalvingPlan | IndexPlan

#: More pairs than this are found in several passes over the left rows, which bounds the spill.
_PAIRS_IN_A_PASS = 200_000_000
#: A join of fewer nanoseconds than this does not repay threads.
_BRIEF = 3e6
#: The bytes of pairs that one task sorts.
_IDEAL_SHARE = 2 << 20


class UnsortedPairs(NamedTuple):
    """The pairs of a range of left rows, as the shuffle left them."""

    encoding: PairEncoding
    share: ReducerInput
    #: Whether a self join was run as a join of two sides, and so found pairs from both ends.
    has_mirrors: bool

    def sort(self) -> ScoredPairs:
        found = shuffle.sort_share(self.encoding, self.share)
        return found.select(found.left < found.right) if self.has_mirrors else found


class Join:
    """A join, which is planned when it is made. `right` is None for a self join."""

    def __init__(
        self,
        run: Run,
        metric: PartitionedMetric,
        left: StoredStrings,
        right: StoredStrings | None,
        *,
        alphabet_size: int,
        segments: int | None,
    ) -> None:
        self._run, self._metric, self._left, self._right = run, metric, left, right
        self._alphabet_size = alphabet_size
        self._segments = None if segments is None else whole_number("matching_segments", segments)
        self._whole = self._plan(left, right)
        #: About how many pairs there will be.
        self.estimate = self._whole.pairs
        #: About how long one thread would take to find them.
        self.nanoseconds = self._whole.nanoseconds
        if self.nanoseconds < _BRIEF:
            self._run = run.serial()

    def pairs(self) -> Iterator[ScoredPairs]:
        """Find the pairs, in order of their rows."""
        return self._run.stream("Sorting", UnsortedPairs.sort, self.find())

    def find(self) -> Iterable[UnsortedPairs]:
        """Find the pairs, and leave sorting them to the caller's tasks."""
        passes = int(self.estimate // _PAIRS_IN_A_PASS) + 1
        if passes > 1 and isinstance(self._left, SharedStrings):
            return self._find_in_passes(self._left, self._right, passes)
        return self._execute(self._whole, has_mirrors=False)

    def _find_in_passes(
        self, left: SharedStrings, right: StoredStrings | None, passes: int
    ) -> Iterator[UnsortedPairs]:
        """Join a range of left rows at a time. In a self join they meet themselves and the rest."""
        cuts = np.linspace(0, left.rows, min(passes, left.rows) + 1).astype(int)
        for first, stop in itertools.pairwise(cuts):
            plan = self._plan(left.between(first, stop), right or left.between(first, left.rows))
            yield from self._execute(plan, has_mirrors=right is None)

    def _plan(self, left: StoredStrings, right: StoredStrings | None) -> "Plan":
        """Halving needs all strings at hand, and has no K for a user to choose."""
        if (
            self._metric.max_distance == 1
            and self._segments is None
            and isinstance(left, SharedStrings)
            and not isinstance(right, DistributedStrings)
        ):
            return HalvingPlan.of(self._metric, left, right)
        from longtail.similarity.indexing.planner import JoinSettings
        from longtail.similarity.job.by_indexes import IndexPlan

        settings = JoinSettings(self._metric, self._alphabet_size, right is None, self._segments)
        return IndexPlan(self._run, settings, left, right)

    def _execute(self, plan: "Plan", *, has_mirrors: bool) -> Iterable[UnsortedPairs]:
        run, right_rows = self._run, (self._right or self._left).rows
        encoding = shuffle.choose_encoding(self._left.rows, right_rows, plan.pairs)
        scatter = partial(shuffle.scatter, run.store, encoding, is_self=plan.is_self)
        search = partial(_search, run.store, plan.search, scatter, run.task_memory)
        blocks = [each for found in run.map("Joining", search, *plan.tasks(run)) for each in found]
        shares = mapreduce.shares(blocks, min(_IDEAL_SHARE, run.task_memory // 16))
        return TaskQueue([UnsortedPairs(encoding, share, has_mirrors) for share in shares])


def _search(
    store: Store,
    search: Callable[[Any], Iterator[Pairs]],
    scatter: Callable[[list[Array]], MapOutput],
    memory: int,
    work: Any,
) -> list[MapOutput]:
    """The map task: search, and hand the pairs to the shuffle in blocks."""
    blocks, size = [], 0
    buffered: list[Array] = []
    for found in search(work):
        store.check()
        buffered.append(np.array(found))
        size += len(found.left)
        if size > min(memory // 256, 1 << 19):
            blocks.append(scatter(buffered))
            buffered, size = [], 0
    return [*blocks, scatter(buffered)] if size else blocks
