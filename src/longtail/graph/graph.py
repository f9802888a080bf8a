"""The graph that users hold."""

from collections.abc import Collection, Mapping
from typing import Any, Self, Unpack

from longtail.engine.base import Engine
from longtail.errors import OptionError
from longtail.graph.flash.compiler import compile_program
from longtail.graph.flash.showing import shown
from longtail.graph.flash.types import EDGE, VERTEX
from longtail.graph.inputs import arrays, libraries
from longtail.graph.keywords import RunKeywords
from longtail.graph.results import batches_of, kind_of_frame
from longtail.graph.running import Options, Stored, run_program
from longtail.graph.snapshot import Snapshot
from longtail.graph.vertexsets import VertexSet, Workspace
from longtail.tables.options import ReadKeywords
from longtail.tables.results import Destination
from longtail.tables.source import find_paths


class TableKeywords(ReadKeywords, total=False):
    """How to read a graph's tables. Columns that are not named are inferred."""

    source: str | None
    target: str | None
    weight: str | None
    id: str | None
    directed: bool
    header: bool | None
    engine: Engine | None


class Graph:
    """Vertices and edges, with properties. Several threads may use one at once.

    `Graph()` is empty. Results are data frames if the graph was made from one.
    """

    def __init__(self, *, directed: bool = False) -> None:
        self._stored = Stored.of(arrays.from_edges([], [], directed=directed))
        self._like: Any = []
        self._paths: list[Any] = []

    @classmethod
    def from_edges(
        cls,
        sources: Any,
        targets: Any,
        weights: Any = None,
        *,
        directed: bool = False,
        vertices: Any = None,
    ) -> Self:
        """Make a graph from columns of ids, and perhaps of weights. `vertices` adds further ids."""
        snapshot = arrays.from_edges(
            sources, targets, weights, directed=directed, vertices=vertices
        )
        return cls._of(snapshot, sources)

    @classmethod
    def from_tables(
        cls, edges: Any, vertices: Any = None, **options: Unpack[TableKeywords]
    ) -> Self:
        """Make a graph from a table of edges and perhaps one of vertices: frames or files."""
        from longtail.graph.inputs.tables import from_tables

        graph = cls._of(from_tables(edges, vertices, **options), edges)
        graph._paths = find_paths(edges) + find_paths(vertices)
        return graph

    @classmethod
    def read(cls, path: Any, vertices: Any = None, **options: Unpack[TableKeywords]) -> Self:
        """Read an edge list, a table of edges, GraphML or Matrix Market."""
        return cls.from_tables(path, vertices, **options)

    @classmethod
    def from_scipy(cls, matrix: Any, *, directed: bool = False) -> Self:
        """Make a graph with a vertex for each row of a sparse matrix, and an edge per entry."""
        return cls._of(libraries.from_scipy(matrix, directed=directed))

    @classmethod
    def from_networkx(cls, graph: Any) -> Self:
        return cls._of(libraries.from_networkx(graph))

    @classmethod
    def _of(cls, snapshot: Snapshot, like: Any = None) -> Self:
        graph = cls()
        graph._stored, graph._like = Stored.of(snapshot), kind_of_frame(like)
        return graph

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        return f"<Graph of {self.vertex_count:,} vertices and {self.edge_count:,} {kind} edges>"

    @property
    def directed(self) -> bool:
        return self._stored.snapshot.directed

    @property
    def vertex_count(self) -> int:
        return len(self._stored.snapshot.ids)

    @property
    def edge_count(self) -> int:
        return len(self._stored.snapshot.sources)

    def run(
        self,
        program: str,
        parameters: Mapping[str, Any] | None = None,
        **options: Unpack[RunKeywords],
    ) -> Any:
        """Run the text of a FLASH program, and return the table that it returns."""
        given: dict[str, Any] = dict(options)
        destination = Destination(
            self._like, self._paths, given.pop("output", None), given.pop("stream", False)
        )
        table = run_program(self._stored, _checked(program), parameters or {}, Options(**given))
        return destination.deliver(batches_of(table))

    def explain(
        self,
        program: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        partitions: int = 1,
        rewrites: bool | Collection[str] = True,
        source: bool = False,
    ) -> str:
        """A program's plan and the rewrites that fired, and if asked, its kernels' `source`."""
        target = Options(partitions=partitions, rewrites=rewrites).target(self._stored, partitions)
        made = compile_program(_checked(program), self._stored.schema(parameters or {}), target)
        kernels = [step.code.source for step in made.program.steps if step.code and source]
        return "\n\n".join([shown(made.plan), *dict.fromkeys(kernels)])

    def vertices(self, engine: Engine | None = None) -> VertexSet:
        """The set `V`, with attributes of its own, on which FLASH's operators are methods."""
        return VertexSet(Workspace(self._stored, engine, self._like))

    def with_properties(
        self,
        vertices: Mapping[str, str | None] | None = None,
        edges: Mapping[str, str | None] | None = None,
    ) -> Self:
        """The same graph with only some properties. Each maps a new name to an old one."""
        named = ((VERTEX, vertices), (EDGE, edges))
        wanted = {(domain, new): old for domain, some in named for new, old in (some or {}).items()}
        graph = type(self)()
        vars(graph).update(vars(self), _stored=self._stored.viewed(wanted))
        return graph


def _checked(program: object) -> str:
    if not isinstance(program, str):
        raise OptionError(
            f"A program must be text, not {type(program).__name__}. Read its file first."
        )
    return program
