"""How far each vertex is from the exits of a loop, by a breadth-first search back from them."""

import math

import numpy as np

from longtail.graph.diagnostics import Diagnostic
from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.plan.guides import Guide
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.columns import Broadcast, Column, Elements, materialize
from longtail.graph.query.values.grouping import distinct_numbers
from longtail.graph.query.values.objects import Vertex
from longtail.graph.query.values.paths import Paths
from longtail.kernels.arrays import Longs

_UNREACHED = np.iinfo(np.int32).max


class Distances:
    """For each vertex, the fewest turns to a target, as far out as has been asked for.

    Args:
        guide: How to take a turn backwards.
        targets: The patterns that find the targets.
        base: The rows from which the search goes on.
        context: The running query.
    """

    def __init__(
        self, guide: Guide, targets: list[plan.Match], base: RowBatch, context: QueryContext
    ) -> None:
        self._guide, self._context = guide, context
        self._turns = np.full(context.graph.counts[Vertex], _UNREACHED, np.int32)
        self._depth, self._frontier = 0, np.arange(0)
        # A simple path cannot go on through a vertex that all the paths have been to.
        self._is_open = np.ones(len(self._turns), np.bool_)
        if guide.simple_path and isinstance(paths := base[guide.simple_path], Paths):
            self._is_open[paths.shared_vertices()] = False
        names = {name for each in targets for name in each.reads}
        constants = {name: _as_constant(base[name]) for name in names}
        if None in constants.values():
            self._give_up()
        else:
            self._reach(targets, RowBatch(1, constants))  # type: ignore[arg-type]

    def within(self, rows: RowBatch, name: str, turns: int) -> tuple[RowBatch, bool]:
        """The rows whose vertex may be within so many turns, and whether others can arrive."""
        while self._depth < turns and len(self._frontier):
            if self._depth + 1 == turns and len(self._frontier) > rows.count:
                return rows, False  # To take the rows a turn forwards is cheaper.
            assert self._guide.back
            self._depth += 1
            ends = {self._guide.end: Elements(Vertex, self._frontier)}
            self._reach([self._guide.back], RowBatch(len(self._frontier), ends))
        at = materialize(rows[name])
        if not isinstance(at, Elements) or at.domain is not Vertex:
            return rows, False
        away = self._turns[at.numbers]
        is_near = away <= turns
        farthest = math.inf if len(self._frontier) else _UNREACHED - 1
        return rows.where(is_near), bool((away[~is_near] <= farthest).any())

    def _reach(self, patterns: list[plan.Match], rows: RowBatch) -> None:
        """Make the vertices that the patterns find, and that are new, the next frontier."""
        try:
            found = [self._context.perform((each,), rows, self._context) for each in patterns]
        except Diagnostic:  # A test fails at some vertex, to which the loop may never come.
            self._give_up()
            return
        reached = np.concatenate([_numbers(each[self._guide.start]) for each in found])
        reached = distinct_numbers(reached[self._turns[reached] == _UNREACHED], len(self._turns))
        self._turns[reached] = self._depth
        self._frontier = reached[self._is_open[reached]]

    def _give_up(self) -> None:
        """Take every vertex for a target, so that nothing is skipped."""
        self._turns[:], self._frontier = 0, np.arange(0)


def _numbers(vertices: Column) -> Longs:
    return vertices.numbers if isinstance(vertices, Elements) else np.arange(0)


def _as_constant(column: Column) -> Column | None:
    """A column's value as one row, if all its rows have the same."""
    is_constant = isinstance(column, Broadcast) or (
        isinstance(column, Elements) and (column.numbers == column.numbers[0]).all()
    )
    return Broadcast(column.take(np.arange(1)).values()[0], 1) if is_constant else None
