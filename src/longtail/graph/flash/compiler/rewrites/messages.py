"""How the targets of a push use their messages: whether only the best of them matter.

A message's *key* is the field by which the best is chosen, or the message itself.
"""

import math
import operator
from typing import Any, NamedTuple

from longtail.graph.flash import ir, walking
from longtail.graph.flash.types import INT, Scalar, TupleOf
from longtail.graph.flash.walking import is_call, operands

_OPPOSITE = {"min": "max", "max": "min"}


class Ranking(NamedTuple):
    """Whether the `min` or the `max` is best, and of which field."""

    fold: str
    field: int


class Messages:
    """The messages of one push, as they are ranked by the first expression that chooses one."""

    def __init__(self, ranking: Ranking, key: ir.Expression) -> None:
        self.ranking = ranking
        #: The key as a sender computes it, and a stand-in for the best key that a target gets.
        self.key, self.best = key, ir.get(ir.Variable("best", key.type))

    @classmethod
    def of(cls, payload: ir.Expression, uses: Any) -> "Messages | None":
        """The messages with this payload, if any of the expressions chooses the best of them."""
        ranking = next(filter(None, map(_ranking, walking.walk(uses))), None)
        fields = operands(payload, "tuple") or (payload,)
        if ranking and all(isinstance(each.type, Scalar) for each in fields):
            return cls(ranking, fields[ranking.field])
        return None

    def abstracted(self, node: Any) -> Any:
        """An expression with `best` for the best key, and a stand-in for whatever else depends only
        on the messages that have it. Any `Incoming` that is left depends on the others too."""
        whole, index = operands(node, "field") or (node, ir.Literal(INT, 0))
        if _ranking(whole) == self.ranking:
            first = _first_field(whole)
            is_key = index == ir.Literal(INT, 0) and not isinstance(node.type, TupleOf)
            is_key &= not is_call(first, "-")
            return self.best if is_key else ir.get(ir.Variable("chosen", node.type))
        if isinstance(node, ir.Each) and _is_bag(node.source):
            sides = operands(self.abstracted(node.condition), "==")
            if {_field_index(each, node.variable) for each in sides if each != self.best} == {
                self.ranking.field
            } and self.best in sides:
                kept = self.abstracted(node.element)
                return ir.Call(node.type, "list", (kept, ir.get(ir.Variable("chosen", kept.type))))
        return walking.with_parts(node, self.abstracted)

    def samples(self) -> list[tuple[Any, Any, bool | None]]:
        """Pairs of a vertex's value and a key that stand for all, since they are only compared.

        With each is whether the key is better, or None where that is for the program to say.
        """
        sign = 1 if self.ranking.fold == "min" else -1
        known = [(0, key, key == -sign) for key in (-sign, 0, sign, None)]
        return [*known, *((None, key, None) for key in (0, sign * math.inf, None))]


def _ranking(node: Any) -> Ranking | None:
    """How an expression ranks the messages, if it is the least or greatest of something of each."""
    if isinstance(node, ir.Incoming):
        return Ranking(node.fold, 0) if node.fold in _OPPOSITE else None
    if not is_call(node, *_OPPOSITE):
        return None
    (items,) = node.arguments
    if _is_bag(items):
        return Ranking(node.name, 0)
    if not (isinstance(items, ir.Each) and _is_bag(items.source) and items.condition == ir.TRUE):
        return None
    if walking.has(items.element, ir.Incoming):
        return None
    fold, first = node.name, _first_field(node)
    if operands(first, "-")[:1] == (ir.Literal(first.type, 0),):  # As `argmax` has it.
        fold, first = _OPPOSITE[fold], first.arguments[1]
    field = _field_index(first, items.variable)
    return None if field is None else Ranking(fold, field)


def _first_field(chosen: Any) -> Any:
    """What a `min` or `max` compares first, if it is of a comprehension."""
    items = chosen.arguments[0] if isinstance(chosen, ir.Call) else None
    return (
        (operands(items.element, "tuple") or [items.element])[0]
        if isinstance(items, ir.Each)
        else None
    )


def _field_index(value: ir.Expression, message: ir.Variable) -> int | None:
    """Which field of a message the value is, if any."""
    whole, index = operands(value, "field") or (value, ir.Literal(INT, 0))
    return index.value if whole == ir.get(message) else None


def _is_bag(node: Any) -> bool:
    return isinstance(node, ir.Incoming) and not node.fold


_OPERATIONS: dict[str, Any] = {
    "<": lambda left, right: None not in (left, right) and left < right,
    "<=": lambda left, right: None not in (left, right) and left <= right,
    "==": operator.eq,
    "not": operator.not_,
    "and": lambda left, right: left and right,
    "or": lambda left, right: left or right,
    "is_null": lambda value: value is None,
    "choice": lambda holds, then, otherwise: then if holds else otherwise,
    "list": lambda *items: [item for item in items if item is not None],
    "min": lambda items: min(items, default=None),
    "max": lambda items: max(items, default=None),
}


def evaluate(value: ir.Expression, known: dict[Any, Any]) -> Any:
    """Evaluate on sample values. Anything but comparing and choosing raises LookupError."""
    match value:
        case ir.Literal(_, given) if given is None or isinstance(given, bool) or math.isinf(given):
            return given
        case ir.Let(_, variable, given, body):
            return evaluate(body, known | {ir.get(variable): evaluate(given, known)})
        case ir.Call(_, name, arguments):
            return _OPERATIONS[name](*(evaluate(each, known) for each in arguments))
    return known[value]
