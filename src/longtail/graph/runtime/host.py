"""The steps that Python takes: making, ordering and grouping tables, and replacing the edges.

A table is an Arrow table of codes. Every partition holds the whole of it.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from longtail.graph.flash import ir
from longtail.graph.flash.codegen.scalars import OVERFLOW
from longtail.graph.flash.parsing import Mistake, Position
from longtail.graph.flash.types import EDGE, NOTHING, VERTEX, ListOf, holds_edges
from longtail.graph.layout import Layout
from longtail.graph.runtime.coding import from_words, to_words
from longtail.graph.runtime.heap import contents
from longtail.graph.runtime.memory import Rows
from longtail.graph.runtime.shares import share_of
from longtail.graph.runtime.table import nulls_of
from longtail.graph.snapshot import MOST_ELEMENTS, Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs, offsets_of
from longtail.kernels.twofold import call, routine
from longtail.kernels.unionfind import root, unite
from longtail.tables import cells

if TYPE_CHECKING:
    from longtail.graph.runtime.machine import Machine

#: The last column of a partition's part of a table, by which the parts are put in order.
_KEY = "key"
_FIRST_NEIGHBOURS, _MANY_EDGES = 2, 100_000


def sent(machine: "Machine", step: ir.Collect | ir.Order) -> list[Any]:
    """This partition's rows, for each partition."""
    domain, partitions = step.source.domain, machine.share.partitions
    rows, numbers = _members(machine, step.source)
    if domain == NOTHING and machine.share.rank:
        rows = numbers = numbers[:0]

    def column(value: ir.Read | ir.Me) -> pa.Array:
        if isinstance(value, ir.Me):
            return arrow.column(numbers)
        return from_words(machine.memory.take(value.column, rows), value.type)

    position = step.position if isinstance(step, ir.Collect) else None
    columns = [
        *map(column, step.values if isinstance(step, ir.Collect) else step.keys),
        column(position or ir.Me(domain)),
    ]
    table = pa.table(columns, [*map(str, range(len(columns) - 1)), _KEY])
    is_final = isinstance(step, ir.Collect) and isinstance(machine.following(), ir.Return)
    return [table[:0] if is_final and rank else table for rank in range(partitions)]


def receive(machine: "Machine", step: ir.Collect | ir.Order, parts: list[pa.Table]) -> None:
    """The parts are in the order of their ids, since partitions are."""
    table = pa.concat_tables(parts)
    if isinstance(step, ir.Order):
        numbers = arrow.numbers(arrow.single(_ordered(table, step.descending)[_KEY]), np.int64)
        rows = machine.row_of[numbers] if step.source.domain == VERTEX else numbers
        machine.memory.put(step.place, rows, [np.arange(len(rows))])
        return
    columns = (table.sort_by(_KEY) if step.position else table).columns[:-1]
    if step.is_flattened:
        items, *elements = (cells.unpack(arrow.single(each))[1] for each in columns)
        columns = [items.field(at) for at in range(items.type.num_fields)] or [items]
        for at, kind in enumerate(step.place.columns.values()):
            if isinstance(kind, ListOf):
                offsets = arrow.column(offsets_of(arrow.numbers(columns[at], np.int64)))
                columns[at] = pa.LargeListArray.from_arrays(offsets, elements.pop(0))
    machine.tables[step.place] = pa.table(columns, list(step.place.columns))


def table_of(machine: "Machine", place: ir.Table) -> pa.Table:
    if place not in machine.tables:
        raise Mistake(Position(1, 1), f"the table {place.name!r} is used before it is made.")
    return machine.tables[place]


def reshape(machine: "Machine", step: ir.Reshape) -> None:
    table = table_of(machine, step.source)
    if step.operation == "limit":
        table = table[: max(0, machine.words[machine.program.words[step.details[0].place]])]
    elif step.operation == "order":
        table = table.sort_by(
            [(name, "descending" if falls else "ascending") for name, falls in step.details]
        )
    elif step.operation == "select":
        table = table.select(step.details).rename_columns(list(step.place.columns))
    elif step.operation == "group":
        table = _grouped(table, step.details)
    machine.tables[step.place] = table


