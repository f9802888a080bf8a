"""Listing *trails*, which are the paths that repeat no edge."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from longtail.graph.query.match.legs import FAR, Distances, Leg
from longtail.graph.query.match.pacing import Pace
from longtail.graph.query.values.columns import TYPED
from longtail.kernels.arrays import Flags, Longs

#: The most trails of one length that are kept, so that the next length can start from them.
_MOST_KEPT = 1 << 16
#: Distances to the targets are sought only once so many trails have been extended.
_LEAST_WORK = 100
#: A search in parts might go on for ever. It ends after so many memory budgets of trails.
_PATIENCE = 4


class Trails(NamedTuple):
    """Trails of one length: where each ends, and its edges, as `(trails, length)`."""

    places: Longs
    edges: Longs

    def take(self, chosen: Longs | Flags) -> "Trails":
        return Trails(self.places[chosen], self.edges[chosen])


class TrailSearch:
    """A search for the trails along a leg, from its `starts`.

    If the places at which they must end are known, a second search goes back from those `targets`,
    and gets as much time as this one. A trail that can no longer reach one is then given up.
    """

    def __init__(self, leg: Leg, starts: Longs, targets: Longs | None) -> None:
        self._leg, self._first = leg, Trails(starts, np.empty((len(starts), 0), np.int64))
        self._targets, self._distances = targets, None
        if targets is not None:
            any_length = replace(leg.reversed(), hop=leg.hop.of_any_length)
            self._distances = Distances([any_length], targets)
        self._work, self._pace = 0, Pace()
        #: The size of the trails that it has made since a source last had enough, and who lack.
        self._bytes, self._lacking = 0, len(starts)
        #: Whether a trail was given up that a greater length would have let through.
        self._is_cut = False

    def by_length(self) -> Iterator[Trails]:
        """Yield all the trails of each length in turn, breadth first."""
        trails, leg = self._first, self._leg
        for length in itertools.count():
            if length >= leg.least:
                yield trails
            if length >= leg.most:
                return
            if not len((trails := self._extend(trails, leg.most - length)).places):
                return

    def in_parts(self, is_wanted: Callable[[], Flags] | None) -> Iterator[Trails]:
        """Yield the same trails in small parts, shorter ones first, by iterative deepening.

        Args:
            is_wanted: Tells for each source whether more of its trails are wanted.
        """
        base, depth = self._first, 0  # All the trails of one length.
        for length in itertools.count(self._leg.least):
            if length > self._leg.most:
                return
            self._is_cut, kept, count = False, [], 0
            for part in self._descend(base, length - depth, is_wanted):
                yield part
                if (count := count + len(part.places)) <= _MOST_KEPT:
                    kept.append(part)
            if not self._is_cut and not count:
                return
            if not self._is_cut and count <= _MOST_KEPT:
                base, depth = Trails(*map(np.concatenate, zip(*kept, strict=True))), length

    def _descend(
        self, base: Trails, repetitions: int, is_wanted: Callable[[], Flags] | None
    ) -> Iterator[Trails]:
        """Yield the trails that are so much longer than those of `base`, depth first."""

        def children(trails: Trails, left: int) -> Iterator[Trails]:
            sources = trails.places // self._leg.count if is_wanted else None
            for chosen in self._pace.parts(left, len(trails.places), sources):
                if is_wanted and sources is not None:
                    chosen = chosen[(lacks := is_wanted())[sources[chosen]]]
                    if (lacking := int(np.count_nonzero(lacks))) < self._lacking:
                        self._bytes, self._lacking = 0, lacking
                self._leg.context.check_size(self._bytes / _PATIENCE)
                if len((longer := self._extend(trails.take(chosen), left)).places):
                    yield longer

        # A stack in place of recursion, as a trail may have thousands of edges.
        stack: list[Iterator[Trails]] = [iter([base])]
        while stack:
            if (trails := next(stack[-1], None)) is None:
                stack.pop()
            elif len(stack) > repetitions:
                yield trails
            else:
                stack.append(children(trails, repetitions - len(stack) + 1))

    def _extend(self, trails: Trails, left: float) -> Trails:
        """Add a repetition to those of the trails that may reach a target within `left` more."""
        trails = self._prune(trails, left * self._leg.width)
        earlier, added, places = self._leg.moves(trails.places)
        self._leg.context.check_size(len(places) * (trails.edges.shape[1] + 1) * TYPED)
        old = trails.edges[earlier]
        is_new = np.ones(len(places), np.bool_)
        for edge in added.T:
            is_new &= (old != edge[:, None]).all(axis=1)
        self._bytes += (old.size + added.size) * TYPED
        return Trails(places, np.hstack([old, added])).take(is_new)

    def _prune(self, trails: Trails, left: float) -> Trails:
        """Drop the trails that are known to be more than `left` edges from any target."""
        self._work += len(trails.places)
        distances, targets = self._distances, self._targets
        if distances is None or targets is None or self._work < max(_LEAST_WORK, len(targets)):
            return trails
        while distances.radius < left and distances.frontier_size <= self._work:
            if distances.is_complete:
                break
            distances.grow()
        if distances.radius < left and not distances.is_complete:
            return trails
        found = distances.of(0, 0, trails.places)
        is_near = found <= min(left, FAR - 1)
        is_too_far = ~is_near & (found < FAR) if distances.is_complete else ~is_near
        self._is_cut |= bool(is_too_far.any())
        return trails.take(is_near)
