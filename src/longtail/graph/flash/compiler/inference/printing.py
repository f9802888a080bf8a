"""Typing `print`. Kernels only list what is to be printed, and a step of Python's writes it."""

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.flash import ir
from longtail.graph.flash.compiler.inference import operands, values
from longtail.graph.flash.compiler.inference.context import Context, Scope
from longtail.graph.flash.compiler.parsing import bare_name
from longtail.graph.flash.types import NOTHING


def is_print(context: Context, node: Syntax) -> bool:
    """Whether this calls `print`, and not a procedure of that name."""
    is_named = node.data == "call" and bare_name(node.children[0]) == "print"
    return is_named and "print" not in context.procedures


def statement(context: Context, scope: Scope, node: Syntax) -> None:
    """`print(a, b)`, or `print(table)`. An operator's lines are written when it ends."""
    at, is_in_pass = position(node), context.body is not context.steps
    given = operands.arguments_of(node, "print", least=0, most=None)
    found = [operands.evaluate(context, scope, each) for each in given]
    if tables := [each for each in found if isinstance(each, ir.Table)]:
        if is_in_pass or len(found) > 1:
            raise Diagnostic(node, "a table is printed alone, and outside any operator.")
        context.body.append(ir.Print(tables[0], (), at))
        return
    shown = [operands.as_plain(context, *pair) for pair in zip(found, given, strict=True)]
    row = values.integer(0) if scope.domain == NOTHING else ir.Me(scope.domain)
    turn = ir.get(context.print_turn) if is_in_pass else values.integer(0)
    stamps = values.as_list(values.tuple_of([row, turn], at))
    stamped = [values.each(each, lambda x: values.tuple_of([row, turn, x], at)) for each in shown]
    lists = []
    for entries in (stamps, *stamped):
        lists.append(ir.get(place := ir.Global("printed", entries.type)))
        context.body.append(
            ir.Total(place, "list", entries, at) if is_in_pass else ir.Assign(place, entries, at)
        )
    call = ir.PrintCall(tuple(lists), tuple(each.type for each in shown))
    if is_in_pass:
        following = values.arithmetic("+", turn, values.integer(1), at)
        context.body.append(ir.Assign(context.print_turn, following, at))
        context.prints.append(call)
    else:
        context.body.append(ir.Print(None, (call,), at))
