"""Parallel counting: each item once in a basket, and a tally of every variant."""

from typing import NamedTuple

import numpy as np

from longtail.baskets.grouping import Baskets
from longtail.baskets.roles import Roles
from longtail.baskets.scan import NOBODY
from longtail.kernels.arrays import Array, Ids, Ragged
from longtail.kernels.bits import prefetch
from longtail.kernels.jit import helper, kernel

#: For a variant: the `rows` that have it, and its one `user`, or SEVERAL. For an item: also the
#: `baskets` that hold it, and within a task the `last` of them, from 1.
TALLY = np.dtype([("baskets", "i8"), ("rows", "i8"), ("user", "i8"), ("last", "i8")])
#: Known users are odd. A basket with no user is a user of its own, with an even number above 0.
SEVERAL = -2


class Counted(NamedTuple):
    baskets: Baskets
    #: The variants that occur, and their tallies.
    variants: Ids
    tallies: Array
    #: The baskets' total weight, and how many more were left empty for being too large.
    total: int
    oversized: int


def count_items(baskets: Baskets, items: int, named_items: Ids, roles: Roles) -> Counted:
    """Turn baskets of variants into baskets of distinct items, and count both."""
    tallies = np.zeros(items + len(named_items), TALLY)
    offsets = np.empty(len(baskets.items.offsets), np.int64)
    values = np.empty(len(baskets.items.values) + 1, np.uint32)
    seen = np.empty(len(tallies) + 1, np.uint32)
    distinct, by_variant = Ragged(offsets, values), roles.has_names or roles.user is not None
    found, total, oversized = _count(
        baskets, named_items, roles.max_basket, by_variant, tallies, distinct, seen
    )
    distinct = Ragged(offsets, values[: offsets[-1]])
    seen = seen[:found]
    return Counted(baskets._replace(items=distinct), seen, tallies.take(seen), total, oversized)


@helper
def _either(user: int, other: int) -> int:
    """Who produced what two tasks, or two variants, tallied apart."""
    if user == NOBODY or other == NOBODY:
        return user | other
    return user if user == other and user & 1 else SEVERAL


@kernel
def add_tallies(variants: Ids, tallies: Array, totals: Array) -> None:
    for at in range(len(variants)):
        prefetch(totals, variants[min(at + 16, len(variants) - 1)])
        total = totals[variants[at]]
        total.baskets += tallies[at].baskets
        total.rows += tallies[at].rows
        total.user = _either(total.user, tallies[at].user)


@kernel
def _count(
    baskets: Baskets,
    named_items: Ids,
    max_basket: int,
    by_variant: bool,
    tallies: Array,
    distinct: Ragged,
    seen: Ids,
) -> tuple[int, int, int]:
    offsets, variants = baskets.items
    items = len(tallies) - len(named_items)
    used = found = total = oversized = distinct.offsets[0] = 0
    for basket in range(len(offsets) - 1):
        start = used
        for at in range(offsets[basket], offsets[basket + 1]):
            prefetch(tallies, variants[min(at + 24, len(variants) - 1)])
            item = variants[at] if variants[at] < items else named_items[variants[at] - items]
            distinct.values[used] = item
            used += tallies[item].last != basket + 1
            tallies[item].last = basket + 1
        if used - start > max_basket:
            used = start
            oversized += 1
        else:
            weight = baskets.weights[basket] if len(baskets.weights) else 1
            user = baskets.users[basket] if len(baskets.users) else NOBODY
            user = user if user != NOBODY else 2 * basket + 2
            total += weight
            for item in distinct.values[start:used]:
                seen[found] = item
                found += tallies[item].baskets == 0
                tallies[item].baskets += weight
            for variant in variants[offsets[basket] : offsets[basket + by_variant]]:
                tally = tallies[variant]
                seen[found] = variant
                found += (variant >= items) & (tally.rows == 0)
                tally.rows += 1
                tally.user = user if (tally.user == NOBODY) | (tally.user == user) else SEVERAL
        distinct.offsets[basket + 1] = used
    return found, total, oversized
