"""What a notebook shows of a graph: its size, labels and properties, as HTML."""

from collections.abc import Mapping, Sequence
from html import escape

import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.store.selecting import labels_in
from longtail.graph.store.snapshot import GraphSnapshot

#: Labels are counted among so many elements at most, so that showing any graph is quick.
_MOST_COUNTED = 1_000_000
_MOST_SHOWN, _LONGEST_NAME = 20, 60
_TYPE_NAMES = (
    (pa.types.is_boolean, "boolean"),
    (pa.types.is_integer, "integer"),
    (pa.types.is_floating, "float"),
    (pa.types.is_large_string, "text"),
    (pa.types.is_large_list, "list"),
    (pa.types.is_date, "date"),
    (pa.types.is_timestamp, "date and time"),
    (pa.types.is_struct, "struct"),
    (lambda kind: isinstance(kind, pa.JsonType), "mixed"),
)


def summary_html(graph: GraphSnapshot) -> str:
    """Return a table with a row for the vertices, and one for the edges."""
    rows = [
        _row("th", ["", "Count", "Labels", "Properties"]),
        _row("td", ["Vertices", *_describe(graph.vertex_properties, len(graph.ids))]),
        _row("td", ["Edges", *_describe(graph.edge_properties, len(graph.sources))]),
    ]
    kind = "Directed" if graph.directed else "Undirected"
    # The classes keep a notebook from reading what is between two `$` as mathematics.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<caption>{kind} graph</caption>{''.join(rows)}</table>"


def _row(tag: str, texts: Sequence[str]) -> str:
    cells = (f'<{tag} style="text-align: left">{escape(text)}</{tag}>' for text in texts)
    return f"<tr>{''.join(cells)}</tr>"


def _describe(properties: Mapping[str, pa.Array], count: int) -> list[str]:
    """Return the text of the cells for `count` vertices or edges."""
    named = [
        (name, column)
        for name, column in properties.items()
        if name != "label" and column.null_count < len(column)
    ]
    shown = [(name, _type_name(column.type)) for name, column in named[:_MOST_SHOWN]]
    labels = _labels(properties["label"]) if "label" in properties else ""
    return [f"{count:,}", labels, _joined(shown, len(named))]


def _labels(column: pa.Array) -> str:
    """The commonest labels, with their counts."""
    try:
        counts = labels_in(column[:_MOST_COUNTED]).drop_null().value_counts()
    except pa.ArrowException:  # A column named `label` may be of any type.
        return _type_name(column.type)
    order = pc.array_sort_indices(counts.field("counts"), order="descending")
    commonest = counts.take(order[:_MOST_SHOWN]).to_pylist()
    text = _joined([(each["values"], f"{each['counts']:,}") for each in commonest], len(counts))
    return f"{text}, in the first {_MOST_COUNTED:,}" if len(column) > _MOST_COUNTED else text


def _type_name(kind: pa.DataType) -> str:
    return next((name for test, name in _TYPE_NAMES if test(kind)), str(kind)[:_LONGEST_NAME])


def _joined(shown: Sequence[tuple[str, str]], total: int) -> str:
    text = ", ".join(f"{name[:_LONGEST_NAME]} ({note})" for name, note in shown)
    return f"{text} and {total - len(shown):,} more" if total > len(shown) else text
