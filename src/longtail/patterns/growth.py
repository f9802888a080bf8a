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
from typing import NamedTuple

import numpy as np

from longtail.kernels import heap, ragged
from longtail.kernels.arrays import Array, Ids, Longs, Ragged, copied, grown
from longtail.kernels.jit import helper, kernel
from longtail.patterns import conditional
from longtail.patterns.conditional import (
    FRAME,
    ITEM,
    LISTS,
    MASKS,
    WORD,
    WORDS,
    Database,
    Frame,
    Scratch,
)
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


def build_shard(baskets: Ragged, weights: Longs, names: Ids, counts: Longs) -> Shard:
    """Index baskets whose items are ascending positions on the F-list (`names` and `counts`)."""
    items, root = np.zeros(len(names), ITEM), np.zeros(1, FRAME)
    items["name"], items["count"] = names, counts
    root["width"], root["last_row"], root["count"] = len(names), baskets.rows, weights.sum()
    masks, occurrences = np.empty(0, np.int64), np.empty(0, np.uint32)
    if len(names) <= WORD:
        items["word"] = 1 << np.arange(len(names))
        masks = np.empty(baskets.rows, np.int64)
        root["form"] = MASKS
    else:
        starts, occurrences = ragged.transpose(baskets, len(names))
        items["word"], items["rows"] = starts[:-1], np.diff(starts)
    database = Database(items, weights, masks, *baskets, occurrences)
    if len(names) <= WORD:
        _fill_masks(database, root)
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
        )
        frames, path = np.empty(WORD, FRAME), np.empty(width + len(start), np.uint32)
        path[: len(start)] = start
        frames[0] = self._shard.root[0]
        frames[0]["next"], frames[0]["stop"] = self._items.start, self._items.stop
        frames[0]["path_length"] = frames[0]["size"] = len(start)
        stack = Database(*(np.empty(_FIRST_STACK, array.dtype) for array in database))
        stack.offsets[0] = depth = 0
        found = Records(
            np.empty(_RECORDS_AT_ONCE, RECORD),
            np.empty(2 * _RECORDS_AT_ONCE + len(path), np.uint32),
        )
        while depth >= 0:
            depth, needed, records, entries = _search(
                database, stack, work, frames, depth, path, self.search, found
            )
            yield Records(copied(found.records[:records]), found.entries[:entries].copy())
            stack = Database(*(grown(array, len(array), needed) for array in stack))
            frames = grown(frames, len(frames), depth + 2)


@kernel
def _fill_masks(database: Database, root: Array) -> None:
    for row in range(len(database.masks)):
        mask = 0
        for cell in database.cells[database.offsets[row] : database.offsets[row + 1]]:
            mask |= database.items[cell].word
        database.masks[row] = mask
    conditional.describe_masks(root[0], database.items)


@kernel
def _search(
    shard: Database,
    stack: Database,
    work: Scratch,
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
        is_result = _visit(source, frame, child, path, search, stack, work)
        frame.next += 1
        depth += child.next < child.stop
        if is_result:
            record = found.records[records]
            record.count, record.shared, record.length = child.count, shared, child.path_length
            record.optional = child.path_length - child.size
            records += 1
            for entry in path[shared : child.path_length]:
                found.entries[entries] = entry
                entries += 1
            shared = child.path_length
    return depth, needed, records, entries


@helper
def _room_needed(source: Database, frame: Frame, stack: Database) -> tuple[int, int]:
    """The size of stack that the next visit may need, and about how many steps it will take."""
    rows, width, end = frame.last_row - frame.first_row, frame.width, 0
    steps = rows + width
    if frame.form == LISTS:
        rows, steps = conditional.occurrences_of(
            source, source.items[frame.first_item + frame.next]
        )
        width, end = min(width, steps), stack.offsets[frame.free_row] + steps
    return max(frame.free_item + width, frame.free_row + rows, end) + 1, steps


@helper
def _visit(
    source: Database,
    frame: Frame,
    child: Frame,
    path: Ids,
    search: Search,
    stack: Database,
    work: Scratch,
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
    elif frame.form == MASKS:
        last_row = conditional.project_masks(source, frame, j, search.kind == MAXIMAL, stack, work)
        counted = conditional.count_masks(source, frame, j, reach, min_count, last_row, stack, work)
    else:
        counted = conditional.count_lists(source, frame, j, reach, min_count, stack, work)
    child.first_item, (child.stop, child.width) = frame.free_item, counted
    if not _pull_perfect_extensions(child, stack.items, path, search.kind) or child.size > most:
        child.stop = 0
        return False

    if child.stop > 0:
        child.form = WORDS if item.count <= WORD else MASKS if child.width <= WORD else LISTS
        child.first_row = frame.free_row
        if child.form == WORDS:
            last_row = frame.free_row
        elif child.form == LISTS:
            last_row = conditional.lists_to_lists(source, item, reach, child, stack, work)
        elif frame.form == LISTS:
            key = -1 if search.kind == MAXIMAL or child.stop == WORD else (1 << child.stop) - 1
            last_row = conditional.lists_to_masks(source, item, reach, key, child, stack, work)
        child.last_row = child.free_row = last_row
        child.free_item = child.first_item + child.width
        if child.form == MASKS:
            conditional.describe_masks(child, stack.items)
        if search.kind == MAXIMAL:
            # What ends before the last item of a frequent prefix is part of that prefix.
            child.next = conditional.frequent_prefix(child, stack, min_count, work) - 1
    return bool(search.kind != MAXIMAL or child.width == 0)


@helper
def _pull_perfect_extensions(child: Frame, items: Array, path: Ids, kind: int) -> bool:
    """Move them from the child's items to the path. Return false if an excluded item is one."""
    listed = items[child.first_item : child.first_item + child.width]
    kept, length, most = 0, child.path_length, child.size + MOST_OPTIONAL
    for at, item in enumerate(listed):
        if item.count < child.count or (kind == ALL and length == most):
            listed[kept].name, listed[kept].count, listed[kept].word = (
                item.name,
                item.count,
                item.word,
            )
            kept += 1
        elif at >= child.stop:
            return False
        else:
            path[length] = item.name | OPTIONAL if kind == ALL else item.name
            length += 1
    pulled = length - child.path_length
    child.path_length, child.width, child.stop = length, kept, child.stop - pulled
    child.size += 0 if kind == ALL else pulled
    return True
