"""What the columns of an edge or vertex table are for, judged by their headers.

A header may carry a type or a role, as Neptune and Neo4j write them: `dist:int`, `~from`,
`:START_ID(Person)`.
"""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from longtail.errors import InputError, OptionError
from longtail.tables import names
from longtail.tables.formats.header import UNNAMED

_ENDS = (
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("src", "tgt")),
    *(("source", "destination"), ("source", "dest"), ("origin", "destination"), ("origin", "dest")),
    *(("start", "end"), ("parent", "child"), ("sender", "receiver"), ("sender", "recipient")),
)
_ENDINGS = ("", "id", "node", "nodeid", "vertex", "vertexid")
_END_NAMES = [
    *((first + ending, second + ending) for first, second in _ENDS for ending in _ENDINGS),
    *((f"{stem}1", f"{stem}2") for stem in ("node", "vertex", "id")),
    ("u", "v"),
]
_ID_NAMES = ("id", "vertexid", "nodeid", "vertex", "node", "name")
_WEIGHT_NAMES = ("weight", "weights", "edgeweight")
EDGE_WORDS = frozenset(name for pair in _END_NAMES for name in pair)
VERTEX_WORDS = frozenset(_ID_NAMES)

#: The types that GraphML, Neptune and Neo4j declare, each by the name of ours.
TYPES = {
    **dict.fromkeys(("byte", "short", "int", "integer", "long"), "int"),
    **dict.fromkeys(("float", "double"), "float"),
    **dict.fromkeys(("bool", "boolean"), "bool"),
    **dict.fromkeys(("string", "char"), "string"),
    **dict.fromkeys(("date", "datetime", "localdatetime"), "date"),
    **dict.fromkeys(("time", "localtime", "duration", "point"), "unsupported"),
    "ignore": "ignored",
}
_ROLES = {"start_id": "startid", "end_id": "endid", "id": "id", "label": "label", "type": "label"}
_TYPED = re.compile(r"(.*?)\s*:\s*(\w+)(?:\((.*?)\))?(\[\])?(?:\{.*\})?")


class ColumnHeader(NamedTuple):
    #: What the column is called as a property.
    name: str
    #: The type that it declares.
    kind: str | None
    #: What is compared with the usual names.
    word: str
    #: Whether `~` or `:` marks it as having a role.
    is_marked: bool
    #: The group within which its ids are distinct.
    id_space: str | None = None
    #: Whether each cell is a list of that type, between semicolons.
    is_list: bool = False


@functools.lru_cache(maxsize=1024)
def parse_header(text: str) -> ColumnHeader:
    """Split a column's header into its name, and the type or role that it declares."""
    name, kind, is_list = text.strip(), None, False
    if found := _TYPED.fullmatch(name):
        stem, suffix, id_space, brackets = found.groups()
        if role := _ROLES.get(suffix.lower()):
            name = role if role == "label" else stem or role
            return ColumnHeader(name, kind=None, word=role, is_marked=True, id_space=id_space)
        if suffix.lower() in TYPES and (stem or suffix.lower() == "ignore"):
            name, kind, is_list = stem or name, TYPES[suffix.lower()], bool(brackets)
    word, is_marked = names.simplify(name), name[:1] == "~"
    name = "label" if word == "label" else name.lstrip("~")
    return ColumnHeader(name, kind, word, is_marked, is_list=is_list)


class ColumnRoles(NamedTuple):
    """The columns of ids (an edge table has two), and of weights."""

    ids: list[str]
    weight: str | None = None


def find_column(wanted: object, columns: Sequence[str], table: str) -> str:
    """Return the column that the user named, with or without its type."""
    if not names.matches(str(wanted), columns):
        bare = [parse_header(column).name for column in columns]
        if len(found := names.matches(str(wanted), bare)) == 1:
            return columns[bare.index(found[0])]
    return names.find(str(wanted), columns, table)


def _columns_called(word: str, columns: Sequence[str]) -> list[str]:
    """Return the columns whose simplified name is this word."""
    return _marked_first([column for column in columns if parse_header(column).word == word])


def _marked_first(columns: list[str]) -> list[str]:
    """Return the columns that are marked with a role, or all if none is."""
    return [column for column in columns if parse_header(column).is_marked] or columns


def edge_roles(
    columns: Sequence[str], table: str, named: Sequence[str | None], *, by_position: bool
) -> ColumnRoles:
    """Choose the source, target and weight, of which the user `named` some.

    With `by_position`, two columns whose names say nothing are the ends.
    """
    source, target, weight = (
        None if name is None else find_column(name, columns, table) for name in named
    )
    free = [column for column in columns if column not in (source, target, weight)]
    if weight is None:
        weight = next(
            (each for word in _WEIGHT_NAMES for each in _columns_called(word, free)), None
        )
        free = [column for column in free if column != weight]
    words = EDGE_WORDS.intersection(parse_header(column).word for column in free)
    called = {word: _columns_called(word, free) for word in words}
    pairs = list(
        dict.fromkeys(
            (first, second)
            for first_word, second_word in _END_NAMES
            for first in ([source] if source else called.get(first_word, ()))
            for second in ([target] if target else called.get(second_word, ()))
        )
    )
    pairs = [pair for pair in pairs if all(parse_header(end).is_marked for end in pair)] or pairs
    free = [column for column in free if not column.startswith(UNNAMED)]
    are_telling = any(parse_header(column).word in EDGE_WORDS for column in free)
    if not (pairs or are_telling) and by_position and len(free) == [source, target].count(None):
        pairs = [(source or free[0], target or free[-1])]
    if len(pairs) != 1:
        raise InputError(
            f"Which columns of {table} hold the edges' ends? Its columns are "
            f"{names.listed(columns)}. Name them with --source-column and --target-column "
            "(source= and target= in Python)."
        )
    ends = list(pairs[0])
    if len({*ends, weight}) < 3:
        raise OptionError("The source, the target and the weight must be different columns.")
    return ColumnRoles(ends, weight)


def vertex_roles(
    columns: Sequence[str], table: str, named: str | None, *, by_position: bool
) -> ColumnRoles:
    """Choose the column of ids. With `by_position`, a table's only column is that."""
    if named is not None:
        return ColumnRoles([find_column(named, columns, table)])
    usual = next((found for word in _ID_NAMES if (found := _columns_called(word, columns))), [])
    # Beside `user_id`, a column `name` is a property.
    if len(usual) == 1 and (parse_header(usual[0]).word != "name" or usual[0] == columns[0]):
        return ColumnRoles(usual)
    if len(columns) == 1 and by_position:
        return ColumnRoles(list(columns))
    raise InputError(
        f"Which column of {table} holds the vertex ids? Its columns are {names.listed(columns)}. "
        "Name it with --id."
    )
