"""The adjacency lists of a graph with an overlay, made from those of its base in one pass."""

import functools

import numpy as np

from longtail.graph.query.access.tombstones import Tombstones
from longtail.graph.store.adjacency import Adjacency
from longtail.graph.store.csr import Csr
from longtail.graph.store.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, Longs
from longtail.kernels.routines import routine


class PatchedAdjacency(Adjacency):
    """Lists that have the edges after those of `base` too, and lack the `dead` ones.

    `ends` and `degrees` still count the dead.
    """

    def __init__(
        self, base: Adjacency, count: int, ends: tuple[Numbers, Numbers], dead: Tombstones
    ) -> None:
        super().__init__(count, ends, base.directed)
        self._base, self._dead = base, dead

    @functools.cached_property
    def degrees(self) -> Longs:
        new_ends = np.concatenate([each[len(self._base.ends[0]) :] for each in self.ends])
        degrees = np.bincount(new_ends, minlength=self.count)
        degrees[: self._base.count] += self._base.degrees
        return degrees

    def _build(self, direction: str, has_edges: bool, threads: int) -> Csr:
        if direction == "both":
            return super()._build(direction, has_edges, threads)
        old = self._base.index(direction, has_edges or bool(self._dead), threads)
        edges = self._dead.without(np.arange(len(self._base.ends[0]), len(self.ends[0])))
        owners, others = (each[edges] for each in self.ends[:: -1 if direction == "in" else 1])
        arcs = np.array([owners, others, edges], np.int32)
        if direction == "any" or not self.directed:
            arcs = np.hstack([arcs, arcs[[1, 0, 2]][:, owners != others]])
        arcs = np.ascontiguousarray(arcs[:, np.lexsort(arcs[::-1])])
        is_dead = self._dead.flags(len(self.ends[0]))
        has_dead = np.zeros(self.count, np.bool_)
        for each in self.ends if self._dead else ():
            has_dead[each[is_dead]] = True
        most = len(old.rows) + arcs.shape[1]
        offsets = np.zeros(self.count + 1, np.int64)
        rows, kept = arrow.empty(most, np.int32), arrow.empty(most * has_edges, np.int32)
        self._call(_patch, *old, *arcs, is_dead, has_dead, offsets, rows, kept)
        return Csr(offsets, rows[: offsets[-1]], kept[: offsets[-1]])


@routine
def _patch(
    old_offsets: Longs,
    old_rows: Numbers,
    old_edges: Numbers,
    owners: Numbers,
    others: Numbers,
    new_edges: Numbers,
    is_dead: Flags,
    has_dead: Flags,
    offsets: Longs,
    rows: Numbers,
    edges: Numbers,
) -> None:
    """Merge sorted arcs into a copy of a CSR index, and leave out the dead edges.

    The arcs are `owners`, `others` and `new_edges`. `is_dead` is by edge, and `has_dead` by vertex.
    The last three arrays get the copy, which may have more vertices. `edges` is empty if unwanted.
    """
    used = arc = 0
    for owner in range(len(offsets) - 1):
        at = old_offsets[min(owner, len(old_offsets) - 1)]
        stop = old_offsets[min(owner + 1, len(old_offsets) - 1)]
        while at < stop or (arc < len(owners) and owners[arc] == owner):
            is_new = arc < len(owners) and owners[arc] == owner
            if is_new and (at == stop or others[arc] < old_rows[at]):
                rows[used] = others[arc]
                if len(edges):
                    edges[used] = new_edges[arc]
                used, arc = used + 1, arc + 1
                continue
            if not (has_dead[owner] and is_dead[old_edges[at]]):
                rows[used] = old_rows[at]
                if len(edges):
                    edges[used] = old_edges[at]
                used += 1
            at += 1
        offsets[owner + 1] = used
