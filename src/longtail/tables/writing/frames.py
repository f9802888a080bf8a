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


def column_at(frame: Any, position: int) -> Any:
    """A frame of one column."""
    return frame.iloc[:, [position]] if library_of(frame) == "pandas" else frame[:, [position]]


def rows_at(frame: Any, positions: pa.ChunkedArray) -> Any:
    """The rows at these positions. A null gives a row of missing values."""
    if library_of(frame) == "polars":
        import polars as pl

        return frame.select(pl.all().gather(pl.Series(positions)))
    rows = arrow.numbers(arrow.single(positions.fill_null(-1)), np.int64)
    if not positions.null_count:
        return frame.take(rows)
    frame = frame.reset_index(drop=True)
    for at, kind in enumerate(frame.dtypes):
        # NumPy's integers have no missing value, so they would become floats, and be rounded.
        if isinstance(kind, np.dtype) and kind.kind in "iub":
            frame.isetitem(at, frame.iloc[:, at].convert_dtypes())
    return frame.reindex(rows)


def side_by_side(parts: Sequence[Any], labels: Sequence[Hashable]) -> Any:
    """One frame of the columns of all parts, with the index of the first."""
    first = parts[0]
    if library_of(first) == "polars":
        import polars as pl

        columns = [column for part in parts for column in part.get_columns()]
        return pl.DataFrame(dict(zip(map(str, labels), columns, strict=True)))
    import pandas as pd

    numbered = [part.set_axis(range(part.shape[1]), axis=1) for part in parts]
    frame = pd.concat([part.reset_index(drop=True) for part in numbered], axis=1)
    frame.index = first.index
    if (levels := first.columns.nlevels) > 1:
        tuples = [label if isinstance(label, tuple) else (label,) for label in labels]
        padded = [label + ("",) * (levels - len(label)) for label in tuples]
        frame.columns = pd.MultiIndex.from_tuples(padded, names=first.columns.names)
    else:
        frame.columns = pd.Index(labels, name=first.columns.name, tupleize_cols=False)
    return frame
