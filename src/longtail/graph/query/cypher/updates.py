"""Lowering the clauses that write."""

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.query import plan
from longtail.graph.query.cypher import expressions, labels, patterns
from longtail.graph.query.cypher.chains import PatternPart, part_of, parts_of
from longtail.graph.query.cypher.expressions import literal, lower, typed_call
from longtail.graph.query.cypher.scopes import (
    LoweredClause,
    Scope,
    TypedValue,
    kinds,
    may_be,
    name_of,
)
from longtail.graph.query.evaluate.registry import describe_kinds
from longtail.graph.query.plan import Expression, Literal, Variable, call
from longtail.graph.query.values.objects import Edge, Path, Vertex


def create(node: Syntax, scope: Scope) -> LoweredClause:
    """Lower CREATE."""
    steps: list[plan.PlanStep] = []
    for part in parts_of(node.children[0]):
        more, scope = _create_pattern(part, scope, None)
        steps += more
    return steps, scope


def _create_pattern(
    part: PatternPart, scope: Scope, merged: dict[int, str] | None
) -> LoweredClause:
    """Create a pattern's new vertices, and then its edges.

    In MERGE, `merged` has the variable that the match gave each syntax node, so that a row has the
    same variables whether it found the pattern or made it.
    """
    (path, chain, word, selector), steps, variables = part, list[plan.PlanStep](), list[str]()
    kinds_of_parts = [each.data for each in chain.children]
    if (
        word
        or selector
        or kinds_of_parts != ["vertex", *["edge", "vertex"] * (len(kinds_of_parts) // 2)]
    ):
        raise Diagnostic(word or selector or chain, "this kind of pattern can only be matched.")

    def make(node: Syntax, token: Syntax, names: Expression, properties: Syntax, *ends: str) -> str:
        nonlocal scope
        scope.check_new(token)
        values: Expression = plan.NULL
        if properties:
            given = lower(properties, scope)
            given = typed_call("mergeable", [given], node) if merged else given
            values = typed_call("storable", [given], node).value
        name = merged[id(node)] if merged else scope.fresh(name_of(token) if token else "")
        vertices = tuple(map(Variable, ends))
        steps.append(plan.Create(name, names, values, vertices, at=position(node)))
        if token:
            made = TypedValue(Variable(name), kinds(Edge if ends else Vertex))
            scope = scope.extend({name_of(token): made})
        return name

    for node in chain.children[::2]:
        token, written, properties, where = node.children
        if where:
            raise Diagnostic(node, "a vertex that is made cannot have WHERE.")
        is_plain = not (written.children or properties) and len(chain.children) > 1
        if token and is_plain and name_of(token) in scope.bindings:
            variables.append(scope.resolve(token, kinds(Vertex)).value.name)  # type: ignore[attr-defined]
        else:
            variables.append(make(node, token, labels.written(written.children, scope), properties))
    edges = []
    for node, *ends in zip(chain.children[1::2], variables, variables[1:], strict=False):
        is_leftward, token, label, lengths, properties, where, is_rightward, times = node.children
        scope.check_new(token)
        if (
            not label
            or label.data not in ("label_name", "dynamic_label")
            or lengths
            or times
            or where
        ):
            raise Diagnostic(
                node, "an edge that is made needs exactly one type, and no * or WHERE."
            )
        if bool(is_leftward) == bool(is_rightward) and not merged:
            raise Diagnostic(node, "an edge that is created needs one direction.")
        ends = ends[::-1] if is_leftward and not is_rightward else ends
        names = labels.written([label], scope)
        names = names if isinstance(names, Literal) else call("one_type", names, at=position(node))
        edges.append((make(node, token, names, properties, *ends), False))
    if path:
        scope.check_new(path)
        scope = scope.extend({name_of(path): patterns.path_of(variables[0], edges)})
    return steps, scope


def merge(node: Syntax, scope: Scope) -> LoweredClause:
    """Lower MERGE: match the pattern, and create it for the rows that find nothing."""
    part, pattern = part_of(node.children[0]), patterns.PatternBuilder(scope)
    pattern.add(part)
    found, (made, after) = pattern.finish(None), _create_pattern(part, scope, pattern.variables)

    def actions(rule: str) -> list[plan.PlanStep]:
        chosen = [each for each in node.children[1:] if each.data == rule]
        return [step for each in chosen for step in set_(each, after)[0]]

    on_made, on_found = actions("on_create"), actions("on_match")
    key = _merge_key(found, made, [*on_made, *on_found])
    return [plan.Merge((found,), (*made, *on_made), tuple(on_found), key)], after


def _merge_key(
    found: plan.Match, made: list[plan.PlanStep], updates: list[plan.PlanStep]
) -> tuple[Expression, ...] | None:
    """Return values that two rows share exactly if one would find what the other makes.

    With such a key, all rows can merge in one batch. Without one (None), they go one at a time.
    """
    calls = [each for each in plan.walk(tuple(made)) if isinstance(each, plan.Call)]
    maps = [each for each in calls if each.name == "map"]
    keys = {key for each in maps for key in each.arguments[0].value}  # type: ignore[attr-defined]
    changed = [each.keys for each in plan.walk(tuple(updates)) if isinstance(each, plan.Change)]
    if len(found.hops) > 1 or any(some is None or keys & {*some} for some in changed):
        return None
    values = tuple(value for each in maps for value in each.arguments[1:])
    if any(each.name == "label_list" for each in calls):  # One row's labels may hold another's.
        return None
    if any(each.reads & (found.names - found.bound) or not each.is_pure for each in values):
        return None
    ends = tuple(Variable(name) for name in found.vertices if name in found.bound)
    if not found.hops or found.hops[0].direction == "out" or len(ends) == 1:
        return ends + values
    return (call("unordered", *ends), *values) if ends else None


def _target(node: Syntax, scope: Scope, *allowed: type) -> Expression:
    """Lower what a clause changes, which must be able to have one of the allowed types."""
    if not may_be(found := lower(node, scope), kinds(*allowed)):
        raise Diagnostic(
            node,
            f"this must be {describe_kinds(kinds(*allowed))}, not {describe_kinds(found.kinds)}.",
        )
    return found.value


def _change_labels(node: Syntax, action: str, scope: Scope) -> plan.Change:
    """Lower `n:A:B`, whose labels `action` adds or removes."""
    owner, written = labels.owner_and_labels(node)
    if not written:
        raise Diagnostic(node, "write a property, as in n.name, or a label, as in n:Person.")
    names = labels.written(written, scope)
    return plan.Change(_target(owner, scope, Vertex), "labels", action, names, position(node), ())


def _change_properties(node: Syntax, action: str, value: TypedValue, scope: Scope) -> plan.Change:
    """Lower an assignment to `n.key`, or of a map to `n`."""
    keys = (name_of(node.children[1]),) if node.data == "property" else None
    if keys:
        node, value = node.children[0], TypedValue(plan.map_of({keys[0]: value.value}))
        action = "add"
    elif node.data == "element":
        node, key = node.children
        action, value = "add", typed_call("keyed", [lower(key, scope), value], key)
    stored = typed_call("storable", [value], node).value
    return plan.Change(
        _target(node, scope, Vertex, Edge), "properties", action, stored, position(node), keys
    )


def set_(node: Syntax, scope: Scope) -> LoweredClause:
    """Lower SET, or the actions of ON CREATE and ON MATCH."""
    changes = []
    for target, sign, value in (each.children for each in node.children):
        if not sign:
            changes.append(_change_labels(target, "add", scope))
        elif sign != "=" and (sign != "+=" or target.data in ("property", "element")):
            raise Diagnostic(sign, "write n.key = value, n = map or n += map.")
        else:
            action = "add" if sign == "+=" else "replace"
            changes.append(
                _change_properties(target, action, expressions.lower(value, scope), scope)
            )
    return [plan.Update(tuple(changes))], scope


def remove(node: Syntax, scope: Scope) -> LoweredClause:
    """Lower REMOVE. To remove a property is to set it to null."""
    changes = (
        _change_properties(each, "add", literal(None), scope)
        if each.data in ("property", "element")
        else _change_labels(each, "remove", scope)
        for each in node.children
    )
    return [plan.Update(tuple(changes))], scope


def delete(node: Syntax, scope: Scope) -> LoweredClause:
    """Lower DELETE and DETACH DELETE."""
    detaches, *given = node.children
    targets = tuple(_target(each, scope, Vertex, Edge, Path) for each in given)
    return [
        plan.Delete(targets, detaches=str(detaches).lower() == "detach", at=position(node))
    ], scope
