"""Parsing chunks of delimited text into columns of text.

`grid` cuts the chunks that are regular. Arrow's CSV reader takes the rest, and finds the faults.
"""

import codecs
import csv
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, cast

import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.kernels.arrays import Bytes
from longtail.kernels.strings import Spans
from longtail.tables.files.chunks import Chunk, Framing, line_start
from longtail.tables.formats.delimited import quotes
from longtail.tables.formats.delimited.grid import Grid
from longtail.tables.formats.delimited.last_record import LastRecordFinder
from longtail.tables.formats.delimited.sample import Sample
from longtail.tables.formats.header import slow_reader
from longtail.tables.formats.text import CellParser
from longtail.tables.options import ReadOptions
from longtail.tables.table import ENCODING_HINT, SKIP_HINT, Batch, RowTally
from longtail.tables.values import cells
from longtail.tables.values.lookalikes import unify_spans

if TYPE_CHECKING:
    from pyarrow.csv import InvalidRow

#: A stand-in for bytes that are not UTF-8, and the error handler that puts it in. Unicode keeps
#: this character out of texts, for a program's own use.
_NOT_TEXT, _MARKING = "\uffff", "longtail-marking"
codecs.register_error(_MARKING, lambda error: (_NOT_TEXT, cast(UnicodeDecodeError, error).end))


def text_schema(file: str, names: Sequence[str]) -> pa.Schema:
    """Columns of text with these names. A header that is not UTF-8 is refused."""
    header = "".join(names)
    if "\0" in header or header.encode(errors="ignore").decode() != header:
        raise InputError(f"{file} is not UTF-8 text. {ENCODING_HINT}")
    return pa.schema([(name, cells.TEXT) for name in names])


