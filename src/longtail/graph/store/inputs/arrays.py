"""A graph from columns of ends and weights."""

from typing import Any

from longtail.engine.base import Engine
from longtail.errors import InputError
from longtail.graph.store.inputs.columns import as_column, as_ids, as_weights, positions
from longtail.graph.store.inputs.numbering import EdgeColumns, VertexColumns, assemble
from longtail.graph.store.snapshot import GraphSnapshot


def from_edges(
    sources: Any,
    targets: Any,
    weights: Any = None,
    *,
    directed: bool = False,
    vertices: Any = None,
    engine: Engine | None = None,
) -> GraphSnapshot:
    """Make an edge from each source to its target. `vertices` lists further ids."""
    given = {"sources": sources, "targets": targets}
    if weights is not None:
        given["weights"] = weights
    columns = {name: as_column(values, name) for name, values in given.items()}
    if len(set(map(len, columns.values()))) > 1:
        counts = ", ".join(f"{len(column):,} {name}" for name, column in columns.items())
        raise InputError(f"Each edge needs one of each, but there are {counts}.")
    edges = EdgeColumns(
        as_ids(columns["sources"], positions("sources")),
        as_ids(columns["targets"], positions("targets")),
        {} if weights is None else {"weight": as_weights(columns["weights"], positions("weights"))},
    )
    further = None
    if vertices is not None:
        ids = as_ids(as_column(vertices, "vertices"), positions("vertices"))
        further = VertexColumns(None, ids, {})
    return assemble(edges, further, directed=directed, engine=engine)
