"""From blocks of baskets to a shard, in which each item leads to its baskets and their votes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from longtail.baskets.grouping import Baskets
from longtail.baskets.users import NOBODY
from longtail.kernels import ragged
from longtail.kernels.arrays import NO_ID, Array, Flags, Ids, Longs, Ragged
from longtail.kernels.jit import kernel
from longtail.patterns.per_item.votes import Voting
from longtail.patterns.pfp.groups import ShardPart

#: Every `user` has a vote, but only one who `is_person` counts towards `Criteria.min_users`.
BASKET = np.dtype(
    [("start", "i8"), ("length", "u4"), ("user", "u4"), ("vote", "u4"), ("is_person", "u4")]
)


class BasketIndex(NamedTuple):
    """A shard: a BASKET for each basket, which points into `items`, and an inverted index."""

    baskets: Array
    items: Ids
    #: For each item, the baskets that hold it.
    holders: Ragged
    #: What multiplies the vote for each of `items`, and `Voting.of_steps`. Either may be empty.
    strengths: Array
    steps: Longs


def number_users(users: Longs) -> Ids:
    """Number the runs of one user's baskets from 1. A basket of nobody's is a run of its own."""
    is_first = users == NOBODY
    is_first[1:] |= users[1:] != users[:-1]
    is_first[:1] = True
    return np.cumsum(is_first, dtype=np.uint32)


def arrange(baskets: Baskets, ids: Ids, *, is_weighted: bool) -> ShardPart:
    """Recode baskets to ids, and keep those that still have a pair.

    The columns are the sizes that they had with their rare items, their times, their users, and
    if `is_weighted`, their items' weights.
    """
    offsets, codes = baskets.items
    cells, weights = ragged.look_up(ids, codes), baskets.item_weights.view(np.uint32).copy()
    ends, (rows, sizes) = np.zeros_like(offsets), np.empty((2, len(offsets)), np.uint32)
    kept = _keep_pairs(offsets, cells, weights, ends, rows, sizes)
    ends, rows, used = ends[: kept + 1].copy(), rows[:kept].astype(np.intp), ends[kept]
    # Where there are no times, no vote depends on them, so a byte is enough.
    times = baskets.starts[rows] if len(baskets.starts) else np.zeros(kept, np.uint8)
    columns: list[Array | Ragged] = [sizes[:kept].copy(), times, baskets.users_or_nobody[rows]]
    columns += [Ragged(ends, weights[:used])] * is_weighted
    return ShardPart(Ragged(ends, cells[:used]), tuple(columns))


def build_shard(
    part: ShardPart, items: int, voting: Callable[[], Voting], *, guests_count: bool
) -> BasketIndex:
    """Index the baskets that `arrange` made. `voting` is called as late as can be."""
    baskets, (sizes, times, users, *weights) = part
    holders, numbers = ragged.transpose(baskets, items), number_users(users)
    chosen, table = voting(), np.empty(baskets.rows, BASKET)
    votes, is_person = chosen.of_baskets(sizes, times), guests_count | (users != NOBODY)
    _fill_table(baskets.offsets, numbers, votes, is_person, table)
    strengths = np.empty(0, np.float32)
    if weights:
        strengths = chosen.strengths(weights[0].values.view(np.float32))
    return BasketIndex(table, baskets.values, holders, strengths, chosen.of_steps())


@kernel
def _keep_pairs(
    offsets: Longs, cells: Ids, weights: Ids, ends: Longs, rows: Ids, sizes: Ids
) -> int:
    """Close up `cells` and any `weights`, without the NO_IDs and the baskets that then lack a pair.

    Returns how many baskets are left, and fills in their offsets, earlier `rows` and `sizes`.
    """
    kept = 0
    for row in range(len(offsets) - 1):
        used = ends[kept]
        for at in range(offsets[row], offsets[row + 1]):
            # What is dropped is written too, and then overwritten, which saves a branch.
            cell = cells[used] = cells[at]
            if len(weights):
                weights[used] = weights[at]
            used += cell != NO_ID
        rows[kept], sizes[kept], ends[kept + 1] = row, offsets[row + 1] - offsets[row], used
        kept += used - ends[kept] > 1
    return kept


@kernel
def _fill_table(offsets: Longs, users: Ids, votes: Ids, is_person: Flags, table: Array) -> None:
    """NumPy would make a pass over the whole table for each field."""
    for row, basket in enumerate(table):
        basket.start, basket.length = offsets[row], offsets[row + 1] - offsets[row]
        basket.user, basket.vote, basket.is_person = users[row], votes[row], is_person[row]
