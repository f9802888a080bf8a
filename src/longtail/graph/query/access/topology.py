"""A graph's edges without their properties.

After a write, a topology is a *base* with its adjacency lists, a *tail* of the edges that have been
added since, and tombstones. `edges_at` reads through that overlay, and `adjacency` merges it.
"""

import functools

import numpy as np
import pyarrow as pa

from longtail.engine.threads import cores
from longtail.graph.query.access import limits
from longtail.graph.query.access.blocks import NO_NUMBERS
from longtail.graph.query.access.tombstones import NONE_DELETED, Tombstones
from longtail.graph.store.adjacency import Adjacency
from longtail.graph.store.csr import Csr, has_repeats
from longtail.graph.store.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs, spans

#: The directions in which `edges_at` goes, by the end of an edge that it starts from.
_DIRECTIONS = ("out", "in")
#: So many of the newest edges are scanned for a vertex, before they are sorted in with the others.
_MOST_UNSORTED = 1024
_LOW_HALF = 0xFFFF_FFFF


class _Tail:
    """The ends of all edges, with room for more, and an index of those from number `first` on.

    Successive topologies share it, and each sees as many edges as it had when it was made.
    """

    def __init__(self, ends: tuple[Numbers, Numbers], first: int, room: int) -> None:
        self.first, count = first, len(ends[0])
        self.ends = np.empty((2, count + room), np.int32)
        self.ends[0, :count], self.ends[1, :count] = ends
        #: How many edges must never be overwritten, since a snapshot has them.
        self.pinned = 0
        self._arcs = [NO_NUMBERS, NO_NUMBERS]

    def write(self, start: int, ends: Array) -> None:
        """Put edges from number `start` on. Any that are there have been rolled back."""
        for which, arcs in enumerate(self._arcs):
            if self.first + len(arcs) > start:
                self._arcs[which] = arcs[(arcs & _LOW_HALF) < start]
        self.ends[:, start : start + ends.shape[1]] = ends

    def arcs(self, which: int, count: int, *, slack: int) -> Longs:
        """Sorted keys of an end and its edge, for all but `slack` of `count` edges, or for more."""
        arcs = self._arcs[which]
        if count - (done := self.first + len(arcs)) > slack:
            new = (self.ends[which, done:count].astype(np.int64) << 32) | np.arange(done, count)
            # A stable sort finds the two sorted runs, and just merges them.
            arcs = self._arcs[which] = np.sort(np.append(arcs, np.sort(new)), kind="stable")
        return arcs


