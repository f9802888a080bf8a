"""Refusing to compare a column of the user's table with a value that its type can never match.

The languages give null for such a comparison, so the query would match nothing, and look like a
true answer. One cell such as `n/a` makes a file's whole column text, which `p.amount > 50` misses.
A CSV file's dates are text too, and a column of dates is easily taken for one of datetimes.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from longtail.graph.diagnostics import Diagnostic, Position
from longtail.graph.query import plan
from longtail.graph.query.access.properties import Field
from longtail.graph.query.access.view import GraphView
from longtail.graph.query.plan import Call, Expression, Literal, Parameter, Variable
from longtail.graph.query.values.columns import TEXT
from longtail.graph.query.values.objects import TYPE_NAMES, Domain, Edge, Vertex
from longtail.graph.query.values.temporal.arrays import kind_in
from longtail.graph.query.values.temporal.types import INSTANTS, TEMPORAL, Duration

_SIGNS = ("=", "<>", "<", "<=", ">", ">=")
#: The type that each of Cypher's temporal functions makes, by the first part of its name.
_MADE = {kind.__name__.lower(): kind for kind in TEMPORAL}


class _Property(NamedTuple):
    domain: Domain
    key: str


#: One side of a comparison. Where the query's text tells its type, it is that type.
_Side = _Property | Parameter | type
#: A property, what it is compared with, and where.
Suspect = tuple[_Property, _Side, Position]


def comparisons_in(query: plan.Query) -> list[Suspect]:
    """Each comparison of a property of a pattern's variable with a value of a known type."""
    nodes, domains = list(plan.walk(query.steps)), dict[str, Domain]()
    for step in (node for node in nodes if isinstance(node, plan.Match)):
        domains |= dict.fromkeys(step.vertices, Vertex) | {hop.edge: Edge for hop in step.hops}
    found: list[Suspect] = []
    for node in (each for each in nodes if isinstance(each, Call) and each.name in _SIGNS):
        sides = [_side(each, domains) for each in node.arguments]
        for one, other in (sides, sides[::-1]):
            if isinstance(one, _Property) and other:
                found.append((one, other, node.at))
    return found


def _side(value: Expression, domains: dict[str, Domain]) -> _Side | None:
    match value:
        case Call("property", (Variable(name), Literal(str(key)))) if name in domains:
            return _Property(domains[name], key)
        case Parameter():
            return value
        case Literal(given):
            return type(given)
        case Call("+" | "-", (start, length)) if _side(length, domains) is Duration:
            kind = _side(start, domains)  # As in `date() - duration('P7D')`.
            return kind if kind in TEMPORAL else None
        case Call(name) if name.startswith("cypher."):
            return _MADE.get(name.split(".")[1])
    return None


def check_each(suspects: list[Suspect], parameters: Mapping[str, Any], view: GraphView) -> None:
    """Raise a diagnostic if any of these comparisons can never hold, for its property's type."""
    for subject, side, at in suspects:
        if not ((field := view.property(*subject)) and field.is_given):
            continue
        if isinstance(side, _Property):
            other = _type_in(view.property(*side))
            if other not in TEMPORAL:  # The other way round, it is a suspect too.
                continue
        else:
            other = type(parameters[side.name]) if isinstance(side, Parameter) else side
        if cause := _mismatch(field, other):
            raise Diagnostic(at, f"the property {subject.key!r} is {cause}", "TypeError")


def _mismatch(field: Field, other: type | None) -> str | None:
    """Why no value of this type can match the field, if that is likely to be a mistake."""
    if other in (int, float):
        # Writes may have mended the column since it was read.
        if (
            field.base.text_among_numbers is None
            or (odd := field.merged.text_among_numbers) is None
        ):
            return None
        return (
            f"text, such as {odd[:30]!r}, and so no number can match it. "
            "Mend the data, or convert it."
        )
    if (own := _type_in(field)) is other or own is None or other is None:
        return None
    if not ({own, other} <= {str, *INSTANTS} or {own, other} == {str, Duration}):
        return None
    # Advise the conversion that is always possible: to a date if only one has a time of day.
    kind = next(each for each in (Duration, *INSTANTS[2:], *INSTANTS) if each in (own, other))
    return (
        f"{TYPE_NAMES[own]}, and so {TYPE_NAMES[other]} cannot match it. Give both one type, as "
        f"{kind.__name__.lower()}() does, or pass a parameter of the property's type."
    )


def _type_in(field: Field | None) -> type | None:
    """The type of a field's values, if they are all texts or of one temporal type."""
    if field is None:
        return None
    return str if field.type == TEXT else kind_in(field.type)
