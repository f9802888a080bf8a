"""A job's last step: tasks make the rows of the result and, where they can, write them too."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from longtail.engine.base import Block, Engine, Run, Store, Task
from longtail.tables.writing.destination import Batches, Destination

if TYPE_CHECKING:
    from longtail.tables.writing.drafts import DraftFile, OutputDraft

RowBatches = Iterable[pa.RecordBatch]


@contextmanager
def start_run(engine: Engine, destination: Destination, *, job: str) -> Iterator[Run]:
    """Begin a run, and make sure before any work that its workers can write the result."""
    with engine.start() as run, run.compiling_ahead(job):
        destination.threads = run.threads
        if destination.draft and run.is_remote:
            run.map("Connecting", _try_writing, [destination.draft] * run.workers)
        yield run


def list_rows(
    run: Run,
    destination: Destination,
    nothing: pa.RecordBatch,
    function: Callable[[Task], RowBatches],
    tasks: Iterable[Task],
    check: Callable[[int, int], None] = lambda rows, size: None,
) -> Batches:
    """Yield the whole result: the empty batch `nothing` for its schema, then each task's rows.

    `check` is told how many rows there are so far, and how many bytes of them the driver has had.
    """
    draft, rows, size = destination.draft, 0, 0
    if draft and run.is_remote and not draft.in_parts:
        # One file has one writer. Tasks store their rows, so that none passes through the driver.
        blocks: list[Block[pa.RecordBatch]] = []
        for kept, more in run.stream("Listing", partial(_keep, run.store, function), tasks):
            blocks += kept
            check(rows := rows + more, size)
        yield from list_in_one_task(run, destination, nothing, partial(_fetch, blocks))
        return
    yield nothing
    if draft and draft.in_parts:
        for part in run.stream("Listing", partial(_write, draft, nothing.schema, function), tasks):
            check(rows := rows + part.rows, size)
            yield part
        return
    for batches in run.stream("Listing", partial(_collect, function), tasks):
        for batch in batches:
            check(rows := rows + len(batch), size := size + batch.get_total_buffer_size())
            yield batch


def list_in_one_task(
    run: Run, destination: Destination, nothing: pa.RecordBatch, function: Callable[[], RowBatches]
) -> Batches:
    """As `list_rows`, for rows in one sequence. A worker makes those that go to a file."""
    yield nothing
    if destination.draft and run.is_remote:
        write = partial(_write, destination.draft, nothing.schema, _call)
        yield from run.map("Writing", write, [function])
    else:
        yield from function()


def _try_writing(draft: "OutputDraft") -> None:
    draft.write(pa.schema({"trial": pa.int8()}), [])


def _call(function: Callable[[], RowBatches]) -> RowBatches:
    return function()


def _collect(function: Callable[[Task], RowBatches], task: Task) -> list[pa.RecordBatch]:
    return list(function(task))


def _write(
    draft: "OutputDraft", schema: pa.Schema, function: Callable[[Task], RowBatches], task: Task
) -> "DraftFile":
    return draft.write(schema, function(task))


def _keep(
    store: Store, function: Callable[[Task], RowBatches], task: Task
) -> tuple[list[Block[pa.RecordBatch]], int]:
    """Put a task's batches in the store. Return their handles, and their number of rows."""
    batches = _collect(function, task)
    return list(map(store.put, batches)), sum(map(len, batches))


def _fetch(blocks: list[Block[pa.RecordBatch]]) -> Iterator[pa.RecordBatch]:
    return (block.get() for block in blocks)
