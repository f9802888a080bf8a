"""A graph's adjacency: the row in which each vertex is stored, and the lists of its neighbours.

Where degrees are very uneven, rows can be in descending order of degree, so that the vertices that
are read most share cache lines. Programs see only vertices' numbers, which follow their ids.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from longtail.graph.store import csr
from longtail.graph.store.csr import LARGE, Arcs, Csr, build_csr, on_threads, threads_for
from longtail.graph.store.snapshot import Numbers
from longtail.kernels.arrays import Bytes, Longs, offsets_of
from longtail.kernels.routines import call, routine

#: Reordering pays from so many vertices on, if the highest degree is so many times the mean.
_MANY_VERTICES, _UNEVEN = 1 << 15, 50
#: A sample of the edges tells that, if such a vertex is in it about so often.
_OFTEN = 12


class Adjacency:
    """The indexes of a set of edges. Each is built when first needed, and then cached.

    Args:
        count: The number of vertices.
        ends: By edge, the numbers of its source and of its target.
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
        """Return what is cached under a key, making it first if need be. Threads may share it."""
        with self._lock:
            if key not in self._kept:
                self._kept[key] = make()
            return self._kept[key]

    def forget_columns(self) -> None:
        """Drop what is cached of properties, since some have been replaced."""
        with self._lock:
            for key, kept in list(self._kept.items()):
                if key == "reordered":
                    kept.forget_columns()
                elif isinstance(key, tuple) and key[0] in ("column", "aligned", "finite"):
                    del self._kept[key]

    @functools.cached_property
    def degrees(self) -> Longs:
        """How many edges end at each vertex, by its number."""
        counts = np.zeros((2, self.count), np.int32)
        threads = threads_for(len(self.ends[0]), 2)

        def count(thread: int) -> None:
            for side in range(thread, 2, threads):
                self._count(self.ends[side], counts[side])

        on_threads(threads, count)
        return np.add(counts[0], counts[1], dtype=np.int64)  # type: ignore[no-any-return]

    @functools.cached_property
    def by_degree(self) -> Numbers:
        """The vertices in ascending order of degree, and then of id."""
        ordered = np.empty(self.count, np.int32)
        self._call(_counting_sort, self.degrees, offsets_of(np.bincount(self.degrees)), ordered)
        return ordered

    @functools.cached_property
    def is_uneven(self) -> bool:
        """Whether `reordered` is worth having."""
        if self.count < _MANY_VERTICES:
            return False
        high = _UNEVEN * 2 * len(self.ends[0]) / self.count
        step, counts = max(1, int(high / _OFTEN)), np.zeros(self.count, np.int32)
        self._count(np.concatenate([each[::step] for each in self.ends]), counts)
        return int(counts.max()) * step > high

    @property
    def reordered(self) -> "Adjacency":
        """The same edges, with rows in descending order of degree."""

        def make() -> Adjacency:
            adjacency = Adjacency(self.count, self.ends, self.directed, self.by_degree[::-1].copy())
            adjacency.degrees = self.degrees
            return adjacency

        return self.kept("reordered", make)  # type: ignore[no-any-return]

    def index(self, direction: str, has_edges: bool, threads: int) -> Csr:
        """Return the lists of neighbours in one direction, with their edges if `has_edges`.

        `out` and `in` list every edge, and `any` lists it at both ends. `both` lists each neighbour
        once, and leaves out self-loops.
        """
        # An index that has the edges also serves those who do not need them.
        has_edges = has_edges or (direction, True) in self._kept
        make = functools.partial(self._build, direction, has_edges, threads)
        return self.kept((direction, has_edges), make)  # type: ignore[no-any-return]

    def built_symmetric(self) -> "tuple[Adjacency, Csr] | None":
        """Lists that have each edge at both ends, if any are built, and the owner of their rows."""
        direction = "any" if self.directed else "out"
        for each in filter(None, (self, self._kept.get("reordered"))):
            for has_edges in (False, True):
                if index := each._kept.get((direction, has_edges)):
                    return each, index
        return None

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a routine: compiled, if the graph is large enough for that to pay."""
        return call(function, len(self.ends[0]) + self.count > LARGE, *arguments)

    def _count(self, ends: Numbers, counts: Numbers) -> None:
        self._call(_count, ends, np.zeros(self.count, np.uint8), counts)

    def _build(self, direction: str, has_edges: bool, threads: int) -> Csr:
        if direction == "both":
            every_edge = "any" if self.directed else "out"
            listed = self.index(every_edge, has_edges=False, threads=threads)
            return csr.without_repeats(listed, threads)
        owners, others = self.ends[::-1] if direction == "in" else self.ends
        is_mutual = direction == "any" or not self.directed
        arcs = Arcs(owners, others, is_mutual, has_edges)
        made = build_csr(arcs, self.count, threads)
        if self.is_reordered:
            return csr.reordered(made, self.number_of, self.row_of, threads)
        return made


@routine
def _count(keys: Numbers, low_bytes: Bytes, counts: Numbers) -> None:
    """Add to `counts[key]` how often each key occurs.

    Counting goes on in `low_bytes`, which start as zeros, since more of those fit in the cache.
    """
    for key in keys:
        low = (low_bytes[key] + 1) & 0xFF
        low_bytes[key] = low
        if low == 0:
            counts[key] += 0x100
    for key in range(len(counts)):
        counts[key] += low_bytes[key]


@routine
def _counting_sort(keys: Longs, cursors: Longs, ordered: Numbers) -> None:
    """Fill `ordered` with the positions of `keys`, stably sorted by key.

    `cursors` starts as the first place for each key, and is used up.
    """
    for at in range(len(keys)):
        ordered[cursors[keys[at]]] = at
        cursors[keys[at]] += 1
