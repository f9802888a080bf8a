"""Running a program on a graph: its parameters and properties in, and its table out."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.engine.base import Engine, Run
from longtail.engine.threads import resolve_engine
from longtail.errors import InputError, OptionError, whole_number
from longtail.graph.flash import ir
from longtail.graph.flash.graphs import WEIGHT, ProgramGraph, by_domain
from longtail.graph.flash.links import Slot
from longtail.graph.flash.parameters import column_of
from longtail.graph.flash.reach import Reach
from longtail.graph.flash.runtime.encoding import Dictionaries, Words, coded_leaves, to_words
from longtail.graph.flash.runtime.kernels import variants_of
from longtail.graph.flash.runtime.lanes import LARGE_GRAPH
from longtail.graph.flash.runtime.machine import MachineSetup
from longtail.graph.flash.runtime.program import Program
from longtail.graph.flash.runtime.shares import share_of, vertex_cuts
from longtail.graph.flash.targets import CompileTarget, Schema, Source, chosen_rewrites
from longtail.graph.flash.translating import translate
from longtail.graph.flash.types import EDGE, INT, TEXT, VERTEX, Type
from longtail.kernels import arrow

_MOST_PARTITIONS = 10_000


@dataclass(frozen=True)
class RunOptions:
    """How to run a program. None of it changes the result."""

    engine: Engine | None = None
    partitions: int | None = None
    rewrites: bool | Collection[str] = True
    compiled: bool | None = None

    def __post_init__(self) -> None:
        if (
            self.partitions is not None
            and whole_number("partitions", self.partitions) > _MOST_PARTITIONS
        ):
            raise OptionError(f"--partitions can be at most {_MOST_PARTITIONS:,}.")

    def target(self, graph: ProgramGraph, partitions: int) -> CompileTarget:
        """What to compile for, on this graph in so many partitions."""
        target = self.plain_target(partitions, is_unweighted=WEIGHT not in graph.properties)
        is_reordered = "degree order" in target.rewrites and graph.adjacency.is_uneven
        return target._replace(is_reordered=is_reordered)

    def plain_target(self, partitions: int, *, is_unweighted: bool) -> CompileTarget:
        """The same, for vertices that are stored in the order of their ids."""
        rewrites = chosen_rewrites(self.rewrites, is_partitioned=partitions > 1)
        return CompileTarget(
            rewrites, is_partitioned=partitions > 1, is_reordered=False, is_unweighted=is_unweighted
        )


#: The options of a caller who gives none.
USUAL = RunOptions()


def with_ghosts(source: Source, schema: Schema, target: CompileTarget) -> CompileTarget:
    """The target that gives partitions only their neighbours' rows, if a program can do with it."""
    if target.is_partitioned:
        # Looking a vertex up would need a row for each, and a partition's own are soon searched.
        ghostly = target._replace(is_reordered=True, rewrites=target.rewrites - {"look-up"})
        if translate(source, schema, ghostly).reach == Reach.NEIGHBOURS:
            return ghostly
    return target


def run_program(
    graph: ProgramGraph, source: Source, parameters: Mapping[str, Any], options: RunOptions
) -> pa.Table:
    """Compile a program and run it, and return its table with users' ids and texts."""
    with resolve_engine(options.engine).start() as run:
        partitions, schema = options.partitions or run.partitions, graph.schema(parameters)
        target = options.target(graph, partitions)
        # Only the whole graph knows which vertex a made-up id stands for.
        may_split = partitions > 1 and graph.wanted_ids is None
        program = translate(
            source, schema, with_ghosts(source, schema, target) if may_split else target
        )
        is_large = graph.adjacency.count + len(graph.snapshot.sources) > LARGE_GRAPH
        with run.compiling_ahead("graphs", partial(variants_of, program) if is_large else tuple):
            if may_split and program.reach != Reach.GRAPH:
                return _run_split(run, graph, program, parameters, partitions, options.compiled)
            inputs = ProgramInputs(graph, program, parameters)
            setups = inputs.setups(run, partitions, options.compiled)
            # A program that often returns to Python hears Ctrl-C with no thread of its own.
            runner = run.serial() if partitions == 1 and program.is_linear else run
            parts = runner.supersteps("Running", setups)
            return pa.concat_tables([inputs.decode_table(*each) for each in parts])


def _run_split(run: Run, graph: ProgramGraph, program: Program, *settings: Any) -> pa.Table:
    """Run on partitions that hold only their parts, as if the graph had been read in shards."""
    from longtail.graph.flash.partitioning.partition import split_setups
    from longtail.graph.store.sharding.graph import ShardedGraph

    used = {(column.domain, column.name) for column in program.columns if column.is_given}
    vertices, edges = by_domain({k: v for k, v in graph.properties.items() if k in used})
    snapshot = replace(graph.snapshot, vertex_properties=vertices, edge_properties=edges)
    setups = split_setups(run, ShardedGraph.of(snapshot, run.store), program, *settings)
    results = run.supersteps("Running", setups)
    parts = [block.get() for each in results for block in each.blocks]
    return pa.concat_tables([results[0].nothing, *parts])


