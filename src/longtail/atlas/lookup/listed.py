"""A list of related items, as the look-ups hand it to each other."""

from typing import NamedTuple

import numpy as np

from longtail.atlas.file import REASONS
from longtail.kernels.arrays import Array, among, run_starts

#: The values of the column `why`.
WHY = (*REASONS, "popular")
TOGETHER, NEIGHBOURS, WORDS, TYPO, POPULAR = map(
    WHY.index, ("together", "neighbours", "words", "typo", "popular")
)
#: The count of an item that was seen with a basket's items, if the atlas cannot tell how often.
UNKNOWN = -1


class Listed(NamedTuple):
    """Columns of equal length. An item whose count is 0 is inferred."""

    ids: Array
    scores: Array
    counts: Array
    #: Positions in WHY.
    reasons: Array

    @classmethod
    def inferred(cls, ids: Array, scores: Array, reason: int) -> "Listed":
        return cls(ids, scores, np.zeros(len(ids), np.int64), np.full(len(ids), reason, np.uint8))

    def take(self, rows: Array | slice) -> "Listed":
        return Listed(self.ids[rows], self.scores[rows], self.counts[rows], self.reasons[rows])

    def followed_by(self, other: "Listed") -> "Listed":
        return Listed(*map(np.concatenate, zip(self, other, strict=True)))

    def summed(self) -> "Listed":
        """Each item once, best first, with total score, highest count, and best row's reason."""
        if not len(self.ids):
            return self
        # Sorting the ids with their positions packed in is stable, and faster than `argsort`.
        packed = np.sort((self.ids.astype(np.int64) << 32) | np.arange(len(self.ids)))
        rows = self.take(packed & 0xFFFF_FFFF)
        starts = run_starts(rows.ids)
        totals = np.add.reduceat(rows.scores, starts)
        # Scores are not negative, so their bits are in the same order as they are. With a reason
        # in place of the last byte, the highest of them carries the reason of the best row.
        marked = np.maximum.reduceat((rows.scores.view(np.int64) & ~0xFF) | rows.reasons, starts)
        counts = np.maximum.reduceat(rows.counts, starts)
        merged = Listed(rows.ids[starts], totals, counts, marked.astype(np.uint8))
        return merged.take((-totals).argsort(kind="stable"))


class Filter(NamedTuple):
    """What a list may hold, as sorted ids."""

    excluded: Array
    #: None allows any.
    only: Array | None
    #: In an atlas with targets, the ids of the kind that is listed.
    kind: range | None = None

    def allows(self, ids: Array) -> Array:
        allowed = ~among(ids, self.excluded)
        if self.kind is not None:
            allowed &= (ids >= self.kind.start) & (ids < self.kind.stop)
        return allowed if self.only is None else allowed & among(ids, self.only)

    def apply(self, listed: Listed) -> Listed:
        return listed.take(self.allows(listed.ids).nonzero()[0])


NOTHING = Listed.inferred(np.empty(0, np.int32), np.empty(0), WORDS)
