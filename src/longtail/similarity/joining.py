"""The join as a map/reduce job: find pairs length by length, then put them in order of their rows.

The strings stay in memory, at about a byte a character. Their indexes are built a part at a time,
and pairs pass through the store, so both keep to the budget.
"""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from longtail.engine import mapreduce
from longtail.engine.base import Block, Run, Store
from longtail.engine.mapreduce import Scattered
from longtail.kernels.arrays import Array
from longtail.similarity import ordering, planner
from longtail.similarity.distances import OVERLAP
from longtail.similarity.index import BYTES_PER_KEY, build_index, keys_per_string
from longtail.similarity.keys import Scheme
from longtail.similarity.metrics import NEVER, Metric
from longtail.similarity.ordering import Layout, Sorted
from longtail.similarity.planner import Inputs, Plan, Task, part_of, size_of
from longtail.similarity.search import Searcher
from longtail.similarity.symbols import Side

#: More pairs than this are found in several passes over the left rows, which bounds the spill.
_PAIRS_IN_A_PASS = 200_000_000
_IDEAL_SHARE = 2 << 20
_TASKS_PER_WORKER, _IDEAL_INDEX = 3, 6 << 20
#: In nanoseconds: the smallest task worth cutting, and four times the cost of finding a pair again.
_SMALLEST_TASK, _REPEATED_PAIR = 1e6, 250


