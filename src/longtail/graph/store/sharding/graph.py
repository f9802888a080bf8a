"""A graph whose data is in a run's store, in *shards*, so that no one machine has to hold it.

It is numbered as a snapshot is. A shard of edges is a range of their numbers, and a shard of ids a
range of the vertices'. What is here besides the handles is small, and travels to any worker.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine.base import Block, Store
from longtail.graph.store.inputs.numbering import check_size, take_listed
from longtail.graph.store.snapshot import GraphSnapshot, Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs, offsets_of

#: The edges in a shard of a graph that was in memory.
_SHARD_EDGES = 1 << 21
#: How many ends of edges stand for all, in sharing the vertices out.
SAMPLE_SIZE = 1 << 14


class ShardedColumn(NamedTuple):
    """A column in pieces. One that has no values, or only whole weights, is cast as it is read."""

    type: pa.DataType
    blocks: Sequence[Block[pa.Array]]
    #: Whether every value is a finite number, as a weight must be.
    is_finite: bool = False

    def shard(self, number: int) -> pa.Array:
        piece = self.blocks[number].get()
        if piece.null_count == len(piece):
            return pa.nulls(len(piece), self.type)
        return piece if piece.type == self.type else piece.cast(self.type, safe=False)

    def whole(self) -> pa.Array:
        pieces = map(self.shard, range(len(self.blocks)))
        return pa.concat_arrays([pa.nulls(0, self.type), *pieces])


class ShardedIds:
    """The vertices' ids, ascending. It acts as an array, and reads only the shards that it needs.

    Args:
        starts: The number of each shard's first vertex, and last the number of vertices.
    """

    def __init__(self, column: ShardedColumn, starts: Longs) -> None:
        self.column, self.starts, self.type = column, starts, column.type
        self._last: tuple[int, pa.Array] = -1, None

    def __reduce__(self) -> tuple[object, ...]:
        return ShardedIds, (self.column, self.starts)

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, number: int) -> pa.Scalar:
        shard = int(self.starts.searchsorted(number % len(self), "right")) - 1
        return self._shard(shard)[int(number % len(self) - self.starts[shard])]

    def take(self, numbers: pa.Array) -> pa.Array:
        """The ids of these vertices, some of which may be null."""
        values = arrow.numbers(numbers.drop_null().cast(pa.int64()), np.int64)
        if not len(values):
            return pa.nulls(len(numbers), self.type)
        shards = self.starts.searchsorted(values, "right") - 1
        order = np.argsort(shards.astype(np.uint16), kind="stable")
        bounds = offsets_of(np.bincount(shards))
        pieces = [
            self._shard(at).take(arrow.column(values[order[start:stop]] - self.starts[at]))
            for at, (start, stop) in enumerate(itertools.pairwise(bounds))
            if start < stop
        ]
        places = np.full(len(numbers), len(values))
        places[np.flatnonzero(arrow.flags(numbers.is_valid()))[order]] = np.arange(len(values))
        return pa.concat_arrays([*pieces, pa.nulls(1, self.type)]).take(arrow.column(places))

    def _shard(self, number: int) -> pa.Array:
        if (last := self._last)[0] != number:
            last = self._last = number, self.column.shard(number)
        return last[1]


@dataclass(frozen=True, eq=False)
class ShardedGraph:
    """The handles of a graph. A field that `GraphSnapshot` has too means the same."""

    ids: ShardedIds
    #: By shard of edges: the numbers of their sources and their targets, and its first edge.
    ends: Sequence[Block[tuple[Numbers, Numbers]]]
    edge_starts: Longs
    #: The ends of edges from all over the graph, ascending.
    sample: Numbers
    directed: bool
    #: By shard of the table of vertices, the vertex in each row. Their properties are in its order.
    listed: Sequence[Block[Numbers]] = ()
    vertex_properties: Mapping[str, ShardedColumn] = field(default_factory=dict)
    edge_properties: Mapping[str, ShardedColumn] = field(default_factory=dict)
    weight_name: str | None = None
    #: What keeps the store in being, once the run that filled it has ended.
    lease: object = None

    @classmethod
    def of(cls, graph: GraphSnapshot, store: Store) -> "ShardedGraph":
        """Cut up a graph that is in memory."""
        count = len(graph.sources)
        starts = np.append(np.arange(0, count, _SHARD_EDGES), count)
        ranges = list(map(slice, starts[:-1].tolist(), starts[1:].tolist()))

        def column(values: pa.Array, pieces: Sequence[slice] = (slice(None),)) -> ShardedColumn:
            return ShardedColumn(values.type, [store.share(values[each]) for each in pieces])

        step = 2 * count // SAMPLE_SIZE + 1
        vertices = [np.arange(len(graph.ids), dtype=np.int32)] if graph.vertex_properties else []
        return cls(
            ShardedIds(column(graph.ids), np.array([0, len(graph.ids)])),
            [store.share((graph.sources[each], graph.targets[each])) for each in ranges],
            starts,
            np.sort(np.append(graph.sources[::step], graph.targets[::step])),
            graph.directed,
            list(map(store.share, vertices)),
            {name: column(each) for name, each in graph.vertex_properties.items()},
            {name: column(each, ranges) for name, each in graph.edge_properties.items()},
        )

    @property
    def edge_count(self) -> int:
        return int(self.edge_starts[-1])

    def gather(self) -> GraphSnapshot:
        """Bring the whole graph into this process."""
        check_size(self.edge_count, "edges on one machine")
        sources, targets = ends = np.empty((2, self.edge_count), np.int32)
        for shard, block in enumerate(self.ends):
            ends[:, self.edge_starts[shard] : self.edge_starts[shard + 1]] = block.get()
        rows = np.full(len(self.ids), -1)
        listed = np.concatenate([sources[:0], *(each.get() for each in self.listed)])
        rows[listed] = np.arange(len(listed))
        # The weights may have two names, and are then read once.
        distinct = {id(each): each for each in self.edge_properties.values()}
        columns = {key: each.whole() for key, each in distinct.items()}
        return GraphSnapshot(
            self.ids.column.whole(),
            sources,
            targets,
            self.directed,
            {key: take_listed(each.whole(), rows) for key, each in self.vertex_properties.items()},
            {key: columns[id(each)] for key, each in self.edge_properties.items()},
            self.weight_name,
        )
