"""Assignments: to attributes, to variables, to sets and to the edges."""

from typing import Any

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.flash import ir
from longtail.graph.flash.compiler.inference import mutations, names, operands, tables, values
from longtail.graph.flash.compiler.inference.context import Chain, Context, Scope
from longtail.graph.flash.compiler.parsing import name_of
from longtail.graph.flash.ir import Expression
from longtail.graph.flash.types import EDGE, INT, NOTHING, ListOf


def assignment(context: Context, scope: Scope, node: Syntax) -> None:
    """Type `target = value`, or a compound assignment such as `+=`."""
    target, sign, given = node.children
    is_in_row = scope.domain != NOTHING
    evaluate = operands.expression if is_in_row or sign != "=" else operands.evaluate
    value: Any = evaluate(context, scope, given)
    if target.data == "element":
        mutations.put(context, scope, node, value)
        return
    with mutations.place_of(context, scope, target) as (scope, name):
        _assign_name(context, scope, name, node, value)


def _assign_name(context: Context, scope: Scope, name: str, node: Syntax, value: Any) -> None:
    """Assign to what a name means here: a `var`, an attribute, the edges or a global."""
    (target, sign, given), is_in_row = node.children, scope.domain != NOTHING
    if name not in scope.names:
        _check_not_constant(context, name, target)
    if is_in_row and not isinstance(value, Expression):
        value = operands.as_plain(context, value, given)
    if sign != "=":
        old = operands.as_plain(context, names.look_up(context, scope, name, target), target)
        if sign == "+=" and isinstance(old.type, ListOf):
            place = mutations.list_to_change(context, scope, name, target, value)
            added = values.as_list(values.unify_values([ir.get(place), value], position(sign))[1])
            context.body.append(ir.Fold(place, "list", added, position(node)))
            return
        if not (sign == "+=" and old.type == NOTHING and isinstance(value.type, ListOf)):
            value = values.arithmetic(sign[0], old, value, position(sign))
    if name in scope.names:
        _assign(context, names.own_variable(scope, name, target), value, target)
    elif is_in_row:
        assign_attribute(context, scope, name, value, target)
    elif name == "E":
        tables.rewire(context, value, given)
    else:
        _check_name(name, target)
        if any(name == each for _, each in context.assigned):
            raise Diagnostic(target, f"{name!r} is an attribute. Give this variable another name.")
        if name not in context.globals:
            context.globals[name], context.has_changed = _new_place(name, value, ir.Global), True
        _assign(context, context.globals[name], value, target)


def assign_attribute(
    context: Context, scope: Scope, name: str, value: Expression, node: Syntax
) -> ir.Column:
    """Assign to an attribute of the row whose turn it is, and return the column that holds it."""
    key, at = (scope.domain, name), position(node)
    _check_name(name, node)
    if key in ((EDGE, "source"), (EDGE, "target")):
        raise Diagnostic(node, "an edge's ends cannot be changed. Assign a new table to E.")
    _check_not_constant(context, name, node)
    if name in context.globals:
        raise Diagnostic(
            node, f"{name!r} is a variable of the program, which an operator cannot change."
        )
    if key not in context.assigned:
        context.assigned.add(key)
        context.has_changed = True
    if held := context.holding(key, scope.chain):
        is_bag = isinstance(value, ir.Read) and value.column in context.bags
        if is_bag and held.column.type != NOTHING and not isinstance(held.column.type, ListOf):
            value = values.as_single(value, at)
        if isinstance(value, ir.Constant) and value.parameter:
            value = values.as_wanted(value, held.column.type, at)
    column, scope.chain = context.assign(key, value.type, scope.chain, is_certain=scope.is_certain)
    context.body.append(ir.Assign(column, values.convert(value, column.type), at))
    return column


def var(context: Context, scope: Scope, node: Syntax) -> None:
    """Type `var x = value`, or `var (a, b) = value`."""
    pattern, given = node.children
    is_plain = scope.domain != NOTHING or len(pattern.children) > 1
    value = (operands.expression if is_plain else operands.evaluate)(context, scope, given)
    if len(pattern.children) == 1:
        declare(context, scope, name_of(pattern.children[0]), value, node)
        return
    declare(context, scope, "", value, node)
    for name, part in operands.unpack_pattern(pattern, ir.get(scope.names.pop(""))).items():
        declare(context, scope, name, part, node)


