"""Lowering label expressions, such as `A&!(B|C)`, `%` and `$(name)`."""

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.query import plan
from longtail.graph.query.cypher import expressions
from longtail.graph.query.cypher.scopes import Scope, TypedValue, kinds, name_of
from longtail.graph.query.plan import Expression, Literal, Variable, call


def alternatives(label: Syntax) -> list[str] | None:
    """The distinct names in `A` or `A|B`. None for any other expression."""
    parts = label.children if label.data == "any_label" else [label]
    if any(each.data != "label_name" for each in parts):
        return None
    return list(dict.fromkeys(name_of(each.children[0]) for each in parts))


def test(label: Syntax, element: Expression, scope: Scope) -> Expression:
    """The condition that a vertex's labels, or an edge's type, meet a label expression."""
    at = position(label)
    if (names := alternatives(label)) is not None:
        return call("has_label", element, Literal(names), at=at)
    if label.data == "some_label":
        return plan.Case(
            ((plan.is_known(element), plan.is_known(call("label", element))),), plan.NULL
        )
    if label.data == "dynamic_label":
        name = "has_label" if "any" in label.children[0].lower() else "has_labels"
        return call(name, element, _dynamic(label, scope), at=at)
    parts = [test(each, element, scope) for each in label.children]
    return call({"not_label": "NOT", "all_labels": "and", "any_label": "or"}[label.data], *parts)


def written(labels: list[Syntax], scope: Scope) -> Expression:
    """The list of the labels that a clause writes, as in `:A:B`, `:A&B` or `:$(name)`."""
    names, lists, waiting = [], [], labels[::-1]
    while waiting:
        label = waiting.pop()
        if label.data == "all_labels":
            waiting += label.children[::-1]
        elif label.data == "label_name":
            names.append(name_of(label.children[0]))
        elif label.data == "dynamic_label" and "any" not in label.children[0].lower():
            lists.append(_dynamic(label, scope))
        else:
            raise Diagnostic(label, "labels that are written cannot have |, ! or %.")
    found: Expression = Literal(names)
    for each in lists:
        found = call("+", found, each)
    return found


def _dynamic(label: Syntax, scope: Scope) -> Expression:
    """The list of labels that `$(value)` stands for."""
    return expressions.typed_call(
        "label_list", [expressions.lower(label.children[1], scope)], label
    ).value


@expressions.lowers("has_label")
def _has_label(node: Syntax, scope: Scope) -> TypedValue:
    """Lower `n:A`. The grammar reads `n:A:B` as `(n:A):B`, which stands for `n:A AND n:B`."""
    owner, labels = owner_and_labels(node)
    element = expressions.lower(owner, scope)
    expressions.typed_call("has_label", [element, expressions.literal([])], node)  # For its types.
    if isinstance(element.value, Variable):
        value = plan.all_of([test(each, element.value, scope) for each in labels])
    else:
        name = scope.fresh()
        tests = [test(each, Variable(name), scope) for each in labels]
        value = plan.Bind(name, element.value, plan.all_of(tests))
    return TypedValue(value, kinds(bool))


def owner_and_labels(node: Syntax) -> tuple[Syntax, list[Syntax]]:
    """Split `n:A:B` into `n` and its label expressions."""
    labels: list[Syntax] = []
    while node.data == "has_label":
        node, labels = node.children[0], [node.children[1], *labels]
    return node, labels
