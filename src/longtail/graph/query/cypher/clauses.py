"""Lowering a Cypher query, clause by clause."""

from dataclasses import replace

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.query import plan
from longtail.graph.query.cypher import expressions, procedures, projections, updates
from longtail.graph.query.cypher.chains import parts_of
from longtail.graph.query.cypher.footprints import when_together
from longtail.graph.query.cypher.matching import lower_match
from longtail.graph.query.cypher.scopes import LoweredClause, Scope, TypedValue, kinds, name_of
from longtail.graph.query.plan import Variable

_WRITERS = {
    "create": updates.create,
    "merge": updates.merge,
    "set": updates.set_,
    "remove": updates.remove,
    "delete": updates.delete,
}
#: The rows in a batch of IN TRANSACTIONS, unless it says otherwise.
_BATCH_ROWS = 1000
#: A query's steps, and its columns by title.
LoweredQuery = tuple[list[plan.PlanStep], dict[str, TypedValue]]


def lower_query(node: Syntax, scope: Scope, *, may_stop: bool) -> LoweredQuery:
    """Lower a query or a UNION of them.

    With `may_stop`, as inside EXISTS { }, it need not end by returning or writing.
    """
    parts = [_lower_single_query(each, scope, may_stop=may_stop) for each in node.children[::2]]
    return _unite(parts, node, scope)


def _unite(parts: list[LoweredQuery], node: Syntax, scope: Scope) -> LoweredQuery:
    if len(parts) == 1:
        return parts[0]
    keeps_all = {str(each.children[0]).lower() == "all" for each in node.children[1::2]}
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


def clauses_of(part: Syntax) -> list[Syntax]:
    """The clauses of one part of a UNION. There is only one graph, so USE means nothing."""
    return [each for each in part.children if each.data != "dotted"]


def _lower_single_query(node: Syntax, scope: Scope, *, may_stop: bool) -> LoweredQuery:
    """Lower the clauses of one part of a UNION, each in the scope that the last left."""
    steps, last = list[plan.PlanStep](), node.children[-1]
    for clause in clauses_of(node):
        if clause.data in ("return", "finish") and clause is not last:
            raise Diagnostic(clause, f"{clause.data.upper()} must be the last clause. Use WITH.")
        more, scope = _lower_clause(clause, scope)
        steps += more
    if last.data in ("return", "show"):
        return steps, dict(scope.bindings)
    is_void = last.data == "finish" or (last.data == "procedure" and not last.children[3])
    is_writer = last.data in (*_WRITERS, "foreach", "subquery") and steps[-1].has(plan.Write)
    if not (may_stop or is_void or is_writer):
        raise Diagnostic(last, "a query must end with RETURN, or with a clause that writes.")
    return steps, {}


def _lower_clause(node: Syntax, scope: Scope) -> LoweredClause:
    parts = node.children
    match node.data:
        case "match":
            steps, inner = lower_match(parts_of(parts[1]), parts[2], scope)
            return _lower_optional(steps, scope, inner) if parts[0] else (steps, inner)
        case "unwind":
            scope.check_new(parts[1])
            (inner, name), source = (
                scope.declare(parts[1]),
                expressions.lower(parts[0], scope).value,
            )
            return [_unwind(name, source, scope)], inner
        case "with" | "return":
            return projections.lower_projection(node, scope)
        case "paging":
            return projections.lower_paging(parts, scope), scope
        case "finish":
            return [], scope
        case "foreach":
            return _lower_foreach(node, scope)
        case "subquery":
            return _lower_call(node, scope)
        case "procedure":
            return procedures.lower_call(node, scope, is_alone=False)
        case "show":
            return procedures.lower_show(node, scope)
        case "load":
            return procedures.lower_load(node, scope)
    return _WRITERS[node.data](node, scope)


def _unwind(name: str, source: plan.Expression, scope: Scope) -> plan.Unwind:
    if scope.shared.is_plain(source):
        scope.shared.plain.add(name)
    return plan.Unwind(name, source)


