"""Lists of neighbours for a sliding window, in which edges leave in the order that they came.

Each list is a queue in one block (see `blocks`), so reading it is a scan, as in a static graph.
When it reaches its block's end it moves to the start of another, with a quarter of its length to
spare, so adding an edge takes constant time on average. Beside each neighbour lie the edge's keys:
the few numbers that kernels test.
"""

from collections.abc import Collection
from functools import partial

import numpy as np

from longtail.engine.base import Run
from longtail.graph.store.blocks import (
    NONE,
    Full,
    affordable,
    by_region,
    cells_taken,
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
        # Each direction has its own part of those, so that two threads can change them at once.
        share = places // max(len(directions), 1)
        self._pools = {
            each: new_pool(vertices, range(at * share, (at + 1) * share))
            for at, each in enumerate(directions)
        }
        self.entries, self.longest, self.busiest_share = 0, 0, 1.0

    @property
    def nbytes(self) -> int:
        """The bytes that the queues have taken, without their headers."""
        return sum(map(cells_taken, self._pools.values())) * self._size

    def load_kernels(self) -> None:
        """Load now what would otherwise hold up the first edges."""
        none = np.zeros((2, 0), np.int32)
        for direction in self.headers:
            self._update(none, none, np.zeros(0, np.int64), direction)
            self.degrees(direction, none[0], none[0])

    def update(self, gone: Numbers, new: Numbers, keys: Longs, run: Run) -> None:
        """Remove the oldest edges, and add new ones.

        Args:
            gone, new: Of shape (2, edges): their sources, and their targets.
            keys: Those of the new edges, of shape (keys, edges).
            run: It has a task for each direction.
        """
        update = partial(self._update, gone, new, keys)
        lengths = run.map("Adding edges", update, list(self.headers))
        self.entries += new.shape[1] - gone.shape[1]
        busiest = max([1, *lengths])
        self.longest, self.busiest_share = max(self.longest, busiest), busiest / (self.entries + 1)

    def _update(self, gone: Numbers, new: Numbers, keys: Longs, direction: str) -> int:
        """Update one direction. Return the length of the longest queue that was added to."""
        queues = self.headers[direction], self._pools[direction], self.neighbours, self.keys.ravel()
        owners = _arcs(direction, gone, gone)[0]
        _pop(*queues, by_region(owners), owners)
        owners, others, keys = _arcs(direction, new, keys)
        if (longest := _append(*queues, by_region(owners), owners, others, keys.ravel())) < 0:
            raise Full
        return longest

    def degrees(self, direction: str, vertices: Numbers, order: Numbers) -> Numbers:
        """The length of each vertex's queue. `order` is `by_region` of the vertices."""
        found = np.empty(len(vertices), np.int32)
        _measure(self.headers[direction], order, vertices, found)
        return found


def _arcs(direction: str, edges: Numbers, keys: Array) -> tuple[Numbers, Numbers, Array]:
    """For each entry that edges make in a direction: its owner, its neighbour, and its keys."""
    sources, targets = edges
    if direction != "any":
        return (sources, targets, keys) if direction == "out" else (targets, sources, keys)
    ends = np.column_stack([sources, targets])
    is_listed = np.column_stack([np.ones(len(ends), np.bool_), sources != targets])
    rows = np.flatnonzero(is_listed) // 2
    return ends[is_listed], ends[:, ::-1][is_listed], keys.take(rows, axis=-1)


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
