"""Whether a graph is directed: what its file says, and what the user asks for instead."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError
from longtail.graph.store.inputs.column_roles import parse_header
from longtail.graph.store.inputs.numbering import check_size
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Flags

#: SNAP's `# Directed graph` and KONECT's `% asym unweighted`.
_COMMENT = re.compile(r"#\s*(directed|undirected)\b|%\s*(asym|sym|bip)\b", re.IGNORECASE)
#: By a column's name, the cells that say that an edge is directed, and those that say it is not.
_CELLS = {"type": (["directed"], ["undirected", "mutual"]), "directed": (["true"], ["false"])}
#: Such a column is about direction if half of so many first cells are those.
SAMPLE = 100


class StatedDirection(NamedTuple):
    """What an input says of its edges."""

    #: Whether all of them are directed, or which are.
    directed: bool | Flags
    #: What says so, to be named in a note.
    by: str


def comment_word(comments: Sequence[str]) -> str | None:
    """The word by which the comments above an edge list state its kind, in lower case."""
    found = next(filter(None, map(_COMMENT.match, comments)), None)
    return (found[1] or found[2]).lower() if found else None


def by_comments(words: Sequence[str | None], wanted: bool | None) -> StatedDirection | None:
    """Return the direction that files' comments state. `words` has each one's `comment_word`."""
    ways = {word in ("directed", "asym") for word in words if word}
    if len(ways) > 1 and wanted is not False:
        raise InputError(
            "Some of the files say that they are directed, and others that they are not. "
            "Read them apart, or with --undirected."
        )
    return StatedDirection(any(ways), "its comment") if ways else None


def by_headers(ends: Sequence[str]) -> StatedDirection | None:
    """Return "directed" for Neo4j's and Neptune's headers, whose edges always are."""
    is_marked = ends and all(parse_header(end).is_marked for end in ends)
    return StatedDirection(directed=True, by=f"the header {ends[0]!r}") if is_marked else None


def may_state(name: str) -> bool:
    """Whether a column of this name may hold the edges' directions."""
    return name.lower() in _CELLS


def by_column(properties: Mapping[str, pa.Array], wanted: bool | None) -> StatedDirection | None:
    """Return the directions in Gephi's column `Type`, or in a column `directed`.

    An empty cell is directed, as in Gephi.
    """
    for name, column in properties.items():
        if not may_state(name) or column.type not in (arrow.TEXT, pa.bool_()):
            continue
        one_way, both_ways = _CELLS[name.lower()]
        words, first = arrow.text(one_way + both_ways), column.drop_null()[:SAMPLE]
        telling = pc.is_in(pc.utf8_lower(first.cast(arrow.TEXT)), words).true_count
        if 2 * telling < max(len(first), 1):
            continue
        cells = pc.utf8_lower(column.cast(arrow.TEXT))
        odd = column.filter(pc.invert(pc.is_in(cells, words))).drop_null()
        if len(odd) and wanted is None:
            raise InputError(
                f"The column {name!r} says whether edges are directed, but holds "
                f"{odd[0].as_py()!r:.40}. Mend it, or pass --directed or --undirected."
            )
        is_undirected = arrow.flags(pc.is_in(cells, arrow.text(both_ways)))
        return StatedDirection(~is_undirected, f"the column {name!r}")
    return None


def is_directed(stated: StatedDirection | None, wanted: bool | None, name: str) -> bool:
    """Whether the graph is to be directed: as is `wanted`, or else as is `stated`."""
    if stated is None or wanted is not None:
        return bool(wanted)
    any_directed, all_directed = bool(np.any(stated.directed)), bool(np.all(stated.directed))
    if any_directed != all_directed:
        raise InputError(
            f"{name} mixes directed and undirected edges. Pass --directed, to make each "
            "undirected edge two opposite ones, or --undirected (directed=True or False in "
            "Python)."
        )
    kind = "directed" if all_directed else "undirected"
    logging.getLogger("longtail").info(f"Reading {name} as {kind}, as {stated.by} says.")
    return all_directed


def apply_direction(
    graph: GraphSnapshot, stated: StatedDirection | None, wanted: bool | None, name: str
) -> GraphSnapshot:
    """Return the graph with the direction that is `wanted`, or else that is `stated`.

    An edge that is stated to be undirected leads both ways, so in a directed graph it is two.
    """
    if stated is None or not wanted:
        return replace(graph, directed=is_directed(stated, wanted, name))
    doubled = np.flatnonzero(np.logical_not(stated.directed) & (graph.sources != graph.targets))
    if len(doubled):
        logging.getLogger("longtail").info(
            f"{name}: {len(doubled):,} undirected edge(s) become two opposite edges each."
        )
        check_size(len(graph.sources) + len(doubled), "edges")
        rows = arrow.column(np.r_[np.arange(len(graph.sources)), doubled])
        graph = replace(
            graph,
            sources=np.r_[graph.sources, graph.targets[doubled]],
            targets=np.r_[graph.targets, graph.sources[doubled]],
            edge_properties={key: each.take(rows) for key, each in graph.edge_properties.items()},
        )
    return replace(graph, directed=True)


def with_direction(graph: GraphSnapshot, wanted: bool | None, name: str) -> GraphSnapshot:
    """Return a graph that already has a direction with the one that is `wanted`, if any."""
    if wanted is None:
        return graph
    return apply_direction(graph, StatedDirection(graph.directed, by=""), wanted, name)


def mirror_images(rows: Array, columns: Array, values: Array | None) -> Flags:
    """Which entries above a matrix's diagonal only repeat one below it, value and all.

    Entries pair off one to one, so a third of the same place and value is no image.
    """
    # An entry and its mirror image have the same place: the greater index above the lesser.
    places = (np.maximum(rows, columns).astype(np.int64) << 32) | np.minimum(rows, columns)
    is_upper = rows < columns
    images = np.zeros(len(rows), np.bool_)
    if not is_upper.any():
        return images
    keys = [places] if values is None else [values, places]
    order = np.lexsort([is_upper, *keys])
    is_first = np.r_[True, np.logical_or.reduce([np.diff(key[order]) != 0 for key in keys])]
    starts, groups = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    lowers = np.add.reduceat(~is_upper[order], starts, dtype=np.int64)[groups]
    # Within a group the lower entries come first, and as many of the upper ones are images.
    images[order] = is_upper[order] & (np.arange(len(order)) - starts[groups] < 2 * lowers)
    return images
