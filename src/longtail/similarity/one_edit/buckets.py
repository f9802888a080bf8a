"""Dealing a band's members into buckets by their keys, so that each bucket fits in the cache.

A member is copied as a *record*: its row (4 bytes), its kind (1), any blocking key (4), and room
for a long string. To fetch the strings by their numbers instead took twice as long.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from longtail.kernels import arrow
from longtail.kernels.arrays import NO_IDS, Array, Bytes, Flags, Ids, Longs, offsets_of
from longtail.kernels.bits import (
    folded_product,
    load_eight,
    prefetch,
    shift_right,
    signed,
    store_eight,
)
from longtail.kernels.jit import helper, kernel
from longtail.kernels.simd import LANES, copy_at_least
from longtail.kernels.strings import MIXER
from longtail.similarity.one_edit.bands import KINDS, LONG_LEFT, Sides, window_end
from longtail.similarity.strings.partitions import Strings, group_of

#: Where a record has its kind, and where all that is compared begins.
KIND_AT, COMPARED_AT = 4, 5
#: So many records from a byte on, whose edits are sought from position `low` up to `high`.
BUCKET = np.dtype([(field, "i8") for field in ("start", "size", "length", "low", "high")])

#: The most members that a bucket should have on average, and at all if they can be parted.
_USUAL_BUCKET, _LARGEST_BUCKET = 1 << 12, 1 << 15
_MOST_BUCKET_BITS = 12
#: No window is cut into more pieces than this to part a bucket. Copies never part, and each piece
#: takes a pass over their whole strings.
_MOST_WINDOWS = 64
_CACHE_LINE = 64


class Share(NamedTuple):
    """One of so many `parts` of a band's pairs whose edit is from position `low` up to `high`."""

    band: int
    low: int
    high: int
    part: int
    parts: int


def whole_buckets(
    sides: Sides, bands: Array, members: Ids, firsts: Longs, sizes: Longs
) -> tuple[Array, Bytes]:
    """Make a bucket of each band, whose window is the whole string. Also return their records.

    A band has so many of the `members` as `sizes` says, from its entry of `firsts`.
    """
    lengths = bands["length"][:, LONG_LEFT]
    starts, buckets = offsets_of(sizes * record_size(sides, lengths)), np.zeros(len(bands), BUCKET)
    buckets["start"], buckets["size"] = starts[:-1], sizes
    buckets["length"] = buckets["high"] = lengths
    records = arrow.empty(int(starts[-1]) + LANES, np.uint8)
    _fill_whole(sides, bands, members, firsts, buckets, records)
    return buckets, records


