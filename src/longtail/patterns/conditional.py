"""FP-Growth's conditional databases, each kept in the form that is fastest at its size.

LISTS   More than 64 items: rows of items, and for each item the rows that hold it.
MASKS   Up to 64 items: a word of item bits for each row. Rows that agree on the items that are
        left are merged and their weights added, as their paths would be in an FP-tree.
WORDS   Up to 64 baskets: a word of basket bits for each item.

A database's items are its *extensions*, most frequent first, and then any *excluded* items: those
that the search has already passed, kept only to test whether a pattern is closed or maximal.
Projecting on item `j` makes those before `j` the new extensions, and those after it excluded.
Forms and orders depend on counts alone, so the order of results does not depend on the shards.
"""

from typing import Any, NamedTuple

import numpy as np

from longtail.kernels import heap
from longtail.kernels.arrays import Array, Ids, Longs
from longtail.kernels.bits import lowest_bit, popcount, shift_right
from longtail.kernels.jit import helper
from longtail.kernels.strings import MIXER

LISTS, MASKS, WORDS = range(3)
WORD = 64
MERGE_BITS = 16

#: In LISTS, an item's occurrences are `rows` from `word`. In MASKS and WORDS, `word` is its bits.
ITEM = np.dtype([("name", "u4"), ("rows", "u4"), ("count", "i8"), ("word", "i8")])
#: One level of the search. Its database is `width` items from `first_item`, and the rows from
#: `first_row` to `last_row`; `count` is their weight. `next` to `stop` are the items still to visit.
#: In MASKS, `alive` has every item's bit, and `common` those of the items in most baskets.
FRAME = np.dtype(
    [
        (field, "i8")
        for field in (
            *("form", "first_item", "width", "first_row", "last_row", "count", "next", "stop"),
            *("alive", "common", "free_item", "free_row", "path_length", "size"),
        )
    ]
)
Frame = Any


class Database(NamedTuple):
    """The arrays of a shard, or of the stack of conditional databases above it."""

    items: Array
    weights: Longs
    masks: Longs
    #: Row `r` in LISTS is `cells[offsets[r]:offsets[r + 1]]`: ascending positions among the items.
    offsets: Longs
    cells: Ids
    occurrences: Ids


class Scratch(NamedTuple):
    #: A number for each item of the widest database. It is all zero between visits.
    tally: Longs
    touched: Ids
    entries: Array
    #: The row that a mask's hash was last seen in. An entry may be stale: merging is only a saving.
    merged: Ids


@helper
def _basket_bits(weight: int, before: int) -> int:
    return shift_right(-1, WORD - weight) << before


@helper
def _list_item(items: Array, at: int, name: int, count: int, word: int) -> None:
    items[at].name, items[at].count, items[at].word = name, count, word


@helper
def occurrences_of(source: Database, item: Any) -> tuple[int, int]:
    """How many rows hold an item of a LISTS database, and how many cells those have."""
    volume = 0
    for row in source.occurrences[item.word : item.word + item.rows]:
        volume += source.offsets[row + 1] - source.offsets[row]
    return item.rows, volume


@helper
def count_lists(
    source: Database,
    frame: Frame,
    j: int,
    reach: int,
    min_count: int,
    stack: Database,
    work: Scratch,
) -> tuple[int, int]:
    """List the items below `reach` that are frequent with item `j`; return extensions and width.

    Like the other two counters, it writes them from `frame.free_item`. If the projection has at
    most 64 baskets their words are its WORDS form; if not, their positions in the source.
    """
    item = source.items[frame.first_item + j]
    tally, few = work.tally, item.count <= WORD
    touched = before = 0
    for row in source.occurrences[item.word : item.word + item.rows]:
        step = _basket_bits(source.weights[row], before) if few else source.weights[row]
        before += source.weights[row]
        for cell in source.cells[source.offsets[row] : source.offsets[row + 1]]:
            if cell >= reach:
                break
            work.touched[touched] = cell
            touched += tally[cell] == 0
            tally[cell] += step
    tally[j] = 0
    extensions = width = 0
    for cell in work.touched[:touched]:
        count = popcount(tally[cell]) if few else tally[cell]
        heap.put(work.entries, width, -count if cell < j else count, cell)
        width += count >= min_count
        extensions += (count >= min_count) & (cell < j)
    heap.sort(work.entries, width)
    for at in range(width):
        cell, count = work.entries[at].value, abs(work.entries[at].key)
        name = source.items[frame.first_item + cell].name
        _list_item(stack.items, frame.free_item + at, name, count, tally[cell] if few else cell)
    for cell in work.touched[:touched]:
        tally[cell] = 0
    return extensions, width


