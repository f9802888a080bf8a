"""Compaction: merging every overlay, dropping what is deleted, and putting vertices in id order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.flash.graphs import ProgramGraph
from longtail.graph.flash.types import EDGE, VERTEX
from longtail.graph.query.access.encoding import narrowed
from longtail.graph.query.access.properties import Field
from longtail.graph.query.access.view import ID, GraphView
from longtail.graph.query.values.objects import Domain, Edge, Vertex
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs


class CompactGraph(NamedTuple):
    """A view's graph as programs and files need it."""

    stored: ProgramGraph
    #: For each of its vertices, and each of its edges, the number in the view.
    vertices: Longs
    edges: Longs
    #: Whether any element has another number than in the view.
    is_renumbered: bool


def compact(view: GraphView) -> CompactGraph:
    """The compact form of a view, which is kept with it."""
    if (found := view.own.get("compact")) is None:
        found = view.own["compact"] = _compact(view)
    return found


def compacted(view: GraphView) -> GraphView:
    """A view of the compact form. If that renumbers nothing, it is this one, with its indexes."""
    if not (found := compact(view)).is_renumbered:
        return view
    later = GraphView.of(found.stored)
    for key, field in later.fields.items():
        field.is_given = view.fields[key].is_given
    later.is_written, later.lasting = True, view.lasting
    return later


def _compact(view: GraphView) -> CompactGraph:
    view.topology.pin()
    ids, ends, orders = view.ids.array, view.topology.ends, dict[Domain, Longs]()
    orders[Vertex], orders[Edge] = view.alive(Vertex), view.alive(Edge)
    if not view.ids.is_ascending:
        by_id = pc.sort_indices(ids.take(arrow.column(orders[Vertex])))
        orders[Vertex] = orders[Vertex][arrow.numbers(by_id, np.int64)]
    moved = {
        domain: arrow.column(order)
        for domain, order in orders.items()
        if len(order) < view.count(domain) or (order[1:] < order[:-1]).any()
    }

    def array_of(domain: Domain, field: Field) -> pa.Array:
        return narrowed(field.array.take(moved[domain])) if domain in moved else field.array

    if Edge in moved:
        ends = ends[0][orders[Edge]], ends[1][orders[Edge]]
    if Vertex in moved:
        numbers = np.zeros(view.count(Vertex), np.int32)
        numbers[orders[Vertex]] = np.arange(len(orders[Vertex]))
        ids, ends = ids.take(moved[Vertex]), (numbers[ends[0]], numbers[ends[1]])
    properties: dict[Domain, dict[str, pa.Array]] = {Vertex: {}, Edge: {}}
    for (domain, name), field in view.fields.items():
        if field is not view.ids:
            properties[domain][name] = array_of(domain, field)
    if ID in properties[Vertex] and (not len(ids) or properties[Vertex][ID].equals(ids)):
        del properties[Vertex][ID]
    made_up = arrow.flags(array_of(Vertex, view.made_up))
    snapshot = GraphSnapshot(
        ids,
        *ends,
        view.directed,
        properties[Vertex],
        properties[Edge],
        weight_name=view.weight_name,
        made_up=made_up if made_up.any() else None,
        edge_ids=view.edge_ids.keeping(orders[Edge], view.count(Edge))
        if Edge in moved
        else view.edge_ids,
        schema=view.schema,
    )
    stored = _for_programs(snapshot, view)
    if not moved:
        stored = stored._replace(adjacency=view.topology.adjacency(directed=view.directed))
        if view.is_written:
            stored.adjacency.forget_columns()
    return CompactGraph(stored, orders[Vertex], orders[Edge], is_renumbered=bool(moved))


def _for_programs(snapshot: GraphSnapshot, view: GraphView) -> ProgramGraph:
    """`ProgramGraph.of`, which casts a JSON column only if no earlier view has cast that array."""
    named = {VERTEX: snapshot.vertex_properties, EDGE: snapshot.edge_properties}
    arrays = {(domain, name): each for domain, some in named.items() for name, each in some.items()}
    earlier = view.lasting.get("casts", {})
    known = {key: cast for key, (array, cast) in earlier.items() if arrays.get(key) is array}
    vertices, edges = (
        {name: each if name == ID else known.get((of, name), each) for name, each in some.items()}
        for of, some in named.items()
    )
    stored = ProgramGraph.of(replace(snapshot, vertex_properties=vertices, edge_properties=edges))
    view.lasting["casts"] = {
        key: (array, stored.properties[key])
        for key, array in arrays.items()
        if stored.properties[key] is not array
    }
    return stored._replace(snapshot=snapshot)
