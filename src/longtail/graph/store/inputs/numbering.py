"""Numbering vertices in the order of their ids, and making the snapshot."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine.base import Engine
from longtail.errors import InputError, TooLargeError
from longtail.graph.store.snapshot import MOST_ELEMENTS, GraphSnapshot, Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs
from longtail.kernels.arrow import TEXT

#: Fewer ids than this are numbered sooner than a kernel loads.
WORTH_KERNELS = 1 << 19


class EdgeColumns(NamedTuple):
    """Ends as `as_ids` returns them, and properties that nobody else can change."""

    sources: pa.Array
    targets: pa.Array
    properties: Mapping[str, pa.Array]


class VertexColumns(NamedTuple):
    """A table of vertices, in which no id may be repeated."""

    name: str
    ids: pa.Array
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
    if vertices is not None:
        rows = rows_of_listed(vertices.name, listed, numbers, len(ids))
        properties = {name: take_listed(each, rows) for name, each in vertices.properties.items()}
    return GraphSnapshot(ids, sources, targets, bool(directed), properties, edges.properties)


def rows_of_listed(name: str, listed: pa.Array, numbers: Numbers, count: int) -> Longs:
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
    buffers = [arrow.mask(rows >= 0).buffers()[1], pa.py_buffer(rows)]
    return column.take(pa.Array.from_buffers(pa.int64(), len(rows), buffers))


def check_id_types(sources: pa.Array, targets: pa.Array, further: pa.Array) -> pa.DataType:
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
    sources: pa.Array, targets: pa.Array, further: pa.Array, engine: Engine | None
) -> tuple[pa.Array, list[Numbers]]:
    """Return the distinct ids in order, and each column as positions among them."""
    check_size(len(sources), "edges")
    kind = check_id_types(sources, targets, further)
    columns = [each if len(each) else pa.nulls(0, kind) for each in (sources, targets, further)]
    if sum(map(len, columns)) < WORTH_KERNELS:
        ids, numbers = number_by_sorting([each.cast(kind) for each in columns])
    else:
        from longtail.graph.store.inputs.parallel_numbering import number_many

        ids, numbers = number_many(columns, number_by_sorting, engine)
    check_size(len(ids), "vertices")
    return ids, numbers


def number_by_sorting(columns: Sequence[pa.Array]) -> tuple[pa.Array, list[Numbers]]:
    """Do as `number_vertices` does, for columns of one type, with Arrow and no kernel."""
    import pyarrow.compute as pc

    encoded = pa.concat_arrays(columns).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary)
    ranks = np.empty(len(order), np.int32)
    ranks[arrow.numbers(order, np.int64)] = np.arange(len(order))
    numbers = ranks[arrow.numbers(encoded.indices, np.int32)]
    return encoded.dictionary.take(order), np.split(numbers, np.cumsum([*map(len, columns)])[:-1])
