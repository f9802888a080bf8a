"""Sorting strings by length: a counting sort, in which each thread counts and copies some rows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from longtail.engine.base import Run
from longtail.kernels import arrow
from longtail.kernels.arrays import NO_IDS, Flags, Ids, Longs, Ragged
from longtail.kernels.jit import kernel
from longtail.kernels.simd import LANES
from longtail.kernels.strings import copy_string
from longtail.similarity.strings.partitions import (
    LONGEST,
    EncodedColumn,
    Strings,
    check_lengths,
    make_partitions,
)
from longtail.similarity.strings.pieces import in_pieces, pieces_of


class _Places(NamedTuple):
    """Where one piece's strings go."""

    #: By length: its number among those that occur.
    ranks: Longs
    #: By rank: the positions from `cursors` up to `stops`, and the byte at which their symbols end.
    cursors: Longs
    stops: Longs
    ends: Longs


def sort_by_length(
    run: Run | None, texts: Ragged, wanted: Flags, *, groups: Ids = NO_IDS, rows_before: int = 0
) -> EncodedColumn:
    """Sort the `wanted` rows of symbols, with their blocking keys. Rows start at `rows_before`."""
    check_lengths(texts.offsets, rows_before)
    counted = in_pieces(run, "Sorting", partial(_count, texts, wanted), texts.rows)
    lengths = np.array(sorted({length for some in counted for length in some}), np.int64)
    # Lengths × pieces, which is the order in which the strings will lie.
    counts = np.zeros((max(len(lengths), 1), len(counted)), np.int64)
    ranks = np.empty(lengths.max(initial=0) + 1, np.int64)
    ranks[lengths] = np.arange(len(lengths))
    for piece, some in enumerate(counted):
        counts[ranks[list(some)], piece] = list(some.values())
    sizes = counts * lengths[:, None] if len(lengths) else counts
    ends, stops = (each.cumsum().reshape(each.shape) for each in (sizes, counts))
    strings = Strings(
        symbols=arrow.empty(int(ends[-1, -1]) + LANES, texts.values.dtype),
        rows=arrow.empty(int(stops[-1, -1]), np.uint32),
        groups=arrow.empty(int(stops[-1, -1]), np.uint32) if len(groups) else NO_IDS,
    )
    columns = {piece.start: at for at, piece in enumerate(pieces_of(run, texts.rows))}
    width, source = texts.values.itemsize, Ragged(texts.offsets, texts.values.view(np.uint8))
    target = strings._replace(symbols=strings.symbols.view(np.uint8))

    def copy(piece: slice) -> None:
        at = columns[piece.start]
        own = _Places(ranks, stops[:, at] - counts[:, at], stops[:, at].copy(), ends[:, at] * width)
        _copy_rows(source, width, wanted, groups, piece.start, piece.stop, rows_before, own, target)

    in_pieces(run, "Sorting", copy, texts.rows)
    partitions = make_partitions(lengths, counts.sum(axis=1)[: len(lengths)])
    return EncodedColumn(strings, partitions, texts.rows)


def _count(texts: Ragged, wanted: Flags, piece: slice) -> dict[int, int]:
    """Count the wanted ones of some rows by their lengths."""
    offsets = texts.offsets[piece.start : piece.stop + 1]
    counts = np.zeros(min(offsets[-1] - offsets[0], LONGEST) + 1, np.int64)
    lengths = np.flatnonzero(counts[: _count_lengths(offsets, wanted[piece], counts) + 1])
    return dict(zip(lengths.tolist(), counts[lengths].tolist(), strict=True))


@kernel
def _count_lengths(offsets: Longs, wanted: Flags, counts: Longs) -> int:
    longest = 0
    for row in range(len(wanted)):
        length = offsets[row + 1] - offsets[row]
        counts[length] += wanted[row]
        longest = max(longest, length)
    return longest


@kernel
def _copy_rows(
    texts: Ragged,
    width: int,
    wanted: Flags,
    groups: Ids,
    first: int,
    stop: int,
    rows_before: int,
    places: _Places,
    out: Strings,
) -> None:
    """Copy the wanted rows from `first` to `stop`. Symbols are given as bytes, `width` to each."""
    for row in range(first, stop):
        if not wanted[row]:
            continue
        length = texts.offsets[row + 1] - texts.offsets[row]
        rank, source, size = places.ranks[length], texts.offsets[row] * width, length * width
        position, end = places.cursors[rank], places.ends[rank]
        places.cursors[rank], out.rows[position] = position + 1, rows_before + row
        if len(groups):
            out.groups[position] = groups[row]
        target = end - (places.stops[rank] - position) * size
        if target + size + LANES <= end:
            copy_string(texts.values, source, out.symbols, target, size)
        else:  # A whole vector would run into what is another length's, or another thread's.
            for at in range(size):
                out.symbols[target + at] = texts.values[source + at]
