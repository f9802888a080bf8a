"""Tiles: a graph's edges in an order that lets every vertex send at the speed of the cache.

If each target reads its senders, nearly every edge misses the cache. So targets are cut into
*blocks*, whose results fit in it, and a block's edges are listed in the order of their senders.
The senders' values then stream past once for each block. No loop is as short as one vertex's list,
either, so none ends unforeseen.

A *tile* is the edges from one range of 2 ** BITS senders into one block. So an edge takes 32 bits:
its target's place in the block, and below that its sender's place in the range.
"""

from typing import NamedTuple

import numpy as np

from longtail.graph.store.csr import Csr
from longtail.graph.store.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs, offsets_of
from longtail.kernels.routines import call, routine

BITS = 16
#: Blocks are cut at multiples of 2 ** _GRAIN rows, so that the table of each row's block is small.
_GRAIN = 6
#: Each thread gets about so many blocks, unless those would have fewer edges than this.
_BLOCKS_A_THREAD, _FEWEST_EDGES = 10, 1 << 16
_MANY_EDGES = 20_000
_SUFFIX = " in tiles"


class Tiles(NamedTuple):
    """The first three fields are as in `Csr`, with a tile for a row: block by block."""

    offsets: Longs
    rows: Numbers
    edges: Numbers
    #: The first row of each block, and then the number of rows.
    cuts: Longs
    #: By row, whether any edge leads to it.
    reached: Array


def tiled(direction: str) -> str:
    """The name under which kernels ask for the tiles of an index."""
    return direction + _SUFFIX


def untiled(direction: str) -> str:
    """The index that some tiles are made from. An index's own name stays as it is."""
    return direction.removesuffix(_SUFFIX)


def tiles_of(index: Csr, *, is_symmetric: bool, has_edges: bool, threads: int) -> Tiles:
    """Deal the edges of an index into tiles, by a counting sort that keeps the senders' order."""
    count, is_large = len(index.offsets) - 1, len(index.rows) > _MANY_EDGES
    if is_symmetric:
        entering = np.diff(index.offsets)
    else:
        entering = np.zeros(count, np.int64)
        call(_count_targets, is_large, index.rows, entering)
    grains = _cut(entering, threads)
    block_of = np.repeat(np.arange(len(grains) - 1, dtype=np.int32), np.diff(grains))
    cuts, firsts = np.minimum(grains << _GRAIN, count), range(0, count, 1 << BITS)
    ranges = [index.offsets[first : first + (1 << BITS) + 1] for first in firsts]
    cursors = np.zeros((len(ranges), len(cuts) - 1), np.int64)
    for senders, counts in zip(ranges, cursors, strict=True):
        call(_count_blocks, is_large, index.rows[senders[0] : senders[-1]], block_of, counts)
    offsets = offsets_of(cursors.T.ravel())
    cursors[:] = offsets[:-1].reshape(cursors.T.shape).T
    arcs, edges = (arrow.empty(len(index.rows) * each, np.int32) for each in (1, has_edges))
    for senders, places in zip(ranges, cursors, strict=True):
        tables = block_of, cuts, places
        call(_deal, is_large, senders, *index[1:], *tables, arcs.view(np.uint32), edges)
    return Tiles(offsets, arcs, edges, cuts, (entering > 0).view(np.int8))


def _cut(entering: Longs, threads: int) -> Longs:
    """Where blocks start, in grains. Each has few enough rows for the cache, and a fair share."""
    work = offsets_of(entering + 1)[np.r_[0 : len(entering) : 1 << _GRAIN, len(entering)]]
    share, cuts = max(work[-1] // (_BLOCKS_A_THREAD * threads), _FEWEST_EDGES), [0]
    while not cuts[1:] or cuts[-1] < len(work) - 1:
        fair = int(work.searchsorted(work[cuts[-1]] + share))
        cuts.append(min(fair, cuts[-1] + (1 << (BITS - _GRAIN)), len(work) - 1))
    return np.array(cuts)


@routine
def whole_blocks(cuts: Longs, start: int, stop: int) -> tuple[int, int]:
    """The rows of the blocks that start within a range of rows."""
    return _next_cut(cuts, start), _next_cut(cuts, stop)


@routine
def _next_cut(cuts: Longs, row: int) -> int:
    low, high = 0, len(cuts) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if cuts[middle] < row else (low, middle)
    return cuts[low]  # type: ignore[no-any-return]


@routine
def _count_targets(targets: Numbers, counts: Longs) -> None:
    for target in targets:
        counts[target] += 1


@routine
def _count_blocks(targets: Numbers, block_of: Numbers, counts: Longs) -> None:
    for target in targets:
        counts[block_of[target >> _GRAIN]] += 1


@routine
def _deal(
    offsets: Longs,
    targets: Numbers,
    edges: Numbers,
    block_of: Numbers,
    cuts: Longs,
    cursors: Longs,
    arcs: Array,
    new_edges: Numbers,
) -> None:
    """Deal the edges of one range of senders. `cursors` has the next place of each of its tiles."""
    for sender in range(len(offsets) - 1):
        for at in range(offsets[sender], offsets[sender + 1]):
            block = block_of[targets[at] >> _GRAIN]
            place = cursors[block]
            cursors[block] = place + 1
            arcs[place] = ((targets[at] - cuts[block]) << BITS) | sender
            if len(new_edges):
                new_edges[place] = edges[at]
