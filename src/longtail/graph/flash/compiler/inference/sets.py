"""The operators on sets. Each becomes a pass or two, and returns a chain or a value."""

from typing import Any

import lark

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.inference import (
    mutations,
    names,
    operands,
    passes,
    statements,
    tables,
    values,
    variables,
)
from longtail.graph.flash.compiler.inference.context import Chain, Context, Scope
from longtail.graph.flash.compiler.parsing import bare_name, name_of
from longtail.graph.flash.ir import Expression
from longtail.graph.flash.types import (
    BOOL,
    EDGE,
    INT,
    NOTHING,
    VERTEX,
    ListOf,
    element_of,
    fields_of,
)

TOTALS = ("min", "max", "sum", "mean", "count", "any", "all", "list")
_COMBINATIONS = ("union", "intersect", "minus")
METHODS = ("filter", "local", "push", "group", "order", "top", "limit", *_COMBINATIONS, *TOTALS)


def member(chain: Chain, token: Syntax) -> Expression:
    """`A.size`, the one attribute that a set has."""
    if name_of(token) != "size":
        raise Diagnostic(
            token, f"a set has a size, but no {str(token)!r}. For a table, write .{{{token}}}."
        )
    return passes.size(chain)


def method(context: Context, scope: Scope, chain: Chain, node: Syntax) -> Any:
    """`A.name(...)`: any operator on a set."""
    token = node.children[0].children[1]
    name = name_of(token).lower()
    if name == "local" or (name == "push" and len(node.children[1].children) > 1):
        mutations.check_runs_once(scope, name, node)
    if name == "filter":
        (given,) = operands.arguments_of(node, name, least=1, most=1)
        return passes.filter_rows(
            context,
            scope,
            chain,
            lambda row: operands.condition(context, row, given),
            position(given),
        )
    if name == "local":
        with passes.each_row(context, scope, chain) as row:
            statements.in_row(context, row, operands.arguments_of(node, name, least=1, most=None))
        return row.chain
    if name == "push":
        given = list(map(context.unquoted, operands.arguments_of(node, name, least=1, most=None)))
        return _push(context, scope, chain, given)
    if name in _COMBINATIONS:
        (given,) = operands.arguments_of(node, name, least=1, most=1)
        other = passes.as_chain(context, operands.evaluate(context, scope, given), given)
        return _combine(context, name, chain, other, given)
    if name in TOTALS:
        return _total(context, scope, chain, name, node)
    if name in METHODS:
        return tables.set_method(context, scope, chain, name, node)
    raise Diagnostic(token, f"sets have no operator {name!r}.{names.suggestion(name, METHODS)}")


def of_list(context: Context, scope: Scope, members: Expression, node: Syntax) -> Chain:
    """`set(xs)`, which is a push of nothing from the program's own row to each element."""
    if passes.in_reach(members) is names.OUT_OF_REACH:
        raise Diagnostic(node, "a set cannot be made of values that differ from row to row.")
    if element_of(members.type) == context.schema.id_type:
        members = values.each(
            members, lambda key: ir.Call(VERTEX, "vertex", (key,), position(node))
        )
    if not walking.is_pure(members):
        context.steps.append(ir.Assign(drawn := ir.Global("members", members.type), members))
        members = ir.get(drawn)
    return _push(context, scope, Chain(ir.ONCE), [lark.Tree("known", [members], node.meta)])


def _total(context: Context, scope: Scope, chain: Chain, name: str, node: Syntax) -> Expression:
    """`A.min(e)` and the like: one value from all the members."""
    at, given = (
        position(node),
        operands.arguments_of(node, name, least=int(name != "count"), most=1),
    )
    if not given:
        return passes.size(chain)

    def total(fold: str, value: Expression) -> Expression:
        folded = values.fold(fold, value, at)
        found = ir.Global(fold, folded.type)
        context.body.append(ir.Total(found, "sum" if fold == "count" else fold, folded, at))
        return ir.get(found)

    with passes.each_row(context, scope, chain) as row:
        value = operands.expression(context, row, given[0])
        if name == "list":
            return passes.list_values(context, chain, value, at)
        if name == "mean":
            context.body.append(ir.Assign(held := ir.Variable("value", value.type), value))
            return values.arithmetic(
                "/", total("sum", ir.get(held)), total("count", ir.get(held)), at
            )
        if name in ("any", "all") or (name == "count" and value.type == BOOL):
            holds = values.expect(value, at, BOOL)
            holds = ir.test("not", holds if name == "all" else ir.test("not", holds))
            found = total("sum", ir.Call(INT, "same", (holds,)))
            zero = values.integer(0)
            return {"any": ir.test("<", zero, found), "all": ir.test("==", zero, found)}.get(
                name, found
            )
        return total(name, value)


