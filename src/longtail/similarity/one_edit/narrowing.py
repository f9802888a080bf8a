"""The filter that drops those strings of a bucket that have no partner.

The filter is a table of bytes, with many for each string. Each string sets some bits in the cell of
its key, and survives if that cell then has the bits of a partner. Strings that share a cell by
chance survive too, which costs only time. No branch depends on the text.

A string's *place* is its number in the bucket. Each *level* lists the survivors of the one before.
"""

from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Bytes, Ids, Longs
from longtail.kernels.bits import highest_bit, load_eight, shift_right, signed
from longtail.kernels.jit import helper
from longtail.kernels.probing import next_slot
from longtail.kernels.strings import MIXER
from longtail.similarity.one_edit.bands import KINDS, LONG_LEFT, LONG_RIGHT, SHORT_LEFT, SHORT_RIGHT
from longtail.similarity.one_edit.buckets import COMPARED_AT, KIND_AT, low_bytes, mixed

#: A cell has a bit for each kind. These two say that it has one value, and two that differ. A copy
#: of another string sets neither, or the two would survive at every position. A short string sets
#: the second, since it differs from every long one.
_ONCE, _TWICE = 1 << KINDS, 2 << KINDS
#: The filter has at least so many cells for each string, and a hash table so many slots.
_CELLS, _SLOTS = 8, 2
EMPTY = -1


class Records(NamedTuple):
    """A bucket's records: the bytes of each, those before its symbols, and those of a symbol."""

    data: Bytes
    stride: int
    head: int
    width: int
    #: The symbols of a long string.
    length: int


class Workspace(NamedTuple):
    """One thread's memory for a bucket."""

    #: By place: the bits that a string sets and, a byte higher, the kinds that it can pair with.
    marks: Array
    #: Levels × strings: the places, in ascending order, and their keys. Then each level's size.
    places: Ids
    keys: Longs
    sizes: Longs
    cells: Bytes
    #: A hash table of indexes into a level.
    slots: Array

    @classmethod
    def of(cls, *, strings: int, levels: int) -> "Workspace":
        return cls(
            marks=np.empty(strings, np.uint16),
            places=np.empty((levels, strings), np.uint32),
            keys=np.empty((levels, strings), np.int64),
            sizes=np.zeros(levels, np.int64),
            cells=np.empty(2 * _CELLS * strings + 2, np.uint8),
            slots=np.empty(2 * _SLOTS * strings + 2, np.int32),
        )


@helper
def byte_of(records: Records, place: int, position: int) -> int:
    """Where a string's symbol at some position is."""
    return place * records.stride + records.head + position * records.width


@helper
def begin(
    records: Records, count: int, low: int, end: int, is_self: bool, space: Workspace
) -> None:
    """Make the first level, whose keys have all but the positions from `low` up to `end`."""
    before, after = byte_of(records, 0, low) - COMPARED_AT, (records.length - end) * records.width
    marks = 0
    for kind in range(KINDS):
        marks |= _mark_of(kind) << (16 * kind)
    if is_self:  # A long string is then on both sides.
        marks |= _mark_of(LONG_RIGHT) << (16 * LONG_LEFT)
    for place in range(count):
        kind, key = signed(records.data[place * records.stride + KIND_AT]), MIXER
        if before:
            key = mixed(key, records.data, place * records.stride + COMPARED_AT, before)
        if after:
            key = mixed(
                key, records.data, byte_of(records, place, end - (kind >= SHORT_LEFT)), after
            )
        space.marks[place], space.places[0, place] = marks >> (16 * kind), place
        space.keys[0, place] = key
    space.sizes[0] = count


