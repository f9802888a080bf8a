"""Making one graph of another."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

from longtail.errors import OptionError
from longtail.graph.flash.graphs import ProgramGraph
from longtail.graph.flash.types import EDGE, FLOAT, INT, VERTEX, from_arrow
from longtail.graph.methods.base import GraphBase, State
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.signatures import Frame, documented

#: Properties as `{new name: old name}`.
Renaming = Mapping[str, str | None]


class Composing(GraphBase[Frame]):
    """The methods that return a new graph. Later changes to either graph leave the other alone."""

    @documented
    def subgraph(
        self,
        ids: Iterable[int | str] | None = None,
        *,
        labels: str | Iterable[str] | None = None,
        types: str | Iterable[str] | None = None,
        where: str | None = None,
        vertex_where: str | None = None,
        keep_isolated: bool = True,
    ) -> Self:
        """Return the vertices and edges that pass every given test, with their properties.

        An edge stays only if both its ends do.

        Args:
            ids: The vertices to keep: their ids, or a table with the column `id`.
            labels: Keep the vertices that have any of these labels.
            types: Keep the edges of these types, which are their property `label`.
            where: Keep the edges that meet this SQL condition on their properties, `source` and
                `target`.
            vertex_where: Keep the vertices that meet this one, on their properties and `id`.
            keep_isolated: Whether to keep the vertices that are left with no edge.

        Returns:
            A graph with the same ids, whose edges are in the same order.

        Example:
            >>> trains = lt.Graph.read("examples/trains.csv")
            >>> trains.subgraph(where="minutes <= 20", keep_isolated=False)
            <Graph of 5 vertices and 3 undirected edges>
        """
        from longtail.graph.store.selecting import Selection, keep

        graph = self._stored.snapshot
        selection = Selection(ids, labels, types, where, vertex_where, keep_isolated)
        vertices, edges = selection.flags(graph)
        return self._remade(keep(graph, vertices=vertices, edges=edges))

    @documented
    def to_undirected(self, *, merge_opposite: bool = False) -> Self:
        """Return the same graph, with edges that lead both ways.

        Args:
            merge_opposite: Whether two opposite edges become one, with the properties of the one
                that leaves the greater id. Otherwise they become parallel edges.

        Returns:
            An undirected graph.

        Example:
            >>> calls = lt.Graph.from_edges([1, 2, 2], [2, 1, 3], directed=True)
            >>> calls.to_undirected(merge_opposite=True)
            <Graph of 3 vertices and 2 undirected edges>
        """
        from longtail.graph.store.inputs.directions import mirror_images
        from longtail.graph.store.selecting import keep

        if (shards := self._state.shards) and not merge_opposite:
            return self._sibling(State(None, shards=replace(shards, directed=False)))
        graph = self._stored.snapshot
        if merge_opposite and graph.directed:
            graph = keep(graph, edges=~mirror_images(graph.sources, graph.targets, None))
        return self._remade(replace(graph, directed=False))

    @documented
    def to_directed(self, *, both_ways: bool) -> Self:
        """Return the same graph, with edges that lead one way. A directed graph stays as it is.

        Args:
            both_ways: Whether each edge becomes two opposite ones, as in NetworkX. Otherwise it
                leads from its source to its target, as it does in queries.

        Returns:
            A directed graph.

        Example:
            >>> lt.Graph.from_edges([1, 2], [2, 3]).to_directed(both_ways=True)
            <Graph of 3 vertices and 4 directed edges>
        """
        from longtail.graph.store.inputs.directions import with_direction

        if (shards := self._state.shards) and not both_ways:
            return self._sibling(State(None, shards=replace(shards, directed=True)))
        graph = self._stored.snapshot
        if both_ways:
            return self._remade(with_direction(graph, wanted=True, name="The graph"))
        return self._remade(replace(graph, directed=True))

    @documented
    def with_properties(
        self,
        vertices: Any = None,
        edges: Any = None,
        *,
        name: str | None = None,
        all_parallel: bool = False,
    ) -> Self:
        """Return the same vertices and edges, with a table's columns as further properties.

        A column replaces any property of its name, and is null where the table has no row.
        Given `{new name: old name}` in place of tables, it keeps only those properties.

        Args:
            vertices: A table with the column `id`, such as an algorithm's result. One with `source`
                and `target` instead is taken for `edges`.
            edges: A table with the columns `source` and `target`.
            name: The property's name, for a table with one other column. With no other column, the
                property says whether the table has the vertex or edge. With a name, a table may
                also be a dictionary of single values, by id or by `(source, target)`.
            all_parallel: Whether a row counts for every edge between its ends. Otherwise parallel
                edges need a row each, in their order.

        Returns:
            A graph that shares this one's data.

        Example:
            >>> trains = lt.Graph.read("examples/trains.csv")
            >>> ranked = trains.with_properties(lt.algorithms.pagerank(trains), name="rank")
            >>> ranked.cypher("MATCH (s) RETURN s.id ORDER BY s.rank DESC LIMIT 1").to_pydict()
            {'s.id': ['Corby']}
        """
        given = [each for each in (vertices, edges) if each is not None]
        if name is None and all(map(_is_renaming, given)):
            return self._with_only(vertices, edges)
        if name is not None:
            vertices, edges = (_as_columns(each) for each in (vertices, edges))
        if not given or _is_renaming(vertices) or _is_renaming(edges):
            raise OptionError("Give tables, or else {new name: old name} and nothing more.")
        from longtail.graph.store.joining import with_tables

        return self._remade(
            with_tables(self._state.snapshot, vertices, edges, name=name, all_parallel=all_parallel)
        )

    def _with_only(self, vertices: Renaming | None, edges: Renaming | None) -> Self:
        """Return the graph with only some properties, which shares this one's indexes."""
        named = ((VERTEX, vertices), (EDGE, edges))
        wanted = {(of, new): old for of, some in named for new, old in (some or {}).items()}
        return self._sibling(self._state.viewed(wanted))

    def _remade(self, snapshot: GraphSnapshot) -> Self:
        """Wrap a snapshot that was made of this graph's. It gets indexes of its own."""
        return self._derived(ProgramGraph.of(snapshot))

    def _with_ones(self, name: str) -> Self:
        """Return a graph in which programs read 1 where an edge lacks the number `name`."""
        shards = self._state.shards
        if shards and getattr(shards.edge_properties.get(name), "is_finite", True):
            return self
        stored = self._stored
        column = stored.properties.get((EDGE, name))
        if column is None or not column.null_count:
            return self
        column = column.cast("int64") if column.type == "null" else column
        if from_arrow(column.type) not in (INT, FLOAT):
            return self
        logging.getLogger("longtail").warning(
            f"{column.null_count:,} of {len(column):,} edges have no {name!r}, and count as 1."
        )
        properties = {**stored.properties, (EDGE, name): column.fill_null(1)}
        return self._derived(stored._replace(properties=properties))

    def _derived(self, stored: ProgramGraph) -> Self:
        """Wrap other properties of the same vertices and edges, keeping the indexes."""
        return self._sibling(State.of(stored))

    def _sibling(self, state: State) -> Self:
        """Wrap a version that was made of this graph's."""
        graph = self._of(state)
        graph._like, graph._paths, graph._stamps = self._like, self._paths, dict(self._stamps)
        return graph


def _is_renaming(given: object) -> bool:
    """Whether this is `{new name: old name}`, and not a table's columns by their names."""
    return isinstance(given, Mapping) and not any(
        isinstance(each, Iterable) and not isinstance(each, str) for each in given.values()
    )


def _as_columns(given: Any) -> Any:
    """Return a dictionary of values by vertex or by edge, as NetworkX gives them, as a table."""
    if not _is_renaming(given):
        return given
    keys, values = list(given), {"value": list(given.values())}
    if keys and all(isinstance(key, tuple) and len(key) > 1 for key in keys):
        return {"source": [key[0] for key in keys], "target": [key[1] for key in keys], **values}
    return {"id": keys, **values}
