"""The scan: a query meets all strings of likely lengths, 64 at a time, through the count filter.

Strings that are close share many characters, in whatever order. Characters are counted in classes,
and a *plane* has a bit for each string: whether it has an n-th character of some class. For each of
the query's characters, the strings that lack it get 1 added to their counters. Those are sliced
too, with a word for each binary digit. Only a string that lacks few enough is scored.

Strings are in order of their groups, lengths and first characters. A *run* is those of one group
and length, and a string's *place* is its number in that order.
"""

from typing import Any, NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Ids, Longs, Ragged
from longtail.kernels.bits import highest_bit, lowest_bit, signed
from longtail.kernels.calling import Flattened
from longtail.kernels.jit import helper, kernel
from longtail.similarity.indexing.filters import CLASSES, class_of
from longtail.similarity.metrics import masks
from longtail.similarity.metrics.base import ScannedMetric
from longtail.similarity.metrics.scorers import LONGEST_PREFIX, Scorer, closeness, least_shared
from longtail.similarity.metrics.verifiers import prepare, release
from longtail.similarity.searching import collecting
from longtail.similarity.searching.base import groups_of
from longtail.similarity.searching.collecting import Collected, KernelSearcher, Probes
from longtail.similarity.searching.vectors import span_of
from longtail.similarity.strings.partitions import LONGEST

#: The counters have seven binary digits.
_MOST_LACKING = 127
#: A class has planes for at most so many characters of a string.
_GREATEST_DEPTH = 128
_LOW_HALF = 0xFFFF_FFFF
_SIMILARITY_TRIALS, _DISTANCE_TRIALS = (0.93, 0.85), (-2.0, -8.0)


class Planes(NamedTuple):
    symbols: Array
    #: By place: the row, where its symbols start, and a byte of each of the first four.
    rows: Longs
    starts: Longs
    heads: Longs
    #: By run: its group in the high half above its length, and its first place. One more ends them.
    runs: Longs
    firsts: Longs
    #: By plane, which is n × `CLASSES` + the class, and by 64 places.
    bits: Longs


