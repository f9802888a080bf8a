"""Listing the itemsets that records stand for, each in ascending order.

Every itemset is an earlier one with one more item, so it is sorted by a single insertion, done
with no branch in vector lanes. `levels` holds those earlier ones: one for each length of the path,
and above them one for each optional item that is chosen.
"""

from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Longs
from longtail.kernels.bits import highest_bit, lowest_bit, popcount, signed
from longtail.kernels.jit import helper, kernel
from longtail.kernels.simd import LANES, copy_at_least, copy_lanes, insert_lanes
from longtail.patterns.pfp.sorting import LEAST, insert_in_order
from longtail.patterns.results.records import (
    AT_MOST,
    MOST_OPTIONAL,
    OPTIONAL,
    Records,
    Search,
    choices_of,
    size_limit,
)

#: Paths of this length or more share one level, and are sorted again from the level below it.
_DEEP = 64


class _Path(NamedTuple):
    """The current record's items, and sorted copies of its prefixes.

    `required_before[i]` is how many of the first `i` entries are required. Level `n` starts at
    `levels[n * stride]`, and has the first `n` required items in ascending order.
    """

    required: Array
    optional: Array
    required_before: Longs
    levels: Array
    stride: int


def expand(
    found: Records,
    search: Search,
    first: int,
    codes: Array,
    offsets: Array,
    values: Array,
    counts: Longs,
) -> None:
    """List itemsets from number `first` until `counts` is full.

    `codes` are 32-bit and ascend with the ids. `values` receives them, and needs LANES spare cells.
    """
    longest = _longest_path(found.records)
    stride = (longest // LANES + 1) * LANES
    path = _Path(
        required=np.empty(longest + 1, np.int32),
        optional=np.empty(MOST_OPTIONAL + 1, np.int32),
        required_before=np.zeros(longest + 1, np.int64),
        levels=np.empty((_DEEP + MOST_OPTIONAL + 1) * stride, np.int32),
        stride=stride,
    )
    _expand(found, search, AT_MOST, first, codes, path, offsets, values, counts)


@kernel
def _longest_path(records: Array) -> int:
    longest = 0
    for record in records:
        longest = max(longest, signed(record.length))
    return longest


@helper
def _insert(path: _Path, level: int, target_level: int, size: int, code: int) -> None:
    """Copy a level of `size` items to another, with `code` put in its place."""
    insert_in_order(path.levels, level * path.stride, target_level * path.stride, size, code)


@helper
def _follow(path: _Path, shared: int, length: int, entries: Array, first: int, codes: Array) -> int:
    """Turn the last record's path into the next one's, and return its number of required items."""
    size = path.required_before[shared]
    sorted_size = min(size, _DEEP - 1)
    for place in range(shared, length):
        entry = entries[first + place - shared]
        is_optional = entry >= OPTIONAL
        path.required[size] = path.optional[place - size] = codes[entry & ~OPTIONAL]
        size += not is_optional
        path.required_before[place + 1] = size
    for at in range(sorted_size, size):
        _insert(path, min(at, _DEEP), min(at + 1, _DEEP), at, path.required[at])
    return int(size)


@helper
def _choose(path: _Path, size: int, previous: int, choice: int) -> int:
    """Insert the optional items of a new choice, and return the level that has the result.

    The levels of the high bits that it shares with the `previous` choice are there already.
    """
    fresh = choice & ((2 << highest_bit((choice ^ previous) | 1)) - 1)
    base, chosen = min(size, _DEEP), popcount(choice ^ fresh)
    while fresh:
        bit = highest_bit(fresh)
        _insert(path, base + chosen, base + chosen + 1, size + chosen, path.optional[bit])
        fresh, chosen = fresh ^ (1 << bit), chosen + 1
    return base + chosen


@helper
def _list_all(path: _Path, size: int, offsets: Array, values: Array) -> int:
    """The usual case: every choice of a short path. Each is an earlier one plus its lowest bit."""
    levels, stride, used = path.levels, path.stride, signed(offsets[0])
    copy_lanes(levels, size * stride, values, used)
    offsets[1] = used = used + size
    for choice in range(1, len(offsets) - 1):
        bit = lowest_bit(choice)
        # Counting up sets one bit and clears the `bit` that are below it.
        size += 1 - bit
        insert_lanes(levels, (size - 1) * stride, levels, size * stride, LEAST, path.optional[bit])
        copy_lanes(levels, size * stride, values, used)
        offsets[choice + 1] = used = used + size
    return used


@helper
def _nth_choice(at_most: Longs, optional: int, least: int, most: int, position: int) -> int:
    """The choice at `position` among those of a fitting size, in ascending order of their words."""
    choice = 0
    for bit in range(optional - 1, -1, -1):
        without = choices_of(at_most, bit, least - popcount(choice), most - popcount(choice))
        if position >= without:
            position -= without
            choice |= 1 << bit
    return choice


@helper
def _next_choice(choice: int, least: int, most: int) -> int:
    """The next larger word that has from `least` to `most` bits set."""
    choice += 1
    while popcount(choice) > most and choice > 0:
        # Adding the lowest bit carries, which clears a run of bits.
        choice += choice & -choice
    while popcount(choice) < least:
        # This sets the lowest clear bit.
        choice |= choice + 1
    return choice


@kernel
def _expand(
    found: Records,
    search: Search,
    at_most: Longs,
    first: int,
    codes: Array,
    path: _Path,
    offsets: Array,
    values: Array,
    counts: Longs,
) -> None:
    """The kernel of `expand`. It skips `first` itemsets, and then fills `counts` and `offsets`."""
    listed = used = read = offsets[0] = 0
    for record in found.records:
        shared, length, count = signed(record.shared), signed(record.length), record.count
        size = _follow(path, shared, length, found.entries, read, codes)
        read += length - shared
        least, most = search.min_size - size, size_limit(search, count) - size
        choices = choices_of(at_most, length - size, least, most)
        if first >= choices:
            first -= choices
            continue
        choice = (
            _nth_choice(at_most, length - size, least, most, first) if first or least > 0 else 0
        )
        previous, stop = 0, min(listed + choices - first, len(counts))
        for row in range(listed, stop):
            counts[row] = count
        if length < LANES and stop - listed == (1 << (length - size)):
            used, listed = _list_all(path, size, offsets[listed : stop + 1], values), stop
        while listed < stop:
            level = _choose(path, size, previous, choice)
            items = size + level - min(size, _DEEP)
            copy_at_least(path.levels, level * path.stride, values, used, items)
            offsets[listed + 1] = used = used + items
            listed, previous = listed + 1, choice
            if listed < stop:
                choice = _next_choice(choice, least, most)
        first = 0
        if listed == len(counts):
            return
