"""The FLASH program that follows a segment's hops from each of a set of vertices, the seeds.

The program depends only on the pattern's shape. Properties and values come in under made-up names,
so another label, key or value compiles nothing, and nothing that a user wrote gets into it.
"""

from typing import Any

import numpy as np

from longtail.engine import on_demand
from longtail.graph.diagnostics import Syntax
from longtail.graph.flash.graphs import ProgramGraph
from longtail.graph.flash.resident import ResidentProgram
from longtail.graph.flash.syntax import (
    OwnTree,
    assign,
    binary,
    call,
    comprehension,
    generator,
    member,
    node,
)
from longtail.graph.query.access.view import Topology
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.match.formulas import constant_of
from longtail.graph.query.match.loops import Segment, SegmentLoops
from longtail.graph.query.match.planner import OPPOSITE
from longtail.graph.store.csr import Csr
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels.arrays import Longs


class SegmentProgram:
    """A segment's program, which returns a list of tuples.

    A tuple has the seed unless the program `is_merged` over all seeds, then the segment's outputs,
    and last, if it `is_counted`, the number of matches that the tuple stands for.
    """

    def __init__(self, segment: Segment, topology: Topology) -> None:
        self.segment, self._topology = segment, topology
        self.loops = SegmentLoops(segment, topology)
        self.is_merged = segment.mode in ("push", "total")
        self.is_counted = self.loops.multiplicity is not None or segment.mode != "list"
        self.is_counted &= not (segment.is_set and segment.mode == "push")
        #: If it only lists one hop's edges, the direction of the index that has them, and that.
        self._listed: str | None = None
        self._index: Csr | None = None
        (walk, tests), *later = segment.walks
        if not (later or tests or self.is_counted or self.is_merged or walk.end == segment.seed):
            one_way = walk.direction if walk.direction in OPPOSITE else None
            self._listed = one_way if self.loops.directed else "out"
        #: The loaded programs, by whether they take seeds, and whether weights.
        self._residents: dict[tuple[bool, bool], ResidentProgram] = {}

    def read_off(self, seeds: Longs, context: QueryContext) -> list[Longs] | None:
        """The fields that `run` would give, if they are just one seed's list in an index.

        A query often starts so, and slicing the index takes far less than starting a program.
        """
        options = context.options
        is_asked_for = options.compiled is not None or options.partitions is not None
        if len(seeds) != 1 or self._listed is None or is_asked_for:
            return None
        outputs, edges, seed = self.segment.outputs, self.loops.edges, seeds.item()
        if self._index is None:
            on_demand.start(context.run)
            adjacency = self._topology.adjacency(directed=self.loops.directed)
            has_edges = not edges.isdisjoint(outputs)
            self._index = adjacency.index(self._listed, has_edges, context.run.workers)
        offsets, ends, numbers = self._index
        start, stop = offsets.item(seed), offsets.item(seed + 1)
        fields = [seeds.repeat(stop - start)]
        for name in outputs:
            fields.append((numbers if name in edges else ends)[start:stop].astype(np.int64))
        return fields

    def run(self, seeds: Longs, weights: Longs | None, context: QueryContext) -> Longs:
        """Run from distinct seeds. Return a `(fields, tuples)` array, with tuples in any order."""
        topology, loops, given = self._topology, self.loops, dict[str, Any]()
        if len(seeds) < topology.count or weights is not None:
            given = {"seeds": seeds} if weights is None else {"seeds": seeds, "weights": weights}
        if (form := (bool(given), weights is not None)) not in self._residents:
            on_demand.start(context.run)
            snapshot = GraphSnapshot(topology.numbers, *topology.ends, loops.directed)
            adjacency = topology.adjacency(directed=loops.directed)
            graph = ProgramGraph(snapshot, adjacency, loops.properties)
            tree = self.tree(has_seeds=bool(given), has_weights=weights is not None)
            self._residents[form] = ResidentProgram(graph, tree)
        for low, high, test in loops.tests:
            given[low], given[high] = context.ranges[test]
        given |= {
            k: float(constant_of(each, context.parameters)) for k, each in loops.numbers.items()
        }
        # A bound on the edges visited: each loop multiplies by the greatest degree at most, but
        # all seeds' first hops, or one seed's first two, see each edge only once.
        degree, edges = float(topology.max_degree), len(topology.ends[0])
        hops = max(loops.depth, 1)
        work = min(len(seeds) * degree, edges) * degree ** (hops - 1)
        work = min(work, len(seeds) * edges * degree ** max(hops - 2, 0))
        width = len(self.segment.outputs) + self.is_counted + (not self.is_merged)
        return self._residents[form].run(given, (work, width), context.run, context.options)

    def tree(self, *, has_seeds: bool, has_weights: bool) -> Syntax:
        """The program's syntax tree.

        A = set(vertex_at(i) for i in seeds);    // or without seeds, A = V;
        for (i in range(size(seeds))) vertex_at(seeds[i]).w = weights[i];    // with weights
        return ...;
        """
        start: Syntax = "V"
        if has_seeds:
            start = call("set", comprehension(call("vertex_at", "i"), [generator("i", "seeds")]))
        statements = [assign("A", start)]
        if has_weights:
            seed = call("vertex_at", node("element", "seeds", "i"))
            body = node("body", assign(member(seed, "w"), node("element", "weights", "i")))
            indexes = generator("i", call("range", call("size", "seeds")))
            statements.append(node("for", indexes, body))
        statements.append(node("return", self._result(has_weights=has_weights)))
        return OwnTree("program", statements)

    def _result(self, *, has_weights: bool) -> Syntax:
        """What the program returns. Below, `x` is an output and `n` the loops' multiplicity."""
        mode, clauses, count = self.segment.mode, self.loops.clauses, self.loops.multiplicity
        outputs = [self.loops.names[name] for name in self.segment.outputs]
        if mode == "total":  # [A.sum(w * sum(n for ...))]
            total = call("sum", comprehension(count or 1, clauses))
            total = binary("w", "*", total) if has_weights else total
            return node("list", call(member("A", "sum"), total))
        if mode == "list":  # A.list([(id, x, n) for ...])
            fields = ["id", *outputs, count] if count else ["id", *outputs]
            item = node("tuple", *fields) if fields[1:] else "id"
            return call(member("A", "list"), comprehension(item, clauses))
        if mode == "tally":  # A.list([(id, v, m) for (v, m) in tally((x, n) for ...)])
            tally = call("tally", comprehension(node("tuple", outputs[0], count or 1), clauses))
            tuples = comprehension(node("tuple", "id", "v", "m"), [generator(["v", "m"], tally)])
            return call(member("A", "list"), tuples)
        route = comprehension(node("tuple", outputs[0], count) if count else outputs[0], clauses)
        if self.segment.is_set:  # A.push([x for ...]).list(id)
            return call(member(call(member("A", "push"), route), "list"), "id")
        # A.push([(x, n) for ...], w * it.1, m = sum(bag)).list((id, m))
        sent = member("it", "1") if count else 1
        if has_weights:
            sent = binary("w", "*", sent) if count else "w"
        targets = call(member("A", "push"), route, sent, assign("m", call("sum", "bag")))
        return call(member(targets, "list"), node("tuple", "id", "m"))
