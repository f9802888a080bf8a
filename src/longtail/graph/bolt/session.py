"""One client's conversation: the states of Bolt, and the answer to each message."""

import hmac
import logging
import time
from collections.abc import Callable
from typing import Any

from longtail.errors import LongtailError
from longtail.graph.bolt import failures
from longtail.graph.bolt.channel import Channel
from longtail.graph.bolt.failures import Failure, Violation
from longtail.graph.bolt.interruption import Interruptible
from longtail.graph.bolt.packstream import pack_structure
from longtail.graph.bolt.requests import LOGON_BYTES, Map, option, read_request
from longtail.graph.bolt.settings import DATABASE
from longtail.graph.bolt.transactions import ClientTransaction, Database, Result

_SUCCESS, _FAILURE, _IGNORED = 0x70, 0x7F, pack_structure(0x7E)
_MOST_OPEN_RESULTS = 1000
#: A wrong password is answered this late, which slows guessing.
_SECONDS_TO_REFUSE = 0.25
_SECONDS_TO_CLOSE = 1.0
_ROUTE_SECONDS = 300
_log = logging.getLogger(__name__)


class Session:
    """Serves one client, in the thread that calls `serve`.

    Attributes:
        work: Its running query, for the server's watching thread.
    """

    def __init__(self, channel: Channel, database: Database, name: str) -> None:
        self.channel, self.work = channel, Interruptible(self._check)
        self._database, self._settings, self._name = database, database.settings, name
        self._minor, self._has_greeted, self.is_logged_on = 0, False, False
        self._logon_deadline = time.monotonic() + self._settings.logon_timeout
        self._transaction: ClientTransaction | None = None
        self._is_explicit = False
        #: The open results by their ids, and the id of the latest.
        self._results: dict[int, Result] = {}
        self._last_id = -1
        #: After a failure all is ignored until RESET. One between requests waits for the next.
        self._has_failed = False
        self._untold: Failure | None = None

    def serve(self) -> None:
        """Answer until the client leaves. Whatever it has not committed is rolled back."""
        try:
            self._minor = self.channel.open(self._logon_deadline)
            while True:
                self._answer(self._receive())
        except Violation as violation:
            self._fail(violation)
        except OSError:
            pass
        finally:
            self._roll_back()
            self.channel.close(time.monotonic() + _SECONDS_TO_CLOSE)

    def _deadline(self) -> float | None:
        """Until when to wait for the client."""
        if not self.is_logged_on:
            return self._logon_deadline
        return self._transaction.idle_deadline() if self._transaction else None

    def _receive(self) -> bytes:
        while True:
            try:
                return self.channel.receive(self._deadline())
            except TimeoutError:
                if self._transaction is None:
                    raise
                self._untold = self._transaction.idle_failure()
                self._roll_back()

    def _answer(self, message: bytes) -> None:
        try:
            memory = self._settings.engine.memory if self.is_logged_on else None
            name, fields = read_request(message, self._minor, memory=memory)
            if self._is_ignoring and name not in ("RESET", "GOODBYE"):
                self.channel.reply([_IGNORED])
                return
            if self._untold and name not in ("RESET", "GOODBYE", "ROLLBACK"):
                raise self._untold
            self._check_state(name)
            metadata = getattr(self, f"_{name.lower()}")(*fields)
            self.channel.reply([pack_structure(_SUCCESS, metadata or {})])
        except (Violation, ConnectionError):
            raise
        except Failure as failure:
            if not self.is_logged_on:
                raise Violation(str(failure)) from None
            self._fail(failure)
        except LongtailError as error:
            self._fail(failures.failure_of(error))
        except Exception:
            _log.exception("A request of %s has failed.", self._name)
            self._fail(Failure(failures.UNKNOWN, "The request has failed. See the server's log."))

    @property
    def _is_ignoring(self) -> bool:
        return self._has_failed or (self.is_logged_on and self.channel.inbox.resets > 0)

    def _check_state(self, name: str) -> None:
        if not self.is_logged_on:
            allowed: tuple[str, ...] = ("LOGON",) if self._has_greeted else ("HELLO",)
        elif self._is_explicit:
            allowed = ("RESET", "RUN", "PULL", "DISCARD", "ROLLBACK", "COMMIT")
        elif self._transaction:
            allowed = ("RESET", "PULL", "DISCARD")
        else:
            allowed = ("RESET", "RUN", "BEGIN", "ROUTE", "TELEMETRY", "LOGOFF")
            allowed += ("ROLLBACK",) * (self._untold is not None)
        if name not in allowed and name != "GOODBYE":
            raise Violation(f"{name} cannot come now. Expected: {', '.join(allowed)}.")

    def _fail(self, failure: Failure) -> None:
        self._roll_back()
        if self._is_ignoring and not isinstance(failure, Violation):
            self.channel.reply([_IGNORED])
        else:
            self.channel.reply([pack_structure(_FAILURE, failure.metadata(self._minor))])
        self._has_failed = True

    def _roll_back(self) -> None:
        if self._transaction:
            self._transaction.roll_back()
        self._transaction, self._is_explicit, self._results, self._last_id = None, False, {}, -1

    def _check(self) -> None:
        """Raise the reason to give up what the client has asked for, if there is one."""
        self.channel.look_ahead()
        if self._database.is_closing:
            raise Failure(failures.UNAVAILABLE, "The server is stopping.")
        if self.channel.is_gone or self.channel.inbox.resets or self.channel.inbox.is_leaving:
            raise Failure(failures.TERMINATED, "The client has ended the transaction.")
        if self._transaction:
            self._transaction.check_time()

    # The requests. Each gives the metadata of its SUCCESS.

    def _hello(self, extra: Map) -> Map:
        self._has_greeted = True
        if self._minor == 0:
            self._logon(extra)
        # Some drivers refuse a server whose name does not start like this.
        server = "Neo4j/5.26.0 compatible Longtail"
        return {"server": server, "connection_id": self._name, "hints": {}}

    def _logon(self, token: Map) -> None:
        if (password := self._settings.password) is not None:
            given = token.get("credentials") if token.get("scheme") == "basic" else None
            wanted = password.encode(errors="surrogateescape")
            if not (isinstance(given, str) and hmac.compare_digest(given.encode(), wanted)):
                time.sleep(_SECONDS_TO_REFUSE)
                raise Violation("The password is wrong or missing.", failures.UNAUTHORIZED)
        self.is_logged_on, self.channel.inbox.most_bytes = True, self._settings.most_message_bytes

    def _logoff(self) -> None:
        self.is_logged_on, self.channel.inbox.most_bytes = False, LOGON_BYTES
        self._logon_deadline = time.monotonic() + self._settings.logon_timeout

    def _goodbye(self) -> None:
        raise ConnectionError("The client has left.")

    def _reset(self) -> None:
        self._roll_back()
        self._has_failed, self._untold = False, None

    def _telemetry(self, api: int) -> None:
        if not 0 <= api <= 3:
            raise Failure(failures.INVALID, f"TELEMETRY names no API by {api}.")

    def _route(self, routing: Map, _: list[Any], extra: Map | None) -> Map:
        """This server has every role, at the address by which the client knows it."""
        self._check_target(extra or {})
        address = option(routing, "address", str) or self.channel.address
        servers = [{"addresses": [address], "role": role} for role in ("WRITE", "READ", "ROUTE")]
        name = (extra or {}).get("db") or DATABASE
        return {"rt": {"ttl": _ROUTE_SECONDS, "db": name, "servers": servers}}

    def _check_target(self, extra: Map) -> None:
        if option(extra, "imp_user", str):
            raise Failure(failures.FORBIDDEN, "This server has no users to impersonate.")
        if (name := option(extra, "db", str)) and name.lower() not in self._database.names:
            message = f"There is no database {name!r}. Name none, or {DATABASE!r}."
            raise Failure(failures.NO_DATABASE, message)

    def _start(self, extra: Map) -> ClientTransaction:
        # Bookmarks need no wait: there is one server, where a commit shows before it is answered.
        self._check_target(extra)
        milliseconds = option(extra, "tx_timeout", int) or 0
        return ClientTransaction(
            self._database,
            self.work,
            self._check,
            may_write=option(extra, "mode", str) != "r",
            timeout=milliseconds / 1000 if milliseconds > 0 else None,
        )

    def _begin(self, extra: Map) -> None:
        self._transaction, self._is_explicit = self._start(extra), True

    def _run(self, text: str, parameters: Map, extra: Map) -> Map:
        started = time.monotonic()
        transaction = self._transaction = self._transaction or self._start(extra)
        held = sum(each.records.size for each in self._results.values())
        if len(self._results) >= _MOST_OPEN_RESULTS or held > self._settings.engine.memory:
            message = "The transaction has too many unread results. Read or discard some first."
            raise Failure(failures.TOO_LARGE, message)
        self._last_id += 1
        result = self._results[self._last_id] = transaction.run(text, parameters)
        metadata = {"fields": result.records.titles, "t_first": _milliseconds_since(started)}
        return metadata | {"qid": self._last_id} if self._is_explicit else metadata

    def _pull(self, extra: Map) -> Map:
        return self._consume(extra, self._send)

    def _discard(self, extra: Map) -> Map:
        def skip(result: Result, count: int) -> None:
            result.records.left -= count

        return self._consume(extra, skip)

    def _consume(self, extra: Map, take: Callable[[Result, int], None]) -> Map:
        started, most, qid = time.monotonic(), option(extra, "n", int), option(extra, "qid", int)
        if most is None or (most < 1 and most != -1):
            raise Violation("The number of records, n, must be positive or -1.")
        qid = self._last_id if qid is None or qid == -1 else qid
        if (result := self._results.get(qid)) is None:
            raise Violation(f"No result with the id {qid} is open.")
        take(result, result.records.left if most == -1 else min(most, result.records.left))
        if result.records.left:
            return {"has_more": True}
        del self._results[qid]
        metadata = result.summary | {"db": DATABASE, "t_last": _milliseconds_since(started)}
        return metadata if self._is_explicit else metadata | self._commit()

    def _send(self, result: Result, count: int) -> None:
        assert self._transaction is not None
        while count:
            self.channel.reply(batch := self._transaction.next_batch(result, count))
            if count := count - len(batch):
                self.channel.flush(self._deadline())
                self._check()

    def _commit(self) -> Map:
        if self._results:
            raise Violation("COMMIT cannot come while a result is open.")
        assert self._transaction is not None
        self._transaction.check_time()
        bookmark = self._transaction.commit()
        self._roll_back()  # There is nothing left to undo, so this only clears the state.
        return {"bookmark": bookmark}

    def _rollback(self) -> None:
        self._reset()


def _milliseconds_since(start: float) -> int:
    return round(1000 * (time.monotonic() - start))
