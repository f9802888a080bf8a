"""Text tables as programs write them: with comment lines, runs of blanks, or no header.

A kernel tidies each chunk, keeping its lines where they are, and the CSV parser does the rest.
"""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrays import Bytes
from longtail.kernels.jit import kernel
from longtail.tables.files.chunks import CARRIAGE_RETURN, LINE_FEED, Chunk, Framing
from longtail.tables.files.textfile import TextFile
from longtail.tables.formats.delimited.parser import RowParser, text_schema
from longtail.tables.formats.delimited.sample import Sample
from longtail.tables.formats.request import FieldLayout
from longtail.tables.formats.text import CellParser, TextTable
from longtail.tables.options import ReadOptions
from longtail.tables.table import Batch

#: As a separator, this is any run of spaces and tabs.
BLANKS = " "
COMMENT_MARKS = ("#", "%")
_HASH, _PERCENT, _SPACE, _TAB, _QUOTE, _BRACE = b'#% \t"{'


def open_fields(file: TextFile, options: ReadOptions, layout: FieldLayout) -> TextTable:
    """Open a text whose layout the caller has worked out."""
    schema, at_blanks = text_schema(file.name, layout.names), layout.separator == BLANKS
    separator = "\t" if at_blanks else layout.separator
    rows = file.head[file.start + layout.start :].decode(errors="surrogateescape")
    sample = Sample.of(rows, tuple(layout.names), separator, quoting=layout.quoting)
    if at_blanks:
        lines = ("\t".join(line.split()) for line in sample.text.splitlines())
        sample = replace(sample, text="\n".join(lines))
    parser = RowParser(sample, options)
    if layout.comments or at_blanks:
        return TextTable(file, schema, _TidyingParser(parser, at_blanks), Framing(), layout.start)
    return TextTable(file, schema, parser, parser.framing, layout.start)


@dataclass(frozen=True)
class _TidyingParser(CellParser):
    """Removes comments, and perhaps turns blanks into tabs, before the CSV parser reads."""

    parser: RowParser
    at_blanks: bool

    def __call__(
        self, chunk: Chunk, columns: Sequence[str], integers: Collection[str] = ()
    ) -> Batch:
        tidy = arrow.empty(len(chunk.data) + 1, np.uint8)
        length, doubtful = _tidy(chunk.data, tidy, self.at_blanks, self.parser.quoting)
        # Only text can settle a doubt.
        batch = self.parser(
            replace(chunk, data=tidy[:length]), columns, integers if doubtful < 0 else ()
        )
        if doubtful >= 0 and _starts_with(batch, chunk.data[doubtful], self.parser.names[1:2]):
            raise InputError(
                f"{chunk.place(doubtful)}: is this a comment? Ids in this file start as it does. "
                "Save the file as CSV with a header, below which no line is a comment."
            )
        if doubtful >= 0 and _starts_with_word(batch, self.parser.names[0]):
            logging.getLogger("longtail").warning(
                f"{chunk.place(doubtful)} is taken for a comment, as is any line that starts so. "
                "If it is data, save the file as CSV with a header."
            )
        return batch


def _starts_with_word(batch: Batch, name: str) -> bool:
    """Whether a column holds more than numbers, so that `#tag` could be one of its cells."""
    if name not in batch.columns:
        return False
    return bool(arrow.as_bytes(batch.columns[name]).values.max(initial=0) > ord("9"))


def _starts_with(batch: Batch, mark: int, names: Sequence[str]) -> bool:
    """Whether any cell of these columns starts with the byte `mark`."""
    texts = (arrow.as_bytes(batch.columns[name]) for name in names if name in batch.columns)
    return any((text.values[text.offsets[:-1][text.lengths > 0]] == mark).any() for text in texts)


@kernel
def _tidy(data: Bytes, tidy: Bytes, at_blanks: bool, quoting: bool) -> tuple[int, int]:
    """Copy lines without comments and indents, and perhaps with a tab for each run of blanks.

    `tidy` has room for all of `data`. Every line end is copied, so that lines keep their numbers.
    Between blanks, a `#` after the second cell also starts a comment, and a `{` that opens the
    third keeps its blanks, as in NetworkX's `1 2 {'weight': 3}`.

    Returns the new length, and the place of a comment line that has no blank after its mark, or -1.
    """
    length = cell = 0
    doubtful = -1
    is_begun = in_gap = in_quotes = in_comment = False
    for at in range(len(data)):
        byte = data[at]
        # The usual byte comes first: all that needs care is at or below % in ASCII.
        if byte > _PERCENT and not (in_gap | in_comment):
            is_begun = True
        elif byte in (LINE_FEED, CARRIAGE_RETURN):
            is_begun = in_gap = in_quotes = in_comment = False
            cell = 0
        elif in_comment:
            continue
        elif not in_quotes and byte in (_SPACE, _TAB) and at_blanks:
            in_gap = is_begun
            continue
        elif not is_begun and byte in (_HASH, _PERCENT, _SPACE):
            in_comment = byte != _SPACE
            if in_comment and at + 1 < len(data) and data[at + 1] > _PERCENT:
                doubtful = at
            continue
        elif in_gap and byte == _HASH and cell > 0:
            in_comment = True
            continue
        else:
            if in_gap:
                tidy[length] = _TAB
                length, cell = length + 1, cell + 1
                in_quotes = cell == 2 and byte == _BRACE
            is_begun, in_gap = True, False
            in_quotes ^= quoting and byte == _QUOTE
        tidy[length] = byte
        length += 1
    return length, doubtful
