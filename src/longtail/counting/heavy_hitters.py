"""The fast path for skewed input: sample, count the likely winners, and prove that they are.

One scan counts the *candidates* exactly, and adds every other term to the total of a bucket chosen
by its hash. No term in a bucket is more frequent than that total. So if every total is below the
K-th candidate's count, the answer is proven. If not, only the terms of the buckets in doubt are
left to count (Polychroniou and Ross, "High Throughput Heavy Hitter Aggregation", 2013).
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from longtail.counting.counter import TermCounter
from longtail.counting.terms import TermBatch, TermReader
from longtail.engine.base import Block, Run, Store
from longtail.kernels import strings
from longtail.kernels.arrays import Array, Bytes, Flags, Ids, Longs, Ragged
from longtail.kernels.bits import shift_right, signed
from longtail.kernels.jit import helper, kernel
from longtail.kernels.strings import (
    SHORT,
    Spans,
    as_spans,
    hash_string,
    hash_words,
    same_inside,
    words_of,
)
from longtail.tables.splits import CACHED_BYTES, Split
from longtail.tables.table import RowTally

SPLIT_SIZE = 1 << 24

#: Smaller input is not worth a sample.
_SMALLEST_INPUT = 4 << 20
_LEAST_SAMPLE, _SAMPLE_PER_TERM, _SAMPLED_SHARE, _PLACES = 1 << 19, 8000, 8, 32
#: The K-th term must be seen this often in the sample, and a candidate a third as often.
_LEAST_SEEN, _MARGIN = 9, 3
_SPLITS_IN_A_TASK = 16
_LEAST_BUCKET_BITS, _MOST_BUCKET_BITS = 12, 26

#: `next` is another candidate of the same bucket. Candidate 0 is no term.
_CANDIDATE = np.dtype(
    [("first", "i8"), ("middle", "i8"), ("last", "i8"), ("length", "u4"), ("next", "u4")]
)


class CandidateTable(NamedTuple):
    """The candidates, in a small chained hash table whose buckets also sort all other terms.

    Candidate `n`, from 1, is term `n - 1`. A scan's *totals* are one array: a cell for each
    candidate, and then one for each bucket.
    """

    terms: Ragged
    candidates: Array
    #: Each bucket's first candidate. A hash, shifted right, is a bucket.
    buckets: Ids
    shift: int


class CandidateCounts(NamedTuple):
    """The candidates' counts, and which buckets could still hold one of the top K."""

    counted: TermBatch
    unproven: Flags


