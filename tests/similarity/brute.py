"""Every pair, compared by RapidFuzz, or as Python's sets, counters and fractions."""

import functools
import math
import random
import re
from collections import Counter
from fractions import Fraction

from rapidfuzz.distance import OSA, Hamming, Indel, JaroWinkler, Levenshtein

EDITS = {"levenshtein": Levenshtein, "osa": OSA, "hamming": Hamming, "indel": Indel}
QUANTITIES = ("number", "time")


def tokens(text, q):
    if q in (None, "words"):
        return text.split()
    return [text[at : at + q] for at in range(max(len(text) - q + 1, 1))] if text else []


def tfidf(corpus, q):
    """A function that gives the cosine of two texts, with weights from a corpus."""
    counts = lambda text: Counter(tokens(re.sub(r"\s\s+", " ", text), q or 3))  # noqa: E731
    rows = [counts(text) for text in corpus if text is not None]
    holders = Counter(token for row in rows for token in row)

    @functools.cache
    def vector(text):
        weighted = {
            token: count * (math.log((len(rows) + 1) / (holders[token] + 1)) + 1)
            for token, count in counts(text).items()
        }
        return {token: each / math.hypot(*weighted.values()) for token, each in weighted.items()}

    def cosine(left, right):
        ours, theirs = vector(left), vector(right)
        return math.fsum(ours[token] * theirs[token] for token in ours.keys() & theirs.keys())

    return cosine


def scorer(corpus, metric="levenshtein", max_distance=None, min_similarity=None, q=None):
    """A function that gives a pair's distance or similarity, or None if it is no match."""
    if metric != "tfidf":
        return lambda left, right: score(left, right, metric, max_distance, min_similarity, q)
    cosine = tfidf(corpus, q)

    def rounded(left, right):
        if left is None or right is None or cosine(left, right) < (min_similarity or 0) - 1e-14:
            return None
        return Close(round(cosine(left, right), 12))

    return rounded


class Close(float):
    """A float that equals any within the error of a sum."""

    def __eq__(self, other):
        return other is not None and abs(self - other) < 1e-12

    __hash__ = None


def score(left, right, metric="levenshtein", max_distance=None, min_similarity=None, q=None):
    """A pair's distance or similarity, or None if it is no match."""
    if left is None or right is None or (metric == "hamming" and len(left) != len(right)):
        return None
    if metric == "number":
        distance = abs(Fraction(str(left)) - Fraction(str(right)))
        is_near = max_distance is None or distance <= Fraction(str(max_distance))
        return float(distance) if is_near else None
    if metric == "time":
        is_near = max_distance is None or abs(left - right) <= max_distance
        return abs(left - right).total_seconds() if is_near else None
    if metric in EDITS:
        distance = EDITS[metric].distance(left, right)
        if max_distance is not None:
            return distance if distance <= max_distance else None
        if min_similarity is None and metric != "indel":
            return distance
        whole = max(len(left + right) if metric == "indel" else len(left), len(right), 1)
        similarity = (whole - distance) / whole
    elif metric == "jaro-winkler":
        similarity = JaroWinkler.similarity(left, right)
    else:
        ours, theirs = set(tokens(left, q)), set(tokens(right, q))
        whole = len(ours | theirs) if metric == "jaccard" else math.sqrt(len(ours) * len(theirs))
        similarity = len(ours & theirs) / (whole or 1)
    return similarity if similarity >= (min_similarity or 0) else None


def pairs(left, right=None, corpus=None, **options):
    measure = scorer([*left, *(right or [])] if corpus is None else corpus, **options)
    return [
        (ours, theirs, found)
        for ours, one in enumerate(left)
        for theirs, other in enumerate(left if right is None else right)
        if (right is not None or ours < theirs) and (found := measure(one, other)) is not None
    ]


def is_distance(metric="levenshtein", max_distance=None, min_similarity=None, q=None):
    by_default = metric in ("levenshtein", "osa", "hamming", *QUANTITIES)
    return max_distance is not None or (min_similarity is None and by_default)


def nearest(left, right, keep, corpus=None, **options):
    """The pairs by left row, and then the nearest first. At most `keep` are of one left row."""
    sign, kept = 1 if is_distance(**options) else -1, Counter()
    found = pairs(left, right, corpus, **options)
    found.sort(key=lambda pair: (pair[0], sign * pair[2]))
    return [pair for pair in found if not kept.update([pair[0]]) and kept[pair[0]] <= keep]


def variants(seed, count, length, edits, alphabet="abcd é😀"):
    """Strings that are a few random edits from a few others."""
    rng = random.Random(seed)
    roots = [
        rng.choices(alphabet, k=rng.randint(length * 3 // 4, length))
        for _ in range(count // 15 + 1)
    ]
    found = []
    for _ in range(count):
        text = list(rng.choice(roots))
        for _ in range(rng.randint(0, edits)):
            at, new = rng.randint(0, len(text)), rng.choice(alphabet)
            old = text[at : at + 2]
            text[at : at + 2] = rng.choice([old[1:], [new, *old], [new, *old[1:]], old[::-1]])
        found.append("".join(text))
    return found
