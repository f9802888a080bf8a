"""The code of a `tally` by vertex, which needs no hash table: a sparse accumulator.

Each thread has a sum for every vertex, and lists the vertices in the order in which it first adds
to them. An unused sum holds the bits of the whole number null. As a float that is -0.0, which can
be added to as it is, and which no sum with another number gives.
"""

from collections.abc import Callable

from longtail.graph.flash import ir
from longtail.graph.flash.compiler.codegen.masking import Appender
from longtail.graph.flash.compiler.codegen.writer import KernelWriter, Value, accessor_of
from longtail.graph.flash.types import FLOAT, INT, VERTEX, element_of, fields_of

_Consumer = Callable[[Value], None]


def is_by_vertex(node: ir.Node) -> bool:
    """Whether this is a tally of pairs, each a vertex and a number."""
    if not (isinstance(node, ir.Call) and node.name == "tally"):
        return False
    return fields_of(element_of(node.type)) in ((VERTEX, INT), (VERTEX, FLOAT))


def by_vertex(
    out: KernelWriter,
    node: ir.Call,
    each_pair: Callable[[_Consumer], None],
    consume: _Consumer | None = None,
) -> str:
    """Write a tally, and return the place of its list. With `consume`, it is streamed instead.

    Args:
        each_pair: Writes the loops over the pairs to add up. Neither field may be null.
    """
    kind = fields_of(element_of(node.type))[1]
    cell_type = "float64" if kind == FLOAT else "int64"
    sums = out.array(accessor_of(kind), "sums", out.open_tallies, cell_type)
    out.open_tallies += 1
    found = Appender(out, element_of(node.type))

    def add(pair: Value) -> None:
        vertex, number = pair.words
        found.make_room("0")
        old = out.temporary(f"{sums}[{vertex}]")
        if kind == FLOAT:
            is_new, total = f"bits_of({old}) == NULL", f"{old} + ({number} + 0.0)"
        else:
            is_new = f"{old} == NULL"
            total = f"sum_of(pick({is_new}, 0, {old}), {number}, {out.overflow(node.at)})"
        found.add((vertex,), is_new)
        out.line(f"{sums}[{vertex}] = {total}")

    each_pair(add)
    found.close()
    at = out.fresh("i")
    with out.loop(f"for {at} in range({found.first}, {found.end}, 2)", None):
        vertex = out.temporary(f"heap[{at}]")
        total = out.temporary(f"{sums}[{vertex}]")
        out.line(f"{sums}[{vertex}] = {'-0.0' if kind == FLOAT else 'NULL'}")
        if consume:
            consume(Value((vertex, total)))
        else:
            out.line(f"{out.heap(kind)}[{at} + 1] = {total}")
    out.open_tallies -= 1
    return found.list
