"""Reading a graph's tables on a cluster, into shards that the driver never holds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from longtail.engine.base import Block, Run, Store
from longtail.engine.threads import resolve_engine
from longtail.graph.store.inputs import directions
from longtail.graph.store.inputs.assembling import id_property, weight_name
from longtail.graph.store.inputs.properties import with_weight_named
from longtail.graph.store.inputs.sniffer import ATTRIBUTES
from longtail.graph.store.inputs.tables import GraphTables, has_id
from longtail.graph.store.sharding.graph import ShardedColumn, ShardedGraph
from longtail.graph.store.sharding.numbering import number_shards
from longtail.graph.store.sharding.reader import ShardedTable, read_shards
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow

Chunks = list[list[pa.Array]]


def read_sharded(edges: Any, vertices: Any = None, **options: Any) -> ShardedGraph | GraphSnapshot:
    """As `inputs.tables.from_tables`, which is what becomes of input that must be seen whole."""
    tables = GraphTables(edges, vertices, **options)
    if (whole := tables.read_whole_file()) is not None:
        return whole
    with resolve_engine(tables.engine).start() as run:
        of_edges = tables.read_edges(run, read_shards)
        of_vertices = tables.read_vertices(run, read_shards, partial(_is_end, run, of_edges))
        if not tables.is_bipartite and _are_plain(of_edges, of_vertices, tables.directed):
            head = of_edges[0].head
            stated = tables.stated_above(head.roles)
            if not (tables.directed and stated and not stated.directed):  # Or edges are doubled.
                directed = directions.is_directed(stated, tables.directed, head.name)
                listed = _with_id_property(run, of_vertices[0]) if of_vertices else None
                graph = number_shards(run, of_edges[0], listed)
                graph = replace(graph, directed=directed, lease=run.lease_store())
                return with_weight_named(graph, weight_name([head]))
        gathered = [[each.gather() for each in some] for some in (of_edges, of_vertices)]
    return tables.assemble(*gathered)


def _are_plain(
    of_edges: Sequence[ShardedTable], of_vertices: Sequence[ShardedTable], wanted: bool | None
) -> bool:
    """Whether these are plain tables. Those that some graph tools export are not.

    Such tools give ids that are distinct only within a group, a direction for each edge, or
    properties that are printed dictionaries or have several types.
    """
    tables = [*of_edges, *of_vertices]
    if len(of_edges) != 1 or len(of_vertices) > 1 or not of_edges[0].shards:
        return False
    edges, spaces = of_edges[0], {space for table in tables for space in table.head.spaces}
    kinds = [column.type for table in tables for column in table.properties.values()]
    if len(spaces - {None}) > 1 or any(isinstance(kind, pa.JsonType) for kind in kinds):
        return False
    telling = filter(directions.may_state, edges.properties)
    firsts = {name: edges.first_values(name, directions.SAMPLE) for name in telling}
    return ATTRIBUTES not in edges.properties and not directions.by_column(firsts, wanted)


def _with_id_property(run: Run, vertices: ShardedTable) -> ShardedTable:
    if (name := id_property(vertices.head.roles, vertices.properties, is_qualified=False)) is None:
        return vertices
    is_text = any(each.type == arrow.TEXT for shard in vertices.shards for each in shard.sample[0])
    kind = arrow.TEXT if is_text else pa.int64()
    copy = partial(_copy_ids, run.store, kind)
    blocks = run.map("Reading", copy, [shard.ids for shard in vertices.shards])
    column = ShardedColumn(kind, blocks, is_finite=not is_text)
    return vertices._replace(properties={name: column, **vertices.properties})


def _is_end(run: Run, of_edges: Sequence[ShardedTable], text: str) -> bool:
    blocks = [shard.ids for table in of_edges for shard in table.shards]
    return any(run.map("Reading", partial(_holds, text), blocks))


def _holds(text: str, block: Block[Chunks]) -> bool:
    return has_id(block.get(), text)


def _copy_ids(store: Store, kind: pa.DataType, block: Block[Chunks]) -> Block[pa.Array]:
    return store.put(pa.concat_arrays([chunk.cast(kind) for chunk in block.get()[0]]))
