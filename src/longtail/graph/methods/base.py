"""What a graph holds, and its size."""

import functools
import threading
from typing import TYPE_CHECKING, Any, Generic, Self

from longtail.graph.flash.running import ProgramGraph
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.signatures import Frame
from longtail.tables.writing.destination import kind_of_frame

if TYPE_CHECKING:
    from longtail.graph.query.access.view import GraphView


class State:
    """A graph between two writes: its snapshot, and the forms in which it is read.

    FLASH programs and queries each need their own form of the data. Each is made when first needed.
    """

    def __init__(self, snapshot: GraphSnapshot, view: "GraphView | None" = None) -> None:
        # A query that writes hands over its own form of the new graph, with its indexes.
        self.snapshot, self._view = snapshot, view

    @functools.cached_property
    def stored(self) -> ProgramGraph:
        stored = ProgramGraph.of(self.snapshot)
        if self._view is None:
            return stored
        return stored._replace(
            adjacency=self._view.topology.adjacency(directed=self.snapshot.directed)
        )

    @functools.cached_property
    def view(self) -> "GraphView":
        from longtail.graph.query.access.view import GraphView

        return self._view or GraphView.of(self.stored)


class GraphBase(Generic[Frame]):
    """The state that all of a graph's methods share."""

    def _hold(self, snapshot: GraphSnapshot, like: Any) -> None:
        """Set up the fields. Results will be frames of the same library as `like`."""
        self._state, self._like = State(snapshot), kind_of_frame(like)
        #: The files that it was read from, which no output may overwrite.
        self._paths: list[Any] = []
        #: The stamp of the save that it last read or wrote in each folder. See `saved_graph`.
        self._stamps: dict[str, str] = {}
        self._writing = threading.Lock()

    @property
    def _stored(self) -> ProgramGraph:
        return self._state.stored

    def __getstate__(self) -> dict[str, Any]:
        return {"snapshot": self._state.snapshot, "like": self._like, "stamps": self._stamps}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._hold(state["snapshot"], state["like"])
        self._stamps = dict(state["stamps"])

    @classmethod
    def _of(cls, snapshot: GraphSnapshot, like: Any = None) -> Self:
        graph = cls.__new__(cls)
        graph._hold(snapshot, like)
        return graph

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        return f"<Graph of {self.vertex_count:,} vertices and {self.edge_count:,} {kind} edges>"

    @property
    def directed(self) -> bool:
        """Whether edges go one way."""
        return self._state.snapshot.directed

    @property
    def weight(self) -> str | None:
        """The name of the column that gave the edges their weights, if they have any."""
        snapshot = self._state.snapshot
        return (snapshot.weight_name or "weight") if "weight" in snapshot.edge_properties else None

    @property
    def vertex_count(self) -> int:
        """The number of vertices."""
        return len(self._state.snapshot.ids)

    @property
    def edge_count(self) -> int:
        """The number of edges, counting parallel edges and self-loops."""
        return len(self._state.snapshot.sources)
