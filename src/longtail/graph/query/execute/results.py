"""Converting a query's last columns to an Arrow table."""

import json
import math
from collections.abc import Mapping
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa

from longtail.graph.query.access.view import LABEL, shown_name
from longtail.graph.query.evaluate import elements
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.vectors import apply_vectorised
from longtail.graph.query.execute.temporal_results import temporal_result, zones_apart
from longtail.graph.query.values.arrays import array_of
from longtail.graph.query.values.columns import (
    BOXED,
    MIXED,
    ArrowColumn,
    Column,
    Elements,
    Lists,
    column_of,
    flatten,
    materialize,
)
from longtail.graph.query.values.mixed import Mixed
from longtail.graph.query.values.objects import (
    TEMPORAL,
    Edge,
    Entry,
    EvaluationError,
    Grouping,
    Path,
    Token,
    Unique,
    Vertex,
    kind_of,
)
from longtail.graph.query.values.temporal.arrays import has_temporal
from longtail.graph.query.values.temporal.types import DateTime
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Flags

#: Maps with more keys than this, over all rows, are not structs.
_MOST_FIELDS = 1000


def table_of(columns: Mapping[str, Column], context: QueryContext, *, is_plain: bool) -> pa.Table:
    """Make the result from its columns by title. If it `is_plain`, it has JSON in place of unions.

    In Gremlin, if every result is a struct, its fields become the columns.
    """
    converter = _Converter(context, is_plain=is_plain)
    arrays = {title: converter.array(column) for title, column in columns.items()}
    is_single = context.is_gremlin and list(arrays) == ["value"]
    if is_single and pa.types.is_struct((only := arrays["value"]).type):
        is_edge = getattr(materialize(columns["value"]), "domain", None) is Edge
        if not (only.null_count or is_edge):
            arrays = dict(zip(only.type.names, only.flatten(), strict=True))
    return pa.Table.from_arrays([*arrays.values()], [*arrays])


