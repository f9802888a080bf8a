"""The edges that have not expired, with all their properties, and any few of them as a graph."""

import bisect
import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.graph.query.values.arrays import gather
from longtail.graph.store.edge_ids import EdgeIds
from longtail.graph.store.inputs.numbering import number_vertices
from longtail.graph.store.snapshot import GraphSnapshot, Numbers
from longtail.graph.watching.column_types import widen
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs

#: The columns that a batch of edges has besides its properties, whose names never start with a
#: space: the ends' ids, the time as a number, and the row's position in the source.
SOURCE, TARGET, TIME, ROW = OWN_COLUMNS = " source", " target", " time", " row"
#: Small batches are merged into chunks of up to so many edges, which takes under a millisecond.
_CHUNK = 1 << 15


class _Chunk(NamedTuple):
    """Consecutive edges."""

    #: The order of the first.
    first: int
    edges: pa.RecordBatch
    #: Of shape (2, edges): the numbers of the sources, and of the targets.
    ends: Numbers
    #: For each edge, the latest time so far. Unlike the times themselves, these always ascend.
    reached: Array

    @property
    def stop(self) -> int:
        return self.first + len(self.edges)


class EdgeWindow:
    """A queue of edges. An edge's *order* is the number of those that were added before it.

    Attributes:
        start, stop: The range of the orders that it holds.
        nbytes: About how much memory those take.
    """

    def __init__(self) -> None:
        self._chunks: list[_Chunk] = []
        self.start = self.stop = 0
        self._edge_size = 0.0

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def nbytes(self) -> int:
        return int(len(self) * self._edge_size)

    def add(self, edges: pa.RecordBatch, ends: Numbers, reached: Array) -> None:
        """Add edges. Their columns include all earlier ones, in the same types or wider."""
        while self._chunks and self._chunks[0].stop <= self.start:
            del self._chunks[0]
        self._chunks.append(_Chunk(self.stop, edges, ends, reached))
        self.stop += len(edges)
        # Merging chunks of like size copies each edge only a few times.
        while len(self._chunks) > 1:
            older, newer = self._chunks[-2:]
            sizes = len(older.edges), len(newer.edges)
            if sizes[0] > 2 * sizes[1] or sum(sizes) > _CHUNK:
                break
            edges = joined([older.edges, newer.edges])
            ends, reached = (np.hstack(pair) for pair in zip(older[2:], newer[2:], strict=True))
            self._chunks[-2:] = [_Chunk(older.first, edges, ends, reached)]
        if len(edges) > _CHUNK // 4:
            self._edge_size = (edges.nbytes + ends.nbytes + reached.nbytes) / len(edges)

    def first_since(self, times: Array) -> Longs:
        """For each time, the order before which all edges are earlier than that."""
        low, high = (
            bisect.bisect_left(self._chunks, each, key=lambda chunk: chunk.reached[-1])
            for each in (times.min(), times.max())
        )
        orders = np.full(len(times), self._chunks[low].first if self._chunks[low:] else self.stop)
        for chunk in self._chunks[low : high + 1]:
            orders += chunk.reached.searchsorted(times)
        return orders.clip(self.start)

    def expire(self, stop: int) -> Numbers:
        """Let the edges before an order go, and return their ends. `take` has them until `add`."""
        parts = [np.empty((2, 0), np.int32)]
        for chunk in self._chunks:
            if self.start >= stop:
                break
            if (last := min(stop, chunk.stop)) > self.start:
                parts.append(chunk.ends[:, self.start - chunk.first : last - chunk.first])
                self.start = last
        return np.hstack(parts)

    def copy(self) -> "EdgeWindow":
        """The window as it is now, from which another thread can `take`."""
        twin = copy.copy(self)
        twin._chunks = self._chunks.copy()
        return twin

    def take(self, orders: Longs) -> tuple[pa.RecordBatch, Numbers]:
        """The edges with these ascending orders, and their ends."""
        firsts = np.array([chunk.first for chunk in self._chunks])
        cuts = np.append(orders.searchsorted(firsts), len(orders))
        edges, ends = [], []
        for at in np.flatnonzero(cuts[1:] > cuts[:-1]).tolist():
            chunk, rows = self._chunks[at], orders[cuts[at] : cuts[at + 1]] - firsts[at]
            edges.append(chunk.edges.take(arrow.column(rows)))
            ends.append(chunk.ends.take(rows, axis=1))
        return joined(edges), np.hstack(ends)


def joined(parts: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    """Batches as one, with the columns of the last."""
    if len(parts) == 1:
        return parts[0]
    schema = parts[-1].schema

    def conformed(part: pa.RecordBatch) -> list[pa.Array]:
        if part.schema == schema:
            return part.columns  # type: ignore[no-any-return]
        found = dict(zip(part.schema.names, part.columns, strict=True))
        return [widen(found.get(e.name, pa.nulls(len(part))), e.type) for e in schema]

    columns = map(pa.concat_arrays, zip(*map(conformed, parts), strict=True))
    return pa.RecordBatch.from_arrays(list(columns), schema=schema)


def times_of(edges: pa.RecordBatch) -> Array:
    """The edges' times, as integers or as floats."""
    times = edges.column(TIME)
    return arrow.numbers(times, np.int64 if times.type == pa.int64() else float)


def as_graph(
    edges: pa.RecordBatch, ends: Numbers, listed: GraphSnapshot | None
) -> tuple[GraphSnapshot, Longs]:
    """Some edges as a graph of their own. Also return each of its vertices' number in the window.

    Args:
        listed: The table of vertices, whose rows have the window's first numbers.
    """
    properties = dict(zip(edges.schema.names, edges.columns, strict=True))
    sources, targets, _, rows = map(properties.pop, OWN_COLUMNS)
    ids, (starts, stops, _) = number_vertices(sources, targets, sources[:0], engine=None)
    numbers = np.empty(len(ids), np.int64)
    numbers[starts], numbers[stops] = ends
    described = {}
    if listed is not None:
        picks = np.where(numbers < len(listed.ids), numbers, -1)
        described = {name: gather(each, picks) for name, each in listed.vertex_properties.items()}
    own = np.arange(len(edges))
    edge_ids = EdgeIds(own, arrow.numbers(rows, np.int64) - own)
    graph = GraphSnapshot(ids, starts, stops, True, described, properties, edge_ids=edge_ids)
    return graph, numbers
