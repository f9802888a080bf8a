"""A simulation of a large cluster, not a measurement of one.

The real job is cut into the tasks that so many workers would get. These run here one after another,
with the cluster's own store, and each one's time and bytes are recorded. The record is then played
back: each batch of tasks goes to the first free worker, no sooner than the driver can send it.
"""

import heapq
import itertools
import time
from collections import defaultdict
from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

import numpy as np

from benchmarks.measure import agree, heading, in_child, megabytes, row, seconds
from longtail.engine.base import Engine, Run
from longtail.engine.remote.batching import Batcher
from longtail.patterns.pfp import groups

#: Assumed, in bytes a second: each worker's share of the network, and the scratch storage in all.
_NETWORK, _STORAGE = 125e6, 10e9
_TASK_MEMORY = 1 << 30


class Task(NamedTuple):
    seconds: float
    written: int


class _Recorder(Run, Engine):
    is_remote, threads, memory = True, 1, 8 * _TASK_MEMORY
    #: As if the baskets were too many for one shard, which is when groups matter.
    task_memory, shared_memory = _TASK_MEMORY, 0

    def __init__(self, workers):
        self.workers, self.steps = workers, []

    @contextmanager
    def start(self):
        from longtail.engine.remote import scratch

        with scratch.opened(None) as self.store:
            yield self

    def stream(self, step, function, tasks):
        from longtail.engine.remote import scratch

        self.steps.append((step, record := []))
        for task in tasks:
            started = time.perf_counter()
            with scratch.as_task() as files:
                result = function(task)
            elapsed = time.perf_counter() - started
            written = sum((file.folder / file.name).stat().st_size for file in files)
            record.append(Task(elapsed, written))
            yield result

    def finished(self, step, function, tasks, costs):
        order = sorted(range(len(tasks)), key=lambda position: -costs[position])
        return zip(order, self.stream(step, function, [tasks[at] for at in order]), strict=True)

    def supersteps(self, step, starts):
        raise NotImplementedError("Only map/reduce jobs are simulated.")


def _equal_sized(costs, count):
    """The paper's G-list has the same number of items in each group."""
    cuts = np.unique(np.linspace(0, len(costs), count + 1).astype(int)).tolist()
    return list(itertools.starmap(range, itertools.pairwise(cuts)))


def _record(job, workers, g_list):
    """Return the answer, each step's tasks, and the driver's own time."""
    with mock.patch.object(groups, "g_list", g_list):
        job(_Recorder(1), warm=True)
        answer, elapsed = job(recorder := _Recorder(workers))
    in_tasks = sum(task.seconds for _, tasks in recorder.steps for task in tasks)
    return answer, recorder.steps, elapsed - in_tasks


def _play(tasks, workers, call_seconds):
    """When a step would end, and what held it up. What is written is also read once."""
    free = [0.0] * workers
    durations = [task.seconds + 2 * task.written / _NETWORK for task in tasks]
    batcher, running, sent, calls = Batcher(workers), [], 0, 0
    while sent < len(tasks):
        calls += 1
        # The driver sizes a call by those that have been answered when it sends it.
        start = max(free[0], calls * call_seconds)
        while running and running[0][0] <= start:
            batcher.note(*heapq.heappop(running)[1:], volume=1)
        some = durations[sent : sent + batcher.size(len(tasks) - sent)]
        sent += len(some)
        heapq.heapreplace(free, start + sum(some))
        heapq.heappush(running, (start + sum(some), len(some), sum(some)))
    bounds = {
        "its total work": sum(durations) / workers,
        "its longest task": max(durations, default=0),
        "sending its tasks": calls * call_seconds,
        "the storage": 2 * sum(task.written for task in tasks) / _STORAGE,
    }
    return max(*free, bounds["the storage"]), max(bounds, key=bounds.get)


def report(job, call_seconds):
    """`job(engine, warm=False)` returns an answer and its time."""
    heading(
        f"Simulated, not measured: each item's top 50 patterns, at {seconds(call_seconds)} a call",
        *("Workers", "Groups", "Shuffled", "All tasks", "Longest mining task", "Mining"),
        *("Whole job", "The driver's part", "Slowest step"),
    )
    answers = []
    for workers in (100, 2500):
        for name, g_list in (("balanced", groups.g_list), ("equal-sized", _equal_sized)):
            answer, steps, driver = in_child(_record, job, workers, g_list)
            answers.append(answer)
            played, named = [], defaultdict(list)
            for step, tasks in steps:
                played.append((*_play(tasks, workers, call_seconds), step))
                named[step] += tasks
            _, cause, slowest = max(played)
            row(
                f"{workers:,}",
                f"{len(named['Mining']):,} {name}",
                megabytes(sum(task.written for task in named["Sharding"])),
                seconds(sum(task.seconds for _, tasks in steps for task in tasks)),
                seconds(max(task.seconds for task in named["Mining"])),
                seconds(_play(named["Mining"], workers, call_seconds)[0]),
                seconds(driver + sum(each[0] for each in played)),
                seconds(driver),
                f"{slowest}, by {cause}",
            )
    agree("the patterns", *answers)
