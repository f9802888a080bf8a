"""Lowering WITH and RETURN: columns, grouping, DISTINCT, ORDER BY, SKIP and LIMIT."""

from dataclasses import replace

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.query import plan
from longtail.graph.query.cypher.calls import aggregates_in
from longtail.graph.query.cypher.expressions import condition, lower
from longtail.graph.query.cypher.scopes import Scope, TypedValue, name_of
from longtail.graph.query.plan import Variable


def lower_projection(node: Syntax, scope: Scope) -> tuple[list[plan.PlanStep], Scope]:
    """Return the clause's steps, and a scope that has only its columns, in their order.

    If any column holds an aggregate, the columns that hold none are the grouping keys.
    """
    distinct, items, order, skip, limit = node.children[0].children
    trees, steps = (
        _column_trees(items, scope, needs_names=node.data == "with"),
        list[plan.PlanStep](),
    )
    grouped = {name for name, tree in trees.items() if tree and any(aggregates_in(tree))}
    plain = {
        n: lower(t, scope) if t else scope.bindings[n] for n, t in trees.items() if n not in grouped
    }
    bindings = _bind(plain, scope, steps)
    keys = {tree: bindings[name] for name, tree in trees.items() if tree and name in bindings}
    simple = {tree: typed for tree, typed in keys.items() if _is_simple(tree)}
    if grouped:
        wanted = {name: trees[name] for name in trees if name in grouped}
        bindings |= _lower_aggregation(wanted, trees, bindings, simple, scope, steps)
    bindings = {name: bindings[name] for name in trees}
    if distinct:
        steps.append(plan.Distinct(tuple(typed.value for typed in bindings.values())))
    # ORDER BY and WHERE see the columns. They see the earlier variables too, unless rows have been
    # merged: then an earlier expression can only be read from the column that holds it.
    later, imported = scope.extend(bindings), dict(scope.imported)
    if grouped or distinct:
        totals = {trees[name]: bindings[name] for name in grouped}
        known = {
            t: v
            for t, v in (keys | totals).items()
            if t.data != "name" or t.children[0] not in bindings
        }
        aliased = {name_of(t.children[0]): typed for t, typed in keys.items() if t.data == "name"}
        later = replace(scope.only(imported | aliased | bindings), projected=known)
    if order:
        compound = keys.keys() - simple.keys()
        steps.append(plan.Order(tuple(_sort_key(each, later, compound) for each in order.children)))
    steps += lower_paging([skip, limit], scope)
    if node.data == "return":
        return steps, scope.only(bindings)
    if node.children[1]:
        steps.append(plan.Filter(condition(node.children[1], later)))
    return steps, scope.only(imported | bindings)


def lower_paging(nodes: list[Syntax], scope: Scope) -> list[plan.PlanStep]:
    """Lower whichever of ORDER BY, SKIP and LIMIT are among the nodes. The others are None."""
    given, steps = {node.data: node for node in nodes if node}, list[plan.PlanStep]()
    if order := given.pop("order", None):
        steps.append(plan.Order(tuple(_sort_key(each, scope, set()) for each in order.children)))
    if given:
        bounds = {k: lower(node.children[0], scope.only({})).value for k, node in given.items()}
        at = position(next(iter(given.values())))
        steps.append(plan.Slice(bounds.get("skip", plan.Literal(0)), bounds.get("limit"), at=at))
    return steps


def _column_trees(items: Syntax, scope: Scope, *, needs_names: bool) -> dict[str, Syntax]:
    """Return each column's syntax tree by its title, or None where `*` brings the column."""
    trees: dict[str, Syntax] = {}
    for item in items.children:
        if item == "*":
            if not (scope.bindings or needs_names):
                raise Diagnostic(item, "there are no variables for * to return.")
            trees |= dict.fromkeys(sorted(scope.bindings.keys() - scope.imported.keys()))
            continue
        tree, alias = item.children
        if alias or tree.data == "name":
            name = name_of(alias or tree.children[0])
        elif needs_names:
            raise Diagnostic(item, "an expression in WITH needs a name. Add AS and one.")
        else:
            name = scope.shared.text[item.meta.start_pos : item.meta.end_pos]
        if trees.get(name):
            raise Diagnostic(item, f"two columns are named {name!r}.")
        trees[name] = tree
    return trees


def _bind(
    bindings: dict[str, TypedValue], scope: Scope, steps: list[plan.PlanStep]
) -> dict[str, TypedValue]:
    """Add a step that puts each value in a variable, unless it is one. Return those variables."""
    computed = [name for name, typed in bindings.items() if not isinstance(typed.value, Variable)]
    new = {name: scope.fresh(name) for name in computed}
    steps.append(plan.Let(tuple((new[name], bindings[name].value) for name in new)))
    return bindings | {name: bindings[name]._replace(value=Variable(new[name])) for name in new}


def _is_simple(tree: Syntax) -> bool:
    """Whether an expression is only a variable, or a property of one."""
    return tree.data == "name" or (tree.data == "property" and _is_simple(tree.children[0]))


def _lower_aggregation(
    wanted: dict[str, Syntax],
    trees: dict[str, Syntax],
    keys: dict[str, TypedValue],
    simple: dict[Syntax, TypedValue],
    scope: Scope,
    steps: list[plan.PlanStep],
) -> dict[str, TypedValue]:
    """Add the step that groups by `keys`, and return the `wanted` columns.

    Outside its aggregates, such a column can read only the `simple` keys.
    """
    folds: list[tuple[str, plan.Fold]] = []
    visible = {name: typed for name, typed in keys.items() if trees[name] is None}
    visible |= scope.imported
    visible |= {
        name_of(tree.children[0]): typed for tree, typed in simple.items() if tree.data == "name"
    }
    inner = replace(scope.only(visible), projected=simple, grouping=(scope, folds))
    bindings = {name: lower(tree, inner) for name, tree in wanted.items()}
    names = dict.fromkeys(typed.value.name for typed in keys.values())  # type: ignore[attr-defined]
    steps.append(plan.Aggregate(tuple(names), tuple(folds)))
    return _bind(bindings, scope, steps)


def _sort_key(node: Syntax, scope: Scope, compound: set[Syntax]) -> tuple[plan.Expression, bool]:
    """Lower a key of ORDER BY. Return it, and whether it descends.

    Beside an aggregate, only a variable or a property stands for a grouping key, so the `compound`
    keys are hidden there.
    """
    tree, direction = node.children
    if any(aggregates_in(tree)):
        scope = replace(
            scope, projected={t: v for t, v in scope.projected.items() if t not in compound}
        )
    return lower(tree, scope).value, bool(direction) and direction.lower().startswith("desc")
