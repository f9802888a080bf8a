"""The ids of edges. An edge's id says how many edges were made before it, and never changes.

An edge's *number* is its position in the graph's arrays. The two agree until deleted edges are
dropped from the arrays. From then on, each run of edges has ids that exceed its numbers by a shift.
"""

from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Longs


class EdgeIds(NamedTuple):
    """From the number `firsts[i]` on, an id is the number plus `shifts[i]`.

    Both ascend, and `firsts[0]` is 0. The last run has no end, so it covers the edges yet to come.
    """

    firsts: Longs
    shifts: Longs

    @property
    def are_numbers(self) -> bool:
        """Whether each edge's id is its number."""
        return not self.shifts[-1]

    def of(self, numbers: Longs) -> Longs:
        """The ids of the edges with these numbers."""
        if self.are_numbers:
            return numbers
        return numbers + self.shifts[self.firsts.searchsorted(numbers, "right") - 1]

    def number_of(self, id: int) -> int:
        """The number of the edge that has or will have this id, or -1 if it has been dropped."""
        run = int((self.firsts + self.shifts).searchsorted(id, "right")) - 1
        number = id - int(self.shifts[run])
        is_dropped = run < 0 or (run + 1 < len(self.firsts) and number >= self.firsts[run + 1])
        return -1 if is_dropped else number

    def keeping(self, kept: Longs, count: int) -> "EdgeIds":
        """The ids once all of `count` edges are dropped but those with these ascending numbers."""
        # The edge to come is kept too, so that no id is given out twice.
        shifts = self.of(np.append(kept, count)) - np.arange(len(kept) + 1)
        firsts = np.flatnonzero(np.diff(shifts, prepend=-1))
        return EdgeIds(firsts, shifts[firsts])


#: The ids in a graph that has never dropped an edge.
IN_ORDER = EdgeIds(np.zeros(1, np.int64), np.zeros(1, np.int64))
