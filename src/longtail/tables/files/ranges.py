"""Cutting bytes at the starts of records: a file into ranges, and a stream into chunks."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels.arrays import Bytes
from longtail.tables.files.chunks import (
    LINE_WINDOW,
    LONGEST_LINE,
    WINDOW,
    Chunk,
    Framing,
    check_line,
    count_line_ends,
    line_start,
)
from longtail.tables.files.locations import Remote, explain_read_errors
from longtail.tables.files.versions import FileVersion

#: A file's last bytes are not cut apart, so that one task sees all its rows of totals.
_FOOTER = 1 << 10
_NO_BYTES = np.empty(0, np.uint8)


@dataclass(frozen=True)
class ByteRange:
    """Whole records of a file that is uncompressed UTF-8, which any task can read by itself."""

    file: FileVersion
    start: int
    stop: int
    framing: Framing
    is_last: bool = True

    def cut(self, size: int, *, most: int | None = None) -> list["ByteRange"]:
        """Cut into parts of just over `size` bytes, or into only the first few of those."""
        cuts, searched = [self.start], self.start + size
        window = LINE_WINDOW if self.framing.record_start is line_start else WINDOW
        name = self.file.name
        with explain_read_errors(name), self.file.opened() as file:
            while searched < self.stop and len(cuts) - 1 != most:
                end = min(searched + window, self.file.size)
                if (cut := self.framing.record_start(_read(file, searched, end))) is None:
                    searched += window - 1  # The windows overlap, to see a CR with its LF.
                    check_line(name, searched - cuts[-1] - size)
                elif searched + cut > self.stop - _FOOTER:
                    break
                else:
                    cuts.append(searched + cut)
                    searched = cuts[-1] + size
        bounds = list(itertools.pairwise([*cuts, self.stop]))[:most]
        return [
            replace(self, start=start, stop=stop, is_last=self.is_last and stop == self.stop)
            for start, stop in bounds
            if start < stop
        ]

    def head(self, size: int) -> "ByteRange":
        """Its first records, of just over `size` bytes."""
        stop = self.start + size + LINE_WINDOW
        if stop + _FOOTER < self.stop:
            cut = self.framing.start_after(self._bytes(self.start, stop), size)
            if cut is not None:
                return replace(self, stop=self.start + cut, is_last=False)
        return self.cut(size, most=1)[0]

    def chunks(self, size: int | None = None) -> Iterator[Chunk]:
        """Yield it whole, or as chunks of just over `size` bytes."""
        name, start = self.file.name, self.start
        # At a URL, each read would be a request.
        if size is None or self.stop - start < 2 * size or isinstance(self.file.path, Remote):
            data = self._bytes(start, self.stop)
            yield Chunk(name, data, partial(self._lines_before, start), is_last=self.is_last)
            return
        with explain_read_errors(name), self.file.opened() as file:
            stream = file.get_stream(start, self.stop - start)
            for data, ended in whole_records(name, _NO_BYTES, stream, size, self.framing):
                if ended:  # Before a row that a shrinking file has cut is blamed.
                    self.file.check(file)
                lines = partial(self._lines_before, start)
                yield Chunk(name, data, lines, is_last=self.is_last and ended)
                start += len(data)

    def _lines_before(self, stop: int) -> int:
        # Each block has a byte of the one before, so that a CR and its LF are seen together.
        blocks = (
            self._bytes(max(at - 1, 0), min(at + LONGEST_LINE, stop))
            for at in range(0, stop, LONGEST_LINE)
        )
        return sum(
            count_line_ends(block) - (count_line_ends(block[:1]) if number else 0)
            for number, block in enumerate(blocks)
        )

    def _bytes(self, start: int, stop: int) -> Bytes:
        with explain_read_errors(self.file.name), self.file.opened() as file:
            return _read(file, start, stop)


def whole_records(
    name: str, rest: Bytes, stream: Any, size: int, framing: Framing
) -> Iterator[tuple[Bytes, bool]]:
    """Yield `rest` and then a stream as whole records, just over `size` bytes at a time.

    With each part comes whether it is the last.
    """
    while True:
        data, ended = _top_up(rest, stream, size + LINE_WINDOW + _FOOTER)
        cut, searched = framing.start_after(data[:-_FOOTER], size), size
        while cut is None and not ended:  # Look a whole window ahead, until a record starts.
            check_line(name, searched - size)
            data, ended = _top_up(data, stream, searched + WINDOW + _FOOTER)
            if (found := framing.record_start(data[searched:][:WINDOW])) is not None:
                cut = searched + found
            searched += WINDOW
        if ended:
            yield data, True
            return
        data, rest = data[:cut], data[cut:]
        yield data, False


def _read(file: pa.NativeFile, start: int, stop: int) -> Bytes:
    file.seek(start)
    return _top_up(_NO_BYTES, file, stop - start)[0]


def _top_up(data: Bytes, stream: Any, size: int) -> tuple[Bytes, bool]:
    """Extend `data` from the stream to `size` bytes, and say whether the stream ended first."""
    if len(data) >= size and data.flags.writeable:
        return data, False
    longer = arrow.empty(max(size, len(data)), np.uint8)
    filled = len(data)
    longer[:filled] = data
    while filled < size and (count := stream.readinto(longer[filled:])):
        filled += count
    return longer[:filled], filled < size
