"""`dedupe` on a sharded table.

Equal rows meet in a partition, by their hash, and become one value. One task numbers the values in
the order in which they may lead, and they are stored and matched in that order. One task goes
through the pairs, since each choice depends on those before it. Each row's cluster then travels
back the way that the row came, and its representative's cells are fetched.
"""

import itertools
import logging
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine import exchange
from longtail.engine.base import Block, Run, Store, TaskQueue
from longtail.engine.exchange import Shuffled, StoredRows
from longtail.engine.listing import list_rows
from longtail.engine.mapreduce import MapOutput, ReducerInput
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Ids, Longs, offsets_of
from longtail.similarity.metrics.base import Metric
from longtail.similarity.records import clustering
from longtail.similarity.records.cells import MatchColumns
from longtail.similarity.records.clustering import Values
from longtail.similarity.records.columns import NO_SCORE
from longtail.similarity.records.matches import Matches, score_column
from longtail.similarity.records.matching import make_column
from longtail.similarity.sharding.cells import (
    NUMBER,
    as_batch,
    columns_of,
    hash_rows,
    numbered,
    numbered_head,
    numbers_in,
)
from longtail.similarity.sharding.matching import RangePairs, find_pairs, no_matches
from longtail.similarity.sharding.tables import SHOWN, MatchJob, ShardedInput
from longtail.tables.writing.destination import Batches, Destination

_COUNT = "count"
_MOST_PARTITIONS = 4096


class _Sent(NamedTuple):
    """A range's distinct values, on their way to the partitions."""

    output: MapOutput
    #: The range's complete rows, and the position of each one's value among those sent.
    places: Block[tuple[Longs, Longs]]


class _Partition(NamedTuple):
    """The distinct values of a partition."""

    cells: Block[pa.RecordBatch]
    values: Block[Values]
    #: Which of them each value is that was sent here, and where those of each range start.
    codes: Block[tuple[Ids, Longs]]
    size: int


class _Order(NamedTuple):
    """Each value's number, by partition, and each number's first row."""

    numbers: list[Block[Longs]]
    first_rows: Block[Longs]


def dedupe_shards(
    run: Run,
    destination: Destination,
    table: ShardedInput,
    job: MatchJob,
    *,
    chain: bool,
    names: list[str],
    reason: str,
) -> Batches:
    """Yield the result, whose columns have these `names`. `reason` is for when nothing matches."""
    larger = max(table.carried, table.cells, key=lambda each: each.size)
    ranges = [table.cells.between(each.first, each.stop) for each in larger.cut(job.budget.piece)]
    clusters = _find_clusters(run, job, table.cells, ranges, chain=chain)
    place = partial(_place, run.store, exchange.bounds_of(ranges))
    placed = run.map("Sorting", place, clusters)
    del clusters
    if table.complete > 1 and not any(has_members for _, _, has_members in placed):
        logging.getLogger("longtail").warning(reason)
    fetched = exchange.answer(run, ranges, [asked for _, asked, _ in placed])
    tasks = [
        (table.carried.between(cells.first, cells.stop), cells, block, leaders)
        for cells, (block, _, _), leaders in zip(ranges, placed, fetched, strict=True)
    ]
    del placed, fetched
    added = [pa.nulls(0, pa.int64()), table.cells.head[SHOWN]]
    added += map(score_column, no_matches(job.metrics).scores)
    nothing = pa.record_batch([*table.carried.head.columns, *added], names)
    as_rows = partial(_list, job.metrics, names)
    yield from list_rows(run, destination, nothing, as_rows, TaskQueue(tasks))


