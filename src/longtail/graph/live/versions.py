"""A version of a graph."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from longtail.graph.flash.graphs import ProgramGraph
from longtail.graph.flash.targets import Key
from longtail.graph.store.snapshot import GraphSnapshot

if TYPE_CHECKING:
    from longtail.graph.query.access.view import GraphView
    from longtail.graph.store.sharding.graph import ShardedGraph


class State:
    """A graph between two writes, in the forms in which it is read.

    Files need a snapshot, FLASH programs a `ProgramGraph`, and queries a view. A graph that is read
    starts as the first, and a write leaves only the last. The others are made when first needed.
    A graph that a cluster has read starts as `shards`, on which the cluster can run programs.
    """

    __slots__ = ("_origin", "_snapshot", "_stored", "_view", "shards")

    def __init__(
        self,
        snapshot: GraphSnapshot | None,
        view: "GraphView | None" = None,
        *,
        shards: "ShardedGraph | None" = None,
    ) -> None:
        self._snapshot, self._view, self.shards = snapshot, view, shards
        self._stored: ProgramGraph | None = None
        #: For a view of shards: the version that it is of, and the properties that it shows.
        self._origin: tuple[State, Mapping[Key, str | None]] | None = None

    @classmethod
    def of(cls, stored: ProgramGraph) -> "State":
        """A version of a graph as programs see it, which keeps its indexes."""
        state = cls(stored.snapshot)
        state._stored = stored
        return state

    def viewed(self, wanted: Mapping[Key, str | None]) -> "State":
        """The same with only some properties, as in `ProgramGraph.viewed`. It shares indexes."""
        if self.shards is None:
            return State.of(self.stored.viewed(wanted))
        from longtail.graph.flash.distributed import viewed

        state = State(None, shards=viewed(self.shards, wanted))
        state._origin = self, wanted
        return state

    @property
    def snapshot(self) -> GraphSnapshot:
        if self._snapshot is None and self.shards and not self._origin:
            self._snapshot = self.shards.gather()
        return self._snapshot or self.stored.snapshot

    @property
    def stored(self) -> ProgramGraph:
        if self._stored is None and self._origin:
            self._stored = self._origin[0].stored.viewed(self._origin[1])
        elif self._stored is None and not self.is_written:
            self._stored = ProgramGraph.of(self.snapshot)
        elif self._stored is None:
            from longtail.graph.query.access.compaction import compact

            self._stored = compact(self.view).stored
        return self._stored

    @property
    def view(self) -> "GraphView":
        if self._view is None:
            from longtail.graph.query.access.view import GraphView

            self._view = GraphView.of(self.stored)
        return self._view

    @property
    def is_written(self) -> bool:
        """Whether a write has made it, so that its view may number elements unlike its snapshot."""
        return self._snapshot is None and self.shards is None

    @property
    def directed(self) -> bool:
        return (self._snapshot or self.shards or self.view).directed

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of vertices and of edges."""
        if self._snapshot:
            return len(self._snapshot.ids), len(self._snapshot.sources)
        if self.shards:
            return len(self.shards.ids), self.shards.edge_count
        vertices, edges = map(self.view.size, self.view.dead)
        return vertices, edges

    @property
    def weight(self) -> str | None:
        """The name of the column that gave the edges their weights, if they have any."""
        if not self.is_written:
            form: Any = self._snapshot or self.shards
            has_weights = "weight" in form.edge_properties
        else:
            from longtail.graph.query.values.objects import Edge

            has_weights = (Edge, "weight") in (form := self.view).fields
        return (form.weight_name or "weight") if has_weights else None
