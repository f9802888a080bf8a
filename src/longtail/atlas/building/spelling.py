"""Which items are other spellings of which: folds, and typos found by the similarity join.

Of real items one edit apart, about half are different things, and shared context does not tell
them apart. So the rules for a typo are strict, and it is only an alias unless merging is asked for.
Only items that the atlas may store take part, so no spelling of a single user is ever listed.
"""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.atlas.building.contexts import ContextTest
from longtail.atlas.building.tokenizer import (
    TokenizedItems,
    are_plain,
    have,
    passing_texts,
    unless_plain,
)
from longtail.atlas.normalising import is_code, respaced, squashed
from longtail.engine.base import Run
from longtail.kernels import arrow, ragged
from longtail.kernels.arrays import Flags, Ids, Longs, Ragged
from longtail.kernels.encoding import encode, encode_together
from longtail.similarity.options import make_metric
from longtail.similarity.records.cells import MatchColumns
from longtail.similarity.records.matching import RecordMatcher
from longtail.similarity.strings.partitions import LONGEST

#: What was meant is at least this many times as frequent as its typo.
TIMES = 5
#: In scripts where a character is a syllable or a word, one edit is no slip.
_LONG = 6
LONG_WORD = rf"^[\p{{Latin}}\p{{Cyrillic}}\p{{Greek}}]{{{_LONG},}}$"
_LOW_HALF = 0xFFFF_FFFF


class Spellings(NamedTuple):
    """For each item, the id of another or its own."""

    #: The commonest of the items that differ only in marks and accents, and are merged.
    folded: Longs
    #: What that one is a typo of, at the end of any chain.
    meant: Longs


def find_spellings(
    run: Run,
    keys: pa.Array,
    counts: Longs,
    tokens: TokenizedItems,
    vetoes: pa.Array,
    contexts: ContextTest,
    *,
    is_text: Flags,
) -> Spellings:
    """Fold the catalog's `keys`, then give each typo the most frequent item that it may mean.

    Only a key that `is_text` takes part, since codes may stand beside typed text as its targets.
    """
    own, unvetoed = np.arange(len(keys)), ~arrow.flags(pc.is_in(keys, vetoes))
    if len(vetoes) and unvetoed.all():
        logging.getLogger("longtail").warning(
            f"--veto names no item of the atlas. Its first spelling reads {vetoes[0].as_py()!r}."
        )
    unvetoed &= is_text
    folded = _find_folds(run, keys, tokens, counts, unvetoed, contexts)
    totals = np.bincount(folded, counts, len(keys)).astype(np.int64)[folded]
    test, best = _TypoTest(tokens, counts), _priorities(totals, own)
    for typos, meant in _likely_typos(run, keys, totals, test.have(test.is_long), unvetoed[folded]):
        typos, meant = test.passing(typos, meant)
        np.maximum.at(best, folded[typos], _priorities(totals, folded[meant]))
    meant = _id_of_priority(best)
    # Follow chains of typos to their ends. Each step leads to a higher count, so none is a ring.
    while (meant != meant[meant]).any():
        meant = meant[meant]
    # One typo is no cure for another.
    meant = np.where(test.have(test.is_misspelt)[meant], own, meant)
    return Spellings(folded, meant[folded])


def _find_folds(
    run: Run,
    keys: pa.Array,
    tokens: TokenizedItems,
    counts: Longs,
    unvetoed: Flags,
    contexts: ContextTest,
) -> Longs:
    """For each item, the one that it is merged into, or itself.

    The same words with other marks between them are one item. Joining words or dropping accents
    can make another word, so those spellings must also keep the same company.
    """
    own = np.arange(len(keys))
    groups, _ = encode(_squash(run, keys, tokens))
    rivalled = np.flatnonzero(np.bincount(groups)[groups] > 1)
    if not len(rivalled):
        return own
    words = respaced(keys.take(arrow.column(rivalled)))
    same_words, _ = encode_together([arrow.column(groups[rivalled]), words])
    folded = np.where(unvetoed, _commonest(rivalled, same_words, counts), own)
    totals = np.bincount(folded, counts, len(keys)).astype(np.int64)
    unsettled = rivalled[folded[rivalled] == rivalled]
    # Those that stay apart from the commonest may yet belong together: résumé and resumé.
    while len(unsettled):
        rivals = np.where(unvetoed, _commonest(unsettled, groups[unsettled], totals), own)
        is_shared = contexts.is_shared(folded, rivals)
        folded = np.where(is_shared, rivals, own)[folded]
        unsettled = np.flatnonzero((rivals != own) & ~is_shared)
    return folded


def _squash(run: Run, keys: pa.Array, tokens: TokenizedItems) -> pa.Array:
    """The `squashed` keys. A plain one of five letters or more is just its words end to end."""
    offsets, words = tokens.of_items
    spelled = arrow.as_bytes(tokens.words.take(arrow.column(words)))
    joined = Ragged(spelled.offsets[offsets], spelled.values)
    is_simple = are_plain(keys) & (joined.lengths >= 5)
    return unless_plain(run, squashed, keys, is_simple, arrow.from_bytes(joined, keys.type))


