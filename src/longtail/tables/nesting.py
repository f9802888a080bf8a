"""Nested fields as columns, named by their dotted paths, and lists of objects as rows.

    {"id": 1, "cart": [{"sku": "tea"}, {"sku": "jam"}]}         id  cart.sku
                                                                1   tea
                                                                1   jam

A table's schema has a field for each path, with the type of one row's value. A piece delivers a
column that lies in lists as those lists, and `as_rows` then makes a row of each object.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.kernels.arrays import Longs
from longtail.tables.values import cells

#: The keys that lead to a place in a record. None stands for the elements of a list.
KeyPath = tuple[str | None, ...]

_METADATA = b"longtail.nesting"


class Place(NamedTuple):
    """Where a column lies among the others."""

    #: Whether it is a part of another column, and whether its own values are objects.
    is_inner: bool = False
    is_parent: bool = False
    #: The columns of the lists that it lies in, from the outermost.
    lists: Sequence[str] = ()

    @classmethod
    def of(cls, field: pa.Field) -> "Place":
        marked = (field.metadata or {}).get(_METADATA)
        return cls(*json.loads(marked)) if marked else cls()

    def field(self, name: str, kind: pa.DataType) -> pa.Field:
        """A field of a table's schema, for a column in this place."""
        return pa.field(name, kind, metadata={_METADATA: json.dumps(self)} if any(self) else None)


def name_of(path: KeyPath) -> str:
    return ".".join(key for key in path if key is not None)


def before_lists(path: KeyPath) -> KeyPath:
    """The keys of a path as far as its first list."""
    return path[: (*path, None).index(None)]


def lists_on(path: KeyPath) -> list[str]:
    """The names of the lists that a path goes through."""
    return [name_of(path[:at]) for at, key in enumerate(path) if key is None]


def with_inner_fields(schema: pa.Schema) -> tuple[pa.Schema, dict[str, KeyPath]]:
    """An Arrow schema with a column for each field of its structs, and the paths of those."""
    if not any(_objects_in(kind) for kind in schema.types):
        return schema, {}
    fields, taken = [], set(schema.names)
    paths: dict[str, KeyPath] = {}
    for column in schema:
        for path, kind in _walk((column.name,), column.type):
            name, is_inner = name_of(path), len(path) > 1
            # A column with a dot in its name comes before the path that is spelled the same.
            if is_inner and (name in taken or paths.setdefault(name, path) != path):
                continue
            place = Place(is_inner, bool(_objects_in(kind)), lists_on(path))
            fields.append(place.field(name, kind))
    return pa.schema(fields), paths


def values_at(column: pa.Array, path: KeyPath) -> pa.Array:
    """The values at a path inside a column, in as many lists as the path goes through."""
    if not path:
        return column
    if path[0] is not None:
        return values_at(pc.struct_field(column, [path[0]]), path[1:])
    if pa.types.is_map(column.type):
        column = column.view(pa.list_(column.type.field(0)))
    offsets, elements = cells.unpack(column)
    values = values_at(elements, path[1:])
    return pa.LargeListArray.from_arrays(arrow.column(offsets), values, mask=column.is_null())


def check_one_list(lists: Mapping[str, Sequence[str]], table: str) -> None:
    """Refuse columns of lists that do not lie in one another, whose objects cannot be paired."""
    deepest = max(lists, key=lambda name: len(lists[name]), default="")
    for name, own in lists.items():
        if own != lists[deepest][: len(own)]:
            raise InputError(
                f"{deepest!r} and {name!r} are in different lists of {table}, so no row has both. "
                "Name columns of one list, or outside any."
            )


def as_rows(
    columns: dict[str, pa.Array], depths: Mapping[str, int]
) -> tuple[dict[str, pa.Array], Longs]:
    """Make a row of each object, and also return the position of each row's record.

    `depths` says how many lists some columns lie in. The others are repeated. An empty list leaves
    a row of nulls, so that its record is still counted.
    """
    records = np.arange(len(next(iter(columns.values()))))
    for depth in range(max(depths.values(), default=0)):
        inside = {
            name: cells.unpack(columns[name]) for name in columns if depths.get(name, 0) > depth
        }
        lengths = np.diff(next(iter(inside.values()))[0])
        parents = np.repeat(np.arange(len(lengths)), np.maximum(lengths, 1))
        values = {name: elements for name, (_, elements) in inside.items()}
        if not lengths.all():
            is_object = lengths[parents] > 0
            places = arrow.column(np.cumsum(is_object) - 1)
            places = pc.if_else(arrow.mask(is_object), places, pa.nulls(len(places), pa.int64()))
            values = {name: _take(elements, places) for name, elements in values.items()}
        columns = {
            name: values[name] if name in inside else _take(column, arrow.column(parents))
            for name, column in columns.items()
        }
        records = records[parents]
    return columns, records


def _take(column: pa.Array, places: pa.Array) -> pa.Array:
    """Arrow cannot take from runs, or from the views in which Polars holds text."""
    if pa.types.is_run_end_encoded(column.type):
        column = cells.plain(column)
    if "_view" in str(column.type):
        column = column.cast(_without_views(column.type))
    return column.take(places)


def _without_views(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    if cells.is_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    return cells.plain_type(kind) if "_view" in str(kind) else kind


def _objects_in(kind: pa.DataType) -> tuple[KeyPath, pa.DataType] | None:
    """The struct that a type is or lists, if any, and the steps to it. A map lists its entries."""
    if pa.types.is_map(kind):
        return (None,), pa.struct([("key", kind.key_type), ("value", kind.item_type)])
    if cells.is_list(kind) and pa.types.is_struct(kind.value_type):
        return (None,), kind.value_type
    return ((), kind) if pa.types.is_struct(kind) else None


def _walk(path: KeyPath, kind: pa.DataType) -> Iterator[tuple[KeyPath, pa.DataType]]:
    yield path, kind
    if objects := _objects_in(kind):
        steps, struct = objects
        for field in struct:
            yield from _walk((*path, *steps, field.name), field.type)