def _lower_optional(steps: list[plan.PlanStep], outer: Scope, inner: Scope) -> LoweredClause:
    """Make steps optional: a row that they give nothing for takes an empty branch.

    A named path is built inside the first branch, so that it is null where nothing matched.
    """
    new = {k: typed for k, typed in inner.bindings.items() if outer.bindings.get(k) is not typed}
    paths = {k: inner.fresh(k) for k, typed in new.items() if not isinstance(typed.value, Variable)}
    made = plan.Let(tuple((name, new[k].value) for k, name in paths.items()))
    inner = inner.extend({k: new[k]._replace(value=Variable(name)) for k, name in paths.items()})
    return [plan.Apply(((*steps, made), ()))], inner


def _for_effects(steps: list[plan.PlanStep], scope: Scope) -> plan.PlanStep:
    """Run steps once for each row, only for what they write. The rows stay as they are."""
    return plan.let(scope.fresh(), plan.Subquery(tuple(steps), plan.Fold("count")))


def _lower_foreach(node: Syntax, scope: Scope) -> LoweredClause:
    """Lower `FOREACH (x IN list | clauses)`."""
    token, source, *clauses = node.children
    inner, name = scope.declare(token)
    steps: list[plan.PlanStep] = [_unwind(name, expressions.lower(source, scope).value, scope)]
    for clause in clauses:
        if clause.data not in (*_WRITERS, "foreach"):
            raise Diagnostic(clause, "FOREACH can hold only clauses that write.")
        more, inner = _lower_clause(clause, inner)
        steps += more
    return [_for_effects(steps, scope)], scope


def _lower_call(node: Syntax, scope: Scope) -> LoweredClause:
    """Lower `CALL (imports) { query }`.

    Without the imports, a part of the query sees only what a WITH at its start brings in.
    """
    is_optional, imports, query, batching = node.children
    parts, empty = [], replace(scope.only({}), imported={})
    for part in query.children[::2]:
        if imports:
            tokens = (
                [f"`{k}`" for k in scope.bindings] if "*" in imports.children else imports.children
            )
            imported = {name_of(token): scope.resolve(token) for token in tokens}
            inner = replace(empty, bindings=imported, imported=imported)
        else:
            inner = replace(scope, imported={}) if clauses_of(part)[0].data == "with" else empty
        parts.append(_lower_single_query(part, inner, may_stop=False))
    steps, bindings = _unite(parts, query, scope)
    together = when_together(steps, scope.shared.plain)
    if taken := bindings.keys() & scope.bindings.keys():
        raise Diagnostic(query, f"the variable {min(taken)!r} already has a value.")
    if not bindings:
        effects = _for_effects(steps, scope)
        steps = [effects if together == plan.TRUE else plan.Apply(((effects,),), together)]
    else:
        # A column that is an outer variable under another name must be null if nothing is found.
        names = {title: scope.fresh(title) for title in bindings}
        steps.append(plan.Let(tuple((names[k], each.value) for k, each in bindings.items())))
        scope = scope.extend({k: bindings[k]._replace(value=Variable(v)) for k, v in names.items()})
        branches = (tuple(steps), ()) if is_optional else (tuple(steps),)
        steps = [plan.Apply(branches, together)]
    return _lower_batching(batching, steps, scope) if batching else (steps, scope)


def _lower_batching(node: Syntax, steps: list[plan.PlanStep], scope: Scope) -> LoweredClause:
    """Lower `IN TRANSACTIONS`. A statement is one transaction, so batches matter only on errors."""
    size: plan.Expression = plan.Literal(_BATCH_ROWS)
    on_error, token = "fail", None
    for option in node.children:
        if isinstance(option, str):
            on_error = option.lower().split()[-1]
        elif option.data == "status":
            (token,) = option.children
        else:
            size = expressions.lower(option.children[0], scope.only({})).value
    if on_error == "fail":
        if token:
            raise Diagnostic(token, "REPORT STATUS needs ON ERROR CONTINUE or ON ERROR BREAK.")
        return steps, scope
    scope.check_new(token)
    scope, status = scope.declare(token, kinds(dict)) if token else (scope, scope.fresh())
    return [plan.Attempt(tuple(steps), size, on_error == "break", status, position(node))], scope
