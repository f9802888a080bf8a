"""Writing an atlas file, on a thread of its own, while the build works out the next tables."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from longtail.atlas import file
from longtail.kernels import arrow
from longtail.tables import sql
from longtail.tables.files import atomic

#: The oldest DuckDB that can read the file. Left to itself, DuckDB would write its newest format.
_STORAGE_VERSION = "v1.0.0"
_LEAST_MEMORY, _LARGEST_INSERT = 256 << 20, 128 << 20
#: DuckDB tries every method of compression on every column. These save too little to be tried, and
#: so do the others with few items, since a file is a whole number of large blocks.
_SLOW_METHODS, _SLOW_WITH_FEW, _FEW_ITEMS = "dictionary,rle,alp", ",alprd,fsst", 10_000
#: With fewer, another checkpoint costs more than it saves.
_FEW_ROWS = 200_000


class AtlasWriter:
    """An atlas that is being written. Each table's rows must come in order.

    Only the writer's thread uses the connection. What fails there is raised by a later call.
    """

    def __init__(self, draft: Path, *, threads: int, memory: int) -> None:
        self._draft, self._memory = draft, max(memory // 2, _LEAST_MEMORY)
        self._threads = min(threads, self._memory // _LEAST_MEMORY)
        self._insert_bytes = min(self._memory // 8, _LARGEST_INSERT)
        self._has_spare_core, self._rows = threads > 1, 0
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="longtail-writer")
        #: The steps that may not have ended, each with the bytes of its rows.
        self._steps: deque[tuple[Future[object], int]] = deque()
        self._connection: duckdb.DuckDBPyConnection

    def start(self, items: pa.Table) -> None:
        """Make the file, with the table `items`."""
        self._later(partial(self._create, items))

    def prepare_to_open(self) -> None:
        """Use the wait for the first rows to do most of the work of opening the finished file."""
        self._later(file.prepare_to_open)

    def append(self, table: str, batches: Iterable[pa.RecordBatch]) -> int:
        """Add rows to a table, and return how many."""
        # An insert has a fixed cost, so small batches wait for each other.
        held: list[pa.RecordBatch] = []
        rows = size = 0
        for batch in filter(len, batches):
            held.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
            if size >= self._insert_bytes:
                self._later(partial(self._insert, table, held), size)
                held, size = [], 0
        if held:
            self._later(partial(self._insert, table, held), size)
        self._rows += rows
        return rows

    def describe(self, facts: dict[str, Any]) -> None:
        """Fill the table `longtail`, which `Atlas.info` reads."""
        facts = {"format_version": file.FORMAT_VERSION} | facts
        columns = [arrow.text(list(facts)), arrow.text(list(map(json.dumps, facts.values())))]
        self.append("longtail", [pa.record_batch(columns, ["name", "value"])])

    def save(self) -> None:
        """Have the rows so far compressed and put on the disk, which leaves less for `finish`."""
        if self._rows > _FEW_ROWS:
            self._later(lambda: self._connection.execute("COMMIT; CHECKPOINT atlas; BEGIN"))

    def finish(self, meanwhile: Callable[[], None]) -> None:
        """Wait until all is in the file. `meanwhile` is called during the last step."""
        self._wait()
        self._later(lambda: self._connection.execute("COMMIT; CHECKPOINT atlas"))
        meanwhile()
        self._wait()

    def close(self) -> None:
        """Let go of the file, whether or not it is whole."""
        self._thread.shutdown(cancel_futures=True)
        if hasattr(self, "_connection"):
            self._connection.close()

    def _later(self, step: Callable[[], object], size: int = 0) -> None:
        """Queue a step. Wait for the earlier ones while they hold too many rows."""
        self._steps.append((self._thread.submit(step), size))
        while self._steps and (
            self._steps[0][0].done()
            or not self._has_spare_core
            or sum(held for _, held in self._steps) - size > self._insert_bytes
        ):
            self._steps.popleft()[0].result()

    def _wait(self) -> None:
        while self._steps:
            self._steps.popleft()[0].result()

    def _create(self, items: pa.Table) -> None:
        self._connection = sql.connect_spilling(self._threads, self._memory, f"{self._draft}.tmp")
        methods = _SLOW_METHODS + _SLOW_WITH_FEW * (len(items) <= _FEW_ITEMS)
        # A draft is never recovered, so it needs no write-ahead log.
        options = f"STORAGE_VERSION '{_STORAGE_VERSION}', RECOVERY_MODE no_wal_writes"
        # Nor has it deleted rows, and a vacuum would only write its short row groups a second time.
        self._connection.execute(
            f"SET disabled_compression_methods = '{methods}'; SET max_vacuum_tasks = 0;"
            f"ATTACH {file.sql_literal(self._draft)} AS atlas ({options}); USE atlas; BEGIN"
        )
        self._connection.register("new_items", items)
        self._connection.execute(f"CREATE TABLE items AS FROM new_items; {file.SCHEMA}")

    def _insert(self, table: str, batches: list[pa.RecordBatch]) -> None:
        self._connection.from_arrow(pa.Table.from_batches(batches)).insert_into(table)


@contextmanager
def writing(
    path: Path, items: pa.Table, *, threads: int, memory: int, check: Callable[[], None]
) -> Iterator[AtlasWriter]:
    """Start an atlas of these items. It replaces `path` if the context and `check` end well."""
    with atomic.replacing(path) as draft:
        try:
            with closing(AtlasWriter(draft, threads=threads, memory=memory)) as writer:
                writer.start(items)
                yield writer
                writer.finish(meanwhile=check)
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            # The user is shown the cause, such as a full disk, with which the message ends.
            raise OSError(sql.first_line(error).rpartition(": ")[2]) from error
        for log in file.write_ahead_logs(path):
            log.unlink(missing_ok=True)
