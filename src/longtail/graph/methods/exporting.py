"""Handing a graph to other tools: NetworkX, a GraphML file, a notebook."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa

from longtail.graph.methods.base import GraphBase
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow
from longtail.signatures import FilePath, Frame

if TYPE_CHECKING:
    import networkx


class Exporting(GraphBase[Frame]):
    """The methods that give a graph another form."""

    def to_networkx(self, *, multigraph: bool | None = None) -> "networkx.Graph":
        """Copy the graph to NetworkX, to draw it for example. Properties become attributes.

        Args:
            multigraph: Whether to make a multigraph. By default, only if edges are parallel.

        Returns:
            A NetworkX graph, directed if this is, whose nodes are the ids. Nulls are left out.

        Example:
            >>> lt.Graph.read("examples/trains.csv").to_networkx()["Ashby"]["Brill"]
            {'minutes': 20}
        """
        from longtail.graph.store.outputs import to_networkx

        return to_networkx(_portable(self._state.snapshot), multigraph=multigraph)

    def write_graphml(self, path: FilePath) -> None:
        """Write the graph as GraphML, which Gephi, Cytoscape, yEd and `Graph.read` read.

        Args:
            path: The file. One that is there is replaced only when the new one is whole.

        Example:
            >>> lt.Graph.read("examples/trains.csv").write_graphml("trains.graphml")
            >>> lt.Graph.read("trains.graphml")
            <Graph of 6 vertices and 5 undirected edges>
        """
        from longtail.graph.store.outputs import write_graphml

        write_graphml(_portable(self._state.snapshot), path, self._paths)

    def _repr_html_(self) -> str:
        """Show the graph's size, labels and properties in a notebook."""
        from html import escape

        from longtail.graph.store.summary import summary_html

        state = self._state
        # A graph that a cluster holds is not fetched only to be shown.
        return escape(repr(self)) if state.shards else summary_html(state.snapshot)


def _portable(graph: GraphSnapshot) -> GraphSnapshot:
    """Write as ISO text the durations and times that queries store in structs of their own."""

    def portable(column: pa.Array) -> pa.Array:
        if not pa.types.is_struct(column.type) or not any(n[:1] == "~" for n in column.type.names):
            return column
        from longtail.graph.query.access.properties import Field

        values = Field(column).column.values()
        return pa.array([None if each is None else str(each) for each in values], arrow.TEXT)

    vertices, edges = (
        {name: portable(column) for name, column in properties.items()}
        for properties in (graph.vertex_properties, graph.edge_properties)
    )
    return replace(graph, vertex_properties=vertices, edge_properties=edges)
