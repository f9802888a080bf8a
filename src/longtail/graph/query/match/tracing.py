"""Tracing the shortest matches of a path pattern back from their ends, by A*. See `shortest`."""

from dataclasses import replace

import numpy as np

from longtail.graph.query import plan
from longtail.graph.query.evaluate.evaluator import holds
from longtail.graph.query.match.legs import EDGE_BITS, FAR, ROW, Distances, Leg
from longtail.graph.query.match.pacing import ranks_within
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.columns import Column, Elements, Lists
from longtail.graph.query.values.objects import Edge, Vertex
from longtail.kernels.arrays import Array, Flags, Longs, offsets_of, spans

#: A pair is stuck if it has this many dead ends, and this many more for each whole trail.
_PATIENCE, _PATIENCE_PER_TRAIL = 2000, 100
#: The most partial trails that go on at once in a careful trace. Each searches the whole graph.
_MOST_CAREFUL = 16


def _partial_trail(legs: list[Leg]) -> np.dtype[np.void]:
    """The record of a partial trail, which leads backwards from a pair's end."""
    return np.dtype(
        [
            ("pair", np.int64),
            ("place", np.int64),
            ("length", np.int64),
            # The least length of a whole trail that starts with it.
            ("bound", np.int64),
            # The leg that it is in, or -1 if it is whole, and its repetitions of that leg.
            ("leg", np.int64),
            ("repetitions", np.int64),
            # Where its edges start in the tracer's buffer. The last `fresh` are not there yet.
            ("stored", np.int64),
            ("fresh", np.int64),
            ("edges", np.int64, (max(leg.width for leg in legs),)),
            # For each leg that it has left: its length then, and the vertex where it did.
            ("cuts", np.int64, (len(legs),)),
            ("junctions", np.int64, (len(legs),)),
        ]
    )


