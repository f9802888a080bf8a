"""The atlas file: its tables, its format version, and how it is opened."""

import functools
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from longtail.atlas.privacy import describe_rule
from longtail.errors import AtlasError
from longtail.tables import sql

FORMAT_VERSION = 2
TABLES = {"longtail", "items", "related", "related_items", "patterns", "item_patterns"}
TABLES |= {"spellings", "topics", "topic_items"}
#: The values of `related.why`: the two shared baskets, or else the source that inferred the most.
REASONS = ("together", "neighbours", "words", "typo")
_MAGIC, _MAGIC_AT = b"DUCK", 8

#: All but the table `items`, which comes first, and whose types depend on the log.
SCHEMA = f"""
CREATE TABLE longtail (name VARCHAR, value VARCHAR);
CREATE TABLE related (
    item_id INTEGER, rank INTEGER, related_id INTEGER, score DOUBLE, count BIGINT,
    inferred BOOLEAN, why ENUM{REASONS});
CREATE TABLE patterns (id BIGINT, item_ids INTEGER[], count BIGINT);
CREATE TABLE item_patterns (item_id INTEGER, rank INTEGER, pattern_id BIGINT);
CREATE TABLE spellings (
    spelling VARCHAR, count BIGINT, item_id INTEGER, kind VARCHAR, merged BOOLEAN);
CREATE TABLE topics (id INTEGER, name VARCHAR);
CREATE TABLE topic_items (topic_id INTEGER, item_id INTEGER);
CREATE VIEW related_items AS
    SELECT given.item, related.rank, other.item AS related, related.score, related.count,
        related.inferred, related.why
    FROM related
    JOIN items AS given ON given.id = related.item_id
    JOIN items AS other ON other.id = related.related_id;
"""

_TABLES_AND_VIEWS = (
    "SELECT table_name FROM duckdb_tables() "
    "UNION ALL SELECT view_name FROM duckdb_views() WHERE NOT internal"
)
_inspecting = threading.Lock()
#: The database that `prepare_to_open` started, by process, since a forked one lacks its threads.
_unused: dict[int, duckdb.DuckDBPyConnection] = {}


def write_ahead_logs(path: Path) -> list[Path]:
    """Where a client keeps its latest edits. DuckDB replays them onto any file of that name."""
    return [Path(f"{path.resolve()}.wal{ending}") for ending in ("", ".checkpoint", ".recovery")]


def contents(path: Path) -> tuple[dict[str, Any], set[str]]:
    """A database's facts, if it has any, and the names of its tables and views."""
    with _inspecting, explain_damage(path):
        _inspector().execute(_attaching(path))
        try:
            with _inspector().cursor() as connection:
                tables = connection.execute(f"USE atlas; {_TABLES_AND_VIEWS}").fetchall()
                return _read_facts(connection), {name for (name,) in tables}
        finally:
            _inspector().execute("DETACH atlas")


@functools.cache
def _inspector() -> duckdb.DuckDBPyConnection:
    """A database that `contents` keeps, since starting one takes longer than all that it asks."""
    return duckdb.connect(config=sql.OFFLINE | {"threads": 1})


def open_atlas(path: Path) -> tuple[duckdb.DuckDBPyConnection, dict[str, Any]]:
    """Return a read-only connection, and the facts of the table `longtail`."""
    if not path.exists():
        raise AtlasError(f"There is no file {path}. Make an atlas with `longtail build`.")
    connection = _attach(path) if is_database(path) else None
    with explain_damage(path):
        if connection is None or not (facts := _read_facts(connection)):
            raise AtlasError(f"{path} is not an atlas. Make one with `longtail build`.")
        version = int(facts["format_version"])
    if version > FORMAT_VERSION:
        raise AtlasError(
            f"{path} has format version {version}, which is newer than this Longtail reads "
            f"({FORMAT_VERSION}). Upgrade Longtail."
        )
    if version == 1:
        with explain_damage(path):
            facts = _facts_of_version_1(facts)
    return connection, facts


def users_column(facts: dict[str, Any]) -> str:
    """The column of `items` that has their numbers of users. Version 1 has only baskets."""
    return "count" if facts["format_version"] == 1 else "users"


def _facts_of_version_1(facts: dict[str, Any]) -> dict[str, Any]:
    """Add what version 1 did not record, because it was always so."""
    rule = {
        "user_columns": [facts["user"]] if facts["user"] else [],
        "min_users": 2 if facts["user"] else None,
        "guests_count": True,
        "withholds_addresses": False,
        "items_withheld": 0,
    }
    return facts | rule | {"privacy": describe_rule(facts | rule)}


@contextmanager
def explain_damage(path: Path) -> Iterator[None]:
    """Turn a failure to read the file into an `AtlasError`."""
    try:
        yield
    except (duckdb.Error, OSError, KeyError, json.JSONDecodeError) as error:
        if isinstance(error, duckdb.InterruptException):
            raise KeyboardInterrupt from None
        raise AtlasError(
            f"Cannot read {path}: {sql.first_line(error)}. "
            "If it is damaged, build it again; if a newer Longtail built it, upgrade."
        ) from None


def is_database(path: Path) -> bool:
    """Whether a file starts as DuckDB's do."""
    if not path.is_file():
        return False
    with explain_damage(path), path.open("rb") as file:
        return file.read(_MAGIC_AT + len(_MAGIC))[_MAGIC_AT:] == _MAGIC


def prepare_to_open() -> None:
    """Start the database that the next atlas will be attached to. That is most of opening one."""
    _unused[os.getpid()] = duckdb.connect(config=sql.OFFLINE)


def _attach(path: Path) -> duckdb.DuckDBPyConnection:
    """Attach to a private database: `duckdb.connect(path)` would go on reading a replaced file."""
    connection = _unused.pop(os.getpid(), None) or duckdb.connect(config=sql.OFFLINE)
    with explain_damage(path):
        connection.execute(
            f"{_attaching(path)}; USE atlas;"
            "SET enable_progress_bar = false; SET enable_external_access = false"
        )
    return connection


def _attaching(path: Path) -> str:
    return f"ATTACH {sql_literal(path.resolve())} AS atlas (TYPE duckdb, READ_ONLY)"


def _read_facts(connection: duckdb.DuckDBPyConnection) -> dict[str, Any]:
    try:
        rows = connection.execute("SELECT name, value FROM longtail").fetchall()
    except duckdb.CatalogException:
        return {}
    return {name: json.loads(value) for name, value in rows}


def sql_literal(path: Path) -> str:
    """ATTACH takes no parameters."""
    return "'" + str(path).replace("'", "''") + "'"
