"""Writing to a live graph from the command line."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import longtail as lt
from longtail.cli.options import Files, GraphColumns, MachineOptions, ReadOptions, option
from longtail.errors import OptionError

LiveFolder = Annotated[
    Path | None, option("FOLDER", "The live graph to change, on disk. It is made if need be.")
]


def folder_to_write(live: Path | None, files: list[Path] | None, save: Path | None) -> Path | None:
    """The live graph that a query is to change: `--live`, or its one FILE if that is live."""
    from longtail.graph.store.folders import is_live

    if live and (files or save):
        raise OptionError("With --live, the folder is the graph. Name no FILE and no --save.")
    if not files or len(files) > 1 or not is_live(files[0]):
        return live
    return None if save and save.resolve() != files[0].resolve() else files[0]


def open_graph(folder: Path, columns: GraphColumns, reading: ReadOptions) -> "lt.Graph":
    """Open a live graph for writing. Options for reading tables are refused."""
    from longtail.graph.store.saved_graph import check_options

    check_options(folder, columns.keywords(reading), {})
    return lt.Graph.open(folder, directed=columns.directed)


def add(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A live graph, which may be new.")],
    files: Files,
    columns: GraphColumns,
    reading: ReadOptions,
    machine: MachineOptions,
) -> None:
    """Add the edges in some files to a live graph, all or none.

    \b
      longtail graph add payments monday.csv --directed
    """
    from longtail.graph.store.saved_graph import saved_at

    options: dict[str, Any] = columns.keywords(reading) | {"is_weight_noted": True}
    if options.pop("vertices") or options.pop("id"):
        raise OptionError("This adds only edges. Set the vertices' properties with Cypher.")
    options["engine"] = machine.engine()
    if saved_at(folder):
        with lt.Graph.open(folder, directed=columns.directed) as graph:
            graph.add_edges(files, **options)
        return
    # The files come first: they may say that a new graph is directed, or be unreadable.
    first = lt.Graph.read(files, **options)
    with lt.Graph.open(folder, directed=first.directed) as graph:
        graph.add_edges(first)