@helper
def merge_row(
    stack: Database,
    merged: Ids,
    shift: int,
    first: int,
    last: int,
    mask: int,
    key: int,
    weight: int,
) -> int:
    """Add a row to those from `first` to `last`, merged with one that agrees on the `key` bits.

    A merged row keeps the other bits that both have. That is enough to tell whether an excluded
    item is in every basket. Returns the new `last`.
    """
    slot = shift_right((mask & key) * MIXER, shift)
    row = merged[slot]
    if first <= row < last and (stack.masks[row] ^ mask) & key == 0:
        stack.masks[row] &= mask
        stack.weights[row] += weight
        return last
    merged[slot] = last
    stack.masks[last], stack.weights[last] = mask, weight
    return last + 1


@helper
def merge_shift(rows: int) -> int:
    """Use only as much of the table as the rows need, so that it stays in the cache."""
    return WORD - (10 if rows < 256 else 13 if rows < 4096 else MERGE_BITS)


@helper
def project_masks(
    source: Database, frame: Frame, j: int, exact: bool, stack: Database, work: Scratch
) -> int:
    """Copy the rows that hold item `j`, and return where they end.

    With `exact`, only rows that also agree on the excluded items are merged.
    """
    bit = source.items[frame.first_item + j].word
    key = frame.alive if exact else frame.alive & (bit - 1)
    first = last = frame.free_row
    shift = merge_shift(frame.last_row - frame.first_row)
    masks = source.masks[frame.first_row : frame.last_row]
    weights = source.weights[frame.first_row : frame.last_row]
    for row in range(len(masks)):
        if masks[row] & bit:
            last = merge_row(stack, work.merged, shift, first, last, masks[row], key, weights[row])
    return last


@helper
def count_masks(
    source: Database,
    frame: Frame,
    j: int,
    reach: int,
    min_count: int,
    last_row: int,
    stack: Database,
    work: Scratch,
) -> tuple[int, int]:
    """Count the rows that `project_masks` copied. For a common item, count those that lack it."""
    item = source.items[frame.first_item + j]
    tally, few = work.tally, item.count <= WORD
    wanted = frame.alive & (item.word - 1 if reach == j else ~item.word)
    common, whole = frame.common, 0
    masks, weights = (
        stack.masks[frame.free_row : last_row],
        stack.weights[frame.free_row : last_row],
    )
    for row in range(len(masks)):
        step = _basket_bits(weights[row], popcount(whole)) if few else weights[row]
        whole += step
        bits = (masks[row] ^ common) & wanted
        while bits:
            tally[lowest_bit(bits)] += step
            bits &= bits - 1
    extensions = width = 0
    for at, other in enumerate(source.items[frame.first_item : frame.first_item + reach]):
        bit = lowest_bit(other.word)
        value = whole - tally[bit] if other.word & common else tally[bit]
        tally[bit] = 0
        count = popcount(value) if few else value
        _list_item(
            stack.items, frame.free_item + width, other.name, count, value if few else other.word
        )
        width += (count >= min_count) & (at != j)
        extensions += (count >= min_count) & (at < j)
    return extensions, width


