"""`longtail graph`: FLASH programs, and a command made from each function of `lt.algorithms`."""

import dataclasses
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ForwardRef, get_args, get_origin

import typer
from typer import Argument, Option

import longtail as lt
from longtail.cli import terminal
from longtail.cli.options import Files, Machine, OutputFile, Reading, command, keywords
from longtail.cli.output import delivery, show
from longtail.errors import InputError, OptionError, flag

if TYPE_CHECKING:
    from longtail.engine.base import Engine

#: The type of a parameter that is a second graph.
_GRAPH = ForwardRef("Graph")

ProgramFile = Annotated[Path, Argument(metavar="PROGRAM", help="A file of FLASH.")]
Parameters = Annotated[
    list[str] | None,
    Option("--param", metavar="NAME=VALUE", help="A parameter. Repeat for several."),
]


@dataclasses.dataclass
class Tables:
    directed: Annotated[bool, Option("--directed", help="Edges lead one way only.")] = False
    vertices: Annotated[Path | None, Option(help="A file of vertices, with their properties.")] = (
        None
    )
    source_column: Annotated[str | None, Option(help="The column where edges start.")] = None
    target_column: Annotated[str | None, Option(help="The column where edges end.")] = None
    weight: Annotated[str | None, Option(help="The column of the edges' weights.")] = None
    id: Annotated[str | None, Option(help="The column of ids in the file of vertices.")] = None
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None

    def read(self, files: list[Path], reading: Reading, engine: "Engine") -> "lt.Graph":
        options = {
            name.removesuffix("_column"): each for name, each in keywords(self, reading).items()
        }
        return lt.Graph.read(files, engine=engine, **options)


def run(
    program: ProgramFile,
    files: Files,
    tables: Tables,
    reading: Reading,
    machine: Machine,
    param: Parameters = None,
    output: OutputFile = None,
) -> None:
    """Run a FLASH program on a graph.

    \b
      longtail graph run reach.flash edges.txt --param s=1
    """
    text, parameters, engine = _text_of(program), _parameters(param), machine.engine()
    if output and output.exists() and output.samefile(program):
        raise OptionError(f"{output} is the program. Name another file for the result.")
    result = tables.read(files, reading, engine).run(
        text, parameters, engine=engine, **delivery(output)
    )
    _show(result)


def explain(
    program: ProgramFile,
    files: Files,
    tables: Tables,
    reading: Reading,
    machine: Machine,
    param: Parameters = None,
    kernels: Annotated[bool, Option("--kernels", help="Show the generated source too.")] = False,
) -> None:
    """Show a FLASH program's plan, and the rewrites that fired.

    \b
      longtail graph explain reach.flash edges.txt --param s=1
    """
    text, parameters = _text_of(program), _parameters(param)
    plan = tables.read(files, reading, machine.engine()).explain(text, parameters, source=kernels)
    _print(plan)


def _query_command(language: str, example: str) -> Callable[..., None]:
    def query(
        text: Annotated[str, Argument(metavar="QUERY", help="The query's text.")],
        tables: Tables,
        reading: Reading,
        machine: Machine,
        files: Annotated[list[Path] | None, Argument(help="The edges, or a saved graph.")] = None,
        param: Parameters = None,
        explain: Annotated[bool, Option("--explain", help="Show the plan and its FLASH.")] = False,
        save: Annotated[
            Path | None, Option(help="A folder for the graph, after the query.")
        ] = None,
        output: OutputFile = None,
    ) -> None:
        from longtail.graph import saving
        from longtail.graph.querying import Prepared

        parameters, engine = {k: v.value for k, v in _parameters(param).items()}, machine.engine()
        writes = Prepared(language, text, parameters).writes and not explain
        if writes and not save:
            raise OptionError("This query changes the graph. Name a folder for it with --save.")
        if not (files or writes or explain):
            raise OptionError("Name the graph's file after the query.")
        if save:
            saving.check_folder(save)
        graph = tables.read(files, reading, engine) if files else lt.Graph(directed=tables.directed)
        if explain:
            _print(graph.explain(text, parameters, language=language))
            return
        result = getattr(graph, language)(text, parameters, engine=engine, **delivery(output))
        if save:
            graph.save(save)
        _show(result)

    query.__doc__ = (
        f"Run a {language.title()} query on a graph.\n\n\b\n"
        f'  longtail graph {language} "{example}" edges.csv'
    )
    return query


