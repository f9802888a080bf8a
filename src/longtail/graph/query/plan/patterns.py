"""The steps of a plan that match patterns, and the parts of a pattern."""

import functools
from collections.abc import Iterable
from dataclasses import field, replace
from typing import Any

from longtail.graph.diagnostics import Position
from longtail.graph.query.plan.nodes import START, Expression, Names, Node, PlanStep, node_class

#: The most edges that a pattern may be written with. It may have twice as many vertices.
MOST_HOPS = 100


@node_class
class Unit(Node):
    """What a quantified path pattern repeats: a chain of edges, with variables of its own."""

    #: In the order of the chain, so one more than there are hops.
    vertices: tuple[str, ...]
    hops: "tuple[Hop, ...]"

    def _binds(self) -> Iterable[str]:
        return *self.vertices, *(hop.edge for hop in self.hops)


@node_class
class Hop(Node):
    """An edge of a pattern, from `left` to `right`. With `lengths`, it is a path of edges."""

    left: str
    edge: str
    right: str
    #: `out`; `either`; `both`, which takes a self-loop twice; or for a path, also `in`.
    direction: str
    #: The edge has one of these labels, if there are any.
    labels: tuple[str, ...] = ()
    #: Hops with the same scope never share an edge.
    scope: str | None = None
    #: The fewest and the most edges of a path. None for the most means that there is no limit.
    lengths: tuple[int, int | None] | None = None
    #: What must hold for each edge of a path. In these conditions, `edge` names that one edge.
    each: tuple[Expression, ...] = ()
    #: `one` if a single shortest path is wanted, and `all` if every shortest path is.
    shortest: str | None = None
    at: Position = field(default=START, compare=False)
    #: What the path repeats, if more than an edge matters. Then `lengths` counts repetitions,
    #: `each` must hold for each of those, and `edge` lists the edges of them all.
    unit: Unit | None = None

    @functools.cached_property
    def repeated(self) -> Unit:
        """Its `unit`, or else one of a single edge."""
        ends = "this vertex", "next vertex"
        return self.unit or Unit(
            ends, (hop_from(ends[0], self.edge, ends[1], self.direction, self.labels),)
        )

    @functools.cached_property
    def of_any_length(self) -> "Hop":
        return replace(self, lengths=(0, None))

    @functools.cached_property
    def patterns(self) -> "dict[Any, Match]":
        """Room for the patterns of one repetition, whose stages are cached while they live."""
        return {}


@node_class
class Match(PlanStep):
    """Extend each row with every match of a pattern that meets the `conditions`."""

    vertices: tuple[str, ...]
    hops: tuple[Hop, ...]
    conditions: tuple[Expression, ...]
    #: The pattern's vertices that the incoming rows already hold.
    bound: Names
    #: Set by the optimizer: the variables that later steps read, whether duplicate rows make no
    #: difference to them, and how many rows they read at most.
    keep: Names = frozenset()
    is_set: bool = False
    most: Expression | None = None

    @property
    def names(self) -> Names:
        """The variables of all the pattern's vertices and edges."""
        return frozenset([*self.vertices, *(hop.edge for hop in self.hops)])

    def _uses(self) -> Iterable[str]:
        return self.bound

    def _binds(self) -> Iterable[str]:
        return self.names - self.bound


@node_class
class Shortest(PlanStep):
    """Extend each row with the shortest matches of a chain of hops, for each pair of its ends."""

    #: In the order of the chain. One whose unit has no edge only tests the vertex where it stands.
    legs: tuple[Hop, ...]
    #: What a whole match must meet in order to count.
    conditions: tuple[Expression, ...]
    #: How many matches a pair gets. If it `is_grouped`, it gets all those of so many lengths.
    count: int
    is_grouped: bool
    #: Whether the search starts from the chain's last vertex, and not from its first.
    is_backward: bool = False
    #: Whether the rows hold the other end too.
    is_joined: bool = True
    #: Whether the two ends must differ.
    is_open: bool = False
    #: Set by the optimizer: how many rows later steps read at most.
    most: Expression | None = None

    @property
    def start(self) -> str:
        return self.legs[-1].right if self.is_backward else self.legs[0].left

    @property
    def end(self) -> str:
        return self.legs[0].left if self.is_backward else self.legs[-1].right

    @property
    def bound(self) -> Names:
        """The vertices that the incoming rows hold."""
        return frozenset([self.start, self.end] if self.is_joined else [self.start])

    @property
    def names(self) -> Names:
        """The variables that it binds."""
        own = (name for hop in self.legs for name in (hop.left, hop.edge, hop.right))
        return frozenset(own) - self.bound

    def _uses(self) -> Iterable[str]:
        return self.bound

    def _binds(self) -> Iterable[str]:
        return self.names


def hop_from(
    start: str,
    edge: str,
    end: str,
    direction: str,
    labels: tuple[str, ...],
    scope: str | None = None,
) -> Hop:
    """A hop of one edge. One that points `in` is turned round, so that it points `out`."""
    if direction == "in":
        return Hop(end, edge, start, "out", labels, scope)
    return Hop(start, edge, end, direction, labels, scope)
