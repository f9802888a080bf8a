"""Rows that stay in the store: reading ranges of them, shuffling them, and fetching them by number.

A shuffle carries either Arrow's rows or *records*, which are the cells of a NumPy array.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from longtail.engine.base import Block, Run, Store
from longtail.engine.mapreduce import MapOutput, ReducerInput
from longtail.kernels import arrow, ragged
from longtail.kernels.arrays import Array, Bytes, Longs, offsets_of


class StoredRows(NamedTuple):
    """The rows from `first` to `stop` of a table whose batches are blocks.

    Pass it in a task. On a cluster, a step's function would keep every block that it has read.
    """

    #: A batch with no rows. The blocks may have more columns, which are left out.
    head: pa.RecordBatch
    blocks: list[Block[pa.RecordBatch]]
    #: The number of each block's first row, and then of the row after the last block.
    starts: Longs
    first: int
    stop: int

    @classmethod
    def of(
        cls, head: pa.RecordBatch, blocks: Sequence[Block[pa.RecordBatch]], rows: Sequence[int]
    ) -> "StoredRows":
        """A whole table, of blocks that have so many `rows` each."""
        starts = offsets_of(np.array(list(filter(None, rows)), np.int64))
        return cls(head, list(itertools.compress(blocks, rows)), starts, 0, int(starts[-1]))

    @property
    def rows(self) -> int:
        return self.stop - self.first

    @property
    def size(self) -> int:
        """About how many bytes these rows take."""
        return int(np.diff(self.bytes_before([self.first, self.stop]))[0])

    def bytes_before(self, rows: Sequence[int] | Longs) -> Array:
        """About how many bytes of its blocks precede each of some rows."""
        return np.asarray(np.interp(rows, self.starts, self._offsets()))

    def between(self, first: int, stop: int) -> "StoredRows":
        """Some of its rows, with the handles of only their blocks."""
        low = int(np.searchsorted(self.starts, first, side="right")) - 1
        high = max(int(np.searchsorted(self.starts, stop)), low)
        blocks, starts = self.blocks[low:high], self.starts[low : high + 1]
        return StoredRows(self.head, blocks, starts, int(first), int(stop))

    def cut(self, size: float) -> list["StoredRows"]:
        """Cut a whole table into ranges of at most about `size` bytes. None is empty."""
        offsets = self._offsets()
        marks = np.linspace(0, offsets[-1], min(int(offsets[-1] / size), self.rows) + 2)
        cuts = np.interp(marks[1:-1], offsets, self.starts).astype(np.int64)
        bounds = np.unique(np.concatenate([[self.first], cuts, [self.stop]])).tolist()
        return list(itertools.starmap(self.between, itertools.pairwise(bounds)))

    def get(self) -> pa.RecordBatch:
        bounds = self.starts.clip(self.first, self.stop).tolist()
        ranges = zip(self.blocks, self.starts.tolist(), bounds, bounds[1:], strict=False)
        parts = [block.get()[first - start : stop - start] for block, start, first, stop in ranges]
        return concatenate(self.head, [each.select(self.head.schema.names) for each in parts])

    def _offsets(self) -> Longs:
        # One more byte for a row, as a column of nulls has none.
        sizes = np.array([block.size for block in self.blocks], np.int64)
        return offsets_of(sizes + np.diff(self.starts))


def concatenate(head: pa.RecordBatch, batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    """Make one batch of several. `head` stands for none."""
    return pa.concat_batches(batches) if len(batches) > 1 else batches[0] if batches else head


def runs(sizes: Iterable[float], most: float) -> list[slice]:
    """Cut a sequence into runs whose sizes add up to at most `most`, or that have one member."""
    starts, held, count = [], np.inf, 0
    for count, size in enumerate(sizes, 1):
        if (held := held + size) > most:
            starts.append(count - 1)
            held = size
    return list(itertools.starmap(slice, itertools.pairwise([*starts, count])))


def by_partition(partitions: Array, count: int) -> tuple[Longs, Longs]:
    """Return where each of `count` partitions starts, and the stable order that brings them so."""
    bounds, order = ragged.group_by(partitions.astype(np.uint32), count)
    return bounds, order.astype(np.int64)


def scatter_records(store: Store, records: Array, bounds: Longs) -> MapOutput:
    """Store records that are in the order of their partitions, which start at `bounds`."""
    data = np.ascontiguousarray(records).view(np.uint8)
    return MapOutput(store.put_bytes(data), bounds * records.itemsize, bounds)


def scatter_rows(store: Store, rows: pa.RecordBatch, bounds: Longs) -> MapOutput:
    """As `scatter_records`. Each partition is an Arrow stream of its own."""
    # Each stream would repeat a whole dictionary. Only one that states an order has to be kept.
    plain = [each.dictionary_decode() if _is_coded(each.type) else each for each in rows.columns]
    rows = pa.record_batch(plain, rows.schema.names)
    sink, sizes = pa.BufferOutputStream(), np.zeros(len(bounds) - 1, np.int64)
    for partition in np.flatnonzero(np.diff(bounds)).tolist():
        start = sink.tell()
        with pa.ipc.new_stream(sink, rows.schema) as stream:
            stream.write_batch(rows[bounds[partition] : bounds[partition + 1]])
        sizes[partition] = sink.tell() - start
    return MapOutput(store.put_bytes(arrow.view(sink.getvalue())), offsets_of(sizes), bounds)


def gather_records(share: ReducerInput, dtype: DTypeLike) -> Array:
    pieces = [data for data, _ in share.pieces()]
    return np.concatenate([np.empty(0, np.uint8), *pieces]).view(dtype)


def gather_rows(share: ReducerInput, head: pa.RecordBatch) -> pa.RecordBatch:
    """The rows of one partition, in the order of the map tasks."""
    rows = concatenate(head, [_read_stream(data) for data, _ in share.pieces()])
    columns = [
        column if column.type == kind else column.dictionary_encode().cast(kind)
        for column, kind in zip(rows.columns, head.schema.types, strict=True)
    ]
    return pa.record_batch(columns, schema=head.schema)


class Received(NamedTuple):
    """One partition, with where the records of each map task start in it, and then end."""

    share: ReducerInput
    starts: Longs


class Shuffled:
    """The outputs of a step's map tasks, from which the driver makes its reducers' inputs."""

    def __init__(self, outputs: Sequence[MapOutput], partitions: int) -> None:
        self._blocks, shape = [each.pieces for each in outputs], (len(outputs), partitions + 1)
        self._offsets = np.array([each.offsets for each in outputs], np.int64).reshape(shape)
        self._records = np.array([each.records for each in outputs], np.int64).reshape(shape)
        #: By partition: its bytes, and its rows or records.
        self.sizes, self.counts = (
            np.diff(each.sum(axis=0)) for each in (self._offsets, self._records)
        )

    def share(self, first: int, stop: int) -> ReducerInput:
        """The partitions from `first` to `stop`."""
        return self._share(np.flatnonzero(self._sizes_in(first, stop)), first, stop)

    def partitions(self) -> Iterator[Received]:
        """Yield each partition, for a reducer that answers those who sent to it."""
        for at in range(len(self.sizes)):
            counts = self._records[:, at + 1] - self._records[:, at]
            yield Received(self.share(at, at + 1), offsets_of(counts))

    def chunks(self, partition: int, size: float) -> list[ReducerInput]:
        """Cut one partition, between map tasks, into inputs of at most about `size` bytes."""
        sizes = self._sizes_in(partition, partition + 1)
        filled = np.flatnonzero(sizes)
        return [
            self._share(filled[some], partition, partition + 1)
            for some in runs(sizes[filled].tolist(), size)
        ]

    def _sizes_in(self, first: int, stop: int) -> Longs:
        return self._offsets[:, stop] - self._offsets[:, first]

    def _share(self, outputs: Longs, first: int, stop: int) -> ReducerInput:
        cells = np.ix_(outputs, np.array([first, stop]))
        blocks = [self._blocks[at] for at in outputs.tolist()]
        return ReducerInput(blocks, self._offsets[cells], self._records[cells], first)


def ask(store: Store, bounds: Longs, rows: Longs) -> MapOutput:
    """In a task, ask for some rows, in ascending order. `bounds` is `bounds_of` their owners."""
    return scatter_records(store, rows, np.searchsorted(rows, bounds))


def bounds_of(ranges: Sequence[StoredRows]) -> Longs:
    """Where each range of a whole table starts, and then where the last ends."""
    return np.array([0, *(each.stop for each in ranges)], np.int64)


def answer(
    run: Run, owners: Sequence[StoredRows], asked: Sequence[MapOutput]
) -> list[ReducerInput]:
    """Send each task the rows that it asked for, which `gather_rows` then gives in that order."""
    tasks = zip(owners, Shuffled(asked, len(owners)).partitions(), strict=True)
    sent = run.stream("Fetching", partial(_answer, run.store), tasks)
    answers = Shuffled([output for outputs in sent for output in outputs], len(asked))
    return [answers.share(at, at + 1) for at in range(len(asked))]


def _answer(store: Store, task: tuple[StoredRows, Received]) -> list[MapOutput]:
    """Answer a few askers at a time, since each of them might want every row."""
    owner, (requests, starts) = task
    if not starts[-1]:
        return []
    table, pieces, outputs, counts = owner.get(), requests.pieces(), [], np.diff(starts)
    for some in runs(counts.tolist(), owner.rows):
        if wanted := [next(pieces)[0] for count in counts[some] if count]:
            rows = table.take(arrow.column(np.concatenate(wanted).view(np.int64) - owner.first))
            bounds = (starts - starts[some.start]).clip(0, len(rows))
            outputs.append(scatter_rows(store, rows, bounds))
    return outputs


def _is_coded(kind: pa.DataType) -> bool:
    return bool(pa.types.is_dictionary(kind) and not kind.ordered)


def _read_stream(data: Bytes) -> pa.RecordBatch:
    return pa.ipc.open_stream(pa.py_buffer(data)).read_next_batch()
