"""What one round of a loop does to a vertex, found by symbolic execution.

Each value is written out in terms of what the vertex held before the round, and of its messages.
So temporaries, the order of statements, and whether a test is a `filter` or an `if` all vanish.
"""

import functools
import itertools
from typing import Any, NamedTuple

from longtail.graph.diagnostics import Position
from longtail.graph.flash import ir, walking

#: The conditions that must all hold for a statement to be reached.
Guard = tuple[ir.Expression, ...]

#: Writing temporaries out can double an expression at each one.
_MOST_NODES = 2000


class Obstacle(Exception):
    """What keeps a rewrite from a loop: its position, if it has one, and the reason."""

    def __init__(self, at: Position | None, reason: str) -> None:
        super().__init__(at, reason)
        self.at, self.reason = at, reason


class Write(NamedTuple):
    place: ir.Place
    guard: Guard
    value: ir.Expression
    at: Position | None


class Round:
    """The effects of the statements that have been run so far."""

    def __init__(self) -> None:
        #: The assignments to attributes.
        self.writes: list[Write] = []
        #: When a vertex is put in each set.
        self.kept: dict[ir.Source, Guard] = {}
        #: Where each condition of a guard is written.
        self.positions: dict[ir.Expression, Position | None] = {}
        #: The first statement that is more than assigning and choosing.
        self.obstacle: Obstacle | None = None
        self._known: list[Write] = []

    def run(self, body: ir.Body, guard: Guard = ()) -> Guard:
        """Note the effects of some statements, and return when their end is reached."""
        for node in body:
            match node:
                case ir.Assign(place, value, at):
                    self._known.append(Write(place, guard, self.resolved(value, guard), at))
                    self.writes += self._known[-1:] * isinstance(place, ir.Column)
                case ir.Filter(condition, at):
                    guard += self._conditions(self.resolved(condition, guard), at)
                case ir.Keep(place):
                    self.kept[place] = guard
                case ir.If():
                    self._branches(node, guard)
                case _:
                    reason = "this would see only some of the rounds' changes"
                    self.obstacle = self.obstacle or Obstacle(position_of(node), reason)
        return guard

    def resolved(self, value: ir.Expression, guard: Guard) -> ir.Expression:
        """An expression, in terms of what held before the round, wherever the guard holds."""
        places = walking.reads(value) & {each.place for each in self._known}
        value = walking.substitute(
            value, {ir.get(place): self.value_of(place, guard) for place in places}
        )
        if any(itertools.islice(walking.walk(value), _MOST_NODES, None)):
            raise Obstacle(None, "the loop is too long")
        return value

    def value_of(self, place: ir.Place, guard: Guard) -> ir.Expression:
        """What a place now holds, wherever the guard holds."""
        value = ir.get(place)
        for write in (each for each in self._known if each.place is place):
            is_sure = set(write.guard) <= set(guard)
            value = write.value if is_sure else _choice(all_of(write.guard), write.value, value)
        return value

    def _branches(self, node: ir.If, guard: Guard) -> None:
        holds = self.resolved(node.condition, guard)
        then = guard + self._conditions(holds, node.at)
        otherwise = guard + self._conditions(ir.test("not", holds), node.at)
        self.run(node.then, then)
        self.run(node.otherwise, otherwise)
        # What both branches assign has lost its earlier value.
        for place in walking.writes(node.then) & walking.writes(node.otherwise):
            value = _choice(holds, self.value_of(place, then), self.value_of(place, otherwise))
            self._known.append(Write(place, guard, value, node.at))

    def _conditions(self, holds: ir.Expression, at: Position | None) -> Guard:
        if parts := walking.operands(holds, "and"):
            return tuple(each for part in parts for each in self._conditions(part, at))
        self.positions.setdefault(holds, at)
        return (holds,)


def all_of(guard: Guard) -> ir.Expression:
    """The one condition that a guard stands for."""
    return functools.reduce(functools.partial(ir.test, "and"), guard) if guard else ir.TRUE


def position_of(tree: Any) -> Position | None:
    """The first position that is known in a tree."""
    return next((node.at for node in walking.walk(tree) if getattr(node, "at", None)), None)


def _choice(holds: ir.Expression, then: ir.Expression, otherwise: ir.Expression) -> ir.Expression:
    return ir.Call(then.type, "choice", (holds, then, otherwise))