class _Converter:
    """Converts columns to Arrow arrays, recursively, within the memory budget."""

    def __init__(self, context: QueryContext, *, is_plain: bool) -> None:
        self._context, self._is_gremlin, self._is_plain = context, context.is_gremlin, is_plain
        context.allocated = 0

    def array(self, column: Column) -> pa.Array:
        column = materialize(column)
        if isinstance(column, Elements):
            return self._elements(column)
        if isinstance(column, Lists):
            return self._lists(column)
        if isinstance(column, Mixed) and column.is_union:
            return self._union(column.which, list(map(self.array, column.by_type())))
        if isinstance(column, ArrowColumn) and _is_shown_as_stored(column.type):
            self._context.spend(column.size)
            return column.to_output()
        return self._boxed(column.values())

    def _lists(self, lists: Lists, nulls: Flags | None = None) -> pa.Array:
        is_short = len(lists.items) < 2**31
        kind, width = (pa.ListArray, np.int32) if is_short else (pa.LargeListArray, np.int64)
        offsets = arrow.column(lists.offsets.astype(width))
        return kind.from_arrays(offsets, self.array(lists.items), mask=_mask(nulls))

    def _flatten(self, values: list[Any]) -> Lists:
        self._context.spend(BOXED * sum(len(each or ()) for each in values))
        return flatten([each or () for each in values])

    def _ids(self, column: Elements) -> pa.Array:
        ids = apply_vectorised("id", self._context, [column])
        if ids is None:
            ids = column_of([v and elements.id_of(self._context, v) for v in column.values()])
        return self.array(ids)

    def _elements(self, column: Elements) -> pa.Array:
        """Structs of id, labels or type, ends and properties. A Gremlin vertex is its id."""
        domain, numbers, view = column.domain, column.numbers, self._context.graph.view
        if self._is_gremlin and domain is Vertex:
            return self._ids(column)
        labels, fields = view.fields.get((domain, LABEL)), {"id": self._ids(column)}
        lists = labels.labels_at(numbers) if labels else [None] * len(column)
        if domain is Vertex:
            fields["labels"] = self._lists(self._flatten(lists)).cast(pa.list_(pa.string()))
        else:
            types = [each[0] if each else None for each in lists]
            fields["type"] = array_of(types, str).cast(pa.string())
            for which, name in enumerate(("source", "target")):
                ends = np.where(numbers < 0, -1, view.ends(numbers, which).astype(np.int64))
                fields[name] = self._ids(Elements(Vertex, ends))
        properties = {
            shown_name(name): self.array(field.take(numbers))
            for (of, name), field in view.fields.items()
            if of is domain and name != LABEL and field.has_values(view.dead[domain])
        }
        if properties:
            fields["properties"] = _struct(properties)
        return _struct(fields, column.nulls())

    def _boxed(self, values: list[Any]) -> pa.Array:
        """Convert Python values. Integers among floats become floats, if that is exact."""
        nulls = np.array([each is None for each in values], np.bool_)
        kinds = list(dict.fromkeys(_form(each) for each in values if each is not None))
        if {*kinds} == {int, float} and all(float(v) == v for v in values if type(v) is int):
            return array_of(values, float)
        if len(kinds) != 1:
            return (
                self._mixed(values, [_form(each) for each in values])
                if kinds
                else pa.nulls(len(values))
            )

        def part(pick: Any) -> pa.Array:
            return self.array(column_of([None if each is None else pick(each) for each in values]))

        if kinds[0] is list:
            return self._lists(self._flatten(values), nulls)
        if kinds[0] is dict:
            return self._maps(values, nulls)
        if kinds[0] is Entry:
            return _struct({"key": part(lambda e: e.key), "value": part(lambda e: e.value)}, nulls)
        if kinds[0] is Path and self._is_gremlin:
            return part(lambda path: list(path.items))
        if kinds[0] is Path:
            vertices = part(lambda path: list(path.items[::2]))
            edges = part(lambda path: list(path.items[1::2]))
            return _struct({"vertices": vertices, "edges": edges}, nulls)
        if kinds[0] in (bool, int, float, str, Vertex, Edge):
            return part(lambda each: str(each) if isinstance(each, Token) else each)
        if kinds[0] is UUID and self._is_plain:
            return part(str)
        if kinds[0] is UUID:
            return pa.array([each and each.bytes for each in values], pa.binary(16)).cast(pa.uuid())
        if kinds[0] is DateTime and not self._is_plain and (zones := zones_apart(values)):
            return self._mixed(values, zones)
        if kinds[0] in TEMPORAL:
            return temporal_result(values, is_plain=self._is_plain)
        try:
            return pa.array(values)
        except pa.ArrowException as error:
            raise EvaluationError(f"these values cannot share a column: {error}.") from None

    def _maps(self, values: list[Any], nulls: Flags) -> pa.Array:
        """Structs if the keys name fields, Arrow maps if they are scalars, or else entry lists."""
        keys = list(dict.fromkeys(key for each in values for key in each or ()))
        are_names = all(isinstance(key, str | Token) for key in keys)
        is_record = are_names and len({*map(str, keys)}) == len(keys)
        if is_record and 0 < len(keys) <= _MOST_FIELDS and Grouping not in map(type, values):
            self._context.spend(BOXED * len(keys) * len(values))
            fields = {
                str(k): column_of([each.get(k) if each else None for each in values]) for k in keys
            }
            return _struct({name: self.array(column) for name, column in fields.items()}, nulls)
        if not all(isinstance(key, str | Token | int | float | Vertex) for key in keys):
            pairs = [None if v is None else [Entry(*pair) for pair in v.items()] for v in values]
            return self._boxed(pairs)
        names, items = self._flatten(values), self._flatten([v and v.values() for v in values])
        arrays = [
            self.array(each.items) if keys else pa.nulls(0, pa.string()) for each in (names, items)
        ]
        offsets = arrow.column(names.offsets.astype(np.int32))
        return pa.MapArray.from_arrays(offsets, *arrays, mask=_mask(nulls))

    def _mixed(self, values: list[Any], forms: list[Any]) -> pa.Array:
        """Values of several forms as a union, or as JSON for frames and files, which have none."""
        pairs = list(zip(values, forms, strict=True))
        kinds = list(dict.fromkeys(form for value, form in pairs if value is not None))
        codes = np.array([0 if v is None else kinds.index(form) for v, form in pairs], np.int8)
        chosen = (np.flatnonzero(codes == code).tolist() for code in range(len(kinds)))
        return self._union(codes, [self._boxed([values[at] for at in some]) for some in chosen])

    def _union(self, codes: Array, children: list[pa.Array]) -> pa.Array:
        """Row `i` is the next value of the child `codes[i]`."""
        offsets, codes = np.empty(len(codes), np.int32), codes.astype(np.int8, copy=False)
        for code, child in enumerate(children):
            offsets[codes == code] = np.arange(len(child))
        union = pa.UnionArray.from_dense(arrow.column(codes), arrow.column(offsets), children)
        if not self._is_plain:
            return union
        texts = [None if each is None else _json(each) for each in union.to_pylist()]
        return array_of(texts, str).cast(pa.string())


def _is_shown_as_stored(kind: pa.DataType) -> bool:
    return kind != MIXED and not (kind.num_fields and has_temporal(kind, only_structs=True))


def _form(value: Any) -> type:
    """The type as which a value is shown: a set as a list, and a token as a text."""
    return {Unique: list, Token: str}.get(kind := kind_of(value), kind)


def _json(value: Any) -> str:
    """A value as JSON, which has no infinities or NaN, so those become texts."""
    is_odd = isinstance(value, float) and not math.isfinite(value)
    return json.dumps(str(value) if is_odd else value, ensure_ascii=False, default=str)


def _mask(nulls: Flags | None) -> pa.Array | None:
    return arrow.mask(nulls) if nulls is not None and nulls.any() else None


def _struct(fields: Mapping[str, pa.Array], nulls: Flags | None = None) -> pa.Array:
    return pa.StructArray.from_arrays(list(fields.values()), list(fields), mask=_mask(nulls))
