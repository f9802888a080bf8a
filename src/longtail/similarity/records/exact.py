"""The columns that must be equal, in a form in which equal values are the same bytes.

One table's 22100 is another's 22100.0, since a column of integers with a gap becomes floats on its
way through a data frame. But text is a code, not a number: `007` is not `7`, nor `1.10` `1.1`.
"""

import logging
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.tables.values import cells
from longtail.tables.values.folding import fold

#: How a float or a decimal is written. No code with leading zeros is one.
_REAL = r"^-?(0|[1-9]\d*)(\.\d+([eE][+-]?\d+)?|[eE][+-]\d+)$"
_NUMBER = r"^-?\d+(\.\d+)?(e[+-]\d+)?$"
_ZEROS_AT_END = r"^(-?\d+\.\d*[1-9])0+$"


def make_comparable(
    name: str, columns: Sequence[pa.Array], ignored: frozenset[str]
) -> list[pa.Array]:
    """Bring each table's column of that `name` to one type, and fold it."""
    return [
        _fold_text(column, ignored) if column.type == cells.TEXT else column
        for column in _unify_types(name, columns)
    ]


def report_zeros_at_end(name: str, columns: Sequence[pa.Array]) -> None:
    """Prices of 9.90 and 9.9 are equal, but versions 1.10 and 1.1 are not. Only the user knows."""
    if not len(padded := pa.concat_arrays(list(map(with_zeros_at_end, columns)))):
        return
    short = without_zeros_at_end(padded)
    if (twins := arrow.flags(pc.is_in(short, pa.concat_arrays(columns)))).any():
        at = int(twins.argmax())
        logging.getLogger("longtail").warning(
            f"{name!r} is text, so --exact keeps {padded[at]} apart from {short[at]}. "
            "If they are one number, write it in one way."
        )


def with_zeros_at_end(column: pa.Array) -> pa.Array:
    """The distinct cells such as 9.90, in a column that `make_comparable` gave."""
    if column.type != cells.TEXT or not _has_point(column):
        return pa.nulls(0, cells.TEXT)
    distinct = column.unique()
    return distinct.filter(pc.match_substring_regex(distinct, _ZEROS_AT_END))


def without_zeros_at_end(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, _ZEROS_AT_END, r"\1")


def _fold_text(text: pa.Array, ignored: frozenset[str]) -> pa.Array:
    """Fold text, except that a number keeps its sign and point, which are no punctuation."""
    if "punctuation" not in ignored:
        return fold(text, ignored)
    return pc.if_else(pc.match_substring_regex(text, _NUMBER), text, fold(text, ignored))


def _unify_types(name: str, columns: Sequence[pa.Array]) -> list[pa.Array]:
    """Convert the columns to times if any holds times, else to numerals if any holds numbers."""
    has_flags = any(column.type == pa.bool_() for column in columns)
    columns = list(map(cells.plain, columns))
    kinds = {column.type for column in columns}
    for kind in filter(pa.types.is_nested, kinds):
        raise InputError(f"--exact needs text, numbers or times, but {name!r} holds {kind}.")
    if len(kinds) == 1 and cells.TEXT not in kinds:
        return list(map(arrow.without_negative_zero, columns))
    try:
        if any(pa.types.is_timestamp(kind) or pa.types.is_date(kind) for kind in kinds):
            return list(map(_as_times, columns))
        if any(map(_is_number, kinds)):
            return list(map(_as_numerals, columns))
        if cells.TEXT not in kinds:
            return [column.cast(columns[0].type) for column in columns]
        texts = [_without_point_zero(column.cast(cells.TEXT)) for column in columns]
    except pa.ArrowException as error:
        held = " in one table and ".join(str(column.type) for column in columns)
        raise InputError(
            f"The --exact column {name!r} holds {held} in the other: {error}. Convert one."
        ) from None
    return list(map(pc.utf8_lower, texts)) if has_flags else texts


def _is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _has_point(text: pa.Array) -> bool:
    """Whether any cell has a full stop: a quick test that spares most columns a regex."""
    return bool((arrow.as_bytes(text).values == ord(".")).any())


def _without_point_zero(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, r"^(-?\d+)\.0+$", r"\1") if _has_point(text) else text


def _as_numerals(column: pa.Array) -> pa.Array:
    """Each number in one spelling: all digits of a whole one, and the shortest of any other."""
    if pa.types.is_integer(column.type):
        return column.cast(cells.TEXT)
    text = _without_point_zero(arrow.without_negative_zero(column).cast(cells.TEXT))
    text = pc.if_else(column.is_null(nan_is_null=True), pa.nulls(len(text), cells.TEXT), text)
    is_real = arrow.mask(arrow.flags(pc.match_substring_regex(text, _REAL)))
    reals = text.filter(is_real).cast(pa.float64())
    integers = reals.cast(pa.int64(), safe=False)
    is_whole = pc.equal(integers.cast(pa.float64(), safe=False), reals)
    numerals = pc.if_else(is_whole, integers.cast(cells.TEXT), reals.cast(cells.TEXT))
    return pc.replace_with_mask(text, is_real, numerals)


def _as_times(column: pa.Array) -> pa.Array:
    """Microseconds in UTC, which is the zone of a time that has none."""
    if _is_number(column.type):
        raise pa.ArrowInvalid("numbers are not times")
    is_zoned = (
        column.type == cells.TEXT
        and pc.any(pc.match_substring_regex(column, r":\d\d(\.\d+)?(Z|[+-][\d:]+)$")).as_py()
    )
    return column.cast(pa.timestamp("us", "UTC" if is_zoned else None)).cast(pa.timestamp("us"))
