"""Finding each row's first copy. Each thread has a hash table for a share of the hashes."""

import numpy as np

from longtail.engine.base import Run
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, Ids, Longs, Ragged
from longtail.kernels.bits import highest_bit, prefetch, shift_right, signed
from longtail.kernels.jit import helper, kernel
from longtail.kernels.probing import next_slot
from longtail.kernels.strings import hash_string, same_string
from longtail.similarity.strings.pieces import in_pieces, pieces_of

#: The rows of which a thread lists its own at a time, and how far ahead memory is fetched.
_BLOCK, _AHEAD = 1 << 12, 12
#: The table of so many rows stays in the cache. But each part reads all hashes.
_CACHED_ROWS, _MOST_PARTS = 150_000, 12
_LOW_HALF = 0xFFFF_FFFF


def first_copies(run: Run | None, keys: Ragged, wanted: Flags) -> Ids:
    """For each row, the first with the same bytes. One that is not `wanted` is only its own."""
    hashes, firsts = arrow.empty(keys.rows, np.uint32), arrow.empty(keys.rows, np.uint32)
    parts = 1
    if run and len(pieces_of(run, keys.rows)) > 1:
        parts = max(min(keys.rows // _CACHED_ROWS, _MOST_PARTS), run.workers)

    def hash_piece(piece: slice) -> Longs:
        counts = np.zeros(parts, np.int64)
        _hash_rows(keys, piece.start, piece.stop, hashes, firsts, counts)
        return counts

    sizes = sum(in_pieces(run, "Grouping", hash_piece, keys.rows), np.zeros(parts, np.int64))

    def find(part: int) -> None:
        slots = np.zeros(2 << int(sizes[part] * 3 // 4).bit_length(), np.int64)
        own, others = np.empty((2, _BLOCK), np.uint32)
        _find_firsts(keys, wanted, hashes, part, parts, slots, own, others, firsts)

    if run and parts > 1:
        run.map("Grouping", find, range(parts))
    else:
        find(0)
    return firsts


@kernel
def _hash_rows(
    keys: Ragged, first: int, stop: int, hashes: Ids, firsts: Ids, counts: Longs
) -> None:
    """Hash some rows, make each its own first copy, and count them by part."""
    for row in range(first, stop):
        start = keys.offsets[row]
        hashes[row] = hash_string(keys.values, start, keys.offsets[row + 1] - start)
        firsts[row] = row
    for row in range(first, stop):
        counts[(signed(hashes[row]) * len(counts)) >> 32] += 1


@kernel
def _find_firsts(
    keys: Ragged,
    wanted: Flags,
    hashes: Ids,
    part: int,
    parts: int,
    slots: Longs,
    own: Ids,
    others: Ids,
    firsts: Ids,
) -> None:
    """Set the first copies of one part's rows. A slot has a hash above a row plus one, or 0.

    A hash times `parts` has the part in its high half, and in its low half what chooses the slot.
    """
    shift = 64 - highest_bit(len(slots))
    for block in range(0, len(hashes), _BLOCK):
        count = 0
        for row in range(block, min(block + _BLOCK, len(hashes))):
            own[count] = row
            count += wanted[row] & ((signed(hashes[row]) * parts) >> 32 == part)
        # A row whose hash is new needs no look at its bytes. The rest stay listed.
        known = 0
        for at in range(count):
            soon = signed(hashes[own[min(at + 2 * _AHEAD, count - 1)]])
            prefetch(slots, shift_right((soon * parts) << 32, shift))
            row, tag = signed(own[at]), signed(hashes[own[at]]) << 32
            slot = _next_with(slots, shift_right(tag * parts, shift), tag)
            if slots[slot]:
                own[known], others[known] = row, (slots[slot] & _LOW_HALF) - 1
                known += 1
            else:
                slots[slot] = tag | (row + 1)
        for at in range(known):
            for rows in (own, others):
                prefetch(keys.offsets, rows[min(at + 2 * _AHEAD, known - 1)])
                prefetch(keys.values, keys.offsets[rows[min(at + _AHEAD, known - 1)]])
            row = signed(own[at])
            if _are_equal(keys, row, signed(others[at])):
                firsts[row] = others[at]
            else:
                tag = signed(hashes[row]) << 32
                firsts[row] = _find_or_add(keys, slots, shift_right(tag * parts, shift), tag, row)


@helper
def _find_or_add(keys: Ragged, slots: Longs, slot: int, tag: int, row: int) -> int:
    """The first copy of a row whose hash is also that of other bytes."""
    slot = _next_with(slots, slot, tag)
    while slots[slot] and not _are_equal(keys, row, (slots[slot] & _LOW_HALF) - 1):
        slot = _next_with(slots, next_slot(slot, len(slots)), tag)
    if not slots[slot]:
        slots[slot] = tag | (row + 1)
    return signed(slots[slot] & _LOW_HALF) - 1


@helper
def _next_with(slots: Longs, slot: int, tag: int) -> int:
    """The first slot from this one on that is empty, or has a hash."""
    while slots[slot] and (slots[slot] & ~_LOW_HALF) != tag:
        slot = next_slot(slot, len(slots))
    return slot


@helper
def _are_equal(keys: Ragged, row: int, other: int) -> bool:
    start, theirs = keys.offsets[row], keys.offsets[other]
    length = keys.offsets[row + 1] - start
    is_as_long = keys.offsets[other + 1] - theirs == length
    return bool(is_as_long and same_string(keys.values, start, keys.values, theirs, length))