def rewire(machine: "Machine", step: ir.Rewire) -> None:
    table, memory, program = table_of(machine, step.source), machine.memory, machine.program
    if table.column(0).null_count or table.column(1).null_count or len(table) > MOST_ELEMENTS:
        raise Mistake(
            step.at, f"an edge's ends cannot be null, and there may be {MOST_ELEMENTS:,} edges."
        )
    for column in list(memory.columns):
        if column.domain == EDGE or holds_edges(column.type):
            memory.clear(
                column, len(table) if column.domain == EDGE else len(memory.columns[column][0])
            )
    given = [*map(arrow.single, table.columns), arrow.column(np.ones(len(table), np.int64))]
    for column, codes in zip(step.columns, given, strict=False):
        memory.load(column, [each.copy() for each in to_words(codes, column.type)])
    for owner, word in program.words.items():
        if isinstance(owner, ir.Set) and owner.domain == EDGE:
            machine.words[word : word + 2] = 0
        elif isinstance(owner, ir.Global) and holds_edges(owner.type):
            machine.words[word : word + len(nulls_of(owner.type))] = nulls_of(owner.type)
    sources, targets = (memory.columns[column][0].astype(np.int32) for column in step.columns[:2])
    share = machine.share
    number_of = machine.number_of if program.is_reordered else None
    machine.layout = Layout(share.count_of(VERTEX), (sources, targets), machine.directed, number_of)
    machine.share = share_of(
        machine.layout, program, memory.columns, (share.rank, share.cuts[VERTEX]), machine.threads
    )
    machine.bind()


def find_roots(machine: "Machine", step: ir.Roots) -> None:
    assert machine.layout is not None
    offsets, rows, _ = machine.layout.index(step.direction, False, machine.threads)
    roots = machine.memory.columns[step.place][0]
    call(_find_roots, len(rows) + len(roots) > _MANY_EDGES, offsets, rows, machine.number_of, roots)


@routine
def _find_roots(offsets: Longs, rows: Numbers, number_of: Numbers, leaders: Longs) -> None:
    """Union-find, with the short cut of Afforest (Sutton, Ben-Nun and Barak, 2018).

    A few edges of each vertex join most of the largest component. Its vertices' other edges are
    then passed over, since any that leaves it is also seen from its other end.
    """
    hub = 0
    for row in range(len(leaders)):
        leaders[row] = row
    for row in range(len(leaders)):
        hub = row if offsets[row + 1] - offsets[row] > offsets[hub + 1] - offsets[hub] else hub
        for at in range(offsets[row], min(offsets[row] + _FIRST_NEIGHBOURS, offsets[row + 1])):
            unite(leaders, row, rows[at] + 0)
    for row in range(len(leaders)):
        if root(leaders, row) != root(leaders, hub):
            for at in range(offsets[row] + _FIRST_NEIGHBOURS, offsets[row + 1]):
                unite(leaders, row, rows[at] + 0)
    for row in range(len(leaders)):
        leaders[row] = number_of[row] if leaders[row] == row else leaders[leaders[row]]


def _members(machine: "Machine", source: ir.Source) -> tuple[Rows, Longs]:
    """This partition's rows of a set in the order of their ids, and their numbers."""
    is_moved = machine.program.is_reordered and source.domain == VERTEX
    if isinstance(source, ir.Every):
        start, stop = machine.share.range_of(source.domain)
        return machine.row_of if is_moved else slice(start, stop), arrow.numbers(
            pa.arange(start, stop), np.int64
        )
    rows = contents(machine.memory.heap, machine.words[machine.program.words[source]])
    numbers = np.sort(machine.number_of[rows].astype(np.int64) if is_moved else rows)
    return machine.row_of[numbers] if is_moved else numbers, numbers


def _ordered(table: pa.Table, descending: tuple[bool, ...]) -> pa.Table:
    """A stable sort by the first columns, with nulls last."""
    keys = [
        (str(at), "descending" if falls else "ascending") for at, falls in enumerate(descending)
    ]
    return table.sort_by(keys) if keys else table


def _grouped(table: pa.Table, folds: tuple[str | None, ...]) -> pa.Table:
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
        raise Mistake(Position(1, 1), OVERFLOW) from None
