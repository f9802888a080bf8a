"""Numbering many ids, with kernels on this machine's threads.

Integers that lie close together index a table. Other ids are hashed, a column in each thread, so
that only the distinct ones are sorted.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from longtail.engine.base import Engine, Run
from longtail.engine.threads import Threads
from longtail.graph.inputs.columns import TEXT, numbers_of
from longtail.graph.snapshot import MOST_ELEMENTS, Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Flags
from longtail.kernels.interner import Interner
from longtail.kernels.jit import kernel

Numbered = tuple[pa.Array, list[Numbers]]

_STEP = "Numbering vertices"
_BLOCK, _HASHED_AT_ONCE = 1 << 19, 1 << 16
#: A table may have this many cells for each id that is given.
_CELLS_PER_ID = 4


def number_many(
    columns: Sequence[pa.Array],
    in_order: Callable[[Sequence[pa.Array]], Numbered],
    engine: Engine | None,
) -> Numbered:
    """See `numbering.number`. `in_order` does the same for few ids."""
    numbers = [arrow.empty(len(column), np.int32) for column in columns]
    with (engine if isinstance(engine, Threads) else Threads()).start() as run:
        if columns[0].type != TEXT and (ids := _by_table(run, columns, numbers)) is not None:
            return ids, numbers
        pairs = list(zip(columns, numbers, strict=True))
        ids, tables = in_order(run.map(_STEP, lambda pair: _hash(*pair), pairs))
        run.map(_STEP, lambda pair: _translate(*pair), list(zip(numbers, tables, strict=True)))
        return ids, numbers


def _by_table(run: Run, columns: Sequence[pa.Array], numbers: list[Numbers]) -> pa.Array | None:
    """Fill `numbers` and return the ids, unless those lie too far apart."""
    blocks = [
        (values[start : start + _BLOCK], filled[start : start + _BLOCK])
        for values, filled in zip(map(numbers_of, columns), numbers, strict=True)
        for start in range(0, len(values), _BLOCK)
    ]
    lows, highs = zip(*run.map(_STEP, lambda block: _bounds(block[0]), blocks), strict=True)
    least, span = min(lows), max(highs) - min(lows) + 1
    if span > min(_CELLS_PER_ID * sum(map(len, columns)), MOST_ELEMENTS):
        return None
    seen = np.zeros(span, np.bool_)
    run.map(_STEP, lambda block: _mark(block[0], least, block[1], seen), blocks)
    used = np.flatnonzero(seen)
    if len(used) < span:
        table = np.empty(span, np.int32)
        table[used] = np.arange(len(used), dtype=np.int32)
        run.map(_STEP, lambda block: _translate(block[1], table), blocks)
    return arrow.column(used + least)


def _hash(column: pa.Array, codes: Numbers) -> pa.Array:
    """Fill in a code for each id, and return the distinct ids by code."""
    kind = TEXT if column.type == TEXT else pa.int64()
    interner = Interner()
    for start in range(0, len(column), _HASHED_AT_ONCE):
        some = column.slice(start, _HASHED_AT_ONCE).cast(kind)
        codes[start : start + len(some)] = interner.add(arrow.as_bytes(some))
    return arrow.from_bytes(interner.strings, kind)


@kernel
def _bounds(values: Array) -> tuple[int, int]:
    least = most = values[0]
    for row in range(len(values)):
        least, most = min(least, values[row]), max(most, values[row])
    return least, most


@kernel
def _mark(values: Array, least: int, cells: Numbers, seen: Flags) -> None:
    """Note each value's cell. Threads share `seen`, and would fight over it if they rewrote it."""
    for row in range(len(values)):
        cell = np.uint32(values[row] - least)
        cells[row] = cell
        if not seen[cell]:
            seen[cell] = True


@kernel
def _translate(codes: Numbers, table: Numbers) -> None:
    for row in range(len(codes)):
        codes[row] = table[np.uint32(codes[row])]
