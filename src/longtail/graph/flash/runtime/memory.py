"""What a run holds: its attributes' columns, and the heap of its lists."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from longtail.graph.flash import ir
from longtail.graph.flash.runtime import heap
from longtail.graph.flash.runtime.encoding import Words
from longtail.graph.flash.runtime.words import NULL
from longtail.graph.flash.types import FLAG, FLOAT, ListOf, fields_of
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs
from longtail.kernels.routines import call, compiled

Rows = Array | slice

_MANY_WORDS = 100_000
#: The heap of the last run, by its budget, unless its lists took more than so many words, or
#: a sixteenth of that budget.
_spare_heaps: dict[int, Longs] = {}
_MOST_SPARED = 1 << 23


def _take(array: Array, rows: Rows) -> Array:
    """A copy of some rows, in Arrow's memory pool, which spares the faults of fresh pages."""
    if not isinstance(rows, slice):
        return arrow.numbers(
            pc.take(arrow.column(array), arrow.column(rows), boundscheck=False), array.dtype
        )
    taken = arrow.empty(len(array[rows]), array.dtype)
    taken[:] = array[rows]
    return taken


class Memory:
    """The columns and the heap. A column of lists holds their places in the heap."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        spare = _spare_heaps.pop(budget, None)
        self.heap = heap.new_heap(budget) if spare is None else spare
        #: An array for each field. One that is read-only is shared with the graph.
        self.columns: dict[ir.Column, list[Array]] = {}
        self._own = np.zeros(heap.FIXED_REGISTERS, np.int64)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"heap": self.heap[: self.heap[heap.TOP]]}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        used, self.heap = self.heap, heap.new_heap(self.budget)
        self.heap[: len(used)] = used
        self.columns = {
            column: [each.copy() for each in arrays] for column, arrays in self.columns.items()
        }
        self._own = self._own.copy()

    def release(self) -> None:
        """Leave the heap to the next run, which is spared the faults of fresh pages."""
        most = min(_MOST_SPARED, len(self.heap) // 16)
        if self.heap[heap.TOP] <= most and not self.heap[heap.STOPPED]:
            used, self.heap = self.heap, heap.new_heap(0)
            top = self.heap[heap.TOP]
            used[:top] = self.heap[:top]
            _spare_heaps.clear()
            _spare_heaps[self.budget] = used

    def clear(self, column: ir.Column, rows: int) -> None:
        """Make a column of nulls."""
        arrays = self.columns[column] = []
        for field in fields_of(column.type):
            is_zero = field == FLAG or isinstance(column.type, ListOf)
            arrays.append(
                arrow.empty(rows, {FLOAT: np.float64, FLAG: np.int8}.get(field, np.int64))
            )
            arrays[-1].fill(0 if is_zero else np.nan if field == FLOAT else NULL)

    def load(self, column: ir.Column, words: Words) -> None:
        """Make a column of these values."""
        if isinstance(column.type, ListOf):
            self.clear(column, len(words[0]))
            self.put(column, slice(None), words)
        else:
            self.columns[column] = list(words)

    def take(self, column: ir.Column, rows: Rows) -> Words:
        """A copy of a column's values in some rows."""
        taken = [_take(each, rows) for each in self.columns[column]]
        if not isinstance(column.type, ListOf):
            return taken
        lengths = self.heap[taken[0]]
        packed = arrow.empty(int(lengths.sum()), np.int64)
        call(heap.pack, len(packed) + len(lengths) > _MANY_WORDS, self.heap, taken[0], packed)
        return [np.where(taken[0] == 0, -1, lengths), packed]

    def put(self, column: ir.Column, rows: Rows, words: Words) -> None:
        """Give some rows of a column these values."""
        if isinstance(column.type, ListOf):
            words = [self._unpack(self.columns[column][0][rows], words)]
        for array, values in zip(self.columns[column], words, strict=True):
            array[rows] = values

    def _unpack(self, handles: Longs, words: Words) -> Longs:
        """Give lists new contents, and return where they then are."""
        lengths, packed = (np.require(each, np.int64, ["C", "W"]) for each in words)
        call(
            heap.unpack,
            len(packed) + len(lengths) > _MANY_WORDS,
            self.heap,
            self._own,
            handles,
            lengths,
            packed,
        )
        return handles

    def store_list(self, handle: int, parts: Sequence[Longs]) -> int:
        """Let one list be these arrays, one after another."""
        self.heap[handle] = 0
        handle = heap.reserved(self.heap.data, self._own.data, int(handle), sum(map(len, parts)))  # type: ignore[arg-type]
        self.heap[handle] = sum(map(len, parts))
        np.concatenate(parts, out=heap.contents(self.heap, handle))
        return handle

    def collect_garbage(self, roots: Sequence[Longs]) -> None:
        """Move to a new heap the columns' lists, and those in `roots` with all their room."""
        old, self.heap = self.heap, heap.new_heap(self.budget)
        self._own[:] = 0
        relocate = compiled(heap.relocate)
        for handles in roots:
            relocate(old, self.heap, self._own, handles, keeps_room=True)
        for column, (handles, *_) in self.columns.items():
            if isinstance(column.type, ListOf):
                relocate(old, self.heap, self._own, handles, keeps_room=False)
