"""`fuzzy_join` on sharded tables: a range of left rows picks matches and fetches their rows."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine import exchange
from longtail.engine.base import Block, Run, Store, TaskQueue
from longtail.engine.exchange import StoredRows
from longtail.engine.listing import list_rows
from longtail.engine.mapreduce import MapOutput, ReducerInput
from longtail.kernels.arrays import Flags, Longs, offsets_of
from longtail.similarity.records import joining
from longtail.similarity.records.joining import ONE_TO_ONE, JoinRequest
from longtail.similarity.records.matches import Matches, no_matches
from longtail.similarity.sharding.matching import find_pairs
from longtail.similarity.sharding.pairs import RangePairs
from longtail.similarity.sharding.tables import MatchJob, ShardedInput
from longtail.tables.writing.destination import Batches, Destination

#: What the worker that chooses one-to-one holds of a pair: its rows, its gap, and their order.
_HELD_PAIR_BYTES = 40


class _Kept(NamedTuple):
    """The matches that a range keeps, whose right rows are positions among those it `asked` for."""

    matches: Block[Matches]
    asked: MapOutput
    pairs: int
    #: How many rows of the result they make.
    rows: int


def join_shards(
    run: Run,
    destination: Destination,
    inputs: Sequence[ShardedInput],
    job: MatchJob,
    request: JoinRequest,
    *,
    names: list[str],
    foresee: Callable[[float], None],
    reason: str,
) -> Batches:
    """Yield the result, whose columns have these `names`.

    Args:
        foresee: Refuses a result of about so many rows, if that is too many.
        reason: What to say if no pair matches.
    """
    left, right = (each.carried for each in inputs)
    limit = joining.held_pairs_limit(run.memory)

    def foresee_pairs(pairs: float) -> None:
        if request.keep == ONE_TO_ONE:
            limit.foresee(pairs, pairs * _HELD_PAIR_BYTES)
        elif request.keep != 1:
            foresee(pairs)

    ranges = find_pairs(
        run,
        job._replace(keep=request.most),
        [each.cells for each in inputs],
        foresee=foresee_pairs,
        left=left,
        pair_bytes=left.size / (left.rows + 1) + right.size / (right.rows + 1),
    )
    chosen: Sequence[Block[Flags] | None] = [None] * len(ranges)
    if request.keep == ONE_TO_ONE:
        counts = run.map("Counting", _count, ranges)
        foresee_pairs(sum(counts))
        (chosen,) = run.map("Choosing", partial(_choose, run.store, counts), [ranges])
    parts = [left.between(each.first, each.stop) for each in ranges]
    owners = right.cut(job.budget.piece)
    keep = partial(_keep, run.store, request, exchange.bounds_of(owners))
    kept = run.map("Sorting", keep, list(zip(ranges, chosen, strict=True)))
    del ranges, chosen  # Free the pairs' blocks.
    foresee(sum(each.rows for each in kept))
    if all(each.complete for each in inputs) and not any(each.pairs for each in kept):
        logging.getLogger("longtail").warning(reason)
    fetched = exchange.answer(run, owners, [each.asked for each in kept])
    tasks = TaskQueue(list(zip(parts, [each.matches for each in kept], fetched, strict=True)))
    del kept, fetched
    none = no_matches(job.metrics)
    nothing = joining.joined_rows(left.head, right.head, names, request.how, none)
    as_rows = partial(_list, right.head, names, request.how)
    yield from list_rows(run, destination, nothing, as_rows, tasks)


def _count(pairs: RangePairs) -> int:
    return len(pairs.get().left)


def _choose(store: Store, counts: list[int], ranges: list[RangePairs]) -> list[Block[Flags]]:
    """Choose one-to-one. Whether a pair is taken can depend on any other, so one task sees all."""
    bounds = offsets_of(np.array(counts, np.int64))
    places = list(map(slice, bounds[:-1], bounds[1:]))
    (left, right), gaps = np.empty((2, bounds[-1]), np.int64), np.empty(bounds[-1])
    for pairs, place in zip(ranges, places, strict=True):
        left[place], right[place], gaps[place], _ = pairs.get()
    chosen = joining.one_to_one(left, right, gaps)
    return [store.put(chosen[place]) for place in places]


def _keep(
    store: Store, request: JoinRequest, owners: Longs, task: tuple[RangePairs, Block[Flags] | None]
) -> _Kept:
    """Apply `keep` and `how` to a range, and ask for the right rows that it then needs."""
    pairs, chosen = task
    found = pairs.get()
    found = found.select(chosen.get()) if chosen else joining.nearest_first(found, request.most)
    wanted, places = np.unique(found.right, return_inverse=True)
    found, none = (
        found._replace(left=found.left - pairs.first, right=places),
        found.select(slice(0)),
    )
    rows = Matches.concatenate(
        list(joining.apply_how([found], none, pairs.stop - pairs.first, request.how))
    )
    asked = exchange.ask(store, owners, wanted[:0] if request.how == "anti" else wanted)
    return _Kept(store.put(rows), asked, len(found.left), len(rows.left))


def _list(
    head: pa.RecordBatch,
    names: list[str],
    how: str,
    task: tuple[StoredRows, Block[Matches], ReducerInput],
) -> Iterator[pa.RecordBatch]:
    left, matches, right = task
    as_rows = partial(
        joining.joined_rows, left.get(), exchange.gather_rows(right, head), names, how
    )
    return map(as_rows, joining.in_batches(matches.get()))
