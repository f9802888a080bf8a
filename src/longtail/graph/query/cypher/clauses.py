"""Lowering a Cypher query, clause by clause."""

from longtail.graph.diagnostics import Diagnostic, Syntax
from longtail.graph.query import plan
from longtail.graph.query.cypher import expressions, patterns, procedures, updates
from longtail.graph.query.cypher.projections import lower_projection
from longtail.graph.query.cypher.scopes import Scope, TypedValue
from longtail.graph.query.cypher.updates import LoweredClause
from longtail.graph.query.plan import Variable

_WRITERS = {
    "create": updates.create,
    "merge": updates.merge,
    "set": updates.set_,
    "remove": updates.remove,
    "delete": updates.delete,
}


def lower_query(
    node: Syntax, scope: Scope, *, may_stop: bool
) -> tuple[list[plan.PlanStep], dict[str, TypedValue]]:
    """Lower a query or a UNION of them. Return its steps, and its columns by title.

    With `may_stop`, as inside EXISTS { }, it need not end by returning or writing.
    """
    parts = [_lower_single_query(each, scope, may_stop=may_stop) for each in node.children[::2]]
    if len(parts) == 1:
        return parts[0]
    keeps_all = {bool(each.children[0]) for each in node.children[1::2]}
    if len(keeps_all) > 1:
        raise Diagnostic(node.children[1], "UNION and UNION ALL cannot be mixed.")
    if any(bindings.keys() != parts[0][1].keys() for _, bindings in parts):
        raise Diagnostic(node.children[1], "all parts of a UNION must return the same columns.")
    names = {title: scope.fresh(title) for title in parts[0][1]}
    branches = (
        (*steps, plan.Let(tuple((names[title], typed.value) for title, typed in bindings.items())))
        for steps, bindings in parts
    )
    steps: list[plan.PlanStep] = [plan.Union(tuple(branches))]
    if names and keeps_all == {False}:
        steps.append(plan.Distinct(tuple(map(Variable, names.values()))))
    return steps, {title: TypedValue(Variable(name)) for title, name in names.items()}


def _lower_single_query(
    node: Syntax, scope: Scope, *, may_stop: bool
) -> tuple[list[plan.PlanStep], dict[str, TypedValue]]:
    """Lower the clauses of one part of a UNION, each in the scope that the last left."""
    steps, last = list[plan.PlanStep](), node.children[-1]
    for clause in node.children:
        if clause.data == "return" and clause is not last:
            raise Diagnostic(clause, "RETURN must be the last clause. Use WITH.")
        more, scope = _lower_clause(clause, scope)
        steps += more
    if last.data == "return":
        return steps, dict(scope.bindings)
    is_void = last.data == "procedure" and not last.children[3]
    if not (may_stop or is_void or steps[-1].has(plan.Write)):
        raise Diagnostic(last, "a query must end with RETURN, or with a clause that writes.")
    return steps, {}


def _lower_clause(node: Syntax, scope: Scope) -> LoweredClause:
    parts = node.children
    match node.data:
        case "match":
            step, inner = patterns.lower_match(patterns.parts_of(parts[1]), parts[2], scope)
            return _lower_optional(step, scope, inner) if parts[0] else ([step], inner)
        case "unwind":
            scope.check_new(parts[1])
            inner, name = scope.declare(parts[1])
            return [plan.Unwind(name, expressions.lower(parts[0], scope).value)], inner
        case "with" | "return":
            return lower_projection(node, scope)
        case "foreach":
            return _lower_foreach(node, scope)
        case "subquery" if not parts[0]:
            return _lower_call(parts[1], scope)
        case "subquery":
            raise Diagnostic(node, "OPTIONAL CALL of a subquery is not supported.")
        case "procedure":
            return procedures.lower_call(node, scope, is_alone=False)
    return _WRITERS[node.data](node, scope)


def _lower_optional(step: plan.Match, outer: Scope, inner: Scope) -> LoweredClause:
    """Turn a match into OPTIONAL MATCH: a row that finds nothing takes an empty branch.

    A named path is built inside the first branch, so that it is null where nothing matched.
    """
    new = {k: typed for k, typed in inner.bindings.items() if outer.bindings.get(k) is not typed}
    paths = {k: inner.fresh(k) for k, typed in new.items() if not isinstance(typed.value, Variable)}
    made = plan.Let(tuple((name, new[k].value) for k, name in paths.items()))
    inner = inner.extend({k: new[k]._replace(value=Variable(name)) for k, name in paths.items()})
    return [plan.Apply(((step, made), ()))], inner


def _for_effects(steps: list[plan.PlanStep], scope: Scope) -> LoweredClause:
    """Run steps once for each row, only for what they write. The rows stay as they are."""
    return [plan.let(scope.fresh(), plan.Subquery(tuple(steps), plan.Fold("count")))], scope


def _lower_foreach(node: Syntax, scope: Scope) -> LoweredClause:
    """Lower `FOREACH (x IN list | clauses)`."""
    token, source, *clauses = node.children
    inner, name = scope.declare(token)
    steps: list[plan.PlanStep] = [plan.Unwind(name, expressions.lower(source, scope).value)]
    for clause in clauses:
        if clause.data not in (*_WRITERS, "foreach"):
            raise Diagnostic(clause, "FOREACH can hold only clauses that write.")
        more, inner = _lower_clause(clause, inner)
        steps += more
    return _for_effects(steps, scope)


def _lower_call(query: Syntax, scope: Scope) -> LoweredClause:
    """Lower `CALL { query }`, which sees only the names that a WITH at its start brings in."""
    imports = all(part.children[0].data == "with" for part in query.children[::2])
    steps, bindings = lower_query(query, scope if imports else scope.only({}), may_stop=False)
    if not bindings:
        steps, _ = _for_effects(steps, scope)
        each = plan.Apply((tuple(steps),))
        return [each] if each.finds_or_makes else steps, scope
    if taken := bindings.keys() & scope.bindings.keys():
        raise Diagnostic(query, f"the variable {min(taken)!r} already has a value.")
    return [plan.Apply((tuple(steps),))], scope.extend(bindings)
