"""A graph as queries read it. A view never changes, so it can cache indexes and match plans."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.flash.running import ProgramGraph
from longtail.graph.query.access.indexes import Range, SortKeys
from longtail.graph.query.access.properties import Field
from longtail.graph.query.values.columns import INTEGER
from longtail.graph.query.values.objects import Domain, Edge, EvaluationError, Vertex
from longtail.graph.store.adjacency import Adjacency
from longtail.graph.store.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, Longs
from longtail.tables.names import simplify

#: The stored properties that hold labels and, where they differ from the graph's, vertices' ids.
LABEL, ID = "label", "id"
#: A field's key: whether it belongs to vertices or to edges, and its stored name.
Key = tuple[Domain, str]


def stored_name(key: str) -> str:
    """The field for a property. As `label` holds the labels, that property is `label_`."""
    return f"{key}_" if key.rstrip("_") == LABEL else key


def shown_name(name: str) -> str:
    """The property that a field holds. It is the inverse of `stored_name`."""
    return name.removesuffix("_") if name.rstrip("_") == LABEL else name


class Topology:
    """A graph's edges without their properties, and the statistics by which patterns are planned.

    Queries take each edge to point from its source to its target, even if the graph is undirected.
    """

    def __init__(self, adjacency: Adjacency) -> None:
        self.count, self.ends = adjacency.count, adjacency.ends
        self._first, self._adjacencies = adjacency, {adjacency.directed: adjacency}

    def adjacency(self, *, directed: bool) -> Adjacency:
        """The adjacency lists, with or without directions. Each is built when first needed."""
        if directed not in self._adjacencies:
            self._adjacencies.setdefault(directed, Adjacency(self.count, self.ends, directed))
        return self._adjacencies[directed]

    @functools.cached_property
    def numbers(self) -> pa.Array:
        """`every` as an Arrow array, which serves as the vertices' ids in FLASH programs."""
        return arrow.column(self.every)

    @functools.cached_property
    def every(self) -> Longs:
        """The numbers of all vertices."""
        return np.arange(self.count)

    @functools.cached_property
    def has_loops(self) -> bool:
        return bool((self.ends[0] == self.ends[1]).any())

    @functools.cached_property
    def degree_skew(self) -> float:
        """The mean degree at the end of a random edge, over that of a random vertex."""
        degrees = self._first.degrees.astype(float)
        return float(degrees @ degrees * len(degrees) / max(degrees.sum() ** 2, 1))

    @functools.cached_property
    def max_degree(self) -> int:
        return int(self._first.degrees.max(initial=0))

    def forget_columns(self) -> None:
        """Drop what the adjacency lists have cached about properties."""
        for adjacency in list(self._adjacencies.values()):  # Another thread may add one.
            adjacency.forget_columns()

    def has_parallel_edges(self, *, directed: bool) -> bool:
        """Whether two edges have the same ends."""

        def find() -> bool:
            one, other = self.ends if directed else (np.minimum(*self.ends), np.maximum(*self.ends))
            pairs = np.sort((one.astype(np.int64) << 32) | other)
            return bool((pairs[1:] == pairs[:-1]).any())

        return self.adjacency(directed=directed).kept("parallel", find)  # type: ignore[no-any-return]


class GraphView:
    """A graph's topology, its vertices' ids, and a field for each property."""

    def __init__(
        self,
        topology: Topology,
        ids: Field,
        fields: Mapping[Key, Field],
        weight_name: str | None,
        made_up: Flags,
    ) -> None:
        self.topology, self.ids, self.fields = topology, ids, fields
        #: As in `GraphSnapshot`.
        self.weight_name, self.made_up = weight_name, made_up
        #: Caches for `match.cache` and `execute.mistyped`, whose entries hold for this view only.
        self.patterns: dict[Any, Any] = {}
        self.suspects: dict[int, Any] = {}

    @classmethod
    def of(cls, graph: ProgramGraph) -> "GraphView":
        """The view of a graph that no query has changed."""
        snapshot = graph.snapshot
        ids = Field(snapshot.ids, is_ascending=True, is_given=graph.adjacency.count > 0)
        fields: dict[Key, Field] = {(Vertex, ID): ids}
        for name, array in snapshot.vertex_properties.items():
            fields[Vertex, name] = Field(array, is_given=True)
        for name, array in snapshot.edge_properties.items():
            fields[Edge, name] = Field(array, is_given=True)
        made_up = snapshot.made_up
        if made_up is None:
            made_up = np.zeros(len(snapshot.ids), np.bool_)
        return cls(Topology(graph.adjacency), ids, fields, snapshot.weight_name, made_up)

    def count(self, domain: Domain) -> int:
        return self.topology.count if domain is Vertex else len(self.topology.ends[0])

    def property(self, domain: Domain, key: str) -> Field | None:
        """A property's field, if any. Single labels also serve as the property `label`."""
        found = self.fields.get((domain, stored_name(key)))
        if found is None and key == LABEL and (found := self.fields.get((domain, LABEL))):
            return None if pa.types.is_nested(found.array.type) else found
        return found

    def check_spelling(self, domain: Domain, key: str) -> None:
        """Refuse a missing property that a table spelt otherwise, as `Name` for `name`."""
        name = self._spellings.get((domain, simplify(key)), key)
        if name != key and not key.startswith("_"):  # By custom, `_id` is not `id`.
            raise EvaluationError(f"the property {key!r} is spelt {name!r} here.", "SemanticError")

    @functools.cached_property
    def _spellings(self) -> dict[Key, str]:
        return {
            (domain, simplify(name)): shown_name(name)
            for (domain, name), field in self.fields.items()
            if field.is_given and field.array.null_count < len(field.array)
        }

    def label_range(
        self, domain: Domain, labels: tuple[str, ...]
    ) -> tuple[SortKeys, tuple[int, int]]:
        """Keys, and the range of them that the elements with any of these labels have."""
        if (field := self.fields.get((domain, LABEL))) is None:
            return SortKeys(np.zeros(self.count(domain), np.int64), INTEGER), (1, 0)
        return field.label_range(labels)

    def ends(self, numbers: Any, which: int) -> Numbers:
        """The sources of these edges if `which` is 0, and their targets if it is 1."""
        return self.topology.ends[which][numbers]  # type: ignore[no-any-return]


def within(keys: SortKeys, bounds: Range, numbers: Any) -> Flags:
    """For each of the elements with these numbers, whether its key is in the range."""
    found = keys.numbers[numbers]
    return (bounds[0] <= found) & (found <= bounds[1])  # type: ignore[no-any-return]
