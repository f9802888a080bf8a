"""Numbering the vertices of sharded tables in the order of their ids, by a distributed sort.

1. A sample of the ids gives *splitters*, which cut them into ranges.
2. Each shard numbers its own ids, and sends the distinct ones to their ranges.
3. Each range merges what it was sent, and answers with the place of each id.
4. Each shard, knowing where the ranges start, turns its own numbers into the graph's.
"""

import bisect
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.engine.base import Block, Run, Store, TaskQueue
from longtail.engine.exchange import (
    Received,
    Shuffled,
    gather_records,
    gather_rows,
    scatter_records,
    scatter_rows,
)
from longtail.engine.mapreduce import MapOutput, partition_count
from longtail.engine.threads import Threads
from longtail.graph.store.inputs import text_columns
from longtail.graph.store.inputs.columns import plain
from longtail.graph.store.inputs.numbering import (
    check_id_types,
    check_size,
    number_vertices,
    rows_of_listed,
)
from longtail.graph.store.sharding.graph import SAMPLE_SIZE, ShardedColumn, ShardedGraph, ShardedIds
from longtail.graph.store.sharding.reader import ShardedTable
from longtail.graph.store.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs, offsets_of

_STEP = "Numbering vertices"
#: Merging a range takes so many times the bytes of its ids, and ideally takes this much.
_COPIES, _IDEAL_BYTES = 3, 64 << 20


class _Unnumbered(NamedTuple):
    """A shard's ids, and if it is of the table of vertices, that table's name."""

    ids: Block[list[list[pa.Array]]]
    listed_in: str | None


class _Numbered(NamedTuple):
    """A shard's columns as places among its own distinct ids, and those ids by range."""

    numbers: Block[list[Numbers]]
    sent: MapOutput


class _Range(NamedTuple):
    """The distinct ids of a range, and by shard the places of those that it sent."""

    ids: Block[pa.Array]
    size: int
    places: MapOutput
    #: The few ids by which `check_spellings` can judge all.
    telling: pa.Array


def number_shards(run: Run, edges: ShardedTable, vertices: ShardedTable | None) -> ShardedGraph:
    """Make an undirected graph of the tables, whose shards of ids are used up."""
    tables = [edges] if vertices is None else [edges, vertices]
    sample = _sample(edges, vertices)
    size = sum(shard.ids.size for table in tables for shard in table.shards)
    count = partition_count(run, _COPIES * size, _IDEAL_BYTES)
    splitters = sample.take(arrow.column(np.arange(1, count) * len(sample) // count)).unique()
    name = vertices.head.name if vertices else None
    starts, listed = offsets_of(np.array([each.size for each in edges.shards])), len(edges.shards)
    shards = [_Unnumbered(shard.ids, None) for shard in edges.shards]
    shards += [_Unnumbered(shard.ids, name) for shard in (vertices.shards if vertices else ())]
    for table in tables:
        table.shards.clear()
    number = partial(_number_shard, run.store, splitters)
    numbered = list(run.stream(_STEP, number, TaskQueue(shards)))
    sent = Shuffled([each.sent for each in numbered], len(splitters) + 1)
    numbers = [each.numbers for each in numbered]
    del numbered
    merge = partial(_merge_range, run.store, _as_rows(sample[:0]), listed, name)
    ranges = list(run.stream(_STEP, merge, sent.partitions()))
    del sent
    firsts = offsets_of(np.array([each.size for each in ranges]))
    check_size(int(firsts[-1]), "vertices")
    if any(table.head.is_text for table in tables):
        text_columns.check_spellings(pa.concat_arrays([each.telling for each in ranges]))
    answers = Shuffled([each.places for each in ranges], len(numbers))
    step = 2 * int(starts[-1]) // SAMPLE_SIZE + 1
    renumber = partial(_renumber, run.store, firsts, step)
    tasks = zip(TaskQueue(numbers), answers.partitions(), strict=True)
    blocks, samples = zip(*run.stream(_STEP, renumber, tasks), strict=True)
    return ShardedGraph(
        ShardedIds(ShardedColumn(sample.type, [each.ids for each in ranges]), firsts),
        blocks[:listed],
        starts,
        np.sort(np.concatenate(samples[:listed])),
        directed=False,
        listed=blocks[listed:],
        vertex_properties=vertices.properties if vertices else {},
        edge_properties=edges.properties,
    )


def _sample(edges: ShardedTable, vertices: ShardedTable | None) -> pa.Array:
    """Some of the ids, ascending, in the type that all will have."""
    sides = (edges, 0), (edges, 1), (vertices or edges._replace(shards=[]), 0)
    chunks = [[c for shard in table.shards for c in shard.sample[at]] for table, at in sides]
    columns = text_columns.unify_ids(chunks, [table.head.is_text for table, _ in sides])
    kind = check_id_types(*columns)
    return pa.concat_arrays([plain(each.cast(kind)) for each in columns]).sort()


def _number_shard(store: Store, splitters: pa.Array, shard: _Unnumbered) -> _Numbered:
    kind, nothing = splitters.type, splitters[:0]
    columns = [
        plain(pa.chunked_array([chunk.cast(kind) for chunk in chunks], kind))
        for chunks in shard.ids.get()
    ]
    others = columns[1] if shard.listed_in is None else nothing
    ids, numbers = number_vertices(columns[0], others, nothing, Threads(1))
    if shard.listed_in is not None:
        rows_of_listed(shard.listed_in, columns[0], numbers[0], len(ids))
    # Python orders texts by their code points, as Arrow does by their bytes.
    cuts = [bisect.bisect_left(ids, each, key=_value) for each in splitters.to_pylist()]
    sent = scatter_rows(store, _as_rows(ids.cast(kind)), np.array([0, *cuts, len(ids)]))
    return _Numbered(store.put(numbers[: len(columns)]), sent)


def _as_rows(ids: pa.Array) -> pa.RecordBatch:
    return pa.record_batch([ids], ["id"])


def _value(scalar: pa.Scalar) -> Any:
    return scalar.as_py()


def _merge_range(
    store: Store, head: pa.RecordBatch, first_listed: int, name: str | None, sent: Received
) -> _Range:
    """The shards from `first_listed` on are of the table of vertices, which has this `name`."""
    every, nothing = gather_rows(sent.share, head).column(0), head.column(0)
    ends, listed = every[: sent.starts[first_listed]], every[sent.starts[first_listed] :]
    ids, (of_ends, _, of_listed) = number_vertices(ends, nothing, listed, Threads(1))
    ids = ids.cast(nothing.type)
    rows_of_listed(name or "", listed, of_listed, len(ids))
    places = scatter_records(store, np.append(of_ends, of_listed), sent.starts)
    telling = text_columns.telling_spellings(ids)
    return _Range(store.put(ids), len(ids), places, telling)


def _renumber(
    store: Store, firsts: Longs, step: int, shard: tuple[Block[list[Numbers]], Received]
) -> tuple[Block[Any], Numbers]:
    """Store a shard's ends, or its listed vertices. Return the block, and every `step`-th."""
    own, answered = shard
    places = gather_records(answered.share, np.int32)
    table = arrow.column(places + firsts[:-1].astype(np.int32).repeat(np.diff(answered.starts)))
    columns = [
        arrow.numbers(pc.take(table, arrow.column(each), boundscheck=False), np.int32)
        for each in own.get()
    ]
    sample = np.concatenate([each[::step] for each in columns])
    return store.put(tuple(columns) if len(columns) > 1 else columns[0]), sample
