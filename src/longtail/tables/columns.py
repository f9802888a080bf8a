"""The columns of several tables that are read as one: their names, their types and their places."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property, partial

import pyarrow as pa

from longtail.errors import OptionError
from longtail.kernels import compute as pc
from longtail.tables import derived, names
from longtail.tables.formats.partitions import without_partitions_if_one
from longtail.tables.nesting import Place
from longtail.tables.table import Table, Watch
from longtail.tables.values import cells, promotion

_SCANNED_AT_ONCE = 16 << 20


class SourceColumns:
    """What a `Source` knows without reading its rows.

    Args:
        is_carried: Whether every column goes through to a result, and so must keep its spelling.
    """

    def __init__(self, tables: list[Table], url_parameter: str | None, *, is_carried: bool) -> None:
        self._tables, self._is_carried = tables, is_carried
        self.name, self.url_parameter = tables[0].name, url_parameter
        self._magnitudes: dict[str, float] = {}
        if is_carried:
            self.complete_schemas()
        else:
            self._set_tables(map(derived.with_entries, tables))
        first = self._tables[0]
        #: The columns of the first file. Of JSON, they are the keys in each file's first rows.
        self.columns: list[str] = without_partitions_if_one(
            self.seen_columns if first.is_inferred else self._shown(first), first.schema
        )

    @property
    def columns_by_file(self) -> list[tuple[str, list[str]]]:
        """Each file's name, and its columns as it spells them, as far as they have been seen."""
        return [(table.name, self._shown(table)) for table in self._tables]

    @property
    def all_columns(self) -> list[str]:
        """The columns of all files, in order of first appearance. `columns` has the first's.

        For JSON Lines this takes a pass over the files, since any line may have a new key.
        """
        self.complete_schemas()
        return self.seen_columns

    @property
    def seen_columns(self) -> list[str]:
        """As `all_columns`, but with no pass over any file."""
        return names.union(map(self._shown, self._tables))

    def finds_all_columns(self) -> bool:
        """Find every column, and say whether that could be done: a long stream of JSON is gone."""
        self.complete_schemas()
        return all(table.is_schema_complete for table in self._tables)

    @property
    def list_columns(self) -> list[str]:
        """The columns of the first file that hold lists."""
        fields = self._tables[0].schema
        return [each.name for each in fields if cells.is_list(each.type) and self._is_shown(each)]

    def find(self, wanted: str) -> str:
        """A column's name as the source spells it. It is an error if there is no such column."""
        wanted = str(wanted)
        if "." in wanted and not names.matches(wanted, self._known):
            self._set_tables(derived.with_entries(table, wanted) for table in self._tables)
        self._complete([table for table in self._tables if not table.is_settled(wanted)])
        return self.spelling(wanted)

    def spelling(self, seen: str) -> str:
        """As `find`, for a column that some file is known to have. No other file is searched."""
        name = names.find(seen, self._known, self.name)
        if self._tables[0].settle(name):  # Only a frame needs this, and it is a source's one table.
            self._set_tables(self._tables)
        return name

    def decoded(self, column: str) -> str:
        """Where a column's items are: in itself, or in a new one with its URLs' `url_parameter`."""
        if (parameter := self.url_parameter) is None:
            return self.find(column)
        column = self.find(str(column).removesuffix(f".{parameter}"))
        if (kind := self.type_of(column)) not in (cells.TEXT, pa.large_list(cells.TEXT)):
            raise OptionError(f"--url-parameter needs URLs, but {column!r} holds {kind}.")
        name = f"{column}.{parameter}"
        self._set_tables(
            derived.with_parameter(table, own, parameter, name=name)
            if (own := self._own_name(table, column))
            else table
            for table in self._tables
        )
        return name

    def encode(self, column: str) -> None:
        """See `Table.encode`. Only a frame does it, and that is a source's one table."""
        self._tables[0].encode(self.find(column))

    def lists_of(self, column: str) -> Sequence[str]:
        """The lists of objects that a column lies in, from the outermost."""
        return self._lists.get(column, ())

    def in_other_lists(self, columns: Iterable[str], taken: Iterable[str | None]) -> list[str]:
        """The columns in lists that no `taken` column is in, and so not on the same rows."""
        own = {outer for name in taken if name for outer in self.lists_of(name)}
        return [name for name in columns if not own.issuperset(self.lists_of(name))]

    def watch(self, watch: Watch | None) -> None:
        """Trust the first rows to show the columns. See `Table.watch`."""
        for table in self._tables:
            table.watch(watch)
        self._set_tables(self._tables)

    def complete_schemas(self) -> None:
        """Find every column of every file."""
        self._complete(self._tables)

    def type_of(self, column: str) -> pa.DataType:
        """A column's plain type. Where files disagree on it, it is one that holds all values."""
        column = self.find(column)
        return self._common_type(column, self._stored_types(column))

    def stored_type(self, column: str) -> pa.DataType:
        """A column's type, as the first file that has it holds it."""
        kinds = self._stored_types(self.find(column))
        if len(kinds) > 1 or any(table.is_inferred for table in self._tables):
            kinds -= {pa.null()}
        return kinds.pop() if len(kinds) == 1 else self.type_of(column)

    @cached_property
    def _known(self) -> tuple[str, ...]:
        """The columns of all files, as far as they have been seen."""
        return tuple(names.union(table.schema.names for table in self._tables))

    @cached_property
    def _lists(self) -> dict[str, Sequence[str]]:
        fields = (field for table in self._tables for field in table.schema if field.metadata)
        return {field.name: lists for field in fields if (lists := Place.of(field).lists)}

    def _complete(self, tables: list[Table]) -> None:
        if not all(table.is_schema_complete for table in tables):
            for table in tables:
                table.complete_schema()
            self._set_tables(self._tables)

    def _set_tables(self, tables: Iterable[Table]) -> None:
        """Take tables whose columns may have changed."""
        self._tables = list(tables)
        for cached in ("_known", "_lists"):
            vars(self).pop(cached, None)

    def _shown(self, table: Table) -> list[str]:
        if not any(field.metadata for field in table.schema):
            return list(table.schema.names)
        return [field.name for field in table.schema if self._is_shown(field)]

    def _is_shown(self, field: pa.Field) -> bool:
        """An object is carried to a result whole, and otherwise its fields stand for it."""
        place = Place.of(field)
        return not (place.is_inner if self._is_carried else place.is_parent)

    def _own_name(self, table: Table, column: str) -> str | None:
        """How one table spells a column of the source, or None if it lacks it."""
        return names.pair_names(self._known, tuple(table.schema.names)).get(column)

    def _common_type(self, column: str, stored: set[pa.DataType]) -> pa.DataType:
        return promotion.common_type(column, stored, partial(self._largest, column))

    def _largest(self, column: str) -> float:
        """The greatest magnitude of a column in the files that store it as integers or decimals."""
        if column not in self._magnitudes:
            own_names = ((table, self._own_name(table, column)) for table in self._tables)
            found = (_largest_in(table, own) for table, own in own_names if own is not None)
            self._magnitudes[column] = max(found, default=0)
        return self._magnitudes[column]

    def _stored_types(self, column: str) -> set[pa.DataType]:
        """The types that a column has in the files that have it."""
        return {
            table.schema.field(names.find(own, table.schema.names, table.name)).type
            for table in self._tables
            if (own := self._own_name(table, column)) is not None
        }


def _largest_in(table: Table, column: str) -> float:
    """The greatest magnitude in a column, if it is of an exact type. It is read only if need be."""
    kind = cells.plain_type(table.schema.field(column).type)
    while cells.is_list(kind):
        kind = kind.value_type
    if not promotion.is_exact(kind):
        return 0
    if (known := table.largest(column)) is not None:
        return known
    if table.size is None:
        return math.inf
    largest = 0
    for piece in table.pieces(_SCANNED_AT_ONCE, alone=True):
        for batch in piece.read([column]):
            values = cells.plain(batch.columns[column])
            while cells.is_list(values.type):
                values = values.flatten()
            largest = max(
                [largest, *(abs(end or 0) for end in pc.min_max(values).as_py().values())]
            )
    return largest
