"""Graphs from SciPy and NetworkX, with NetworkX's conventions."""

import logging
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.errors import InputError, OptionError
from longtail.graph.store.inputs import columns, properties
from longtail.graph.store.inputs.directions import mirror_images
from longtail.graph.store.inputs.numbering import EdgeColumns, VertexColumns, assemble, check_size
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow
from longtail.tables.names import listed

_RELABEL = "networkx.convert_node_labels_to_integers gives a graph usable ids."

Attributes = dict[Any, Any]
#: An edge as NetworkX lists it: its two nodes, and its attributes.
EdgeRecord = tuple[Any, Any, Attributes]


def from_scipy(matrix: Any, *, directed: bool | None = None) -> GraphSnapshot:
    """Make a vertex of each row, from 0, and a weighted edge of each stored entry.

    By default, the graph is directed unless the matrix is symmetric.
    """
    sparse = sys.modules.get("scipy.sparse")
    if sparse is None or not sparse.issparse(matrix):
        raise InputError(
            f"A sparse matrix is needed, not a {type(matrix).__name__}. "
            "Convert it with scipy.sparse.csr_array."
        )
    size = square_size(matrix.shape, "The matrix")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"Weights must be real numbers, but the matrix holds {matrix.dtype}.")
    by_row = matrix.tocsr(copy=True)
    by_row.sum_duplicates()
    entries = by_row.tocoo(copy=False)
    kept: Any = slice(None)
    if not directed:
        transposed = by_row.T.tocsr()
        parts = ("indptr", "indices", "data")
        if all(np.array_equal(getattr(by_row, each), getattr(transposed, each)) for each in parts):
            kept = entries.row >= entries.col
        elif directed is None:
            directed = True
        else:
            kept = ~mirror_images(entries.row, entries.col, entries.data)
    sources, targets = entries.row[kept].astype(np.int32), entries.col[kept].astype(np.int32)
    values = entries.data[kept].astype(np.int64) if matrix.dtype == bool else entries.data[kept]
    weights = columns.as_weights(
        columns.as_column(values, "The matrix"),
        lambda edge: f"matrix[{sources[edge]}, {targets[edge]}]",
    )
    ids = arrow.column(np.arange(size))
    return GraphSnapshot(ids, sources, targets, bool(directed), {}, {"weight": weights})


def square_size(shape: Sequence[int], name: str) -> int:
    """Return the number of rows of a matrix, which must be square and not too large."""
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"{name} must be square, but its shape is {tuple(shape)}.")
    check_size(shape[0], "vertices")
    return shape[0]


def import_networkx(purpose: str) -> Any:
    """Return NetworkX, which Longtail does not need otherwise."""
    try:
        import networkx
    except ImportError:
        raise OptionError(f"{purpose} needs NetworkX. Run: pip install networkx") from None
    return networkx


def from_networkx(graph: Any) -> GraphSnapshot:
    """Copy a graph, with attributes as properties. If any edge has a weight, others get 1."""
    networkx = sys.modules.get("networkx")
    if networkx is None or not isinstance(graph, networkx.Graph):
        raise InputError(f"A NetworkX graph is needed, not a {type(graph).__name__}.")
    nodes = dict(graph.nodes(data=True))
    try:
        ids = columns.as_ids(columns.as_column([*nodes], "nodes"), columns.positions("nodes"))
    except InputError as error:
        raise InputError(f"{error} {_RELABEL}") from None
    copy = from_records(ids, nodes, [*graph.edges(data=True)], weight="weight")
    of_edges = dict(copy.edge_properties)
    if graph.is_multigraph():
        keys = [key for _, _, key in graph.edges(keys=True)]
        of_edges[properties.free_name("key", of_edges)] = properties.of_values("key", keys)
    if graph.graph:
        logging.getLogger("longtail").info(
            f"The graph's own attributes are left out: {listed([*map(str, graph.graph)])}."
        )
    return replace(copy, directed=graph.is_directed(), edge_properties=of_edges)


def from_records(
    ids: pa.Array,
    nodes: Mapping[Any, Attributes],
    edges: Sequence[EdgeRecord],
    *,
    weight: str | None,
) -> GraphSnapshot:
    """Make an undirected graph of NetworkX's nodes and edges. `ids` has the id of each node."""
    rows = {node: row for row, node in enumerate(nodes)}
    sources, targets = (
        ids.take(arrow.column(np.array([rows[edge[end]] for edge in edges], np.int64)))
        for end in (0, 1)
    )
    attributes = [edge[2] for edge in edges]
    of_edges = properties.of_attributes(attributes, but=weight)
    if weight is not None and (weighted := sum(weight in each for each in attributes)):
        if "weight" in of_edges:
            of_edges[properties.free_name("weight", of_edges)] = of_edges["weight"]
        of_edges["weight"] = columns.as_weights(
            columns.as_column([each.get(weight, 1) for each in attributes], "weights"),
            lambda row: f"The edge {edges[row][:2]}",
        )
        if weighted < len(edges):
            logging.getLogger("longtail").info(
                f"{len(edges) - weighted:,} edge(s) have no weight, and get 1."
            )
    vertices = VertexColumns("The graph", ids, properties.of_attributes([*nodes.values()]))
    return assemble(EdgeColumns(sources, targets, of_edges), vertices, directed=False)
