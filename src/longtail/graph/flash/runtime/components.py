"""The step that the union-find rewrite adds: the least vertex of each component.

Uniting an edge's ends is slow, since no branch of it can be foreseen. So most of the work is done
by two sweeps that have none. One *hangs* vertices under lesser neighbours. The other *sifts* out
the edges whose ends have one leader. They take turns, as in Shiloach and Vishkin's method, until
few edges are left. Most edges are only sifted, once, since a sample has joined their ends already.

That needs only the list of edges, and no index. If one is built already, the edges of the largest
component need not even be sifted: see Sutton, Ben-Nun and Barak's Afforest (2018).
"""

import itertools
from collections.abc import Iterable

import numpy as np

from longtail.graph.store.adjacency import Adjacency
from longtail.graph.store.csr import Csr, on_threads
from longtail.graph.store.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs
from longtail.kernels.bits import prefetch
from longtail.kernels.routines import call, routine
from longtail.kernels.unionfind import unite

_MANY_EDGES = 100_000
#: For each vertex: the edges of the sample, and of each later batch.
_SAMPLE, _BATCH = 2, 8
#: How many edges ahead to fetch the leaders.
_AHEAD = 32
#: The rows that are asked which component is the largest.
_VOTERS = 100


def find_roots(adjacency: Adjacency, roots: Longs, *, threads: int) -> None:
    """Fill `roots`, by row."""
    if built := adjacency.built_symmetric():
        indexed, index = built
        leaders = _least_rows(index, threads)
        if indexed.is_reordered:
            named, least = (arrow.empty(len(roots), np.int32) for _ in range(2))
            call(_name, len(roots) > _MANY_EDGES, leaders, indexed.row_of, least, named)
            leaders = named
    else:
        leaders = least_vertices(adjacency.count, [adjacency.ends], threads=threads)
    roots[:] = leaders[adjacency.number_of] if adjacency.is_reordered else leaders


