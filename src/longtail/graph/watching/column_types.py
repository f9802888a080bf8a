"""The types of a stream's columns, which can only widen as more rows are seen."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from longtail.kernels import arrow
from longtail.kernels.arrays import Flags
from longtail.kernels.arrow import TEXT
from longtail.tables.values import cells, promotion
from longtail.tables.writing.serializers import as_text

#: Roughly what a cell of a column of numbers looks like, with either decimal mark.
_NUMBER = r"^-?(0?[.,]\d+|0|[1-9][\d.,]*)([eE][+-]?\d+)?$"
#: Types that the table readers make text of, but that a query reads as they are.
_NO_TEXT = pa.null(), pa.bool_()


class Leaf(NamedTuple):
    """The values of a column, or those at one place within its lists and objects."""

    column: str
    #: The last name on the way to them, and the whole way as a query writes it: `items[i].price`.
    key: str
    path: str
    type: pa.DataType

    @property
    def is_integer(self) -> bool:
        return bool(pa.types.is_integer(self.type))

    @property
    def is_float(self) -> bool:
        return bool(pa.types.is_floating(self.type))

    @property
    def may_hold_text(self) -> bool:
        """Whether it is text, or else JSON or a map, whose keys no type shows."""
        is_text = self.type not in _NO_TEXT and cells.plain_type(self.type) == TEXT
        return bool(is_text or pa.types.is_map(self.type))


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

    def clashing(self, found: Mapping[str, pa.Array], names: Collection[str]) -> str | None:
        """One of these columns whose earlier values would have to become text, if there is one."""
        for name in sorted({*names} & found.keys() & self.types.keys()):
            known, column = self.types[name], found[name]
            is_new = known not in (column.type, TEXT) and column.null_count < len(column)
            if is_new and _common_type(known, column.type) == TEXT and known != pa.null():
                return name
        return None

    def learn(self, kinds: Mapping[str, pa.DataType]) -> bool:
        """Widen the types for those of a batch, from `types_of`. Say whether any has changed."""
        before = self.types.copy()
        for name, kind in kinds.items():
            known = self.types.setdefault(name, kind)
            if kind not in (known, pa.null()):
                self.types[name] = _common_type(known, kind)
        return self.types != before

    def conform(self, found: Mapping[str, pa.Array], rows: int) -> dict[str, pa.Array]:
        """All the columns so far, from a batch that has been learnt. Those it lacks are null."""
        columns = {}
        for name, kind in self.types.items():
            column = found.get(name)
            if column is None or column.null_count == rows:
                column = pa.nulls(rows, kind)
            columns[name] = widen(column, kind)
        return columns


def types_of(columns: Mapping[str, pa.Array]) -> dict[str, pa.DataType]:
    """The columns' types. One that has no values has none yet."""
    return {
        k: each.type if each.null_count < len(each) else pa.null() for k, each in columns.items()
    }


def leaves_of(types: Mapping[str, pa.DataType]) -> list[Leaf]:
    """Columns' types, taken apart down to the values that are neither lists nor objects."""

    def within(leaf: Leaf) -> Iterator[Leaf]:
        if pa.types.is_struct(leaf.type):
            for each in leaf.type:
                yield from within(
                    Leaf(leaf.column, each.name, f"{leaf.path}.{each.name}", each.type)
                )
        elif cells.is_list(leaf.type):
            yield from within(leaf._replace(path=f"{leaf.path}[i]", type=leaf.type.value_type))
        else:
            yield leaf

    return [each for key, kind in types.items() for each in within(Leaf(key, key, key, kind))]


def not_numbers(text: pa.Array) -> Flags:
    """Which cells are neither null nor numbers."""
    return arrow.flags(pc.invert(pc.match_substring_regex(text, _NUMBER)))


def widen(column: pa.Array, kind: pa.DataType) -> pa.Array:
    """A column in a type that its own has widened to."""
    if column.type == kind:
        return column
    return as_text(column) if kind == TEXT else column.cast(kind, safe=False)


def _common_type(known: pa.DataType, new: pa.DataType) -> pa.DataType:
    """The type that holds the values of both. Text holds any, with lists and objects as JSON."""
    if pa.types.is_temporal(known) and pa.types.is_temporal(new):  # Their zones may differ.
        return promotion.common_type("", {known, new})
    try:
        schemas = [pa.schema([("", each)]) for each in (known, new)]
        kind = pa.unify_schemas(schemas, promote_options="permissive")[0].type
        for each in (known, new):  # Arrow can name a type that it cannot convert to.
            pa.nulls(1, each).cast(kind)
    except pa.ArrowException:
        return TEXT
    return kind
