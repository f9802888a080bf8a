"""Choosing a part of a graph: by ids, labels, types or conditions."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError, OptionError, flag
from longtail.graph.store.inputs import columns
from longtail.graph.store.joining import as_table, find_vertices
from longtail.graph.store.snapshot import GraphSnapshot, Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Flags
from longtail.tables.names import listed

#: The column by which the rows that meet a condition are known again.
_ROW = "~row"
_SPLIT_MEMORY = 1 << 28


class Selection(NamedTuple):
    """The arguments of `Graph.subgraph`."""

    ids: Any = None
    labels: str | Iterable[str] | None = None
    types: str | Iterable[str] | None = None
    where: str | None = None
    vertex_where: str | None = None
    keep_isolated: bool = True

    def flags(self, graph: GraphSnapshot) -> tuple[Flags, Flags]:
        """Return which vertices, and which edges, pass every test."""
        vertices = self._vertices(graph)
        edges = self._edges(graph)
        for ends in () if vertices.all() else (graph.sources, graph.targets):
            edges &= _looked_up(vertices, ends)
        if not self.keep_isolated:
            vertices = np.zeros_like(vertices)
            kept = np.flatnonzero(edges)
            vertices[graph.sources.take(kept)] = vertices[graph.targets.take(kept)] = True
        return vertices, edges

    def _vertices(self, graph: GraphSnapshot) -> Flags:
        kept = np.full(len(graph.ids), self.ids is None)
        if self.ids is not None:
            kept[find_vertices(graph, _id_column(self.ids))] = True
        if self.labels is not None:
            kept &= _has_label(graph.vertex_properties, self.labels, "labels")
        if self.vertex_where is not None:
            named = {"id": graph.ids, **graph.vertex_properties}
            kept &= _meets(self.vertex_where, named, "vertex_where", len(kept))
        return kept

    def _edges(self, graph: GraphSnapshot) -> Flags:
        kept = np.ones(len(graph.sources), np.bool_)
        if self.types is not None:
            kept &= _has_label(graph.edge_properties, self.types, "types")
        if self.where is not None:
            ends = {
                name: graph.ids.take(arrow.column(numbers))
                for name, numbers in (("source", graph.sources), ("target", graph.targets))
                if name in str(self.where).lower()
            }
            kept &= _meets(self.where, {**ends, **graph.edge_properties}, "where", len(kept))
        return kept


def keep(graph: GraphSnapshot, *, edges: Flags, vertices: Flags | None = None) -> GraphSnapshot:
    """Return some edges and vertices, in their order. The ends of those edges must be kept."""
    if not edges.all():
        kept = np.flatnonzero(edges)  # Indexing by flags would mispredict a branch for each.
        graph = replace(
            graph,
            sources=graph.sources.take(kept),
            targets=graph.targets.take(kept),
            edge_properties=_filtered(graph.edge_properties, edges),
            edge_ids=graph.edge_ids.keeping(kept, len(edges)),
        )
    if vertices is None or vertices.all():
        return graph
    renumbered = np.cumsum(vertices, dtype=np.int32) - 1
    return replace(
        graph,
        ids=graph.ids.filter(arrow.mask(vertices)),
        sources=_looked_up(renumbered, graph.sources),
        targets=_looked_up(renumbered, graph.targets),
        vertex_properties=_filtered(graph.vertex_properties, vertices),
        made_up=None if graph.made_up is None else graph.made_up[vertices],
    )


def _looked_up(by_vertex: Array, ends: Numbers) -> Array:
    """Return `by_vertex[ends]`. NumPy would first widen the ends, which takes longer than this."""
    cells = by_vertex.view(f"i{by_vertex.itemsize}")
    found = pc.take(arrow.column(cells), arrow.column(ends), boundscheck=False)
    return arrow.numbers(found, by_vertex.dtype)


def _filtered(properties: Mapping[str, pa.Array], kept: Flags) -> dict[str, pa.Array]:
    mask = arrow.mask(kept)
    return {name: column.filter(mask) for name, column in properties.items()}


def _id_column(given: Any) -> pa.Array:
    """Return one id, several, or a table's column `id`, as a column."""
    if isinstance(given, str | int | np.integer):
        given = [given]
    elif hasattr(given, "columns") or isinstance(given, Mapping):
        if "id" not in (table := as_table(given)):
            raise InputError(f"The table has no column 'id'. Its columns are {listed([*table])}.")
        given = table["id"]
    return columns.as_column(given, "ids")


