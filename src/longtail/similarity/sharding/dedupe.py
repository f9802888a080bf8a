"""`dedupe` on a sharded table.

Its distinct values are matched with each other. One task goes through the pairs, since each choice
depends on those before it. Each row's cluster then travels back the way that its value came, and
its representative's cells are fetched.
"""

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
from longtail.kernels.arrays import Array, Longs
from longtail.similarity.metrics.base import Metric
from longtail.similarity.records import clustering
from longtail.similarity.records.cells import MatchColumns
from longtail.similarity.records.families import make_column
from longtail.similarity.records.matches import NO_SCORE, Matches, no_matches, score_column
from longtail.similarity.sharding.cells import as_batch, columns_of
from longtail.similarity.sharding.matching import find_pairs
from longtail.similarity.sharding.pairs import RangePairs
from longtail.similarity.sharding.tables import SHOWN, MatchJob, ShardedInput
from longtail.similarity.sharding.values import Order, Partition, number_values
from longtail.tables.writing.destination import Batches, Destination


class _Reply(NamedTuple):
    """A range of rows, with its `NumberedValues.places`, and the clusters of its values."""

    first: int
    stop: int
    places: Block[tuple[Longs, Longs]]
    clusters: ReducerInput


class _Placed(NamedTuple):
    #: Each row's cluster, and the position of that among the rows that were `asked` for.
    clusters: Block[tuple[Longs, Longs]]
    asked: MapOutput
    #: Whether any row has another for its representative.
    has_members: bool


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
    replies = _find_clusters(run, job, table.cells, ranges, chain=chain)
    placed = run.map("Sorting", partial(_place, run.store, exchange.bounds_of(ranges)), replies)
    del replies
    if table.complete > 1 and not any(each.has_members for each in placed):
        logging.getLogger("longtail").warning(reason)
    fetched = exchange.answer(run, ranges, [each.asked for each in placed])
    tasks = [
        (table.carried.between(cells.first, cells.stop), cells, each.clusters, leaders)
        for cells, each, leaders in zip(ranges, placed, fetched, strict=True)
    ]
    del placed, fetched
    added = [pa.nulls(0, pa.int64()), table.cells.head[SHOWN]]
    added += map(score_column, no_matches(job.metrics).scores)
    nothing = pa.record_batch([*table.carried.head.columns, *added], names)
    as_rows = partial(_list, job.metrics, names)
    yield from list_rows(run, destination, nothing, as_rows, TaskQueue(tasks))


def _find_clusters(
    run: Run, job: MatchJob, cells: StoredRows, ranges: list[StoredRows], *, chain: bool
) -> list[_Reply]:
    store, (values, places, partitions, order) = run.store, number_values(run, job, cells, ranges)
    pairs = find_pairs(run, job, [values], foresee=clustering.check_pairs)
    ordered = run.map("Sorting", partial(_sort_pairs, store), pairs)
    del values, pairs
    choose = partial(_choose, store, chain=chain)
    (outputs,) = run.map("Clustering", choose, [(ordered, order, partitions)])
    back = Shuffled(outputs, len(ranges))
    return [
        _Reply(each.first, each.stop, block, back.share(at, at + 1))
        for at, (each, block) in enumerate(zip(ranges, places, strict=True))
    ]


def _sort_pairs(store: Store, pairs: RangePairs) -> Block[Matches]:
    return store.put(pairs.get()._replace(scores=[]))


def _choose(
    store: Store, task: tuple[list[Block[Matches]], Order, list[Partition]], *, chain: bool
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


def _place(store: Store, owners: Longs, reply: _Reply) -> _Placed:
    """Give a range's rows their clusters, and ask for the representatives' rows."""
    (rows, places), clusters = reply.places.get(), np.arange(reply.first, reply.stop)
    clusters[rows - reply.first] = found = exchange.gather_records(reply.clusters, np.int32)[places]
    wanted, which = np.unique(clusters, return_inverse=True)
    asked = exchange.ask(store, owners, wanted)
    return _Placed(store.put((clusters, which)), asked, has_members=bool((found != rows).any()))


def _list(
    metrics: list[Metric],
    names: list[str],
    task: tuple[StoredRows, StoredRows, Block[tuple[Longs, Longs]], ReducerInput],
) -> Iterator[pa.RecordBatch]:
    carried, cells, block, fetched = task
    clusters, which = block.get()
    leaders = exchange.gather_rows(fetched, cells.head).take(arrow.column(which))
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
    firsts = side_by_side(members).first_copies(None, np.ones(2 * len(members), np.bool_))
    theirs, ours = np.split(firsts, 2)
    members, own = members[theirs != ours], columns_of(cells)
    pairs, complete = side_by_side(members), own.complete
    for metric, text, both in zip(metrics, own.fuzzy, pairs.fuzzy, strict=True):
        column = make_column(None, metric, [both])
        scores = np.where(complete & arrow.flags(text.is_valid()), metric.best_score, NO_SCORE)
        found = clustering.scores_from(None, column, np.tile(np.arange(len(members)), 2))
        scores[members] = found[len(members) :]
        yield scores
