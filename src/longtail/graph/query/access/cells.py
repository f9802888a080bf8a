"""The log of the values that have been written to one property since it was last merged.

All versions of the property share one log, which only grows, and each reads just the entries that
were there when it was made. So making a version copies nothing, and readers need no lock.
"""

import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from longtail.kernels.arrays import Longs

#: Gives the keys under which an index lists the element that has a value.
KeysOf = Callable[[Any], Iterable[Any]]


class CellLog:
    """Entries of an element's number and its new value. A reader passes its version's `length`."""

    def __init__(self) -> None:
        self.numbers: list[int] = []
        self.values: list[Any] = []
        #: The newest entry of each element, and for each entry its element's one before, or -1.
        self.newest: dict[int, int] = {}
        self._earlier: list[int] = []
        #: Its length. The two differ once an append has been interrupted.
        self._tip = self._complete = 0
        #: The least and the greatest number in any entry.
        self._least, self.last = 2**63, -1
        #: How many entries readers have gone through one by one, which merging would have spared.
        self.work = 0
        self._indexes: dict[KeysOf, tuple[int, dict[Any, dict[int, None]]]] = {}
        self._indexing = threading.Lock()
        self._greatest: tuple[int, int | None] = 0, None

    def copy(self, length: int) -> "CellLog":
        """A log of its own with the first `length` entries."""
        log = CellLog()
        log._append(self.numbers[:length], self.values[:length])
        return log

    def extended(
        self, length: int, numbers: list[int], values: list[Any], value_of: Callable[[int], Any]
    ) -> tuple["CellLog", int]:
        """The log and the length of the version that follows one of `length` by these entries.

        Entries after `length` are those of writes that were rolled back. They are cancelled by
        further ones, with the values that `value_of` gives, unless copying is cheaper.
        """
        log = self
        if length != self._tip:
            if self._tip > 2 * length or self._tip != self._complete:
                log = self.copy(length)
            else:
                stale = list(dict.fromkeys(self.numbers[length:]))
                self._append(stale, [*map(value_of, stale)])
        log._append(numbers, values)
        return log, log._tip

    def _append(self, numbers: list[int], values: list[Any]) -> None:
        first, self._tip = self._tip, self._tip + len(numbers)
        self._least, self.last = min([self._least, *numbers]), max([self.last, *numbers])
        self.numbers += numbers
        self.values += values
        newest, earlier = self.newest, self._earlier
        for entry, number in enumerate(numbers, first):
            earlier.append(newest.get(number, -1))
            newest[number] = entry
        self._complete = self._tip

    def entry_of(self, number: int, length: int) -> int:
        """The entry that has an element's value, or -1 if there is none."""
        entry = self.newest.get(number, -1)
        while entry >= length:
            entry = self._earlier[entry]
        return entry

    def cells(self, length: int) -> dict[int, Any]:
        """The value of each element that has been written."""
        self.work += length
        return dict(zip(self.numbers[:length], self.values[:length], strict=True))

    def greatest(self, length: int) -> int | None:
        """The greatest value in the entries, which are integers, or in some later ones."""
        done, most = self._greatest
        values = (each for each in [most, *self.values[done:length]] if each is not None)
        self._greatest = max(done, length), (most := max(values, default=None))
        return most

    def written(self, numbers: Longs, length: int) -> list[int]:
        """The positions in `numbers` of the elements that have an entry."""
        if len(numbers) > 500 + length:
            if numbers.max() < self._least:  # As when only new elements have been written.
                return []
            self.work += length // 8
            written = np.array(self.numbers[:length], np.int64)
            return np.flatnonzero(np.isin(numbers, written)).tolist()
        newest = self.newest
        return [
            at
            for at, number in enumerate(numbers.tolist())
            if number in newest and self.entry_of(number, length) >= 0
        ]

    def holders(self, key: Any, keys_of: KeysOf, length: int) -> list[int]:
        """The elements whose value has this key, by a hash index that is extended on demand."""
        done, index = self._indexes.get(keys_of) or (0, {})
        if done < length:
            with self._indexing:
                done, index = self._indexes.get(keys_of) or (0, {})
                for entry in range(done, length):
                    for each in keys_of(self.values[entry]):
                        index.setdefault(each, {})[self.numbers[entry]] = None
                self._indexes[keys_of] = max(done, length), index
        # The index lists all that have ever had the key, in any version.
        if not (candidates := list(index.get(key, ()))):
            return candidates
        if len(self.newest) == length and self._tip == length:
            return candidates  # No element has two entries, and there are no later ones.
        self.work += len(candidates) - 1
        entries = ((number, self.entry_of(number, length)) for number in candidates)
        return [each for each, at in entries if at >= 0 and key in keys_of(self.values[at])]
