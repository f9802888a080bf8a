"""The plan of a join by Pass-Join-K or the prefix filter: an index for each length, as tasks."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from longtail.engine.base import Run
from longtail.similarity.indexing.inverted import build_index
from longtail.similarity.indexing.planner import (
    JoinSettings,
    JoinTask,
    LoadedTask,
    TaskPlan,
    plan_tasks,
)
from longtail.similarity.indexing.searcher import Searcher
from longtail.similarity.job import scheduler
from longtail.similarity.job.storage import DistributedStrings, SharedStrings, StoredStrings
from longtail.similarity.strings.partitions import Pairs, size_of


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

    def search(self, work: scheduler.Assignment) -> Iterator[Pairs]:
        """Build and probe each index of a task. Yield pairs in buffers that are used again."""
        metric, size, is_self, _ = self.settings
        for task, scheme in work:
            (partition, partners), indexed, probes = self.load(task)
            index, longest = build_index(indexed, partition, scheme), int(partners["length"].max())
            searcher = Searcher(metric, index, indexed, alphabet_size=size, longest=longest)
            for found in searcher.search(probes, partners, is_self=is_self):
                yield Pairs(found.right, found.left, found.values) if self.is_swapped else found


class IndexPlan:
    """A key scheme for each length. `right` is None for a self join."""

    def __init__(
        self, run: Run, settings: JoinSettings, left: StoredStrings, right: StoredStrings | None
    ) -> None:
        # Index the larger side, as a string has fewer keys there than when it probes.
        indexed, probes, self.is_self = right or left, left, right is None
        if is_swapped := bool(size_of(probes.partitions).sum() > size_of(indexed.partitions).sum()):
            indexed, probes = probes, indexed
        sides = _Sides(indexed, probes, settings, is_swapped)
        self._tasks = tasks = list(
            scheduler.tasks_by_length(
                settings.metric, indexed.partitions, probes.partitions, is_self=self.is_self
            )
        )
        # Deal the tasks out in turn, so that each worker gets short and long strings alike.
        count = min(len(tasks), run.workers)
        hands = [tasks[start::count] for start in range(count)]
        planned = run.map("Planning", partial(plan_tasks, settings, sides.load), hands)
        self._plans: list[TaskPlan] = [planned[at % count][at // count] for at in range(len(tasks))]
        self.search = sides.search
        self.pairs = sum(plan.pairs for plan in self._plans)
        self.nanoseconds = sum(plan.nanoseconds for plan in self._plans)

    def tasks(self, run: Run) -> tuple[list[scheduler.Assignment], list[float]]:
        return scheduler.balance(run, self._tasks, self._plans, is_self=self.is_self)
