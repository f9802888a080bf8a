"""Columns one after another, which stay in arrays wherever their types allow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.query.values.columns import (
    ArrowColumn,
    Boxed,
    Broadcast,
    Column,
    Elements,
    Lists,
    column_of,
    materialize,
)
from longtail.kernels.arrays import offsets_of


def shape_of(column: Column) -> tuple[type, Any]:
    """A column's class, and its domain or Arrow type. Columns of one shape can share an array."""
    return type(column), getattr(column, "domain", getattr(column, "type", None))


def concatenate(columns: Sequence[Column]) -> Column:
    """The columns one after another. They stay in arrays if they all have one type."""
    some = [each for each in columns if len(each)]
    if some and all(isinstance(each, Broadcast) and each.value is some[0].value for each in some):  # type: ignore[attr-defined]
        return Broadcast(some[0].value, sum(map(len, some)))  # type: ignore[attr-defined]
    some = list(map(materialize, some))
    if len(some) <= 1:
        return some[0] if some else Broadcast(None, 0)
    for column in {type(each): each for each in some}.values():
        if (joined := column.concatenate(some)) is not None:
            return joined
    # After `materialize`, a column that is still a `Broadcast` is all null, and fits any type.
    known: list[Any] = [each for each in some if not isinstance(each, Broadcast)]
    shapes = set(map(shape_of, known))
    form, kind = shapes.pop() if len(shapes) == 1 else (Boxed, None)
    if form is Elements:
        parts = [each.numbers if each in known else np.full(len(each), -1) for each in some]  # type: ignore[attr-defined]
        return Elements(kind, np.concatenate(parts))  # type: ignore[arg-type]
    if form is ArrowColumn:
        parts = [each.array() if each in known else pa.nulls(len(each), kind) for each in some]  # type: ignore[attr-defined]
        return ArrowColumn(pa.concat_arrays(parts))
    if form is Lists and len(known) == len(some):
        lengths = np.concatenate([each.lengths for each in known])
        return Lists(offsets_of(lengths), concatenate([each.items for each in known]))
    return column_of([value for each in some for value in each.values()])
