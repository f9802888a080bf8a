"""What follows a result's last row: the query's type, and counts of what it has changed."""

from collections import Counter
from typing import Any

from longtail.graph.query.access.transaction import Transaction
from longtail.graph.query.access.view import LABEL, GraphView
from longtail.graph.query.runner import PreparedQuery
from longtail.graph.query.values.objects import Edge, Vertex


def summary_of(query: PreparedQuery, before: GraphView, graph: Transaction) -> dict[str, Any]:
    if not query.writes:
        return {"type": "r"}
    after, counts = graph.view, Counter[str]()
    for domain, noun in ((Vertex, "nodes"), (Edge, "relationships")):
        counts[f"{noun}-created"] = after.count(domain) - before.count(domain)
        counts[f"{noun}-deleted"] = after.dead[domain].count - before.dead[domain].count
    _count_cells(counts, before, graph)
    for noun in ("indexes", "constraints"):
        old, new = (
            {each["name"] for each in view.schema.get(noun, ())} for view in (before, after)
        )
        counts[f"{noun}-added"], counts[f"{noun}-removed"] = len(new - old), len(old - new)
    kind = "s" if before.schema != after.schema else "rw" if query.has_columns else "w"
    stats = dict(+counts)
    return {"type": kind, "stats": stats | {"contains-updates": bool(stats)}}


def _count_cells(counts: Counter[str], before: GraphView, graph: Transaction) -> None:
    """Count the properties that were set or removed, and the labels gained or lost."""
    latest: dict[Any, dict[int, Any]] = {}
    for changes in graph.changes:
        for key, cells in changes.cells.items():
            latest.setdefault(key, {}).update(cells)
    for (domain, name), cells in latest.items():
        field, count = before.fields.get((domain, name)), before.count(domain)
        if (domain, name) == (Vertex, LABEL):
            for number, labels in cells.items():
                new = set(labels or ())
                old = set(field.labels_of(number) if field and number < count else ())
                counts["labels-added"] += len(new - old)
                counts["labels-removed"] += len(old - new)
        # A weight that has two names is written under both.
        elif name != LABEL and (domain, name) != (Edge, before.weight_name):
            counts["properties-set"] += sum(
                value is not None
                or bool(field and number < count and field.value(number) is not None)
                for number, value in cells.items()
            )
