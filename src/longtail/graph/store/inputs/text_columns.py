"""Columns of text from a file as the numbers, truth values, dates or lists that they spell."""

import contextlib
import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrow import TEXT

_ZERO, _PLUS, _MINUS = b"0+-"
#: No leading zero, and no integer that float64 would round.
_FLOAT = r"^-?(0|[1-9]\d{0,14}|((0|[1-9]\d*)?\.\d+|0|[1-9]\d*)[eE][+-]?\d\d?|(0|[1-9]\d*)?\.\d+)$"
_WHOLE = r"^-?\d+(\.0)?$"
_DECLARED = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "string": TEXT}
_DATES = (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"))


def integers_if_plain(text: pa.Array) -> pa.Array:
    """Return int64 if that would be written as the same text, and otherwise the text."""
    try:
        text[:100].cast(pa.int64())  # A cast that fails is slow, so try it small first.
        integers = text.cast(pa.int64())
    except pa.ArrowInvalid:
        return text
    offsets, data = arrow.as_bytes(text.drop_null() if text.null_count else text)
    # The cast also takes +1, 01 and -0. Each starts with a byte that is at most that of 0.
    first = data[offsets[:-1]]
    unusual = np.flatnonzero(first <= _ZERO)
    starts, first = offsets[unusual], first[unusual]
    is_padded = (first == _ZERO) & (offsets[unusual + 1] > starts + 1)
    if is_padded.any() or _PLUS in first or _ZERO in data[starts[first == _MINUS] + 1]:
        return text
    return integers


def unify_ids(
    columns: Sequence[Sequence[pa.Array]], are_text: Sequence[bool]
) -> list[pa.ChunkedArray]:
    """Give each column's chunks one type. Integers read from text stay text if any id is."""
    any_text = any(chunk.type == TEXT and len(chunk) for column in columns for chunk in column)
    joined = []
    for column, is_text in zip(columns, are_text, strict=True):
        chunks = [
            chunk.cast(TEXT) if any_text and is_text else chunk for chunk in column if len(chunk)
        ]
        if {chunk.type for chunk in chunks} == {pa.int32(), pa.int64()}:
            chunks = [chunk.cast(pa.int64()) for chunk in chunks]
        joined.append(pa.chunked_array(chunks, None if chunks else pa.int64()))
    return joined


def check_spellings(ids: pa.Array) -> None:
    """Refuse whole numbers that a program wrote as floats in only some places."""
    if ids.type == TEXT and _all_match(ids, _WHOLE) and len(both := _spelt_twice(ids)):
        raise InputError(
            f"Are the ids {both[0]} and {both[0]}.0 one vertex? Write every id without its '.0'."
        )


def telling_spellings(ids: pa.Array) -> pa.Array:
    """The few of a range of the sorted ids that can stand for it in `check_spellings`."""
    if ids.type != TEXT:
        return ids[:0]
    if not _all_match(ids, _WHOLE):
        return arrow.text(["not a number"])
    # The two spellings are next to each other, so they may also be at the ends of two ranges.
    twice = [f"{each}{end}" for each in _spelt_twice(ids)[:1] for end in ("", ".0")]
    return pa.concat_arrays([ids[:1], arrow.text(twice), ids[-1:]])


def _spelt_twice(ids: pa.Array) -> pa.Array:
    floats = pc.utf8_slice_codeunits(ids.filter(pc.ends_with(ids, ".0")), 0, -2)
    return floats.filter(pc.is_in(floats, ids))


def _all_match(text: pa.Array, pattern: str) -> bool:
    """Whether all texts match. The first few are tried first, which usually settles it."""
    return not any(
        pc.match_substring_regex(some, pattern).false_count for some in (text[:99], text)
    )


def convert(
    text: pa.Array, declared: str | None, what: str, time_format: str | None = None
) -> pa.Array:
    """Give a property its declared type, or else the one that all its values have."""
    if text.type != TEXT or (declared is None and text.null_count == len(text)):
        return text
    if declared in ("date", "unsupported"):
        if declared == "date" and (dates := _as_dates(text, what, time_format)) is not None:
            return dates
        problem = "has a type that graphs lack"
        if declared == "date":
            problem = "is not all dates with years"
        logging.getLogger("longtail").warning(f"{what} {problem}, so it stays text.")
        return text
    if declared is not None:
        try:
            return text.cast(_DECLARED[declared])
        except pa.ArrowInvalid as error:
            raise InputError(f"{what} holds a value that is not of its type. {error}.") from None
    if (integers := integers_if_plain(text)).type != TEXT:
        return integers
    return text.cast(pa.float64()) if _all_match(text, _FLOAT) else text


def _as_dates(text: pa.Array, what: str, time_format: str | None) -> pa.Array | None:
    """Dates or timestamps, if all the texts spell one, with its year."""
    for kind in _DATES:
        with contextlib.suppress(pa.ArrowInvalid):
            text[:100].cast(kind)  # A cast that fails is slow, so try it small first.
            return text.cast(kind)
    from longtail.tables.values import dates, times

    readings = times.possible_readings(text, time_format)
    fitting = {key: each for key, each in readings.items() if each.null_count == text.null_count}
    if not fitting or pc.min(first := next(iter(fitting.values()))).as_py() < times.WHOLE_DATES:
        return None
    if not all(map(first.equals, fitting.values())):
        raise InputError(f"{what} can be read in several ways. {times.advice(fitting)}")
    has_hours = (arrow.numbers(first.drop_null(), np.int64) % dates.DAY).any()
    found = first.cast(pa.timestamp("us"))
    return found if has_hours or pc.match_substring(text, ":").true_count else found.cast(_DATES[0])


def convert_lists(
    text: pa.Array, declared: str, what: str, time_format: str | None = None
) -> pa.Array:
    """Cut each cell at its semicolons, but for those that Neptune escapes as `\\;`."""
    lists = pc.split_pattern(pc.replace_substring(text, "\\;", "\0"), ";")
    items = pc.replace_substring(lists.values, "\0", ";")
    items = items if declared == "string" else pc.utf8_trim_whitespace(items)
    offsets = lists.offsets.cast(pa.int64())
    return pa.LargeListArray.from_arrays(
        offsets, convert(items, declared, what, time_format), mask=text.is_null()
    )