@helper
def count_words(frame: Frame, j: int, reach: int, min_count: int, items: Array) -> tuple[int, int]:
    baskets = items[frame.first_item + j].word
    extensions = width = 0
    for at, other in enumerate(items[frame.first_item : frame.first_item + reach]):
        count = popcount(other.word & baskets)
        _list_item(items, frame.free_item + width, other.name, count, other.word & baskets)
        width += (count >= min_count) & (at != j)
        extensions += (count >= min_count) & (at < j)
    return extensions, width


@helper
def lists_to_masks(
    source: Database, item: Any, reach: int, key: int, child: Frame, stack: Database, work: Scratch
) -> int:
    """Write the projection on an item of a LISTS database as MASKS, and return its last row."""
    kept, bit_of = stack.items[child.first_item : child.first_item + child.width], work.tally
    for at, other in enumerate(kept):
        work.touched[at] = other.word
        bit_of[other.word] = other.word = 1 << at
    first = last = child.first_row
    shift = merge_shift(item.rows)
    for row in source.occurrences[item.word : item.word + item.rows]:
        mask = 0
        for cell in source.cells[source.offsets[row] : source.offsets[row + 1]]:
            if cell >= reach:
                break
            mask |= bit_of[cell]
        last = merge_row(stack, work.merged, shift, first, last, mask, key, source.weights[row])
    for cell in work.touched[: len(kept)]:
        bit_of[cell] = 0
    return last


@helper
def lists_to_lists(
    source: Database, item: Any, reach: int, child: Frame, stack: Database, work: Scratch
) -> int:
    """Write the projection on an item of a LISTS database as LISTS, and return its last row."""
    kept, place_of = stack.items[child.first_item : child.first_item + child.width], work.tally
    for at, other in enumerate(kept):
        place_of[other.word], other.rows = at + 1, 0
    last = child.first_row
    end = stack.offsets[last]
    for row in source.occurrences[item.word : item.word + item.rows]:
        start = end
        for cell in source.cells[source.offsets[row] : source.offsets[row + 1]]:
            if cell >= reach:
                break
            if place_of[cell]:
                _insert_sorted(stack.cells, start, end, place_of[cell] - 1)
                kept[place_of[cell] - 1].rows += 1
                end += 1
        stack.weights[last], stack.offsets[last + 1] = source.weights[row], end
        last += end > start
    end = stack.offsets[child.first_row]
    for other in kept:
        place_of[other.word] = 0
        other.word, end, other.rows = end, end + other.rows, 0
    for row in range(child.first_row, last):
        for cell in stack.cells[stack.offsets[row] : stack.offsets[row + 1]]:
            stack.occurrences[kept[cell].word + kept[cell].rows] = row
            kept[cell].rows += 1
    return last


@helper
def _insert_sorted(cells: Ids, start: int, end: int, cell: int) -> None:
    at = end
    while at > start and cells[at - 1] > cell:
        cells[at] = cells[at - 1]
        at -= 1
    cells[at] = cell


@helper
def describe_masks(frame: Frame, items: Array) -> None:
    frame.alive = frame.common = 0
    for item in items[frame.first_item : frame.first_item + frame.width]:
        frame.alive |= item.word
        frame.common |= item.word if 2 * item.count > frame.count else 0


@helper
def frequent_prefix(frame: Frame, stack: Database, min_count: int, work: Scratch) -> int:
    """How many of the first extensions are frequent together. In LISTS, only one is known to be."""
    items = stack.items[frame.first_item : frame.first_item + frame.stop]
    together = 1
    if frame.form == WORDS:
        baskets = items[0].word
        while together < len(items) and popcount(baskets & items[together].word) >= min_count:
            baskets &= items[together].word
            together += 1
    elif frame.form == MASKS:
        lost = work.tally
        for row in range(frame.first_row, frame.last_row):
            lost[lowest_bit(frame.alive & ~stack.masks[row])] += stack.weights[row]
        left = frame.count - lost[lowest_bit(items[0].word)]
        while together < len(items) and left - lost[lowest_bit(items[together].word)] >= min_count:
            left -= lost[lowest_bit(items[together].word)]
            together += 1
        for bit in range(WORD + 1):
            lost[bit] = 0
    return together
