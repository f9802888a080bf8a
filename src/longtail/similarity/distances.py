"""Exact values of pairs of symbol strings. Past a pair's limit, any failing value will do."""

from longtail.kernels.arrays import Array, Longs
from longtail.kernels.bits import popcount, shift_right
from longtail.kernels.jit import helper, kernel

LEVENSHTEIN, OSA, HAMMING, OVERLAP = range(4)
WORD = 64

_NOWHERE = -(1 << 40)


@helper
def passes(metric: int, value: int, limit: int) -> bool:
    return value >= limit if metric == OVERLAP else value <= limit


@helper
def bit_parallel(
    places: Longs, length: int, text: Array, start: int, stop: int, swaps: bool
) -> int:
    """The edit distance to a string of 1 to 64 symbols, given the bits of each symbol's `places`.

    A column of the table of distances is kept as the bits where it rises and where it falls
    (Myers, 1999, with Hyyrö's term for transpositions).
    """
    rises, falls, level, before = -1, 0, 0, 0
    for at in range(start, stop):
        equal = places[text[at]]
        swapped = (~level & equal) << 1 & before
        level = (((equal & rises) + rises) ^ rises) | equal | falls | swapped
        ups, downs = (falls | ~(level | rises)) << 1 | 1, (level & rises) << 1
        rises, falls, before = downs | ~(level | ups), level & ups, equal if swaps else 0
    used = shift_right(-1, WORD - length)
    return stop - start + popcount(rises & used) - popcount(falls & used)


@helper
def _by_diagonals(left: Array, right: Array, limit: int, swaps: bool, furthest: Longs) -> int:
    """The edit distance, from how far the edits reach on each diagonal (Ukkonen, 1985).

    `furthest` needs 2 × limit + 3 cells.
    """
    goal, middle = len(right) - len(left), limit + 1
    for cell in range(2 * limit + 3):
        furthest[cell] = _NOWHERE
    furthest[middle] = -1
    for edits in range(limit + 1):
        first = max(-edits, goal - limit + edits, -len(left))
        below = furthest[middle + first - 1]
        for diagonal in range(first, min(edits, goal + limit - edits, len(right)) + 1):
            own, end = furthest[middle + diagonal], min(len(left), len(right) - diagonal)
            at = max(own + 1, below, furthest[middle + diagonal + 1] + 1)
            if swaps and 0 <= own < end - 1 and _is_swap(left, own, right, own + diagonal):
                at = max(at, own + 2)
            at = min(at, end)
            while at < end and left[at] == right[at + diagonal]:
                at += 1
            furthest[middle + diagonal], below = at, own
        if abs(goal) <= edits and furthest[middle + goal] == len(left):
            return edits
    return limit + 1


@helper
def _is_swap(left: Array, at: int, right: Array, other: int) -> bool:
    return bool(left[at] == right[other + 1] and left[at + 1] == right[other])


@helper
def _mismatches(left: Array, right: Array) -> int:
    count = 0
    for at in range(len(left)):
        count += left[at] != right[at]
    return count


@helper
def _overlap(left: Array, right: Array, limit: int) -> int:
    """Merge two ascending sets, for as long as the limit is in reach."""
    at = other = shared = 0
    while min(len(left) - at, len(right) - other) >= max(limit - shared, 1):
        ours, theirs = left[at], right[other]
        shared, at, other = (
            shared + (ours == theirs),
            at + (ours <= theirs),
            other + (theirs <= ours),
        )
    return shared


@helper
def value_of(metric: int, left: Array, right: Array, limit: int, furthest: Longs) -> int:
    if metric == OVERLAP:
        return _overlap(left, right, limit)
    if metric == HAMMING:
        return _mismatches(left, right)
    return _by_diagonals(left, right, limit, metric == OSA, furthest)


@kernel
def fill_values(
    metric: int,
    left: Array,
    right: Array,
    bounds: Longs,
    limits: Longs,
    furthest: Longs,
    values: Longs,
) -> None:
    """Give each pair its value, or -1 if it fails. `bounds` has its starts and lengths."""
    for pair in range(len(values)):
        values[pair] = -1
        if limits[pair] >= 0:
            ours = left[bounds[0, pair] : bounds[0, pair] + bounds[1, pair]]
            theirs = right[bounds[2, pair] : bounds[2, pair] + bounds[3, pair]]
            value = value_of(metric, ours, theirs, limits[pair], furthest)
            values[pair] = value if passes(metric, value, limits[pair]) else -1
