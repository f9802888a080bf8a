"""The related items that an atlas stores, as tasks on the engine."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from longtail.atlas.building import backoff
from longtail.atlas.building.backoff import HEAD, NEIGHBOUR, BackoffIndex
from longtail.atlas.building.blend import Blend
from longtail.atlas.file import REASONS
from longtail.engine.base import Block, Run, Store
from longtail.kernels import arrow, ragged
from longtail.kernels.arrays import Array, Longs, Ragged, offsets_of
from longtail.patterns.per_item.neighbourhoods import Neighbourhoods


def heads(related: Array, items: range) -> Ragged:
    """The first HEAD of each item's RELATED rows, with their shares of its whole list."""
    owners = related["item"] - items.start
    totals = np.bincount(owners, related["score"])
    neighbours = np.empty(len(owners), NEIGHBOUR)
    neighbours["item"] = related["partner"]
    neighbours["share"] = related["score"] / totals[owners]
    return Ragged(offsets_of(_lengths(related, items)), neighbours).leading(HEAD)


def related_rows(
    run: Run,
    blocks: Sequence[Block[Neighbourhoods]],
    blend: Blend,
    index: Block[BackoffIndex] | None,
    *,
    k: int,
) -> Iterator[pa.RecordBatch]:
    """The rows of the table `related`. With no index, they are only what was seen."""
    if index is not None:
        parts = run.map("Ranking", partial(_heads, run.store), blocks)
        (index,) = run.map("Ranking", partial(_with_heads, run.store, index), [parts])
    return run.stream("Ranking", partial(_rows, index, blend, k), blocks)


def _items(found: Neighbourhoods) -> range:
    """Every item has at least its own pattern."""
    return range(int(found.patterns["item"][0]), int(found.patterns["item"][-1]) + 1)


def _lengths(related: Array, items: range) -> Longs:
    return np.bincount(related["item"] - items.start, minlength=len(items))


def _heads(store: Store, block: Block[Neighbourhoods]) -> Block[Ragged]:
    found = block.get()
    return store.put(heads(found.related, _items(found)))


def _with_heads(
    store: Store, index: Block[BackoffIndex], parts: Sequence[Block[Ragged]]
) -> Block[BackoffIndex]:
    whole = ragged.concatenate([Ragged.empty(NEIGHBOUR), *(part.get() for part in parts)])
    return store.share(index.get()._replace(heads=whole))


def _rows(
    index: Block[BackoffIndex] | None, blend: Blend, k: int, block: Block[Neighbourhoods]
) -> pa.RecordBatch:
    found = block.get()
    items = _items(found)
    if index is None:
        rows, lengths = found.related, _lengths(found.related, items)
        ranks = np.arange(1, len(rows) + 1) - np.repeat(offsets_of(lengths)[:-1], lengths)
        why = np.zeros(len(rows), np.uint8)
    else:
        ids = np.arange(items.start, items.stop, dtype=np.uint32)
        rows = backoff.rank(found.related, ids, index.get(), blend, k=k)
        ranks, why = rows["rank"], rows["why"].astype(np.uint8)
    columns = [rows["item"], ranks.astype(np.uint32), rows["partner"], rows["score"], rows["count"]]
    names = ["item_id", "rank", "related_id", "score", "count", "inferred", "why"]
    reasons = pa.DictionaryArray.from_arrays(arrow.column(why), arrow.text(REASONS))
    inferred = arrow.mask(rows["count"] == 0)
    return pa.record_batch([*map(arrow.column, columns), inferred, reasons], names)