class ProgramInputs:
    """What a compiled program needs of a graph and of its parameters.

    Args:
        known: The columns that an earlier program has filled.
        texts: The values that the dictionaries must hold besides.
    """

    def __init__(
        self,
        graph: ProgramGraph,
        program: Program,
        parameters: Mapping[str, Any],
        known: Collection[ir.Column] = (),
        texts: Collection[pa.Array] = (),
    ) -> None:
        self.graph, self.program = graph, program
        self.adjacency = graph.adjacency.reordered if program.is_reordered else graph.adjacency
        ids = graph.snapshot.ids
        constants = [each for each in program.words if isinstance(each, ir.Constant)]
        values: dict[Any, tuple[pa.Array, Type]] = {
            each: (column_of(each, parameters, ids, graph.wanted_ids), each.type)
            for each in constants
        }
        if Slot("keys") in program.slots:
            values[Slot("keys")] = ids, INT if pa.types.is_integer(ids.type) else TEXT
        columns = [each for each in program.columns if each.is_given and each not in known]
        found = {each: graph.properties.get((each.domain, each.name)) for each in columns}
        pairs = [
            *values.values(),
            *((column, each.type) for each, column in found.items() if column is not None),
        ]
        self.dictionaries = Dictionaries(
            [*texts, *(leaf for pair in pairs for leaf in coded_leaves(*pair))]
        )
        self.given = {owner: self._words(*pair) for owner, pair in values.items()}
        self.given |= {column: self._column(column, found[column]) for column in columns}

    def setups(self, run: Run, partitions: int, compiling: bool | None) -> Iterator[MachineSetup]:
        """What each partition's machine starts from. Several partitions share no arrays."""
        threads, budget = run.threads_of(partitions), run.memory_of(partitions)
        for rank in range(partitions):
            yield self.setup(rank, partitions, budget, threads, compiling)

    def setup(
        self, rank: int, partitions: int, budget: int, threads: int, compiling: bool | None
    ) -> MachineSetup:
        """What one partition starts from, if the program may reach the whole graph."""
        place = rank, vertex_cuts(self.adjacency, partitions)
        share = share_of(self.adjacency, self.program, self.given, place, threads * partitions)
        start = MachineSetup(
            self.program, share, self.adjacency.directed, self.given, budget, threads, compiling
        )
        if any(isinstance(step.node, ir.Print) for step in self.program.steps):
            start.decode = partial(self.dictionaries.decode, ids=self.graph.snapshot.ids)
        if partitions == 1:
            return replace(start, adjacency=self.adjacency)
        arrays = {slot: array.copy() for slot, array in share.arrays.items()}
        given = {owner: [each.copy() for each in words] for owner, words in self.given.items()}
        return replace(start, share=share._replace(arrays=arrays), given=given)

    def decode_table(self, codes: pa.Table | None, kinds: dict[str, Type]) -> pa.Table:
        """A returned table, with users' ids and texts in place of their codes."""
        return self.dictionaries.decode_table(codes, kinds, self.graph.snapshot.ids)

    def _words(self, column: pa.Array, kind: Type) -> Words:
        return to_words(self.dictionaries.encode(column, kind), kind)

    def _column(self, column: ir.Column, values: pa.Array | None) -> Words:
        """A property or a built-in, by row. It is kept, unless it depends on a dictionary."""
        is_end = column.domain == EDGE and column.name in ("source", "target")
        plain, adjacency = self.graph.adjacency, self.adjacency

        def make() -> Words:
            if is_end:
                words = [plain.ends[column.name == "target"].astype(np.int64)]
            elif values is not None:
                is_moved = adjacency.is_reordered and column.domain == VERTEX
                try:
                    words = self._words(
                        values.take(arrow.column(adjacency.number_of)) if is_moved else values,
                        column.type,
                    )
                except pa.ArrowInvalid as error:
                    raise InputError(
                        f"Cannot read the property {column.name!r}: {error}."
                    ) from None
            elif column.domain == EDGE:
                words = to_words(arrow.column(np.ones(len(plain.ends[0]), np.int64)), column.type)
            else:
                words = [np.empty(adjacency.count, np.int64)]
                words[0][adjacency.row_of[plain.by_degree]] = np.arange(adjacency.count)
            for each in words:
                each.flags.writeable = False
            return words

        if values is not None and coded_leaves(values[:0], column.type):
            return [each.copy() for each in make()]
        key = "column", column.domain, column.name, column.type, id(values)
        return adjacency.kept(key, lambda: (values, make()))[1]  # type: ignore[no-any-return]
