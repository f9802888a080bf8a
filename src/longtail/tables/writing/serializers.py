"""Batches of results as lines of CSV or JSON."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from longtail.errors import OutputError
from longtail.kernels import arrow
from longtail.kernels.arrow import TEXT
from longtail.tables import sql
from longtail.tables.values import extensions

#: A spreadsheet runs a cell that starts so, unless it is one of the values below. Those can call
#: no function and refer to no cell.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"[+-] ?[$€£¥]?[.,]?\d[\d.,' ]*(e[+-]?\d+)? ?[%$€£¥]?|[+-]inf(inity)?"
_PHONE = r"\+([ ()./-]*\d){7,}( *(x|ext\.?) *\d+)?"
_VALUE = rf"(?i)^ *({_NUMBER}|{_PHONE}|[+-]+) *$"
_MAY_START_FORMULA = np.isin(np.arange(256), list(b"=+-@ \t\n\f\r"))
#: DuckDB writes these words, which JSON lacks. Strings are matched so as to pass over them.
_NOT_FINITE = re.compile(r'("(?:[^"\\]|\\.)*")|NaN|-?Infinity')
_UNQUOTED = pyarrow.csv.WriteOptions(include_header=False, batch_size=8192, quoting_style="none")


class CsvLines:
    """Renders CSV. With `for_spreadsheet`, it defuses formulas and counts them."""

    def __init__(self, *, for_spreadsheet: bool) -> None:
        self._for_spreadsheet = for_spreadsheet

    def header(self, schema: pa.Schema) -> tuple[pa.Buffer, int]:
        names = [pa.array([name]) for name in schema.names]
        return self.rows(pa.record_batch(names, schema.names))

    def rows(self, batch: pa.RecordBatch) -> tuple[pa.Buffer, int]:
        """Return the lines, and how many cells were given an apostrophe."""
        cells, defused = [], 0
        for column in map(extensions.writable, batch.columns):
            if pa.types.is_nested(column.type):
                cells.append(_json(column))
            elif _is_number(column.type):
                cells.append(column)
            else:
                text = as_text(column)
                if self._for_spreadsheet:
                    text, count = _defuse(text)
                    defused += count
                cells.append(text)
        return _csv(cells), defused


def json_lines(batch: pa.RecordBatch) -> pa.Buffer:
    """A batch as one JSON object on each line."""
    keys = _json(pa.array(batch.schema.names)).to_pylist()
    pieces: list[str | pa.Array] = []
    for key, column in zip(keys, map(extensions.writable, batch.columns), strict=True):
        pieces += [("," if pieces else "{") + key + ":", _json(column).fill_null("null")]
    return _bytes(_join(*pieces, "}\n"))


def as_text(column: pa.Array) -> pa.Array:
    """A column as text. Lists and structs are JSON."""
    if pa.types.is_nested(column.type):
        return _json(column)
    if isinstance(column.type, pa.BaseExtensionType):
        column = extensions.unwrap(column)
    if pa.types.is_duration(column.type):
        return _iso_durations(column)
    try:
        return column.cast(TEXT)
    except pa.ArrowInvalid:
        raise OutputError("CSV cannot hold binary data that is not text. Write Parquet.") from None


def _iso_durations(column: pa.Array) -> pa.Array:
    """Durations as ISO 8601, such as `PT90.5S`. Arrow would write a number without its unit."""
    digits = {"s": 0, "ms": 3, "us": 6, "ns": 9}[column.type.unit]
    ticks = column.cast(pa.int64())
    padded = pc.utf8_lpad(pc.utf8_ltrim(ticks.cast(TEXT), "-"), digits + 1, "0")
    pointed = pc.replace_substring_regex(padded, rf"^(\d+)(\d{{{digits}}})$", r"\1.\2")
    seconds = pc.utf8_rtrim(pc.utf8_rtrim(pointed, "0"), ".")
    text = _join(pc.if_else(pc.less(ticks, 0), "PT-", "PT").cast(TEXT), seconds, "S")
    return pc.if_else(column.is_valid(), text, None)


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _join(*pieces: str | pa.Array) -> pa.Array:
    """Join columns and constant strings, row by row. A null adds nothing."""
    columns = [pa.scalar(piece, TEXT) if isinstance(piece, str) else piece for piece in pieces]
    return pc.binary_join_element_wise(*columns, pa.scalar("", TEXT), null_handling="replace")


def _bytes(lines: pa.Array) -> pa.Buffer:
    """A column's texts one after another, without a copy."""
    offsets, data = arrow.as_bytes(lines)
    return pa.py_buffer(data[offsets[0] : offsets[-1]])


