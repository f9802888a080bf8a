"""A partition that builds itself from the store, runs a program, and stores its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine.base import Block, Finished, Run, Store
from longtail.engine.memory import release_unused
from longtail.graph.flash import ir
from longtail.graph.flash.parameters import column_of
from longtail.graph.flash.partitioning import arcs
from longtail.graph.flash.partitioning.cuts import vertex_cuts
from longtail.graph.flash.partitioning.loading import ShareLoader
from longtail.graph.flash.runtime.encoding import Dictionaries, coded_leaves, to_words
from longtail.graph.flash.runtime.machine import Machine, MachineSetup
from longtail.graph.flash.runtime.program import Program
from longtail.graph.flash.runtime.shares import Ghosts
from longtail.graph.flash.types import EDGE, VERTEX
from longtail.graph.store.sharding.graph import ShardedGraph

#: The rows of a result that are given their ids and stored at once.
_BLOCK_ROWS = 1 << 20


class Resources(NamedTuple):
    """What a partition may use, and whether it compiles every kernel, none, or those that pay."""

    store: Store
    budget: int
    threads: int
    compiling: bool | None

    @classmethod
    def of(cls, run: Run, partitions: int, compiling: bool | None) -> "Resources":
        return cls(run.store, run.memory_of(partitions), run.threads_of(partitions), compiling)


class StoredResult(NamedTuple):
    """A partition's part of the result. `nothing` has its columns, and no rows."""

    nothing: pa.Table
    blocks: list[Block[pa.Table]]


class StoringPartition:
    """A machine whose result goes to the store, with users' ids and texts.

    If it has ghosts, its first superstep tells their owners which they are.
    """

    def __init__(self, machine: Machine, dictionaries: Dictionaries, ids: Any, store: Store):
        self._machine, self._dictionaries = machine, dictionaries
        self._ids, self._store = ids, store

    def interrupt(self) -> None:
        self._machine.interrupt()

    def advance(self, received: list[Any]) -> list[Any] | Finished:
        state = self._machine.state
        if VERTEX in state.share.row_cuts and not state.share.ghosts:
            share = state.share
            if not received:
                cuts = share.cuts_here(VERTEX)
                asked = list(map(Ghosts, np.split(state.number_of, cuts[1:-1]), cuts.tolist()))
                asked[share.rank] = Ghosts(state.number_of[:0], 0)
                return asked
            shift = share.shift_of(VERTEX)
            ghosts = [Ghosts(numbers - shift, first) for numbers, first in received]
            state.share, received = share._replace(ghosts=ghosts), []
        sent = self._machine.advance(received)
        return Finished(self._stored(*sent.result)) if isinstance(sent, Finished) else sent

    def _stored(self, codes: pa.Table | None, kinds: dict[str, Any]) -> StoredResult:
        def rows(start: int, stop: int) -> pa.Table:
            some = None if codes is None else codes[start:stop]
            return self._dictionaries.decode_table(some, kinds, self._ids, first=start)

        starts = range(0, 0 if codes is None else len(codes), _BLOCK_ROWS)
        blocks = [self._store.put(rows(start, start + _BLOCK_ROWS)) for start in starts]
        return StoredResult(rows(0, 0), blocks)


@dataclass
class SplitSetup:
    """What a partition starts from: only handles. Calling it reads them."""

    graph: ShardedGraph
    program: Program
    parameters: Mapping[str, Any]
    resources: Resources
    rank: int
    cuts: dict[Any, Any]
    arcs: dict[str, list[arcs.ArcBlock]]

    def __call__(self) -> StoringPartition:
        graph, program, (store, budget, threads, compiling) = (
            self.graph,
            self.program,
            self.resources,
        )
        constants = {
            each: column_of(each, self.parameters, graph.ids, wanted_ids=None)
            for each in program.words
            if isinstance(each, ir.Constant)
        }
        dictionaries = Dictionaries(
            leaf for each, value in constants.items() for leaf in coded_leaves(value, each.type)
        )
        loader = ShareLoader(graph, program, self.rank, self.cuts, self.arcs)
        share, given = loader.share(threads), loader.columns()
        for each, value in constants.items():
            given[each] = to_words(dictionaries.encode(value, each.type), each.type)
        if graph.edge_count > _BLOCK_ROWS:
            release_unused()
        machine = MachineSetup(program, share, graph.directed, given, budget, threads, compiling)()
        return StoringPartition(machine, dictionaries, graph.ids, store)


def split_setups(
    run: Run,
    graph: ShardedGraph,
    program: Program,
    parameters: Mapping[str, Any],
    partitions: int,
    compiling: bool | None,
) -> list[SplitSetup]:
    """Deal the edges, and return what each partition starts from.

    The caller keeps the list until the program ends, since that is what keeps the blocks.
    """
    shards = np.linspace(0, len(graph.ends), partitions + 1).round().astype(np.int64)
    cuts = {VERTEX: vertex_cuts(graph, partitions), EDGE: graph.edge_starts[shards]}
    wanted = arcs.wanted_arcs(program, directed=graph.directed)
    tasks = [arcs.EdgeShard.of(graph, shard) for shard in range(len(graph.ends) if wanted else 0)]
    dealt = run.map("Partitioning", partial(arcs.deal, run.store, cuts[VERTEX], wanted), tasks)
    resources = Resources.of(run, partitions, compiling)
    owned = (
        {kind: [blocks[kind][rank] for blocks in dealt] for kind in wanted}
        for rank in range(partitions)
    )
    return [
        SplitSetup(graph, program, parameters, resources, rank, cuts, own)
        for rank, own in enumerate(owned)
    ]
