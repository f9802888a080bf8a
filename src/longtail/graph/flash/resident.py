"""A program that stays loaded, so that running it with other numbers costs microseconds."""

import weakref
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from longtail.engine.base import Finished, Run
from longtail.graph.flash import ir
from longtail.graph.flash.graphs import ProgramGraph
from longtail.graph.flash.running import ProgramInputs, RunOptions
from longtail.graph.flash.runtime import heap
from longtail.graph.flash.runtime.machine import Machine
from longtail.graph.flash.targets import Source
from longtail.graph.flash.translating import translate
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs

#: The most work in the caller's own thread, where Ctrl-C must wait for its end.
_BRIEF_WORK = 500_000_000
#: A machine whose lists have taken more words than this is not kept.
_MOST_KEPT = 1 << 24
#: Only so many programs keep their machines: the last to have made one.
_MOST_RESIDENTS = 32
_recent: deque["weakref.ref[ResidentProgram]"] = deque()


class ResidentProgram:
    """A program that keeps its machines between runs, for a query's matcher.

    The program returns a list, in no order, and reads nothing that an earlier run has left. Its
    parameters are numbers, or arrays of integers. Several threads may run it at once.
    """

    def __init__(self, graph: ProgramGraph, source: Source) -> None:
        self._graph, self._source = graph, source
        self._idle: list[tuple[Any, Machine, dict[str, ir.Constant]]] = []

    def run(
        self, parameters: Mapping[str, Any], size: tuple[float, int], run: Run, options: RunOptions
    ) -> Longs:
        """A row for each field of the list. `size` is the most work, and the number of fields."""
        partitions = options.partitions or run.partitions
        settings = run.workers, run.memory, options.rewrites, options.compiled
        is_here = partitions == 1 and not run.is_remote
        try:
            used, machine, constants = self._idle.pop()
        except IndexError:
            used = None
        if used == settings and is_here:
            machine.restart({constants[name]: parameters[name] for name in constants})
        else:
            schema = self._graph.schema(parameters)._replace(is_raw=True)
            program = translate(self._source, schema, options.target(self._graph, partitions))
            setups = ProgramInputs(self._graph, program, parameters).setups(
                run, partitions, options.compiled
            )
            if not is_here:
                return _fields(run.supersteps("Running", setups)[0], size[1])
            machine, owners = next(setups)(), program.words
            _recent.append(weakref.ref(self))
            if len(_recent) > _MOST_RESIDENTS and (oldest := _recent.popleft()()):
                oldest._idle.clear()
            constants = {
                c.parameter: c for c in owners if isinstance(c, ir.Constant) and c.parameter
            }
        fields = run_to_end(machine, size, run)
        if is_worth_keeping(machine):
            self._idle.append((settings, machine, constants))
        return fields


def run_to_end(machine: Machine, size: tuple[float, int], run: Run) -> Longs:
    """Run a machine of this process, and return its list as `ResidentProgram.run` does."""
    if size[0] > _BRIEF_WORK:
        return _fields(run.supersteps("Running", [lambda: machine])[0], size[1])
    finished = machine.advance([])
    assert isinstance(finished, Finished)
    return _fields(finished.result, size[1])


def is_worth_keeping(machine: Machine) -> bool:
    """Whether a machine holds little enough memory to wait for another run."""
    return bool(machine.state.memory.heap[heap.TOP] <= _MOST_KEPT)


def _fields(words: Longs, width: int) -> Longs:
    """Turn a list's words, element after element, into an array of shape (width, elements)."""
    fields = arrow.empty(len(words), np.int64).reshape(width, -1)
    fields[:] = words.reshape(-1, width).T
    return fields
