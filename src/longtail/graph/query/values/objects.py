"""A query's single values as Python objects, and how they compare.

Null is None. A list is a `list` and a map a `dict`, and nobody changes either once it is made.
"""

import enum
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import NoneType
from typing import Any
from uuid import UUID

from longtail.graph.diagnostics import ErrorKind
from longtail.graph.query.values.temporal.types import (
    INSTANTS,
    Date,
    DateTime,
    Duration,
    LocalDateTime,
    LocalTime,
    Time,
)
from longtail.graph.query.values.temporal.types import TEMPORAL as TEMPORAL

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


class EvaluationError(Exception):
    """A value does not suit its use, as in `1 + true`.

    It has no position. `evaluator.errors_at` gives it that of the expression or step that it is in.
    """

    def __init__(self, message: str, kind: ErrorKind = "TypeError") -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True, slots=True)
class Vertex:
    """A vertex, by its position in the graph's arrays. That is not its id."""

    number: int


@dataclass(frozen=True, slots=True)
class Edge:
    """An edge, by its position in the graph's arrays."""

    number: int


Element = Vertex | Edge
#: The class `Vertex` or the class `Edge`, to say which kind of element is meant.
Domain = type[Vertex] | type[Edge]


@dataclass(frozen=True, slots=True)
class Path:
    """In Cypher, alternating vertices and edges. In Gremlin, all that a traverser has visited."""

    items: tuple[Any, ...]
    #: In Gremlin, the names that each item was given.
    labels: tuple[tuple[str, ...], ...] = field(default=(), compare=False)

    def __hash__(self) -> int:
        return hash(key_of(self))


@dataclass(frozen=True, slots=True)
class Entry:
    """A key and its value: of a map, or of the element that is the `owner`."""

    key: Any
    value: Any
    owner: Element | None = None
    #: Its place among the owner's properties, by which a vertex's are ordered.
    place: int = 0

    def __hash__(self) -> int:
        return hash(key_of(self))


class Token(enum.Enum):
    """In Gremlin, a map's key that no property's can equal."""

    ID, LABEL, KEY, VALUE, OUT, IN, BOTH = "id", "label", "key", "value", "OUT", "IN", "BOTH"

    def __str__(self) -> str:
        return str(self.value)


class Unique(list[Any]):
    """A set, in the order in which it was filled."""


class Grouping(dict[Any, Any]):
    """A map whose keys are data, rather than the names of fields."""


