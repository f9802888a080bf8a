"""Typing an expression. Its value is a plain one, a set or a table."""

import inspect
from typing import Any

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.flash import ir
from longtail.graph.flash.compiler.inference import (
    mutations,
    names,
    passes,
    sets,
    statements,
    tables,
    values,
)
from longtail.graph.flash.compiler.inference.context import Chain, Context, Scope
from longtail.graph.flash.compiler.inference.functions import FUNCTIONS
from longtail.graph.flash.compiler.inference.operands import (
    arguments_of,
    as_plain,
    condition,
    expression,
    loop_scope,
    nest_loops,
)
from longtail.graph.flash.compiler.parsing import bare_name, name_of, text_of
from longtail.graph.flash.ir import Expression
from longtail.graph.flash.types import (
    BOOL,
    FLOAT,
    INT,
    NOTHING,
    TEXT,
    VERTEX,
    ListOf,
    TupleOf,
    element_of,
)

Value = Expression | Chain | ir.Table

_OVER_A_LIST = ("filter", "map", "count", "any", "all")
_SPECIAL = (*_OVER_A_LIST, "hasAttr", "random", "set", "key", "vertex", "check", "print")


def evaluate(context: Context, scope: Scope, node: Syntax) -> Any:
    """The dispatch on the kind of an expression. It gives a plain value, a set or a table."""
    context.count(node)
    at, parts = position(node), node.children

    def plain(part: Syntax) -> Expression:
        return expression(context, scope, part)

    match node.data:
        case "number":
            return _number(node)
        case "string":
            return ir.Constant(TEXT, None, text_of(node), at)
        case "name":
            return names.look_up(context, scope, name_of(parts[0]), node)
        case "known":
            return parts[0]
        case "tuple":
            return values.tuple_of(list(map(plain, parts)), at)
        case "list":
            return values.list_of(list(map(plain, parts)), at)
        case "comprehension":
            return nest_loops(
                context,
                scope,
                parts[1].children,
                lambda inner: expression(context, inner, parts[0]),
            )
        case "choice":
            then, otherwise = (expression(context, scope.binding({}), each) for each in parts[1:])
            return values.choice(plain(parts[0]), then, otherwise, at)
        case "unary":
            return _unary(str(parts[0]), plain(parts[1]), node)
        case "binary":
            return _binary(context, scope, node)
        case "element":
            return values.element(plain(parts[0]), values.expect(plain(parts[1]), at, INT))
        case "field":
            return _field(plain(parts[0]), parts[1])
        case "member":
            owner = evaluate(context, scope, parts[0])
            if isinstance(owner, Chain):
                return sets.member(owner, parts[1])
            return names.member(
                context, as_plain(context, owner, node), name_of(parts[1]), parts[1]
            )
        case "table":
            owner = evaluate(context, scope, parts[0])
            if isinstance(owner, ir.Table):
                return tables.select(context, owner, parts[1].children)
            return tables.table(context, scope, passes.as_chain(context, owner, parts[0]), parts[1])
        case "call":
            return _call(context, scope, node)
    raise Diagnostic(node, "a value should stand here. To compare two, write ==.")


def _number(node: Syntax) -> Expression:
    written = str(node.children[0])
    if not written.isdigit():
        return ir.Literal(FLOAT, float(written))
    if float(written) > 2.0**63 or int(written.lstrip("0") or 0) >= 2**63:
        raise Diagnostic(node, "this is too large for a whole number, which has 64 bits.")
    return values.integer(int(written.lstrip("0") or 0))


def _unary(sign: str, operand: Expression, node: Syntax) -> Expression:
    if sign == "!":
        return ir.test("not", values.expect(operand, position(node.children[1]), BOOL))
    if isinstance(operand, ir.Literal) and operand.type in (INT, FLOAT) and operand.value:
        return ir.Literal(operand.type, -operand.value)
    return values.arithmetic("-", values.integer(0), operand, position(node))


def _binary(context: Context, scope: Scope, node: Syntax) -> Expression:
    left, sign, right = node.children
    if sign in ("&&", "||"):
        sides = condition(context, scope, left), condition(context, scope.binding({}), right)
        return ir.test("and" if sign == "&&" else "or", *sides)
    one, other = expression(context, scope, left), expression(context, scope, right)
    if sign in "+-*/%":
        return values.arithmetic(str(sign), one, other, position(sign))
    return values.comparison(str(sign), one, other, position(sign), context.schema.id_type)


def _field(owner: Expression, token: Syntax) -> Expression:
    """`owner.0`: a field of a tuple, or of each tuple of a list."""
    if isinstance(owner.type, ListOf):
        return values.each(owner, lambda item: _field(item, token))
    if owner.type == NOTHING:
        return owner
    if not isinstance(owner.type, TupleOf) or float(token) >= len(owner.type.fields):
        raise Diagnostic(token, f"{owner.type} has no field {token}.")
    return ir.field_of(owner, int(float(token)))


