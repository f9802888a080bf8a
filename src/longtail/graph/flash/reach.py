"""A program's reach: how much of the graph a partition must hold in order to run it."""

import enum
from collections.abc import Collection, Sequence

from longtail.graph.flash import ir, walking
from longtail.graph.flash.links import Slot
from longtail.graph.flash.types import EDGE, element_of, fields_of

_THIS_EDGE = ir.Me(EDGE)


class Reach(enum.Enum):
    """What a partition holds, besides its own vertices and their edges."""

    #: The attributes of their neighbours, which it keeps as *ghosts*.
    NEIGHBOURS = enum.auto()
    #: The attributes of every vertex.
    VERTICES = enum.auto()
    #: Every edge as well.
    GRAPH = enum.auto()


def reach_of(nodes: Sequence[ir.Node], slots: Collection[Slot], *, is_reordered: bool) -> Reach:
    """The reach of a program that has these nodes, and whose kernels use these arrays.

    Ghosts need kernels that are compiled for rows that differ from the vertices' numbers. Those
    look a row up by its number for just the vertices that they did not come to by an edge.
    """
    roles = {slot.role for slot in slots}
    if roles & {"edges", "keys"} or _names_edges(nodes) or any(map(_needs_graph, nodes)):
        return Reach.GRAPH
    if not is_reordered or "row_of" in roles or any(isinstance(n, ir.Order) for n in nodes):
        return Reach.VERTICES
    return Reach.NEIGHBOURS


def _names_edges(nodes: Sequence[ir.Node]) -> bool:
    """Whether an edge is a value, and not only the row whose attributes are read."""
    owners = sum(isinstance(node, ir.Read) and node.owner == _THIS_EDGE for node in nodes)
    return sum(node == _THIS_EDGE for node in nodes) > owners


def _needs_graph(node: ir.Node) -> bool:
    match node:
        case ir.Neighbours(_, _, owner):
            return not isinstance(owner, ir.Me)
        case ir.Read(_, column) if column.is_given:
            # A text's code depends on its whole column, and the nameless `rank` on all degrees.
            is_coded = any(each.coded is not None for each in fields_of(element_of(column.type)))
            return is_coded or not column.name
        case ir.Pass(source, body):  # A bag is in the order of its senders' numbers.
            return source.domain == EDGE and walking.has(body, ir.Push)
        case ir.Order(_, source):
            return source.domain == EDGE
    return isinstance(node, ir.Rewire | ir.Print)
