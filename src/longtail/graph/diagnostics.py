"""Diagnostics: errors that point at a line and a column of a program or a query."""

from typing import Any, Literal, NamedTuple

from longtail.errors import ProgramError

#: A node of a syntax tree: a `lark.Tree`, or a `lark.Token` at a leaf.
Syntax = Any

#: The classes of errors. The last two are ours, and the others are those of the openCypher TCK.
ErrorKind = Literal[
    "SyntaxError",
    "SemanticError",
    "ParameterMissing",
    "TypeError",
    "ArgumentError",
    "ArithmeticError",
    "EntityNotFound",
    "ConstraintVerificationFailed",
    "ConstraintValidationFailed",
    "ProcedureError",
    "SchemaError",
    "ExternalResourceFailed",
]

OVERFLOW = "a whole number passed 64 bits. Use float() for numbers this large."
_EXCERPT_WIDTH = 100


class Position(NamedTuple):
    """A place in the source text. Lines and columns count from 1."""

    line: int
    column: int


#: Where a diagnostic points if it is about the whole program.
START = Position(1, 1)


class IntegerOverflowError(ProgramError):
    """A whole number passed 64 bits while a program ran."""


class Diagnostic(Exception):
    """A message and its position, raised by code that does not hold the source text.

    Whoever holds the text catches it, and raises `to_error(text)` for the user.
    """

    error_type = ProgramError

    def __init__(
        self, at: Syntax | Position, message: str, kind: ErrorKind = "SyntaxError"
    ) -> None:
        super().__init__(at if isinstance(at, Position) else position(at), message)
        self.kind = kind

    def to_error(self, text: str) -> ProgramError:
        """The error that users see, with an excerpt of the line and a caret under the column."""
        (line, column), message = self.args
        start = max(0, column - _EXCERPT_WIDTH // 2)
        whole_line = "".join(text.split("\n")[line - 1 : line]).replace("\t", " ")
        excerpt = whole_line[start : start + _EXCERPT_WIDTH].rstrip()
        where = f"Line {line}, column {column}: {message}"
        marked = f"{excerpt}\n{' ' * (column - 1 - start)}^"
        return self.error_type(where, line, column, marked, reason=message, kind=self.kind)


class OverflowDiagnostic(Diagnostic):
    error_type = IntegerOverflowError

    def __init__(self, at: Position | None = None, message: str = OVERFLOW) -> None:
        super().__init__(at or START, message, "ArithmeticError")


def position(node: Syntax) -> Position:
    """Where a node starts. One that was built, not parsed, is at the start of the text."""
    place = node if isinstance(node, str) else node.meta  # A token is a text.
    return Position(getattr(place, "line", None) or 1, getattr(place, "column", None) or 1)
