"""Arrays of any type, in the few types that queries compute with."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.query.columns import FLOAT, INTEGER, TEXT
from longtail.kernels import arrow
from longtail.kernels.arrays import offsets_of


def widened(array: pa.Array) -> pa.Array:
    return decoded(array, _wide)


def decoded(array: pa.Array, convert: Callable[[pa.Array], pa.Array] = lambda a: a) -> pa.Array:
    """With no categoricals, and with the scalars converted, also within lists and structs."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        values = array.dictionary
        values = values.cast(TEXT) if values.type == pa.string_view() else values
        return decoded(values.take(array.indices), convert)
    if pa.types.is_struct(kind) and kind.num_fields:
        parts = [decoded(each, convert) for each in array.flatten()]
        return pa.StructArray.from_arrays(parts, kind.names, mask=array.is_null())
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        nulls, lengths = array.is_null(), pc.list_value_length(array).cast(INTEGER)
        offsets = offsets_of(np.where(arrow.flags(nulls), 0, arrow.numbers(lengths, np.int64)))
        items = decoded(array.flatten(), convert)
        return pa.LargeListArray.from_arrays(arrow.column(offsets), items, mask=nulls)
    return convert(array)


def _wide(array: pa.Array) -> pa.Array:
    kind = array.type
    if pa.types.is_integer(kind) and (pc.max(array).as_py() or 0) < 2**63:
        return array.cast(INTEGER)
    if pa.types.is_decimal(kind):  # Cast directly, 19.99 misses the nearest float.
        return array.cast(TEXT).cast(FLOAT)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return array.cast(FLOAT, safe=False)
    return array.cast(TEXT) if kind in (pa.string(), pa.string_view()) else array
