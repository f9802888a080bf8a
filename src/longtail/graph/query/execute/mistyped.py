"""Refusing to compare a column of the user's table with a value that its type can never match.

The languages give null for such a comparison, so the query would match nothing, and look like a
true answer. One cell such as `n/a` makes a file's whole column text, which `p.amount > 50` misses.
A CSV file's dates are text too, and a column of dates is easily taken for one of datetimes.

It is refused too to order a column of dates such as `31/01/2025`. Texts compare by their
characters, so the result would look like an order of time, and be none.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from longtail.graph.diagnostics import Diagnostic, Position
from longtail.graph.query import plan
from longtail.graph.query.access import text_times
from longtail.graph.query.access.properties import Field
from longtail.graph.query.access.view import ID, GraphView
from longtail.graph.query.plan import Call, Expression, Literal, Parameter, Variable
from longtail.graph.query.values.columns import TEXT
from longtail.graph.query.values.objects import TYPE_NAMES, Domain, Edge, Vertex
from longtail.graph.query.values.temporal.arrays import kind_in
from longtail.graph.query.values.temporal.types import INSTANTS, TEMPORAL, Duration

ORDERS = ("<", "<=", ">", ">=")
_SIGNS = ("=", "<>", *ORDERS)
#: The type that each of Cypher's temporal functions makes, by the first part of its name.
_MADE = {kind.__name__.lower(): kind for kind in TEMPORAL}


class _Property(NamedTuple):
    domain: Domain
    key: str


#: One side of a comparison. If the query's text tells only its type, it is that type.
_Side = _Property | Parameter | Literal | type


class Suspect(NamedTuple):
    """A property that is compared or sorted."""

    subject: _Property
    #: What it is compared with, which is `object` if that is unknown. None if it is sorted.
    side: _Side | None
    at: Position
    #: Whether it is its order that is in doubt, and not its type.
    is_ordered: bool


def comparisons_in(query: plan.Query) -> list[Suspect]:
    """Each comparison of a pattern's property with a value of a known type, and each order."""
    nodes, domains = list(plan.walk(query.steps)), dict[str, Domain]()
    for step in (node for node in nodes if isinstance(node, plan.Match)):
        domains |= dict.fromkeys(step.vertices, Vertex) | {hop.edge: Edge for hop in step.hops}
    found: list[Suspect] = []
    ordered: list[tuple[Expression, _Side | None]] = []
    aliases: dict[str, Expression] = {}
    for node in nodes:
        if isinstance(node, Call) and node.name in _SIGNS:
            sides = [_side(each, domains) for each in node.arguments]
            for one, other in (sides, sides[::-1]):
                if isinstance(one, _Property) and other:
                    found.append(Suspect(one, other, node.at, is_ordered=False))
            if node.name in ORDERS:
                ordered += zip(node.arguments, (e or object for e in sides[::-1]), strict=True)
        elif isinstance(node, plan.Order):
            ordered += [(key, None) for key, _ in node.keys]
        elif isinstance(node, plan.Fold) and node.name in ("min", "max"):
            ordered.append((node.arguments[0], None))
        elif isinstance(node, plan.Let):
            aliases |= node.values
        elif isinstance(node, plan.Bind):
            aliases[node.name] = node.value
    for value, side in ordered:
        found += _ordering(value, side, aliases, domains)
    return found


def _ordering(
    value: Expression,
    side: _Side | None,
    aliases: Mapping[str, Expression],
    domains: Mapping[str, Domain],
) -> list[Suspect]:
    """The properties that a value which is put in order may be."""
    for _ in aliases:  # A loop's variable may be defined by itself.
        if not (isinstance(value, Variable) and value.name in aliases):
            break
        value = aliases[value.name]
    match value:
        case Call("property", (owner, Literal(str(key))), at):
            known = domains.get(owner.name) if isinstance(owner, Variable) else None
            owners: list[Domain] = [known] if known else [Vertex, Edge]
            return [Suspect(_Property(each, key), side, at, is_ordered=True) for each in owners]
    return []


def _side(value: Expression, domains: dict[str, Domain]) -> _Side | None:
    match value:
        case Call("property", (Variable(name), Literal(str(key)))) if name in domains:
            return _Property(domains[name], key)
        case Parameter() | Literal():
            return value
        case Call("+" | "-", (start, length)) if _side(length, domains) is Duration:
            kind = _side(start, domains)  # As in `date() - duration('P7D')`.
            return kind if isinstance(kind, type) and kind in TEMPORAL else None
        case Call(name) if name.startswith("cypher."):
            return _MADE.get(name.split(".")[1])
    return None


def check_each(suspects: list[Suspect], parameters: Mapping[str, Any], view: GraphView) -> None:
    """Raise a diagnostic if a comparison cannot mean what it seems to, for its property's type."""
    for subject, side, at, is_ordered in suspects:
        if not ((field := view.property(*subject)) and field.is_given):
            continue
        value = side.value if isinstance(side, Literal) else None
        value = parameters[side.name] if isinstance(side, Parameter) else value
        if is_ordered:
            cause = _misorder(field, value)
            if (side in (None, object) or isinstance(side, _Property)) and subject.key != ID:
                cause = cause or _misread_numbers(field, is_sorted=side is None)
        elif isinstance(side, _Property):
            other = _type_in(view.property(*side))
            # The other way round, it is a suspect too.
            cause = _mismatch(field, other) if other in TEMPORAL else None
        else:
            kind = side if isinstance(side, type) else type(value)
            cause = _mismatch(field, kind) or _misspelling(field, value)
        if cause:
            raise Diagnostic(at, f"the property {subject.key!r} is {cause}", "TypeError")


def _misorder(field: Field, bound: object) -> str | None:
    """Why the field's order is not what it seems. `bound` is the constant that it is tested by."""
    if field.base.scalar is not str:
        return None
    if type(bound) is str and len(bound) <= len("2025-01-31") and field.base.has_iso_times:
        return None  # The times of day decide nothing.
    # Writes may have mended the column since it was read.
    if field.base.misordered_time is None or (odd := field.merged.misordered_time) is None:
        return None
    return (
        f"text, such as {odd[:40]!r}, which does not sort as its times do. To read it as times, "
        "add :datetime to its column's name in the table. To order it as text, use toString()."
    )


def _misread_numbers(field: Field, *, is_sorted: bool) -> str | None:
    """Why the field's order, in a sort or beside a value that is no constant, is not numeric."""
    if not (field.base.has_misordered_numbers and field.merged.has_misordered_numbers):
        return None
    odd = field.merged.text_among_numbers
    if is_sorted and odd and odd.isdigit():
        return None  # No odd cell made these text, so they are codes.
    return (
        f"text, such as {odd!r:.40}, so '9' would exceed '10'. "
        "Mend the data, so that every value is a plain number. To compare text, use toString()."
    )


def _misspelling(field: Field, value: object) -> str | None:
    """Why a constant's spelling of a date cannot be compared with the field's."""
    if type(value) is not str or not field.base.has_iso_times:
        return None
    if not (re.match(text_times.UNSORTED, value) and field.merged.has_iso_times):
        return None
    return f"text in ISO's spelling, as in '2025-01-31'. Spell {value[:40]!r} so too."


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
