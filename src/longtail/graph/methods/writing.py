"""Transactions, and adding edges in bulk."""

import contextlib
import logging
from collections.abc import Iterator
from types import TracebackType
from typing import Any, Self, Unpack

from longtail.errors import OptionError
from longtail.graph.live.reading import read_saved
from longtail.graph.methods.base import GraphBase, current_task
from longtail.graph.store.inputs.keywords import TableKeywords
from longtail.signatures import Frame, documented
from longtail.tables.files.paths import find_paths


class Writing(GraphBase[Frame]):
    """The ways to write that are no queries."""

    @contextlib.contextmanager
    def transaction(self, *, read_only: bool = False) -> Iterator[None]:
        """Make the queries in a `with` block one: all their writes count at its end, or none.

        Other threads see the graph as it was until then, and their writes wait. An exception that
        leaves the block undoes its writes. A block inside another is undone alone, and is committed
        with the outer one.

        Args:
            read_only: Hold one version for several reads, and keep no writer waiting.

        Returns:
            A context manager, for the thread that enters it.

        Example:
            >>> bank = lt.Graph()
            >>> _ = bank.cypher("CREATE ({id: 'ada', has: 50}), ({id: 'ben', has: 0})")
            >>> with bank.transaction():
            ...     _ = bank.cypher("MATCH (n {id: 'ada'}) SET n.has = n.has - 20")
            ...     _ = bank.cypher("MATCH (n {id: 'ben'}) SET n.has = n.has + 20")
            >>> bank.cypher("MATCH (n) RETURN n.has AS has ORDER BY has").to_pydict()
            {'has': [20, 30]}
        """
        blocks, outer = self._thread.blocks, self._transaction
        if outer and not read_only:
            if not outer.writes:
                raise OptionError("A transaction that writes cannot be inside a read-only one.")
            savepoint = outer.savepoint()
            try:
                yield
            except BaseException:
                outer.return_to(savepoint)
                raise
            return
        transaction = outer.reader() if outer else self._store.begin(writes=not read_only)
        try:
            blocks[transaction] = current_task()
            yield
            transaction.commit()
        finally:
            # A block in a generator may end out of turn, or in another thread.
            blocks.pop(transaction, None)
            transaction.rollback()

    @documented
    def add_edges(self, edges: Any, **options: Unpack[TableKeywords]) -> None:
        """Add a batch of edges, wholly or not at all. An id that is new becomes a vertex.

        Columns that have no role become the edges' properties, as in `Graph.read`.

        Args:
            edges: A data frame, an Arrow table, a list of pairs or files, with a row an edge.
                Or another graph.

        Example:
            >>> graph = lt.Graph.from_edges(["a"], ["b"], directed=True)
            >>> graph.add_edges({"from": ["b", "c"], "to": ["c", "a"], "amount": [5, 7]})
            >>> graph
            <Graph of 3 vertices and 3 directed edges>
        """
        from longtail.graph.query.access.appending import append
        from longtail.graph.store.inputs.directions import with_direction
        from longtail.graph.store.inputs.tables import from_tables

        if options.get("directed") not in (None, self.directed):
            raise OptionError(
                f"This graph is {'' if self.directed else 'un'}directed, and stays so."
            )
        options["directed"] = self.directed
        if isinstance(edges, GraphBase):
            if others := options.keys() - {"directed"}:
                raise OptionError(f"A graph is added whole. Leave out {min(others)}.")
            added = with_direction(edges._state.snapshot, self.directed, "The graph")
        else:
            saved = read_saved(edges, options)
            added = saved[0].snapshot if saved else from_tables(edges, **options)
        if added.vertex_properties:
            logging.getLogger("longtail").warning("add_edges leaves out the vertices' properties.")
        if len(added.ids):
            with self.transaction():
                transaction = self._transaction
                assert transaction
                is_typed = isinstance(edges, GraphBase) or not find_paths(edges)
                before = transaction.state.view
                view, changes = append(before, added, is_typed=is_typed)
                if view.schema:
                    from longtail.graph.query.procedures.constraints import check_new_edges

                    check_new_edges(before, view)
                transaction.advance(view, changes)

    def close(self) -> None:
        """Let go of a live graph's folder, so that another process may write to it.

        The graph can still be read. On a graph that is only in memory, this does nothing.

        Example:
            >>> graph = lt.Graph.open("closing")
            >>> graph.close()
        """
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()
