"""Operations on ragged arrays of ids, such as baskets of items."""

from collections.abc import Sequence

import numpy as np

from longtail.kernels.arrays import NO_ID, Array, Ids, Longs, Ragged, offsets_of
from longtail.kernels.jit import kernel


def concatenate(parts: Sequence[Ragged]) -> Ragged:
    if len(parts) == 1:
        return parts[0]
    return Ragged(
        offsets_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.values[part.offsets[0] : part.offsets[-1]] for part in parts]),
    )


def histogram(ids: Ids, size: int) -> Longs:
    """Count each id below `size`."""
    counts = np.zeros(size, np.int64)
    _count(ids, counts)
    return counts


def group_by(keys: Ids, size: int) -> Ragged:
    """For each key below `size`, list its positions in ascending order: a counting sort."""
    return transpose(Ragged(np.arange(len(keys) + 1), keys), size)


def transpose(rows: Ragged, size: int) -> Ragged:
    """For each id below `size`, list the rows that hold it, in ascending order."""
    offsets = offsets_of(histogram(rows.values[rows.offsets[0] : rows.offsets[-1]], size))
    holders = np.empty(offsets[-1], np.uint32)
    _deliver(rows.offsets, rows.values, offsets[:-1].copy(), holders)
    return Ragged(offsets, holders)


def recode(rows: Ragged, codes: Ids) -> Ragged:
    """Replace each id by its code, and drop those whose code is NO_ID."""
    offsets = np.empty(len(rows.offsets), np.int64)
    values = np.empty(rows.offsets[-1] - rows.offsets[0] + 1, np.uint32)
    _recode(rows.offsets, rows.values, codes, offsets, values)
    return Ragged(offsets, values[: offsets[-1]])


def take(rows: Ragged, chosen: Array, lengths: Longs | None = None) -> Ragged:
    """Copy the chosen rows, or their prefixes of the given lengths."""
    starts = rows.offsets[chosen]
    offsets = offsets_of(rows.offsets[1:][chosen] - starts if lengths is None else lengths)
    values = np.empty(offsets[-1], np.uint32)
    _gather(rows.values, starts, offsets, values)
    return Ragged(offsets, values)


@kernel
def _count(ids: Ids, counts: Longs) -> None:
    for value in ids:
        counts[value] += 1


@kernel
def _deliver(offsets: Longs, values: Ids, cursors: Longs, holders: Ids) -> None:
    for row in range(len(offsets) - 1):
        for value in values[offsets[row] : offsets[row + 1]]:
            holders[cursors[value]] = row
            cursors[value] += 1


@kernel
def _recode(offsets: Longs, values: Ids, codes: Ids, new_offsets: Longs, new_values: Ids) -> None:
    used = new_offsets[0] = 0
    for row in range(len(offsets) - 1):
        for value in values[offsets[row] : offsets[row + 1]]:
            code = codes[value]
            new_values[used] = code
            used += code != NO_ID
        new_offsets[row + 1] = used


@kernel
def _gather(values: Ids, starts: Longs, offsets: Longs, gathered: Ids) -> None:
    for row in range(len(starts)):
        shift = starts[row] - offsets[row]
        for at in range(offsets[row], offsets[row + 1]):
            gathered[at] = values[at + shift]
