"""Adding a table of edges to a graph, as columns."""

import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.graph.query.access.applying import apply
from longtail.graph.query.access.changes import Change, Changes, EdgeBatch
from longtail.graph.query.access.ids import IdAllocator, are_all_made_up, has_own_id_column
from longtail.graph.query.access.view import GraphView
from longtail.graph.query.values.columns import INTEGER, TEXT, ArrowColumn
from longtail.graph.query.values.objects import Edge, EvaluationError, Vertex
from longtail.graph.store.inputs.numbering import check_size
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs


def append(
    view: GraphView, added: GraphSnapshot, *, is_typed: bool
) -> tuple[GraphView, list[Change]]:
    """Add the edges of another graph, and those of its vertices whose ids are new.

    Unless its ids are `is_typed` by their source, integers may stand for the graph's texts.
    """
    ids, changes = added.ids, list[Change]()
    if view.count(Vertex) and ids.type != view.ids.type:
        if are_all_made_up(view):  # No user's id has fixed the type yet.
            changes.append(_making_way(view, ids, np.arange(view.count(Vertex))))
            view = apply(view, changes[-1])
        elif ids.type == INTEGER and not is_typed:
            ids = ids.cast(TEXT)
        else:
            own, other = ("integers", "strings")[:: 1 if ids.type == TEXT else -1]
            raise InputError(f"The graph's ids are {own}, but these are {other}. Convert them.")
    rows, holders = view.ids.join(ArrowColumn(ids)) if view.count(Vertex) else [np.arange(0)] * 2
    if view.dead[Vertex]:
        is_alive = ~view.dead[Vertex].among(holders)
        rows, holders = rows[is_alive], holders[is_alive]
    if view.made_up.has_values(view.dead[Vertex]):
        is_made_up = np.array([*map(bool, view.made_up.take(holders).values())], np.bool_)
        if is_made_up.any():
            changes.append(_making_way(view, ids, holders[is_made_up]))
            view, rows, holders = apply(view, changes[-1]), rows[~is_made_up], holders[~is_made_up]
    numbers = np.full(len(ids), -1, np.int32)
    numbers[rows] = holders
    new = np.flatnonzero(numbers < 0)
    check_size(view.count(Vertex) + len(new), "vertices")
    check_size(view.count(Edge) + len(added.sources), "edges")
    numbers[new] = view.count(Vertex) + np.arange(len(new))
    ends = np.array([numbers[added.sources], numbers[added.targets]])
    new_ids, sets_id = ids.take(arrow.column(new)), not has_own_id_column(view)
    changes.append(EdgeBatch(new_ids, ends, *_properties(view, added), sets_id=sets_id))
    try:
        return apply(view, changes[-1]), changes
    except EvaluationError as error:
        raise InputError(f"Cannot add these edges: {error}") from None


def _making_way(view: GraphView, ids: pa.Array, vertices: Longs) -> Changes:
    """Make up other ids for these vertices: of the type of `ids`, but not among them."""
    taken = IdAllocator(view, Vertex, is_fresh=ids.type != view.ids.type)
    for each in ids.to_pylist():
        taken.claim(each)
    return Changes(ids={number: taken.generate() for number in vertices.tolist()})


def _properties(view: GraphView, added: GraphSnapshot) -> tuple[dict[str, pa.Array], str | None]:
    """The new edges' properties, and the other name that the weight then has, if it has one."""
    properties = dict(added.edge_properties)
    if name := view.weight_name:
        given = [properties[each] for each in ("weight", name) if each in properties]
        if given and given[0] is not given[-1] and not given[0].equals(given[-1]):
            raise InputError(
                f"'weight' and {name!r} are one property in this graph. Give only one of them."
            )
        return properties | dict.fromkeys(("weight", name) if given else (), *given[:1]), name
    is_first = not any((Edge, each) in view.fields for each in ("weight", added.weight_name))
    return properties, added.weight_name if is_first else None
