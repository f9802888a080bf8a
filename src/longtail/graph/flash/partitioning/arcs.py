"""Dealing a shard's edges to the partitions whose vertices list them.

An *arc* is an edge as one of its ends, its owner, sees it. Arcs keep the order of their edges.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine.base import Block, Store
from longtail.graph.flash import ir
from longtail.graph.flash.runtime.encoding import Dictionaries, Words, to_words
from longtail.graph.flash.runtime.program import Program
from longtail.graph.flash.runtime.shares import INDEXED
from longtail.graph.flash.types import Type
from longtail.graph.store.csr import LARGE
from longtail.graph.store.owners import owner_of
from longtail.graph.store.sharding.graph import ShardedGraph
from longtail.graph.store.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs
from longtail.kernels.routines import call, routine

#: Arcs as their owners, their other ends, and a value of each aligned column.
ArcBlock = Block[tuple[Array, ...]]


class EdgeShard(NamedTuple):
    """A range of edges: the block of their ends, and those of the properties that are read."""

    ends: Block[tuple[Numbers, Numbers]]
    properties: Mapping[str, Block[pa.Array]]

    @classmethod
    def of(cls, graph: ShardedGraph, number: int) -> "EdgeShard":
        properties = {name: each.blocks[number] for name, each in graph.edge_properties.items()}
        return cls(graph.ends[number], properties)

    def words(self, column: ir.Column) -> Words:
        """A property or a built-in of each edge."""
        if column.name in ("source", "target"):
            return [self.ends.get()[column.name == "target"].astype(np.int64)]
        if column.name in self.properties:
            return words_of(self.properties[column.name].get(), column.type)
        return words_of(arrow.column(np.ones(len(self.ends.get()[0]), np.int64)), column.type)


def words_of(values: pa.Array, kind: Type) -> Words:
    """A property that needs no dictionary, as kernels see it."""
    return to_words(Dictionaries([]).encode(values, kind), kind)


def listing(direction: str, *, directed: bool) -> str:
    """The arcs from which an index is built: `out`, `in`, or `any` for those of both ends."""
    return direction if directed and direction != "both" else "any"


def wanted_arcs(program: Program, *, directed: bool) -> dict[str, list[ir.Column]]:
    """Each `listing` that a program needs, with the columns that it reads in that order."""
    # Union-find needs each edge only once, in either partition.
    is_united = any(isinstance(step.node, ir.Roots) for step in program.steps)
    wanted: dict[str, list[ir.Column]] = {"once": []} if is_united else {}
    for slot in program.slots:
        if slot.role in INDEXED:
            columns = wanted.setdefault(listing(slot.owner, directed=directed), [])
            columns += (
                [slot.detail] if slot.role == "aligned" and slot.detail not in columns else []
            )
    return wanted


def deal(
    store: Store, cuts: Longs, wanted: Mapping[str, Sequence[ir.Column]], shard: EdgeShard
) -> dict[str, list[ArcBlock]]:
    """For each wanted listing, store a block of arcs for each partition."""
    dealt, (sources, targets) = {}, shard.ends.get()
    for kind, columns in wanted.items():
        ends = (targets, sources) if kind == "in" else (sources, targets)
        cursors, nothing = np.zeros(len(cuts) - 1, np.int64), np.empty(0, np.int32)
        common = len(sources) > LARGE, *ends, kind == "any", cuts, cursors
        call(_scatter, *common, nothing, nothing, nothing)
        total, stops = int(cursors.sum()), cursors.cumsum()
        cursors[:] = stops - cursors
        arcs: list[Array] = [arrow.empty(total, np.int32) for _ in ends]
        edges = arrow.empty(total if columns else 0, np.int32)
        call(_scatter, *common, *arcs, edges)
        arcs += [shard.words(column)[0][edges] for column in columns]
        pieces = zip(*(np.split(each, stops[:-1]) for each in arcs), strict=True)
        dealt[kind] = list(map(store.put, pieces))
    return dealt


@routine
def _scatter(
    owners: Numbers,
    others: Numbers,
    is_mutual: bool,
    cuts: Longs,
    cursors: Longs,
    new_owners: Numbers,
    new_others: Numbers,
    edges: Numbers,
) -> None:
    """Append each arc at the cursor of its owner's partition. With no room, only count them."""
    for edge in range(len(owners)):
        owner, other = owners[edge], others[edge]
        for _ in range(2 if is_mutual and owner != other else 1):
            rank = owner_of(cuts, owner)
            place = cursors[rank]
            cursors[rank] = place + 1
            if len(new_owners):
                new_owners[place], new_others[place] = owner, other
            if len(edges):
                edges[place] = edge
            owner, other = other, owner
