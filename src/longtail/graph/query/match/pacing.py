"""Cutting a search's frontier into parts, so that it can go depth first and stop early."""

from collections.abc import Callable, Iterator

import numpy as np

from longtail.graph.query.values.batches import RowBatch
from longtail.kernels.arrays import Longs

#: Drops the rows of which no more matches are wanted.
Sieve = Callable[[RowBatch], RowBatch]

#: A depth first takes this many rows, and then this many times more each time, up to the last.
_FIRST_PART, _GROWTH, _LARGEST_PART = 2, 4, 1 << 14


class Pace:
    """The size of the next part at each depth of one search.

    Small parts find the first matches soon. They grow for the whole search, and not for each
    frontier anew, so a search that finds too few still works in large batches, in bounded memory.
    """

    def __init__(self) -> None:
        self._sizes: dict[int, int] = {}

    def parts(self, depth: int, count: int, owners: Longs | None = None) -> Iterator[Longs]:
        """Yield the numbers of `count` rows, in parts.

        If each of the rows' `owners` needs a few matches, they take turns: first comes every
        owner's first row, and then ever more of each one's next rows.
        """
        ranks = None if owners is None else ranks_within(owners)
        order = None if ranks is None else np.argsort(ranks, kind="stable")
        ranks, done = None if ranks is None else ranks[order], 0
        while done < count:
            size = self._sizes.get(depth, _FIRST_PART)
            stop = min(done + size, count)
            if ranks is not None:
                stop = min(stop, int(ranks.searchsorted(ranks[done] * _GROWTH, "right")))
            self._sizes[depth] = min(size * _GROWTH, _LARGEST_PART)
            yield np.arange(done, stop) if order is None else np.sort(order[done:stop])
            done = stop


def ranks_within(owners: Longs) -> Longs:
    """For each row, how many earlier rows have the same owner."""
    order = np.argsort(owners, kind="stable")
    ranks, ascending = np.empty(len(owners), np.int64), owners[order]
    ranks[order] = np.arange(len(owners)) - ascending.searchsorted(ascending)
    return ranks
