"""The fast path for skewed input: sample, count the likely winners, and prove that they are.

One scan counts the *candidates* exactly, and adds every other term to the total of a bucket chosen
by its hash. No term in a bucket is more frequent than that total. So if every total is below the
K-th candidate's count, the answer is proven. If not, only the terms of the buckets in doubt are
left to count (Polychroniou and Ross, "High Throughput Heavy Hitter Aggregation", 2013).
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.counting.candidates import CandidateTable
from longtail.counting.counter import TermCounter, add_weights
from longtail.counting.terms import TermBatch, TermReader
from longtail.engine.base import Block, Run, Store
from longtail.kernels.arrays import Flags, Longs
from longtail.kernels.strings import as_spans
from longtail.tables.source import Source
from longtail.tables.splits import CACHED_BYTES, Split
from longtail.tables.table import RowTally

_LEAST_SAMPLE, _SAMPLE_PER_TERM, _SAMPLED_SHARE, _PLACES = 1 << 19, 8000, 8, 32
#: The K-th term must be seen this often in the sample, and a candidate a quarter as often. With
#: less of a margin, two other terms often fill a bucket, which costs a second scan.
_LEAST_SEEN, _MARGIN = 9, 4
_SPLITS_IN_A_TASK, _SMALL_SPLIT, _LARGE_SPLIT, _CODED_SPLIT = 16, 2 << 20, 32 << 20, 512 << 20


class CandidateCounts(NamedTuple):
    """The candidates' counts, and which buckets could still hold one of the top K."""

    counted: TermBatch
    unproven: Flags


def split_size(source: Source, column: str) -> int:
    """The largest split that leaves enough places to sample, and is counted from the cache.

    A text file is read in small batches whatever its splits, and each cut costs a read. Where a
    column is codes, each split looks up its distinct values, so the fewer splits the better.
    """
    if pa.types.is_dictionary(source.stored_type(column)):
        return _CODED_SPLIT
    fair = (source.size or 0) // _PLACES if source.is_text else 0
    return min(max(fair, _SMALL_SPLIT), _LARGE_SPLIT)


def choose_candidates(
    run: Run, reader: TermReader, splits: Sequence[Split], size: int, k: int
) -> CandidateTable | None:
    """Choose candidates from a sample, or return None if it shows no clear winners."""
    wanted = max(_LEAST_SAMPLE, k * _SAMPLE_PER_TERM)
    sampled = min(wanted, size // _SAMPLED_SHARE, run.driver_memory // 4)
    if wanted > 3 * sampled:
        return None
    chosen = splits[:: max(1, len(splits) // max(_PLACES, 2 * sampled * len(splits) // size))]
    heads = [split.head(sampled // len(chosen) + 1) for split in chosen]
    if None in heads:
        return None
    counter = TermCounter()
    for batches in run.stream("Sampling", partial(_sample, reader), list(filter(None, heads))):
        for terms in batches:
            counter.add(terms)
    spans, seen = counter.terms[:2]
    if len(seen) < k or (kth := int(np.partition(seen, -k)[-k])) < _LEAST_SEEN:
        return None if len(seen) >= k else CandidateTable.of(spans, buckets=1, sample=spans)
    likely = np.flatnonzero(seen * _MARGIN >= kth)
    likely = likely[np.argsort(-seen[likely], kind="stable")]
    others = int(seen.sum() - seen[likely].sum())
    return CandidateTable.of(
        spans.select(likely), buckets=2 * _MARGIN * others // kth, sample=spans
    )


def scan(
    run: Run, reader: TermReader, splits: Sequence[Split], table: CandidateTable, k: int
) -> CandidateCounts:
    """Count all splits in one pass. A bucket is unproven if its total reaches the K-th count."""
    step = max(1, min(_SPLITS_IN_A_TASK, len(splits) // (16 * run.workers)))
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
        yield terms.select(np.flatnonzero(wanted[table.places(terms.spans)]))


def _sample(reader: TermReader, split: Split) -> list[TermBatch]:
    return list(reader.read(split))


def _scan(
    store: Store, reader: TermReader, shared: Block[CandidateTable], splits: Sequence[Split]
) -> tuple[Longs, RowTally]:
    """Return the totals of some splits, and what became of their rows."""
    table, tally = shared.get(), RowTally()
    totals = np.zeros(len(table.candidates) + len(table.buckets), np.int64)
    for split in splits:
        store.check()
        for terms in reader.read(split, size=CACHED_BYTES):
            add_weights(table.places(terms.spans), terms.weights, totals)
            tally += terms.tally
    return totals, tally
