"""A version of a graph."""

from typing import TYPE_CHECKING, Any

from longtail.graph.flash.running import ProgramGraph
from longtail.graph.store.snapshot import GraphSnapshot

if TYPE_CHECKING:
    from longtail.graph.query.access.view import GraphView


class State:
    """A graph between two writes, in the forms in which it is read.

    Files need a snapshot, FLASH programs a `ProgramGraph`, and queries a view. A graph that is read
    starts as the first, and a write leaves only the last. The others are made when first needed.
    """

    __slots__ = ("_snapshot", "_stored", "_view")

    def __init__(self, snapshot: GraphSnapshot | None, view: "GraphView | None" = None) -> None:
        self._snapshot, self._view = snapshot, view
        self._stored: ProgramGraph | None = None

    @property
    def snapshot(self) -> GraphSnapshot:
        return self._snapshot or self.stored.snapshot

    @property
    def stored(self) -> ProgramGraph:
        if self._stored is None and self._snapshot:
            self._stored = ProgramGraph.of(self._snapshot)
        elif self._stored is None:
            from longtail.graph.query.access.compaction import compact

            self._stored = compact(self.view).stored
        return self._stored

    @stored.setter
    def stored(self, stored: ProgramGraph) -> None:
        self._stored = stored

    @property
    def view(self) -> "GraphView":
        if self._view is None:
            from longtail.graph.query.access.view import GraphView

            self._view = GraphView.of(self.stored)
        return self._view

    @property
    def is_written(self) -> bool:
        """Whether a write has made it, so that its view may number elements unlike its snapshot."""
        return self._snapshot is None

    @property
    def directed(self) -> bool:
        return (self._snapshot or self.view).directed

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of vertices and of edges."""
        if self._snapshot:
            return len(self._snapshot.ids), len(self._snapshot.sources)
        vertices, edges = map(self.view.size, self.view.dead)
        return vertices, edges

    @property
    def weight(self) -> str | None:
        """The name of the column that gave the edges their weights, if they have any."""
        if self._snapshot:
            form: Any = self._snapshot
            has_weights = "weight" in form.edge_properties
        else:
            from longtail.graph.query.values.objects import Edge

            has_weights = (Edge, "weight") in (form := self.view).fields
        return (form.weight_name or "weight") if has_weights else None
