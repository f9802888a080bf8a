"""The default engine: a pool of threads over kernels that release the GIL."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from typing import Any

from longtail.engine import cgroups
from longtail.engine.base import Engine, Partition, Progress, Run, Task, Value
from longtail.engine.memory import Trimmer, default_budget, parse_size
from longtail.engine.serial import SerialRun
from longtail.engine.store import LocalStore
from longtail.errors import OptionError, TooLargeError, whole_number
from longtail.kernels.read_ahead import ahead

_MOST_THREADS = 1024
#: A task has tables as wide as the vocabulary, however small its share of the rows. So a budget
#: runs one thread for each this many bytes, and at least two.
_MEMORY_OF_A_THREAD = 128_000_000


class Threads(Engine):
    """Run jobs on this machine, in a pool of threads. This is the default engine.

    Args:
        threads: How many tasks run at once. By default, one for each core that may be used.
        memory: The budget, in bytes or as text such as "2GB". Beyond it, data spills to the
            temporary folder. By default, half of the machine's or the container's memory.
        progress: Called with a step's name, its tasks done, and their total or None.

    Example:
        >>> engine = lt.Threads(threads=2, memory="1GB")
        >>> lt.top(["tent", "stove", "tent"], engine=engine).to_pylist()
        [{'term': 'tent', 'count': 2}, {'term': 'stove', 'count': 1}]
    """

    def __init__(
        self,
        threads: int | None = None,
        memory: int | str | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.threads = cores() if threads is None else whole_number("threads", threads)
        if self.threads > _MOST_THREADS:
            raise OptionError(f"--threads can be at most {_MOST_THREADS}.")
        self.memory = usual_budget() if memory is None else parse_size(memory)
        self.progress = progress

    def __repr__(self) -> str:
        return f"Threads(threads={self.threads}, memory={self.memory})"

    @contextmanager
    def start(self) -> Iterator[Run]:
        store = LocalStore(self.memory // 4)
        run = _ThreadRun(self, store)
        try:
            yield run
        except MemoryError as error:
            raise TooLargeError(
                "The machine ran out of memory. Set --memory below what is free."
            ) from error
        finally:
            store.stopped = True
            run.stop()
            store.close()


def _results(futures: list[Future[Value]]) -> list[Value]:
    """Wait in short spells, since Polars' signal handler keeps Ctrl-C from ending a long one."""
    waiting = set(futures)
    while waiting:
        done, waiting = wait(waiting, timeout=0.1, return_when=FIRST_EXCEPTION)
        for future in done:
            future.result()
    return [future.result() for future in futures]


def resolve_engine(engine: Engine | None) -> Engine:
    """The engine that a miner's `engine=` names, or the default one for None."""
    if engine is not None and not isinstance(engine, Engine):
        raise OptionError(f"engine must be an engine such as lt.Threads(), not {engine!r}.")
    return engine or Threads()


usual_budget = functools.cache(default_budget)
_cpu_limit = functools.cache(cgroups.cpu_limit)


def cores() -> int:
    """How many cores this process may run on, and its CPU quota can keep busy."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(own, _cpu_limit() or own)


def workers_for(threads: int, memory: int) -> int:
    """How many of these threads a budget can afford."""
    return min(threads, max(2, memory // _MEMORY_OF_A_THREAD))


class _ThreadRun(SerialRun):
    """A run in this process. A step of one task runs in the caller's thread."""

    def __init__(self, engine: Threads, store: LocalStore) -> None:
        super().__init__(store, engine.memory, engine.progress)
        self.workers = self.threads = workers_for(engine.threads, engine.memory)
        self._trimmer = Trimmer(engine.memory)
        # It starts a thread only when it is given a task.
        self._pool = ThreadPoolExecutor(self.workers, thread_name_prefix="longtail")

    def serial(self) -> Run:
        return self if self.is_remote else SerialRun(self.store, self.memory, self._progress)

    def begin(
        self, step: str, function: Callable[[Task], Value], task: Task
    ) -> Callable[[], Value]:
        # The pool takes tasks in order, so one that waits for this cannot keep it from starting.
        return self._pool.submit(function, task).result

    def stop(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _in_order(
        self, function: Callable[[Task], Value], tasks: Iterable[Task]
    ) -> Iterator[Value]:
        return ahead(self._pool, function, tasks, most=2 * self.workers)

    def _as_they_end(
        self, function: Callable[[Task], Value], tasks: Sequence[Task], order: list[int]
    ) -> Iterator[tuple[int, Value]]:
        if len(tasks) <= 1:
            yield from super()._as_they_end(function, tasks, order)
            return
        futures = {self._pool.submit(function, tasks[position]): position for position in order}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()

    def _advance(self, partitions: list[Partition], received: list[list[Any]]) -> list[Any]:
        # Even one partition runs in the pool, so that this thread is free for Ctrl-C.
        pairs = zip(partitions, received, strict=True)
        return _results([self._pool.submit(each.advance, own) for each, own in pairs])

    def _report(self, step: str, done: int, total: int | None) -> None:
        self._trimmer.trim()
        super()._report(step, done, total)
