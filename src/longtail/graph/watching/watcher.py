"""The way of a batch of edges: into the window, through the searches, and out as rows.

When batches are large, the input is already there, and four threads each work on one of them:
reading, admitting, searching, and making rows. The searches stay in the caller's thread, since
only they can take so long that Ctrl-C must stop them.
"""

from collections.abc import Generator, Iterator
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from longtail.engine.base import Run
from longtail.engine.memory import format_size
from longtail.errors import TooLargeError
from longtail.graph.store.blocks import Full
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.graph.store.vertex_table import VertexTable
from longtail.graph.watching.admitting import Admitter, Arrivals
from longtail.graph.watching.background import Ahead, Background, result_of
from longtail.graph.watching.clock import Clock, before
from longtail.graph.watching.finishing import Found, matches_too_large, tables_of
from longtail.graph.watching.keys import ORDER, Keys
from longtail.graph.watching.query import Candidates, StandingQuery
from longtail.graph.watching.searching import Searcher
from longtail.graph.watching.window import EdgeWindow, joined, times_of
from longtail.kernels.arrays import Array, Longs

#: A search passes over the later edges of its own step too. So a step adds at most half a window,
#: or else as many edges as lengthen the longest queue by about `_IDLE_SCAN`, or `_LEAST_STEP`.
_LEAST_STEP, _IDLE_SCAN = 1 << 10, 128
#: A step lets so many edges expire for each that it adds, and a few more. So a long silence does
#: not hold up the edge that ends it.
_EXPIRY, _LEAST_EXPIRY = 4, 1 << 12
#: Searches start from as many edges at once as give about so many matches.
_MATCHES_AT_ONCE = 1 << 17
#: Working ahead pays after a batch of so many rows, and is afforded by a budget of so many bytes.
_LARGE_BATCH, _AMPLE_MEMORY = 1 << 12, 1 << 27
#: So many batches are read ahead. Those that have had to wait are then taken as one.
_BATCHES_AHEAD = 4
#: Up to one edge in so many of a window's may be searched although it is too old.
_SLACK = 256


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
        self._clock, self._run = clock, run
        # The listed vertices' numbers are their rows, and a pattern in parts tries every number.
        is_dense = listed is not None or any(each.parts > 1 for each in query.variants)
        self._window, self._vertices = EdgeWindow(), VertexTable(run.memory, is_dense=is_dense)
        self._tables_of = partial(tables_of, query, listed, span=clock.window, budget=run.memory)
        self._reached, self._seeds_at_once = np.zeros(0, np.int64), _LEAST_STEP
        ascending = time if query.compares(time) and not clock.lateness else None
        keys = Keys(query.parameters, listed.vertex_properties if listed else {}, ascending)
        self._searcher = Searcher(
            query.variants,
            keys,
            run,
            vertices=self._vertices.most,
            ascending=ascending,
            compiled=compiled,
        )
        if compiled:  # So that no edge waits for a kernel to load.
            self._vertices.load_kernels()
            self._searcher.queues.load_kernels()
        try:
            self._admitter = Admitter(
                query, keys, self._vertices, self._searcher, listed=listed, ascending=ascending
            )
        except Full:
            raise self._too_large() from None

    def matches(
        self, batches: Generator[pa.RecordBatch, None, None], *, reads_ahead: bool
    ) -> Generator[pa.Table, None, None]:
        """Add edges, and yield the rows that they complete. No row waits for a later batch."""
        can_share = self._run.workers > 1 and self._run.memory >= _AMPLE_MEMORY
        least = _LARGE_BATCH if reads_ahead and can_share else np.inf
        read = Ahead(batches, lambda edges: len(edges) >= least, most=_BATCHES_AHEAD)
        arrived = self._admitter.admit(map(joined, read.as_they_come()))
        admitted = Ahead(arrived, lambda each: each.rows >= least, most=1)
        finishing: Future[Iterator[pa.Table]] | None = None
        with closing(read), closing(admitted), closing(Background()) as finisher:
            try:
                for found in (each for arrivals in admitted for each in self._found(arrivals)):
                    earlier, finishing = finishing, None
                    yield from result_of(earlier) if earlier else ()
                    if found.candidates and admitted.is_ready:
                        finishing = finisher.submit(partial(_begun, self._tables_of(found)))
                    else:
                        yield from self._tables_of(found)
            except Exception as error:
                yield from result_of(finishing) if finishing else ()
                if isinstance(error, Full):
                    raise self._too_large() from None
                raise

    def _found(self, arrivals: Arrivals) -> Iterator[Found]:
        """Yield the candidates that end with some edges, in at least one part."""
        if self._searcher.ascending and not arrivals.are_ascending:
            self._searcher.plan(ascending=None)
        gathered, matches = list[Candidates](), 0
        for count in self._steps(arrivals):
            for candidates in self._search(count):
                gathered += candidates
                matches += sum(each.edges.shape[1] for each in candidates)
                if matches >= _MATCHES_AT_ONCE // 2:
                    yield Found(self._window.copy(), gathered)
                    gathered, matches = [], 0
        yield Found(self._window.copy(), gathered)

    def _steps(self, arrivals: Arrivals) -> Iterator[int]:
        """Let old edges expire and add new ones, a step at a time. Yield how many each adds."""
        window, searcher, (edges, ends, keys, *_) = self._window, self._searcher, arrivals
        if not len(edges):
            return
        times, first = times_of(edges), window.stop
        reached, span = times, self._clock.window + self._clock.lateness
        if self._clock.lateness:  # Otherwise the times ascend.
            reached = np.maximum.accumulate(np.append(self._reached, times))[-len(times) :]
            self._reached = reached[-1:]
        window.add(edges, ends, reached)
        done = 0
        while done < len(edges):
            (needed,) = window.first_since(before(reached[done : done + 1], span))
            held, busiest = first + done - needed, searcher.queues.busiest_share
            size = max(held // 2, int(_IDLE_SCAN / busiest), _LEAST_STEP)
            step = slice(done, min(done + size, len(edges)))
            most = window.start + _EXPIRY * (step.stop - done) + _LEAST_EXPIRY
            gone = window.expire(min(needed, most))
            own = {name: each[step] for name, each in keys.items()}
            own[ORDER] = np.arange(first + done, first + step.stop)
            searcher.update(gone, ends[:, step], own, self._oldest(times[step], held))
            self._admitter.expired.append(gone)
            if window.nbytes + searcher.queues.nbytes + self._vertices.nbytes > self._run.memory:
                raise self._too_large()
            yield step.stop - done
            done = step.stop

    def _oldest(self, times: Array, held: int) -> Longs:
        """For each new edge, an order before which no edge is within its window.

        Times that ascend share the bound of the first of a few, which spares most of the look-ups.
        """
        grain = 1 if self._clock.lateness else held // _SLACK + 1
        found = self._window.first_since(before(times[::grain], self._clock.window))
        return found.repeat(grain)[: len(times)]

    def _search(self, count: int) -> Iterator[list[Candidates]]:
        """Yield the candidates for the new edges, in parts that fit the memory."""
        done = 0
        while done < count:
            stop = min(done + self._seeds_at_once, count)
            try:
                found = list(self._searcher.search(done, stop, vertices=self._vertices.count))
            except TooLargeError:
                if stop == done + 1:
                    raise matches_too_large(self._run.memory) from None
                self._seeds_at_once = max((stop - done) // 8, 1)
                continue
            matches = sum(each.edges.shape[1] for each in found)
            suited = (stop - done) * _MATCHES_AT_ONCE // (matches + 1)
            most = min(16 * self._seeds_at_once, self._searcher.most_new)
            self._seeds_at_once, done = max(min(suited, most), 1), stop
            yield found

    def _too_large(self) -> TooLargeError:
        return TooLargeError(
            f"The window's {len(self._window):,} edges outgrew the memory budget of "
            f"{format_size(self._run.memory)}. Shorten --window, or raise --memory."
        )


def _begun(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Make the first table now. There are more only if memory is short, or before an error."""
    return chain(list(islice(tables, 1)), tables)
