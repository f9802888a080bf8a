"""The way of a batch of edges: into the window, through the searches, and out as rows."""

import logging
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.engine.base import Run
from longtail.engine.memory import format_size
from longtail.errors import TooLargeError
from longtail.graph.query.access.view import ID, shown_name
from longtail.graph.query.values.objects import Edge, Vertex
from longtail.graph.store.blocks import Full
from longtail.graph.store.snapshot import GraphSnapshot, Numbers
from longtail.graph.store.vertex_table import VertexTable
from longtail.graph.watching.clock import Clock, before
from longtail.graph.watching.keys import FLAGS, ORDER, Keys
from longtail.graph.watching.query import Candidates, StandingQuery
from longtail.graph.watching.searching import MOST_NEW, Searcher
from longtail.graph.watching.window import SOURCE, TARGET, EdgeWindow, as_graph, times_of
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs

#: A step adds at least so many edges, if they have come. Beyond that it adds half a window, since
#: a search passes over the step's later edges too.
_LEAST_STEP = 1 << 10
#: A step lets so many edges expire for each that it adds, and a few more. So a long silence does
#: not hold up the edge that ends it.
_EXPIRY, _LEAST_EXPIRY = 4, 1 << 12
#: Searches start from as many edges at once as give about so many matches.
_MATCHES_AT_ONCE = 1 << 17


