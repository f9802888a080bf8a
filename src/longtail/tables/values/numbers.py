"""Numbers in a column of any type."""

import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.kernels.arrays import Flags
from longtail.tables import sql
from longtail.tables.table import SKIP_HINT, Batch
from longtail.tables.values import cells
from longtail.tables.values.decimal_marks import respell

#: A number as `read_numerals` gives it. The bounds keep one cell from making all numbers huge.
NUMERAL = r"^[+-]?(\d{1,400}(\.\d{0,400})?|\.\d{1,400})([eE][+-]?\d{1,3})?$"


def numbers_in(batch: Batch, name: str) -> pa.Array:
    """A batch's column as `parse_numbers` gives it, in whatever way its file spells numbers.

    It raises if the decimal mark is in doubt. What to do about a null is the caller's choice.
    """
    return parse_numbers(respell(batch, name, cells.plain(batch.columns[name])))


def read_numbers(batch: Batch, name: str) -> pa.Array:
    """A column as int64 or float64. A row that has no number there is broken."""
    numbers = numbers_in(batch, name)
    if numbers.null_count:
        _reject(batch, name, arrow.flags(numbers.is_null()))
        numbers = numbers_in(batch, name)
    return numbers


def read_numerals(batch: Batch, name: str) -> pa.Array:
    """As `read_numbers`, but as text such as `-1.5e3`, in which no digit is lost."""
    text = respell(batch, name, cells.plain(batch.columns[name])).cast(cells.TEXT)
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    is_number = arrow.flags(pc.match_substring_regex(text, NUMERAL))
    _reject(batch, name, ~is_number)
    return text.filter(arrow.mask(is_number))


def _reject(batch: Batch, name: str, broken: Flags) -> None:
    column = batch.columns[name]
    batch.reject(
        broken,
        lambda row: (
            f"{_shown(column[row])} in {name!r} is not a number such as 1234.5. {SKIP_HINT}"
        ),
    )


def _shown(cell: pa.Scalar) -> str:
    return "an empty cell" if cell.as_py() in (None, "") else repr(cell.as_py())


def parse_numbers(column: pa.Array) -> pa.Array:
    """Return int64 if every value is written as an integer, or else float64.

    What is not a finite number becomes null. So does `1,234`: see `numbers_in`.
    """
    column = cells.plain(column)
    if column.type == cells.TEXT and arrow.as_bytes(column).values.max(initial=0) > ord("~"):
        column = pc.replace_substring(column, "\N{MINUS SIGN}", "-")
    if column.type == cells.TEXT or pa.types.is_integer(column.type):
        try:
            column[:1].cast(pa.int64())  # A cast that fails is slow, so try it small first.
            return column.cast(pa.int64())
        except pa.ArrowInvalid:
            pass
    number = "TRY_CAST(value AS DOUBLE)"
    return sql.evaluate(f"CASE WHEN isfinite({number}) THEN {number} END", {"value": column})
