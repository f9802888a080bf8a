"""A run within a task, so that code which is written for a whole job can work on a part of one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from longtail.engine.base import Partition, Run, Store, Task, Value
from longtail.engine.store import LocalStore


@contextmanager
def inner_run(outer: Store, memory: int) -> Iterator[Run]:
    """Run tasks in the caller's thread, with a store of their own. They stop with the outer run."""
    with closing(_InnerStore(outer, memory // 4)) as store:
        yield _InnerRun(store, memory)


class _InnerStore(LocalStore):
    def __init__(self, outer: Store, budget: int) -> None:
        super().__init__(budget)
        self._outer = outer

    def check(self) -> None:
        self._outer.check()


class _InnerRun(Run):
    workers = threads = 1

    def __init__(self, store: Store, memory: int) -> None:
        self.store, self.memory = store, memory

    def stream(
        self, step: str, function: Callable[[Task], Value], tasks: Iterable[Task]
    ) -> Iterator[Value]:
        return map(function, tasks)

    def finished(
        self,
        step: str,
        function: Callable[[Task], Value],
        tasks: Sequence[Task],
        costs: Sequence[float],
    ) -> Iterator[tuple[int, Value]]:
        return enumerate(map(function, tasks))

    def supersteps(self, step: str, starts: Iterable[Callable[[], Partition]]) -> list[Any]:
        raise NotImplementedError("A task cannot run supersteps.")
