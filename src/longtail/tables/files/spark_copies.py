"""A DataFrame's rows as Parquet parts, which Spark's executors write and our tasks read."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pyarrow as pa

from longtail.tables.files import atomic, temporary
from longtail.tables.files.locations import Location, explain_read_errors, open_native
from longtail.tables.files.spark_exchange import Exchange, FrameCopy, as_pattern, as_url

#: A task of ours reads at least one row group, and Spark's usual ones are of 128 MB.
_ROW_GROUP_BYTES = 16 << 20
_PART = re.compile(r"part-(\d+)-.*\.parquet")


@contextmanager
def copied(frame: Any, exchange: Exchange) -> Iterator[FrameCopy]:
    """Compute a DataFrame once, into a private folder that is removed afterwards."""
    import pyarrow.parquet as pq

    with ExitStack() as held:
        with atomic.explain_write_errors(exchange.scratch):
            folder = held.enter_context(temporary.scratch_folder(exchange.scratch))
        if not exchange.is_surely_shared:
            _check_is_seen(folder, exchange)
        written = _write(frame, folder / "rows")
        parts, found = _parts_in(folder / "rows"), 0
        for part in parts:
            with explain_read_errors(str(part)), open_native(part) as file:
                found += pq.read_metadata(file).num_rows
        # An executor that has a disk of its own under that path writes there, and Spark reports
        # success all the same.
        if found != written or not parts:
            raise exchange.unshared(f"it wrote {written:,} rows, of which {found:,} are there")
        fields = [(each.name, each.dataType) for each in frame.schema]
        yield FrameCopy(parts, lambda stored: _declared_schema(stored, fields), exchange)


def _check_is_seen(folder: Location, exchange: Exchange) -> None:
    """Have an executor read a file of ours, before any row goes where we could not remove it."""
    with atomic.explain_write_errors(exchange.scratch), (folder / "mark").open("wb") as file:
        file.write(b"mark")
    try:
        exchange.reader.text(as_pattern(folder / "mark")).collect()
    except Exception as error:  # Its class depends on the filesystem, and on Spark's version.
        raise exchange.unshared("it cannot read a file in it") from error


def _write(frame: Any, folder: Location) -> int:
    """Write the parts, and return how many rows the executors counted as they did."""
    from pyspark.sql import Observation, functions

    # Spark refuses to write two names that differ only in case, so columns go by their positions.
    numbered = frame.toDF(*map(str, range(len(frame.columns))))
    # Older versions cannot write a column that has no type, such as `lit(None)`.
    voids = [name for name, kind in numbered.dtypes if kind == "void"]
    numbered = numbered.withColumns({name: numbered[name].cast("string") for name in voids})
    observed = numbered.observe(counter := Observation(), functions.count("*").alias("rows"))
    # These overrule the session's settings: one file for each partition, in a codec that we read.
    options = {"maxRecordsPerFile": 0, "compression": "snappy"}
    writer = observed.write.options(**options).option("parquet.block.size", _ROW_GROUP_BYTES)
    writer.parquet(as_url(folder))
    return int(counter.get["rows"])


def _parts_in(folder: Location) -> list[Location]:
    """The files in the order of their partitions, which is that of the DataFrame's rows."""
    with explain_read_errors(str(folder)):
        names = [file.name for file in folder.iterdir()] if folder.exists() else []
    numbered = [(int(found[1]), name) for name in names if (found := _PART.fullmatch(name))]
    return [folder / name for _, name in sorted(numbered)]


def _declared_schema(stored: pa.Schema, fields: list[tuple[str, Any]]) -> pa.Schema:
    both = zip(stored.types, fields, strict=True)
    return pa.schema([(name, _declared_type(kind, theirs)) for kind, (name, theirs) in both])


def _declared_type(stored: pa.DataType, theirs: Any) -> pa.DataType:
    """Add what Spark's Parquet leaves out: that a time is an instant, or a number a duration."""
    from pyspark.sql import types

    match theirs:
        case types.TimestampType():
            return pa.timestamp("us", "UTC")
        case types.DayTimeIntervalType():
            return pa.duration("us")
        case types.ArrayType():
            return pa.list_(_declared_field(stored.value_field, theirs.elementType))
        case types.MapType():
            keys = _declared_field(stored.key_field, theirs.keyType)
            return pa.map_(keys, _declared_field(stored.item_field, theirs.valueType))
        case types.StructType():
            return pa.struct(map(_declared_field, stored, (each.dataType for each in theirs)))
    return stored


def _declared_field(stored: pa.Field, theirs: Any) -> pa.Field:
    return stored.with_type(_declared_type(stored.type, theirs))
