"""A set of numbers that grows a batch at a time, and costs no more than it holds."""

import numpy as np

from longtail.kernels.arrays import Flags, Longs


def are_in(numbers: Longs, ascending: Longs) -> Flags:
    if not len(ascending):
        return np.zeros(len(numbers), np.bool_)
    return ascending.take(ascending.searchsorted(numbers), mode="clip") == numbers  # type: ignore[no-any-return]


class Seen:
    """Ascending runs, each less than half as long as the one before."""

    def __init__(self) -> None:
        self._runs: list[Longs] = []

    def __len__(self) -> int:
        return sum(map(len, self._runs))

    def add(self, distinct: Longs) -> Flags:
        """Return which of them are new."""
        is_new = np.ones(len(distinct), np.bool_)
        for run in self._runs:
            is_new &= ~are_in(distinct, run)
        run = distinct[is_new]
        while self._runs and len(self._runs[-1]) <= 2 * len(run):
            run = np.concatenate([self._runs.pop(), run])
        self._runs += [np.sort(run, kind="stable")] if len(run) else []
        return is_new
