"""The partners that an item's K best patterns can hold, merged into classes.

Each partner makes a pattern with the item, so the K−1 most frequent are enough. For closed
patterns, partners with the same baskets are one *class* and make one pattern, so K−1 classes are
needed, with every class that ties with the last. Those *tied* classes may be very many, but no
better pattern holds one, so only the *strong* classes above them take part in the search.

For example, if b and c are in the item's baskets 0, 1, 2 and d in 0, 1, the classes are {b, c} with
count 3 and {d} with count 2.
"""

from typing import Any, NamedTuple

import numpy as np

from longtail.kernels import heap
from longtail.kernels.arrays import Array, Ids
from longtail.kernels.bits import folded_product, signed
from longtail.kernels.jit import helper
from longtail.kernels.probing import next_slot
from longtail.kernels.strings import MIXER
from longtail.patterns.per_item.indexing import BasketIndex
from longtail.patterns.per_item.partners import Criteria, Tally, fetch_ahead

#: A class's baskets are `count` rows from `first`. It has `size` items, from the id `least`.
CLASS = np.dtype([("first", "i8"), ("count", "i8"), ("size", "i8"), ("least", "i8")])
#: The class of the item itself, and of the partners in all its baskets: part of every pattern.
BASE = -1


class PartnerClasses(NamedTuple):
    """An item's classes, most frequent first."""

    classes: Array
    #: Lists of baskets, as ascending positions among the item's own.
    rows: Ids
    #: Entries of an item and its class.
    members: Array
    #: A hash table of classes by their rows, from 1.
    table: Ids


class ClassExtent(NamedTuple):
    """How much of each array of `PartnerClasses` is filled.

    If `needs` is not 0, nothing is: the array of rows must first grow to that size.
    """

    classes: int
    rows: int
    members: int
    table: int
    needs: int


@helper
def choose_classes(
    shard: BasketIndex,
    item: int,
    count: int,
    passing: int,
    tally: Tally,
    criteria: Criteria,
    out: PartnerClasses,
) -> ClassExtent:
    """Take partners by falling count until they make enough classes. `count` is the item's own.

    They are taken in batches, since listing a batch's rows costs a pass over the item's baskets.
    For closed patterns a batch never ends within a tie, so the members of a class are in one.
    """
    heap.put(out.members, 0, item, BASE)
    members, waiting, entries = 1, 0, tally.entries
    for other in tally.passing[:passing]:
        partner = tally.partners[tally.places[other]]
        # A partner in all the item's baskets is in every closed pattern.
        if criteria.closed and partner.count == count:
            heap.put(out.members, members, other, BASE)
            members += 1
        else:
            heap.put(entries, waiting, -signed(partner.count), other)
            waiting += 1
    heap.heapify(entries, waiting)
    classes = rows = table = 0
    wanted = criteria.patterns - 1
    # Some partners will merge, so for closed patterns take a quarter more.
    batch = wanted + (wanted >> 2) if criteria.closed else wanted
    while waiting > 0 and classes < wanted:
        first, last_key = members, 0
        while waiting > 0 and (
            members - first < batch or (criteria.closed and entries[0].key == last_key)
        ):
            last_key, other = heap.pop(entries, waiting)
            heap.put(out.members, members, other, rows)
            tally.partners[tally.places[other]].cursor = rows + 1
            # The key is the partner's count, negated.
            waiting, members, rows = waiting - 1, members + 1, rows - last_key
        # The search lists one more pattern's rows behind these.
        if rows + count > len(out.rows):
            return ClassExtent(0, 0, 0, 0, rows + count)
        _list_rows(shard, item, tally, out.rows[: rows + 1])
        table = _clear_table(out.table, members - first)
        for member in out.members[first:members]:
            partner = tally.partners[tally.places[member.key]]
            partner.cursor = 0
            classes = _classify(member, partner.count, criteria.closed, classes, table, out)
        batch = min(4 * batch, waiting)
    return ClassExtent(classes, rows, members, table, 0)


@helper
def find_class(out: PartnerClasses, table: int, first: int, count: int) -> int:
    """Find the slot of the class whose rows equal the `count` from `first`, or the free one for it.

    `table` is the number of slots in use, a power of two.
    """
    rows = out.rows[first : first + count]
    state = count
    for row in rows:
        state = state * MIXER + row
    slot = folded_product(state, MIXER) & (table - 1)
    while out.table[slot] != 0:
        known = out.classes[out.table[slot] - 1]
        same = 0
        while known.count == count > same and out.rows[known.first + same] == rows[same]:
            same += 1
        if same == count:
            break
        slot = next_slot(slot, table)
    return slot


@helper
def _clear_table(table: Ids, entries: int) -> int:
    """Empty just enough slots to be at most half full with `entries`, and return how many."""
    size = 4
    while size < 2 * entries:
        size *= 2
    for slot in range(size):
        table[slot] = 0
    return size


@helper
def _list_rows(shard: BasketIndex, item: int, tally: Tally, rows: Ids) -> None:
    """List the baskets of each partner that has a cursor. The last of `rows` is spare."""
    offsets, holders = shard.holders
    for at in range(offsets[item], offsets[item + 1]):
        fetch_ahead(shard, at, tally)
        basket = shard.baskets[holders[at]]
        for other in shard.items[basket.start : basket.start + basket.length]:
            partner = tally.partners[tally.places[other]]
            cursor = signed(partner.cursor)
            # The others' rows go to the spare place, which saves a branch.
            rows[(cursor if cursor else len(rows)) - 1] = at - offsets[item]
            partner.cursor = cursor + (cursor != 0)


@helper
def _classify(
    member: Any, count: int, merge: bool, classes: int, table: int, out: PartnerClasses
) -> int:
    """Replace a member's first row by its class, and return the new number of classes."""
    first = member.value
    if merge:
        slot = find_class(out, table, first, count)
        if out.table[slot] != 0:
            member.value = out.table[slot] - 1
            out.classes[member.value].size += 1
            return classes
        out.table[slot] = classes + 1
    new = out.classes[classes]
    new.first, new.count, new.size, new.least = first, count, 1, member.key
    member.value = classes
    return classes + 1
