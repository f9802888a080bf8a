"""Quoted cells in CSV: where a file may be cut, and which quotes would lose or change a row.

Arrow's parser is lenient. A quote that never closes swallows the rest of the file, and
`"red" shoes` loses its quotes. Search logs hold both, so every chunk is checked first.
"""

import re

from longtail.errors import InputError
from longtail.kernels.arrays import Bytes
from longtail.kernels.bits import lowest_bit
from longtail.kernels.byte_masks import BLOCK, equal_mask, has_byte
from longtail.kernels.jit import helper, kernel
from longtail.tables.files.chunks import LINE_WINDOW, WINDOW, Chunk, ends_line, line_start

_QUOTE, _SPACE = b'" '
_FINE, _UNCLOSED, _TRAILING, _SWALLOWING = range(4)
_AS_TEXT = "Pass --no-quoting to read quotes as text"
_PROBLEMS = {
    _UNCLOSED: f"a quote opens a cell and does not close within 1 MiB. {_AS_TEXT}, "
    "or --skip-bad-rows.",
    _TRAILING: f"a cell opens with a quote but does not end with one. {_AS_TEXT}, "
    "or --skip-bad-rows.",
    _SWALLOWING: f"a quoted cell runs over lines that look like rows of their own. {_AS_TEXT}, "
    "or --quoting if it is one cell.",
}


def record_start(separator: str, window: Bytes) -> int | None:
    """Find the start of a record in bytes that may begin inside a quoted cell.

    An odd run of quotes that follows a cell's text and ends the cell either closes a quoted cell
    or is plain text. Both ways, what follows is outside quotes. With no odd run at all in a whole
    window, no quoted cell closes in it, so none is open.
    """
    first = _odd_run(window, 0)
    return line_start(window) if first < 0 else _after_closing(separator, window, first)


def next_start(separator: str, data: Bytes, at: int) -> int | None:
    """Find the start of a record after `at`, in bytes that begin outside quotes."""
    # No cell is longer than a window, so if that has no quote, none is open at its end.
    outside, last = 0, _last_quote(data, max(at - WINDOW, 0))
    while outside <= last and outside < at:
        # The last quotes settle it, and those before them need not be looked at.
        near = max(outside, min(at, last - LINE_WINDOW))
        first = _odd_run(data, near)
        if first < 0 or (found := _after_closing(separator, data, first)) is None:
            return None
        outside = found
    if outside >= at:
        return outside
    found = line_start(data[at:])
    return None if found is None else at + found


def _after_closing(separator: str, data: Bytes, quote: int) -> int | None:
    """The end of the first record in which a cell ends in a quote, from the one at `quote` on."""
    stop = re.escape(separator.encode())
    cell = rb'(?: *"(?:[^"]|"")*+" *|[^%b\r\n]*+)' % stop
    closing = rb'[^" %b\r\n] *"(?:"")*+ *' % stop
    pattern = re.compile(closing + rb"(?:%b%b)*+(?:\r\n|\n|\r(?=[^\n]))" % (stop, cell))
    start = quote - 1
    while start > 0 and data[start] == _SPACE:
        start -= 1
    found = pattern.search(data.data, max(start, 0))
    return found.end() if found else None


def has_quotes(chunk: Chunk) -> bool:
    return _last_quote(chunk.data, 0) >= 0


def check_quotes(chunk: Chunk, separator: str, width: int, *, trusted: bool, skip: bool) -> int:
    """Refuse broken quoting, or blank the lines that have it and return their number.

    A cell that spans lines is refused as ambiguous if each of them has a row's `width`, unless the
    user said that quotes can be `trusted`.
    """
    # No record has a width of 0, so that turns the test for swallowed rows off.
    skipped, problem, at = _check(chunk.data, ord(separator), 0 if trusted else width, skip)
    if problem != _FINE:
        raise InputError(f"{chunk.place(at)}: {_PROBLEMS[problem]}")
    return skipped


