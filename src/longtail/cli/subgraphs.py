"""The options that choose a part of a graph, and `longtail graph convert`, which writes one."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import longtail as lt
from longtail.cli.options import Files, GraphColumns, MachineOptions, ReadOptions, option
from longtail.engine.base import Engine
from longtail.errors import OptionError

_part = partial(option, section="Part of the graph")


@dataclass
class GraphPart:
    """The keywords of `Graph.subgraph`. Its `where` is among the options for reading."""

    types: Annotated[
        list[str] | None, _part("NAME", "Keep the edges of this type. Repeat for more.")
    ] = None
    labels: Annotated[
        list[str] | None, _part("NAME", "Keep the vertices with this label. Repeat for more.")
    ] = None
    ids: Annotated[list[str] | None, _part("ID", "Keep this vertex. Repeat for more.")] = None
    vertex_where: Annotated[
        str | None, _part("SQL", "Keep the vertices that meet this. --where does so for edges.")
    ] = None
    keep_isolated: Annotated[
        bool, _part(None, "Whether vertices with no edge stay.", "--keep-isolated/--drop-isolated")
    ] = True
    one_way: Annotated[
        bool, _part(None, "Let each edge lead only from its source to its target.", "--one-way")
    ] = False

    def read(
        self, files: list[Path], columns: GraphColumns, reading: ReadOptions, engine: Engine
    ) -> "lt.Graph":
        """Read the graph, and return the chosen part."""
        if self.one_way and columns.directed is not None:
            raise OptionError("Pass only one of --one-way, --directed and --undirected.")
        where = None
        if reading.where is not None and _is_read_whole(files):
            where, reading = reading.where, replace(reading, where=None)
        if self.one_way:  # Read so, a file's edges stay as they are, whatever it says of them.
            columns = replace(columns, directed=False)
        graph = columns.read(files, reading, engine)
        if self.one_way:
            graph = graph.to_directed(both_ways=False)
        if where is None and self == GraphPart(one_way=self.one_way):
            return graph
        return graph.subgraph(
            self.ids,
            labels=self.labels,
            types=self.types,
            where=where,
            vertex_where=self.vertex_where,
            keep_isolated=self.keep_isolated,
        )


def _is_read_whole(files: list[Path]) -> bool:
    """Whether the input is a saved graph or a file of a whole one, whose reader skips no edge."""
    from longtail.graph.store.inputs.tables import is_whole_graph
    from longtail.graph.store.saved_graph import saved_at

    return saved_at(files) is not None or is_whole_graph(files)


def direction_cure(
    files: list[Path], columns: GraphColumns, part: GraphPart, *, directed: bool
) -> str:
    """Say which option makes this input `directed`, or undirected."""
    given = {True: "--directed", False: "--undirected", None: "--one-way" * part.one_way}
    instead = f" instead of {given[columns.directed]}" if given[columns.directed] else ""
    if not directed:
        return f"Pass --undirected{instead}."
    if columns.directed is None and _is_read_whole(files):
        return (
            "Pass --one-way, so that each edge leads from its source to its target, "
            "or --directed, so that it is two opposite edges."
        )
    return f"Pass --directed{instead}."


def convert(
    files: Files,
    output: Annotated[
        Path, option("PATH", "A .graphml file, or a folder to save the graph in.", "-o", "--output")
    ],
    columns: GraphColumns,
    part: GraphPart,
    reading: ReadOptions,
    machine: MachineOptions,
) -> None:
    """Write a graph, or a part of it, as GraphML or as a saved graph.

    \b
      longtail graph convert edges.csv -o edges.graphml
    """
    from longtail.tables.formats.opening import extension_of

    is_graphml = extension_of(output) in (".graphml", ".xml")
    if not is_graphml and output.suffix and not output.is_dir():
        raise OptionError(f"Cannot write {output}. Name a .graphml file, or a folder with no dot.")
    graph = part.read(files, columns, reading, machine.engine())
    if is_graphml:
        graph.write_graphml(output)
    else:
        graph.save(output)
