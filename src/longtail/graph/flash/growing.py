"""A program that stays loaded while the graph under it grows and expires.

Its neighbours are the queues of `store.queues`. Its edges `E` are only the newest, and it starts
from a set `A` of those. Older edges have no numbers, so it can read only their keys.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from longtail.engine.base import Run
from longtail.graph.flash import ir
from longtail.graph.flash.links import Slot
from longtail.graph.flash.parameters import types_of
from longtail.graph.flash.resident import is_worth_keeping, run_to_end
from longtail.graph.flash.runtime.kernels import kernel_of
from longtail.graph.flash.runtime.machine import Machine, MachineSetup
from longtail.graph.flash.runtime.shares import Share
from longtail.graph.flash.targets import CompileTarget, Key, Schema, Source
from longtail.graph.flash.translating import translate
from longtail.graph.flash.types import EDGE, FLOAT, INT, VERTEX
from longtail.graph.store.snapshot import Numbers
from longtail.kernels.arrays import Array, Longs

_TARGET = CompileTarget(
    frozenset(["fusion", "seeking"]),
    is_partitioned=False,
    is_reordered=False,
    is_unweighted=True,
    is_growing=True,
)
_FEWEST_VERTICES = 1 << 10
#: The degree from which the scheduler guesses a row's cost. It is kept low, since conditions prune
#: most of the loops, and threads would delay a small batch.
_DEGREE = 3
#: What is made of a returned list takes so many times its memory.
_COPIES_OF_A_TUPLE = 8


class GrowingGraph(NamedTuple):
    """The arrays that a program reads. They are changed in place between its runs."""

    #: As in `NeighbourQueues`, for the directions `out` and `in`.
    headers: Mapping[str, Numbers]
    neighbours: Numbers
    #: By name, each key of the edges in the queues.
    aligned: Mapping[str, Array]
    #: The keys of the vertices and of the newest edges, with those edges' `source` and `target`.
    columns: Mapping[Key, Array]


class GrowingProgram:
    """A program that returns a list of tuples with `width` fields.

    Args:
        parameters: Numbers. It may also read the parameter `vertices`, a bound on their numbers.
        compiled: Whether to compile its kernels now, never, or when that pays.
    """

    def __init__(
        self,
        graph: GrowingGraph,
        source: Source,
        parameters: Mapping[str, float],
        *,
        width: int,
        compiled: bool | None,
    ) -> None:
        self._graph, self._width, self._compiled = graph, width, compiled
        kinds = tuple(
            (key, FLOAT if array.dtype == np.float64 else INT)
            for key, array in graph.columns.items()
            if key[1] not in ("source", "target")
        )
        given = {**parameters, "vertices": 0}
        schema = Schema(True, INT, kinds, types_of(given), sets=(("A", EDGE),), is_raw=True)
        self._program = program = translate(source, schema, _TARGET)
        (self._seeds,) = (e for e in program.words if isinstance(e, ir.Set) and e.name == "A")
        constants = {e.parameter: e for e in program.words if isinstance(e, ir.Constant)}
        self._vertices = constants.pop("vertices", None)
        self._constants = {each: given[name] for name, each in constants.items() if name}
        self._machine: Machine | None = None
        for step in program.steps if compiled else ():
            if step.code:
                kernel_of(step.code.source).compile()

    def run(self, seeds: Longs, run: Run, *, vertices: int, work: float) -> Longs:
        """Run from some of the newest edges, and return an array of shape (width, tuples).

        Args:
            vertices: A bound on the vertices' numbers.
            work: A bound on the edges that it visits.
        """
        machine, self._machine = self._machine, None  # One that fails is not used again.
        values: dict[Any, Any] = {self._seeds: seeds}
        if machine is None or machine.state.share.count_of(VERTEX) < vertices:
            machine = self._new_machine(run, max(2 * vertices, _FEWEST_VERTICES))
            values |= self._constants
        machine.restart(values | ({self._vertices: vertices} if self._vertices else {}))
        fields = run_to_end(machine, (work, self._width), run)
        self._machine = machine if is_worth_keeping(machine) else None
        return fields

    def _new_machine(self, run: Run, vertices: int) -> Machine:
        """A machine with marks for so many vertices."""
        graph, program = self._graph, self._program
        # No step of such a program maps rows to numbers.
        arrays: dict[Slot, Array] = {Slot(role): np.zeros(0) for role in ("row_of", "number_of")}
        for slot in program.slots:
            if slot.role == "aligned":
                arrays[slot] = graph.aligned[slot.detail.name]
            elif slot.role in ("offsets", "rows"):
                is_header = slot.role == "offsets"
                arrays[slot] = graph.headers[slot.owner] if is_header else graph.neighbours
        counts = {VERTEX: np.array([0, vertices]), EDGE: np.array([0, _DEGREE * vertices])}
        share = Share(0, counts, arrays, {})
        given = {each: [graph.columns[each.domain, each.name]] for each in program.columns}
        budget = run.memory // _COPIES_OF_A_TUPLE
        return MachineSetup(program, share, True, given, budget, run.workers, self._compiled)()
