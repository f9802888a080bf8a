"""Conditional databases of up to 64 items, with a word of item bits for each row.

Row `r` is `masks[r]`, and stands for `weights[r]` baskets. An item keeps its bit in all the
projections below the one that gave it, so projecting only chooses rows. Bits ascend in the order of
the header table, so `bit - 1` has those of all earlier items.
"""

from longtail.kernels.arrays import Array, Ids, Longs
from longtail.kernels.bits import highest_bit, lowest_bit, popcount, shift_right
from longtail.kernels.jit import helper
from longtail.kernels.strings import MIXER
from longtail.patterns.fpgrowth.databases import (
    MERGE_BITS,
    TABLE,
    WORD,
    CountingBuffers,
    Database,
    StackFrame,
    basket_bits,
    list_item,
)

#: From this many rows, counting by bytes repays the summing of their histograms.
_MANY_ROWS = 48


@helper
def summarise_items(frame: StackFrame, items: Array) -> None:
    """Set a frame's `alive` and `common` bits from its header table."""
    alive = common = 0
    for at in range(frame.first_item, frame.first_item + frame.width):
        alive |= items[at].word
        common |= items[at].word if 2 * items[at].count > frame.count else 0
    frame.alive, frame.common = alive, common


@helper
def merge(stack: Database, first: int, stop: int, key: int, merged: Ids) -> int:
    """Merge rows that agree on the `key` bits, in place, and return where they end.

    A merged row keeps the other bits that all its parts have. That is enough to tell whether an
    excluded item is in every basket.
    """
    masks, weights = stack.masks, stack.weights
    # Use only as much of the table as the rows need, so that it stays in the cache.
    shift = WORD - min(highest_bit(stop - first) + 4, MERGE_BITS)
    last = first
    for at in range(first, stop):
        mask, weight = masks[at], weights[at]
        slot = shift_right((mask & key) * MIXER, shift)
        row = merged[slot]
        if first <= row < last and ((masks[row] ^ mask) & key) == 0:
            masks[row] &= mask
            weights[row] += weight
        else:
            merged[slot], masks[last], weights[last] = last, mask, weight
            last += 1
    return last


@helper
def project(
    source: Database, frame: StackFrame, pivot: int, stack: Database, work: CountingBuffers
) -> int:
    """Copy the rows that hold item `pivot`, merged on the items before it. Return their end."""
    bit = source.items[frame.first_item + pivot].word
    last = frame.free_row
    for row in range(frame.first_row, frame.last_row):
        mask = source.masks[row]
        stack.masks[last], stack.weights[last] = mask, source.weights[row]
        # Every row is written, and the next overwrites it unless it holds the pivot.
        last += (mask & bit) != 0
    return merge(stack, frame.free_row, last, frame.alive & (bit - 1), work.merged)


@helper
def count(
    source: Database,
    frame: StackFrame,
    pivot: int,
    reach: int,
    min_count: int,
    last_row: int,
    stack: Database,
    work: CountingBuffers,
) -> tuple[int, int]:
    """Count the rows that `project` copied, as `count_words` does.

    For an item that is in most baskets, it counts those that lack it.
    """
    first, free, first_row = frame.first_item, frame.free_item, frame.free_row
    item = source.items[first + pivot]
    tally, fits_word = work.tally, item.count <= WORD
    wanted = frame.alive & (item.word - 1 if reach == pivot else ~item.word)
    common, whole = frame.common, 0
    if last_row - first_row >= _MANY_ROWS and not fits_word:
        common = 0
        _tally_bytes(stack, first_row, last_row, wanted, work.histogram, tally)
    else:
        for row in range(first_row, last_row):
            weight = stack.weights[row]
            step = basket_bits(weight, popcount(whole)) if fits_word else weight
            whole += step
            # Flipping the common items' bits leaves few set, so the next loop is short.
            bits = (stack.masks[row] ^ common) & wanted
            while bits:
                tally[lowest_bit(bits)] += step
                bits &= bits - 1
    extensions = width = 0
    for at in range(reach):
        other = source.items[first + at]
        bit = lowest_bit(other.word)
        value = whole - tally[bit] if other.word & common else tally[bit]
        tally[bit] = 0
        together = popcount(value) if fits_word else value
        list_item(
            stack.items, free + width, other.name, together, value if fits_word else other.word
        )
        width += (together >= min_count) & (at != pivot)
        extensions += (together >= min_count) & (at < pivot)
    return extensions, width


@helper
def _tally_bytes(
    stack: Database, first: int, stop: int, wanted: int, histogram: Longs, tally: Longs
) -> None:
    """Add up the weight of each `wanted` bit over some rows, eight bits in each pass.

    A pass makes a histogram of one byte of the masks, which costs one addition a row instead of one
    for each bit that is set. `histogram` is all zero before and after.
    """
    while wanted:
        shift = lowest_bit(wanted)
        byte = shift_right(wanted, shift) & 255
        wanted ^= byte << shift
        for row in range(first, stop):
            histogram[shift_right(stack.masks[row], shift) & byte] += stack.weights[row]
        # The upper half of the histogram has the top bit. Fold it into the lower, and go on.
        for bit in range(highest_bit(byte), -1, -1):
            half, total = 1 << bit, 0
            for value in range(half):
                upper = histogram[half + value]
                histogram[value] += upper
                histogram[half + value] = 0
                total += upper
            tally[shift + bit] = total
        histogram[0] = 0


@helper
def to_table(frame: StackFrame, stack: Database, table: Longs) -> None:
    """Turn MASKS into a TABLE, by summing the rows' weights over subsets.

    First `table[s]` is the weight of the rows that lack exactly the items `s`. After one pass for
    each item, it is that of the rows that lack at most those.
    """
    first, width = frame.first_item, frame.width
    for lacking in range(1 << width):
        table[lacking] = 0
    for row in range(frame.first_row, frame.last_row):
        lacking = 0
        for at in range(width):
            lacking |= ((stack.masks[row] & stack.items[first + at].word) == 0) << at
        table[lacking] += stack.weights[row]
    for at in range(width):
        stack.items[first + at].word = ((1 << width) - 1) ^ (1 << at)
        for block in range(0, 1 << width, 2 << at):
            for lacking in range(block, block + (1 << at)):
                table[lacking + (1 << at)] += table[lacking]
    frame.form = TABLE
