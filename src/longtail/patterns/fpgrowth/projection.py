"""One step of FP-Growth: adding an item to a pattern, and making its conditional database.

An item that is in every basket of a pattern is a *perfect extension*: adding it changes no count.
It leaves the database and joins the path, which generalises the paper's single-path shortcut. For
all itemsets it is optional there, so one record stands for an itemset for each choice of them:

    baskets of m:  f c a,  f c a,  f c a b   ->   the path  m [f] [c] [a],  for 8 itemsets

A pattern with an excluded item in all its baskets is not closed, and neither is any that extends
it. That is LCM's prefix-preserving test (Uno, Kiyomi and Arimura, "LCM ver. 2", 2004). A closed
pattern is maximal if no other item is frequent with it. So each range of items is mined with no
knowledge of what the others found. Pruning by those would gain little: with `_look_ahead`, the
search of dense data visits only a few patterns for each maximal one.
"""

from longtail.kernels.arrays import Array, Ids
from longtail.kernels.bits import signed
from longtail.kernels.jit import helper
from longtail.kernels.simd import LANES
from longtail.patterns.fpgrowth import bitsets, databases, lists, masks
from longtail.patterns.fpgrowth.databases import (
    BITSETS,
    LISTS,
    MASKS,
    TABLE,
    TABLE_ITEMS,
    WORD,
    WORDS,
    CountingBuffers,
    Database,
    StackFrame,
)
from longtail.patterns.fpgrowth.lists import FlatRows
from longtail.patterns.results.records import (
    ALL,
    MAXIMAL,
    MOST_OPTIONAL,
    OPTIONAL,
    Search,
    size_limit,
)


@helper
def room_needed(source: Database, frame: StackFrame, kind: int, stack: Database) -> tuple[int, int]:
    """The size of stack that the next visit may need, and about how many steps it will take."""
    rows, width, end = frame.last_row - frame.first_row, frame.width, 0
    steps = rows + width
    if frame.form == BITSETS:
        # Beside the columns come two selections and the planes. MASKS have a row for each bit.
        rows, steps = (max(width, WORD) + 4) * rows, width * rows
    elif frame.form == LISTS:
        item = source.items[frame.first_item + frame.next]
        rows, steps = signed(item.rows), item.volume
        width = min(width, steps)
        # Its cells are copied, or become BITSETS of no more words, unless those are narrow.
        end = max(stack.offsets[frame.free_row], frame.free_row) + steps + LANES
        if kind == MAXIMAL:
            rows = max(rows, (WORD + 3) * bitsets.most_words(rows, item.count))
    return max(frame.free_item + width, frame.free_row + rows, end) + 2, steps


@helper
def visit(
    source: Database,
    frame: StackFrame,
    child: StackFrame,
    path: Ids,
    search: Search,
    stack: Database,
    work: CountingBuffers,
    flat: FlatRows,
) -> bool:
    """Add the frame's next item to the path and fill `child`. Say whether the path is a result.

    The steps are: project the database on the item, count the projection's items, pull out the
    perfect extensions, and store what is left in the form that suits it. The search goes on below
    `child` only if `child.next < child.stop` afterwards.
    """
    pivot, min_count = frame.next, search.min_count
    item = source.items[frame.first_item + pivot]
    path[frame.path_length] = item.name
    child.count, child.path_length, child.size = item.count, frame.path_length + 1, frame.size + 1
    child.next = child.stop = 0
    # Only the tests for closed and maximal itemsets need the items after the pivot.
    reach = pivot if search.kind == ALL else frame.width
    most = size_limit(search, item.count)
    # Nothing can extend the pattern, so it needs no database.
    if child.size > most or (search.kind == ALL and (pivot == 0 or child.size == most)):
        return bool(child.size <= most)

    last_row = frame.free_row
    if frame.form == WORDS:
        counted = databases.count_words(frame, pivot, reach, min_count, stack.items)
    elif frame.form == TABLE:
        counted = databases.count_table(frame, pivot, min_count, stack.items, work.table)
    elif frame.form == MASKS:
        last_row = masks.project(source, frame, pivot, stack, work)
        counted = masks.count(source, frame, pivot, reach, min_count, last_row, stack, work)
    elif frame.form == BITSETS:
        counted = bitsets.count(source, frame, reach, min_count, stack, work)
    else:
        lists.gather(source, item, flat)
        counted = lists.count(source, frame, pivot, min_count, stack, work, flat)
    child.first_item, (child.stop, child.width) = frame.free_item, counted
    if not _pull_perfect_extensions(child, stack.items, path, search.kind) or child.size > most:
        child.stop = 0
        return False

    if child.stop > 0:
        child.free_item = child.first_item + child.width
        child.first_row = child.last_row = child.free_row = frame.free_row
        child.form = TABLE if frame.form == TABLE else WORDS
        if frame.form == BITSETS or (item.count > WORD and frame.form != TABLE):
            _store_rows(source, frame, child, last_row, search.kind, stack, work, flat)
        if search.kind == MAXIMAL and child.form != LISTS:
            _look_ahead(child, path, min_count, stack)
    return bool(search.kind != MAXIMAL or child.width == 0)


