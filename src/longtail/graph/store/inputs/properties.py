"""Naming and typing a graph's properties, with a note wherever either must change."""

import ast
import datetime
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.store.inputs import columns
from longtail.kernels import arrow

#: A snapshot, or a sharded graph.
AnyGraph = TypeVar("AnyGraph", bound=Any)

_WEIGHT_ATTRIBUTE = r"[{ ]'weight': (?:np\.\w+\()?(?P<weight>[^,)}]*)"
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")


def free_name(name: str, taken: Collection[str]) -> str:
    """Return the name, with as many underscores after it as make it differ from those taken."""
    free = name
    while free in taken:
        free += "_"
    if free != name:
        logging.getLogger("longtail").warning(
            f"The name {name!r} is taken, so a second property of that name is {free!r}."
        )
    return free


def with_weight_named(graph: AnyGraph, name: str | None) -> AnyGraph:
    """Keep the weights under their column's own name too."""
    if name is None or name == "label" or name in graph.edge_properties:
        return graph
    both = {**graph.edge_properties, name: graph.edge_properties["weight"]}
    return replace(graph, edge_properties=both, weight_name=name)


def of_attributes(rows: Sequence[Mapping[Any, Any]], but: str | None = None) -> dict[str, pa.Array]:
    """Return a column for each key of some dictionaries, `but` one."""
    found: dict[str, pa.Array] = {}
    for name in dict.fromkeys(name for row in rows for name in row if name != but):
        found[free_name(str(name), found)] = of_values(name, [row.get(name) for row in rows])
    return found


def of_values(name: object, values: list[Any]) -> pa.Array:
    """Return Python values as a column of their one type, or else of text, with a warning."""
    try:
        # Arrow would take True for 1.0, text for bytes and a time for its day.
        if len(set(map(_family, set(map(type, values)) - {type(None)}))) <= 1:
            return columns.plain(pa.array(values))
    except columns.CONVERSION_ERRORS:
        pass
    logging.getLogger("longtail").warning(
        f"The attribute {name!r} has no one type that a column can hold, so it becomes text."
    )
    return pa.array([None if value is None else str(value) for value in values], arrow.TEXT)


def _family(kind: type) -> object:
    """Return the group of types that can share a column with this one."""
    families = (bool | np.bool_, Number, str, bytes, datetime.datetime, datetime.date)
    return next((each for each in families if issubclass(kind, each)), object)


def of_printed_attributes(text: pa.Array, name: str) -> dict[str, pa.Array]:
    """Return the properties in the dictionaries that NetworkX prints in edge lists.

    Unless they hold only weights, the property `attributes` keeps their text.
    """
    found = {}
    weights = pc.struct_field(pc.extract_regex(text, _WEIGHT_ATTRIBUTE), 0)
    if weights.null_count < len(weights):
        found["weight"] = columns.as_weights(
            weights.fill_null("1"), lambda row: f"{name}, edge {row + 1}"
        )
    if not pc.match_substring_regex(text, r"^\{('weight': [^,]*)?\}$").false_count:
        return found
    found["attributes"], coded = text, text.fill_null("{}").dictionary_encode()
    try:
        rows = [dict(_parse_dictionary(each)) for each in coded.dictionary.to_pylist()]
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        logging.getLogger("longtail").warning(
            f"{name} has attributes that are not plain values. They are the text 'attributes'."
        )
        return found
    for key, column in of_attributes(rows, but="weight").items():
        found[free_name(key, found)] = column.take(coded.indices)
    return found


def _parse_dictionary(text: str) -> Any:
    """Read a Python literal, in which NumPy's scalars may be printed as `np.float64(1)`."""
    try:
        return ast.literal_eval(text)
    except ValueError:
        return ast.literal_eval(_NUMPY_SCALAR.sub(r"\1", text))


def concatenate(
    parts: Sequence[Mapping[str, pa.Array]], counts: Sequence[int]
) -> dict[str, pa.Array]:
    """Join the properties of several tables, which have `counts` rows, into those of one."""
    if len(parts) == 1:
        return dict(parts[0])
    found = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        some = [part.get(name, pa.nulls(count)) for part, count in zip(parts, counts, strict=True)]
        kinds = {each.type for each in some if each.null_count < len(each)}
        if len(kinds) <= 1:
            kind = kinds.pop() if kinds else arrow.TEXT
            found[name] = pa.concat_arrays(
                [each if each.type == kind else pa.nulls(len(each), kind) for each in some]
            )
            continue
        values = [value for each in some for value in each.to_pylist()]
        if name == "label":
            values = [[each] if isinstance(each, str) else each for each in values]
        found[name] = of_values(name, values)
    return found
