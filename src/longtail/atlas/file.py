"""The atlas file: its tables, its format version, and how it is written and opened."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from longtail.errors import AtlasError, OutputError
from longtail.tables import atomic, sql

FORMAT_VERSION = 1
#: The oldest DuckDB that can read the file. Left to itself, DuckDB would write its newest format.
_STORAGE_VERSION = "v1.0.0"
_MAGIC, _MAGIC_AT = b"DUCK", 8
_LEAST_MEMORY, _LARGEST_INSERT = 256 << 20, 256 << 20

_SCHEMA = """
CREATE TABLE longtail (name VARCHAR, value VARCHAR);
CREATE TABLE related (
    item_id INTEGER, rank INTEGER, related_id INTEGER, score DOUBLE, count BIGINT,
    inferred BOOLEAN);
CREATE TABLE patterns (id BIGINT, item_ids INTEGER[], count BIGINT);
CREATE TABLE item_patterns (item_id INTEGER, rank INTEGER, pattern_id BIGINT);
CREATE TABLE spellings (
    spelling VARCHAR, count BIGINT, item_id INTEGER, kind VARCHAR, merged BOOLEAN);
CREATE TABLE topics (id INTEGER, name VARCHAR);
CREATE TABLE topic_items (topic_id INTEGER, item_id INTEGER);
CREATE TABLE items AS FROM new_items;
CREATE VIEW related_items AS
    SELECT given.item, related.rank, other.item AS related, related.score, related.count,
        related.inferred
    FROM related
    JOIN items AS given ON given.id = related.item_id
    JOIN items AS other ON other.id = related.related_id;
"""


class Draft:
    """An atlas that is being written. Each table's rows must come in order."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, insert_bytes: int) -> None:
        self._connection, self._insert_bytes = connection, insert_bytes

    def append(self, table: str, batches: Iterable[pa.RecordBatch]) -> int:
        """Add rows to a table, and return how many."""
        held: list[pa.RecordBatch] = []
        rows = size = 0
        for batch in batches:
            held.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
            if size >= self._insert_bytes:
                self._insert(table, held)
                held, size = [], 0
        if held:
            self._insert(table, held)
        return rows

    def describe(self, facts: dict[str, Any]) -> None:
        facts = {"format_version": FORMAT_VERSION} | facts
        self._connection.execute(
            "INSERT INTO longtail SELECT unnest(?), unnest(?)",
            [list(facts), [json.dumps(value) for value in facts.values()]],
        )

    def _insert(self, table: str, batches: list[pa.RecordBatch]) -> None:
        self._connection.from_arrow(pa.Table.from_batches(batches)).insert_into(table)


def check_replaceable(path: Path) -> None:
    """Refuse to overwrite a database of the user's own."""
    if _is_database(path):
        try:
            connection = _attached(path)
        except AtlasError:
            return  # A damaged atlas is what a rebuild is for.
        with connection:
            if not _has_facts(connection):
                raise OutputError(f"{path} is a DuckDB database but no atlas. Name another file.")


@contextmanager
def writing(path: Path, items: pa.Table, threads: int, memory: int) -> Iterator[Draft]:
    """Start an atlas of these items. It replaces `path` when the context ends without an error."""
    memory = max(memory // 2, _LEAST_MEMORY * threads)
    with atomic.replacing(path) as draft:
        try:
            with sql.spilling(threads, memory, f"{draft}.tmp") as connection:
                connection.execute(
                    f"ATTACH {_literal(draft)} AS atlas (STORAGE_VERSION '{_STORAGE_VERSION}');"
                    "USE atlas; BEGIN"
                )
                connection.register("new_items", items)
                connection.execute(_SCHEMA)
                yield Draft(connection, min(memory // 4, _LARGEST_INSERT))
                connection.execute("COMMIT; CHECKPOINT atlas")
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            raise OSError(sql.first_line(error).rpartition(": ")[2]) from error


def open_atlas(path: Path) -> tuple[duckdb.DuckDBPyConnection, dict[str, Any]]:
    """Return a read-only connection, and the facts of the table `longtail`."""
    if not path.exists():
        raise AtlasError(f"There is no file {path}. Make an atlas with `longtail build`.")
    connection = _attached(path) if _is_database(path) else None
    if connection is None or not _has_facts(connection):
        raise AtlasError(f"{path} is not an atlas. Make one with `longtail build`.")
    with damage_explained(path):
        rows = connection.execute("SELECT name, value FROM longtail").fetchall()
        facts = {name: json.loads(value) for name, value in rows}
        version = int(facts["format_version"])
    if version > FORMAT_VERSION:
        raise AtlasError(
            f"{path} has format version {version}, which is newer than this Longtail reads "
            f"({FORMAT_VERSION}). Upgrade Longtail."
        )
    return connection, facts


@contextmanager
def damage_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, OSError, KeyError, json.JSONDecodeError) as error:
        if isinstance(error, duckdb.InterruptException):
            raise KeyboardInterrupt from None
        raise AtlasError(
            f"Cannot read {path}: {sql.first_line(error)}. "
            "If it is damaged, build it again; if a newer Longtail built it, upgrade."
        ) from None


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with damage_explained(path), path.open("rb") as file:
        return file.read(_MAGIC_AT + len(_MAGIC))[_MAGIC_AT:] == _MAGIC


def _attached(path: Path) -> duckdb.DuckDBPyConnection:
    """Attach to a private database: `duckdb.connect(path)` would go on reading a replaced file."""
    connection = duckdb.connect(config=sql.OFFLINE)
    with damage_explained(path):
        connection.execute(
            f"ATTACH {_literal(path.resolve())} AS atlas (TYPE duckdb, READ_ONLY); USE atlas;"
            "SET enable_progress_bar = false; SET enable_external_access = false"
        )
    return connection


def _has_facts(connection: duckdb.DuckDBPyConnection) -> bool:
    return bool(connection.execute("FROM duckdb_tables() WHERE table_name = 'longtail'").fetchall())


def _literal(path: Path) -> str:
    """ATTACH takes no parameters."""
    return "'" + str(path).replace("'", "''") + "'"