def deal(
    sides: Sides, bands: Array, share: Share, members: Ids = NO_IDS
) -> Iterator[tuple[Array, Bytes]]:
    """Deal some members of a band, or all, by their keys. Yield a share's buckets and records.

    Where very many share a key, as addresses do that begin alike, they are dealt again for each
    half of the window. Every part does that alike, and takes its own buckets of those.
    """
    band, length = bands[share.band], int(bands["length"][share.band, LONG_LEFT])
    size = len(members) or int(band["beyond"][-1])
    # However few the strings, each part needs buckets of its own.
    bits = min(max(size // _USUAL_BUCKET, share.parts).bit_length(), _MOST_BUCKET_BITS)
    homes, counts = arrow.empty(size, np.uint16), np.zeros(1 << bits, np.int64)
    _find_homes(sides, band, share.low, share.high, members, 64 - bits, homes, counts)
    can_halve = share.high - share.low > max(length // _MOST_WINDOWS, 1)
    is_crowded = (counts > max(_LARGEST_BUCKET, 4 * size >> bits)) & can_halve
    is_own = (np.arange(len(counts)) % share.parts == share.part) & ~is_crowded & (counts > 1)
    if is_own.any():
        stride = record_size(sides, length)
        # Copying may write past a record's end.
        starts = offsets_of((counts * stride + LANES) * is_own)
        records = arrow.empty(int(starts[-1]), np.uint8)
        _fill_dealt(sides, band, members, homes, is_own, starts.copy(), records)
        buckets = np.empty(np.count_nonzero(is_own), BUCKET)
        buckets["start"], buckets["size"] = starts[:-1][is_own], counts[is_own]
        buckets["length"], buckets["low"], buckets["high"] = length, share.low, share.high
        yield buckets, records
        del records
    if is_crowded.any():
        is_left = is_crowded[homes]
        members = (members if len(members) else np.arange(size, dtype=np.uint32))[is_left]
        del homes, is_left
        middle = (share.low + share.high) // 2
        yield from deal(sides, bands, share._replace(high=middle), members)
        yield from deal(sides, bands, share._replace(low=middle), members)


@helper
def record_size(sides: Sides, length: Any) -> Any:
    return COMPARED_AT + sides.group_width + length * sides.width


@helper
def mixed(key: int, text: Bytes, start: int, size: int) -> int:
    """Hash `size` bytes into a key. Eight more must be there to read."""
    while size > 8:
        key = folded_product(key ^ load_eight(text, start), MIXER)
        start, size = start + 8, size - 8
    return folded_product(key ^ (load_eight(text, start) & low_bytes(size)), MIXER)


@helper
def low_bytes(count: int) -> int:
    """A mask for the first bytes of a word, from none to eight."""
    return shift_right(-1, 64 - 8 * count) if count else 0


@helper
def _write_record(
    sides: Sides, strings: Strings, kind: Any, number: int, member: int, records: Bytes, at: int
) -> None:
    """Copy a member of the kind that has this `number`. LANES more bytes may be overwritten."""
    position, size = kind.first + member - kind.lowest, kind.length * sides.width
    start = kind.start * sides.width + (member - kind.lowest) * size
    store_eight(records, at, signed(strings.rows[position]) | (number << (8 * KIND_AT)))
    if sides.group_width:
        store_eight(records, at + COMPARED_AT, group_of(strings, position))
    copy_at_least(strings.symbols, start, records, at + COMPARED_AT + sides.group_width, size)


@kernel
def _fill_whole(
    sides: Sides, bands: Array, members: Ids, firsts: Longs, buckets: Array, records: Bytes
) -> None:
    for band in range(len(bands)):
        at, number = buckets[band].start, 0
        for member in members[firsts[band] : firsts[band] + buckets[band].size]:
            while member >= bands[band, number].beyond:
                number += 1
            strings = sides.strings[number & 1]
            _write_record(sides, strings, bands[band, number], number, signed(member), records, at)
            at += record_size(sides, buckets[band].length)


@kernel
def _find_homes(
    sides: Sides,
    band: Array,
    low: int,
    high: int,
    members: Ids,
    shift: int,
    homes: Array,
    counts: Longs,
) -> None:
    """Give each of the ascending `members`, or of all, its key's top bits. Count them by those."""
    at, length, width = 0, band[LONG_LEFT].length, sides.width
    before, after = low * width, (length - window_end(sides, length, high)) * width
    for number in range(KINDS):
        kind, strings = band[number], sides.strings[number & 1]
        size = kind.length * width
        while at < len(homes) and (signed(members[at]) if len(members) else at) < kind.beyond:
            place = (signed(members[at]) if len(members) else at) - kind.lowest
            start, key = (
                kind.start * width + place * size,
                (group_of(strings, kind.first + place) + 1) * MIXER,
            )
            if before:
                key = mixed(key, strings.symbols, start, before)
            if after:
                key = mixed(key, strings.symbols, start + size - after, after)
            homes[at] = shift_right(key, shift)
            at += 1
    for home in homes:
        counts[home] += 1


@kernel
def _fill_dealt(
    sides: Sides,
    band: Array,
    members: Ids,
    homes: Array,
    is_own: Flags,
    cursors: Longs,
    records: Bytes,
) -> None:
    """Write each member whose home `is_own` at the cursor of that home."""
    at, stride = 0, record_size(sides, band[LONG_LEFT].length)
    for number in range(KINDS):
        kind, strings = band[number], sides.strings[number & 1]
        while at < len(homes) and (signed(members[at]) if len(members) else at) < kind.beyond:
            member, home = signed(members[at]) if len(members) else at, homes[at]
            if is_own[home]:
                cursor = cursors[home]
                cursors[home] = cursor + stride
                prefetch(records, cursor + 2 * _CACHE_LINE)
                _write_record(sides, strings, kind, number, member, records, cursor)
            at += 1
