"""Memory for structures that grow and shrink all the time, and must never pause to be rebuilt.

An array is reserved at its greatest size, and the system gives pages only as they are used. It is
handed out in blocks whose sizes are powers of two. A freed block waits in a list of those of its
size, linked through their first cells, so a steady stream reuses the same memory for ever.
"""

import numpy as np

from longtail.graph.store.snapshot import MOST_ELEMENTS, Numbers
from longtail.kernels.arrays import Longs
from longtail.kernels.bits import lowest_bit
from longtail.kernels.jit import helper

#: A pool has the first free block of each size, and then the first cell that was never used.
TOP = 32
#: No block starts at 0, so that can mean "none".
NONE, SMALLEST = 0, 4


class Full(Exception):
    """The reserved memory is used up."""


def new_pool() -> Longs:
    pool = np.zeros(TOP + 1, np.int64)
    pool[TOP] = 16  # A cache line, so that small blocks straddle few.
    return pool


def affordable(budget: int, size: int) -> int:
    """How many things of `size` bytes to reserve."""
    return min(budget // size + 1024, MOST_ELEMENTS)


@helper
def room_for(cells: int) -> int:
    """The size of the smallest block that holds so many cells."""
    room = SMALLEST
    while room < cells:
        room *= 2
    return room


@helper
def take_block(pool: Longs, cells: Numbers, room: int) -> int:
    """Allocate a block of `cells`, and return where it starts, or NONE if there is no room."""
    block = pool[lowest_bit(room)]
    if block != NONE:
        pool[lowest_bit(room)] = cells[block]
    elif pool[TOP] + room <= len(cells):
        block = pool[TOP]
        pool[TOP] += room
    return block  # type: ignore[no-any-return]


@helper
def free_block(pool: Longs, cells: Numbers, block: int, room: int) -> None:
    cells[block] = pool[lowest_bit(room)]
    pool[lowest_bit(room)] = block
