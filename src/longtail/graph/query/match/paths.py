"""Hops of variable length, which are taken one repetition at a time, from all sources at once.

There are three searches:

- for every trail (see `trails`);
- breadth first, if only the ends matter;
- breadth first and then back through the levels, for `shortestPath`.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.match.expansion import join_on, numbers_in
from longtail.graph.query.match.legs import ROW, Leg
from longtail.graph.query.match.pacing import Sieve
from longtail.graph.query.match.planner import OPPOSITE
from longtail.graph.query.match.stages import PathStage
from longtail.graph.query.match.trails import TrailSearch
from longtail.graph.query.values.batches import RowBatch, stack
from longtail.graph.query.values.columns import TYPED, Column, Elements, Lists
from longtail.graph.query.values.grouping import ONE_GROUP, distinct_numbers, group_by
from longtail.graph.query.values.objects import STRICT, Edge, Vertex
from longtail.graph.query.values.seen import VisitedSet
from longtail.kernels.arrays import Flags, Longs, among

#: Ordered rows are searched from together if they have at most so many paths.
_FEW_PATHS = 10_000


def is_breadth_first(stage: PathStage) -> bool:
    """Whether shortest paths are wanted, or just which vertices can be reached.

    A shortest walk is a trail, unless it repeats several edges at a time. And the search for
    undirected cycles assumes that an edge can be taken either way, which a unit may forbid.
    """
    hop = stage.walk.hop
    least = hop.lengths[0]  # type: ignore[index]
    is_symmetric = not hop.unit or hop.direction in OPPOSITE or not least or stage.is_open
    is_simple = least < 2 and len(hop.repeated.hops) == 1 and is_symmetric
    return bool(hop.shortest or (stage.is_set and not stage.is_listed and is_simple))


def expand_paths(stage: PathStage, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Extend the rows by all their paths."""
    search = _Search(stage, rows, context)
    return search.joined(search.whole(search.paths(in_parts=False)))


def expand_paths_in_parts(
    stage: PathStage, rows: RowBatch, context: QueryContext, sieve: Sieve | None
) -> Iterator[RowBatch]:
    """Extend the rows by their paths as those are found, shorter ones first."""
    search = _Search(stage, rows, context)
    parts = search.paths(in_parts=True, is_wanted=sieve and (lambda: search.passing(sieve)))
    if not rows.is_ordered or rows.count == 1:
        yield from (search.joined(part) for part in parts if part.count)
        return
    # A row's paths must all come before the next row's. If they are many, split the rows.
    found, count = [], 0
    for part in parts:
        found.append(part)
        if (count := count + part.count) > _FEW_PATHS:
            for half in np.array_split(np.arange(rows.count), 2):
                yield from expand_paths_in_parts(stage, rows.take(half), context, sieve)
            return
    yield search.joined(search.whole(iter(found)))


