"""The graph that users hold, and the ways to make one. `methods/` has the rest of its class."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, overload

import pyarrow as pa

from longtail.graph.live.reading import files_of, read_saved
from longtail.graph.live.transactions import GraphStore
from longtail.graph.live.versions import State
from longtail.graph.methods.composing import Composing
from longtail.graph.methods.exporting import Exporting
from longtail.graph.methods.querying import Querying
from longtail.graph.methods.writing import Writing
from longtail.graph.store.folders import is_live
from longtail.graph.store.inputs import arrays, interop
from longtail.graph.store.inputs.keywords import TableKeywords
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.signatures import FilePath, Frame, PandasLike, PolarsLike, SparkLike, documented
from longtail.tables.files.locations import locate
from longtail.tables.files.paths import find_paths
from longtail.tables.spark import takes_spark

if TYPE_CHECKING:
    import pandas
    import polars
    import pyspark.sql


class Graph(Querying[Frame], Writing[Frame], Composing[Frame], Exporting[Frame]):
    """Vertices and edges, with properties. Several threads may use one graph at once.

    A graph that was made from pandas, Polars or PySpark data gives its results as frames of that
    library, and any other graph as Arrow tables.

    Args:
        directed: Whether the edges of this new, empty graph go one way.

    Example:
        >>> graph = lt.Graph(directed=True)
        >>> _ = graph.cypher("CREATE (:Person {name: 'Ada'})-[:KNOWS]->(:Person {name: 'Ben'})")
        >>> graph
        <Graph of 2 vertices and 1 directed edges>
    """

    def __init__(self, *, directed: bool = False) -> None:
        self._hold(arrays.from_edges([], [], directed=directed), None)

    @overload
    @classmethod
    def from_edges(
        cls, sources: PandasLike, *args: Any, **options: Any
    ) -> "Graph[pandas.DataFrame]": ...
    @overload
    @classmethod
    def from_edges(
        cls, sources: PolarsLike, *args: Any, **options: Any
    ) -> "Graph[polars.DataFrame]": ...
    @overload
    @classmethod
    def from_edges(
        cls,
        sources: object,
        targets: Any,
        weights: Any = None,
        *,
        directed: bool = False,
        vertices: Any = None,
    ) -> "Graph[pa.Table]": ...
    @classmethod
    def from_edges(
        cls,
        sources: Any,
        targets: Any,
        weights: Any = None,
        *,
        directed: bool = False,
        vertices: Any = None,
    ) -> "Graph[Any]":
        """Make a graph from columns with one entry for each edge.

        Args:
            sources: The id of the vertex that each edge leaves: a list, an array or a series.
                Ids are all integers or all strings.
            targets: The id of the vertex that each edge reaches.
            weights: Each edge's weight, a finite number.
            directed: Whether edges go one way.
            vertices: The ids of further vertices, which need have no edges.

        Returns:
            A graph. Its results are frames if `sources` is a pandas or Polars series.

        Example:
            >>> lt.Graph.from_edges(["a", "b"], ["b", "c"], vertices=["z"])
            <Graph of 4 vertices and 2 undirected edges>
        """
        snapshot = arrays.from_edges(
            sources, targets, weights, directed=directed, vertices=vertices
        )
        return cls._of(snapshot, sources)

    @overload
    @classmethod
    def from_tables(
        cls, edges: SparkLike, *args: Any, **options: Any
    ) -> "Graph[pyspark.sql.DataFrame]": ...
    @overload
    @classmethod
    def from_tables(
        cls, edges: PandasLike, *args: Any, **options: Any
    ) -> "Graph[pandas.DataFrame]": ...
    @overload
    @classmethod
    def from_tables(
        cls, edges: PolarsLike, *args: Any, **options: Any
    ) -> "Graph[polars.DataFrame]": ...
    @overload
    @classmethod
    def from_tables(
        cls, edges: object, vertices: Any = None, **options: Unpack[TableKeywords]
    ) -> "Graph[pa.Table]": ...
    @classmethod
    @documented
    @takes_spark
    def from_tables(
        cls, edges: Any, vertices: Any = None, **options: Unpack[TableKeywords]
    ) -> "Graph[Any]":
        """Make a graph from a table of edges, and perhaps one of vertices.

        Columns that have no role become properties.

        Args:
            edges: A data frame, an Arrow table or files, with a row for each edge.
            vertices: The same, with a row for each vertex.

        Returns:
            A graph. Its results are frames if `edges` is a pandas, Polars or PySpark frame.

        Example:
            >>> flights = {"from": ["OPO", "LIS"], "to": ["LIS", "FAO"], "km": [277, 216]}
            >>> lt.Graph.from_tables(flights, weight="km", directed=True)
            <Graph of 3 vertices and 2 directed edges>
        """
        if getattr(options.get("engine"), "is_remote", False) and find_paths(edges):
            from longtail.graph.store.sharding.tables import read_sharded

            read = read_sharded(edges, vertices, **options)
            state = read if isinstance(read, GraphSnapshot) else State(None, shards=read)
            graph = cls._of(state, edges)
        else:
            from longtail.graph.store.inputs.tables import from_tables

            graph = cls._of(from_tables(edges, vertices, **options), edges)
        graph._paths = [path.absolute() for path in find_paths(edges) + find_paths(vertices)]
        return graph

    @overload
    @classmethod
    def read(
        cls, path: SparkLike, *args: Any, **options: Any
    ) -> "Graph[pyspark.sql.DataFrame]": ...
    @overload
    @classmethod
    def read(cls, path: PandasLike, *args: Any, **options: Any) -> "Graph[pandas.DataFrame]": ...
    @overload
    @classmethod
    def read(cls, path: PolarsLike, *args: Any, **options: Any) -> "Graph[polars.DataFrame]": ...
    @overload
    @classmethod
    def read(
        cls, path: object, vertices: Any = None, **options: Unpack[TableKeywords]
    ) -> "Graph[pa.Table]": ...
    @classmethod
    @documented
    def read(
        cls, path: Any, vertices: Any = None, **options: Unpack[TableKeywords]
    ) -> "Graph[Any]":
        """Read edges, GraphML, GML, GEXF, Pajek, Matrix Market or a saved graph.

        Args:
            path: A file, several files, the folder of a saved graph, or a table in memory. Of a
                live graph, it gives a copy in memory of the latest commit.
            vertices: A table with a row for each vertex, and its properties.

        Returns:
            A graph. Its results are frames if `path` is a pandas, Polars or PySpark frame.

        Example:
            >>> trains = lt.Graph.read("examples/trains.csv", weight="minutes")
            >>> trains.vertex_count, trains.weight
            (6, 'minutes')
        """
        if (saved := read_saved(path, {"vertices": vertices, **options})) is None:
            return cls.from_tables(path, vertices, **options)
        graph = cls._of(saved[0])
        graph._paths, graph._stamps = saved[1:]
        return graph

    @classmethod
    def open(
        cls,
        folder: FilePath,
        *,
        directed: bool | None = None,
        read_only: bool = False,
        timeout: float = 5,
    ) -> "Graph[pa.Table]":
        """Open a live graph, each of whose writes is on disk by the time that it returns.

        One process at a time may write to a folder, until it calls `close` or ends.

        Args:
            folder: The folder of a live graph; of a saved graph, which becomes live; or a new one.
            directed: Whether the edges of a new graph go one way. By default they do not. A graph
                that exists must agree.
            read_only: Open it beside its writer. Each query then sees the latest commit.
            timeout: How many seconds to wait for another writer to close it.

        Returns:
            A graph, which a `with` block closes.

        Example:
            >>> with lt.Graph.open("payments", directed=True) as graph:
            ...     _ = graph.cypher("CREATE ({id: 'ada'})-[:PAID {amount: 20}]->({id: 'ben'})")
            >>> lt.Graph.read("payments")
            <Graph of 2 vertices and 1 directed edges>
        """
        from longtail.graph.live.folder import open_folder

        live = open_folder(folder, directed=directed, read_only=read_only, timeout=timeout)
        graph = cls.__new__(cls)
        graph._hold(GraphStore(live.state, live), None)
        graph._paths = files_of(live.path)
        return graph

    def save(self, folder: FilePath) -> None:
        """Write the graph as a folder of two Parquet tables, which `Graph.read` reads.

        Saving is refused if it would lose the changes of someone else, who has saved to the folder
        since this graph was read from it or saved to it, or has written to a live graph there.

        Args:
            folder: A new folder, or that of a saved graph, which is replaced. A live graph
                that is saved to its own folder writes a checkpoint.

        Example:
            >>> lt.Graph.from_edges([1, 2], [2, 3]).save("chain")
            >>> lt.Graph.read("chain")
            <Graph of 3 vertices and 2 undirected edges>
        """
        from longtail.graph.store import saved_graph

        place, own = locate(folder), self._store.folder
        if own and is_live(place) and is_live(own.path) and own.path.samefile(str(place)):
            # This waits for the writing transaction, which may itself be about to save elsewhere.
            self._store.checkpoint()
            return
        with self._saving:
            if is_live(place):
                from longtail.graph.live.folder import save

                self._stamps |= save(self._state, Path(str(place)), self._stamps)
            else:
                self._stamps |= saved_graph.save(
                    self._state.snapshot, folder, self._stamps, self._paths
                )

    @classmethod
    def from_scipy(cls, matrix: Any, *, directed: bool | None = None) -> "Graph[pa.Table]":
        """Make a graph with a vertex for each row of a matrix, and an edge for each entry.

        Args:
            matrix: A square SciPy sparse matrix or array. Its entries are the weights.
            directed: Whether edges go one way. By default they do unless the matrix is symmetric.

        Returns:
            A graph whose ids are the row numbers.

        Example:
            >>> from scipy.sparse import csr_array
            >>> lt.Graph.from_scipy(csr_array([[0, 5], [5, 0]]))
            <Graph of 2 vertices and 1 undirected edges>
        """
        return cls._of(interop.from_scipy(matrix, directed=directed))

    @classmethod
    def from_networkx(cls, graph: Any) -> "Graph[pa.Table]":
        """Copy a NetworkX graph. The attributes of its nodes and edges become properties.

        Args:
            graph: A NetworkX graph or multigraph, directed or not.

        Returns:
            A graph whose ids are the nodes.

        Example:
            >>> import networkx
            >>> lt.Graph.from_networkx(networkx.cycle_graph(4))
            <Graph of 4 vertices and 4 undirected edges>
        """
        return cls._of(interop.from_networkx(graph))
