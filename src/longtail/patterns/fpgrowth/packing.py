"""Packing the selected bits of a word together at its low end, which Arm has no instruction for.

The moves depend only on the selection, so they are worked out once for many words.
"""

from longtail.kernels.bits import shift_right
from longtail.kernels.jit import helper


@helper
def moves_for(selected: int) -> tuple[int, int, int, int, int, int]:
    """Which of the selected bits move down by 1, 2, 4, ... places, as they are packed together.

    A bit moves by the number of gaps below it, one binary digit of that number at a time (Warren,
    "Hacker's Delight", 7-4).
    """
    by_1, selected, gaps = _move(selected, ~selected << 1, 1)
    by_2, selected, gaps = _move(selected, gaps, 2)
    by_4, selected, gaps = _move(selected, gaps, 4)
    by_8, selected, gaps = _move(selected, gaps, 8)
    by_16, selected, gaps = _move(selected, gaps, 16)
    return by_1, by_2, by_4, by_8, by_16, _move(selected, gaps, 32)[0]


@helper
def _move(selected: int, gaps: int, places: int) -> tuple[int, int, int]:
    """The bits that have an odd number of gaps below; all bits once those move; every other gap."""
    odd = gaps
    for step in range(6):
        odd ^= odd << (1 << step)
    moving = odd & selected
    return moving, (selected ^ moving) | shift_right(moving, places), gaps & ~odd


@helper
def pack(bits: int, moves: tuple[int, ...]) -> int:
    """Pack a word that has none but selected bits."""
    for step in range(6):
        moving = bits & moves[step]
        bits = (bits ^ moving) | shift_right(moving, 1 << step)
    return bits
