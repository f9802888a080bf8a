"""What a graph holds, and its size."""

import contextlib
import sys
import threading
from typing import Any, Generic, Self

from longtail.errors import OptionError
from longtail.graph.flash.graphs import ProgramGraph
from longtail.graph.live.transactions import GraphStore, GraphTransaction
from longtail.graph.live.versions import State as State
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.signatures import Frame
from longtail.tables.writing.destination import kind_of_frame


class _OfThread(threading.local):
    """What each thread has of a graph for itself."""

    def __init__(self) -> None:
        #: The transaction of each open `with` block, outermost first, and the task that entered it.
        self.blocks: dict[GraphTransaction, object] = {}


def current_task() -> object:
    """The asyncio task that is running, if any. Finding out does not import asyncio."""
    with contextlib.suppress(KeyError, AttributeError, RuntimeError):
        return sys.modules["asyncio"].current_task()
    return None


class GraphBase(Generic[Frame]):
    """The state that all of a graph's methods share."""

    def _hold(self, data: GraphSnapshot | State | GraphStore, like: Any) -> None:
        """Set up the fields. Results will be frames of the same library as `like`."""
        data = State(data) if isinstance(data, GraphSnapshot) else data
        self._store = GraphStore(data) if isinstance(data, State) else data
        self._like, self._thread = kind_of_frame(like), _OfThread()
        #: The files that it was read from, which no output may overwrite.
        self._paths: list[Any] = []
        #: The stamp of the save that it last read or wrote in each folder. See `saved_graph`.
        self._stamps: dict[str, str] = {}
        self._saving = threading.Lock()

    @property
    def _transaction(self) -> GraphTransaction | None:
        """The transaction of the innermost block that this thread is in."""
        if not (blocks := self._thread.blocks):
            return None
        transaction, task = next(reversed(blocks.items()))
        # Tasks share a thread. If another joined in, its writes could be undone after they return.
        if task is not None and task is not current_task():
            raise OptionError(
                "Another task is waiting inside a transaction on this graph. Move each `await` "
                "out of that block."
            )
        return transaction

    @property
    def _state(self) -> State:
        """The version that this thread sees."""
        transaction = self._transaction
        return transaction.state if transaction else self._store.latest

    @property
    def _stored(self) -> ProgramGraph:
        return self._state.stored

    def __getstate__(self) -> dict[str, Any]:
        return {"snapshot": self._state.snapshot, "like": self._like, "stamps": self._stamps}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._hold(state["snapshot"], state["like"])
        self._stamps = dict(state["stamps"])

    @classmethod
    def _of(cls, snapshot: GraphSnapshot | State, like: Any = None) -> Self:
        graph = cls.__new__(cls)
        graph._hold(snapshot, like)
        return graph

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        return f"<Graph of {self.vertex_count:,} vertices and {self.edge_count:,} {kind} edges>"

    @property
    def directed(self) -> bool:
        """Whether edges go one way."""
        return self._state.directed

    @property
    def weight(self) -> str | None:
        """The name of the column that gave the edges their weights, if they have any."""
        return self._state.weight

    @property
    def vertex_count(self) -> int:
        """The number of vertices."""
        return self._state.sizes[0]

    @property
    def edge_count(self) -> int:
        """The number of edges, counting parallel edges and self-loops."""
        return self._state.sizes[1]
