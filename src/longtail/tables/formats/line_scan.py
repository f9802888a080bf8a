"""Finding the lines of a chunk, trimmed and checked, without copying them.

Both CR and LF end a line. Blank lines are dropped, so the two together end just one.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrays import Bytes, Flags, Longs
from longtail.kernels.bits import popcount, signed
from longtail.kernels.byte_masks import AT_ONCE, NOT_ASCII, equal_mask, has_unusual, list_marks
from longtail.kernels.jit import kernel
from longtail.kernels.strings import Spans, pack
from longtail.tables.files.chunks import CARRIAGE_RETURN, LINE_FEED, Chunk, check_line
from longtail.tables.table import ENCODING_HINT
from longtail.tables.values import cells
from longtail.tables.values.blanks import is_bare, trim
from longtail.tables.values.lookalikes import unify_spans


class Lines(NamedTuple):
    """The lines of a chunk, and how many others were skipped because they are not UTF-8."""

    spans: Spans
    bad_rows: int


def find_lines(chunk: Chunk, *, skip_bad_rows: bool, unify: bool = False) -> Lines:
    """Find a chunk's lines in two passes: mark the line ends, then turn the marks into bounds.

    With `unify`, lines that have lookalikes are copied, and given one spelling.
    """
    data = chunk.data
    marks = arrow.empty(len(data) // 64 + 1, np.int64)
    ends, is_ascii = _mark_ends(data, marks)
    bounds = arrow.empty(2 * (ends + AT_ONCE), np.int64).reshape(2, -1)
    found, longest = _find_bounds(data, marks, bounds[0], bounds[1])
    check_line(chunk.name, longest)
    spans = Spans(data, bounds[0, :found], bounds[1, :found])
    if is_ascii:
        return Lines(spans, 0)
    spans, bad_rows = keep_utf8(chunk, spans, skip_bad_rows=skip_bad_rows)
    return Lines(unify_spans(spans) if unify else spans, bad_rows)


def keep_utf8(chunk: Chunk, spans: Spans, *, skip_bad_rows: bool) -> Lines:
    """Stop at the first of a chunk's records that is not UTF-8, or else leave all such out."""
    if cells.is_text(chunk.data):
        return Lines(spans, 0)
    broken: Flags = cells.not_utf8(arrow.from_bytes(pack(spans), pa.large_binary()))
    if not skip_bad_rows:
        place = chunk.place(spans.starts[broken.argmax()])
        raise InputError(
            f"{place}: the text is not UTF-8. {ENCODING_HINT} Or pass --skip-bad-rows."
        )
    return Lines(spans.select(~broken), int(broken.sum()))


@kernel
def _mark_ends(data: Bytes, marks: Longs) -> tuple[int, bool]:
    """Set a bit for each line's end. Return their number, and whether all bytes are ASCII.

    `marks` has `len(data) // 64 + 1` words. Bit `at % 64` of word `at // 64` stands for byte `at`.
    """
    whole, ends, high = len(data) >> 6, 0, 0
    for word in range(whole):
        at = word << 6
        found = equal_mask(data, at, LINE_FEED)
        if has_unusual(data, at, CARRIAGE_RETURN, CARRIAGE_RETURN):
            found |= equal_mask(data, at, CARRIAGE_RETURN)
            high |= has_unusual(data, at, NOT_ASCII, NOT_ASCII)
        marks[word] = found
        ends += popcount(found)
    # The end of the data ends a line too.
    last = 1 << (len(data) & 63)
    for at in range(whole << 6, len(data)):
        last |= signed((data[at] == LINE_FEED) | (data[at] == CARRIAGE_RETURN)) << (at & 63)
        high |= data[at] >> 7
    marks[whole] = last
    return ends + popcount(last), high == 0


@kernel
def _find_bounds(data: Bytes, marks: Longs, starts: Longs, ends: Longs) -> tuple[int, int]:
    """Fill in the trimmed bounds of the lines that are not blank.

    `starts` and `ends` have room for every mark and `AT_ONCE` more. Each mark's place is put in
    `ends`, and they are compacted there. Returns the number of lines, and the longest's length.
    """
    lines = found = start = longest = 0
    for word in range(len(marks)):
        lines = list_marks(marks[word], word << 6, ends, lines)
    for line in range(lines):
        first, last = start, ends[line]
        start, longest = last + 1, max(longest, last - first)
        if first < last:
            if not is_bare(data, first, last):
                first, last = trim(data, first, last)
            starts[found], ends[found] = first, last
            found += first < last
    return found, longest
