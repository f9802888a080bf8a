"""A saved graph: a folder with a Parquet table of its vertices, and one of its edges.

The first columns are the ids, or the ids of the ends, and the others are the properties. Both
tables' metadata holds the format's version and whether the graph is directed.

Each save also has a random stamp, in both tables. By it a reader knows that its two tables belong
together, and a writer that nobody has saved since it read.

Every read asks whether its path is such a folder, so the rest is imported only when it is needed.
"""

import json
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from longtail.errors import InputError, OptionError, OutputError, flag
from longtail.graph.store.edge_ids import EdgeIds
from longtail.graph.store.folders import is_live, lock, refuse_checkpoint, replace_folder
from longtail.graph.store.inputs.directions import with_direction
from longtail.graph.store.saved_tables import (
    KEY,
    Columns,
    open_table,
    pack,
    pack_flags,
    read_table,
    unpack,
    unpack_flags,
    with_ids,
    write_table,
)
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.graph.store.vertex_ids import infer_made_up
from longtail.kernels import arrow
from longtail.tables.files import atomic
from longtail.tables.files.locations import Location, locate
from longtail.tables.options import ReadOptions

VERSION = 1
_FILES = ("vertices.parquet", "edges.parquet")
#: How long a reader waits for an object store to get the second table of a save.
_TRIES, _SECONDS_BETWEEN_TRIES = 20, 0.1


def files_in(folder: Location) -> list[Location]:
    """Return the paths of a saved graph's two tables: of vertices, and of edges."""
    return [folder / name for name in _FILES]


def saved_at(path: Any) -> Location | None:
    """Return the folder that a path names if it is a saved or a live graph's, or else None."""
    path = path[0] if isinstance(path, list) and len(path) == 1 else path
    if not isinstance(path, str | os.PathLike):
        return None
    folder = locate(path)
    if os.path.isfile(str(folder)):
        return None
    with lock(folder, is_writer=False):
        is_local = any(os.path.exists(str(each)) for each in files_in(folder))
    return folder if is_local or is_live(folder) or _is_remote(folder) else None


def _is_remote(folder: Location) -> bool:
    """Whether this is a saved graph in an object store."""
    return (
        not isinstance(folder, os.PathLike) and not folder.suffix and files_in(folder)[0].exists()
    )


def check_folder(given: str | os.PathLike[str]) -> Location:
    """Return where to save, and refuse a place that holds anything but a graph."""
    if is_live(folder := locate(given)):
        return folder
    refuse_checkpoint(folder)
    atomic.check_parent(folder)
    with atomic.explain_write_errors(folder), lock(folder, is_writer=False):
        _stamps_in(folder)
    return folder


def _stamps_in(folder: Location) -> set[str]:
    """The stamps of a folder's tables. A folder that holds anything else is refused."""
    if folder.is_file():
        raise OutputError(f"{folder} is a file. Name a folder for the graph.")
    stamps = set()
    for file in folder.iterdir() if folder.exists() else ():
        if metadata := metadata_of(file):
            stamps.add(metadata.get("stamp", ""))
        elif file.name != atomic.COMPLETE or not file.is_file():
            raise OutputError(
                f"{folder} would be replaced, but it holds {file.name}, which is no part of "
                "a saved graph. Name a new folder."
            )
    return stamps


def metadata_of(file: Location) -> Any:
    """Return what a saved graph's table says of the graph. Any other file gives nothing."""
    if file.name not in _FILES or not file.is_file():
        return {}
    import pyarrow.parquet as pq

    try:
        with file.open("rb") as opened:
            return json.loads((pq.read_schema(opened).metadata or {}).get(KEY, "{}"))
    except ValueError:
        return {}


def canonical_name(folder: Location) -> str:
    """Return a name that is the same however the folder was named."""
    return str(folder.resolve() if isinstance(folder, Path) else folder)


def save(
    graph: GraphSnapshot,
    given: str | os.PathLike[str],
    known: Mapping[str, str],
    inputs: Sequence[Location],
) -> dict[str, str]:
    """Write the graph to a draft, and swap that with the folder. Return `{folder: new stamp}`.

    Args:
        known: By folder, the stamp that the graph last read or wrote there. Any other stamp
            means that someone else has saved meanwhile.
        inputs: The files that the graph was read from, which must not be lost.
    """
    folder = check_folder(given)
    place = canonical_name(folder)
    if place not in known and {*map(canonical_name, inputs)} & {
        *map(canonical_name, files_in(folder))
    }:
        raise OutputError(
            f"{folder} holds the input, which was read as a table. Name another folder."
        )
    with atomic.drafting(folder) as drafts:
        stamp = write_tables(graph, whole := drafts / "folder")
        with lock(folder, is_writer=True):
            stamps = _stamps_in(folder)
            if place in known and stamps - {known[place]}:
                raise OutputError(
                    f"Another run has saved {folder} meanwhile, and saving would lose its changes. "
                    "Nothing was saved. Read the graph and make this change again."
                )
            replace_folder(whole, folder)
    return {place: stamp}


