"""Sharing one plan among queries that differ only in their literals.

Programs often build a query's text round its values, and planning takes many times longer than a
small query runs. So the literals that can only be data are lifted out, and become parameters:

    MATCH (a {id: 7}) SET a.name = 'Ada'    =>    MATCH (a {id: $_lit0i}) SET a.name = $_lit1s

What is left is the query's *shape*. The names say the literals' types, so what the front end has
checked of one query holds for all of its shape.
"""

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from longtail.graph.diagnostics import Position

_PREFIX = "_lit"
#: Only plain literals are lifted: no escapes, no other bases, and nothing that could overflow.
_PLAIN = r"[^\\\n\ud800-\udfff%s]*"
_LITERAL = (
    r"(?P<literal>-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]{1,18})?(?![\w.])"
    rf"""|'{_PLAIN % "'"}'|"{_PLAIN % '"$'}")"""
)
_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_SKIPPED = rf"{_TEXT}|`[^`]*`|/\*.*?\*/|//[^\n]*"
#: In Cypher, a map's value or the right side of a comparison or assignment. Nothing is lifted from
#: RETURN on, since a column's title is its text.
_CYPHER = re.compile(
    rf"[:=<>]\s*{_LITERAL}(?=\s*(?:[,}})\];]|$)|\s+[a-z])|{_SKIPPED}|\bRETURN\b.*",
    re.IGNORECASE | re.DOTALL,
)
#: In Gremlin, an id, the value that `has` tests or `property` sets, or a map's, unless a label.
_GREMLIN = re.compile(
    rf"(?:\b(?:V|E|hasId)\(|\b(?:has|property)\((?:\s*(?:{_TEXT}|[\w.]+)\s*,){{1,2}}"
    rf"|(?<!label\))(?<!label):)\s*{_LITERAL}(?=\s*(?:[)\]]|,\s*(?:\([\w.]+\)|{_TEXT}|[\w.]+)\s*:))"
    rf"|{_SKIPPED}",
    re.DOTALL,
)


class Shape(NamedTuple):
    """A query's text with parameters for some literals, and their values."""

    text: str
    values: dict[str, Any]


def _literals(text: str, *, is_gremlin: bool) -> Iterator[tuple[int, int, str, Any]]:
    """Yield where each literal that can be lifted starts and stops, its name, and its value."""
    found = (_GREMLIN if is_gremlin else _CYPHER).finditer(text)
    for number, each in enumerate(each for each in found if each.lastgroup):
        written = each["literal"]
        value = (
            written[1:-1] if written[0] in "'\"" else (float if "." in written else int)(written)
        )
        yield *each.span("literal"), f"{_PREFIX}{number}{type(value).__name__[0]}", value


@functools.lru_cache(maxsize=256)
def shape_of(text: str, *, is_gremlin: bool) -> Shape | None:
    """A query's shape, or None if it has no literal to lift."""
    if _PREFIX in text or '"""' in text or "'''" in text:
        return None
    parts, values, done, sign = list[str](), {}, 0, "" if is_gremlin else "$"
    for start, stop, name, value in _literals(text, is_gremlin=is_gremlin):
        parts += text[done:start], sign, name
        values[name], done = value, stop
    return Shape("".join(parts) + text[done:], values) if values else None


def position_in(text: str, at: Position, *, is_gremlin: bool) -> Position:
    """Where a position in a query's shape is in its own text. No literal spans lines."""
    line_start = sum(len(line) + 1 for line in text.split("\n")[: at.line - 1])
    offset = line_start + at.column - 1
    for start, stop, name, _ in _literals(text, is_gremlin=is_gremlin):
        if line_start <= start < offset:
            offset += (stop - start) - (len(name) + (not is_gremlin))
    return Position(at.line, offset - line_start + 1)
