"""Putting a table's columns on the vertices or edges that its rows name."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError, OptionError
from longtail.graph.store.inputs import columns
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.graph.store.vertex_ids import vertex_numbers, wanted_ids
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs
from longtail.tables.names import listed

Table = dict[str, pa.Array]

_ENDS = ("source", "target")


def as_table(given: Any) -> Table:
    """Return the columns of a table in memory, as copies that its owner cannot change."""
    try:
        # Not every version of PySpark has Arrow's stream protocol.
        table = pa.table(given.toArrow() if hasattr(type(given), "toArrow") else given)
    except columns.CONVERSION_ERRORS as error:
        raise InputError(
            f"A table is needed, such as an algorithm's result or a data frame: {error}."
        ) from None
    return {
        name: pa.concat_arrays([columns.plain(column)])
        for name, column in zip(table.column_names, table.columns, strict=True)
        if not name.startswith("__index_level_")  # The row numbers of a pandas frame.
    }


def find_vertices(graph: GraphSnapshot, ids: pa.Array) -> Longs:
    """Return the number of the vertex that each id names. An unknown one is refused."""
    ids = columns.as_ids(ids, columns.positions("ids"))
    if ids.type == graph.ids.type == pa.int64() and len(ids) and len(graph.ids):
        known, sought = columns.as_numpy(graph.ids), columns.as_numpy(ids)
        first, last = known.item(0), known.item(-1)
        # Consecutive ids need no search.
        if last - first == len(known) - 1 and first <= sought.min() and sought.max() <= last:
            return sought - first  # type: ignore[no-any-return]
    if ids.type == graph.ids.type and not (found := pc.index_in(ids, graph.ids)).null_count:
        return arrow.numbers(found, np.int32).astype(np.int64)
    return np.array(vertex_numbers(graph.ids, wanted_ids(graph), ids.to_pylist()), np.int64)


def with_tables(
    graph: GraphSnapshot, vertices: Any, edges: Any, *, name: str | None, all_parallel: bool
) -> GraphSnapshot:
    """Return the graph with further properties. See `Graph.with_properties`."""
    of_vertices, of_edges = (None if each is None else as_table(each) for each in (vertices, edges))
    if of_edges is None and of_vertices is not None and "id" not in of_vertices:
        of_vertices, of_edges = None, of_vertices
    if of_vertices is not None:
        (ids,) = _take_keys(of_vertices, ("id",))
        added = _spread(of_vertices, _vertex_rows(graph, ids), name)
        graph = replace(graph, vertex_properties={**graph.vertex_properties, **added})
        graph = _without_schema_of(graph, added)
    if of_edges is not None:
        sources, targets = (find_vertices(graph, each) for each in _take_keys(of_edges, _ENDS))
        rows = _rows_by_number(graph, of_edges, sources, targets)
        if rows is None:
            rows = _rows_by_ends(graph, sources, targets, all_parallel=all_parallel)
        added = _spread(of_edges, rows, name)
        if graph.weight_name in added:  # That is the weights' other name.
            added["weight"] = added[graph.weight_name]
        elif "weight" in added:
            graph = replace(graph, weight_name=None)
        graph = replace(graph, edge_properties={**graph.edge_properties, **added})
        graph = _without_schema_of(graph, added)
    return graph


def _without_schema_of(graph: GraphSnapshot, added: Table) -> GraphSnapshot:
    """Drop the constraints and indexes if they name a new column, which they have not checked."""
    declared = json.dumps(graph.schema)
    if not graph.schema or not any(
        name == "label" or json.dumps(name) in declared for name in added
    ):
        return graph
    logging.getLogger("longtail").warning(
        "The table replaces what a constraint or an index covers, so the new graph has none."
    )
    return replace(graph, schema={})


def _take_keys(table: Table, keys: tuple[str, ...]) -> list[pa.Array]:
    """Remove the columns that say whose each row is, and return them."""
    if not all(key in table for key in keys):
        raise InputError(
            "A table of vertices needs the column 'id', and one of edges 'source' and 'target'. "
            f"This one has {listed([*table]) or 'no column'}."
        )
    return [table.pop(key) for key in keys]


def _spread(values: Mapping[str, pa.Array], rows: Longs, name: str | None) -> Table:
    """Return each column by element. `rows` has each element's row, or -1 if it has none."""
    if not isinstance(name, str | None):
        raise OptionError(f"A property is named by a text, not {name!r}.")
    if not values:
        if name is None:
            raise OptionError("The table has only ids. Pass name=, for a property that marks them.")
        return {name: arrow.mask(rows >= 0)}
    if name is not None and len(values) > 1:
        raise OptionError(
            f"name= is for one column, but the table has {listed([*values])}. "
            "Leave it out, or select one."
        )
    known = arrow.with_nulls(rows, rows < 0)  # A null index takes a null.
    return {name or own: column.take(known) for own, column in values.items()}


