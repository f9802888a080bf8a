"""The batches of rows that flow from step to step of a plan."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from longtail.errors import TooLargeError
from longtail.graph.query.values.columns import TYPED, Broadcast, Column
from longtail.graph.query.values.concatenation import concatenate
from longtail.kernels.arrays import Array, Flags, Longs


@dataclass(slots=True)
class RowBatch:
    """An immutable table, with a column for each variable. The default is one row of no columns.

    Two things set it apart from a plain table. A row can have a *weight*, and then stands for that
    many equal rows, so that matches can be counted without being listed. And a subquery runs once
    for all the rows of its `outer` batch: each of its rows records its *origin* there, through
    which it reads the outer variables.
    """

    count: int = 1
    columns: Mapping[str, Column] = field(default_factory=dict)
    #: How many equal rows each one stands for, or None for one each.
    weights: Longs | None = None
    #: In a subquery, the rows for each of which it runs.
    outer: "RowBatch | None" = None
    #: For each row, the number of the outer row that it comes from.
    origins: Longs | None = None
    #: Whether the query has asked for this order.
    is_ordered: bool = False

    def __getitem__(self, name: str) -> Column:
        """A variable's column, from here or the outer rows. An unbound variable is null."""
        if name in self.columns:
            return self.columns[name]
        if self.outer is None or self.origins is None:
            return Broadcast(None, self.count)
        return self.outer[name].take(self.origins)

    @property
    def origin_count(self) -> int:
        """The number of outer rows. The main query counts as having one."""
        return 1 if self.outer is None else self.outer.count

    @property
    def total(self) -> int:
        """How many rows these stand for."""
        if self.weights is None:
            return self.count
        check_total(self.weights)
        return int(self.weights.sum())

    @property
    def size(self) -> int:
        """About how many bytes they take, with their working copies."""
        return self.count * TYPED + sum(each.size for each in self.columns.values())

    def one_by_one(self) -> Iterator["RowBatch"]:
        """Yield each row as a batch of its own."""
        return map(self.take, np.arange(self.count)[:, None])

    def sort_by_origin(self) -> "RowBatch":
        """The rows in the order of their outer rows, and otherwise as they were."""
        if self.origins is None or (self.origins[1:] >= self.origins[:-1]).all():
            return self
        return self.take(np.argsort(self.origins, kind="stable"))

    def inner(self) -> "RowBatch":
        """The input of a subquery: for each of these rows, an empty row with it as origin."""
        return RowBatch(self.count, outer=self, origins=np.arange(self.count))

    def with_columns(self, columns: Mapping[str, Column]) -> "RowBatch":
        """The same rows, with these columns added or replaced."""
        return self._copy({**self.columns, **columns}, self.weights)

    def _copy(self, columns: Mapping[str, Column], weights: Longs | None) -> "RowBatch":
        """The same rows with other columns and weights. It is quicker than `replace`."""
        return RowBatch(self.count, columns, weights, self.outer, self.origins, self.is_ordered)

    def only(self, names: Collection[str]) -> "RowBatch":
        """The same rows, without the columns that are not named."""
        for name in self.columns:
            if name not in names:
                kept = {name: column for name, column in self.columns.items() if name in names}
                return self._copy(kept, self.weights)
        return self

    def take(self, rows: Longs) -> "RowBatch":
        """The rows with these numbers, in this order."""
        return RowBatch(
            len(rows),
            {name: column.take(rows) for name, column in self.columns.items()},
            None if self.weights is None else self.weights[rows],
            self.outer,
            None if self.origins is None else self.origins[rows],
            self.is_ordered,
        )

    def where(self, holds: Flags) -> "RowBatch":
        """The rows whose flag is true."""
        return self if np.count_nonzero(holds) == self.count else self.take(holds.nonzero()[0])

    def repeat(self, times: Longs) -> "RowBatch":
        """Copy row `i` `times[i]` times."""
        if not self.columns and self.weights is None and self.origins is None:
            return replace(self, count=int(times.sum()))
        return self.take(np.arange(self.count).repeat(times))

    def scale_weights(self, factors: Longs | None) -> "RowBatch":
        """Multiply each row's weight by its factor, and drop those that become zero."""
        if factors is None:
            return self
        if self.weights is not None:
            check_total(self.weights * factors.astype(float))
            factors = self.weights * factors
        return replace(self, weights=factors).where(factors > 0)

    def unweighted(self) -> "RowBatch":
        """The same rows, each of which stands for one only."""
        return self._copy(self.columns, weights=None)

    def weights_or_ones(self) -> Longs:
        return np.ones(self.count, np.int64) if self.weights is None else self.weights


def check_total(weights: Array) -> None:
    """Refuse weights whose sum would overflow. They are added as floats, which cannot."""
    if weights.sum(dtype=float) >= 2.0**63:
        raise too_many()


def too_many() -> TooLargeError:
    """The error for a count of rows that does not fit in 64 bits."""
    return TooLargeError(
        "The number of rows passed 64 bits, which no memory budget holds. Bound the paths' length."
    )


def join_outer(inner: RowBatch) -> RowBatch:
    """End a subquery: give each of its rows the columns and the weight of its outer row."""
    inner = inner.sort_by_origin()
    assert inner.outer is not None and inner.origins is not None
    rows = inner.outer.take(inner.origins).with_columns(inner.columns).scale_weights(inner.weights)
    return replace(rows, is_ordered=rows.is_ordered or inner.is_ordered)


def stack(parts: Sequence[RowBatch]) -> RowBatch:
    """Concatenate batches that have the same outer rows. A column that one lacks is null there."""
    if len(parts) == 1:
        return parts[0]
    if len(some := [part for part in parts if part.count] or parts[:1]) == 1:
        return some[0]
    names = dict.fromkeys(name for part in some for name in part.columns)
    origins: list[Any] = [part.origins for part in some]
    weights = None
    if any(part.weights is not None for part in some):
        check_total(weights := np.concatenate([part.weights_or_ones() for part in some]))
    return RowBatch(
        sum(part.count for part in some),
        {name: concatenate([part[name] for part in some]) for name in names},
        weights,
        some[0].outer,
        None if origins[0] is None else np.concatenate(origins),
        any(part.is_ordered for part in some),
    )
