"""Conditional databases of more than 64 items, as rows of items with an index.

Rows are short, and a loop over each would spend its time on the branch that ends it. So the rows
of a projection are first copied end to end, and every later step is one flat loop over that copy.
"""

from typing import Any, NamedTuple

import numpy as np

from longtail.kernels import heap
from longtail.kernels.arrays import Array, Ids, Longs
from longtail.kernels.bits import popcount, prefetch
from longtail.kernels.jit import helper
from longtail.kernels.simd import LANES, copy_lanes, fill_lanes
from longtail.patterns.fpgrowth.databases import (
    WORD,
    CountingBuffers,
    Database,
    StackFrame,
    basket_bits,
    list_item,
)

FLAT_DTYPES = (np.uint32, np.uint32, np.int64)
_LOW_HALF, _AHEAD = 0xFFFF_FFFF, 8


class FlatRows(NamedTuple):
    """The rows of one projection, end to end.

    `cells[i]` is an item's position in the source's header table, and `rows[i]` the row it is in,
    for `i` below the pivot's volume. `weights` has an entry for each row.
    """

    cells: Ids
    rows: Ids
    weights: Longs


@helper
def gather(source: Database, item: Any, flat: FlatRows) -> None:
    """Copy the rows that hold the pivot `item` into `flat`, which needs LANES spare cells."""
    first, last, used = item.word, item.word + item.rows - 1, 0
    for row in range(item.rows):
        # A row is two dependent loads. Start each for a later row.
        prefetch(source.offsets, source.occurrences[min(first + row + 2 * _AHEAD, last)] >> 32)
        soon = source.occurrences[min(first + row + _AHEAD, last)] >> 32
        prefetch(source.cells, source.offsets[soon])
        occurrence = source.occurrences[first + row]
        start, length = source.offsets[occurrence >> 32], occurrence & _LOW_HALF
        flat.weights[row] = source.weights[occurrence >> 32]
        done = 0
        while done < length or done == 0:
            copy_lanes(source.cells, start + done, flat.cells, used + done)
            fill_lanes(flat.rows, used + done, row)
            done += LANES
        used += length


@helper
def count(
    source: Database,
    frame: StackFrame,
    pivot: int,
    min_count: int,
    stack: Database,
    work: CountingBuffers,
    flat: FlatRows,
) -> tuple[int, int]:
    """Count what `gather` copied, as `count_words` does, and order the items by their counts.

    Unless the projection is WORDS, an item's word is its position in the source.
    """
    first, free = frame.first_item, frame.free_item
    item = source.items[first + pivot]
    tally, fits_word = work.tally, item.count <= WORD
    before = touched = 0
    # Give each basket a bit of its own. Adding weights then makes each item's word in WORDS.
    for row in range(item.rows if fits_word else 0):
        weight = flat.weights[row]
        flat.weights[row], before = basket_bits(weight, before), before + weight
    for at in range(item.volume):
        cell = flat.cells[at]
        work.touched[touched] = cell
        touched += tally[cell] == 0
        tally[cell] += flat.weights[flat.rows[at]]
    # The pivot is not an item of its own projection.
    tally[pivot] = 0
    extensions = width = 0
    for at in range(touched):
        cell = work.touched[at]
        together = popcount(tally[cell]) if fits_word else tally[cell]
        # A negative key sorts the extensions first, by falling count, and the excluded items after.
        heap.put(work.entries, width, -together if cell < pivot else together, cell)
        width += together >= min_count
        extensions += (together >= min_count) & (cell < pivot)
    heap.sort(work.entries, width)
    for at in range(width):
        cell, together = work.entries[at].value, abs(work.entries[at].key)
        word = tally[cell] if fits_word else cell
        list_item(stack.items, free + at, source.items[first + cell].name, together, word)
    for at in range(touched):
        tally[work.touched[at]] = 0
    return extensions, width


