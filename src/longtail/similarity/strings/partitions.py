"""Strings sorted by length, and the length partitions that describe parts of them.

Strings of one length lie end to end, so they need no offsets: a partition says where its first
one starts. A string's *position* is its number in this order, and its *row* that in the source.
"""

from typing import Any, NamedTuple

import numpy as np

from longtail.errors import TooLargeError
from longtail.kernels.arrays import Array, Ids, Longs, offsets_of
from longtail.kernels.bits import signed
from longtail.kernels.jit import helper

#: The most symbols in a string, and the most rows in a table.
LONGEST, _MOST_ROWS = 1_000_000, 2**31 - 1
_CHECKED_TOGETHER = 256
#: A length partition: every `step`-th string from position `first` to `stop`, all of one `length`.
#: Only a sample has a step above 1. The first's symbols begin at `start`. In a partition that
#: probes an index, `limit` is the metric's limit for the two lengths.
PARTITION = np.dtype(
    [(field, "i8") for field in ("length", "first", "stop", "step", "start", "limit")]
)


class Strings(NamedTuple):
    """The symbols of all strings, from the shortest, and what else is known by position."""

    symbols: Array
    rows: Ids
    #: The blocking key, which a match must share. Empty if there are no exact columns.
    groups: Ids


class Pairs(NamedTuple):
    """The rows of strings that match, and their values. From an index, the left are probes."""

    left: Ids
    right: Ids
    values: Ids


class EncodedColumn(NamedTuple):
    """A column of text as strings, with one partition for each length that occurs."""

    strings: Strings
    partitions: Array
    #: How many there are, with those that are left out.
    rows: int


def check_lengths(offsets: Longs, rows_before: int = 0) -> None:
    """Refuse a string that is too long. Strings are looked at only where many are, together."""
    ends = np.append(offsets[::_CHECKED_TOGETHER], offsets[-1])
    if (ends[1:] - ends[:-1]).max() > LONGEST and (lengths := np.diff(offsets)).max() > LONGEST:
        raise TooLargeError(
            f"Row {rows_before + lengths.argmax()} has over {LONGEST:,} characters or tokens. "
            "Shorten it, or leave it out with --where."
        )


def check_rows(rows: int) -> None:
    if rows > _MOST_ROWS:
        raise TooLargeError(f"A join takes at most {_MOST_ROWS:,} rows. Filter with --where.")


def make_partitions(lengths: Longs, sizes: Longs) -> Array:
    """Describe strings that lie end to end: `sizes[i]` of them have the length `lengths[i]`."""
    partitions, positions = np.ones(len(lengths), PARTITION), offsets_of(sizes)
    partitions["first"], partitions["stop"] = positions[:-1], positions[1:]
    partitions["length"], partitions["start"] = lengths, offsets_of(lengths * sizes)[:-1]
    return partitions


def size_of(partitions: Array) -> Any:
    """The number of strings in one partition, or in each of an array of them."""
    if not partitions.ndim:  # For one, Python is several times faster than NumPy.
        return len(range(*partitions.tolist()[1:4]))
    first, stop, step = partitions["first"], partitions["stop"], partitions["step"]
    return (stop - first + step - 1) // step


def narrow(partitions: Array, first: Any, stop: Any) -> Array:
    """Copy partitions, keeping only their strings from position `first` to `stop`."""
    part = np.asarray(partitions).copy()
    part["start"] += (first - partitions["first"]) * partitions["length"]
    part["first"], part["stop"] = first, stop
    return part


@helper
def group_of(strings: Strings, position: int) -> int:
    return signed(strings.groups[position]) if len(strings.groups) else 0
