"""Listening for clients, and stopping cleanly. Each client has a thread, which runs its queries."""

import ipaddress
import itertools
import socket
import ssl
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from longtail.errors import InputError, OptionError
from longtail.graph.bolt.channel import Channel
from longtail.graph.bolt.requests import LOGON_BYTES
from longtail.graph.bolt.session import Session
from longtail.graph.bolt.settings import PASSWORD_VARIABLE, Settings
from longtail.graph.bolt.transactions import Database
from longtail.graph.graph import Graph

#: How often running queries are inspected, and the listener looks whether to stop.
_TICK_SECONDS = 0.05
#: A kernel that is compiling cannot be stopped, so a stop waits only this long for a client.
_SECONDS_TO_STOP = 10
#: A client whose machine has gone is noticed by TCP, after this much silence and some probes.
_KEEPALIVE_SECONDS = 60

Address = tuple[socket.AddressFamily, Any]


def address_for(host: str, port: int, *, has_password: bool) -> Address:
    """Where to listen. Any address that other machines can reach needs a password."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError) as error:
        raise OptionError(f"Cannot listen on {host!r}: {error}.") from None
    if not has_password and not is_loopback((family, address)):
        raise OptionError(
            f"Other machines can reach {host}, so clients need a password. "
            f"Put one in the environment variable {PASSWORD_VARIABLE}."
        )
    return family, address


def is_loopback(address: Address) -> bool:
    return ipaddress.ip_address(address[1][0]).is_loopback


def tls_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # Without a password, OpenSSL would ask for one at the terminal.
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise InputError(
            f"Cannot use the certificate {certificate}: {error.strerror}. It must be PEM, with "
            "its private key, not encrypted, in the same file or in --tls-key."
        ) from None
    return context


class Server:
    """Serves a graph from background threads, for as long as it is entered as a context.

    Args:
        name: What clients may call the database, besides the default name.
        address: From `address_for`.
    """

    def __init__(
        self,
        graph: Graph[Any],
        settings: Settings,
        *,
        name: str,
        address: Address,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._database, self._tls = Database(graph, settings, name), tls
        try:
            self._listener = socket.create_server(address[1], family=address[0], backlog=1024)
        except OSError as error:
            place = f"port {address[1][1]} of {address[1][0]}"
            raise OptionError(f"Cannot listen on {place}: {error.strerror}.") from None
        self.port: int = self._listener.getsockname()[1]
        #: In the order in which they came. Only the accepting thread changes it.
        self._clients: dict[Session, threading.Thread] = {}
        self._numbers, self._has_stopped = itertools.count(1), threading.Event()
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._watching = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._accepting.start()
        self._watching.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Stop the queries and roll back what is open. A commit under way ends first."""
        self._database.is_closing = True
        self._accepting.join()
        self._listener.close()
        for session in self._clients:
            session.channel.disconnect()
        for thread in self._clients.values():
            thread.join(_SECONDS_TO_STOP)
        self._has_stopped.set()
        self._watching.join()

    @property
    def has_slow_query(self) -> bool:
        return any(each.work.seconds > _TICK_SECONDS for each in list(self._clients))

    def _watch(self) -> None:
        while not self._has_stopped.wait(_TICK_SECONDS):
            for session in list(self._clients):
                session.work.inspect()

    def _accept(self) -> None:
        self._listener.settimeout(_TICK_SECONDS)
        while not self._database.is_closing:
            try:
                connection, _ = self._listener.accept()
            except TimeoutError:
                continue
            except OSError:  # There are no file descriptors left, or the client has gone again.
                self._has_stopped.wait(_TICK_SECONDS)
                continue
            # Once it has a TLS wrapper or a session, this socket no longer owns the connection.
            with connection, suppress(OSError, RuntimeError):
                if self._make_room():
                    self._welcome(connection)

    def _make_room(self) -> bool:
        """Whether another client fits. If need be, the oldest that has not logged on gives way."""
        self._clients = {
            each: thread for each, thread in self._clients.items() if thread.is_alive()
        }
        present = [each for each in self._clients if not each.channel.is_gone]
        if len(present) < self._database.settings.most_connections:
            return True
        if stranger := next((each for each in present if not each.is_logged_on), None):
            stranger.channel.disconnect()
        return stranger is not None

    def _welcome(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if hasattr(socket, "TCP_KEEPIDLE"):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _KEEPALIVE_SECONDS)
        if self._tls:
            own = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        else:
            own = connection.dup()  # type: ignore[assignment]
        name = f"bolt-{next(self._numbers)}"
        session = Session(Channel(own, LOGON_BYTES), self._database, name)
        thread = threading.Thread(target=session.serve, name=name, daemon=True)
        thread.start()
        self._clients[session] = thread
