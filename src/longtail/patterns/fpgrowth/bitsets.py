"""Dense conditional databases, with a *column* of row bits for each item.

Rows cannot be merged if they have many items, nor in a search for maximal itemsets, which needs the
exact counts of the excluded items. Here 64 rows are counted at once instead. A projection keeps its
parent's columns, and has only a new *selection*: a column of the rows that hold its pattern. Once
that is sparse, the columns are compacted. These are MAFIA's vertical bitmaps and their projection
(Burdick, Calimlim and Gehrke, 2001).

A row is in *plane* `p` if its weight has the bit `p`, and a column has whole words for each plane.
So a count is the sum of each word's set bits, shifted by its plane:

    weights 1, 3, 2   ->   a word for plane 0, with rows 0 and 1; one for plane 1, with rows 1 and 2

All is in `Database.masks`. An item's column starts at its `word`, and the planes of the words at
the frame's `planes`. The selection is from `first_row` to `last_row`.
"""

from longtail.kernels import heap
from longtail.kernels.arrays import Array, Longs
from longtail.kernels.bits import highest_bit, lowest_bit, popcount, shift_right
from longtail.kernels.jit import helper
from longtail.patterns.fpgrowth.databases import (
    BITSETS,
    WORD,
    WORDS,
    CountingBuffers,
    Database,
    StackFrame,
    list_item,
)
from longtail.patterns.fpgrowth.packing import moves_for, pack
from longtail.patterns.results.records import MAXIMAL

#: A database of more than 64 items is dense if its baskets have one in so many of them.
_SPARSEST = 8
#: Compacting takes as long as about nine projections, so it needs this many extensions to repay.
_WORTH_COMPACTING = 6
_LOW_HALF = 0xFFFF_FFFF


