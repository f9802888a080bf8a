"""Making one graph of another."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

from longtail.graph.flash.running import ProgramGraph
from longtail.graph.flash.types import EDGE, FLOAT, INT, VERTEX, from_arrow
from longtail.graph.methods.base import GraphBase
from longtail.signatures import Frame

if TYPE_CHECKING:
    pass


class Composing(GraphBase[Frame]):
    """The methods that return a new graph."""

    def with_properties(
        self,
        vertices: Mapping[str, str | None] | None = None,
        edges: Mapping[str, str | None] | None = None,
    ) -> Self:
        """Return the same vertices and edges with only some properties, perhaps renamed.

        Args:
            vertices: The vertex properties to keep, as `{new name: old name}`.
            edges: The edge properties to keep, likewise.

        Returns:
            A graph that shares this one's data and indexes.

        Example:
            >>> trains = lt.Graph.read("examples/trains.csv")
            >>> trains = trains.with_properties(edges={"t": "minutes"})
            >>> trains.cypher("MATCH ()-[e]->() RETURN min(e.t) AS least").to_pydict()
            {'least': [10]}
        """
        named = ((VERTEX, vertices), (EDGE, edges))
        wanted = {(domain, new): old for domain, some in named for new, old in (some or {}).items()}
        return self._derived(self._stored.viewed(wanted))

    def _with_ones(self, name: str) -> Self:
        """Return a graph in which programs read 1 where an edge lacks the number `name`."""
        stored = self._stored
        column = stored.properties.get((EDGE, name))
        if column is None or not column.null_count:
            return self
        column = column.cast("int64") if column.type == "null" else column
        if from_arrow(column.type) not in (INT, FLOAT):
            return self
        logging.getLogger("longtail").warning(
            f"{column.null_count:,} of {len(column):,} edges have no {name!r}, and count as 1."
        )
        properties = {**stored.properties, (EDGE, name): column.fill_null(1)}
        return self._derived(stored._replace(properties=properties))

    def _derived(self, stored: ProgramGraph) -> Self:
        """Wrap other properties of the same vertices and edges, keeping the indexes."""
        graph = self._of(stored.snapshot)
        graph._state.stored, graph._like, graph._paths = stored, self._like, self._paths
        graph._stamps = dict(self._stamps)
        return graph
