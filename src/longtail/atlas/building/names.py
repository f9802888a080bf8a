"""Indexing items by the words of their names, so that a rare item can borrow from its namesakes.

A word leads to other items only if it says something of them. So it must be rare in the whole log,
and not just among the few items that were stored, and it must not be part of an address or a code:
`www` and `com` would join any site to any other.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.atlas.building.backoff import NEIGHBOUR, POSTING, POSTINGS, WORD, BackoffIndex
from longtail.atlas.building.tokenizer import TokenizedItems, tokenize
from longtail.atlas.normalising import matching
from longtail.engine.base import Run
from longtail.kernels import arrow, ragged, strings
from longtail.kernels.arrays import NO_ID, Array, Flags, Ids, Longs, Ragged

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
    words, items = _distinct_words(tokens)
    is_plain = ~_are_addresses(names, words, items, tokens.words)[items]
    vectors = _idf_vectors(words[is_plain], items[is_plain], len(counts))
    is_common = arrow.flags(pc.is_in(tokens.words, common))
    postings = _posting_lists(vectors, is_common | tokens.where(r"\pN"), counts, is_typo)
    heads, no_boosts = Ragged.empty(NEIGHBOUR), np.empty(0)
    return BackoffIndex(heads, vectors, postings, meant, is_typo, is_target, no_boosts)


def _are_addresses(names: pa.Array, words: Ids, items: Ids, spellings: pa.Array) -> Flags:
    """The slow pattern reads only the names that have a dot, or a word that it looks for."""
    is_telling = pc.or_(pc.starts_with(spellings, "www"), pc.is_in(spellings, arrow.text(_TELLING)))
    found = arrow.flags(pc.match_substring(names, "."))
    found[items[arrow.flags(is_telling)[words]]] = True
    found[found] = arrow.flags(matching(names.filter(arrow.mask(found)), _ADDRESS))
    return found


def _distinct_words(tokens: TokenizedItems) -> tuple[Ids, Ids]:
    """The pairs of a word and an item that has it, in order."""
    by_word = ragged.transpose(tokens.of_items.leading(_MOST_WORDS), len(tokens.words))
    words = np.repeat(np.arange(by_word.rows, dtype=np.uint32), by_word.lengths)
    items = by_word.values
    # A word that a name repeats counts once, and the empty word of a name with none never does.
    first = np.ones(len(items), bool)
    first[1:] = (words[1:] != words[:-1]) | (items[1:] != items[:-1])
    first &= tokens.where(".")[words]
    return words[first], items[first]


def common_words(run: Run, names: pa.Array) -> pa.Array:
    """The common words among a log's distinct names, with those of items that are not stored.

    Names are drawn by their hashes, so that their order does not matter.
    """
    if len(names) > _SAMPLE:
        hashes = strings.hashes(arrow.as_bytes(names)) & 0xFFFF_FFFF
        names = names.filter(arrow.mask(hashes < (_SAMPLE << 32) // len(names)))
    tokens = tokenize(run, names)
    holders = np.bincount(_distinct_words(tokens)[0], minlength=len(tokens.words))
    return tokens.words.filter(
        arrow.mask(holders >= max(_COMMON_SHARE * len(names), _COMMON_NAMES))
    )


def _idf_vectors(words: Ids, items: Ids, count: int) -> Ragged:
    """Each item's WORDs, given the distinct pairs of word and item in order."""
    idf = np.log(count / np.bincount(words)[words])
    lengths = np.sqrt(np.bincount(items, idf**2))
    offsets, order = ragged.group_by(items, count)
    weighted = np.empty(len(words), WORD)
    weighted["word"], weighted["weight"] = words, idf / np.maximum(lengths[items], 1e-9)
    # NumPy gathers plain words far faster than records.
    return Ragged(offsets, weighted.view(np.int64)[order].view(WORD))


def _posting_lists(names: Ragged, is_idle: Flags, counts: Longs, is_typo: Array) -> Ragged:
    """Each word's most frequent items. A word that `is_idle` has none."""
    ordered = np.argsort(-counts, kind="stable")
    ordered = ordered[~is_typo[ordered]]
    words = ragged.take(Ragged(names.offsets, names.values["word"].copy()), ordered)
    codes = np.where(is_idle, NO_ID, np.arange(len(is_idle))).astype(np.uint32)
    places = ragged.transpose(ragged.recode(words, codes), len(codes))
    offsets, places_kept = places.leading(POSTINGS)
    items = ordered[places_kept]
    postings = np.empty(len(items), POSTING)
    postings["item"], postings["root_count"] = items, np.sqrt(counts[items])
    postings["start"], postings["length"] = names.offsets[items], names.lengths[items]
    return Ragged(offsets, postings)
