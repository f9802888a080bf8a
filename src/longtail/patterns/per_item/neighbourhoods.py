"""Mining a range of items in one shard: each item's top patterns and its related items.

PFP keeps a pattern only in the heap of its rarest item, which can evict it although it is among
another item's best. Here every item is projected on whole baskets, so its K best are exact. For
each item:

  1. Count its partners, the items that share its baskets (`partners.py`).
  2. Choose the few that its K best patterns can hold, and merge them into classes (`classes.py`).
  3. Search the combinations of classes, best first, and stop at K (`best_first.py`).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from longtail.errors import TooLargeError
from longtail.kernels import heap
from longtail.kernels.arrays import Array, Longs, Ragged, copy_records
from longtail.kernels.jit import helper, kernel
from longtail.patterns.per_item import best_first, partners
from longtail.patterns.per_item.best_first import NODE, SearchTree
from longtail.patterns.per_item.classes import CLASS, PartnerClasses, choose_classes
from longtail.patterns.per_item.indexing import BasketIndex
from longtail.patterns.per_item.partners import RELATED, Criteria, Tally

PATTERN = np.dtype([("item", "u4"), ("rank", "u4"), ("count", "i8")])

#: A kernel returns after about this many baskets, so that the run can stop.
_BASKETS_AT_ONCE = 1 << 20
#: A partner's `cursor` has 32 bits.
_LARGEST_WORKSPACE = 2**32 - 2


class Neighbourhoods(NamedTuple):
    """The RELATED rows and PATTERN rows of some items, each in order of item and rank."""

    related: Array
    patterns: Array
    #: The items of each pattern, ascending.
    members: Ragged


def mine_items(
    shard: BasketIndex, items: range, counts: Longs, criteria: Criteria, block_size: int
) -> Iterator[Neighbourhoods]:
    """Yield the results of a range of items, in blocks of about `block_size` rows.

    `counts` are the items' own, which include the baskets that hold nothing else.
    """
    width, tally = len(counts) + 1, Tally.of(len(counts))
    item, size = items.start, block_size
    classes, nodes = _workspace(width, size)
    while item < items.stop:
        members = Ragged(np.empty(size + 1, np.int64), np.empty(size + 1, np.uint32))
        found = Neighbourhoods(np.empty(size, RELATED), np.empty(size, PATTERN), members)
        item, needed, related, patterns = _mine(
            shard, item, items.stop, counts, criteria, tally, classes, nodes, found
        )
        if patterns:
            offsets = members.offsets[: patterns + 1].copy()
            members = Ragged(offsets, members.values[: offsets[-1]].copy())
            yield Neighbourhoods(
                copy_records(found.related[:related]),
                copy_records(found.patterns[:patterns]),
                members,
            )
        if needed > _LARGEST_WORKSPACE:
            raise TooLargeError("One item's baskets are too many to search. Lower -k.")
        if needed > size:
            size = min(max(needed, 2 * size), _LARGEST_WORKSPACE)
            classes, nodes = _workspace(width, size)


def _workspace(width: int, size: int) -> tuple[PartnerClasses, SearchTree]:
    """Allocate the search's arrays. Most of their pages stay untouched, and cost no memory."""
    classes = PartnerClasses(
        classes=np.empty(width, CLASS),
        rows=np.empty(size, np.uint32),
        members=np.empty(width, heap.ENTRY),
        table=np.empty(4 * width, np.uint32),
    )
    nodes = SearchTree(
        nodes=np.empty(size, NODE),
        masks=np.empty(size, np.int64),
        ranking=np.empty(size, np.uint32),
        queue=np.empty(size, heap.ENTRY),
        row_masks=np.empty(size, np.int64),
        counts=np.zeros(width, np.int64),
    )
    return classes, nodes


@kernel
def _mine(
    shard: BasketIndex,
    first: int,
    last: int,
    counts: Longs,
    criteria: Criteria,
    tally: Tally,
    classes: PartnerClasses,
    nodes: SearchTree,
    out: Neighbourhoods,
) -> tuple[int, int, int, int]:
    """Mine until `out` is full or an item needs larger arrays.

    Returns the next item, the size that it needs, and the related items and patterns written.
    """
    starts = shard.holders.offsets
    related = patterns = out.members.offsets[0] = 0
    for item in range(first, last):
        if starts[item] - starts[first] > _BASKETS_AT_ONCE:
            return item, 0, related, patterns
        found, users = partners.count_partners(shard, item, tally)
        passing = partners.list_passing(tally, found, item, criteria)
        listed = min(passing, criteria.related)
        written, needed = 0, listed
        if related + listed <= len(out.related):
            lines = out.related[related : related + listed]
            if listed:
                partners.rank_related(tally, passing, item, users, lines)
            written, needed = _top_patterns(
                shard, item, counts[item], passing, criteria, tally, classes, nodes, out, patterns
            )
        partners.clear(tally, found)
        if written == 0:
            return item, needed, related, patterns
        related, patterns = related + listed, patterns + written
    return last, 0, related, patterns


@helper
def _top_patterns(
    shard: BasketIndex,
    item: int,
    count: int,
    passing: int,
    criteria: Criteria,
    tally: Tally,
    classes: PartnerClasses,
    nodes: SearchTree,
    out: Neighbourhoods,
    first: int,
) -> tuple[int, int]:
    """Write an item's patterns from `first`. Return how many, or 0 and the size that they need."""
    chosen = choose_classes(shard, item, count, passing, tally, criteria, classes)
    if chosen.needs:
        return 0, chosen.needs
    space = best_first.search_space(classes, chosen, criteria)
    holders = shard.holders.values[shard.holders.offsets[item] : shard.holders.offsets[item + 1]]
    ranked, needed = best_first.search(
        shard.baskets, holders, count, classes, chosen, space, criteria, nodes
    )
    if needed:
        return 0, needed
    for slot in nodes.ranking[:ranked]:
        needed += nodes.nodes[slot].size
    offsets, values = out.members
    if offsets[first] + needed >= len(values):
        return 0, needed
    heap.sort(classes.members, chosen.members)
    for rank, slot in enumerate(nodes.ranking[:ranked]):
        at, node = first + rank, nodes.nodes[slot]
        pattern = out.patterns[at]
        pattern.item, pattern.rank, pattern.count = item, rank + 1, node.count
        best_first.write_items(
            slot, classes.members[: chosen.members], space, nodes, values[offsets[at] :]
        )
        offsets[at + 1] = offsets[at] + node.size
    return ranked, 0
