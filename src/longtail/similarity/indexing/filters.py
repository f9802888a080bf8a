"""The signature and histogram filters, which reject a pair by the symbols that each string has.

An edit removes at most one symbol and adds at most one. So strings within τ edits differ by at most
τ symbols each way, in whatever order they stand.
"""

from longtail.kernels.arrays import Array, Bytes
from longtail.kernels.bits import shift_right, signed
from longtail.kernels.jit import helper
from longtail.kernels.strings import MIXER

#: Symbols are counted in so many classes. That can hide a difference, but never add one.
CLASSES = 32
#: Longer strings fill their signatures, and so need a histogram too.
LONG = 24


@helper
def class_of(symbol: int) -> int:
    """Number classes up and then down again, so that common symbols share with rare ones."""
    return (symbol ^ -((symbol >> 5) & 1)) & (CLASSES - 1)


@helper
def signature_of(is_set: bool, symbols: Array, start: int, length: int) -> int:
    """Sum a string up in 64 bits. For each bit that another string lacks, it lacks a symbol.

    A class has one bit for its first symbol and one for its second. A set's token has one bit.
    """
    once = twice = 0
    if is_set:
        for at in range(start, start + length):
            once |= 1 << shift_right(symbols[at] * MIXER, 58)
        return once
    for at in range(start, start + length):
        bit = 1 << class_of(signed(symbols[at]))
        once, twice = once | bit, twice | (once & bit)
    return once | (twice << CLASSES)


@helper
def fill_histogram(symbols: Array, start: int, length: int, histograms: Bytes, first: int) -> None:
    """Count a string's symbols by class, up to 255, in `CLASSES` cells from `first`."""
    for at in range(first, first + CLASSES):
        histograms[at] = 0
    for at in range(start, start + length):
        cell = first + class_of(signed(symbols[at]))
        histograms[cell] += histograms[cell] < 255


@helper
def histogram_gap(ours: Bytes, theirs: Bytes, first: int) -> int:
    """A lower bound on the symbols that either string has and the other lacks."""
    gap = 0
    for cell in range(CLASSES):
        gap += max(ours[cell], theirs[first + cell]) - min(ours[cell], theirs[first + cell])
    return gap
