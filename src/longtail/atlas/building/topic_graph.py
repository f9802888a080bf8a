"""The graph of topics in shards, which tasks write, and `topics.flash` on its partitions."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.atlas.building.joining import Edges
from longtail.engine.base import Block, Run, Store
from longtail.engine.mapreduce import partition_count
from longtail.engine.threads import Threads
from longtail.graph.flash.distributed import run_partitions
from longtail.graph.flash.running import RunOptions
from longtail.graph.flash.translating import OwnProgram
from longtail.graph.store.sharding.graph import SAMPLE_SIZE, ShardedColumn, ShardedGraph, ShardedIds
from longtail.graph.store.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, offsets_of

STEP = "Topics"
_PARAMETERS = {"seed": 0, "resolution": 1.5, "rounds": 20}
#: A partition with fewer bytes of edges would spend longer on its messages than on its vertices.
_IDEAL_PARTITION = 32 << 20


class _Shard(NamedTuple):
    """A block of edges as a `ShardedGraph` holds it, their number, and a sample of their ends."""

    ends: Block[tuple[Numbers, Numbers]]
    weights: Block[pa.Array]
    size: int
    sample: Numbers


def find_communities(
    run: Run, edges: Sequence[Block[Edges]], has_edge: Flags
) -> Sequence[Block[pa.Table]]:
    """Rows of an item and the label of its community, for each item that `has_edge`."""
    size = sum(block.size for block in edges)
    partitions = min(run.partitions, partition_count(run, size, _IDEAL_PARTITION))
    program = OwnProgram(Path(__file__).with_name("topics.flash").read_text("utf-8"))
    graph, options = _as_graph(run, edges, has_edge), RunOptions(partitions=partitions)
    results = run_partitions(run, graph, program, _PARAMETERS, options)
    return [block for each in results for block in each.blocks]


def run_on_one_edge() -> None:
    """Show which program a build runs, to whoever compiles it beforehand."""
    with Threads().start() as run:
        edge = run.store.put(Edges(*np.array([[0], [1], [1]])))
        find_communities(run, [edge], np.ones(2, np.bool_))


def _as_graph(run: Run, edges: Sequence[Block[Edges]], has_edge: Flags) -> ShardedGraph:
    """Only items with an edge are vertices. In most logs they are a small part of all."""
    numbers = run.store.share(np.cumsum(has_edge, dtype=np.int32) - 1)
    items = arrow.column(np.flatnonzero(has_edge))
    shards = run.map(
        STEP, partial(_shard, run.store, numbers, len(items) // SAMPLE_SIZE + 1), edges
    )
    weights = ShardedColumn(pa.int64(), [each.weights for each in shards], is_finite=True)
    return ShardedGraph(
        ShardedIds(ShardedColumn(items.type, [run.store.share(items)]), np.array([0, len(items)])),
        [each.ends for each in shards],
        offsets_of(np.array([each.size for each in shards])),
        np.sort(np.concatenate([each.sample for each in shards])),
        directed=False,
        edge_properties={"weight": weights},
    )


def _shard(store: Store, numbers: Block[Numbers], step: int, block: Block[Edges]) -> _Shard:
    edges = block.get()
    sources, targets = numbers.get()[edges.sources], numbers.get()[edges.targets]
    ends, weights = store.put((sources, targets)), store.put(arrow.column(edges.weights))
    return _Shard(ends, weights, len(sources), np.append(sources[::step], targets[::step]))
