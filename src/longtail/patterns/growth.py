"""FP-Growth on one shard: a depth-first search over conditional databases.

An item that is in every basket of a pattern is a *perfect extension*: adding it changes no count.
It leaves the database and joins the path, which generalises the single-path shortcut. For all
itemsets it is optional there, so one record stands for an itemset for each choice of them.

A pattern with an excluded item in all its baskets is not closed, and neither is any that extends
it. A closed pattern is maximal if no other item is frequent with it. So each range of items is
mined with no knowledge of what the others found.

The search keeps its own stack, so it can return to Python whenever a buffer is full, and resume.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from longtail.kernels import arrow, heap
from longtail.kernels.arrays import Array, Ids, Longs, Ragged, copied, grown
from longtail.kernels.bits import signed
from longtail.kernels.jit import helper, kernel
from longtail.kernels.lanes import LANES, copy_at_least
from longtail.patterns import conditional, lists, masks
from longtail.patterns.conditional import (
    FRAME,
    ITEM,
    LISTS,
    MASKS,
    TABLE,
    TABLE_ITEMS,
    WORD,
    WORDS,
    Database,
    Frame,
    Scratch,
)
from longtail.patterns.lists import Flat
from longtail.patterns.records import (
    ALL,
    MAXIMAL,
    MOST_OPTIONAL,
    OPTIONAL,
    RECORD,
    Records,
    Search,
    size_limit,
)

_RECORDS_AT_ONCE, _FIRST_STACK = 1 << 16, 1 << 16
#: The search returns after about this many steps even if it found nothing, so that it can stop.
_STEPS_AT_ONCE = 1 << 25


class Shard(NamedTuple):
    database: Database
    #: The database's frame, as an array of one.
    root: Array


def build_shard(baskets: Ragged, weights: Longs, names: Ids, counts: Longs, kind: int) -> Shard:
    """Index baskets whose items are ascending positions on the F-list (`names` and `counts`)."""
    items, root = np.zeros(len(names), ITEM), np.zeros(1, FRAME)
    items["name"], items["count"] = names, counts
    root["width"], root["last_row"], root["count"] = len(names), baskets.rows, weights.sum()
    if len(names) <= WORD:
        root["form"], root["merged_on"] = MASKS, len(names)
        items["word"] = 1 << np.arange(len(names))
        database = Database(items, weights, np.empty(baskets.rows, np.int64), *baskets, weights[:0])
        _fill_masks(database, root)
    else:
        cells = np.concatenate([baskets.values, np.zeros(LANES, np.uint32)])
        occurrences = arrow.empty(len(baskets.values), np.int64)
        database = Database(items, weights, weights[:0], baskets.offsets, cells, occurrences)
        _index_lists(database, kind != ALL)
    return Shard(database, root)


class Growth:
    """The patterns whose last item on the F-list is in `items`, each extended by `start`.

    Between blocks of records, `search` may be replaced by a stricter one.
    """

    def __init__(self, shard: Shard, items: range, search: Search, start: Ids) -> None:
        self.search = search
        self._shard, self._items, self._start = shard, items, start

    def __iter__(self) -> Iterator[Records]:
        database, start = self._shard.database, self._start
        width = max(len(database.items), WORD) + 1
        work = Scratch(
            np.zeros(width, np.int64),
            np.empty(width, np.uint32),
            np.empty(width, heap.ENTRY),
            np.empty(1 << conditional.MERGE_BITS, np.uint32),
            np.zeros(256, np.int64),
            np.empty(1 << TABLE_ITEMS, np.int64),
        )
        frames, path = np.empty(WORD, FRAME), np.empty(width + len(start) + LANES, np.uint32)
        path[: len(start)] = start
        frames[0] = self._shard.root[0]
        frames[0]["next"], frames[0]["stop"] = self._items.start, self._items.stop
        frames[0]["path_length"] = frames[0]["size"] = len(start)
        stack = Database._make(np.empty(_FIRST_STACK, array.dtype) for array in database)
        flat = Flat._make(np.empty(_FIRST_STACK, dtype) for dtype in lists.FLAT_TYPES)
        stack.offsets[0] = depth = 0
        found = Records(
            np.empty(_RECORDS_AT_ONCE, RECORD),
            np.empty(2 * _RECORDS_AT_ONCE + len(path), np.uint32),
        )
        while depth >= 0:
            depth, needed, records, entries = _search(
                database, stack, work, flat, frames, depth, path, self.search, found
            )
            yield Records(copied(found.records[:records]), found.entries[:entries].copy())
            stack = _grown(stack, frames[max(depth, 0)], needed)
            flat = Flat(*(grown(array, 0, len(stack.items)) for array in flat))
            frames = grown(frames, len(frames), depth + 2)


def _grown(stack: Database, top: Frame, needed: int) -> Database:
    """Copy only what is in use, since the rest costs no memory until it is touched."""
    if needed <= len(stack.items):
        return stack
    rows = top["free_row"] + 1
    cells = stack.offsets[rows - 1] if top["form"] == LISTS else len(stack.cells)
    used = (top["free_item"], rows, rows, rows, cells, cells)
    return Database._make(map(partial(grown, needed=needed), stack, used))


@kernel
def _fill_masks(database: Database, root: Array) -> None:
    for row in range(len(database.masks)):
        mask = 0
        for cell in database.cells[database.offsets[row] : database.offsets[row + 1]]:
            mask |= database.items[cell].word
        database.masks[row] = mask
    masks.describe(root[0], database.items)


@kernel
def _index_lists(database: Database, whole_rows: bool) -> None:
    lists.index_rows(database, whole_rows)


@kernel
def _search(
    shard: Database,
    stack: Database,
    work: Scratch,
    flat: Flat,
    frames: Array,
    depth: int,
    path: Ids,
    search: Search,
    found: Records,
) -> tuple[int, int, int, int]:
    """Search on from `depth`, which is -1 at the end.

    Returns the depth, the size that the stack's arrays need, and how much of `found` is filled.
    """
    records = entries = shared = steps = needed = 0
    while depth >= 0:
        frame = frames[depth]
        if frame.next >= frame.stop:
            depth -= 1
            continue
        source = shard if depth == 0 else stack
        needed, work_ahead = _room_needed(source, frame, stack)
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
        shared = min(shared, frame.path_length)
        is_result = _visit(source, frame, child, path, search, stack, work, flat)
        frame.next += 1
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


@helper
def _room_needed(source: Database, frame: Frame, stack: Database) -> tuple[int, int]:
    """The size of stack that the next visit may need, and about how many steps it will take."""
    rows, width, end = frame.last_row - frame.first_row, frame.width, 0
    steps = rows + width
    if frame.form == LISTS:
        item = source.items[frame.first_item + frame.next]
        rows, steps = signed(item.rows), item.volume
        width, end = min(width, steps), stack.offsets[frame.free_row] + steps + LANES
    return max(frame.free_item + width, frame.free_row + rows, end) + 2, steps


@helper
def _visit(
    source: Database,
    frame: Frame,
    child: Frame,
    path: Ids,
    search: Search,
    stack: Database,
    work: Scratch,
    flat: Flat,
) -> bool:
    """Add the frame's next item to the path and fill `child`. Say whether the path is a result."""
    j, min_count = frame.next, search.min_count
    item = source.items[frame.first_item + j]
    path[frame.path_length] = item.name
    child.count, child.path_length, child.size = item.count, frame.path_length + 1, frame.size + 1
    child.next = child.stop = 0
    reach = j if search.kind == ALL else frame.width
    most = size_limit(search, item.count)
    if child.size > most or (search.kind == ALL and (j == 0 or child.size == most)):
        return bool(child.size <= most)

    last_row = frame.free_row
    if frame.form == WORDS:
        counted = conditional.count_words(frame, j, reach, min_count, stack.items)
    elif frame.form == TABLE:
        counted = conditional.count_table(frame, j, min_count, stack.items, work.table)
    elif frame.form == MASKS:
        last_row = masks.project(source, frame, child, j, search.kind == MAXIMAL, stack, work)
        counted = masks.count(source, frame, j, reach, min_count, last_row, stack, work)
    else:
        lists.gather(source, item, flat)
        counted = lists.count(source, frame, j, min_count, stack, work, flat)
    child.first_item, (child.stop, child.width) = frame.free_item, counted
    if not _pull_perfect_extensions(child, stack.items, path, search.kind) or child.size > most:
        child.stop = 0
        return False

    if child.stop > 0:
        child.free_item = child.first_item + child.width
        child.first_row = child.last_row = child.free_row = frame.free_row
        child.form = TABLE if frame.form == TABLE else WORDS
        if item.count > WORD and frame.form != TABLE:
            _keep_rows(frame, item, child, last_row, search.kind, stack, work, flat)
        if search.kind == MAXIMAL and child.form != LISTS:
            _look_ahead(child, path, min_count, stack, work)
    return bool(search.kind != MAXIMAL or child.width == 0)


