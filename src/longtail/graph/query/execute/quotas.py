"""What the steps of a stream share: how many rows are wanted, and how many to take at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.grouping import origin_groups, slice_rows

#: The bytes that a part of a result takes, besides its rows.
PART_BYTES = 2000
#: Each part is this many times the last, so that a limit that is never reached costs few parts.
_GROWTH = 4
#: A part should give no more bytes than this, nor more than this share of the memory budget.
_LARGEST_PART, _BUDGET_SHARE = 64 << 20, 1 / 32


class Quota:
    """The count of a stream's results, of which each outer row wants `most`."""

    def __init__(self, rows: RowBatch, most: int) -> None:
        self._outer, self._most = rows.outer, most
        #: The count so far. For several outer rows it is floats, which cannot overflow.
        self._totals: Any = 0 if rows.origin_count == 1 else np.zeros(rows.origin_count)
        self._is_single, self.is_met = rows.origin_count == 1, most == 0
        #: How many parts have brought results. A loop tells by this whether it gets anywhere.
        self.progress = 0

    def sieve(self, rows: RowBatch) -> RowBatch:
        """Drop the rows whose outer row has enough. Those of an inner subquery all stay."""
        if self._is_single or not self.progress or rows.outer is not self._outer:
            return rows
        return rows.where(self._totals[rows.origins] < self._most)

    def accept(self, rows: RowBatch) -> RowBatch:
        """Count some results, and return those that may be needed."""
        if self._is_single:
            self._totals += rows.total
            self.is_met = self._totals >= self._most
        elif (rows := self.sieve(rows)).count:
            rows = slice_rows(rows, 0, self._most, is_from_end=False)
            self._totals += origin_groups(rows).totals(rows.weights_or_ones())
            self.is_met = bool((self._totals >= self._most).all())
        self.progress += rows.count > 0
        return rows


class Splitter:
    """Cuts the batches that come to one step into parts, which grow as long as more is asked for.

    Their sizes do not depend on the limit, so that a longer limit gives the same rows, and more.
    """

    def __init__(self, first: int, quota: Quota, context: QueryContext) -> None:
        self._size, self._quota = first, quota
        self._room = min(_LARGEST_PART, context.run.memory * _BUDGET_SHARE)
        self._is_full = False

    def split(self, rows: RowBatch) -> Iterator[RowBatch]:
        """Yield the rows that are still wanted, in no empty parts."""
        done = 0
        while done < rows.count:
            start, done = done, min(done + self._size, rows.count)
            self._is_full = done - start == self._size
            part = rows if done - start == rows.count else rows.take(np.arange(start, done))
            if (part := self._quota.sieve(part)).count:
                yield part
            else:
                self.note(0)

    def note(self, size: int) -> None:
        """Choose the next part's size, given how many bytes the last one led to."""
        if self._is_full:
            self._size = max(int(self._size * min(_GROWTH, self._room / max(size, 1))), 1)
