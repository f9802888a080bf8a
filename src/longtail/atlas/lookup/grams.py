"""The names nearest to a text, by the cosine of their TF-IDF vectors of character n-grams.

A name's grams are the runs of three and of four characters in each word, with a blank at either
end, and the pairs of characters in a script without blanks. Each counts once. Grams are hashed into
buckets, and a bucket's posting list keeps only its best names. The lists of a text's rarest grams
give candidates, whose cosines are then worked out from the names themselves.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from longtail.atlas.lookup import names
from longtail.atlas.lookup.reader import AtlasReader
from longtail.kernels import arrow
from longtail.kernels.arrays import NO_IDS, Array, Ids, distinct, run_starts, spans

#: The length of a posting list, the postings read for one text, and the cosines worked out.
_LONGEST_LIST, _MOST_POSTINGS, _MOST_CANDIDATES = 256, 2048, 14
_FEWEST_BITS, _MOST_BITS = 16, 21
_ODD_MULTIPLIER = np.uint32(0x9E3779B1)
_DIGIT = re.compile(r"\d")


class GramIndex(NamedTuple):
    #: There are 2 ** bits buckets.
    bits: int
    #: Each bucket's squared IDF, and where its list starts in `postings`.
    weights: Array
    offsets: Array
    postings: Ids
    #: The length of each name's vector.
    norms: Array


def gram_index(reader: AtlasReader) -> GramIndex:
    """Count the names in each bucket, and then go over them again to fill the lists."""
    texts = reader.cached(names.names).texts.array
    size = len(arrow.as_bytes(texts).values)
    bits = min(max(size.bit_length() + 3, _FEWEST_BITS), _MOST_BITS)
    frequencies = np.zeros(1 << bits, np.int32)
    for buckets, _, starts, lengths in _postings(reader, bits):
        frequencies[buckets[starts]] += lengths
    weights = np.log((len(texts) + 1) / (frequencies + np.float32(0.5)), dtype=np.float32) ** 2
    offsets = np.zeros(len(frequencies) + 1, np.int32)
    np.cumsum(np.minimum(frequencies, _LONGEST_LIST), dtype=np.int32, out=offsets[1:])
    postings, squares = np.empty(offsets[-1], np.uint32), np.zeros(len(texts), np.float32)
    filled = offsets[:-1].copy()
    for buckets, owners, starts, lengths in _postings(reader, bits):
        np.add.at(squares, owners, weights[buckets])
        used = buckets[starts]
        kept = np.minimum(lengths, offsets[used + 1] - filled[used])
        postings[spans(filled[used], kept)] = owners[spans(starts, kept)]
        filled[used] += kept
    return GramIndex(bits, weights, offsets, postings, np.sqrt(squares))


def nearest(reader: AtlasReader, text: str) -> list[tuple[float, int, str]]:
    """The cosine, number and text of the names that are nearest to some words, nearest first.

    A word of the text counts by the square of the share of it that a name has, since a few common
    letters are mostly chance: `poster` is no sign of `osterreich`.
    """
    index, padded = reader.cached(gram_index), f" {text} "
    buckets, starts, sizes = _grams(names.code_points(padded), index.bits)
    if not len(candidates := _candidates(index, distinct(buckets))):
        return []
    words = _by_word(padded, starts, sizes, index.weights[buckets])
    norm, text_of = sum(total for total, _ in words) ** 0.5, reader.cached(names.names).texts.at
    found = []
    for number, length in zip(candidates.tolist(), index.norms[candidates].tolist(), strict=True):
        name, product = f" {text_of(number)[: names.LONGEST]} ", 0.0
        for total, grams in words:
            shared = 0.0
            for gram, weight in grams:
                if gram in name:
                    shared += weight
            product += shared * shared / total
        found.append((min(product / (norm * length), 1.0), number, name[1:-1]))
    return sorted(found, key=lambda each: (-each[0], each[1]))


def _by_word(
    padded: str, starts: Array, sizes: Array, weights: Array
) -> list[tuple[float, list[tuple[str, float]]]]:
    """For each word: its weight, and for each of its grams what a name must hold, and its weight.

    A gram with a digit is held only with its whole word: `1970s` is not `1980s`. In a script
    without blanks, each gram is a word.
    """
    words: dict[int, list[tuple[str, float]]] = {}
    seen = set[str]()
    for start, size, weight in zip(starts.tolist(), sizes.tolist(), weights.tolist(), strict=True):
        if (gram := padded[start : start + size]) not in seen:
            seen.add(gram)
            first = padded.rfind(" ", 0, start + 1)
            if _DIGIT.search(gram):
                gram = padded[first : padded.find(" ", start + 1) + 1]
            words.setdefault(start if size == 2 else first, []).append((gram, weight))
    return [(sum(weight for _, weight in grams), grams) for grams in words.values()]


def _candidates(index: GramIndex, buckets: Array) -> Array:
    """The names with the highest cosines, as far as the lists of the rarest buckets show them."""
    buckets = buckets[(-index.weights[buckets]).argsort(kind="stable")]
    starts = index.offsets[buckets]
    lengths = index.offsets[buckets + 1] - starts
    read = lengths.cumsum().searchsorted(_MOST_POSTINGS, "right")
    starts, lengths = starts[:read], lengths[:read]
    owners = index.postings[spans(starts, lengths)].astype(np.int64)
    if not len(owners):
        return NO_IDS
    # Each posting as its name and its bucket in one number, so that a plain sort groups them.
    packed = (owners << 32) | buckets[:read].repeat(lengths)
    packed.sort()
    owners = packed >> 32
    firsts = run_starts(owners)
    found: Array = owners[firsts]
    if len(found) <= _MOST_CANDIDATES:
        return found
    products = np.add.reduceat(index.weights[packed & 0xFFFF_FFFF], firsts)
    best = (-products / index.norms[found]).argpartition(_MOST_CANDIDATES)[:_MOST_CANDIDATES]
    return found.take(best)


def _postings(reader: AtlasReader, bits: int) -> Iterator[tuple[Array, Array, Array, Array]]:
    """For some names at a time: sorted pairs of a bucket and a name, and the buckets' runs."""
    for characters, owners in names.as_characters(reader):
        buckets, places, _ = _grams(characters, bits)
        pairs = distinct((buckets.astype(np.int64) << 32) | owners[places])
        starts = run_starts(pairs >> 32)
        yield pairs >> 32, pairs & 0xFFFF_FFFF, starts, np.diff(starts, append=len(pairs))


def _grams(characters: Array, bits: int) -> tuple[Array, Array, Array]:
    """The bucket, start and size of each gram of some words that are between blanks."""
    is_unspaced = names.unspaced(characters)
    is_inner = (characters != names.BLANK) & ~is_unspaced
    twos = (characters[:-1] * _ODD_MULTIPLIER + characters[1:]) * _ODD_MULTIPLIER
    threes = (twos[:-1] + characters[2:]) * _ODD_MULTIPLIER
    fours = (threes[:-1] + characters[3:]) * _ODD_MULTIPLIER
    starts = [
        (is_unspaced[:-1] & is_unspaced[1:]).nonzero()[0],
        is_inner[1:-1].nonzero()[0],
        (is_inner[1:-2] & is_inner[2:-1]).nonzero()[0],
    ]
    hashes = np.concatenate([twos[starts[0]], threes[starts[1]], fours[starts[2]]])
    sizes = np.arange(2, 5).repeat([len(each) for each in starts])
    return hashes >> np.uint32(32 - bits), np.concatenate(starts), sizes
