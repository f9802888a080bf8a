"""A client's socket as a stream of messages: the handshake, and the chunks that frame each message.

A chunk is two bytes of size and then that many bytes. An empty chunk ends a message, or between
messages only keeps the connection alive.
"""

import socket
import ssl
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from longtail.engine.memory import format_size
from longtail.graph.bolt.failures import Violation
from longtail.graph.bolt.packstream import pack_structure

_MAGIC = b"\x60\x60\xb0\x17"
#: The minor versions of Bolt 5, best first. There is no 5.5.
_MINOR_VERSIONS = (8, 7, 6, 4, 3, 2, 1, 0)
_RESET = pack_structure(0x0F)
_GOODBYE = pack_structure(0x02)
_MOST_CHUNK, _END = 0xFFFF, b"\0\0"
_BLOCK = 1 << 16
#: Replies get at least this long, so that a client can be told that its time is over.
_SECONDS_TO_SEND = 1.0
#: What a waiting message costs beyond its bytes, so that tiny ones count towards the limit.
_OVERHEAD = 64


def negotiate(proposals: bytes) -> int | None:
    """The minor version to speak. A proposal is (0, how many earlier minors too, minor, major)."""
    for at in range(0, len(proposals), 4):
        _, earlier, minor, major = proposals[at : at + 4]
        shared = [each for each in _MINOR_VERSIONS if minor - earlier <= each <= minor]
        if major == 5 and shared:
            return shared[0]
    return None


def framed(message: bytes) -> bytes:
    if len(message) <= _MOST_CHUNK:
        return len(message).to_bytes(2) + message + _END
    chunks = (message[at : at + _MOST_CHUNK] for at in range(0, len(message), _MOST_CHUNK))
    return b"".join(len(each).to_bytes(2) + each for each in chunks) + _END


class Inbox:
    """Puts messages together from bytes as they arrive.

    Attributes:
        most_bytes: The limit on a message's size.
        resets: How many of the waiting messages are RESET, which overtakes those before it.
        is_leaving: Whether GOODBYE has arrived.
    """

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes, self.resets, self.is_leaving = most_bytes, 0, False
        self._unread, self._message = b"", bytearray()
        self._waiting: deque[bytes] = deque()
        self._waiting_bytes = 0

    @property
    def is_full(self) -> bool:
        return max(self._waiting_bytes, len(self._message)) > self.most_bytes

    def feed(self, data: bytes) -> None:
        data, at = self._unread + data, 0
        while (stop := at + 2 + int.from_bytes(data[at : at + 2])) <= len(data):
            if stop > at + 2:
                self._message += data[at + 2 : stop]
            elif self._message:
                self._waiting.append(message := bytes(self._message))
                self._waiting_bytes += len(message) + _OVERHEAD
                self.resets += message == _RESET
                self.is_leaving |= message == _GOODBYE
                self._message.clear()
            at = stop
        self._unread = data[at:]

    def pop(self) -> bytes | None:
        """The next whole message, if there is one. One over the limit is refused before its end."""
        if len(self._waiting[0] if self._waiting else self._message) > self.most_bytes:
            raise Violation(f"A message is over the limit of {format_size(self.most_bytes)}.")
        if not self._waiting:
            return None
        message = self._waiting.popleft()
        self._waiting_bytes -= len(message) + _OVERHEAD
        self.resets -= message == _RESET
        return message


class Channel:
    """One client's connection. Any `OSError` from it means that the client is gone.

    A deadline is by `time.monotonic`, and passing it raises `TimeoutError`.
    """

    def __init__(self, connection: socket.socket, most_bytes: int) -> None:
        self.inbox, self.is_gone = Inbox(most_bytes), False
        self._socket = connection
        self._replies = bytearray()

    @property
    def address(self) -> str:
        """The address at which the client has reached the server."""
        host, port, *_ = self._socket.getsockname()
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    def open(self, deadline: float) -> int:
        """Shake hands, and return the minor version."""
        if isinstance(self._socket, ssl.SSLSocket):
            self._wait_until(deadline)
            self._socket.do_handshake()
        data = b""
        while len(data) < 20:
            data += self._read(deadline)
            if not _MAGIC.startswith(data[:4]):
                raise ConnectionError("The client does not speak Bolt.")
        minor = negotiate(data[4:20])
        self._socket.sendall(bytes(4) if minor is None else bytes((0, 0, minor, 5)))
        if minor is None:
            raise ConnectionError("The client does not speak Bolt 5.")
        self.inbox.feed(data[20:])
        return minor

    def receive(self, deadline: float | None) -> bytes:
        """The next message. Small replies are sent only before a wait, to share a packet."""
        if len(self._replies) > _BLOCK:
            self.flush(deadline)
        while (message := self.inbox.pop()) is None:
            self.flush(deadline)
            self.inbox.feed(self._read(deadline))
        return message

    def look_ahead(self) -> None:
        """Take in what has arrived, without waiting, to see a RESET or that the client has gone."""
        try:
            self._socket.settimeout(0)
            if not self.inbox.is_full:
                self.inbox.feed(data := self._socket.recv(_BLOCK))
                self.is_gone |= not data
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            pass
        except OSError:
            self.is_gone = True

    def reply(self, messages: Iterable[bytes]) -> None:
        self._replies += b"".join(map(framed, messages))

    def flush(self, deadline: float | None) -> None:
        """Send the replies. A timeout here may cut a message short, so it ends the connection."""
        if self._replies:
            data, self._replies = self._replies, bytearray()
            try:
                self._wait_until(deadline and max(deadline, time.monotonic() + _SECONDS_TO_SEND))
                self._socket.sendall(data)
            except TimeoutError:
                raise ConnectionError("The client has stopped reading.") from None

    def disconnect(self) -> None:
        """Wake the client's thread from any wait on the socket. Any thread may call this."""
        self.is_gone = True
        with suppress(OSError):
            # That of an `SSLSocket` would also drop its TLS state, which the thread is using.
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self, deadline: float) -> None:
        """Send the last replies, and close.

        Closing with unread input would reset the connection, which may lose the client the reason.
        """
        with suppress(OSError), self._socket:
            self.flush(deadline)
            self._socket.shutdown(socket.SHUT_WR)
            while True:
                self._read(deadline)

    def _read(self, deadline: float | None) -> bytes:
        self._wait_until(deadline)
        if not (data := self._socket.recv(_BLOCK)):
            raise ConnectionError("The client has closed the connection.")
        return data

    def _wait_until(self, deadline: float | None) -> None:
        seconds = None if deadline is None else deadline - time.monotonic()
        if seconds is not None and seconds <= 0:
            raise TimeoutError
        if seconds != self._socket.gettimeout():
            self._socket.settimeout(seconds)
