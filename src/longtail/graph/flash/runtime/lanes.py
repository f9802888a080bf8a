"""Lanes: the frames in which a partition's kernels run, one for each thread.

Lane 0 is the caller's own. Lanes share every array but their registers and their scratch space.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from longtail.graph.flash import frames, ir
from longtail.graph.flash.frames import Frame
from longtail.graph.flash.runtime import heap, step_table, stepping
from longtail.graph.flash.runtime.kernels import Kernel, kernel_of
from longtail.graph.flash.runtime.state import PartitionState
from longtail.graph.flash.runtime.tiles import BITS
from longtail.graph.flash.runtime.words import NULL
from longtail.graph.flash.types import EDGE, VERTEX
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs
from longtail.kernels.routines import compiled

#: The vertices and edges from which kernels are compiled sooner.
LARGE_GRAPH = 300_000
#: The words after a lane's registers, which keep the next lane's out of their cache lines.
_PADDING = 16


class Lanes:
    """A partition's step table and frames, and the choice between plain and compiled code.

    Args:
        state: The data that the frames point to.
        keys: The vertices' ids as words, if the program reads them.
        compiling: Whether to compile every kernel, none, or those for which it pays.
    """

    def __init__(
        self, state: PartitionState, keys: Array | None, *, compiling: bool | None
    ) -> None:
        self._state, self._keys, self._compiling = state, keys, compiling
        self._registers: list[Longs] = []
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_frames": []}  # They hold addresses in this process.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._registers = [each.copy() for each in self._registers]
        self._frames: list[Frame] = []
        self._has_machine_code = self._is_stopped = False

    @property
    def is_bound(self) -> bool:
        return bool(self._frames)

    def bind(self) -> None:
        """Make the step table anew, and forget the frames, whose arrays may have been replaced."""
        program = self._state.program
        self.table, self._links = step_table.tabulate(program, self._state.share)
        self._frames = []
        for at, step in zip(step_table.starts_of(program), program.steps, strict=False):
            if step.code and kernel_of(step.code.source).address:
                self.compile_if_due(kernel_of(step.code.source), at, work=0)

    def frame(self, number: int) -> Frame:
        """The frame of a lane, which is made when it is first needed."""
        while len(self._frames) <= number:
            if len(self._registers) == len(self._frames):
                count = self._state.program.register_count
                self._registers.append(np.zeros(count + _PADDING, np.int64))
            self._frames.append(self._new_frame(self._registers[len(self._frames)]))
        return self._frames[number]

    def call(self, routine: Callable[..., Any], lane: Frame, *arguments: int) -> Any:
        """Call a routine of `stepping`. Only its compiled form can call a compiled kernel."""
        if self._has_machine_code:
            return compiled(routine)(lane.addresses, *arguments)
        return routine(lane.views, *arguments)

    def compile_if_due(self, kernel: Kernel, at: int, work: int) -> bool:
        """Compile a step's kernel if that pays for so much work, and say whether it is."""
        if self._compiling is False:
            return False
        is_large = (
            self._state.share.count_of(VERTEX) + self._state.share.count_of(EDGE) > LARGE_GRAPH
        )
        is_due = self._compiling or kernel.is_worth_compiling(work, is_large=is_large)
        if is_due and not kernel.address:
            kernel.compile()
        self.table[at + stepping.ADDRESS] = kernel.address
        self._has_machine_code |= bool(kernel.address)
        return bool(kernel.address)

    def stop(self) -> None:
        """Make every running kernel raise `Stopped` soon. Any thread may call this."""
        self._is_stopped = True
        self._state.memory.heap[heap.STOPPED] = 1

    def collect_garbage(self) -> None:
        """Move the live lists to a new heap. The lanes must then be bound again."""
        program, memory = self._state.program, self._state.memory
        holders = [(self._state.words, program.list_words)]
        holders += [(registers, program.list_registers) for registers in self._registers]
        roots = [cells[places] for cells, places in holders]
        memory.collect_garbage(roots)
        for (cells, places), handles in zip(holders, roots, strict=True):
            cells[places] = handles
        for registers in self._registers:
            registers[: heap.FIXED_REGISTERS] = 0  # Their blocks were in the old heap.
        memory.heap[heap.STOPPED] = self._is_stopped

    def _new_frame(self, registers: Longs) -> Frame:
        program, share, memory = self._state.program, self._state.share, self._state.memory
        frame = Frame(frames.FIXED_SLOTS + len(program.slots))
        domains = [each.domain for each in program.words if isinstance(each, ir.Mailbox)]
        places = np.zeros(max(map(share.held_of, domains), default=0), np.int32)
        fixed: list[Array] = [memory.heap, memory.heap.view(np.float64), self._state.words]
        for slot, array in enumerate([*fixed, registers, places, self.table, self._links]):
            frame.put(slot, array)
        for key, slot in program.slots.items():
            if key.role == "column":
                frame.put(slot, memory.columns[key.owner][key.detail])
            elif key.role == "marks":
                frame.put(slot, np.zeros(share.count_of(VERTEX) + 1, np.int8))
            elif key.role == "bits":
                frame.put(slot, np.zeros(share.count_of(VERTEX) // 64 + 2, np.int64))
            elif key.role == "sums":
                frame.put(slot, np.full(share.count_of(VERTEX), NULL).view(key.detail))
            elif key.role == "block":
                frame.put(slot, arrow.empty(min(share.count_of(VERTEX), 1 << BITS), key.detail))
            elif key.role == "keys" and self._keys is not None:
                frame.put(slot, self._keys)
            else:
                frame.put(slot, share.arrays[key])
        return frame
