"""One query's changes to a graph, which nobody else sees until they are committed.

Writes are buffered as Python values, and folded into a new view only when whole columns are needed.
Vertices and edges keep their numbers until the commit: new ones come last, and deleted ones are
only marked.
"""

import functools
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.query.access.ids import IdAllocator, grant_ids
from longtail.graph.query.access.properties import Field
from longtail.graph.query.access.view import (
    ID,
    LABEL,
    GraphView,
    Key,
    Topology,
    shown_name,
    stored_name,
)
from longtail.graph.query.values.columns import ArrowColumn, array_of
from longtail.graph.query.values.objects import Domain, Edge, Element, EvaluationError, Vertex
from longtail.graph.store.adjacency import Adjacency
from longtail.graph.store.inputs.numbering import check_size
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.graph.store.vertex_ids import as_id, has_own_ids
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, Longs


class Transaction:
    """A graph that a query reads and writes one element at a time, starting from a view."""

    def __init__(self, view: GraphView) -> None:
        self._view, self.has_changed = view, False
        self.counts: dict[Domain, int] = {each: view.count(each) for each in (Vertex, Edge)}
        self.deleted: dict[Domain, set[int]] = {Vertex: set(), Edge: set()}
        #: The buffered writes, which `_view` lacks: values by field and element, and new elements.
        self._changes: dict[Key, dict[int, Any]] = defaultdict(dict)
        self._new_ids: list[Any] = []
        self._new_ends: list[tuple[int, int]] = []
        self._before, self._ids = view, IdAllocator(view.ids.array)
        self._edge_ids: IdAllocator | None = None
        #: By vertex: whether its id is made up, where that has changed; and the id it requests.
        self._made_up: dict[int, bool] = {}
        self._requests: dict[int, int | str] = {}
        #: The two names of the edges' weight, if it has two. A write to one is a write to both.
        self.weight_names = ["weight", view.weight_name] if view.weight_name else []

    @property
    def view(self) -> GraphView:
        """The graph with all changes so far."""
        if self._changes or self._new_ids or self._new_ends:
            self._view = self._apply_changes()
            self._changes, self._new_ids, self._new_ends = defaultdict(dict), [], []
            self._made_up, self._requests = {}, {}
        return self._view

    @property
    def size(self) -> int:
        """How many buffered values the view does not show yet."""
        return len(self._new_ids) + len(self._new_ends) + sum(map(len, self._changes.values()))

    def read(self, element: Element, key: str) -> Any:
        """The value of `element.key` in a query."""
        self.check_alive(element)
        if key != LABEL:
            if (value := self.value(element, stored_name(key))) is None:
                self.check_spelling(element, key)
            return value
        field = self.view.property(type(element), key)
        return field and field.column.take(np.array([element.number])).values()[0]

    def check_spelling(self, element: Element, key: str) -> None:
        """Refuse a property that no element has, if a table spelt it otherwise."""
        stored = type(element), stored_name(key)
        if stored not in self._view.fields and stored not in self._changes:
            self._view.check_spelling(type(element), key)

    def value(self, element: Element, name: str) -> Any:
        """An element's value in the field with this stored name. Labels are a list."""
        key, number = (type(element), name), element.number
        if number in self._changes.get(key, ()):
            return self._changes[key][number]
        field = self._view.fields.get(key)
        if field is None or number >= len(field.array):
            return [] if name == LABEL else None
        array = field.labels if name == LABEL else field.column.base
        return ArrowColumn(array[number : number + 1]).values()[0]

    def names(self, domain: Domain) -> list[str]:
        """The names under which any element may have a property stored."""
        keys = dict.fromkeys([*self._view.fields, *self._changes])
        return [name for of, name in keys if of is domain and name != LABEL]

    def properties(self, element: Element) -> dict[str, Any]:
        """An element's properties that are not null."""
        self.check_alive(element)
        pairs = ((name, self.value(element, name)) for name in self.names(type(element)))
        return {shown_name(name): value for name, value in pairs if value is not None}

    def id_of(self, vertex: Vertex) -> Any:
        ids, number = (self.view if self._requests else self._view).ids.array, vertex.number
        return ids[number].as_py() if number < len(ids) else self._new_ids[number - len(ids)]

    def ends_of(self, edge: Edge) -> tuple[Vertex, Vertex]:
        (sources, targets), at = self._view.topology.ends, edge.number
        old = len(sources)
        ends = (sources[at], targets[at]) if at < old else self._new_ends[at - old]
        return Vertex(int(ends[0])), Vertex(int(ends[1]))

    def check_alive(self, element: Element) -> None:
        if element.number in self.deleted[type(element)]:
            message = f"this {type(element).__name__.lower()} has been deleted."
            raise EvaluationError(message, "EntityNotFound")

    def write(self, element: Element, name: str, value: Any) -> None:
        """Set an element's value in the field with this stored name."""
        self._changes[type(element), name][element.number] = value
        self.has_changed = True

    def add_vertex(self, wanted: Any, *, is_lasting: bool) -> Vertex:
        """Add a vertex with the id `wanted`. If that is not free, it gets a made-up id for now.

        If it `is_lasting` and wants no id, the one that it gets counts as a user's, and never
        changes.
        """
        wanted = as_id(wanted)
        number, is_granted = self._allocate(Vertex), wanted is not None and self._ids.claim(wanted)
        if is_granted:
            self._new_ids.append(wanted)
        else:
            is_lasting &= wanted is None
            self._new_ids.append(self._ids.generate(is_lasting=is_lasting))
            self._made_up[number] = not is_lasting
            if type(wanted) in (int, str):
                self._requests[number] = wanted
        return Vertex(number)

    def rename(self, vertex: Vertex, wanted: Any) -> None:
        """Ask for a vertex's id to follow its property `id`, which is about to be set to `wanted`.

        It does not follow if the graph's table gave the vertices ids apart from that property.
        """
        ids, number, wanted = self._view.ids.array, vertex.number, as_id(wanted)
        if type(wanted) not in (int, str):
            self._requests.pop(number, None)
            return
        is_old = number < len(ids)
        own = ids[number].as_py() if is_old else self._new_ids[number - len(ids)]
        is_made_up = self._made_up.get(number, is_old and self._view.made_up[number])
        if is_made_up or (wanted != own and not self._has_own_ids):
            self._made_up[number], self._requests[number] = True, wanted

    @functools.cached_property
    def _has_own_ids(self) -> bool:
        view = self._before
        column = view.fields[Vertex, ID]
        return column is not view.ids and has_own_ids(view.ids.array, column.array, view.made_up)

    def add_edge(self, source: Vertex, target: Vertex) -> Edge:
        self._new_ends.append((source.number, target.number))
        return Edge(self._allocate(Edge))

    def claim_id(self, element: Element, wanted: Any) -> Any:
        """Take a new element's id, and return it. Edges need none until one has one."""
        if isinstance(element, Vertex):
            granted = self.id_of(element)
        elif wanted is None and (Edge, ID) not in (*self._view.fields, *self._changes):
            return None
        else:
            if self._edge_ids is None:
                field = self._view.fields.get((Edge, ID))
                taken = field.column.base.drop_null().sort() if field else pa.nulls(0)
                self._edge_ids = IdAllocator(taken)
            granted = wanted if self._edge_ids.claim(wanted) else self._edge_ids.generate()
        if wanted is not None and granted != wanted:
            raise EvaluationError(
                f"the id {wanted!r} already exists, or is not of the type of the others.",
                "ConstraintValidationFailed",
            )
        return granted

    def delete(self, element: Element) -> None:
        self.deleted[type(element)].add(element.number)
        self.has_changed = True

    def edges_at(self, vertices: Longs) -> Longs:
        """The numbers of the edges that have an end among these vertices."""
        is_chosen = np.zeros(self.counts[Vertex], np.bool_)
        is_chosen[vertices] = True
        sources, targets = self.view.topology.ends
        return np.flatnonzero(is_chosen[sources] | is_chosen[targets])

    def commit(self, *, directed: bool) -> tuple[GraphSnapshot, GraphView]:
        """Make the new graph: without what was deleted, and with vertices in id order."""
        view, kept = self.view, {domain: self.alive(domain) for domain in (Vertex, Edge)}
        ends, ids, topology = view.topology.ends, view.ids, view.topology
        stays = kept[Vertex]
        if not stays.all() and (kept[Edge] & ~(stays[ends[0]] & stays[ends[1]])).any():
            raise EvaluationError(
                "a vertex that still has edges cannot be deleted. Use DETACH DELETE.",
                "ConstraintVerificationFailed",
            )
        # The old numbers of the surviving elements, in their new order.
        orders: dict[Domain, Any] = {each: np.flatnonzero(kept[each]) for each in kept}
        if ids.array is not self._before.ids.array:
            by_id = arrow.numbers(pc.sort_indices(ids.array), np.int64)
            orders[Vertex] = by_id[kept[Vertex][by_id]]
        moved = {
            domain: arrow.column(order)
            for domain, order in orders.items()
            if not np.array_equal(order, np.arange(self.counts[domain]))
        }
        if moved:
            numbers = np.zeros(topology.count, np.int32)
            numbers[orders[Vertex]] = np.arange(len(orders[Vertex]))
            ends = numbers[ends[0][orders[Edge]]], numbers[ends[1][orders[Edge]]]
            topology = Topology(Adjacency(len(orders[Vertex]), ends, directed))
        if Vertex in moved or ids.array is not self._before.ids.array:
            ascending = ids.array.take(arrow.column(orders[Vertex]))
            ids = Field(ascending, is_ascending=True, is_given=ids.is_given)
        fields = {
            key: field.with_array(field.array.take(moved[key[0]])) if key[0] in moved else field
            for key, field in view.fields.items()
        }
        if not topology.count or fields[Vertex, ID].array.equals(ids.array):
            fields[Vertex, ID] = ids
        properties: dict[Domain, dict[str, pa.Array]] = {Vertex: {}, Edge: {}}
        for (domain, name), field in fields.items():
            if field is not ids:
                properties[domain][name] = field.array
        made_up, weight_name = view.made_up[orders[Vertex]], view.weight_name
        snapshot = GraphSnapshot(
            ids.array,
            *ends,
            directed,
            properties[Vertex],
            properties[Edge],
            weight_name=weight_name,
            made_up=made_up if made_up.any() else None,
        )
        return snapshot, GraphView(topology, ids, fields, weight_name, made_up)

    def alive(self, domain: Domain) -> Flags:
        """For each vertex, or each edge, whether it has not been deleted."""
        is_alive = np.ones(self.counts[domain], np.bool_)
        is_alive[list(self.deleted[domain])] = False
        return is_alive

    def _allocate(self, domain: Domain) -> int:
        """Take the next vertex or edge number."""
        self.has_changed = True
        self.counts[domain] += 1
        check_size(self.counts[domain], "vertices" if domain is Vertex else "edges")
        return self.counts[domain] - 1

    def _apply_changes(self) -> GraphView:
        """Make a view that includes the buffered writes."""
        topology, ids, fields = self._view.topology, self._view.ids, dict(self._view.fields)
        if self._new_ids:
            new = array_of(self._new_ids, type(self._new_ids[0]))
            ids = ids.with_array(pa.concat_arrays([ids.array.cast(new.type), new]))
        if self._new_ids or self._new_ends:
            added = np.array(self._new_ends, np.int32).reshape(-1, 2).T
            ends = np.append(topology.ends[0], added[0]), np.append(topology.ends[1], added[1])
            topology = Topology(Adjacency(self.counts[Vertex], ends, directed=True))
        for key in dict.fromkeys([*fields, *self._changes]):
            field, count = fields.get(key) or Field(pa.nulls(0)), self.counts[key[0]]
            if key in self._changes or len(field.array) < count:
                changes = self._changes.get(key, {})
                fields[key] = field.with_changes(count, changes, is_label=key[1] == LABEL)
        made_up = np.append(self._view.made_up, np.zeros(len(self._new_ids), np.bool_))
        made_up[list(self._made_up)] = list(self._made_up.values())
        gone = self.deleted[Vertex]
        if requests := {at: each for at, each in self._requests.items() if at not in gone}:
            movable = made_up | ~self.alive(Vertex)
            array, granted, self._ids = grant_ids(ids.array, movable, requests, self._ids)
            ids, made_up[granted] = ids.with_array(array), False
        return GraphView(topology, ids, fields, self._view.weight_name, made_up)
