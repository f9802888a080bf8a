"""Building one partition's share from the store, on the node where it will run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.flash import ir
from longtail.graph.flash.links import Slot
from longtail.graph.flash.partitioning.arcs import (
    ArcBlock,
    EdgeShard,
    listing,
    wanted_arcs,
    words_of,
)
from longtail.graph.flash.partitioning.ghosts import HeldVertices
from longtail.graph.flash.reach import Reach
from longtail.graph.flash.runtime.components import least_vertices
from longtail.graph.flash.runtime.encoding import Words
from longtail.graph.flash.runtime.program import Program
from longtail.graph.flash.runtime.shares import INDEXED, Share
from longtail.graph.flash.runtime.spreading import LEADERS
from longtail.graph.flash.types import EDGE, VERTEX, ListOf, Scalar
from longtail.graph.store.csr import Arcs, Csr, build_csr, without_repeats
from longtail.graph.store.inputs.numbering import check_size, take_listed
from longtail.graph.store.sharding.graph import ShardedGraph
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs


class ShareLoader:
    """Reads what a program needs of a graph in one partition. It is used once.

    Args:
        cuts: Where each partition's vertices, and its edges, start.
        arcs: By listing, the partition's block from each shard of edges.
    """

    def __init__(
        self,
        graph: ShardedGraph,
        program: Program,
        rank: int,
        cuts: dict[Scalar, Longs],
        arcs: Mapping[str, Sequence[ArcBlock]],
    ) -> None:
        self._graph, self._program, self._rank, self._cuts = graph, program, rank, cuts
        self._arcs, self._held = arcs, HeldVertices(len(graph.ids))
        self._has_ghosts = program.reach == Reach.NEIGHBOURS
        first, last = cuts[VERTEX][rank : rank + 2] if self._has_ghosts else (0, len(graph.ids))
        self._held.add(np.arange(first, last, dtype=np.int32))
        for blocks in arcs.values() if self._has_ghosts else ():
            for block in blocks:
                self._held.add(block.get()[1])
        self._number_of = self._held.close()

    def share(self, threads: int) -> Share:
        """The partition's indexes. It learns of its ghosts elsewhere from the other partitions."""
        program, directed = self._program, self._graph.directed
        arrays: dict[Slot, Array] = {
            Slot("number_of"): self._number_of,
            Slot("row_of"): self._number_of[:0] if self._has_ghosts else self._number_of,
        }
        extents: dict[str, tuple[int, int]] = {}
        for kind, columns in wanted_arcs(program, directed=directed).items():
            if kind == "once":
                edges = map(self._as_rows, self._arcs[kind])
                arrays[LEADERS] = least_vertices(len(self._number_of), edges)
                continue
            slots = [slot for slot in program.slots if slot.role in INDEXED]
            slots = [slot for slot in slots if listing(slot.owner, directed=directed) == kind]
            index, aligned = self._index(kind, len(columns), threads)
            for direction in dict.fromkeys(slot.owner for slot in slots):
                own = without_repeats(index) if direction == "both" else index
                extents[direction] = int(np.diff(own.offsets).max(initial=0)), len(own.rows)
                arrays[Slot("offsets", direction)] = own.offsets
                arrays[Slot("rows", direction)] = own.rows
            for slot in slots:
                if slot.role == "aligned":
                    arrays[slot] = aligned[columns.index(slot.detail)]
        first, last = self._cuts[EDGE][self._rank : self._rank + 2]
        row_cuts = {EDGE: self._cuts[EDGE].clip(first, last) - first}
        if self._has_ghosts:
            row_cuts[VERTEX] = self._number_of.searchsorted(self._cuts[VERTEX].astype(np.int32))
        return Share(self._rank, self._cuts, arrays, extents, row_cuts)

    def columns(self) -> dict[Any, Words]:
        """The properties and built-ins that the program reads, for the rows that are held."""
        return {
            column: (self._of_vertices if column.domain == VERTEX else self._of_edges)(column)
            for column in self._program.columns
            if column.is_given
        }

    def _as_rows(self, block: ArcBlock) -> tuple[Array, Array]:
        owners, others = (each.copy() for each in block.get())
        self._held.to_rows(owners)
        self._held.to_rows(others)
        return owners, others

    def _index(self, kind: str, aligned: int, threads: int) -> tuple[Csr, list[Array]]:
        """The lists of one listing, and its so many aligned columns in their order."""
        blocks = self._arcs[kind]
        count = sum(block.size for block in blocks) // (8 + 8 * aligned)
        check_size(count, "edges in one partition")
        # Words are copied as integers, whatever they hold. A kernel reads them as its own type.
        arrays: list[Array] = [
            np.empty(count, each) for each in [np.int32] * 2 + [np.int64] * aligned
        ]
        used, kinds = 0, [each.dtype for each in arrays]
        for block in blocks:
            for array, piece in zip(arrays, pieces := block.get(), strict=True):
                array[used : used + len(piece)] = piece.view(array.dtype)
            used, kinds = used + len(pieces[0]), [each.dtype for each in pieces]
        owners, others, *columns = (each.view(kinds[at]) for at, each in enumerate(arrays))
        self._held.to_rows(owners)
        self._held.to_rows(others)
        arcs = Arcs(owners, others, is_mutual=False, has_edges=bool(aligned))
        index = build_csr(arcs, len(self._number_of), threads)
        return index, [each[index.edges] for each in columns]

    def _of_vertices(self, column: ir.Column) -> Words:
        """Keep the held vertices' rows, from one shard of the table of vertices at a time."""
        values = self._graph.vertex_properties[column.name]
        kept, places, count = [pa.nulls(0, values.type)], np.full(len(self._number_of), -1), 0
        for shard, block in enumerate(self._graph.listed):
            self._held.to_rows(rows := block.get().copy())
            found = np.flatnonzero(rows >= 0)
            kept.append(values.shard(shard).take(arrow.column(found)))
            places[rows[found]] = np.arange(count, count := count + len(found))
        words = words_of(take_listed(pa.concat_arrays(kept), places), column.type)
        return [each.copy() for each in words]

    def _of_edges(self, column: ir.Column) -> Words:
        """The shards of edges are shared out whole, so no list is cut in two."""
        cuts, starts = self._cuts[EDGE], self._graph.edge_starts
        first, last = starts.searchsorted(cuts[self._rank : self._rank + 2])
        pieces = [EdgeShard.of(self._graph, shard).words(column) for shard in range(first, last)]
        nothing = pa.nulls(0) if isinstance(column.type, ListOf) else pa.nulls(0, pa.int64())
        pieces.append(words_of(nothing, column.type))
        return list(map(np.concatenate, zip(*pieces, strict=True)))
