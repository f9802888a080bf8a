"""Opening CSV and TSV. Every cell is text, and only the separator and the header are guessed."""

import itertools
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from longtail.tables.files.chunks import WINDOW, Chunk, count_line_ends
from longtail.tables.files.textfile import TextFile
from longtail.tables.formats.delimited.parser import RowParser, text_schema
from longtail.tables.formats.delimited.sample import Sample
from longtail.tables.formats.delimited.sections import find_section
from longtail.tables.formats.first_row import numbered, refuse_data_as_header
from longtail.tables.formats.header import fill_names, find_text_header, lines_of
from longtail.tables.formats.request import OpenRequest
from longtail.tables.formats.text import TextPiece, TextTable
from longtail.tables.table import EmptyTableError, Piece


def open_csv(file: TextFile, request: OpenRequest, *, usual: str = ",") -> TextTable:
    """Open delimited text. The `usual` separator wins if several fit as well."""
    options, head = request.options, file.head_text()
    section = find_section(file.name, head, request.expected, is_whole=len(file.head) < WINDOW)
    above, text = head[: section.start], head[section.start : section.stop]
    header = find_text_header(text, options, usual, request.expected)
    if header is None:
        raise EmptyTableError(file.name)
    top = list(itertools.islice(lines_of(text), header.line))
    names = numbered(header.width) if options.header is False else header.rows[0]
    schema = text_schema(file.name, fill_names(names))
    if options.header is None:
        refuse_data_as_header(file.name, header.rows, request.expected)
    if options.header is not False and (above or any(line.strip() for line in top[:-1])):
        line = len(above.splitlines()) + header.line
        logging.getLogger("longtail").info(f"{file.name}: the header is line {line}.")
    rows = text[sum(map(len, top)) :]
    quoting = options.quoting
    if quoting is None:
        # Tab-separated logs do not quote. A file that does shows it in its header or its name.
        first = rows if options.header is False else top[-1]
        quoting = header.separator != "\t" or ".csv" in file.name.lower() or first.startswith('"')
    sample = Sample.of(rows, tuple(schema.names), header.separator, quoting=quoting)
    sample, totals_size = sample.without_leading_totals()
    parser = RowParser(sample, options, totals_above=int(totals_size > 0))
    skip = len(_encoded(above + "".join(top))) + totals_size
    if section.stop is None:
        return TextTable(file, schema, parser, parser.framing, skip)
    text_to_end = _encoded(head[: section.stop])
    return _InnerTable(file, schema, parser, parser.framing, skip, text_to_end)


def open_tsv(file: TextFile, request: OpenRequest) -> TextTable:
    return open_csv(file, request, usual="\t")


@dataclass(eq=False)
class _InnerTable(TextTable):
    """A table that has others below it. Such files are small, so it is kept in memory."""

    #: The file's text as far as the table's end.
    text: bytes = b""

    def pieces(self, size: int, *, alone: bool) -> Iterable[Piece]:
        data = np.frombuffer(bytearray(self.text), np.uint8)
        lines_before = partial(count_line_ends, data[: self.skip])
        chunk = Chunk(self.name, data[self.skip :], lines_before, is_last=True)
        return [TextPiece(chunk, self.parse)]

    def first_piece(self, size: int) -> Piece | None:
        return next(iter(self.pieces(size, alone=True)))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
