"""`longtail graph`: FLASH programs, and a command made from each function of `lt.algorithms`."""

import dataclasses
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin

import typer
from typer import Argument, Option

import longtail as lt
from longtail.cli import terminal
from longtail.cli.options import Files, Machine, OutputFile, Reading, command, keywords
from longtail.cli.output import delivery, show
from longtail.errors import InputError, OptionError
from longtail.graph import algorithms

if TYPE_CHECKING:
    from longtail.engine.base import Engine

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Run graph algorithms and FLASH programs."
)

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
    show(result if result is not None and result.schema.names else None)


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
    print(*map(terminal.visible, plan.split("\n")), sep="\n")


def list_algorithms() -> None:
    """List the algorithms.

    \b
      longtail graph list
    """
    import pyarrow as pa

    from longtail.kernels import arrow

    functions = [getattr(algorithms, name) for name in algorithms.__all__]
    columns = {
        "algorithm": [_command_name(each) for each in functions],
        "subject": [each.__module__.split(".")[3] for each in functions],
        "summary": [_summary(each) for each in functions],
    }
    table = pa.table({name: arrow.text(values) for name, values in columns.items()})
    show(table.sort_by("subject").to_reader())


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


def _command_name(function: Callable[..., Any]) -> str:
    return function.__name__.replace("_", "-")


def _summary(function: Callable[..., Any]) -> str:
    return (inspect.getdoc(function) or "").partition("\n")[0]


def _command_of(function: Callable[..., Any]) -> Callable[..., None]:
    """A command with an option for each of an algorithm's parameters that has help."""
    parameters = inspect.signature(function).parameters
    own = []
    for name, parameter in parameters.items():
        if get_origin(parameter.annotation) is Annotated and name != "weight":
            kind, help = get_args(parameter.annotation)
            option = Annotated[str if kind == int | str else kind, Option(help=help)]  # type: ignore[valid-type]
            own.append(parameter.replace(annotation=option, kind=parameter.KEYWORD_ONLY))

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
        show(
            function(
                tables.read(files, reading, engine), engine=engine, **given, **delivery(output)
            )
        )

    first, *shared, _ = inspect.signature(algorithm).parameters.values()
    algorithm.__signature__ = inspect.Signature([first, *own, *shared])  # type: ignore[attr-defined]
    needed = "".join(
        f" --{each.name.replace('_', '-')} 1" for each in own if each.default is each.empty
    )
    example = f"longtail graph {_command_name(function)} edges.txt{needed}"
    algorithm.__doc__ = f"{inspect.getdoc(function)}\n\n\b\n  {example}"
    return algorithm


app.command()(command(run))
app.command()(command(explain))
app.command("list")(command(list_algorithms))
for name in algorithms.__all__:
    app.command(_command_name(getattr(algorithms, name)))(
        command(_command_of(getattr(algorithms, name)))
    )
