"""The code that reads neighbours from the queues of a growing graph (`store.queues`).

Queues are in the order of arrival, so they cannot be searched by bisection. All directions share
their arrays, so an edge's place says the same whichever of its ends it was found from.
"""

from collections.abc import Callable

from longtail.graph.flash import ir
from longtail.graph.flash.compiler.codegen.writer import KernelWriter, Value
from longtail.graph.flash.types import VERTEX
from longtail.graph.store.queues import HEADER, START, STOP

_OPPOSITE = {"out": "in", "in": "out"}
#: In neighbours scanned, the cost of a cache miss, and of marking and unmarking one neighbour.
_MISS, _MARK = 24, 4


def bounds(out: KernelWriter, direction: str, owner: Value) -> tuple[str, str]:
    """Where a vertex's queue starts and stops."""
    exists, row = out.row_of(owner, VERTEX)
    headers = out.array("ints", "offsets", direction)
    ending = "" if exists == "True" else f" if {exists} else 0"
    start, stop = (f"{headers}[{HEADER} * {row} + {cell}]{ending}" for cell in (START, STOP))
    return out.temporary(start), out.temporary(stop)


def seek(
    out: KernelWriter,
    node: ir.Neighbours,
    wanted: Value,
    consume: Callable[[Value], None],
    until: str | None,
) -> None:
    """Write the loop over the edges from one vertex to the `wanted` one, as in closing a cycle.

    It scans the shorter of the two vertices' queues. An outer loop often asks for the same `wanted`
    vertex many times. Once those scans have cost as much as marking its neighbours would, they are
    marked, and from then on only a marked vertex needs a scan.
    """
    here, rows = out.hold_value(node.owner), out.array("ints", "rows", node.direction)
    marks = out.array("flags", "marks", out.fresh())
    # The vertex that was last wanted, the cost of its scans, and the marked range of `rows`.
    asked, spent, first, last = (out.fresh("m") for _ in range(4))

    def set_marks(mark: int) -> str:
        at = out.fresh("i")
        return f"for {at} in range({first}, {last}): {marks}[{rows}[{at}]] = {mark}"

    out.opening.append(f"{asked}, {spent}, {first}, {last} = -1, 0, 0, 0")
    out.closing.append(set_marks(0))
    start, stop = bounds(out, _OPPOSITE[node.direction], wanted)
    with out.block(f"if {wanted.word} != {asked}"):
        out.line(set_marks(0))
        out.assign((asked, spent, first, last), (wanted.word, "0", "0", "0"))
    with out.block(f"if {last} == 0 and {spent} > {_MARK} * ({stop} - {start})"):
        out.assign((first, last), (start, stop))
        out.line(set_marks(1))
    with out.block(f"if {here.word} >= 0 and ({last} == 0 or {marks}[{here.word}] != 0)"):
        sought = out.temporary(here.word)
        with out.block(f"if {stop} - {start} > {_MISS}"):
            own_start, own_stop = bounds(out, node.direction, here)
            out.line(f"{spent} += {_MISS}")
            with out.block(f"if {own_stop} - {own_start} < {stop} - {start}"):
                out.assign((start, stop, sought), (own_start, own_stop, wanted.word))
        out.line(f"{spent} += {stop} - {start}")
        with (
            out.loop(f"for {(at := out.fresh('i'))} in range({start}, {stop})", until),
            out.block(f"if {rows}[{at}] == {sought}"),
        ):
            consume(out.at_row(VERTEX, wanted.word, (node.direction, at)))
