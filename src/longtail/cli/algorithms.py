"""A command of `longtail graph` for each function of `lt.algorithms`."""

import difflib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ForwardRef, get_args, get_origin

import typer

import longtail as lt
from longtail.cli import commands
from longtail.cli.options import (
    Files,
    GraphColumns,
    MachineOptions,
    OutputFile,
    ReadOptions,
    option,
)
from longtail.cli.output import deliver, show
from longtail.cli.subgraphs import GraphPart, direction_cure
from longtail.errors import flag
from longtail.graph.algorithms import families

#: For a parameter's type: its option's type, the name of its value, and an example of one.
#: Ids are text here, and a second graph is a file.
_KINDS: dict[Any, tuple[Any, str | None, str]] = {
    bool: (bool, None, ""),
    int: (int, "N", "2"),
    float: (float, "NUMBER", "0.5"),
    str: (str, "NAME", "x"),
    object: (str, "NAME", "x"),  # Python takes other things too, such as a table.
    int | str: (str, "ID", "{}"),
    list[str]: (list[str], "NAME", "x"),
    list[int | str]: (list[str], "ID", "{}"),
    ForwardRef("Graph[Any]"): (Path, "FILE", "other.txt"),
}
_KINDS |= {kind | None: (own | None, *rest) for kind, (own, *rest) in _KINDS.items()}
#: The parameters that name a number on each edge.
_EDGE_PARAMETERS = (
    "weight",
    "distance",
    "capacity",
    "probability",
    "right_weight",
    "duration",
    "time",
)


class Group(commands.Group):
    """An algorithm's command is made only when it is named, since making all is slow."""

    def get_command(self, context: Any, name: str) -> Any:
        if name in self.commands:
            return self.commands[name]
        if (function := families.find(name.replace("-", "_"))) is None:
            known = [*self.commands, *(each.replace("_", "-") for each in families.names())]
            near = [each for each in known if name in each] or difflib.get_close_matches(
                name, known
            )
            offer = f" Did you mean {' or '.join(map(repr, near[:3]))}?" if near else ""
            context.fail(f"No such command {name!r}.{offer} See `longtail graph list`.")
        assert function is not None  # `fail` raises.
        single = typer.Typer(add_completion=False, rich_markup_mode=None)
        commands.register(single, _make_command(function, name), name)
        return typer.main.get_command(single)


def list_algorithms() -> None:
    """List the algorithms.

    \b
      longtail graph list
    """
    import pyarrow as pa

    from longtail.graph.algorithms.catalogue import entries

    rows = [
        (each.name.replace("_", "-"), each.family, each.lines, each.summary) for each in entries()
    ]
    table = pa.table(
        list(map(pa.array, zip(*rows, strict=True))), ["algorithm", "subject", "lines", "summary"]
    )
    show(table.to_reader())


def _make_command(function: Callable[..., Any], name: str) -> Callable[..., None]:
    """Make a command with an option for each of an algorithm's parameters that has help."""
    from longtail.graph.algorithms.arguments import DirectionError
    from longtail.graph.algorithms.catalogue import describe

    # Its signature is the plain one that `help()` shows, so the annotations are put back. The
    # first parameter is the graph, which the command reads from files.
    parameters = {
        each.name: each.replace(annotation=function.__annotations__[each.name])
        for each in list(inspect.signature(function).parameters.values())[1:]
    }
    documented = [each for each in parameters.values() if get_origin(each.annotation) is Annotated]
    own = [_make_option(each) for each in documented if each.name != "weight"]

    def algorithm(
        *,
        files: Files,
        columns: GraphColumns,
        graph_part: GraphPart,
        reading: ReadOptions,
        machine: MachineOptions,
        output: OutputFile = None,
        **given: Any,
    ) -> None:
        engine = machine.engine()
        graph = graph_part.read(files, columns, reading, engine)
        if columns.weight and "weight" in parameters:
            given["weight"] = "None" if columns.weight == "None" else "weight"
        for keyword, value in given.items():
            if isinstance(value, Path):
                given[keyword] = lt.Graph.read(value, directed=graph.directed)
            elif value == "None" and get_args(parameters[keyword].annotation)[0] == str | None:
                given[keyword] = None  # As its help says, for a property that the graph lacks.
        _note_weight(graph, name, {each.name: each.default for each in documented} | given, columns)
        try:
            deliver(function, graph, engine=engine, output=output, **given)
        except DirectionError as error:
            cure = direction_cure(files, columns, graph_part, directed=error.directed)
            raise DirectionError(error.directed, cure) from None

    # Typer makes the options from the signature, in which `own` takes the place of `**given`.
    first, *shared, _ = inspect.signature(algorithm).parameters.values()
    algorithm.__signature__ = inspect.Signature([first, *own, *shared])  # type: ignore[attr-defined]
    described = "\n\nColumns: ".join(describe(function))
    example = f"longtail graph {name} edges.txt"
    for position, each in enumerate((each for each in documented if each.default is each.empty), 1):
        example += f" {flag(each.name)} {_KINDS[get_args(each.annotation)[0]][2].format(position)}"
    algorithm.__doc__ = f"{described}\n\n\b\n  {example}"
    return algorithm


def _note_weight(
    graph: "lt.Graph", name: str, arguments: dict[str, Any], columns: GraphColumns
) -> None:
    """Name the weight if the algorithm uses it, and say so if it ignores a named one."""
    weight_options = [
        each for each in _EDGE_PARAMETERS if isinstance(arguments.get(each, 0), str | None)
    ]
    if any(arguments[each] in ("weight", graph.weight or "weight") for each in weight_options):
        note_weight(graph)
    elif columns.weight not in (None, "None"):
        cure = f" To use it, add {flag(weight_options[0])} weight." if weight_options else ""
        logging.getLogger("longtail").warning(f"{name} does not use {columns.weight!r}.{cure}")


def note_weight(graph: "lt.Graph") -> None:
    """Tell the user which column gave the graph its weights, if one did."""
    if graph.weight:
        logging.getLogger("longtail").info(f"Using weight: {graph.weight}.")


def _make_option(parameter: inspect.Parameter) -> inspect.Parameter:
    """Turn an algorithm's parameter into one that Typer takes for an option."""
    kind, help = get_args(parameter.annotation)
    own, value, _ = _KINDS[kind]
    help += " Repeat for more." * ("list" in str(own))
    names = ("-k", "--k") if parameter.name == "k" else ()
    annotation = Annotated[own, option(value, help, *names)]  # type: ignore[valid-type]
    return parameter.replace(annotation=annotation, kind=parameter.KEYWORD_ONLY)
