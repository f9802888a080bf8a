"""`MatchColumns` as a batch, which can be stored and shuffled, and may have more columns."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from longtail.engine.exchange import StoredRows
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, Longs
from longtail.kernels.strings import MIXER, hashes
from longtail.similarity.records.cells import MatchColumns

#: The column of a row's number.
NUMBER = "number"
#: In a row's pattern, the columns from this one on share a bit.
LAST_BIT = 62


def as_batch(columns: MatchColumns, **more: pa.Array) -> pa.RecordBatch:
    named = {
        f"{kind} {at}": column
        for kind, some in columns._asdict().items()
        for at, column in enumerate(some)
    }
    return pa.record_batch(named | more)


def columns_of(batch: pa.RecordBatch) -> MatchColumns:
    named = list(zip(batch.schema.names, batch.columns, strict=True))
    return MatchColumns(
        *([each for name, each in named if name.startswith(kind)] for kind in MatchColumns._fields)
    )


def numbers_in(batch: pa.RecordBatch, name: str = NUMBER) -> Longs:
    return arrow.numbers(batch[name], np.int64)


def numbered(cells: StoredRows) -> pa.RecordBatch:
    """Read those of some rows that can match, with their numbers."""
    columns = columns_of(cells.get())
    batch = as_batch(columns, number=arrow.column(np.arange(cells.first, cells.stop)))
    return only(batch, columns.complete)


def numbered_head(cells: StoredRows) -> pa.RecordBatch:
    """What `numbered` gives for no rows."""
    return as_batch(columns_of(cells.head), number=pa.nulls(0, pa.int64()))


def numbered_size(cells: StoredRows) -> int:
    """At most how many bytes `numbered` gives."""
    return cells.size + 8 * cells.rows


def only(batch: pa.RecordBatch, wanted: Flags) -> pa.RecordBatch:
    return batch if wanted.all() else batch.filter(arrow.mask(wanted))


def patterns_of(batch: pa.RecordBatch) -> Longs:
    """Each row's *pattern*, which has a bit for each fuzzy column that it fills."""
    patterns = np.zeros(len(batch), np.int64)
    for at, column in enumerate(columns_of(batch).fuzzy):
        patterns[arrow.flags(column.is_valid())] |= 1 << min(at, LAST_BIT)
    return patterns


def hash_rows(columns: Sequence[pa.Array], rows: int) -> Longs:
    """A number below 2³² for each row, which is the same for equal rows in any process."""
    found = np.zeros(rows, np.int64)
    for column in columns:
        found = found * MIXER + hashes(arrow.as_bytes(column)) * arrow.flags(column.is_valid())
    return mixed(found)


def mixed(keys: Longs) -> Longs:
    """Fold words to 32 bits, each of which depends on all of theirs."""
    return (((keys ^ (keys >> 32)) * MIXER) >> 32) & 0xFFFF_FFFF
