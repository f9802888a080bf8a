"""Numbering many ids, with kernels on this machine's threads.

Integers that lie close together are marked in a bitmap, which is small enough for the cache. An
id's number is then the count of the bits before its own. Other ids are hashed, so that only the
distinct ones are sorted. Either way, each thread first finds the ids in its *share* of the rows.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from longtail.engine.base import Engine, Run
from longtail.engine.threads import Threads
from longtail.graph.store.inputs.columns import as_numpy
from longtail.graph.store.inputs.text_order import text_order
from longtail.graph.store.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Ids, Longs, grow_array
from longtail.kernels.arrow import TEXT
from longtail.kernels.bits import folded_product, lowest_bit, popcount, prefetch, signed
from longtail.kernels.interner import Interner
from longtail.kernels.jit import helper, kernel
from longtail.kernels.probing import next_slot
from longtail.kernels.strings import MIXER

_STEP = "Numbering vertices"
_BLOCK = 1 << 17
#: Each share has a bitmap or a hash table of up to all the ids, so more would cost much memory.
_MOST_SHARES = 4
#: The smallest hash table, and how many values ahead a slot is fetched into the cache.
_FEWEST_SLOTS, _AHEAD = 1 << 12, 24
#: A bitmap may have this many bits for each id that is given.
_BITS_PER_ID = 16
_LOW_HALF = 0xFFFF_FFFF

Item = TypeVar("Item")


class _Block(NamedTuple):
    """Some ids, and the place for their numbers."""

    ids: pa.Array
    numbers: Numbers


_Share = Sequence[_Block]


def number_many(
    columns: Sequence[Sequence[pa.Array]], kind: pa.DataType, engine: Engine | None
) -> tuple[pa.Array, list[Numbers]]:
    """Return the distinct ids in order, and each column of chunks as positions among them."""
    numbers = [arrow.empty(sum(map(len, chunks)), np.int32) for chunks in columns]
    blocks = []
    for chunks, rest in zip(columns, numbers, strict=True):
        for chunk in chunks:
            for start in range(0, len(chunk), _BLOCK):
                ids = chunk.slice(start, _BLOCK)
                blocks.append(_Block(ids, rest[: len(ids)]))
                rest = rest[len(ids) :]
    with (engine if isinstance(engine, Threads) else Threads()).start() as run:
        shares = _dealt(blocks, min(run.workers, _MOST_SHARES))
        if kind == TEXT:
            return _number_texts(run, shares), numbers
        bounds = run.map(_STEP, _narrow_all, _dealt(blocks, run.workers))
        least, most = min(low for low, _ in bounds), max(high for _, high in bounds)
        if most - least >= min(_BITS_PER_ID * sum(map(len, numbers)), _LOW_HALF):
            return _number_by_hashing(run, shares), numbers
        return _number_by_bitmap(run, numbers, least, most), numbers


def _dealt(items: list[Item], most: int) -> list[list[Item]]:
    """Cut a list into at most so many equal parts."""
    count = min(most, len(items))
    return [items[len(items) * at // count : len(items) * (at + 1) // count] for at in range(count)]


def _narrow_all(share: _Share) -> tuple[int, int]:
    bounds = [_narrow(as_numpy(block.ids), block.numbers) for block in share]
    return min(low for low, _ in bounds), max(high for _, high in bounds)


def _number_by_bitmap(run: Run, columns: list[Numbers], least: int, most: int) -> pa.Array:
    """Replace the low halves of integers from `least` to `most` with numbers. Return the ids."""
    step = 4 * _BLOCK
    blocks = [each[at : at + step] for each in columns for at in range(0, len(each), step)]

    def mark(share: list[Numbers]) -> Ids:
        bitmap = np.zeros((most - least) // 32 + 1, np.uint32)
        for block in share:
            run.store.check()
            _mark(block, least, bitmap)
        return bitmap

    bitmap, *others = run.map(_STEP, mark, _dealt(blocks, min(run.workers, _MOST_SHARES)))
    while others:
        bitmap |= others.pop()
    table = np.empty(len(bitmap), np.int64)
    ids = arrow.empty(_count_bits(bitmap, table), np.int64)
    _list_bits(bitmap, least, ids)
    if len(ids) <= most or least:  # Otherwise the ids are 0, 1, 2 and so on: their own numbers.
        run.map(_STEP, lambda block: _rank(block, least, table), blocks)
    return arrow.column(ids)


def _number_by_hashing(run: Run, shares: Sequence[_Share]) -> pa.Array:
    """Fill in the numbers of any integers, and return the ids."""

    def collect(share: _Share) -> tuple[_IntegerTable, Longs]:
        table = _IntegerTable()
        for block in share:
            run.store.check()
            table.add(as_numpy(block.ids).astype(np.int64, copy=False), block.numbers)
        return table, np.sort(table.distinct[: table.size])

    def renumber(at: int) -> None:
        (table, own), codes = found[at], np.empty(len(found[at][1]), np.int32)
        table.add(own, codes)
        number_of = np.empty(len(own), np.int32)
        _match(own, codes, ids, number_of)
        _renumber(shares[at], number_of)

    found = run.map(_STEP, collect, shares)
    # A stable sort finds the runs that are in order, and only merges them.
    ids = np.sort(np.concatenate([own for _, own in found]), kind="stable")
    ids = ids[np.append(True, ids[1:] != ids[:-1])]
    run.map(_STEP, renumber, range(len(shares)))
    return arrow.column(ids)


def _number_texts(run: Run, shares: Sequence[_Share]) -> pa.Array:
    """Fill in the numbers of texts, and return the ids."""

    def collect(share: _Share) -> Interner:
        interner = Interner()
        for block in share:
            run.store.check()
            block.numbers[:] = interner.add(arrow.as_bytes(block.ids))
        return interner

    first, *others = run.map(_STEP, collect, shares)
    # By each share's codes, the first one's.
    merged: list[Array] = [np.arange(first.size), *(first.add(each.strings) for each in others)]
    distinct = arrow.from_bytes(first.strings, TEXT)
    del first, others
    order, ids = text_order(distinct, partial(run.map, _STEP))
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    run.map(_STEP, lambda at: _renumber(shares[at], ranks.take(merged[at])), range(len(shares)))
    return ids


def _renumber(share: _Share, number_of: Numbers) -> None:
    for block in share:
        _translate(block.numbers, number_of)


class _IntegerTable:
    """Gives integers codes in order of first appearance. `distinct[:size]` has them by code.

    An integer fits in its slot, so a look-up takes one load where the interner's takes three.
    """

    def __init__(self) -> None:
        self.size, self.distinct = 0, np.empty(0, np.int64)
        self._slots = np.zeros((_FEWEST_SLOTS, 2), np.int64)

    def add(self, values: Longs, codes: Numbers) -> None:
        """Fill in each value's code."""
        done = 0
        while True:
            self.distinct = grow_array(self.distinct, self.size, len(self._slots) // 2)
            count, self.size = _insert(
                values[done:], codes[done:], self._slots, self.distinct, self.size
            )
            if (done := done + count) == len(values):
                return
            growth = 4 if len(self._slots) < (1 << 20) else 2
            self._slots = np.zeros((growth * len(self._slots), 2), np.int64)
            again = self.distinct[: self.size]
            _insert(again, np.empty(self.size, np.int32), self._slots, self.distinct, 0)


@kernel
def _insert(
    values: Longs, codes: Numbers, slots: Longs, distinct: Longs, size: int
) -> tuple[int, int]:
    """Give values their codes, by linear probing, until the table is half full.

    `slots` has the shape (a power of two, 2). A slot holds a value and its code plus one, so zero
    means empty. `distinct[:size]` has the values by code. Return how many values were coded, and
    the new size.
    """
    last = len(slots) - 1
    for row in range(len(values)):
        prefetch(slots, 2 * (_scramble(values[min(row + _AHEAD, len(values) - 1)]) & last))
        value = values[row]
        at = _scramble(value) & last
        while slots[at, 1] != 0 and slots[at, 0] != value:
            at = next_slot(at, len(slots))
        if slots[at, 1] == 0:
            if 2 * size > last:
                return row, size
            distinct[size] = value
            size += 1
            slots[at, 0], slots[at, 1] = value, size
        codes[row] = slots[at, 1] - 1
    return len(values), size


@helper
def _scramble(value: int) -> int:
    """Hash an integer. It is mixed twice, so that ids in a regular pattern spread out too."""
    return folded_product(folded_product(value, MIXER), MIXER)


@kernel
def _match(own: Longs, codes: Numbers, ids: Longs, number_of: Numbers) -> None:
    """Set `number_of[codes[i]]` to the position of `own[i]` in `ids`. Both ascend."""
    at = 0
    for number in range(len(ids)):
        if at < len(own) and own[at] == ids[number]:
            number_of[codes[at]] = number
            at += 1


@kernel
def _narrow(values: Array, halves: Numbers) -> tuple[int, int]:
    """Copy the low halves of at least one value, and return the least and the greatest value."""
    least = most = values[0]
    for row in range(len(values)):
        halves[row] = values[row]
        least, most = min(least, values[row]), max(most, values[row])
    return least, most


@kernel
def _mark(halves: Numbers, least: int, bitmap: Ids) -> None:
    """Set the bit of each value less `least`, which is under 2**32 and so needs no high half."""
    for row in range(len(halves)):
        bit = (halves[row] - least) & _LOW_HALF
        bitmap[bit >> 5] |= 1 << (bit & 31)


@kernel
def _count_bits(bitmap: Ids, table: Longs) -> int:
    """Copy each word, with the count of bits before it in the high half. Return that of all."""
    count = 0
    for at in range(len(bitmap)):
        table[at] = (count << 32) | signed(bitmap[at])
        count += popcount(bitmap[at])
    return count


@kernel
def _list_bits(bitmap: Ids, least: int, ids: Longs) -> None:
    """Fill `ids` with the place of each bit that is set, plus `least`."""
    count = 0
    for at in range(len(bitmap)):
        word = signed(bitmap[at])
        while word:
            ids[count] = least + 32 * at + lowest_bit(word)
            count, word = count + 1, word & (word - 1)


@kernel
def _rank(numbers: Numbers, least: int, table: Longs) -> None:
    """Replace each low half with how many bits are set before its own. See `_count_bits`."""
    for row in range(len(numbers)):
        bit = (numbers[row] - least) & _LOW_HALF
        word = table[bit >> 5]
        numbers[row] = (word >> 32) + popcount(word & ((1 << (bit & 31)) - 1))


@kernel
def _translate(codes: Numbers, table: Numbers) -> None:
    """Replace each code with `table[code]`, in place."""
    for row in range(len(codes)):
        codes[row] = table[codes[row]]
