"""A plan as text, for `explain`."""

from collections.abc import Iterator
from typing import Any

from longtail.graph.flash import ir
from longtail.graph.flash.compiler.rewrites.plan import OperatorPlan
from longtail.graph.flash.types import EDGE, NOTHING, VERTEX, Type

_INFIX = {sign: sign for sign in ("+", "-", "*", "/", "%", "<", "<=", "==")} | {
    "and": "&&",
    "or": "||",
}
_DOMAINS: dict[Type, str] = {VERTEX: "V", EDGE: "E", NOTHING: "once"}
_BRACKETS = {"list": ("[", "]"), "tuple": ("(", ")"), "same": ("(", ")")}


def format_plan(plan: OperatorPlan) -> str:
    """The operators of a plan, indented, what prevents any rewrite, and those that fired."""
    prevented = [f"  line {at.line} prevents {name}: {why}" for name, at, why in plan.obstacles]
    prevented = ["Nearly rewritten:", *prevented] if prevented else []
    fired = [f"  {rewrite}: {detail}" for rewrite, detail in plan.fired] or ["  none"]
    return "\n".join(["Plan:", *_PlanPrinter().body(plan.body), *prevented, "Rewrites:", *fired])


class _PlanPrinter:
    def __init__(self) -> None:
        self._names: dict[ir.Place, str] = {}

    def name(self, place: Any) -> str:
        """A place's name. One that the compiler made is named by its kind and a number."""
        if isinstance(place, ir.Every):
            return _DOMAINS[place.domain]
        if place not in self._names:
            unnamed = (
                "rank"
                if isinstance(place, ir.Column)
                else f"{type(place).__name__.lower()}{len(self._names)}"
            )
            self._names[place] = place.name or unnamed
        return self._names[place]

    def body(self, body: ir.Body) -> Iterator[str]:
        return (f"  {line}" for node in body for line in self._statement(node))

    def _statement(self, node: Any) -> Iterator[str]:
        value, name = self._value, self.name
        match node:
            case ir.Pass(ir.Mailbox() as source):
                yield f"for each target of {name(source)}:"
            case ir.Pass(source):
                yield "once:" if source == ir.ONCE else f"for each of {name(source)}:"
            case ir.If(condition, then, otherwise):
                yield from (f"if {value(condition)}:", *self.body(then))
                yield from ("else:", *self.body(otherwise)) if otherwise else ()
            case ir.While(before, condition, _, at_least_once):
                yield from ("before each test:", *self.body(before)) if before else ()
                yield f"while {value(condition)}{', and at least once' * at_least_once}:"
            case ir.For(variable, _, source):
                yield f"for {name(variable)} in {value(source)}:"
            case ir.At(owner):
                yield f"at {value(owner)}:"
            case ir.Marking(_, members):
                yield f"with {value(members)} marked:"
            case ir.Push(mailbox, _, _, route, payload):
                how = (
                    "as bags"
                    if mailbox.folds is None
                    else f"combined by {', '.join(mailbox.folds)}"
                )
                sent = "nothing" if mailbox.folds == () else f"{value(payload)}, {how},"
                yield f"send {sent} to {value(route)}"
            case ir.Assign(place, given):
                yield f"{name(place)} = {value(given)}"
            case ir.Fold(place, fold, given):
                yield f"{name(place)} = {fold}({name(place)}, {value(given)})"
            case ir.Keep(place):
                yield f"keep in {name(place)}"
            case ir.Print(None):
                yield "print"
            case ir.Jump(word):
                yield word
            case _:
                parts = [
                    each
                    for part in vars(node).values()
                    for each in (part if type(part) is tuple else [part])
                ]
                places = [name(part) for part in parts if isinstance(part, ir.Place | ir.Every)]
                values = [value(part) for part in parts if isinstance(part, ir.Expression)]
                yield " ".join([type(node).__name__.lower(), ", ".join(places + values)])
        yield from self.body(getattr(node, "body", ()))

    def _value(self, node: Any, *, is_inner: bool = False) -> str:
        value, name = self._value, self.name
        match node:
            case ir.Literal(_, given):
                return "null" if given is None else str(given).lower()
            case ir.Constant(_, parameter, given):
                return parameter or repr(given)
            case ir.Me():
                return "id"
            case ir.Get(_, place):
                return name(place) + ".size" * isinstance(place, ir.Set)
            case ir.Read(_, _, owner) | ir.Neighbours(_, _, owner):
                last = name(node.column) if isinstance(node, ir.Read) else node.direction
                return last if isinstance(owner, ir.Me) else f"{value(owner, is_inner=True)}.{last}"
            case ir.Incoming(_, _, fold):
                return f"{fold}(bag)" if fold else "bag"
            case ir.Each(_, variable, _, source, condition, element):
                test = "" if condition == ir.TRUE else f" if {value(condition)}"
                return f"[{value(element)} for {name(variable)} in {value(source)}{test}]"
            case ir.Let(_, variable, given, body):
                return f"({value(body)} where {name(variable)} = {value(given)})"
            case ir.Call(_, "rows", (kind,)):
                return f"{_DOMAINS[kind.type]}.size"
            case ir.Call(_, "field", (whole, index)):
                return f"{value(whole, is_inner=True)}.{value(index)}"
            case ir.Call(_, sign, (left, right)) if sign in _INFIX:
                text = f"{value(left, is_inner=True)} {_INFIX[sign]} {value(right, is_inner=True)}"
                return f"({text})" if is_inner else text
        opening, closing = _BRACKETS.get(node.name, (f"{node.name}(", ")"))
        return f"{opening}{', '.join(map(value, node.arguments))}{closing}"
