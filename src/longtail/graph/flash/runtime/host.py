"""The steps that Python takes: making, ordering and grouping tables.

A table is an Arrow table of codes. Every partition holds the whole of it, unless it is returned
as soon as it is made.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.diagnostics import Diagnostic, OverflowDiagnostic, Position
from longtail.graph.flash import ir
from longtail.graph.flash.runtime.encoding import every_vertex, from_words
from longtail.graph.flash.runtime.heap import contents
from longtail.graph.flash.runtime.memory import Rows
from longtail.graph.flash.runtime.state import PartitionState
from longtail.graph.flash.types import NOTHING, VERTEX, ListOf
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs, offsets_of
from longtail.tables.values import cells

#: The last column of a partition's part of a table, by which the parts are put in order.
_KEY = "key"


def send(state: PartitionState, step: ir.Collect | ir.Order, *, is_returned: bool) -> list[Any]:
    """This partition's rows, for each partition.

    Those that are returned stay here, or go to the first partition if they must be put in order.
    """
    domain, partitions = step.source.domain, state.share.partitions
    if isinstance(step, ir.Collect) and is_returned and _is_whole(state, step):
        return [_whole_table(state, step)]
    rows, numbers = _members(state, step.source)
    if domain == NOTHING and state.share.rank:
        rows = numbers = numbers[:0]

    def column(value: ir.Read | ir.Me) -> pa.Array:
        if isinstance(value, ir.Me):
            return arrow.column(numbers)
        return from_words(state.memory.take(value.column, rows), value.type)

    position = step.position if isinstance(step, ir.Collect) else None
    columns = [
        *map(column, step.values if isinstance(step, ir.Collect) else step.keys),
        column(position or ir.Me(domain)),
    ]
    table = pa.table(columns, [*map(str, range(len(columns) - 1)), _KEY])
    state.is_result_spread, keeper = is_returned, 0 if position else state.share.rank
    return [table[:0] if is_returned and rank != keeper else table for rank in range(partitions)]


def receive(state: PartitionState, step: ir.Collect | ir.Order, parts: list[pa.Table]) -> None:
    """Join the partitions' rows into a table or an order. They arrive in the order of their ids."""
    table = pa.concat_tables(parts)
    if isinstance(step, ir.Order):
        numbers = arrow.numbers(arrow.single(_sort(table, step.descending)[_KEY]), np.int64)
        rows = state.row_of[numbers] if step.source.domain == VERTEX else numbers
        state.memory.put(step.place, rows, [np.arange(len(rows))])
        return
    columns = (table.sort_by(_KEY) if step.position else table).columns[:-1]
    if step.is_flattened:
        items, *elements = (cells.unpack(arrow.single(each))[1] for each in columns)
        columns = [items.field(at) for at in range(items.type.num_fields)] or [items]
        for at, kind in enumerate(step.place.columns.values()):
            if isinstance(kind, ListOf):
                offsets = arrow.column(offsets_of(arrow.numbers(columns[at], np.int64)))
                columns[at] = pa.LargeListArray.from_arrays(offsets, elements.pop(0))
    state.tables[step.place] = pa.table(columns, list(step.place.columns))


def table_of(state: PartitionState, place: ir.Table) -> pa.Table:
    """The table in a place, which must have been made by now."""
    if place not in state.tables:
        raise Diagnostic(Position(1, 1), f"the table {place.name!r} is used before it is made.")
    return state.tables[place]


def returned(state: PartitionState, place: ir.Table) -> pa.Table:
    """This partition's part of the result. The parts follow one another."""
    table = table_of(state, place)
    return table if state.is_result_spread or not state.share.rank else table[:0]


