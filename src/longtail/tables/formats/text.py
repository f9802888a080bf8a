"""What all text formats share: a table that is cut at its records, and a parser of plain lines."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels.strings import Spans, as_spans, pack
from longtail.tables.files.chunks import WINDOW, Chunk, Framing, count_line_ends
from longtail.tables.files.ranges import ByteRange
from longtail.tables.files.textfile import SequentialText, TextFile
from longtail.tables.formats.line_scan import find_lines
from longtail.tables.table import LINE, Batch, EmptyTableError, Piece, RowTally, Table
from longtail.tables.values import cells
from longtail.tables.values.lookalikes import unify_lookalikes

#: Makes a batch of the named columns from a chunk of whole records.
Parser = Callable[[Chunk, Sequence[str]], Batch]


class CellParser(ABC):
    """A `Parser` that can also take cells straight from a chunk's bytes."""

    @abstractmethod
    def __call__(
        self, chunk: Chunk, columns: Sequence[str], integers: Collection[str] = ()
    ) -> Batch:
        """Make a batch. See `Split.read` for `integers`."""

    def spans(self, chunk: Chunk, column: str) -> tuple[Spans, RowTally] | None:
        """As `TextPiece.spans`, or None if the chunk must be made a batch."""
        return None


@dataclass(frozen=True)
class TextPiece:
    """A part of a text file, with the parser for it."""

    part: ByteRange | SequentialText | Chunk
    parse: Parser

    def read(
        self, columns: Sequence[str], *, size: int | None = None, integers: Collection[str] = ()
    ) -> Iterator[Batch]:
        """Yield its rows. See `Split.read` for the options."""
        parse = self.parse
        if integers and isinstance(parse, CellParser):
            parse = partial(parse, integers=integers)
        for chunk in self._chunks(size):
            yield parse(chunk, columns)

    def head(self, size: int) -> Piece | None:
        if not isinstance(self.part, ByteRange):
            return None
        return TextPiece(self.part.head(size), self.parse)

    def spans(self, column: str, size: int | None) -> Iterator[tuple[Spans, RowTally]]:
        """Yield a column's cells that are not empty, with their lookalikes unified, and the tally.

        Its parser is a `CellParser`. As far as it can, that leaves the cells where they lie.
        """
        assert isinstance(self.parse, CellParser)
        for chunk in self._chunks(size):
            if (found := self.parse.spans(chunk, column)) is None:
                batch = self.parse(chunk, [column])
                texts = arrow.as_bytes(unify_lookalikes(batch.columns[column]))
                found = as_spans(texts).select(texts.lengths > 0), batch.tally()
            yield found

    def _chunks(self, size: int | None) -> Iterator[Chunk]:
        return self.part.chunks(size) if isinstance(self.part, ByteRange) else self.part.chunks()


@dataclass(eq=False)
class TextTable(Table):
    """A text file, and the function that parses its chunks. That must be picklable."""

    file: TextFile
    schema: pa.Schema
    parse: Parser
    framing: Framing
    #: How many bytes of text stand before the rows, such as those of a header.
    skip: int = 0

    def __post_init__(self) -> None:
        self.name, self.size = self.file.name, self.file.size

    def pieces(self, size: int, *, alone: bool) -> Iterable[Piece]:
        parts = self.file.parts(self.file.start + self.skip, size, self.framing, alone=alone)
        pieces = (TextPiece(part, self.parse) for part in parts)
        return list(pieces) if isinstance(parts, list) else pieces

    def first_piece(self, size: int) -> Piece | None:
        """Of a pipe, the whole records among the bytes that were read on opening it."""
        file, start = self.file, self.file.start + self.skip
        if self.size is not None:
            return super().first_piece(size)
        if not file.is_pipe:  # Standard input that is a file, which each pass opens anew.
            return next(iter(TextTable.pieces(self, size, alone=True)), None)
        head = np.frombuffer(bytearray(file.head), np.uint8)
        if (cut := self.framing.record_start(head[start + size :])) is not None:
            data = head[start : start + size + cut]
        else:
            text = file.head[start:].decode(errors="surrogateescape")
            last = self.framing.last_row(text)
            if last.is_cut or len(head) == WINDOW:
                text = text[: last.start]
            data = head[start:][: len(text.encode(errors="surrogateescape"))]
        lines_before = partial(count_line_ends, head[:start])
        is_last = len(head) < WINDOW and start + len(data) == len(head)
        return TextPiece(Chunk(self.name, data, lines_before, is_last=is_last), self.parse)


def check_text(file: TextFile) -> None:
    """Refuse a file that is empty."""
    if not file.head[file.start :]:
        raise EmptyTableError(file.name)


@dataclass(frozen=True)
class LineParser(CellParser):
    """Makes the column `LINE` of a chunk's lines, trimmed, and without the blank ones."""

    skip_bad_rows: bool

    def __call__(
        self, chunk: Chunk, columns: Sequence[str], integers: Collection[str] = ()
    ) -> Batch:
        spans, bad_rows = find_lines(chunk, skip_bad_rows=self.skip_bad_rows)
        column = arrow.from_bytes(pack(spans), cells.TEXT)
        batch = Batch(
            {LINE: column}, lambda row: chunk.place(spans.starts[row]), self.skip_bad_rows
        )
        batch.bad_rows = bad_rows
        return batch

    def spans(self, chunk: Chunk, column: str) -> tuple[Spans, RowTally]:
        spans, bad_rows = find_lines(chunk, skip_bad_rows=self.skip_bad_rows, unify=True)
        return spans, RowTally(read=spans.rows + bad_rows, bad=bad_rows)
