"""The map/reduce driver: map each split to a block per partition, then reduce each partition."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from longtail.engine.base import Block, Draining, Result, Run, Store, Task

Part = TypeVar("Part")


def shuffle(
    run: Run, step: str, mapper: Callable[[Task], Iterable[Part]], splits: list[Task]
) -> list[Sequence[Block[Part]]]:
    """Run a mapper that yields one part for each partition. Return each partition's blocks.

    They are in the order of the splits, so that no result depends on which task finished first.
    The list of splits is emptied, so that what they hold is freed as its copy is made.
    """
    mapped = run.stream(step, partial(_map, run.store, mapper), Draining(splits))
    return list(zip(*mapped, strict=True))


def reduce(
    run: Run,
    step: str,
    reducer: Callable[[list[Part]], Result],
    partitions: Sequence[Sequence[Block[Part]]],
) -> list[Result]:
    """Run the reducer on the parts of each partition, the largest partition first."""
    sizes = [sum(block.size for block in blocks) for blocks in partitions]
    return run.map(step, partial(_reduce, reducer), partitions, sizes)


def partition_count(run: Run, working_bytes: int, ideal_bytes: int) -> int:
    """How many partitions to cut work into, given the memory that it would take as one.

    Small work is one partition, with nothing to exchange. Otherwise every worker gets the same
    number of them.
    """
    share = max(min(run.task_memory, ideal_bytes), 1 << 12)
    needed = -(-working_bytes // share)
    return 1 if needed <= 1 else min(-(-needed // run.workers) * run.workers, 4096)


def _map(store: Store, mapper: Callable[[Task], Iterable[Part]], split: Task) -> list[Block[Part]]:
    return [store.put(part) for part in mapper(split)]


def _reduce(reducer: Callable[[list[Part]], Result], blocks: Sequence[Block[Part]]) -> Result:
    return reducer([block.get() for block in blocks])
