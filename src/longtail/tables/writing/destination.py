"""Handing a result back: as the caller's kind of data frame, as a stream, or as a file."""

import itertools
import os
from collections.abc import Generator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from longtail.errors import OptionError
from longtail.kernels import arrow
from longtail.signatures import Result
from longtail.tables import libraries
from longtail.tables.files.locations import Location, locate
from longtail.tables.files.spark_exchange import Exchange, FrameCopy

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from longtail.tables.writing.drafts import OutputDraft

#: A miner's result. Its first batch, which may be empty, gives the schema. In the place of a later
#: one there may be a `DraftFile`, if a task wrote the rows to the destination's draft.
Batches = Generator[pa.RecordBatch, None, None]
Output = str | os.PathLike[str] | None


def batches_of(table: pa.Table, *, rows: int = 1 << 20) -> Batches:
    """Cut a finished table into batches. An empty table gives one, which carries the schema."""
    yield from table.to_batches(rows) or [pa.RecordBatch.from_pylist([], table.schema)]


def kind_of_frame(source: Any) -> Any:
    """Return a `like` for `as_frame` that keeps no data alive: an empty frame, or [] for Arrow.

    For Spark it is the way to the session.
    """
    if exchange := _exchange_of(source):
        return exchange
    if type(source).__module__.partition(".")[0] not in ("pandas", "polars"):
        return []
    return source.head(0) if hasattr(source, "head") else []


def _exchange_of(like: Any) -> Exchange | None:
    """The way to Spark, if results that are like this go there."""
    like = like.exchange if isinstance(like, FrameCopy) else like
    return like if isinstance(like, Exchange) else None


def text_as_string(columns: Mapping[str, pa.Array]) -> pa.RecordBatch:
    """A batch of results, with text in the type that most of Arrow's users expect."""
    return pa.record_batch(
        {
            name: arrow.cast(each, pa.string()) if each.type == pa.large_string() else each
            for name, each in columns.items()
        }
    )


def with_free_names(names: Sequence[Any], added: Sequence[Any], ending: str) -> list[Any]:
    """Add names, each with the ending as often as it takes to make it differ from the others."""
    names = list(names)
    for name in added:
        wanted = name
        while wanted in names or (wanted != name and wanted in added):
            is_nested = isinstance(wanted, tuple)  # The label of a pandas column of several levels.
            wanted = (f"{wanted[0]}{ending}", *wanted[1:]) if is_nested else f"{wanted}{ending}"
        names.append(wanted)
    return names


class Destination:
    """Where a result goes. It is checked when made, before any work is done.

    Args:
        like: The user's input. If it is a data frame, so is the result.
        inputs: The files that are read, and so must not be written.
        output: The file to write, if any.
        stream: Whether to return a reader of batches.
        nullable: As for `as_frame`.
    """

    def __init__(
        self,
        like: Any,
        inputs: Sequence[Location],
        output: Output,
        stream: bool,
        *,
        nullable: bool = False,
    ) -> None:
        if output is not None and stream:
            raise OptionError("Pass either output or stream=True, not both.")
        self._like, self._stream, self._nullable = like, stream, nullable
        self._path = None if output is None else locate(output)
        #: While a file is being delivered, where tasks can write.
        self.draft: OutputDraft | None = None
        #: How many threads may turn rows into text. A run sets it.
        self.threads = 1
        self._exchange = _exchange_of(like) if output is None and not stream else None
        #: Whether the rows go to files, as those of a Spark DataFrame do, or are returned whole.
        self.is_file = output is not None or self._exchange is not None
        self.in_memory = not (self.is_file or stream)
        if self._path is not None:
            from longtail.tables.writing.drafts import check_output

            check_output(self._path, inputs)

    def deliver(self, batches: Batches) -> Result:
        """Return the frame or the stream, or None after writing the file."""
        if self._path is not None:
            from longtail.tables.writing.drafts import drafting

            self._write(drafting(self._path), batches)
            return None
        if self._exchange:
            return self._as_spark(self._exchange, batches)
        first = next(batches)
        everything = itertools.chain([first], batches)
        if self._stream:
            return pa.RecordBatchReader.from_batches(first.schema, everything)
        with closing(batches):
            table = pa.Table.from_batches(everything, first.schema)
            return as_frame(table, self._like, nullable=self._nullable)

    def _as_spark(self, exchange: Exchange, batches: Batches) -> Result:
        from longtail.tables.writing import spark_results
        from longtail.tables.writing.drafts import drafting

        target = spark_results.new_target(exchange)
        schema = self._write(drafting(target, spark_results.SparkDraft), batches)
        return spark_results.as_dataframe(exchange, target, schema)

    def _write(self, drafted: "AbstractContextManager[OutputDraft]", batches: Batches) -> pa.Schema:
        """Publish the batches, and the files that tasks wrote in their place. Return the schema."""
        from longtail.tables.writing.drafts import DraftFile

        with drafted as draft, closing(batches):
            self.draft, written = draft, list[DraftFile]()
            first = next(batches)
            for is_written, some in itertools.groupby(
                itertools.chain([first], batches), lambda each: isinstance(each, DraftFile)
            ):
                if is_written:
                    written += some
                else:
                    written.append(draft.write(first.schema, some, threads=self.threads))
            draft.publish(written)
        return first.schema


def as_frame(
    table: pa.Table, like: Any, *, nullable: bool = False
) -> "pa.Table | pd.DataFrame | pl.DataFrame":
    """Convert a table to the library of `like`, if that is a data frame or series.

    Args:
        nullable: In pandas, keep integers and flags with nulls as such, not as floats and objects.
    """
    if isinstance(like, pa.Table | list | str | os.PathLike):
        return table
    if _exchange_of(like):
        return Destination(like, [], output=None, stream=False).deliver(batches_of(table))
    # A frame of Narwhals stands for the one that it wraps.
    library = libraries.library_of(like.to_native() if hasattr(type(like), "to_native") else like)
    if library == "pandas":
        from pandas import ArrowDtype

        # Lists stay in Arrow: as Python objects they would cost more than mining them did.
        converted = table.to_pandas(
            types_mapper=lambda kind: ArrowDtype(kind) if pa.types.is_nested(kind) else None
        )
        for at, column in enumerate(table.columns if nullable else ()):
            if column.null_count and (
                pa.types.is_integer(column.type) or column.type == pa.bool_()
            ):
                exact = column.to_pandas(types_mapper=ArrowDtype)
                converted.isetitem(at, exact.convert_dtypes(dtype_backend="numpy_nullable").array)
        return converted
    if library == "polars":
        import polars

        return polars.DataFrame(table)
    return table
