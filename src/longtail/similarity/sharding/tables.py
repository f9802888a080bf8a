"""A join's tables in the store, and what a metric must know of them as a whole."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.engine.base import Block, Run, Store, TaskQueue
from longtail.engine.exchange import StoredRows
from longtail.engine.stored_reading import StoredTable, TableLayout, TablePart
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs, Ragged, grow_array
from longtail.kernels.interner import Interner
from longtail.similarity.metrics.base import Corpus, Metric, WeightedMetric
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.similarity.records import exact
from longtail.similarity.records.cells import MatchColumns
from longtail.similarity.records.families.quantity import QuantityColumn, span_of_ends
from longtail.similarity.records.inputs import InputRoles, JoinInput
from longtail.similarity.searching.vectors import count_holders
from longtail.similarity.sharding.budget import TaskBudget
from longtail.similarity.sharding.cells import as_batch, columns_of
from longtail.similarity.strings.alphabet import Alphabet, Numbering
from longtail.similarity.strings.partitions import check_rows
from longtail.tables.notes import add_up, report_rows
from longtail.tables.table import RowTally

#: The column of the cells that holds what `Show` gave.
SHOWN = "shown"
#: Of the cells such as 9.90 in an exact column, so many are looked for without their zeros.
_MOST_PADDED = 1000

#: Makes one more column, from a table and what it carries.
Show = Callable[[pa.Table, pa.RecordBatch], pa.Array]


class ShardedInput(NamedTuple):
    """A table's rows: what they carry into the result, and their cells as in `cells.as_batch`."""

    carried: StoredRows
    cells: StoredRows
    #: How many of them can match.
    complete: int


class MatchJob(NamedTuple):
    """What every task needs to match some of the rows as it would among all."""

    metrics: list[Metric]
    segments: int | None
    budget: TaskBudget
    #: If given, only so many of a left row's nearest matches are needed.
    keep: int | None = None


class _Preparation(NamedTuple):
    """What splits any part of the table at `position` into what is carried and what is compared."""

    position: int
    roles: list[InputRoles]
    layout: TableLayout
    #: Each table with no rows, since an exact column's form depends on its type in both.
    heads: list[pa.Table]
    metrics: list[Metric]
    ignored: frozenset[str]
    show: Show | None

    def split(self, table: pa.Table) -> tuple[pa.RecordBatch, pa.RecordBatch]:
        tables = [*self.heads[: self.position], table, *self.heads[self.position + 1 :]]
        columns = MatchColumns.of_each(self.roles, tables, self.metrics, self.ignored)
        carried = self.roles[self.position].carried(table)
        more = {SHOWN: self.show(table, carried)} if self.show else {}
        return carried, as_batch(columns[self.position], **more)


class _Shard(NamedTuple):
    carried: Block[pa.RecordBatch]
    cells: Block[pa.RecordBatch]
    rows: int
    complete: int
    tally: RowTally
    blank_columns: set[str]


def shard_inputs(
    run: Run,
    sides: Sequence[JoinInput],
    stored: Sequence[StoredTable],
    metrics: list[Metric],
    ignored: frozenset[str],
    *,
    segments: int | None,
    show: Show | None = None,
) -> tuple[list[ShardedInput], MatchJob]:
    """Fold and number the rows that were read, and report them."""
    budget = TaskBudget.of(run, metrics, sum(table.sizes.total() for table in stored))
    roles, layouts = [side.roles for side in sides], [table.layout() for table in stored]
    heads, inputs = [layout.head() for layout in layouts], []
    for at, (side, table, layout) in enumerate(zip(sides, stored, layouts, strict=True)):
        preparation = _Preparation(at, roles, layout, heads, metrics, ignored, show)
        carried, cells = preparation.split(heads[at])
        prepare = partial(_prepare, run.store, preparation, carried.schema, cells.schema)
        shards = list(run.stream("Folding", prepare, TaskQueue(table.parts(budget.piece))))
        report_rows(side.source, add_up(each.tally for each in shards))
        check_rows(sum(rows := [each.rows for each in shards]))
        blank = layout.request.blank_columns(heads[at])
        blank = blank.intersection(*(each.blank_columns for each in shards))
        inputs.append(
            ShardedInput(
                StoredRows.of(carried.drop_columns(blank), [each.carried for each in shards], rows),
                StoredRows.of(cells, [each.cells for each in shards], rows),
                sum(each.complete for each in shards),
            )
        )
    ranges = [some for each in inputs for some in each.cells.cut(budget.piece)]
    for at, name in enumerate(sides[0].exact):
        if columns_of(inputs[0].cells.head).exact[at].type == arrow.TEXT:
            _report_exact(run, name, at, ranges)
    informed = [_informed(run, metric, at, ranges) for at, metric in enumerate(metrics)]
    return inputs, MatchJob(informed, segments, budget)


