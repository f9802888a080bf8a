"""The map/reduce job that makes baskets: scan the splits, shuffle by key, group and count.

Where the user is not among the keys, a second shuffle brings each user's baskets together.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from longtail.baskets.counting import TALLY, add_tallies
from longtail.baskets.grouping import Baskets, partition_rows
from longtail.baskets.reducing import (
    GroupedBaskets,
    group_blocks,
    join_blocks,
    reduce_partition,
    split_by_user,
)
from longtail.baskets.roles import Roles
from longtail.baskets.row_items import item_type
from longtail.baskets.scan import ScannedBatch, scan
from longtail.baskets.selection import select_rows
from longtail.baskets.sizes import BasketSizes
from longtail.baskets.vocabulary import Vocabulary, VocabularyBuilder, as_variants
from longtail.engine import mapreduce
from longtail.engine.base import Block, Run, TaskQueue
from longtail.errors import TooLargeError
from longtail.kernels import arrow, ragged
from longtail.kernels.arrays import Array, Ids, Longs
from longtail.tables.source import Source
from longtail.tables.values import cells, times
from longtail.tables.values.time_ranges import TimeRange

#: A reducer holds its rows, a copy of them, and the tables that group them.
_COPIES_OF_A_PARTITION = 4
_IDEAL_PARTITION = 32 << 20
#: The more rows a batch has, the fewer of its items the driver must merge into the vocabulary.
#: Splits grow past the usual size only while every worker still gets several.
_USUAL_SPLIT, _LARGEST_SPLIT, _SPLITS_PER_WORKER = 32 << 20, 64 << 20, 8
#: Up to this, a count is exact even as a float.
_MOST_WEIGHT = 2**53


class CountedBaskets(NamedTuple):
    """A source's baskets, with items numbered as in the vocabulary."""

    blocks: list[Block[Baskets]]
    vocabulary: Vocabulary
    #: A TALLY for each variant.
    tallies: Array
    #: The number of baskets, or their total weight, and how many were left out as too large.
    total: int
    oversized: int
    #: How many rows were `read`, and how many of them were `unwanted`, were `bad`, or had
    #: `no_item`, `no_basket`, `no_time` or `no_user`. `gap in KEY` counts a key's empty cells.
    rows: Counter[str]
    #: If the roles ask for them, each block's baskets' keys, and first `row` and `time`.
    origins: list[Block[pa.RecordBatch]]
    time_range: TimeRange | None
    sizes: BasketSizes

    @property
    def counts(self) -> Longs:
        """How many baskets hold each item."""
        return self.tallies["baskets"][: len(self.vocabulary.items)]

    @property
    def users(self) -> Ids:
        """How many distinct users produced each item."""
        return self.tallies["users"][: len(self.vocabulary.items)]


@dataclass(frozen=True)
class _ScannedRows:
    """A block of scanned rows as it reads once the vocabulary and the time's reading are known."""

    scanned: Block[pa.RecordBatch]
    marked: Block[Ids]
    readings: tuple[str, ...]
    reading: str
    items: int
    rows_before: int

    @property
    def size(self) -> int:
        return self.scanned.size

    def get(self) -> pa.RecordBatch:
        rows = self.scanned.get()
        variants = as_variants(self.marked.get(), self.items)
        columns = {name: rows[name] for name in rows.schema.names if name not in self.readings}
        if self.readings:
            columns["time"] = rows[self.reading if self.reading in self.readings else times.CERTAIN]
        if "row" in columns:
            columns["row"] = arrow.column(arrow.numbers(rows["row"], np.int64) + self.rows_before)
        is_list = cells.is_list(rows["item"].type)
        codes = rows["item"].values if is_list else rows["item"]
        columns["item"] = arrow.column(ragged.look_up(variants, arrow.numbers(codes, np.uint32)))
        if is_list:
            columns["item"] = pa.LargeListArray.from_arrays(rows["item"].offsets, columns["item"])
        return pa.record_batch(columns)


def make_baskets(run: Run, source: Source, roles: Roles) -> CountedBaskets:
    """Read the source, make its baskets as the roles say, and count every item."""
    vocabulary, keyed, loose, rows, time_range = _scan(run, source, roles)
    partitions: list[Sequence[Block[Any]]] = _partition(run, roles, keyed, vocabulary.variants)
    partitions += [[block] for block in TaskQueue(loose)]
    _check_partitions(run, roles, partitions)
    group: Callable[[Any], GroupedBaskets] = partial(group_blocks, roles)
    if roles.users and not roles.user_is_key and len(partitions) > 1:
        partitions, group = _partition_by_user(run, roles, partitions), join_blocks
    named_items = run.store.put(vocabulary.named_items)
    reducer = partial(reduce_partition, run.store, roles, len(vocabulary.items), named_items, group)
    tallies = np.zeros(vocabulary.variants, TALLY)
    blocks, origins, total, oversized = [], [], 0, 0
    sizes = BasketSizes()
    for reduced in run.stream("Making baskets", reducer, TaskQueue(partitions)):
        add_tallies(*reduced.tallies.get(), tallies)
        blocks.append(reduced.baskets)
        origins += reduced.origins
        sizes.add(reduced.sizes)
        total, oversized = total + reduced.total, oversized + reduced.oversized
    return CountedBaskets(
        blocks, vocabulary, tallies, total, oversized, rows, origins, time_range, sizes
    )


