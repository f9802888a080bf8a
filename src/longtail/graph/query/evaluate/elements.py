"""The functions of vertices, edges and paths that both languages use."""

from typing import Any

from longtail.graph.query.access.view import ID, LABEL
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.registry import function
from longtail.graph.query.evaluate.temporal.fields import component
from longtail.graph.query.values.columns import BOXED
from longtail.graph.query.values.objects import Edge, Element, Path, Vertex
from longtail.graph.query.values.temporal.types import Temporal


@function("property")
def property_of(
    context: QueryContext, owner: Element | dict[Any, Any] | Temporal, key: str
) -> object:
    if isinstance(owner, Element):
        return context.graph.read(owner, key)
    return owner.get(key) if isinstance(owner, dict) else component(owner, key)


@function()
def properties(context: QueryContext, owner: Element | dict[Any, Any]) -> dict[Any, Any]:
    found = owner if isinstance(owner, dict) else context.graph.properties(owner)
    context.spend(BOXED * len(found))
    return found


@function("id")
def id_of(context: QueryContext, element: Element) -> Any:
    """A vertex's id. An edge's is its property `id`, or else its serial number."""
    if isinstance(element, Vertex):
        return context.graph.id_of(element)
    given = context.graph.value(element, ID)
    return context.graph.serial_of(element) if given is None else given


@function()
def labels(context: QueryContext, element: Element) -> list[Any]:
    context.graph.check_alive(element)
    return context.graph.value(element, LABEL)  # type: ignore[no-any-return]


@function()
def label(context: QueryContext, element: Element) -> str:
    """The element's first label, or null."""
    return next(iter(context.graph.value(element, LABEL)), None)  # type: ignore[return-value]


@function()
def has_label(context: QueryContext, element: Element, wanted: list[Any]) -> bool:
    """Whether the element has any of the wanted labels."""
    return any(each in wanted for each in context.graph.value(element, LABEL))


@function()
def is_alive(context: QueryContext, element: Element) -> bool:
    return context.graph.is_alive(element)


@function()
def source(context: QueryContext, edge: Edge) -> Vertex:
    return context.graph.ends_of(edge)[0]


@function()
def target(context: QueryContext, edge: Edge) -> Vertex:
    return context.graph.ends_of(edge)[1]


@function()
def path(context: QueryContext, start: Vertex, *hops: Edge | list[Any]) -> Path:
    """The path that follows these edges, and lists of edges, from a vertex."""
    items: list[Any] = [start]
    for edge in (each for hop in hops for each in (hop if isinstance(hop, list) else [hop])):
        one, other = context.graph.ends_of(edge)
        items += [edge, other if one == items[-1] else one]
    context.spend(BOXED * len(items))
    return Path(tuple(items))
