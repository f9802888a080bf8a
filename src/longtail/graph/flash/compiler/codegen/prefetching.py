"""The code that fetches the data of later rows into the cache, while a pass works on this one.

A row that visits its neighbours waits for one cache miss after another: its attributes, its
neighbours, and their attributes. The first two can be foreseen, though not by the processor, since
the rows of a set have gaps between them.
"""

from dataclasses import replace
from typing import Any

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.codegen import tallies
from longtail.graph.flash.compiler.codegen.writer import KernelWriter, Value
from longtail.graph.flash.runtime.heap import HEADER
from longtail.graph.flash.types import INT, VERTEX, ListOf
from longtail.graph.store import queues

#: How many rows ahead to fetch a row's own cells, and then the lists that they lead to.
_FAR, _NEAR = 16, 8
#: The neighbours in a cache line.
_LINE = 16
#: How many neighbours ahead to fetch a stored list, and how many of its cache lines.
_NEXT, _LINES = 3, 3


def look_ahead(out: KernelWriter, step: ir.Pass) -> None:
    """Write the prefetches that open a row's turn, if the pass is one that gains by them."""
    nodes = list(walking.walk(step.body))
    sources = [getattr(node, role, None) for node in nodes for role in ("source", "route")]
    visited = [e for e in sources if isinstance(e, ir.Neighbours) and isinstance(e.owner, ir.Me)]
    gains = out.is_growing or visited or any(map(tallies.is_by_vertex, nodes))
    if not isinstance(step.source, ir.Set) or not gains:
        return
    last = out.at_start(f"{out.words(step.source, INT)[0]} + {HEADER - 1} + stop")
    far, near = (out.temporary(f"heap[min(entry + {rows}, {last})]") for rows in (_FAR, _NEAR))
    if out.is_growing:
        _queues_of_ends(out, nodes, far, near)
        return
    reads = (node for node in nodes if isinstance(node, ir.Read | ir.Neighbours))
    # What is read of neighbours often lies near the row's own cell, where ids follow the map.
    me, nearby = ir.Me(VERTEX), step.source.domain == VERTEX and not out.is_reordered
    reads = (replace(e, owner=me) if nearby and _is_of_vertex(e) else e for e in reads)
    for node in dict.fromkeys(each for each in reads if isinstance(each.owner, ir.Me)):
        if isinstance(node, ir.Neighbours):
            cells, items = (
                out.array("longs", "offsets", node.direction),
                out.array("ints", "rows", node.direction),
            )
            out.line(f"prefetch({items}, {cells}[{near}])")
            out.line(f"prefetch({items}, {cells}[{near}] + {_LINE})")
            for weights in _aligned(out, nodes, node.direction):
                out.line(f"prefetch({weights}, {cells}[{near}])")
                out.line(f"prefetch({weights}, {cells}[{near} + 1] - 1)")
        else:
            cells = out.column(node.column)[0]
            if isinstance(node.type, ListOf):
                out.line(f"prefetch(heap, {cells}[{near}])")
        out.line(f"prefetch({cells}, {far})")


def _is_of_vertex(node: ir.Node) -> bool:
    return isinstance(node, ir.Read) and node.column.domain == VERTEX and not walking.has_list(node)


def look_ahead_in(out: KernelWriter, loop: ir.Each, item: Value) -> None:
    """In a loop over neighbours, fetch the stored lists that it will read of later ones."""
    if not (isinstance(loop.source, ir.Neighbours) and item.via) or out.is_growing:
        return
    reads = (e for e in walking.walk(loop.element) if isinstance(e, ir.Read))
    lists = (e for e in reads if isinstance(e.type, ListOf) and e.owner == ir.get(loop.variable))
    for column in dict.fromkeys(each.column for each in lists):
        rows, (handles,) = out.array("ints", "rows", item.via[0]), out.column(column)
        far, near = (f"{rows}[min({item.via[1]} + {n}, len({rows}) - 1)]" for n in (_NEAR, _NEXT))
        out.line(f"prefetch({handles}, {far})")
        first = out.temporary(f"{handles}[{near}]")
        out.write([f"prefetch(heap, {first} + {line * _LINE // 2})" for line in range(_LINES)])


def _aligned(out: KernelWriter, nodes: list[Any], direction: str) -> list[str]:
    """The arrays of the edges' properties that loops over a row's own neighbours read."""
    own = ir.Neighbours(ListOf(VERTEX), direction, ir.Me(VERTEX))
    loops = (e for e in nodes if own in (getattr(e, "source", None), getattr(e, "route", None)))
    edges = [ir.get(loop.edge) for loop in loops]
    columns = (e.column for e in nodes if isinstance(e, ir.Read) and e.owner in edges)
    return [out.aligned(direction, each) for each in dict.fromkeys(columns) if out.is_fixed(each)]


def _queues_of_ends(out: KernelWriter, nodes: list[Any], far: str, near: str) -> None:
    """In a growing graph, fetch the queues that later edges' searches start from.

    Those are the neighbours of a `v` that comes from `for v in [id.source]`, or `id.target`.
    """
    loops, ends = [node for node in nodes if isinstance(node, ir.Each)], {}
    for loop in loops:
        match walking.operands(loop.source, "list"):
            case (ir.Read(_, column, ir.Me()),):
                ends[ir.get(loop.variable)] = out.column(column)[0]
    for loop in loops:
        if isinstance(queue := loop.source, ir.Neighbours) and queue.owner in ends:
            headers, owners = out.array("ints", "offsets", queue.direction), ends[queue.owner]
            out.line(f"prefetch({headers}, {queues.HEADER} * {owners}[{far}])")
            start = out.temporary(f"{headers}[{queues.HEADER} * {owners}[{near}] + {queues.START}]")
            out.line(f"prefetch({out.array('ints', 'rows', queue.direction)}, {start})")
            reads = (e for e in nodes if isinstance(e, ir.Read) and e.owner == ir.get(loop.edge))
            for column in dict.fromkeys(each.column for each in reads):
                out.line(f"prefetch({out.aligned(queue.direction, column)}, {start})")
