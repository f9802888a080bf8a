"""Handing a graph to other tools: NetworkX, a GraphML file, a notebook."""

from typing import TYPE_CHECKING

from longtail.graph.methods.base import GraphBase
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

        return to_networkx(self._stored.snapshot, multigraph=multigraph)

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

        write_graphml(self._stored.snapshot, path, self._paths)

    def _repr_html_(self) -> str:
        """Show the graph's size, labels and properties in a notebook."""
        from longtail.graph.store.summary import summary_html

        return summary_html(self._stored.snapshot)
