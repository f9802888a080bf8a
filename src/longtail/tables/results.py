"""Handing a result back: as the caller's kind of data frame, as a stream, or as a file."""

import itertools
import os
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from longtail.errors import OptionError
from longtail.tables.locations import Location, locate

if TYPE_CHECKING:
    from longtail.tables.writing import Draft

#: A miner's result. Its first batch, which may be empty, gives the schema. In the place of a later
#: one there may be a `Written`, if a task wrote the rows to the destination's draft.
Batches = Generator[pa.RecordBatch, None, None]
Output = str | os.PathLike[str] | None


def text_as_string(columns: Mapping[str, pa.Array]) -> pa.RecordBatch:
    """A batch of results, with text in the type that most of Arrow's users expect."""
    return pa.record_batch(
        {
            name: each.cast(pa.string()) if each.type == pa.large_string() else each
            for name, each in columns.items()
        }
    )


class Destination:
    """Where a result goes. It is checked when made, before any work is done."""

    def __init__(self, like: Any, inputs: Sequence[Location], output: Output, stream: bool) -> None:
        if output is not None and stream:
            raise OptionError("Pass either output or stream=True, not both.")
        self._like, self._stream = like, stream
        self._path = None if output is None else locate(output)
        #: While a file is being delivered, where tasks can write.
        self.draft: Draft | None = None
        self.is_file, self.in_memory = output is not None, output is None and not stream
        if self._path is not None:
            from longtail.tables.writing import check_output

            check_output(self._path, inputs)

    def deliver(self, batches: Batches) -> Any:
        """Return the frame or the stream, or None after writing the file."""
        if self._path is not None:
            self._write(self._path, batches)
            return None
        first = next(batches)
        everything = itertools.chain([first], batches)
        if self._stream:
            return pa.RecordBatchReader.from_batches(first.schema, everything)
        with closing(batches):
            return as_frame(pa.Table.from_batches(everything, first.schema), self._like)

    def _write(self, path: Location, batches: Batches) -> None:
        from longtail.tables.writing import Written, drafting

        with drafting(path) as draft, closing(batches):
            self.draft, written = draft, list[Written]()
            first = next(batches)
            for is_written, some in itertools.groupby(
                itertools.chain([first], batches), lambda each: isinstance(each, Written)
            ):
                if is_written:
                    written += some
                else:
                    written.append(draft.write(first.schema, some))
            draft.publish(written)


def as_frame(table: pa.Table, like: Any) -> Any:
    """Convert a table to the library of `like`, if that is a data frame or series."""
    if isinstance(like, pa.Table | list | str | os.PathLike):
        return table
    import narwhals as nw

    frame = nw.from_native(like, pass_through=True, allow_series=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame | nw.Series):
        return table
    if frame.implementation.is_pandas():
        from pandas import ArrowDtype

        # Lists stay in Arrow: as Python objects they would cost more than mining them did.
        return table.to_pandas(
            types_mapper=lambda kind: ArrowDtype(kind) if pa.types.is_nested(kind) else None
        )
    if frame.implementation.is_polars():
        return nw.from_arrow(table, backend="polars").to_native()
    return table