def _prepare(
    store: Store,
    preparation: _Preparation,
    carries: pa.Schema,
    compares: pa.Schema,
    part: TablePart,
) -> _Shard:
    table, tally = preparation.layout.assemble(part)
    carried, cells = preparation.split(table)
    return _Shard(
        store.put(_in_schema(carried, carries)),
        store.put(_in_schema(cells, compares)),
        len(table),
        int(np.count_nonzero(columns_of(cells).complete)),
        tally,
        preparation.layout.request.blank_columns(table),
    )


def _in_schema(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """The width of a dictionary's codes depends on how many chunks were joined."""
    return batch if batch.schema == schema else batch.cast(schema)


def _report_exact(run: Run, name: str, column: int, ranges: list[StoredRows]) -> None:
    """Find a cell such as 9.90, and its twin 9.9 in any other range, for the usual warning."""
    padded = pa.nulls(0, arrow.TEXT)
    for more in run.stream("Checking", partial(_padded, column), ranges):
        padded = pa.concat_arrays([padded, more]).unique()[:_MOST_PADDED]
    if len(padded):
        find = partial(_among, column, exact.without_zeros_at_end(padded))
        exact.report_zeros_at_end(name, [padded, *run.map("Checking", find, ranges)])


def _padded(column: int, cells: StoredRows) -> pa.Array:
    return exact.with_zeros_at_end(columns_of(cells.get()).exact[column])[:_MOST_PADDED]


def _among(column: int, sought: pa.Array, cells: StoredRows) -> pa.Array:
    return sought.filter(pc.is_in(sought, columns_of(cells.get()).exact[column]))


def _informed(run: Run, metric: Metric, column: int, ranges: list[StoredRows]) -> Metric:
    """Tell a metric what its scores or gaps take from all the rows of its column."""
    if isinstance(metric, QuantityMetric) and not metric.has_threshold:
        ends = run.map("Measuring", partial(_ends, metric, column), ranges)
        return replace(metric, span=span_of_ends([end for some in ends for end in some]))
    if isinstance(metric, WeightedMetric):
        counted = run.map("Counting", partial(_count_tokens, run.store, metric, column), ranges)
        (corpus,) = run.map("Weighing", partial(_weigh_tokens, run.store, metric), [counted])
        return replace(metric, corpus=corpus)
    return metric


def _ends(metric: QuantityMetric, column: int, cells: StoredRows) -> list[Fraction]:
    return QuantityColumn(None, metric, [columns_of(cells.get()).fuzzy[column]], None).ends()


class _Census(NamedTuple):
    """The tokens of some `rows`, with how often each occurs, and how many rows hold it."""

    tokens: Ragged
    counts: Longs
    holders: Longs
    rows: int


def _count_tokens(
    store: Store, metric: WeightedMetric, column: int, cells: StoredRows
) -> Block[_Census]:
    text = columns_of(cells.get()).fuzzy[column]
    alphabet = Alphabet(metric, [metric.clean(text)])
    rows, (tokens, counts) = np.flatnonzero(arrow.flags(text.is_valid())), alphabet.census()
    holders = count_holders(alphabet.bags(0), rows, alphabet.size)
    by_token = holders[Numbering.of(metric, counts).numbers]
    return store.put(_Census(tokens, counts, by_token, len(rows)))


def _weigh_tokens(
    store: Store, metric: WeightedMetric, counted: list[Block[_Census]]
) -> Block[Corpus]:
    """Add up in the order of the rows, so that tokens get the symbols that one alphabet gives."""
    tokens, rows = Interner(), 0
    totals = [np.empty(0, np.int64), np.empty(0, np.int64)]
    for block in counted:
        known, census = tokens.size, block.get()
        ids, rows = tokens.add(census.tokens), rows + census.rows
        totals = [grow_array(each, known, tokens.size) for each in totals]
        for total, more in zip(totals, (census.counts, census.holders), strict=True):
            total[known : tokens.size] = 0
            total[ids] += more
    counts, holders = (each[: tokens.size] for each in totals)
    symbols = Numbering.of(metric, counts).numbers
    return store.share(Corpus(tokens, symbols, metric.weights(holders, rows)))