def declare(context: Context, scope: Scope, name: str, value: Any, node: Syntax) -> None:
    """A variable that only the rest of its block sees."""
    _check_name(name, node)
    kind = ir.Global if scope.domain == NOTHING else ir.Variable
    held = context.remember(node, f"var {name}", lambda: [_new_place(name, value, kind)])
    if held[0].type == NOTHING and isinstance(value, Chain | ir.Table) and type(held[0]) is kind:
        held[0] = _new_place(name, value, kind)
    _assign(context, held[0], value, node)
    scope.names = scope.names | {name: held[0]}


def parameter(context: Context, scope: Scope, node: Syntax) -> None:
    """Type `param name`, with its default if it has one."""
    token, default = node.children
    context.declared.add(name := name_of(token))
    _check_not_constant(context, name, token)
    if name in dict(context.schema.parameters):
        return
    if default is None:
        raise Diagnostic(
            token, f"the parameter {name!r} is missing. Give it, as in --param {name}=1."
        )
    context.parameters[name] = value = operands.expression(context, Scope(), default)
    if not isinstance(value, ir.Literal | ir.Constant):
        raise Diagnostic(default, "a default must be a number, a text, true, false or null.")


def define_constant(context: Context, node: Syntax) -> None:
    """`const NAME = value`. Each use of the name becomes the value itself."""
    token, given = node.children
    _check_name(name := name_of(token), token)
    if name in dict(context.schema.parameters):
        raise Diagnostic(token, f"{name!r} is a constant, so it cannot be given as a parameter.")
    value = operands.expression(context, Scope(), given)
    is_text = isinstance(value, ir.Constant) and not value.parameter
    if context.deferred or not (isinstance(value, ir.Literal) or is_text):
        raise Diagnostic(given, "a constant must be a number, a text, true, false or null.")
    context.constants[name] = value


def _check_not_constant(context: Context, name: str, node: Syntax) -> None:
    if name in context.constants:
        raise Diagnostic(node, f"{name!r} is a constant, and cannot be changed.")


def _check_name(name: str, node: Syntax) -> None:
    if name in names.RESERVED:
        raise Diagnostic(node, f"{name!r} is built in, and cannot be assigned to.")


def _new_place(name: str, value: Any, kind: type[ir.Place]) -> ir.Place:
    if isinstance(value, Chain):
        return ir.new_set(value.source.domain, name)
    return ir.Table(name, NOTHING) if isinstance(value, ir.Table) else kind(name, value.type)


def _assign_set(context: Context, place: ir.Set, value: Chain) -> None:
    """A set that is ever ordered has positions of its own. With no order, they follow the ids."""
    if value.position and place not in context.positions:
        context.positions[place], context.has_changed = (
            ir.Column("position", INT, place.domain),
            True,
        )
    body: list[ir.Statement] = [ir.Keep(place)] * (value.source is not place)
    if (own := context.positions.get(place)) and own is not value.position:
        by_id = ir.Call(INT, "same", (ir.Me(place.domain),))
        body.append(ir.Assign(own, ir.get(value.position) if value.position else by_id))
    if body:
        context.steps.append(ir.Pass(value.source, tuple(body)))


def _assign(context: Context, place: ir.Place, value: Any, node: Syntax) -> None:
    """Assign a set, a table or a plain value to a variable, which widens to hold it if it can."""
    if (
        isinstance(value, Chain)
        and isinstance(place, ir.Set)
        and place.domain == value.source.domain
    ):
        _assign_set(context, place, value)
        context.flow.sets[place], context.last_set = value._replace(source=place), place
        return
    if isinstance(value, ir.Table) and isinstance(place, ir.Table):
        if context.tables.setdefault(place, value.columns) == value.columns:
            context.has_changed |= place.columns != value.columns
            place.columns = value.columns
            context.steps.append(ir.Reshape(place, value, "copy", ()))
            return
    elif isinstance(value, Expression) and not isinstance(place, ir.Set | ir.Table):
        value = values.as_wanted(value, place.type, position(node))
        if (
            isinstance(value.type, ListOf)
            and not isinstance(place.type, ListOf)
            and place.type != NOTHING
        ):
            value = values.as_single(value, position(node))
        if context.widen(place, value.type):
            context.body.append(ir.Assign(place, values.convert(value, place.type), position(node)))
            return
    raise Diagnostic(
        node, f"{place.name!r} holds {_describe(place)}, and cannot also hold {_describe(value)}."
    )


def _describe(value: Any) -> str:
    if isinstance(value, Chain | ir.Set):
        domain = value.source.domain if isinstance(value, Chain) else value.domain
        return "a set of edges" if domain == EDGE else "a set of vertices"
    return (
        f"a table of {', '.join(value.columns)}" if isinstance(value, ir.Table) else str(value.type)
    )
