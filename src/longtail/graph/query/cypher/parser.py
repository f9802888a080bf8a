"""Parsing Cypher. Syntax that is not supported is refused by name."""

import re
from pathlib import Path

from longtail.graph.diagnostics import Diagnostic, Syntax
from longtail.graph.grammar import Grammar

_GRAMMAR = Grammar(Path(__file__).with_name("grammar.lark"), ["statement"], {})
#: What to say of a mistake, and the text within which the parser stops at it.
_FOREIGN = {
    "PROFILE is not supported. Use EXPLAIN.": r"^\s*PROFILE\b",
    "NULLS FIRST and NULLS LAST are not supported.": r"\bNULLS\s+(FIRST|LAST)\b",
    "SHOW lists INDEXES, CONSTRAINTS, PROCEDURES, FUNCTIONS or DATABASES.": r"^\s*SHOW\s+\w+",
    "managing databases, users and roles is not supported.": (
        r"^\s*(CREATE|DROP|ALTER|START|STOP)\s+(DATABASE|USER|ROLE|ALIAS)S?\b\s*\w*"
    ),
}


def parse(text: str) -> Syntax:
    """Return the syntax tree, or raise a diagnostic, which names any unsupported feature."""
    try:
        return _GRAMMAR.parse(text, "statement")
    except Diagnostic as diagnostic:
        at = diagnostic.args[0]
        line = "".join(text.split("\n")[at.line - 1 : at.line])
        for message, pattern in _FOREIGN.items():
            spans = (each.span() for each in re.finditer(pattern, line, re.IGNORECASE))
            if any(start < at.column <= stop for start, stop in spans):
                raise Diagnostic(at, message) from None
        raise