class _ListKey(list[Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(key_of(self))


class _MapKey(dict[Any, Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(key_of(self))


#: Python's maps cannot tell 1, 1.0 and true apart.
ALIKE_KEYS = "a map with keys that differ only in type, such as 1 and 1.0, is not supported."


def as_key(value: Any) -> Any:
    """The value in a hashable form, so that a list or a map can be a map's key."""
    if isinstance(value, list | dict):
        return _ListKey(value) if isinstance(value, list) else _MapKey(value)
    return value


def kind_of(value: Any) -> type:
    """A value's type in the query language, which is one of the keys of `TYPE_NAMES`."""
    kind = type(value)
    if kind in TYPE_NAMES:
        return kind
    return next((each for each in (list, dict) if isinstance(value, each)), bytes)


TYPE_NAMES: dict[type, str] = {
    NoneType: "null",
    bool: "a boolean",
    int: "an integer",
    float: "a float",
    str: "a text",
    list: "a list",
    Unique: "a set",
    dict: "a map",
    Vertex: "a vertex",
    Edge: "an edge",
    Path: "a path",
    Entry: "a key with its value",
    Token: "a token",
    bytes: "binary data",
    UUID: "a UUID",
    DateTime: "a datetime",
    LocalDateTime: "a local datetime",
    Date: "a date",
    Time: "a time",
    LocalTime: "a local time",
    Duration: "a duration",
}


def describe(value: Any) -> str:
    """A value's type in words, such as "a list", for messages."""
    return TYPE_NAMES[kind_of(value)]


def _rank_types(*kinds: type) -> dict[type, int]:
    """Number the types in this order. Floats share the integers' rank, to sort among them."""
    ranks = {kind: rank for rank, kind in enumerate(kinds)}
    return ranks | {float: ranks[int]}


#: Each language's order among values of different types.
Ranks = dict[type, int]
CYPHER = _rank_types(
    *(dict, Vertex, Edge, list, Unique, Path, Entry, Token),
    *(*TEMPORAL, bytes, UUID, str, bool, int, NoneType),
)
GREMLIN = _rank_types(
    *(NoneType, bool, int, *TEMPORAL, Token, str, UUID),
    *(Vertex, Edge, Entry, Path, Unique, list, dict, bytes),
)
#: These sort nothing. They tell values apart as Gremlin's `dedup` and `group` do: 1 is not 1.0.
STRICT = GREMLIN | {float: -1}


def key_of(value: Any, ranks: Ranks = CYPHER) -> tuple[Any, ...]:
    """A tuple by which values of any types can be sorted and grouped.

    It starts with the rank of the type. Unlike in `equal`, null equals null here, and NaN equals
    NaN.
    """
    kind = kind_of(value)
    rank = ranks[kind]
    if kind is int or kind is float:
        # Only NaN differs from itself. It sorts after every other number.
        return (rank, 0, value) if value == value else (rank, 1)
    if kind is Vertex or kind is Edge:
        return rank, value.number
    if kind is list or kind is Path:
        return rank, *(key_of(each, ranks) for each in getattr(value, "items", value))
    if kind is Unique:
        return rank, *sorted(key_of(each, ranks) for each in value)
    if kind is dict:
        return rank, *sorted((key_of(k, ranks), key_of(v, ranks)) for k, v in value.items())
    if kind is Entry:
        owner = (value.owner.number, value.place) if isinstance(value.owner, Vertex) else ()
        return rank, owner, key_of(value.key, ranks), key_of(value.value, ranks)
    if kind is Token:
        return ranks[str], str(value), kind.__name__
    if kind in TEMPORAL:
        return rank, value.key
    return (rank,) if value is None else (rank, value)


def unique(items: Iterable[Any]) -> Unique:
    """The items as a Gremlin set: without duplicates, and in the order of first appearance."""
    firsts: dict[Any, Any] = {}
    for each in items:
        firsts.setdefault(key_of(each, STRICT), each)
    return Unique(firsts.values())


def is_number(value: Any) -> bool:
    """Whether it is an integer or a float. `isinstance` would accept booleans too."""
    return type(value) is int or type(value) is float


def equal(left: Any, right: Any) -> bool | None:
    """Equality in three-valued logic: None if the answer depends on a null."""
    if left is None or right is None:
        return None
    if not _are_comparable(left, right):
        return False
    if isinstance(left, dict):
        if left.keys() != right.keys():
            return False
        left, right = list(left.values()), [right[key] for key in left]
    if isinstance(left, (Unique, Path, Entry, *TEMPORAL)):
        return key_of(left) == key_of(right)
    if not isinstance(left, list):
        return bool(left == right)
    outcomes = set(map(equal, left, right)) if len(left) == len(right) else {False}
    return False if False in outcomes else None if None in outcomes else True


def less(left: Any, right: Any, *, or_equal: bool = False) -> bool | None:
    """Order in three-valued logic: None if either is null, or the two cannot be ordered."""
    if left is None or right is None or not _are_comparable(left, right):
        return None
    if isinstance(left, list):
        for one, other in zip(left, right, strict=False):
            if not equal(one, other):
                return less(one, other)
        left, right = len(left), len(right)
    elif isinstance(left, Duration):
        left, right = left.length, right.length
    elif isinstance(left, INSTANTS):
        left, right = left.key, right.key
    try:
        return bool(left <= right if or_equal else left < right)
    except TypeError:
        return None


def _are_comparable(left: Any, right: Any) -> bool:
    """Whether two values are of one type, or are both numbers."""
    return CYPHER[kind_of(left)] == CYPHER[kind_of(right)]


def check_comparable(one: Any, other: Any) -> None:
    """Gremlin's `min` and `max` do not fall back on the order of types."""
    if GREMLIN[kind_of(one)] != GREMLIN[kind_of(other)]:
        raise EvaluationError(
            f"{describe(one)} cannot be compared with {describe(other)}. Use order()."
        )


def check_int64(number: int) -> int:
    """Return the integer, or raise an error if it has overflowed."""
    if not INT64_MIN <= number <= INT64_MAX:
        raise EvaluationError("an integer passed 64 bits.", "ArithmeticError")
    return number
