"""FP-Growth's conditional databases, each kept in the form that is fastest at its size.

A pattern's conditional database (the paper's "conditional pattern base") is the baskets that hold
it. Where the paper makes a conditional FP-tree of those, this makes flat arrays in one of five
forms:

    LISTS   Over 64 items: rows of items, and for each item the rows that hold it (`lists.py`).
    MASKS   Up to 64 items: a word of item bits for each row (`masks.py`). Rows that agree on the
            items that are left are merged and their weights added, as in an FP-tree's paths.
    BITSETS In the place of LISTS that are dense, and for maximal itemsets of MASKS too: a column of
            row bits for each item (`bitsets.py`).
    WORDS   Up to 64 baskets: a word of basket bits for each item.
    TABLE   Up to 10 items, none excluded: the count of each subset, in `CountingBuffers.table`.

A database's items, the paper's "header table", are its *extensions*, most frequent first, and then
any *excluded* items: those that the search has already passed, kept only to test whether a pattern
is closed or maximal. Projecting on one item, the *pivot*, makes those before it the new extensions,
and those after it excluded. The items' order depends on counts alone, so that of the results does
not depend on the shards.
"""

from typing import Any, NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Ids, Longs
from longtail.kernels.bits import popcount, shift_right
from longtail.kernels.jit import helper

# The forms of a database.
LISTS, MASKS, BITSETS, WORDS, TABLE = range(5)
# The bits in a word, and the most items in a TABLE.
WORD, TABLE_ITEMS = 64, 10
# `CountingBuffers.merged` has 2 to this power slots.
MERGE_BITS = 16

#: In LISTS, an item's occurrences are `rows` from `word`, and cover `volume` cells. In MASKS and
#: WORDS, `word` is its bits, and in BITSETS where they start. In TABLE, it has the bits of the
#: items that the pattern lacks.
ITEM = np.dtype([("name", "u4"), ("rows", "u4"), ("count", "i8"), ("word", "i8"), ("volume", "i8")])
#: One level of the search. Its database is `width` items from `first_item`, and the rows from
#: `first_row` to `last_row`; `count` is their weight. `next` to `stop` are still to visit.
#: In MASKS, `alive` has every item's bit, and `common` those of the items in most baskets.
FRAME = np.dtype(
    [
        (field, "i8")
        for field in (
            *("form", "first_item", "width", "first_row", "last_row", "count", "next", "stop"),
            *("alive", "common", "planes", "free_item", "free_row", "path_length", "size"),
            "is_root",
        )
    ]
)
StackFrame = Any


class Database(NamedTuple):
    """The arrays of a shard, or of the stack of conditional databases above it."""

    items: Array
    weights: Longs
    masks: Longs
    #: Row `r` in LISTS is `cells[offsets[r]:offsets[r + 1]]`: ascending positions among the items.
    offsets: Longs
    cells: Ids
    #: A row, above 32 bits that say how many of its cells the item is projected on.
    occurrences: Longs


class CountingBuffers(NamedTuple):
    """The working arrays in which a projection's items are counted."""

    #: A number for each item of the widest database. It is all zero between visits.
    tally: Longs
    touched: Ids
    entries: Array
    #: The row that a mask's hash was last seen in. An entry may be stale: merging is only a saving.
    merged: Ids
    #: A weight for each value of a byte of a mask.
    histogram: Longs
    #: For each set of items, the weight of the baskets that lack no other item.
    table: Longs


@helper
def basket_bits(weight: int, before: int) -> int:
    """A row's bits in WORDS: `weight` of them, above those of the `before` earlier baskets."""
    return shift_right(-1, WORD - weight) << before


@helper
def list_item(items: Array, at: int, name: int, count: int, word: int) -> None:
    """Write an entry of a header table. `name` is the item's id."""
    items[at].name, items[at].count, items[at].word = name, count, word


@helper
def count_words(
    frame: StackFrame, pivot: int, reach: int, min_count: int, items: Array
) -> tuple[int, int]:
    """Count a projection of WORDS: list the items before `reach` that are frequent with the pivot.

    Returns how many are extensions, and how many there are in all. The counting function of every
    form does the same, and writes the new header table from `frame.free_item`. If the projection
    has at most 64 baskets, the words in that table are its WORDS form.
    """
    first, free = frame.first_item, frame.free_item
    baskets = items[first + pivot].word
    extensions = width = 0
    for at in range(reach):
        other = items[first + at]
        count = popcount(other.word & baskets)
        # Always write, and advance only past what is kept: no branch to mispredict.
        list_item(items, free + width, other.name, count, other.word & baskets)
        width += (count >= min_count) & (at != pivot)
        extensions += (count >= min_count) & (at < pivot)
    return extensions, width


@helper
def count_table(
    frame: StackFrame, pivot: int, min_count: int, items: Array, table: Longs
) -> tuple[int, int]:
    """Count a projection of a TABLE, as `count_words` does. Each count is one look-up."""
    first, free = frame.first_item, frame.free_item
    lacking, width = items[first + pivot].word, 0
    for at in range(pivot):
        other = items[first + at]
        count = table[other.word & lacking]
        list_item(items, free + width, other.name, count, other.word & lacking)
        width += count >= min_count
    return width, width


@helper
def frequent_prefix(frame: StackFrame, items: Array, min_count: int) -> tuple[int, int, int]:
    """In WORDS, how many of the first extensions are frequent together; their count and word."""
    baskets, together = items[frame.first_item].word, 1
    while together < frame.stop:
        fewer = baskets & items[frame.first_item + together].word
        if popcount(fewer) < min_count:
            break
        baskets, together = fewer, together + 1
    return together, popcount(baskets), baskets
