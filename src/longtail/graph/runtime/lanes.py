"""Running one pass: uncompiled, compiled, or compiled on several threads, each in its own lane."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from longtail.graph.flash import ir
from longtail.graph.flash.assembly import Code, Step
from longtail.graph.runtime import outputs, stepping
from longtail.graph.runtime.heap import STOPPED, Stopped
from longtail.graph.runtime.kernels import kernel_of

if TYPE_CHECKING:
    from longtail.graph.runtime.machine import Machine

#: The work that makes a thread worth starting, and that plain Python does between two looks.
THREADS_WORK, _PLAIN_WORK = 150_000, 20_000
#: Each lane takes rows at least so many times, so that all end at about the same time.
_TURNS = 64


def run_pass(machine: "Machine", step: Step, code: Code) -> bool:
    """Return whether several lanes made outputs."""
    at, kernel, lane = int(machine.words[stepping.AT]), kernel_of(code.source), machine.lane(0)
    rows, cost = machine.call(stepping.rows_of, lane, at), int(machine.table[at + stepping.COST])
    first, links = int(machine.table[at + stepping.FIRST]), code.links
    # A pass in a loop is likely to visit every row, sooner or later.
    later = machine.share.count_of(step.node.domain) if code.is_in_loop and not code.is_merge else 0
    started, done = time.perf_counter(), 0
    machine.call(stepping.begin, lane, at)
    while done < rows and not machine.is_compiled(kernel, at, max(rows - done, later) * cost):
        if machine.memory.heap[STOPPED]:
            raise Stopped
        stop = min(rows, done + _PLAIN_WORK // cost + 1)
        kernel.plain(lane.views, links, first + done, first + stop)
        kernel.spent += -started + (started := time.perf_counter())
        done = stop
    lanes = _lanes_for(machine, code, rows - done, cost)
    machine.words[stepping.CURSOR] = done
    if lanes > 1:
        _run_lanes(machine, code, at, rows, lanes)
    else:
        if done < rows:
            machine.call(stepping.work, lane, at, rows, rows)
        machine.call(stepping.finish, lane, at)
    return lanes > 1


def _lanes_for(machine: "Machine", code: Code, rows: int, cost: int) -> int:
    """Merging what lanes combined must cost less than making it did."""
    lanes = 1 if code.is_merge else min(machine.threads, rows, rows * cost // THREADS_WORK + 1)
    for output, _ in code.outputs:
        if isinstance(output.place, ir.Mailbox) and output.fold == "combined":
            lanes = min(lanes, rows * cost // (4 * machine.share.count_of(output.place.domain) + 1))
    return max(lanes, 1)


def _run_lanes(machine: "Machine", code: Code, at: int, rows: int, count: int) -> None:
    def work(lane: Any) -> Exception | None:
        try:
            machine.call(stepping.work, lane, at, rows, rows // (_TURNS * count))
        except Exception as error:
            machine.interrupt()
            return error
        return None

    lanes = [machine.lane(number) for number in range(count)]
    for lane in lanes[1:]:
        machine.call(stepping.begin, lane, at)
    machine.pool = machine.pool or ThreadPoolExecutor(machine.threads - 1, "longtail")
    others = [machine.pool.submit(work, lane) for lane in lanes[1:]]
    errors = [error for error in [work(lanes[0]), *(each.result() for each in others)] if error]
    if errors:
        raise min(errors, key=lambda error: isinstance(error, Stopped))
    made = []
    for lane in lanes:
        machine.call(stepping.finish, lane, at)
        made.append(outputs.read(machine, code))
    for (output, _), parts in zip(code.outputs, zip(*made, strict=True), strict=True):
        outputs.combine(machine, output, list(parts))