@kernel
def _last_quote(data: Bytes, start: int) -> int:
    """The place of the last quote from `start` on, or -1."""
    end = len(data)
    while end - BLOCK >= start and not has_byte(data, end - BLOCK, _QUOTE):
        end -= BLOCK
    while end > start and data[end - 1] != _QUOTE:
        end -= 1
    return end - 1 if end > start else -1


@kernel
def _odd_run(data: Bytes, at: int) -> int:
    """Where the first run of an odd number of quotes starts, from `at`, or -1."""
    while at < len(data):
        if at + BLOCK <= len(data):
            quotes = equal_mask(data, at, _QUOTE)
            firsts = quotes & ~(quotes << 1)
            # Pass over a block that has only pairs, such as empty cells, and none at its very end.
            if quotes == firsts | (firsts << 1) and quotes >= 0:
                at += BLOCK
                continue
            at += lowest_bit(quotes)
        start = at
        while at < len(data) and data[at] == _QUOTE:
            at += 1
        if (at - start) & 1:
            return start
        at += 1
    return -1


@helper
def _closing_quote(data: Bytes, opening: int) -> tuple[int, bool]:
    """Where a quoted cell closes, or -1, and whether it holds a line end."""
    at, stop, spans_lines = opening + 1, min(len(data), opening + WINDOW), False
    while at < stop:
        if data[at] == _QUOTE:
            if at + 1 == len(data) or data[at + 1] != _QUOTE:
                return at, spans_lines
            at += 1
        spans_lines |= ends_line(data[at])
        at += 1
    return -1, spans_lines


@helper
def all_lines_are_rows(record: Bytes, separator: int, width: int) -> bool:
    """Whether each line of a record has `width` cells, if quotes are taken for text."""
    cells, length = 1, 0
    for byte in record:
        if ends_line(byte):
            if length and cells != width:
                return False
            cells, length = 1, 0
        else:
            cells += byte == separator
            length += 1
    return cells == width


@helper
def _check_record(data: Bytes, start: int, separator: int) -> tuple[int, int, bool]:
    """Return a record's problem, its end, and whether it spans lines.

    Blanks before an opening quote move inside it, so that the parser sees a quoted cell.
    """
    at, spans_lines = start, False
    while at < len(data) and not ends_line(data[at]):
        cell = at
        while at < len(data) and data[at] == _SPACE and separator != _SPACE:
            at += 1
        if at < len(data) and data[at] == _QUOTE:
            closing, spans = _closing_quote(data, at)
            if closing < 0:
                return _UNCLOSED, at, False
            data[at], data[cell] = _SPACE, _QUOTE  # In this order, as they may be one byte.
            spans_lines |= spans
            at = closing + 1
            while at < len(data) and data[at] == _SPACE and separator != _SPACE:
                at += 1
            if at < len(data) and data[at] != separator and not ends_line(data[at]):
                return _TRAILING, cell, False
        while at < len(data) and data[at] != separator and not ends_line(data[at]):
            at += 1
        at += (at < len(data)) and (data[at] == separator)
    return _FINE, at, spans_lines


@kernel
def _check(data: Bytes, separator: int, width: int, skip: bool) -> tuple[int, int, int]:
    """Check each record's quotes. With `skip`, overwrite a broken one's first line with blanks.

    `data` starts at a record, and is changed in place with its line ends left where they are.
    Returns the number of lines blanked, then the problem that stopped the check and its position.
    """
    start = skipped = 0
    while start < len(data):
        problem, end, spans_lines = _check_record(data, start, separator)
        if problem != _FINE:
            if not skip:
                return skipped, problem, end
            end = start
            while end < len(data) and not ends_line(data[end]):
                data[end] = _SPACE
                end += 1
            skipped += 1
        elif spans_lines and all_lines_are_rows(data[start:end], separator, width):
            return skipped, _SWALLOWING, start
        start = end + 1
    return skipped, _FINE, 0
