"""Refusing to compare a number with a column of numbers that was read as text.

One cell such as `n/a` makes a file's whole column text. `WHERE p.amount > 50` would then match
nothing, and look like a true answer.
"""

from collections.abc import Mapping
from typing import Any

from longtail.graph.diagnostics import Diagnostic, Position
from longtail.graph.query import plan
from longtail.graph.query.access.view import GraphView
from longtail.graph.query.plan import Call, Literal, Parameter, Variable
from longtail.graph.query.values.objects import Domain, Edge, Vertex, is_number

_SIGNS = ("=", "<>", "<", "<=", ">", ">=")
_MOST_QUERIES = 256
#: A property, the constant that it is compared with, and where.
Suspect = tuple[Domain, str, Parameter | Literal, Position]


def comparisons_in(query: plan.Query) -> list[Suspect]:
    """Each comparison of a property of a pattern's variable with a constant."""
    nodes, domains = list(plan.walk(query.steps)), dict[str, Domain]()
    for step in (node for node in nodes if isinstance(node, plan.Match)):
        domains |= dict.fromkeys(step.vertices, Vertex) | {hop.edge: Edge for hop in step.hops}
    found = []
    for node in nodes:
        is_test = isinstance(node, Call) and node.name in _SIGNS
        for way in (node.arguments, node.arguments[::-1]) if is_test else ():
            match way:
                case Call("property", (Variable(name), Literal(str(key)))), Parameter() | Literal():
                    found += [(domains[name], key, way[1], node.at)] if name in domains else []
    return found


def check(query: plan.Query, parameters: Mapping[str, Any], view: GraphView) -> None:
    """Raise a diagnostic if the query compares such a column with a number."""
    known = view.lasting.setdefault("suspects", {})
    if (found := known.get(id(query))) is None:
        if len(known) >= _MOST_QUERIES:
            known.clear()
        # An entry holds its query, so that no other can get the same id.
        found = known[id(query)] = query, comparisons_in(query)
    check_each(found[1], parameters, view)


def check_each(suspects: list[Suspect], parameters: Mapping[str, Any], view: GraphView) -> None:
    """As `check`, for a query whose comparisons have been found."""
    for domain, key, value, at in suspects:
        field = view.property(domain, key)
        if not (field and field.is_given and field.base.text_among_numbers is not None):
            continue
        given = parameters[value.name] if isinstance(value, Parameter) else value.value
        # Writes may have mended the column since.
        if is_number(given) and (odd := field.merged.text_among_numbers) is not None:
            cause = f"the property {key!r} is text, such as {odd[:30]!r}, and so no number"
            raise Diagnostic(
                at, f"{cause} can match it. Mend the data, or convert it.", "TypeError"
            )
