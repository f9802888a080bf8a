"""Vertex ids that users give, beside those that Cypher has to make up.

A vertex needs a distinct id of the graph's one type, but its property `id` may be missing, repeated
or of another type. Such a vertex has a made-up id, which it gives up to any that asks for it.
"""

import bisect
import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags
from longtail.tables.values.items import as_type

#: Up to so many ids are found by binary search. More are worth hashing all the graph's ids.
_FEW_IDS = 1000


def as_id(value: Any) -> Any:
    """Return a whole float as an integer, since a data frame with gaps holds its integers so."""
    is_whole = type(value) is float and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


def wanted_ids(graph: GraphSnapshot) -> pa.Array | None:
    """Return, as text, the property `id` of each vertex whose id is made up, and null for others.

    Return None if there is no such vertex.
    """
    column = graph.vertex_properties.get("id")
    if graph.made_up is None or column is None or (text := _as_text(column)) is None:
        return None
    wanted = pc.if_else(arrow.mask(graph.made_up), text, pa.nulls(len(text), arrow.TEXT))
    return wanted if wanted.null_count < len(wanted) else None


def _as_text(column: pa.Array) -> pa.Array | None:
    """Return a column as text, or None if its type cannot hold ids."""
    if isinstance(column.type, pa.JsonType):
        values = [each and str(as_id(json.loads(each))) for each in column.storage.to_pylist()]
        return pa.array(values, arrow.TEXT)
    is_id = pa.types.is_integer(column.type) or column.type in (arrow.TEXT, pa.float64())
    return column.cast(arrow.TEXT) if is_id else None


def vertex_numbers(ids: pa.Array, wanted: pa.Array | None, given: list[Any]) -> list[int]:
    """Return the numbers of the vertices that a user named by their ids or `wanted` ids."""
    return _search(ids, real_ids(ids, wanted, given))


def _search(ids: pa.Array, given: list[Any]) -> list[int]:
    """Return the position of each given id in the ascending `ids`. An unknown one is refused."""
    wanted = [
        each if type(each) is (str if ids.type == arrow.TEXT else int) else as_type(each, ids.type)
        for each in given
    ]
    if len(given) > _FEW_IDS and isinstance(ids, pa.Array):  # Sharded ids are not.
        numbers = pc.index_in(pa.array(wanted, ids.type), ids).to_pylist()
    else:
        found = [
            len(ids) if each is None else bisect.bisect_left(ids, each, key=lambda id: id.as_py())
            for each in wanted
        ]
        pairs = zip(found, wanted, strict=True)
        numbers = [at if at < len(ids) and ids[at].as_py() == each else None for at, each in pairs]
    if None in numbers:
        raise InputError(f"The graph has no vertex {given[numbers.index(None)]!r}.")
    return numbers  # type: ignore[no-any-return]


def real_ids(ids: pa.Array, wanted: pa.Array | None, given: list[Any]) -> list[Any]:
    """Replace each `wanted` id among those given with its vertex's made-up id. Others stay."""
    if wanted is None:
        return given
    texts = [str(as_id(each)) for each in given]
    claimants: dict[str, Any] = {}
    for row in np.flatnonzero(arrow.flags(pc.is_in(wanted, arrow.text(texts)))).tolist():
        text = wanted[row].as_py()
        own = as_type(text, ids.type)
        if text in claimants or (own is not None and pc.index(ids, own).as_py() not in (-1, row)):
            raise InputError(
                f"Several vertices have the id {text if own is None else own!r}. "
                "Give each an id of its own, with Cypher's SET."
            )
        claimants[text] = ids[row].as_py()
    return [claimants.get(text, each) for text, each in zip(texts, given, strict=True)]


def has_own_ids(ids: pa.Array, column: pa.Array, made_up: Flags) -> bool:
    """Whether the property `id` is a table's own column, beside another that gave the ids."""
    if (text := _as_text(column)) is None:
        return bool(column.null_count < len(column) and not made_up.any())
    differs = pc.not_equal(text, ids.cast(arrow.TEXT))
    return bool((arrow.flags(differs) & arrow.flags(differs.is_valid()) & ~made_up).any())


def infer_made_up(ids: pa.Array, column: pa.Array | None) -> Flags | None:
    """Tell which ids are made up, in a saved graph that does not say.

    `column` is the property `id`. A table can bring a column `id` that is not its vertices' ids.
    That one is told apart by being complete and distinct, or by never agreeing with them while it
    holds values that are no ids.
    """
    if column is None or column.null_count == len(column):
        return None if column is None else np.ones(len(ids), np.bool_)
    if (text := _as_text(column)) is None:
        return None
    differs: Flags = ~arrow.flags(pc.equal(text, ids.cast(arrow.TEXT)).fill_null(False))
    is_complete = not text.null_count and len(text.unique()) == len(text)
    is_apart = differs.all() and pc.is_in(text.drop_null(), ids.cast(arrow.TEXT)).false_count
    is_own = (is_complete and not isinstance(column.type, pa.JsonType)) or is_apart
    return None if is_own else differs