@helper
def most_words(rows: int, weight: int) -> int:
    """A bound on the words of a column, for so many rows of this total weight."""
    # A weight has at most log2(weight + 1) bits set, which is concave, so the mean bounds them.
    planes_of_a_row = highest_bit((weight + rows - 1) // max(rows, 1)) + 1
    return rows * planes_of_a_row // WORD + highest_bit(weight) + 2


@helper
def suits(frame: StackFrame, kind: int, items: Array, rows: int, cells: int) -> bool:
    """Whether a database of so many rows and cells should take this form."""
    if frame.width <= WORD:
        return kind == MAXIMAL
    share = 0.0
    for item in items[frame.first_item : frame.first_item + frame.width]:
        share += item.count / frame.count
    is_small = (frame.width + 3) * most_words(rows, frame.count) <= cells
    return bool(is_small and share * _SPARSEST >= frame.width)


@helper
def from_rows(
    source: Database,
    occurrences: Longs,
    frame: StackFrame,
    target: Database,
    column_of: Longs,
    cursors: Longs,
) -> None:
    """Make the columns of some rows of items. Each occurrence is a row and its length.

    An item's word changes from its position in `source` to the start of its column. `column_of`
    has a cell for each such position, and `cursors` one for each plane. Both are zero before and
    after.
    """
    masks, items = target.masks, target.items[frame.first_item : frame.first_item + frame.width]
    for occurrence in occurrences:
        weight = source.weights[occurrence >> 32]
        while weight:
            cursors[lowest_bit(weight)] += 1
            weight &= weight - 1
    words = 0
    for plane in range(highest_bit(frame.count) + 1):
        rows, cursors[plane] = cursors[plane], words * WORD
        for _ in range(0, rows, WORD):
            masks[frame.free_row + words] = plane
            words += 1
    _lay_out(frame, words, masks)
    for at, item in enumerate(items):
        column_of[item.word] = (at + 1) * words
    for occurrence in occurrences:
        weight, start = source.weights[occurrence >> 32], source.offsets[occurrence >> 32]
        while weight:
            place = cursors[lowest_bit(weight)]
            cursors[lowest_bit(weight)] = place + 1
            first, bit = frame.first_row + (place >> 6), 1 << (place & 63)
            # An item that is not kept has column 0, the selection, whose bits are all set anyway.
            for cell in source.cells[start : start + (occurrence & _LOW_HALF)]:
                masks[first + column_of[cell]] |= bit
            weight &= weight - 1
    for item in items:
        position = item.word
        item.word, column_of[position] = frame.first_row + column_of[position], 0
    for plane in range(WORD):
        cursors[plane] = 0


@helper
def count(
    source: Database,
    frame: StackFrame,
    reach: int,
    min_count: int,
    stack: Database,
    work: CountingBuffers,
) -> tuple[int, int]:
    """Select the rows of the frame's next item, and count their items as `count_words` does."""
    first, free, pivot = frame.first_item, frame.free_item, frame.next
    words, item = frame.last_row - frame.first_row, source.items[first + pivot]
    selection = stack.masks[frame.free_row : frame.free_row + words]
    _intersect(source.masks, frame.first_row, item.word, selection)
    planes = source.masks[frame.planes : frame.planes + words]
    extensions = width = 0
    # The excluded items come first, since one that is in every basket ends the search.
    for at in range(reach - 1, -1, -1):
        if at == pivot:
            continue
        other = source.items[first + at]
        together = _weigh(selection, source.masks[other.word : other.word + words], planes)
        if together == item.count and at > pivot:
            list_item(stack.items, free, other.name, together, other.word)
            return 0, 1
        heap.put(work.entries, width, -together if at < pivot else together, at)
        width += together >= min_count
        extensions += (together >= min_count) & (at < pivot)
    # The order of results must not depend on the forms, so this sorts wherever LISTS would.
    is_sorted = frame.width > WORD and (frame.count > WORD or frame.is_root != 0)
    if is_sorted:
        heap.sort(work.entries, width)
    for at in range(width):
        entry = work.entries[at if is_sorted else width - 1 - at]
        other = source.items[first + entry.value]
        list_item(stack.items, free + at, other.name, abs(entry.key), other.word)
    return extensions, width


@helper
def keep(source: Database, frame: StackFrame, child: StackFrame, stack: Database) -> None:
    """Give `child` the selection that `count` made, and compact its columns if that pays."""
    words = frame.last_row - frame.first_row
    child.form, child.planes = BITSETS, frame.planes
    child.last_row = child.free_row = child.first_row + words
    # Only the root reads the shard, so what is below it needs columns in the stack.
    if frame.is_root or (child.stop >= _WORTH_COMPACTING and _is_sparse(child, stack.masks)):
        _compact(source.masks, child, stack)


@helper
def to_masks(
    source: Database, frame: StackFrame, child: StackFrame, stack: Database, scratch: Longs
) -> int:
    """Write the rows that `count` selected as MASKS, after the selection. Return where they end.

    Each item's word changes from its column to its bit. `scratch` is all zero before and after.
    """
    items = stack.items[child.first_item : child.first_item + child.width]
    words = frame.last_row - frame.first_row
    last = child.first_row = frame.free_row + words
    for at, selected in enumerate(stack.masks[frame.free_row : child.first_row]):
        for place in range(len(items) if selected else 0):
            rows = source.masks[items[place].word + at] & selected
            while rows:
                scratch[lowest_bit(rows)] |= 1 << place
                rows &= rows - 1
        rows = selected
        while rows:
            stack.masks[last], scratch[lowest_bit(rows)] = scratch[lowest_bit(rows)], 0
            stack.weights[last] = 1 << source.masks[frame.planes + at]
            last, rows = last + 1, rows & (rows - 1)
    for place, item in enumerate(items):
        item.word = 1 << place
    return int(last)


@helper
def frequent_prefix(frame: StackFrame, stack: Database, min_count: int) -> tuple[int, int, int]:
    """How many of the first extensions are frequent together; their count and word.

    If that is all of them, only the rows that hold them are kept, and the last stands for them all.
    """
    masks, words, item = (
        stack.masks,
        frame.last_row - frame.first_row,
        stack.items[frame.first_item],
    )
    selected, narrower = frame.first_row, masks[frame.free_row : frame.free_row + words]
    planes = masks[frame.planes : frame.planes + words]
    together, left = 1, item.count
    while together < frame.stop:
        _intersect(masks, selected, item.word, narrower)
        selected, item = frame.free_row, stack.items[frame.first_item + together]
        left = _weigh(narrower, masks[item.word : item.word + words], planes)
        if left < min_count:
            return together, 0, 0
        together += 1
    frame.first_row, frame.last_row = selected, selected + words
    frame.free_row = max(frame.free_row, frame.last_row)
    return together, left, item.word


@helper
def _intersect(masks: Longs, one: int, other: int, both: Longs) -> None:
    for at in range(len(both)):
        both[at] = masks[one + at] & masks[other + at]


@helper
def _weigh(selection: Longs, column: Longs, planes: Longs) -> int:
    """The weight of the selected rows that a column has."""
    weight = 0
    for at in range(len(selection)):
        weight += popcount(selection[at] & column[at]) << planes[at]
    return weight


@helper
def _lay_out(frame: StackFrame, words: int, masks: Longs) -> None:
    """After the planes at `free_row`, make a selection of every row, and then empty columns."""
    frame.form, frame.planes = BITSETS, frame.free_row
    frame.first_row = frame.planes + words
    frame.last_row = frame.first_row + words
    frame.free_row = frame.last_row + frame.width * words + 1
    for at in range(frame.first_row, frame.last_row):
        masks[at] = -1
    for at in range(frame.last_row, frame.free_row):
        masks[at] = 0


@helper
def _is_sparse(frame: StackFrame, masks: Longs) -> bool:
    """Whether compacting would halve the columns."""
    rows = 0
    for word in masks[frame.first_row : frame.last_row]:
        rows += popcount(word)
    return bool(2 * (rows + WORD // 2) <= WORD * (frame.last_row - frame.first_row))


@helper
def _compact(source: Longs, frame: StackFrame, stack: Database) -> None:
    """Copy the frame's columns from `source` to the stack, with only the selected rows."""
    masks, items = stack.masks, stack.items[frame.first_item : frame.first_item + frame.width]
    selection = masks[frame.first_row : frame.last_row]
    planes = source[frame.planes : frame.planes + len(selection)]
    place = 0
    for at, selected in enumerate(selection):
        place = _aligned(place, planes, at) + popcount(selected)
        if selected:
            masks[frame.free_row + ((place - popcount(selected)) >> 6)] = planes[at]
            masks[frame.free_row + ((place - 1) >> 6)] = planes[at]
    words, place = (place + WORD - 1) >> 6, 0
    _lay_out(frame, words, masks)
    for at, selected in enumerate(selection):
        place = _aligned(place, planes, at)
        if selected:
            moves, target, shift = moves_for(selected), frame.last_row + (place >> 6), place & 63
            for item in items:
                bits = pack(source[item.word + at] & selected, moves)
                masks[target] |= bits << shift
                masks[target + 1] |= shift_right(shift_right(bits, 1), 63 - shift)
                target += words
            place += popcount(selected)
    if words == 1 and masks[frame.planes] == 0:
        frame.form = WORDS
    for at, item in enumerate(items):
        column = frame.last_row + at * words
        item.word = masks[column] if frame.form == WORDS else column


@helper
def _aligned(place: int, planes: Longs, at: int) -> int:
    """The place of a bit, moved on to a new word if word `at` starts a plane."""
    return (place + WORD - 1) & -WORD if at > 0 and planes[at] != planes[at - 1] else place
