"""Batches of results as lines of CSV or JSON."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from longtail.errors import OutputError
from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.kernels.arrow import TEXT
from longtail.tables import sql
from longtail.tables.values import extensions

#: A spreadsheet runs a cell that starts so, unless it is one of the values below. Those can call
#: no function and refer to no cell.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"[+-] ?[$€£¥]?[.,]?\d[\d.,' ]*(e[+-]?\d+)? ?[%$€£¥]?|[+-]inf(inity)?"
_PHONE = r"\+([ ()./-]*\d){7,}( *(x|ext\.?) *\d+)?"
_VALUE = rf"(?i)^ *({_NUMBER}|{_PHONE}|[+-]+) *$"
_MAY_START_FORMULA = np.array([byte in b"=+-@ \t\n\f\r" for byte in range(256)])
#: DuckDB writes these words, which JSON lacks. Strings are matched so as to pass over them.
_NOT_FINITE = r'("(?:[^"\\]|\\.)*")|NaN|-?Infinity'
_UNQUOTED = pyarrow.csv.WriteOptions(include_header=False, batch_size=8192, quoting_style="none")
#: So many of a column's numbers show whether it repeats them.
_SAMPLE = 1024

#: A cell of each row, as columns and constant strings that are still to be joined.
_Pieces = list[str | pa.Array]


class CsvLines:
    """Renders CSV. With `for_spreadsheet`, it defuses formulas and counts them."""

    def __init__(self, *, for_spreadsheet: bool) -> None:
        self._for_spreadsheet = for_spreadsheet

    def header(self, schema: pa.Schema) -> tuple[pa.Buffer, int]:
        names = [arrow.text([name]) for name in schema.names]
        return self.rows(pa.record_batch(names, schema.names))

    def rows(self, batch: pa.RecordBatch) -> tuple[pa.Buffer, int]:
        """Return the lines, and how many cells were given an apostrophe."""
        cells: list[_Pieces] = []
        defused = 0
        for column in map(extensions.writable, batch.columns):
            if pa.types.is_nested(column.type):
                cells.append(_quoted_json(column))
            elif _is_number(column.type):
                cells.append([_text_if_repeated(column)])
            else:
                text = as_text(column)
                if self._for_spreadsheet:
                    text, count = _defuse(text)
                    defused += count
                cells.append(_quoted(text))
        return _csv(cells), defused


def json_lines(batch: pa.RecordBatch) -> pa.Buffer:
    """A batch as one JSON object on each line."""
    keys = _json(pa.array(batch.schema.names)).to_pylist()
    pieces: _Pieces = []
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
        return arrow.cast(column, TEXT)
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
    columns = []
    some: Iterator[Any]
    # Each piece costs about as much as a short cell, so constants in a row become one.
    for is_constant, some in itertools.groupby(pieces, lambda piece: isinstance(piece, str)):
        if is_constant:
            columns.append(_constant("".join(some)))
        else:
            columns += [column.cast(TEXT) for column in some]
    return pc.binary_join_element_wise(*columns, _constant(""), null_handling="replace")


def _constant(text: str) -> pa.Scalar:
    return arrow.text([text])[0]


def _text_if_repeated(numbers: pa.Array) -> pa.Array:
    """Floats as text if they repeat, as supports do. Spelling one takes five times as long."""
    if numbers.type != pa.float64() or len(numbers) < 4 * _SAMPLE:
        return numbers
    bits = numbers.view(pa.int64())
    if 2 * len(bits[:_SAMPLE].unique()) > _SAMPLE:
        return numbers
    encoded = bits.dictionary_encode()
    return encoded.dictionary.view(pa.float64()).cast(TEXT).take(encoded.indices)


def _bytes(lines: pa.Array) -> pa.Buffer:
    """A column's texts one after another, without a copy."""
    offsets, data = arrow.as_bytes(lines)
    return pa.py_buffer(data[offsets[0] : offsets[-1]])


def _holds(text: pa.Array, characters: bytes, *, or_below: int = 0) -> bool:
    """Whether any cell holds one of the characters, or a byte below a limit."""
    data = arrow.view(_bytes(text))
    return bool(data.min(initial=255) < or_below or any((data == c).any() for c in characters))


