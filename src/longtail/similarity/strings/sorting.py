"""Sorting strings by length: a counting sort, in which each thread counts and copies some rows."""

from functools import partial

import numpy as np

from longtail.engine.base import Run
from longtail.kernels import arrow
from longtail.kernels.arrays import NO_IDS, Bytes, Flags, Ids, Longs, Ragged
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


def sort_by_length(
    run: Run | None, texts: Ragged, wanted: Flags, *, groups: Ids = NO_IDS, rows_before: int = 0
) -> EncodedColumn:
    """Sort the `wanted` rows of symbols, with their blocking keys. Rows start at `rows_before`."""
    check_lengths(texts.offsets, rows_before)
    counted = in_pieces(run, "Sorting", partial(_count, texts, wanted), texts.rows)
    longest = max(map(len, counted)) - 1
    # Lengths × pieces, which is the order in which the strings will lie.
    counts = np.zeros((longest + 1, len(counted)), np.int64)
    for piece, some in enumerate(counted):
        counts[: len(some), piece] = some
    sizes = counts * np.arange(longest + 1)[:, None]
    ends, stops = (each.cumsum().reshape(each.shape) for each in (sizes, counts))
    strings = Strings(
        symbols=arrow.empty(int(ends[-1, -1]) + LANES, texts.values.dtype),
        rows=arrow.empty(int(stops[-1, -1]), np.uint32),
        groups=arrow.empty(int(stops[-1, -1]), np.uint32) if len(groups) else NO_IDS,
    )
    numbers = {piece.start: at for at, piece in enumerate(pieces_of(run, texts.rows))}

    def copy(piece: slice) -> None:
        at, width = numbers[piece.start], texts.values.itemsize
        _copy_rows(
            Ragged(texts.offsets, texts.values.view(np.uint8)), width, wanted, groups,
            piece.start, piece.stop, rows_before,
            stops[:, at] - counts[:, at], stops[:, at].copy(), ends[:, at] * width,
            strings.symbols.view(np.uint8), strings.rows, strings.groups,
        )  # fmt: skip

    in_pieces(run, "Sorting", copy, texts.rows)
    present = np.flatnonzero(totals := counts.sum(axis=1))
    return EncodedColumn(strings, make_partitions(present, totals[present]), texts.rows)


def _count(texts: Ragged, wanted: Flags, piece: slice) -> Longs:
    """Count some rows by length, up to the longest."""
    offsets = texts.offsets[piece.start : piece.stop + 1]
    counts = np.zeros(min(offsets[-1] - offsets[0], LONGEST) + 1, np.int64)
    return counts[: _count_lengths(offsets, wanted[piece], counts) + 1]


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
    cursors: Longs,
    stops: Longs,
    ends: Longs,
    symbols: Bytes,
    rows: Ids,
    sorted_groups: Ids,
) -> None:
    """Copy the wanted rows from `first` to `stop`, whose symbols have `width` bytes each.

    By length, theirs are the positions from `cursors` up to `stops`, and the bytes up to `ends`.
    """
    for row in range(first, stop):
        if not wanted[row]:
            continue
        length = texts.offsets[row + 1] - texts.offsets[row]
        position, source, size = cursors[length], texts.offsets[row] * width, length * width
        cursors[length], rows[position] = position + 1, rows_before + row
        if len(groups):
            sorted_groups[position] = groups[row]
        target = ends[length] - (stops[length] - position) * size
        if target + size + LANES <= ends[length]:
            copy_string(texts.values, source, symbols, target, size)
        else:  # A whole vector would run into what is another length's, or another thread's.
            for at in range(size):
                symbols[target + at] = texts.values[source + at]
