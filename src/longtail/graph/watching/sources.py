"""Whatever is watched, as a series of tables: one that is read lazily, or one for each arrival."""

import itertools
import json
import logging
import queue
import threading
from collections.abc import Iterable, Iterator, Mapping, Sized
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from longtail.errors import InputError, OptionError
from longtail.graph.store.inputs import columns, properties, several, tables
from longtail.graph.store.inputs.sniffer import EdgeListSniffer
from longtail.tables.files.archives import Readable
from longtail.tables.files.chunks import Framing
from longtail.tables.files.live import LiveText, is_live
from longtail.tables.files.paths import find_files
from longtail.tables.formats.arrow_tables import MemoryTable
from longtail.tables.formats.opening import format_of, open_text
from longtail.tables.formats.request import OpenRequest
from longtail.tables.options import ReadOptions
from longtail.tables.source import Source
from longtail.tables.table import EVERY_COLUMN, SKIP_HINT, EmptyTableError, Table

_NAME = "the input"
#: The most dictionaries that are taken from an iterator before they are matched.
_MOST_WAITING = 1 << 14


class _Arrival(NamedTuple):
    rows: int
    columns: Mapping[str, pa.Array | pa.ChunkedArray]
    has_schema: bool = False


class Part(NamedTuple):
    """A table of the series."""

    table: Source
    #: Whether its ids' spelling decides their type, as in all files but Parquet.
    are_ids_text: bool
    #: Whether a schema gives its columns' types, so that integers are known to be meant.
    has_schema: bool


def is_stream(source: Any, reading: ReadOptions) -> bool:
    """Whether a source can be read only once, and may never end."""
    if files := find_files(source):
        is_text = format_of(files[0].path, reading) not in ("parquet", "xlsx")
        if len(files) > 1 and any(is_live(each.path) for each in files):
            raise OptionError("A pipe is watched alone. Put any files before it with `cat`.")
        return is_text and is_live(files[0].path)
    if isinstance(source, list | tuple):
        return bool(source) and not _is_row(source[0])
    is_table = isinstance(source, Mapping) or hasattr(type(source), "columns")
    return not is_table


def open_tables(source: Any, sniffer: EdgeListSniffer, named: several.Named) -> list[Part]:
    """Open files or a table, which can be read twice."""
    if tables.is_whole_graph(source):
        raise InputError("Only a table of edges can be watched, and this file holds a whole graph.")
    if isinstance(source, list | tuple) and source and _is_row(source[0]):
        source = _columns_of(source).columns
    opened = several.edge_tables(source, partial(tables.open_table, sniffer=sniffer), named)
    schemaless = [(each, tables.is_schemaless(each, sniffer.reading)) for each, _ in opened]
    return [Part(each, is_text, has_schema=not is_text) for each, is_text in schemaless]


def open_stream(source: Any, sniffer: EdgeListSniffer) -> Iterator[Part]:
    """Return the tables of a pipe or an iterator as they arrive. Nothing is waited for yet."""
    if files := find_files(source):
        return _open_pipe(files[0].path, sniffer)
    if hasattr(source, "__arrow_c_stream__") and not isinstance(source, pa.RecordBatchReader):
        source = pa.RecordBatchReader.from_stream(source)
    if not isinstance(source, Iterable) or isinstance(source, bytes) or hasattr(source, "readline"):
        raise InputError(
            f"Cannot watch a {type(source).__name__}. Pass a path, '-' for standard input, a data "
            "frame, or an iterator of batches or of dictionaries."
        )
    return _numbered(_NAME, map(_columns_of, _gathered(iter(source))), sniffer, are_lines=False)


def _open_pipe(path: Readable, sniffer: EdgeListSniffer) -> Iterator[Part]:
    """Yield a pipe of JSON lines as a table for each arrival, and any other as one table."""
    text, format = LiveText.open(path, sniffer.reading), format_of(path, sniffer.reading)
    if format == "jsonl" or (not format and text.head.lstrip().startswith(b"{")):
        yield from _numbered(
            text.name, _json_tables(text, sniffer.reading), sniffer, are_lines=True
        )
        return
    request = OpenRequest(
        sniffer.reading, {*sniffer.words, EVERY_COLUMN}, False, sniffer.find, None
    )
    try:
        table = _source_of(open_text(text, format, request), sniffer)
    except EmptyTableError:
        logging.getLogger("longtail").warning(f"{text.name} has no rows.")
        return
    table.is_text = True
    yield Part(table, are_ids_text=True, has_schema=False)


