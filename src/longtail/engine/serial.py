"""Runs in the caller's thread: for work too brief to repay threads, and for a job within a task."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import closing, contextmanager
from typing import Any

from longtail.engine.base import Finished, Partition, Progress, Run, Store, Task, Value
from longtail.engine.store import LocalStore


class SerialRun(Run):
    """A run with one worker, the caller. A subclass may share the work among threads."""

    workers = threads = 1

    def __init__(self, store: Store, memory: int, progress: Progress | None = None) -> None:
        self.store, self.memory, self._progress = store, memory, progress

    def stream(
        self, step: str, function: Callable[[Task], Value], tasks: Iterable[Task]
    ) -> Iterator[Value]:
        total = len(tasks) if isinstance(tasks, Sized) else None
        yield from self._reporting(step, self._in_order(function, tasks), total)

    def finished(
        self,
        step: str,
        function: Callable[[Task], Value],
        tasks: Sequence[Task],
        costs: Sequence[float],
    ) -> Iterator[tuple[int, Value]]:
        order = sorted(range(len(tasks)), key=lambda position: -costs[position])
        return self._reporting(step, self._as_they_end(function, tasks, order), len(tasks))

    def supersteps(self, step: str, starts: Iterable[Callable[[], Partition]]) -> list[Any]:
        self._report(step, 0, None)
        partitions = [start() for start in starts]
        received: list[list[Any]] = [[] for _ in partitions]
        try:
            while not isinstance((sent := self._advance(partitions, received))[0], Finished):
                # From a list for each sender to a list for each receiver.
                received = [list(messages) for messages in zip(*sent, strict=True)]
        except BaseException:
            for partition in partitions:
                partition.interrupt()
            raise
        return [each.result for each in sent]

    def _in_order(
        self, function: Callable[[Task], Value], tasks: Iterable[Task]
    ) -> Iterator[Value]:
        return map(function, tasks)

    def _as_they_end(
        self, function: Callable[[Task], Value], tasks: Sequence[Task], order: list[int]
    ) -> Iterator[tuple[int, Value]]:
        return ((position, function(tasks[position])) for position in order)

    def _advance(self, partitions: list[Partition], received: list[list[Any]]) -> list[Any]:
        return [each.advance(own) for each, own in zip(partitions, received, strict=True)]

    def _reporting(self, step: str, results: Iterator[Value], total: int | None) -> Iterator[Value]:
        self._report(step, done := 0, total)
        for done, result in enumerate(results, 1):
            self._report(step, done, total)
            yield result
        if total is None:
            self._report(step, done, done)

    def _report(self, step: str, done: int, total: int | None) -> None:
        if self._progress:
            self._progress(step, done, total)


@contextmanager
def inner_run(outer: Store, memory: int) -> Iterator[Run]:
    """A run within a task, so that code which is written for a whole job can work on a part of one.

    It has a store of its own, and stops with the outer run.
    """
    with closing(_InnerStore(outer, memory // 4)) as store:
        yield SerialRun(store, memory)


class _InnerStore(LocalStore):
    def __init__(self, outer: Store, budget: int) -> None:
        super().__init__(budget)
        self._outer = outer

    def check(self) -> None:
        self._outer.check()