class Watcher:
    """A standing query with its window.

    Args:
        listed: The table of vertices, if there is one.
        time: The property that holds the edges' times.
        compiled: Whether to compile the kernels now, never, or when that pays.
    """

    def __init__(
        self,
        query: StandingQuery,
        clock: Clock,
        run: Run,
        *,
        listed: GraphSnapshot | None,
        time: str,
        compiled: bool | None,
    ) -> None:
        self._query, self._clock, self._run, self._listed = query, clock, run, listed
        self._window, self._vertices = EdgeWindow(), VertexTable(run.memory)
        #: The property that plans take to ascend, its last value, and the latest time.
        self._ascending = time if query.compares(time) and not clock.lateness else None
        self._last_value, self._reached = pa.nulls(0), np.zeros(0, np.int64)
        self._seeds_at_once, self._is_new = _LEAST_STEP, True
        described = listed.vertex_properties if listed else {}
        self._keys = keys = Keys(query.parameters, described, self._ascending)
        self._searcher = Searcher(
            query.variants,
            keys,
            run,
            vertices=self._vertices.most,
            ascending=self._ascending,
            compiled=compiled,
        )
        none = self._use(pa.nulls(0, arrow.TEXT))  # Load the kernels before an edge waits for them.
        self._vertices.release(none)
        self._searcher.queues.add(none, none, np.zeros(0, np.int64))
        self._searcher.queues.remove(none, none)
        if listed is not None:  # These uses are never released, so their numbers stay their rows.
            rows = self._use(listed.ids)
            for key in keys.numbers[Vertex]:
                self._searcher.vertex_keys[key.name][rows] = key.of(described[key.property])

    def feed(self, edges: pa.RecordBatch) -> Iterator[pa.Table]:
        """Add edges, and yield the rows that they complete."""
        if self._is_new:
            self._is_new = False
            self._note_missing(edges)
        if self._ascending:
            self._check_ascent(edges, self._ascending)
        for first in range(0, len(edges), MOST_NEW):
            kept, ends, flags = self._admit(edges[first : first + MOST_NEW])
            done = 0
            while done < len(kept):
                step = slice(done, done + max(len(self._window) // 2, _LEAST_STEP))
                self._add(kept[step], ends[:, step], flags[step])
                yield from self._search(len(flags[step]))
                done = step.stop

    def _note_missing(self, edges: pa.RecordBatch) -> None:
        """Warn of the properties that nothing has, since a stream would only stay silent."""
        of_vertices = [ID, *(self._listed.vertex_properties if self._listed else ())]
        for domain, known in ((Edge, edges.schema.names), (Vertex, of_vertices)):
            for key in sorted(self._query.read_of(domain) - {*known, *map(shown_name, known)}):
                logging.getLogger("longtail").warning(
                    f"No {domain.__name__.lower()} has the property {key!r} so far, so it is null."
                )

    def _check_ascent(self, edges: pa.RecordBatch, name: str) -> None:
        """Plan again if a property, as the query compares it, does not ascend after all."""
        try:
            column, last = edges.column(name), self._last_value
            values = pa.concat_arrays([last.cast(column.type), column])
            is_respelled = len(last) and last.type != column.type == arrow.TEXT
            self._last_value = pa.concat_arrays([values[-1:]])
            if not (is_respelled or pc.less(values[1:], values[:-1]).true_count):
                return
        except (KeyError, pa.ArrowException):
            pass
        self._ascending = None
        self._searcher.plan(ascending=None)

    def _admit(self, edges: pa.RecordBatch) -> tuple[pa.RecordBatch, Numbers, Longs]:
        """The edges that can be in a match, with their ends' numbers and their flags."""
        ends = self._use(pa.concat_arrays([edges.column(SOURCE), edges.column(TARGET)]))
        ends, conditions = ends.reshape(2, -1), self._keys.flags
        if not any(conditions.values()):
            return edges, ends, np.zeros(len(edges), np.int64)
        graph, numbers = as_graph(edges, ends, self._listed)
        flags = self._query.flags(conditions, graph)
        if conditions[Vertex]:
            self._searcher.vertex_keys[FLAGS][numbers] = flags[Vertex]
        is_wanted = self._searcher.wanted(flags[Edge], ends)
        self._vertices.release(ends[:, ~is_wanted].ravel())
        kept = np.ascontiguousarray(ends[:, is_wanted])
        return edges.filter(arrow.mask(is_wanted)), kept, flags[Edge][is_wanted]

    def _use(self, ids: pa.Array) -> Numbers:
        try:
            return self._vertices.use(ids)
        except Full:
            raise self._too_large() from None

    def _add(self, edges: pa.RecordBatch, ends: Numbers, flags: Longs) -> None:
        """Let old edges expire, and add new ones."""
        window, clock, searcher, times = self._window, self._clock, self._searcher, times_of(edges)
        reached = np.maximum.accumulate(np.append(self._reached, times))[-len(times) :]
        self._reached = reached[-1:]
        (needed,) = window.first_since(before(reached[:1], clock.window + clock.lateness))
        gone = window.expire(min(needed, window.start + _EXPIRY * len(edges) + _LEAST_EXPIRY))
        searcher.queues.remove(gone[0], gone[1])
        self._vertices.release(gone.ravel())
        keys = {ORDER: np.arange(window.stop, window.stop + len(edges)), FLAGS: flags}
        for key in self._keys.numbers[Edge]:
            is_there = key.property in edges.schema.names
            keys[key.name] = key.of(edges.column(key.property) if is_there else None)  # type: ignore[assignment]
        window.add(edges, ends, reached)
        try:
            searcher.add(ends, keys, window.first_since(before(times, clock.window)))
        except Full:
            raise self._too_large() from None
        if window.nbytes + searcher.queues.nbytes + self._vertices.nbytes > self._run.memory:
            raise self._too_large()

    def _search(self, count: int) -> Iterator[pa.Table]:
        """Yield the rows for the new edges, in parts that fit the memory."""
        done = 0
        while done < count:
            stop = min(done + self._seeds_at_once, count)
            try:
                found = list(self._searcher.search(done, stop, vertices=self._vertices.count))
                table = self._rows(found) if found else None
            except TooLargeError:
                if stop == done + 1:
                    raise TooLargeError(
                        "The matches of one edge outgrew the memory budget of "
                        f"{format_size(self._run.memory)}. Narrow the pattern, or raise --memory."
                    ) from None
                self._seeds_at_once = max((stop - done) // 8, 1)
                continue
            matches = sum(each.edges.shape[1] for each in found)
            suited = (stop - done) * _MATCHES_AT_ONCE // (matches + 1)
            self._seeds_at_once, done = max(min(suited, 4 * self._seeds_at_once, MOST_NEW), 1), stop
            if table:
                yield table

    def _rows(self, found: list[Candidates]) -> pa.Table:
        """Make a graph of just the edges that were found, and finish the query on that."""
        orders, places = np.unique(np.hstack([e.edges.ravel() for e in found]), return_inverse=True)
        edges, ends = self._window.take(orders)
        graph, numbers = as_graph(edges, ends, self._listed)
        times, by_number, parts = times_of(edges), numbers.argsort(), []
        for variant, by_order, vertices in found:
            own, places = places[: by_order.size].reshape(by_order.shape), places[by_order.size :]
            is_within = np.ptp(times[own], axis=0) <= self._clock.window
            renumbered = by_number[numbers[by_number].searchsorted(vertices[:, is_within])]
            parts.append(Candidates(variant, own[:, is_within], renumbered))
        return self._query.finish(parts, graph)

    def _too_large(self) -> TooLargeError:
        return TooLargeError(
            f"The window's {len(self._window):,} edges outgrew the memory budget of "
            f"{format_size(self._run.memory)}. Shorten --window, or raise --memory."
        )
