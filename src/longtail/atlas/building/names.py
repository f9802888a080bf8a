"""Indexing items by the words of their names, so that a rare item can borrow from its namesakes.

A word leads to other items only if it says something of them. So it must be rare in the whole log,
and not just among the few items that were stored, and it must not be part of an address or a code:
`www` and `com` would join any site to any other.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.atlas.building.backoff import (
    NEIGHBOUR,
    POSTING,
    POSTINGS,
    WORD,
    BackoffIndex,
    other_words,
)
from longtail.atlas.building.tokenizer import TokenizedItems, have, tokenize
from longtail.atlas.normalising import matching
from longtail.baskets.sorting import by_falling
from longtail.engine.base import Run
from longtail.kernels import arrow, ragged, strings
from longtail.kernels.arrays import Array, Flags, Ids, Longs, Ragged, offsets_of
from longtail.kernels.jit import kernel

#: The words of a name beyond this many are not compared.
_MOST_WORDS = 32
#: A word is common if it is in this share of the log's distinct names, and in at least so many.
_COMMON_SHARE, _COMMON_NAMES = 0.02, 20
#: About how many of the log's names are read for that.
_SAMPLE = 1 << 13
#: A web address, also as people type one into a search box: `www example com`.
_ADDRESS = r"(?i)\bwww|\bhttps?\b|[\pL\pN]\.\pL\pL|\S ?[ ,.](com|org|edu|gov|co uk)\W*$"
_TELLING = ("http", "https", "com", "org", "edu", "gov", "uk")


class Names(NamedTuple):
    """What the index is made of."""

    #: Each item's name, and the words of those.
    texts: pa.Array
    tokens: TokenizedItems
    #: The `common_words` of the log.
    common: pa.Array
    counts: Longs
    #: As in the index.
    meant: Ids
    is_target: Flags


def index_names(given: Names) -> BackoffIndex:
    """Return an index that has no heads and no boosts yet."""
    names, tokens, common, counts, meant, is_target = given
    is_typo = meant != np.arange(len(meant))
    words = _distinct_words(tokens)
    if (is_address := _are_addresses(names, words, tokens.words)).any():
        words = ragged.take(words, np.arange(words.rows), words.lengths * ~is_address)
    holders = np.bincount(words.values, minlength=len(tokens.words))
    vectors = Ragged(words.offsets, np.empty(len(words.values), WORD))
    _weigh(words, np.log(max(len(counts), 1) / np.maximum(holders, 1)), vectors.values)
    is_idle = arrow.flags(pc.is_in(tokens.words, common)) | tokens.where(r"\pN", if_plain=False)
    postings = _posting_lists(vectors, holders * ~is_idle, counts, is_typo)
    heads, no_boosts = Ragged.empty(NEIGHBOUR), np.empty(0)
    return BackoffIndex(heads, vectors, postings, meant, is_typo, is_target, no_boosts)


def _are_addresses(names: pa.Array, words: Ragged, spellings: pa.Array) -> Flags:
    """The slow pattern reads only the names that have a dot, or a word that it looks for."""
    is_telling = pc.or_(pc.starts_with(spellings, "www"), pc.is_in(spellings, arrow.text(_TELLING)))
    found = have(arrow.as_bytes(names), np.arange(256) == ord("."))
    found |= have(words, arrow.flags(is_telling))
    if found.any():
        found[found] = arrow.flags(matching(names.filter(arrow.mask(found)), _ADDRESS))
    return found


def _distinct_words(tokens: TokenizedItems) -> Ragged:
    """Each item's words in ascending order."""
    offsets, words = map(np.zeros_like, tokens.of_items)
    # The empty word of a name with none never counts.
    _sort_words(tokens.of_items, arrow.as_bytes(tokens.words).lengths > 0, offsets, words)
    return Ragged(offsets, words[: offsets[-1]])


def common_words(run: Run, names: pa.Array) -> pa.Array:
    """The common words among a log's distinct names, with those of items that are not stored.

    Names are drawn by their hashes, so that their order does not matter.
    """
    if len(names) > _SAMPLE:
        hashes = strings.hashes(arrow.as_bytes(names)) & 0xFFFF_FFFF
        names = names.filter(arrow.mask(hashes < (_SAMPLE << 32) // len(names)))
    tokens = tokenize(run, names)
    holders = np.bincount(_distinct_words(tokens).values, minlength=len(tokens.words))
    return tokens.words.filter(
        arrow.mask(holders >= max(_COMMON_SHARE * len(names), _COMMON_NAMES))
    )


def _posting_lists(names: Ragged, holders: Longs, counts: Longs, is_typo: Flags) -> Ragged:
    """Each word's most frequent items other than typos, given how many items may be listed."""
    of_typos = ragged.take(
        Ragged(names.offsets, names.values["word"].copy()), np.flatnonzero(is_typo)
    )
    lengths = holders - np.bincount(of_typos.values, minlength=len(holders))
    offsets = offsets_of(lengths.clip(0, POSTINGS))
    postings, ordered = Ragged(offsets, np.empty(offsets[-1], POSTING)), by_falling(counts)
    _post(names, ordered[~is_typo[ordered]], counts, offsets[:-1].copy(), postings)
    return postings


@kernel
def _sort_words(names: Ragged, is_word: Flags, offsets: Longs, words: Ids) -> None:
    """Fill in each name's distinct words, by insertion."""
    for item in range(len(offsets) - 1):
        first = used = offsets[item]
        for word in names.values[names.offsets[item] : names.offsets[item + 1]][:_MOST_WORDS]:
            at = used
            while at > first and words[at - 1] > word:
                at -= 1
            if is_word[word] and not (at > first and words[at - 1] == word):
                for later in range(used, at, -1):
                    words[later] = words[later - 1]
                words[at] = word
                used += 1
        offsets[item + 1] = used


@kernel
def _weigh(names: Ragged, idf: Array, weighted: Array) -> None:
    """Fill in a WORD for each of the names' words."""
    offsets, words = names
    for item in range(len(offsets) - 1):
        squares = 0.0
        for word in words[offsets[item] : offsets[item + 1]]:
            squares += idf[word] * idf[word]
        length = max(np.sqrt(squares), 1e-9)
        for at in range(offsets[item], offsets[item + 1]):
            weighted[at].word, weighted[at].weight = words[at], idf[words[at]] / length


@kernel
def _post(names: Ragged, items: Longs, counts: Longs, cursors: Longs, postings: Ragged) -> None:
    """Add the `items` in turn to their words' lists, at the `cursors`, while those have room."""
    for item in items:
        name = names.values[names.offsets[item] : names.offsets[item + 1]]
        for each in name:
            if cursors[each.word] < postings.offsets[each.word + 1]:
                posting = postings.values[cursors[each.word]]
                cursors[each.word] += 1
                posting.item, posting.root_count = item, np.sqrt(counts[item])
                posting.weight, posting.others = each.weight, other_words(name, each.word)
