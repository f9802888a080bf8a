"""The code that fetches the data of later rows into the cache, while a pass works on this one.

A row that tallies its neighbours waits for one cache miss after another: its attributes, its
neighbours, theirs, and the sums. The first two can be foreseen, though not by the processor, since
the rows of a set have gaps between them.
"""

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.codegen import tallies
from longtail.graph.flash.compiler.codegen.writer import KernelWriter
from longtail.graph.flash.runtime.heap import HEADER
from longtail.graph.flash.types import INT, ListOf

#: How many rows ahead to fetch a row's own cells, and then the lists that they lead to.
_FAR, _NEAR = 8, 4
#: The neighbours in a cache line.
_LINE = 16


def look_ahead(out: KernelWriter, step: ir.Pass) -> None:
    """Write the prefetches that open a row's turn, if the pass is one that gains by them."""
    nodes = list(walking.walk(step.body))
    if not isinstance(step.source, ir.Set) or not any(map(tallies.is_by_vertex, nodes)):
        return
    last = out.at_start(f"{out.words(step.source, INT)[0]} + {HEADER - 1} + stop")
    far, near = (out.temporary(f"heap[min(entry + {rows}, {last})]") for rows in (_FAR, _NEAR))
    reads = (node for node in nodes if isinstance(node, ir.Read | ir.Neighbours))
    for node in dict.fromkeys(each for each in reads if isinstance(each.owner, ir.Me)):
        if isinstance(node, ir.Neighbours):
            cells, items = (
                out.array("longs", "offsets", node.direction),
                out.array("ints", "rows", node.direction),
            )
            out.line(f"prefetch({items}, {cells}[{near}])")
            out.line(f"prefetch({items}, {cells}[{near}] + {_LINE})")
        else:
            cells = out.column(node.column)[0]
            if isinstance(node.type, ListOf):
                out.line(f"prefetch(heap, {cells}[{near}])")
        out.line(f"prefetch({cells}, {far})")
