"""Scorers: the compiled part of a metric that is searched for by a scan.

A scorer is a NamedTuple with `@helper` methods, as a verifier is, and may likewise have `prepare`
and `release`. It gives a pair's *closeness*: its similarity, or minus its distance. A *floor* is
the least closeness that is of interest.
"""

from typing import NamedTuple, Protocol

import numpy as np

from longtail.kernels.arrays import Array, Longs
from longtail.kernels.jit import helper, kernel, method
from longtail.similarity.metrics.verifiers import Verifier, measure, prepare, release

#: The most leading characters whose being equal may raise a score.
LONGEST_PREFIX = 4
#: A bound is loosened by this much, so that rounding never makes it drop a pair.
SLACK = 1e-9


class Scorer(Protocol):
    def least_shared(self, left: int, right: int, prefix: int, floor: float) -> int:
        """How many characters, with repeats, strings of these lengths share if they reach `floor`.

        They start with at most `prefix` equal ones. A result above the shorter length says that
        they cannot reach it, and must then hold for lengths that are further apart too.
        """

    def closeness(self, query: Array, other: Array, floor: float) -> float:
        """The closeness of two strings of symbols. If it is below `floor`, any such will do."""


@method
def least_shared(scorer: Scorer, left: int, right: int, prefix: int, floor: float) -> int:
    return scorer.least_shared(left, right, prefix, floor)


@method
def closeness(scorer: Scorer, query: Array, other: Array, floor: float) -> float:
    return scorer.closeness(query, other, floor)


class EditScorer(NamedTuple):
    """The scorer of any `EditMetric`."""

    verifier: Verifier
    #: Whether the score is a similarity.
    is_relative: bool
    has_indels: bool
    has_substitutions: bool

    @helper
    def prepare(self, query: Array) -> None:
        prepare(self.verifier, query)

    @helper
    def least_shared(self, left: int, right: int, prefix: int, floor: float) -> int:
        if left != right and not self.has_indels:
            return left + right + 1
        # A character that the other string lacks takes an edit. A substitution serves both.
        greatest, limit = _edit_range(self, left, right, floor)
        return greatest - limit if self.has_substitutions else (greatest - limit + 1) >> 1

    @helper
    def closeness(self, query: Array, other: Array, floor: float) -> float:
        greatest, limit = _edit_range(self, len(query), len(other), floor)
        if abs(len(query) - len(other)) > limit:
            return -np.inf
        distance, whole = measure(self.verifier, query, other, limit), max(greatest, 1)
        if distance > limit:
            return -np.inf
        return (whole - distance) / whole if self.is_relative else 0.0 - distance

    @helper
    def release(self, query: Array) -> None:
        release(self.verifier, query)


@helper
def _edit_range(scorer: EditScorer, left: int, right: int, floor: float) -> tuple[int, int]:
    """The greatest distance of these lengths, and the greatest that may reach `floor`."""
    greatest = max(left, right) if scorer.has_substitutions else left + right
    limit = (1 - floor + SLACK) * greatest if scorer.is_relative else -floor
    return greatest, int(min(limit, greatest))


@kernel
def score_pairs(scorer: Scorer, left: Array, right: Array, bounds: Longs, scores: Array) -> None:
    """Fill `scores` with the similarities of given pairs. The rest is as in `verify_pairs`."""
    for pair in range(len(scores)):
        query = left[bounds[0, pair] : bounds[0, pair] + bounds[1, pair]]
        other = right[bounds[2, pair] : bounds[2, pair] + bounds[3, pair]]
        prepare(scorer, query)
        scores[pair] = closeness(scorer, query, other, 0.0)
        release(scorer, query)
