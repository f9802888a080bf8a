"""The scheduler, which cuts a join into tasks that fit in memory and take about equally long."""

import itertools
from collections.abc import Iterator

import numpy as np

from longtail.engine.base import Run
from longtail.kernels.arrays import Array
from longtail.similarity.indexing.inverted import BYTES_PER_KEY
from longtail.similarity.indexing.keys import KeyScheme, keys_per_string
from longtail.similarity.indexing.planner import JoinTask, TaskPlan, indexing_time
from longtail.similarity.metrics.base import NEVER, PartitionedMetric
from longtail.similarity.strings.partitions import narrow, size_of

_TASKS_PER_WORKER = 3
#: The bytes of an index that is small enough to be probed quickly.
_IDEAL_INDEX = 6 << 20
#: In nanoseconds: the smallest task worth cutting, and four times the cost of finding a pair again.
_SMALLEST_TASK, _REPEATED_PAIR = 1e6, 250

#: What a worker is given at once: tasks, each with the scheme of its index.
Assignment = list[tuple[JoinTask, KeyScheme]]


def tasks_by_length(
    metric: PartitionedMetric, indexed: Array, probes: Array, *, is_self: bool
) -> Iterator[JoinTask]:
    """The length filter: pair each indexed partition with those that could match it.

    In a self join only shorter or equal strings probe, so that a pair is found from one end.
    """
    for partition in indexed:
        partners = probes[probes["length"] <= partition["length"]] if is_self else probes.copy()
        partners["limit"] = metric.limits(partners["length"], partition["length"])
        if len(partners := partners[partners["limit"] != NEVER]):
            yield JoinTask(partition, partners)


def balance(
    run: Run, tasks: list[JoinTask], plans: list[TaskPlan], *, is_self: bool
) -> tuple[list[Assignment], list[float]]:
    """Cut what is too large or too slow, and gather what is small. Also return the costs."""
    fair = sum(plan.nanoseconds for plan in plans) / (_TASKS_PER_WORKER * run.workers)
    assignments: list[Assignment] = [[]]
    costs = [0.0]
    for task, plan in zip(tasks, plans, strict=True):
        pieces = list(_cut(run, task, plan, fair=max(fair, _SMALLEST_TASK), is_self=is_self))
        for piece in pieces:
            if costs[-1] > fair / 4:
                assignments.append([])
                costs.append(0.0)
            assignments[-1].append(piece)
            costs[-1] += plan.nanoseconds / len(pieces)
    return assignments, costs


def _cut(
    run: Run, task: JoinTask, plan: TaskPlan, *, fair: float, is_self: bool
) -> Iterator[tuple[JoinTask, KeyScheme]]:
    """Cut a task into pieces of about `fair` nanoseconds, in three ways.

    Its keys are dealt into `parts`, its indexed strings into `chunks` that fit in memory, and its
    probes into `turns`.
    """
    (indexed, probes), scheme, size = task, plan.scheme, int(size_of(task.indexed))
    keys, parts = keys_per_string(scheme), 1
    if scheme.needed == 1 and not scheme.is_set:
        # Smaller indexes are faster, and share no key. But each finds many of the same pairs.
        wanted = max(size * keys * BYTES_PER_KEY / _IDEAL_INDEX, plan.nanoseconds / fair)
        parts = max(1, int(min(wanted, keys, plan.nanoseconds / (_REPEATED_PAIR * plan.pairs + 1))))
    memory = min(max(run.task_memory // 2, 1 << 16), 1 << 32)
    chunks = min(size * -(-keys // parts) * BYTES_PER_KEY // memory + 1, size)
    # Each turn builds the index again, so take only as many as are cheap or keep the workers busy.
    most_turns = max(
        plan.nanoseconds / (4 * indexing_time(scheme, task)),
        plan.nanoseconds / fair / _TASKS_PER_WORKER / parts,
    )
    turns = max(1, round(min(plan.nanoseconds / parts / chunks / fair, most_turns)))
    cuts = itertools.pairwise(indexed["first"] + np.arange(chunks + 1) * size // chunks)
    for (first, stop), turn, part in itertools.product(cuts, range(turns), range(parts)):
        if chunks * turns > 1:
            # In a self join, strings of this length that precede the chunk find nothing in it.
            is_own = is_self & (probes["length"] == indexed["length"])
            lowest = np.where(is_own, first, probes["first"])
            bounds = (lowest + (probes["stop"] - lowest) * at // turns for at in (turn, turn + 1))
            task = JoinTask(narrow(indexed, first, stop), narrow(probes, *bounds))
        yield task, scheme._replace(part=part, parts=parts)