@helper
def _store_rows(
    source: Database,
    frame: StackFrame,
    child: StackFrame,
    last_row: int,
    kind: int,
    stack: Database,
    work: CountingBuffers,
    flat: FlatRows,
) -> None:
    """Choose the form of a projection that is not WORDS, and store its rows."""
    item, is_wide = source.items[frame.first_item + frame.next], child.width > WORD
    rows = signed(item.rows)
    if frame.form == BITSETS and (is_wide or kind == MAXIMAL):
        bitsets.keep(source, frame, child, stack)
    elif frame.form == LISTS and bitsets.suits(child, kind, stack.items, rows, item.volume):
        occurrences = source.occurrences[item.word : item.word + rows]
        bitsets.from_rows(source, occurrences, child, stack, work.tally, work.histogram)
    elif is_wide:
        last_row = lists.to_lists(item, kind != ALL, child, stack, work, flat)
        child.form, child.last_row, child.free_row = LISTS, last_row, last_row
    else:
        if frame.form == LISTS:
            last_row = lists.to_masks(item, child, stack, work, flat)
        elif frame.form == BITSETS:
            last_row = bitsets.to_masks(source, frame, child, stack, work.histogram)
        if frame.form != MASKS:
            extensions = -1 if child.stop == WORD else (1 << child.stop) - 1
            last_row = masks.merge(stack, child.first_row, last_row, extensions, work.merged)
        child.form, child.last_row, child.free_row = MASKS, last_row, last_row
        if kind == ALL and 1 < child.width <= TABLE_ITEMS:
            masks.to_table(child, stack, work.table)
        else:
            masks.summarise_items(child, stack.items)


@helper
def _look_ahead(frame: StackFrame, path: Ids, min_count: int, stack: Database) -> None:
    """Prune the search for maximal itemsets by the longest frequent prefix of the extensions.

    No proper part of that prefix is maximal, so the search starts at its last item. If the prefix
    is all the extensions, they become one item.
    """
    if frame.form == WORDS:
        together, count, word = databases.frequent_prefix(frame, stack.items, min_count)
    else:
        together, count, word = bitsets.frequent_prefix(frame, stack, min_count)
    skipped = frame.next = together - 1
    if together == frame.stop:
        for at in range(skipped):
            path[frame.path_length + at] = stack.items[frame.first_item + at].name
        frame.path_length = frame.size = frame.size + skipped
        frame.first_item, frame.width = frame.first_item + skipped, frame.width - skipped
        frame.next, frame.stop = 0, 1
        stack.items[frame.first_item].count, stack.items[frame.first_item].word = count, word


@helper
def _pull_perfect_extensions(child: StackFrame, items: Array, path: Ids, kind: int) -> bool:
    """Move the perfect extensions from the child's header table to the path.

    Returns false if an excluded item is one, since the pattern is then not closed.
    """
    first, count, extensions = child.first_item, child.count, child.stop
    kept, length, most = 0, child.path_length, child.size + MOST_OPTIONAL
    mark = OPTIONAL if kind == ALL else 0
    for at in range(child.width):
        item = items[first + at]
        # A choice of optional items must fit in a word. Any more stay as ordinary extensions.
        is_perfect = (item.count == count) & ((kind != ALL) | (length < most))
        if is_perfect & (at >= extensions):
            return False
        path[length] = item.name | mark
        databases.list_item(items, first + kept, item.name, item.count, item.word)
        length, kept = length + is_perfect, kept + (not is_perfect)
    pulled = length - child.path_length
    child.path_length, child.width, child.stop = length, kept, child.stop - pulled
    child.size += 0 if kind == ALL else pulled
    return True