def reshape(state: PartitionState, step: ir.Reshape) -> None:
    """Make a table from another: by `limit`, `order`, `select` or `group`, or as a copy."""
    table = table_of(state, step.source)
    if step.operation == "limit":
        table = table[: max(0, state.words[state.program.words[step.details[0].place]])]
    elif step.operation == "order":
        table = table.sort_by(
            [(name, "descending" if falls else "ascending") for name, falls in step.details]
        )
    elif step.operation == "select":
        table = table.select(step.details).rename_columns(list(step.place.columns))
    elif step.operation == "group":
        table = _group(table, step.details)
    state.tables[step.place] = table


def _is_whole(state: PartitionState, step: ir.Collect) -> bool:
    """Whether a table has a row for each vertex, in order, and no later program needs columns."""
    is_plain = step.source == ir.Every(VERTEX) and not (step.position or step.is_flattened)
    return is_plain and state.share.partitions == 1 and not state.program.is_continued


def _whole_table(state: PartitionState, step: ir.Collect) -> pa.Table:
    """A returned table of all vertices. It takes over the columns, and the graph's own ids."""
    memory, every = state.memory, every_vertex(state.share.count_of(VERTEX))

    def column(value: ir.Read | ir.Me) -> pa.Array:
        if isinstance(value, ir.Me):
            return every
        if state.program.is_reordered or isinstance(value.type, ListOf):
            rows = state.row_of if state.program.is_reordered else slice(None)
            return from_words(memory.take(value.column, rows), value.type)
        return from_words(memory.columns[value.column], value.type)

    return pa.table([*map(column, step.values), every], [*step.place.columns, _KEY])


def _members(state: PartitionState, source: ir.Source) -> tuple[Rows, Longs]:
    """This partition's rows of a set in the order of their ids, and their numbers."""
    share, domain = state.share, source.domain
    shift = share.shift_of(domain) if domain in share.row_cuts else 0
    is_moved = state.program.is_reordered and domain == VERTEX and domain not in share.row_cuts
    if isinstance(source, ir.Every):
        start, stop = share.range_of(domain)
        numbers = arrow.numbers(pa.arange(start + shift, stop + shift), np.int64)
        return state.row_of if is_moved else slice(start, stop), numbers
    rows = contents(state.memory.heap, state.words[state.program.words[source]])
    numbers = np.sort(state.number_of[rows].astype(np.int64) if is_moved else rows)
    return state.row_of[numbers] if is_moved else numbers, numbers + shift


def _sort(table: pa.Table, descending: tuple[bool, ...]) -> pa.Table:
    """A stable sort by the first columns, with nulls last."""
    keys = [
        (str(at), "descending" if falls else "ascending") for at, falls in enumerate(descending)
    ]
    return table.sort_by(keys) if keys else table


def _group(table: pa.Table, folds: tuple[str | None, ...]) -> pa.Table:
    """Group by the columns whose fold is None, and fold each other one. Groups come in order."""
    import pyarrow.compute as pc

    names, table = table.column_names, table.rename_columns(list(map(str, range(len(folds)))))
    for at, fold in enumerate(folds):
        if fold == "sum" and table.schema[at].type == pa.int64():  # Arrow's own sum would wrap.
            table = table.set_column(at, str(at), table.column(at).cast(pa.decimal128(38)))
    keys = [str(at) for at, fold in enumerate(folds) if not fold]
    options = {"sum": pc.ScalarAggregateOptions(min_count=0), "count_all": pc.CountOptions("all")}
    wanted = [
        (str(at), fold.removesuffix("_all"), options.get(fold))
        for at, fold in enumerate(folds)
        if fold
    ]
    groups = (
        table.group_by(keys, use_threads=False)
        .aggregate(wanted)
        .sort_by([(key, "ascending") for key in keys])
    )
    columns = [
        groups[f"{at}_{fold.removesuffix('_all')}" if fold else str(at)]
        for at, fold in enumerate(folds)
    ]
    try:
        return pa.table(
            [each.cast(pa.int64()) if pa.types.is_decimal(each.type) else each for each in columns],
            names,
        )
    except pa.ArrowInvalid:
        raise OverflowDiagnostic() from None
