"""The visited set of a search or a loop, to which numbers are added a batch at a time."""

import numpy as np

from longtail.kernels.arrays import Flags, Longs, among


class VisitedSet:
    """A set of integers of at least 0, whose memory does not depend on how large they are.

    Each number below `small` has a flag. The others lie in sorted runs, each under half as long as
    the one before, as in a log-structured merge tree, so a look-up searches few runs.
    """

    def __init__(self, small: int) -> None:
        self._flags, self._runs, self.count = np.zeros(small, np.bool_), list[Longs](), 0

    def add(self, distinct: Longs) -> Flags:
        """Add numbers that all differ, and return for each whether it is new."""
        if (is_small := distinct < len(self._flags)).all():
            is_new = ~self._flags[distinct]
            self._flags[distinct] = True
            self.count += int(np.count_nonzero(is_new))
            return is_new
        is_new = np.empty(len(distinct), np.bool_)
        is_new[is_small] = self.add(distinct[is_small])
        is_new[~is_small] = self._add_large(distinct[~is_small])
        return is_new

    def _add_large(self, distinct: Longs) -> Flags:
        is_new = np.ones(len(distinct), np.bool_)
        for run in self._runs:
            is_new &= ~among(distinct, run)
        run = distinct[is_new]
        self.count += len(run)
        while self._runs and len(self._runs[-1]) <= 2 * len(run):
            run = np.concatenate([self._runs.pop(), run])
        self._runs += [np.sort(run, kind="stable")] if len(run) else []
        return is_new
