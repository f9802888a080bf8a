"""Union-find across partitions: each unites its own edges, and they then agree on the least vertex.

A partition's edges join the vertices that it holds into *local components*. Two of those in
different partitions are one if they share a vertex, which is a ghost in one of them. So each round
sends the labels that have fallen both ways between ghosts and their owners, until none falls.
"""

from typing import NamedTuple

import numpy as np

from longtail.graph.flash.links import Slot
from longtail.graph.flash.runtime.shares import Share
from longtail.graph.flash.types import VERTEX
from longtail.graph.store.snapshot import Numbers

#: By row, the least row of its local component.
LEADERS = Slot("leaders")


class _Fallen(NamedTuple):
    """A message: whether any of the sender's labels fell, and those that the receiver shares."""

    is_any: bool
    #: Positions among the sender's ghosts of the receiver, and their labels.
    ghosts: Numbers
    of_ghosts: Numbers
    #: Rows of the receiver's ghosts of the sender, and their labels.
    rows: Numbers
    of_rows: Numbers


class Spreading:
    """One partition's labels, from round to round."""

    def __init__(self, share: Share) -> None:
        self._share, self._leaders = share, share.arrays[LEADERS]
        #: By row, the label that was last sent; and by leader, the least vertex known so far.
        self.labels = share.arrays[Slot("number_of")]
        self._least = self.labels.copy()

    def send(self) -> list[_Fallen]:
        labels = self._least[self._leaders]
        has_fallen, self.labels = labels < self.labels, labels
        messages, cuts, is_any = [], self._share.cuts_here(VERTEX), bool(has_fallen.any())
        for rank, (own, first) in enumerate(self._share.ghosts):
            theirs = slice(cuts[rank], cuts[rank + (rank != self._share.rank)])
            up, down = np.flatnonzero(has_fallen[theirs]), np.flatnonzero(has_fallen[own])
            found = up, labels[theirs][up], down + first, labels[own[down]]
            messages.append(_Fallen(is_any, *(each.astype(np.int32) for each in found)))
        return messages

    def receive(self, messages: list[_Fallen]) -> bool:
        """Take in the others' labels, and say whether another round is needed."""
        for (own, _), (_, ghosts, of_ghosts, rows, of_rows) in zip(
            self._share.ghosts, messages, strict=True
        ):
            np.minimum.at(self._least, self._leaders[own[ghosts]], of_ghosts)
            np.minimum.at(self._least, self._leaders[rows], of_rows)
        return any(each.is_any for each in messages)
