"""The top K of all terms, by the quickest method that the input allows."""

from collections.abc import Callable, Iterable
from functools import partial

import pyarrow as pa

from longtail.counting import hash_aggregation, heavy_hitters, ranking
from longtail.counting.notes import suggest_weight
from longtail.counting.ranking import Cutoff, RunningTopK
from longtail.counting.terms import TermBatch, TermReader
from longtail.engine.base import Run, Store
from longtail.engine.mapreduce import ReducerInput
from longtail.tables.notes import report_rows, rows_used
from longtail.tables.source import Source
from longtail.tables.splits import Split


def most_frequent(run: Run, source: Source, reader: TermReader, k: int) -> pa.RecordBatch:
    """Find the top `k` of all terms: by heavy hitters if it can, and the rest by partitions."""
    cut = partial(source.splits, reader.columns, run.workers, run.task_memory)
    counted, rest = _count_directly(run, source, reader, k, cut)
    mapped = hash_aggregation.map_terms(run, rest, cut()) if rest else hash_aggregation.NOTHING
    # The sample and a second scan read rows again, so only the first scan's tally counts.
    tally = counted.tally if counted else mapped.tally
    report_rows(source, tally)

    top_k = RunningTopK(k, partial(ranking.no_rows, reader, mapped.has_fractions))
    if counted:
        top_k.add(ranking.best_rows(reader, k, fractional=False, cutoff=None, terms=counted))
    if mapped.blocks:
        # Each task starts from the best that is known when it is handed out.
        shares = hash_aggregation.shares(mapped.blocks, run.task_memory)
        tasks = ((share, top_k.cutoff) for share in shares)
        reducer = partial(
            _best_of_share, run.store, run.task_memory, reader, k, mapped.has_fractions
        )
        for batches in run.stream("Counting", reducer, tasks):
            for batch in batches:
                top_k.add(batch)
    best = top_k.best()
    if len(best) and rows_used(tally) > 1:
        suggest_weight(source, reader, is_each_once=best.columns[-1][0].as_py() == 1)
    return best


def _count_directly(
    run: Run, source: Source, reader: TermReader, k: int, cut: Callable[[int], Iterable[Split]]
) -> tuple[TermBatch | None, Callable[[Split], Iterable[TermBatch]] | None]:
    """Count what needs no partitions: all of a small input, or the heavy hitters of a large one.

    Returns those totals, and how to read the terms that are left to count, if any are.
    """
    if source.size is None or reader.weight is not None:
        return None, reader.read
    splits = cut(heavy_hitters.split_size(source, reader.column))
    if not isinstance(splits, list):  # A stream cannot be sampled ahead, or read twice.
        return None, reader.read
    if hash_aggregation.is_one_task(source.size, run.task_memory):
        return run.map("Counting", partial(hash_aggregation.count_whole, reader.read), [splits])[
            0
        ], None
    if (table := heavy_hitters.choose_candidates(run, reader, splits, source.size, k)) is None:
        return None, reader.read
    counted, unproven = heavy_hitters.scan(run, reader, splits, table, k)
    if not unproven.any():
        return counted, None
    return counted, partial(heavy_hitters.unproven_terms, reader, run.store.put((table, unproven)))


def _best_of_share(
    store: Store,
    memory: int,
    reader: TermReader,
    k: int,
    fractional: bool,
    task: tuple[ReducerInput, Cutoff | None],
) -> list[pa.RecordBatch]:
    """Count one share of the partitions, and return its rows that could be in the top `k`."""
    return hash_aggregation.reduce_share(
        store, memory, partial(ranking.best_rows, reader, k, fractional, task[1]), task[0]
    )
