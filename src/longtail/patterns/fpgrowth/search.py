"""FP-Growth on one shard: a depth-first search over conditional databases.

The search keeps its own stack, so it can return to Python whenever a buffer is full, and resume.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from longtail.kernels import arrow, heap
from longtail.kernels.arrays import Array, Ids, Longs, Ragged, copy_records, grow_array
from longtail.kernels.jit import kernel
from longtail.kernels.simd import LANES, copy_at_least
from longtail.patterns.fpgrowth import bitsets, databases, lists, masks
from longtail.patterns.fpgrowth.databases import (
    FRAME,
    ITEM,
    LISTS,
    MASKS,
    TABLE_ITEMS,
    WORD,
    CountingBuffers,
    Database,
    StackFrame,
)
from longtail.patterns.fpgrowth.lists import FlatRows
from longtail.patterns.fpgrowth.projection import room_needed, visit
from longtail.patterns.results.records import ALL, RECORD, Records, Search

_RECORDS_AT_ONCE, _FIRST_STACK = 1 << 16, 1 << 16
#: The search returns after about this many steps even if it found nothing, so that it can stop.
_STEPS_AT_ONCE = 1 << 25


class RootDatabase(NamedTuple):
    """A shard as FP-Growth's first database, which is never written to, so tasks can share it."""

    database: Database
    #: The database's frame, as an array of one.
    root: Array


def build_shard(
    baskets: Ragged, weights: Longs, names: Ids, counts: Longs, kind: int
) -> RootDatabase:
    """Index baskets of ascending ranks. `names` and `counts` are the F-list's ids and counts."""
    items, root = np.zeros(len(names), ITEM), np.zeros(1, FRAME)
    items["name"], items["count"] = names, counts
    root["width"], root["last_row"], root["count"] = len(names), baskets.rows, weights.sum()
    root["is_root"] = True
    if size := _room_for_bitsets(root, kind, items, len(baskets.values)):
        items["word"] = np.arange(len(names))
        database = Database(items, weights, np.empty(size, np.int64), *baskets, weights[:0])
        rows = (np.arange(baskets.rows) << 32) | baskets.lengths
        column_of, cursors = np.zeros(len(names), np.int64), np.zeros(WORD, np.int64)
        _fill_bitsets(database, root, rows, column_of, cursors)
        root["free_row"] = 0  # The stack is apart from the shard.
    elif len(names) <= WORD:
        root["form"] = MASKS
        items["word"] = 1 << np.arange(len(names))
        database = Database(items, weights, np.empty(baskets.rows, np.int64), *baskets, weights[:0])
        _fill_masks(database, root)
    else:
        cells = np.concatenate([baskets.values, np.zeros(LANES, np.uint32)])
        occurrences = arrow.empty(len(baskets.values), np.int64)
        database = Database(items, weights, weights[:0], baskets.offsets, cells, occurrences)
        _index_lists(database, whole_rows=kind != ALL)
    return RootDatabase(database, root)


class FPGrowth:
    """Iterates over blocks of records: the patterns whose rarest item has a rank in `items`.

    Every pattern begins with the ids `start`. Between blocks, `search` may be replaced by a
    stricter one.
    """

    def __init__(self, shard: RootDatabase, items: range, search: Search, start: Ids) -> None:
        self.search = search
        self._shard, self._items, self._start = shard, items, start

    def __iter__(self) -> Iterator[Records]:
        database, start = self._shard.database, self._start
        width = max(len(database.items), WORD) + 1
        work = CountingBuffers(
            tally=np.zeros(width, np.int64),
            touched=np.empty(width, np.uint32),
            entries=np.empty(width, heap.ENTRY),
            merged=np.empty(1 << databases.MERGE_BITS, np.uint32),
            histogram=np.zeros(256, np.int64),
            table=np.empty(1 << TABLE_ITEMS, np.int64),
        )
        frames, path = np.empty(WORD, FRAME), np.empty(width + len(start) + LANES, np.uint32)
        path[: len(start)] = start
        frames[0] = self._shard.root[0]
        frames[0]["next"], frames[0]["stop"] = self._items.start, self._items.stop
        frames[0]["path_length"] = frames[0]["size"] = len(start)
        stack = Database._make(np.empty(_FIRST_STACK, array.dtype) for array in database)
        flat = FlatRows._make(np.empty(_FIRST_STACK, dtype) for dtype in lists.FLAT_DTYPES)
        stack.offsets[0] = depth = 0
        found = Records(
            np.empty(_RECORDS_AT_ONCE, RECORD),
            np.empty(2 * _RECORDS_AT_ONCE + len(path), np.uint32),
        )
        while True:
            depth, needed, records, entries = _search(
                database, stack, work, flat, frames, depth, path, self.search, found
            )
            yield Records(copy_records(found.records[:records]), found.entries[:entries].copy())
            if depth < 0:
                return
            stack = _grow_stack(stack, frames[depth], needed)
            flat = FlatRows(*(grow_array(array, used=0, needed=len(stack.items)) for array in flat))
            frames = grow_array(frames, len(frames), depth + 2)


