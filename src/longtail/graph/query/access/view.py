"""A graph as queries read it. A view never changes, so it can cache indexes and match plans.

A write makes a new view, which shares all that the write has left alone. Elements keep their
numbers from view to view until a compaction: new ones come last, and deleted ones are only marked.
Views share their overlays, so once a view has had a second successor, the first must not be read.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.flash.graphs import ProgramGraph
from longtail.graph.query.access.changes import Key as Key
from longtail.graph.query.access.indexes import Range, SortKeys
from longtail.graph.query.access.properties import Field
from longtail.graph.query.access.tombstones import NONE_DELETED, Tombstones
from longtail.graph.query.access.topology import Topology as Topology
from longtail.graph.query.values.columns import BOOLEAN, INTEGER
from longtail.graph.query.values.objects import Domain, Edge, EvaluationError, Vertex
from longtail.graph.store.edge_ids import IN_ORDER, EdgeIds
from longtail.graph.store.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, Longs
from longtail.tables.names import simplify

#: The stored properties that hold labels and, where they differ from the graph's, vertices' ids.
LABEL, ID = "label", "id"


def stored_name(key: str) -> str:
    """The field for a property. As `label` holds the labels, that property is `label_`."""
    return f"{key}_" if key.rstrip("_") == LABEL else key


def shown_name(name: str) -> str:
    """The property that a field holds. It is the inverse of `stored_name`."""
    return name.removesuffix("_") if name.rstrip("_") == LABEL else name


class GraphView:
    """A graph's topology, its vertices' ids, and a field for each property."""

    #: As in `GraphSnapshot`.
    directed = True
    edge_ids: EdgeIds = IN_ORDER
    schema: Mapping[str, Any] = {}
    #: Whether a write has made it, so that its parts may have overlays.
    is_written = False
    #: Whether so many of its elements are deleted that dropping them pays.
    is_worth_compacting = False

    def __init__(
        self,
        topology: Topology,
        ids: Field,
        fields: Mapping[Key, Field],
        weight_name: str | None,
        made_up: Field,
    ) -> None:
        self.topology, self.ids, self.fields = topology, ids, fields
        #: As in `GraphSnapshot`, but for `made_up` being a field, in which null is false.
        self.weight_name, self.made_up = weight_name, made_up
        self.dead: dict[Domain, Tombstones] = {Vertex: NONE_DELETED, Edge: NONE_DELETED}
        #: Caches: of what holds for this view only, and of what later views may use too.
        self.own: dict[Any, Any] = {}
        self.lasting: dict[Any, Any] = {}

    @classmethod
    def of(cls, graph: ProgramGraph) -> "GraphView":
        """The view of a graph that has no overlay."""
        snapshot, count = graph.snapshot, graph.adjacency.count
        ids = Field(snapshot.ids, is_ascending=True, is_given=count > 0)
        fields: dict[Key, Field] = {(Vertex, ID): ids}
        for name, array in snapshot.vertex_properties.items():
            fields[Vertex, name] = Field(array, is_given=True)
        for name, array in snapshot.edge_properties.items():
            fields[Edge, name] = Field(array, is_given=True)
        flags = snapshot.made_up
        made_up = Field(pa.nulls(0, BOOLEAN) if flags is None else arrow.mask(flags)).padded(count)
        view = cls(Topology(graph.adjacency), ids, fields, snapshot.weight_name, made_up)
        view.directed, view.edge_ids = snapshot.directed, snapshot.edge_ids
        view.schema = snapshot.schema
        return view

    def successor(self) -> "GraphView":
        """A copy for a write to change, before anybody else sees it."""
        view = GraphView.__new__(GraphView)
        view.__dict__ = self.__dict__.copy()
        view.own, view.is_written = {}, True
        return view

    @property
    def patterns(self) -> dict[Any, Any]:
        """The cache of `match.cache`."""
        if "patterns" not in self.own and self.is_written:
            # The properties that were cached for FLASH may have been replaced.
            self.topology.base.forget_columns()
            self.topology.forget_columns()
        return self.own.setdefault("patterns", {})  # type: ignore[no-any-return]

    def count(self, domain: Domain) -> int:
        """How many numbers the vertices, or the edges, have. The deleted still have theirs."""
        return self.topology.count if domain is Vertex else len(self.topology.ends[0])

    def size(self, domain: Domain) -> int:
        """How many vertices, or edges, there are."""
        return self.count(domain) - self.dead[domain].count

    def alive(self, domain: Domain) -> Longs:
        """The numbers of the vertices, or of the edges, that have not been deleted."""
        if dead := self.dead[domain]:
            return np.flatnonzero(~dead.flags(self.count(domain)))
        return self.topology.every if domain is Vertex else np.arange(self.count(domain))

    def property(self, domain: Domain, key: str) -> Field | None:
        """A property's field, if any. Single labels also serve as the property `label`."""
        found = self.fields.get((domain, stored_name(key)))
        if found is None and key == LABEL and (found := self.fields.get((domain, LABEL))):
            return None if pa.types.is_nested(found.base.array.type) else found
        return found

    def check_spelling(self, domain: Domain, key: str) -> None:
        """Refuse a missing property that a table spelt otherwise, as `Name` for `name`."""
        if (spellings := self.lasting.get("spellings")) is None:
            given = [key for key, field in self.fields.items() if field.is_given]
            spellings = self.lasting["spellings"] = {(of, simplify(k)): k for of, k in given}
        name = spellings.get((domain, simplify(key)))
        if name is None or shown_name(name) == key or key.startswith("_"):
            return  # By custom, `_id` is not `id`.
        if (field := self.fields.get((domain, name))) and field.has_values(self.dead[domain]):
            message = f"the property {key!r} is spelt {shown_name(name)!r} here."
            raise EvaluationError(message, "SemanticError")

    def label_range(
        self, domain: Domain, labels: tuple[str, ...]
    ) -> tuple[SortKeys, tuple[int, int]]:
        """Keys, and the range of them that the elements with any of these labels have."""
        if (field := self.fields.get((domain, LABEL))) is None:
            return SortKeys(np.zeros(self.count(domain), np.int64), INTEGER), (1, 0)
        return field.label_range(labels)

    def has_labels(self, domain: Domain, numbers: Longs, labels: tuple[str, ...]) -> Flags:
        """For each of these elements, whether it has any of the labels."""
        if (field := self.fields.get((domain, LABEL))) is None:
            return np.zeros(len(numbers), np.bool_)
        if self.is_written:
            return field.has_labels(numbers, labels)
        return within(*field.merged.label_range(labels), numbers)

    def ends(self, numbers: Any, which: int) -> Numbers:
        """The sources of these edges if `which` is 0, and their targets if it is 1."""
        return self.topology.ends[which][numbers]  # type: ignore[no-any-return]


def within(keys: SortKeys, bounds: Range, numbers: Any) -> Flags:
    """For each of the elements with these numbers, whether its key is in the range."""
    found = keys.numbers[numbers]
    return (bounds[0] <= found) & (found <= bounds[1])  # type: ignore[no-any-return]
