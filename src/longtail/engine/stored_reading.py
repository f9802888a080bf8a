"""Reading a table into the store, and giving any part of it the form that the whole would have."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from longtail.engine.base import Block, Run, Store
from longtail.engine.exchange import runs
from longtail.engine.reading import BatchColumns, Conversion, TableRequest, kind_of
from longtail.tables.source import Source
from longtail.tables.splits import Split
from longtail.tables.table import RowTally
from longtail.tables.values import cells

#: Each column's name and `kind_of`.
_Form = tuple[tuple[str, tuple[pa.DataType, bool]], ...]


class _StoredBatch(NamedTuple):
    """`BatchColumns` in the store."""

    block: Block[pa.RecordBatch]
    rows: int
    tally: RowTally
    size: int

    def get(self) -> BatchColumns:
        batch = self.block.get()
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        return BatchColumns(columns, self.rows, self.tally)


class TablePart(NamedTuple):
    """Some batches that follow one another."""

    batches: list[_StoredBatch]
    rows_before: int


class TableLayout(NamedTuple):
    """What only all of a table's batches can tell."""

    request: TableRequest
    conversions: list[Conversion]
    #: A batch with no rows for each form that occurs. With these, a parser decides as for all.
    heads: list[BatchColumns]
    batches: int

    def head(self) -> pa.Table:
        """The table with no rows, in several chunks if it was read in several."""
        return self.request.assemble(self.conversions, self.heads * min(self.batches, 2))[0]

    def assemble(self, part: TablePart) -> tuple[pa.Table, RowTally]:
        """Make a table of a part, and count its rows. It still has any blank columns."""
        batches = self.heads + [each.get() for each in part.batches]
        return self.request.assemble(self.conversions, batches, rows_before=part.rows_before)


class StoredTable:
    """A source's batches, as they were read. Either `whole` or `parts` takes them, once."""

    def __init__(self, run: Run, source: Source, request: TableRequest) -> None:
        self._source, self._request = source, request
        self._batches: list[_StoredBatch] = []
        self._forms: dict[_Form, None] = {}
        #: The bytes of each column.
        self.sizes = Counter[str]()
        read = partial(_read, run.store, request)
        for batches, forms, sizes in run.stream("Reading", read, request.splits(run, source)):
            self._batches += batches
            self._forms |= forms
            self.sizes += sizes

    def whole(self) -> pa.Table:
        """Bring the table into the driver, as `read_table` would."""
        batches, self._batches = self._batches, []
        return self._request.whole(self._source, [each.get() for each in batches])

    def layout(self) -> TableLayout:
        forms = list(map(dict, self._forms))
        conversions = [
            Conversion.of(self._source, name, {form[name] for form in forms})
            for name in self._request.names
        ]
        empty = [{name: pa.nulls(0, kind) for name, (kind, _) in form.items()} for form in forms]
        heads = [BatchColumns(columns, 0, RowTally()) for columns in empty]
        return TableLayout(self._request, conversions, heads, len(self._batches))

    def parts(self, size: int) -> list[TablePart]:
        """Group the batches into parts of at most about `size` bytes."""
        batches, self._batches = self._batches, []
        parts, rows = [], 0
        for some in runs([each.size for each in batches], size):
            parts.append(TablePart(batches[some], rows))
            rows += sum(each.rows for each in batches[some])
        return parts


def _compact(column: pa.Array) -> pa.Array:
    """A column that keeps no more memory alive than its own, and whose rows Arrow can take."""
    if "_view" in str(column.type):
        return cells.plain(column)
    is_slice = column.get_total_buffer_size() > 1.25 * column.nbytes
    return pa.concat_arrays([column]) if is_slice else column


def _decoded_size(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    return int(
        column.nbytes + len(column) * column.dictionary.nbytes / (len(column.dictionary) or 1)
    )


def _read(
    store: Store, request: TableRequest, split: Split
) -> tuple[list[_StoredBatch], dict[_Form, None], Counter[str]]:
    batches, forms, sizes = [], dict[_Form, None](), Counter[str]()
    for read, rows, tally in request.read(split):
        columns = {name: _compact(column) for name, column in read.items()}
        own = {name: _decoded_size(column) for name, column in columns.items()}
        block = store.put(pa.record_batch(columns))
        batches.append(_StoredBatch(block, rows, tally, sum(own.values())))
        forms[tuple((name, kind_of(column)) for name, column in columns.items())] = None
        sizes.update(own)
    return batches, forms, sizes
