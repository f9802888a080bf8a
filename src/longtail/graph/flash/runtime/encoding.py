"""Arrow columns as kernels see them, and back.

There are two steps. *Codes* are Arrow columns of int64 and float64, in which a vertex is its
number, and a text its position in a sorted dictionary. *Words* are NumPy arrays: one for each
field, or for lists, their lengths (-1 for null) and all their elements' words.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.flash.runtime.words import NULL
from longtail.graph.flash.types import (
    BOOL,
    FLOAT,
    NOTHING,
    VERTEX,
    ListOf,
    Scalar,
    TupleOf,
    Type,
    fields_of,
)
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, offsets_of
from longtail.tables.values import cells

Words = list[Array]

#: So many elements of a list stay in the cache while each of their fields is copied.
_CACHED_ELEMENTS = 4096


class Dictionaries:
    """The sorted values of each coded type that a run can meet."""

    def __init__(self, columns: Iterable[pa.Array]) -> None:
        by_type: dict[pa.DataType, list[pa.Array]] = {}
        for column in columns:
            by_type.setdefault(column.type, []).append(column)
        self.values = {
            kind: pc.unique(pa.chunked_array(some, kind)).drop_null().sort()
            for kind, some in by_type.items()
        }

    def encode(self, column: pa.Array, kind: Type) -> pa.Array:
        """Codes for a column, in which any vertices are numbers already."""

        def encode_leaf(leaf: pa.Array, scalar: Scalar) -> pa.Array:
            if scalar.coded is not None and leaf.type != pa.null():
                return pc.index_in(leaf.cast(scalar.coded), self._of(scalar)).cast(pa.int64())
            return leaf.cast(pa.float64(), safe=False) if scalar == FLOAT else leaf.cast(pa.int64())

        return _by_leaf(column, kind, encode_leaf)

    def decode(
        self, codes: pa.Array, kind: Type, ids: pa.Array | None, *, first: int = 0
    ) -> pa.Array:
        """Without `ids`, the inverse of `encode`. With them, the column that users get."""

        def decode_leaf(leaf: pa.Array, scalar: Scalar) -> pa.Array:
            if scalar.coded is not None:
                leaf = self._of(scalar).take(leaf)
            elif scalar == VERTEX and ids is not None:
                if leaf.type == pa.null():  # See `every_vertex`.
                    leaf = ids[first : first + len(leaf)]
                elif not _is_from_zero(ids):
                    leaf = ids.take(leaf)
            elif scalar in (BOOL, NOTHING):
                leaf = leaf.cast(pa.bool_()) if scalar == BOOL else pa.nulls(len(leaf))
            return (
                leaf.cast(pa.string()) if leaf.type == cells.TEXT and leaf.nbytes < 2**31 else leaf
            )

        return _by_leaf(codes, kind, decode_leaf, is_shown=ids is not None)

    def decode_table(
        self, codes: pa.Table | None, kinds: dict[str, Type], ids: Any, *, first: int = 0
    ) -> pa.Table:
        """A returned table from row `first` on, with users' ids and texts in place of codes."""
        if codes is None:
            return pa.table({})
        return pa.table(
            {
                name: self.decode(arrow.single(codes[name]), kind, ids, first=first)
                for name, kind in kinds.items()
            }
        )

    def _of(self, scalar: Scalar) -> pa.Array:
        return self.values.get(scalar.coded, pa.nulls(0, scalar.coded))


def every_vertex(count: int) -> pa.Array:
    """The codes of all vertices in order. They take no memory, and decode to the ids."""
    return pa.Array.from_buffers(pa.null(), count, [None])


def coded_leaves(column: pa.Array, kind: Type) -> list[pa.Array]:
    """The parts of a column that need a dictionary."""
    found = []

    def note(leaf: pa.Array, scalar: Scalar) -> pa.Array:
        if scalar.coded is not None:
            found.append(leaf.cast(scalar.coded))
        return leaf

    _by_leaf(column, kind, note)
    return found


def _is_from_zero(ids: pa.Array) -> bool:
    """Whether ascending ids are their own numbers."""
    return len(ids) > 0 and (_plain(ids[0]), _plain(ids[-1])) == (0, len(ids) - 1)


def _plain(scalar: pa.Scalar) -> Any:
    return scalar.as_py()