@helper
def to_masks(
    item: Any, child: StackFrame, stack: Database, work: CountingBuffers, flat: FlatRows
) -> int:
    """Write what `gather` copied as MASKS, and return where its rows end.

    Each item's word changes from its position in the source to its bit.
    """
    bit_of, first = work.tally, child.first_row
    for at in range(child.width):
        other = stack.items[child.first_item + at]
        work.touched[at] = other.word
        bit_of[other.word] = other.word = 1 << at
    for row in range(item.rows):
        stack.masks[first + row], stack.weights[first + row] = 0, flat.weights[row]
    for at in range(item.volume):
        stack.masks[first + flat.rows[at]] |= bit_of[flat.cells[at]]
    for at in range(child.width):
        bit_of[work.touched[at]] = 0
    return int(first + item.rows)


@helper
def to_lists(
    item: Any,
    whole_rows: bool,
    child: StackFrame,
    stack: Database,
    work: CountingBuffers,
    flat: FlatRows,
) -> int:
    """Write what `gather` copied as LISTS, and return where its rows end.

    It lists each item's occurrences first (LCM's "occurrence deliver"), and then fills the rows
    from those lists, which sorts them with no comparison.
    """
    kept = stack.items[child.first_item : child.first_item + child.width]
    first, cells = child.first_row, _renumber(kept, item.volume, work.tally, flat)
    for row in range(item.rows):
        stack.offsets[first + row + 1], stack.weights[first + row] = 0, flat.weights[row]
    for at in range(cells):
        stack.offsets[first + flat.rows[at] + 1] += 1
    for row in range(first, first + item.rows):
        stack.offsets[row + 1] += stack.offsets[row]
    _make_room(kept, flat.cells[:cells], stack.offsets[first])
    for at in range(cells):
        other = kept[flat.cells[at]]
        stack.occurrences[other.word + other.rows] = first + flat.rows[at]
        other.rows += 1
    # Filling the rows item by item leaves each in the new order.
    filled = flat.rows
    for row in range(item.rows):
        filled[row] = 0
    for cell, other in enumerate(kept):
        for at in range(other.word, other.word + other.rows):
            row = stack.occurrences[at]
            start, before = stack.offsets[row], filled[row - first]
            stack.cells[start + before], filled[row - first] = cell, before + 1
            length = stack.offsets[row + 1] - start if whole_rows else before
            stack.occurrences[at] = (row << 32) | length
            other.volume += length
    return int(first + item.rows)


@helper
def index_rows(shard: Database, whole_rows: bool) -> None:
    """List the occurrences of each item of a shard.

    An item is projected on what precedes it in a row or, with `whole_rows`, on all of the row.
    """
    _make_room(shard.items, shard.cells[: len(shard.occurrences)], 0)
    for row in range(len(shard.weights)):
        start, stop = shard.offsets[row], shard.offsets[row + 1]
        for at in range(start, stop):
            item, length = shard.items[shard.cells[at]], (stop if whole_rows else at) - start
            shard.occurrences[item.word + item.rows] = (row << 32) | length
            item.rows += 1
            item.volume += length


@helper
def _renumber(kept: Array, volume: int, place_of: Longs, flat: FlatRows) -> int:
    """Keep only the cells of the `kept` items, as positions among those. Return how many."""
    for at, item in enumerate(kept):
        place_of[item.word] = at + 1
    cells = 0
    for at in range(volume):
        place = place_of[flat.cells[at]]
        flat.cells[cells], flat.rows[cells] = place - 1, flat.rows[at]
        cells += place > 0
    for item in kept:
        place_of[item.word] = 0
    return cells


@helper
def _make_room(items: Array, cells: Ids, end: int) -> None:
    """Give each item an empty list of occurrences, from `end`, with room for all its cells."""
    for item in items:
        item.rows = item.volume = 0
    for at in range(len(cells)):
        items[cells[at]].rows += 1
    for item in items:
        item.word, end, item.rows = end, end + item.rows, 0
