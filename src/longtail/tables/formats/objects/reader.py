"""Opening a Python object as a table."""

import itertools
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.tables.formats.arrow_tables import MemoryTable, StreamTable
from longtail.tables.formats.objects.frames import FrameTable, Values
from longtail.tables.formats.objects.sequences import from_column, from_values
from longtail.tables.libraries import collected, is_series, library_of
from longtail.tables.names import simplify
from longtail.tables.options import ReadOptions
from longtail.tables.table import EVERY_COLUMN, LINE, Table
from longtail.tables.values import cells

_NAME = "the input"
#: Sources that are no frame of another library. Asking Narwhals takes longer than a small job.
_PLAIN = list, tuple, np.ndarray, pa.Table, pa.Array, pa.ChunkedArray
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
        from longtail.tables.formats.objects.one_hot import from_matrix

        return MemoryTable(_NAME, from_matrix(source), options)
    source = _collected(source)
    columns = _columns_of(source)
    if one_hot and (flags := _from_flags(source, columns)) is not None:
        return MemoryTable(_NAME, flags, options)
    if columns is not None:
        condition = simplify(options.where or "")

        def is_needed(name: str) -> bool:
            name = simplify(name)
            return (
                len(columns) == 1
                or EVERY_COLUMN in expected
                or name in expected
                or name in condition
            )

        return FrameTable(_NAME, columns, options, is_needed)
    if isinstance(source, pa.Table):
        return MemoryTable(_NAME, source, options)
    if isinstance(source, pa.Array | pa.ChunkedArray):
        return MemoryTable(_NAME, pa.table({LINE: source}), options)
    if hasattr(source, "__arrow_c_stream__"):
        reader = pa.RecordBatchReader.from_stream(source)
        return StreamTable(_NAME, reader.schema, map(pa.table, reader), options)
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise InputError(
            f"Cannot read a {type(source).__name__}. Pass a path, a data frame, an Arrow stream, "
            "or an iterable of strings or of baskets."
        )
    return _from_iterator(iter(source), options)


def as_arrow(source: Any) -> pa.Table | None:
    """A data frame or an Arrow batch as a table of all its columns. None for anything else."""
    if isinstance(source, pa.Table | pa.RecordBatch):
        return pa.table(source)
    frame = _collected(source)
    if library_of(frame) is None or is_series(frame):
        return frame if isinstance(frame, pa.Table) else None
    return pa.table({name: from_column(values) for name, values in _columns_of(frame) or ()})


def _collected(source: Any) -> Any:
    """A lazy frame's rows, or another library's frame or series in Arrow, or else the source."""
    if library_of(source) or isinstance(source, _PLAIN):
        return collected(source)
    import narwhals as nw

    frame = nw.from_native(source, pass_through=True, allow_series=True)
    if isinstance(frame, nw.LazyFrame) and not hasattr(source, "__arrow_c_stream__"):
        frame = frame.collect()
    return frame.to_arrow() if isinstance(frame, nw.DataFrame | nw.Series) else source


def _columns_of(source: Any) -> list[tuple[str, Values]] | None:
    """The names and values of a frame, a series or a sequence, or None for any other source."""
    if (library := library_of(source)) is None:
        is_sequence = isinstance(source, Sequence | np.ndarray) and not isinstance(source, bytes)
        if not is_sequence:
            return None
        return [(LINE, source if isinstance(source, list | tuple | np.ndarray) else list(source))]
    if library == "polars":
        return [(LINE, source)] if is_series(source) else list(source.to_dict().items())
    named = [(LINE, source)] if is_series(source) else source.items()
    return [(str(name), _of_pandas(series)) for name, series in named]


def _of_pandas(series: Any) -> Values:
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series


def _from_flags(source: Any, columns: list[tuple[str, Values]] | None) -> pa.Table | None:
    """Read a frame as one-hot, or return None if it is no such frame."""
    if isinstance(source, pa.Table):
        names = source.column_names
    elif columns is not None and library_of(source) and not is_series(source):
        names = [name for name, _ in columns]
    else:
        return None
    if len(set(names)) < len(names):  # Narwhals would refuse it.
        return None
    from longtail.tables.formats.objects.one_hot import from_flags

    return from_flags(source)


def _from_iterator(rows: Iterator[Any], options: ReadOptions) -> StreamTable:
    """Read an iterator as a stream. Its first rows give the type of all."""
    chunks = iter(lambda: list(itertools.islice(rows, _ROWS_AT_ONCE)), [])
    first = from_values(next(chunks, []))
    first = first.cast(cells.plain_type(first.type))
    later = (from_values(chunk, first.type).cast(first.type) for chunk in chunks)
    tables = (pa.table({LINE: column}) for column in itertools.chain([first], later))
    return StreamTable(_NAME, pa.schema([(LINE, first.type)]), tables, options)
