"""The join as a map/reduce job: find pairs length by length, then put them in order of their rows.

The strings are stored at about a byte a character. Their indexes are built a part at a time,
and pairs pass through the store, so both keep to the budget.
"""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from longtail.engine import mapreduce
from longtail.engine.base import Run, Store, TaskQueue
from longtail.engine.mapreduce import MapOutput, ReducerInput
from longtail.errors import whole_number
from longtail.kernels.arrays import Array
from longtail.similarity.indexing.inverted import build_index
from longtail.similarity.indexing.planner import (
    JoinSettings,
    JoinTask,
    LoadedTask,
    TaskPlan,
    plan_tasks,
)
from longtail.similarity.indexing.searcher import Searcher
from longtail.similarity.job import scheduler, shuffle
from longtail.similarity.job.shuffle import PairEncoding, SortedPairs
from longtail.similarity.job.storage import DistributedStrings, SharedStrings, StoredStrings
from longtail.similarity.metrics.base import PartitionedMetric
from longtail.similarity.strings.partitions import size_of

#: More pairs than this are found in several passes over the left rows, which bounds the spill.
_PAIRS_IN_A_PASS = 200_000_000
#: The bytes of pairs that one task sorts.
_IDEAL_SHARE = 2 << 20


class UnsortedPairs(NamedTuple):
    """The pairs of a range of left rows, as the shuffle left them."""

    encoding: PairEncoding
    share: ReducerInput
    #: Whether a self join was run as a join of two sides, and so found pairs from both ends.
    has_mirrors: bool

    def sort(self) -> SortedPairs:
        found = shuffle.sort_share(self.encoding, self.share)
        return found.select(found.left < found.right) if self.has_mirrors else found


class _Sides(NamedTuple):
    """The strings to index, and those to probe with."""

    indexed: StoredStrings
    probes: StoredStrings
    settings: JoinSettings
    #: Whether the left side is the indexed one.
    is_swapped: bool

    def load(self, task: JoinTask) -> LoadedTask:
        if isinstance(self.indexed, SharedStrings):
            assert isinstance(self.probes, SharedStrings)
            return LoadedTask(task, self.indexed.strings.get(), self.probes.strings.get())
        assert isinstance(self.probes, DistributedStrings)
        own = np.array([task.indexed])
        if self.settings.is_self:  # One fetch, since the search compares positions in both.
            strings, moved = self.indexed.fetch(np.concatenate([own, task.probes]))
            return LoadedTask(JoinTask(moved[0], moved[1:]), strings, strings)
        (indexed, own), (probes, moved) = self.indexed.fetch(own), self.probes.fetch(task.probes)
        return LoadedTask(JoinTask(own[0], moved), indexed, probes)


class _JoinPlan(NamedTuple):
    sides: _Sides
    tasks: list[JoinTask]
    plans: list[TaskPlan]

    @property
    def pairs(self) -> float:
        return sum(plan.pairs for plan in self.plans)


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
        self.nanoseconds = sum(plan.nanoseconds for plan in self._whole.plans)

    def pairs(self) -> Iterator[SortedPairs]:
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

    def _plan(self, left: StoredStrings, right: StoredStrings | None) -> _JoinPlan:
        """Index the larger side, as a string has fewer keys there than when it probes."""
        indexed, probes, is_self = right or left, left, right is None
        if is_swapped := bool(size_of(probes.partitions).sum() > size_of(indexed.partitions).sum()):
            indexed, probes = probes, indexed
        metric = self._metric
        settings = JoinSettings(metric, self._alphabet_size, is_self, self._segments)
        sides = _Sides(indexed, probes, settings, is_swapped)
        tasks = list(
            scheduler.tasks_by_length(
                metric, indexed.partitions, probes.partitions, is_self=is_self
            )
        )
        # Deal the tasks out in turn, so that each worker gets short and long strings alike.
        count = min(len(tasks), self._run.workers)
        hands = [tasks[start::count] for start in range(count)]
        planned = self._run.map("Planning", partial(plan_tasks, settings, sides.load), hands)
        plans = [planned[at % count][at // count] for at in range(len(tasks))]
        return _JoinPlan(sides, tasks, plans)

    def _execute(self, plan: _JoinPlan, *, has_mirrors: bool) -> Iterable[UnsortedPairs]:
        run, (sides, tasks, plans) = self._run, plan
        right_rows = (self._right or self._left).rows
        encoding = shuffle.choose_encoding(self._left.rows, right_rows, plan.pairs)
        work, costs = scheduler.balance(run, tasks, plans, is_self=sides.settings.is_self)
        search = partial(_search, run.store, sides, encoding, run.task_memory)
        blocks = [block for found in run.map("Joining", search, work, costs) for block in found]
        shares = mapreduce.shares(blocks, min(_IDEAL_SHARE, run.task_memory // 16))
        return TaskQueue([UnsortedPairs(encoding, share, has_mirrors) for share in shares])


def _search(
    store: Store, sides: _Sides, encoding: PairEncoding, memory: int, work: scheduler.Assignment
) -> list[MapOutput]:
    """The map task: build and probe each index, and hand the pairs to the shuffle in blocks."""
    metric, alphabet_size, is_self, _ = sides.settings
    scatter = partial(
        shuffle.scatter, store, encoding, is_self=is_self, is_swapped=sides.is_swapped
    )
    blocks, size = [], 0
    buffered: list[Array] = []
    for task, scheme in work:
        (partition, partners), indexed, probes = sides.load(task)
        index, longest = build_index(indexed, partition, scheme), int(partners["length"].max())
        searcher = Searcher(metric, index, indexed, alphabet_size=alphabet_size, longest=longest)
        for found in searcher.search(probes, partners, is_self=is_self):
            store.check()
            buffered.append(np.array(found))
            size += len(found.left)
            if size > min(memory // 256, 1 << 19):
                blocks.append(scatter(buffered))
                buffered, size = [], 0
    return [*blocks, scatter(buffered)] if size else blocks
