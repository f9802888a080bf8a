"""A live graph's journal: a SQLite database that names the checkpoint, and has the commits since.

SQLite brings the atomic commit, the recovery after a crash, and the locks between processes. With
its write-ahead log a commit is one append and one `fsync`, and readers do not wait for it.
"""

import contextlib
import os
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from longtail.errors import InputError, OutputError
from longtail.graph.store.folders import JOURNAL

VERSION = 1
#: An empty database, which the one writing process keeps locked.
LOCK = "writer.lock"
#: The name of a journal that is being made.
DRAFT = f"{JOURNAL}.partial"
#: How long to wait for a lock that SQLite takes only for a moment, and between tries of the other.
_PATIENCE, _SECONDS_BETWEEN_TRIES = 30, 0.02
_TABLES = f"""
    PRAGMA user_version = {VERSION};
    CREATE TABLE checkpoint (name TEXT NOT NULL);
    CREATE TABLE commits (number INTEGER PRIMARY KEY, changes TEXT NOT NULL, columns BLOB NOT NULL);
"""


class Record(NamedTuple):
    """A commit. See `records`."""

    changes: str
    columns: bytes


class Position(NamedTuple):
    """A version of a live graph: a checkpoint's name, and how many commits follow it."""

    checkpoint: str
    commits: int


def _connect(path: Path, *, mode: str, timeout: float) -> sqlite3.Connection:
    """A connection in which each statement commits itself. Its callers keep threads apart."""
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, timeout, isolation_level=None, check_same_thread=False, uri=True)


def lock_for_writing(folder: Path, timeout: float) -> sqlite3.Connection:
    """Become the folder's one writer, until the connection is closed or the process ends."""
    connection, deadline = (
        _connect(folder / LOCK, mode="rwc", timeout=0),
        time.monotonic() + timeout,
    )
    while True:  # SQLite could wait itself, but Ctrl-C would not reach it.
        try:
            connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            return connection
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                connection.close()
                raise
        if time.monotonic() >= deadline:
            connection.close()
            raise OutputError(
                f"{folder} is open for writing elsewhere, in this process or another. Close it "
                "there first. To read it meanwhile, open it with read_only=True."
            )
        time.sleep(_SECONDS_BETWEEN_TRIES)


def create(folder: Path, checkpoint: str) -> None:
    """Make a folder's journal of its empty `DRAFT`. It appears whole or not at all."""
    draft = folder / DRAFT
    with contextlib.closing(_connect(draft, mode="rwc", timeout=0)) as connection:
        connection.executescript(f"PRAGMA journal_mode = OFF; PRAGMA fullfsync = ON; {_TABLES}")
        connection.execute("INSERT INTO checkpoint VALUES (?)", [checkpoint])
    os.replace(draft, folder / JOURNAL)


class Journal:
    """An open journal. One thread at a time may use it."""

    def __init__(self, folder: Path, *, is_writer: bool) -> None:
        # A reader too may have to recover from a crash. SQLite opens a protected file read-only.
        self._connection = _connect(folder / JOURNAL, mode="rw", timeout=_PATIENCE)
        self._is_writer = is_writer
        (version,) = self._connection.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise InputError(
                f"{folder} was made by a later release of Longtail. Upgrade to open it."
            )
        if is_writer:
            # FULL syncs the log at each commit, and on macOS only `fullfsync` reaches the disk.
            # A short log is soon written over, which syncs in half the time that growing it takes.
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                "PRAGMA secure_delete = OFF; PRAGMA journal_size_limit = 16000000;"
                "PRAGMA wal_autocheckpoint = 100"
            )

    def after(self, position: Position | None) -> tuple[str, list[Record]]:
        """The checkpoint's name, and the commits since `position`, or all if it has another."""
        rows = self._connection.execute(
            "SELECT name, changes, columns FROM checkpoint LEFT JOIN commits"
            " ON number > (name = ?) * ? ORDER BY number",
            position or ("", 0),
        ).fetchall()
        return rows[0][0], [Record(*row[1:]) for row in rows if row[1] is not None]

    def append(self, position: Position, record: Record) -> Position:
        """Commit a record. It fails unless the journal is at `position`."""
        following = Position(position.checkpoint, position.commits + 1)
        cursor = self._connection.execute(
            "INSERT INTO commits SELECT ?2, ?3, ?4 FROM checkpoint WHERE name = ?1",
            (*following, *record),
        )
        if cursor.rowcount != 1:
            raise sqlite3.IntegrityError("another writer has changed it")
        return following

    def restart(self, position: Position, checkpoint: str) -> Position:
        """Name a new checkpoint and drop all commits, at once, if it is at `position`."""
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            if self.after(position) != (position.checkpoint, []):
                raise sqlite3.IntegrityError("another writer has changed it")
            connection.execute("DELETE FROM commits")
            connection.execute("UPDATE checkpoint SET name = ?", [checkpoint])
        return Position(checkpoint, 0)

    def sync(self) -> None:
        """Have all that it holds reach the disk. Copying the write-ahead log starts with that."""
        self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def close(self) -> None:
        if self._is_writer:
            # With no write-ahead log, it can be read where no file can be made. If readers still
            # have it open, the log stays, which does no harm.
            with contextlib.suppress(sqlite3.Error):
                self._connection.executescript(
                    "PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE"
                )
        self._connection.close()
