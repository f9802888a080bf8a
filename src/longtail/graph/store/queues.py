"""Lists of neighbours for a sliding window, in which edges leave in the order that they came.

Each list is a queue in one block (see `blocks`), so reading it is a scan, as in a static graph.
When it reaches its block's end it moves to the start of another, with a quarter of its length to
spare, so adding an edge takes constant time on average. Beside each neighbour lie the edge's keys:
the few numbers that kernels test.
"""

from collections.abc import Collection

import numpy as np

from longtail.graph.store.blocks import (
    NONE,
    TOP,
    Full,
    affordable,
    by_region,
    free_block,
    new_pool,
    room_for,
    take_block,
)
from longtail.graph.store.snapshot import Numbers
from longtail.kernels.arrays import Array, Longs
from longtail.kernels.bits import prefetch
from longtail.kernels.jit import helper, kernel

#: A vertex's header: where its queue starts and stops, and where its block starts, and its size.
START, STOP, _BLOCK, _ROOM = range(HEADER := 4)
_AHEAD = 8


class NeighbourQueues:
    """For each vertex, a queue of edges in each of some directions.

    Args:
        directions: Any of `out`, `in`, and `any`, which lists an edge at each of its distinct ends.
        vertices: A bound on the vertices' numbers.
        keys: How many keys an edge has.
        budget: The most bytes.

    Attributes:
        headers: By direction, HEADER cells for each vertex.
        neighbours: The other end of the edge in each place of a queue.
        keys: Of shape (keys, places).
        entries: How many edges they hold.
        longest: The most edges that a queue has ever held.
        busiest_share: The share of the edges that the longest of the queues just added to holds.
    """

    def __init__(self, directions: Collection[str], vertices: int, keys: int, budget: int) -> None:
        self._size = 4 + 8 * keys
        places = affordable(budget if directions else 0, self._size)
        self.headers = {each: np.zeros(HEADER * vertices, np.int32) for each in directions}
        self.neighbours, self.keys = np.empty(places, np.int32), np.empty((keys, places), np.int64)
        self._pool, self.entries, self.longest = new_pool(vertices), 0, 0
        self.busiest_share = 1.0

    @property
    def nbytes(self) -> int:
        """The bytes that the queues have taken, without their headers."""
        return int(self._pool[TOP]) * self._size

    def load_kernels(self) -> None:
        """Load now what would otherwise hold up the first edges."""
        none = np.zeros(0, np.int64)
        self.add(ends := none.astype(np.int32), ends, none)
        self.remove(ends, ends)
        for direction in self.headers:
            self.degrees(direction, ends)

    def add(self, sources: Numbers, targets: Numbers, keys: Longs) -> None:
        """Add edges, whose `keys` have the shape (keys, edges)."""
        self.entries += len(sources)
        storage, busiest = (self._pool, self.neighbours, self.keys.ravel()), 1
        for direction, headers in self.headers.items():
            owners, others, own_keys = _arcs(direction, sources, targets, keys)
            longest = _append(
                headers, *storage, by_region(owners), owners, others, own_keys.ravel()
            )
            if longest < 0:
                raise Full
            busiest = max(busiest, longest)
        self.longest, self.busiest_share = max(self.longest, busiest), busiest / (self.entries + 1)

    def remove(self, sources: Numbers, targets: Numbers) -> None:
        """Remove the oldest edges, which have these ends."""
        self.entries -= len(sources)
        for direction, headers in self.headers.items():
            owners = _arcs(direction, sources, targets, sources)[0]
            _pop(headers, self._pool, self.neighbours, self.keys.ravel(), by_region(owners), owners)

    def degrees(self, direction: str, vertices: Numbers) -> Numbers:
        """The length of each vertex's queue."""
        found = np.empty(len(vertices), np.int32)
        _measure(self.headers[direction], by_region(vertices), vertices, found)
        return found


