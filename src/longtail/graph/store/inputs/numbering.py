"""Numbering vertices in the order of their ids, and making the snapshot."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from longtail.engine.base import Engine
from longtail.errors import InputError, TooLargeError
from longtail.graph.store.inputs.columns import as_numpy
from longtail.graph.store.snapshot import MOST_ELEMENTS, GraphSnapshot, Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs
from longtail.kernels.arrow import TEXT

#: Fewer ids than this are numbered sooner than a kernel loads.
WORTH_KERNELS = 1 << 18
#: Few integers are looked up in a table, if it needs at most so many cells for each.
_CELLS_PER_ID = 8

#: Ids as `as_ids` returns them, whole or in chunks.
Column: TypeAlias = pa.Array | pa.ChunkedArray


class EdgeColumns(NamedTuple):
    """Ends, and properties that nobody else can change."""

    sources: Column
    targets: Column
    properties: Mapping[str, pa.Array]


class VertexColumns(NamedTuple):
    """A table of vertices, in which no id may be repeated, or with no name, only a list of ids."""

    name: str | None
    ids: Column
    properties: Mapping[str, pa.Array]


def check_size(count: int, what: str) -> None:
    """Refuse more vertices or edges than 32-bit numbers can count."""
    if count > MOST_ELEMENTS:
        raise TooLargeError(f"A graph can have {MOST_ELEMENTS:,} {what}, not {count:,}.")


def assemble(
    edges: EdgeColumns, vertices: VertexColumns | None, directed: bool, engine: Engine | None = None
) -> GraphSnapshot:
    """Make a snapshot. An end that `vertices` lacks becomes a vertex whose properties are null."""
    listed = pa.nulls(0, pa.int64()) if vertices is None else vertices.ids
    ids, (sources, targets, numbers) = number_vertices(edges.sources, edges.targets, listed, engine)
    properties = {}
    if vertices is not None and vertices.name is not None:
        rows = rows_of_listed(vertices.name, listed, numbers, len(ids))
        properties = {name: take_listed(each, rows) for name, each in vertices.properties.items()}
    return GraphSnapshot(ids, sources, targets, bool(directed), properties, edges.properties)


def rows_of_listed(name: str, listed: Column, numbers: Numbers, count: int) -> Longs:
    """Each of `count` vertices' row in the table of vertices, or -1. A repeated id is refused."""
    rows = np.full(count, -1)
    rows[numbers] = np.arange(len(numbers))
    if len(repeated := np.flatnonzero(rows[numbers] != np.arange(len(numbers)))):
        raise InputError(
            f"{name} has the vertex id {listed[int(repeated[0])].as_py()!r:.80} "
            "more than once. Keep one row for each vertex."
        )
    return rows


def take_listed(column: pa.Array, rows: Longs) -> pa.Array:
    """A column's values in these rows, and null for a row of -1."""
    return column.take(arrow.with_nulls(rows, rows < 0))


def check_id_types(sources: Column, targets: Column, further: Column) -> pa.DataType:
    """Return the one type that all ids have."""
    named = {"sources": sources, "targets": targets, "vertices": further}
    kinds = {each.type == TEXT: name for name, each in named.items() if len(each)}
    if len(kinds) > 1:
        raise InputError(
            f"Ids must be all integers or all strings, but the {kinds[False]} are integers and "
            f"the {kinds[True]} are strings. Convert one to the other's type."
        )
    return TEXT if True in kinds else pa.int64()


def number_vertices(
    sources: Column, targets: Column, further: Column, engine: Engine | None
) -> tuple[pa.Array, list[Numbers]]:
    """Return the distinct ids in order, and each column as positions among them."""
    check_size(len(sources), "edges")
    kind, columns = check_id_types(sources, targets, further), (sources, targets, further)
    chunked = [[c for c in getattr(each, "chunks", [each]) if len(c)] for each in columns]
    sizes = list(map(len, columns))
    if sum(sizes) >= WORTH_KERNELS:
        from longtail.graph.store.inputs.parallel_numbering import number_many

        ids, numbers = number_many(chunked, kind, engine)
    else:
        chunks = [chunk for column in chunked for chunk in column]
        found = _number_by_table(chunks) if chunks and kind != TEXT else None
        ids, joined = found or _number_by_sorting(chunks, kind)
        numbers = [joined[: sizes[0]], joined[sizes[0] : sum(sizes[:2])], joined[sum(sizes[:2]) :]]
    check_size(len(ids), "vertices")
    return ids, numbers


def _number_by_table(chunks: Sequence[pa.Array]) -> tuple[pa.Array, Numbers] | None:
    """Number few integers with NumPy, unless they lie too far apart."""
    cells = np.concatenate(list(map(as_numpy, chunks)), dtype=np.int64)
    least = int(cells.min())
    if (span := int(cells.max()) - least + 1) > _CELLS_PER_ID * len(cells):
        return None
    cells -= least
    is_used, table = np.zeros(span, np.bool_), np.empty(span, np.int32)
    is_used[cells] = True
    used = is_used.nonzero()[0]
    table[used] = np.arange(len(used), dtype=np.int32)
    return arrow.column(used + least), table.take(cells)


def _number_by_sorting(chunks: Sequence[pa.Array], kind: pa.DataType) -> tuple[pa.Array, Numbers]:
    """Number few ids of any kind with Arrow."""
    if not chunks:
        return pa.nulls(0, kind), np.empty(0, np.int32)
    import pyarrow.compute as pc

    encoded = pa.concat_arrays([each.cast(kind) for each in chunks]).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary)
    ranks = np.empty(len(order), np.int32)
    ranks[arrow.numbers(order, np.int64)] = np.arange(len(order))
    return encoded.dictionary.take(order), ranks.take(arrow.numbers(encoded.indices, np.int32))
