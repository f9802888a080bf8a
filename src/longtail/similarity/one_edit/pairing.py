"""The pairs among a level's strings whose edit is at one position, or which are equal.

Strings of one kind are chained by their keys, and later strings of other kinds walk those chains.
A pair counts only if it differs at this position. That leaves out copies, and all but the last way
to delete one of a run of equal symbols.
"""

from typing import Any, NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Longs
from longtail.kernels.bits import folded_product, load_eight, signed
from longtail.kernels.jit import helper
from longtail.kernels.strings import MIXER
from longtail.similarity.one_edit.bands import LONG_LEFT
from longtail.similarity.one_edit.buckets import KIND_AT, low_bytes
from longtail.similarity.one_edit.narrowing import (
    EMPTY,
    Records,
    Workspace,
    begin_alike,
    byte_of,
    clear_slots,
    find_slot,
    is_short,
    same_bytes,
)
from longtail.similarity.strings.partitions import Pairs

#: The edits, as the number of a long string's symbols that each changes.
EQUAL, CHANGED, SWAPPED = range(3)


class Chains(NamedTuple):
    """By index into a level, for the strings that have been chained."""

    #: The symbol at the position.
    symbols: Longs
    #: The last string before it with its key, and the last of those with another symbol. So any
    #: number of copies is passed in one step.
    earlier: Array
    unlike: Array

    @classmethod
    def of(cls, strings: int) -> "Chains":
        return cls(np.empty(strings, np.int64), *np.empty((2, strings), np.int32))


@helper
def pair_up(
    records: Records,
    space: Workspace,
    chains: Chains,
    has_swaps: bool,
    step: Any,
    out: Pairs,
    found: int,
) -> int:
    """Add a step's pairs to the `found` in `out`, and return their new number.

    `step.done` says how many of the level's strings have had theirs. It stops short of them all if
    `out` is full. The chains are then made again, which costs less than the pairs that filled it.
    """
    count, places = signed(space.sizes[step.level]), space.places[step.level]
    keys, bits = space.keys[step.level + 1], clear_slots(space, count)
    for at in range(count):
        place = signed(places[at])
        mark = signed(space.marks[place])
        if not mark & (step.chained | step.walking):
            continue
        keys[at], symbol = _key_and_symbol(records, space, has_swaps, step, at)
        slot = find_slot(space, bits, keys, keys[at])
        last = other = signed(space.slots[slot])
        if mark & step.walking and at >= step.done:
            if found + count > len(out.left):
                step.done = at
                return found
            while other != EMPTY:
                if chains.symbols[other] == symbol:
                    other = signed(chains.unlike[other])
                    continue
                long = signed(places[other])
                if _is_pair(records, step, long, place, is_short(mark)):
                    is_left = step.chained == 1 << LONG_LEFT
                    out.left[found] = _row(records, long if is_left else place)
                    out.right[found] = _row(records, place if is_left else long)
                    out.values[found] = step.action != EQUAL
                    found += 1
                other = signed(chains.earlier[other])
        if mark & step.chained:
            is_alike = last != EMPTY and chains.symbols[last] == symbol
            chains.unlike[at] = signed(chains.unlike[last]) if is_alike else last
            chains.symbols[at], chains.earlier[at], space.slots[slot] = symbol, last, at
    step.done = count
    return found


@helper
def _key_and_symbol(
    records: Records, space: Workspace, has_swaps: bool, step: Any, at: int
) -> tuple[int, int]:
    """A string's key for this edit, and its symbol at the position, or a number that is none."""
    place, key = signed(space.places[step.level, at]), space.keys[step.level, at]
    if step.action == EQUAL:
        return key, at
    symbol, is_last = _symbol(records, place, step.low), step.low + 1 == records.length
    is_shorter = is_short(signed(space.marks[place]))
    if has_swaps and not is_last:  # The level's keys then lack the next symbol too.
        word = symbol if is_shorter else _symbol(records, place, step.low + 1)
        if step.action == SWAPPED:
            word = (min(symbol, word) << 32) | max(symbol, word)
        key = folded_product(key ^ word, MIXER)
    return key, -1 if is_shorter and is_last else symbol


@helper
def _is_pair(records: Records, step: Any, long: int, other: int, is_shorter: bool) -> bool:
    """Verify that two strings differ by no more than the step's edit, since keys can collide."""
    at, rest = step.low, step.low + step.action
    ours, theirs = byte_of(records, long, rest), byte_of(records, other, rest - is_shorter)
    is_pair = same_bytes(records.data, ours, theirs, (records.length - rest) * records.width)
    if step.action == SWAPPED:
        is_pair &= _symbol(records, long, at) == _symbol(records, other, at + 1)
        is_pair &= _symbol(records, long, at + 1) == _symbol(records, other, at)
    return is_pair and begin_alike(records, long, other, at)


@helper
def _row(records: Records, place: int) -> int:
    return load_eight(records.data, place * records.stride) & low_bytes(KIND_AT)


@helper
def _symbol(records: Records, place: int, position: int) -> int:
    return load_eight(records.data, byte_of(records, place, position)) & low_bytes(records.width)
