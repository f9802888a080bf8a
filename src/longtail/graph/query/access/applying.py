"""Applying a change to a view, which gives the next view."""

import numpy as np
import pyarrow as pa

from longtail.graph.query.access import limits
from longtail.graph.query.access.changes import Change, Changes, EdgeBatch, Key
from longtail.graph.query.access.changing import with_block, with_changes
from longtail.graph.query.access.compaction import compacted
from longtail.graph.query.access.properties import Field
from longtail.graph.query.access.view import ID, LABEL, GraphView
from longtail.graph.query.values.objects import Edge, Vertex

_NO_VALUES = pa.nulls(0)


def apply(view: GraphView, change: Change) -> GraphView:
    """The view after a change. The one before stays as it is."""
    if isinstance(change, Changes):
        return _with_changes(view, change)
    return _with_batch(view, change) if isinstance(change, EdgeBatch) else compacted(view)


def _with_changes(old: GraphView, changes: Changes) -> GraphView:
    view = old.successor()
    counts = {Vertex: old.count(Vertex) + changes.vertices, Edge: old.count(Edge)}
    counts[Edge] += len(changes.ends)
    if changes.deleted:
        view.dead = old.dead | {
            of: old.dead[of].adding(some, counts[of]) for of, some in changes.deleted.items()
        }
        view.is_worth_compacting = any(
            dead.count > limits.most_deleted(counts[of]) for of, dead in view.dead.items()
        )
    if changes.vertices or changes.ends or Edge in changes.deleted:
        ends = np.array(changes.ends, np.int32).T if changes.ends else None
        view.topology = old.topology.later(counts[Vertex], ends, view.dead[Edge])
    fields, cells = dict(old.fields), changes.cells
    if fields[Vertex, ID] is old.ids and (changes.ids or (Vertex, ID) in cells):
        # The property `id` stays one field with the ids, for as long as they agree.
        if _is_same(cells.get((Vertex, ID)), changes.ids):
            cells = {key: some for key, some in cells.items() if key != (Vertex, ID)}
        else:
            fields[Vertex, ID] = old.ids.twin()
    if changes.ids:
        view.ids = with_changes(old.ids, counts[Vertex], changes.ids, is_label=False)
        if fields[Vertex, ID] is old.ids:
            fields[Vertex, ID] = view.ids
    if changes.made_up:
        view.made_up = with_changes(old.made_up, counts[Vertex], changes.made_up, is_label=False)
    for key, some in cells.items():
        field = fields.get(key) or Field(_NO_VALUES)
        fields[key] = with_changes(field, counts[key[0]], some, is_label=key[1] == LABEL)
    if changes.schema is not None:
        view.schema = changes.schema
    return _with_fields(view, fields, is_longer=bool(changes.vertices or changes.ends))


def _is_same(cells: dict[int, object] | None, ids: dict[int, object]) -> bool:
    """Whether the cells are the ids. `==` alone would take 2.0 for 2."""
    return cells == ids and {*map(type, cells.values())} == {*map(type, ids.values())}


def _with_batch(old: GraphView, batch: EdgeBatch) -> GraphView:
    view, fields = old.successor(), dict(old.fields)
    count = old.count(Vertex) + len(batch.new_ids)
    view.topology = old.topology.later(count, batch.ends, old.dead[Edge])
    if len(batch.new_ids):
        view.ids = with_block(old.ids, batch.new_ids, is_label=False)
        own = fields[Vertex, ID]
        if own is old.ids:
            fields[Vertex, ID] = view.ids
        elif batch.sets_id:
            fields[Vertex, ID] = with_block(own, batch.new_ids, is_label=False)
    view.weight_name = batch.weight_name
    for name, array in batch.properties.items():
        field = fields.get((Edge, name)) or Field(_NO_VALUES, is_given=True).padded(old.count(Edge))
        fields[Edge, name] = with_block(field, array, is_label=name == LABEL)
    if len(fields) > len(old.fields):
        view.lasting = {}  # It has the spellings of the properties that tables have given.
    return _with_fields(view, fields, is_longer=True)


def _with_fields(view: GraphView, fields: dict[Key, Field], *, is_longer: bool) -> GraphView:
    """Give a new view its fields. If it `is_longer`, they are padded to its elements."""
    if is_longer:
        counts = {Vertex: view.count(Vertex), Edge: view.count(Edge)}
        fields = {key: field.padded(counts[key[0]]) for key, field in fields.items()}
        view.made_up = view.made_up.padded(counts[Vertex])
    view.fields = fields
    return view
