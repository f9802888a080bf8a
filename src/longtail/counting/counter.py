"""Exact counts of terms in memory."""

from longtail.counting import decimals
from longtail.counting.terms import NO_NUMBERS, TermBatch
from longtail.kernels.arrays import Ids, Longs, grow_array
from longtail.kernels.interner import Interner
from longtail.kernels.jit import kernel
from longtail.kernels.strings import as_spans


class TermCounter:
    """A hash table from each distinct term to its total weight."""

    def __init__(self, expected: int = 0) -> None:
        self._distinct = Interner(expected)
        self._weights = NO_NUMBERS
        #: For each decimal place that is in use, each term's sum.
        self._sums: dict[int, Longs] = {}

    @property
    def nbytes(self) -> int:
        sums = sum(each.nbytes for each in self._sums.values())
        return self._distinct.nbytes + self._weights.nbytes + sums

    @property
    def terms(self) -> TermBatch:
        """Each distinct term with its total so far, exactly, so that it can be added to more."""
        spans, whole, sums = as_spans(self._distinct.strings), *self._used()
        if not sums:
            return TermBatch(spans, whole)
        return TermBatch.of(spans, *decimals.as_fractions(whole, sums))

    @property
    def totals(self) -> TermBatch:
        """Each distinct term once, with its final total."""
        spans, whole, sums = as_spans(self._distinct.strings), *self._used()
        return TermBatch(spans, decimals.as_floats(whole, sums) if sums else whole)

    def add(self, terms: TermBatch) -> None:
        """Add each term's weight to its total."""
        known = self._distinct.size
        ids = self._distinct.add(terms.spans)
        self._weights = self._extend(self._weights, known)
        add_weights(ids, terms.weights, self._weights)
        self._sums = {place: self._extend(each, known) for place, each in self._sums.items()}
        for place, groups in decimals.by_place(terms.fractions):
            if place not in self._sums:
                self._sums[place] = self._extend(NO_NUMBERS, known=0)
            add_weights(ids, groups, self._sums[place])

    def _used(self) -> tuple[Longs, dict[int, Longs]]:
        """The whole totals and the sums by decimal place, without their spare room."""
        size = self._distinct.size
        return self._weights[:size], {place: each[:size] for place, each in self._sums.items()}

    def _extend(self, totals: Longs, known: int) -> Longs:
        """Give totals for `known` terms a zero for each term that has come since."""
        totals = grow_array(totals, known, self._distinct.size)
        totals[known : self._distinct.size] = 0
        return totals


def count(terms: TermBatch, expected: int = 0) -> TermBatch:
    """Return each distinct term once, with its total. `expected` guesses their number."""
    counter = TermCounter(expected)
    counter.add(terms)
    return counter.terms


@kernel
def add_weights(ids: Ids, weights: Longs, totals: Longs) -> None:
    """Add each weight to the total of its id. With no weights, each is 1."""
    for at in range(len(ids)):
        totals[ids[at]] += weights[at] if len(weights) else 1