@dataclass(frozen=True)
class RowParser(CellParser):
    """Parses records that are laid out as those of its `sample`."""

    sample: Sample
    options: ReadOptions
    #: How many rows of totals stand above those that it gets. They count with the last chunk.
    totals_above: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        return self.sample.names

    @property
    def separator(self) -> str:
        return self.sample.separator

    @property
    def quoting(self) -> bool:
        return self.sample.quoting

    @property
    def framing(self) -> Framing:
        last_row = LastRecordFinder(self.separator, self.quoting, len(self.names))
        if not self.quoting:
            return Framing(line_start, last_row)
        return Framing(
            partial(quotes.record_start, self.separator),
            last_row,
            partial(quotes.next_start, self.separator),
        )

    def __call__(
        self, chunk: Chunk, columns: Sequence[str], integers: Collection[str] = ()
    ) -> Batch:
        chunk, totals = self._without_totals(chunk)
        if grid := self._grid(chunk):
            found = {
                name: grid.column(self.names.index(name), may_be_integers=name in integers)
                for name in columns
            }
            broken = 0
        else:
            found, broken = self._read_irregular(chunk, columns)
        batch = Batch(found, partial(self._locate, chunk), self.options.skip_bad_rows)
        batch.bad_rows, batch.separator = broken, self.separator
        batch.decimal_mark = self.sample.decimal_mark
        batch.count_totals(totals)
        if grid is None:
            cells.decode(batch)
        else:
            batch.is_ascii = grid.is_ascii
        return batch

    def spans(self, chunk: Chunk, column: str) -> tuple[Spans, RowTally] | None:
        chunk, totals = self._without_totals(chunk)
        if not (grid := self._grid(chunk)):
            return None
        found = grid.spans(self.names.index(column))
        tally = RowTally(read=grid.rows + totals, totals=totals)
        return found if grid.is_ascii else unify_spans(found), tally

    def _without_totals(self, chunk: Chunk) -> tuple[Chunk, int]:
        """The chunk's rows, and how many rows of totals count with it."""
        if not chunk.is_last:
            return chunk, 0
        chunk, totals = self.sample.without_trailing_totals(chunk)
        return chunk, totals + self.totals_above

    def _grid(self, chunk: Chunk) -> Grid | None:
        return Grid.of(chunk.data, self.separator, len(self.names), quoting=self.quoting)

    def _read_irregular(
        self, chunk: Chunk, columns: Sequence[str]
    ) -> tuple[dict[str, pa.Array], int]:
        """The columns as bytes, and how many broken rows were skipped."""
        broken = 0
        if quoted := self.quoting and quotes.has_quotes(chunk):
            trusted, skip = self.options.quoting is True, self.options.skip_bad_rows
            broken = quotes.check_quotes(
                chunk, self.separator, len(self.names), trusted=trusted, skip=skip
            )
        try:
            return self.read_cells(chunk.data, columns, quoted=quoted), broken
        except pa.ArrowInvalid:
            found, skipped = self._read_uneven_rows(chunk, columns, quoted=quoted)
            return found, broken + skipped

    def read_cells(
        self,
        data: Bytes | bytes,
        columns: Sequence[str],
        *,
        quoted: bool,
        on_wrong_width: "Callable[[InvalidRow], str] | None" = None,
    ) -> dict[str, pa.Array]:
        """The columns as bytes. With no `on_wrong_width`, an uneven row raises."""
        import pyarrow.csv

        # Columns go by their numbers, since a header may have a name twice.
        wanted = {name: str(self.names.index(name)) for name in columns}
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data if len(data) else b"\n")),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(data) + 1,
                column_names=[str(at) for at in range(len(self.names))],
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                invalid_row_handler=on_wrong_width,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=list(wanted.values()),
                column_types=dict.fromkeys(wanted.values(), pa.large_binary()),
            ),
        )
        return {name: arrow.single(table[at]) for name, at in wanted.items()}

    def _read_uneven_rows(
        self, chunk: Chunk, columns: Sequence[str], *, quoted: bool
    ) -> tuple[dict[str, pa.Array], int]:
        """Pass over blank rows, and count the broken ones if they may be skipped."""
        broken = 0

        def on_wrong_width(row: "InvalidRow") -> str:
            nonlocal broken
            blank = not row.text.replace(self.separator, "").strip()
            broken += not blank
            return "skip" if blank or self.options.skip_bad_rows else "error"

        # Arrow can show the handler only rows that are text, so other bytes get a stand-in.
        data = chunk.data.tobytes()
        text = data.decode(errors=_MARKING).encode()
        try:
            found = self.read_cells(text, columns, quoted=quoted, on_wrong_width=on_wrong_width)
        except pa.ArrowInvalid as error:
            raise InputError(self._first_broken(chunk) or f"{chunk.name}: {error}") from None
        if text != data:
            found = {
                name: pc.replace_substring(column, _NOT_TEXT, b"\xff")
                for name, column in found.items()
            }
        return found, broken

    def _records(self, chunk: Chunk) -> Iterator[tuple[int, list[str]]]:
        """Read a chunk slowly, with each record's line. Only an error needs this."""
        text = chunk.data.tobytes().decode(errors="replace")
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        reader = slow_reader(text, self.separator, self.quoting)
        line = 0
        for record in reader:
            yield line, record
            line = reader.line_num

    def _locate(self, chunk: Chunk, row: int) -> str:
        """The file and line of a row of the batch, which has only those of the right width."""
        lines = [line for line, record in self._records(chunk) if len(record) == len(self.names)]
        return chunk.line(lines[row])

    def _first_broken(self, chunk: Chunk) -> str | None:
        """The message for the first row of the wrong width, if there is one."""
        for line, record in self._records(chunk):
            if len(record) != len(self.names) and "".join(record).strip():
                usual = "most rows have" if self.options.header is False else "the header has"
                return (
                    f"{chunk.line(line)}: {usual} {len(self.names)} cells, but this row has "
                    f"{len(record)}. {SKIP_HINT}"
                )
        return None
