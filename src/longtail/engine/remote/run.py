"""A run on Ray: which tasks to hand out, and when. Ray places them, and repeats lost ones."""

import itertools
import logging
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Sized
from contextlib import closing
from typing import Any, NamedTuple

import ray

from longtail.engine.base import Partition, Progress, Run, Task, Value
from longtail.engine.memory import default_budget
from longtail.engine.remote import packing, worker
from longtail.engine.remote.batching import CALLS_BETWEEN_LOOKS, Batcher
from longtail.engine.remote.nodes import NodeResources, fetch, runner, working_nodes
from longtail.engine.remote.scratch import ScratchStore
from longtail.engine.remote.supersteps import Supersteps
from longtail.engine.threads import cores
from longtail.tables.splits import RelayedSplits

#: Ray would store a larger argument itself, and drop it before a lost result could be made again.
_LARGEST_INLINE = 64 << 10
_SECONDS_TO_FINISH, _SECONDS_TO_STOP, _SECONDS_TO_WORRY = 0.5, 2, 10


class _Call(NamedTuple):
    """Tasks from position `first` on. Holding them keeps their blocks until they have ended."""

    first: int
    tasks: list[Any]
    arguments: tuple[Any, ...]


class RayRun(Run):
    """A run whose tasks are calls of one remote function, several quick tasks to a call."""

    is_remote = True

    def __init__(
        self,
        nodes: Sequence[NodeResources],
        store: ScratchStore,
        workers: int | None,
        memory: int | None,
        checkpoint_seconds: float,
        report: Progress,
    ) -> None:
        cpus = sum(node.cpus for node in nodes)
        self.workers = min(workers or cpus, cpus)
        self.partitions = min(len(nodes), self.workers)
        self.threads = min(cores(), *(node.cpus for node in nodes))
        self.memory = min(memory or default_budget(), *(node.memory for node in nodes))
        self.store, self._report, self._checkpoint_seconds = store, report, checkpoint_seconds
        self._scratch = store
        self._task_memory = min(node.memory // (2 * node.cpus) for node in nodes)
        # A call waits behind each one that runs, unless it would run too and so pass `workers`.
        self._calls_at_once = self.workers if self.workers < cpus else 2 * cpus + 1
        self._unfinished: set[Any] = set()

    @property
    def task_memory(self) -> int:
        return self._task_memory

    @property
    def shared_memory(self) -> int:
        """Each worker is a process, and has its own copy."""
        return self._task_memory

    def lease_store(self) -> object:
        return self._scratch.lease()

    def stream(
        self, step: str, function: Callable[[Task], Value], tasks: Iterable[Task]
    ) -> Iterator[Value]:
        tasks = tasks.direct() if isinstance(tasks, RelayedSplits) else tasks
        with closing(self._results(step, function, tasks, in_order=True)) as results:
            yield from (result for _, result in results)

    def finished(
        self,
        step: str,
        function: Callable[[Task], Value],
        tasks: Sequence[Task],
        costs: Sequence[float],
    ) -> Iterator[tuple[int, Value]]:
        order = sorted(range(len(tasks)), key=lambda position: -costs[position])
        heaviest_first = [tasks[position] for position in order]
        with closing(self._results(step, function, heaviest_first, in_order=False)) as results:
            yield from ((order[at], result) for at, result in results)

    def supersteps(self, step: str, starts: Iterable[Callable[[], Partition]]) -> list[Any]:
        self._report(step, 0, None)
        return Supersteps(starts, self._scratch, self._checkpoint_seconds).run()

    def stop(self) -> None:
        """End every task, so that none writes to a folder that is being removed."""
        # Ray can abort this process if a task ends just as it is cancelled, which is likely only
        # for a quick task. So those get the time to end by themselves.
        self._wait_for_unfinished(_SECONDS_TO_FINISH)
        for force in (False, True):
            for call in self._unfinished:
                ray.cancel(call, force=force)
            self._wait_for_unfinished(_SECONDS_TO_STOP)
        self._unfinished.clear()

    def _wait_for_unfinished(self, seconds: float) -> None:
        """Forget the calls that end within these seconds."""
        if calls := list(self._unfinished) if ray.is_initialized() else []:
            _, calls = ray.wait(calls, num_returns=len(calls), timeout=seconds, fetch_local=False)
        self._unfinished = set(calls)

    def _results(
        self, step: str, function: Callable[[Task], Any], tasks: Iterable[Task], *, in_order: bool
    ) -> Generator[tuple[int, Any], None, None]:
        """Yield each task's position and result."""
        total = len(tasks) if isinstance(tasks, Sized) else None
        self._report(step, 0, total)
        common = worker.fingerprint(), uuid.uuid4().hex, ray.put(packing.pack(function))
        left, calls = iter(tasks), dict[Any, _Call]()
        started = done = 0

        def awaited() -> list[Any]:
            return list(itertools.islice(calls, 1 if in_order else None))

        batcher = Batcher(self.workers)
        while True:
            for sent in itertools.count(1):
                if len(calls) >= self._calls_at_once:
                    break
                if not sent % CALLS_BETWEEN_LOOKS and ray.wait(awaited(), timeout=0)[0]:
                    break
                size = batcher.size(None if total is None else total - started)
                if not (some := list(itertools.islice(left, size))):
                    break
                packed = packing.pack(some)
                arguments = (*common, ray.put(packed) if len(packed) > _LARGEST_INLINE else packed)
                self._unfinished.add(reference := runner().remote(*arguments))
                calls[reference] = _Call(started, some, arguments)
                started += len(some)
                del some, packed  # Or they would keep their blocks alive after the call.
            if not calls:
                break
            reference = _first_ready(awaited())
            outcome, volume = fetch(reference)
            self._unfinished.remove(reference)
            results, first = outcome.result(), calls.pop(reference).first
            batcher.note(len(results), outcome.seconds, volume)
            for position, result in enumerate(results, first):
                self._report(step, done := done + 1, total)
                yield position, result
        if total is None:
            self._report(step, done, done)


def _first_ready(calls: list[Any]) -> Any:
    """Wait for any of the calls to end, and warn once if no node is left to run them."""
    has_warned = False
    while not (ready := ray.wait(calls, timeout=_SECONDS_TO_WORRY)[0]):
        if not has_warned and not working_nodes():
            has_warned = True
            logging.getLogger("longtail").warning("No worker is left. Waiting for a node to join.")
    return ready[0]
