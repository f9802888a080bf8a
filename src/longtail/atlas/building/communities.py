"""Finding topics: the communities of a sparse graph of related items, named by their leading items.

Bestsellers go with everything, and would join all items into one topic. So an item keeps only a few
edges, to partners that it meets clearly more often than chance would have it. The edges stay in the
store. `topic_graph.py` finds small communities in them, and `joining.py` makes topics of those.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.atlas.building.joining import Edges, settle_topics
from longtail.atlas.building.topic_graph import STEP, find_communities
from longtail.baskets.sorting import by_falling
from longtail.engine.base import Block, Run, Store
from longtail.kernels import arrow, ragged
from longtail.kernels.arrays import Array, Longs, Ragged, offsets_of
from longtail.patterns.per_item.neighbourhoods import Neighbourhoods

_EDGES, _LEAST_LIFT = 5, 1.5
#: Any two items meet once or twice in very large baskets. So a pair's weight is doubted as if it
#: had missed this many baskets, and one with few baskets and a low score is no edge at all.
_DOUBT, _SURE_COUNT, _SURE_SCORE = 4, 3, 0.02
#: Each item shares this weight among its edges.
_VOTES = 1000
_ITEMS_IN_A_NAME = 3


def find_topics(
    run: Run, blocks: Sequence[Block[Neighbourhoods]], counts: Longs, baskets: int
) -> Ragged:
    """Each topic's items. Topics, and the items of each, go from the most frequent."""
    shared, edges = run.store.share(counts), []
    has_edge = np.zeros(len(counts), np.bool_)
    for block, ends in run.stream(STEP, partial(_keep_edges, run.store, shared, baskets), blocks):
        has_edge[ends] = True
        edges += [block] * bool(len(ends))
    if not edges:
        return Ragged.empty()
    communities = find_communities(run, edges, has_edge)
    return run.map(STEP, partial(_settle, shared, edges), [communities])[0]


def topic_rows(topics: Ragged, items: pa.Table) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    """The rows of the tables `topics` and `topic_items`."""
    offsets, leaders = topics.leading(_ITEMS_IN_A_NAME)
    shown = items.take(arrow.column(leaders))
    both = zip(shown["label"].to_pylist(), shown["item"].to_pylist(), strict=True)
    names = arrow.text([label or str(item) for label, item in both])
    joined = pc.binary_join(arrow.list_column(offsets, names), arrow.text([", "])[0])
    ids = np.arange(1, topics.rows + 1, dtype=np.int32)
    members = [arrow.column(np.repeat(ids, topics.lengths)), arrow.column(topics.values)]
    return (
        pa.record_batch([arrow.column(ids), joined], ["id", "name"]),
        pa.record_batch(members, ["topic_id", "item_id"]),
    )


def _keep_edges(
    store: Store, counts: Block[Longs], baskets: int, block: Block[Neighbourhoods]
) -> tuple[Block[Edges], Array]:
    """Store a block's edges, and return them with the items at their ends."""
    edges = _edges(block.get().related, counts.get(), baskets)
    return store.put(edges), np.append(edges.sources, edges.targets)


def _settle(
    counts: Block[Longs], blocks: Sequence[Block[Edges]], communities: Sequence[Block[pa.Table]]
) -> Ragged:
    """Make topics of the communities. This is one task, which holds a few edges for each item."""
    edges = Edges(*map(np.concatenate, zip(*(block.get() for block in blocks), strict=True)))
    labels = np.arange(len(counts.get()))
    for block in communities:
        items, found = (arrow.numbers(arrow.single(each), "i8") for each in block.get().columns)
        labels[items] = found
    labels, is_member = settle_topics(edges, labels, votes=_VOTES)
    return _in_order(np.flatnonzero(is_member), labels[is_member], counts.get())


def _edges(seen: Array, counts: Longs, baskets: int) -> Edges:
    """The edges that items keep of their RELATED rows, with whole weights."""
    items, partners, together, scores = (
        seen[name] for name in ("item", "partner", "count", "score")
    )
    expected = counts[items] / baskets * counts[partners]
    is_sure = (together >= _SURE_COUNT) | (scores >= _SURE_SCORE)
    rows = np.flatnonzero(is_sure & (together >= _LEAST_LIFT * expected))
    trust = together[rows] / (together[rows] + _DOUBT)
    # The fourth root tips the choice to a partner that is less of a bestseller.
    weights = scores[rows] * trust * trust / np.sqrt(np.sqrt(counts[partners[rows]]))
    lengths = np.diff(np.flatnonzero(np.diff(items[rows], prepend=-1, append=-1)))
    # One whole number sorts by item and then by falling weight, whatever else is in the block.
    falling = -(_shares(weights, lengths) * 2**30).astype(np.int64)
    order = np.argsort((items[rows].astype(np.int64) << 31) + falling, kind="stable")
    kept = Ragged(offsets_of(lengths), order).leading(_EDGES)
    votes = np.ceil(_VOTES * _shares(weights[kept.values], kept.lengths)).astype(np.int64)
    return Edges(items[rows[kept.values]], partners[rows[kept.values]], votes)


def _shares(weights: Array, lengths: Longs) -> Array:
    """Each weight's share of its run, where the runs have these lengths."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return np.asarray(weights / np.bincount(owners, weights)[owners])


def _in_order(items: Longs, labels: Longs, counts: Longs) -> Ragged:
    """Group items by their topics' `labels`, and sort both by falling counts."""
    order = by_falling(counts[items])
    items, labels = items[order], labels[order]
    totals = np.bincount(labels, counts[items])
    ranked = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    offsets, places = ragged.take(ragged.group_by(labels.astype(np.uint32), len(totals)), ranked)
    return Ragged(offsets, items[places])
