"""Finding rows of an atlas's tables by the column that each is sorted on."""

import bisect
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.atlas.file import damage_explained, open_atlas
from longtail.errors import AtlasError
from longtail.kernels import arrow

_COLUMNS = {
    "items": "id, key, item, label, count",
    "related": "item_id, related_id, score, count",
    "item_patterns": "item_id, pattern_id",
    "patterns": "id, item_ids, count",
}


class Rows:
    """An open atlas.

    A query takes milliseconds, which suits one look-up. Once `in_memory` is set, each table is
    loaded when it is next needed, and searched in microseconds from then on.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection, self.facts = open_atlas(path)
        self._lock = threading.RLock()
        self._loaded: dict[str, pa.RecordBatch] = {}
        self._closed = False
        self.in_memory = False
        self.key_type: pa.DataType = self.query("SELECT key FROM items LIMIT 0").schema[0].type

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._loaded.clear()
            self._connection.close()

    def query(self, text: str, *parameters: object) -> pa.RecordBatch:
        with self._lock:
            if self._closed:
                raise AtlasError(f"The atlas {self._path} has been closed.")
            with damage_explained(self._path):
                table = self._connection.sql(text, params=parameters).to_arrow_table(1 << 30)
        return pa.record_batch(list(map(arrow.single, table.columns)), table.column_names)

    def id_of(self, key: Any) -> int | None:
        if not self.in_memory:
            found = self.query("SELECT id FROM items WHERE key = ?", key)["id"]
            return found[0].as_py() if len(found) else None
        keys = self._whole("items")["key"]
        at = bisect.bisect_left(keys, key, key=lambda scalar: scalar.as_py())
        return at if at < len(keys) and keys[at].as_py() == key else None

    def of(self, table: str, ids: Sequence[int] | np.ndarray) -> pa.RecordBatch:
        """The rows that have each of the ids in their first column, in the order of the ids."""
        ids = np.asarray(ids, np.int64)
        if self.in_memory:
            rows = self._whole(table)
        else:
            first = _COLUMNS[table].partition(",")[0]
            listed = ", ".join(map(str, [*np.unique(ids).tolist(), "NULL"]))
            rows = self.query(
                f"SELECT {_COLUMNS[table]} FROM {table} WHERE {first} IN ({listed}) ORDER BY rowid"
            )
        sorted_ids = arrow.numbers(rows.column(0), str(rows.schema[0].type))
        ids = ids.astype(sorted_ids.dtype)
        starts = sorted_ids.searchsorted(ids)
        lengths = sorted_ids.searchsorted(ids, "right") - starts
        positions = np.arange(lengths.sum()) + np.repeat(
            starts - lengths.cumsum() + lengths, lengths
        )
        return rows.take(arrow.column(positions))

    def _whole(self, table: str) -> pa.RecordBatch:
        with self._lock:
            if table not in self._loaded:
                self._loaded[table] = self.query(f"SELECT {_COLUMNS[table]} FROM {table}")
            return self._loaded[table]
