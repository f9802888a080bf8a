"""Typing statements, both the program's own and those in the block of a `local`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.inference import (
    mutations,
    names,
    operands,
    printing,
    tables,
    values,
    variables,
)
from longtail.graph.flash.compiler.inference.context import Chain, Context, Flow, Scope
from longtail.graph.flash.compiler.parsing import bare_name, name_of, text_of
from longtail.graph.flash.types import INT, NOTHING, VERTEX, element_of


@dataclass
class _Exits:
    """What holds at each jump out of the innermost loop and procedure, if there are any."""

    loop: list[Flow] | None = None
    procedure: list[Flow] | None = None
    #: The call whose value a `return` gives.
    call: Syntax = None
    results: list[Any] = field(default_factory=list)


def program(context: Context, tree: Syntax) -> None:
    """Type the program's own statements, into `context.steps`."""
    nodes = [node for node in tree.children if node.data not in ("const", "record")]
    _block(context, Scope(), nodes, _Exits())


def in_row(context: Context, scope: Scope, nodes: Sequence[Syntax]) -> None:
    """Type the arguments of a `local`, which run once for each member."""
    for node in nodes:
        if node.data not in ("assignment", "block") and not printing.is_print(context, node):
            raise Diagnostic(node, "this should be an assignment, such as x = 1, or a { block }.")
        _statement(context, scope, node, _Exits())


def call(context: Context, scope: Scope, node: Syntax) -> Any:
    """Inline a call of one of the program's procedures or functions, and return its value."""
    name = name_of(node.children[0].children[0])
    kind, (_, listed, body) = context.procedures[name].data, context.procedures[name].children
    wanted = list(map(name_of, listed.children))
    given = operands.arguments_of(node, name, least=len(wanted), most=len(wanted))
    if any(bare_name(each.children[0]) == name for each in context.calls):
        raise Diagnostic(node, f"{name} cannot call itself. Use a loop.")
    if kind == "procedure":
        mutations.check_runs_once(scope, name, node)
    is_plain = kind == "function" or scope.domain != NOTHING
    evaluate = operands.expression if is_plain else operands.evaluate
    arguments = dict(zip(wanted, [evaluate(context, scope, each) for each in given], strict=True))
    context.calls += (node,)
    try:
        if kind == "function":
            return _function(context, replace(scope, names={}), list(arguments.items()), body)
        inner = replace(scope, names={})
        result = _procedure(context, inner, arguments, body, node)
        scope.chain = inner.chain
        return result
    finally:
        context.calls = context.calls[:-1]


def _function(context: Context, scope: Scope, arguments: list[Any], body: Syntax) -> ir.Expression:
    """Bind a function's arguments one by one, and then type its body."""
    if not arguments:
        return operands.expression(context, scope, body)
    (name, value), *rest = arguments
    return values.let(
        value, lambda held: _function(context, scope.binding({name: held}), rest, body)
    )


def _procedure(
    context: Context, scope: Scope, arguments: dict[str, Any], body: Syntax, node: Syntax
) -> Any:
    """Inline a procedure's body, with copies of its arguments, and return its result."""
    for name, value in arguments.items():
        if isinstance(value, ir.Constant) and not _may_change(body, name):
            scope.names[name] = value  # So that it can still stand for a vertex.
        else:
            variables.declare(context, scope, name, value, body)
    exits = _Exits(procedure=[], call=node)
    with context.collecting() as steps:
        _block(context, scope, body.children, exits)
    if steps[-1:] == [ir.Jump("return")]:
        steps.pop()
    elif exits.results and isinstance(result := exits.results[0], ir.Set):
        steps.insert(0, ir.Pass(ir.new_set(result.domain), (ir.Keep(result),)))
    elif exits.results and not isinstance(result, ir.Table):
        steps.insert(0, ir.Assign(result, ir.null(result.type)))
    context.flow = context.flow.join(*exits.procedure or ())
    context.body += [ir.Procedure(tuple(steps))] if walking.returns(tuple(steps)) else steps
    if not exits.results:
        return values.NULL
    return names.look_up(context, Scope(names={"result": exits.results[-1]}), "result", node)


def _may_change(body: Syntax, name: str) -> bool:
    """Whether a body may assign to the name, or change its list in place."""
    targets = [each.children[0] for each in body.find_data("assignment")]
    calls = [
        each
        for each in body.find_data("call")
        if bare_name(each.children[0]) in mutations.LIST_CHANGES
    ]
    return any(bare_name(each) == name for tree in targets + calls for each in tree.iter_subtrees())


