"""The search for a high cosine, by prefix filtering on weights.

A row's rarest symbols come first, which weigh most and have the shortest posting lists. Scale all
vectors to length 1, and split a query into a prefix and a rest. By Cauchy-Schwarz, its product with
any row is at most

    the product over the prefix + the length of its rest × the length of that row's rest.

So if the query's rest is shorter than the floor, the lists of its prefix hold every match. Their
products are added up in fixed point, rounded up. A row is a candidate once its sum makes up for
what the rest lacks, and is verified if the bound still holds with its own rest.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Bytes, Ids, Longs, Ragged, offsets_of
from longtail.kernels.bits import signed
from longtail.kernels.calling import Flattened
from longtail.kernels.jit import helper, kernel
from longtail.similarity.metrics.base import Metric
from longtail.similarity.metrics.scorers import SLACK
from longtail.similarity.searching import collecting
from longtail.similarity.searching.base import groups_of
from longtail.similarity.searching.collecting import Collected, KernelSearcher, Probes
from longtail.similarity.searching.vectors import (
    cosine_of,
    count_holders,
    repeats_at,
    span_of,
    spread,
    square_of,
)

#: A posting's weight is in units of 1 ÷ `_UNIT`. So a sum of products is about `_ONE` at most.
_UNIT = (1 << 15) - 1
_ONE = _UNIT * _UNIT
#: Each query's sums start so much above the last one's, so that they need not be cleared.
_STEP = 1 << 32
#: The symbols are cut into so many ranges, and the length of a row's rest is kept for each.
_LEVELS = 32
#: A prefix goes on until the rest is this share of the floor. That costs longer lists, but leaves
#: far fewer candidates.
_SHORT_REST = 0.9
_TRIALS = (0.8, 0.55, 0.3)


class Postings(NamedTuple):
    """An inverted index. A row's *place* is its number in the order of groups, and then of rows."""

    #: This and the bags are as in `vectors`.
    weights: Array
    #: The bags of all rows, also of those that are not in the index.
    bags: Ragged
    #: By place: the group in the high half above the row, and the squared length of its vector.
    keys: Longs
    squares: Array
    #: Where each symbol's postings start. They are in order of their places.
    starts: Longs
    places: Ids
    units: Array
    #: By symbol: its level. By level and place: 255 × the length of the rest from that level on.
    levels: Bytes
    rests: Bytes


