"""Running programs and queries on a graph."""

import functools
import os
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack, overload

import pyarrow as pa

from longtail.engine.base import Engine
from longtail.errors import OptionError, one_of
from longtail.graph.flash.keywords import RunKeywords
from longtail.graph.flash.running import USUAL, RunOptions, run_program, with_ghosts
from longtail.graph.methods.base import GraphBase
from longtail.signatures import FilePath, Frame, Result, documented
from longtail.tables.writing.destination import Destination, batches_of

if TYPE_CHECKING:
    from longtail.graph.flash.vertexsets import VertexSet


Parameters = Mapping[str, Any] | None
_NO_COLUMNS = pa.Table.from_batches([], pa.schema([]))


class CypherKeywords(RunKeywords, total=False):
    """The keywords of a Cypher query."""

    import_folder: Annotated[
        FilePath | bool,
        "The only folder that `LOAD CSV` may read, or False for none. By default, any.",
    ]


class Querying(GraphBase[Frame]):
    """FLASH, Cypher and Gremlin."""

    # The overloads that name `output` or `stream` cannot also unpack `RunKeywords`, which has those
    # keys. They take any keywords instead, and that is what mypy is told to ignore.
    @overload
    def run(
        self, program: str, parameters: Parameters = None, *, output: FilePath, **options: Any
    ) -> None: ...
    @overload
    def run(
        self, program: str, parameters: Parameters = None, *, stream: Literal[True], **options: Any
    ) -> pa.RecordBatchReader: ...
    @overload
    def run(
        self, program: str, parameters: Parameters = None, **options: Unpack[RunKeywords]
    ) -> Frame: ...
    @documented  # type: ignore[misc]
    def run(
        self, program: str, parameters: Parameters = None, **options: Unpack[RunKeywords]
    ) -> Result:
        """Run a FLASH program.

        Args:
            program: The program's text.
            parameters: The values of the names that the program uses but does not assign.

        Returns:
            The table that the program returns: None with `output`, and a reader with `stream`.

        Example:
            >>> trains = lt.Graph.read("examples/trains.csv")
            >>> trains.run("return V.filter(size(out) >= least).{id}", {"least": 3}).to_pydict()
            {'id': ['Corby']}
        """
        destination, rest = self._split(options)
        if (shards := self._state.shards) and getattr(rest.engine, "is_remote", False):
            from longtail.graph.flash.distributed import run_sharded

            text = _check_text(program)
            return destination.deliver(
                run_sharded(shards, text, parameters or {}, rest, destination)
            )
        table = run_program(self._stored, _check_text(program), parameters or {}, rest)
        return destination.deliver(batches_of(table))

    @overload
    def cypher(
        self, query: str, parameters: Parameters = None, *, output: FilePath, **options: Any
    ) -> None: ...
    @overload
    def cypher(
        self, query: str, parameters: Parameters = None, *, stream: Literal[True], **options: Any
    ) -> pa.RecordBatchReader: ...
    @overload
    def cypher(
        self, query: str, parameters: Parameters = None, **options: Unpack[CypherKeywords]
    ) -> Frame: ...
    @documented  # type: ignore[misc]
    def cypher(
        self, query: str, parameters: Parameters = None, **options: Unpack[CypherKeywords]
    ) -> Result:
        """Run a Cypher query or script. One that writes changes the graph wholly or not at all.

        Args:
            query: The text of one statement, or of several with `;` between them.
            parameters: The value of each `$name` in the query.

        Returns:
            What the last statement returns: None with `output`, and a reader with `stream`.

        Example:
            >>> trains = lt.Graph.read("examples/trains.csv")
            >>> query = "MATCH ({id: $start})--(next) RETURN next.id AS stop ORDER BY stop"
            >>> trains.cypher(query, {"start": "Ashby"}).to_pydict()
            {'stop': ['Brill', 'Corby']}
        """
        folder = options.pop("import_folder", True)
        if not isinstance(folder, bool) and not (
            isinstance(folder, str | os.PathLike) and os.path.isdir(folder)
        ):
            raise OptionError(f"--import-folder must be a folder, which {str(folder)!r} is not.")
        return self._query("cypher", query, parameters, options, import_folder=folder)

    @overload
    def gremlin(
        self, query: str, parameters: Parameters = None, *, output: FilePath, **options: Any
    ) -> None: ...
    @overload
    def gremlin(
        self, query: str, parameters: Parameters = None, *, stream: Literal[True], **options: Any
    ) -> pa.RecordBatchReader: ...
    @overload
    def gremlin(
        self, query: str, parameters: Parameters = None, **options: Unpack[RunKeywords]
    ) -> Frame: ...
    @documented  # type: ignore[misc]
    def gremlin(
        self, query: str, parameters: Parameters = None, **options: Unpack[RunKeywords]
    ) -> Result:
        """Run a Gremlin traversal. One that writes changes the graph wholly or not at all.

        Args:
            query: The traversal's text, which starts with `g`.
            parameters: The value of each variable in the traversal.

        Returns:
            A row for each result: None with `output`, and a reader with `stream`.

        Example:
            >>> trains = lt.Graph.read("examples/trains.csv")
            >>> trains.gremlin("g.V(start).both().id().order()", {"start": "Ashby"}).to_pydict()
            {'value': ['Brill', 'Corby']}
        """
        return self._query("gremlin", query, parameters, options)

    def _split(self, options: RunKeywords) -> tuple[Destination, RunOptions]:
        """Separate where the result goes from how the program runs."""
        given: dict[str, Any] = dict(options)
        output, stream = given.pop("output", None), given.pop("stream", False)
        return Destination(self._like, self._paths, output, stream), RunOptions(**given)

    def _query(
        self,
        language: str,
        text: str,
        parameters: Any,
        options: RunKeywords,
        import_folder: FilePath | bool = True,
    ) -> Result:
        prepare, table_of = _query_functions()
        # Most queries are small and give no options, so that case makes nothing it does not need.
        is_usual = not options and isinstance(self._like, list)
        destination, rest = (None, USUAL) if is_usual else self._split(options)
        query = prepare(language, _check_text(text), parameters or {}, import_folder=import_folder)
        if options.get("output") is not None and not query.has_columns:
            raise OptionError("This query returns no columns, so there is no file to write.")

        def finish(columns: Any, context: Any) -> Result:
            # Only an Arrow table can hold a column of mixed types, as a union.
            if destination is None or (destination.in_memory and isinstance(self._like, list)):
                return table_of(columns, context, is_plain=False) if columns else _NO_COLUMNS
            if context.files_read:  # Making a destination checks that it is none of the inputs.
                Destination(self._like, context.files_read, options.get("output"), stream=False)
            return destination.deliver(batches_of(table_of(columns, context, is_plain=True)))

        if inside := self._transaction:
            return inside.run(query, rest, finish)
        transaction = self._store.begin(writes=query.writes)
        try:
            # The commit comes last, so that a result that cannot be delivered changes nothing.
            result = transaction.run(query, rest, finish)
            transaction.commit()
            return result
        finally:
            transaction.rollback()

    def explain(
        self,
        program: str,
        parameters: Parameters = None,
        *,
        language: str = "flash",
        partitions: int = 1,
        rewrites: bool | Collection[str] = True,
        source: bool = False,
    ) -> str:
        """Show how a program or a query would be run, without running it.

        Args:
            program: The text of the program or query.
            parameters: Its parameters, as for running it.
            language: `flash`, `cypher` or `gremlin`.
            partitions: How many partitions to plan a FLASH program for.
            rewrites: Whether the compiler optimizes it, or the rewrites that it may use.
            source: Also show the Python source of its kernels.

        Returns:
            A FLASH program's plan and the rewrites that fired, or a query's steps and the FLASH
            that they become.

        Example:
            >>> trains = lt.Graph.read("examples/trains.csv")
            >>> plan = trains.explain("return V.filter(id == start).{id}", {"start": "Ely"})
            >>> print(plan.splitlines()[-1].strip())
            look-up: a vertex is found by its id
        """
        one_of("language", language, ("flash", "cypher", "gremlin"))
        if language != "flash":
            query = _query_functions()[0](language, _check_text(program), parameters or {})
            return query.explain(self._state.view)  # type: ignore[no-any-return]
        target = RunOptions(partitions=partitions, rewrites=rewrites).target(
            self._stored, partitions
        )
        from longtail.graph.flash.compiler.explain import format_plan
        from longtail.graph.flash.compiler.pipeline import compile_program

        text, schema = _check_text(program), self._stored.schema(parameters or {})
        made = compile_program(text, schema, with_ghosts(text, schema, target))
        kernels = [step.code.source for step in made.program.steps if step.code and source]
        return "\n\n".join([format_plan(made.plan), *dict.fromkeys(kernels)])

    def vertices(self, engine: Engine | None = None) -> "VertexSet[Frame]":
        """Return FLASH's set `V` as an object, whose methods are the language's operators.

        Args:
            engine: The threads to run on. By default, all cores.

        Returns:
            The set of all vertices. Attributes given to it stay apart from the graph.

        Example:
            >>> lt.Graph.read("examples/trains.csv").vertices().filter("size(out) == 1").size
            3
        """
        from longtail.graph.flash.vertexsets import VertexSet
        from longtail.graph.flash.workspace import Workspace

        return VertexSet(Workspace(self._stored, engine, self._like))


@functools.cache
def _query_functions() -> tuple[Callable[..., Any], Callable[..., pa.Table]]:
    """What queries need. Importing it is slow the first time, and not free after that."""
    from longtail.graph.query.execute.results import table_of
    from longtail.graph.query.scripts import prepare

    return prepare, table_of


def _check_text(program: object) -> str:
    """Refuse a program that is not text, such as the path of its file."""
    if not isinstance(program, str):
        raise OptionError(
            f"A program must be text, not {type(program).__name__}. Read its file first."
        )
    return program
