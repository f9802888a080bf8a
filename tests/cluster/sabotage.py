"""Work that kills its own worker or node, once, and that notes each time it runs."""

import os
import signal
from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from longtail.engine.base import Engine, Finished


@dataclass
class Saboteur:
    """Strikes at the end of the `turn`-th piece of work of a step. With `raylets`, at the node."""

    folder: Path
    step: str | None = None
    turn: int = 0
    raylets: dict | None = None
    #: What else to do, just before it strikes.
    mischief: Callable[[], None] = tuple

    @property
    def done(self):
        """How often work was done, by step."""
        return Counter((self.folder / "done").read_text().splitlines())

    @property
    def has_struck(self):
        return (self.folder / "struck").exists()

    def note(self, step):
        with (self.folder / "done").open("a") as file:
            file.write(f"{step}\n")
        if step == self.step and self.done[step] >= self.turn:
            try:
                (self.folder / "struck").touch(exist_ok=False)
            except FileExistsError:
                return
            self.mischief()
            if self.raylets:
                import ray

                os.kill(self.raylets[ray.get_runtime_context().get_node_id()], signal.SIGKILL)
            os.kill(os.getpid(), signal.SIGKILL)

    def task(self, step, function, task):
        result = function(task)
        self.note(step)
        return result

    def partition(self, start):
        made = start()
        self.note("Loading")
        return _Watched(self, made)


@dataclass
class _Watched:
    saboteur: Saboteur
    partition: object

    def advance(self, received):
        sent = self.partition.advance(received)
        self.saboteur.note("Advancing")
        return sent


class Sabotaged(Engine):
    def __init__(self, engine, saboteur):
        self._engine, self._saboteur = engine, saboteur
        self.is_remote = engine.is_remote

    @contextmanager
    def start(self):
        def watched(method, step, function, *tasks):
            return method(step, partial(self._saboteur.task, step, function), *tasks)

        def supersteps(method, step, starts):
            return method(step, [partial(self._saboteur.partition, start) for start in starts])

        with self._engine.start() as run:
            run.stream, run.finished = partial(watched, run.stream), partial(watched, run.finished)
            run.supersteps = partial(supersteps, run.supersteps)
            yield run


class Mixer:
    """A partition whose result depends on every message, its sender and its superstep."""

    def __init__(self, number, partitions, size, supersteps):
        self.state = np.arange(size, dtype=np.uint64) + number
        self.partitions, self.left = partitions, supersteps

    def advance(self, received):
        for message in received:
            assert message.flags.writeable
            self.state = self.state * 31 + message
        if not self.left:
            return Finished(self.state.tolist()[:50])
        self.left -= 1
        return [self.state ^ np.uint64(receiver) for receiver in range(self.partitions)]

    def interrupt(self):
        pass


def mix(engine, size, supersteps=20, partitions=3):
    with engine.start() as run:
        starts = [partial(Mixer, at, partitions, size, supersteps) for at in range(partitions)]
        return run.supersteps("Mixing", starts)
