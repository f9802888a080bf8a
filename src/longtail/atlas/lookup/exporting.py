"""All of an atlas's lists as one table, a batch at a time."""

from typing import Literal, overload

import numpy as np
import pyarrow as pa

from longtail.atlas.lookup.answers import AtlasBase, limit
from longtail.atlas.lookup.reader import AtlasReader
from longtail.kernels import arrow
from longtail.signatures import FilePath, Result
from longtail.tables.writing.destination import Batches, Destination, Output

#: The columns of `related` that are exported, and their names where each is a list.
_FIGURES = {"score": "scores", "count": "counts", "inferred": "inferred"}
#: About how many related items a batch of whole lists holds.
_ROWS_AT_ONCE = 1 << 18


class ExportMethods(AtlasBase):
    """The method of `Atlas` that gives all its lists."""

    @overload
    def export(self, output: FilePath, *, n: int | None = None, grouped: bool = False) -> None: ...
    @overload
    def export(
        self, *, n: int | None = None, grouped: bool = False, stream: Literal[True]
    ) -> pa.RecordBatchReader: ...
    @overload
    def export(
        self,
        output: None = None,
        *,
        n: int | None = None,
        grouped: bool = False,
        stream: bool = False,
    ) -> pa.Table: ...

    def export(
        self,
        output: Output = None,
        *,
        n: int | None = None,
        grouped: bool = False,
        stream: bool = False,
    ) -> Result:
        """Every item's related items, as one table.

        Args:
            output: A .csv, .jsonl or .parquet file, which is written a batch at a time.
            n: How many to give for each item. By default, all.
            grouped: Give one row for each item, with its whole list, as for a key-value store.
            stream: Return a `pyarrow.RecordBatchReader` instead of a table.

        Returns:
            The columns `item`, `rank`, `related`, `score`, `count` and `inferred`, by item and
            rank. Labels add `label` and `related_label`. If `grouped`, they are `item` and the
            lists `related`, `scores`, `counts` and `inferred`, and `label` and `related_labels`.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.export(n=1).select(["item", "related"]).to_pylist()[0]
            {'item': 'acoustic guitar', 'related': 'guitar strings'}
            >>> atlas.export(n=1, grouped=True)["related"].to_pylist()[0]
            ['guitar strings']
        """
        destination = Destination([], [self.path], output, stream)
        batches = _grouped_batches if grouped else _pair_batches
        return destination.deliver(batches(self._reader, limit("n", n)))


def _pair_batches(reader: AtlasReader, n: int) -> Batches:
    """A row for each item and each of its first `n` related items."""
    items = reader.query(f"SELECT {', '.join(reader.described)} FROM items")
    for rows in reader.stream(f"FROM related WHERE rank <= {n}"):
        given, other = items.take(rows["item_id"]), items.take(rows["related_id"])
        columns = {"item": given["item"], "rank": rows["rank"], "related": other["item"]}
        columns |= {name: rows[name] for name in _FIGURES}
        if "label" in reader.shown:
            columns |= {"label": given["label"], "related_label": other["label"]}
        if reader.has_targets:
            columns["role"] = given["role"]
        yield pa.record_batch(columns)


def _grouped_batches(reader: AtlasReader, n: int) -> Batches:
    """A row for each item, even if its list is empty, with its first `n` related items."""
    items = reader.query(f"SELECT {', '.join(reader.described)} FROM items")
    step = max(_ROWS_AT_ONCE // reader.facts["k"], 1)
    for first in range(0, max(len(items), 1), step):
        given = items[first : first + step]
        rows = reader.query(
            f"FROM related WHERE item_id >= {first} AND item_id < {first + step} AND rank <= {n}"
        )
        owners, other = arrow.numbers(rows["item_id"], np.int32), items.take(rows["related_id"])
        offsets = owners.searchsorted(np.arange(first, first + len(given) + 1))
        columns = {"item": given["item"], "related": arrow.list_column(offsets, other["item"])}
        columns |= {name: arrow.list_column(offsets, rows[of]) for of, name in _FIGURES.items()}
        if "label" in reader.shown:
            columns["label"] = given["label"]
            columns["related_labels"] = arrow.list_column(offsets, other["label"])
        if reader.has_targets:
            columns["role"] = given["role"]
        yield pa.record_batch(columns)
