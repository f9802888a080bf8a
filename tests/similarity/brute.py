"""Every pair, compared by RapidFuzz or as Python sets."""

import math
import random

from rapidfuzz.distance import OSA, Hamming, Levenshtein

EDITS = {"levenshtein": Levenshtein, "osa": OSA, "hamming": Hamming}


def tokens(text, q):
    if q is None:
        return set(text.split())
    return {text[at : at + q] for at in range(max(len(text) - q + 1, 1))} - {""}


def score(left, right, metric="levenshtein", max_distance=None, min_similarity=None, q=None):
    """A pair's distance or similarity, or None if it is no match."""
    if left is None or right is None or (metric == "hamming" and len(left) != len(right)):
        return None
    if metric in EDITS:
        distance, longer = EDITS[metric].distance(left, right), max(len(left), len(right), 1)
        if max_distance is not None:
            return distance if distance <= max_distance else None
        similarity = (longer - distance) / longer
    else:
        ours, theirs = tokens(left, q), tokens(right, q)
        whole = len(ours | theirs) if metric == "jaccard" else math.sqrt(len(ours) * len(theirs))
        similarity = len(ours & theirs) / (whole or 1)
    return similarity if similarity >= min_similarity else None


def pairs(left, right=None, **options):
    return [
        (ours, theirs, found)
        for ours, one in enumerate(left)
        for theirs, other in enumerate(left if right is None else right)
        if (right is not None or ours < theirs)
        and (found := score(one, other, **options)) is not None
    ]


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
