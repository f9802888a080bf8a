"""Turning the values that queries write into the Arrow arrays in which properties are stored."""

from collections.abc import Mapping
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.query.values.arrays import array_of, gather
from longtail.graph.query.values.columns import ARROW_TYPES, MIXED, ArrowColumn, flatten
from longtail.graph.query.values.objects import TEMPORAL, EvaluationError, kind_of
from longtail.graph.query.values.tagged import tag_in, to_json
from longtail.graph.query.values.temporal.arrays import temporal_array
from longtail.kernels import arrow

#: The Python type of each Arrow type whose values need no conversion.
SCALARS = {kind: python for python, kind in ARROW_TYPES.items()}


def encode_values(values: list[Any]) -> pa.Array:
    """A property's values as an array. Where they have several types, each is JSON."""
    return _as_json(values) if (array := _of_one_type(values)) is None else array


def _as_json(values: list[Any]) -> pa.Array:
    try:
        texts = [None if each is None else to_json(each) for each in values]
    except TypeError:
        raise EvaluationError(
            "a property that holds this kind of value is not supported."
        ) from None
    if tag := tag_in([each for each in values if isinstance(each, list | dict)]):
        raise EvaluationError(f"a property with a map whose only key is {tag!r} is not supported.")
    return pa.ExtensionArray.from_storage(MIXED, array_of(texts, str))


def _of_one_type(values: list[Any], like: pa.DataType | None = None) -> pa.Array | None:
    """The values as an array of their own type, or None if they have several types.

    Dates and times get the type `like`, if that holds them.
    """
    kinds = {kind_of(each) for each in values if each is not None}
    if len(kinds) != 1:
        return None if kinds else pa.nulls(len(values))
    (kind,) = kinds
    if kind in ARROW_TYPES:
        return array_of(values, kind)
    if kind in TEMPORAL:
        return temporal_array(values, like)
    if kind is not list:
        return pa.array(values) if kind is bytes else None
    lists = flatten([each or [] for each in values])
    if (items := _of_one_type(lists.items.values(), getattr(like, "value_type", None))) is None:
        return None
    nulls = arrow.mask(np.array([each is None for each in values]))
    return pa.LargeListArray.from_arrays(arrow.column(lists.offsets), items, mask=nulls)


def encode_as(values: list[Any], kind: pa.DataType) -> pa.Array | None:
    """The values as an array of this type, or None if it cannot hold them as they are."""
    if kind == MIXED:
        return _as_json(values)
    if (array := _of_one_type(values, kind)) is None or array.type == kind:
        return array
    if array.null_count == len(array):
        return pa.nulls(len(array), kind)
    are_empty_lists = array.type == pa.large_list(pa.null()) and pa.types.is_large_list(kind)
    return array.cast(kind) if are_empty_lists else None


def conformed(values: list[Any], kind: pa.DataType, scalar: type | None) -> list[Any] | None:
    """The values as a column of this type would give them back, or None if it cannot hold them.

    `scalar` is the type's entry in `SCALARS`, for which no array need be made.
    """
    if scalar is None:
        array = encode_as(values, kind)
        return None if array is None else ArrowColumn(array).values()
    if not {*map(type, values)} <= {scalar, NoneType}:
        return None
    if scalar is str:  # Half a character must fail now, and not when the column is next merged.
        "".join(filter(None, values)).encode()
    return values


def with_cells(old: pa.Array, count: int, cells: Mapping[int, Any]) -> pa.Array:
    """A copy that is padded with nulls to `count` values, and has these values by position.

    Its type is the narrowest that holds what it then has.
    """
    values = list(cells.values())
    # `picks` indexes the old values followed by the new ones, and -1 is null.
    picks = np.arange(count)
    picks[len(old) :] = -1
    picks[np.fromiter(cells, np.int64, len(cells))] = len(old) + np.arange(len(values))
    if (new := encode_as(values, old.type)) is not None:
        return narrowed(gather(pa.concat_arrays([old, new]), picks))
    if arrow.flags(old.is_valid())[picks[(picks >= 0) & (picks < len(old))]].any():
        both = [*ArrowColumn(old).values(), *values, None]
        return encode_values([both[pick] for pick in picks.tolist()])
    return gather(encode_values(values), picks - len(old))  # No old value is left.


def narrowed(array: pa.Array) -> pa.Array:
    """Turn JSON back into an array of one type, if the values that differed have gone."""
    if array.type != MIXED:
        return array
    # Decoding is slow. JSON's first character, and a number's point, show most mixtures without it.
    texts = array.storage.drop_null()
    starts = pc.utf8_slice_codeunits(texts, 0, 1).unique().to_pylist()
    families = {each if each in '"[{' else each in "tf" for each in starts}
    if len(families) > 1 or "{" in families:
        return array
    if families == {False} and 0 < pc.match_substring_regex(texts, r"\D$|[.e]").true_count < len(
        texts
    ):
        return array
    return encode_values(ArrowColumn(array).values())
