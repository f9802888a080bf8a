"""A text file or stream, cut into chunks of whole records, whatever its compression or encoding."""

import codecs
import io
import os
import stat
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.kernels.arrays import Bytes
from longtail.tables.files.archives import Member, Readable
from longtail.tables.files.chunks import LINE_WINDOW, WINDOW, Chunk, Framing, count_line_ends
from longtail.tables.files.last_row import Tail, drop_cut_row, finished_part
from longtail.tables.files.locations import Remote, explain_read_errors
from longtail.tables.files.pipes import widen
from longtail.tables.files.ranges import ByteRange, whole_records
from longtail.tables.files.versions import FileVersion
from longtail.tables.options import ReadOptions

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2"}

#: How many times larger than its file a compressed text is taken to be.
_ASSUMED_COMPRESSION = 5
#: Each read at a URL is a request, and Arrow's decompressors ask for only 64 KiB at a time.
_REMOTE_BLOCK = 8 << 20
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_STANDARD_INPUT = Path("/dev/stdin")


@dataclass(frozen=True)
class SequentialText:
    """A text that can only be read from its start: compressed, in another encoding, or a pipe.

    It is read as chunks of just over `size` bytes, after the first `skip`.
    """

    file: "TextFile"
    skip: int
    size: int
    framing: Framing

    def chunks(self) -> Iterator[Chunk]:
        file = self.file
        with explain_read_errors(file.name), file.open_stream() as (head, stream):
            lines = count_line_ends(np.frombuffer(bytearray(head[: self.skip]), np.uint8))
            rest: Bytes = np.frombuffer(head[self.skip :], np.uint8)
            for data, ended in whole_records(file.name, rest, stream, self.size, self.framing):
                if ended and file.is_pipe:
                    data = drop_cut_row(file.name, data, self.framing)
                ends = count_line_ends(data)
                yield Chunk(file.name, data, partial(int, lines), is_last=ended)
                lines += ends


