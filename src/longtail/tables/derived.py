"""Columns that are worked out from a table's own: a URL's parameter, and an entry of a map.

    url = "/search?q=camp+stove"                        url.q = "camp stove"
    params = [{"key": "term", "value": "tent"}]         params.term = "tent"

The second is how BigQuery and Parquet store a map, and so how Google Analytics exports its events.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.tables.nesting import Place
from longtail.tables.table import Batch, Piece, Table, Watch
from longtail.tables.values import cells, promotion, urls

#: How much of a table shows the keys of its maps, and how many of those become columns unasked.
_GLANCE, _MOST_KEYS = 1 << 20, 1_000


class Derivation(NamedTuple):
    """A new column, the columns that it is made of, and the picklable function that makes it."""

    field: pa.Field
    inputs: tuple[str, ...]
    compute: Callable[..., pa.Array]


class DerivedTable(Table):
    """A table with some more columns."""

    def __init__(self, table: Table, derivations: Iterable[Derivation]) -> None:
        self._table, self._derived = table, {each.field.name: each for each in derivations}
        self.name, self.size = table.name, table.size
        self.is_inferred, self.has_nulls = table.is_inferred, table.has_nulls
        self.stores_numbers = table.stores_numbers
        self._follow()

    def pieces(self, size: int, *, alone: bool) -> Iterable[Piece]:
        pieces = self._table.pieces(size, alone=alone)
        derived = (_DerivedPiece(piece, self._derived) for piece in pieces)
        return list(derived) if isinstance(pieces, list) else derived

    def first_piece(self, size: int) -> Piece | None:
        piece = self._table.first_piece(size)
        return None if piece is None else _DerivedPiece(piece, self._derived)

    def largest(self, column: str) -> float | None:
        return None if column in self._derived else self._table.largest(column)

    def is_settled(self, column: str) -> bool:
        return column in self._derived or self._table.is_settled(column)

    def settle(self, column: str) -> bool:
        if has_changed := self._table.settle(column):
            self._follow()
        return has_changed

    def complete_schema(self) -> None:
        self._table.complete_schema()
        self._follow()

    def watch(self, watch: Watch | None) -> None:
        self._table.watch(watch)
        self._follow()

    def _follow(self) -> None:
        own = [field for field in self._table.schema if field.name not in self._derived]
        self.schema = pa.schema([*own, *(each.field for each in self._derived.values())])
        self.is_schema_complete = self._table.is_schema_complete


@dataclass(frozen=True)
class _DerivedPiece:
    piece: Piece
    derived: dict[str, Derivation]

    def read(self, columns: Sequence[str]) -> Iterator[Batch]:
        made = {name: self.derived[name] for name in columns if name in self.derived}
        inputs = [
            own for name in columns for own in (made[name].inputs if name in made else [name])
        ]
        for batch in self.piece.read(list(dict.fromkeys(inputs))):
            read = batch.columns
            batch.columns = {
                name: made[name].compute(*map(read.get, made[name].inputs))
                if name in made
                else read[name]
                for name in columns
            }
            batch.is_ascii &= not made  # Decoding `%C3%A9` makes other text of ASCII.
            yield batch

    def head(self, size: int) -> Piece | None:
        piece = self.piece.head(size)
        return None if piece is None else replace(self, piece=piece)


def with_parameter(table: Table, column: str, parameter: str, *, name: str) -> Table:
    """Add the column `name`, with the value of a parameter in the URLs of a column of text."""
    field = table.schema.field(column)
    place = Place(is_inner=True, lists=Place.of(field).lists)
    compute = partial(_parameter_of, parameter)
    derivation = Derivation(place.field(name, cells.plain_type(field.type)), (column,), compute)
    return DerivedTable(table, [derivation])


def with_entries(table: Table, wanted: str | None = None) -> Table:
    """Add a column for each key that the table's maps have in its first rows, or else `wanted`."""
    derivations = []
    for name, values in _maps_in(table).items():
        if wanted is None:
            keys = _first_keys(table, f"{name}.key")
        else:
            keys = [wanted.removeprefix(f"{name}.")] if wanted.startswith(f"{name}.") else []
        kinds = {cells.plain_type(table.schema.field(each).type) for each in values}
        kind = kinds.pop() if len(kinds) == 1 else cells.TEXT
        derivations += [
            Derivation(
                Place(is_inner=True).field(f"{name}.{key}", kind),
                (f"{name}.key", *values),
                partial(_entry_of, key, kind),
            )
            for key in keys
            if not table.schema.get_all_field_indices(f"{name}.{key}")
        ]
    return DerivedTable(table, derivations) if derivations else table


def _maps_in(table: Table) -> dict[str, list[str]]:
    """The lists of keys and values, with the column of values, or one for each type of value."""
    maps = {}
    for field in (table.schema[at] for at, name in enumerate(table.schema.names) if ".key" in name):
        name = field.name.removesuffix(".key")
        if Place.of(field).lists == [name] and cells.plain_type(field.type) == cells.TEXT:
            maps[name] = [
                each.name
                for each in table.schema
                if f"{each.name}.".startswith(f"{name}.value.")
                and (each.name.endswith("_value") or each.name == f"{name}.value")
                and Place.of(each) == Place(is_inner=True, lists=[name])
                and not pa.types.is_nested(each.type)
            ]
    return {name: values for name, values in maps.items() if values}


def _first_keys(table: Table, column: str) -> list[str]:
    piece = table.first_piece(_GLANCE)
    if piece is None or (batch := next(piece.read([column]), None)) is None:
        return []
    keys = cells.plain(batch.columns[column].flatten()).drop_null().unique()
    return list(keys[:_MOST_KEYS].to_pylist())


def _parameter_of(parameter: str, column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _parameter_of(parameter, column.dictionary).take(column.indices)
    if not cells.is_list(column.type):
        return urls.parameter_of(cells.plain(column), parameter)
    offsets, values = cells.unpack(column)
    values = _parameter_of(parameter, values)
    return pa.LargeListArray.from_arrays(arrow.column(offsets), values, mask=column.is_null())


def _entry_of(key: str, kind: pa.DataType, keys: pa.Array, *columns: pa.Array) -> pa.Array:
    """For each list of `keys`, the value beside the first `key`: in any of the `columns`."""
    offsets, flat = cells.unpack(keys)
    found = np.flatnonzero(arrow.flags(pc.equal(cells.plain(flat), arrow.text([key])[0])))
    values = [cells.plain(column.flatten()).take(arrow.column(found)) for column in columns]
    values = [each if each.type == kind else promotion.as_text(each) for each in values]
    # A list that lacks the key takes the null after the last value.
    places = np.searchsorted(found, offsets)
    places = np.where(places[:-1] < places[1:], places[:-1], len(found))
    return pa.concat_arrays([pc.coalesce(*values), pa.nulls(1, kind)]).take(arrow.column(places))
