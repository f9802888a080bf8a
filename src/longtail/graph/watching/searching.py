"""The window as kernels see it, and the programs that search it from each new edge."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from longtail.engine.base import Run
from longtail.graph.flash.growing import GrowingGraph, GrowingProgram
from longtail.graph.flash.targets import Key
from longtail.graph.flash.types import EDGE, VERTEX
from longtail.graph.query.match.formulas import constant_of
from longtail.graph.query.match.planner import Walk
from longtail.graph.query.plan import Hop
from longtail.graph.query.values.objects import Edge, Vertex
from longtail.graph.store.blocks import by_region
from longtail.graph.store.queues import NeighbourQueues
from longtail.graph.store.snapshot import Numbers
from longtail.graph.watching.anchors import OLDEST, Anchor, Route, anchors_of, is_undirected
from longtail.graph.watching.keys import FLAGS, ORDER, Keys
from longtail.graph.watching.query import Candidates
from longtail.graph.watching.unrolling import Variant
from longtail.kernels.arrays import Array, Flags, Longs

#: The most new edges that are searched from at once, and the bytes of the budget for each.
_MOST_NEW, _BUDGET_OF_A_NEW = 1 << 18, 1 << 11
#: The new edges from which the work around the programs is shared among threads.
_WORTH_THREADS = 1 << 13


class _Search(NamedTuple):
    """An anchor, with the program for each of its routes."""

    anchor: Anchor
    programs: list[GrowingProgram]


class Searcher:
    """Keeps the queues of neighbours, and finds the matches that may end with each new edge.

    Args:
        vertices: A bound on the vertices' numbers.
        ascending: As for `anchors_of`.
        compiled: As for `GrowingProgram`.

    Attributes:
        queues: The window's edges, with their keys.
        most_new: The most edges that can be added at once.
        ascending: The property that the programs take to ascend, if any.
        vertex_keys: By name, each key of the vertices, which the caller fills.
    """

    def __init__(
        self,
        variants: Sequence[Variant],
        keys: Keys,
        run: Run,
        *,
        vertices: int,
        ascending: str | None,
        compiled: bool | None,
    ) -> None:
        self._variants, self._keys, self._run, self._compiled = variants, keys, run, compiled
        self._serial = run.serial()
        for variant in variants:
            keys.constraints(variant)  # This gathers the keys that they read.
        self._bits = list(map(keys.bits, variants))
        kinds = {
            domain: {each.name: np.dtype(float) for each in keys.numbers[domain]}
            | ({FLAGS: np.dtype(np.int64)} if keys.flags[domain] else {})
            for domain in (Vertex, Edge)
        }
        self._kinds = {ORDER: np.dtype(np.int64), **kinds[Edge]}
        walking = (each for each in variants if len(each.hops) > 1)
        directions = {way for each in walking for way in _directions(each).values()}
        self.queues = NeighbourQueues(sorted(directions), vertices, len(self._kinds), run.memory)
        self.vertex_keys: dict[str, Any] = {
            name: np.zeros(vertices, kind) for name, kind in kinds[Vertex].items()
        }
        # The new edges. If a hop has no direction, they are followed by the same turned round.
        self._is_doubled = any(hop.direction != "out" for e in variants for hop in e.hops)
        own = self._kinds | dict.fromkeys(("source", "target", OLDEST), np.dtype(np.int64))
        self.most_new = min(run.memory // _BUDGET_OF_A_NEW + 1, _MOST_NEW)
        self._new: dict[str, Any] = {
            name: np.zeros(2 * self.most_new, kind) for name, kind in own.items()
        }
        self._count = 0
        self.plan(ascending=ascending)

    def plan(self, *, ascending: str | None) -> None:
        """Make the programs. They can be made again, since that changes no key."""
        self.ascending = ascending
        columns: dict[Key, Array] = {(EDGE, name): each for name, each in self._new.items()}
        columns |= {(VERTEX, f"v{name}"): each for name, each in self.vertex_keys.items()}
        stored = zip(self._kinds.items(), self.queues.keys, strict=True)
        aligned = {name: each.view(kind) for (name, kind), each in stored}
        self._searches: list[list[_Search]] = []
        for variant in self._variants:
            ways = _directions(variant).items() if len(variant.hops) > 1 else ()
            headers = {name: self.queues.headers[way] for name, way in ways}
            graph = GrowingGraph(headers, self.queues.neighbours, aligned, columns)
            load = partial(self._load, graph, width=len(variant.hops) + len(variant.vertices))
            anchors = anchors_of(variant, self._keys, ascending=ascending)
            self._searches.append([_Search(each, [*map(load, each.routes)]) for each in anchors])

    def _load(self, graph: GrowingGraph, route: Route, *, width: int) -> GrowingProgram:
        given = self._keys.parameters
        numbers = {name: float(constant_of(each, given)) for name, each in route.numbers.items()}
        program = GrowingProgram(graph, route.tree, numbers, width=width, compiled=self._compiled)
        if self._compiled:  # What a first long run loads would hold up a row in mid-stream.
            program.run(np.zeros(0, np.int64), self._run, vertices=0, work=math.inf)
        return program

    def wanted(self, flags: Longs, ends: Numbers) -> Flags:
        """Which edges, with these flags and ends, can be any hop of a match."""
        found = np.zeros(len(flags), np.bool_)
        for variant, bits in zip(self._variants, self._bits, strict=True):
            for hop in variant.hops:
                for way in (ends, ends[::-1])[: 1 + (hop.direction != "out")]:
                    found |= self._fit(hop, bits, flags, way)
        return found

    def update(
        self, gone: Numbers, ends: Numbers, keys: Mapping[str, Array], oldest: Longs
    ) -> None:
        """Remove old edges and add new ones, by their ends. `oldest` is as the key OLDEST."""
        self._count = count = len(oldest)
        given = {**keys, "source": ends[0], "target": ends[1], OLDEST: oldest}
        for name, column in self._new.items():
            column[:count] = given[name]
        if self._is_doubled:
            for name, column in self._new.items():
                column[count : 2 * count] = given[_TURNED.get(name, name)]
        stored = np.stack([self._new[name][:count].view(np.int64) for name in self._kinds])
        self.queues.update(gone, ends, stored, self._run_for(count))

    def search(self, start: int, stop: int, *, vertices: int) -> Iterator[Candidates]:
        """Yield the matches of each variant that has any, for a range of the new edges."""
        forward = both = np.arange(start, stop)
        if self._is_doubled:  # Turned round, a self-loop would be the same match again.
            is_loop = self._new["source"][start:stop] == self._new["target"][start:stop]
            both = np.append(forward, self._count + forward[~is_loop])
        for variant, bits, searches in zip(self._variants, self._bits, self._searches, strict=True):
            parts, hops = [], len(variant.hops)
            reach = _reach(variant, self.queues, vertices)
            for anchor, programs in searches:
                seeds = forward if anchor.hop.direction == "out" else both
                if bits:
                    flags = self._new.get(FLAGS, self._new[ORDER])[seeds]
                    ends = [self._new[end][seeds] for end in ("source", "target")]
                    seeds = seeds[self._fit(anchor.hop, bits, flags, ends)]
                for program, some in zip(
                    programs, self._share(variant, anchor, seeds), strict=True
                ):
                    if len(some):
                        work = len(some) * reach
                        parts.append(program.run(some, self._run, vertices=vertices, work=work))
            if parts and (found := np.hstack(parts)).size:
                yield Candidates(variant, found[:hops], found[hops:])

    def _fit(
        self, hop: Hop, bits: Mapping[str, int], flags: Longs, ends: Sequence[Array] | Array
    ) -> Flags:
        """Which edges pass the flags of a hop and of its ends."""
        fits = np.ones(len(flags), np.bool_)
        if hop.edge in bits:
            fits &= (flags & bits[hop.edge]) != 0
        for name, numbers in zip((hop.left, hop.right), ends, strict=True):
            if name in bits:
                fits &= (self.vertex_keys[FLAGS][numbers] & bits[name]) != 0
        return fits

    def _share(self, variant: Variant, anchor: Anchor, seeds: Longs) -> list[Longs]:
        """Give each new edge to the route that costs it least, by the length of its first queue.

        So an edge between a shop and a customer is searched from the customer's side. If the queue
        of either route is empty, there is no match.
        """
        if not (walks := [each.first for each in anchor.routes if each.first]):
            return [seeds]
        run, measure = self._run_for(len(seeds)), partial(self._degrees, variant, anchor.hop, seeds)
        orders, degrees = zip(*run.map("Searching", measure, walks), strict=True)
        choices = [each > 0 for each in degrees]
        if len(walks) > 1:
            is_first = degrees[0] * (anchor.routes[0].cost / anchor.routes[1].cost) <= degrees[1]
            choices = [choices[0] & is_first, choices[1] & ~is_first]
        pairs = zip(orders, choices, strict=True)
        return [seeds.take(order.compress(is_chosen.take(order))) for order, is_chosen in pairs]

    def _degrees(
        self, variant: Variant, anchor: Hop, seeds: Longs, walk: Walk
    ) -> tuple[Numbers, Numbers]:
        """The best order for a walk from new edges, and how many edges it can take from each."""
        ends = self._new["source" if walk.start == anchor.left else "target"]
        order = by_region(starts := ends.take(seeds).astype(np.int32))
        ways = {
            way for name, way in _directions(variant).items() if walk.direction in (name, "either")
        }
        return order, reduce(np.add, (self.queues.degrees(way, starts, order) for way in ways))

    def _run_for(self, edges: int) -> Run:
        return self._run if edges >= _WORTH_THREADS else self._serial


_TURNED = {"source": "target", "target": "source"}


def _directions(variant: Variant) -> dict[str, str]:
    """The queues that a variant's programs know as `out` and as `in`."""
    return {name: "any" if is_undirected(variant) else name for name in ("out", "in")}


def _reach(variant: Variant, queues: NeighbourQueues, vertices: int) -> float:
    """About the most edges that a search from one edge visits. Marks make closing a cycle cheap."""
    scans = variant.parts - 1
    steps, longest = len(variant.vertices) - 2 - scans, float(queues.longest)
    # The first two steps see each entry of the queues once, unless edges are parallel.
    first = min(longest ** min(max(steps, 1), 2), queues.entries)
    return first * longest ** max(steps - 2, 0) * float(vertices) ** scans