class Join:
    """A planned join. `right` is None for a self join."""

    def __init__(
        self,
        run: Run,
        metric: Metric,
        alphabet: int,
        left: Side,
        right: Side | None,
        segments: int | None = None,
    ) -> None:
        self._run, self._metric, self._left, self._right = run, metric, left, right
        self._inputs = Inputs(left.strings, left.strings, alphabet, metric.kernel, True, segments)
        self._whole = self._plan(left, right)
        #: About how many pairs there will be.
        self.estimate = sum(plan.pairs for plan in self._whole[2])

    def pairs(self) -> Iterator[Sorted]:
        passes = int(self.estimate // _PAIRS_IN_A_PASS) + 1
        if passes == 1:
            yield from self._find(*self._whole)
            return
        rows = len(self._left.lengths)
        for first, stop in itertools.pairwise(
            np.linspace(0, rows, min(passes, rows) + 1).astype(int)
        ):
            right = self._right or _between(self._left, first, rows)
            for found in self._find(*self._plan(_between(self._left, first, stop), right)):
                yield found if self._right else found.select(found.left < found.right)

    def _plan(self, left: Side, right: Side | None) -> tuple[Inputs, list[Task], list[Plan], bool]:
        """Index the larger side, as a string has fewer keys there than when it is sought."""
        held, sought = right or left, left
        if swapped := right is not None and size_of(left.runs).sum() > size_of(right.runs).sum():
            held, sought = sought, held
        inputs = self._inputs._replace(
            held=held.strings, sought=sought.strings, is_self=right is None
        )
        tasks = list(tasks_by_length(self._metric, held.runs, sought.runs, inputs.is_self))
        plan = partial(_plan_some, self._run.store.put(inputs))
        count = min(len(tasks), self._run.workers)
        planned = self._run.map("Planning", plan, [tasks[start::count] for start in range(count)])
        return (
            inputs,
            tasks,
            [planned[at % count][at // count] for at in range(len(tasks))],
            swapped,
        )

    def _find(
        self, inputs: Inputs, tasks: list[Task], plans: list[Plan], swapped: bool
    ) -> Iterator[Sorted]:
        run = self._run
        layout = ordering.make_layout(
            len(self._left.lengths),
            len((self._right or self._left).lengths),
            sum(plan.pairs for plan in plans),
        )
        work, costs = _balanced(run, tasks, plans, inputs.is_self)
        search = partial(
            _search, run.store, run.store.put(inputs), layout, swapped, run.task_memory
        )
        blocks = [block for found in run.map("Joining", search, work, costs) for block in found]
        shares = mapreduce.shares(blocks, min(_IDEAL_SHARE, run.task_memory // 16))
        return run.stream("Sorting", partial(ordering.sort_share, layout), shares)


def tasks_by_length(metric: Metric, held: Array, sought: Array, is_self: bool) -> Iterator[Task]:
    """Pair each run with those that it could match. In a self join, those are no longer than it."""
    for run in held:
        partners = sought[sought["length"] <= run["length"]] if is_self else sought.copy()
        partners["limit"] = metric.limits(partners["length"], run["length"])
        if len(partners := partners[partners["limit"] != NEVER]):
            yield Task(run, partners)


def _between(side: Side, first: int, stop: int) -> Side:
    """The strings of a range of rows."""
    rows = side.strings.rows
    cuts = np.array(
        [
            run["first"] + np.searchsorted(rows[run["first"] : run["stop"]], [first, stop])
            for run in side.runs
        ]
    )
    runs = part_of(side.runs, *cuts.reshape(-1, 2).T)
    return side._replace(runs=runs[runs["first"] < runs["stop"]])


def _plan_some(inputs: Block[Inputs], tasks: list[Task]) -> list[Plan]:
    return planner.make_plans(inputs.get(), tasks)


def _balanced(
    run: Run, tasks: list[Task], plans: list[Plan], is_self: bool
) -> tuple[list[list[tuple[Task, Scheme]]], list[float]]:
    """Cut what is too large to index or too slow for one task, and gather what is small."""
    fair = sum(plan.nanoseconds for plan in plans) / (_TASKS_PER_WORKER * run.workers)
    work: list[list[tuple[Task, Scheme]]] = [[]]
    costs = [0.0]
    for task, plan in zip(tasks, plans, strict=True):
        pieces = list(_pieces(run, task, plan, is_self, max(fair, _SMALLEST_TASK)))
        for piece in pieces:
            if costs[-1] > fair / 4:
                work.append([])
                costs.append(0.0)
            work[-1].append(piece)
            costs[-1] += plan.nanoseconds / len(pieces)
    return work, costs


def _pieces(
    run: Run, task: Task, plan: Plan, is_self: bool, fair: float
) -> Iterator[tuple[Task, Scheme]]:
    """Cut a task by its choices of segments, then by the strings held, then by those sought."""
    (held, sought), scheme, size = task, plan.scheme, int(size_of(task.held))
    keys, parts = keys_per_string(scheme), 1
    if scheme.needed == 1 and scheme.metric != OVERLAP:
        # Smaller indexes are faster, and share no key. But each finds many of the same pairs.
        wanted = max(size * keys * BYTES_PER_KEY / _IDEAL_INDEX, plan.nanoseconds / fair)
        parts = max(1, int(min(wanted, keys, plan.nanoseconds / (_REPEATED_PAIR * plan.pairs + 1))))
    memory = min(max(run.task_memory // 2, 1 << 16), 1 << 32)
    chunks = min(size * -(-keys // parts) * BYTES_PER_KEY // memory + 1, size)
    # Each turn builds the index again.
    worth = max(
        plan.nanoseconds / (4 * planner.building_time(scheme, task)),
        plan.nanoseconds / fair / _TASKS_PER_WORKER / parts,
    )
    turns = max(1, round(min(plan.nanoseconds / parts / chunks / fair, worth)))
    cuts = itertools.pairwise(held["first"] + np.arange(chunks + 1) * size // chunks)
    for (first, stop), turn, part in itertools.product(cuts, range(turns), range(parts)):
        if chunks * turns > 1:
            lowest = np.where(
                is_self & (sought["length"] == held["length"]), first, sought["first"]
            )
            bounds = (
                lowest + (sought["stop"] - lowest) * each // turns for each in (turn, turn + 1)
            )
            task = Task(part_of(held, first, stop), part_of(sought, *bounds))
        yield task, scheme._replace(part=part, parts=parts)


def _search(
    store: Store,
    shared: Block[Inputs],
    layout: Layout,
    swapped: bool,
    memory: int,
    work: list[tuple[Task, Scheme]],
) -> list[Scattered]:
    inputs, blocks = shared.get(), []
    held: list[Array] = []
    size = 0
    for (run, sought), scheme in work:
        searcher = Searcher(
            build_index(inputs.held, run, scheme),
            inputs.held,
            inputs.alphabet,
            int(sought["length"].max()),
        )
        for found in searcher.search(inputs.sought, sought, inputs.is_self):
            store.check()
            held.append(np.array(found))
            size += len(found.left)
            if size > min(memory // 256, 1 << 19):
                blocks.append(ordering.scatter(store, layout, held, inputs.is_self, swapped))
                held, size = [], 0
    return (
        [*blocks, ordering.scatter(store, layout, held, inputs.is_self, swapped)]
        if size
        else blocks
    )