def _least_rows(index: Csr, threads: int) -> Numbers:
    """For each row of a symmetric index, the least row of its component."""
    offsets, rows, _ = index
    count, is_large = len(offsets) - 1, len(rows) + len(offsets) > _MANY_EDGES
    own, leaders, seconds = (arrow.empty(count, np.int32) for _ in range(3))
    call(_first_neighbours, is_large, offsets, rows, own, leaders, seconds)
    call(_resolve, is_large, leaders)
    _join(own, seconds, leaders, threads)
    # If one component has most rows, the median of a few leaders is its own.
    few = np.sort(leaders[:: count // _VOTERS + 1])
    size = min(_BATCH * count + _MANY_EDGES, len(rows))
    cuts = offsets.searchsorted(range(0, len(rows), size or 1)).tolist()
    for start, stop in itertools.pairwise([*cuts, count]):
        ends = [arrow.empty(int(offsets[stop] - offsets[start]), np.int32) for _ in range(2)]
        largest = leaders[few[len(few) // 2]]
        used = call(_outside, is_large, offsets, rows, start, stop, leaders, int(largest), *ends)
        _join(ends[0][:used], ends[1][:used], leaders, threads)
    return leaders


def least_vertices(
    count: int, edges: Iterable[tuple[Numbers, Numbers]], *, threads: int = 1
) -> Numbers:
    """For each of `count` vertices, the least one that these lots of edges join it to."""
    leaders = arrow.empty(count, np.int32)
    call(_number, count > _MANY_EDGES, leaders)
    for lot, (sources, targets) in enumerate(edges):
        sample = 0 if lot else _SAMPLE * count
        if sample:  # Each vertex is still a root.
            call(_hang, len(sources) > _MANY_EDGES, sources[:sample], targets, leaders)
            call(_resolve, count > _MANY_EDGES, leaders)
        cuts = [0, *range(sample, len(sources), _BATCH * count + _MANY_EDGES), len(sources)]
        for start, stop in itertools.pairwise(dict.fromkeys(cuts)):
            _join(sources[start:stop], targets[start:stop], leaders, threads)
    return leaders


def _join(sources: Numbers, targets: Numbers, leaders: Numbers, threads: int) -> None:
    """Join the ends of some edges. Before and after, every vertex's leader is a root."""
    is_large, count = len(sources) + len(leaders) > _MANY_EDGES, len(sources)
    ones, others = (arrow.empty(count, np.int32) for _ in range(2))
    shares = min(threads, count // _MANY_EDGES + 1)
    parts = [slice(count * at // shares, count * (at + 1) // shares) for at in range(shares)]
    arrays = [(sources[at], targets[at], leaders, ones[at], others[at]) for at in parts]
    kept = on_threads(shares, lambda share: call(_sift, is_large, *arrays[share]))
    left = [(ones[at][:used], others[at][:used]) for at, used in zip(parts, kept, strict=True)]
    before, count = 2 * count, sum(kept)
    # A round passes over all vertices, and on some graphs it would join only a few.
    while count > len(leaders) // 16 and count < before * 3 // 4:
        for ends in left:
            call(_hang, is_large, *ends, leaders)
        call(_resolve, is_large, leaders)
        kept = [call(_sift, is_large, *ends, leaders, *ends) for ends in left]
        left = [(one[:used], other[:used]) for (one, other), used in zip(left, kept, strict=True)]
        before, count = count, sum(kept)
    if count:
        for ends in left:
            call(_unite_all, is_large, *ends, leaders)
        call(_resolve, is_large, leaders)


@routine
def _number(leaders: Numbers) -> None:
    for vertex in range(len(leaders)):
        leaders[vertex] = vertex


@routine
def _first_neighbours(
    offsets: Longs, rows: Numbers, own: Numbers, leaders: Numbers, seconds: Numbers
) -> None:
    """Hang each row under the lesser of two neighbours, and pair it with the other, or itself."""
    for row in range(len(own)):
        first = second = row
        if offsets[row] < offsets[row + 1]:
            first, second = rows[offsets[row]], rows[min(offsets[row] + 1, offsets[row + 1] - 1)]
        own[row], leaders[row], seconds[row] = row, min(row, first, second), max(first, second)


@routine
def _outside(
    offsets: Longs,
    rows: Numbers,
    start: int,
    stop: int,
    leaders: Numbers,
    largest: int,
    sources: Numbers,
    targets: Numbers,
) -> int:
    """List the edges of those of some rows whose leader is not `largest`, and count them."""
    used = 0
    for row in range(start, stop):
        if leaders[row] != largest:
            for at in range(offsets[row], offsets[row + 1]):
                sources[used], targets[used] = row, rows[at]
                used += 1
    return used


@routine
def _name(leaders: Numbers, row_of: Numbers, least: Numbers, named: Numbers) -> None:
    """Turn the leaders of rows into each vertex's least vertex. `least` is scratch space."""
    for vertex in range(len(named) - 1, -1, -1):
        named[vertex] = leader = leaders[row_of[vertex]]
        least[leader] = vertex
    for vertex in range(len(named)):
        named[vertex] = least[named[vertex]]


@routine
def _hang(sources: Numbers, targets: Numbers, leaders: Numbers) -> None:
    """Hang the greater end of each edge under the lesser. Both were roots.

    This overwrites the links of earlier edges, so the edges must be sifted afterwards.
    """
    for edge in range(len(sources)):
        later = min(edge + _AHEAD, len(sources) - 1)
        prefetch(leaders, max(sources[later], targets[later]))
        leaders[max(sources[edge], targets[edge])] = min(sources[edge], targets[edge])


@routine
def _sift(
    sources: Numbers, targets: Numbers, leaders: Numbers, ones: Numbers, others: Numbers
) -> int:
    """List the two leaders of each edge where they differ, and count them. It may be in place."""
    used = 0
    for edge in range(len(sources)):
        later = min(edge + _AHEAD, len(sources) - 1)
        prefetch(leaders, sources[later])
        prefetch(leaders, targets[later])
        one, other = leaders[sources[edge]], leaders[targets[edge]]
        ones[used], others[used] = one, other
        used += one != other
    return used


@routine
def _unite_all(sources: Numbers, targets: Numbers, leaders: Numbers) -> None:
    for edge in range(len(sources)):
        unite(leaders, sources[edge] + 0, targets[edge] + 0)


@routine
def _resolve(leaders: Numbers) -> None:
    """A leader is never greater than its follower, so one ascending sweep resolves every chain."""
    for vertex in range(len(leaders)):
        leaders[vertex] = leaders[leaders[vertex]]