@helper
def narrow(
    records: Records,
    space: Workspace,
    level: int,
    count: int,
    start: int,
    stop: int,
    is_after: bool,
) -> None:
    """Make the next level of the first `count` of a level, with more positions in their keys.

    Those are from `start` up to `stop`. If that `is_after` the edit, they are less in a short one.
    """
    size, back = (stop - start) * records.width, is_after * records.width
    places, keys, cells = space.places[level], space.keys[level], space.cells
    new_places, new_keys = space.places[level + 1], space.keys[level + 1]
    bits = highest_bit(_CELLS * count) + 1
    for cell in range(1 << bits):
        cells[cell] = 0
    for at in range(count):
        place = signed(places[at])
        first = byte_of(records, place, start) - back * is_short(signed(space.marks[place]))
        new_keys[at] = mixed(keys[at], records.data, first, size)
    for at in range(count):
        cell, mark = shift_right(new_keys[at], 64 - bits), signed(space.marks[places[at]])
        cells[cell] |= mark | ((cells[cell] & mark & _ONCE) << 1)
    kept = 0
    for at in range(count):
        key, place = new_keys[at], signed(places[at])
        found = signed(cells[shift_right(key, 64 - bits)])
        new_keys[kept], new_places[kept] = key, place
        kept += ((found & (signed(space.marks[place]) >> 8)) != 0) & (found >= _TWICE)
    space.sizes[level + 1] = kept


@helper
def count_long(space: Workspace, level: int) -> int:
    """The number of long strings in a level. They come first."""
    low, high = 0, signed(space.sizes[level])
    while low < high:
        middle = (low + high) >> 1
        if is_short(signed(space.marks[space.places[level, middle]])):
            high = middle
        else:
            low = middle + 1
    return low


@helper
def mark_copies(records: Records, space: Workspace, level: int) -> None:
    """In a level of long strings whose keys cover them whole, mark those that equal an earlier."""
    places, keys = space.places[level], space.keys[level]
    bits = clear_slots(space, space.sizes[level])
    for at in range(space.sizes[level]):
        slot = find_slot(space, bits, keys, keys[at])
        if space.slots[slot] == EMPTY:
            space.slots[slot] = at
            continue
        place, other = signed(places[at]), signed(places[space.slots[slot]])
        if begin_alike(records, place, other, records.length):
            space.marks[place] &= ~_ONCE


@helper
def clear_slots(space: Workspace, count: int) -> int:
    """Empty a hash table for `count` keys. Return the bits of a slot's number."""
    bits = highest_bit(_SLOTS * count | 1) + 1
    for slot in range(1 << bits):
        space.slots[slot] = EMPTY
    return bits


@helper
def find_slot(space: Workspace, bits: int, keys: Longs, key: int) -> int:
    """The slot that has the index of this key among `keys`, or else the empty one for it."""
    slot = shift_right(key, 64 - bits)
    while space.slots[slot] != EMPTY and keys[space.slots[slot]] != key:
        slot = next_slot(slot, 1 << bits)
    return slot


@helper
def same_bytes(text: Bytes, start: int, other: int, size: int) -> bool:
    """Compare two stretches of a text. Eight more bytes must be there to read."""
    differences = 0
    while size > 8:
        differences |= load_eight(text, start) ^ load_eight(text, other)
        start, other, size = start + 8, other + 8, size - 8
    last = (load_eight(text, start) ^ load_eight(text, other)) & low_bytes(size)
    return (differences | last) == 0


@helper
def begin_alike(records: Records, place: int, other: int, symbols: int) -> bool:
    """Whether two strings have the same blocking key, and the same first so many symbols."""
    ours, theirs = place * records.stride + COMPARED_AT, other * records.stride + COMPARED_AT
    return same_bytes(records.data, ours, theirs, byte_of(records, 0, symbols) - COMPARED_AT)


@helper
def is_short(mark: int) -> bool:
    return (mark & _TWICE) != 0


@helper
def _mark_of(kind: int) -> int:
    """The other side's long strings are partners of all, and its short ones of the long."""
    partners = 1 << (LONG_LEFT if kind & 1 else LONG_RIGHT)
    if kind >= SHORT_LEFT:
        return (1 << kind) | _TWICE | (partners << 8)
    partners |= 1 << (SHORT_LEFT if kind & 1 else SHORT_RIGHT)
    return (1 << kind) | _ONCE | (partners << 8)
