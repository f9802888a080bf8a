"""The procedures that describe the graph and the product, which tools and drivers call."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from longtail.graph.query.access.view import LABEL, shown_name
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.procedures.registry import Columns, declare, kinds
from longtail.graph.query.values.columns import column_of
from longtail.graph.query.values.objects import Domain, Edge, Vertex
from longtail.kernels import arrow

_TEXT, _LIST, _FLAG = kinds(str), kinds(list), kinds(bool)


def columns_of(rows: Iterable[Mapping[str, Any]]) -> Columns:
    """Turn rows that all have the same keys into columns."""
    listed = list(rows)
    return {key: column_of([row[key] for row in listed]) for key in (listed[0] if listed else ())}


def _living(context: QueryContext, domain: Domain, array: pa.Array) -> pa.Array:
    """A field's values, without those of the elements that have been deleted."""
    view = context.graph.view
    return array.take(arrow.column(view.alive(domain))) if view.dead[domain] else array


def _labels_in_use(context: QueryContext, domain: Domain) -> list[str]:
    field = context.graph.view.fields.get((domain, LABEL))
    labels = _living(context, domain, field.labels).flatten().unique() if field else pa.nulls(0)
    return sorted(labels.drop_null().to_pylist())


@declare("db.labels", label=_TEXT)
def _labels(context: QueryContext) -> Columns:
    """The labels that vertices have."""
    return {"label": column_of(_labels_in_use(context, Vertex))}


@declare("db.relationshipTypes", relationshipType=_TEXT)
def _types(context: QueryContext) -> Columns:
    """The types that edges have."""
    return {"relationshipType": column_of(_labels_in_use(context, Edge))}


@declare("db.propertyKeys", propertyKey=_TEXT)
def _keys(context: QueryContext) -> Columns:
    """The properties that vertices or edges have."""
    view = context.graph.view
    keys = {
        shown_name(name)
        for (domain, name), field in view.fields.items()
        if name != LABEL and field.has_values(view.dead[domain])
    }
    return {"propertyKey": column_of(sorted(keys))}


@declare("db.ping", success=_FLAG)
def _ping(context: QueryContext) -> Columns:
    """Whether the graph answers."""
    return {"success": column_of([True])}
