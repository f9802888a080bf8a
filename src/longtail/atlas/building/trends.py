"""Which items are in vogue. An item's *freshness* is the mean of that of its users' last baskets.

Each user counts once, so a robot cannot bring an item into vogue.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from longtail.baskets.grouping import Baskets
from longtail.engine.base import Block, Run, Store
from longtail.kernels import ragged
from longtail.kernels.arrays import Array, Ids, Longs
from longtail.patterns.per_item.indexing import number_users
from longtail.patterns.per_item.votes import FADING, Voting

#: So many imagined users, spread evenly over time, keep a rare item from seeming new by chance.
_IMAGINED = 4


class FreshnessTally(NamedTuple):
    """Some items, their numbers of users, and the sums of those users' freshness."""

    items: Longs
    users: Longs
    sums: Array


def tally_blocks(
    run: Run, blocks: Sequence[Block[Baskets]], ids: Block[Ids], voting: Voting, items: int
) -> list[Block[FreshnessTally]]:
    """Tally each block for so many `items`. `ids` has the id of each item of the vocabulary."""
    return run.map("Ranking", partial(_tally_block, run.store, ids, voting, items), blocks)


def tally_freshness(baskets: Baskets, ids: Ids, voting: Voting, items: int) -> FreshnessTally:
    """Tally baskets in which each user's are next to each other."""
    offsets, holders = ragged.transpose(ragged.recode(baskets.items, ids), items)
    found = np.flatnonzero(np.diff(offsets))
    is_first = np.diff(number_users(baskets.users_or_nobody)[holders], prepend=0) != 0
    is_first[offsets[found]] = True
    firsts = np.flatnonzero(is_first)
    latest = np.maximum.reduceat(voting.freshness(baskets.starts)[holders], firsts)
    starts = np.searchsorted(firsts, offsets[found])
    return FreshnessTally(
        found, np.diff(starts, append=len(firsts)), np.add.reduceat(latest, starts)
    )


def freshness_of(tallies: Iterable[FreshnessTally], items: int) -> Array:
    """Add up the tallies. Values of FADING have few bits, so their sums are exact in any order."""
    users, sums = np.zeros(items), np.zeros(items)
    for tally in tallies:
        users[tally.items] += tally.users
        sums[tally.items] += tally.sums
    return np.asarray((sums + _IMAGINED * FADING.mean()) / (users + _IMAGINED))


def _tally_block(
    store: Store, ids: Block[Ids], voting: Voting, items: int, block: Block[Baskets]
) -> Block[FreshnessTally]:
    return store.put(tally_freshness(block.get(), ids.get(), voting, items))