def _combine(context: Context, name: str, one: Chain, other: Chain, node: Syntax) -> Chain:
    """`union`, `intersect` or `minus`. A union is `one` minus `other`, with `other` added."""
    domain = one.source.domain
    if domain != other.source.domain:
        raise Diagnostic(node, "a set of vertices cannot be combined with a set of edges.")
    is_shared = passes.contains(context, other, ir.Me(domain), position(node))
    wanted = is_shared if name == "intersect" else ir.test("not", is_shared)
    kept = passes.filter_rows(context, Scope(), one, lambda _: wanted)
    if name != "union":
        return kept
    copy = passes.filter_rows(context, Scope(), other, lambda _: ir.TRUE)
    assert isinstance(kept.source, ir.Set)
    assert isinstance(copy.source, ir.Set)
    context.steps.append(ir.Append(kept.source, copy.source))
    return Chain(kept.source, one.covered & other.covered)


def _push(context: Context, scope: Scope, chain: Chain, given: list[Syntax]) -> Chain:
    """`A.push(route, payload, receivers...)`: a pass that sends, and one over the targets."""
    at = position(given[0])
    if len(given) == 2:
        raise Diagnostic(given[1], "say where the targets keep this, as in push(out, x, y).")
    with passes.each_row(context, scope, chain) as row:
        route = values.as_list(values.as_vertex(operands.expression(context, row, given[0]), at))
        first = fields_of(element_of(route.type))[0]
        domain = EDGE if first == EDGE else VERTEX
        if first not in (domain, NOTHING):
            raise Diagnostic(
                at, f"a route must be vertices or edges, not {element_of(route.type)}."
            )
        if element_of(route.type) == NOTHING:
            route = values.convert(route, ListOf(domain))
        target, edge, inner = operands.loop_scope(row, route)
        payload = (
            operands.expression(context, inner, given[1])
            if given[1:]
            else values.as_list(values.NULL)
        )
        mailbox = ir.Mailbox("", element_of(payload.type), domain, None if given[1:] else ())
        context.body.append(ir.Push(mailbox, target, edge, route, payload, at))
    bag, targets = ir.Incoming(ListOf(element_of(payload.type)), mailbox), ir.new_set(domain)
    # What the receivers need of whole sets is computed first: nothing may part these two passes.
    sending = context.steps.pop()
    if isinstance(sending, ir.Print):
        raise Diagnostic(at, "a route cannot print. Assign it to an attribute first.")
    with passes.each_row(context, scope, Chain(mailbox)) as row:
        for receiver in given[2:]:
            if name := bare_name(receiver):
                mailbox.name = name
                context.bags.add(variables.assign_attribute(context, row, name, bag, receiver))
            elif receiver.data == "assignment":
                *before, value = receiver.children
                inner = row.binding(dict.fromkeys(["bag", bare_name(given[1]) or "bag"], bag))
                value = operands.expression(context, inner, _with_bag(value, given[1], bag))
                parts = [*before, lark.Tree("known", [value], receiver.meta)]
                variables.assignment(context, row, lark.Tree("assignment", parts, receiver.meta))
            else:
                raise Diagnostic(
                    receiver, "this should be a name, or an assignment such as y = min(x)."
                )
        context.body.append(ir.Keep(targets))
    context.steps.insert(-1, sending)
    return row.chain._replace(source=targets)


def _with_bag(node: Syntax, payload: Syntax, bag: Expression, is_argument: bool = False) -> Syntax:
    """Let a payload that is no name mean the bag, where it is a function's argument."""
    if not isinstance(node, lark.Tree) or payload.data == "name":
        return node
    if node.data == "call" and node.children[0].data == "member":
        return node
    if node == payload and is_argument:
        return lark.Tree("known", [bag], node.meta)
    is_argument = node.data == "arguments" and (len(node.children) == 1 or payload.data != "number")
    parts = [_with_bag(part, payload, bag, is_argument) for part in node.children]
    is_same = all(new is old for new, old in zip(parts, node.children, strict=True))
    return node if is_same else lark.Tree(node.data, parts, node.meta)
