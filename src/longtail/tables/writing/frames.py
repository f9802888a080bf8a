"""Results that have the rows of the caller's own pandas or Polars frame.

Such rows are taken from the frame itself. On a way through Arrow, they would lose their index,
their column labels that are not text, and dtypes such as nullable integers and objects.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.tables.libraries import is_series, library_of
from longtail.tables.table import LINE

#: pandas warns of a frame that has many more columns than this in arrays of their own.
_MOST_APART = 64
#: Polars takes a row from several chunks in the time in which it joins the chunks of so many.
_CHUNKED_COST = 12


def as_table(source: Any) -> Any:
    """A frame as it is, or a series as a frame of one column."""
    if not is_series(source):
        return source
    return source.to_frame(LINE if source.name in (None, "") else source.name)


def with_index_as_columns(frame: Any) -> Any:
    """Keep the named levels of a pandas index, for a result that will not have that index."""
    if library_of(frame) != "pandas" or is_series(frame):
        return frame
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def cells_at(frame: Any, column: int, positions: pa.ChunkedArray) -> Any:
    """A frame of one column's cells at these positions, of which none is null."""
    if library_of(frame) == "polars":
        return rows_at(frame[:, [column]], positions)
    import pandas as pd

    series, rows = frame.iloc[:, column], arrow.numbers(arrow.single(positions), np.int64)
    if series.dtype == object and len(rows) == len(series):
        # Most rows stand for themselves, and Python's strings are far quicker copied than taken.
        moved, values = np.flatnonzero(rows != np.arange(len(rows))), series.to_numpy(copy=True)
        values[moved] = values[rows[moved]]
    else:
        values = series.array.take(rows)
    return pd.Series(values, dtype=series.dtype, copy=False).to_frame()


def rows_at(frame: Any, positions: pa.ChunkedArray) -> Any:
    """The rows at these positions. A null gives a row of missing values."""
    if library_of(frame) == "polars":
        import polars as pl

        if len(positions) * _CHUNKED_COST > len(frame):
            frame = frame.rechunk()
        return frame[pl.Series(positions).rechunk()]
    if not positions.null_count:
        return frame.take(arrow.numbers(arrow.single(positions), np.int64))
    rows = arrow.numbers(arrow.single(positions.fill_null(-1)), np.int64)
    frame = frame.reset_index(drop=True)
    for at, kind in enumerate(frame.dtypes):
        # NumPy's integers have no missing value, so they would become floats, and be rounded.
        if isinstance(kind, np.dtype) and kind.kind in "iub":
            frame.isetitem(at, frame.iloc[:, at].convert_dtypes())
    return frame.reindex(rows)


def all_rows(frame: Any) -> Any:
    """The frame's rows, in memory that a result may own."""
    return frame.copy() if library_of(frame) == "pandas" else frame


def side_by_side(parts: Sequence[Any], labels: Sequence[Hashable]) -> Any:
    """One frame of the columns of all parts, with the index of the first.

    A later part may be an Arrow column of numbers. Parts are not copied, and lose their indexes.
    """
    first = parts[0]
    columns: list[Any] = []
    if library_of(first) == "polars":
        import polars as pl

        for part in parts:
            columns += (
                [pl.Series(part)] if isinstance(part, pa.ChunkedArray) else part.get_columns()
            )
        return pl.DataFrame(dict(zip(map(str, labels), columns, strict=True)))
    import pandas as pd

    index, numbers = first.index, pd.RangeIndex(len(first))
    for part in parts:
        if isinstance(part, pa.ChunkedArray):
            columns.append(np.require(part.to_numpy(), requirements="W"))
        else:
            part.index = numbers
            columns += [column for _, column in part.items()]
    # `pd.concat` would copy all columns, which for Python's strings takes as long as a join.
    frame = first._constructor(
        dict(enumerate(columns)), index=numbers, copy=len(columns) > _MOST_APART
    )
    frame.index = index
    if (levels := first.columns.nlevels) > 1:
        tuples = [label if isinstance(label, tuple) else (label,) for label in labels]
        padded = [label + ("",) * (levels - len(label)) for label in tuples]
        frame.columns = pd.MultiIndex.from_tuples(padded, names=first.columns.names)
    else:
        frame.columns = pd.Index(labels, name=first.columns.name, tupleize_cols=False)
    return frame
