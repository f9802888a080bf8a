"""Clients' transactions on the store, which has one writer at a time.

Drivers say that a transaction may write unless told otherwise. If each took the writer's turn, all
would queue. So one reads a fixed version, and takes the turn only with its first write. If another
has committed since it read, it fails with a code that drivers retry on. The retry is known by its
first query, and takes the turn at once, so it cannot be overtaken again.
"""

import itertools
import math
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from longtail.errors import OutputError
from longtail.graph.bolt import failures
from longtail.graph.bolt.failures import Failure
from longtail.graph.bolt.interruption import Interruptible, Value
from longtail.graph.bolt.records import Records
from longtail.graph.bolt.settings import DATABASE, Settings
from longtail.graph.bolt.summaries import summary_of
from longtail.graph.flash.running import RunOptions
from longtail.graph.graph import Graph
from longtail.graph.live.transactions import GraphTransaction
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.runner import BYTES_PER_CHARACTER, PreparedQuery
from longtail.graph.query.values.columns import Column

#: A wait for the writer's turn is in spells, between which the client may have given up.
_SPELL_SECONDS = 0.25
_MOST_OPENINGS = 10_000


class Database:
    """What all clients share.

    Attributes:
        openings: The hashes of the first queries of transactions that went on to write.
    """

    def __init__(self, graph: Graph[Any], settings: Settings, name: str) -> None:
        self.store, self.settings, self.names = graph._store, settings, {DATABASE, name.lower()}
        self.options = RunOptions(settings.engine)
        self.is_closing = False
        self.openings: set[int] = set()
        self.commits = itertools.count(1)


class Result(NamedTuple):
    """A query's rows, and the metadata that follows the last."""

    records: Records
    summary: dict[str, Any]


class ClientTransaction:
    """A transaction from its BEGIN, or a query that commits by itself.

    Args:
        work: Runs what the watching thread may have to stop.
        check: Raises a `Failure` if the client has given up, or the time is over.
        may_write: False if the client has asked for read access.
        timeout: The seconds that the client allows the whole transaction.
    """

    def __init__(
        self,
        database: Database,
        work: Interruptible,
        check: Callable[[], None],
        *,
        may_write: bool,
        timeout: float | None,
    ) -> None:
        self._database, self._settings = database, database.settings
        self._work, self._check, self._may_write = work, check, may_write
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._query_deadline = math.inf
        self._open: GraphTransaction | None = None
        self._opening: int | None = None
        self._has_turn = self._has_written = False

    def run(self, text: str, parameters: Mapping[str, Any]) -> Result:
        self.check_time()
        if len(text) > (most := self._settings.engine.memory // BYTES_PER_CHARACTER):
            message = f"The memory budget allows a query of {most:,} characters."
            raise Failure(failures.TOO_LARGE, f"{message} Send its values as parameters.")
        folder = self._settings.import_folder or False
        query = self._limited(
            lambda: PreparedQuery("cypher", text, parameters, import_folder=folder)
        )
        if query.writes and not self._settings.writes:
            raise Failure(failures.FORBIDDEN, "This server only reads. Start it with --write.")
        if query.writes and not self._may_write:
            raise Failure(failures.ACCESS_MODE, "This transaction was begun only for reading.")
        transaction = self._transaction_for(text, writes=query.writes)
        before = transaction.state.view

        def finish(columns: Mapping[str, Column], context: QueryContext) -> Result:
            records = Records(columns, context.graph.view, memory=self._settings.engine.memory)
            return Result(records, summary_of(query, before, context.graph))

        return self._limited(lambda: transaction.run(query, self._database.options, finish))

    def next_batch(self, result: Result, most: int) -> list[bytes]:
        """Pack some rows. One huge row can take long, so that has a query's limit of time too."""
        return self._limited(lambda: result.records.next_batch(most))

    def _limited(self, work: Callable[[], Value]) -> Value:
        self._query_deadline = time.monotonic() + self._settings.timeout
        try:
            return self._work.run(work)
        finally:
            self._query_deadline = math.inf

    def _transaction_for(self, text: str, *, writes: bool) -> GraphTransaction:
        """The store's transaction in which the next query is to run."""
        openings, earlier = self._database.openings, self._open
        self._has_written |= writes
        if earlier is None:
            self._opening = hash(text)
            writes |= self._may_write and self._opening in openings
        if writes and not self._has_turn:
            self._open, self._has_turn = self._take_turn(), True
        if self._open is None:
            self._open = self._database.store.begin(writes=False)
        if earlier is not None and earlier is not self._open:
            is_current = earlier.state is self._open.state
            earlier.rollback()
            if not is_current:
                if len(openings) >= _MOST_OPENINGS:
                    openings.clear()
                openings.add(self._opening or 0)
                message = "Another transaction has committed since this one read. Try it again."
                raise Failure(failures.OUTDATED, message)
        return self._open

    def _take_turn(self) -> GraphTransaction:
        deadline = time.monotonic() + self._settings.timeout
        while True:
            started = time.monotonic()
            try:
                return self._database.store.begin(writes=True, timeout=_SPELL_SECONDS)
            except OutputError:
                if time.monotonic() - started < _SPELL_SECONDS / 2:  # It was no timeout.
                    raise
                self._check()
            if time.monotonic() > deadline:
                message = f"Other transactions have been writing for {self._settings.timeout:g} s."
                raise Failure(failures.BUSY, f"{message} Try again.")

    def check_time(self) -> None:
        """Raise a `Failure` if the transaction, or its running query, is over its time."""
        if (now := time.monotonic()) >= self._deadline:
            raise Failure(failures.TIMED_OUT_AS_ASKED, "The transaction has passed its timeout.")
        if now >= self._query_deadline:
            message = f"The query has run for the {self._settings.timeout:g} s of --timeout."
            raise Failure(failures.TIMED_OUT, message)

    def idle_deadline(self) -> float | None:
        """Until when to wait for the client, if the wait starts now."""
        idle = time.monotonic() + self._settings.idle_timeout if self._has_turn else math.inf
        deadline = min(idle, self._deadline)
        # A socket's timeout cannot be as long as a client's may.
        return deadline if deadline < time.monotonic() + 1e9 else None

    def idle_failure(self) -> Failure:
        """What to tell the client after that deadline has passed."""
        try:
            self.check_time()
        except Failure as failure:
            return failure
        return Failure(
            failures.TIMED_OUT,
            "The transaction was rolled back: it kept other writers waiting while it was idle for "
            f"the {self._settings.idle_timeout:g} s of --idle-timeout.",
        )

    def commit(self) -> str:
        """Commit, and return a bookmark."""
        if self._open is not None:
            self._open.commit()
        if self._has_turn and not self._has_written:
            self._database.openings.discard(self._opening or 0)
        return f"longtail:{next(self._database.commits)}"

    def roll_back(self) -> None:
        """Undo what has not been committed, and give up the turn."""
        if self._open is not None:
            self._open.rollback()