def _holds(text: pa.Array, characters: bytes, *, or_below: int = 0) -> bool:
    """Whether any cell holds one of the characters, or a byte below a limit."""
    data = arrow.view(_bytes(text))
    return bool(data.min(initial=255) < or_below or any((data == c).any() for c in characters))


def _json(column: pa.Array) -> pa.Array:
    """Each value as JSON. The usual ones need no escapes, and are joined without a serialiser."""
    is_list = pa.types.is_list(column.type)
    values = column.flatten() if is_list else column
    is_text = values.type in (pa.string(), TEXT)
    if (pa.types.is_integer(values.type) or is_text) and not (
        values.null_count or column.null_count
    ):
        text = values.cast(TEXT)
        if not _holds(text, b'"\\', or_below=0x20):
            quote = '"' if is_text else ""
            if not is_list:
                return _join(quote, text, quote)
            offsets = arrow.numbers(column.offsets, np.int32)
            if (offsets[1:] > offsets[:-1]).all():
                lists = arrow.list_column(offsets - offsets[0], text)
                inner = pc.binary_join(lists, pa.scalar(f"{quote},{quote}", TEXT))
                return _join(f"[{quote}", inner, f"{quote}]")
    # JSON has no NaN or infinity. Those that stand alone are cheap to leave out beforehand.
    value = "if(isfinite(value), value, NULL)" if pa.types.is_floating(column.type) else "value"
    text = sql.evaluate(f"to_json({value})::VARCHAR", {"value": column}).cast(TEXT)
    return text if is_text else _replace_non_finite(text)


def _replace_non_finite(json: pa.Array) -> pa.Array:
    """Put null for each NaN and infinity, however deeply it is nested."""
    if not _holds(json, b"NI"):
        return json
    suspects = pc.match_substring_regex(json, r"[\[,:](NaN|-?Infinity)[,\]}]").fill_null(False)
    mended = [
        _NOT_FINITE.sub(lambda found: found[1] or "null", each)
        for each in json.filter(suspects).to_pylist()
    ]
    return pc.replace_with_mask(json, suspects, pa.array(mended, TEXT)) if mended else json


def _csv(cells: list[pa.Array]) -> pa.Buffer:
    """Columns as lines of CSV. Arrow's writer is the faster, but it quotes all text or none."""
    if len(cells) == 1:
        # A row of one empty cell would be a blank line, which readers skip.
        text = cells[0].cast(TEXT).fill_null("")
        if not arrow.as_bytes(text).lengths.all():
            is_empty = pc.equal(text, pa.scalar("", TEXT))
            return _bytes(_join(pc.if_else(is_empty, pa.scalar('""', TEXT), _quote(text)), "\n"))
    needs_quotes = [cell.type == TEXT and _holds(cell, b'",\r\n') for cell in cells]
    if not any(needs_quotes):
        lines = pa.BufferOutputStream()
        pyarrow.csv.write_csv(pa.record_batch(cells, [""] * len(cells)), lines, _UNQUOTED)
        return lines.getvalue()
    pieces: list[str | pa.Array] = []
    for cell, is_quoted in zip(cells, needs_quotes, strict=True):
        pieces += [",", _quote(cell) if is_quoted else cell.cast(TEXT)]
    return _bytes(_join(*pieces[1:], "\n"))


def _quote(text: pa.Array) -> pa.Array:
    """Put quotes around the cells that need them in CSV."""
    quoted = _join('"', pc.replace_substring(text, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(text, '[",\r\n]'), quoted, text)


def _defuse(text: pa.Array) -> tuple[pa.Array, int]:
    """Put an apostrophe before each cell that would run as a formula, and count those."""
    offsets, data = arrow.as_bytes(text)
    if not (len(data) and _MAY_START_FORMULA[data.take(offsets[:-1], mode="clip")].any()):
        return text, 0
    risky = pc.match_substring_regex(text, _FORMULA)
    if risky.true_count:
        risky = pc.and_not(risky, pc.match_substring_regex(text, _VALUE))
        text = pc.if_else(risky, _join("'", text), text)
    return text, risky.true_count
