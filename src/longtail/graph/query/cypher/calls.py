"""Lowering what is written as a call: functions, aggregates, quantifiers and `reduce`."""

import functools
from collections.abc import Iterator

from longtail.graph.diagnostics import Diagnostic, Position, Syntax, position
from longtail.graph.query import plan
from longtail.graph.query.cypher import expressions, functions, temporal
from longtail.graph.query.cypher.conversions import NORMAL_FORMS
from longtail.graph.query.cypher.scopes import Scope, TypedValue, kinds, name_of, suggest
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.registry import ANYTHING, FUNCTIONS
from longtail.graph.query.plan import Call, Expression, Literal, Variable, call
from longtail.graph.query.procedures import registry
from longtail.graph.query.values.objects import Edge
from longtail.graph.query.values.temporal.types import Duration

#: The aggregates that the plan has, and the types that each can give.
_FOLDS = {
    "count": kinds(int),
    "sum": kinds(int, float, Duration),
    "avg": kinds(float, Duration),
    "min": ANYTHING,
    "max": ANYTHING,
    "collect": kinds(list),
}
#: Aggregates that are functions of a collected list, and how many arguments each takes.
_OF_LISTS = {"stdev": 1, "stdevp": 1, "percentiledisc": 2, "percentilecont": 2}
_QUANTIFIERS = ("all", "any", "none", "single")
#: The functions that are lowered here, and are in no registry.
_SPECIAL = ("coalesce", "exists", "file", "linenumber", "randomuuid", "reduce")
_UNSUPPORTED = (*("point", "distance"), *("apoc", "gds", "db", "vector"))


@registry.declare("SHOW FUNCTION", name=kinds(str), aggregating=kinds(bool))
def _show_functions(context: QueryContext, kind: str) -> registry.Columns:
    """The functions, by their names in lower case. None is a user's."""
    folds = {*_FOLDS, *_OF_LISTS}
    names = {*functions.known_names(), *folds, *_QUANTIFIERS, *_SPECIAL}
    rows = ({"name": name, "aggregating": name in folds} for name in sorted(names))
    return {} if kind.startswith("USER") else registry.columns_of(rows)


def callee(node: Syntax) -> str:
    """Return the dotted name of the function that is called, as it is written."""
    if node.data == "property":
        return f"{callee(node.children[0])}.{name_of(node.children[1])}"
    if node.data != "name":
        raise Diagnostic(node, "only a function can be called.")
    return name_of(node.children[0])


def aggregates_in(node: Syntax) -> Iterator[Syntax]:
    """Yield the outermost aggregate calls in an expression, leaving out subqueries."""
    if node.data == "call" and callee(node.children[0]).lower() in (*_FOLDS, *_OF_LISTS):
        yield node
    elif node.data != "nested":
        for part in node.children:
            yield from aggregates_in(part) if hasattr(part, "data") else ()


@expressions.lowers("call")
def _lower_call(node: Syntax, scope: Scope) -> TypedValue:
    head, distinct, given, where, tail = node.children
    written, arguments = callee(head), given.children
    name = written.lower()
    if name in (*_FOLDS, *_OF_LISTS) and not (where or tail):
        return _lower_aggregate(name, node, scope)
    if distinct or "*" in arguments:
        raise Diagnostic(node, f"DISTINCT and * are for aggregates, and {written}() is none.")
    if name in _QUANTIFIERS:
        return _lower_quantifier(name, node, scope)
    if name == "reduce":
        return _lower_reduce(node, scope)
    if where or tail:
        raise Diagnostic(
            node, f"{written}() takes no WHERE or |. Write [x IN list WHERE test | value]."
        )
    if name == "exists" and len(arguments) == 1:
        if arguments[0].data == "chain":
            return TypedValue(expressions.condition(arguments[0], scope), kinds(bool))
        return TypedValue(plan.is_known(expressions.lower(arguments[0], scope).value), kinds(bool))
    if name.partition(".")[0] in _UNSUPPORTED:
        raise Diagnostic(node, f"{written}() is not supported.")
    if name in ("file", "linenumber") and not arguments:
        loaded = scope.shared.loaded
        return TypedValue(Variable(loaded[name]) if loaded else plan.NULL)
    if name == "randomuuid" and not arguments:
        return TypedValue(call("random_uuid", call("rand")), kinds(str))
    declared = functions.registered_name(name)
    if not (declared or name == "coalesce"):
        hint = suggest(name, [*functions.known_names(), *_FOLDS, *_SPECIAL])
        raise Diagnostic(node, f"there is no function {written}().{hint}")
    operands = [_lower_argument(name, at, each, scope) for at, each in enumerate(arguments)]
    if declared is None:  # coalesce, which must not evaluate what it does not need.
        _check_count(written, node, least=1, most=None)
        return TypedValue(
            functools.reduce(functools.partial(_or_else, scope), [t.value for t in operands[::-1]])
        )
    least, most = FUNCTIONS[declared][2:4]
    _check_count(written, node, least=least, most=most)
    found = expressions.typed_call(declared, operands, node)
    return found._replace(value=_simplify(name, operands, position(node)) or found.value)


