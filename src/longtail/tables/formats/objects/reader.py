"""Opening a Python object as a table."""

import functools
import itertools
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.tables.formats.arrow_tables import MemoryTable, StreamTable
from longtail.tables.formats.objects.one_hot import COPY_MARK, from_flags, from_matrix
from longtail.tables.formats.objects.sequences import CONVERSION_ERRORS, from_values
from longtail.tables.names import simplify
from longtail.tables.options import ReadOptions
from longtail.tables.table import EVERY_COLUMN, LINE, Table
from longtail.tables.values import cells

_NAME = "the input"
_ROWS_AT_ONCE = 1 << 17


def open_object(
    source: Any, options: ReadOptions, expected: Collection[str], *, one_hot: bool
) -> Table:
    """Open anything but a path.

    With `one_hot`, a frame of flags is read as baskets of its column names.
    """
    if isinstance(source, Table):
        return source
    sparse = sys.modules.get("scipy.sparse")
    if (sparse and sparse.issparse(source)) or (
        isinstance(source, np.ndarray) and source.ndim == 2
    ):
        return MemoryTable(_NAME, from_matrix(source), options)
    frame = nw.from_native(_with_unique_names(source), pass_through=True, allow_series=True)
    if isinstance(frame, nw.LazyFrame) and not hasattr(source, "__arrow_c_stream__"):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        flags = from_flags(frame) if one_hot else None
        table = _from_frame(frame, expected, options) if flags is None else flags
        names = [name.partition(COPY_MARK)[0] for name in table.column_names]
        return MemoryTable(_NAME, table.rename_columns(names), options)
    if isinstance(frame, nw.Series):
        return MemoryTable(_NAME, pa.table({LINE: _from_series(frame)}), options)
    if isinstance(source, pa.Array):
        return MemoryTable(_NAME, pa.table({LINE: source}), options)
    if hasattr(source, "__arrow_c_stream__"):
        reader = pa.RecordBatchReader.from_stream(source)
        return StreamTable(_NAME, reader.schema, map(pa.table, reader), options)
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise InputError(
            f"Cannot read a {type(source).__name__}. Pass a path, a data frame, an Arrow stream, "
            "or an iterable of strings or of baskets."
        )
    if isinstance(source, Sequence | np.ndarray):
        return MemoryTable(_NAME, pa.table({LINE: from_values(source)}), options)
    return _from_iterator(iter(source), options)


def as_arrow(source: Any) -> pa.Table | None:
    """A data frame or an Arrow batch as a table of all its columns. None for anything else."""
    if isinstance(source, pa.Table | pa.RecordBatch):
        return pa.table(source)
    frame = nw.from_native(source, pass_through=True)
    is_frame = isinstance(frame, nw.DataFrame)
    return _from_frame(frame, [EVERY_COLUMN], ReadOptions()) if is_frame else None


def _with_unique_names(source: Any) -> Any:
    """Narwhals refuses a frame with a name that is repeated, even if that column is not needed."""
    pandas = sys.modules.get("pandas")
    if isinstance(source, pa.Table):
        names, renamed = source.column_names, source.rename_columns
    elif pandas and isinstance(source, pandas.DataFrame):
        names, renamed = list(source.columns), functools.partial(source.set_axis, axis=1)
    else:
        return source
    if len(set(names)) == len(names):
        return source
    return renamed([f"{name}{COPY_MARK}{at}" for at, name in enumerate(names)])


def _from_frame(
    frame: nw.DataFrame[Any], expected: Collection[str], options: ReadOptions
) -> pa.Table:
    if not frame.implementation.is_pandas_like() and not any(
        map(_is_foreign, frame.schema.dtypes())
    ):
        return pa.table(frame.to_native())
    # A column of mixed objects cannot be converted. That matters only if it is needed.
    columns = {}
    for name in frame.columns:
        try:
            columns[str(name)] = _from_series(frame.get_column(name))
        except InputError:
            if (
                EVERY_COLUMN in expected
                or simplify(str(name)) in expected
                or simplify(str(name)) in simplify(options.where or "")
            ):
                raise
    return pa.table(columns)


def _is_foreign(kind: nw.dtypes.DType) -> bool:
    """Whether Arrow lacks a type of Polars. Integers of 128 bits are read as their digits."""
    return kind in (nw.Int128, nw.UInt128, nw.Object)


def _from_series(series: nw.Series[Any]) -> pa.Array:
    if series.implementation.is_polars() and _is_foreign(series.dtype):
        is_object = series.dtype == nw.Object
        return from_values(series.to_list()) if is_object else series.cast(nw.String).to_arrow()
    try:
        return series.to_arrow()
    except CONVERSION_ERRORS:
        return from_values(series.to_list())


def _from_iterator(rows: Iterator[Any], options: ReadOptions) -> StreamTable:
    """Read an iterator as a stream. Its first rows give the type of all."""
    chunks = iter(lambda: list(itertools.islice(rows, _ROWS_AT_ONCE)), [])
    first = from_values(next(chunks, []))
    first = first.cast(cells.plain_type(first.type))
    later = (from_values(chunk, first.type).cast(first.type) for chunk in chunks)
    tables = (pa.table({LINE: column}) for column in itertools.chain([first], later))
    return StreamTable(_NAME, pa.schema([(LINE, first.type)]), tables, options)
