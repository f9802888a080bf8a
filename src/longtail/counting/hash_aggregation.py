"""Counting any input: partition terms by hash, and count each partition in a hash table.

A map task first adds up its own repeats if it has many, so a hot term reaches a reducer once for
each task. A partition whose table outgrows a task's memory is split again.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from longtail.counting import partitions
from longtail.counting.counter import TermCounter, count
from longtail.counting.partitions import LEVELS
from longtail.counting.terms import TermBatch
from longtail.engine import mapreduce
from longtail.engine.base import Run, Store, Value
from longtail.engine.mapreduce import MapOutput, ReducerInput
from longtail.errors import InputError
from longtail.kernels.arrays import Bytes
from longtail.tables.notes import add_up
from longtail.tables.splits import Split
from longtail.tables.table import RowTally

_PROBED, _FEW_REPEATS = 1 << 13, 0.85
#: A reducer takes partitions until it has this many bytes, so that its table stays in the cache.
_IDEAL_REDUCER = 1 << 19
#: A byte of records takes up to this many once it is parsed and counted.
_GROWTH = 24
_SMALL_INPUT, _FEW_TERMS = 2 << 20, 4000


class PartitionedTerms(NamedTuple):
    """What the map step made, and what it learnt of the input."""

    blocks: list[MapOutput]
    tally: RowTally
    has_fractions: bool
    #: The sum of the weights' sizes, which bounds every count.
    weight: float


NOTHING = PartitionedTerms([], RowTally(), has_fractions=False, weight=0)


def is_one_task(size: int, task_memory: int) -> bool:
    """Whether an input of so many bytes is counted sooner in one table than it is partitioned."""
    return size <= min(_SMALL_INPUT, task_memory // _GROWTH)


def count_whole(read: Callable[[Split], Iterable[TermBatch]], splits: Sequence[Split]) -> TermBatch:
    """The distinct terms of all the splits with their totals, and the tally of the rows."""
    counter, tally = TermCounter(_FEW_TERMS), RowTally()
    for split in splits:
        for terms in read(split):
            counter.add(terms)
            tally += terms.tally
    return counter.totals._replace(tally=tally)


def map_terms(
    run: Run, read: Callable[[Split], Iterable[TermBatch]], splits: Iterable[Split]
) -> PartitionedTerms:
    """The map step: `read` each split's terms, and store them by partition."""
    parts = list(run.stream("Reading", partial(_map, run.store, read), splits))
    mapped = PartitionedTerms(
        [block for part in parts for block in part.blocks],
        add_up(part.tally for part in parts),
        any(part.has_fractions for part in parts),
        sum(part.weight for part in parts),
    )
    if mapped.weight >= 2**62:
        raise InputError("The weights are too large to add up exactly.")
    return mapped


def shares(blocks: Sequence[MapOutput], task_memory: int) -> list[ReducerInput]:
    """Join neighbouring partitions into reduce tasks of a size that is quick to count."""
    return mapreduce.shares(blocks, min(_IDEAL_REDUCER, task_memory // _GROWTH))


def reduce_share(
    store: Store,
    memory: int,
    finish: Callable[[TermBatch], Value],
    share: ReducerInput,
    level: int = 0,
) -> list[Value]:
    """The reduce step: count a share, and return what `finish` makes of its distinct terms.

    If they outgrow `memory`, the share is split by the next `level` of the hash's bits, and
    `finish` gets each part.
    """
    memory = max(memory, 1 << 16)
    batch_size = min(memory // _GROWTH, 4 * _IDEAL_REDUCER)
    counter: TermCounter | None = None
    for terms in _batches(share, batch_size):
        store.check()
        counter = counter or TermCounter(terms.spans.rows)
        counter.add(terms)
        if 2 * counter.nbytes > memory and level + 1 < LEVELS:
            break
    else:
        return [finish(counter.totals)] if counter else []
    del counter
    blocks = [
        partitions.scatter(store, _combine(terms), level + 1)
        for terms in _batches(share, batch_size)
    ]
    smaller = shares(blocks, memory)
    return [
        found for each in smaller for found in reduce_share(store, memory, finish, each, level + 1)
    ]


def _batches(share: ReducerInput, size: int) -> Iterator[TermBatch]:
    """Parse a share's records in batches of about `size` bytes."""
    held: list[Bytes] = []
    held_size = records = 0
    for data, more in share.pieces():
        held.append(data)
        held_size, records = held_size + len(data), records + more
        if held_size >= size:
            yield partitions.parse(np.concatenate(held), records)
            held, held_size, records = [], 0, 0
    if held:
        yield partitions.parse(np.concatenate(held), records)


def _map(
    store: Store, read: Callable[[Split], Iterable[TermBatch]], split: Split
) -> PartitionedTerms:
    blocks, tally, has_fractions, weight = [], RowTally(), False, 0.0
    for terms in read(split):
        store.check()
        if terms.spans.rows:
            blocks.append(partitions.scatter(store, _combine(terms), level=0))
        tally += terms.tally
        has_fractions |= len(terms.fractions) > 0
        weight += np.abs(terms.weights, dtype=np.float64).sum()
    return PartitionedTerms(blocks, tally, has_fractions, weight)


def _combine(terms: TermBatch) -> TermBatch:
    """The combiner: add up repeats, unless a sample finds too few to repay it."""
    probe = TermBatch(terms.spans.select(slice(None, None, terms.spans.rows // _PROBED + 1)))
    distinct = count(probe).spans.rows / probe.spans.rows
    return terms if distinct > _FEW_REPEATS else count(terms, int(terms.spans.rows * distinct / 2))
