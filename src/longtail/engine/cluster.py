"""The engine for a cluster. It imports Ray only when a run starts."""

import importlib.util
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Self

from longtail.engine.base import ClusterError, Engine, Progress, Run
from longtail.engine.memory import parse_size
from longtail.errors import OptionError, whole_number


class Ray(Engine):
    """Run jobs on a Ray cluster.

    Each job connects, and leaves when it ends. Within `with lt.Ray(...) as engine:` the connection
    and its warm workers last from one job to the next.

    Args:
        address: The head node as "host:port"; "auto" for the cluster that this machine belongs to;
            or "local" to start one on this machine, which sends nothing off it.
        scratch: A folder or URL that every node can write, for the data between steps. By default
            $LONGTAIL_SCRATCH, or else the temporary folder, which suits only one machine.
        workers: How many tasks run at once. By default, one for each of the cluster's CPUs.
        memory: The budget of each machine. By default, half of its memory.
        checkpoint_seconds: How often a graph program saves its state.
        progress: Called with a step's name, its tasks done, and their total or None.

    Example:
        Making the engine connects to nothing. The first job that is given it does.

        >>> engine = lt.Ray("auto", scratch="/shared/scratch", memory="8GB")
        >>> engine
        Ray('auto')
        >>> lt.top("/shared/logs/*.csv", engine=engine)  # doctest: +SKIP
    """

    is_remote = True

    def __init__(
        self,
        address: str = "auto",
        *,
        scratch: str | os.PathLike[str] | None = None,
        workers: int | None = None,
        memory: int | str | None = None,
        checkpoint_seconds: int = 30,
        progress: Progress | None = None,
    ) -> None:
        if not isinstance(address, str):
            raise OptionError(f"--cluster must be HOST:PORT, auto or local, not {address!r}.")
        if importlib.util.find_spec("ray") is None:
            raise ClusterError("A cluster needs Ray. Run: pip install 'longtail[cluster]'")
        self.address, self.progress = address.strip(), progress
        self.scratch = scratch or os.environ.get("LONGTAIL_SCRATCH")
        self.workers = None if workers is None else whole_number("workers", workers)
        self.memory = None if memory is None else parse_size(memory)
        self.checkpoint_seconds = whole_number("checkpoint_seconds", checkpoint_seconds, least=0)
        self._held = ExitStack()

    def __repr__(self) -> str:
        return f"Ray({self.address!r})"

    def __enter__(self) -> Self:
        self._held.enter_context(self._connected())
        return self

    def __exit__(self, *error: object) -> None:
        self._held.close()

    @contextmanager
    def start(self) -> Iterator[Run]:
        from longtail.engine.remote.nodes import survey
        from longtail.engine.remote.run import RayRun
        from longtail.engine.remote.scratch import opened

        with opened(self.scratch) as store, self._connected():
            nodes = survey(store, self.memory)
            report = self.progress or (lambda step, done, total: None)
            run = RayRun(nodes, store, self.workers, self.memory, self.checkpoint_seconds, report)
            try:
                yield run
            finally:
                run.stop()

    def _connected(self) -> AbstractContextManager[None]:
        from longtail.engine.remote.connection import connected

        return connected(self.address, self.workers)
