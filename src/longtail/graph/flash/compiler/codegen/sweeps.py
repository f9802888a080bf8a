"""The code of a fold over all of a vertex's senders, which reads the edges by `tiles`.

The first row of a block sweeps all the edges that enter the block, and leaves each row's result in
the thread's scratch space.
"""

from collections.abc import Callable

from longtail.graph.flash import ir
from longtail.graph.flash.compiler.codegen.writer import KernelWriter, Value, accessor_of
from longtail.graph.flash.links import Slot
from longtail.graph.flash.runtime.tiles import BITS, tiled
from longtail.graph.flash.types import FLOAT, VERTEX, fields_of
from longtail.graph.flash.walking import is_call, operands

_MASK = (1 << BITS) - 1


def is_swept(items: ir.Expression) -> bool:
    """Whether a list is made of a vertex's `senders`, which only the tiling rewrite writes."""
    return isinstance(items, ir.Each) and is_call(items.source, "senders")


def has_senders(out: KernelWriter, node: ir.Call) -> Value:
    """Whether any edge of an index leads to the row."""
    direction = tiled(node.arguments[0].direction)  # type: ignore[attr-defined]
    return Value((f"{out.array('flags', 'reached', direction)}[row]",), is_sure=True)


def swept(
    out: KernelWriter, node: ir.Call, fold_in: Callable[[tuple[str, ...], Value], None]
) -> Value:
    """A fold's result for the row. `fold_in` writes how some cells take in one sender's value."""
    direction = tiled(operands(node.arguments[0].source, "senders")[0].direction)  # type: ignore[attr-defined]
    cuts, offsets = (out.array("longs", role, direction) for role in ("cuts", "offsets"))
    arcs, (kind,) = out.array("ints", "rows", direction), fields_of(node.type)
    cell_type = "float64" if kind == FLOAT else "int64"
    results = out.array(accessor_of(kind), "block", out.fresh(), cell_type)
    # Whoever is given a block's first row takes the whole block, so that it is swept only once.
    slot = out.link(Slot("cuts", direction))
    out.opening.insert(0, f"start, stop = whole_blocks(longs(frame, {slot}), start, stop)")
    ranges = out.at_start(f"(len({offsets}) - 1) // (len({cuts}) - 1)")
    block, first, last = (out.counter() for _ in range(3))
    with out.block(f"if row >= {last}"):
        out.line(f"while {cuts}[{block} + 1] <= row: {block} += 1")
        out.assign((first, last), (f"{cuts}[{block}]", f"{cuts}[{block} + 1]"))
        with out.block(f"for {(at := out.fresh('i'))} in range({last} - {first})"):
            out.assign((f"{results}[{at}]",), out.value(ir.identity(node.name, kind)).words)
        with out.block(f"for {(senders := out.fresh('i'))} in range({ranges})"):
            tile, at = out.temporary(f"{block} * {ranges} + {senders}"), out.fresh("i")
            with out.loop(f"for {at} in range({offsets}[{tile}], {offsets}[{tile} + 1])", None):
                arc = out.temporary(f"{arcs}[{at}]")
                row = out.temporary(f"({senders} << {BITS}) + ({arc} & {_MASK})")
                cell = f"{results}[({arc} >> {BITS}) & {_MASK}]"
                fold_in((cell,), out.at_row(VERTEX, row, (direction, at)))
    return Value((out.temporary(f"{results}[row - {first}]"),))