class Topology:
    """The edges at one moment, and the statistics by which patterns are planned.

    Queries take each edge to point from its source to its target, even if the graph is undirected.
    """

    def __init__(self, adjacency: Adjacency) -> None:
        self.count, self.ends, self.dead = adjacency.count, adjacency.ends, NONE_DELETED
        self._adjacencies = {adjacency.directed: adjacency}
        self._base: Topology | None = None
        self._tail: _Tail | None = None

    @property
    def base(self) -> "Topology":
        return self._base or self

    def later(self, count: int, new_ends: Array | None, dead: Tombstones) -> "Topology":
        """The topology with `count` vertices, more edges, and these tombstones.

        `new_ends` is `(2, edges)`.
        """
        base, tail, ends = self.base, self._tail, self.ends
        if new_ends is not None:
            first, old = len(base.ends[0]), len(ends[0])
            size = old + new_ends.shape[1]
            if size - first > (most := limits.most_new_edges(first)):
                whole = np.append(ends[0], new_ends[0]), np.append(ends[1], new_ends[1])
                base = Topology(Adjacency(count, whole, directed=True))
                tail, ends = None, base.ends
            else:
                if tail is None or tail.pinned > old:
                    tail = _Tail(ends, first, first + most - old)
                tail.write(old, new_ends)
                ends = tail.ends[0, :size], tail.ends[1, :size]
        later = Topology.__new__(Topology)
        later.count, later.ends, later.dead = count, ends, dead
        later._adjacencies, later._base, later._tail = {}, base, tail
        return later

    def pin(self) -> None:
        """Keep `ends` as they are, even if the write that made them is rolled back."""
        if self._tail:
            self._tail.pinned = max(self._tail.pinned, len(self.ends[0]))

    def adjacency(self, *, directed: bool) -> Adjacency:
        """The adjacency lists, with or without directions. Each is built when first needed."""
        if directed in self._adjacencies:
            return self._adjacencies[directed]
        if self._base is None:
            made = Adjacency(self.count, self.ends, directed)
        else:
            from longtail.graph.query.access.patching import PatchedAdjacency

            made = self._base.adjacency(directed=directed)
            if self._tail or self.dead or self.count > made.count:
                made = PatchedAdjacency(made, self.count, self.ends, self.dead)
        return self._adjacencies.setdefault(directed, made)

    @functools.cached_property
    def _outgoing(self) -> Csr:
        return self.adjacency(directed=True).index("out", True, cores())

    @functools.cached_property
    def _incoming(self) -> Csr:
        return self.adjacency(directed=True).index("in", True, cores())

    def _in_base(self, vertices: Longs, direction: str) -> tuple[Csr, Longs, Longs]:
        """The base's index, and where each vertex's list starts there, and its length."""
        index = self.base._outgoing if direction == "out" else self.base._incoming
        # Clipping gives an empty list to a vertex that is newer than the base.
        starts = index.offsets.take(vertices, mode="clip")
        return index, starts, index.offsets.take(vertices + 1, mode="clip") - starts

    def _in_tail(self, vertices: Longs, direction: str) -> tuple[Longs, Longs, Longs]:
        """The tail's index, and where each vertex's list starts there, and its length."""
        which, count = _DIRECTIONS.index(direction), len(self.ends[0])
        arcs = self._tail.arcs(which, count, slack=0) if self._tail else NO_NUMBERS
        starts = arcs.searchsorted(vertices << 32)
        return arcs, starts, arcs.searchsorted((vertices + 1) << 32) - starts

    def degree_sum(self, vertices: Longs, direction: str) -> int:
        """About how many edges `edges_at` would give: it counts the deleted too."""
        if len(vertices) == 1:
            return int(self._in_base(vertices, direction)[2][0])
        parts = self._in_base(vertices, direction), self._in_tail(vertices, direction)
        return sum(int(lengths.sum()) for _, _, lengths in parts)

    def edges_at(self, vertices: Longs, direction: str) -> tuple[Longs, Longs]:
        """The edges that go `out` of these vertices, or `in`, and for each, its vertex's position.

        The positions ascend.
        """
        if len(vertices) == 1:
            edges = self.edges_of(vertices.item(), direction)
            return edges, np.zeros(len(edges), np.int64)
        index, starts, lengths = self._in_base(vertices, direction)
        every = np.arange(len(vertices))
        edges, places = index.edges[spans(starts, lengths)].astype(np.int64), every.repeat(lengths)
        arcs, starts, lengths = self._in_tail(vertices, direction)
        if len(new := arcs[spans(starts, lengths)] & _LOW_HALF):
            is_seen = new < len(self.ends[0])
            owners = every.repeat(lengths)[is_seen]
            after = places.searchsorted(owners, "right")
            edges, places = np.insert(edges, after, new[is_seen]), np.insert(places, after, owners)
        if self.dead:
            is_alive = ~self.dead.among(edges)
            return edges[is_alive], places[is_alive]
        return edges, places

    def incident(self, vertices: list[int]) -> list[int]:
        """The edges that have an end among these vertices. One may be listed twice."""
        if len(vertices) > limits.SMALL + self.count // 16:  # A scan beats the indexes.
            is_chosen = np.zeros(max(self.count, *vertices) + 1, np.bool_)
            is_chosen[vertices] = True
            found = [
                self.dead.without(np.flatnonzero(is_chosen[self.ends[0]] | is_chosen[self.ends[1]]))
            ]
        elif len(vertices) == 1:
            found = [self.edges_of(vertices[0], way) for way in _DIRECTIONS]
        else:
            found = [self.edges_at(np.array(vertices, np.int64), way)[0] for way in _DIRECTIONS]
        return [edge for some in found for edge in some.tolist()]

    def edges_of(self, vertex: int, direction: str) -> Longs:
        """The edges that go `out` of one vertex, or `in`."""
        base, edges = self.base, NO_NUMBERS
        if vertex < base.count:
            offsets, _, listed = base._outgoing if direction == "out" else base._incoming
            edges = listed[offsets.item(vertex) : offsets.item(vertex + 1)].astype(np.int64)
        if tail := self._tail:
            which, count = _DIRECTIONS.index(direction), len(self.ends[0])
            arcs = tail.arcs(which, count, slack=_MOST_UNSORTED)
            if len(arcs):
                start, stop = arcs.searchsorted([vertex << 32, (vertex << 32) | count]).tolist()
                edges = np.append(edges, arcs[start:stop] & _LOW_HALF) if start < stop else edges
            done = tail.first + len(arcs)
            if len(newest := (tail.ends[which, done:count] == vertex).nonzero()[0]):
                edges = np.concatenate([edges, done + newest])
        return self.dead.without(edges)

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
        """Whether any edge, perhaps a deleted one, leads from a vertex to itself."""
        first = len(self._base.ends[0]) if self._base else 0
        has_new = bool((self.ends[0][first:] == self.ends[1][first:]).any())
        return has_new or bool(self._base and self._base.has_loops)

    @functools.cached_property
    def _degrees(self) -> Longs:
        if self._base:
            return self.adjacency(directed=True).degrees
        return next(iter(self._adjacencies.values())).degrees

    @functools.cached_property
    def degree_skew(self) -> float:
        """The mean degree at the end of a random edge, over that of a random vertex."""
        if self._base and 2 * len(self._base.ends[0]) > len(self.ends[0]):
            return self._base.degree_skew
        degrees = self._degrees.astype(float)
        return float(degrees @ degrees * len(degrees) / max(degrees.sum() ** 2, 1))

    @functools.cached_property
    def max_degree(self) -> int:
        return int(self._degrees.max(initial=0))

    def forget_columns(self) -> None:
        """Drop what the adjacency lists have cached about properties."""
        for adjacency in list(self._adjacencies.values()):  # Another thread may add one.
            adjacency.forget_columns()

    def has_parallel_edges(self, *, directed: bool) -> bool:
        """Whether two edges, perhaps deleted ones, have the same ends."""

        def find() -> bool:
            if self._base and self._base.has_parallel_edges(directed=directed):
                return True
            return has_repeats(adjacency.index("out", False, cores()))

        adjacency = self.adjacency(directed=directed)
        if self._base and adjacency is self._base.adjacency(directed=directed):
            return self._base.has_parallel_edges(directed=directed)
        return adjacency.kept("parallel", find)  # type: ignore[no-any-return]
