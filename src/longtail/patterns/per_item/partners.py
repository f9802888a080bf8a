"""An item's partners: the items that share baskets with it, counted over whole baskets.

A user's baskets are adjacent in a shard. So one comparison tells whether a pair has reached a new
user. A user votes once for a pair, with the highest vote of their baskets (`votes.py`).
"""

from typing import NamedTuple

import numpy as np

from longtail.kernels import heap
from longtail.kernels.arrays import Array, Ids
from longtail.kernels.bits import prefetch, signed
from longtail.kernels.jit import helper, kernel
from longtail.patterns.per_item.indexing import BasketIndex
from longtail.patterns.per_item.votes import REACH, UNIT

#: `weight` is the sum of the votes, and `vote` that of the last `user`. `users` are those who are
#: persons. `cursor` is where the partner's next row is listed, from 1, if its rows are wanted.
PARTNER = np.dtype(
    [("weight", "i8"), ("vote", "i8")]
    + [(field, "u4") for field in ("count", "user", "users", "cursor")]
)
#: `users` are the item's, and `score` is the pair's weight for each of them.
RELATED = np.dtype(
    [("item", "u4"), ("users", "u4"), ("partner", "u4"), ("count", "u4"), ("score", "f8")]
)

_AHEAD = 8


class Tally(NamedTuple):
    """One item's partners, in the order in which they were met.

    A PARTNER for every item would not fit the cache. So an item has only a place, which is 0 until
    it is met. Between items, `places` and `partners` are all zero.
    """

    places: Ids
    #: From place 1: each partner's record, and which item it is.
    partners: Array
    items: Ids
    #: The items that meet the criteria, and room for a heap of them.
    passing: Ids
    entries: Array

    @classmethod
    def of(cls, items: int) -> "Tally":
        """An empty tally of so many items."""
        ids, size = np.zeros((3, items + 1), np.uint32), items + 1
        return cls(ids[0], np.zeros(size, PARTNER), ids[1], ids[2], np.empty(size, heap.ENTRY))


class Criteria(NamedTuple):
    """What to find for each item: how many `patterns`, `closed` or not, and `related` items.

    No pattern or pair is kept that has fewer baskets than `min_count`, or persons than `min_users`.
    """

    patterns: int
    related: int
    closed: bool
    min_count: int
    min_users: int


def list_related(shard: BasketIndex, items: Ids, criteria: Criteria) -> Array:
    """The RELATED rows of a few items, without their patterns."""
    related = np.empty(len(items) * criteria.related, RELATED)
    return related[: _list_related(shard, items, criteria, Tally.of(shard.holders.rows), related)]


@kernel
def _list_related(
    shard: BasketIndex, items: Ids, criteria: Criteria, tally: Tally, related: Array
) -> int:
    """Return how many rows of `related` are filled."""
    written = 0
    for item in items:
        found, users = count_partners(shard, item, tally)
        passing = list_passing(tally, found, item, criteria)
        rows = related[written : written + min(passing, criteria.related)]
        rank_related(tally, passing, item, users, rows)
        written += len(rows)
        clear(tally, found)
    return written


@helper
def count_partners(shard: BasketIndex, item: int, tally: Tally) -> tuple[int, int]:
    """Add the item's baskets to the tally of each item in them.

    Returns how many items that is, the item itself included, and how many users have a vote.
    """
    offsets, holders = shard.holders
    found = voters = user = 0
    for at in range(offsets[item], offsets[item + 1]):
        fetch_ahead(shard, at, tally)
        basket = shard.baskets[holders[at]]
        voters += basket.user != user
        user, is_person, own = signed(basket.user), basket.is_person, basket.start
        while len(shard.steps) and shard.items[own] != item:
            own += 1
        for cell in range(basket.start, basket.start + basket.length):
            other = shard.items[cell]
            place = signed(tally.places[other])
            found += place == 0
            place = place if place else found
            tally.places[other], tally.items[place] = place, other
            partner = tally.partners[place]
            is_new = partner.user != user
            earlier = 0 if is_new else partner.vote
            partner.count += 1
            partner.users += is_person if is_new else 0
            partner.user, partner.vote = user, max(earlier, _vote(shard, basket, own, cell))
            partner.weight += partner.vote - earlier
    return found, voters


@helper
def fetch_ahead(shard: BasketIndex, at: int, tally: Tally) -> None:
    """A partner's place is three dependent loads away. Start each for a holder after `at`."""
    holders, last = shard.holders.values, len(shard.holders.values) - 1
    prefetch(shard.baskets, holders[min(at + 3 * _AHEAD, last)])
    later = shard.baskets[holders[min(at + 2 * _AHEAD, last)]]
    prefetch(shard.items, later.start)
    prefetch(shard.items, later.start + later.length - 1)
    soon = shard.baskets[holders[min(at + _AHEAD // 2, last)]]
    for offset in range(4):
        prefetch(tally.places, shard.items[soon.start + min(offset, soon.length - 1)])


@helper
def _vote(shard: BasketIndex, basket: np.record, own: int, cell: int) -> int:
    """A basket's vote for the item at `cell`, when the given one is at `own`."""
    vote = signed(basket.vote)
    if len(shard.steps):
        # The middle of `steps` is the step 0, which has no vote.
        vote += shard.steps[cell - own + REACH if abs(cell - own) <= REACH else REACH]
    if len(shard.strengths):
        vote = int(vote * np.float64(shard.strengths[cell])) + 1
    return vote


@helper
def list_passing(tally: Tally, found: int, item: int, criteria: Criteria) -> int:
    """List in `tally.passing` the partners that meet the criteria, and return how many."""
    kept = 0
    for place in range(1, found + 1):
        partner, other = tally.partners[place], tally.items[place]
        tally.passing[kept] = other
        is_enough = (partner.count >= criteria.min_count) & (partner.users >= criteria.min_users)
        kept += is_enough & (other != item)
    return kept


@helper
def has_enough_users(baskets: Array, holders: Ids, rows: Ids, min_users: int) -> bool:
    """Whether these rows, which are ascending positions in `holders`, are of so many persons."""
    persons = user = 0
    for row in rows:
        if persons >= min_users:
            break
        basket = baskets[holders[row]]
        persons += (basket.user != user) & (basket.is_person != 0)
        user = signed(basket.user)
    return persons >= min_users


@helper
def clear(tally: Tally, found: int) -> None:
    """Empty a tally of so many items."""
    for place in range(1, found + 1):
        partner = tally.partners[place]
        partner.weight = partner.vote = 0
        partner.count = partner.user = partner.users = partner.cursor = 0
        tally.places[tally.items[place]] = 0


@helper
def rank_related(tally: Tally, passing: int, item: int, users: int, related: Array) -> None:
    """Fill the rows of `related` with the heaviest of the item's `passing` partners, in order."""
    for at, other in enumerate(tally.passing[:passing]):
        heap.put(tally.entries, at, -tally.partners[tally.places[other]].weight, other)
    heap.heapify(tally.entries, passing)
    for rank, row in enumerate(related):
        other = heap.pop(tally.entries, passing - rank)[1]
        partner = tally.partners[tally.places[other]]
        row.item, row.users, row.partner, row.count = item, users, other, partner.count
        row.score = partner.weight / (UNIT * users)
