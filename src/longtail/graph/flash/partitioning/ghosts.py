"""The vertices that a partition holds: its own, and as *ghosts* their neighbours elsewhere.

Their rows are in the order of their numbers. So its own rows are a range, each other partition's
ghosts are a range, and a list of neighbours is in the same order by either.
"""

import numpy as np

from longtail.graph.flash.runtime.words import ones_in
from longtail.graph.store.csr import LARGE
from longtail.graph.store.snapshot import Numbers
from longtail.kernels.arrays import Longs
from longtail.kernels.routines import call, routine

#: A cell has a bit for each of 32 vertices in its low half, and in its high half the row of the
#: first of them. That is the only array that is as long as the graph has vertices.
_BITS, _LOW_HALF = 32, 0xFFFF_FFFF


class HeldVertices:
    """A set of vertices, which first grows and is then numbered by `close`."""

    def __init__(self, count: int) -> None:
        self._cells = np.zeros(count // _BITS + 1, np.int64)

    def add(self, numbers: Numbers) -> None:
        call(_mark, len(numbers) > LARGE, numbers, self._cells)

    def close(self) -> Numbers:
        """Give each vertex its row, and return the vertex in each row."""
        is_large = len(self._cells) > LARGE // _BITS
        number_of = np.empty(call(_count_rows, is_large, self._cells), np.int32)
        call(_list_vertices, is_large, self._cells, number_of)
        return number_of

    def to_rows(self, numbers: Numbers) -> None:
        """Replace each vertex with its row, or with -1 if it is not held."""
        call(_find_rows, len(numbers) > LARGE, numbers, self._cells)


@routine
def _mark(numbers: Numbers, cells: Longs) -> None:
    for number in numbers:
        cells[number // _BITS] |= 1 << (number % _BITS)


@routine
def _count_rows(cells: Longs) -> int:
    """Fill in the high halves, and return the number of rows."""
    rows = 0
    for at in range(len(cells)):
        bits = cells[at]
        cells[at] = (rows << _BITS) | bits
        rows += ones_in(bits)
    return rows


@routine
def _list_vertices(cells: Longs, number_of: Numbers) -> None:
    for at in range(len(cells)):
        bits, row = cells[at] & _LOW_HALF, cells[at] >> _BITS
        while bits:
            number_of[row] = at * _BITS + ones_in(~bits & (bits - 1))  # Its lowest bit.
            bits, row = bits & (bits - 1), row + 1


@routine
def _find_rows(numbers: Numbers, cells: Longs) -> None:
    for at in range(len(numbers)):
        cell, bit = cells[numbers[at] // _BITS], 1 << (numbers[at] % _BITS)
        numbers[at] = (cell >> _BITS) + ones_in(cell & (bit - 1)) if cell & bit else -1
