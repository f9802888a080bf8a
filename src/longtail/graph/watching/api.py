"""`watch`, and the stream of matches that it returns."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Annotated, Any, Self, Unpack

import pyarrow as pa

from longtail.engine.base import Engine
from longtail.engine.threads import Threads, resolve_engine
from longtail.errors import OptionError
from longtail.graph.store.inputs import tables
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.graph.watching import sources
from longtail.graph.watching.clock import Clock, Span
from longtail.graph.watching.events import EdgeReader
from longtail.graph.watching.query import StandingQuery
from longtail.graph.watching.watcher import Watcher
from longtail.signatures import documented
from longtail.tables.files.paths import find_files
from longtail.tables.options import ReadKeywords, ReadOptions
from longtail.tables.writing.destination import Batches
from longtail.tables.writing.serializers import as_text


class WatchKeywords(ReadKeywords, total=False):
    """How to read the tables of a standing query. Columns that are not named are inferred."""

    source_column: Annotated[str | None, "The column of the vertices that the edges leave."]
    target_column: Annotated[str | None, "The column of the vertices that the edges reach."]
    weight: Annotated[str | None, "The column that is also the property `weight`."]
    id: Annotated[str | None, "The column of ids in the table of vertices."]


class Matches(Iterator[pa.RecordBatch]):
    """A standing query's rows, as an iterator of Arrow batches. `watch` makes it.

    The source is read as the batches are asked for, and each is given as soon as it is found. None
    is empty. As a context manager, it closes itself.

    Attributes:
        columns: The names of the batches' columns.

    Example:
        >>> paid = [{"from": 1, "to": 2, "time": 5}, {"from": 2, "to": 3, "time": 7}]
        >>> query = "MATCH (a)-->(b)-->(c) RETURN a.id, c.id"
        >>> with lt.watch(query, paid, time="time", window=10) as matches:
        ...     next(matches).to_pylist()
        [{'a.id': 1, 'c.id': 3}]
    """

    def __init__(self, columns: list[str], batches: Batches) -> None:
        self.columns, self._batches = columns, batches

    def __next__(self) -> pa.RecordBatch:
        return next(self._batches)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read_all(self) -> pa.Table:
        """Read the source to its end.

        Returns:
            The rows that have not been given yet.

        Example:
            >>> paid = [{"from": 1, "to": 2, "time": 5}, {"from": 2, "to": 1, "time": 7}]
            >>> query = "MATCH (a)-->(b)-->(a) RETURN a.id"
            >>> lt.watch(query, paid, time="time", window=10).read_all().to_pydict()
            {'a.id': [1, 2]}
        """
        return as_table(self.columns, list(self))

    def close(self) -> None:
        """Stop reading, and free the window.

        Example:
            >>> paid = [{"from": 1, "to": 2, "time": 5}]
            >>> matches = lt.watch("MATCH (a)-->(b) RETURN a.id", paid, time="time", window=10)
            >>> matches.close()
            >>> list(matches)
            []
        """
        self._batches.close()


def as_table(columns: list[str], batches: list[pa.RecordBatch]) -> pa.Table:
    """Batches as one table. A column whose types have nothing else in common is text."""
    found = {}
    for at, name in enumerate(columns):
        parts = [pa.table({name: each.column(at)}) for each in batches]
        try:
            joined = pa.concat_tables(
                parts or [pa.table({name: pa.nulls(0)})], promote_options="permissive"
            )
            found[name] = joined.column(0)
        except pa.ArrowException:
            found[name] = pa.chunked_array([as_text(each.column(at)) for each in batches])
    return pa.table(found)


@documented
def watch(
    query: str,
    source: Any,
    *,
    time: str,
    window: Span,
    vertices: Any = None,
    lateness: Span | None = None,
    parameters: Mapping[str, Any] | None = None,
    engine: Engine | None = None,
    compiled: bool | None = None,
    **options: Unpack[WatchKeywords],
) -> Matches:
    """Match a Cypher pattern in a stream of edges, as they arrive.

    Each match is reported once, when its last edge comes, if the times of all its edges are within
    the window. Older edges are forgotten.

    Args:
        query: `MATCH … WHERE … RETURN`, whose paths have a greatest length.
        source: Directed edges in time order: files, a frame, an iterator of batches or of
            dictionaries, an Arrow reader, or "-" for standard input.
        time: The column of times.
        window: The most time between a match's edges: a duration such as "1h", or a number if the
            times are plain numbers.
        vertices: A table with a row for each vertex, and its properties.
        lateness: How far an edge's time may lie before an earlier row's. By default not at all.
        parameters: The values of the query's `$names`.
        engine: `Threads`, for the threads and the memory budget.
        compiled: Whether to compile the query before reading. By default, for a stream.

    Returns:
        The rows, as an iterator of Arrow batches. Its `read_all()` gives them as one table.

    Example:
        >>> ring = "MATCH (a)-->(b)-->(c)-->(a) WHERE a.id < b.id AND a.id < c.id RETURN a.id, b.id"
        >>> for batch in lt.watch(ring, "examples/transfers.csv", time="time", window="1h"):
        ...     print(batch.to_pylist())
        [{'a.id': 'ana', 'b.id': 'ben'}]
    """
    if not isinstance(engine := resolve_engine(engine), Threads):
        raise OptionError("A standing query runs on one machine, with lt.Threads.")
    if not isinstance(query, str):
        raise OptionError(f"The query comes first, and is a text, not {type(query).__name__}.")
    given: dict[str, Any] = dict(options)
    named = [given.pop(key, None) for key in ("source_column", "target_column", "weight")] + [time]
    id, reading = given.pop("id", None), ReadOptions(**given)
    standing = StandingQuery(query, {} if parameters is None else parameters, engine)
    clock, sniffer = (
        Clock(window, lateness, reading.time_format),
        tables.edge_sniffer(reading, named),
    )
    is_stream = sources.is_stream(source, reading)
    listed = _read_vertices(vertices, id, given, engine)

    def rows() -> Batches:
        with engine.start() as run:
            is_compiled = (is_stream or None) if compiled is None else compiled
            watcher = Watcher(standing, clock, run, listed=listed, time=time, compiled=is_compiled)
            reader = EdgeReader(sniffer, named, clock, run, standing, listed=listed)
            if is_stream:
                batches = reader.read_stream(sources.open_stream(source, sniffer))
            else:
                batches = reader.read_tables(sources.open_tables(source, sniffer, named[:3]))
            # All is ready, and what is wrong with the arguments has been raised.
            yield pa.record_batch({})
            # The user's iterator may work only in the user's thread, so nothing reads it ahead.
            reads_ahead = not is_stream or bool(find_files(source))
            with closing(watcher.matches(batches, reads_ahead=reads_ahead)) as found:
                for table in found:
                    yield from table.to_batches()
            reader.report()

    next(found := rows())
    return Matches(standing.titles, found)


def _read_vertices(
    vertices: Any, id: str | None, reading: dict[str, Any], engine: Engine
) -> GraphSnapshot | None:
    if vertices is None and id is None:
        return None
    return tables.from_tables([], vertices, id=id, engine=engine, **reading)
