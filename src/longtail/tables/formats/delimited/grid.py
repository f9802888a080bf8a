"""Cutting a regular chunk of delimited text into cells, 64 bytes at a time.

A chunk is *regular* if it is UTF-8, each of its records has one cell for each column and ends in LF
or CR LF, and any quotes enclose whole cells. Then the separators and line ends outside quotes,
in order, are the ends of the cells, and only the columns that are wanted need be looked at. Quotes
are followed as in Langdale and Lemire, "Parsing Gigabytes of JSON per Second", 2019.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Bytes, Longs, Ragged
from longtail.kernels.bits import popcount, shift_right, signed
from longtail.kernels.byte_masks import BLOCK, NOT_ASCII, equal_mask, has_unusual, list_marks
from longtail.kernels.jit import helper, kernel
from longtail.kernels.simd import LANES, find_byte
from longtail.kernels.strings import Spans, as_spans, copy_string
from longtail.tables.files.chunks import CARRIAGE_RETURN, LINE_FEED, WINDOW
from longtail.tables.formats.delimited.quotes import all_lines_are_rows
from longtail.tables.values import cells
from longtail.tables.values.blanks import is_bare, trim
from longtail.tables.values.integers import NO_INTEGER, plain_integer

_QUOTE = ord('"')
#: What `_find_edges` has seen, as bits, and why it may stop.
_WIDE, _RETURNS, _QUOTES, _DOUBLED, _SEVERAL_LINES = 1, 2, 4, 8, 16
_IRREGULAR, _FULL = -1, -2
#: A quoted cell of so many blocks is near the limit, which `quotes` knows exactly.
_LONGEST_QUOTED = WINDOW // BLOCK - 2


class Grid(NamedTuple):
    """The cells of a regular chunk, row by row. Cell `i` is `data[edges[i] + 1 : edges[i + 1]]`."""

    data: Bytes
    edges: Array
    rows: int
    width: int
    seen: int

    @classmethod
    def of(cls, data: Bytes, separator: str, width: int, *, quoting: bool) -> "Grid | None":
        """Cut a chunk, or return None if it is not regular."""
        if not 0 < len(data) < 2**31 - 2 * BLOCK:
            return None
        # Room for the worst case, of nothing but separators, is taken only if it proves needed.
        for room in (len(data) // 3, len(data)):
            edges = arrow.empty(room + 2 * BLOCK, np.int32)
            rows, seen = _find_edges(
                data, ord(separator), quoting, width, np.zeros(BLOCK, np.uint8), edges
            )
            if seen != _FULL:
                break
        if seen == _IRREGULAR or (seen & _WIDE and not cells.is_text(data)):
            return None
        grid = cls(data, edges, rows, width, seen)
        return None if seen & _SEVERAL_LINES and _may_swallow(grid, ord(separator)) else grid

    @property
    def is_ascii(self) -> bool:
        return not self.seen & _WIDE

    def column(self, at: int, *, may_be_integers: bool = False) -> pa.Array:
        """A column's trimmed cells: as int64 if they may be and all are plain, or else as text."""
        if may_be_integers:
            values = arrow.empty(self.rows, np.int64)
            if _parse_integers(self, at, values):
                return arrow.column(values)
        return arrow.from_bytes(self._texts(at), cells.TEXT)

    def spans(self, at: int) -> Spans:
        """A column's trimmed cells that are not empty. Only doubled quotes make it copy them."""
        if self.seen & _DOUBLED:
            texts = self._texts(at)
            return as_spans(texts).select(texts.lengths > 0)
        starts, ends = arrow.empty(2 * self.rows, np.int64).reshape(2, -1)
        found = _find_bounds(self, at, starts, ends)
        return Spans(self.data, starts[:found], ends[:found])

    def _texts(self, at: int) -> Ragged:
        offsets = arrow.empty(self.rows + 1, np.int64)
        text = arrow.empty(_untrimmed_size(self, at) + LANES, np.uint8)
        _copy_cells(self, at, offsets, text)
        return Ragged(offsets, text[: offsets[-1]])


@helper
def _prefix_xor(bits: int) -> int:
    """Each bit becomes the parity of those up to it: set from an opening quote until its close."""
    for step in range(6):
        bits ^= bits << (1 << step)
    return bits


