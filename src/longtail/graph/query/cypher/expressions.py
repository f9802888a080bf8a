"""Lowering expressions, and checking their types as far as those are known in advance."""

import functools
import math
from collections.abc import Callable, Sequence

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.query import literals, plan
from longtail.graph.query.cypher import operators  # noqa: F401  It declares functions.
from longtail.graph.query.cypher.scopes import Scope, TypedValue, kinds, may_be, name_of
from longtail.graph.query.evaluate.registry import (
    ANYTHING,
    FUNCTIONS,
    describe_kinds,
    type_mismatch,
)
from longtail.graph.query.plan import Expression, Literal, Variable, call
from longtail.graph.query.values.objects import INT64_MAX, Edge, Path, Vertex

BOOLEAN, LIST, MAP = kinds(bool), kinds(list), kinds(dict)
#: The types that `+` never gives.
_NO_SUMS = {bool, dict, Vertex, Edge, Path}
#: The names that stand for floats, unless a variable has them.
_FLOATS = {"inf": math.inf, "infinity": math.inf, "nan": math.nan}
#: The grammar rules that only call a function on their children, and that function.
_CALLS = {
    **{name: name for name in ("starts_with", "ends_with", "contains", "is_null")},
    **{"in": "IN", "matches": "=~"},
}
Rule = Callable[[Syntax, Scope], TypedValue]
#: How each compound expression is lowered, by the name of its rule in the grammar. Modules above
#: this one fill it, so that an expression can hold a pattern or a query with no import cycle.
_RULES: dict[str, Rule] = {}


def lowers(rule: str) -> Callable[[Rule], Rule]:
    """Register a function as the lowering of a grammar rule."""
    return lambda lowering: _RULES.setdefault(rule, lowering)


def literal(value: object) -> TypedValue:
    """Return a constant, with its exact type."""
    return TypedValue(Literal(value), frozenset([type(value)]))


def typed_call(name: str, arguments: Sequence[TypedValue], node: Syntax) -> TypedValue:
    """Call a registered function, and refuse arguments that cannot have its types."""
    function = FUNCTIONS[name]
    for at, each in enumerate(arguments):
        if not may_be(each, function.kinds_at(at)):
            # The TCK takes reading from a value that has no parts for an error of another class.
            is_read = name in ("property", "[]") and Path not in each.kinds
            message = type_mismatch(name, function.kinds_at(at), each.kinds)
            raise Diagnostic(node, message, "TypeError" if is_read else "SyntaxError")
    value = call(name, *(each.value for each in arguments), at=position(node))
    return TypedValue(value, function.gives - _NO_SUMS if name == "+" else function.gives)


def condition(node: Syntax, scope: Scope) -> Expression:
    """Lower an expression that must be a boolean. Here a pattern asks whether it has a match."""
    node = node.children[0] if node.data == "where" else node
    if node.data == "chain":
        return _RULES["pattern_condition"](node, scope).value
    if not may_be(found := lower(node, scope), BOOLEAN):
        raise Diagnostic(node, f"a condition must be a boolean, not {describe_kinds(found.kinds)}.")
    return found.value


def lower(node: Syntax, scope: Scope) -> TypedValue:
    """Lower any expression. Simple ones are handled here, and the others by `_RULES`."""
    if scope.projected and node in scope.projected:
        return scope.projected[node]
    parts, at = node.children, position(node)
    match node.data:
        case "name" if parts[0].lower() in _FLOATS and parts[0] not in scope.bindings:
            return literal(_FLOATS[parts[0].lower()])
        case "name":
            return scope.resolve(parts[0])
        case "number":
            return literal(literals.number_of(parts[0], parts[0]))
        case "string":
            return literal(literals.text_of(parts[0]))
        case "constant":
            return literal(literals.CONSTANTS[parts[0].lower()])
        case "parameter":
            scope.shared.parameters.setdefault(name := name_of(parts[0][1:]), at)
            return TypedValue(plan.Parameter(name))
        case "and" | "or":
            return TypedValue(
                call(str(node.data), *(condition(e, scope) for e in parts), at=at), BOOLEAN
            )
        case "negation":
            return TypedValue(call("NOT", condition(parts[0], scope), at=at), BOOLEAN)
        case "xor":
            values = [condition(each, scope) for each in parts]
            return TypedValue(
                functools.reduce(lambda a, b: call("XOR", a, b, at=at), values), BOOLEAN
            )
        case "comparison":
            operands = [lower(each, scope) for each in parts[::2]]
            pairs = zip(parts[1::2], operands, operands[1:], strict=False)
            tests = [
                typed_call(str(sign).replace("!=", "<>"), two, sign).value for sign, *two in pairs
            ]
            return TypedValue(plan.all_of(tests), BOOLEAN)
        case "binary":
            return typed_call(str(parts[1]), [lower(each, scope) for each in parts[::2]], parts[1])
        # The sign joins the digits first, since only the negative of 2**63 fits in 64 bits.
        case "signed" if parts[1].data == "number":
            return literal(literals.number_of(parts[0], parts[0] + parts[1].children[0]))
        case "signed":
            return typed_call("*", [literal(int(f"{parts[0]}1")), lower(parts[1], scope)], node)
        case "is_known":
            return TypedValue(plan.is_known(lower(parts[0], scope).value), BOOLEAN)
        case "property":
            owner, key = lower(parts[0], scope), literal(name_of(parts[1]))
            found = typed_call("property", [owner, key], node)
            return _plain_property(owner, key, node, scope) or found
        case "element":
            owner, key = (lower(each, scope) for each in parts)
            return _plain_property(owner, key, node, scope) or typed_call("[]", [owner, key], node)
        case "is_normalized":
            words = parts[1].upper().split()
            form = literal(words[-2] if words[-2].startswith("NF") else "NFC")
            found = typed_call("is_normalized", [lower(parts[0], scope), form], node)
            return typed_call("NOT", [found], node) if "NOT" in words else found
        case "trim":
            side = {"lea": "l", "tra": "r"}.get(parts[0].partition("(")[2].strip().lower()[:3], "")
            operands = [lower(each, scope) for each in parts[:0:-1] if each]
            return typed_call(f"cypher.{side}trim", operands, node)
        case "slice":
            bounds = zip(parts, (None, 0, INT64_MAX), strict=True)
            operands = [lower(part, scope) if part else literal(end) for part, end in bounds]
            return typed_call("[..]", operands, node)
        case "list":
            return list_of([lower(each, scope) for each in parts], node)
        case "map":
            entries = {name_of(e.children[0]): lower(e.children[1], scope).value for e in parts}
            return TypedValue(plan.map_of(entries), MAP)
        case "chain":
            raise Diagnostic(node, "a pattern can only be a condition. Count it with COUNT { }.")
        case rule if rule in _CALLS:
            return typed_call(_CALLS[rule], [lower(each, scope) for each in parts], node)
    return _RULES[node.data](node, scope)


