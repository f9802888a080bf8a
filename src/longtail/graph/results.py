"""Handing a graph program's table back."""

from typing import Any

import pyarrow as pa

from longtail.tables.results import Batches

_ROWS_AT_ONCE = 1 << 20


def batches_of(table: pa.Table) -> Batches:
    yield from table.to_batches(_ROWS_AT_ONCE) or [pa.RecordBatch.from_pylist([], table.schema)]


def kind_of_frame(source: Any) -> Any:
    """An empty frame of the source's library, or else something that stands for Arrow."""
    if type(source).__module__.partition(".")[0] not in ("pandas", "polars"):
        return []
    return source.head(0) if hasattr(source, "head") else []
