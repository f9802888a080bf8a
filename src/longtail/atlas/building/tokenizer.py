"""The words of all items, numbered, for spelling and for inferring related items."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.atlas.normalising import as_words, matching
from longtail.engine.base import Run
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, Longs, Ragged
from longtail.kernels.interner import intern
from longtail.kernels.jit import helper, kernel
from longtail.kernels.simd import find_byte
from longtail.kernels.strings import Spans
from longtail.tables.values import cells

_TEXTS_IN_A_TASK, _BLOCK = 1 << 16, 128
_A, _Z, _SPACE = b"az "


class TokenizedItems(NamedTuple):
    """The items' names as lists of numbered words."""

    #: Each item's words in order, as positions in `words`.
    of_items: Ragged
    words: pa.Array

    def where(self, pattern: str, *, if_plain: Flags | bool) -> Flags:
        """Which words match a regular expression, given the answer for those that `are_plain`."""
        plain = are_plain(self.words)
        found: Flags = plain & if_plain
        if not plain.all():
            found[~plain] = arrow.flags(matching(self.words.filter(arrow.mask(~plain)), pattern))
        return found


def have(rows: Ragged, chosen: Flags) -> Flags:
    """Which rows have a value that is `chosen`."""
    found = np.empty(rows.rows, np.bool_)
    _find_chosen(rows, chosen, found)
    return found


def tokenize(run: Run, texts: pa.Array) -> TokenizedItems:
    text = arrow.as_bytes(unless_plain(run, as_words, texts, are_plain(texts), texts))
    # A text has one word more than it has blanks.
    count = len(texts) + np.count_nonzero(text.values[text.offsets[0] : text.offsets[-1]] == _SPACE)
    offsets, words = np.zeros_like(text.offsets), Spans(text.values, *np.empty((2, count), "i8"))
    _split(text, offsets, words)
    codes, distinct = intern(words)
    return TokenizedItems(Ragged(offsets, codes), arrow.from_bytes(distinct, cells.TEXT))


def are_plain(texts: pa.Array) -> Flags:
    """Which texts are words of a to z, one blank apart. Most are, and need no closer look."""
    plain = np.empty(len(texts), np.bool_)
    _find_plain(arrow.as_bytes(texts), plain)
    return plain


def unless_plain(
    run: Run,
    function: Callable[[pa.Array], pa.Array],
    texts: pa.Array,
    plain: Flags,
    known: pa.Array,
) -> pa.Array:
    """Apply a function of each text, unless it is `plain`, and so has its `known` result."""
    if plain.all():
        return known
    others = arrow.mask(~plain)
    return pc.replace_with_mask(known, others, map_texts(run, function, texts.filter(others)))


def passing_texts(run: Run, test: Callable[[pa.Array], pa.Array], texts: pa.Array) -> Flags:
    """Which texts pass a test that no plain one does."""
    none = arrow.mask(np.zeros(len(texts), np.bool_))
    return arrow.flags(unless_plain(run, test, texts, are_plain(texts), none))


def map_texts(run: Run, function: Callable[[pa.Array], pa.Array], texts: pa.Array) -> pa.Array:
    """Apply a function of each text. The parts are copied, since a slice pickles as the whole."""
    starts = range(0, len(texts) + 1, _TEXTS_IN_A_TASK)
    parts = [pa.concat_arrays([texts[start : start + _TEXTS_IN_A_TASK]]) for start in starts]
    return pa.concat_arrays(run.map("Spelling", function, parts))


@kernel
def _split(texts: Ragged, offsets: Longs, words: Spans) -> None:
    """Fill in the bounds of the `words`, and each text's `offsets`."""
    count = 0
    for row in range(len(offsets) - 1):
        at, end = texts.offsets[row], texts.offsets[row + 1]
        while at <= end:
            stop = find_byte(texts.values, at, end, _SPACE, _SPACE)
            words.starts[count], words.ends[count] = at, stop
            at, count = stop + 1, count + 1
        offsets[row + 1] = count


@kernel
def _find_plain(texts: Ragged, plain: Flags) -> None:
    """Look at each text's ends, and then for odd bytes in blocks, which the compiler vectorises."""
    offsets, data = texts
    for row in range(len(plain)):
        start, end = offsets[row], offsets[row + 1]
        plain[row] = start < end and _is_letter(data[start]) & _is_letter(data[end - 1])
    row = 0
    for block in range(offsets[0] + 1, offsets[-1], _BLOCK):
        stop, any_odd = min(block + _BLOCK, offsets[-1]), False
        for at in range(block, stop):
            any_odd |= _is_odd(data[at - 1], data[at])
        for at in range(block, stop if any_odd else block):
            if _is_odd(data[at - 1], data[at]):
                while offsets[row + 1] <= at:
                    row += 1
                plain[row] = False


@helper
def _is_letter(byte: int) -> bool:
    return (byte >= _A) & (byte <= _Z)


@helper
def _is_odd(before: int, byte: int) -> bool:
    return not (_is_letter(byte) | ((byte == _SPACE) & (before != _SPACE)))


@kernel
def _find_chosen(rows: Ragged, chosen: Flags, found: Flags) -> None:
    for row in range(len(found)):
        is_found = False
        for value in rows.values[rows.offsets[row] : rows.offsets[row + 1]]:
            is_found |= chosen[value]
        found[row] = is_found
