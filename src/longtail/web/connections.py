"""Closing the connections of clients that never finish a request, or never read its answer.

Uvicorn only closes one that is idle after an answer, and takes headers of any size.
"""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

#: A client has this long to send a request, from connecting or from the answer to its last one.
SECONDS_TO_SEND = 10
#: Bytes in a request: its URL, its headers and any body.
LARGEST_REQUEST = 128 << 10


class BoundedConnection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._received = self._unsent = 0
        self._last_progress = self.loop.time()
        # One timer for the connection costs less than one for each request.
        self._timer = self.loop.call_later(SECONDS_TO_SEND, self._check_progress)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._received += len(data)
        super().data_received(data)
        if self._received > LARGEST_REQUEST and not self.transport.is_closing():
            self.send_400_response(f"A request may have at most {LARGEST_REQUEST:,} bytes.")

    def on_message_complete(self) -> None:
        self._received = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._last_progress = self.loop.time()
        super().on_response_complete()

    def _check_progress(self) -> None:
        """Close the connection if the client has kept it waiting for too long."""
        now, unsent = self.loop.time(), self.transport.get_write_buffer_size()
        is_reading = 0 < unsent != self._unsent
        is_being_answered = self.cycle and not self.cycle.response_complete and not unsent
        if is_reading or is_being_answered:
            self._last_progress, self._unsent = now, unsent
        if (left := self._last_progress + SECONDS_TO_SEND - now) > 0:
            self._timer = self.loop.call_later(left, self._check_progress)
        else:
            self.transport.abort()
