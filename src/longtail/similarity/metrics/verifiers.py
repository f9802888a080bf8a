"""Verifiers: the compiled part of a metric, which gives the exact value of a candidate pair.

A verifier is a NamedTuple of its settings and buffers. It has a method `measure` and, if it needs
them, `prepare` and `release`, each declared a `@helper`. Kernels call them through the functions
of those names here. Numba compiles and caches a kernel once for each class of verifier, with the
methods inlined, so a metric costs the others nothing. Numba tells the classes apart by name, so
each needs its own.
"""

from typing import NamedTuple, Protocol

from longtail.kernels.arrays import Array, Longs
from longtail.kernels.bits import prefetch
from longtail.kernels.jit import helper, kernel, method

_AHEAD = 8


class Verifier(Protocol):
    def measure(self, query: Array, other: Array, limit: int) -> int:
        """The value of two strings of symbols. If it fails `limit`, any failing value will do."""


@method
def prepare(verifier: object, query: Array) -> None:
    """Get ready to measure `query` against other strings. By default there is nothing to do."""


@method
def measure(verifier: Verifier, query: Array, other: Array, limit: int) -> int:
    """Measure the prepared `query` against a string whose length passed the length filter."""
    return verifier.measure(query, other, limit)


@method
def release(verifier: object, query: Array) -> None:
    """Undo `prepare`, before the next query."""


@helper
def passes(is_set: bool, value: int, limit: int) -> bool:
    """Whether an overlap is large enough, or a distance small enough."""
    return value >= limit if is_set else value <= limit


class OverlapVerifier(NamedTuple):
    """Counts the symbols that two ascending sets share."""

    @helper
    def measure(self, query: Array, other: Array, limit: int) -> int:
        # Merge the sets, for as long as enough of both is left to reach the limit.
        at = other_at = shared = 0
        while min(len(query) - at, len(other) - other_at) >= max(limit - shared, 1):
            ours, theirs = query[at], other[other_at]
            shared += ours == theirs
            at += ours <= theirs
            other_at += theirs <= ours
        return shared


@kernel
def verify_pairs(
    verifier: Verifier,
    is_set: bool,
    left: Array,
    right: Array,
    bounds: Longs,
    limits: Longs,
    values: Longs,
) -> None:
    """Fill `values` with each given pair's value, or -1 if it fails its limit.

    `left` and `right` are symbols. `bounds` is 4 × pairs: the start and length of each pair's
    left string, and those of its right string.
    """
    for pair in range(len(values)):
        soon = min(pair + _AHEAD, len(values) - 1)
        prefetch(left, bounds[0, soon])
        prefetch(right, bounds[2, soon])
        values[pair] = -1
        if limits[pair] >= 0:
            query = left[bounds[0, pair] : bounds[0, pair] + bounds[1, pair]]
            other = right[bounds[2, pair] : bounds[2, pair] + bounds[3, pair]]
            prepare(verifier, query)
            value = measure(verifier, query, other, limits[pair])
            release(verifier, query)
            values[pair] = value if passes(is_set, value, limits[pair]) else -1