def _by_leaf(
    column: pa.Array,
    kind: Type,
    change: Callable[[pa.Array, Scalar], pa.Array],
    is_shown: bool = False,
) -> pa.Array:
    """Change the scalars in a column. A tuple is a struct, or when shown, a list if it can be."""
    if isinstance(kind, Scalar):
        return change(
            column.dictionary_decode() if pa.types.is_dictionary(column.type) else column, kind
        )
    if column.type == pa.null():
        column = from_words(null_words(kind, len(column)), kind)
    is_null = column.is_null() if column.null_count else None
    if isinstance(kind, ListOf):
        offsets, items = cells.unpack(column)
        items = _by_leaf(items, kind.element, change, is_shown)
        if is_shown and len(items) < 2**31:
            return pa.ListArray.from_arrays(
                arrow.column(offsets.astype(np.int32)), items, mask=is_null
            )
        return pa.LargeListArray.from_arrays(arrow.column(offsets), items, mask=is_null)
    fields = [
        change(leaf, scalar) for leaf, scalar in zip(column.flatten(), kind.fields, strict=True)
    ]
    if is_shown and len(set(kind.fields)) == 1:
        order = np.arange(len(fields) * len(column)).reshape(len(fields), -1).T.ravel()
        items = pa.concat_arrays(fields).take(arrow.column(order))
        return pa.FixedSizeListArray.from_arrays(items, len(fields), mask=is_null)
    return pa.StructArray.from_arrays(fields, list(map(str, range(len(fields)))), mask=is_null)


def null_words(kind: Type, rows: int) -> Words:
    """The words of a column of nulls."""
    if isinstance(kind, ListOf):
        return [np.full(rows, -1), np.empty(0, np.int64)]
    return [np.full(rows, np.nan if field == FLOAT else NULL) for field in fields_of(kind)]


def to_words(codes: pa.Array, kind: Type) -> Words:
    """Turn codes into words. The arrays may share the column's memory."""
    if isinstance(kind, TupleOf):
        return [
            to_words(leaf, field)[0]
            for leaf, field in zip(codes.flatten(), kind.fields, strict=True)
        ]
    is_valid = arrow.flags(codes.is_valid()) if codes.null_count else None
    if isinstance(kind, ListOf):
        offsets, items = cells.unpack(codes)
        fields = [each.view(np.int64) for each in to_words(items, kind.element)]
        lengths = np.diff(offsets) * len(fields)
        return [
            lengths if is_valid is None else np.where(is_valid, lengths, -1),
            np.stack(fields, axis=1).ravel(),
        ]
    words = (
        arrow.numbers(codes.cast(pa.float64(), safe=False), np.float64)
        if kind == FLOAT
        else arrow.numbers(codes, np.int64)
    )
    return [
        words if is_valid is None else np.where(is_valid, words, np.nan if kind == FLOAT else NULL)
    ]


def _by_field(packed: Array, width: int) -> Words:
    """An array for each field of elements that lie end to end."""
    if width == 1:
        return [packed]
    elements = packed.reshape(-1, width)
    parts = arrow.empty(len(packed), np.int64).reshape(width, -1)
    for start in range(0, len(elements), _CACHED_ELEMENTS):
        some = slice(start, start + _CACHED_ELEMENTS)
        parts[:, some] = elements[some].T
    return list(parts)


def from_words(words: Words, kind: Type) -> pa.Array:
    """Turn words into codes."""
    if isinstance(kind, ListOf):
        (lengths, packed), fields = words, fields_of(kind.element)
        parts = [
            part.view(float if each == FLOAT else np.int64)
            for part, each in zip(_by_field(packed, len(fields)), fields, strict=True)
        ]
        offsets = arrow.column(offsets_of(np.maximum(lengths, 0) // len(fields)))
        return pa.LargeListArray.from_arrays(
            offsets, from_words(parts, kind.element), mask=arrow.mask(lengths < 0)
        )
    if isinstance(kind, TupleOf):
        leaves = [from_words([each], field) for each, field in zip(words, kind.fields, strict=True)]
        return pa.StructArray.from_arrays(
            leaves, list(map(str, range(len(leaves)))), mask=leaves[0].is_null()
        )
    values = np.ascontiguousarray(words[0])
    if values.min(initial=0) > NULL:  # That is false of NaN too, and quicker than marking none.
        return arrow.column(values)
    return arrow.with_nulls(values, values != values if kind == FLOAT else values == NULL)
