"""Scripts: several Cypher statements with semicolons between them, which succeed or fail as one."""

import logging
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from longtail.errors import ProgramError
from longtail.graph.diagnostics import Diagnostic, Position
from longtail.graph.flash.running import RunOptions
from longtail.graph.query.access.changes import Changes
from longtail.graph.query.access.view import GraphView
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.runner import Finish, PreparedQuery
from longtail.graph.query.values.columns import Column
from longtail.signatures import FilePath

Outcome = TypeVar("Outcome")

#: Blanks, comments, and the lines for Neo4j's shells that dumps have, which mean nothing here.
_BETWEEN = re.compile(
    r"(?:[\s;\ufeff]|//[^\n]*|/\*.*?\*/|:auto\b"
    r"|(?::?(?:begin|commit)|schema\s+await)\b(?=[ \t;\r]*$))*+",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
#: All up to a semicolon that is in no text, name or comment. One that never closes takes the rest.
_STATEMENT = re.compile(
    r"""(?:[^;'"`/]++|'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?|`[^`]*+`?"""
    r"|//[^\n]*+|/\*.*?(?:\*/|\Z)|/)*+",
    re.DOTALL,
)


def prepare(
    language: str,
    text: str,
    parameters: Mapping[str, Any],
    *,
    import_folder: FilePath | bool = True,
) -> "PreparedQuery | Script":
    """Check and plan a query, or all the statements of a script."""
    if language == "cypher" and (";" in text or text.startswith((":", "\ufeff"))):
        statements = list(_statements(text))
        if len(statements) > 1 or (statements and statements[0][1] != text.strip("; \t\r\n")):
            return Script(text, statements, parameters, import_folder)
    return PreparedQuery(language, text, parameters, import_folder=import_folder)


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Yield where each statement starts, and its text."""
    start = 0
    while (start := _BETWEEN.match(text, start).end()) < len(text):  # type: ignore[union-attr]
        stop = _STATEMENT.match(text, start).end()  # type: ignore[union-attr]
        yield start, text[start:stop].rstrip()
        start = stop


class _Written(NamedTuple):
    """What a script has made of a graph."""

    view: GraphView
    changes: list[Changes]
    has_changed: bool


class Script:
    """Statements that run in turn, each on the graph that the last has left.

    It is used as a `PreparedQuery` is, and its result is that of its last statement.
    """

    def __init__(
        self,
        text: str,
        statements: list[tuple[int, str]],
        parameters: Mapping[str, Any],
        import_folder: FilePath | bool,
    ) -> None:
        self._text, self._queries = text, list[tuple[int, PreparedQuery]]()
        for start, statement in statements:
            # Converting the parameters for each statement would take quadratic time.
            own = parameters if "$" in statement or "call" in statement.lower() else {}
            try:
                query = PreparedQuery("cypher", statement, own, import_folder=import_folder)
            except ProgramError as error:
                raise self._placed(error, start) from None
            self._queries.append((start, query))
        self.has_columns = self._queries[-1][1].has_columns
        self.writes = any(query.writes for _, query in self._queries)

    def explain(self, view: GraphView) -> str:
        """The statements' plans, each for the graph as it is now."""
        return "\n\n".join(query.explain(view) for _, query in self._queries)

    def run(
        self, view: GraphView, options: RunOptions, finish: Finish[Outcome], *, started: int | None
    ) -> tuple[Outcome, _Written]:
        """Run the statements. Return what `finish` makes of the last one's columns."""
        if any(query.has_columns for _, query in self._queries[:-1]):
            logging.getLogger("longtail").info("Only a script's last statement gives a result.")
        changes, files = list[Changes](), list[Path]()

        def note(columns: Mapping[str, Column], context: QueryContext) -> Any:
            files.extend(context.files_read)

        def finish_all(columns: Mapping[str, Column], context: QueryContext) -> Outcome:
            context.files_read += files
            return finish(columns, context)

        for number, (start, query) in enumerate(self._queries, 1):
            end = finish_all if number == len(self._queries) else note
            try:
                outcome, graph = query.run(view, options, end, started=started)
            except ProgramError as error:
                raise self._placed(error, start) from None
            view = graph.view
            changes += graph.changes
        return outcome, _Written(view, changes, has_changed=bool(changes))

    def _placed(self, error: ProgramError, start: int) -> ProgramError:
        """The error of the statement that starts here, at its place in the whole script."""
        line = self._text.count("\n", 0, start) + error.line
        indent = start - self._text.rfind("\n", 0, start) - 1 if error.line == 1 else 0
        at = Position(line, indent + error.column)
        return Diagnostic(at, error.reason, error.kind).to_error(self._text)