def choose_candidates(
    run: Run, reader: TermReader, splits: Sequence[Split], size: int, k: int
) -> CandidateTable | None:
    """Choose candidates from a sample, or return None if it shows no clear winners."""
    wanted = max(_LEAST_SAMPLE, k * _SAMPLE_PER_TERM)
    sampled = min(wanted, size // _SAMPLED_SHARE, run.driver_memory // 4)
    if size < _SMALLEST_INPUT or wanted > 3 * sampled:
        return None
    chosen = splits[:: max(1, len(splits) // max(_PLACES, 2 * sampled // SPLIT_SIZE))]
    heads = [split.head(sampled // len(chosen) + 1) for split in chosen]
    if None in heads:
        return None
    counter = TermCounter()
    for batches in run.stream("Sampling", partial(_sample, reader), list(filter(None, heads))):
        for terms in batches:
            counter.add(terms)
    spans, seen = counter.terms[:2]
    if len(seen) < k or (kth := int(np.partition(seen, -k)[-k])) < _LEAST_SEEN:
        return None if len(seen) >= k else _make_table(spans, buckets=1)
    likely = np.flatnonzero(seen * _MARGIN >= kth)
    likely = likely[np.argsort(-seen[likely], kind="stable")]
    others = int(seen.sum() - seen[likely].sum())
    return _make_table(spans.select(likely), buckets=2 * _MARGIN * others // kth)


def scan(
    run: Run, reader: TermReader, splits: Sequence[Split], table: CandidateTable, k: int
) -> CandidateCounts:
    """Count all splits in one pass. A bucket is unproven if its total reaches the K-th count."""
    step = max(1, min(_SPLITS_IN_A_TASK, len(splits) // (4 * run.workers)))
    tasks = [splits[start : start + step] for start in range(0, len(splits), step)]
    totals, tally = np.zeros(len(table.candidates) + len(table.buckets), np.int64), RowTally()
    count = partial(_scan, run.store, reader, run.store.put(table))
    for added, rows in run.stream("Counting", count, tasks):
        totals += added
        tally += rows
    counts, buckets = totals[1 : len(table.candidates)], totals[len(table.candidates) :]
    kth = np.partition(counts, -k)[-k] if len(counts) >= k else 1
    return CandidateCounts(TermBatch(as_spans(table.terms), counts, tally=tally), buckets >= kth)


def unproven_terms(
    reader: TermReader, shared: Block[tuple[CandidateTable, Flags]], split: Split
) -> Iterator[TermBatch]:
    """Yield a split's terms that are no candidates, and whose buckets are unproven."""
    table, unproven = shared.get()
    wanted = np.concatenate([np.zeros(len(table.candidates), np.bool_), unproven])
    for terms in reader.read(split, size=CACHED_BYTES):
        chosen = np.empty(terms.spans.rows, np.bool_)
        _choose(table, terms.spans, wanted, chosen)
        yield terms.select(np.flatnonzero(chosen))


def _sample(reader: TermReader, split: Split) -> list[TermBatch]:
    return list(reader.read(split))


def _make_table(likely: Spans, buckets: int) -> CandidateTable:
    """Make the table of the `likely` terms, with at least `buckets` for the other terms."""
    # Few buckets stay in the cache, but in too few the candidates would meet.
    buckets += max(4 * likely.rows, min(32 * likely.rows, 1 << 13))
    bits = min(max(_LEAST_BUCKET_BITS, buckets.bit_length()), _MOST_BUCKET_BITS)
    table = CandidateTable(
        terms=strings.pack(likely),
        candidates=np.zeros(likely.rows + 1, _CANDIDATE),
        buckets=np.zeros(1 << bits, np.uint32),
        shift=64 - bits,
    )
    _chain_candidates(table)
    return table


def _scan(
    store: Store, reader: TermReader, shared: Block[CandidateTable], splits: Sequence[Split]
) -> tuple[Longs, RowTally]:
    """Return the totals of some splits, and what became of their rows."""
    table, tally = shared.get(), RowTally()
    totals = np.zeros(len(table.candidates) + len(table.buckets), np.int64)
    for split in splits:
        store.check()
        for terms in reader.read(split, size=CACHED_BYTES):
            _count(table, terms.spans, terms.weights, totals)
            tally += terms.tally
    return totals, tally


@kernel
def _chain_candidates(table: CandidateTable) -> None:
    """Chain the candidates, so that the most frequent of a bucket is its first."""
    offsets, data = table.terms
    for number in range(len(offsets) - 1, 0, -1):
        start, length = offsets[number - 1], offsets[number] - offsets[number - 1]
        candidate = table.candidates[number]
        bucket = shift_right(hash_string(data, start, length), table.shift)
        candidate.first, candidate.middle, candidate.last = words_of(data, start, length)
        candidate.length, candidate.next = length, table.buckets[bucket]
        table.buckets[bucket] = number


@helper
def _differences(candidate: Any, words: tuple[int, int, int], length: int) -> int:
    """Zero if a term has the candidate's length and words, which for a short term is equality."""
    return int(
        (words[0] ^ candidate.first)
        | (words[1] ^ candidate.middle)
        | (words[2] ^ candidate.last)
        | (length ^ candidate.length)
    )


@helper
def _place(table: CandidateTable, data: Bytes, start: int, length: int) -> int:
    """A term's place among the totals: its candidate's, or after those, its bucket's.

    Whether a short term is a candidate cannot be predicted, so it decides no branch.
    """
    words = words_of(data, start, length)
    bucket = shift_right(hash_words(words, data, start, length), table.shift)
    number, other = signed(table.buckets[bucket]), len(table.candidates) + bucket
    if length <= SHORT and table.candidates[number].next == 0:
        return number if _differences(table.candidates[number], words, length) == 0 else other
    offsets, text = table.terms
    while number:
        if _differences(table.candidates[number], words, length) == 0 and (
            length <= SHORT or same_inside(data, start, text, offsets[number - 1], length)
        ):
            return number
        number = signed(table.candidates[number].next)
    return other


@kernel
def _count(table: CandidateTable, terms: Spans, weights: Longs, totals: Longs) -> None:
    """Add each term's weight, or 1 if there are none, to its place among the totals."""
    for row in range(len(terms.starts)):
        place = _place(table, terms.data, terms.starts[row], terms.ends[row] - terms.starts[row])
        totals[place] += weights[row] if len(weights) else 1


@kernel
def _choose(table: CandidateTable, terms: Spans, wanted: Flags, chosen: Flags) -> None:
    """Flag the terms whose place among the totals is `wanted`."""
    for row in range(len(chosen)):
        place = _place(table, terms.data, terms.starts[row], terms.ends[row] - terms.starts[row])
        chosen[row] = wanted[place]
