"""The distinct values of a sharded table, stored in the order in which they may lead a cluster.

Equal rows meet in a partition, by their hash, and become one value. One task numbers all values,
from their counts and first rows alone.
"""

import itertools
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine import exchange
from longtail.engine.base import Block, Run, Store
from longtail.engine.exchange import Shuffled, StoredRows
from longtail.engine.mapreduce import MapOutput, ReducerInput
from longtail.kernels import arrow
from longtail.kernels.arrays import Ids, Longs, offsets_of
from longtail.similarity.records import clustering
from longtail.similarity.records.clustering import Values
from longtail.similarity.sharding.cells import (
    NUMBER,
    as_batch,
    columns_of,
    hash_rows,
    numbered,
    numbered_head,
    numbers_in,
)
from longtail.similarity.sharding.tables import MatchJob

_COUNT = "count"
_MOST_PARTITIONS = 4096


class _Sent(NamedTuple):
    """A range's distinct values, on their way to the partitions."""

    output: MapOutput
    #: The range's complete rows, and the position of each one's value among those sent.
    places: Block[tuple[Longs, Longs]]


class Partition(NamedTuple):
    """The distinct values of a partition."""

    cells: Block[pa.RecordBatch]
    values: Block[Values]
    #: Which of them each value is that was sent here, and where those of each range start.
    codes: Block[tuple[Ids, Longs]]
    size: int


class Order(NamedTuple):
    """Each value's number, by partition, and each number's first row."""

    numbers: list[Block[Longs]]
    first_rows: Block[Longs]


class NumberedValues(NamedTuple):
    """The values' cells, and the way back from a value to its rows."""

    cells: StoredRows
    #: For each range of rows, as in `_Sent`.
    places: list[Block[tuple[Longs, Longs]]]
    partitions: list[Partition]
    order: Order


def number_values(
    run: Run, job: MatchJob, cells: StoredRows, ranges: list[StoredRows]
) -> NumberedValues:
    """Find the values of `cells`, which are cut into these `ranges`."""
    store, head = run.store, numbered_head(cells)
    count = min(cells.size // job.budget.piece + 1, _MOST_PARTITIONS)
    sent = run.map("Grouping", partial(_send_values, store, count), ranges)
    places, shuffled = (
        [each.places for each in sent],
        Shuffled([each.output for each in sent], count),
    )
    tasks = list(shuffled.partitions())
    partitions = run.map("Grouping", partial(_merge_values, store, head), tasks)
    del sent, shuffled, tasks
    (order,) = run.map("Ordering", partial(_order_values, store), [partitions])
    return NumberedValues(_store_in_order(run, head, partitions, order), places, partitions, order)


def _send_values(store: Store, partitions: int, cells: StoredRows) -> _Sent:
    """Only a range's distinct values are sent, so that a common one fills no partition."""
    batch = numbered(cells)
    values, codes = clustering.distinct_values(
        None, columns_of(batch), np.ones(len(batch), np.bool_)
    )
    distinct = batch.take(arrow.column(values.first_rows))
    distinct = distinct.append_column(_COUNT, arrow.column(values.counts.astype(np.int64)))
    hashed = hash_rows([*itertools.chain(*columns_of(distinct))], len(distinct))
    bounds, order = exchange.by_partition(hashed % partitions, partitions)
    return _Sent(
        exchange.scatter_rows(store, distinct.take(arrow.column(order)), bounds),
        store.put((numbers_in(batch).copy(), clustering.places_in(order)[codes])),
    )


def _merge_values(store: Store, head: pa.RecordBatch, task: exchange.Received) -> Partition:
    """The ranges' values come in order, so the first of equal ones has the first row."""
    share, bounds = task
    batch = exchange.gather_rows(share, head.append_column(_COUNT, head[NUMBER]))
    values, codes = clustering.distinct_values(
        None, columns_of(batch), np.ones(len(batch), np.bool_)
    )
    distinct = batch.take(arrow.column(values.first_rows))
    counts = np.bincount(codes, numbers_in(batch, _COUNT)).astype(np.int64)
    return Partition(
        store.put(as_batch(columns_of(distinct))),
        store.put(Values(numbers_in(distinct), counts, values.empty)),
        store.put((codes, bounds)),
        len(distinct),
    )


def _order_values(store: Store, partitions: list[Partition]) -> Order:
    bounds = offsets_of(np.array([each.size for each in partitions], np.int64))
    places = list(map(slice, bounds[:-1], bounds[1:]))
    # Rows and counts are below 2³¹, and this task holds those of every value.
    first_rows, counts = np.empty((2, bounds[-1]), np.int32)
    empty = np.empty(bounds[-1], np.uint16)
    for partition, place in zip(partitions, places, strict=True):
        first_rows[place], counts[place], empty[place] = partition.values.get()
    order = Values(first_rows, counts, empty).leading_order()
    numbers = clustering.places_in(order)
    return Order([store.put(numbers[each].copy()) for each in places], store.put(first_rows[order]))


def _store_in_order(
    run: Run, head: pa.RecordBatch, partitions: list[Partition], order: Order
) -> StoredRows:
    """Shuffle the values into a table in which a row's number is that of its value."""
    count = len(partitions)
    bounds = np.arange(count + 1) * sum(each.size for each in partitions) // count
    tasks = list(zip([each.cells for each in partitions], order.numbers, strict=True))
    shuffled = Shuffled(
        run.map("Ordering", partial(_send_numbered, run.store, bounds), tasks), count
    )
    shares = [shuffled.share(at, at + 1) for at in range(count)]
    blocks = run.map("Ordering", partial(_sort_numbered, run.store, head), shares)
    return StoredRows.of(as_batch(columns_of(head)), blocks, np.diff(bounds).tolist())


def _send_numbered(
    store: Store, bounds: Longs, task: tuple[Block[pa.RecordBatch], Block[Longs]]
) -> MapOutput:
    cells, numbers = task[0].get(), task[1].get()
    batch = _by_number(cells.append_column(NUMBER, arrow.column(numbers)))
    return exchange.scatter_rows(store, batch, np.searchsorted(numbers_in(batch), bounds))


def _sort_numbered(
    store: Store, head: pa.RecordBatch, share: ReducerInput
) -> Block[pa.RecordBatch]:
    return store.put(_by_number(exchange.gather_rows(share, head)).drop_columns([NUMBER]))


def _by_number(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.take(arrow.column(np.argsort(numbers_in(batch))))
