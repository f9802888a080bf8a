"""PFP's last step for the atlas: numbering the patterns, so that each is stored once.

Several items list the same pattern. All its copies have the same first item, so the patterns are
partitioned by ranges of that. Ids follow the first item, then the first item to list the pattern,
and so do not depend on the partitions.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine import mapreduce
from longtail.engine.base import Block, Run, Store
from longtail.engine.limits import fits
from longtail.engine.memory import format_size
from longtail.errors import TooLargeError
from longtail.kernels import arrow, ragged
from longtail.kernels.arrays import Array, Ids, Longs, Ragged
from longtail.kernels.interner import Interner
from longtail.patterns.per_item.neighbourhoods import Neighbourhoods
from longtail.patterns.pfp.groups import ShardPart

_COPIES_OF_A_PARTITION, _IDEAL_PARTITION = 3, 64 << 20


class _Numbered(NamedTuple):
    """A partition's distinct patterns with their counts, and the numbers of each block's copies."""

    patterns: Block[ShardPart]
    size: int
    numbers: list[Block[Ids]]


def number_patterns(
    run: Run, blocks: Sequence[Block[Neighbourhoods]], items: int
) -> tuple[Iterator[pa.RecordBatch], Iterator[pa.RecordBatch]]:
    """Return the rows of the tables `patterns` and `item_patterns`."""
    working = _COPIES_OF_A_PARTITION * sum(block.size for block in blocks)
    count = mapreduce.partition_count(run, working, _IDEAL_PARTITION)
    # The least of several ids is more often low than high, so the low ranges are narrower.
    starts = (items * (1 - np.cbrt(1 - np.arange(1, count) / count))).astype(np.uint32)
    partitions = mapreduce.shuffle(run, "Aggregating", partial(_map, starts), list(blocks))
    sizes = [sum(part.size for part in parts) for parts in partitions]
    numbered = run.map("Aggregating", partial(_reduce, run.store, run.memory), partitions, sizes)
    firsts = np.cumsum([0] + [each.size for each in numbered]).tolist()
    links = [(block, [each.numbers[at] for each in numbered]) for at, block in enumerate(blocks)]
    return (
        map(_pattern_rows, numbered, firsts),
        run.stream("Writing", partial(_link_rows, starts, firsts), links),
    )


def _first_items(patterns: Ragged) -> Ids:
    return patterns.values[patterns.offsets[:-1]]


def _by_partition(starts: Ids, patterns: Ragged) -> list[Ids]:
    """For each partition, the patterns whose first item is in its range."""
    partition = np.searchsorted(starts, _first_items(patterns), "right").astype(np.uint32)
    offsets, rows = ragged.group_by(partition, len(starts) + 1)
    return np.split(rows, offsets[1:-1])


def _map(starts: Ids, block: Block[Neighbourhoods]) -> Iterator[ShardPart]:
    found = block.get()
    part = ShardPart(found.members, (found.patterns["count"].copy(),))
    return map(part.take, _by_partition(starts, found.members)) if len(starts) else iter([part])


def _reduce(store: Store, memory: int, blocks: Sequence[Block[ShardPart]]) -> _Numbered:
    """Take one part at a time: where baskets are large, a long pattern has thousands of copies."""
    interner, codes, their_counts = Interner(), [], []
    for block in blocks:
        (offsets, items), (counts,) = block.get()
        # The interner numbers strings of bytes, and an id has four.
        codes.append(interner.add(Ragged(offsets * 4, items.view(np.uint8))))
        their_counts.append(counts)
        if not fits(_COPIES_OF_A_PARTITION * interner.nbytes, memory):
            raise TooLargeError(
                f"The patterns are too long for the memory budget of {format_size(memory)}. "
                "Lower -k or --max-basket, or raise --memory."
            )
    distinct = Ragged(interner.strings.offsets // 4, interner.strings.values.view(np.uint32))
    counts = np.empty(distinct.rows, np.int64)
    for some, values in zip(codes, their_counts, strict=True):
        counts[some] = values
    first_items = _first_items(distinct)
    order = ragged.group_by(first_items, int(first_items.max(initial=0)) + 1).values
    numbers = np.empty(distinct.rows, np.uint32)
    numbers[order] = np.arange(distinct.rows, dtype=np.uint32)
    by_block = [store.put(numbers.take(some)) for some in codes]
    return _Numbered(store.put(ShardPart(distinct, (counts,)).take(order)), distinct.rows, by_block)


def _pattern_rows(numbered: _Numbered, first: int) -> pa.RecordBatch:
    (offsets, items), (counts,) = numbered.patterns.get()
    lists = pa.LargeListArray.from_arrays(arrow.column(offsets), arrow.column(items.view(np.int32)))
    ids = arrow.column(np.arange(first, first + numbered.size))
    return pa.record_batch([ids, lists, arrow.column(counts)], ["id", "item_ids", "count"])


def _link_rows(
    starts: Ids, firsts: list[int], task: tuple[Block[Neighbourhoods], list[Block[Ids]]]
) -> pa.RecordBatch:
    """A block's rows of `item_patterns`, from the numbers that each partition gave its copies."""
    found = task[0].get()
    ids: Longs = np.empty(len(found.patterns), np.int64)
    for rows, numbers, first in zip(
        _by_partition(starts, found.members), task[1], firsts, strict=False
    ):
        ids[rows] = numbers.get() + np.int64(first)
    columns: list[Array] = [
        found.patterns["item"].astype(np.int32),
        found.patterns["rank"].astype(np.int32),
        ids,
    ]
    return pa.record_batch(list(map(arrow.column, columns)), ["item_id", "rank", "pattern_id"])
