"""The functions that test a value's type, and that convert it to another."""

import math
import re
from decimal import Decimal
from types import NoneType
from typing import Any
from uuid import UUID

import numpy as np

from longtail.graph.query.gremlin.functions.containers import Bag, Subgraph, Tree, gremlin
from longtail.graph.query.gremlin.functions.dates import DATES, milliseconds
from longtail.graph.query.values.objects import (
    Edge,
    Entry,
    EvaluationError,
    Path,
    Unique,
    Vertex,
    check_int64,
    describe,
    is_number,
    kind_of,
)
from longtail.graph.query.values.temporal.types import Duration

INTEGER_BITS = {"BYTE": 8, "SHORT": 16, "INT": 32, "LONG": 64, "BIGINT": 64}
FLOATS = ("FLOAT", "DOUBLE", "BIGDECIMAL")
#: The Python types of each `GType`. A value has one of the last row only by its suffix or its cast.
TYPES: dict[str, tuple[type, ...]] = {
    **{"NULL": (NoneType,), "BOOLEAN": (bool,), "NUMBER": (int, float), "STRING": (str,)},
    **{"INT": (int,), "LONG": (int,), "DOUBLE": (float,), "UUID": (UUID,), "BINARY": (bytes,)},
    **{"DATETIME": DATES, "DURATION": (Duration,), "LIST": (list,), "SET": (Unique, Bag)},
    **{"MAP": (dict,), "PATH": (Path,), "TREE": (Tree,), "GRAPH": (Subgraph,)},
    **{"VERTEX": (Vertex,), "EDGE": (Edge,), "PROPERTY": (Entry,), "VPROPERTY": (Entry,)},
    **dict.fromkeys(["BYTE", "SHORT", "BIGINT", "FLOAT", "BIGDECIMAL", "CHAR"], ()),
}


@gremlin("typeOf")
def _is_a(value: object, name: str) -> bool:
    """Whether a value is of a type. Every integer is a `LONG`, and also an `INT` if it fits."""
    if isinstance(value, Entry):
        return name == {Vertex: "VPROPERTY", Edge: "PROPERTY"}.get(type(value.owner))
    kind = type(value) if isinstance(value, Bag | Subgraph | Tree) else kind_of(value)
    return kind in TYPES[name] and (name != "INT" or _fits(value, name))


@gremlin("stored_typeOf")
def _is_stored_as(value: object, name: str) -> bool:
    """Refuse to say that a property is no `FLOAT` or `CHAR`, where it may have been one."""
    if isinstance(value, float) if name == "FLOAT" else isinstance(value, str) and len(value) == 1:
        raise EvaluationError(
            f"typeOf({name}) of a property is not supported: it is kept as {describe(value)}."
        )
    return False


def _fits(number: Any, width: str) -> bool:
    limit = 2 ** (INTEGER_BITS[width] - 1)
    return math.isfinite(number) and bool(-limit <= int(number) < limit)


@gremlin("asBool")
def _as_bool(value: object) -> bool:
    if isinstance(value, int | float):
        return value == value and value != 0
    if isinstance(value, str) and value.strip().lower() in ("true", "false"):
        return value.strip().lower() == "true"
    raise EvaluationError(f"asBool() cannot read {describe(value)} as a boolean.")


@gremlin("asNumber")
def _as_number(given: Any, width: str | None) -> int | float:
    value = _parse_number(given) if isinstance(given, str) else given
    value = milliseconds(value) if isinstance(value, DATES) else value
    if not is_number(value):
        raise EvaluationError(f"asNumber() cannot read {describe(value)} as a number.")
    if width in INTEGER_BITS:
        if not _fits(value, width):
            beyond = " One beyond 64 bits is not supported." * (width == "BIGINT")
            raise EvaluationError(f"{value} does not fit in a {width}.{beyond}")
        return int(value)
    if width == "FLOAT" and float(np.finfo(np.float32).max) < abs(value) < math.inf:
        raise EvaluationError(f"{value} does not fit in a FLOAT.")
    if width == "BIGDECIMAL":
        exact = value if isinstance(value, int) else Decimal(str(given))
        if not math.isfinite(value) or exact != float(value):
            raise EvaluationError(
                f"a BigDecimal that no float equals, as {value}, is not supported."
            )
    return float(value) if width else value


def _parse_number(text: str) -> int | float:
    try:
        is_whole = re.fullmatch(r"\s*[-+]?(\d+|0[xX][\da-fA-F]+)\s*", text)
        return (
            check_int64(int(text, 16 if "x" in text.lower() else 10)) if is_whole else float(text)
        )
    except ValueError:
        raise EvaluationError(f"asNumber() cannot read {text[:50]!r} as a number.") from None
