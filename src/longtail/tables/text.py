"""Pieces of a text file, and the simplest text table: one column of plain lines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrays import Bytes, Longs, Ragged
from longtail.kernels.jit import kernel
from longtail.tables import cells
from longtail.tables.options import Reading
from longtail.tables.table import LINE, Batch, EmptyTableError, Piece
from longtail.tables.textfile import (
    CARRIAGE_RETURN,
    ENCODING_HINT,
    LINE_FEED,
    Chunk,
    Range,
    TextFile,
    Whole,
    count_line_ends,
    line_start,
)

Parser = Callable[[Chunk, Sequence[str]], Batch]


@dataclass(frozen=True)
class TextPiece:
    part: Range | Whole | Chunk
    parse: Parser

    def read(self, columns: Sequence[str]) -> Iterator[Batch]:
        for chunk in self.part.chunks():
            yield self.parse(chunk, columns)


def text_pieces(parts: Iterable[Range | Whole | Chunk], parse: Parser) -> Iterable[Piece]:
    pieces = (TextPiece(part, parse) for part in parts)
    return list(pieces) if isinstance(parts, list) else pieces


class LinesTable:
    def __init__(self, file: TextFile, reading: Reading) -> None:
        if not file.head[file.start :]:
            raise EmptyTableError(file.name)
        if b"\0" in file.head[:4]:
            raise InputError(f"{file.name} is not UTF-8 text. {ENCODING_HINT}")
        self.name, self.size, self.file = file.name, file.size, file
        self.schema = pa.schema([(LINE, cells.TEXT)])
        self.parse: Parser = LineParser(reading.skip_bad_rows)

    def pieces(self, size: int, alone: bool) -> Iterable[Piece]:
        return text_pieces(self.file.parts(self.file.start, size, line_start, alone), self.parse)


@dataclass(frozen=True)
class LineParser:
    skip_bad_rows: bool

    def __call__(self, chunk: Chunk, columns: Sequence[str]) -> Batch:
        """Read the lines that are not blank."""
        offsets = np.empty(count_line_ends(chunk.data) + 2, np.int64)
        lines = Ragged(offsets[: _find_lines(chunk.data, offsets) + 1], chunk.data)
        column = arrow.from_bytes(lines, pa.large_binary())
        batch = Batch({LINE: column}, chunk.line, self.skip_bad_rows)
        cells.decode(batch)
        batch.keep(cells.present(batch.columns[LINE]))
        return batch


@kernel
def _find_lines(data: Bytes, offsets: Longs) -> int:
    """Fill the offsets of the lines, each with its line end, and return their number."""
    offsets[0] = 0
    lines = 1
    for at in range(len(data) - 1):
        lone_return = (data[at] == CARRIAGE_RETURN) & (data[at + 1] != LINE_FEED)
        offsets[lines] = at + 1
        lines += (data[at] == LINE_FEED) | lone_return
    offsets[lines] = len(data)
    return lines
