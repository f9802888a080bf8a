"""One query's changes to a graph, which nobody else sees until they are committed.

Writes are buffered as Python values, and applied to the view when a step next asks for that.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from longtail.graph.query.access.applying import apply
from longtail.graph.query.access.changes import Changes
from longtail.graph.query.access.ids import IdAllocator, grant_ids, has_own_id_column
from longtail.graph.query.access.tombstones import Tombstones
from longtail.graph.query.access.view import ID, LABEL, GraphView, shown_name, stored_name
from longtail.graph.query.values.objects import Domain, Edge, Element, EvaluationError, Vertex
from longtail.graph.store.inputs.numbering import check_size
from longtail.graph.store.vertex_ids import as_id


class Transaction:
    """A graph that a query reads and writes one element at a time, starting from a view.

    Attributes:
        changes: What has been applied to the view so far, in order.
        counts: How many numbers the vertices, and the edges, have taken.
        size: How many buffered values the view does not show yet.
    """

    def __init__(self, view: GraphView) -> None:
        self._view = self._before = view
        self.has_changed, self.changes, self.size = False, list[Changes](), 0
        self.counts: dict[Domain, int] = {Vertex: view.count(Vertex), Edge: view.count(Edge)}
        #: What the matcher notes for the length of this query.
        self.own: dict[Any, Any] = {}
        self._buffer = Changes()
        self._allocators: dict[Domain, IdAllocator] = {}
        #: By vertex, the id that it requests.
        self._requests: dict[int, int | str] = {}
        #: The vertices that this query has deleted without their edges.
        self._undetached: list[int] = []
        #: The two names of the edges' weight, if it has two. A write to one is a write to both.
        self.weight_names = ["weight", view.weight_name] if view.weight_name else []

    @property
    def view(self) -> GraphView:
        """The graph with all changes so far."""
        if self.size:
            self._apply(self._buffer)
            self._buffer, self.size = Changes(), 0
            gone, asked, self._requests = self._view.dead[Vertex], self._requests, {}
            if requests := {at: each for at, each in asked.items() if at not in gone}:
                granted, taken = grant_ids(self._view, requests, self._allocator(Vertex))
                self._allocators[Vertex] = taken
                self._apply(granted)
        return self._view

    def _apply(self, changes: Changes) -> None:
        self._view = apply(self._view, changes)
        self.changes.append(changes)

    def _buffered(self) -> Changes:
        """The buffer, for one more value."""
        self.has_changed = True
        self.size += 1
        return self._buffer

    @property
    def deleted(self) -> dict[Domain, Tombstones]:
        """The vertices and the edges that have been deleted, by this query or an earlier one."""
        return (self.view if self._buffer.deleted else self._view).dead

    def has_deleted(self, domain: Domain) -> bool:
        """Whether this query has deleted any, so that its rows may hold deleted elements."""
        return (
            domain in self._buffer.deleted
            or self._view.dead[domain] is not self._before.dead[domain]
        )

    @property
    def schema(self) -> Mapping[str, Any]:
        """What has been declared of the graph, such as its indexes and constraints."""
        return self._view.schema if self._buffer.schema is None else self._buffer.schema

    def set_schema(self, schema: Mapping[str, Any]) -> None:
        """Replace the schema with another that JSON can hold."""
        self._buffered().schema = dict(schema)

    def find(self, domain: Domain, key: str, value: Any) -> list[int]:
        """The numbers of the elements whose property equals a value, by an index."""
        if (field := self.view.property(domain, key)) is None:
            return []
        return self._view.dead[domain].without(field.equal_to(value)).tolist()  # type: ignore[no-any-return]

    def written(self, domain: Domain, name: str) -> list[int]:
        """The numbers of the elements whose field with this stored name the query has set."""
        dead = self.view.dead[domain]
        numbers = (each for some in self.changes for each in some.cells.get((domain, name), ()))
        return [each for each in dict.fromkeys(numbers) if each not in dead]

    def read(self, element: Element, key: str) -> Any:
        """The value of `element.key` in a query."""
        self.check_alive(element)
        if key != LABEL:
            if (value := self.value(element, stored_name(key))) is None:
                self.check_spelling(element, key)
            return value
        field = self.view.property(type(element), key)
        return field and field.value(element.number)

    def check_spelling(self, element: Element, key: str) -> None:
        """Refuse a property that no element has, if a table spelt it otherwise."""
        stored = type(element), stored_name(key)
        if stored not in self._view.fields and stored not in self._buffer.cells:
            self._view.check_spelling(type(element), key)

    def value(self, element: Element, name: str) -> Any:
        """An element's value in the field with this stored name. Labels are a list."""
        key, number = (type(element), name), element.number
        if number in (cells := self._buffer.cells.get(key, ())):
            return cells[number]
        field = self._view.fields.get(key)
        if name == LABEL:
            return field.labels_of(number) if field else []
        return field and field.value(number)

    def names(self, domain: Domain) -> list[str]:
        """The names under which any element may have a property stored."""
        keys = dict.fromkeys([*self._view.fields, *self._buffer.cells])
        return [name for of, name in keys if of is domain and name != LABEL]

    def properties(self, element: Element) -> dict[str, Any]:
        """An element's properties that are not null."""
        self.check_alive(element)
        pairs = ((name, self.value(element, name)) for name in self.names(type(element)))
        return {shown_name(name): value for name, value in pairs if value is not None}

    def id_of(self, vertex: Vertex) -> Any:
        view, new = self.view if self._requests else self._view, self._buffer.ids
        return new[vertex.number] if vertex.number in new else view.ids.value(vertex.number)

    def serial_of(self, edge: Edge) -> int:
        """The id of an edge that has no property `id`."""
        return int(self._view.edge_ids.of(np.array([edge.number]))[0])

    def ends_of(self, edge: Edge) -> tuple[Vertex, Vertex]:
        (sources, targets), at = self._view.topology.ends, edge.number
        old = len(sources)
        ends = (sources[at], targets[at]) if at < old else self._buffer.ends[at - old]
        return Vertex(int(ends[0])), Vertex(int(ends[1]))

    def is_alive(self, element: Element) -> bool:
        domain, number = type(element), element.number
        dead = self._view.dead[domain]
        return not (dead.count and number in dead) and number not in self._buffer.deleted.get(
            domain, ()
        )

    def check_alive(self, element: Element) -> None:
        if not self.is_alive(element):
            message = f"this {type(element).__name__.lower()} has been deleted."
            raise EvaluationError(message, "EntityNotFound")

    def write(self, element: Element, name: str, value: Any) -> None:
        """Set an element's value in the field with this stored name."""
        self._buffered().cells.setdefault((type(element), name), {})[element.number] = value

    def _allocator(self, domain: Domain) -> IdAllocator:
        if domain not in self._allocators:
            self._allocators[domain] = IdAllocator(self._view, domain)
        return self._allocators[domain]

    def add_vertex(self, wanted: Any, *, is_lasting: bool) -> Vertex:
        """Add a vertex with the id `wanted`. If that is not free, it gets a made-up id for now.

        If it `is_lasting` and wants no id, the one that it gets counts as a user's, and never
        changes.
        """
        wanted, taken, buffer = as_id(wanted), self._allocator(Vertex), self._buffered()
        number = self._allocate(Vertex)
        buffer.vertices += 1
        if wanted is not None and taken.claim(wanted):
            buffer.ids[number] = wanted
        else:
            is_lasting &= wanted is None
            buffer.ids[number] = taken.generate(is_lasting=is_lasting)
            buffer.made_up[number] = not is_lasting
            if type(wanted) in (int, str):
                self._requests[number] = wanted
        return Vertex(number)

    def rename(self, vertex: Vertex, wanted: Any) -> None:
        """Ask for a vertex's id to follow its property `id`, which is about to be set to `wanted`.

        It does not follow if the graph's table gave the vertices ids apart from that property.
        """
        view, buffer, number, wanted = self._view, self._buffered(), vertex.number, as_id(wanted)
        if type(wanted) not in (int, str):
            self._requests.pop(number, None)
            return
        own = buffer.ids[number] if number in buffer.ids else view.ids.value(number)
        is_made_up = buffer.made_up.get(number, view.made_up.value(number))
        if is_made_up or (wanted != own and not has_own_id_column(self._before)):
            buffer.made_up[number], self._requests[number] = True, wanted

    def add_edge(self, source: Vertex, target: Vertex) -> Edge:
        self._buffered().ends.append((source.number, target.number))
        return Edge(self._allocate(Edge))

    def claim_id(self, element: Element, wanted: Any) -> Any:
        """Take a new element's id, and return it. Edges need none until one has one."""
        if isinstance(element, Vertex):
            granted = self.id_of(element)
        elif wanted is None and not any(
            (Edge, ID) in e for e in (self._view.fields, self._buffer.cells)
        ):
            return None
        else:
            taken = self._allocator(Edge)
            granted = wanted if taken.claim(wanted) else taken.generate()
        if wanted is not None and granted != wanted:
            raise EvaluationError(
                f"the id {wanted!r} already exists, or is not of the type of the others.",
                "ConstraintValidationFailed",
            )
        return granted

    def delete(self, element: Element) -> None:
        if self.is_alive(element):
            self._buffered().deleted.setdefault(type(element), set()).add(element.number)
            if isinstance(element, Vertex):
                self._undetached.append(element.number)

    def detach(self, vertices: list[int]) -> None:
        """Delete the edges at these vertices, which have just been deleted."""
        if edges := self._edges_at(vertices):
            self._buffered().deleted.setdefault(Edge, set()).update(edges)
        detached = set(vertices)
        self._undetached = [each for each in self._undetached if each not in detached]

    def _edges_at(self, vertices: list[int]) -> list[int]:
        is_current = not self._buffer.ends and Edge not in self._buffer.deleted
        return (self._view if is_current else self.view).topology.incident(vertices)

    def nested(self) -> "Transaction":
        """A transaction that goes on from here. Its writes count only if this one adopts it."""
        inner = Transaction(self.view)
        inner._before = self._before
        return inner

    def adopt(self, inner: "Transaction") -> None:
        self._view, self.counts, self._allocators = inner.view, inner.counts, {}
        self.changes += inner.changes
        self.has_changed |= inner.has_changed

    def finish(self) -> GraphView:
        """The graph after the query."""
        if self._undetached and self._edges_at(self._undetached):
            raise EvaluationError(
                "a vertex that still has edges cannot be deleted. Use DETACH DELETE.",
                "ConstraintVerificationFailed",
            )
        return self.view

    def _allocate(self, domain: Domain) -> int:
        """Take the next vertex or edge number."""
        self.counts[domain] += 1
        check_size(self.counts[domain], "vertices" if domain is Vertex else "edges")
        return self.counts[domain] - 1
