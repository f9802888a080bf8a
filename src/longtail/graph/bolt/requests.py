"""The messages that a client may send, and the limits on them."""

from typing import Any, NamedTuple

from longtail.graph.bolt import structures
from longtail.graph.bolt.failures import Violation
from longtail.graph.bolt.packstream import MessageReader
from longtail.graph.query.values.columns import BOXED

Map = dict[str, Any]
#: The limits on a message before its client has logged on, and on nesting after.
LOGON_BYTES, _LOGON_DEPTH, _MOST_DEPTH = 64_000, 8, 64


class _Request(NamedTuple):
    name: str
    fields: tuple[Any, ...] = ()
    #: The minor version that brought it.
    since: int = 0


_REQUESTS = {
    0x01: _Request("HELLO", (dict,)),
    0x02: _Request("GOODBYE"),
    0x0F: _Request("RESET"),
    0x10: _Request("RUN", (str, dict, dict)),
    0x11: _Request("BEGIN", (dict,)),
    0x12: _Request("COMMIT"),
    0x13: _Request("ROLLBACK"),
    0x2F: _Request("DISCARD", (dict,)),
    0x3F: _Request("PULL", (dict,)),
    0x54: _Request("TELEMETRY", (int,), since=4),
    0x66: _Request("ROUTE", (dict, list, dict | None)),
    0x6A: _Request("LOGON", (dict,), since=1),
    0x6B: _Request("LOGOFF", since=1),
}


def option(extra: Map, name: str, kind: type) -> Any:
    """An entry of a request's map, or None."""
    if (value := extra.get(name)) is not None and type(value) is not kind:
        raise Violation(f"The entry {name!r} has the wrong type.")
    return value


def read_request(
    message: bytes, minor_version: int, *, memory: int | None
) -> tuple[str, list[Any]]:
    """A request's name, and its fields, which have the right types.

    `memory` is the budget for its values, or None if the client has not logged on.
    """
    depth, values = (
        (_LOGON_DEPTH, LOGON_BYTES) if memory is None else (_MOST_DEPTH, memory // BOXED)
    )
    reader = MessageReader(message, structures.build, most_depth=depth, most_values=values)
    tag, fields = reader.read()
    if (request := _REQUESTS.get(tag)) is None or request.since > minor_version:
        raise Violation(f"Bolt 5.{minor_version} has no request 0x{tag:02X}.")
    if len(fields) != len(request.fields) or not all(map(isinstance, fields, request.fields)):
        raise Violation(f"{request.name} has the wrong fields.")
    return request.name, fields