def _arcs(
    direction: str, sources: Numbers, targets: Numbers, keys: Array
) -> tuple[Numbers, Numbers, Array]:
    """For each entry that edges make in a direction: its owner, its neighbour, and its keys."""
    if direction != "any":
        return (sources, targets, keys) if direction == "out" else (targets, sources, keys)
    ends = np.column_stack([sources, targets])
    is_listed = np.column_stack([np.ones(len(ends), np.bool_), sources != targets])
    edges = np.flatnonzero(is_listed) // 2
    return ends[is_listed], ends[:, ::-1][is_listed], keys.take(edges, axis=-1)


@helper
def _move(headers: Numbers, owner: int, pool: Longs, neighbours: Numbers, keys: Longs) -> bool:
    """Move a vertex's queue to a block that suits it. False if there is none."""
    at = HEADER * owner
    start, length = headers[at + START], headers[at + STOP] - headers[at + START]
    old, old_room = headers[at + _BLOCK], headers[at + _ROOM]
    room = room_for(length + length // 4 + 1)
    block = old if room == old_room else take_block(pool, neighbours, owner, room)
    if block == NONE:
        return False
    for offset in range(length):
        neighbours[block + offset] = neighbours[start + offset]
    column = 0
    while length and column < len(keys):
        for offset in range(length):
            keys[column + block + offset] = keys[column + start + offset]
        column += len(neighbours)
    if old != NONE and old != block:
        free_block(pool, neighbours, owner, old, old_room)
    headers[at + START], headers[at + STOP] = block, block + length
    headers[at + _BLOCK], headers[at + _ROOM] = block, room
    return True


@kernel
def _append(
    headers: Numbers,
    pool: Longs,
    neighbours: Numbers,
    keys: Longs,
    order: Numbers,
    owners: Numbers,
    others: Numbers,
    new_keys: Longs,
) -> int:
    """Add each entry to its owner's queue. Return the longest of those, or -1 if there is no room.

    Entries are taken in an `order`. `keys` and `new_keys` are flat, with one key's values after
    another's.
    """
    places, last, longest = len(neighbours), len(order) - 1, 0
    key_count = len(keys) // places
    for turn in range(len(order)):
        # Finding a queue's end takes two dependent loads. Start each for a later entry.
        prefetch(headers, HEADER * owners[order[min(turn + 2 * _AHEAD, last)]])
        later = order[min(turn + _AHEAD, last)]
        soon = headers[HEADER * owners[later] + STOP]
        prefetch(neighbours, soon)
        prefetch(others, later)
        for key in range(key_count):
            prefetch(keys, key * places + soon)
            prefetch(new_keys, key * len(order) + later)
        entry = order[turn]
        at = HEADER * owners[entry]
        is_full = headers[at + STOP] == headers[at + _BLOCK] + headers[at + _ROOM]
        if is_full and not _move(headers, owners[entry], pool, neighbours, keys):
            return -1
        place = headers[at + STOP]
        neighbours[place] = others[entry]
        for key in range(key_count):
            keys[key * places + place] = new_keys[key * len(order) + entry]
        headers[at + STOP] = place + 1
        longest = max(longest, place + 1 - headers[at + START])
    return longest


@kernel
def _measure(headers: Numbers, order: Numbers, vertices: Numbers, lengths: Numbers) -> None:
    for row in order:
        at = HEADER * vertices[row]
        lengths[row] = headers[at + STOP] - headers[at + START]


@kernel
def _pop(
    headers: Numbers, pool: Longs, neighbours: Numbers, keys: Longs, order: Numbers, owners: Numbers
) -> None:
    """Drop the first entry of each owner's queue. One that is mostly gone gives up its block."""
    for turn in range(len(order)):
        prefetch(headers, HEADER * owners[order[min(turn + 2 * _AHEAD, len(order) - 1)]])
        owner = owners[order[turn]]
        at = HEADER * owner
        headers[at + START] += 1
        length = headers[at + STOP] - headers[at + START]
        if length == 0:
            free_block(pool, neighbours, owner, headers[at + _BLOCK], headers[at + _ROOM])
            for cell in range(HEADER):
                headers[at + cell] = 0
        elif 8 * length <= headers[at + _ROOM]:
            _move(headers, owner, pool, neighbours, keys)  # If there is no room, it can stay.