class WeightedIndex(NamedTuple):
    metric: Metric
    postings: Postings

    @classmethod
    def of(
        cls, metric: Metric, weights: Array, bags: Ragged, rows: Longs, groups: Ids
    ) -> "WeightedIndex":
        """Index some `rows` of `bags`. `weights` is as in `Postings`."""
        starts = offsets_of(count_holders(bags, rows, len(weights) - 1))
        total = int(starts[-1])
        postings = Postings(
            weights,
            bags,
            keys=np.sort((groups_of(groups, rows) << 32) | rows),
            squares=np.empty(len(rows)),
            starts=starts,
            places=np.empty(total, np.uint32),
            units=np.empty(total, np.uint16),
            levels=(starts * _LEVELS // (total + 1)).astype(np.uint8),
            rests=np.zeros((_LEVELS, len(rows)), np.uint8),
        )
        _fill(postings, starts.copy())
        return cls(metric, postings)

    def searcher(self) -> "WeightedSearcher":
        return WeightedSearcher(self)


class _Buffers(NamedTuple):
    dense: Array
    #: By place: the sum of products, above the base of the last query to reach it.
    sums: Longs
    candidates: Ids
    #: One cell: the last query's base.
    base: Longs


class WeightedSearcher(KernelSearcher):
    def __init__(self, index: WeightedIndex) -> None:
        size = len(index.postings.keys)
        super().__init__(index.metric, size, _TRIALS)
        buffers = _Buffers(
            dense=np.zeros(len(index.postings.weights)),
            sums=np.zeros(size, np.int64),
            candidates=np.empty(size + 1, np.uint32),
            base=np.zeros(1, np.int64),
        )
        self._leading: Any = Flattened(index.postings), Flattened(buffers), self._flat_out

    def _probe(self, queries: Any, probes: Probes, first: int) -> tuple[int, int, int]:
        arguments: Any = *self._leading, queries, probes, first
        return _search(*arguments)


@kernel
def _fill(index: Postings, cursors: Longs) -> None:
    """Write the squares, the postings and the rests. `cursors` starts as `index.starts`."""
    for place in range(len(index.keys)):
        bag = index.bags.values[span_of(index.bags, index.keys[place] & 0xFFFF_FFFF)]
        index.squares[place] = square_of(index.weights, bag)
        scale, rest, level, at = 1 / index.squares[place], 1 + SLACK, 0, 0
        while at < len(bag):
            symbol, count = bag[at], repeats_at(bag, at)
            while level <= index.levels[symbol]:
                index.rests[level, place] = min(math.ceil(255 * math.sqrt(rest)), 255)
                level += 1
            share, posting = count * count * index.weights[symbol] * scale, cursors[symbol]
            index.places[posting], index.units[posting] = place, int(math.sqrt(share) * _UNIT) + 1
            cursors[symbol], rest, at = posting + 1, rest - share, at + count


@kernel
def _search(
    index: Postings, buffers: _Buffers, out: Collected, queries: Ragged, probes: Probes, first: int
) -> tuple[int, int, int]:
    """See `KernelSearcher._probe`."""
    found = effort = 0
    size, keep = len(index.keys), probes.keep
    for probe in range(first, len(probes.rows)):
        if collecting.must_pause(out, found, keep, effort):
            return probe, found, effort
        row, group, floor = probes.rows[probe], probes.groups[probe], probes.floors[probe]
        low = collecting.first_at_least(
            index.keys, 0, size, (group << 32) + (row + 1) * probes.is_self
        )
        high = collecting.first_at_least(index.keys, low, size, (group + 1) << 32)
        query = queries.values[span_of(queries, row)]
        square = square_of(index.weights, query)
        query = query[: spread(index.weights, query, buffers.dense)]
        cut, rest = _choose_prefix(index, query, square, floor)
        base = _next_base(buffers)
        bar = base + max(int((floor - rest - SLACK) * _ONE), 1)
        waiting, scanned = _add_up(index, buffers, query[:cut], square, low, high, base, bar)
        rests = index.rests[index.levels[query[cut]] if cut < len(query) else 0]
        held, effort = 0, effort + 2 * scanned + 3 * waiting + 50 * len(query) + 100
        for at in range(waiting):
            place = buffers.candidates[at]
            if (buffers.sums[place] - base) / _ONE + rest * rests[place] / 255 + SLACK >= floor:
                other = index.keys[place] & 0xFFFF_FFFF
                bag = index.bags.values[span_of(index.bags, other)]
                cosine = cosine_of(buffers.dense, bag, square * index.squares[place])
                held, floor = collecting.offer(out, held, keep, floor, cosine, other)
                effort += 50 + len(bag)
        # Rows that share nothing with the query tie at 0, so only the first few can be kept.
        for place in range(low, min(high, low + keep) if floor <= 0 else low):
            if buffers.sums[place] < base:
                other = index.keys[place] & 0xFFFF_FFFF
                held, floor = collecting.offer(out, held, keep, floor, 0.0, other)
        found = collecting.flush(out, held, probe, found)
        for at in range(len(query)):
            buffers.dense[query[at]] = 0
    return len(probes.rows), found, effort


@helper
def _choose_prefix(index: Postings, query: Array, square: float, floor: float) -> tuple[int, float]:
    """Return where a query's prefix ends, and an upper bound on the length of its rest."""
    rest, cut, postings = square_of(index.weights, query) / square + SLACK, 0, 0
    while cut < len(query):
        symbol, count = query[cut], repeats_at(query, cut)
        listed = index.starts[symbol + 1] - index.starts[symbol]
        is_needed = math.sqrt(rest) + SLACK >= floor
        if not is_needed and (rest < (_SHORT_REST * floor) ** 2 or listed > postings):
            return cut, math.sqrt(rest)
        rest -= count * count * index.weights[symbol] / square
        cut, postings = cut + count, postings + listed
    return cut, 0.0


@helper
def _next_base(buffers: _Buffers) -> int:
    if buffers.base[0] >= 1 << 62:  # After a billion queries.
        buffers.base[0] = 0
        for place in range(len(buffers.sums)):
            buffers.sums[place] = 0
    buffers.base[0] += _STEP
    return signed(buffers.base[0])


@helper
def _add_up(
    index: Postings,
    buffers: _Buffers,
    prefix: Array,
    square: float,
    low: int,
    high: int,
    base: int,
    bar: int,
) -> tuple[int, int]:
    """Add the prefix's products to the sums of the places from `low` to `high`.

    Those that reach `bar` become candidates. Return their number, and that of the postings read.
    """
    waiting = scanned = at = 0
    sums, places, units = buffers.sums, index.places, index.units
    while at < len(prefix):
        symbol, count = prefix[at], repeats_at(prefix, at)
        weight = int(count * math.sqrt(index.weights[symbol] / square) * _UNIT) + 1
        start, stop = index.starts[symbol], index.starts[symbol + 1]
        if low > 0:
            start = collecting.first_at_least(places, start, stop, low)
        if high < len(sums):
            stop = collecting.first_at_least(places, start, stop, high)
        for posting in range(start, stop):
            place = places[posting]
            before = max(sums[place], base)
            sums[place] = after = before + weight * signed(units[posting])
            buffers.candidates[waiting] = place
            waiting += (before < bar) & (after >= bar)
        at, scanned = at + count, scanned + stop - start
    return waiting, scanned
