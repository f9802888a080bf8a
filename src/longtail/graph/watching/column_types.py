"""The types of a stream's columns, which can only widen as more rows are seen."""

from collections.abc import Collection, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags
from longtail.kernels.arrow import TEXT

#: Roughly what a cell of a column of numbers looks like, with either decimal mark.
_NUMBER = r"^-?(0?[.,]\d+|0|[1-9][\d.,]*)([eE][+-]?\d+)?$"


class ColumnTypes:
    """For each column so far, the type that holds all its values."""

    def __init__(self) -> None:
        self.types: dict[str, pa.DataType] = {}

    def turned_to_text(self, found: Mapping[str, pa.Array], names: Collection[str]) -> str | None:
        """One of these columns that has held numbers and now has text, if there is one."""
        for name in names:
            known, column = self.types.get(name), found.get(name)
            is_text = column is not None and column.type == TEXT and column.null_count < len(column)
            if is_text and known and (pa.types.is_integer(known) or pa.types.is_floating(known)):
                return name
        return None

    def learn(self, found: Mapping[str, pa.Array]) -> None:
        """Widen the types for a batch's columns."""
        for name, column in found.items():
            kind = column.type if column.null_count < len(column) else pa.null()
            known = self.types.setdefault(name, kind)
            if kind not in (known, pa.null()):
                self.types[name] = _common_type(name, known, kind)

    def conform(self, found: Mapping[str, pa.Array], rows: int) -> dict[str, pa.Array]:
        """All the columns so far, from a batch that has been learnt. Those it lacks are null."""
        columns = {}
        for name, kind in self.types.items():
            column = found.get(name)
            if column is None or column.null_count == rows:
                column = pa.nulls(rows, kind)
            columns[name] = column if column.type == kind else column.cast(kind, safe=False)
        return columns


def not_numbers(text: pa.Array) -> Flags:
    """Which cells are neither null nor numbers."""
    return arrow.flags(pc.invert(pc.match_substring_regex(text, _NUMBER)))


def _common_type(name: str, known: pa.DataType, new: pa.DataType) -> pa.DataType:
    if TEXT in (known, new) and not (pa.types.is_nested(known) or pa.types.is_nested(new)):
        return TEXT
    try:
        both = [pa.schema([(name, each)]) for each in (known, new)]
        return pa.unify_schemas(both, promote_options="permissive")[0].type
    except pa.ArrowException:
        raise InputError(
            f"The column {name.strip()!r} has held {known}, and now holds {new}. Give it one type."
        ) from None
