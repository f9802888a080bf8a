"""Chunks of text that hold only whole records, and how a format tells where its records are."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from longtail.errors import TooLargeError
from longtail.kernels.arrays import Bytes
from longtail.kernels.bits import popcount
from longtail.kernels.byte_masks import equal_mask
from longtail.kernels.jit import helper, kernel

#: How far a search for the start of a record looks at once, and so the longest quoted cell.
WINDOW = 1 << 20
#: Enough to find the next line end in, as a rule.
LINE_WINDOW = 1 << 12
LONGEST_LINE = 64 << 20
LINE_FEED, CARRIAGE_RETURN = b"\n\r"
#: A CR at the end of the bytes in view is none, since its LF may follow.
LINE_END = re.compile(rb"\r\n|\n|\r(?=[^\n])")


class LastRow(NamedTuple):
    """Where the last row of a text starts, and whether its own content shows it to be cut short."""

    start: int
    is_cut: bool


def check_line(name: str, length: int) -> None:
    """Refuse a line so long that the file can hardly be text, before it fills the memory."""
    if length > LONGEST_LINE:
        raise TooLargeError(
            f"{name} has a line of over {LONGEST_LINE >> 20} MiB. Is it a text file?"
        )


def line_start(window: Bytes) -> int | None:
    """Where the second line in these bytes starts, or None if they hold no line end."""
    found = LINE_END.search(window.data)
    return found.end() if found else None


def last_line(text: str) -> LastRow:
    """The last row of plain lines, in which nothing can show that it is cut short."""
    return LastRow(max(text.rfind("\n"), text.rfind("\r")) + 1, is_cut=False)


class Framing(NamedTuple):
    """How a text format marks off its records. By default, each line is one."""

    #: Given bytes from the middle of a file, finds where some record starts in them, if any does.
    record_start: Callable[[Bytes], int | None] = line_start
    #: Given text that starts with a whole record and has no final line end, judges its last.
    last_row: Callable[[str], LastRow] = last_line
    #: Given bytes that start with a record, and a place in them, finds where some record starts
    #: after that place, if those bytes are enough to tell. That saves looking a window ahead.
    next_start: Callable[[Bytes, int], int | None] | None = None

    def start_after(self, data: Bytes, at: int) -> int | None:
        """As `next_start`, which plain lines need not give."""
        if self.next_start:
            return self.next_start(data, at)
        found = line_start(data[at:]) if self.record_start is line_start else None
        return None if found is None else at + found


@dataclass(frozen=True)
class Chunk:
    """Whole records in UTF-8, in memory.

    `lines_before` counts the file's lines above them. It may be slow, and is called only for an
    error.
    """

    name: str
    data: Bytes
    lines_before: Callable[[], int]
    #: Whether the file's rows end with it.
    is_last: bool = field(default=False, kw_only=True)

    def place(self, offset: int) -> str:
        """The file and line of a byte of the chunk, for a message."""
        return self.line(count_line_ends(self.data[:offset]))

    def line(self, index: int) -> str:
        """The same for a line of the chunk, counted from 0."""
        return f"{self.name}, line {self.lines_before() + index + 1}"

    def chunks(self) -> Iterator["Chunk"]:
        """Yield itself, so that a chunk can stand wherever a part of a file can."""
        yield self


@kernel
def count_line_ends(data: Bytes) -> int:
    """Count LF, CR LF and CR alone, 64 bytes at a time, with a bit for each byte."""
    count = at = 0
    while at + 65 <= len(data):
        count += popcount(equal_mask(data, at, LINE_FEED))
        returns = equal_mask(data, at, CARRIAGE_RETURN)
        if returns:
            # A CR counts only if no LF follows, which is why a block needs a 65th byte.
            count += popcount(returns & ~equal_mask(data, at + 1, LINE_FEED))
        at += 64
    for rest in range(at, len(data)):
        is_paired = rest + 1 < len(data) and data[rest + 1] == LINE_FEED
        count += data[rest] == LINE_FEED or (data[rest] == CARRIAGE_RETURN and not is_paired)
    return count


@helper
def ends_line(byte: int) -> bool:
    return (byte == LINE_FEED) | (byte == CARRIAGE_RETURN)
