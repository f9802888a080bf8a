"""A column whose values have several types, and still lie in arrays: one for each type."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from longtail.graph.query.values.columns import ARROW_TYPES, FLOAT, INTEGER, Column, materialize
from longtail.graph.query.values.concatenation import concatenate, shape_of
from longtail.graph.query.values.objects import Edge, Vertex
from longtail.kernels.arrays import Flags, Longs


class Mixed(Column):
    """Row `i` holds row `picks[i]` of `columns[which[i]]`. `interleave` makes one."""

    def __init__(self, columns: Sequence[Column], which: Longs, picks: Longs) -> None:
        self.columns, self.which, self.picks = columns, which, picks

    def __len__(self) -> int:
        return len(self.which)

    def take(self, rows: Longs) -> Column:
        return interleave(list(self._parts(self.which[rows], self.picks[rows])), len(rows))

    def values(self) -> list[Any]:
        values = [each.values() for each in self.columns]
        places = zip(self.which.tolist(), self.picks.tolist(), strict=True)
        return [values[which][pick] for which, pick in places]

    def nulls(self) -> Flags:
        nulls = np.empty(len(self), np.bool_)
        for rows, column in self._parts(self.which, self.picks):
            nulls[rows] = column.nulls()
        return nulls

    @property
    def is_union(self) -> bool:
        """Whether it can be shown type by type. Integers beside floats would be shown as floats."""
        kinds = {shape_of(each)[1] for each in self.columns}
        return kinds <= {Vertex, Edge, *ARROW_TYPES.values()} and kinds != {INTEGER, FLOAT}

    def by_type(self) -> list[Column]:
        """The values of each type, in the order of their rows."""
        return [column for _, column in self._parts(self.which, self.picks)]

    def _parts(self, which: Longs, picks: Longs) -> Iterator[tuple[Longs, Column]]:
        for number, column in enumerate(self.columns):
            if len(rows := np.flatnonzero(which == number)):
                yield rows, column.take(picks[rows])


def interleave(parts: list[tuple[Longs, Column]], count: int) -> Column:
    """One column of `count` rows from parts, each of which has some row numbers and their values.

    If the parts are all of one type, so is the result. Only otherwise is it `Mixed`.
    """
    if len(parts) <= 1:
        return concatenate([column for _, column in parts])
    alike: dict[Any, list[tuple[Longs, Column]]] = {}
    for rows, column in parts:
        alike.setdefault(shape_of(column := materialize(column)), []).append((rows, column))
    which, picks, columns = np.empty(count, np.int64), np.empty(count, np.int64), []
    for number, some in enumerate(alike.values()):
        rows = np.concatenate([rows for rows, _ in some])
        which[rows], picks[rows] = number, np.arange(len(rows))
        columns.append(concatenate([column for _, column in some]))
    return Mixed(columns, which, picks) if columns[1:] else columns[0].take(picks)
