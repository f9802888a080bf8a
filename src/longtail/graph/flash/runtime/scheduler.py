"""The scheduler, which runs one pass: uncompiled, compiled, or compiled on several threads.

Work is counted in rough operations: a pass's rows times the cost that the step table gives a row.
"""

import sys
import time

from longtail.graph.flash import ir
from longtail.graph.flash.runtime import outputs, stepping
from longtail.graph.flash.runtime.heap import STOPPED, Stopped
from longtail.graph.flash.runtime.kernels import kernel_of
from longtail.graph.flash.runtime.lanes import Lanes
from longtail.graph.flash.runtime.program import KernelCode, ProgramStep
from longtail.graph.flash.runtime.state import PartitionState
from longtail.graph.flash.types import EDGE, VERTEX
from longtail.graph.store.csr import on_threads

#: The work that makes a thread worth starting.
THREADS_WORK = 150_000
#: The most work that plain Python does before it asks again whether compiling pays.
_PLAIN_WORK = 20_000
#: Each lane takes rows at least so many times, so that all end at about the same time.
_TURNS = 64
#: An uncompiled serial loop's work for a vertex or an edge, and the seconds of a long turn of it.
_SERIAL_WORK, _LONG_TURN = 10, 1.5


class Scheduler:
    """Runs the passes of one partition, on up to `threads` lanes."""

    def __init__(self, state: PartitionState, lanes: Lanes, *, threads: int) -> None:
        self._state, self._lanes, self._threads = state, lanes, threads
        #: The outermost serial loop that last began a turn, and when.
        self._last_loop, self._last_turn = -1, time.perf_counter()

    def run_pass(self, step: ProgramStep, code: KernelCode) -> bool:
        """Run the current step, and return whether its `other` step is next.

        It is if several lanes made outputs, which must be merged, or if a whole loop's kernel is
        not compiled, so that the loop's own steps must run instead.
        """
        state, lanes, kernel = self._state, self._lanes, kernel_of(code.source)
        at, lane = int(state.words[stepping.AT]), lanes.frame(0)
        rows, cost = lanes.call(stepping.rows_of, lane, at), int(lanes.table[at + stepping.COST])
        first = int(lanes.table[at + stepping.FIRST])
        later = 0 if code.is_nested else self._future_work(step, code, cost)
        if code.is_whole_loop and not self._compile_loop_if_due(code, at, later):
            return True
        started, done = time.perf_counter(), 0
        lanes.call(stepping.begin, lane, at)
        while done < rows and not lanes.compile_if_due(
            kernel, at, max((rows - done) * cost, later)
        ):
            if state.memory.heap[STOPPED]:
                raise Stopped
            # Batches grow from one row, since a row may take far longer than its cost says.
            stop = min(rows, done + min(_PLAIN_WORK // cost, 4 * done) + 1)
            kernel.function(lane.views, code.links, first + done, first + stop)
            now = time.perf_counter()
            kernel.spent += now - started
            started, done = now, stop
        count = self._lane_count(code, rows - done, cost)
        state.words[stepping.CURSOR] = done
        if count > 1:
            self._run_lanes(code, at, rows, count)
        else:
            if done < rows:
                lanes.call(stepping.work, lane, at, rows, rows)
            lanes.call(stepping.finish, lane, at)
        return count > 1

    def _compile_loop_if_due(self, code: KernelCode, at: int, later: int) -> bool:
        """Say whether a serial loop is compiled. An inner one is if the outer's turn takes long."""
        kernel, waited = kernel_of(code.source), time.perf_counter() - self._last_turn
        if code.is_nested:
            return self._lanes.compile_if_due(kernel, at, sys.maxsize if waited > _LONG_TURN else 0)
        kernel.spent += min(waited, _LONG_TURN) if self._last_loop == at else 0
        is_compiled = self._lanes.compile_if_due(kernel, at, later)
        self._last_loop, self._last_turn = at, time.perf_counter()
        return is_compiled

    def _future_work(self, step: ProgramStep, code: KernelCode, cost: int) -> int:
        """A pass in a loop is likely to visit every row in time, and a serial loop the graph."""
        count_of = self._state.share.count_of
        if step.node == ir.ONCE:
            return _SERIAL_WORK * (count_of(VERTEX) + count_of(EDGE)) * bool(code.loops)
        return cost * count_of(step.node.domain) if code.is_in_loop and not code.is_merge else 0

    def _lane_count(self, code: KernelCode, rows: int, cost: int) -> int:
        """How many lanes pay. Merging what they combined must cost less than making it did."""
        work, count_of = rows * cost, self._state.share.count_of
        count = (
            1
            if code.is_merge or code.is_serial
            else min(self._threads, rows, work // THREADS_WORK + 1)
        )
        for output, _ in () if code.is_selective else code.outputs:
            if isinstance(output.place, ir.Mailbox) and output.fold == "combined":
                count = min(count, work // (4 * count_of(output.place.domain) + 1))
        return max(count, 1)

    def _run_lanes(self, code: KernelCode, at: int, rows: int, count: int) -> None:
        """Share the rows among `count` threads, and put their outputs together."""
        state, lanes = self._state, self._lanes

        def work(number: int) -> Exception | None:
            lane = lanes.frame(number)
            try:
                lanes.call(stepping.work, lane, at, rows, rows // (_TURNS * count))
            except Exception as error:
                lanes.stop()
                return error
            return None

        own, *others = [lanes.frame(number) for number in range(count)]
        for lane in others:
            lanes.call(stepping.begin, lane, at)
        errors = [*filter(None, on_threads(count, work))]
        if errors:
            # The lane that failed stopped the others, so its error is the one to show.
            raise min(errors, key=lambda error: isinstance(error, Stopped))
        made = []
        for lane in (own, *others):
            lanes.call(stepping.finish, lane, at)
            made.append(outputs.read(state, code))
        for (output, _), parts in zip(code.outputs, zip(*made, strict=True), strict=True):
            outputs.combine(state, output, list(parts))