def _block(context: Context, scope: Scope, nodes: Sequence[Syntax], exits: _Exits) -> None:
    """Type statements whose variables end with them."""
    outer = scope.names
    scope.names = dict(outer)
    for node in nodes:
        _statement(context, scope, node, exits)
    scope.names = outer


def _branch(context: Context, scope: Scope, node: Syntax | None, exits: _Exits) -> ir.Body:
    """Type statements that may or may not run."""
    inner = replace(scope, is_certain=False)
    with context.collecting() as body:
        _block(context, inner, node.children if node else (), exits)
    scope.chain = scope.chain._replace(covered=scope.chain.covered & inner.chain.covered)
    return tuple(body)


def _statement(context: Context, scope: Scope, node: Syntax, exits: _Exits) -> None:
    """The dispatch on the kind of a statement."""
    context.count(node)
    parts, is_in_row = node.children, scope.domain != NOTHING
    match node.data:
        case "block":
            _block(context, scope, parts, exits)
        case "assignment":
            variables.assignment(context, scope, node)
        case "var":
            variables.var(context, scope, node)
        case "if":
            holds = operands.condition(context, scope, parts[0])
            before = context.flow.join()
            then = _branch(context, scope, parts[1], exits)
            after, context.flow = context.flow, before
            otherwise = _branch(context, scope, parts[2], exits)
            context.body.append(ir.If(holds, then, otherwise, position(node)))
            context.flow = context.flow.join(after)
        case "while" | "do":
            test, body = parts if node.data == "while" else parts[::-1]
            _loop(
                context, scope, node, body, exits, lambda: operands.condition(context, scope, test)
            )
        case "for":
            _for(context, scope, node, exits)
        case "break" | "continue":
            if exits.loop is None:
                raise Diagnostic(node, f"{node.data} can only stand in a loop.")
            exits.loop.append(context.flow.join())
            context.body.append(ir.Jump(str(node.data)))
        case "return" if exits.procedure is not None:
            _return(context, scope, node, exits)
        case "return" | "param" | "procedure" | "function" | "use" if is_in_row:
            raise Diagnostic(node, f"{node.data} cannot stand inside an operator.")
        case "return":
            _return(context, scope, node, exits)
        case "use":
            pass
        case "param":
            variables.parameter(context, scope, node)
        case "procedure" | "function":
            if context.procedures.get(name_of(parts[0])) is not node:
                raise Diagnostic(node, "this must be defined once, and outside any block.")
        case "const" | "record":
            raise Diagnostic(node, f"a {node.data} must be defined outside any block.")
        case "call" if printing.is_print(context, node):
            printing.statement(context, scope, node)
        case "call" if bare_name(parts[0]) == "check":
            holds, message = operands.arguments_of(node, "check", least=2, most=2)
            if message.data != "string":
                raise Diagnostic(message, "this should be the message, in quotes.")
            holds = operands.condition(context, scope, holds)
            context.body.append(ir.Check(holds, text_of(message), position(node)))
        case _:
            steps = len(context.steps)
            operands.evaluate(context, scope, node)
            name = bare_name(parts[0]) if node.data == "call" else None
            has_effect = name in context.procedures or name in mutations.LIST_CHANGES
            if not has_effect and (is_in_row or len(context.steps) == steps):
                context.deferred = context.deferred or Diagnostic(
                    node, "this statement does nothing."
                )


def _loop(
    context: Context,
    scope: Scope,
    node: Syntax,
    body: Syntax,
    exits: _Exits,
    test: Callable[[], ir.Expression] | None,
) -> ir.Body:
    """Type a loop's body, and unless it is a `for`, add the loop. Its head also follows its end."""
    known = context.remember(node, "head", lambda: [Flow()])
    context.flow = head = context.flow.join(known[0])
    context.flow, exits = head.join(), replace(exits, loop=[])

    def type_test() -> tuple[ir.Body, ir.Expression]:
        with context.collecting() as before:
            holds = test() if test else ir.TRUE
        return tuple(before), holds

    is_do = node.data == "do"
    first = None if is_do else type_test()
    skipped = [] if is_do else [context.flow.join()]
    steps = _branch(context, scope, body, exits)
    context.flow = context.flow.join(*exits.loop or ())
    before, holds = first or type_test()
    if (wider := head.join(context.flow)) != head:
        known[0], context.has_changed = wider, True
    context.flow = context.flow.join(*skipped)
    if test:
        context.body.append(ir.While(before, holds, steps, is_do, position(node)))
    return steps


