"""The strings that can be one edit apart.

A *band* has the *long* strings of one length and the *short* ones, which have a symbol fewer. Its
pairs are those with a long string, so each pair is in one band. Its *members* are numbered from 0,
kind by kind. Positions are those of a long string: after the edit, a short one's are one less.
"""

from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Longs
from longtail.kernels.jit import helper
from longtail.similarity.strings.partitions import Strings

#: The kinds of members. The lowest bit is the side. A self join has only the first and the last.
LONG_LEFT, LONG_RIGHT, SHORT_LEFT, SHORT_RIGHT = range(KINDS := 4)
#: The members of one kind, from `lowest` up to `beyond`: strings of one `length` that lie end to
#: end, from position `first` and from symbol `start`.
KIND = np.dtype([(field, "i8") for field in ("length", "first", "start", "lowest", "beyond")])


class Sides(NamedTuple):
    """The left and the right strings, with their symbols as bytes, and what an edit can be."""

    strings: tuple[Strings, Strings]
    #: The bytes of a symbol.
    width: int
    #: The bytes of a blocking key: 4, or none.
    group_width: int
    is_self: bool
    has_substitutions: bool
    has_swaps: bool


def make_bands(left: Array, right: Array | None, *, has_indels: bool) -> Array:
    """Make bands × kinds of two sides' length partitions, but for the bands that have no pair."""
    sides = [
        {length: (first, start, stop - first) for length, first, stop, _, start, _ in side.tolist()}
        for side in (left, left if right is None else right)
    ]
    is_used = (True, right is not None, has_indels and right is not None, has_indels)
    bands = []
    for length in sorted(sides[0] | sides[1]):
        kinds, sizes = [], list[int]()
        for kind in range(KINDS):
            own = length - (kind >= SHORT_LEFT)
            first, start, size = sides[kind & 1].get(own, (0, 0, 0))
            sizes.append(size * is_used[kind])
            kinds.append((own, first, start, sum(sizes[:-1]), sum(sizes)))
        partners = sizes[LONG_LEFT] - 1 if right is None else sizes[LONG_RIGHT]
        with_long_left = sizes[LONG_LEFT] * (partners + sizes[SHORT_RIGHT])
        if with_long_left or sizes[LONG_RIGHT] * sizes[SHORT_LEFT]:
            bands.append(kinds)
    return np.array(bands, KIND).reshape(-1, KINDS)


def sizes_of(bands: Array) -> Longs:
    """The number of members of each band."""
    return np.asarray(bands["beyond"][:, -1])


@helper
def window_end(sides: Sides, length: int, high: int) -> int:
    """The first position that no edit before `high` can change. A swap reaches one further."""
    return min(high + sides.has_swaps, length)