class ScanIndex(NamedTuple):
    metric: ScannedMetric
    alphabet_size: int
    planes: Planes

    @classmethod
    def of(
        cls, metric: ScannedMetric, alphabet_size: int, texts: Ragged, rows: Longs, groups: Ids
    ) -> "ScanIndex":
        """Index some `rows` of `texts`."""
        heads, lengths = np.empty(len(rows), np.int64), texts.lengths[rows]
        _fill_heads(texts, rows, heads)
        keys = (groups_of(groups, rows) << 32) | lengths
        order = np.lexsort((heads, keys))
        runs, firsts = np.unique(keys[order], return_index=True)
        # Deep enough for the commonest letters of most strings. More of them count as shared.
        depth = min(int(lengths.sum()) // (5 * len(rows) + 1) + 4, _GREATEST_DEPTH)
        planes = Planes(
            texts.values,
            rows=rows[order],
            starts=texts.offsets[rows[order]],
            heads=heads[order],
            runs=runs,
            firsts=np.append(firsts, len(rows)),
            bits=np.zeros((depth * CLASSES, masks.words_in(len(rows))), np.int64),
        )
        _fill_planes(planes, lengths[order], _new_buffers(planes))
        return cls(metric, alphabet_size, planes)

    def searcher(self) -> "ScanSearcher":
        return ScanSearcher(self)


class _Buffers(NamedTuple):
    #: By class: the characters of one string so far.
    counts: Longs
    #: The planes in which that string has a bit.
    planes: Longs


def _new_buffers(index: Planes) -> _Buffers:
    return _Buffers(np.empty(CLASSES, np.int64), np.empty(len(index.bits) + 1, np.int64))


class ScanSearcher(KernelSearcher):
    def __init__(self, index: ScanIndex) -> None:
        metric, planes = index.metric, index.planes
        trials = _SIMILARITY_TRIALS if metric.max_distance is None else _DISTANCE_TRIALS
        super().__init__(metric, len(planes.rows), trials)
        # Buffers for the longest strings cost nothing, since only their starts are touched.
        scorer = metric.make_scorer(alphabet_size=index.alphabet_size, longest=LONGEST)
        self._leading: Any = *map(Flattened, (scorer, planes, _new_buffers(planes))), self._flat_out

    def _probe(self, queries: Any, probes: Probes, first: int) -> tuple[int, int, int]:
        arguments: Any = *self._leading, queries, probes, first
        return _search(*arguments)


@helper
def _head(text: Array) -> int:
    head = 0
    for at in range(LONGEST_PREFIX):
        head = (head << 8) | (signed(text[at]) & 255 if at < len(text) else 0)
    return head


@helper
def _longest_prefix(head: int, lowest: int, highest: int) -> int:
    """The most bytes that a head can have in common with any in a range."""
    nearest = min(max(head, lowest), highest)
    return LONGEST_PREFIX - 1 - (highest_bit(head ^ nearest) >> 3)


@helper
def _list_planes(index: Planes, text: Array, buffers: _Buffers) -> int:
    """List the planes in which a string has a bit, and return their number."""
    for kind in range(CLASSES):
        buffers.counts[kind] = 0
    listed = 0
    for at in range(len(text)):
        kind = class_of(signed(text[at]))
        buffers.planes[listed] = plane = buffers.counts[kind] * CLASSES + kind
        buffers.counts[kind] += 1
        listed += plane < len(index.bits)
    return listed


@kernel
def _fill_heads(texts: Ragged, rows: Longs, heads: Longs) -> None:
    for at in range(len(rows)):
        heads[at] = _head(texts.values[span_of(texts, rows[at])])


@kernel
def _fill_planes(index: Planes, lengths: Longs, buffers: _Buffers) -> None:
    for place in range(len(lengths)):
        text = index.symbols[index.starts[place] : index.starts[place] + lengths[place]]
        for plane in buffers.planes[: _list_planes(index, text, buffers)]:
            index.bits[plane, place >> 6] |= 1 << (place & 63)


@helper
def _lack_few(bits: Longs, planes: Longs, word: int, most: int) -> int:
    """Which of 64 strings lack at most `most` of these planes' bits."""
    if most > _MOST_LACKING or most >= len(planes):
        return -1
    # The counters start so high that one more than `most` overflows them.
    start, over = _MOST_LACKING - most, 0
    d0, d1, d2, d3 = -(start & 1), -(start >> 1 & 1), -(start >> 2 & 1), -(start >> 3 & 1)
    d4, d5, d6 = -(start >> 4 & 1), -(start >> 5 & 1), -(start >> 6 & 1)
    for at in range(0, len(planes), 2):
        # A full adder takes two planes at once, and half adders pass its carry up.
        one = ~bits[planes[at], word]
        other = ~bits[planes[at + 1], word] if at + 1 < len(planes) else 0
        d0, carry = d0 ^ one ^ other, (one & other) | (d0 & (one ^ other))
        d1, carry = d1 ^ carry, d1 & carry
        d2, carry = d2 ^ carry, d2 & carry
        d3, carry = d3 ^ carry, d3 & carry
        d4, carry = d4 ^ carry, d4 & carry
        d5, carry = d5 ^ carry, d5 & carry
        d6, over = d6 ^ carry, over | (d6 & carry)
    return ~over


@kernel
def _search(
    scorer: Scorer,
    index: Planes,
    buffers: _Buffers,
    out: Collected,
    queries: Ragged,
    probes: Probes,
    first: int,
) -> tuple[int, int, int]:
    """See `KernelSearcher._probe`. Runs are taken from the nearest length outwards."""
    found = effort = 0
    runs = index.runs
    for probe in range(first, len(probes.rows)):
        if collecting.must_pause(out, found, probes.keep, effort):
            return probe, found, effort
        row, group, floor = probes.rows[probe], probes.groups[probe], probes.floors[probe]
        query, after, held = queries.values[span_of(queries, row)], row if probes.is_self else -1, 0
        planes, key = (
            buffers.planes[: _list_planes(index, query, buffers)],
            (group << 32) | len(query),
        )
        low = collecting.first_at_least(runs, 0, len(runs), group << 32)
        high = collecting.first_at_least(runs, low, len(runs), (group + 1) << 32)
        # The runs from `below` up to `above` are done.
        below = above = collecting.first_at_least(runs, low, high, key)
        prepare(scorer, query)
        while low < below or above < high:
            is_up = below == low or (above < high and runs[above] - key <= key - runs[below - 1])
            run = above if is_up else below - 1
            length = runs[run] & _LOW_HALF
            needed = least_shared(scorer, len(query), length, LONGEST_PREFIX, floor)
            if needed > min(len(query), length):
                low, high = (low, above) if is_up else (below, high)
                continue
            below, above = min(below, run), max(above, run + 1)
            held, floor, work = _scan_run(
                scorer, index, run, query, planes, after, out, held, probes.keep, floor
            )
            effort += work
        release(scorer, query)
        found, effort = collecting.flush(out, held, probe, found), effort + 200
    return len(probes.rows), found, effort


@helper
def _scan_run(
    scorer: Scorer,
    index: Planes,
    run: int,
    query: Array,
    planes: Longs,
    after: int,
    out: Collected,
    held: int,
    keep: int,
    floor: float,
) -> tuple[int, float, int]:
    """Offer a run's strings whose rows are above `after`. Return `held`, `floor` and the effort."""
    length, head, effort = index.runs[run] & _LOW_HALF, _head(query), 0
    start, end = index.firsts[run], index.firsts[run + 1]
    needed, last_prefix, last_floor = 0, -1, floor
    while start < end:
        word = start >> 6
        stop = min((word + 1) << 6, end)
        prefix = _longest_prefix(head, index.heads[start], index.heads[stop - 1])
        if prefix != last_prefix or floor != last_floor:
            needed = least_shared(scorer, len(query), length, prefix, floor)
            last_prefix, last_floor = prefix, floor
        passed = masks.lowest(stop - start) << (start & 63)
        if needed > min(len(query), length):
            passed = 0
        else:
            passed &= _lack_few(index.bits, planes, word, len(query) - needed)
        while passed:
            place, passed = (word << 6) + lowest_bit(passed), passed & (passed - 1)
            if index.rows[place] > after:
                other = index.symbols[index.starts[place] : index.starts[place] + length]
                score = closeness(scorer, query, other, floor)
                held, floor = collecting.offer(out, held, keep, floor, score, index.rows[place])
                effort += 10 + 4 * length
        start, effort = stop, effort + 5 + len(planes)
    return held, floor, effort
