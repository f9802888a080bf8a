"""Transactions: one writer at a time makes a graph's next version, and readers keep theirs."""

import os
import threading
import time
from typing import TYPE_CHECKING, TypeVar

from longtail.errors import InputError, OptionError, OutputError
from longtail.graph.flash.running import RunOptions
from longtail.graph.live.versions import State

if TYPE_CHECKING:
    from longtail.graph.live.folder import LiveFolder
    from longtail.graph.query.access.changes import Change
    from longtail.graph.query.access.view import GraphView
    from longtail.graph.query.runner import Finish, PreparedQuery

Outcome = TypeVar("Outcome")
_BY_PARENT = "by the process that this one was forked from"


class GraphStore:
    """A graph's latest version, and if it is live, its open folder. Any thread may use it."""

    def __init__(self, state: State, folder: "LiveFolder | None" = None) -> None:
        self._state, self.folder = state, folder
        #: Held for all of a writing transaction, or while a reading process catches up.
        self._lock = threading.Lock()
        #: The thread that began the writing transaction, if there is one.
        self._writer: threading.Thread | None = None
        self._is_follower = folder is not None and not folder.is_writer
        #: Whether a commit was cut short, so that only the journal knows if it took effect.
        self._is_in_doubt = False
        self._is_closed, self._process = False, os.getpid()

    @property
    def latest(self) -> State:
        """The version of the last commit, which for a follower is another process's."""
        if self._is_follower and self.folder and not self._is_closed:
            if self._process != os.getpid():  # SQLite's connections do not survive a fork.
                raise InputError(
                    f"{self.folder.path} was opened {_BY_PARENT}. Open it again to follow it."
                )
            with self._lock:
                if not self._is_closed:
                    self._state = self.folder.catch_up()
        return self._state

    def begin(self, *, writes: bool, timeout: float | None = None) -> "GraphTransaction":
        """Start a transaction. One that `writes` waits for the one before, or `timeout` seconds."""
        if not writes:
            return GraphTransaction(self.latest, None)
        if self.folder and (self._is_follower or self._process != os.getpid()):
            whose = "read-only" if self._is_follower else _BY_PARENT
            raise OutputError(f"{self.folder.path} was opened {whose}. Open it again to write.")
        if timeout is None:
            self._check_not_writing()
        if not self._lock.acquire(timeout=-1 if timeout is None else timeout):
            raise OutputError(f"Another transaction has been writing for over {timeout:g} seconds.")
        try:
            self._writer = threading.current_thread()
            if self.folder and self._is_closed:
                raise OutputError(f"{self.folder.path} has been closed. Open it again to write.")
            self._settle()
            return GraphTransaction(self._state, self)
        except BaseException:
            self.release()
            raise

    def _check_not_writing(self) -> None:
        """Refuse to wait for this thread's own transaction, which would never end."""
        if self._writer is threading.current_thread():
            raise OptionError(
                "This cannot be done inside a transaction that writes. End that first."
            )

    def _settle(self) -> None:
        if self.folder and self._is_in_doubt:
            self._state, self._is_in_doubt = self.folder.catch_up(), False

    def publish(self, changes: list["Change"], state: State) -> None:
        """Make `state` the latest version, on disk first. Only the writing transaction may."""
        if self.folder is None:
            self._state = state
            return
        self._is_in_doubt = True
        try:
            if changes:
                self.folder.commit(changes, state)
            else:
                self.folder.checkpoint(state)
            self._state, self._is_in_doubt = self.folder.state, False
        finally:
            self._settle()

    def release(self) -> None:
        """Let the next writer begin."""
        self._writer = None
        self._lock.release()

    def checkpoint(self) -> None:
        """Write a live graph's checkpoint now."""
        transaction = self.begin(writes=True)
        try:
            self.publish([], transaction.state)
        finally:
            transaction.rollback()

    def close(self) -> None:
        """Let go of a live graph's folder, once no transaction is writing."""
        if self.folder and self._process == os.getpid():
            self._check_not_writing()
            with self._lock:
                self._is_closed = True
                self.folder.close()


class GraphTransaction:
    """Queries that see one version and their own writes. It belongs to no thread.

    Attributes:
        state: The graph as it sees it.
        writes: Whether it may write.
    """

    def __init__(self, state: State, store: GraphStore | None) -> None:
        self.state, self.writes, self._store = state, store is not None, store
        self._changes: list[Change] = []
        self._started, self._has_ended = time.time_ns(), False

    def run(
        self, query: "PreparedQuery", options: RunOptions, finish: "Finish[Outcome]"
    ) -> Outcome:
        """Run a query, and return what `finish` makes of its columns. A failure changes nothing."""
        self.check(writes=query.writes)
        result, graph = query.run(self.state.view, options, finish, started=self._started)
        if graph.has_changed:
            self.check(writes=True)
            self.advance(graph.view, graph.changes)  # type: ignore[arg-type]
        return result

    def check(self, *, writes: bool) -> None:
        """Refuse to go on after the end, or to write in a transaction that only reads."""
        if self._has_ended:
            raise OptionError("This transaction has ended.")
        if writes and not self.writes:
            raise OptionError("This query writes, but its transaction is read-only.")

    def advance(self, view: "GraphView", changes: list["Change"]) -> None:
        """Take the view that some changes have made of the current one."""
        # One statement with no call in it, which Ctrl-C cannot split.
        self.state, self._changes[len(self._changes) :] = State(None, view), changes

    def reader(self) -> "GraphTransaction":
        """A read-only transaction that holds what this one sees now."""
        return GraphTransaction(self.state, None)

    def savepoint(self) -> tuple[State, int]:
        """The point that `return_to` goes back to."""
        return self.state, len(self._changes)

    def return_to(self, savepoint: tuple[State, int]) -> None:
        self.state, self._changes = savepoint[0], self._changes[: savepoint[1]]

    def commit(self) -> None:
        """Make its writes the latest version, and end it. If that fails, they are rolled back."""
        self.check(writes=False)
        try:
            if self._store and self._changes:
                if self.state.view.is_worth_compacting:
                    self._compact()
                self._store.publish(self._changes, self.state)
        finally:
            self.rollback()

    def _compact(self) -> None:
        from longtail.graph.query.access.changes import Compaction
        from longtail.graph.query.access.compaction import compacted

        self.advance(compacted(self.state.view), [Compaction()])

    def rollback(self) -> None:
        """End it, and drop any writes that are not committed."""
        store, self._store, self._has_ended = self._store, None, True
        if store:
            store.release()

    # A transaction that is lost, as to Ctrl-C, must not keep all writers waiting.
    __del__ = rollback
