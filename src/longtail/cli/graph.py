"""`longtail graph`: the commands that run FLASH programs and queries."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

import longtail as lt
from longtail.cli import algorithms, bolt, commands, subgraphs, watching
from longtail.cli.live import LiveFolder, add, folder_to_write, open_graph
from longtail.cli.options import (
    Files,
    GraphColumns,
    MachineOptions,
    OutputFile,
    Parameters,
    ReadOptions,
    option,
    parse_parameters,
    switch,
    table_argument,
)
from longtail.cli.output import deliver, output_keywords, show, show_text
from longtail.errors import InputError, OptionError
from longtail.graph.algorithms import families

ProgramFile = Annotated[Path, Argument(metavar="PROGRAM", help="A file of FLASH.")]


def run(
    program: ProgramFile,
    files: Files,
    columns: GraphColumns,
    reading: ReadOptions,
    machine: MachineOptions,
    param: Parameters = None,
    output: OutputFile = None,
) -> None:
    """Run a FLASH program on a graph.

    \b
      longtail graph run reach.flash edges.txt --param s=1
    """
    text, parameters, engine = _read_program(program), parse_parameters(param), machine.engine()
    _check_apart(program, output)
    graph = columns.read(files, reading, engine)
    if "weight" in text:
        algorithms.note_weight(graph)
    deliver(graph.run, text, parameters, engine=engine, output=output)


def explain(
    program: ProgramFile,
    files: Files,
    columns: GraphColumns,
    reading: ReadOptions,
    machine: MachineOptions,
    param: Parameters = None,
    kernels: Annotated[bool, switch("Show the generated source too.", "--kernels")] = False,
) -> None:
    """Show a FLASH program's plan, and the rewrites that fired.

    \b
      longtail graph explain reach.flash edges.txt --param s=1
    """
    text, parameters = _read_program(program), parse_parameters(param)
    plan = columns.read(files, reading, machine.engine()).explain(text, parameters, source=kernels)
    show_text(plan)


def _query_command(language: str, example: str) -> Callable[..., None]:
    """Make the command for a query language, whose help shows the query `example`."""

    def query(
        columns: GraphColumns,
        reading: ReadOptions,
        machine: MachineOptions,
        text: Annotated[
            str | None, Argument(metavar="QUERY", help="The query's text, unless --file has it.")
        ] = None,
        files: Annotated[
            list[Path] | None, table_argument("[FILE...]", "The edges, or a saved graph.")
        ] = None,
        file: Annotated[Path | None, option("FILE", "Read the query from this file.")] = None,
        import_folder: Annotated[
            Path | None, option("FOLDER", "Where the files of Cypher's LOAD CSV are.")
        ] = None,
        param: Parameters = None,
        explain: Annotated[bool, switch("Show the plan and its FLASH.", "--explain")] = False,
        save: Annotated[
            Path | None, option("FOLDER", "Where to save the graph, after the query.")
        ] = None,
        live: LiveFolder = None,
        output: OutputFile = None,
    ) -> None:
        from longtail.graph.query.scripts import prepare
        from longtail.graph.store import saved_graph

        if file:  # Then the first argument is a graph's file too.
            files, text = [Path(text), *(files or ())] if text else files, _read_program(file)
            _check_apart(file, output)
        elif text is None or re.fullmatch(r"\S+\.(cypher|cql|cyp|groovy)", text):
            raise OptionError("Give the query's text, or its file with --file.")
        if import_folder and language != "cypher":
            raise OptionError("--import-folder is only for Cypher.")
        parameters = {name: each.value for name, each in parse_parameters(param).items()}
        engine = machine.engine()
        writes = prepare(language, text, parameters).writes and not explain
        keywords = output_keywords(output) | (
            {"import_folder": import_folder} if import_folder else {}
        )
        if (folder := folder_to_write(live, files, save)) and writes:
            with open_graph(folder, columns, reading) as graph:
                show(getattr(graph, language)(text, parameters, engine=engine, **keywords))
            return
        files = [live] if live else files
        if writes and not save:
            raise OptionError(
                "This query changes the graph. Name a folder for it with --save or --live."
            )
        if not (files or writes or explain or re.search(r"(?i)\bload\s+csv\b", text)):
            raise OptionError("Name the graph's file after the query.")
        if save:
            saved_graph.check_folder(save)
        graph = (
            columns.read(files, reading, engine)
            if files
            else lt.Graph(directed=bool(columns.directed))
        )
        if explain:
            show_text(graph.explain(text, parameters, language=language))
            return
        if "weight" in text:
            algorithms.note_weight(graph)
        result = getattr(graph, language)(text, parameters, engine=engine, **keywords)
        if save:
            graph.save(save)
        show(result, engine)

    query.__doc__ = (
        f"Run a {language.title()} query on a graph.\n\n\b\n"
        f'  longtail graph {language} "{example}" edges.csv'
    )
    return query


def _check_apart(program: Path, output: Path | None) -> None:
    if output and output.exists() and output.samefile(program):
        raise OptionError(f"{output} is the program. Name another file for the result.")


def _read_program(program: Path) -> str:
    try:
        return program.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot read the program {program}: {getattr(error, 'strerror', error)}."
        ) from None


def graph() -> None:
    """Run graph algorithms, FLASH programs and queries.

    Each algorithm that `list` shows is a command.

    \b
      longtail graph pagerank edges.txt
      longtail graph bfs --help
    """


def make_app(arguments: Sequence[str]) -> typer.Typer:
    """Make `longtail graph`. If `arguments` name a command, the others are left out."""
    app = typer.Typer(
        callback=graph, cls=algorithms.Group, no_args_is_help=True, rich_markup_mode=None
    )
    functions: dict[str, Callable[..., None]] = {
        "list": algorithms.list_algorithms,
        "run": run,
        "explain": explain,
        "add": add,
        "convert": subgraphs.convert,
        "cypher": _query_command("cypher", "MATCH (a)-->(b) RETURN a.id, count(b)"),
        "gremlin": _query_command("gremlin", "g.V().out().groupCount()"),
        "serve": bolt.serve,
        "watch": watching.watch,
    }
    named = arguments[0] if arguments else ""
    is_known = named in functions or families.find(named.replace("-", "_"))
    for name, function in functions.items():
        if name == named or not is_known:
            commands.register(app, function, name)
    return app
