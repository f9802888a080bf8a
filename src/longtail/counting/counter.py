"""Exact counts of terms in memory."""

from longtail.counting.terms import NONE, Terms
from longtail.kernels.arrays import Ids, Longs, grown
from longtail.kernels.interner import Interner
from longtail.kernels.jit import kernel
from longtail.kernels.strings import as_spans


class Counter:
    def __init__(self, expected: int = 0) -> None:
        self._distinct = Interner(expected)
        self._weights = self._fractions = NONE
        self._has_fractions = False

    @property
    def nbytes(self) -> int:
        return self._distinct.nbytes + self._weights.nbytes + self._fractions.nbytes

    @property
    def terms(self) -> Terms:
        """Each distinct term once, with its total."""
        size = self._distinct.size
        return Terms(as_spans(self._distinct.strings), self._weights[:size], self._fractions[:size])

    def add(self, terms: Terms) -> None:
        known = self._distinct.size
        ids = self._distinct.add(terms.spans)
        self._weights = self._extended(self._weights, known)
        _add(ids, terms.weights, self._weights)
        if self._has_fractions or len(terms.fractions):
            self._fractions = self._extended(self._fractions, known * self._has_fractions)
            self._has_fractions = True
        if len(terms.fractions):
            _add(ids, terms.fractions, self._fractions)

    def _extended(self, totals: Longs, known: int) -> Longs:
        totals = grown(totals, known, self._distinct.size)
        totals[known : self._distinct.size] = 0
        return totals


def count(terms: Terms, expected: int = 0) -> Terms:
    counter = Counter(expected)
    counter.add(terms)
    return counter.terms


@kernel
def _add(ids: Ids, weights: Longs, totals: Longs) -> None:
    for at in range(len(ids)):
        totals[ids[at]] += weights[at] if len(weights) else 1