def _vertex_rows(graph: GraphSnapshot, ids: pa.Array) -> Longs:
    numbers, rows = find_vertices(graph, ids), np.full(len(graph.ids), -1)
    rows[numbers] = np.arange(len(numbers))
    if len(repeated := np.flatnonzero(rows[numbers] != np.arange(len(numbers)))):
        raise InputError(
            f"The table has the id {ids[int(repeated[0])].as_py()!r:.80} more than once. "
            "Keep one row for each vertex."
        )
    return rows


def pair_keys(sources: Array, targets: Array, *, directed: bool) -> Longs:
    """Return a number for each edge, which only those with the same ends share."""
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    keys: Longs = (sources.astype(np.int64) << 32) | targets
    return keys


def _rows_by_number(
    graph: GraphSnapshot, table: Table, sources: Longs, targets: Longs
) -> Longs | None:
    """Use up the column `edge`, if it holds the numbers that these edges have in this graph."""
    column = table.get("edge")
    if column is None or column.type != pa.int64() or column.null_count:
        return None
    numbers = arrow.numbers(column, np.int64)
    if not ((numbers >= 0) & (numbers < len(graph.sources))).all():
        return None
    own = pair_keys(graph.sources[numbers], graph.targets[numbers], directed=False)
    if not np.array_equal(own, pair_keys(sources, targets, directed=False)):
        return None
    rows = np.full(len(graph.sources), -1)
    rows[numbers] = np.arange(len(numbers))
    if np.count_nonzero(rows >= 0) < len(numbers):  # Some edge has two rows.
        return None
    del table["edge"]
    return rows


def _rows_by_ends(
    graph: GraphSnapshot, sources: Longs, targets: Longs, *, all_parallel: bool
) -> Longs:
    """Give the first edge between two vertices the first row that names them, and so on."""

    def ends_of(row: int) -> str:
        one, other = (graph.ids[int(end[row])].as_py() for end in (sources, targets))
        return f"{one!r:.80} and {other!r:.80}"

    # A result from `to_undirected` may name an edge from either end.
    for directed in (True, False) if graph.directed else (False,):
        edges = pair_keys(graph.sources, graph.targets, directed=directed)
        given = pair_keys(sources, targets, directed=directed)
        if np.array_equal(edges, given):
            return np.arange(len(edges))
        edge_order, row_order = np.argsort(edges, kind="stable"), np.argsort(given, kind="stable")
        edges, given = edges[edge_order], given[row_order]
        edge_counts = np.searchsorted(edges, given, "right") - np.searchsorted(edges, given)
        if edge_counts.all():
            break
    else:
        raise InputError(
            f"The graph has no edge between {ends_of(row_order[edge_counts == 0][0])}."
        )
    row_counts = np.searchsorted(given, given, "right") - np.searchsorted(given, given)
    if (unsure := (row_counts != edge_counts) & ~((row_counts == 1) & all_parallel)).any():
        at = int(unsure.argmax())
        cure = "Keep one row for each edge."
        if row_counts[at] == 1:
            cure = (
                "To give all of them its values, pass all_parallel=True. If it is of a subgraph, "
                "put it on that."
            )
        raise InputError(
            f"The table has {row_counts[at]} row(s) for the {edge_counts[at]} edge(s) between "
            f"{ends_of(row_order[at])}. {cure}"
        )
    first, after = np.searchsorted(given, edges), np.searchsorted(given, edges, "right")
    turn, has_row = np.arange(len(edges)) - np.searchsorted(edges, edges), after > first
    rows = np.full(len(edges), -1)
    rows[edge_order[has_row]] = row_order[np.minimum(first + turn, after - 1)[has_row]]
    return rows