def _for(context: Context, scope: Scope, node: Syntax, exits: _Exits) -> None:
    """Type a `for` loop: as one statement if a kernel can hold it, or else as a `while`.

    Which it is shows only once its body is typed, so the next reading is told.
    """
    (generator, body), at = node.children, position(node)
    source = values.as_list(operands.expression(context, scope, generator.children[2]))
    variable, edge, inner = operands.loop_scope(scope, source, generator)
    inner.is_inner = False
    is_stepped = context.remember(node, "is stepped", lambda: [walking.is_call(source, "range")])
    if scope.domain != NOTHING or not is_stepped[0]:
        is_simple = False
        try:
            steps = _loop(context, inner, node, body, exits, None)
            is_simple = not walking.has(
                steps, ir.Superstep | ir.While | ir.Procedure
            ) and not walking.returns(steps)
            is_simple &= not walking.reads(source) & walking.writes(steps)
        finally:
            if scope.domain == NOTHING and not is_simple:
                is_stepped[0] = context.has_changed = True
        context.body.append(ir.For(variable, edge, source, steps, at))
        scope.chain = inner.chain
        return
    # The loop holds more than one kernel can, so it counts its way through a copy of its list.
    item, index = ir.Global("item", element_of(source.type)), ir.Global("index", INT)
    meanings: dict[Any, Any] = {ir.get(variable): ir.get(item)}
    if values.has_edges(source):
        pair = values.tuple_of([ir.get(variable), ir.get(edge)], at)
        source, item.type = values.comprehension(variable, edge, source, ir.TRUE, pair), pair.type
        meanings = dict(
            zip([ir.get(variable), ir.get(edge)], values.fields(ir.get(item)), strict=True)
        )
    stop = ir.Global("stop", INT)
    if isinstance(source, ir.Call) and source.name == "range":
        (first, last), taken = source.arguments, ir.get(index)
    else:
        context.body.append(ir.Assign(items := ir.Global("items", source.type), source))
        first, last = values.integer(0), values.fold("size", ir.get(items), at)
        taken = values.element(ir.get(items), ir.get(index))
    context.body += [ir.Assign(index, first), ir.Assign(stop, last)]
    inner.names = {
        name: walking.substitute(each, meanings) if isinstance(each, ir.Expression) else each
        for name, each in inner.names.items()
    }
    step = ir.Assign(index, values.arithmetic("+", ir.get(index), values.integer(1), at))
    steps = (ir.Assign(item, taken), step, *_loop(context, inner, node, body, exits, None))
    context.body.append(ir.While((), ir.test("<", ir.get(index), ir.get(stop)), steps, at=at))


def _return(context: Context, scope: Scope, node: Syntax, exits: _Exits) -> None:
    """Type a `return`, from a procedure or from the program."""
    (given,) = node.children
    value: Any = None
    if given and given.data == "columns":
        value = tables.table(context, scope, _returned_set(context, given), given)
    elif given:
        is_in_row = scope.domain != NOTHING
        value = (operands.expression if is_in_row else operands.evaluate)(context, scope, given)
    if exits.procedure is None:
        if context.schema.is_raw and not isinstance(value, ir.Get):
            context.body.append(ir.Assign(held := ir.Global("result", value.type), value))
            value = held
        elif context.schema.is_raw:
            value = value.place
        elif value is not None and not isinstance(value, ir.Table):
            value = tables.of_value(context, scope, value, node)
        context.body.append(ir.Return(value))
        return
    if value is not None:
        result = replace(scope, names={})
        variables.declare(context, result, "result", value, exits.call)
        exits.results.append(result.names["result"])
    exits.procedure.append(context.flow.join())
    context.body.append(ir.Jump("return"))


def _returned_set(context: Context, columns: Syntax) -> Chain:
    """`return {x}` reads the last set assigned. If it names no attribute, it is one row."""
    fixed = [each.children[0] for each in columns.children if each.data == "assignment"]
    inside = columns.iter_subtrees_topdown()
    named = {bare_name(each) for each in inside if not any(each is name for name in fixed)}
    of_sets = [each for each in columns.find_data("call") if each.children[0].data == "member"]
    named -= {bare_name(each) for call in of_sets for each in call.iter_subtrees()}
    attributes = {name for _, name in context.columns} | {"id", "rank", *names.DIRECTIONS}
    if not named & attributes - {*context.globals}:
        return Chain(ir.ONCE)
    last = context.last_set
    found: Chain = names.look_up(
        context, Scope(names={"": last or Chain(ir.Every(VERTEX))}), "", columns
    )
    return found
