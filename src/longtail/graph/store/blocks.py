"""Memory for structures that grow and shrink all the time, and must never pause to be rebuilt.

An array is reserved at its greatest size, and the system gives pages only as they are used. It is
handed out in blocks whose sizes are powers of two. A freed block waits in a list of those of its
size, linked through their first cells, so a steady stream reuses the same memory for ever.

Vertices with neighbouring numbers form a *region*, whose small blocks lie together. Taking a batch
region by region keeps to a few pages at a time, which is two or three times as fast as taking it
in its own order. But a stream may move on from one region to the next, so once half of a pool is
to spare, a region takes the free blocks of others.
"""

import numpy as np

from longtail.graph.store.snapshot import MOST_ELEMENTS, Numbers
from longtail.kernels.arrays import Array, Longs
from longtail.kernels.bits import lowest_bit, prefetch
from longtail.kernels.jit import helper, kernel

#: A pool begins with its range of cells, and the first that was never used; the cells in use now,
#: and at most; and the regions so far. Each of those then has the first free block of each size.
_FIRST, _END, _TOP, _USED, _PEAK, _REGIONS = range(_COUNTS := 6)
_SIZES = 32
#: A region has 2 ** `_REGION_BITS` vertices, and takes `_SLAB` cells at a time for small blocks.
_REGION_BITS, _SLAB = 13, 1 << 10
#: A batch is sorted into so many parts, which distant regions share.
_PARTS = 256
#: No block starts at 0, so that can mean "none".
NONE, SMALLEST = 0, 4


class Full(Exception):
    """The reserved memory is used up."""


def new_pool(vertices: int, cells: range) -> Longs:
    """A pool for the blocks of so many vertices, which lie in a range of an array."""
    pool = np.zeros(_COUNTS + _SIZES * ((vertices >> _REGION_BITS) + 1), np.int64)
    # It starts at a cache line, so that small blocks straddle few.
    pool[_FIRST] = pool[_TOP] = (cells.start | 15) + 1
    pool[_END] = cells.stop
    return pool


def cells_taken(pool: Longs) -> int:
    return int(pool[_TOP] - pool[_FIRST])


def affordable(budget: int, size: int) -> int:
    """How many things of `size` bytes to reserve."""
    return min(budget // size + 32 * _SLAB, MOST_ELEMENTS)


@helper
def room_for(cells: int) -> int:
    """The size of the smallest block that holds so many cells."""
    room = SMALLEST
    while room < cells:
        room *= 2
    return room


def by_region(vertices: Array) -> Numbers:
    """The stable order that brings the vertices of each region together."""
    order = np.empty(len(vertices), np.int32)
    _sort_by_region(vertices.astype(np.int32, copy=False), np.zeros(_PARTS + 1, np.int32), order)
    return order


@kernel
def _sort_by_region(vertices: Numbers, starts: Numbers, order: Numbers) -> None:
    """A counting sort. `starts` is zeros."""
    for vertex in vertices:
        starts[((vertex >> _REGION_BITS) & (_PARTS - 1)) + 1] += 1
    for part in range(_PARTS):
        starts[part + 1] += starts[part]
    for row in range(len(vertices)):
        part = (vertices[row] >> _REGION_BITS) & (_PARTS - 1)
        order[starts[part]] = row
        starts[part] += 1


@helper
def _list_of(vertex: int, room: int) -> int:
    """Where a pool has the first free block of a size. All regions share the large ones."""
    return _COUNTS + _SIZES * (vertex >> _REGION_BITS) * (room < _SLAB) + lowest_bit(room)


@helper
def take_block(pool: Longs, cells: Numbers, vertex: int, room: int) -> int:
    """Allocate a block of `cells`, and return where it starts, or NONE if there is no room."""
    free = _list_of(vertex, room)
    if pool[free] == NONE:
        _refill(pool, cells, vertex, room)
    block = pool[free]
    if block != NONE:
        pool[free] = cells[block]
        pool[_USED] += room
        pool[_PEAK] = max(pool[_PEAK], pool[_USED])
        prefetch(cells, pool[free])
    return block  # type: ignore[no-any-return]


@helper
def _refill(pool: Longs, cells: Numbers, vertex: int, room: int) -> None:
    """Give an empty list the blocks of another region, or else new ones, if there are any."""
    free, size = _list_of(vertex, room), max(room, _SLAB)
    pool[_REGIONS] = max(pool[_REGIONS], (vertex >> _REGION_BITS) + 1)
    is_full = pool[_TOP] + size > pool[_END]
    if room < _SLAB and (is_full or pool[_TOP] - pool[_FIRST] > 2 * pool[_PEAK]):
        for region in range(pool[_REGIONS]):
            other = _list_of(region << _REGION_BITS, room)
            if pool[other] != NONE:
                pool[free], pool[other] = pool[other], NONE
                return
    if not is_full:
        for block in range(pool[_TOP] + size - room, pool[_TOP] - 1, -room):
            cells[block], pool[free] = pool[free], block
        pool[_TOP] += size


@helper
def free_block(pool: Longs, cells: Numbers, vertex: int, block: int, room: int) -> None:
    cells[block] = pool[_list_of(vertex, room)]
    pool[_list_of(vertex, room)] = block
    pool[_USED] -= room
