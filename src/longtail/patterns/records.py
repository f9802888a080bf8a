"""The compact form in which FP-Growth reports itemsets, and its expansion into Arrow lists.

A record is a path of items, some of them optional, and a count. It stands for one itemset for
each choice of the optional items. So the size of a result is known before any of it is listed, and
any part of it can be listed on its own.
"""

import math
from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Ids, Longs
from longtail.kernels.bits import popcount
from longtail.kernels.jit import helper, kernel

#: A record's path has `length` entries: the first `shared` of the one before, then new ones.
RECORD = np.dtype([("count", "i8"), ("shared", "u4"), ("length", "u4"), ("optional", "u4")])
#: Marks an optional entry. A choice of them is a word with a bit for each.
OPTIONAL, MOST_OPTIONAL = 1 << 31, 62

#: `_AT_MOST[n, k + 1]` is the number of ways to choose at most `k` of `n` things.
_AT_MOST = np.cumsum(
    [[0] + [math.comb(n, k) for k in range(MOST_OPTIONAL + 1)] for n in range(MOST_OPTIONAL + 1)],
    axis=1,
)
#: An entry of the current path: its item, its place on the path, and its bit if it is optional.
_STEP = np.dtype([("item", "u4"), ("place", "u4"), ("bit", "i8")])


class Records(NamedTuple):
    records: Array
    entries: Ids


class Sizes(NamedTuple):
    """The least and most items that an itemset may have."""

    least: int
    most: int


class Extent(NamedTuple):
    """How many itemsets some records stand for, about how many items, and the longest path."""

    itemsets: float
    items: float
    longest: int


def measure(found: Records, sizes: Sizes) -> Extent:
    """The itemsets are exact up to 2^53, far more than can be listed."""
    return Extent(*_measure(found.records, sizes, _AT_MOST))


def count_by_size(found: Records, sizes: Sizes) -> dict[int, int]:
    """Count the itemsets of each size exactly, however many there are."""
    shapes = found.records["length"].astype(np.int64) * 64 + found.records["optional"]
    counts: dict[int, int] = {}
    for shape, records in enumerate(np.bincount(shapes).tolist()):
        length, optional = divmod(shape, 64)
        for chosen in range(optional + 1 if records else 0):
            if sizes.least <= (size := length - optional + chosen) <= sizes.most:
                counts[size] = counts.get(size, 0) + records * math.comb(optional, chosen)
    return counts


def expand(
    found: Records,
    sizes: Sizes,
    first: int,
    names: Array,
    offsets: Array,
    values: Array,
    counts: Longs,
) -> None:
    """List itemsets from number `first` until `counts` is full, each in ascending order of ids.

    `values` receives each item's entry in `names`, and needs room for one more than are listed.
    """
    path = np.empty(int(found.records["length"].max()) + 1, _STEP)
    _expand(found, sizes, _AT_MOST, first, names, path, offsets, values, counts)


@helper
def _choices(at_most: Longs, optional: int, least: int, most: int) -> int:
    """In how many ways from `least` to `most` of the optional items can be chosen."""
    if most < 0 or least > optional:
        return 0
    return int(at_most[optional, min(most, optional) + 1] - at_most[optional, max(least, 0)])


@helper
def _nth_choice(at_most: Longs, optional: int, least: int, most: int, position: int) -> int:
    """The choice at `position` among those of a fitting size, in ascending order of their words."""
    choice = 0
    for bit in range(optional - 1, -1, -1):
        without = _choices(at_most, bit, least - popcount(choice), most - popcount(choice))
        if position >= without:
            position -= without
            choice |= 1 << bit
    return choice


@helper
def _next_choice(choice: int, least: int, most: int) -> int:
    choice += 1
    while popcount(choice) > most and choice > 0:
        choice += choice & -choice
    while popcount(choice) < least:
        choice |= choice + 1
    return choice


@kernel
def _measure(records: Array, sizes: Sizes, at_most: Longs) -> tuple[float, float, int]:
    itemsets = items = 0.0
    longest = 0
    for record in records:
        optional = np.int64(record.optional)
        size = record.length - optional
        least, most = sizes.least - size, sizes.most - size
        choices = float(_choices(at_most, optional, least, most))  # type: ignore[arg-type]
        itemsets += choices
        items += choices * size
        if optional:
            items += optional * float(_choices(at_most, optional - 1, least - 1, most - 1))  # type: ignore[arg-type]
        longest = max(longest, min(record.length, sizes.most))
    return itemsets, items, longest


@helper
def _follow(path: Array, length: int, shared: int, added: Ids) -> None:
    """Turn the last record's path into the next one's, keeping it in order of ids."""
    kept = taken = 0
    for step in path[:length]:
        stays = step.place < shared
        taken |= step.bit if stays else 0
        path[kept].item, path[kept].place, path[kept].bit = step.item, step.place, step.bit
        kept += stays
    for entry in added:
        item, bit = entry & ~OPTIONAL, taken + 1 if entry & OPTIONAL else 0
        at = kept
        while at > 0 and path[at - 1].item > item:
            before = path[at - 1]
            path[at].item, path[at].place, path[at].bit = before.item, before.place, before.bit
            at -= 1
        path[at].item, path[at].place, path[at].bit = item, kept, bit
        taken |= bit
        kept += 1


@kernel
def _expand(
    found: Records,
    sizes: Sizes,
    at_most: Longs,
    first: int,
    names: Array,
    path: Array,
    offsets: Array,
    values: Array,
    counts: Longs,
) -> None:
    listed = used = read = length = offsets[0] = 0
    for record in found.records:
        added = found.entries[read : read + int(record.length) - int(record.shared)]
        _follow(path, length, record.shared, added)
        read, length, optional = read + len(added), int(record.length), int(record.optional)
        least, most = sizes.least - length + optional, sizes.most - length + optional
        choices = _choices(at_most, optional, least, most)
        if first >= choices:
            first -= choices
            continue
        choice = _nth_choice(at_most, optional, least, most, first) if first or least > 0 else 0
        for number in range(min(choices - first, len(counts) - listed)):
            choice = _next_choice(choice, least, most) if number else choice
            for step in path[:length]:
                values[used] = names[step.item]
                used += step.bit & ~choice == 0
            counts[listed] = record.count
            listed += 1
            offsets[listed] = used
        first = 0
        if listed == len(counts):
            return
