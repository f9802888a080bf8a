"""Rows as weighted vectors, and their cosines.

A row is a *bag*: its symbols in ascending order, with repeats. `weights` has each symbol's weight,
squared. Its last cell is for any symbol beyond the alphabet, which only a look-up has. A query is
spread out in `dense`, which has by symbol its count times that squared weight, and is otherwise 0.
"""

import math

import numpy as np

from longtail.kernels.arrays import Array, Longs, Ragged
from longtail.kernels.bits import signed
from longtail.kernels.jit import helper, kernel

#: Cosines are rounded up to multiples of 1 ÷ `_GRID`, unless they are within `_NOISE` of a step
#: above one. So equal ones tie, and one that is exactly a threshold passes, however sums round.
_GRID, _NOISE = 1e13, 0.05


def count_holders(bags: Ragged, rows: Longs, size: int) -> Longs:
    """For each symbol below `size`, count those of `rows` that hold it."""
    holders = np.zeros(size, np.int64)
    _count_holders(bags, rows, holders)
    return holders


def cosines(weights: Array, ours: Ragged, theirs: Ragged, left: Longs, right: Longs) -> Array:
    """The cosines of given pairs of rows, exactly as a search gives them."""
    found = np.empty(len(left))
    _cosines(weights, np.zeros(len(weights)), ours, theirs, left, right, found)
    return found


@helper
def span_of(bags: Ragged, row: int) -> slice:
    return slice(bags.offsets[row], bags.offsets[row + 1])


@helper
def repeats_at(bag: Array, at: int) -> int:
    """How often the symbol at a position stands there in a row."""
    stop = at + 1
    while stop < len(bag) and bag[stop] == bag[at]:
        stop += 1
    return stop - at


@helper
def square_of(weights: Array, bag: Array) -> float:
    """A vector's squared length. It is summed as in `cosine_of`, so that equal bags give just 1."""
    square, at = 0.0, 0
    while at < len(bag):
        count = repeats_at(bag, at)
        for _ in range(count):
            square += count * weights[min(signed(bag[at]), len(weights) - 1)]
        at += count
    return square


@helper
def spread(weights: Array, bag: Array, dense: Array) -> int:
    """Write a query into `dense`. Return how many of its symbols the alphabet has: the first."""
    at = 0
    while at < len(bag) and bag[at] < len(weights) - 1:
        count = repeats_at(bag, at)
        dense[bag[at]], at = count * weights[bag[at]], at + count
    return at


@helper
def cosine_of(dense: Array, bag: Array, squares: float) -> float:
    """The cosine of the query in `dense` and a bag. `squares` is the product of both's squares."""
    product = 0.0
    for at in range(len(bag)):
        product += dense[bag[at]]
    if product == 0:
        return 0.0
    return min(math.ceil(product / math.sqrt(squares) * _GRID - _NOISE) / _GRID, 1.0)


@kernel
def _count_holders(bags: Ragged, rows: Longs, holders: Longs) -> None:
    for row in rows:
        last = -1
        for symbol in bags.values[span_of(bags, row)]:
            holders[symbol] += symbol != last
            last = signed(symbol)


@kernel
def _cosines(
    weights: Array,
    dense: Array,
    ours: Ragged,
    theirs: Ragged,
    left: Longs,
    right: Longs,
    out: Array,
) -> None:
    for pair in range(len(out)):
        query, other = (
            ours.values[span_of(ours, left[pair])],
            theirs.values[span_of(theirs, right[pair])],
        )
        known = spread(weights, query, dense)
        out[pair] = cosine_of(dense, other, square_of(weights, query) * square_of(weights, other))
        for at in range(known):
            dense[query[at]] = 0
