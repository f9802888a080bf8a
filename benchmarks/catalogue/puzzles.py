"""Puzzles that are searches of a graph of states."""

import math

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, Sample


def _grid(rows, columns, **properties):
    cells = np.arange(rows * columns).reshape(rows, columns)
    sources = np.append(cells[:, :-1], cells[:-1])
    targets = np.append(cells[:, 1:], cells[1:])
    return Sample(cells.size, sources, targets, np.ones(len(sources)), False, properties)


def _room(count):
    side = math.isqrt(count)
    y, x = np.divmod(np.arange(side * side), side)
    return _grid(side, side, x=x, y=y)


def _pushed_across(room):
    return lt.algorithms.pushbox(room.graph, 0, math.isqrt(room.count) + 1, room.count - 1)


def _tiles(count):
    """One of the hardest eight puzzles, or for a size under 9, a puzzle of 2 by 3."""
    if count < 9:
        return _grid(2, 3, tile=[4, 5, 0, 1, 2, 3])
    return _grid(3, 3, tile=[8, 6, 7, 2, 5, 4, 3, 0, 1])


CASES = [
    Case("pushbox", _room, 900, 2, Run(_pushed_across)),
    # The boards are half the factorial of the cells: 504 times as many for 1.5 times the cells.
    Case("sliding_puzzle", _tiles, 9, 15, Run(lambda s: lt.algorithms.sliding_puzzle(s.graph))),
]
