"""Reading an edge or vertex table into the store, a shard for each split, for a cluster."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine.base import Block, Run, Store
from longtail.graph.store.inputs import columns
from longtail.graph.store.inputs.column_roles import ColumnRoles
from longtail.graph.store.inputs.table_reader import ElementTable, Part, TableReader, part_of
from longtail.graph.store.sharding.graph import ShardedColumn
from longtail.kernels import arrow
from longtail.tables.notes import add_up, report_rows
from longtail.tables.source import Source
from longtail.tables.splits import Split
from longtail.tables.table import RowTally
from longtail.tables.values import cells

#: The driver keeps a few handles for each shard, so they are large.
_LARGEST_SPLIT = 16 << 20
#: How many of a shard's ids stand for it.
_SAMPLE = 32


class Shard(NamedTuple):
    """What the driver knows of the rows of one split."""

    size: int
    #: The chunks of each column of ids, and a few of them.
    ids: Block[list[list[pa.Array]]]
    sample: list[list[pa.Array]]


class _Piece(NamedTuple):
    """One shard of a property."""

    type: pa.DataType
    block: Block[pa.Array]
    is_empty: bool
    is_finite: bool
    #: If it was text, what it was before it was given a type.
    untyped: Block[list[Part]] | None = None


class ShardedTable(NamedTuple):
    """An `ElementTable` in the store. `head` has no rows."""

    head: ElementTable
    shards: list[Shard]
    properties: dict[str, ShardedColumn]

    def gather(self) -> ElementTable:
        """Bring the whole table into this process."""
        ids = [shard.ids.get() for shard in self.shards]
        return self.head._replace(
            ids=[[chunk for some in ids for chunk in some[at]] for at in range(len(self.head.ids))],
            properties={name: column.whole() for name, column in self.properties.items()},
        )

    def first_values(self, name: str, count: int) -> pa.Array:
        """At least so many of a property's first values that are not null, if it has them."""
        column = self.properties[name]
        found = pa.nulls(0, column.type)
        for shard in range(len(self.shards)):
            if len(found) < count:
                found = pa.concat_arrays([found, column.shard(shard).drop_null()[:count]])
        return found


def read_shards(
    run: Run, source: Source, roles: ColumnRoles, *, are_ids_text: bool
) -> ShardedTable:
    """As `table_reader.read_rows`, but the rows stay in the store."""
    reader = TableReader.of(source, roles, are_ids_text=are_ids_text)
    splits = reader.splits(run, source, _LARGEST_SPLIT)
    read = list(run.stream("Reading", partial(_read_shard, run.store, reader), splits))
    report_rows(source, add_up(tally for _, _, tally in read))
    shards = [shard for shard, _, _ in read if shard.size]
    typed, empty = {}, []
    for name in reader.others:
        pieces = [properties[name] for shard, properties, _ in read if shard.size]
        kinds = {piece.type for piece in pieces if not piece.is_empty}
        if name == roles.weight and pa.float64() in kinds:
            kinds = {pa.float64()}
        elif len(kinds) > 1:
            # Only the whole column can tell its type, so one worker reads all of it.
            retype = partial(_retype, run.store, reader, name, [shard.size for shard in shards])
            (pieces,) = run.map("Reading", retype, [[piece.untyped for piece in pieces]])
            kinds = {pieces[0].type}
        elif not kinds:
            kinds = {(pieces[0] if pieces else reader.typed(name, [reader.no_rows(source)])).type}
            empty.append(name)
        is_finite = all(piece.is_finite for piece in pieces)
        typed[name] = ShardedColumn(kinds.pop(), [piece.block for piece in pieces], is_finite)
    return ShardedTable(
        reader.table([[] for _ in roles.ids], {}), shards, reader.named(typed, empty)
    )


def _read_shard(
    store: Store, reader: TableReader, split: Split
) -> tuple[Shard, dict[str, _Piece], RowTally]:
    read = reader.read(split)
    parts, pieces = [part for part, _ in read], {}
    ids = [[part[name] for part in parts] for name in reader.roles.ids]
    size = sum(map(len, ids[0]))
    for name in reader.others if size else ():
        pieces[name] = _store(store, reader.typed(name, parts))
        if parts[0][name].type == cells.TEXT:
            untyped = store.put([part_of(part, name) for part in parts])
            pieces[name] = pieces[name]._replace(untyped=untyped)
    sample = [list(_sample(chunks, size)) for chunks in ids]
    return Shard(size, store.put(ids), sample), pieces, add_up(tally for _, tally in read)


def _sample(chunks: Sequence[pa.Array], size: int) -> Iterator[pa.Array]:
    """About `_SAMPLE` ids, with one from each chunk, so that none's type goes unseen."""
    for chunk in filter(len, chunks):
        count = _SAMPLE * len(chunk) // size + 1
        yield chunk.take(arrow.column((2 * np.arange(count) + 1) * len(chunk) // (2 * count)))


def _store(store: Store, column: pa.Array) -> _Piece:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    is_number = any(is_kind(column.type) for is_kind in kinds)
    is_finite = is_number and not columns.not_finite(columns.as_numbers(column)).any()
    return _Piece(column.type, store.put(column), column.null_count == len(column), is_finite)


def _retype(
    store: Store,
    reader: TableReader,
    name: str,
    sizes: list[int],
    untyped: Sequence[Block[list[Part]] | None],
) -> list[_Piece]:
    """Give a property of text the type that all its values have, and store it in shards again."""
    column = reader.typed(name, [part for block in untyped if block for part in block.get()])
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [_store(store, column[start:stop]) for start, stop in bounds]