def _call(context: Context, scope: Scope, node: Syntax) -> Any:
    """Anything followed by arguments: a method, a function, a record, or a list to filter."""
    callee, name = node.children[0], bare_name(node.children[0])
    if callee.data == "member":
        owner = evaluate(context, scope, callee.children[0])
        if isinstance(owner, ir.Table):
            return tables.method(context, scope, owner, node)
        if isinstance(owner, Chain) or (context.deferred and owner == values.NULL):
            chain = owner if isinstance(owner, Chain) else Chain(ir.Every(VERTEX))
            return sets.method(context, scope, chain, node)
        if name_of(callee.children[1]).lower() in sets.METHODS:
            raise Diagnostic(callee.children[1], f"this works on a set, not on {owner.type}.")
        source = names.member(context, owner, name_of(callee.children[1]), callee.children[1])
    elif name in context.procedures:
        return statements.call(context, scope, node)
    elif name in context.records:
        return _record(context, scope, name, node)
    elif name in mutations.LIST_CHANGES:
        return mutations.change_list(context, scope, name, node)
    elif name in _SPECIAL:
        return _special(context, scope, name, node)
    elif name in FUNCTIONS:
        return _function(context, scope, name, node)
    else:
        was_known, source = not context.deferred, expression(context, scope, callee)
        if name and was_known and context.deferred:
            hint = names.suggestion(
                name, [*FUNCTIONS, *_SPECIAL, *context.procedures, *context.records]
            )
            context.deferred = Diagnostic(callee, f"there is no function {name!r}.{hint}")
    if source.type == NOTHING:
        return source
    if not isinstance(source.type, ListOf):
        raise Diagnostic(
            callee, f"only a function or a list can be called, and this is {source.type}."
        )
    return _over_a_list(
        context, scope, "filter", source, arguments_of(node, "a list", least=1, most=1)[0]
    )


def _record(context: Context, scope: Scope, name: str, node: Syntax) -> Expression:
    """`Name(a, b)`: a tuple, which must have as many fields as the record."""
    items = [
        expression(context, scope, each) for each in arguments_of(node, name, least=1, most=None)
    ]
    made, fields = values.tuple_of(items, position(node)), context.records[name]
    if (width := len(values.fields(made))) == len(fields):
        return made
    # An argument that is still null may prove to be a tuple, so this is not an error yet.
    return names.defer_error(
        context, node, f"{name} has the fields {', '.join(fields)}, but is given {width}."
    )


def _function(context: Context, scope: Scope, name: str, node: Syntax) -> Expression:
    """A call of one of `FUNCTIONS`, whose Python signature says how many arguments it takes."""
    wanted = list(inspect.signature(FUNCTIONS[name]).parameters.values())[1:]
    is_open = wanted[-1].kind == wanted[-1].VAR_POSITIONAL
    least = sum(each.default is each.empty for each in wanted) - is_open
    given = arguments_of(node, name, least=least, most=None if is_open else len(wanted))
    first = evaluate(context, scope, given[0])
    rest = [expression(context, scope, each) for each in given[1:]]
    if isinstance(first, Chain) and name == "size":
        return passes.size(first)
    if isinstance(first, Chain) and name == "contain":
        return passes.contains(context, first, rest[0], position(node))
    return FUNCTIONS[name](position(node), as_plain(context, first, node), *rest)


def _special(context: Context, scope: Scope, name: str, node: Syntax) -> Value:
    """A built-in that needs more than its arguments' values: a scope, the ids, or their syntax."""
    at, ids = position(node), context.schema.id_type
    if name in ("check", "print"):
        raise Diagnostic(node, f"{name} is a statement, and has no value.")
    if name == "random":
        arguments_of(node, name, least=0, most=0)
        if scope.domain == NOTHING:
            return ir.Call(FLOAT, "random", (ir.get(context.draws),))
        if not scope.draws:
            scope.draws.append(ir.Variable("draw", INT))
        return ir.Call(FLOAT, "random", (ir.get(scope.draws[0]),))
    least, most = (2 if name in ("filter", "map") else 1), (2 if name in _OVER_A_LIST else 1)
    first, *rest = arguments_of(node, name, least=least, most=most)
    if name == "hasAttr":
        return values.is_present(expression(context, scope, context.unquoted(first)))
    value = expression(context, scope, first)
    if name == "set":
        return sets.of_list(context, scope, values.as_vertex(value, at), node)
    if name == "key":
        return ir.Call(ids, "key", (values.expect(value, at, VERTEX),))
    if name == "vertex":
        value = values.as_vertex(value, at)
        is_done = element_of(value.type) == VERTEX
        return value if is_done else ir.Call(VERTEX, "vertex", (values.expect(value, at, ids),))
    if name == "count" and not rest:
        return values.fold("count", value, at)
    return _over_a_list(
        context, scope, name, values.as_list(value), rest[0] if rest else node, is_given=bool(rest)
    )


def _over_a_list(
    context: Context,
    scope: Scope,
    name: str,
    source: Expression,
    node: Syntax,
    *,
    is_given: bool = True,
) -> Expression:
    """A function whose second argument is about each element, `it`."""
    variable, edge, scope = loop_scope(scope, source)
    item: Any = expression(context, scope, node) if is_given else ir.get(variable)
    if name == "map":
        return values.comprehension(variable, edge, source, ir.TRUE, item)
    holds = values.expect(item, position(node), BOOL)
    holds = ir.test("not", holds) if name == "all" else holds
    kept = values.comprehension(variable, edge, source, holds, ir.get(variable))
    if name in ("any", "all"):
        return ir.test("any", kept) if name == "any" else ir.test("not", ir.test("any", kept))
    return values.fold("size", kept, position(node)) if name == "count" else kept