def _scan(
    run: Run, source: Source, roles: Roles
) -> tuple[Vocabulary, list[_ScannedRows], list[_ScannedRows], Counter[str], TimeRange | None]:
    """Return the vocabulary, the blocks with and without keys, and the rows' tally and times."""
    builder = VocabularyBuilder(item_type(source, roles))
    listed = roles.item if roles.shape == "objects" else None
    share = (source.size or 0) // (_SPLITS_PER_WORKER * run.workers)
    splits = source.splits(
        roles.columns,
        run.workers,
        run.task_memory,
        min(max(share, _USUAL_SPLIT), _LARGEST_SPLIT),
        optional=roles.optional,
        listed=listed,
    )
    batches: list[tuple[ScannedBatch, Block[Ids]]] = []
    tasks = run.stream("Reading", partial(scan, run.store, roles), splits)
    for scanned in select_rows(run, roles, tasks):
        for batch, dictionary in scanned:
            batches.append((batch, run.store.put(builder.add(dictionary.get()))))
    vocabulary = builder.finish()
    reading = times.settle(roles.time, [each.readings for each, _ in batches]) if roles.time else ""
    keyed: list[_ScannedRows] = []
    loose: list[_ScannedRows] = []
    rows: Counter[str] = Counter()
    for batch, marked in batches:
        facts = (marked, batch.readings, reading, len(vocabulary.items), rows["numbered"])
        keyed += [_ScannedRows(batch.keyed, *facts)] if batch.keyed else []
        loose += [_ScannedRows(batch.loose, *facts)] if batch.loose else []
        rows += batch.rows
    if rows.pop("weight", 0) > _MOST_WEIGHT:
        raise TooLargeError(f"The weights in {roles.weight!r} add up to more than 2^53.")
    ranges = (each.time_range(reading) for each, _ in batches)
    time_range = TimeRange.spanning(ranges, has_year=times.has_year(reading))
    return vocabulary, keyed, loose, rows, time_range


def _partition(
    run: Run, roles: Roles, keyed: list[_ScannedRows], variants: int
) -> list[Sequence[Block[pa.RecordBatch]]]:
    """Empty `keyed` into partitions."""
    # Each reducer keeps a tally of the whole vocabulary, so it should have more rows than that.
    ideal = max(_IDEAL_PARTITION, variants * TALLY.itemsize) * _COPIES_OF_A_PARTITION
    working = sum(block.size for block in keyed) * _COPIES_OF_A_PARTITION
    if (count := mapreduce.partition_count(run, working, ideal)) == 1:
        return [(*TaskQueue(keyed),)] if keyed else []
    return mapreduce.shuffle(run, "Shuffling", partial(_shuffle, roles, count), keyed)


def _shuffle(roles: Roles, partitions: int, block: _ScannedRows) -> Iterator[pa.RecordBatch]:
    return partition_rows(roles, partitions, block.get())


def _check_partitions(run: Run, roles: Roles, partitions: Sequence[Sequence[Block[Any]]]) -> None:
    """One key's rows cannot be cut, so a robot can make its partition far too large."""
    cause = f"One {'user' if roles.users else 'basket'} has a great share of the rows"
    cure = "leave those out with --where" + " or --anonymous" * bool(roles.users)
    cure += ". `longtail top --column` shows whose they are"
    mapreduce.check_partitions(run, partitions, _COPIES_OF_A_PARTITION, cause, cure)


def _partition_by_user(
    run: Run, roles: Roles, partitions: list[Sequence[Block[pa.RecordBatch]]]
) -> list[Sequence[Block[GroupedBaskets]]]:
    """Empty the partitions of rows into partitions of baskets."""
    # A basket is smaller than its rows, which have its keys and its user on each.
    working = sum(block.size for blocks in partitions for block in blocks)
    count = mapreduce.partition_count(run, working, _IDEAL_PARTITION)
    by_user = mapreduce.shuffle(run, "Shuffling", partial(split_by_user, roles, count), partitions)
    _check_partitions(run, roles, by_user)
    return by_user
