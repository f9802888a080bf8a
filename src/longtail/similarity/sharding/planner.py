"""The planner, which tries each route on a sample, and takes the one that moves the fewest bytes.

A route by a column finds only the pairs that both fill it. The other pairs, in which the left or
else the right cell is empty, are planned in the same way with the remaining columns.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine.base import Block, Run, Store
from longtail.engine.exchange import StoredRows, concatenate
from longtail.engine.serial import inner_run
from longtail.kernels.arrays import Array, Longs
from longtail.similarity.records.joining import match_tables
from longtail.similarity.sharding import budget as budgets
from longtail.similarity.sharding.cells import (
    LAST_BIT,
    columns_of,
    hash_rows,
    numbered,
    numbered_head,
    only,
    patterns_of,
)
from longtail.similarity.sharding.routes import MOST_KEYS, Keys, Role, Route, routes_for
from longtail.similarity.sharding.tables import MatchJob

_SAMPLE, _MOST_BUCKETS = 4000, 4096
#: The share of a group that a bucket should fill, so that few pass it by chance.
_FULL = 0.8
#: As bytes to match: the cost of shuffling a byte, and of a piece of a shuffle.
_SHUFFLED, _PIECE = 0.5, 4000
#: The bytes that a key takes a map task.
_KEY_BYTES = 48
#: Each column could double the parts, so no more than so many are used in turn.
_MOST_COLUMNS = 3
#: Fewer pairs than this in the sample foretell nothing. From so many on, they are not counted.
_FEW_PAIRS, _MANY_PAIRS = 30, 100_000


class Sending(NamedTuple):
    """How a table's rows of some patterns are sent to buckets. With no route, by exact cells."""

    patterns: list[int]
    role: Role
    route: Route | None
    column: int
    buckets: int
    #: The bytes of the table that a map task takes on.
    piece: float = 0

    def wanted(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        return only(batch, np.isin(patterns_of(batch), self.patterns))

    def keys(self, batch: pa.RecordBatch) -> Keys:
        if self.route is None:
            return Keys(np.arange(len(batch)), np.zeros(len(batch), np.int64))
        return self.route.keys(columns_of(batch).fuzzy[self.column], self.role)

    def spread(self, batch: pa.RecordBatch, keys: Keys) -> tuple[Longs, Longs]:
        """List each bucket, in order, with the rows that go to it, in order and once each."""
        exact = hash_rows(columns_of(batch).exact, len(batch))
        words = [(((keys.keys + exact[keys.cells]) % self.buckets) << 32) | keys.cells]
        words.append(((np.arange(self.buckets)[:, None] << 32) | keys.everywhere).ravel())
        ordered = np.sort(np.concatenate(words))
        ordered = ordered[np.diff(ordered, prepend=-1) > 0]
        return ordered >> 32, ordered & 0xFFFF_FFFF


class Plan(NamedTuple):
    """The parts of a join, of which some may find the same pair, and about how many there are.

    A part has a `Sending` for each side, or only one if its rows are matched with each other.
    """

    parts: list[list[Sending]]
    pairs: float
    #: The bytes of cells that a task matches at once.
    group: int


class _Sample(NamedTuple):
    """Some of a table's rows, and the bytes of all that have each pattern."""

    rows: pa.RecordBatch
    sizes: Counter[int]

    def having(self, column: int, *, is_filled: bool) -> "_Sample":
        """Keep the rows that fill a column, or those that do not."""
        sizes = {key: size for key, size in self.sizes.items() if key >> column & 1 == is_filled}
        return _Sample(
            only(self.rows, np.isin(patterns_of(self.rows), list(sizes))), Counter(sizes)
        )

    @property
    def scale(self) -> float:
        return self.sizes.total() / max(int(self.rows.nbytes), 1)


def plan_join(run: Run, job: MatchJob, tables: Sequence[StoredRows]) -> Plan:
    """Plan to match the cells of two tables, or those of one with each other."""
    sampled = []
    for side, table in enumerate(tables):
        share = min(_SAMPLE / (table.rows + 1), job.budget.piece / 2 / (table.size + 1))
        draw = partial(_draw, run.store, side, share)
        drawn = run.map("Sampling", draw, table.cut(job.budget.piece))
        sizes = sum((sizes for _, sizes in drawn), Counter[int]())
        sampled.append((numbered_head(table), [block for block, _ in drawn], sizes))
    # Even if the cells fit in one task, each worker takes only its share of them.
    total = sum(sizes.total() for _, _, sizes in sampled)
    group = min(job.budget.group, max(total // run.workers + 1, budgets.SMALLEST_GROUP))
    return run.map("Planning", partial(_plan, run.store, job, group), [sampled])[0]


def _draw(
    store: Store, side: int, share: float, cells: StoredRows
) -> tuple[Block[pa.RecordBatch], Counter[int]]:
    batch = numbered(cells)
    patterns, counts = np.unique(patterns_of(batch), return_counts=True)
    sizes = counts * batch.nbytes // max(len(batch), 1)
    drawn = np.random.default_rng([side, cells.first]).random(len(batch)) < share
    counted = Counter(dict(zip(patterns.tolist(), sizes.tolist(), strict=True)))
    return store.put(only(batch, drawn)), counted


def _plan(
    store: Store,
    job: MatchJob,
    group: int,
    sampled: list[tuple[pa.RecordBatch, list[Block[pa.RecordBatch]], Counter[int]]],
) -> Plan:
    samples = [
        _Sample(concatenate(head, [block.get() for block in blocks]), sizes)
        for head, blocks, sizes in sampled
    ]
    planner = _Planner(job, group, is_self=len(samples) == 1)
    parts = planner.parts(samples[0], samples[-1], used=())
    return Plan(list(parts), _estimate_pairs(store, job, samples), group)


def _estimate_pairs(store: Store, job: MatchJob, samples: list[_Sample]) -> float:
    left, right = samples[0], samples[-1]
    if len(samples) == 1:  # Its halves stand for two tables, so that no row meets itself.
        left, right = (left._replace(rows=left.rows[start::2]) for start in (0, 1))
    most = len(left.rows) * left.scale * min(job.keep or np.inf, len(right.rows) * right.scale)
    if not (most and any(metric.has_threshold for metric in job.metrics)):
        return most
    with inner_run(store, job.budget.room) as run:
        tables = [columns_of(left.rows), columns_of(right.rows)]
        matcher = match_tables(run, job.metrics, tables, keep=None, segments=None)
        if (pairs := matcher.estimate) < _MANY_PAIRS:
            pairs = sum(len(found.left) for found in matcher)
    share = 0.5 if len(samples) == 1 else 1
    return min(pairs * left.scale * right.scale * share, most) * (pairs >= _FEW_PAIRS)


class _Choice(NamedTuple):
    cost: float
    sendings: list[Sending]


class _Planner(NamedTuple):
    job: MatchJob
    group: int
    is_self: bool

    def parts(
        self, left: _Sample, right: _Sample, used: tuple[int, ...]
    ) -> Iterator[list[Sending]]:
        """Cover the pairs of these rows, of which none fills a `used` column on both sides."""
        if not np.bitwise_or.reduce([0, *left.sizes]) & np.bitwise_or.reduce([0, *right.sizes]):
            return
        best = self._price(left, right, route=None, column=0)
        for cost, sendings in self._routed(left, right, used):
            # The pairs that this leaves are priced as if they had no route, up to a point.
            rest = self._rest(left, right, sendings[0].column)
            cost += sum(self._price(*each, route=None, column=0).cost for each in rest) / 2
            best = _Choice(cost, sendings) if cost < best.cost else best
        yield best.sendings
        if best.sendings[0].route is not None:
            column = best.sendings[0].column
            for each in self._rest(left, right, column):
                yield from self.parts(*each, (*used, column))

    def _routed(self, left: _Sample, right: _Sample, used: tuple[int, ...]) -> Iterator[_Choice]:
        """Price each route of each column."""
        sizes = [each.sizes.total() for each in (left, right)]
        # A side that is small meets the other in one pass, which no route would beat.
        if len(used) >= _MOST_COLUMNS or 2 * min(sizes) <= self.group:
            return
        for column, metric in enumerate(self.job.metrics[:LAST_BIT]):
            ours, theirs = (each.having(column, is_filled=True) for each in (left, right))
            if len(ours.rows) and len(theirs.rows):
                buckets = self._buckets(
                    sum(each.sizes.total() for each in self._sides(ours, theirs))
                )
                cells = pa.concat_arrays(
                    [columns_of(each.rows).fuzzy[column] for each in (ours, theirs)]
                )
                for route in routes_for(metric, cells, buckets):
                    yield self._price(ours, theirs, route=route, column=column)

    def _rest(self, left: _Sample, right: _Sample, column: int) -> list[tuple[_Sample, _Sample]]:
        halves = [
            (left.having(column, is_filled=False), right),
            (left.having(column, is_filled=True), right.having(column, is_filled=False)),
        ]
        return [(ours, theirs) for ours, theirs in halves if ours.sizes and theirs.sizes]

    def _sides(self, left: _Sample, right: _Sample) -> list[_Sample]:
        return [left] if self.is_self and left.sizes == right.sizes else [left, right]

    def _buckets(self, size: float) -> int:
        return min(math.ceil(size / (_FULL * self.group)), _MOST_BUCKETS) or 1

    def _price(self, left: _Sample, right: _Sample, *, route: Route | None, column: int) -> _Choice:
        """Estimate the bytes that a route would shuffle, and that tasks would then match."""
        sides = self._sides(left, right)
        # A probe has more keys than an owner, so the smaller side probes.
        step = 1 if left.sizes.total() <= right.sizes.total() else -1
        roles = [Role.BOTH] if len(sides) == 1 else [Role.PROBE, Role.OWNER][::step]
        sendings = [
            Sending(list(side.sizes), role, route, column, buckets=1)
            for side, role in zip(sides, roles, strict=True)
        ]
        keys = [sending.keys(side.rows) for sending, side in zip(sendings, sides, strict=True)]
        # The bytes that a row of each sample stands for.
        weights = [side.sizes.total() / max(len(side.rows), 1) for side in sides]
        counts = [max(len(each.keys) + MOST_KEYS * len(each.everywhere), 1) for each in keys]
        buckets = self._buckets(float(np.dot(counts, weights)))
        cost, loads = 0.0, []
        for at, (side, own) in enumerate(zip(sides, keys, strict=True)):
            sending = sendings[at]._replace(buckets=buckets)
            sent = sending.spread(side.rows, own)[0]
            loads.append(np.bincount(sent, minlength=buckets) * weights[at])
            # A map task holds its keys, and the copies of its rows twice over.
            copies = len(sent) / max(len(side.rows), 1)
            held = (
                2 + 2 * copies + _KEY_BYTES * max(counts[at], len(sent)) / max(side.rows.nbytes, 1)
            )
            piece = min(self.job.budget.room / 2 / held, self.group / 4, self.job.budget.piece)
            sendings[at] = sending._replace(piece=piece)
            pieces = side.sizes.total() / piece * np.count_nonzero(loads[at])
            cost += _SHUFFLED * loads[at].sum() + _PIECE * pieces
        return _Choice(cost + float(self._matched(loads).sum()), sendings)

    def _matched(self, loads: list[Array]) -> Array:
        """The bytes that the tasks of each bucket load, once it is cut into chunks that fit."""
        # Each of two chunks has half of a group. With one side, only half of their pairs meet.
        crossed = 2 * len(loads) * loads[0] * loads[-1] / self.group
        return np.asarray(np.maximum(sum(loads), crossed))