def _plain_json(column: pa.Array, quote: str) -> _Pieces | None:
    """The usual values as JSON, with `quote` around their strings. None if any needs a serialiser.

    Those are integers, text that needs no escapes, and lists of either that are not empty.
    """
    is_list = pa.types.is_list(column.type)
    values = column.flatten() if is_list else column
    is_text = values.type in (pa.string(), TEXT)
    if not (is_text or pa.types.is_integer(values.type)) or values.null_count or column.null_count:
        return None
    text, quote = values.cast(TEXT), quote * is_text
    if is_text and _holds(text, b'"\\', or_below=0x20):
        return None
    if not is_list:
        return [quote, text, quote]
    offsets = arrow.numbers(column.offsets, np.int32)
    if not (offsets[1:] > offsets[:-1]).all():
        return None
    lists = arrow.list_column(offsets - offsets[0], text)
    return [f"[{quote}", pc.binary_join(lists, _constant(f"{quote},{quote}")), f"{quote}]"]


def _quoted_json(column: pa.Array) -> _Pieces:
    """Nested values as cells of CSV. JSON's quotes are written doubled, and not replaced later."""
    if not (pieces := _plain_json(column, quote='""')):
        return _quoted(_json(column))
    if pa.types.is_integer(column.type.value_type):
        has_comma = pc.greater(pc.list_value_length(column), 1)
        mark = pc.if_else(has_comma, _constant('"'), _constant(""))
        return [mark, *pieces, mark]
    return ['"', *pieces, '"']


def _json(column: pa.Array) -> pa.Array:
    """Each value as JSON."""
    if pieces := _plain_json(column, quote='"'):
        return _join(*pieces)
    # JSON has no NaN or infinity. Those that stand alone are cheap to leave out beforehand.
    value = "if(isfinite(value), value, NULL)" if pa.types.is_floating(column.type) else "value"
    text = sql.evaluate(f"to_json({value})::VARCHAR", {"value": column}).cast(TEXT)
    return text if column.type in (pa.string(), TEXT) else _replace_non_finite(text)


def _replace_non_finite(json: pa.Array) -> pa.Array:
    """Put null for each NaN and infinity, however deeply it is nested."""
    if not _holds(json, b"NI"):
        return json
    suspects = pc.match_substring_regex(json, r"[\[,:](NaN|-?Infinity)[,\]}]").fill_null(False)
    mended = [
        re.sub(_NOT_FINITE, lambda found: found[1] or "null", each)
        for each in json.filter(suspects).to_pylist()
    ]
    return pc.replace_with_mask(json, suspects, pa.array(mended, TEXT)) if mended else json


def _csv(cells: list[_Pieces]) -> pa.Buffer:
    """Cells as lines of CSV. Arrow's writer is the faster, but it quotes all text or none."""
    if len(cells) == 1:
        # A row of one empty cell would be a blank line, which readers skip.
        text = _join(*cells[0])
        return _bytes(_join(pc.if_else(pc.equal(text, _constant("")), _constant('""'), text), "\n"))
    if all(len(cell) == 1 for cell in cells):
        lines, columns = pa.BufferOutputStream(), [column for (column,) in cells]
        pyarrow.csv.write_csv(pa.record_batch(columns, [""] * len(cells)), lines, _UNQUOTED)
        return lines.getvalue()
    pieces = [piece for cell in cells for piece in (",", *cell)]
    return _bytes(_join(*pieces[1:], "\n"))


def _quoted(text: pa.Array) -> _Pieces:
    """Text as cells of CSV, with quotes around those that need them."""
    offsets, data = arrow.as_bytes(text)
    data = data[offsets[0] : offsets[-1]]
    has_quote = data == ord('"')
    found = np.flatnonzero(has_quote | (data == ord(",")) | (data == 10) | (data == 13))
    if not len(found):
        return [text]
    needs_quotes = np.zeros(len(text), np.uint8)
    needs_quotes[np.searchsorted(offsets, found + offsets[0], "right") - 1] = 1
    if text.null_count:  # A null may have bytes of its own.
        needs_quotes &= arrow.flags(text.is_valid())
    mark = arrow.text(["", '"']).take(arrow.column(needs_quotes))
    return [mark, pc.replace_substring(text, '"', '""') if has_quote.any() else text, mark]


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
