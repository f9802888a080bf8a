"""What is worked out for edges as they arrive, before the window or any search has them."""

import logging
from collections import deque
from collections.abc import Generator, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.query.access.view import ID, shown_name
from longtail.graph.query.values.objects import Edge, Vertex
from longtail.graph.store.snapshot import GraphSnapshot, Numbers
from longtail.graph.store.vertex_table import VertexTable
from longtail.graph.watching.keys import FLAGS, Keys
from longtail.graph.watching.query import StandingQuery
from longtail.graph.watching.searching import Searcher
from longtail.graph.watching.window import SOURCE, TARGET, as_graph
from longtail.kernels import arrow
from longtail.kernels.arrays import Array


class Arrivals(NamedTuple):
    """Consecutive edges, without those that can be in no match."""

    edges: pa.RecordBatch
    #: Of shape (2, edges): the numbers of the sources, and of the targets.
    ends: Numbers
    #: By name, each key of the edges but their ORDER.
    keys: dict[str, Array]
    #: How many rows of the source they come from.
    rows: int
    #: Whether the property that was expected to ascend has done so, up to here.
    are_ascending: bool


class Admitter:
    """Numbers the vertices, and works out the keys. It may run ahead of the searches, in a thread.

    Args:
        listed: The table of vertices, if there is one.
        ascending: A property whose values are expected to ascend.

    Attributes:
        expired: The ends of the edges that have left the window, which any thread may add to. They
            are released before the next edges are numbered.
    """

    def __init__(
        self,
        query: StandingQuery,
        keys: Keys,
        vertices: VertexTable,
        searcher: Searcher,
        *,
        listed: GraphSnapshot | None,
        ascending: str | None,
    ) -> None:
        self._query, self._keys, self._vertices, self._searcher = query, keys, vertices, searcher
        self._listed, self._ascending = listed, ascending
        self._last_value, self._is_new = pa.nulls(0), True
        self.expired = deque[Numbers]()
        if listed is not None:  # These uses are never released, so their numbers stay their rows.
            rows = vertices.use(listed.ids)
            for key in keys.numbers[Vertex]:
                values = listed.vertex_properties[key.property]
                searcher.vertex_keys[key.name][rows] = key.of(values)

    def admit(self, batches: Iterable[pa.RecordBatch]) -> Generator[Arrivals, None, None]:
        """Yield the batches' edges, in parts that the searcher has room for."""
        for edges in batches:
            if self._is_new:
                self._is_new = False
                self._note_missing(edges)
            if self._ascending and not self._ascends(edges, self._ascending):
                self._ascending = None
            parts = -(-len(edges) // self._searcher.most_new)
            size = -(-len(edges) // parts)
            for first in range(0, len(edges), size):
                yield self._admit(edges[first : first + size])

    def _note_missing(self, edges: pa.RecordBatch) -> None:
        """Warn of the properties that nothing has, since a stream would only stay silent."""
        of_vertices = [ID, *(self._listed.vertex_properties if self._listed else ())]
        for domain, known in ((Edge, edges.schema.names), (Vertex, of_vertices)):
            for key in sorted(self._query.read_of(domain) - {*known, *map(shown_name, known)}):
                logging.getLogger("longtail").warning(
                    f"No {domain.__name__.lower()} has the property {key!r} so far, so it is null."
                )

    def _ascends(self, edges: pa.RecordBatch, name: str) -> bool:
        """Whether a property still ascends, as the query compares it."""
        try:
            column, last = edges.column(name), self._last_value
            values = pa.concat_arrays([last.cast(column.type), column])
            is_respelled = len(last) and last.type != column.type == arrow.TEXT
            self._last_value = pa.concat_arrays([values[-1:]])
            return not (is_respelled or pc.less(values[1:], values[:-1]).true_count)
        except (KeyError, pa.ArrowException):
            return False

    def _admit(self, edges: pa.RecordBatch) -> Arrivals:
        rows, conditions, keys = len(edges), self._keys.flags, dict[str, Array]()
        ends = np.stack([self._vertices.use(edges.column(end)) for end in (SOURCE, TARGET)])
        # Releasing second keeps the vertices that both old and new edges have.
        while self.expired:
            self._vertices.release(self.expired.popleft().ravel())
        if any(conditions.values()):
            graph, numbers = as_graph(edges, ends, self._listed)
            flags = self._query.flags(conditions, graph)
            if conditions[Vertex]:
                self._searcher.vertex_keys[FLAGS][numbers] = flags[Vertex]
            is_wanted = self._searcher.wanted(flags[Edge], ends)
            self._vertices.release(ends[:, ~is_wanted].ravel())
            edges, ends = edges.filter(arrow.mask(is_wanted)), ends.compress(is_wanted, axis=1)
            keys[FLAGS] = flags[Edge][is_wanted]
        for key in self._keys.numbers[Edge]:
            column = edges.column(key.property) if key.property in edges.schema.names else None
            keys[key.name] = np.broadcast_to(key.of(column), len(edges))
        return Arrivals(edges, ends, keys, rows, are_ascending=self._ascending is not None)
