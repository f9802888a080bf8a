"""Supersteps on Ray: each partition stays in an actor, and all roll back if one is lost.

The driver passes only references to the messages. Ray moves a large message straight from its
sender's node to its receiver's. A checkpoint is every partition with the messages that it is about
to receive, so nothing else is needed to go on from it. If one is lost or damaged, all start again.
"""

import functools
import itertools
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from longtail.engine.base import Finished, Partition
from longtail.engine.remote import nodes, packing, worker
from longtail.engine.remote.scratch import CheckedBlock, ScratchStore
from longtail.kernels.arrays import Bytes

Start = Callable[[], Partition]
Checkpoint = CheckedBlock[tuple[Partition, list[Any]]]

#: An actor may be placed on a node that has just died, so one loss can take several attempts.
_MOST_ATTEMPTS = 5


class PartitionActor:
    """Holds one partition in a worker. Each method returns a packed `Outcome`."""

    _partition: Partition

    def __init__(self, expected: str) -> None:
        self._expected = expected
        self._restored: list[Any] = []

    def begin(self, start: Bytes) -> Bytes:
        """Make the partition, given the block of the function that makes it."""

        def work() -> None:
            self._restored = []
            self._partition = packing.unpack_copy(start).get()()

        return packing.pack(worker.perform(self._expected, work))

    def restore(self, saved: Bytes) -> Bytes:
        """Take the partition, and the messages it was about to get, from a checkpoint if sound."""

        def work() -> bool:
            if found := packing.unpack_copy(saved).get_if_sound():
                self._partition, self._restored = found
            return bool(found)

        return packing.pack(worker.perform(self._expected, work))

    def save(self, store: ScratchStore, *messages: Bytes) -> Bytes:
        """Store a checkpoint, and return its block."""

        def work() -> Checkpoint:
            return store.put_checked((self._partition, self._received(messages)))

        return packing.pack(worker.perform(self._expected, work))

    def advance(self, partitions: int, *messages: Bytes) -> list[Bytes | None]:
        """Run a superstep. Return an outcome, of None or `Finished`, and then the messages."""
        outgoing: list[Bytes | None] = [None] * partitions

        def work() -> Finished | None:
            sent = self._partition.advance(self._received(messages))
            if isinstance(sent, Finished):
                return sent
            outgoing[:] = map(packing.pack, sent)
            return None

        return [packing.pack(worker.perform(self._expected, work)), *outgoing]

    def _received(self, messages: Sequence[Bytes]) -> list[Any]:
        restored, self._restored = self._restored, []
        return list(map(packing.unpack_copy, messages)) or restored


@functools.cache
def _actor_class() -> Any:
    # An actor reserves no CPU, so that all of them still fit when a node is gone.
    return ray.remote(num_cpus=0)(type("PartitionActor", (PartitionActor,), {}))


class Supersteps:
    """The driver of one job of supersteps."""

    def __init__(
        self, starts: Iterable[Start], store: ScratchStore, checkpoint_seconds: float
    ) -> None:
        self._store, self._interval = store, checkpoint_seconds
        # Stored one by one, so that the driver never holds them all.
        self._starts = list(map(store.put, starts))
        self._checkpoints: list[Checkpoint] = []
        #: The attempts that have failed since the last checkpoint.
        self._failures = 0
        #: What partitions wrote. They may refer to it at any time, so it stays to the end.
        self._files: list[object] = []

    def run(self) -> list[Any]:
        """Return each partition's result. After a loss, new actors go on from the checkpoint."""
        while True:
            actors: list[Any] = []
            try:
                actors += map(_spawn, _places(len(self._starts)))
                return self._attempt(actors)
            except RayError as error:
                self._failures += 1
                if self._failures == _MOST_ATTEMPTS:
                    raise nodes.as_cluster_error(error) from None
            finally:
                for actor in actors:
                    ray.kill(actor)
            logging.getLogger("longtail").warning(
                "A worker was lost. Going back to the last checkpoint."
            )
            time.sleep(self._failures - 1)

    def _attempt(self, actors: list[Any]) -> list[Any]:
        """Run from the start, or from the last checkpoint, to the end."""
        count = len(actors)
        saved = zip(actors, self._checkpoints, strict=False)
        if not all(self._values([actor.restore.remote(packing.pack(it)) for actor, it in saved])):
            logging.getLogger("longtail").warning(
                "The checkpoint is lost or damaged. Starting the program again."
            )
            self._checkpoints = []
        if not self._checkpoints:
            starts = zip(actors, self._starts, strict=True)
            self._values([actor.begin.remote(packing.pack(start)) for actor, start in starts])
        advances = [actor.advance.options(num_returns=count + 1) for actor in actors]
        received: list[tuple[Any, ...]] = [()] * count
        # Where losses come faster than checkpoints, the run would get nowhere.
        due = time.monotonic() + self._interval / 4**self._failures
        while True:
            returned = [
                advance.remote(count, *messages)
                for advance, messages in zip(advances, received, strict=True)
            ]
            outcomes, *received = zip(*returned, strict=True)
            if (values := self._values(list(outcomes)))[0] is not None:
                return [finished.result for finished in values]
            if time.monotonic() >= due:
                saves = [
                    actor.save.remote(self._store, *messages)
                    for actor, messages in zip(actors, received, strict=True)
                ]
                self._checkpoints = [packing.unpack_copy(each).result() for each in ray.get(saves)]
                self._failures, due = 0, time.monotonic() + self._interval

    def _values(self, calls: list[Any]) -> list[Any]:
        outcomes: list[worker.Outcome] = list(map(packing.unpack_copy, ray.get(calls)))
        self._files += [file for outcome in outcomes for file in outcome.files]
        return [outcome.result() for outcome in outcomes]


def _places(count: int) -> list[str]:
    """A node for each partition: a turn for every node's first CPU, then its second, and so on."""
    while not (cpus := nodes.working_nodes()):
        time.sleep(1)
    turns = sorted((turn, node) for node, count in cpus.items() for turn in range(count))
    return [node for _, node in itertools.islice(itertools.cycle(turns), count)]


def _spawn(node: str) -> Any:
    """Only there: given the choice, Ray may put it on a head that is meant to run nothing."""
    place = NodeAffinitySchedulingStrategy(node, soft=False)
    return _actor_class().options(scheduling_strategy=place).remote(worker.fingerprint())
