"""Turning conditions on a whole path into tests that prune its search."""

from dataclasses import replace

from longtail.graph.diagnostics import Syntax
from longtail.graph.query import plan
from longtail.graph.query.cypher import calls, expressions
from longtail.graph.query.cypher.scopes import Scope, TypedValue, kinds, name_of
from longtail.graph.query.plan import Expression, Hop, Literal, Variable, call
from longtail.graph.query.values.objects import INT64_MAX, Edge, Vertex

#: The slices of a path's vertices that are pushed down too, by the ends that they leave out.
_SLICES = {
    "first": (Literal(1), Literal(INT64_MAX)),
    "last": (Literal(0), Literal(-1)),
    "both": (Literal(1), Literal(-1)),
}


def push_into_path(
    test: Syntax, hop: Hop, own: plan.Names, scope: Scope
) -> tuple[Hop, Expression] | None:
    """Turn a condition on all the edges, or all the vertices, of a hop into one on each.

    With `p = (a)-[rs*]->()`, `all(r IN rs WHERE r.open)` becomes `r.open`, tested as each edge is
    taken. `none(n IN nodes(p) WHERE n.shut)` becomes `NOT n.shut` for both ends of each edge, and
    for `a`, since the path may have no edge.

    Returns the new hop and the condition that is left. None for any other condition, and for one
    that reads the pattern's `own` variables, which may not be bound by then.
    """
    word = calls.callee(test.children[0]).lower() if test.data == "call" else None
    if word not in ("all", "none"):
        return None
    expressions.lower(test, scope)  # Only to refuse a call that is malformed.
    (token, source), where = test.children[2].children[0].children, test.children[3]
    items, token = expressions.lower(source, scope).value, token.children[0]
    of_edges = items == Variable(hop.edge)
    vertices = call("cypher.nodes", call("path", Variable(hop.left), Variable(hop.edge)))
    skips = next((k for k, v in _SLICES.items() if items == call("[..]", vertices, *v)), None)
    if not (of_edges or items == vertices or (skips and len(hop.repeated.hops) == 1)):
        return None
    if expressions.condition(where, scope.declare(token)[0]).reads & own:
        return None

    def test_of(name: str) -> Expression:
        one = TypedValue(Variable(name), kinds(Edge if of_edges else Vertex))
        found = expressions.condition(where, scope.extend({name_of(token): one}))
        return found if word == "all" else call("NOT", found)

    if skips:
        start, end = hop.repeated.vertices
        each = test_of(end if skips == "first" else start)
        rest: Expression = plan.TRUE
        if skips == "both":  # This lets a path come back through its start, which `rest` forbids.
            each = call("or", call("=", Variable(start), Variable(hop.left)), each)
            rest = expressions.condition(test, scope)
        return replace(hop, each=(*hop.each, each), unit=hop.repeated), rest
    names = [each.edge for each in hop.repeated.hops] if of_edges else hop.repeated.vertices
    tests = hop.each + plan.conjuncts(plan.all_of([test_of(name) for name in names]))
    if of_edges:
        return replace(hop, each=tests), plan.TRUE
    return replace(hop, each=tests, unit=hop.repeated), test_of(hop.left)
