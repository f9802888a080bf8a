"""The lists of each vertex's neighbours, in compressed sparse row (CSR) form.

`buckets` has the method by which they are built, and its kernels.
"""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from longtail.graph.store import buckets
from longtail.graph.store.buckets import BUFFERED, DIGIT_BITS, OWNER_BITS
from longtail.graph.store.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs, offsets_of
from longtail.kernels.bits import prefetch
from longtail.kernels.routines import call, routine

#: From so many vertices and edges on, a graph's indexes are built by compiled code.
LARGE = 20_000
#: Fewer edges than this are done with sooner than a thread starts.
_EDGES_OF_A_THREAD = 50_000
#: A bucket's arcs should fit in the cache, and so should all buckets' buffers, and all cells.
_ARCS_IN_A_BUCKET, _MOST_BUCKETS, _CELL_BITS = 1 << 16, 1024, 13
#: How many arcs, or rows, ahead the place that will be needed is fetched into the cache.
_ARCS_AHEAD, _ROWS_AHEAD = 32, 8
_NO_EDGES = np.empty(0, np.int32)


class Csr(NamedTuple):
    """Row `i` has the neighbours `rows[offsets[i]:offsets[i + 1]]`, in the order of their ids."""

    offsets: Longs
    rows: Numbers
    #: The edge to each of them, if it was asked for.
    edges: Numbers


class Arcs(NamedTuple):
    """Edges from `owners` to `others`, and if it `is_mutual`, also back."""

    owners: Numbers
    others: Numbers
    is_mutual: bool
    #: Whether the result is to say which edge each arc is.
    has_edges: bool


