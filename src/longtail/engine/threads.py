"""The default engine: a pool of threads over kernels that release the GIL."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from typing import Any

from longtail.engine import cgroups
from longtail.engine.base import Engine, Finished, Partition, Progress, Run, Task, Value
from longtail.engine.memory import Trimmer, default_budget, parse_size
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


class _ThreadRun(Run):
    """A run in this process. A step of one task runs in the caller's thread."""

    def __init__(self, engine: Threads, store: LocalStore) -> None:
        self.workers = self.threads = workers_for(engine.threads, engine.memory)
        self.memory, self.store = engine.memory, store
        self._progress, self._trimmer = engine.progress, Trimmer(engine.memory)

    def _report(self, step: str, done: int, total: int | None) -> None:
        if total != 1:  # A job so small that each step is one task should not wait for this.
            self._trimmer.trim()
        if self._progress:
            self._progress(step, done, total)

    @functools.cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.workers, thread_name_prefix="longtail")

    def stop(self) -> None:
        if "_pool" in vars(self):  # A job of single tasks never makes one.
            self._pool.shutdown(cancel_futures=True)

    def stream(
        self, step: str, function: Callable[[Task], Value], tasks: Iterable[Task]
    ) -> Iterator[Value]:
        total = len(tasks) if isinstance(tasks, Sized) else None
        self._report(step, 0, total)
        most = 2 * self.workers
        results = map(function, tasks) if total == 1 else ahead(self._pool, function, tasks, most)
        done = 0
        for done, result in enumerate(results, 1):
            self._report(step, done, total)
            yield result
        if total is None:
            self._report(step, done, done)

    def finished(
        self,
        step: str,
        function: Callable[[Task], Value],
        tasks: Sequence[Task],
        costs: Sequence[float],
    ) -> Iterator[tuple[int, Value]]:
        if len(tasks) <= 1:
            yield from enumerate(self.stream(step, function, tasks))
            return
        self._report(step, 0, len(tasks))
        order = sorted(range(len(tasks)), key=lambda position: -costs[position])
        futures = {self._pool.submit(function, tasks[position]): position for position in order}
        for done, future in enumerate(as_completed(futures), 1):
            self._report(step, done, len(tasks))
            yield futures.pop(future), future.result()

    def supersteps(self, step: str, starts: Iterable[Callable[[], Partition]]) -> list[Any]:
        self._report(step, 0, None)
        partitions = [start() for start in starts]
        received: list[list[Any]] = [[] for _ in partitions]
        try:
            while True:
                # Even one partition runs in the pool, so that this thread is free for Ctrl-C.
                futures = [
                    self._pool.submit(partition.advance, messages)
                    for partition, messages in zip(partitions, received, strict=True)
                ]
                sent: list[Any] = _results(futures)
                if isinstance(sent[0], Finished):
                    return [each.result for each in sent]
                # From a list for each sender to a list for each receiver.
                received = [list(messages) for messages in zip(*sent, strict=True)]
        except BaseException:
            for partition in partitions:
                partition.interrupt()
            raise
