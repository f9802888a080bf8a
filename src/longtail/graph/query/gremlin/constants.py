"""The constants that Gremlin writes with a suffix, as `1L`, or as a call, as `UUID('…')`."""

import base64
import re
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from longtail.graph.diagnostics import Diagnostic, Syntax
from longtail.graph.query import literals
from longtail.graph.query.evaluate.temporal.parsing import parse_instant
from longtail.graph.query.values.objects import EvaluationError
from longtail.graph.query.values.temporal.calendar import SECOND
from longtail.graph.query.values.temporal.types import DateTime, Duration

CONSTRUCTORS = ("datetime", "DateTime", "Duration", "UUID", "Binary")
_WIDTHS = {"b": "BYTE", "s": "SHORT", "i": "INT", "l": "LONG", "n": "BIGINT"}
_WIDTHS |= {"f": "FLOAT", "d": "DOUBLE", "m": "BIGDECIMAL"}


@dataclass(frozen=True)
class Suffixed:
    """A number or a character with the name of its `GType`, which only `typeOf` can tell."""

    value: int | float | str
    width: str


@dataclass(frozen=True)
class Generated:
    """A constant that is another in each run: the present time, or a random UUID."""

    make: Callable[[], Any]


def number(token: Syntax) -> int | float | Suffixed:
    """Read a number as a 64-bit integer or float, whatever width its suffix asks for."""
    if token.endswith(("Infinity", "NaN")):
        return float(token)
    text, suffix = re.fullmatch(r"([-+]?0x[\da-f_]+|.*?)([bsilnfdm]?)", token.lower()).groups()  # type: ignore[union-attr]
    value = literals.number_of(token, text := text.replace("_", ""))
    if suffix == "m" and float(value) != (value if isinstance(value, int) else Decimal(text)):
        raise Diagnostic(token, "a BigDecimal that no float equals is not supported.")
    value = float(value) if suffix in ("f", "d", "m") else value
    return Suffixed(value, _WIDTHS[suffix]) if suffix else value


def text(token: Syntax) -> str | Suffixed:
    """Read a text, or a character such as `'a'c`, which is a text of one."""
    if not token.endswith("c"):
        return literals.text_of(token)
    if len(letter := literals.text_of(token.update(value=token[:-1]))) != 1:
        raise Diagnostic(token, "a character must be one letter.")
    return Suffixed(letter, "CHAR")


def construct(name: Syntax, arguments: list[Any]) -> Any:
    """Return the value of a call of one of the `CONSTRUCTORS`."""
    try:
        match name.lower(), *(getattr(each, "value", each) for each in arguments):
            case ("datetime",):
                return Generated(lambda: DateTime(time.time_ns()))
            case "datetime", str(written):
                return parse_instant(DateTime, written)
            case ("uuid",):
                return Generated(uuid.uuid4)
            case "uuid", str(written):
                return uuid.UUID(written)
            case "binary", str(written):
                return base64.b64decode(written, validate=True)
            case "duration", int(seconds), int(nanos), *sign if sign in ([], [True], [False]):
                if seconds < 0 or not 0 <= nanos < SECOND:
                    raise ValueError("its parts are out of range. A last false makes it negative.")
                return Duration(nanos=(seconds * SECOND + nanos) * (-1 if sign == [False] else 1))
    except (EvaluationError, ValueError) as error:
        raise Diagnostic(name, f"{name}() cannot be read: {str(error).rstrip('.')}.") from None
    raise Diagnostic(name, f"{name}() with these arguments is not supported.")
