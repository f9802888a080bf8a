"""Numbers in a column of any type."""

import pyarrow as pa

from longtail.tables import cells, sql


def parse_numbers(column: pa.Array) -> pa.Array:
    """Return int64 if every value is written as an integer, or else float64.

    What is not a finite number becomes null. So does `1,234`, which is not the same everywhere.
    """
    column = cells.plain(column)
    if column.type == cells.TEXT or pa.types.is_integer(column.type):
        try:
            column[:1].cast(pa.int64())  # A cast that fails is slow, so try it small first.
            return column.cast(pa.int64())
        except pa.ArrowInvalid:
            pass
    number = "TRY_CAST(value AS DOUBLE)"
    return sql.evaluate(f"CASE WHEN isfinite({number}) THEN {number} END", {"value": column})