class _Search:
    """The searches for a batch of rows. See `legs` for what a place is."""

    def __init__(self, stage: PathStage, rows: RowBatch, context: QueryContext) -> None:
        self._stage, self._walk, self._rows, self._context = stage, stage.walk, rows, context
        # Rows that agree on the start, and on all that the edges' conditions read, share a search.
        read = {stage.walk.start}.union(*(each.reads for each in stage.walk.hop.each))
        groups, firsts = group_by([rows[name] for name in read], ONE_GROUP, rows.count, STRICT)
        sources, self._source_of = rows.take(firsts), groups.numbers(rows.count)
        self._leg = leg = Leg(stage.walk.hop, stage.walk.is_backward, sources, context)
        self.count, self._least, self._most = leg.count, leg.least, leg.most
        self._starts = np.arange(sources.count) * self.count + numbers_in(sources, stage.walk.start)
        #: By row: its search, or the place where its paths must end.
        self._keys = self._source_of
        if stage.is_joined:
            self._keys = self._source_of * self.count + numbers_in(rows, stage.walk.end)

    def paths(
        self, *, in_parts: bool, is_wanted: Callable[[], Flags] | None = None
    ) -> Iterator[RowBatch]:
        """Yield the paths, with their sources as `ROW`."""
        wanted = None
        if self._stage.is_joined:
            wanted = distinct_numbers(self._keys, self.count * len(self._starts))
        if is_breadth_first(self._stage):
            yield from self._breadth_first(wanted, is_wanted)
            return
        search = TrailSearch(self._leg, self._starts, wanted)
        for trails in search.in_parts(is_wanted) if in_parts else search.by_length():
            yield self.rows(*(trails if wanted is None else trails.take(among(trails[0], wanted))))

    def whole(self, parts: Iterator[RowBatch]) -> RowBatch:
        """All the parts as one batch, within the memory budget."""
        kept, size = [self.rows(np.arange(0))], 0
        for part in parts:
            kept.append(part)
            listed = part.columns.get(self._walk.hop.edge)
            size += part.size + (listed.items.size if isinstance(listed, Lists) else 0)
            self._context.check_size(size)
        return stack(kept)

    def joined(self, found: RowBatch) -> RowBatch:
        """The incoming rows, each with those of these paths that are its own."""
        owners = numbers_in(found, ROW)
        if self._stage.is_joined:
            owners = owners * self.count + numbers_in(found, self._walk.end)
        found = found.only({self._walk.end, self._walk.hop.edge})
        return join_on(self._rows, self._keys, found, owners, self._context)

    def passing(self, sieve: Sieve) -> Flags:
        """For each source, whether any of its rows passes the sieve."""
        numbered = self._rows.only(()).with_columns({ROW: Elements(Vertex, self._source_of)})
        return np.bincount(numbers_in(sieve(numbered), ROW), minlength=len(self._starts)) > 0

    def rows(self, places: Longs, edges: Longs | None = None) -> RowBatch:
        """The rows for paths that end at these places. `edges` is `(places, length)`."""
        sources, ends = np.divmod(places, self.count)
        columns: dict[str, Column] = {
            ROW: Elements(Vertex, sources),
            self._walk.end: Elements(Vertex, ends),
        }
        if edges is not None and self._stage.is_listed:
            items = Elements(Edge, (edges[:, ::-1] if self._walk.is_backward else edges).ravel())
            columns[self._walk.hop.edge] = Lists(np.arange(len(places) + 1) * edges.shape[1], items)
        return RowBatch(len(places), columns)

    def _breadth_first(
        self, wanted: Longs | None, is_wanted: Callable[[], Flags] | None
    ) -> Iterator[RowBatch]:
        """Yield each level's places, or its shortest paths, until all `wanted` are found."""
        hop, levels = self._walk.hop, [self._starts]
        # With at least one edge, a source reaches itself only round a cycle. With directions, the
        # search finds that if the source starts unvisited. Without them it would just go back along
        # its first edge, so cycles are sought apart.
        returns = self._least == 1 and not hop.shortest and not self._stage.is_open
        seen, goes_round = VisitedSet(self.count), returns and hop.direction in OPPOSITE
        seen.add(self._starts[:0] if goes_round else self._starts)
        if self._least == 0:
            yield self.rows(self._starts, np.empty((len(self._starts), 0), np.int64))
        elif returns and not goes_round and self._most:
            yield self.rows(self._starts[self._are_on_cycles()])
        if wanted is not None:
            wanted = np.setdiff1d(wanted, [] if goes_round else self._starts)
        for _ in itertools.count() if self._most == np.inf else range(int(self._most)):
            going = levels[-1]
            if wanted is not None:
                going = going[np.isin(going // self.count, wanted // self.count)]
            if is_wanted:
                going = going[is_wanted()[going // self.count]]
            found = self._leg.neighbours(going)
            if not len(found := found[seen.add(found)]):
                return
            levels.append(found)
            self._context.check_size(TYPED * seen.count)
            if wanted is not None:
                is_reached = among(wanted, found)
                found, wanted = wanted[is_reached], wanted[~is_reached]
            is_traced = hop.shortest == "all" or self._stage.is_listed
            yield self._trace_back(found, levels) if is_traced and len(found) else self.rows(found)

    def _trace_back(self, ends: Longs, levels: list[Longs]) -> RowBatch:
        """The shortest paths to these places of the last level, found backwards."""
        places, edges = ends, np.empty((len(ends), 0), np.int64)
        for level in levels[-2::-1]:
            later, edge, places = self._leg.reversed().moves(places)
            chosen = np.flatnonzero(among(places, level))
            if self._walk.hop.shortest == "one":
                chosen = chosen[np.unique(later[chosen], return_index=True)[1]]
            self._context.check_size(len(chosen) * len(levels) * TYPED)
            places, ends = places[chosen], ends[later[chosen]]
            edges = np.hstack([edge[chosen], edges[later[chosen]]])
        return self.rows(ends, edges)

    def _are_on_cycles(self) -> Flags:
        """For each source, whether it lies on an undirected cycle that is short enough.

        Search breadth first, and label each place with the edge by which its path left the source
        (`firsts`). Where two different labels meet, the two paths form a cycle through the source.
        """
        is_found = np.zeros(len(self._starts), np.bool_)
        before, places = self._starts[:0], self._starts  # The last level, and the current one.
        firsts, depth = np.full(len(is_found), -1), 0
        while len(places) and 2 * depth < self._most:
            earlier, edge, reached = self._leg.moves(places)
            is_onward = ~among(reached, before)
            both = np.concatenate([places, reached[is_onward]])
            firsts = np.concatenate([firsts, (firsts[earlier] if depth else edge[:, 0])[is_onward]])
            groups, heads = group_by([Elements(Vertex, both)], ONE_GROUP, len(both))
            head = heads[groups.numbers(len(both))]
            # Meeting in the current level closes a cycle of odd length, and in the next, even.
            is_short = 2 * depth + 1 + (head >= len(places)) <= self._most
            is_found[both[(firsts != firsts[head]) & is_short] // self.count] = True
            heads = heads[(heads >= len(places)) & ~is_found[both[heads] // self.count]]
            before, places, firsts, depth = np.sort(places), both[heads], firsts[heads], depth + 1
        return is_found
