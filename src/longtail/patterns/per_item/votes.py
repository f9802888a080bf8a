"""What a basket says of each of its pairs: the *vote* from which related items are ranked.

A vote is a weighted sum of signals. Three are equal for all pairs of a basket of n items:

    even     1 ÷ (n − 1), so that each item shares out one vote, however large its basket
    root     1 ÷ √(n − 1), which trusts large baskets more
    recent   `even`, halved five times from the newest baskets to the oldest

Three more depend on how many steps d the partner comes after the given item, up to REACH:

    next     1, if d is 1
    soon     1 ÷ d
    before   1 ÷ −d, for a partner that came first
"""

from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Ids, Longs

#: Votes are added in fixed point, so no sum depends on its order. This unit is a multiple of
#: every number up to 16, which makes the votes of small baskets exact.
UNIT = 720_720 * 16
REACH = 5
#: What is left of a recent vote, by age. A table gives the same values on every machine.
FADING = np.array([round(2 ** (16 - 5 * age / 64)) for age in range(65)]) / 2**16
#: No row counts more than so many typical ones, which also keeps sums within 63 bits.
_MOST_STRENGTH = 1024


class Voting(NamedTuple):
    """The weight of each signal, and what is needed to work the signals out."""

    even: float = 1.0
    root: float = 0.0
    recent: float = 0.0
    next: float = 0.0
    soon: float = 0.0
    before: float = 0.0
    #: The times between which votes fade.
    oldest: int = 0
    newest: int = 0
    #: If items have weights, the one that has the strength 1.
    typical_weight: float = 0.0

    @property
    def is_weighted(self) -> bool:
        return self.typical_weight > 0

    @property
    def highest(self) -> float:
        """The most that one basket can give a pair, at the strength 1."""
        return self.even + self.root + self.recent + max(self.next + self.soon, self.before)

    def freshness(self, times: Longs) -> Array:
        """From 1 for the newest time down to 1/32 for the oldest."""
        ages = (self.newest - times.astype(float)) / max(self.newest - self.oldest, 1)
        return np.asarray(FADING[(ages.clip(0, 1) * (len(FADING) - 1)).astype(np.intp)])

    def of_baskets(self, sizes: Longs, times: Longs) -> Ids:
        """The vote that each basket gives all its pairs, in UNITs. `times` may be empty."""
        others = np.maximum(sizes, 2) - 1.0
        shared = self.even + self.recent * self.freshness(times) if self.recent else self.even
        votes = UNIT * shared / others
        if self.root:
            votes += UNIT * self.root / np.sqrt(others)
        return np.asarray(np.maximum(votes, 1), np.uint32)

    def of_steps(self) -> Longs:
        """What is added for each step from −REACH to REACH, in UNITs. With no order, nothing."""
        nearness = 1 / np.arange(1, REACH + 1)
        after = [self.next + self.soon, *self.soon * nearness[1:]]
        votes: Longs = (UNIT * np.array([*self.before * nearness[::-1], 0, *after])).astype(
            np.int64
        )
        return votes if votes.any() else votes[:0]

    def strengths(self, weights: Array) -> Array:
        """What the votes for items of these weights are multiplied by."""
        return np.asarray(np.minimum(weights / self.typical_weight, _MOST_STRENGTH), np.float32)
