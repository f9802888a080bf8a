"""A graph as a FLASH program sees it, and its schema."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError, OptionError
from longtail.graph.flash.parameters import types_of
from longtail.graph.flash.targets import Key, Schema
from longtail.graph.flash.types import EDGE, FLOAT, INT, TEXT, VERTEX, from_arrow
from longtail.graph.store.adjacency import Adjacency
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.graph.store.vertex_ids import wanted_ids
from longtail.tables.names import listed

WEIGHT = EDGE, "weight"
Values = TypeVar("Values")


class ProgramGraph(NamedTuple):
    """A graph as a program sees it: its edges' indexes, and its properties by domain and name."""

    snapshot: GraphSnapshot
    adjacency: Adjacency
    properties: Mapping[Key, pa.Array]
    #: See `identities.wanted_ids`.
    wanted_ids: pa.Array | None = None

    @classmethod
    def of(cls, snapshot: GraphSnapshot) -> "ProgramGraph":
        adjacency = Adjacency(
            len(snapshot.ids), (snapshot.sources, snapshot.targets), snapshot.directed
        )
        named = ((VERTEX, snapshot.vertex_properties), (EDGE, snapshot.edge_properties))
        properties = {
            (domain, name): _of_one_type(each)
            for domain, some in named
            for name, each in some.items()
        }
        return cls(snapshot, adjacency, properties, wanted_ids(snapshot))

    def viewed(self, wanted: Mapping[Key, str | None]) -> "ProgramGraph":
        """The graph with only these properties, by new names. A missing `weight` is 1."""
        properties = chosen_properties(self.properties, wanted, self._is_finite)
        vertices, edges = by_domain(properties)
        snapshot = replace(
            self.snapshot, vertex_properties=vertices, edge_properties=edges, weight_name=None
        )
        return ProgramGraph(snapshot, self.adjacency, properties, self.wanted_ids)

    def _is_finite(self, column: pa.Array) -> bool:
        """Whether every value is a finite number. The answer is kept with the graph."""
        if from_arrow(column.type) not in (INT, FLOAT) or column.null_count:
            return False

        def check() -> tuple[pa.Array, bool]:
            return column, pc.all(pc.is_finite(column), min_count=0).as_py()

        return self.adjacency.kept(("finite", id(column)), check)[1]  # type: ignore[no-any-return]

    def schema(self, parameters: Mapping[str, Any]) -> Schema:
        """All that the compiler needs to know of this graph and these parameters."""
        snapshot = self.snapshot
        return schema_of(snapshot.directed, snapshot.ids.type, self.properties, parameters)


def chosen_properties(
    properties: Mapping[Key, Values],
    wanted: Mapping[Key, str | None],
    is_finite: Callable[[Values], bool],
) -> dict[Key, Values]:
    """The wanted properties, by their new names. A weight must be finite, or else be missing."""
    chosen = {}
    for (domain, new), name in wanted.items():
        if not isinstance(name, str | None):
            raise OptionError(f"A property is named by a text, not {name!r}.")
        if name is not None and (domain, name) in properties:
            chosen[domain, new] = properties[domain, name]
        elif name is not None and (domain, name) != WEIGHT:
            names = listed([each for of, each in properties if of == domain]) or "none"
            raise InputError(
                f"No {domain} has the property {name!r}. Their properties are: {names}."
            )
    if WEIGHT in chosen and not is_finite(chosen[WEIGHT]):
        raise InputError(
            f"Every edge's {wanted[WEIGHT]!r} must be a finite number, to serve as its weight. "
            "To count each edge as 1, pass --weight None (weight=None in Python)."
        )
    return chosen


def schema_of(
    directed: bool, ids: pa.DataType, properties: Mapping[Key, Any], parameters: Mapping[str, Any]
) -> Schema:
    """The schema of a graph whose properties are columns, which have a `type`."""
    kinds = {WEIGHT: INT} | {key: from_arrow(each.type) for key, each in properties.items()}
    id_type = INT if pa.types.is_integer(ids) else TEXT
    return Schema(directed, id_type, tuple(kinds.items()), types_of(parameters))


def _of_one_type(column: pa.Array) -> pa.Array:
    """A query stores values of several types as JSON. Programs read that as floats or as text."""
    if not isinstance(column.type, pa.JsonType):
        return column
    try:
        return column.storage.cast(pa.float64())
    except pa.ArrowInvalid:
        return column.storage


def by_domain(properties: Mapping[Key, Values]) -> list[dict[str, Values]]:
    """The vertices' properties, and the edges'."""
    return [{k: v for (of, k), v in properties.items() if of == d} for d in (VERTEX, EDGE)]