def write_tables(graph: GraphSnapshot, folder: Location) -> str:
    """Make a new folder with the graph's tables, and return their stamp."""
    metadata = {
        "version": VERSION,
        "directed": graph.directed,
        "stamp": (stamp := os.urandom(16).hex()),
        "weight": graph.weight_name,
        "made_up": pack_flags(graph.made_up),
    }
    if not graph.edge_ids.are_numbers:
        metadata["edge_ids"] = pack(np.diff(graph.edge_ids, prepend=0).astype("<i8").tobytes())
    if graph.schema:
        metadata["schema"] = graph.schema
    ends = [graph.ids.take(arrow.column(each)) for each in (graph.sources, graph.targets)]
    of_edges = {k: each for k, each in graph.edge_properties.items() if k != graph.weight_name}
    tables = [
        with_ids({"~id": graph.ids}, graph.vertex_properties),
        with_ids(dict(zip(("~from", "~to"), ends, strict=True)), of_edges),
    ]
    folder.mkdir()
    for table, path in zip(tables, files_in(folder), strict=True):
        write_table(table.replace_schema_metadata({KEY: json.dumps(metadata)}), path)
    (folder / atomic.COMPLETE).open("wb").close()
    return stamp


def load(folder: Location, options: Mapping[str, Any]) -> tuple[GraphSnapshot, dict[str, str]]:
    """Read a saved graph.

    Return it, and `{folder: stamp}`. Options for reading tables are refused.
    """
    vertices, edges, metadata = _read_both(folder)
    check_options(folder, options, metadata)
    (_, ids), *vertex_columns = vertices
    ends = [pc.index_in(column, ids) for _, column in edges[:2]]
    if any(each.null_count for each in ends) or pc.less(ids[:-1], ids[1:]).false_count:
        raise InputError(f"{folder} has been changed. {_advice(metadata)}")
    sources, targets = (arrow.numbers(each, np.int32) for each in ends)
    graph = GraphSnapshot(
        ids, sources, targets, metadata["directed"], dict(vertex_columns), dict(edges[2:])
    )
    if (alias := metadata.get("weight")) and "weight" in graph.edge_properties:
        both = {**graph.edge_properties, alias: graph.edge_properties["weight"]}
        graph = replace(graph, edge_properties=both, weight_name=alias)
    if "made_up" in metadata:
        graph = replace(graph, made_up=unpack_flags(metadata["made_up"], len(ids)))
    else:  # Not every graph of format 1 records them.
        graph = replace(graph, made_up=infer_made_up(ids, graph.vertex_properties.get("id")))
    if "edge_ids" in metadata:
        steps = np.frombuffer(unpack(metadata["edge_ids"]), "<i8").reshape(2, -1)
        graph = replace(graph, edge_ids=EdgeIds(*steps.cumsum(axis=1)))
    graph = replace(graph, schema=metadata.get("schema", {}))
    graph = with_direction(graph, options.get("directed"), str(folder))
    return graph, {canonical_name(folder): metadata.get("stamp", "")}


def check_options(
    folder: Location, options: Mapping[str, Any], metadata: Mapping[str, Any]
) -> None:
    """Refuse options for reading tables, unless they say what the graph's `metadata` does."""
    usual = vars(ReadOptions()) | {"weight": "weight"}
    # The command line passes every option, so only one that differs from its default is refused.
    for name, value in options.items():
        is_usual = value in (None, False, usual.get(name), metadata.get(name))
        if not is_usual and name not in ("engine", "directed", "is_weight_noted"):
            raise OptionError(
                f"{folder} is a saved graph, which is read whole. Leave out {flag(name)}."
            )


def _advice(metadata: Mapping[str, Any]) -> str:
    """Return the sentence that says how to read a damaged graph's tables all the same."""
    direction = "--directed" if metadata["directed"] else "--undirected"
    return f"Read its tables as edges and --vertices, with {direction}."


def _read_both(folder: Location) -> tuple[Columns, Columns, dict[str, Any]]:
    """Return the columns of the vertices and the edges of one save, and its metadata."""
    for _ in range(_TRIES):
        with ExitStack() as stack:
            # An open file outlives its folder, so writers wait only for the opening.
            with lock(folder, is_writer=False):
                files = {path: stack.enter_context(open_table(path)) for path in files_in(folder)}
            (vertices, first), (edges, metadata) = (
                read_table(*each, version=VERSION) for each in files.items()
            )
        if first.get("stamp") == metadata.get("stamp"):
            return vertices, edges, metadata
        time.sleep(_SECONDS_BETWEEN_TRIES)
    raise InputError(f"The tables in {folder} come from different saves. {_advice(metadata)}")
