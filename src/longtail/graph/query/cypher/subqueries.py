"""Lowering the expressions that hold a pattern, a loop or a whole query."""

from dataclasses import replace

from longtail.graph.diagnostics import Diagnostic, Syntax
from longtail.graph.query import plan
from longtail.graph.query.cypher import cases, expressions  # noqa: F401  `cases` has a rule.
from longtail.graph.query.cypher.chains import PatternPart, parts_of
from longtail.graph.query.cypher.clauses import lower_query
from longtail.graph.query.cypher.matching import lower_match
from longtail.graph.query.cypher.scopes import Scope, TypedValue, kinds
from longtail.graph.query.plan import Variable
from longtail.graph.query.values.objects import Path


@expressions.lowers("pattern_condition")
def _pattern_condition(node: Syntax, scope: Scope) -> TypedValue:
    """Lower a pattern that stands as a condition. It may use variables, but declare none."""
    steps, _ = lower_match([PatternPart(None, node)], None, scope, may_declare=False)
    return TypedValue(plan.exists(steps), kinds(bool))


@expressions.lowers("shortest")
def _shortest(node: Syntax, scope: Scope) -> TypedValue:
    """Lower `shortestPath(…)` as a value, or `allShortestPaths(…)` as a list."""
    (word, chain), name = node.children, "the shortest path"
    steps, inner = lower_match([PatternPart(name, chain, word)], None, scope)
    is_list = word.lower().startswith("all")
    fold = plan.Fold("fold" if is_list else "first", (inner.bindings[name].value,))
    return TypedValue(plan.Subquery(tuple(steps), fold), kinds(list if is_list else Path))


@expressions.lowers("comprehension")
def _comprehension(node: Syntax, scope: Scope) -> TypedValue:
    """Lower `[x IN list WHERE test | value]` or `[pattern WHERE test | value]`.

    The grammar cannot tell these from a list of one item, so that is handled here too.
    """
    first, where, item = node.children
    if loop := expressions.loop_of(first, scope):
        inner, name, source = loop
        value = expressions.lower(item, inner).value if item else Variable(name)
        tests = [expressions.condition(where, inner)] if where else []
        return TypedValue(expressions.map_list(scope, name, source, tests, value), kinds(list))
    if not (where or item):
        return expressions.list_of([expressions.lower(first, scope)], node)
    path = None
    if first.data == "comparison" and first.children[0].data == "name" and first.children[1] == "=":
        path, first = first.children[0].children[0], first.children[-1]
    if first.data != "chain" or not item:
        raise Diagnostic(node, "write [x IN list WHERE test | value], or [pattern | value].")
    steps, inner = lower_match([PatternPart(path, first)], where, scope)
    fold = plan.Fold("fold", (expressions.lower(item, inner).value,))
    return TypedValue(plan.Subquery(tuple(steps), fold), kinds(list))


@expressions.lowers("nested")
def _nested(node: Syntax, scope: Scope) -> TypedValue:
    """Lower EXISTS { }, COUNT { } or COLLECT { }."""
    word, body, *where = node.children
    steps: list[plan.PlanStep]
    columns: dict[str, TypedValue]
    if body.data == "patterns":
        steps, columns = lower_match(parts_of(body), where[0], scope)[0], {}
    else:
        inner = replace(scope.extend({}), imported=scope.bindings)
        steps, columns = lower_query(body, inner, may_stop=True)
    if any(step.has(plan.Write) for step in steps):
        raise Diagnostic(node, f"{word.upper()} {{ }} cannot change the graph.")
    if word.lower() != "collect":
        fold = plan.Fold(word.lower())
        gives = kinds(bool if fold.name == "exists" else int)
        return TypedValue(plan.Subquery(tuple(steps), fold), gives)
    if len(columns) != 1:
        raise Diagnostic(node, "COLLECT { } must return one column.")
    (column,) = columns.values()
    return TypedValue(plan.Subquery(tuple(steps), plan.Fold("fold", (column.value,))), kinds(list))