class TextFile:
    """A file, one in a zip, a pipe or standard input (the path `-`), with its first bytes read.

    Attributes:
        head: Its first MiB as UTF-8, from which a format learns its layout.
        size: About how many bytes of text it holds, or None if it can be read only once.
    """

    def __init__(self, path: Readable, options: ReadOptions) -> None:
        self._options, self._is_stdin = options, str(path) == "-"
        self.name = "standard input" if self._is_stdin else str(path)
        self._compression = COMPRESSIONS.get(path.suffix.lower())
        self._member = path if isinstance(path, Member) else None
        self._is_packed = bool(self._compression or self._member)
        path = path.archive if isinstance(path, Member) else path
        self._pipe: Any = None
        #: Where its finished rows stop. That is decided once, so that every pass reads the same.
        self._stop: int | None = None
        with explain_read_errors(self.name):
            if self._is_stdin and is_redirected():
                path = _STANDARD_INPUT
            self.is_pipe = str(path) == "-" or not path.is_file()
            if self.is_pipe:
                raw = sys.stdin.buffer if self._is_stdin else path.open("rb")
                if not self._is_stdin:
                    # At exit a thread may still wait in a read, and closing would wait for it.
                    weakref.finalize(self, raw.close).atexit = False
                _prepare(raw)
                if self._compression or not hasattr(raw, "peek"):
                    raw = io.BufferedReader(self._unpack(pa.PythonFile(raw, "r"), block=None))
                self._heed_mark(raw.peek(2))
                # Each of Arrow's wrappers would copy all the bytes.
                self._pipe = raw if self._options.is_utf8 else self._decode(pa.PythonFile(raw, "r"))
                self.head: bytes = self._pipe.read(WINDOW)
            else:
                self._version = FileVersion.of(self.name, path)
                self.head = self._read_head()
        #: Where the text starts.
        self.start = len(codecs.BOM_UTF8) if self.head.startswith(codecs.BOM_UTF8) else 0
        self.size: int | None = None
        if not (self.is_pipe or self._is_stdin):
            size = self._member.entry.file_size if self._member else self._version.size
            self.size = size * (_ASSUMED_COMPRESSION if self._compression else 1)

    def head_text(self) -> str:
        """The first whole lines. Bytes that are not UTF-8 become lone surrogates."""
        head = self.head[self.start :]
        if len(self.head) == WINDOW:
            head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1] or head
        return head.decode(errors="surrogateescape")

    def parts(
        self, skip: int, size: int, framing: Framing, *, alone: bool
    ) -> list[ByteRange] | list[SequentialText] | Iterator[Chunk]:
        """Cut what follows the first `skip` bytes into whole records. See `Table.pieces`."""
        if self._stop is None and not (self.is_pipe or self._is_packed):
            with explain_read_errors(self.name):
                self._version, self._stop = finished_part(
                    self._version, self._options.encoding, skip, framing
                )
        # No worker could open these again by their name.
        is_ours_alone = self.is_pipe or self._is_stdin
        if self._stop is not None and self._options.is_utf8 and not is_ours_alone:
            return ByteRange(self._version, skip, self._stop, framing).cut(size)
        whole = SequentialText(self, skip, size, framing)
        return whole.chunks() if alone or is_ours_alone else [whole]

    def shorten_head(self) -> None:
        """Keep little of what can be read again, as a source may have thousands of files."""
        if not self.is_pipe:
            self.head = self.head[:LINE_WINDOW]

    @contextmanager
    def open_stream(self) -> Iterator[tuple[bytes, Any]]:
        """Yield the text's first bytes, and a stream of the rest."""
        if self.is_pipe:
            yield self.head, self._pipe
            return
        with self._version.opened() as file:
            self._version.check(file)
            stop = self._version.size if self._stop is None else self._stop
            stream = self._decode(self._bytes(file, stop, _REMOTE_BLOCK))
            yield stream.read(WINDOW), stream

    def _read_head(self) -> bytes:
        with self._version.opened() as file:
            size = self._version.size
            head = bytes(self._bytes(file, size, WINDOW).read(WINDOW))
            self._heed_mark(head)
            if self._options.is_utf8:
                return head
            if not self._is_packed:
                # Half of a last character would stop the decoder.
                size -= len(Tail.of(file.read_at, size, self._options.encoding).rest)
            return bytes(self._decode(self._bytes(file, size, WINDOW)).read(WINDOW))

    def _heed_mark(self, first_bytes: bytes) -> None:
        """A byte-order mark is a file's own word for its encoding. Nothing is guessed."""
        if self._options.is_utf8 and first_bytes.startswith(_UTF16_MARKS):
            self._options = replace(self._options, encoding="utf-16")

    def _bytes(self, file: pa.NativeFile, stop: int, block: int) -> Any:
        """The unpacked bytes of an open file. At a URL they are fetched a `block` at a time."""
        raw = self._member.stream(file) if self._member else file.get_stream(0, stop)
        return self._unpack(raw, block if isinstance(self._version.path, Remote) else None)

    def _unpack(self, raw: pa.NativeFile, block: int | None) -> Any:
        return pa.input_stream(raw, compression=self._compression, buffer_size=block)

    def _decode(self, stream: pa.NativeFile) -> Any:
        """Turn a stream into UTF-8."""
        if self._options.is_utf8:
            return stream
        return pa.transcoding_input_stream(stream, self._options.encoding, "utf-8")


def is_redirected() -> bool:
    """Whether standard input is all of a file, as after `<`, which may change like any other."""
    try:
        is_file = sys.stdin.fileno() == 0 and stat.S_ISREG(os.fstat(0).st_mode)
    except (OSError, AttributeError):
        return False
    return is_file and sys.stdin.buffer.tell() == 0 and os.access(_STANDARD_INPUT, os.R_OK)


def _prepare(pipe: Any) -> None:
    """Widen a pipe, and make its reads wait. If they did not, a pause would look like the end."""
    with suppress(AttributeError, OSError):  # A caller may have put any stream in its place.
        widen(pipe)
        os.set_blocking(pipe.fileno(), True)
