"""Reading the one or two columns of `similar`, and storing them as strings for a join."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine.base import Block, Run, Store, TaskQueue
from longtail.engine.reading import has_only, numbered_column, read_column
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Ids, Longs, Ragged, grow_array
from longtail.kernels.interner import Interner
from longtail.similarity.job.storage import (
    DistributedStrings,
    SharedStrings,
    SplitStrings,
    StoredStrings,
)
from longtail.similarity.metrics.base import PartitionedMetric
from longtail.similarity.records.cells import MatchColumns
from longtail.similarity.strings.alphabet import Alphabet, Numbering
from longtail.similarity.strings.partitions import check_rows
from longtail.similarity.strings.sorting import sort_by_length
from longtail.tables.notes import report_rows
from longtail.tables.source import Source
from longtail.tables.splits import Split
from longtail.tables.table import ROW, RowTally
from longtail.tables.values import cells


class RowDetails(NamedTuple):
    """What a result needs of each row: its length for a similarity, and its text if asked for."""

    lengths: Array
    texts: pa.Array


NO_DETAILS = RowDetails(np.empty(0, np.int64), pa.nulls(0, cells.TEXT))


class LoadedColumn(NamedTuple):
    """A column's strings for the join, and its details for the result."""

    stored: StoredStrings
    details: Block[RowDetails]


class PairOptions(NamedTuple):
    """What the caller of `similar` asked for. `ignored` is what folding takes out."""

    metric: PartitionedMetric
    ignored: frozenset[str]
    with_text: bool

    def fold_columns(self, table: pa.Table, run: Run | None = None) -> MatchColumns:
        return MatchColumns.of(table, table.column_names, [self.metric], self.ignored, run)

    def details(self, table: pa.Table, symbols: Ragged) -> RowDetails:
        """Keep what the result will need of a table's rows, and leave the rest empty."""
        lengths = symbols.lengths if self.metric.max_distance is None else NO_DETAILS.lengths
        if not self.with_text:
            return RowDetails(lengths, NO_DETAILS.texts)
        texts = arrow.single(table.column(0))
        return RowDetails(lengths, cells.plain(texts).cast(cells.TEXT))


class _CountedBatch(NamedTuple):
    """A batch of text in the store, with its symbols and their counts."""

    table: Block[pa.Table]
    census: Block[tuple[Ragged, Longs]]
    rows: int
    tally: RowTally


def load_columns(
    run: Run, options: PairOptions, sources: Sequence[Source], names: Sequence[str]
) -> tuple[int, list[LoadedColumn]]:
    """Read and encode the named column of each source. Also return the size of their alphabet."""
    if run.is_remote:
        return _load_on_cluster(run, options, sources, names)
    tables = [read_column(run, source, name) for source, name in zip(sources, names, strict=True)]
    columns = [options.fold_columns(table, run) for table in tables]
    alphabet, loaded = Alphabet(options.metric, [each.fuzzy[0] for each in columns], run), []
    for at, (table, own) in enumerate(zip(tables, columns, strict=True)):
        check_rows(len(table))
        encoded = sort_by_length(run, symbols := alphabet.spell(at), own.complete)
        details = run.store.share(options.details(table, symbols))
        loaded.append(LoadedColumn(SharedStrings.of(run.store, encoded), details))
    return alphabet.size, loaded


def _load_on_cluster(
    run: Run, options: PairOptions, sources: Sequence[Source], names: Sequence[str]
) -> tuple[int, list[LoadedColumn]]:
    """Count each split's symbols, number them all in the driver, and then encode each split."""
    symbols, counts = Interner(), np.empty(0, np.int64)
    sides: list[tuple[int, list[tuple[Block[pa.Table], Block[Ids], int]]]] = []
    for source, name in zip(sources, names, strict=True):
        read = partial(
            _count_symbols,
            run.store,
            options,
            name,
            is_text=source.is_text,
            is_alone=has_only(source, 1),
        )
        tasks, rows, tally = [], 0, RowTally()
        splits = source.splits([name, ROW], run.workers, run.task_memory)
        for some in run.stream("Reading", read, splits):
            for each in some:
                known, (spelled, seen) = symbols.size, each.census.get()
                ids = symbols.add(spelled)
                counts = grow_array(counts, known, symbols.size)
                counts[known : symbols.size] = 0
                counts[ids] += seen
                tasks.append((each.table, run.store.put(ids), rows))
                rows, tally = rows + each.rows, tally + each.tally
            check_rows(rows)
        report_rows(source, tally)
        sides.append((rows, tasks))
    numbering = Numbering.of(options.metric, counts[: symbols.size])
    encode, loaded = partial(_encode_batch, run.store, options, run.store.share(numbering)), []
    for rows, tasks in sides:
        done = list(run.stream("Spelling", encode, TaskQueue(tasks)))
        stored = DistributedStrings.of([part for part, _ in done], rows, numbering.dtype)
        blocks = [block for _, block in done]
        (details,) = run.map("Gathering", partial(_gather_details, run.store), [blocks])
        loaded.append(LoadedColumn(stored, details))
    return numbering.size, loaded


def _count_symbols(
    store: Store, options: PairOptions, name: str, split: Split, *, is_text: bool, is_alone: bool
) -> list[_CountedBatch]:
    """The first pass: store each batch of a split, and count its symbols."""
    found = []
    for batch in split.read():
        column, tally = numbered_column(batch, name, is_text=is_text, is_alone=is_alone)
        table = pa.table({name: column})
        census = Alphabet(options.metric, options.fold_columns(table).fuzzy).census()
        found.append(_CountedBatch(store.put(table), store.put(census), len(table), tally))
    return found


def _encode_batch(
    store: Store,
    options: PairOptions,
    numbering: Block[Numbering],
    task: tuple[Block[pa.Table], Block[Ids], int],
) -> tuple[SplitStrings, Block[RowDetails]]:
    """The second pass. `task` has a batch, the driver's ids of its symbols, and its first row."""
    table, ids, rows_before = task[0].get(), task[1].get(), task[2]
    columns = options.fold_columns(table)
    alphabet = Alphabet(options.metric, columns.fuzzy)
    alphabet.adopt(numbering.get(), ids)
    symbols = alphabet.spell(0)
    encoded = sort_by_length(None, symbols, columns.complete, rows_before=rows_before)
    return SplitStrings.of(store, encoded), store.put(options.details(table, symbols))


def _gather_details(store: Store, blocks: list[Block[RowDetails]]) -> Block[RowDetails]:
    """Join the batches' details into one value that all tasks share."""
    lengths, texts = zip(NO_DETAILS, *(block.get() for block in blocks), strict=True)
    return store.share(RowDetails(np.concatenate(lengths), pa.concat_arrays(texts)))
