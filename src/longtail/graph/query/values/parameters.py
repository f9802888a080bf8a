"""The objects that a user passes as parameters, as a query's values."""

from collections.abc import Mapping
from decimal import Decimal
from types import NoneType
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa

from longtail.graph.query.values.objects import (
    TEMPORAL,
    EvaluationError,
    Token,
    Unique,
    as_key,
    check_int64,
    key_of,
)
from longtail.graph.query.values.temporal.arrays import has_temporal, values_of
from longtail.graph.query.values.temporal.types import Standard, from_standard


def from_python(value: Any) -> Any:
    """Convert a user's object. Arrays and columns become lists, and frames lists of maps."""
    if type(value) in (NoneType, bool, float, str, bytes, UUID):
        return value
    if type(value) is int:
        return check_int64(value)
    if isinstance(value, Mapping):
        return {as_key(from_python(key)): from_python(each) for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return Unique(sorted(map(from_python, value), key=key_of))
    if isinstance(value, list | tuple | range):
        return list(map(from_python, value))
    if hasattr(value, "columns") and hasattr(value, "__arrow_c_stream__"):
        try:
            return _from_frame(pa.table(value))
        except pa.ArrowException as error:
            raise EvaluationError(f"each column of a frame needs one type: {error}") from None
    if isinstance(value, Decimal):
        return float(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # The nulls of pandas.
        return None
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "mM":
        return _from_times(value)
    if isinstance(value, pa.Array | pa.ChunkedArray | pa.Scalar) and has_temporal(value.type):
        return _from_arrow(value)
    if isinstance(value, Standard):
        return from_standard(value)
    for name in ("to_pylist", "to_list", "tolist", "as_py"):
        if hasattr(value, name):
            return from_python(getattr(value, name)())
    if isinstance(value, (Token, *TEMPORAL)):
        return value
    raise EvaluationError(f"a query cannot hold a {type(value).__name__}.")


def _from_frame(table: pa.Table) -> list[Any]:
    columns = zip(*map(from_python, table.columns), strict=True)
    return [dict(zip(table.column_names, row, strict=True)) for row in columns]


def _from_arrow(value: Any) -> Any:
    """Convert Arrow's dates and times. Its own `to_pylist()` may drop nanoseconds."""
    if isinstance(value, pa.Scalar):
        return _from_arrow(pa.repeat(value, 1))[0]
    chunks = getattr(value, "chunks", [value])
    return [from_python(each) for chunk in chunks for each in values_of(chunk)]


def _from_times(value: Any) -> Any:
    """Convert NumPy's dates and durations. Its own `item()` makes integers of nanoseconds."""
    if value.ndim:
        return list(map(_from_times, value))
    is_fine = np.datetime_data(value.dtype)[0] == "ns"
    return from_python(pa.array(np.array([value]))[0] if is_fine else value.item())