@helper
def _keep_rows(
    frame: Frame,
    item: Any,
    child: Frame,
    last_row: int,
    kind: int,
    stack: Database,
    work: Scratch,
    flat: Flat,
) -> None:
    """Complete a projection that has too many baskets for WORDS."""
    child.form = MASKS if child.width <= WORD else LISTS
    if child.form == LISTS:
        last_row = lists.to_lists(item, kind != ALL, child, stack, work, flat)
    elif frame.form == LISTS:
        key = -1 if kind == MAXIMAL or child.stop == WORD else (1 << child.stop) - 1
        last_row, child.merged_on = lists.to_masks(item, key, child, stack, work, flat), child.width
    child.last_row = child.free_row = last_row
    if kind == ALL and 1 < child.width <= TABLE_ITEMS:
        masks.to_table(child, stack, work.table)
    elif child.form == MASKS:
        masks.describe(child, stack.items)


@helper
def _look_ahead(frame: Frame, path: Ids, min_count: int, stack: Database, work: Scratch) -> None:
    """Skip the extensions that a frequent prefix of them covers: no part of it is maximal.

    If the prefix is all of them, they become one item.
    """
    if frame.form == WORDS:
        together, count, word = conditional.frequent_prefix(frame, stack.items, min_count)
    else:
        together, count, word = masks.frequent_prefix(frame, stack, min_count, work)
    skipped = frame.next = together - 1
    if together == frame.stop:
        for at in range(skipped):
            path[frame.path_length + at] = stack.items[frame.first_item + at].name
        frame.path_length = frame.size = frame.size + skipped
        frame.first_item, frame.width = frame.first_item + skipped, frame.width - skipped
        frame.next, frame.stop = 0, 1
        stack.items[frame.first_item].count, stack.items[frame.first_item].word = count, word


@helper
def _pull_perfect_extensions(child: Frame, items: Array, path: Ids, kind: int) -> bool:
    """Move them from the child's items to the path. Return false if an excluded item is one."""
    first, count, extensions = child.first_item, child.count, child.stop
    kept, length, most = 0, child.path_length, child.size + MOST_OPTIONAL
    mark = OPTIONAL if kind == ALL else 0
    for at in range(child.width):
        item = items[first + at]
        is_perfect = (item.count == count) & ((kind != ALL) | (length < most))
        if is_perfect & (at >= extensions):
            return False
        path[length] = item.name | mark
        conditional.list_item(items, first + kept, item.name, item.count, item.word)
        length, kept = length + is_perfect, kept + (not is_perfect)
    pulled = length - child.path_length
    child.path_length, child.width, child.stop = length, kept, child.stop - pulled
    child.size += 0 if kind == ALL else pulled
    return True
