"""The contract between miners and engines.

A miner is pure functions over blocks of arrays. The driver passes them picklable tasks; they keep
what is large in the run's store, and return only its handles and small summaries. So any task can
run again, anywhere, and the driver never holds the rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

from longtail.errors import LongtailError

if TYPE_CHECKING:
    from longtail.kernels.arrays import Bytes
    from longtail.kernels.jit import Variant

Task = TypeVar("Task")
Value = TypeVar("Value")
Held = TypeVar("Held", covariant=True)

#: Called with a step's name, the tasks done, and their total if it is known.
Progress = Callable[[str, int, int | None], None]


class ClusterError(LongtailError):
    """A cluster cannot be reached, is not fit for the job, or keeps losing its workers."""


class Block(Protocol[Held]):
    """A handle on a stored value, which is freed when the last handle is dropped."""

    @property
    def size(self) -> int:
        """The value's size in bytes."""

    def get(self) -> Held:
        """The value, which is read back if it was spilled or is on another machine."""


class ByteBlock(Protocol):
    """A handle on stored bytes that are read a part at a time, such as a map task's partitions."""

    def get(self, start: int, stop: int) -> "Bytes":
        """The bytes from `start` up to `stop`."""


class Store(Protocol):
    """Where tasks keep what is large. It is the only part of a run that they see."""

    def put(self, value: Value) -> Block[Value]:
        """Keep arrays, or tuples of them, but no handles. Nobody may change them after."""

    def put_bytes(self, data: "Bytes") -> ByteBlock:
        """Keep bytes of which each reader will need only a part."""

    def share(self, value: Value) -> Block[Value]:
        """Keep what every task of a step reads whole, and so is not worth spilling."""

    def check(self) -> None:
        """Raise if the run has been stopped. A long task calls this between its kernels."""


class TaskQueue(Generic[Task]):
    """Tasks that leave their list as they start, so that their blocks are freed as they end."""

    def __init__(self, tasks: list[Task]) -> None:
        self._tasks = tasks

    def __len__(self) -> int:
        return len(self._tasks)

    def __iter__(self) -> Iterator[Task]:
        self._tasks.reverse()  # Taking from the end of a list is cheap.
        while self._tasks:
            yield self._tasks.pop()


class Finished(NamedTuple):
    """What a partition returns, in the place of messages, in its last superstep."""

    result: Any


class Partition(Protocol):
    """A part of a job that keeps its state between supersteps. Pickled, it is a checkpoint."""

    def advance(self, received: list[Any]) -> list[Any] | Finished:
        """Take a message from each partition (none at first), and return one for each.

        All partitions finish in the same superstep.
        """

    def interrupt(self) -> None:
        """Make `advance`, which runs in another thread, end soon."""


class Run(ABC):
    """One job on an engine.

    Its methods run a picklable `function` on each task. `step` is the name under which their
    progress is shown. Half of the memory budget is for the tasks, a quarter for the driver, and a
    quarter for the store.
    """

    #: How many tasks run at once.
    workers: int
    #: The cores and the memory budget of one machine.
    threads: int
    memory: int
    store: Store
    #: Whether tasks run in other processes, so that what they take and return is copied.
    is_remote: bool = False
    #: How many partitions a job of supersteps needs to use every machine.
    partitions: int = 1

    @property
    def driver_memory(self) -> int:
        """The bytes that the driver may hold for all tasks."""
        return self.memory // 4

    @property
    def task_memory(self) -> int:
        """The bytes that one task may use."""
        return self.memory // (2 * self.workers)

    @property
    def shared_memory(self) -> int:
        """How large a value may be that every task reads."""
        return self.driver_memory + self.workers * self.task_memory // 2

    def threads_of(self, partitions: int) -> int:
        """The threads that each of so many partitions may use. None has more than a machine's."""
        return max(1, self.workers // max(partitions, self.partitions))

    def memory_of(self, partitions: int) -> int:
        """The bytes that each of so many partitions may use."""
        return self.memory * self.partitions // max(partitions, self.partitions)

    def serial(self) -> "Run":
        """This run for steps that take under a few milliseconds, and so do not repay threads.

        On this machine it has one worker, the caller, and the same store, budget and progress.
        """
        return self

    def lease_store(self) -> object:
        """Return something that keeps the store's blocks, after the run, until it is dropped."""
        return self.store

    def compiling_ahead(
        self, job: str, also: "Callable[[], Iterable[Variant]]" = tuple
    ) -> AbstractContextManager[None]:
        """Within this, a first run compiles on all the run's cores. See `kernels.ahead`."""
        from longtail.kernels.ahead import compiling_ahead  # Help reads this module, and no LLVM.

        return compiling_ahead(job, cores=1 if self.is_remote else self.workers, also=also)

    @abstractmethod
    def stream(
        self, step: str, function: Callable[[Task], Value], tasks: Iterable[Task]
    ) -> Iterator[Value]:
        """Yield results in the tasks' order, working only a little ahead of the consumer."""

    @abstractmethod
    def finished(
        self,
        step: str,
        function: Callable[[Task], Value],
        tasks: Sequence[Task],
        costs: Sequence[float],
    ) -> Iterator[tuple[int, Value]]:
        """Yield each task's position and result as it ends. The heaviest tasks start first."""

    @abstractmethod
    def supersteps(self, step: str, starts: Iterable[Callable[[], Partition]]) -> list[Any]:
        """Make each partition where it will stay, advance them together, and return the results."""

    def map(
        self,
        step: str,
        function: Callable[[Task], Value],
        tasks: Sequence[Task],
        costs: Sequence[float] | None = None,
    ) -> list[Value]:
        """Return all results, in the tasks' order."""
        results = dict(self.finished(step, function, tasks, costs or [0] * len(tasks)))
        return [results[position] for position in range(len(tasks))]

    def begin(
        self, step: str, function: Callable[[Task], Value], task: Task
    ) -> Callable[[], Value]:
        """Start one task beside the steps that follow, or run it now if the engine cannot.

        Returns a function that waits for the result, and which later tasks may call too.
        """
        return partial(self.map(step, function, [task]).__getitem__, 0)


class Engine(ABC):
    """Settings from which any number of runs can start, also at the same time."""

    #: As for its runs.
    is_remote: bool = False

    @abstractmethod
    def start(self) -> AbstractContextManager[Run]:
        """Begin a run. Leaving the context stops its tasks and frees its store."""
