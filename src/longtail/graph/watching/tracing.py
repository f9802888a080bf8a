"""What a query does with its edges' properties, found by tracing values back through its plan.

A column may be read that is not needed, or a use of its integers doubted that could do no harm.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from types import NoneType
from typing import Any, NamedTuple

from longtail.graph.query import plan
from longtail.graph.query.access.view import ID
from longtail.graph.query.evaluate.operators import MATHEMATICS
from longtail.graph.query.evaluate.registry import FUNCTIONS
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
#: Functions that make text, or lists of it, though their annotations do not say so.
_TEXTS = {"labels", "cypher.labels", "cypher.keys", "cypher.tostringornull", "cypher.tostringlist"}
#: The fields of a time that are text.
_ZONE_FIELDS = ("timezone", "offset")
#: Functions that can read any property of their first argument.
_READERS = ("properties", "cypher.keys", "[]")
_BY_KEY = ("property", "plain_property", "[]")

_Bindings = Mapping[str, list[Expression]]


class KeysByType(NamedTuple):
    """The keys of the properties, and of their objects' fields, that have held each type so far."""

    integers: set[str]
    floats: set[str]
    texts: set[str]


def needs_whole_edges(variant: Variant, returned: Collection[str]) -> bool:
    """Whether it may read a property of an edge that it does not name, as `RETURN e` does."""
    whole: list[plan.Node] = [Variable(name) for name in returned]
    whole += (call.arguments[0] for call in _calls(variant.steps, _READERS))
    return _may_hold(whole, {hop.edge for hop in variant.hops}, _bindings(variant.steps))


class IntegerUses:
    """Where a query's answer depends on whether a property's numbers are integers or floats."""

    def __init__(self, steps: Steps, parameters: Mapping[str, Any], keys: KeysByType) -> None:
        self._steps, self._parameters, self._keys = steps, parameters, keys
        self._bindings = _bindings(steps)
        names = {each.name for each in plan.walk(steps) if isinstance(each, Variable)}
        self._elements = names - self._bindings.keys()
        # Keys are told apart by name alone, be they of an element or of a map.
        constants = [constant_of(each, parameters) for each in plan.walk(steps)]
        self._texts = keys.texts | set(_text_keys(constants))
        entries = list(_map_entries(steps))
        while more := {key for key, value in entries if self._may_be_text(value)} - self._texts:
            self._texts |= more

    def divided(self) -> set[str]:
        """The properties that would stop a `/` from rounding, if they were floats."""
        return self._deciding_types(_calls(self._steps, ["/"]))

    def spelt(self) -> set[str]:
        """Those that would turn a "5" into "5.0", or fail a test of type, if they were floats."""
        joins = filter(self._may_be_text, _calls(self._steps, ["+"]))
        calls = *_calls(self._steps, _REVEALING), *joins
        return self._deciding_types(each for call in calls for each in call.arguments)

    def _may_be_text(self, value: plan.Node) -> bool:
        """Whether a value may be text, or a list that has some."""

        def inputs(node: Any) -> Iterable[plan.Node]:
            if _key_of(node, self._parameters) is not None:
                return [node.arguments[0]]  # The owner may be JSON, whose keys are not known.
            return () if isinstance(node, Call) and not _may_pass_text(node.name) else _inputs(node)

        def is_text(node: Any) -> bool:
            if (key := _key_of(node, self._parameters)) is not None:
                is_number = key in self._keys.integers or key in self._keys.floats
                return key in self._texts or (key.lower() in _ZONE_FIELDS and not is_number)
            if isinstance(node, Call):
                return ID in self._texts if node.name == "id" else _makes_text(node.name)
            return _has_text(constant_of(node, self._parameters))

        return any(map(is_text, _origins([value], self._bindings, inputs)))

    def _reads_any_key(self, owner: plan.Node, index: plan.Node) -> bool:
        """Whether `owner[index]` may read a property whose key is known only when it runs."""
        return self._may_be_text(index) and _may_hold([owner], self._elements, self._bindings)

    def _deciding_types(self, values: Iterable[plan.Node]) -> set[str]:
        """The properties, not yet floats, that decide whether any of the values is an integer."""
        bindings, parameters, floats = self._bindings, self._parameters, self._keys.floats
        known: dict[str, set[str] | None] = {}

        def deciding(value: Any) -> set[str] | None:
            """The properties that decide whether a value is an integer. None if it is a float."""
            match value:
                case Literal() | plan.Parameter():
                    return None if isinstance(constant_of(value, parameters), float) else set()
                case Call() if (key := _key_of(value, parameters)) is not None:
                    # A map may hold what was made of other properties.
                    return None if key in floats else {key, *either(value)}
                case Call("[]", (owner, index)) if self._reads_any_key(owner, index):
                    return {*self._keys.integers, *either(value)}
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


def _may_pass_text(function: str) -> bool:
    """Whether a function's result may have text that its arguments had."""
    if function in _OPAQUE or function in _FLOATS or function not in FUNCTIONS:
        return False
    return not FUNCTIONS[function].gives.isdisjoint((str, list))


def _makes_text(function: str) -> bool:
    is_declared = function in FUNCTIONS and FUNCTIONS[function].gives == {str, NoneType}
    return is_declared or function in _TEXTS


def _has_text(constant: object) -> bool:
    if isinstance(constant, list):
        return any(map(_has_text, constant))
    return isinstance(constant, str)


def _text_keys(constant: object) -> Iterator[str]:
    """The keys under which a constant's maps, at any depth, have text."""
    if isinstance(constant, dict):
        yield from (key for key, each in constant.items() if _has_text(each))
        constant = list(constant.values())
    if isinstance(constant, list):
        for each in constant:
            yield from _text_keys(each)


def _map_entries(steps: Steps) -> Iterator[tuple[str, Expression]]:
    """Each key and value of the maps that a query makes."""
    for call in _calls(steps, ["map"]):
        keys, *values = call.arguments
        yield from zip(constant_of(keys, {}), values, strict=True)


def _may_hold(values: Iterable[plan.Node], elements: Collection[str], bindings: _Bindings) -> bool:
    """Whether any of the values may be, or hold, one of these variables' vertices or edges."""

    def inputs(node: plan.Node) -> Iterable[plan.Node]:
        match node:
            case Call("property", (Variable(name), _)) if name in elements:
                return ()
        return () if isinstance(node, Call) and node.name in _OPAQUE else _inputs(node)

    origins = _origins(values, bindings, inputs)
    return any(isinstance(each, Variable) and each.name in elements for each in origins)


def _calls(steps: Steps, names: Collection[str]) -> list[Call]:
    return [each for each in plan.walk(steps) if isinstance(each, Call) and each.name in names]


def _key_of(value: plan.Node, parameters: Mapping[str, Any]) -> str | None:
    """The key, if the value is `owner.key` or `owner['key']`."""
    match value:
        case Call(name, (_, key)) if name in _BY_KEY:
            return found if type(found := constant_of(key, parameters)) is str else None
    return None


def _origins(
    values: Iterable[plan.Node],
    bindings: _Bindings,
    inputs: Callable[[plan.Node], Iterable[plan.Node]],
) -> Iterator[plan.Node]:
    """The values, and all that they can come from, by way of variables and of `inputs`."""
    waiting, seen = list(values), set[str]()
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Variable) and node.name not in seen:
            seen.add(node.name)
            waiting += bindings.get(node.name, ())
        else:
            waiting += inputs(node)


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