def _lower_argument(name: str, place: int, node: Syntax, scope: Scope) -> TypedValue:
    """Lower an argument. The second one of `normalize` is a bare word."""
    word = node.children[0].upper() if node.data == "name" else None
    if (name, place) == ("normalize", 1) and word in NORMAL_FORMS:
        return expressions.literal(word)
    return expressions.lower(node, scope)


def _check_count(name: str, node: Syntax, *, least: int, most: int | None) -> None:
    """Refuse a call with too few or too many arguments."""
    count = len(node.children[2].children)
    if count < least or (most is not None and count > most):
        wanted = least if least == most else f"{least} to {most}" if most else f"at least {least}"
        raise Diagnostic(node, f"{name}() takes {wanted} argument(s), not {count}.")


def _or_else(scope: Scope, otherwise: Expression, value: Expression) -> Expression:
    """Return `value`, evaluated once, or `otherwise` where it is null."""
    name = scope.fresh()
    return plan.Bind(
        name, value, plan.Case(((plan.is_known(Variable(name)), Variable(name)),), otherwise)
    )


def _simplify(name: str, operands: list[TypedValue], at: Position) -> Expression | None:
    """Return a cheaper expression for a call, if there is one, which builds no path or edge.

    Where `p = (a)-[r]->(b)-[rs*]->(c)`, `length(p)` becomes `0 + 1 + size(rs)`.
    """
    value = operands[0].value if operands else plan.NULL
    if name == "type" and operands[0].kinds <= kinds(Edge):
        return call("label", value)
    if name == "datetime":
        return temporal.from_epoch(value, at)
    if not (isinstance(value, Call) and value.name == "path"):
        return None
    hops = value.arguments[1:]
    if name == "relationships" and len(hops) == 1:
        return hops[0]
    if name != "length":
        return None
    total: Expression = Literal(0)
    for hop in hops:
        total = call("+", total, Literal(1) if isinstance(hop, Call) else call("size", hop))
    return total


def _lower_aggregate(name: str, node: Syntax, scope: Scope) -> TypedValue:
    """Add an aggregate to the folds of its WITH or RETURN, and read its result."""
    if not scope.grouping:
        raise Diagnostic(
            node,
            f"{name}() must be in a column of WITH or RETURN, and not inside another aggregate.",
        )
    (before, folds), given = scope.grouping, node.children[2].children
    _check_count(name, node, least=_OF_LISTS.get(name, 1), most=_OF_LISTS.get(name, 1))
    if "*" in given and name != "count":
        raise Diagnostic(node, "only count() takes *.")
    values = [expressions.lower(each, before) for each in given if each != "*"]
    if any(each.value.has("rand") for each in values):
        raise Diagnostic(node, "rand() cannot stand inside an aggregate. Name it in a WITH first.")

    def add_fold(fold: str, operands: list[TypedValue], *, is_distinct: bool) -> TypedValue:
        arguments = tuple(each.value for each in operands)
        folds.append((scope.fresh(fold), plan.Fold(fold, arguments, is_distinct, position(node))))
        return TypedValue(Variable(folds[-1][0]), _FOLDS.get(fold, ANYTHING))

    first = add_fold(
        name if name in _FOLDS else "collect", values[:1], is_distinct=bool(node.children[1])
    )
    if name in _FOLDS:
        return first
    return expressions.typed_call(
        name, [first, *(add_fold("first", [e], is_distinct=False) for e in values[1:])], node
    )


def _lower_quantifier(name: str, node: Syntax, scope: Scope) -> TypedValue:
    """Lower `all(x IN list WHERE test)` and its kin, as a function of the tests' list."""
    _, _, given, where, tail = node.children
    loop = len(given.children) == 1 and expressions.loop_of(given.children[0], scope)
    if not loop or not where or tail:
        raise Diagnostic(node, f"write {name}(x IN list WHERE test).")
    inner, variable, source = loop
    test = call("and", expressions.condition(where, inner), at=position(where))
    found = call(
        name.replace("none", "any"), expressions.map_list(scope, variable, source, [], test)
    )
    return TypedValue(call("NOT", found) if name == "none" else found, kinds(bool))


def _lower_reduce(node: Syntax, scope: Scope) -> TypedValue:
    """Lower `reduce(total = first, x IN list | next)`.

    The grammar reads its first two arguments as a comparison and a test of membership.
    """
    _, _, given, where, tail = node.children
    start, *rest = given.children or [given]
    is_start = start.data == "comparison" and len(start.children) == 3 and start.children[1] == "="
    loop = len(rest) == 1 and expressions.loop_of(rest[0], scope)
    if not (is_start and start.children[0].data == "name" and loop and tail) or where:
        raise Diagnostic(node, "write reduce(total = first, x IN list | next).")
    (inner, total), items = loop[0].declare(start.children[0].children[0]), scope.fresh("list")
    first = expressions.lower(start.children[2], scope)
    following = expressions.lower(tail, inner)
    reduce = plan.Reduce(total, first.value, loop[1], Variable(items), following.value)
    return TypedValue(expressions.unless_null(items, loop[2], reduce))