def _source_of(table: Table, sniffer: EdgeListSniffer) -> Source:
    return Source(table, sniffer.reading, {EVERY_COLUMN})


def _numbered(
    name: str, arrivals: Iterable[_Arrival], sniffer: EdgeListSniffer, *, are_lines: bool
) -> Iterator[Part]:
    """Yield tables whose rows are counted on from one to the next, and that lose no column."""
    if sniffer.reading.fill_down:
        raise OptionError("--fill-down is for files, frames and pipes of CSV.")
    rows, unit, known = 0, "line" if are_lines else "row", dict[str, None]()
    for size, found, has_schema in arrivals:
        if size and (known or found):
            known |= dict.fromkeys(found)
            table = pa.table({each: found.get(each, pa.nulls(size)) for each in known})
            opened = MemoryTable(name, table, sniffer.reading, rows, unit=unit)
            yield Part(_source_of(opened, sniffer), are_ids_text=are_lines, has_schema=has_schema)
        rows += size


def _json_tables(text: LiveText, reading: ReadOptions) -> Iterator[_Arrival]:
    """Yield the lines of each arrival as rows. A blank or skipped line is a row of nulls."""
    for chunk in text.parts(0, 0, Framing(), alone=True):
        rows: list[dict[str, Any]] = []
        for line in chunk.data.tobytes().splitlines():
            try:
                row = json.loads(line) if line.strip() else {}
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                problem = f"{chunk.line(len(rows))}: this is not a JSON object."
                if not reading.skip_bad_rows:
                    yield _columns_of(rows)
                    raise InputError(f"{problem} {SKIP_HINT}")
                logging.getLogger("longtail").warning(f"{problem} It is skipped.")
            rows.append(row if isinstance(row, dict) else {})
        yield _columns_of(rows)


def _is_row(item: object) -> bool:
    """Whether it is a dictionary of one edge's values, and not one of columns."""
    if not isinstance(item, Mapping):
        return False
    return any(isinstance(e, str | Mapping) or not isinstance(e, Sized) for e in item.values())


def _columns_of(batch: Any) -> _Arrival:
    """A list of dictionaries, a dictionary of columns or a frame as columns."""
    from longtail.tables.formats.objects.reader import as_arrow

    if isinstance(batch, list | tuple) and all(isinstance(each, Mapping) for each in batch):
        return _Arrival(len(batch), properties.of_attributes(batch))
    # Arrow and Polars have one. The chunks that pandas reads each have the types of their own rows.
    has_schema = hasattr(type(batch), "schema")
    if isinstance(batch, Mapping):
        found = {str(name): columns.as_column(each, str(name)) for name, each in batch.items()}
        if len(set(map(len, found.values()))) > 1:
            raise InputError("A batch needs columns that are all of one length.")
        batch = pa.table(found)
    if (table := as_arrow(batch)) is None:
        raise InputError(
            "A stream must give Arrow batches, data frames, dictionaries or lists of dictionaries, "
            f"not {batch!r:.60}."
        )
    found = dict(zip(table.column_names, table.columns, strict=True))
    return _Arrival(len(table), found, has_schema)


def _gathered(items: Iterator[Any]) -> Iterator[Any]:
    """Pass batches on. Single dictionaries come as lists of all those that are ready."""
    for first in items:
        if _is_row(first):
            yield [first]
            yield from _as_they_come(items)
            return
        yield first


def _as_they_come(rows: Iterator[Any]) -> Iterator[list[Any]]:
    """Yield lists of an iterator's items, and never hold one back to wait for the next.

    Only another thread can tell that an iterator is waiting.
    """
    ready, is_closed = queue.Queue[Any](_MOST_WAITING), threading.Event()

    def read() -> None:
        try:
            for row in rows:
                ready.put(dict(row) if isinstance(row, Mapping) else row)  # It may be used again.
                if is_closed.is_set():
                    return
            ready.put(StopIteration())
        except BaseException as error:
            ready.put(error)

    threading.Thread(target=read, name="longtail-watch", daemon=True).start()
    try:
        while True:
            try:
                first = ready.get(timeout=0.1)  # As for a pipe, so that no Ctrl-C is missed.
            except queue.Empty:
                continue
            some = [first, *(ready.get() for _ in range(ready.qsize()))]
            yield list(itertools.takewhile(lambda each: not isinstance(each, BaseException), some))
            if isinstance(some[-1], StopIteration):
                return
            if isinstance(some[-1], BaseException):
                raise some[-1]
    finally:
        is_closed.set()
        for _ in range(ready.qsize()):  # The thread may be waiting for room.
            ready.get()