@kernel
def _find_edges(
    data: Bytes, separator: int, quoting: bool, width: int, tail: Bytes, edges: Array
) -> tuple[int, int]:
    """Fill in the edges. Return the number of rows, and what was seen or why it stopped.

    The last block is copied to the zeros of `tail`. A rule about neighbouring bytes is a shift of
    a block's marks, into which the block before carries a bit.
    """
    whole, rest = len(data) // BLOCK, len(data) % BLOCK
    for at in range(rest):
        tail[at] = data[whole * BLOCK + at]
    if data[len(data) - 1] != LINE_FEED:
        tail[rest] = LINE_FEED
    quote = _QUOTE if quoting else NOT_ASCII
    edges[0], count = -1, 1
    lines = seen = quoted_blocks = 0
    # Whether the byte before a block is inside quotes (as all bits), a CR, or a closing quote.
    was_inside = was_return = was_closing = 0
    ends = -1  # As if a line had just ended.
    for word in range(whole + 1):
        block, at = (data, word * BLOCK) if word < whole else (tail, 0)
        was_end = shift_right(ends, 63)
        feeds = equal_mask(block, at, LINE_FEED)
        ends = feeds | equal_mask(block, at, separator)
        if has_unusual(block, at, CARRIAGE_RETURN, quote) | was_inside | was_return | was_closing:
            returns = equal_mask(block, at, CARRIAGE_RETURN)
            wrong = ((returns << 1) | was_return) & ~feeds
            was_return = shift_right(returns, 63)
            seen |= _WIDE * has_unusual(block, at, NOT_ASCII, NOT_ASCII) | _RETURNS * (returns != 0)
            quotes = equal_mask(block, at, _QUOTE) if quoting else 0
            if quotes | was_inside | was_closing:
                inside = _prefix_xor(quotes) ^ was_inside
                ends &= ~inside
                opening, closing = quotes & inside, quotes & ~inside
                after_closing = (closing << 1) | was_closing
                wrong |= opening & ~((ends << 1) | was_end | after_closing)
                wrong |= after_closing & ~(ends | returns | opening)
                seen |= _SEVERAL_LINES * (feeds & inside != 0)
                feeds &= ~inside
                quoted_blocks = 0 if ends else quoted_blocks + 1
                wrong |= quoted_blocks >= _LONGEST_QUOTED
                seen |= _QUOTES | _DOUBLED * (opening & after_closing != 0)
                was_inside, was_closing = inside >> 63, shift_right(closing, 63)
            if wrong:
                return 0, _IRREGULAR
        if count + BLOCK > len(edges):
            return 0, _FULL
        count = list_marks(ends, word * BLOCK, edges, count)
        lines += popcount(feeds)
    is_regular = (
        not was_inside and count - 1 == lines * width and _are_lines(data, edges, lines, width)
    )
    return lines, seen if is_regular else _IRREGULAR


@helper
def _are_lines(data: Bytes, edges: Array, rows: int, width: int) -> bool:
    """Whether each row ends where a line does, and none is an empty line.

    There are as many line ends as rows, so if each row ends at one, none has another inside it.
    """
    wrong = 0
    for row in range(1, rows):  # The last row ends at the last edge, which is a line's end.
        wrong |= data[edges[row * width]] ^ LINE_FEED
    if width == 1:
        for row in range(rows):
            start, end = edges[row] + 1, edges[row + 1]
            wrong |= start == end or (start + 1 == end and data[start] == CARRIAGE_RETURN)
    return wrong == 0


@kernel
def _may_swallow(grid: Grid, separator: int) -> bool:
    """Whether a row has several lines, each of which looks like a row of its own."""
    for row in range(grid.rows):
        start, end = grid.edges[row * grid.width] + 1, signed(grid.edges[(row + 1) * grid.width])
        end -= start < end and grid.data[end - 1] == CARRIAGE_RETURN
        has_several = find_byte(grid.data, start, end, LINE_FEED, LINE_FEED) < end
        if has_several and all_lines_are_rows(grid.data[start:end], separator, grid.width):
            return True
    return False


@helper
def _unquoted(grid: Grid, row: int, column: int) -> tuple[int, int, bool]:
    """A cell's bounds without a line's CR and without its quotes, and whether it had quotes."""
    at = row * grid.width + column
    start, end, is_quoted = signed(grid.edges[at]) + 1, signed(grid.edges[at + 1]), False
    if grid.seen & (_RETURNS | _QUOTES) and start < end:
        end -= grid.data[end - 1] == CARRIAGE_RETURN
        is_quoted = (grid.seen & _QUOTES != 0) & (grid.data[start] == _QUOTE)
    return start + is_quoted, end - is_quoted, is_quoted


@helper
def _trimmed(data: Bytes, start: int, end: int) -> tuple[int, int]:
    if start < end and not is_bare(data, start, end):
        return trim(data, start, end)
    return start, end


@kernel
def _find_bounds(grid: Grid, column: int, starts: Longs, ends: Longs) -> int:
    """Fill in the bounds of a column's cells that are not empty, and return their number."""
    found = 0
    for row in range(grid.rows):
        start, end, _ = _unquoted(grid, row, column)
        starts[found], ends[found] = start, end = _trimmed(grid.data, start, end)
        found += start < end
    return found


@kernel
def _untrimmed_size(grid: Grid, column: int) -> int:
    size = 0
    for at in range(column, grid.rows * grid.width, grid.width):
        size += grid.edges[at + 1] - grid.edges[at] - 1
    return size


@kernel
def _copy_cells(grid: Grid, column: int, offsets: Longs, text: Bytes) -> None:
    """Copy a column's cells end to end, with one quote for each two in a quoted cell."""
    data = grid.data
    size = offsets[0] = 0
    for row in range(grid.rows):
        start, end, is_quoted = _unquoted(grid, row, column)
        start, end = _trimmed(data, start, end)
        if grid.seen & _DOUBLED and is_quoted:
            while start < end:
                text[size] = data[start]
                size, start = size + 1, start + 1 + (data[start] == _QUOTE)
        else:
            copy_string(data, start, text, size, end - start)
            size += end - start
        offsets[row + 1] = size


@kernel
def _parse_integers(grid: Grid, column: int, values: Longs) -> bool:
    """Fill in a column's integers, and return False at the first cell that is not plainly one."""
    for row in range(grid.rows):
        start, end, _ = _unquoted(grid, row, column)
        values[row] = value = plain_integer(grid.data, start, end)
        if value == NO_INTEGER:
            return False
    return True
