"""Tombstones: which vertices, or which edges, have been deleted but are still in the arrays."""

from array import array
from collections.abc import Collection

import numpy as np

from longtail.kernels.arrays import Flags, Longs


class Tombstones:
    """An immutable set of numbers, of which a larger one is made without copying it.

    Successive sets share an array of marks. A number's mark is the size of the first set that has
    it, or 0, so each set passes over the marks that later ones have made.
    """

    __slots__ = ("_marks", "_order", "count")

    def __init__(self) -> None:
        self.count = 0
        #: Its last cell stays 0, and stands for all greater numbers.
        self._marks = np.zeros(1, np.int32)
        #: The marked numbers, in the order in which they were added.
        self._order = array("i")

    def __len__(self) -> int:
        return self.count

    def __contains__(self, number: int) -> bool:
        return 0 <= number < len(self._marks) and 0 < self._marks.item(number) <= self.count

    def among(self, numbers: Longs) -> Flags:
        """For each number, whether it is in the set."""
        marks = self._marks.take(numbers, mode="clip")
        return (marks > 0) & (marks <= self.count) & (numbers >= 0)

    def flags(self, count: int) -> Flags:
        """For each number below `count`, whether it is in the set."""
        marks, flags = self._marks[:count], np.zeros(count, np.bool_)
        flags[: len(marks)] = (marks > 0) & (marks <= self.count)
        return flags

    def without(self, numbers: Longs) -> Longs:
        """Those of the numbers that are not in the set."""
        if not self.count or (len(numbers) == 1 and numbers.item() not in self):
            return numbers
        return numbers[~self.among(numbers)]

    def adding(self, numbers: Collection[int], bound: int) -> "Tombstones":
        """The set with these new numbers too, which are below `bound`."""
        later = Tombstones.__new__(Tombstones)
        later.count, marks, order = self.count + len(numbers), self._marks, self._order
        if not self.count or bound >= len(marks):
            marks, order = np.zeros(2 * bound + 1, np.int32), order[: self.count]
            marks[np.asarray(order)] = self.count
        elif len(order) > self.count:  # Those were deleted by writes that have been rolled back.
            marks[np.asarray(order[self.count :])] = 0
            del order[self.count :]
        order.extend(numbers)
        marks[np.asarray(order[self.count :])] = later.count
        later._marks, later._order = marks, order
        return later


#: The empty set. Nothing is ever added to its marks.
NONE_DELETED = Tombstones()
