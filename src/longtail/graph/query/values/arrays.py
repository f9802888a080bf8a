"""The Arrow arrays under columns: making them, picking from them, and encoding them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs

_MANY_TEXTS = 100_000


def dictionary_codes(array: pa.Array) -> tuple[Array, int]:
    """A code for each value, and the number of codes. Null has the last code."""
    if array.type == pa.float64():  # Zero has two spellings, and NaN many.
        floats = arrow.numbers(array, np.float64)
        # Adding 0.0 turns -0.0 into 0.0.
        floats = np.where(floats == floats, floats + 0.0, np.nan)
        array = arrow.with_nulls(floats, arrow.flags(array.is_null()))
    encoded = array.dictionary_encode()
    codes, count = arrow.numbers(encoded.indices, np.int32), len(encoded.dictionary)
    if array.null_count:
        codes = np.where(arrow.flags(array.is_null()), count, codes)
    return codes, count + 1


def gather(array: pa.Array, picks: Longs) -> pa.Array:
    """The array's values at these indexes. A negative index gives null."""
    indices = arrow.with_nulls(picks, picks < 0) if has_negatives(picks) else arrow.column(picks)
    return pc.call_function("array_take", [array, indices])


def has_negatives(numbers: Longs) -> bool:
    """Whether any is below zero. On short arrays, `argmin` is quicker than `min`."""
    return len(numbers) > 0 and bool(numbers[numbers.argmin()] < 0)


def array_of(values: Sequence[Any], kind: type) -> pa.Array:
    """An Arrow array of Python values of one type, or nulls.

    `pa.array` imports pandas, so it is used only where that is a small part of the time.
    """
    if kind is str and len(values) > _MANY_TEXTS:
        return pa.array(values, arrow.TEXT)
    nulls = np.array([each is None for each in values], np.bool_)
    if nulls.any():
        values = [kind() if each is None else each for each in values]
    if kind is not str:
        return arrow.with_nulls(np.array(values, kind), nulls)
    texts = arrow.text(values)
    return gather(texts, np.where(nulls, -1, np.arange(len(nulls)))) if nulls.any() else texts
