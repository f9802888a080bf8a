"""The heap that holds every list and set of a run.

It is one array of words, reserved at the size of the memory budget; the system gives pages only
as they are used. A list is the place of its header, which holds the words used and the words
there is room for. The elements follow, a word for each field. List 0 is null, and looks empty.

Each list has one owner, and an assignment copies into the room that the owner has. So a list can
be changed in place, and garbage arises only when one outgrows its room.
"""

import numpy as np

from longtail.graph.flash.frames import claim, watched
from longtail.kernels.arrays import Longs
from longtail.kernels.routines import inlined, routine

HEADER = 2
#: Cells after the null list: the first free word, and whether the run has been told to stop.
TOP, STOPPED = 8, 16
#: A thread's first two registers bound the block from which it allocates.
_NEXT, _END = range(FIXED_REGISTERS := 2)
_FIRST_FREE, _BLOCK = 24, 1 << 12
_SMALLEST, _LARGEST = 1 << 17, 1 << 37


class HeapFull(Exception):
    """The lists have outgrown the memory budget."""


class Stopped(Exception):
    """A kernel saw that the run has been told to stop."""


def new_heap(size: int) -> Longs:
    """Reserve `size` bytes, or as many as the system will promise."""
    words = min(max(size // 8, _SMALLEST), _LARGEST)
    while True:
        try:
            heap = np.empty(words, np.int64)
            break
        except MemoryError:
            if (words := words // 4) < _SMALLEST:
                raise
    heap[:_FIRST_FREE] = 0
    # The null list has room for -1 words, so that `reserved` always replaces it.
    heap[1], heap[TOP] = -1, _FIRST_FREE
    return heap


def contents(heap: Longs, handle: int) -> Longs:
    """A view of a list's words."""
    return heap[handle + HEADER : handle + HEADER + heap[handle]]


@inlined
def stop_if_told(heap: Longs) -> None:
    if watched(heap, STOPPED):
        raise Stopped


@routine
def new_list(heap: Longs, own: Longs, room: int) -> int:
    """Allocate an empty list with room for so many words. `own` is this thread's registers."""
    if room > len(heap):
        raise HeapFull
    size, handle = room + HEADER, own[_NEXT]
    if handle + size > own[_END]:
        # Small lists come from a block of this thread's own, which spares an atomic add for each.
        block = max(size, _BLOCK) if size < _BLOCK // 4 else size
        handle = claim(heap, TOP, block)
        if handle + block > len(heap):
            raise HeapFull
        if block > size:
            own[_NEXT], own[_END] = handle + size, handle + block
    else:
        own[_NEXT] = handle + size
    heap[handle], heap[handle + 1] = 0, room
    return handle  # type: ignore[no-any-return]


@inlined
def copy_words(heap: Longs, source: int, target: int, count: int) -> None:
    for at in range(count):
        heap[target + at] = heap[source + at]


@routine
def grown(heap: Longs, own: Longs, handle: int, more: int) -> int:
    """A copy of a list, with room for `more` words. Room doubles, so appends take constant time."""
    used = heap[handle]
    larger = new_list(heap, own, max(used + more, 2 * heap[handle + 1]))
    copy_words(heap, handle + HEADER, larger + HEADER, used)
    heap[larger] = used
    return larger


@inlined
def reserved(heap: Longs, own: Longs, handle: int, more: int) -> int:
    """The list if it has room for `more` words, or else a copy that has. It is never null."""
    fits = heap[handle] + more <= heap[handle + 1]
    return handle if fits else grown(heap, own, handle, more)


@inlined
def emptied(heap: Longs, own: Longs, handle: int) -> int:
    """Empty a list, and keep its room. Null becomes an empty list."""
    if not handle:  # To write to the null list would take its cache line from every other thread.
        return new_list(heap, own, 0)
    heap[handle] = 0
    return handle


@routine
def extended(heap: Longs, own: Longs, handle: int, other: int) -> int:
    """Add the words of `other` to a list, and return where that then is."""
    more = heap[other]
    handle = reserved(heap, own, handle, more)
    copy_words(heap, other + HEADER, handle + HEADER + heap[handle], more)
    heap[handle] += more
    return handle


@routine
def assigned(heap: Longs, own: Longs, handle: int, other: int) -> int:
    """Give the list the contents of another."""
    if other == 0 or other == handle:
        return other
    size = heap[other]
    if size > heap[handle + 1]:
        handle = new_list(heap, own, max(size, 2 * heap[handle + 1]))
    copy_words(heap, other + HEADER, handle + HEADER, size)
    heap[handle] = size
    return handle


@routine
def relocate(old: Longs, new: Longs, own: Longs, handles: Longs, keeps_room: bool) -> None:
    """Move lists to a new heap, which leaves the garbage behind."""
    for at in range(len(handles)):
        handle = handles[at]
        if handle:
            handles[at] = moved = new_list(new, own, old[handle + keeps_room])
            new[moved] = old[handle]
            for word in range(HEADER, HEADER + old[handle]):
                new[moved + word] = old[handle + word]


@routine
def pack(heap: Longs, handles: Longs, packed: Longs) -> None:
    """Copy lists out, one after another."""
    used = 0
    for handle in handles:
        for word in range(heap[handle]):
            packed[used + word] = heap[handle + HEADER + word]
        used += heap[handle]


@routine
def unpack(heap: Longs, own: Longs, handles: Longs, lengths: Longs, packed: Longs) -> None:
    """Give lists the contents that `pack` copied out. A negative length stands for null."""
    used = 0
    for at in range(len(handles)):
        heap[handles[at]] = 0
        handles[at] = handle = reserved(heap, own, handles[at], lengths[at]) * (lengths[at] >= 0)
        if handle:
            heap[handle] = lengths[at]
            for word in range(lengths[at]):
                heap[handle + HEADER + word] = packed[used + word]
            used += lengths[at]