def threads_for(edges: int, most: int) -> int:
    """How many threads are worth starting, for a pass over so many edges."""
    return max(1, min(most, edges // _EDGES_OF_A_THREAD))


def on_threads(count: int, function: Callable[[int], Any]) -> list[Any]:
    """Call a function with each number below `count`, all at once. The first is this thread's."""
    others = [_lasting_pool(os.getpid()).submit(function, each) for each in range(1, count)]
    return [function(0), *(each.result() for each in others)]


@functools.cache
def _lasting_pool(process: int) -> ThreadPoolExecutor:
    """Threads that outlast a job, since starting one takes longer than many a pass over a graph.

    The key is the process, because a forked one has none of its parent's threads.
    """
    return ThreadPoolExecutor(1024, "longtail-lane")


def build_csr(arcs: Arcs, count: int, threads: int) -> Csr:
    """Sort arcs into a list for each of `count` vertices. Parallel edges keep their order."""
    size = len(arcs.owners)
    is_large, threads = size + count > LARGE, threads_for(size, threads)
    shift = min(max(count.bit_length() - _CELL_BITS, 4), OWNER_BITS)
    cuts = [size * thread // threads for thread in range(threads + 1)]
    shares = [(arcs.owners[a:b], arcs.others[a:b]) for a, b in itertools.pairwise(cuts)]

    # Count each thread's arcs in each bucket, so that each then writes to a place of its own.
    counts = np.zeros((threads, (count >> shift) + 1), np.int64)
    on_threads(
        threads,
        lambda at: call(
            buckets.count_arcs, is_large, *shares[at], arcs.is_mutual, shift, counts[at]
        ),
    )
    cells = counts.shape[1]
    bucket_of, first_cells = np.empty(cells, np.int32), np.empty(cells + 1, np.int64)
    starts, cursors = np.empty(cells + 1, np.int64), np.empty((threads, cells), np.int64)
    work = max(_ARCS_IN_A_BUCKET, (size * (1 + arcs.is_mutual) + count) // _MOST_BUCKETS)
    made = call(buckets.cut, is_large, counts, shift, work, bucket_of, first_cells, starts, cursors)
    places, firsts = starts[: made + 1].tolist(), first_cells[: made + 1].tolist()

    total = places[-1]
    rows, edges = arrow.empty(total, np.int32), arrow.empty(total * arcs.has_edges, np.int32)
    csr, owners = Csr(np.empty(count + 1, np.int64), rows, edges), arrow.empty(total, np.uint16)
    csr.offsets[0] = 0

    def scatter(at: int) -> None:
        buffers = np.zeros(made, np.int64), np.empty(3 * BUFFERED * made, np.int32)
        tables = shift, bucket_of, cursors[at], *buffers
        call(
            buckets.scatter,
            is_large,
            *shares[at],
            cuts[at],
            arcs.is_mutual,
            *tables,
            owners,
            *csr[1:],
        )

    waiting = iter(range(made))

    def sort(_: int) -> None:
        keys, spare_edges = np.empty(0, np.int64), _NO_EDGES
        tallies = np.empty((1 << DIGIT_BITS) + min(count, 1 << OWNER_BITS), np.int64)
        for bucket in waiting:
            start, stop = places[bucket : bucket + 2]
            if len(keys) < 2 * (stop - start):
                keys = np.empty(2 * max(stop - start, min(work, total)), np.int64)
                spare_edges = np.empty(len(keys) * arcs.has_edges, np.int32)
            first, last = firsts[bucket] << shift, min(firsts[bucket + 1] << shift, count)
            arrays = owners, *csr, keys, spare_edges, tallies
            call(buckets.sort_bucket, is_large, start, stop, first, last, *arrays)

    on_threads(threads, scatter)
    on_threads(threads, sort)
    return csr


def reordered(csr: Csr, number_of: Numbers, row_of: Numbers, threads: int) -> Csr:
    """Return the lists of vertices `number_of` in that order, with rows in place of numbers."""
    is_large, threads = len(csr.rows) + len(row_of) > LARGE, threads_for(len(csr.rows), threads)
    offsets = offsets_of(np.diff(csr.offsets).take(number_of))
    moved = Csr(offsets, *(arrow.empty(len(each), np.int32) for each in csr[1:]))
    # Rows differ much in length, so threads take small ranges of them in turn.
    step = max(16, len(row_of) // (64 * threads))
    waiting = iter(range(0, len(row_of), step))

    def move(_: int) -> None:
        for first in waiting:
            call(_move_rows, is_large, *csr, number_of[first : first + step], first, row_of, *moved)

    on_threads(threads, move)
    return moved


def has_repeats(csr: Csr) -> bool:
    """Whether any list has a neighbour twice. Repeats adjoin, as lists are sorted."""
    is_repeat = np.empty(len(csr.rows) + 1, np.bool_)
    np.equal(csr.rows[1:], csr.rows[:-1], out=is_repeat[1:-1])
    is_repeat[csr.offsets] = False  # The first of each list, and the end.
    return bool(is_repeat.any())


def without_repeats(csr: Csr, threads: int = 1) -> Csr:
    """Return the lists without self-loops, and with each neighbour once."""
    count, threads = len(csr.offsets) - 1, threads_for(len(csr.rows), threads)
    is_large = len(csr.rows) + count > LARGE
    evenly = [len(csr.rows) * thread // threads for thread in range(1, threads)]
    cuts = [0, *csr.offsets.searchsorted(evenly).tolist(), count]

    def drop(at: int, used: int, offsets: Longs, rows: Numbers) -> int:
        arrays = csr.offsets, csr.rows, offsets, rows
        return call(_drop_repeats, is_large, *cuts[at : at + 2], used, *arrays)  # type: ignore[no-any-return]

    kept = on_threads(threads, lambda at: drop(at, 0, csr.offsets[:0], _NO_EDGES))
    if sum(kept) == len(csr.rows):
        return csr
    offsets, rows = np.zeros_like(csr.offsets), arrow.empty(sum(kept), np.int32)
    on_threads(threads, lambda at: drop(at, sum(kept[:at]), offsets, rows))
    return Csr(offsets, rows, _NO_EDGES)


@routine
def _move_rows(
    offsets: Longs,
    others: Numbers,
    edges: Numbers,
    numbers: Numbers,
    first: int,
    row_of: Numbers,
    new_offsets: Longs,
    new_rows: Numbers,
    new_edges: Numbers,
) -> None:
    """Copy the lists of the vertices `numbers` to the rows from `first` on."""
    for at in range(len(numbers)):
        prefetch(offsets, numbers[min(at + 2 * _ROWS_AHEAD, len(numbers) - 1)])
        prefetch(others, offsets[numbers[min(at + _ROWS_AHEAD, len(numbers) - 1)]])
        start, place = offsets[numbers[at]], new_offsets[first + at]
        for step in range(new_offsets[first + at + 1] - place):
            new_rows[place + step] = others[start + step]
            if len(edges):
                new_edges[place + step] = edges[start + step]
    # In a loop of their own, many of these look-ups wait for memory at once.
    stop = new_offsets[first + len(numbers)]
    for place in range(new_offsets[first], stop):
        prefetch(row_of, new_rows[min(place + _ARCS_AHEAD, stop - 1)])
        new_rows[place] = row_of[new_rows[place]]


@routine
def _drop_repeats(
    first: int,
    last: int,
    used: int,
    offsets: Longs,
    rows: Numbers,
    new_offsets: Longs,
    new_rows: Numbers,
) -> int:
    """Copy lists `first` to `last` without self-loops and repeats, or with no new arrays, count.

    The copies start at `used`, and where they end is returned. Repeats adjoin, as lists are sorted.
    """
    for row in range(first, last):
        before = row
        for at in range(offsets[row], offsets[row + 1]):
            other = rows[at]
            if other != before and other != row:
                if len(new_rows):
                    new_rows[used] = other
                used += 1
            before = other
        if len(new_offsets):
            new_offsets[row + 1] = used
    return used