def labels_in(column: pa.Array) -> pa.Array:
    """Return every label of every element as text, from a column of labels or of their lists."""
    column = columns.plain(column)
    return (column.flatten() if pa.types.is_large_list(column.type) else column).cast(arrow.TEXT)


def _has_label(properties: Mapping[str, pa.Array], given: Any, option: str) -> Flags:
    """Return which elements have any of some labels. One that none has is probably misspelt."""
    wanted = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not wanted or not all(isinstance(each, str) for each in wanted):
        raise OptionError(f"{flag(option)} must be one or more texts, not {given!r}.")
    element, where = ("edge", "where") if option == "types" else ("vertex", "vertex_where")
    if "label" not in properties:
        raise InputError(
            f"The graph has no {option}, which are the {element} property 'label'. To choose by "
            f"another property, give a condition in {flag(where)} ({where}= in Python). "
            f"The properties are: {listed([*properties]) or 'none'}."
        )
    column = columns.plain(properties["label"])
    labels = labels_in(column)
    known = set(labels.unique().drop_null().to_pylist())
    if unknown := [each for each in wanted if each not in known]:
        raise InputError(
            f"No {element} has the {option[:-1]} {unknown[0]!r}. "
            f"Their {option} are: {listed(sorted(known)) or 'none'}."
        )
    is_wanted = arrow.flags(pc.is_in(labels, arrow.text(wanted)))
    if not pa.types.is_large_list(column.type):
        return is_wanted
    found = np.zeros(len(column), np.bool_)
    found[arrow.numbers(pc.list_parent_indices(column), np.int64)[is_wanted]] = True
    return found


def _meets(condition: object, named: Mapping[str, pa.Array], option: str, count: int) -> Flags:
    """Return which of `count` rows meet a condition, by the rules of `where` for any table."""
    if not isinstance(condition, str):
        raise OptionError(f'{flag(option)} must be a text such as "age > 30", not {condition!r}.')
    try:
        return _read_rows(condition, named, option, count)
    except (InputError, OptionError) as error:
        # The reader of tables knows only its own options.
        message = re.sub(r" (Or p|P)ass --skip-bad-rows[^.]*\.", "", str(error))
        raise type(error)(message.replace("--where", flag(option))) from None


def _read_rows(condition: str, named: Mapping[str, pa.Array], option: str, count: int) -> Flags:
    """Read the columns that a condition names as a table, and mark the rows that it keeps."""
    from longtail.tables.conditions.condition import Condition
    from longtail.tables.names import matches
    from longtail.tables.options import ReadOptions
    from longtail.tables.source import Source

    used = {_ROW: arrow.column(np.arange(count))}
    for name in Condition.parse(condition).names:
        # A name with a dot may be a field of a property.
        if not (found := matches(name, [*named]) or matches(name.partition(".")[0], [*named])):
            raise InputError(
                f"{flag(option)} names {name!r}, which no "
                f"{'edge' if option == 'where' else 'vertex'} has. "
                f"Their properties are: {listed([*named]) or 'none'}."
            )
        used |= {each: _comparable(named[each]) for each in found}
    kept = np.zeros(count, np.bool_)
    source = Source(pa.table(used), ReadOptions(where=condition), expected=())
    for split in source.splits([_ROW], 1, _SPLIT_MEMORY):
        for batch in split.read():
            kept[arrow.numbers(batch.columns[_ROW], np.int64)] = True
    return kept


def _comparable(column: pa.Array) -> pa.Array:
    """A query stores values of several types as JSON. A condition reads them as cells of text."""
    from longtail.tables.values.extensions import unwrap

    return unwrap(column) if isinstance(column.type, pa.JsonType) else column
