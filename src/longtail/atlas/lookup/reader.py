"""Finding rows of an atlas's tables by the column that each is sorted on.

Loading holds the interpreter's lock for a millisecond or two at a time, since a server loads a new
atlas while it answers: it is done by DuckDB, Arrow and NumPy, a batch at a time.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.atlas.file import explain_damage, open_atlas, users_column
from longtail.atlas.lookup.columns import Column, SortedColumn
from longtail.errors import AtlasError
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Ids, distinct, spans

Made = TypeVar("Made")

_BATCH = 1 << 16
#: Called directly, since finding it by name takes longer than taking ten values does.
_TAKE = pc.get_function("array_take")


class _ListTable(NamedTuple):
    """A table in which each id of the column `owner` has a list of rows."""

    name: str
    owner: str
    #: Expressions, each with the narrowest type that holds it.
    columns: dict[str, str]


class AtlasReader:
    """An open atlas.

    A query takes milliseconds, which suits one look-up. Once `in_memory` is set, each table is
    loaded when it is next needed, and searched in microseconds from then on.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection, self.facts = open_atlas(path)
        self._lock = threading.RLock()
        self._cache: dict[object, Any] = {}
        self._cursors: set[duckdb.DuckDBPyConnection] = set()
        self._closed = self._asked = self.in_memory = False
        self.key_type: pa.DataType = self.query("SELECT key FROM items LIMIT 0").schema[0].type
        self.has_text_keys = self.key_type == pa.string()
        #: Format 1 says only whether a related item was inferred, and not why.
        self.has_reasons = "why" in self.query("FROM related LIMIT 0").schema.names
        #: The columns of `items` that an answer shows.
        self.shown = ("item", "label") if self.facts["label"] else ("item",)
        #: Where items lead to targets, those have the last ids, and a row also says its `role`.
        self.has_targets = bool(self.facts.get("target"))
        self.first_target: int = self.facts["items"] - self.facts.get("targets", 0)
        self.described = (*self.shown, "role") if self.has_targets else self.shown
        self.count_type = _type_for(self.facts["baskets"])
        why = "enum_code(why)" if self.has_reasons else "inferred::UTINYINT"
        related = {"related_id": "i4", "score": "f8", "count": self.count_type, why: "u1"}
        self.list_tables = {
            "related": _ListTable("related", "item_id", related),
            "item_patterns": _ListTable(
                "item_patterns", "item_id", {"pattern_id": _type_for(self.facts["patterns"])}
            ),
            "pattern_items": _ListTable("patterns", "id", {"unnest(item_ids)": "i4"}),
        }

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._cache.clear()
            self._connection.close()

    def load(self, *indexes: Callable[["AtlasReader"], object]) -> None:
        """Load every table that look-ups use, and make these indexes."""
        self.in_memory = True
        for index in (keys, by_count, by_users, *indexes):
            self.cached(index)
        for column in self.described:
            self.cached(_texts, column)
        self.cached(_counts, "patterns")
        for table in self.list_tables:
            self.cached(_lists, table)

    def use_one_thread(self) -> None:
        self._connection.execute("SET threads = 1")
        if len(self.query("FROM duckdb_settings() WHERE name = 'async_threads'")):  # From 2.0.
            self._connection.execute("SET async_threads = 0")

    def note_look_up(self) -> None:
        """One look-up is quickest from the file. A second shows that more are likely to come."""
        self.in_memory |= self._asked
        self._asked = True

    def cached(self, make: Callable[..., Made], *arguments: str) -> Made:
        """`make(self, *arguments)`, which is called once."""
        made: Made | None = self._cache.get((make, arguments))
        if made is None:
            with self._lock:
                if (made := self._cache.get((make, arguments))) is None:
                    made = self._cache[make, arguments] = make(self, *arguments)
                    self._release_memory()
        return made

    def query(self, text: str, *parameters: object) -> pa.RecordBatch:
        """Run SQL on the file, and return all its rows as one batch."""
        with self._lock, self._cursor() as cursor:
            table = cursor.sql(text, params=parameters).to_arrow_table(1 << 30)
        if not len(table):
            return _no_rows(table.schema)
        return pa.record_batch(list(map(arrow.single, table.columns)), table.column_names)

    def stream(self, text: str) -> Iterator[pa.RecordBatch]:
        """Yield a query's rows in batches, of which the first is empty."""
        with self._cursor() as cursor:
            reader = cursor.sql(text).to_arrow_reader(_BATCH)
            yield _no_rows(reader.schema)
            yield from reader

    def id_of(self, key: Any) -> int | None:
        """The id of the item with this key. Ids follow the keys' order."""
        if self.in_memory:
            return self.cached(keys).find(key)
        found = self.query("SELECT id FROM items WHERE key = ?", key)["id"]
        return found[0].as_py() if len(found) else None

    def list_of(self, table: str, owner: int, n: int = 2**62) -> list[Array]:
        """The columns of the first `n` rows of one list."""
        if not self.in_memory:
            return [column[:n] for column in self.lists_of(table, np.array([owner]))[1]]
        offsets, columns = self.cached(_lists, table)
        start = offsets.item(owner)
        stop = min(start + n, offsets.item(owner + 1))
        return [column[start:stop] for column in columns]

    def lists_of(
        self, table: str, owners: Array, *, most_rows: int | None = None
    ) -> tuple[Array, list[Array]]:
        """The lengths of several lists, and their columns, one list after another.

        Args:
            most_rows: Leave out the last lists, so as to give no more rows than this.
        """
        if self.in_memory:
            offsets, columns = self.cached(_lists, table)
            starts, stops = offsets[owners], offsets[owners + 1]
        else:
            described = self.list_tables[table]
            found = self.query(f"{_select(described)} WHERE {_one_of(described.owner, owners)}")
            held, *columns = map(_as_numbers, found.columns)
            starts, stops = held.searchsorted(owners), held.searchsorted(owners, "right")
        lengths = stops - starts
        if most_rows is not None:
            lengths = lengths[: lengths.cumsum().searchsorted(most_rows, "right")]
        places = spans(starts[: len(lengths)], lengths)
        return lengths, [column[places] for column in columns]

    def counts(self, table: str, ids: Array) -> Array:
        """The counts of some `items` or `patterns`."""
        if self.in_memory:
            return self.cached(_counts, table)[ids].astype(np.int64)
        return _as_numbers(self._queried(table, "count", ids))

    def take(self, ids: Array, columns: tuple[str, ...]) -> dict[str, pa.Array]:
        """Some columns of `items`, for these ids."""
        if not self.in_memory:
            return {name: self._queried("items", name, ids) for name in columns}
        places = arrow.column(ids)
        return {name: _TAKE.call([self.cached(_texts, name).array, places]) for name in columns}

    def values(self, column: str, ids: Array) -> list[Any]:
        """A column of `items`, for these ids, as Python objects."""
        if self.in_memory:
            return list(map(self.cached(_texts, column).at, ids.tolist()))
        return list(self._queried("items", column, ids).to_pylist())

    def _queried(self, table: str, column: str, ids: Array) -> pa.Array:
        found = self.query(f"SELECT {column} FROM {table} WHERE {_one_of('id', ids)} ORDER BY id")
        return found.column(0).take(arrow.column(distinct(ids).searchsorted(ids)))

    def _release_memory(self) -> None:
        """Give back the blocks that DuckDB has read, and the pages that Arrow has freed."""
        # Only a lower limit makes DuckDB drop its cache. A running query could fail under it.
        if not self._cursors and not self._closed:
            (limit,) = self._connection.sql("SELECT current_setting('memory_limit')").fetchall()[0]
            self._connection.execute(f"SET memory_limit = '16MB'; SET memory_limit = '{limit}'")
        pa.default_memory_pool().release_unused()

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with explain_damage(self._path):
            with self._lock:
                if self._closed:
                    raise AtlasError(f"The atlas {self._path} has been closed.")
                self._cursors.add(cursor := self._connection.cursor())
            try:
                with cursor:
                    yield cursor.execute("USE atlas; SET enable_progress_bar = false")
            finally:
                self._cursors.discard(cursor)


