"""Cypher's types as values, for `IS :: TYPE`, `valueType`, signatures and constraints."""

from types import NoneType
from typing import Any

from longtail.graph.query.evaluate.registry import ANYTHING, Kinds, function
from longtail.graph.query.values.objects import Edge, Path, Unique, Vertex, kind_of
from longtail.graph.query.values.temporal import types

#: A union. Each alternative is `[name, whether it has null, the items' type or None]`, as in JSON.
ValueType = list[Any]

#: In the order in which a union lists them.
_NAMES: dict[type, str] = {
    NoneType: "NULL",
    bool: "BOOLEAN",
    str: "STRING",
    int: "INTEGER",
    float: "FLOAT",
    types.Date: "DATE",
    types.LocalTime: "LOCAL TIME",
    types.Time: "ZONED TIME",
    types.LocalDateTime: "LOCAL DATETIME",
    types.DateTime: "ZONED DATETIME",
    types.Duration: "DURATION",
    Vertex: "NODE",
    Edge: "RELATIONSHIP",
    dict: "MAP",
    list: "LIST",
    Unique: "LIST",
    Path: "PATH",
}
_ORDER = list(_NAMES.values())
#: The name of each type, by each of its spellings.
SYNONYMS = {
    **{name: name for name in (*_ORDER, "ANY", "NOTHING", "POINT", "PROPERTY VALUE")},
    **{"BOOL": "BOOLEAN", "VARCHAR": "STRING", "INT": "INTEGER", "SIGNED INTEGER": "INTEGER"},
    **{"TIME WITHOUT TIME ZONE": "LOCAL TIME", "TIME WITH TIME ZONE": "ZONED TIME"},
    **{"TIMESTAMP WITHOUT TIME ZONE": "LOCAL DATETIME"},
    **{"TIMESTAMP WITH TIME ZONE": "ZONED DATETIME"},
    **dict.fromkeys(["VERTEX", "ANY NODE", "ANY VERTEX"], "NODE"),
    **dict.fromkeys(["EDGE", "ANY RELATIONSHIP", "ANY EDGE"], "RELATIONSHIP"),
    **{"ANY MAP": "MAP", "ANY VALUE": "ANY", "ANY PROPERTY VALUE": "PROPERTY VALUE"},
}
_UNSTORABLE = ("NODE", "RELATIONSHIP", "MAP", "PATH", "LIST")


def name_of(value: Any) -> str:
    return _NAMES.get(kind_of(value), "ANY")


@function()
def is_typed(value: object, wanted: list[Any]) -> bool:
    """Whether a value is of a `ValueType`."""
    if value is None:
        return any(is_nullable for _, is_nullable, _ in wanted)
    own, parts = name_of(value), value if isinstance(value, list) else [value]
    for name, _, items in wanted:
        if name == "PROPERTY VALUE":
            if all(each is not None and name_of(each) not in _UNSTORABLE for each in parts):
                return True
        elif name in ("ANY", own) and (not items or all(is_typed(e, items) for e in parts)):
            return True
    return False


@function("cypher.valuetype")
def _value_type(value: object) -> str:
    return type_text(_narrowest([value]))


def _narrowest(values: list[Any]) -> ValueType:
    """The narrowest type that has all these values."""
    known = [each for each in values if each is not None]
    names = sorted({*map(name_of, known)}, key=[*_ORDER, "ANY"].index)
    items = [item for each in known if isinstance(each, list) for item in each]
    has_null = len(known) < len(values)
    found = [[name, has_null, _narrowest(items) if name == "LIST" else None] for name in names]
    return found or [["NULL" if values else "NOTHING", True, None]]


def type_text(value_type: ValueType) -> str:
    """A type as Cypher writes it."""
    return " | ".join(
        f"{name}{f'<{type_text(items)}>' if items else ''}"
        + " NOT NULL" * (not is_nullable and name != "NOTHING")
        for name, is_nullable, items in value_type
    )


def kinds_text(kinds: Kinds) -> str:
    """A function's or a procedure's types, as Cypher writes them."""
    names = dict.fromkeys(name for kind, name in _NAMES.items() if kind in kinds - {NoneType})
    return "ANY" if kinds >= ANYTHING - {NoneType} or not names else " | ".join(names)
