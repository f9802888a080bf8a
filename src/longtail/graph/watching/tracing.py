"""What a query does with its edges' properties, found by tracing values back through its plan.

Both answers err on the safe side: a column is read that is not needed, or a division is doubted
that could do no harm.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.evaluate.operators import MATHEMATICS
from longtail.graph.query.match.formulas import constant_of
from longtail.graph.query.plan import Call, Expression, Literal, Steps, Variable
from longtail.graph.watching.unrolling import Variant

#: Functions that give a float, whatever their arguments.
_FLOATS = {*MATHEMATICS, "^", "cypher.tofloat", "cypher.tofloatornull"}
#: Functions that give a float if any argument is one.
_ARITHMETIC = {"+", "-", "*", "/", "%", "abs"}
#: Functions whose result holds no argument, and has a type that is not that of any.
_OPAQUE = {
    *("=", "<>", "<", "<=", ">", ">=", "is_null", "size", "id", "label", "has_label"),
    *("source", "target", "cypher.type", "cypher.nodes", "cypher.length", "cypher.sign"),
    *("cypher.tointeger", "cypher.tointegerornull"),
}
#: Functions that can read any property of their first argument.
_READERS = ("properties", "cypher.keys", "[]")
_BY_KEY = ("property", "plain_property", "[]")

_Bindings = Mapping[str, list[Expression]]


def needs_whole_edges(variant: Variant, returned: Collection[str]) -> bool:
    """Whether it may read a property of an edge that it does not name, as `RETURN e` does."""
    bindings, edges = _bindings(variant.steps), {hop.edge for hop in variant.hops}
    waiting: list[plan.Node] = [Variable(name) for name in returned]
    for call in plan.walk(variant.steps):
        if isinstance(call, Call) and call.name in _READERS:
            waiting.append(call.arguments[0])
    seen = set()
    while waiting:
        match node := waiting.pop():
            case Variable(name) if name in edges:
                return True
            case Variable(name) if name not in seen:
                seen.add(name)
                waiting += bindings.get(name, ())
            case Call("property", (Variable(name), _)) if name in edges:
                pass
            case Call(name) if name in _OPAQUE:
                pass
            case _:
                waiting += _inputs(node)
    return False


def divided_as_integers(
    steps: Steps, parameters: Mapping[str, Any], floats: Collection[str]
) -> set[str]:
    """The properties that would turn a `/` of integers into one of floats, if they were floats.

    Args:
        floats: The properties that are floats already.
    """
    bindings, known = _bindings(steps), dict[str, set[str] | None]()

    def deciding(value: Any) -> set[str] | None:
        """The properties that decide whether a value is an integer. None if it is a float."""
        match value:
            case Literal() | plan.Parameter():
                return None if isinstance(constant_of(value, parameters), float) else set()
            case Call(name, (_, key)) if name in _BY_KEY and (
                type(key := constant_of(key, parameters)) is str
            ):
                # A map may hold what was made of other properties.
                return None if key in floats else {key, *either(value)}
            case Call(name) if name in _FLOATS or name in _OPAQUE:
                return None if name in _FLOATS else set()
            case Call(name, arguments) if name in _ARITHMETIC:
                parts = [each for each in map(deciding, arguments) if each is not None]
                return set().union(*parts) if len(parts) == len(arguments) else None
            case Variable(name):
                return of_variable(name)
            case plan.Reduce(total):
                return of_variable(total)
        return either(value)

    def of_variable(name: str) -> set[str] | None:
        if name not in known:
            known[name] = set()  # A total is defined by itself.
            first, *later = bindings.get(name) or [plan.NULL]
            found = known[name] = deciding(first)
            parts = [found, *map(deciding, later)]
            if any(each is not None for each in parts):
                known[name] = set().union(*filter(None, parts))
        return known[name]

    def either(value: plan.Node) -> set[str]:
        return set().union(*filter(None, map(deciding, _inputs(value))))

    divisions = (each for each in plan.walk(steps) if isinstance(each, Call) and each.name == "/")
    return set().union(*filter(None, map(deciding, divisions)))


def _bindings(steps: Steps) -> _Bindings:
    """For each variable that is no part of a pattern, the values that it is taken from."""
    found = defaultdict(list)
    for node in plan.walk(steps):
        match node:
            case plan.Let(values):
                for name, value in values:
                    found[name].append(value)
            case plan.Bind(name, value) | plan.Unwind(name, value):
                found[name].append(value)
            case plan.Reduce(total, first, name, source, following):
                found[total] += first, following
                found[name].append(source)
    return found


def _inputs(value: plan.Node) -> Iterator[plan.Node]:
    """The parts of an expression that its value can come from. Variables lead to the others."""
    match value:
        case plan.Subquery(_, fold):
            yield from fold.arguments
        case plan.Bind(_, _, body):
            yield body
        case plan.Reduce(total):
            yield Variable(total)
        case plan.Case(branches, otherwise):
            yield from (*(each for _, each in branches), otherwise)
        case Call(_, arguments):
            yield from arguments
