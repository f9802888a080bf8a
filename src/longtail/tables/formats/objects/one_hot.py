"""Matrices and frames of flags, in which each row is a basket and each column an item."""

from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, offsets_of
from longtail.tables.formats.objects.sequences import from_values
from longtail.tables.table import LINE


def from_matrix(matrix: Any, names: pa.Array | None = None) -> pa.Table:
    """Read each row as the basket of the columns that are not zero: their names, or numbers."""
    if isinstance(matrix, np.ndarray):
        matrix = np.nan_to_num(matrix, posinf=2, neginf=2) if matrix.dtype.kind == "f" else matrix
        if matrix.dtype.kind not in "biuf" or (matrix.dtype.kind != "b" and not _are_flags(matrix)):
            raise InputError("A matrix must hold only 0 and 1. Pass rows of items with .tolist().")
        cells_set = np.flatnonzero(matrix)
        offsets = np.searchsorted(cells_set, np.arange(len(matrix) + 1) * matrix.shape[1])
        items = (cells_set % max(1, matrix.shape[1])).astype(np.int32)
    else:
        matrix = matrix.tocsr()
        offsets, items = matrix.indptr, matrix.indices[: matrix.nnz]
        stored = matrix.data[: matrix.nnz]
        if not (is_set := (stored != 0) & ~np.isnan(stored)).all():
            offsets, items = offsets_of(is_set)[offsets], items[is_set]
    values = arrow.column(items)
    if names is not None:
        values = pa.DictionaryArray.from_arrays(values, names)
    lists = pa.LargeListArray.from_arrays(arrow.column(offsets.astype(np.int64)), values)
    return pa.table({LINE: lists})


def _are_flags(values: Array) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def from_flags(native: Any) -> pa.Table | None:
    """Read a one-hot frame, or return None for any other frame. A null is not set."""
    frame = nw.from_native(native, eager_only=True)
    if not frame.columns:
        return None
    if frame.implementation.is_pandas_like() and hasattr(native, "sparse"):
        if any(dtype.fill_value != 0 for dtype in native.dtypes):
            return from_flags(native.sparse.to_dense())
        return from_matrix(native.sparse.to_coo(), _column_names(frame))
    if not all(kind == nw.Boolean or kind.is_numeric() for kind in frame.schema.dtypes()):
        return None
    values = frame.to_numpy()
    if values.dtype.kind in "Of":
        values = np.nan_to_num(frame.select(nw.all().cast(nw.Float32).fill_null(0)).to_numpy())
    if values.dtype.kind != "b" and not _are_flags(values):
        return None
    return from_matrix(values, _column_names(frame))


def _column_names(frame: nw.DataFrame[Any]) -> pa.Array:
    names = frame.columns
    return from_values(names if len(set(map(type, names))) == 1 else list(map(str, names)))