def _find_clusters(
    run: Run, job: MatchJob, cells: StoredRows, ranges: list[StoredRows], *, chain: bool
) -> list[tuple[int, int, Block[tuple[Longs, Longs]], ReducerInput]]:
    """Return for each range what `_place` needs to give its rows their clusters."""
    store, head = run.store, numbered_head(cells)
    count = min(cells.size // job.budget.piece + 1, _MOST_PARTITIONS)
    sent = run.map("Grouping", partial(_send_values, store, count), ranges)
    places, sizes = [each.places for each in sent], [np.diff(each.output.records) for each in sent]
    shuffled = Shuffled([each.output for each in sent], count)
    tasks = [
        (shuffled.share(at, at + 1), offsets_of(np.array([each[at] for each in sizes], np.int64)))
        for at in range(count)
    ]
    partitions = run.map("Grouping", partial(_merge_values, store, head), tasks)
    del sent, shuffled, tasks
    (order,) = run.map("Ordering", partial(_order_values, store), [partitions])
    values = _store_in_order(run, head, partitions, order)
    pairs = find_pairs(run, job, [values], foresee=clustering.check_pairs)
    ordered = run.map("Sorting", partial(_sort_pairs, store), pairs)
    del values, pairs
    choose = partial(_choose, store, chain=chain)
    (outputs,) = run.map("Clustering", choose, [(ordered, order, partitions)])
    back = Shuffled(outputs, len(ranges))
    return [
        (each.first, each.stop, block, back.share(at, at + 1))
        for at, (each, block) in enumerate(zip(ranges, places, strict=True))
    ]


def _send_values(store: Store, partitions: int, cells: StoredRows) -> _Sent:
    """Only a range's distinct values are sent, so that a common one fills no partition."""
    batch = numbered(cells)
    values, codes = clustering.distinct_values(columns_of(batch), np.arange(len(batch)))
    distinct = batch.take(arrow.column(values.first_rows))
    distinct = distinct.append_column(_COUNT, arrow.column(values.counts))
    hashed = hash_rows([*itertools.chain(*columns_of(distinct))], len(distinct))
    bounds, order = exchange.by_partition(hashed % partitions, partitions)
    return _Sent(
        exchange.scatter_rows(store, distinct.take(arrow.column(order)), bounds),
        store.put((numbers_in(batch).copy(), clustering.places_in(order)[codes])),
    )


def _merge_values(
    store: Store, head: pa.RecordBatch, task: tuple[ReducerInput, Longs]
) -> _Partition:
    """The ranges' values come in order, so the first of equal ones has the first row."""
    share, bounds = task
    batch = exchange.gather_rows(share, head.append_column(_COUNT, head[NUMBER]))
    values, codes = clustering.distinct_values(columns_of(batch), np.arange(len(batch)))
    distinct = batch.take(arrow.column(values.first_rows))
    counts = np.bincount(codes, numbers_in(batch, _COUNT)).astype(np.int64)
    return _Partition(
        store.put(as_batch(columns_of(distinct))),
        store.put(Values(numbers_in(distinct), counts, values.empty)),
        store.put((codes, bounds)),
        len(distinct),
    )


def _order_values(store: Store, partitions: list[_Partition]) -> _Order:
    bounds = offsets_of(np.array([each.size for each in partitions], np.int64))
    places = list(map(slice, bounds[:-1], bounds[1:]))
    # Rows and counts are below 2³¹, and this task holds those of every value.
    first_rows, counts = np.empty((2, bounds[-1]), np.int32)
    empty = np.empty(bounds[-1], np.uint16)
    for partition, place in zip(partitions, places, strict=True):
        first_rows[place], counts[place], empty[place] = partition.values.get()
    order = Values(first_rows, counts, empty).leading_order()
    numbers = clustering.places_in(order)
    return _Order(
        [store.put(numbers[each].copy()) for each in places], store.put(first_rows[order])
    )


def _store_in_order(
    run: Run, head: pa.RecordBatch, partitions: list[_Partition], order: _Order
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


def _sort_pairs(store: Store, pairs: RangePairs) -> Block[Matches]:
    return store.put(pairs.get()._replace(scores=[]))


def _choose(
    store: Store, task: tuple[list[Block[Matches]], _Order, list[_Partition]], *, chain: bool
) -> list[MapOutput]:
    """Choose the representatives, and answer each value that a range sent with its cluster."""
    pairs, order, partitions = task
    first_rows, outputs = order.first_rows.get(), []
    matches = (block.get() for block in pairs)
    clusters = first_rows[clustering.choose_representatives(matches, len(first_rows), chain=chain)]
    for partition, numbers in zip(partitions, order.numbers, strict=True):
        codes, bounds = partition.codes.get()
        outputs.append(exchange.scatter_records(store, clusters[numbers.get()][codes], bounds))
    return outputs


def _place(
    store: Store, owners: Longs, task: tuple[int, int, Block[tuple[Longs, Longs]], ReducerInput]
) -> tuple[Block[Longs], MapOutput, bool]:
    """Give a range's rows their clusters, ask for those rows, and say whether any is another."""
    first, stop, block, answers = task
    (rows, places), clusters = block.get(), np.arange(first, stop)
    clusters[rows - first] = found = exchange.gather_records(answers, np.int32)[places]
    asked = exchange.ask(store, owners, np.unique(clusters))
    return store.put(clusters), asked, bool((found != rows).any())


def _list(
    metrics: list[Metric],
    names: list[str],
    task: tuple[StoredRows, StoredRows, Block[Longs], ReducerInput],
) -> Iterator[pa.RecordBatch]:
    carried, cells, block, fetched = task
    clusters = block.get()
    places = np.unique(clusters, return_inverse=True)[1]
    leaders = exchange.gather_rows(fetched, cells.head).take(arrow.column(places))
    is_member = clusters != np.arange(cells.first, cells.stop)
    added = [arrow.column(clusters), leaders[SHOWN]]
    added += map(score_column, _scores(metrics, leaders, cells.get(), np.flatnonzero(is_member)))
    yield pa.record_batch([*carried.get().columns, *added], names)


def _scores(
    metrics: list[Metric], leaders: pa.RecordBatch, cells: pa.RecordBatch, members: Longs
) -> Iterator[Array]:
    """Score each row beside its representative in `leaders`. Only `members` have another."""

    def side_by_side(rows: Longs) -> MatchColumns:
        taken = [as_batch(columns_of(each)).take(arrow.column(rows)) for each in (leaders, cells)]
        return columns_of(pa.concat_batches(taken))

    # A copy of its representative is the same value, which is not scored against itself.
    theirs, ours = np.split(side_by_side(members).row_codes()[0], 2)
    members, own = members[theirs != ours], columns_of(cells)
    pairs, complete = side_by_side(members), own.complete
    for metric, text, both in zip(metrics, own.fuzzy, pairs.fuzzy, strict=True):
        column = make_column(metric, [both])
        scores = np.where(complete & arrow.flags(text.is_valid()), column.best_score, NO_SCORE)
        found = clustering.scores_from(column, np.tile(np.arange(len(members)), 2))
        scores[members] = found[len(members) :]
        yield scores
