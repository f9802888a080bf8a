"""The ways in which a user may say which community each vertex is in."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError, OptionError
from longtail.graph.algorithms.arguments import vertex_ids
from longtail.graph.flash.types import VERTEX
from longtail.graph.graph import Graph
from longtail.graph.store.joining import as_table, find_vertices
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs


def community_numbers(graph: Graph[Any], communities: object) -> Longs:
    """Return each vertex's community as a number from 0 up to the count of vertices.

    Args:
        communities: A vertex property's name, a table, `{id: community}`, or groups of ids.
    """
    stored = graph._stored
    if isinstance(communities, str):
        names = stored.viewed({(VERTEX, "name"): communities}).properties[VERTEX, "name"]
    else:
        names = _by_vertex(stored.snapshot, _as_columns(communities))
    if names.null_count:
        lacking = stored.snapshot.ids.filter(names.is_null())[0].as_py()
        raise InputError(f"The vertex {lacking!r} is in no community. Each must be in one.")
    if names.type == pa.int64() and len(names):
        numbers = arrow.numbers(names, np.int64)
        if numbers.min() >= 0 and numbers.max() < len(numbers):
            return numbers
    try:
        numbers = pc.dictionary_encode(names).indices
    except pa.ArrowNotImplementedError:
        raise InputError("A community is named by one number or text, not by a list.") from None
    return arrow.numbers(numbers.cast(pa.int64()), np.int64)


def _as_columns(communities: object) -> dict[str, pa.Array]:
    """Return the columns `id` and `community`."""
    if isinstance(communities, Mapping) and not _is_many(communities.get("id")):
        communities = {"id": list(communities), "community": list(communities.values())}
    elif not isinstance(communities, Mapping) and not hasattr(communities, "columns"):
        given = list(communities) if isinstance(communities, Iterable) else [communities]
        if not all(map(_is_many, given)):
            raise OptionError(
                "communities must be a property's name, a table, {id: community} or sets of ids."
            )
        groups = list(map(vertex_ids, given))
        communities = {
            "id": [each for group in groups for each in group],
            "community": np.repeat(np.arange(len(groups)), list(map(len, groups))),
        }
    table = as_table(communities)
    others = ["community"] if "community" in table else [name for name in table if name != "id"]
    if "id" not in table or len(others) != 1:
        raise InputError("The table of communities needs the columns 'id' and 'community'.")
    return {"id": table["id"], "community": table[others[0]]}


def _is_many(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _by_vertex(graph: GraphSnapshot, table: dict[str, pa.Array]) -> pa.Array:
    """Return each vertex's community, or null if the table has no row for it."""
    if table["id"].equals(graph.ids):
        return table["community"]
    if not len(table["id"]):
        return pa.nulls(len(graph.ids), pa.int64())
    numbers, rows = find_vertices(graph, table["id"]), np.full(len(graph.ids), -1)
    rows[numbers] = np.arange(len(numbers))
    if len(repeated := numbers[rows[numbers] != np.arange(len(numbers))]):
        twice = graph.ids[int(repeated[0])].as_py()
        raise InputError(f"The vertex {twice!r} is listed twice. Each must be in one community.")
    return table["community"].take(pa.array(rows, mask=rows < 0))
