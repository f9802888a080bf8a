"""A run that starts only if a job needs it. That takes a good part of a small query's time."""

from contextlib import ExitStack
from types import TracebackType
from typing import Any, cast

from longtail.engine.base import Engine, Run
from longtail.engine.threads import Threads, cores, resolve_engine, usual_budget, workers_for


class OnDemandRun:
    """A context manager for a run of an engine, which compiles a job's kernels ahead.

    It stands in for the run. A local one starts when more than its size is first asked for.
    """

    partitions, is_remote = Run.partitions, Run.is_remote

    def __init__(self, engine: Engine | None, job: str) -> None:
        self._engine, self._job = engine, job
        self._stack: ExitStack | None = None
        self._run: Run | None = None
        if engine is None or type(engine) is Threads:
            self.memory = usual_budget() if engine is None else engine.memory

    def __enter__(self) -> Run:
        return cast(Run, self) if "memory" in vars(self) else self._start()

    @property
    def workers(self) -> int:
        return workers_for(getattr(self._engine, "threads", None) or cores(), self.memory)

    def _start(self) -> Run:
        if self._run is None:
            self._stack = stack = ExitStack()
            self._run = stack.enter_context(resolve_engine(self._engine).start())
            stack.enter_context(self._run.compiling_ahead(self._job))
        return self._run

    def __getattr__(self, name: str) -> Any:
        return getattr(self._start(), name)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if isinstance(error, MemoryError):
            self._start()  # It is the run that explains that error.
        if self._stack:
            self._stack.__exit__(kind, error, trace)


def start(run: Run) -> None:
    """Start a run that is on demand, before work that may compile kernels."""
    if isinstance(run, OnDemandRun):
        run._start()