def _grow_stack(stack: Database, top: StackFrame, needed: int) -> Database:
    """Return the stack with room for `needed` cells in each array.

    Only what is in use is copied, since the rest costs no memory until it is touched.
    """
    if needed <= len(stack.items):
        return stack
    rows = top["free_row"] + 1
    cells = stack.offsets[rows - 1] if top["form"] == LISTS else len(stack.cells)
    used = (top["free_item"], rows, rows, rows, cells, cells)
    return Database._make(map(partial(grow_array, needed=needed), stack, used))


@kernel
def _fill_masks(database: Database, root: Array) -> None:
    """Turn each of a shard's rows of items into a mask."""
    for row in range(len(database.masks)):
        mask = 0
        for cell in database.cells[database.offsets[row] : database.offsets[row + 1]]:
            mask |= database.items[cell].word
        database.masks[row] = mask
    masks.summarise_items(root[0], database.items)


@kernel
def _room_for_bitsets(root: Array, kind: int, items: Array, cells: int) -> int:
    """The words that a shard may take as BITSETS, or 0 if they do not suit it."""
    frame = root[0]
    size = (frame.width + 2) * bitsets.most_words(frame.last_row, frame.count) + 1
    return size if bitsets.suits(frame, kind, items, frame.last_row, cells) else 0


@kernel
def _fill_bitsets(
    database: Database, root: Array, rows: Longs, column_of: Longs, cursors: Longs
) -> None:
    bitsets.from_rows(database, rows, root[0], database, column_of, cursors)


@kernel
def _index_lists(database: Database, whole_rows: bool) -> None:
    lists.index_rows(database, whole_rows)


@kernel
def _search(
    shard: Database,
    stack: Database,
    work: CountingBuffers,
    flat: FlatRows,
    frames: Array,
    depth: int,
    path: Ids,
    search: Search,
    found: Records,
) -> tuple[int, int, int, int]:
    """The paper's recursive procedure FP-growth, as a loop that can be resumed at `depth`.

    `frames[d]` describes the database at depth `d`, whose arrays are `shard` at depth 0 and a slice
    of `stack` below it. `path[:frame.path_length]` is that frame's pattern. The first record of
    each call shares nothing with an earlier one, so a block can be read alone.

    Returns the depth, which is -1 at the end; the size that the stack's arrays need; and how many
    records and entries of `found` are filled.
    """
    records = entries = shared = steps = needed = 0
    while depth >= 0:
        frame = frames[depth]
        if frame.next >= frame.stop:
            depth -= 1
            continue
        # Return to Python before a step that might not fit in some buffer.
        source = shard if depth == 0 else stack
        needed, work_ahead = room_needed(source, frame, search.kind, stack)
        steps += work_ahead
        if (
            needed > len(stack.items)
            or depth + 1 == len(frames)
            or records == len(found.records)
            or entries + len(path) > len(found.entries)
            or steps > _STEPS_AT_ONCE + work_ahead
        ):
            break
        child = frames[depth + 1]
        child.is_root = False
        # What the next record shares with the last: the shortest path since then.
        shared = min(shared, frame.path_length)
        is_result = visit(source, frame, child, path, search, stack, work, flat)
        frame.next += 1
        # Go down only if the child has extensions.
        depth += child.next < child.stop
        if is_result:
            record = found.records[records]
            record.count, record.shared, record.length = child.count, shared, child.path_length
            record.optional = child.path_length - child.size
            records += 1
            copy_at_least(path, shared, found.entries, entries, child.path_length - shared)
            entries += child.path_length - shared
            shared = child.path_length
    return depth, needed, records, entries