class Tracer:
    """One trace for some pairs, each of which is the place where its matches end.

    Attributes:
        unfinished: After the trace, the pairs that may have more matches beyond its limit.
        stuck: The pairs that it gave up. It gives no match of either kind of pair.
    """

    def __init__(
        self, step: plan.Shortest, legs: list[Leg], starts: Longs, ends: Longs, known: Distances
    ) -> None:
        self._step, self._legs, self._starts, self._ends = step, legs, starts, ends
        self._distances, self._context, self._count = known, legs[0].context, legs[0].count
        moving = [leg for leg in legs if leg.width]
        is_one = len(moving) == 1 and moving[0].width == 1 and moving[0].least < 2
        self._is_plain = is_one and step.count == 1 and not step.conditions
        self._buffer, self._used = np.empty(1024, np.int64), 0
        #: By pair: its matches or groups so far, the last one's length, its whole trails, and the
        #: partial ones that led nowhere.
        self._found, self._whole, self._wasted = np.zeros((3, len(ends)), np.int64)
        self._last = np.full(len(ends), -1)
        self.unfinished = self.stuck = ends[:0]

    def trace(self, longest: int, *, is_careful: bool) -> RowBatch:
        """The selected matches of at most this length, with their ends' places as `ROW`."""
        step, count = self._step, len(self._ends)
        longest_match = sum(leg.most * leg.width for leg in self._legs)
        limits, is_stuck = np.full(count, min(longest, longest_match), int), np.zeros(count, bool)
        pool = np.zeros(count, _partial_trail(self._legs))
        pool["pair"], pool["place"], pool["leg"] = np.arange(count), self._ends, len(self._legs) - 1
        pool["bound"] = self._distances.of(len(self._legs) - 1, self._legs[-1].least, self._ends)
        matches, size = [pool[:0]], 0
        while len(pool := pool[pool["bound"] <= limits[pool["pair"]]]):
            is_chosen = self._choose(pool, is_careful=is_careful)
            chosen, pool = self._store(pool[is_chosen]), pool[~is_chosen]
            matches.append(self._accept(chosen[chosen["leg"] < 0]))
            children = self._children(chosen[chosen["leg"] >= 0], is_careful=is_careful)
            pool, size = np.concatenate([pool, children]), size + matches[-1].nbytes
            self._context.check_size(3 * (pool.nbytes + size) + self._buffer.nbytes)
            if not is_careful:
                is_stuck |= self._wasted > _PATIENCE + _PATIENCE_PER_TRAIL * self._whole
            is_done = self._found >= step.count
            limits[is_done] = self._last[is_done] if step.is_grouped else -1
            limits[is_stuck] = -1
        is_short = (self._found < step.count) & (longest < min(longest_match, FAR - 1)) & ~is_stuck
        self.unfinished, self.stuck = self._ends[is_short], self._ends[is_stuck]
        found = np.concatenate(matches)
        return self._rows(found[~(is_short | is_stuck)[found["pair"]]])

    def _choose(self, pool: Array, *, is_careful: bool) -> Flags:
        """Which partial trails go on: of each pair's that have its least bound, the longest.

        A pair takes as many as it still needs, and one more for each that was wasted.
        """
        least = np.full(len(self._ends), FAR)
        np.minimum.at(least, pool["pair"], pool["bound"])
        best = np.flatnonzero(pool["bound"] == least[pool["pair"]])
        if not self._step.is_grouped:
            best = best[np.lexsort((pool["leg"][best], -pool["length"][best]))]
            allowed, pairs = self._step.count - self._found + self._wasted, pool["pair"][best]
            best = best[ranks_within(pairs) < allowed[pairs]]
        is_chosen = np.zeros(len(pool), np.bool_)
        is_chosen[best[:_MOST_CAREFUL] if is_careful else best] = True
        return is_chosen

    def _store(self, trails: Array) -> Array:
        """Write out the trails' edges in the buffer, and drop those that repeat one."""
        is_new, growing = np.ones(len(trails), np.bool_), np.flatnonzero(trails["fresh"])
        some = trails[growing]
        kept = some["length"] - some["fresh"]
        old, offsets = self._buffer[spans(some["stored"], kept)], offsets_of(some["length"])
        if (needed := self._used + offsets[-1]) > len(self._buffer):
            self._context.check_size(16 * needed)
            self._buffer = np.resize(self._buffer, 2 * needed)
        starts, owners = self._used + offsets[:-1], np.repeat(np.arange(len(some)), kept)
        self._buffer[spans(starts, kept)] = old
        for at, edge in enumerate(some["edges"].T):
            has_it = at < some["fresh"]
            self._buffer[(starts + kept + at)[has_it]] = edge[has_it]
            is_new[growing[owners[has_it[owners] & (old == edge[owners])]]] = False
        trails["stored"][growing], trails["fresh"], self._used = starts, 0, needed
        np.add.at(self._wasted, trails["pair"][~is_new], 1)
        return trails[is_new]

    def _accept(self, trails: Array) -> Array:
        """Of these whole trails, those that meet the conditions and are still needed."""
        if not len(trails):
            return trails
        np.add.at(self._whole, trails["pair"], 1)
        if self._step.conditions:
            sources = self._ends[trails["pair"]] // self._count
            rows = replace(self._rows(trails), outer=self._legs[0].sources, origins=sources)
            passes = holds(plan.all_of(self._step.conditions), rows, self._context)
            np.add.at(self._wasted, trails["pair"][~passes], 1)
            trails = trails[passes]
        pairs = trails["pair"]
        if self._step.is_grouped:  # A pair's trails here all have one length.
            self._found[pairs] += self._last[pairs] != trails["length"]
            self._last[pairs] = trails["length"]
            return trails
        needed: Flags = ranks_within(pairs) < self._step.count - self._found[pairs]
        np.add.at(self._found, pairs[needed], 1)
        return trails[needed]

    def _children(self, trails: Array, *, is_careful: bool) -> Array:
        """The partial trails that leave their leg, or have one more repetition of it."""
        parts, is_fruitful = [trails[:0]], np.zeros(len(trails), np.bool_)
        avoiding = self._distances_without(trails) if is_careful and len(trails) else None

        def extend(parents: Longs, places: Longs, leg: int, width: int | None) -> Longs:
            """Add the children that can reach their source. With no `width`, they start `leg`."""
            taken = 0 * parents if width is None else trails["repetitions"][parents] + 1
            if leg < 0:
                left = np.where(places == self._starts[places // self._count], 0, FAR)
            else:
                own = places if avoiding is None else parents * self._count + places % self._count
                left = _distances_left(avoiding or self._distances, self._legs, leg, taken, own)
            bounds = trails["length"][parents] + (width or 0) + left
            is_as_good = bounds <= trails["bound"][parents]
            is_fruitful[parents[is_as_good]] = True
            kept = np.flatnonzero((bounds < FAR) & self._may_be_needed(trails, parents, is_as_good))
            parts.append(children := trails[parents[kept]])
            children["place"], children["leg"], children["repetitions"] = (
                places[kept],
                leg,
                taken[kept],
            )
            children["bound"] = np.maximum(bounds[kept], children["bound"])
            children["fresh"] = width or 0
            children["length"] += width or 0
            return kept

        for number in np.unique(trails["leg"]).tolist():
            leg, inside = self._legs[number], np.flatnonzero(trails["leg"] == number)
            leaving = inside[trails["repetitions"][inside] >= leg.least]
            extend(leaving, trails["place"][leaving], number - 1, None)
            parts[-1]["cuts"][:, number] = parts[-1]["length"]
            parts[-1]["junctions"][:, number] = parts[-1]["place"] % self._count
            going = inside[trails["repetitions"][inside] < leg.most]
            earlier, edges, places = leg.reversed().moves(trails["place"][going])
            self._context.check_size(3 * len(places) * trails.itemsize)
            kept = extend(going[earlier], places, number, leg.width)
            parts[-1]["edges"][:, : leg.width] = edges[kept]
        np.add.at(self._wasted, trails["pair"][~is_fruitful], 1)
        return np.concatenate(parts)

    def _may_be_needed(self, trails: Array, parents: Longs, is_as_good: Flags) -> Flags:
        """Which children to keep: all, unless it is sure that a shortest walk is the answer.

        That is so for one plain leg between two vertices, since such a walk repeats no edge.
        """
        if not self._is_plain:
            return np.ones(len(parents), np.bool_)
        is_best = is_as_good
        if not self._step.is_grouped:  # The first will do.
            is_best = np.zeros(len(parents), np.bool_)
            best = np.flatnonzero(is_as_good)
            is_best[best[np.unique(parents[best], return_index=True)[1]]] = True
        ends = self._ends[trails["pair"]]
        return is_best | (ends == self._starts[ends // self._count])[parents]  # type: ignore[no-any-return]

    def _distances_without(self, trails: Array) -> Distances:
        """All distances from each trail's source, by a search that avoids that trail's edges."""
        sources, searches = trails["place"] // self._count, np.arange(len(trails))
        edges = self._buffer[spans(trails["stored"], trails["length"])]
        avoided = np.sort(np.repeat(searches, trails["length"]) << EDGE_BITS | edges)
        rows = self._legs[0].sources.take(sources)
        legs = [replace(leg, sources=rows, avoided=avoided) for leg in self._legs]
        distances = Distances(legs, searches * self._count + self._starts[sources] % self._count)
        while not distances.is_complete:
            distances.grow()
        return distances

    def _rows(self, trails: Array) -> RowBatch:
        """Whole trails as rows, with a column for each leg's edges and ends."""
        places = self._ends[trails["pair"]]
        columns: dict[str, Column] = {ROW: Elements(Vertex, places)}
        ends, first = places % self._count, np.zeros(len(trails), np.int64)
        for number, leg in reversed(list(enumerate(self._legs))):
            hop, last = leg.hop, trails["cuts"][:, number]
            lengths = last - first
            # The trace ran against the search, so its order is the written one if that ran back.
            if leg.is_backward:
                picks = spans(trails["stored"] + first, lengths)
            else:
                picks = -spans(1 - trails["stored"] - last, lengths)
            edges = Elements(Edge, self._buffer[picks])
            if leg.width:
                columns[hop.edge] = Lists(offsets_of(lengths), edges) if hop.lengths else edges
            columns[hop.left if leg.is_backward else hop.right] = Elements(Vertex, ends)
            ends, first = np.ascontiguousarray(trails["junctions"][:, number]), last
        return RowBatch(len(trails), columns)


def _distances_left(
    distances: Distances, legs: list[Leg], leg: int, taken: Longs, places: Longs
) -> Longs:
    """The fewest edges back to the source, after so many repetitions at the end of a leg."""
    missing, found = np.maximum(legs[leg].least - taken, 0), np.empty(len(places), np.int64)
    for repetitions in np.flatnonzero(np.bincount(missing)).tolist():
        chosen = missing == repetitions
        found[chosen] = distances.of(leg, repetitions, places[chosen])
    return found
