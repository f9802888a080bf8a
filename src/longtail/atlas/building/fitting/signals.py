"""Adding up several kinds of vote at once, for a few chosen pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Ids, Ragged
from longtail.kernels.bits import signed
from longtail.kernels.jit import kernel
from longtail.patterns.per_item.indexing import BasketIndex
from longtail.patterns.per_item.votes import REACH


class _Sums(NamedTuple):
    """For each pair its last user, and for each kind of vote, that user's and the total."""

    users: Ids
    cast: Array
    totals: Array


def add_votes(
    shard: BasketIndex,
    givens: Ids,
    partners: Ragged,
    by_basket: Sequence[Array],
    by_step: Sequence[Array],
) -> Array:
    """Return a row for each kind of vote, with its total for each of the givens' `partners`.

    As in `count_partners`, a user votes once for a pair, at their highest.

    Args:
        by_basket: Kinds that have a value for each basket of the shard.
        by_step: Kinds that have a value for each step from −REACH to REACH.
    """
    shape = (len(partners.values), len(by_basket) + len(by_step))
    sums = _Sums(np.zeros(shape[0], np.uint32), np.zeros(shape), np.zeros(shape))
    baskets, steps = (np.column_stack(each).astype(float) for each in (by_basket, by_step))
    _add(shard, givens, partners, baskets, steps, np.zeros(shard.holders.rows, np.uint32), sums)
    return np.ascontiguousarray(sums.totals.T)


@kernel
def _add(
    shard: BasketIndex,
    givens: Ids,
    partners: Ragged,
    by_basket: Array,
    by_step: Array,
    pair_of: Ids,
    sums: _Sums,
) -> None:
    """`pair_of` has, for each partner of the given item in hand, its pair from 1, and else 0."""
    (offsets, holders), kinds = shard.holders, by_basket.shape[1]
    for row, given in enumerate(givens):
        for pair in range(partners.offsets[row], partners.offsets[row + 1]):
            pair_of[partners.values[pair]] = pair + 1
        for holder in holders[offsets[given] : offsets[given + 1]]:
            basket = shard.baskets[holder]
            own = basket.start
            while shard.items[own] != given:
                own += 1
            for at in range(basket.start, basket.start + basket.length):
                if pair_of[shard.items[at]] == 0:
                    continue
                pair = signed(pair_of[shard.items[at]]) - 1
                strength = shard.strengths[at] if len(shard.strengths) else 1.0
                is_new, sums.users[pair] = sums.users[pair] != basket.user, basket.user
                # The middle of `by_step` is the step 0, which has no vote.
                step = at - own + REACH if abs(at - own) <= REACH else REACH
                for kind in range(sums.totals.shape[1]):
                    vote = by_basket[holder, kind] if kind < kinds else by_step[step, kind - kinds]
                    earlier = 0.0 if is_new else sums.cast[pair, kind]
                    sums.cast[pair, kind] = max(earlier, vote * strength)
                    sums.totals[pair, kind] += sums.cast[pair, kind] - earlier
        for pair in range(partners.offsets[row], partners.offsets[row + 1]):
            pair_of[partners.values[pair]] = 0
