"""Operations on ragged arrays of ids, such as baskets of items."""

from collections.abc import Sequence

import numpy as np

from longtail.kernels.arrays import NO_ID, Array, Ids, Longs, Ragged, offsets_of
from longtail.kernels.jit import kernel

_CACHED_KEYS, _CACHED_VALUES, _ROUGH_BITS = 1 << 14, 1 << 21, 8


def concatenate(parts: Sequence[Ragged]) -> Ragged:
    """Put the rows of several ragged arrays into one, in order."""
    if len(parts) == 1:
        return parts[0]
    return Ragged(
        offsets_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.values[part.offsets[0] : part.offsets[-1]] for part in parts]),
    )


def group_by(keys: Ids, size: int) -> Ragged:
    """For each key below `size`, list its positions in ascending order: a counting sort."""
    return _sort_by_key(keys, np.arange(len(keys), dtype=np.uint32), size)


def transpose(rows: Ragged, size: int) -> Ragged:
    """For each id below `size`, list the rows that hold it, in ascending order."""
    values = rows.values[rows.offsets[0] : rows.offsets[-1]]
    holders = np.zeros(len(values) + 1, np.uint32)
    _number_rows(rows.offsets, holders)
    return _sort_by_key(values, holders[:-1], size)


def _sort_by_key(keys: Ids, values: Ids, size: int) -> Ragged:
    """Return a row of values for each key below `size`: a stable counting sort.

    Keys too many for the cache are first sorted roughly, by their top bits. The tree's two radix
    sorts are apart from this and from each other because of what they move: the graph's CSR builder
    has 64-bit keys beside edge numbers, and FLASH's lists have elements of any width.
    """
    shift = size.bit_length() - _ROUGH_BITS
    if size > _CACHED_KEYS and len(keys) > _CACHED_VALUES:
        rough_keys, rough_values = np.empty_like(keys), np.empty_like(values)
        rough_offsets = np.zeros((1 << _ROUGH_BITS) + 2, np.int64)
        _scatter(keys, values, shift, rough_offsets, rough_values, rough_keys)
        keys, values = rough_keys, rough_values
    offsets, ordered = np.zeros(size + 2, np.int64), np.empty_like(values)
    _scatter(keys, values, 0, offsets, ordered, keys[:0])
    return Ragged(offsets[:-1], ordered)


def recode(rows: Ragged, codes: Ids) -> Ragged:
    """Replace each id by its code, and drop those whose code is NO_ID."""
    offsets = np.empty(len(rows.offsets), np.int64)
    values = np.empty(rows.offsets[-1] - rows.offsets[0] + 1, np.uint32)
    _recode(rows.offsets, rows.values, codes, offsets, values)
    return Ragged(offsets, values[: offsets[-1]])


def look_up(table: Array, ids: Ids) -> Array:
    """`table[ids]`, without NumPy's 64-bit copy of the ids."""
    found = np.empty(len(ids), table.dtype)
    _look_up(table, ids, found)
    return found


def take(rows: Ragged, chosen: Array, lengths: Longs | None = None) -> Ragged:
    """Copy the chosen rows, or their prefixes of the given lengths."""
    starts = rows.offsets[chosen]
    offsets = offsets_of(rows.offsets[1:][chosen] - starts if lengths is None else lengths)
    values = np.empty(offsets[-1], np.uint32)
    _gather(rows.values, starts, offsets, values)
    return Ragged(offsets, values)


@kernel
def _number_rows(offsets: Longs, holders: Ids) -> None:
    """Give each value its row's number, with no branch that depends on a row's length."""
    for row in range(1, len(offsets) - 1):
        holders[offsets[row] - offsets[0]] += 1
    row = 0
    for at in range(len(holders)):
        row += holders[at]
        holders[at] = row


@kernel
def _scatter(
    keys: Ids, values: Ids, shift: int, offsets: Longs, ordered: Ids, their_keys: Ids
) -> None:
    """Order values by `key >> shift`, and the keys too if `their_keys` has room.

    `offsets` starts as zeros, two more than there are keys, and ends as the keys' offsets.
    """
    counts, cursors = offsets[2:], offsets[1:]
    for key in keys:
        counts[key >> shift] += 1
    for key in range(1, len(offsets)):
        offsets[key] += offsets[key - 1]
    for at, key in enumerate(keys):
        place = cursors[key >> shift]
        cursors[key >> shift] = place + 1
        ordered[place] = values[at]
        if len(their_keys):
            their_keys[place] = key


@kernel
def _look_up(table: Ids, ids: Ids, found: Ids) -> None:
    for at in range(len(ids)):
        found[at] = table[ids[at]]


@kernel
def _recode(offsets: Longs, values: Ids, codes: Ids, new_offsets: Longs, new_values: Ids) -> None:
    """Write each value's code. A NO_ID is written and then overwritten, to save a branch."""
    used = new_offsets[0] = 0
    for row in range(len(offsets) - 1):
        for value in values[offsets[row] : offsets[row + 1]]:
            code = codes[value]
            new_values[used] = code
            used += code != NO_ID
        new_offsets[row + 1] = used


@kernel
def _gather(values: Ids, starts: Longs, offsets: Longs, gathered: Ids) -> None:
    """Copy to each row of `gathered` the values from its entry of `starts`."""
    for row in range(len(starts)):
        shift = starts[row] - offsets[row]
        for at in range(offsets[row], offsets[row + 1]):
            gathered[at] = values[at + shift]
