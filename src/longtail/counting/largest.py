"""The K largest values of a numeric column, overall or in each group."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa

from longtail.counting.external_sort import first_of_groups, sort_beyond_memory, storage_schema
from longtail.counting.terms import TermReader
from longtail.engine.base import Block, Run, Store
from longtail.engine.listing import RowBatches
from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.tables import sql
from longtail.tables.notes import add_up, report_rows
from longtail.tables.source import Source
from longtail.tables.splits import Split
from longtail.tables.table import RowTally
from longtail.tables.values import cells
from longtail.tables.values.numbers import read_numbers

_ORDER = "value DESC"


def largest_values(
    run: Run, source: Source, reader: TermReader, k: int | None
) -> tuple[pa.RecordBatch, Callable[[], RowBatches]]:
    """Return an empty batch, and a function that yields the sorted rows.

    Their columns are `group0` and so on, and `value`.
    """
    splits = source.splits(reader.columns, run.workers, run.task_memory)
    read = partial(_read, run.store, reader, k)
    found = [each for part in run.stream("Reading", read, splits) for each in part]
    report_rows(source, add_up(tally for _, _, tally in found))
    kinds = {kind for _, kind, _ in found} - {None}
    kind = kinds.pop() if len(kinds) == 1 else pa.float64()
    groups = [(f"group{at}", each) for at, each in enumerate(reader.types[:-1])]
    schema = pa.schema([*groups, ("value", kind)])
    sort = partial(sort_beyond_memory, run.threads, run.memory, schema, _ORDER, k)
    blocks = [block for block, _, _ in found]
    return pa.RecordBatch.from_pylist([], schema), partial(_sort_blocks, sort, schema, blocks)


def _sort_blocks(
    sort: Callable[[RowBatches], RowBatches], schema: pa.Schema, blocks: list[Block[pa.Table]]
) -> RowBatches:
    tables = (block.get().cast(schema, safe=False) for block in blocks)
    return sort(batch for table in tables for batch in table.to_batches())


def _read(
    store: Store, reader: TermReader, k: int | None, split: Split
) -> list[tuple[Block[pa.Table], pa.DataType | None, RowTally]]:
    """Each batch's own largest values, their type, and what became of its rows."""
    found = []
    for batch in split.read():
        batch.columns = {name: cells.plain(column) for name, column in batch.columns.items()}
        batch.skip("no_number", unless=cells.present(batch.columns[reader.column]))
        values = batch.columns[reader.column]
        if values.type == cells.TEXT:
            values = read_numbers(batch, reader.column)
        groups = {
            f"group{at}": cells.empty_as_null(batch.columns[name])
            for at, name in enumerate(reader.by)
        }
        rows = pa.table(groups | {"value": values})
        if k is not None and len(rows) > k and groups:
            rows = rows.cast(storage_schema(rows.schema))
            columns = {name: arrow.single(rows[name]) for name in rows.column_names}
            rows = sql.select("*", columns, clauses=first_of_groups(rows.schema, _ORDER, k))
        elif k is not None and len(rows) > k:
            rows = rows.take(pc.top_k_unstable(values, k))
        found.append((store.put(rows), values.type if len(rows) else None, batch.tally()))
    return found