def _plain_property(
    owner: TypedValue, key: TypedValue, node: Syntax, scope: Scope
) -> TypedValue | None:
    """Read a constant key of a value that is known to be no vertex or edge. Otherwise None."""
    is_named = isinstance(key.value, Literal) and type(key.value.value) is str
    if not (is_named and scope.shared.is_plain(owner.value)):
        return None
    if isinstance(owner.value, Variable):
        scope.shared.headings.get(owner.value.name, []).append(key.value.value)  # type: ignore[attr-defined]
    return typed_call("plain_property", [owner, key], node)


def list_of(items: list[TypedValue], node: Syntax) -> TypedValue:
    """Return a list of these items, which is itself a constant if they all are."""
    if all(isinstance(each.value, Literal) for each in items):
        return literal([each.value.value for each in items])  # type: ignore[attr-defined]
    return typed_call("list", items, node)


def unless_null(name: str, value: Expression, body: Expression) -> Expression:
    """Evaluate `body` with `name` bound to `value`, or give null if that value is null."""
    return plan.Bind(name, value, plan.Case(((call("is_null", Variable(name)), plan.NULL),), body))


def loop_of(node: Syntax, scope: Scope) -> tuple[Scope, str, Expression] | None:
    """Read `x IN list`: return a scope that has x, its variable, and the list. Otherwise None."""
    if node.data != "in" or node.children[0].data != "name":
        return None
    # The slice is made only to check that the source can be a list.
    items = typed_call(
        "[..]", [lower(node.children[1], scope), literal(0), literal(INT64_MAX)], node
    )
    source = items.value.arguments[0]  # type: ignore[attr-defined]
    values = source.value if isinstance(source, Literal) else None
    inner, name = scope.declare(
        node.children[0].children[0], kinds(*map(type, values)) if values else ANYTHING
    )
    return inner, name, source


def map_list(
    scope: Scope, name: str, source: Expression, tests: list[Expression], item: Expression
) -> Expression:
    """Build `[name IN source WHERE tests | item]` as a subquery that unwinds, filters and folds."""
    items = scope.fresh("list")
    steps = plan.Unwind(name, Variable(items)), *map(plan.Filter, tests)
    return unless_null(items, source, plan.Subquery(steps, plan.Fold("fold", (item,))))


@lowers("map_projection")
def _map_projection(node: Syntax, scope: Scope) -> TypedValue:
    """Lower `n {.key, other: value, variable, .*}`."""
    token, *parts = node.children
    owner, entries, has_all = scope.resolve(token), {}, False
    everything = typed_call("properties", [owner], node).value
    for part in parts:
        if isinstance(part, str):
            entries[name_of(part)] = scope.resolve(part).value
        elif part.data == "entry":
            entries[name_of(part.children[0])] = lower(part.children[1], scope).value
        elif part.children[0] == "*":
            has_all = True
        else:
            key = name_of(part.children[0])
            entries[key] = typed_call("property", [owner, literal(key)], part).value
    value = call("updated", everything, plan.map_of(entries)) if has_all else plan.map_of(entries)
    return TypedValue(unless_null(scope.fresh(), owner.value, value), MAP)
