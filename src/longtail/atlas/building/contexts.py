"""Whether two spellings keep the same company, which is the evidence that they are one item.

`tshirt` is met with the partners of `t-shirt`, but `the rapist` not with those of `therapist`.
Only a pair that the atlas could store is evidence, so a merge names no partner of one user.
A spelling that is always alone needs none: merging it can put nothing on the other's list.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from longtail.baskets.grouping import Baskets
from longtail.baskets.users import NOBODY
from longtail.engine.base import Block, Run
from longtail.kernels import ragged
from longtail.kernels.arrays import NO_ID, NO_IDS, Flags, Ids, Longs, Ragged, offsets_of

#: Of a spelling's meetings with partners, at least this share is with partners of the other. One
#: shared partner is not enough, since a bestseller meets everything.
_LEAST_SHARE = 0.25
#: A larger basket says little of any one of its items, and has very many pairs.
_LARGEST_BASKET = 200
_ITEMS_AT_ONCE = 1 << 11
_LOW_HALF = 0xFFFF_FFFF


class _Meetings(NamedTuple):
    """In how many of a user's baskets a pair, `item << 32 | partner`, was met."""

    pairs: Longs
    users: Longs
    counts: Longs


class _Partners(NamedTuple):
    pairs: Longs
    counts: Longs
    is_storable: Flags
    #: The chosen ids that are in a basket too large for its pairs to be counted.
    crowded: Ids


class _Sought(NamedTuple):
    #: For each item of the vocabulary, its id or NO_ID, and whether its partners are sought.
    ids: Ids
    chosen: Flags
    #: The same ids, but only of the partners that matter.
    partners: Ids
    #: The only pairs that matter, in order, or None.
    among: Longs | None


class ContextTest(NamedTuple):
    """Compares the partners of two spellings, by passes over the baskets."""

    run: Run
    blocks: list[Block[Baskets]]
    #: For each item of the vocabulary, its id or NO_ID.
    ids: Ids
    min_count: int
    #: The fewest known users behind a pair, or 0 if there is no privacy rule.
    min_users: int

    def is_shared(self, merged: Longs, rivals: Longs) -> Flags:
        """For each id, whether it keeps the company of its rival, if that is another id.

        Args:
            merged: For each id, the one that it already counts for.
        """
        is_rare = rivals != np.arange(len(rivals))
        pairs, counts, is_storable, crowded = self._partners(merged, is_rare, None)
        items, partners = pairs >> 32, pairs & _LOW_HALF
        others = rivals[partners] != rivals[items]
        is_alone = is_rare & (np.bincount(items[others], minlength=len(rivals)) == 0)
        is_alone[crowded] = False
        others &= is_storable
        items, counts = items[others], counts[others]
        theirs = rivals[items] << 32 | partners[others]
        is_rival = np.bincount(rivals[items], minlength=len(rivals)) > 0
        known, _, is_storable, _ = self._partners(merged, is_rival, np.unique(theirs))
        shared = np.bincount(items, counts * np.isin(theirs, known[is_storable]), len(rivals))
        is_enough = shared >= _LEAST_SHARE * np.bincount(items, counts, len(rivals))
        return np.asarray(is_alone | ((shared > 0) & is_enough))

    def _partners(self, merged: Longs, chosen: Flags, among: Longs | None) -> _Partners:
        parts = []
        if chosen.any():
            ids = np.append(merged, NO_ID).astype(np.uint32)[np.minimum(self.ids, len(merged))]
            flags = np.append(chosen, False)[np.minimum(ids, len(chosen))]
            partners = (
                ids if among is None else np.where(np.isin(ids, among & _LOW_HALF), ids, NO_ID)
            )
            sought = self.run.store.share(_Sought(ids, flags, partners, among))
            parts = self.run.map("Spelling", partial(_meet, sought, self.min_users), self.blocks)
        met = _added([meetings for meetings, _ in parts], self.min_users)
        pairs, at = np.unique(met.pairs, return_inverse=True)
        counts = np.bincount(at, met.counts).astype(np.int64)
        users = np.bincount(at, met.users != NOBODY)
        is_storable = (counts >= self.min_count) & (users >= self.min_users)
        crowded = np.concatenate([NO_IDS, *(some for _, some in parts)])
        return _Partners(pairs, counts, is_storable, crowded)


def _meet(shared: Block[_Sought], min_users: int, block: Block[Baskets]) -> tuple[_Meetings, Ids]:
    """Count each chosen item's meetings with its partners in a block, a few baskets at a time."""
    (ids, chosen, partner_ids, among), baskets = shared.get(), block.get()
    offsets, codes = baskets.items
    places = np.flatnonzero(chosen[codes])
    holders = np.searchsorted(offsets, places, side="right") - 1
    is_small = offsets[holders + 1] - offsets[holders] <= _LARGEST_BASKET
    # Two spellings that are already merged count once in a basket.
    held = np.unique(holders[is_small] << 32 | ids[codes[places[is_small]]])
    parts = []
    for start in range(0, len(held), _ITEMS_AT_ONCE):
        some = held[start : start + _ITEMS_AT_ONCE]
        holders, items = some >> 32, some & _LOW_HALF
        partners = _distinct(ragged.recode(ragged.take(baskets.items, holders), partner_ids))
        pairs = np.repeat(items << 32, partners.lengths) + partners.values
        users = baskets.users[holders] if min_users else np.full(len(holders), NOBODY)
        met = _Meetings(pairs, np.repeat(users, partners.lengths), np.ones(len(pairs), np.int64))
        if among is not None:
            wanted = among[np.searchsorted(among, pairs) % len(among)] == pairs
            met = _Meetings(pairs[wanted], met.users[wanted], met.counts[wanted])
        parts.append(_added([met], min_users))
    return _added(parts, min_users), np.unique(ids[codes[places[~is_small]]])


def _distinct(rows: Ragged) -> Ragged:
    """Each row's distinct values."""
    cells = np.unique(np.repeat(np.arange(rows.rows) << 32, rows.lengths) | rows.values)
    return Ragged(offsets_of(np.bincount(cells >> 32, minlength=rows.rows)), cells & _LOW_HALF)


def _added(parts: list[_Meetings], min_users: int) -> _Meetings:
    """Add up meetings. A pair keeps only as many users apart as it takes to show `min_users`."""
    nothing = _Meetings(*[np.empty(0, np.int64)] * 3)
    pairs, users, counts = map(np.concatenate, zip(nothing, *parts, strict=True))
    order = np.lexsort((users, pairs))
    pairs, users, counts = pairs[order], users[order], counts[order]
    starts = np.flatnonzero((np.diff(pairs, prepend=-1) != 0) | (np.diff(users, prepend=0) != 0))
    # One of a pair's first users may be NOBODY, so it keeps one more.
    ranks = np.arange(len(starts)) - np.searchsorted(pairs[starts], pairs[starts])
    starts = starts[ranks <= min_users]
    return _Meetings(pairs[starts], users[starts], np.add.reduceat(counts, starts))
