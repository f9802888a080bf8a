"""Finding pairs: rows go to buckets, tasks match them there, and pairs go to their left rows."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine import exchange
from longtail.engine.base import Block, Run, Store
from longtail.engine.exchange import Shuffled, StoredRows
from longtail.engine.inner import inner_run
from longtail.engine.mapreduce import MapOutput, ReducerInput
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs
from longtail.similarity.metrics.base import EditMetric, Metric
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.similarity.records.cells import MatchColumns
from longtail.similarity.records.joining import match_tables, nearest_first
from longtail.similarity.records.matches import Matches
from longtail.similarity.records.matching import RecordMatcher
from longtail.similarity.records.partitioned import tighter_metrics
from longtail.similarity.records.quantities import scatter
from longtail.similarity.sharding.cells import (
    as_batch,
    columns_of,
    numbered,
    numbered_head,
    numbers_in,
)
from longtail.similarity.sharding.planner import Plan, Sending, plan_join
from longtail.similarity.sharding.tables import MatchJob

#: Pairs go to so many partitions for each task that is expected to read them, within these bounds.
#: The spare ones let the tasks be even where the pairs are not.
_SPARE, _FEWEST_PARTITIONS, _MOST_PARTITIONS = 8, 256, 4096
#: So many tighter thresholds are tried before a search for the nearest compares all chunks.
_TIGHTER = 2


class RangePairs(NamedTuple):
    """The pairs of the left rows from `first` to `stop`, as the shuffle left them."""

    first: int
    stop: int
    share: ReducerInput
    dtype: np.dtype

    def get(self) -> Matches:
        """Put them in order of their rows, and each once, though several buckets may have it."""
        records = exchange.gather_records(self.share, self.dtype)
        left, right = (records[name].astype(np.int64) for name in ("left", "right"))
        _, order = np.unique((left << 32) | right, return_index=True)
        gaps, *scores = (records[name][order] for name in (self.dtype.names or ())[2:])
        return Matches(left[order], right[order], gaps, scores)


class _Meeting(NamedTuple):
    """The chunks of a bucket that a task matches: one of each side, or one with itself."""

    chunks: tuple[ReducerInput, ...]

    @property
    def size(self) -> int:
        return sum(int(np.diff(each.offsets).sum()) for each in self.chunks)


def no_matches(metrics: Sequence[Metric]) -> Matches:
    """No pairs, with scores of the right types."""
    none = np.empty(0, np.int64)
    scores = [
        np.empty(0) if each.max_distance is None or isinstance(each, QuantityMetric) else none
        for each in metrics
    ]
    return Matches(none, none, np.empty(0), scores)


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
    dtype = _pair_type(job.metrics)
    tasks = (left.size + plan.pairs * (dtype.itemsize + pair_bytes)) / job.budget.piece
    count = min(max(int(_SPARE * tasks), _FEWEST_PARTITIONS), _MOST_PARTITIONS, left.rows)
    bounds = np.arange(count + 1) * left.rows // max(count, 1)
    found = _PairShuffle(run, job, bounds, dtype)
    metric = job.metrics[0]
    if job.keep and len(job.metrics) == 1 and isinstance(metric, EditMetric):
        # Most chunks lack a row's nearest match, and proving that takes a scan. So settle first
        # the rows that have enough matches within a tight threshold, which has a good route.
        for tighter in [each for each in tighter_metrics(metric) if each != metric][:_TIGHTER]:
            if metric.has_threshold or tables[1].size <= plan.group:
                break
            trial = job._replace(metrics=[tighter])
            found.search(trial, plan_join(run, trial, tables), tables)
            tables = [found.unsettled(tables[0]), tables[1]]
            plan = plan_join(run, job, tables)
    found.search(job, plan, tables)
    return found.ranges(left, pair_bytes)


class _PairShuffle:
    """Gathers pairs by their left rows, in partitions that start at `bounds`."""

    def __init__(self, run: Run, job: MatchJob, bounds: Longs, dtype: np.dtype) -> None:
        self._run, self._job, self._bounds, self._dtype = run, job, bounds, dtype
        self._outputs: list[MapOutput] = []

    def search(self, job: MatchJob, plan: Plan, tables: Sequence[StoredRows]) -> None:
        run, heads = self._run, [numbered_head(tables[at]) for at in (0, -1)]
        search = partial(_search, run.store, job, heads, self._bounds, is_self=len(tables) == 1)
        for sendings in plan.parts:
            sides = []
            for sending, table in zip(sendings, (tables[0], tables[-1]), strict=False):
                send = partial(_send, run.store, sending)
                sent = run.map("Shuffling", send, table.cut(sending.piece))
                sides.append(Shuffled([each for each in sent if each], sending.buckets))
            meetings = list(_meetings(sides, plan.group))
            for outputs in run.map("Joining", search, meetings, [each.size for each in meetings]):
                self._outputs += outputs

    def ranges(self, left: StoredRows, pair_bytes: float) -> list[RangePairs]:
        """Group the partitions into ranges that each suit a task."""
        bounds = self._bounds.tolist()
        pairs = Shuffled(self._outputs, len(bounds) - 1)
        sizes = np.diff(left.bytes_before(bounds)) + pairs.sizes + pairs.counts * pair_bytes
        return [
            RangePairs(
                bounds[some.start],
                bounds[some.stop],
                pairs.share(some.start, some.stop),
                self._dtype,
            )
            for some in exchange.runs(sizes.tolist(), self._job.budget.piece)
        ]

    def unsettled(self, left: StoredRows) -> StoredRows:
        """The left cells, with a null for each row that has as many pairs as are kept."""
        tasks = [(each, left.between(each.first, each.stop)) for each in self.ranges(left, 0)]
        blank = partial(_blank_settled, self._run.store, self._job.keep or 0)
        blocks = self._run.map("Settling", blank, tasks)
        return StoredRows.of(left.head, blocks, [cells.rows for _, cells in tasks])


def _pair_type(metrics: Sequence[Metric]) -> np.dtype:
    scores = [(f"score {at}", each.dtype) for at, each in enumerate(no_matches(metrics).scores)]
    return np.dtype([("left", "u4"), ("right", "u4"), ("gap", "f8"), *scores])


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
    tables, dtype = list(map(columns_of, batches)), _pair_type(job.metrics)
    left, right = numbers_in(batches[0]), numbers_in(batches[-1])
    outputs, held = [], list[Array]()

    def flush() -> None:
        records = np.concatenate([each.view(np.uint8) for each in held]).view(dtype)
        held.clear()
        starts = np.searchsorted(records["left"], bounds)
        outputs.append(exchange.scatter_records(store, records, starts))

    with inner_run(store, job.budget.room) as run:
        for found in _matcher(run, job, tables):
            found = nearest_first(found, job.keep) if job.keep else found
            found = found._replace(left=left[found.left], right=right[found.right])
            found = found.select(found.left < found.right) if is_self else found
            if len(found.left):
                held.append(_as_records(found, dtype))
            if sum(each.nbytes for each in held) > job.budget.piece:
                flush()
    if held:
        flush()
    return outputs


def _matcher(run: Run, job: MatchJob, tables: list[MatchColumns]) -> RecordMatcher:
    if len(tables) == 2:
        return match_tables(run, job.metrics, tables, keep=job.keep, segments=job.segments)
    rows = np.arange(len(tables[0].fuzzy[0]))
    return RecordMatcher.of_rows(run, job.metrics, tables[0], rows, segments=job.segments)


def _as_records(found: Matches, dtype: np.dtype) -> Array:
    records = np.empty(len(found.left), dtype)
    for name, values in zip(dtype.names or (), (*found[:3], *found.scores), strict=True):
        records[name] = values
    return records


def _blank_settled(
    store: Store, keep: int, task: tuple[RangePairs, StoredRows]
) -> Block[pa.RecordBatch]:
    pairs, cells = task
    is_open = np.bincount(pairs.get().left - cells.first, minlength=cells.rows) < keep
    (text,), exact = columns_of(cells.get())
    return store.put(
        as_batch(MatchColumns([scatter(text.filter(arrow.mask(is_open)), is_open)], exact))
    )
