"""Cleaning columns: one type for all text, trimming, missing values, and packed cells."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from longtail.errors import OptionError
from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.kernels.arrays import Bytes, Flags, Longs, Ragged, offsets_of
from longtail.kernels.jit import kernel
from longtail.tables import sql
from longtail.tables.table import ENCODING_HINT, Batch
from longtail.tables.values import extensions
from longtail.tables.values.folding import CASE_AND_BLANKS, fold

TEXT = arrow.TEXT

_A, _Z, _SPACE, _DELETE = b"AZ \x7f"


def is_list(kind: pa.DataType) -> bool:
    """Whether a type is any of Arrow's kinds of list."""
    has_values = pa.types.is_nested(kind) and hasattr(kind, "value_type")
    return bool(has_values and not pa.types.is_run_end_encoded(kind))


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type in which values of any of Arrow's layouts reach the kernels."""
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return plain_type(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return plain_type(extensions.unwrapped_type(kind))
    if is_list(kind):
        return pa.large_list(plain_type(kind.value_type))
    if kind in (pa.string(), pa.string_view(), pa.null(), pa.bool_()):
        return TEXT
    return pa.large_binary() if kind in (pa.binary(), pa.binary_view()) else kind


def plain(column: pa.Array) -> pa.Array:
    """A column in its `plain_type`: not encoded, and with text as `TEXT`."""
    if pa.types.is_dictionary(column.type):
        return plain(column.dictionary).take(column.indices)
    if pa.types.is_run_end_encoded(column.type):
        return plain(pc.run_end_decode(column))
    if isinstance(column.type, pa.BaseExtensionType):
        return plain(extensions.unwrap(column))
    # A cast would not unwrap such items, and cannot decode the categories of Polars.
    wrapped = pa.BaseExtensionType, pa.DictionaryType
    if is_list(column.type) and isinstance(column.type.value_type, wrapped):
        offsets, values = unpack(column)
        return pa.LargeListArray.from_arrays(
            arrow.column(offsets), plain(values), mask=column.is_null()
        )
    return arrow.cast(column, plain_type(column.type))


def present(column: pa.Array) -> Flags:
    """Which values are neither null, nor NaN, nor empty text."""
    if pa.types.is_dictionary(column.type):
        return arrow.flags(arrow.mask(present(plain(column.dictionary))).take(column.indices))
    if column.null_count or pa.types.is_floating(column.type):
        found = ~arrow.flags(column.is_null(nan_is_null=True))
    else:
        found = np.ones(len(column), np.bool_)
    if column.type == TEXT:
        offsets = arrow.as_bytes(column).offsets
        found &= offsets[1:] > offsets[:-1]
    return found


def empty_as_null(column: pa.Array) -> pa.Array:
    """Make empty text null. A column of another type is left as it is."""
    if column.type != TEXT or (found := present(column)).all():
        return column
    return pc.if_else(arrow.mask(found), column, pa.nulls(len(column), TEXT))


def trim(text: pa.Array) -> pa.Array:
    """Remove the blanks around each text. That copies, so a kernel first looks for any."""
    return pc.utf8_trim_whitespace(text) if _may_be_padded(*arrow.as_bytes(text)) else text


def is_utf8(cells: pa.Array) -> bool:
    """Whether all cells of bytes are valid UTF-8."""
    if arrow.as_bytes(cells).values.max(initial=0) <= _DELETE:
        return True
    try:
        cells.cast(TEXT)
    except pa.ArrowInvalid:
        return False
    return True


def is_text(data: Bytes) -> bool:
    """Whether some bytes are valid UTF-8."""
    try:
        arrow.from_bytes(Ragged(np.array([0, len(data)]), data), TEXT).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def not_utf8(cells: pa.Array) -> Flags:
    """Which cells of bytes are not text. This is slow, so ask `is_utf8` first."""
    return np.array([cell.decode(errors="ignore").encode() != cell for cell in cells.to_pylist()])


def decode(batch: Batch) -> None:
    """Turn a batch of cells, as bytes from a file, into trimmed text."""
    for name in batch.columns:
        if not is_utf8(batch.columns[name]):
            broken = not_utf8(batch.columns[name])
            batch.reject(broken, lambda _: f"the text is not UTF-8. {ENCODING_HINT}")
        batch.columns[name] = trim(batch.columns[name].view(TEXT))


def fold_as_needed(text: pa.Array, ignored: Collection[str] = CASE_AND_BLANKS) -> pa.Array:
    """Fold the text that needs it. Most of a search log is folded as it comes."""
    if "punctuation" in ignored:
        return fold(text, ignored)
    flagged = np.empty(len(text), np.bool_)
    _flag_unfolded(*arrow.as_bytes(text), flagged)
    if not flagged.any():
        return text
    mask = arrow.mask(flagged)
    return pc.replace_with_mask(text, mask, fold(text.filter(mask), ignored))


def check_separators(pattern: str) -> None:
    """Refuse a pattern for `split` that is broken or matches empty text."""
    if len(pattern) == 1:
        return
    with sql.explain_errors("--split is not a regular expression"):
        ((too_weak,),) = (
            sql.connect().execute("SELECT regexp_full_match('', ?)", [pattern]).fetchall()
        )
    if too_weak:
        raise OptionError(f"--split {pattern!r} matches empty text, so it would cut every letter.")


def split(text: pa.Array, pattern: str | None) -> pa.Array:
    """Cut cells into lists of trimmed pieces, at blanks or at a regular expression.

    One character stands for itself, since `|` or `.` as an expression would be of no use.
    """
    if pattern in (None, r"\s+"):
        pieces = pc.utf8_split_whitespace(text)
    elif pattern and len(pattern) == 1:
        pieces = pc.split_pattern(text, pattern)
    else:
        # Arrow's own splitter lets ^ match again after each separator.
        pieces = sql.evaluate("regexp_split_to_array(text, ?)", {"text": text}, pattern)
    offsets, values = unpack(pieces)
    return pa.LargeListArray.from_arrays(arrow.column(offsets), trim(plain(values)))


def json_lists(text: pa.Array) -> pa.Array:
    """Parse JSON arrays into lists of text. A single value among them is a list of one."""
    parsed = "coalesce(TRY(from_json(text, '[\"VARCHAR\"]')), CASE WHEN text <> '' THEN [text] END)"
    return plain(sql.evaluate(f"list_transform({parsed}, lambda item: trim(item))", {"text": text}))


def unpack(lists: pa.Array) -> tuple[Longs, pa.Array]:
    """The offsets, from 0, and values of a list column. A null is an empty list."""
    if pa.types.is_large_list(lists.type) and len(lists) and not lists.null_count:
        offsets = arrow.numbers(lists.offsets, np.int64)
        return offsets - offsets[0], lists.flatten()
    lengths = pc.list_value_length(lists).cast(pa.int64())
    if lengths.null_count:
        lengths = lengths.fill_null(0)
    return offsets_of(arrow.numbers(lengths, np.int64)), lists.flatten()


@kernel
def _flag_unfolded(offsets: Longs, data: Bytes, flagged: Flags) -> None:
    """Flag every string but those of lower-case ASCII words with single spaces between.

    String `row` is `data[offsets[row] : offsets[row + 1]]`, and `flagged` has a place for each.
    """
    for row in range(len(flagged)):
        odd, after_space = False, True  # So that a space at the start is one too many.
        for byte in data[offsets[row] : offsets[row + 1]]:
            odd |= ((byte >= _A) & (byte <= _Z)) | (byte < _SPACE) | (byte >= _DELETE)
            odd |= after_space & (byte == _SPACE)
            after_space = byte == _SPACE
        flagged[row] = odd | after_space


@kernel
def _may_be_padded(offsets: Longs, data: Bytes) -> bool:
    """Whether any string starts or ends with something other than visible ASCII."""
    for row in range(len(offsets) - 1):
        if offsets[row] < offsets[row + 1]:
            first, last = data[offsets[row]], data[offsets[row + 1] - 1]
            if min(first, last) <= _SPACE or max(first, last) >= _DELETE:
                return True
    return False
