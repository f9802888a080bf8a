"""A pipe that may never end, whose records are handed on as soon as they have arrived."""

import codecs
import select
import sys
from collections.abc import Iterator
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import cast

import numpy as np

from longtail.tables.files.archives import Readable
from longtail.tables.files.chunks import WINDOW, Chunk, Framing, check_line, count_line_ends
from longtail.tables.files.last_row import drop_cut_row
from longtail.tables.files.locations import explain_read_errors
from longtail.tables.files.pipes import widen
from longtail.tables.files.textfile import COMPRESSIONS, TextFile, is_redirected
from longtail.tables.options import ReadOptions


def is_live(path: Readable) -> bool:
    """Whether a path is a pipe of plain text, or standard input that is no file."""
    if str(path) == "-":
        return not is_redirected()
    return isinstance(path, Path) and not (path.is_file() or path.suffix.lower() in COMPRESSIONS)


class LiveText(TextFile):
    """A text that is read as it arrives. Its `head` is the first whole lines, however few.

    Args:
        stream: The bytes, of which `read1` waits only if none have arrived.
    """

    def __init__(self, name: str, stream: BufferedIOBase, options: ReadOptions) -> None:
        self.name, self.is_pipe, self.size, self.start = name, True, None, 0
        self._stream, self._options = stream, options
        self._decoder: codecs.IncrementalDecoder | None = None
        self._waiting, self._has_ended, self._is_after_return = b"", False, False
        first = self._read_bytes()
        self._heed_mark(first)
        if not self._options.is_utf8:
            self._decoder = codecs.getincrementaldecoder(self._options.encoding)()
        self._waiting = self._as_utf8(first).removeprefix(codecs.BOM_UTF8)
        while not (self._has_ended or self._shows_layout()):
            self._wait()
        self.head = self._waiting if self._has_ended else self._waiting[: self._lines_end()]

    @classmethod
    def open(cls, path: Readable, options: ReadOptions) -> "LiveText":
        """Open a pipe, or `-` for standard input, and wait for its first rows."""
        name = "standard input" if str(path) == "-" else str(path)
        with explain_read_errors(name):
            stream = sys.stdin.buffer if str(path) == "-" else Path(str(path)).open("rb")  # noqa: SIM115
        widen(stream)  # So that a fast writer's rows come in large batches.
        return cls(name, cast(BufferedIOBase, stream), options)

    def parts(self, skip: int, size: int, framing: Framing, *, alone: bool) -> Iterator[Chunk]:
        """Yield the whole records that have arrived, each time that there are any."""
        lines = count_line_ends(np.frombuffer(bytearray(self._waiting[:skip]), np.uint8))
        self._waiting = self._waiting[skip:]
        while True:
            end = len(self._waiting) if self._has_ended else self._records_end(framing)
            data = np.frombuffer(bytearray(self._waiting[:end]), np.uint8)
            self._waiting = self._waiting[end:]
            if self._has_ended:
                data = drop_cut_row(self.name, data, framing)
            ends = count_line_ends(data)
            if len(data):
                yield Chunk(self.name, data, partial(int, lines), is_last=self._has_ended)
            if self._has_ended:
                return
            lines += ends
            self._wait()

    def _shows_layout(self) -> bool:
        """Whether a first row has arrived, with the header above it if there may be one."""
        lines = self._waiting[: self._lines_end()].splitlines()
        rows = [each for each in map(bytes.strip, lines) if each and each[:1] not in b"#%"]
        is_headless = self._options.header is False or (rows and rows[0].startswith(b"{"))
        return len(rows) > (not is_headless) or len(self._waiting) > WINDOW

    def _lines_end(self) -> int:
        return max(self._waiting.rfind(b"\n"), self._waiting.rfind(b"\r")) + 1

    def _records_end(self, framing: Framing) -> int:
        """Where the whole records end. A line end between quotes ends none."""
        end = self._lines_end()
        if self._waiting.count(b'"', 0, end) % 2 == 0:
            return end
        text = self._waiting[:end].decode(errors="surrogateescape")
        return len(text[: framing.last_row(text).start].encode(errors="surrogateescape"))

    def _wait(self) -> None:
        """Wait for more text."""
        check_line(self.name, len(self._waiting))
        # A CR was taken for a line's end at once, so an LF that follows it is not another.
        is_paired = self._is_after_return and not self._waiting
        text = self._as_utf8(self._read_bytes())
        self._waiting += text.removeprefix(b"\n") if is_paired else text

    def _as_utf8(self, data: bytes) -> bytes:
        with explain_read_errors(self.name):
            data = self._decoder.decode(data, final=not data).encode() if self._decoder else data
        self._is_after_return = data.endswith(b"\r")
        return data

    def _read_bytes(self) -> bytes:
        """Wait for some bytes, and take all others that are ready, up to about a MiB."""
        with explain_read_errors(self.name):
            # Wait in short spells. A Ctrl-C that came just before a long one would not end it.
            while self._is_ready(within=0.1) is False:
                pass
            data = more = self._stream.read1(WINDOW)
            while more and len(data) < WINDOW and self._is_ready(within=0):
                data += (more := self._stream.read1(WINDOW))
        self._has_ended = not data
        return data

    def _is_ready(self, *, within: float) -> bool | None:
        """Whether bytes come within so many seconds. None if the system cannot be asked."""
        try:
            return bool(select.select([self._stream], [], [], within)[0])
        except (OSError, ValueError):
            return None
