"""The functions by which Gremlin reads vertices and edges."""

from typing import Any

import numpy as np

from longtail.graph.query.access.view import ID, LABEL
from longtail.graph.query.evaluate import elements
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.vectors import vectorised
from longtail.graph.query.gremlin.functions.containers import Subgraph, gremlin
from longtail.graph.query.values.columns import INTEGER, Column, Elements, booleans, column_of
from longtail.graph.query.values.objects import (
    Domain,
    Edge,
    Element,
    Entry,
    EvaluationError,
    Token,
    Unique,
    Vertex,
    describe,
)


@gremlin("properties")
def entries(
    context: QueryContext, owner: Element | Entry | dict[Any, Any], keys: list[Any]
) -> list[Any]:
    """Return the properties with these keys, or with no keys, all that do not repeat the id."""
    if isinstance(owner, Entry):
        return []
    found, element = elements.properties(context, owner), None if isinstance(owner, dict) else owner
    if element and found.get(ID) == elements.id_of(context, element):
        found = found if ID in keys else {key: found[key] for key in found if key != ID}
    for key in keys:
        if element and key and key not in found:
            context.graph.check_spelling(element, key)
    places = {key: place for place, key in enumerate(found)}
    return [Entry(key, found[key], element, places[key]) for key in keys or found if key in found]


@gremlin("property")
def _checked_key(key: str) -> str:
    """Return the key. The registry refuses one that is no text, by this annotation."""
    return key


@gremlin("gives")
def _gives(owner: object, value: object) -> bool:
    """Whether `by(key)` gives anything. A missing key gives null, but a missing property not."""
    return value is not None or isinstance(owner, dict)


@vectorised("gremlin.gives")
def _all_give(_: QueryContext, owners: Column, values: Column) -> Column | None:
    return booleans(~values.nulls()) if isinstance(owners, Elements) else None


@gremlin("element")
def _owner(entry: Entry) -> object:
    return entry.owner


@gremlin("label")
def label(context: QueryContext, owner: Element | Entry) -> str:
    """Return an element's label, which by default is `vertex` or `edge`, or a property's key."""
    if isinstance(owner, Entry):
        return owner.key  # type: ignore[no-any-return]
    return elements.label(context, owner) or type(owner).__name__.lower()


@gremlin("valueMap")
def _value_map(
    context: QueryContext, owner: Element | Entry, keys: list[Any], as_lists: bool
) -> dict[Any, Any]:
    as_lists = as_lists and isinstance(owner, Vertex)
    return {e.key: [e.value] if as_lists else e.value for e in entries(context, owner, keys)}


@gremlin("propertyMap")
def _property_map(context: QueryContext, owner: Element | Entry, keys: list[Any]) -> dict[Any, Any]:
    return {e.key: [e] if isinstance(owner, Vertex) else e for e in entries(context, owner, keys)}


@gremlin("own")
def _own_property(context: QueryContext, owner: object, key: str) -> object:
    """Return an element's property. Any other value has none."""
    return elements.property_of(context, owner, key) if isinstance(owner, Element) else None


@gremlin("subgraph")
def _subgraph(context: QueryContext, edges: list[Any]) -> dict[Any, Any]:
    if odd := [each for each in edges if not isinstance(each, Edge)]:
        raise EvaluationError(f"subgraph() needs edges, not {describe(odd[0])}.")
    ends = (end for each in edges for end in context.graph.ends_of(each))
    return Subgraph(vertices=[*dict.fromkeys(ends)], edges=[*dict.fromkeys(edges)])


@gremlin("tokens")
def _tokens(
    context: QueryContext, owner: Element, wanted: list[Any], as_sets: bool
) -> dict[Any, Any]:
    """Return the `wanted` parts of `elementMap` that are no properties: id, label and ends."""
    labels = context.graph.value(owner, LABEL)
    found = {Token.ID: elements.id_of(context, owner)}
    if labels or as_sets:
        found[Token.LABEL] = Unique(labels) if as_sets else labels[0]
    if isinstance(owner, Edge) and Token.OUT in wanted:
        for token, end in zip(
            (Token.IN, Token.OUT), context.graph.ends_of(owner)[::-1], strict=True
        ):
            found[token] = _tokens(context, end, wanted, as_sets=as_sets)
    return {token: value for token, value in found.items() if token in wanted}


def as_id(context: QueryContext, domain: Domain, value: Any) -> Any:
    """Return the id that a value stands for: an element's own, or a number that a text spells."""
    if isinstance(value, Element):
        return elements.id_of(context, value)
    field = (
        context.graph.view.ids if domain is Vertex else context.graph.view.fields.get((Edge, ID))
    )
    are_numbers = field is None or field.base.array.type == INTEGER
    is_number = isinstance(value, str) and value.removeprefix("-").isdecimal() and len(value) < 19
    return int(value) if are_numbers and is_number else value


@gremlin("id")
def _vertex_id(context: QueryContext, value: Any) -> object:
    return as_id(context, Vertex, value)


@gremlin("ids")
def ids(context: QueryContext, are_edges: bool, *given: object) -> list[Any]:
    values = (each for some in given for each in (some if isinstance(some, list) else [some]))
    return [as_id(context, Edge if are_edges else Vertex, v) for v in values if v is not None]


@gremlin("E")
def _edges(context: QueryContext, wanted: list[Any]) -> list[Any]:
    """Find edges by id. An edge that has no property `id` has its serial number for one."""
    graph = context.graph
    numbers = [graph.view.edge_ids.number_of(each) for each in wanted if type(each) is int]
    numbers = [each for each in numbers if 0 <= each < graph.counts[Edge]]
    if wanted and (field := graph.view.fields.get((Edge, ID))):
        unnamed = [each for each in numbers if graph.value(Edge(each), ID) is None]
        numbers = np.append(field.join(column_of(wanted))[1], unnamed).astype(int).tolist()
    return [Edge(number) for number in numbers if number not in graph.deleted[Edge]]
