"""The parser behind FLASH, Cypher and Gremlin: a Lark grammar whose errors are diagnostics."""

import contextlib
import functools
import io
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path

import lark

from longtail.graph.diagnostics import Diagnostic, Position, Syntax
from longtail.kernels import cache

LONGEST_PROGRAM = 200_000


class _Pickler(pickle.Pickler):
    """Stores a whole parser, which loads in a third of the time that `Lark.load` takes.

    Pickle stores classes and functions by their names. This does so for Lark's other globals too:
    a module cannot be pickled, and a marker that is tested with `is` must not be copied.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._globals = {
            id(value): (module, name)
            for module in list(sys.modules)
            if module.partition(".")[0] == "lark"
            for name, value in vars(sys.modules[module]).items()
            if not (callable(value) or isinstance(value, str | int | tuple | None))
        }

    def persistent_id(self, value: object) -> tuple[str, str] | None:
        return self._globals.get(id(value))


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, place: tuple[str, str]) -> object:
        return self.find_class(*place)


class Grammar:
    """A file of Lark's, its start rules, and what to say if one of these tokens is unexpected."""

    def __init__(self, path: Path, starts: list[str], hints: Mapping[str, str]) -> None:
        self._path, self._starts, self._hints = path, starts, hints

    @functools.cached_property
    def _parser(self) -> lark.Lark:
        """Load the parser's tables, which take far longer to make than a small job to run."""
        grammar = self._path.read_bytes()
        # A pickle has Lark's private state, so only the version that wrote it may read it.
        name = cache.name_of(grammar, f"Whole parser {self._starts} {lark.__version__}".encode())
        if stored := cache.load(name):
            return _Unpickler(io.BytesIO(stored)).load()  # type: ignore[no-any-return]
        parser = lark.Lark(
            grammar.decode(), parser="lalr", start=self._starts, propagate_positions=True
        )
        # Lark does not promise that a parser can be pickled. One that cannot is made each time.
        with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
            _Pickler(tables := io.BytesIO()).dump(parser)
            cache.save(name, tables.getvalue())
        return parser

    def parse(self, text: str, start: str, ending: str = "") -> Syntax:
        if len(text) > LONGEST_PROGRAM:
            limit = f"a program may have at most {LONGEST_PROGRAM:,} characters."
            raise Diagnostic(Position(1, 1), limit)
        try:
            return self._parser.parse(text + ending, start)
        except lark.UnexpectedCharacters as error:
            problem = "this text has no closing quote" if error.char in "\"'“`" else ""
            at = Position(error.line, error.column)
            raise Diagnostic(at, f"{problem or f'{error.char!r} cannot stand here'}.") from None
        except lark.UnexpectedToken as error:
            token = error.token
            hint = self._hints.get(token.lower(), _hint(error.accepts or error.expected))
            if token.type != "$END" and (token.start_pos or 0) < len(text):
                raise Diagnostic(token, f"{str(token)!r} cannot stand here.{hint}") from None
            lines = text.rstrip().split("\n")
            at = Position(len(lines), len(lines[-1]) + 1)
            raise Diagnostic(at, f"the text ends too soon.{hint}") from None


def _hint(expected: set[str]) -> str:
    for terminal, sign in (("RPAR", ")"), ("RSQB", "]"), ("RBRACE", "}"), ("SEMICOLON", ";")):
        if terminal in expected and "$END" not in expected:
            return f" Is a {sign!r} missing?"
    return " A value or a name should come next." if "NAME" in expected else ""