def keys(reader: AtlasReader) -> SortedColumn:
    """The items' keys."""
    return SortedColumn(reader.query("SELECT key FROM items")["key"])


def by_count(reader: AtlasReader) -> Ids:
    """The items' ids, from the most frequent."""
    return np.argsort(-reader.cached(_counts, "items"), kind="stable").astype(np.uint32)


def by_users(reader: AtlasReader) -> Ids:
    """The items' ids, from that of the most users, so that nobody can push one up by repeats."""
    order = reader.cached(by_count)
    return order[np.argsort(-users(reader)[order], kind="stable")]


def users(reader: AtlasReader) -> Array:
    """Each item's number of users."""
    return _as_numbers(reader.query(f"SELECT {users_column(reader.facts)} FROM items").column(0))


def _texts(reader: AtlasReader, column: str) -> Column:
    return Column(reader.query(f"SELECT {column} FROM items").column(0))


def _counts(reader: AtlasReader, table: str) -> Array:
    counts, filled = np.empty(reader.facts[table], reader.count_type), 0
    for batch in reader.stream(f"SELECT count FROM {table}"):
        counts[filled : filled + len(batch)] = _as_numbers(batch.column(0))
        filled += len(batch)
    return counts


def _lists(reader: AtlasReader, name: str) -> tuple[Array, list[Array]]:
    """Where each owner's rows start, and the columns."""
    table = reader.list_tables[name]
    rows = reader.query(f"SELECT count(*) FROM ({_select(table)})").column(0)[0].as_py()
    owners = reader.facts["items" if table.owner == "item_id" else table.name]
    offsets, filled = np.zeros(owners + 1, _type_for(rows)), 0
    columns = [np.empty(rows, kind) for kind in table.columns.values()]
    for batch in filter(len, reader.stream(_select(table))):
        held, *parts = map(_as_numbers, batch.columns)
        offsets[held[0] + 1 : held[-1] + 2] += np.bincount(held - held[0])
        for column, part in zip(columns, parts, strict=True):
            column[filled : filled + len(batch)] = part
        filled += len(batch)
    return np.cumsum(offsets, dtype=offsets.dtype, out=offsets), columns


def _select(table: _ListTable) -> str:
    """Rows come in the order in which they are stored: by owner, and then by rank."""
    return f"SELECT {table.owner}, {', '.join(table.columns)} FROM {table.name}"


def _one_of(column: str, ids: Array) -> str:
    # NULL keeps the list valid SQL when there are no ids.
    return f"{column} IN ({', '.join(map(str, [*distinct(ids).tolist(), 'NULL']))})"


def _type_for(largest: int) -> str:
    return "i4" if largest < 2**31 - 1 else "i8"


def _as_numbers(column: pa.Array) -> Array:
    return arrow.numbers(column, str(column.type))


def _no_rows(schema: pa.Schema) -> pa.RecordBatch:
    """Arrow's other ways to make this import pandas."""
    return pa.record_batch([pa.nulls(0, kind) for kind in schema.types], schema.names)
