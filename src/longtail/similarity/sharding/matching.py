"""Finding pairs: rows go to buckets, tasks match them there, and pairs go to their left rows."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine import exchange
from longtail.engine.base import Block, Run, Store
from longtail.engine.exchange import Shuffled, StoredRows
from longtail.engine.mapreduce import MapOutput, ReducerInput
from longtail.engine.memory import size_of
from longtail.engine.serial import inner_run
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs
from longtail.similarity.metrics.base import EditMetric, Metric
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.similarity.records.cells import MatchColumns
from longtail.similarity.records.families.partitioned import tighter_metrics
from longtail.similarity.records.joining import match_tables, nearest_first
from longtail.similarity.records.matches import Matches
from longtail.similarity.records.matching import RecordMatcher
from longtail.similarity.records.quantities import scatter
from longtail.similarity.sharding.cells import (
    as_batch,
    columns_of,
    numbered,
    numbered_head,
    numbered_size,
    numbers_in,
)
from longtail.similarity.sharding.pairs import PairShuffle, RangePairs, scatter_pairs
from longtail.similarity.sharding.planner import Plan, Sending, plan_join
from longtail.similarity.sharding.tables import MatchJob

#: The thresholds of `_trials`: similarities, and multiples of the usual distance between values.
_SIMILARITIES, _SPACINGS = (0.85, 0.6), (2, 64)


class _Meeting(NamedTuple):
    """The chunks of a bucket that a task matches: one of each side, or one with itself."""

    chunks: tuple[ReducerInput, ...]

    @property
    def size(self) -> int:
        return sum(int(np.diff(each.offsets).sum()) for each in self.chunks)


def find_pairs(
    run: Run,
    job: MatchJob,
    tables: Sequence[StoredRows],
    *,
    foresee: Callable[[float], None],
    left: StoredRows | None = None,
    pair_bytes: float = 0,
) -> list[RangePairs]:
    """Match the cells of two tables, or those of one with each other. Cover all left rows.

    Args:
        foresee: Is told about how many pairs there will be, before any is sought.
        left: What else of its left rows the task will hold that reads a range.
        pair_bytes: What else it will hold for each pair.
    """
    plan, left = plan_join(run, job, tables), left or tables[0]
    foresee(plan.pairs)
    found = PairShuffle(run, job, left, pairs=plan.pairs, pair_bytes=pair_bytes)
    # Most chunks lack a row's nearest match, which is slow to prove. So settle first the rows that
    # have enough matches within a tight threshold.
    for tighter in _trials(job, tables[-1].rows):
        if not plan.parts or 2 * numbered_size(tables[1]) <= plan.group:
            break  # No row is left, or one chunk has all the right rows.
        trial = job._replace(metrics=[tighter])
        _search_all(run, trial, plan_join(run, trial, tables), tables, found)
        tasks = [(each, tables[0].between(each.first, each.stop)) for each in found.ranges()]
        blocks = run.map("Settling", partial(_blank_settled, run.store, job.keep or 0), tasks)
        tables = [
            StoredRows.of(tables[0].head, blocks, [each.rows for _, each in tasks]),
            tables[1],
        ]
        plan = plan_join(run, job, tables)
    _search_all(run, job, plan, tables, found)
    return found.ranges()


def _trials(job: MatchJob, right_rows: int) -> Sequence[Metric]:
    """The thresholds to try in a search for the nearest that has none, in one column."""
    metric, *others = job.metrics
    if not job.keep or others or metric.has_threshold:
        return []
    if isinstance(metric, EditMetric):
        return tighter_metrics(metric)[: len(_SIMILARITIES)]
    if isinstance(metric, QuantityMetric):
        spacing = (metric.span or Fraction(0)) * job.keep / (right_rows + 1)
        return [replace(metric, tolerance=spacing * each) for each in _SPACINGS]
    return [replace(metric, min_similarity=each) for each in _SIMILARITIES]


def _search_all(
    run: Run, job: MatchJob, plan: Plan, tables: Sequence[StoredRows], found: PairShuffle
) -> None:
    """Send the rows of each part of a plan to their buckets, and match them there."""
    heads = [numbered_head(tables[at]) for at in (0, -1)]
    search = partial(_search, run.store, job, heads, found.bounds, is_self=len(tables) == 1)
    for sendings in plan.parts:
        sides = []
        for sending, table in zip(sendings, (tables[0], tables[-1]), strict=False):
            send = partial(_send, run.store, sending)
            sent = run.map("Shuffling", send, table.cut(sending.piece))
            sides.append(Shuffled([each for each in sent if each], sending.buckets))
        meetings = list(_meetings(sides, plan.group))
        for outputs in run.map("Joining", search, meetings, [each.size for each in meetings]):
            found.outputs += outputs


def _send(store: Store, sending: Sending, cells: StoredRows) -> MapOutput | None:
    """The map task: copy each row to the buckets of its keys."""
    if not len(batch := sending.wanted(numbered(cells))):
        return None
    buckets, rows = sending.spread(batch, sending.keys(batch))
    bounds = np.searchsorted(buckets, np.arange(sending.buckets + 1))
    return exchange.scatter_rows(store, batch.take(arrow.column(rows)), bounds)


def _meetings(sides: list[Shuffled], group: int) -> Iterator[_Meeting]:
    """Cut each bucket that is larger than a group into chunks, all of which must meet."""
    for bucket in np.flatnonzero(sides[0].counts * sides[-1].counts).tolist():
        sizes = [int(side.sizes[bucket]) for side in sides]
        if len(sides) == 1:
            chunks = sides[0].chunks(bucket, group if sizes[0] <= group else group / 2)
            yield from (_Meeting((each,)) for each in chunks)
            yield from map(_Meeting, itertools.combinations(chunks, 2))
        else:
            # What a small side leaves of the group goes to the other.
            rooms = [max(group - other, group / 2) for other in reversed(sizes)]
            both = (side.chunks(bucket, room) for side, room in zip(sides, rooms, strict=True))
            yield from map(_Meeting, itertools.product(*both))


def _search(
    store: Store,
    job: MatchJob,
    heads: list[pa.RecordBatch],
    bounds: Longs,
    meeting: _Meeting,
    *,
    is_self: bool,
) -> list[MapOutput]:
    """The reduce task: match some chunks, whose rows are in order, and hand on the pairs."""
    batches = list(map(exchange.gather_rows, meeting.chunks, heads))
    tables, outputs, held = list(map(columns_of, batches)), [], list[Matches]()
    left, right = numbers_in(batches[0]), numbers_in(batches[-1])
    with inner_run(store, job.budget.room) as run:
        for found in _matcher(run, job, tables):
            found = nearest_first(found, job.keep) if job.keep else found
            found = found._replace(left=left[found.left], right=right[found.right])
            found = found.select(found.left < found.right) if is_self else found
            held += [found] * bool(len(found.left))
            if sum(map(size_of, held)) > job.budget.piece:
                outputs.append(scatter_pairs(store, Matches.concatenate(held), bounds))
                held.clear()
    return [*outputs, scatter_pairs(store, Matches.concatenate(held), bounds)] if held else outputs


def _matcher(run: Run, job: MatchJob, tables: list[MatchColumns]) -> RecordMatcher:
    if len(tables) == 2:
        return match_tables(run, job.metrics, tables, keep=job.keep, segments=job.segments)
    return RecordMatcher.of_rows(run, job.metrics, tables[0], None, segments=job.segments)


def _blank_settled(
    store: Store, keep: int, task: tuple[RangePairs, StoredRows]
) -> Block[pa.RecordBatch]:
    pairs, cells = task
    is_open = np.bincount(pairs.get().left - cells.first, minlength=cells.rows) < keep
    (text,), exact = columns_of(cells.get())
    return store.put(
        as_batch(MatchColumns([scatter(text.filter(arrow.mask(is_open)), is_open)], exact))
    )
