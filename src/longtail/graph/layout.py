"""How a graph is stored for programs: each vertex's row, and the lists of its neighbours.

Where degrees are very uneven, rows are in descending order of degree, so that the vertices that
are read most share cache lines. Programs see only vertices' numbers, which follow their ids.
"""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from longtail.graph.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs, offsets_of
from longtail.kernels.twofold import call, routine

_MANY_EDGES, _MANY_VERTICES, _UNEVEN = 30_000, 1 << 15, 50
_NONE = np.empty(0, np.int32)


class Index(NamedTuple):
    """Row `i` has the neighbours `rows[offsets[i]:offsets[i + 1]]`, in the order of their ids."""

    offsets: Longs
    rows: Numbers
    #: The edge to each of them, if it was asked for.
    edges: Numbers


class Layout:
    """Indexes are built when first needed, and kept.

    Args:
        number_of: The vertex in each row. By default, rows are in the order of the ids.
    """

    def __init__(
        self,
        count: int,
        ends: tuple[Numbers, Numbers],
        directed: bool,
        number_of: Numbers | None = None,
    ) -> None:
        self.count, self.directed, self.ends = count, directed, ends
        self.is_reordered = number_of is not None
        self.row_of = self.number_of = np.arange(count, dtype=np.int32)
        if number_of is not None:
            self.number_of, self.row_of = number_of, np.empty(count, np.int32)
            self.row_of[number_of] = np.arange(count, dtype=np.int32)
        self._kept: dict[object, Any] = {}
        self._lock = threading.RLock()

    def kept(self, key: object, make: Callable[[], Any]) -> Any:
        with self._lock:
            if key not in self._kept:
                self._kept[key] = make()
            return self._kept[key]

    @functools.cached_property
    def degrees(self) -> Longs:
        """How many edges end at each vertex, by its number."""
        degrees = np.zeros(self.count, np.int64)
        for ends in self.ends:
            self._call(_count, ends, degrees)
        return degrees

    @functools.cached_property
    def by_degree(self) -> Numbers:
        """The vertices in ascending order of degree, and then of id."""
        ordered = np.empty(self.count, np.int32)
        self._call(_order, self.degrees, offsets_of(np.bincount(self.degrees)), ordered)
        return ordered

    @functools.cached_property
    def is_uneven(self) -> bool:
        """Whether `reordered` is worth having."""
        mean = 2 * len(self.ends[0]) / max(self.count, 1)
        return self.count >= _MANY_VERTICES and bool(self.degrees.max() > _UNEVEN * mean)

    @property
    def reordered(self) -> "Layout":
        def make() -> Layout:
            return Layout(self.count, self.ends, self.directed, self.by_degree[::-1].copy())

        return self.kept("reordered", make)  # type: ignore[no-any-return]

    def index(self, direction: str, has_edges: bool, threads: int) -> Index:
        """`out` and `in` list every edge. `both` lists each other vertex once."""
        has_edges = has_edges or (direction, True) in self._kept
        make = functools.partial(self._build, direction, has_edges, threads)
        return self.kept((direction, has_edges), make)  # type: ignore[no-any-return]

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return call(function, len(self.ends[0]) + self.count > _MANY_EDGES, *arguments)

    def _build(self, direction: str, has_edges: bool, threads: int) -> Index:
        if direction == "both":
            return self._distinct(self.index("any" if self.directed else "out", False, threads))
        owners, others = self.ends[::-1] if direction == "in" else self.ends
        is_mutual = direction == "any" or not self.directed
        # Two stable counting sorts: by the neighbour's number, and then by the owner's row.
        # Each thread takes a share of the edges, and has counts of its own.
        shares = max(1, min(threads, len(owners) // max(self.count, _MANY_EDGES)))
        cuts = np.linspace(0, len(owners), shares + 1).astype(np.int64).tolist()
        edges = [
            (owners[start:stop], others[start:stop], start, is_mutual, self.row_of)
            for start, stop in pairwise(cuts)
        ]
        rough = self._sort(_place_by_neighbour, edges, has_edges)
        cuts = np.searchsorted(rough.offsets, np.linspace(0, len(rough.rows), shares + 1)).tolist()
        lists = [(*rough, start, stop, self.row_of) for start, stop in pairwise(cuts)]
        return self._sort(_place_by_owner, lists, has_edges)

    def _sort(self, place: Callable[..., None], shares: list[Any], has_edges: bool) -> Index:
        """Call `place` on each share to count, and again to fill."""
        cursors = np.zeros((len(shares), self.count), np.int64)

        def place_all(rows: Numbers, edges: Numbers) -> None:
            def place_share(share: int) -> None:
                self._call(place, *shares[share], cursors[share], rows, edges)

            with ThreadPoolExecutor(len(shares)) as pool:
                list((map if len(shares) == 1 else pool.map)(place_share, range(len(shares))))

        place_all(_NONE, _NONE)
        offsets = offsets_of(cursors.sum(axis=0))
        starts = offsets[:-1]
        for counts in cursors:
            counts[:], starts = starts, starts + counts
        rows = arrow.empty(offsets[-1], np.int32)
        edges = arrow.empty(offsets[-1], np.int32) if has_edges else _NONE
        place_all(rows, edges)
        return Index(offsets, rows, edges)

    def _distinct(self, index: Index) -> Index:
        offsets, rows = np.zeros_like(index.offsets), arrow.empty(len(index.rows), np.int32)
        self._call(_drop_repeats, index.offsets, index.rows, offsets, rows)
        return index if offsets[-1] == len(rows) else Index(offsets, rows[: offsets[-1]], _NONE)


@routine
def _count(keys: Numbers, counts: Longs) -> None:
    for key in keys:
        counts[key] += 1


@routine
def _order(keys: Longs, cursors: Longs, ordered: Numbers) -> None:
    for at in range(len(keys)):
        ordered[cursors[keys[at]]] = at
        cursors[keys[at]] += 1


@routine
def _place(cursors: Longs, key: int, rows: Array, row: int, edges: Array, edge: int) -> None:
    """While `rows` is empty, this only counts."""
    at = cursors[key]
    cursors[key] = at + 1
    if len(rows):
        rows[at] = row
    if len(edges):
        edges[at] = edge


@routine
def _place_by_neighbour(
    owners: Numbers,
    others: Numbers,
    first: int,
    is_mutual: bool,
    row_of: Numbers,
    cursors: Longs,
    rows: Numbers,
    edges: Numbers,
) -> None:
    for at in range(len(owners)):
        owner, other = owners[at], others[at]
        _place(cursors, other, rows, row_of[owner], edges, first + at)
        if is_mutual and owner != other:
            _place(cursors, owner, rows, row_of[other], edges, first + at)


@routine
def _place_by_owner(
    offsets: Longs,
    owners: Numbers,
    their_edges: Numbers,
    start: int,
    stop: int,
    row_of: Numbers,
    cursors: Longs,
    rows: Numbers,
    edges: Numbers,
) -> None:
    for other in range(start, stop):
        for at in range(offsets[other], offsets[other + 1]):
            edge = their_edges[at] if len(edges) else 0
            _place(cursors, owners[at], rows, row_of[other], edges, edge)


@routine
def _drop_repeats(offsets: Longs, rows: Numbers, new_offsets: Longs, new_rows: Numbers) -> None:
    used = 0
    for row in range(len(offsets) - 1):
        last = row
        for at in range(offsets[row], offsets[row + 1]):
            new_rows[used] = other = rows[at]
            used += (other != last) & (other != row)
            last = other
        new_offsets[row + 1] = used