def _show(result: Any) -> None:
    show(result if result is not None and result.schema.names else None)


def _print(text: str) -> None:
    print(*map(terminal.visible, text.split("\n")), sep="\n")


def list_algorithms() -> None:
    """List the algorithms.

    \b
      longtail graph list
    """
    import pyarrow as pa

    from longtail.graph.algorithms.catalogue import entries

    rows = [
        (each.name.replace("_", "-"), each.subject, each.lines, each.summary) for each in entries()
    ]
    table = pa.table(
        list(map(pa.array, zip(*rows, strict=True))), ["algorithm", "subject", "lines", "summary"]
    )
    show(table.to_reader())


def _text_of(program: Path) -> str:
    try:
        return program.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot read the program {program}: {getattr(error, 'strerror', error)}."
        ) from None


def _parameters(given: list[str] | None) -> dict[str, Any]:
    from longtail.graph.parameters import Written

    parts = [each.partition("=") for each in given or ()]
    if not all(name and sign for name, sign, _ in parts):
        raise OptionError("Write each --param as NAME=VALUE.")
    return {name.strip(): Written(value) for name, _, value in parts}


def _option_for(parameter: inspect.Parameter) -> inspect.Parameter:
    """Ids are text here, and a second graph is a file."""
    kind, help = get_args(parameter.annotation)
    kinds: dict[Any, Any] = {int | str: str, int | str | None: str | None, _GRAPH: Path}
    kinds |= {list[int | str]: list[str], list[int | str] | None: list[str] | None}
    option = Annotated[kinds.get(kind, kind), Option(help=help)]  # type: ignore[valid-type]
    return parameter.replace(annotation=option, kind=parameter.KEYWORD_ONLY)


def _command_of(function: Callable[..., Any], name: str) -> Callable[..., None]:
    """A command with an option for each of an algorithm's parameters that has help."""
    parameters = inspect.signature(function).parameters
    helped = [each for each in parameters.values() if get_origin(each.annotation) is Annotated]
    own = [_option_for(each) for each in helped if each.name != "weight"]

    def algorithm(
        *,
        files: Files,
        tables: Tables,
        reading: Reading,
        machine: Machine,
        output: OutputFile = None,
        **given: Any,
    ) -> None:
        engine = machine.engine()
        given |= {"weight": "weight"} if tables.weight and "weight" in parameters else {}
        for option, value in given.items():
            if isinstance(value, Path):
                given[option] = lt.Graph.read(value, directed=tables.directed)
        graph = tables.read(files, reading, engine)
        show(function(graph, engine=engine, **given, **delivery(output)))

    first, *shared, _ = inspect.signature(algorithm).parameters.values()
    algorithm.__signature__ = inspect.Signature([first, *own, *shared])  # type: ignore[attr-defined]
    described = (inspect.getdoc(function) or "").replace("Returns:\n    ", "Columns: ")
    needed = [each for each in own if each.default is each.empty]
    values = ["other.txt" if get_args(each.annotation)[0] is Path else "1" for each in needed]
    options = "".join(
        f" {flag(each.name)} {value}" for each, value in zip(needed, values, strict=True)
    )
    algorithm.__doc__ = f"{described}\n\n\b\n  longtail graph {name} edges.txt{options}"
    return algorithm


class _Commands(typer.core.TyperGroup):
    """An algorithm's command is made only when it is named, since making all is slow."""

    def get_command(self, context: Any, name: str) -> Any:
        if name in self.commands or name.replace("-", "_") not in lt.algorithms.__all__:
            return self.commands.get(name)
        single = typer.Typer(add_completion=False, rich_markup_mode=None)
        single.command(name)(
            command(_command_of(getattr(lt.algorithms, name.replace("-", "_")), name))
        )
        return typer.main.get_command(single)


app = typer.Typer(cls=_Commands, no_args_is_help=True, rich_markup_mode=None)


@app.callback()
def graph() -> None:
    """Run algorithms, FLASH programs and queries. Each algorithm that `list` shows is a command.

    \b
      longtail graph pagerank edges.txt
      longtail graph bfs --help
    """


app.command()(command(run))
app.command()(command(explain))
app.command("cypher")(command(_query_command("cypher", "MATCH (a)-->(b) RETURN a.id, count(b)")))
app.command("gremlin")(command(_query_command("gremlin", "g.V().out().groupCount()")))
app.command("list")(command(list_algorithms))
