"""Splitting itemsets into an antecedent and a consequent.

Moving an item to the consequent never raises the confidence, so a consequent is only extended if
it passed. A side is a word with a bit for each of the itemset's items. That is enough: all subsets
of an itemset are in memory, so none has anything near 64 items.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Bytes, Ids, Longs, Ragged
from longtail.kernels.bits import lowest_bit, popcount
from longtail.kernels.jit import helper, kernel
from longtail.patterns.associations.supports import Supports, describe, find

#: What an item may be, as bits.
ANTECEDENT, CONSEQUENT, REQUIRED = 1, 2, 4
_RULES_AT_ONCE = 1 << 18


class Demands(NamedTuple):
    #: By item id.
    sides: Bytes
    #: How many items are REQUIRED in the antecedent.
    required: int
    min_count: int
    min_confidence: float
    max_consequent: int
    keep_redundant: bool
    #: The bits of a stored count that are the count. See `constraints.LOW_BITS`.
    count_bits: int


class Splits(NamedTuple):
    """Rules: the row of each one's itemset, its consequent's bits, and three counts."""

    rows: Longs
    consequents: Longs
    counts: Longs
    antecedent_counts: Longs
    consequent_counts: Longs

    def take(self, chosen: Array | slice) -> "Splits":
        return Splits(*(column[chosen] for column in self))


def split_itemsets(
    itemsets: Ragged, counts: Longs, table: Supports, demands: Demands
) -> Iterator[Splits]:
    row, room = 0, _RULES_AT_ONCE
    while row < len(counts):
        out = Splits(*(arrow.empty(room, np.int64) for _ in Splits._fields))
        stop, found = _split(*itemsets, counts, row, table, demands, out)
        yield out.take(slice(found))
        row, room = stop, room * 4 if stop == row else room


def sides_of(itemsets: Ragged, splits: Splits, codes: Array) -> tuple[Ragged, Ragged]:
    """The antecedents and the consequents, with 32-bit offsets and each item's entry in `codes`."""
    rules = len(splits.rows)
    right = int(np.bitwise_count(splits.consequents).sum())
    left = int(itemsets.lengths.take(splits.rows).sum()) - right
    sides = [
        Ragged(arrow.empty(rules + 1, np.int32), arrow.empty(size + 1, codes.dtype))
        for size in (left, right)
    ]
    _write_sides(*itemsets, splits.rows, splits.consequents, codes, *sides[0], *sides[1])
    return Ragged(sides[0].offsets, sides[0].values[:-1]), Ragged(
        sides[1].offsets, sides[1].values[:-1]
    )


@kernel
def _split(
    offsets: Array,
    values: Ids,
    counts: Longs,
    first: int,
    table: Supports,
    demands: Demands,
    out: Splits,
) -> tuple[int, int]:
    """Split itemsets from `first` until `out` is full. Return the next, and the rules written."""
    found = 0
    for row in range(first, len(counts)):
        count = counts[row] & demands.count_bits
        if count >= demands.min_count:
            more = _split_one(
                values[offsets[row] : offsets[row + 1]], row, count, table, demands, out, found
            )
            if more < 0:
                return row, found
            found = more
    return len(counts), found


@helper
def _split_one(
    itemset: Ids, row: int, count: int, table: Supports, demands: Demands, out: Splits, found: int
) -> int:
    """Return the new number of rules, or -1 if they do not fit."""
    whole = (1 << len(itemset)) - 1
    movable = forced = required = 0
    for at, item in enumerate(itemset):
        movable |= (demands.sides[item] & CONSEQUENT != 0) << at
        forced |= (demands.sides[item] & ANTECEDENT == 0) << at
        required |= (demands.sides[item] & REQUIRED != 0) << at
    most = min(demands.max_consequent, len(itemset) - 1)
    if (
        popcount(required) < demands.required
        or popcount(forced) > most
        or forced & ~movable
        or most == 0
    ):
        return found
    rarest, hashed = describe(table, itemset, whole)
    # Depth first: the consequent grows by ever lower bits, so its lowest is the last that joined.
    consequent, untried = 0, movable
    while untried or consequent:
        if untried == 0:
            last = consequent & -consequent
            consequent ^= last
            hashed += table.keys[itemset[lowest_bit(last)]]
            untried = movable & ~(2 * last - 1) & _below_lowest(consequent)
            continue
        bit = untried & -untried
        untried ^= bit
        item, trial = itemset[lowest_bit(bit)], consequent | bit
        region = rarest
        if consequent or table.ranks[item] == rarest:
            region = describe(table, itemset, whole ^ trial)[0]
        rest = (
            table.slots[find(table, region, hashed - table.keys[item])].count & demands.count_bits
        )
        if count / rest < demands.min_confidence:
            continue
        if forced & ~trial == 0 and (
            demands.keep_redundant
            or not _is_redundant(
                itemset, whole ^ trial, trial, required, count / rest, table, demands
            )
        ):
            if found == len(out.rows):
                return -1
            out.rows[found], out.consequents[found] = row, trial
            out.counts[found], out.antecedent_counts[found] = count, rest
            out.consequent_counts[found] = (
                _count(itemset, trial, table, demands)
                if consequent
                else table.slots[find(table, table.ranks[item], table.keys[item])].count
                & demands.count_bits
            )
            found += 1
        if popcount(trial) < most:
            consequent, hashed, untried = trial, hashed - table.keys[item], movable & (bit - 1)
    return found


@helper
def _below_lowest(bits: int) -> int:
    """The bits below the lowest that is set, or all if none is."""
    return (bits & -bits) - 1


@helper
def _count(itemset: Ids, chosen: int, table: Supports, demands: Demands) -> int:
    rarest, hashed = describe(table, itemset, chosen)
    return int(table.slots[find(table, rarest, hashed)].count & demands.count_bits)


@helper
def _is_redundant(
    itemset: Ids,
    antecedent: int,
    consequent: int,
    required: int,
    confidence: float,
    table: Supports,
    demands: Demands,
) -> bool:
    """Whether a smaller antecedent gives the consequent at least as confidently.

    Usually one that lacks a single item does, so those are tried first.
    """
    droppable = singles = antecedent & ~required
    subsets = droppable
    while subsets:
        if singles:
            dropped, singles = singles & -singles, singles & (singles - 1)
        else:
            dropped, subsets = subsets, (subsets - 1) & droppable
        if dropped != antecedent:
            both = _count(itemset, antecedent ^ dropped | consequent, table, demands)
            if both / _count(itemset, antecedent ^ dropped, table, demands) >= confidence:
                return True
    return False


@kernel
def _write_sides(
    offsets: Array,
    values: Ids,
    rows: Longs,
    consequents: Longs,
    codes: Array,
    left_offsets: Array,
    left_values: Array,
    right_offsets: Array,
    right_values: Array,
) -> None:
    left = right = left_offsets[0] = right_offsets[0] = 0
    for rule, row in enumerate(rows):
        moved = consequents[rule]
        for item in values[offsets[row] : offsets[row + 1]]:
            left_values[left] = right_values[right] = codes[item]
            left, right, moved = left + 1 - (moved & 1), right + (moved & 1), moved >> 1
        left_offsets[rule + 1], right_offsets[rule + 1] = left, right
