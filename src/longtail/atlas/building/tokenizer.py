"""The words of all items, numbered, for spelling and for inferring related items."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.atlas.normalising import as_words, matching
from longtail.engine.base import Run
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, Ragged
from longtail.kernels.encoding import encode
from longtail.kernels.jit import kernel
from longtail.tables.values import cells

_TEXTS_IN_A_TASK = 1 << 16


class TokenizedItems(NamedTuple):
    """The items' names as lists of numbered words."""

    #: Each item's words in order, as positions in `words`.
    of_items: Ragged
    words: pa.Array

    def where(self, pattern: str) -> Flags:
        """Which words match a regular expression."""
        return arrow.flags(matching(self.words, pattern))


def have(rows: Ragged, chosen: Flags) -> Flags:
    """Which rows have a value that is `chosen`."""
    found = np.empty(rows.rows, np.bool_)
    _find_chosen(rows, chosen, found)
    return found


def tokenize(run: Run, texts: pa.Array) -> TokenizedItems:
    offsets, words = cells.unpack(map_texts(run, _split, texts))
    codes, distinct = encode(words)
    return TokenizedItems(Ragged(offsets.astype(np.int64), codes), distinct)


def map_texts(run: Run, function: Callable[[pa.Array], pa.Array], texts: pa.Array) -> pa.Array:
    """Apply a function of each text. The parts are copied, since a slice pickles as the whole."""
    starts = range(0, len(texts) + 1, _TEXTS_IN_A_TASK)
    parts = [pa.concat_arrays([texts[start : start + _TEXTS_IN_A_TASK]]) for start in starts]
    return pa.concat_arrays(run.map("Spelling", function, parts))


def _split(texts: pa.Array) -> pa.Array:
    return pc.split_pattern(as_words(texts), " ").cast(pa.large_list(cells.TEXT))


@kernel
def _find_chosen(rows: Ragged, chosen: Flags, found: Flags) -> None:
    for row in range(len(found)):
        is_found = False
        for value in rows.values[rows.offsets[row] : rows.offsets[row + 1]]:
            is_found |= chosen[value]
        found[row] = is_found