def _commonest(ids: Longs, groups: Ids, counts: Longs) -> Longs:
    """For each item among `ids`, the commonest of its group. For any other, itself."""
    leaders, found = np.zeros(groups.max() + 1, np.int64), np.arange(len(counts))
    np.maximum.at(leaders, groups, _priorities(counts, ids))
    found[ids] = _id_of_priority(leaders[groups])
    return found


def _priorities(counts: Longs, ids: Longs) -> Longs:
    """Numbers of which the highest is that of the most frequent item, and then of the first."""
    return np.minimum(counts[ids], 2**31 - 1) << 32 | (_LOW_HALF - ids)


def _id_of_priority(priorities: Longs) -> Longs:
    return _LOW_HALF - (priorities & _LOW_HALF)


def _likely_typos(
    run: Run, keys: pa.Array, counts: Longs, eligible: Flags, unvetoed: Flags
) -> Iterator[tuple[Longs, Longs]]:
    """Yield pairs of an `unvetoed` item and a far more frequent one. Neither is a code or huge."""
    eligible = eligible & ~passing_texts(run, is_code, keys)
    eligible &= arrow.as_bytes(keys).lengths <= LONGEST
    rare = np.flatnonzero(eligible & unvetoed & (counts * TIMES <= counts.max(initial=0)))
    common = np.flatnonzero(eligible & (counts >= TIMES * counts[rare].min(initial=2**40)))
    for typos, meant in one_edit_apart(run, keys, rare, common):
        likely = counts[typos] * TIMES <= counts[meant]
        yield typos[likely], meant[likely]


def one_edit_apart(
    run: Run, texts: pa.Array, left: Longs, right: Longs
) -> Iterator[tuple[Longs, Longs]]:
    """Yield the pairs, of places in `texts` from each side, that also share their first letter."""
    if len(left) and len(right):
        taken = (texts.take(arrow.column(rows)) for rows in (left, right))
        sides = [MatchColumns([each], [pc.utf8_slice_codeunits(each, 0, 1)]) for each in taken]
        one_edit, wanted = make_metric("osa", max_distance=1), [side.complete for side in sides]
        for found in RecordMatcher.of(run, [one_edit], sides, wanted):
            yield left[found.left], right[found.right]


class _TypoTest:
    """The changed word is long, has no digit, keeps its first letter, and is itself rare.

    It also differs before its last letter, which often makes another word or another language's:
    window and windows, german and germany, vaccino and vaccine.
    """

    def __init__(self, tokens: TokenizedItems, counts: Longs) -> None:
        self._of_items, self._words = tokens
        self._lengths = self._of_items.lengths
        weights = np.repeat(counts, self._lengths)
        self._uses = np.bincount(self._of_items.values, weights, len(self._words))
        self.is_long = tokens.where(
            LONG_WORD, if_plain=arrow.as_bytes(self._words).lengths >= _LONG
        )
        #: The words that `passing` has found to be typos.
        self.is_misspelt = np.zeros(len(self._words), bool)

    def have(self, chosen: Flags) -> Flags:
        """Which items have one of the chosen words."""
        return have(self._of_items, chosen)

    def passing(self, typos: Longs, meant: Longs) -> tuple[Longs, Longs]:
        """Keep the pairs of items that differ in exactly one word, which passes the test."""
        alike = self._lengths[typos] == self._lengths[meant]
        typos, meant = typos[alike], meant[alike]
        ours, theirs = (ragged.take(self._of_items, items).values for items in (typos, meant))
        differs = ours != theirs
        pairs = np.repeat(np.arange(len(typos)), self._lengths[typos])[differs]
        wrong, right = ours[differs], theirs[differs]
        passes = np.bincount(pairs, minlength=len(typos))[pairs] == 1
        passes &= self.is_long[wrong] & self.is_long[right]
        passes &= self._uses[wrong] * TIMES <= self._uses[right]
        passes[passes] = _differ_inside(
            *(self._words.take(arrow.column(some[passes])) for some in (wrong, right))
        )
        self.is_misspelt[wrong[passes]] = True
        return typos[pairs[passes]], meant[pairs[passes]]


def _differ_inside(ours: pa.Array, theirs: pa.Array) -> Flags:
    """Which pairs of words, one edit apart, have the edit at neither end."""
    initials = [pc.utf8_slice_codeunits(words, 0, 1) for words in (ours, theirs)]
    our_stems, their_stems = (pc.utf8_slice_codeunits(words, 0, -1) for words in (ours, theirs))
    inside = arrow.flags(pc.equal(*initials))
    for pair in ((our_stems, their_stems), (our_stems, theirs), (ours, their_stems)):
        inside &= arrow.flags(pc.not_equal(*pair))
    return inside
