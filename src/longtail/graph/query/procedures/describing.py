"""The procedures that say what a graph holds: its labels, types and properties."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.query.access.view import LABEL, GraphView, shown_name
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.procedures.registry import Columns, columns_of, declare, kinds
from longtail.graph.query.procedures.value_types import name_of
from longtail.graph.query.values.columns import MIXED, ArrowColumn, Broadcast, Column, column_of
from longtail.graph.query.values.grouping import ONE_GROUP, first_rows, group_by
from longtail.graph.query.values.objects import Domain, Edge, Vertex
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs

_TEXT, _LIST, _FLAG = kinds(str), kinds(list), kinds(bool)
#: The names that these procedures have for types, where they are not Cypher's in title case.
_TYPE_NAMES = {"INTEGER": "Long", "FLOAT": "Double", "ZONED DATETIME": "DateTime"}
_TYPE_NAMES |= {"ZONED TIME": "Time", "LOCAL DATETIME": "LocalDateTime"}


def _labels_in_use(view: GraphView, domain: Domain) -> list[str]:
    if not (field := view.fields.get((domain, LABEL))):
        return []
    lists = (
        field.labels.take(arrow.column(view.alive(domain))) if view.dead[domain] else field.labels
    )
    return sorted(lists.flatten().unique().drop_null().to_pylist())


@declare("db.labels", label=_TEXT)
def _labels(context: QueryContext) -> Columns:
    """The labels that vertices have."""
    return {"label": column_of(_labels_in_use(context.graph.view, Vertex))}


@declare("db.relationshipTypes", relationshipType=_TEXT)
def _types(context: QueryContext) -> Columns:
    """The types that edges have."""
    return {"relationshipType": column_of(_labels_in_use(context.graph.view, Edge))}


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


def _label_column(view: GraphView, domain: Domain, numbers: Longs) -> Column:
    field = view.fields.get((domain, LABEL))
    return field.column.take(numbers) if field else Broadcast(None, len(numbers))


def _labels_of(view: GraphView, domain: Domain, number: int) -> list[str]:
    field = view.fields.get((domain, LABEL))
    return sorted(field.labels_of(int(number))) if field else []


def _properties(view: GraphView, domain: Domain) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """Yield each set of labels with each of its properties, or once with none."""
    alive, members = view.alive(domain), dict[tuple[str, ...], list[Longs]]()
    groups, firsts = group_by([_label_column(view, domain, alive)], ONE_GROUP, len(alive))
    owners = groups.numbers(len(alive))
    parts = np.split(alive[np.argsort(owners, kind="stable")], np.bincount(owners).cumsum()[:-1])
    for first, numbers in zip(firsts, parts, strict=False):
        members.setdefault(tuple(_labels_of(view, domain, alive[first])), []).append(numbers)
    for labels, some in sorted(members.items()):
        numbers, rows = np.concatenate(some), []
        for (of, name), field in view.fields.items():
            if of is not domain or name == LABEL:
                continue
            column = field.column.take(numbers)
            if len(known := np.flatnonzero(~column.nulls())):
                row = shown_name(name), _type_names(column, known), len(known) == len(numbers)
                rows.append(row)
        for row in rows or [(None, None, False)]:  # type: ignore[list-item]
            yield list(labels), dict(zip(_PROPERTY, row, strict=True))


def _type_names(column: ArrowColumn, known: Longs) -> list[str]:
    """The types of a property's values, in the `known` rows."""
    is_uniform = column.type != MIXED and not pa.types.is_nested(column.type)
    return sorted(set(map(_type_name, column.take(known[:1] if is_uniform else known).values())))


def _type_name(value: Any) -> str:
    if isinstance(value, list):
        return f"{_type_name(value[0] if value else '')}Array"
    return _TYPE_NAMES.get(name := name_of(value), name.title().replace(" ", ""))


def _signature(labels: list[str]) -> str:
    return "".join(f":`{each}`" for each in labels)


_PROPERTY = {"propertyName": _TEXT, "propertyTypes": _LIST, "mandatory": _FLAG}


@declare("db.schema.nodeTypeProperties", nodeType=_TEXT, nodeLabels=_LIST, **_PROPERTY)
def _vertex_properties(context: QueryContext) -> Columns:
    """For each set of labels, the properties that its vertices have, and whether all do."""
    return columns_of(
        {"nodeType": _signature(labels), "nodeLabels": labels} | row
        for labels, row in _properties(context.graph.view, Vertex)
    )


@declare("db.schema.relTypeProperties", relType=_TEXT, **_PROPERTY)
def _edge_properties(context: QueryContext) -> Columns:
    """For each type, the properties that its edges have, and whether all do."""
    found = _properties(context.graph.view, Edge)
    return columns_of({"relType": _signature(labels)} | row for labels, row in found)


@declare("db.schema.visualization", nodes=_LIST, relationships=_LIST)
def _visualization(context: QueryContext) -> Columns:
    """The labels, and the types of the edges between them, as lists of maps."""
    view = context.graph.view
    edges = view.alive(Edge)
    parts: list[tuple[Domain, Any]] = [
        (Vertex, view.ends(edges, end).astype(int)) for end in (0, 1)
    ]
    parts.insert(1, (Edge, edges))
    columns = [_label_column(view, domain, numbers) for domain, numbers in parts]
    triples = set()
    for row in first_rows(columns, ONE_GROUP, len(edges)):
        sources, types, targets = (_labels_of(view, of, numbers[row]) for of, numbers in parts)
        triples |= {(one, kind, other) for one in sources for kind in types for other in targets}
    nodes = [{"name": each} for each in _labels_in_use(view, Vertex)]
    links = [dict(zip(("source", "type", "target"), each, strict=True)) for each in sorted(triples)]
    return columns_of([{"nodes": nodes, "relationships": links}])
