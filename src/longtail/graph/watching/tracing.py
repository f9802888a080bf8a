"""What a query does with its edges' properties, found by tracing values back through its plan.

A column may be read that is not needed, or a use of its integers doubted that could do no harm.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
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
#: Functions that tell 5 from 5.0, by its text or its type.
_REVEALING = {
    *("cypher.tostring", "cypher.tostringornull", "cypher.tostringlist"),
    *("cypher.valuetype", "is_typed"),
}
#: Functions that give text though no argument is one.
_TEXTS = {"label", "cypher.type", "cypher.labels", "cypher.elementid", "cypher.tostring"}
#: Functions that can read any property of their first argument.
_READERS = ("properties", "cypher.keys", "[]")
_BY_KEY = ("property", "plain_property", "[]")

_Bindings = Mapping[str, list[Expression]]


def needs_whole_edges(variant: Variant, returned: Collection[str]) -> bool:
    """Whether it may read a property of an edge that it does not name, as `RETURN e` does."""
    bindings, edges = _bindings(variant.steps), {hop.edge for hop in variant.hops}
    whole: list[plan.Node] = [Variable(name) for name in returned]
    whole += (call.arguments[0] for call in _calls(variant.steps, _READERS))

    def hides_edges(node: plan.Node) -> bool:
        match node:
            case Call("property", (Variable(name), _)):
                return name in edges
        return isinstance(node, Call) and node.name in _OPAQUE

    origins = _origins(whole, bindings, is_last=hides_edges)
    return any(isinstance(each, Variable) and each.name in edges for each in origins)


def divided_as_integers(
    steps: Steps, parameters: Mapping[str, Any], floats: Collection[str]
) -> set[str]:
    """The properties that would turn a `/` of integers into one of floats, if they were floats.

    Args:
        floats: The properties that are floats already.
    """
    return _deciding_types(_calls(steps, ["/"]), _bindings(steps), parameters, floats)


def spelt_as_integers(
    steps: Steps, parameters: Mapping[str, Any], floats: Collection[str], texts: Collection[str]
) -> set[str]:
    """The properties that would turn a "5" into "5.0", or fail a test of type, if they were floats.

    Args:
        floats: The properties that are floats already.
        texts: Those that are text, to which `+` joins a number's spelling.
    """
    bindings = _bindings(steps)

    def is_last(node: plan.Node) -> bool:
        is_opaque = isinstance(node, Call) and (node.name in _OPAQUE or node.name in _FLOATS)
        return is_opaque or _key_of(node, parameters) is not None

    def is_text(node: Any) -> bool:
        if isinstance(node, Call):
            return node.name in _TEXTS or _key_of(node, parameters) in texts
        return isinstance(constant_of(node, parameters), str)

    joins = (
        call
        for call in _calls(steps, ["+"])
        if any(map(is_text, _origins([call], bindings, is_last=is_last)))
    )
    spelt = (each for call in (*_calls(steps, _REVEALING), *joins) for each in call.arguments)
    return _deciding_types(spelt, bindings, parameters, floats)


def _deciding_types(
    values: Iterable[plan.Node],
    bindings: _Bindings,
    parameters: Mapping[str, Any],
    floats: Collection[str],
) -> set[str]:
    """The properties, other than `floats`, that decide whether any of the values is an integer."""
    known: dict[str, set[str] | None] = {}

    def deciding(value: Any) -> set[str] | None:
        """The properties that decide whether a value is an integer. None if it is a float."""
        match value:
            case Literal() | plan.Parameter():
                return None if isinstance(constant_of(value, parameters), float) else set()
            case Call() if (key := _key_of(value, parameters)) is not None:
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

    return set().union(*filter(None, map(deciding, values)))


def _calls(steps: Steps, names: Collection[str]) -> list[Call]:
    return [each for each in plan.walk(steps) if isinstance(each, Call) and each.name in names]


def _key_of(value: plan.Node, parameters: Mapping[str, Any]) -> str | None:
    """The key, if the value is `owner.key` or `owner['key']`."""
    match value:
        case Call(name, (_, key)) if name in _BY_KEY:
            return found if type(found := constant_of(key, parameters)) is str else None
    return None


def _origins(
    values: Iterable[plan.Node], bindings: _Bindings, *, is_last: Callable[[plan.Node], bool]
) -> Iterator[plan.Node]:
    """The values, and all that they can come from, but nothing behind one that `is_last`."""
    waiting, seen = list(values), set[str]()
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Variable) and node.name not in seen:
            seen.add(node.name)
            waiting += bindings.get(node.name, ())
        elif not is_last(node):
            waiting += _inputs(node)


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
