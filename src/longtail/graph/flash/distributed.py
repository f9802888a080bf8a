"""Running a program on a sharded graph. The driver holds neither its edges nor its result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from longtail.engine.base import Block, Run
from longtail.engine.listing import list_rows, start_run
from longtail.engine.threads import resolve_engine
from longtail.graph.flash.graphs import (
    WEIGHT,
    ProgramGraph,
    by_domain,
    chosen_properties,
    schema_of,
)
from longtail.graph.flash.partitioning.cuts import check_room
from longtail.graph.flash.partitioning.partition import (
    Resources,
    StoredResult,
    StoringPartition,
    split_setups,
)
from longtail.graph.flash.reach import Reach
from longtail.graph.flash.running import ProgramInputs, RunOptions, with_ghosts
from longtail.graph.flash.runtime.kernels import variants_of
from longtail.graph.flash.runtime.lanes import LARGE_GRAPH
from longtail.graph.flash.runtime.program import Program
from longtail.graph.flash.targets import Key, Source
from longtail.graph.flash.translating import translate
from longtail.graph.flash.types import EDGE, VERTEX
from longtail.graph.store.sharding.graph import ShardedColumn, ShardedGraph
from longtail.tables.writing.destination import Batches, Destination, batches_of


def viewed(graph: ShardedGraph, wanted: Mapping[Key, str | None]) -> ShardedGraph:
    """As `ProgramGraph.viewed`."""
    chosen = chosen_properties(_properties(graph), wanted, lambda column: column.is_finite)
    vertices, edges = by_domain(chosen)
    return replace(graph, vertex_properties=vertices, edge_properties=edges, weight_name=None)


def run_sharded(
    graph: ShardedGraph,
    source: Source,
    parameters: Mapping[str, Any],
    options: RunOptions,
    destination: Destination,
) -> Batches:
    """Yield a program's result, or the files to which the workers wrote it."""
    with start_run(resolve_engine(options.engine), destination, job="graphs") as run:
        results = run_partitions(run, graph, source, parameters, options)
        blocks = [block for each in results for block in each.blocks]
        yield from list_rows(run, destination, next(batches_of(results[0].nothing)), _rows, blocks)


def run_partitions(
    run: Run,
    graph: ShardedGraph,
    source: Source,
    parameters: Mapping[str, Any],
    options: RunOptions,
) -> list[StoredResult]:
    """Run a program within a job that has started, and leave its result in the store."""
    properties = _properties(graph)
    schema = schema_of(graph.directed, graph.ids.type, properties, parameters)
    partitions = options.partitions or run.partitions
    target = options.plain_target(partitions, is_unweighted=WEIGHT not in properties)
    program = translate(source, schema, with_ghosts(source, schema, target))
    is_split = partitions > 1 and program.reach != Reach.GRAPH
    if run.is_remote:  # On one machine a graph is outside the budget.
        check_room(run, graph, program, is_split=is_split)
    setups: Sequence[Callable[[], StoringPartition]]
    if is_split:
        setups = split_setups(run, graph, program, parameters, partitions, options.compiled)
    else:
        common = graph, program, parameters, Resources.of(run, partitions, options.compiled)
        setups = [_WholeSetup(*common, rank, partitions) for rank in range(partitions)]
    is_large = len(graph.ids) + graph.edge_count > LARGE_GRAPH
    with run.compiling_ahead("graphs", partial(variants_of, program) if is_large else tuple):
        return run.supersteps("Running", setups)


@dataclass
class _WholeSetup:
    """What starts a partition that needs the whole graph, which it gathers on its own node."""

    graph: ShardedGraph
    program: Program
    parameters: Mapping[str, Any]
    resources: Resources
    rank: int
    partitions: int

    def __call__(self) -> StoringPartition:
        graph, (store, budget, threads, compiling) = self.graph.gather(), self.resources
        inputs = ProgramInputs(ProgramGraph.of(graph), self.program, self.parameters)
        setup = inputs.setup(self.rank, self.partitions, budget, threads, compiling)
        return StoringPartition(setup(), inputs.dictionaries, graph.ids, store)


def _properties(graph: ShardedGraph) -> dict[Key, ShardedColumn]:
    named = (VERTEX, graph.vertex_properties), (EDGE, graph.edge_properties)
    return {(domain, name): each for domain, some in named for name, each in some.items()}


def _rows(block: Block[pa.Table]) -> list[pa.RecordBatch]:
    return block.get().to_batches()  # type: ignore[no-any-return]
