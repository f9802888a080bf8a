"""A result as Parquet parts that Spark reads lazily.

Any DataFrame that is derived from a result may read its parts at any time, and nothing tells us
which still exist. So the parts stay until this process ends.
"""

import atexit
import threading
import uuid
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from longtail.kernels import compute as pc
from longtail.tables.files import atomic, temporary
from longtail.tables.files.locations import Location
from longtail.tables.files.spark_exchange import Exchange, as_pattern
from longtail.tables.values import cells, extensions
from longtail.tables.writing.drafts import DraftFile, OutputDraft

#: For types that Spark lacks, the nearest that it has.
_NEAREST = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
    pa.null(): cells.TEXT,
    pa.string_view(): cells.TEXT,
    pa.binary_view(): pa.large_binary(),
}

_lock = threading.Lock()
#: In each scratch folder, the one that holds this process's results.
_folders: dict[Location, Location] = {}
_removal = ExitStack()
atexit.register(_removal.close)


@dataclass(frozen=True)
class SparkDraft(OutputDraft):
    """Parts in the types that Spark has. As in a copy, columns go by their positions."""

    def write(
        self, schema: pa.Schema, batches: Iterable[pa.RecordBatch], *, threads: int = 1
    ) -> DraftFile:
        stored = _stored_schema(schema)
        converted = (
            pa.record_batch(list(map(_converted, batch.columns, stored.types)), stored)
            for batch in batches
        )
        return super().write(stored, converted, threads=threads)


def new_target(exchange: Exchange) -> Location:
    """The name of the parts of one more result."""
    with _lock, atomic.explain_write_errors(exchange.scratch):
        # A cleaner of temporary files may have taken the folder of a process that runs for weeks.
        if (folder := _folders.get(exchange.scratch)) is None or not folder.exists():
            folder = _removal.enter_context(temporary.scratch_folder(exchange.scratch))
            _folders[exchange.scratch] = folder
    return folder / uuid.uuid4().hex / "{}.parquet"


def as_dataframe(exchange: Exchange, target: Location, schema: pa.Schema) -> Any:
    """A DataFrame that will read the parts of `target`, which hold rows of this schema."""
    from pyspark.sql.pandas.types import from_arrow_schema

    if not schema.names:
        return exchange.session.range(0).select()
    theirs = from_arrow_schema(_stored_schema(schema), prefer_timestamp_ntz=True)
    parts = exchange.reader.schema(theirs).parquet(as_pattern(target.parent))
    # Spark reads the largest file first. It drops this sort under a join or a count.
    return parts.orderBy("_metadata.file_name", "_metadata.row_index").toDF(*schema.names)


def _stored_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema([(f"c{at}", _spark_type(kind)) for at, kind in enumerate(schema.types)])


def _spark_type(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType):
        return _spark_type(extensions.unwrapped_type(kind))
    if pa.types.is_dictionary(kind):
        return _spark_type(kind.value_type)
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz and "UTC")
    if pa.types.is_duration(kind):
        return pa.duration("us")
    if pa.types.is_time(kind) or pa.types.is_decimal256(kind):
        return cells.TEXT
    if pa.types.is_fixed_size_binary(kind):
        return pa.large_binary()
    if pa.types.is_map(kind):
        return pa.map_(_spark_type(kind.key_type), _spark_type(kind.item_type))
    if pa.types.is_struct(kind):
        return pa.struct([(each.name, _spark_type(each.type)) for each in kind])
    return (
        pa.list_(_spark_type(kind.value_type)) if cells.is_list(kind) else _NEAREST.get(kind, kind)
    )


def _converted(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if isinstance(column, pa.ExtensionArray):
        column = extensions.unwrap(column)
    # Spark has no nanoseconds.
    return pc.cast(column, options=pc.CastOptions(kind, allow_time_truncate=True))
