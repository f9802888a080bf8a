"""A partition's share of a graph: a range of vertices with their edges, and a range of edges.

A partition writes only its own rows, and is sent the others' rows of those attributes that the
program reads across vertices. It has rows for as much of the graph as the program can reach: see
`reach`. `share_of` is for a program that can reach all of it, and `partitioning` for the others.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from longtail.graph.flash import ir
from longtail.graph.flash.links import Slot
from longtail.graph.flash.runtime.program import Program
from longtail.graph.flash.runtime.tiles import tiles_of, untiled
from longtail.graph.flash.types import EDGE, NOTHING, VERTEX, Scalar
from longtail.graph.store.adjacency import Adjacency
from longtail.graph.store.csr import Csr
from longtail.kernels.arrays import Array, Longs, offsets_of

#: The roles of the slots that hold an index.
INDEXED = ("offsets", "rows", "edges", "aligned", "cuts", "reached")


class Share(NamedTuple):
    """The arrays of the graph that one partition reads, and which rows are its own."""

    #: Which partition this is, and where each one's rows of each domain start.
    rank: int
    cuts: dict[Scalar, Longs]
    arrays: dict[Slot, Array]
    #: The most edges of one vertex in each index, and the edges in all.
    extents: dict[str, tuple[int, int]]
    #: The same cuts as rows here, in each domain of which this partition holds only a part.
    row_cuts: Mapping[Scalar, Longs] = {}
    #: If it holds only some vertices: by partition, its own vertices that are ghosts there.
    ghosts: Sequence["Ghosts"] = ()

    @property
    def partitions(self) -> int:
        return len(self.cuts[VERTEX]) - 1

    def count_of(self, domain: Scalar) -> int:
        """The number of a domain's rows, in all partitions."""
        return 1 if domain == NOTHING else int(self.cuts[domain][-1])

    def cuts_here(self, domain: Scalar) -> Longs:
        """Where each partition's vertices or edges start, among the rows that this one holds."""
        return self.row_cuts.get(domain, self.cuts[domain])

    def held_of(self, domain: Scalar) -> int:
        """The number of a domain's rows that this partition holds."""
        return 1 if domain == NOTHING else int(self.cuts_here(domain)[-1])

    def range_of(self, domain: Scalar) -> tuple[int, int]:
        """The rows of a domain that this partition owns. Each runs the program's own statements."""
        if domain == NOTHING:
            return 0, 1
        cuts = self.cuts_here(domain)
        return int(cuts[self.rank]), int(cuts[self.rank + 1])

    def shift_of(self, domain: Scalar) -> int:
        """What to add to one of this partition's own rows, to get its number in the graph."""
        return int(self.cuts[domain][self.rank]) - self.range_of(domain)[0]


class Ghosts(NamedTuple):
    """The vertices of one partition that another holds copies of, since they are neighbours."""

    #: Their rows in the partition that owns them, ascending.
    rows: Array
    #: The row of the first in the other partition, where they follow one another.
    first: int


def vertex_cuts(adjacency: Adjacency, partitions: int) -> Longs:
    """Ranges of vertices with about equal work."""
    if partitions == 1:
        return np.array([0, adjacency.count])
    work = offsets_of(adjacency.degrees + 1)
    return np.searchsorted(work, np.linspace(0, work[-1], partitions + 1))


def share_of(
    adjacency: Adjacency,
    program: Program,
    columns: Mapping[ir.Column, list[Array]],
    place: tuple[int, Longs],
    threads: int,
) -> Share:
    """The arrays that a program needs in the partition with this rank, among these vertex cuts."""
    rank, cuts = place
    edge_cuts = np.linspace(0, len(adjacency.ends[0]), len(cuts)).astype(np.int64)
    arrays: dict[Slot, Array] = {
        Slot("row_of"): adjacency.row_of,
        Slot("number_of"): adjacency.number_of,
    }
    extents = {}
    for direction in dict.fromkeys(slot.owner for slot in program.slots if slot.role in INDEXED):
        slots = [slot for slot in program.slots if slot.role in INDEXED and slot.owner == direction]
        has_edges = any(slot.role in ("edges", "aligned") for slot in slots)
        index: Any = adjacency.index(untiled(direction), has_edges, threads)
        if direction == untiled(direction):
            most = adjacency.kept(("most", direction), partial(_longest_list, index))
            extents[direction] = most, len(index.rows)
        else:
            is_symmetric = not adjacency.directed or untiled(direction) == "both"
            make = partial(
                tiles_of, index, is_symmetric=is_symmetric, has_edges=has_edges, threads=threads
            )
            index = adjacency.kept((direction, has_edges), make)
        start, stop = 0, len(index.rows)
        if len(cuts) > 2 and direction not in program.whole_indexes:
            start, stop = index.offsets[cuts[rank]], index.offsets[cuts[rank + 1]]
            index = index._replace(offsets=index.offsets.clip(start, stop) - start)
        for slot in slots:
            if slot.role == "aligned":
                arrays[slot] = _aligned(adjacency, direction, index.edges, columns[slot.detail][0])[
                    start:stop
                ]
            elif slot.role in ("rows", "edges"):
                arrays[slot] = getattr(index, slot.role)[start:stop]
            else:
                arrays[slot] = getattr(index, slot.role)
    return Share(rank, {VERTEX: cuts, EDGE: edge_cuts}, arrays, extents)


def _longest_list(index: Csr) -> int:
    return int(np.diff(index.offsets).max(initial=0))


def _aligned(adjacency: Adjacency, direction: str, edges: Array, values: Array) -> Array:
    """An edge column in the order of an index. That of a read-only one is kept."""
    if values.flags.writeable:
        return values[edges]
    return adjacency.kept(("aligned", direction, id(values)), lambda: (values, values[edges]))[1]  # type: ignore[no-any-return]
