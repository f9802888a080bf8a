"""Suggestions for a whole basket, from its items' lists and patterns.

The lists say what goes with each item alone. A pattern that holds several of the basket's items
says what goes with those together: it is a rule, whose confidence is added to the lists' scores.
"""

from typing import NamedTuple

import numpy as np

from longtail.atlas.lookup.listed import TOGETHER, UNKNOWN, Filter, Listed
from longtail.atlas.lookup.reader import AtlasReader
from longtail.kernels.arrays import Array, among, distinct

#: A rule's confidence is taken as if this many more baskets had gone against it.
_DOUBT = 5
#: A rule weighs this times the square of the lists' mean best score. Where baskets are large,
#: scores are low, and the top patterns are only bestsellers that happen to meet.
_RULE_WEIGHT = 10
#: Patterns are read from the most frequent, until they have this many items between them.
_MOST_PATTERN_ITEMS = 20_000
#: How many suggestions have their own patterns read, and how many stand by to replace others.
_MOST_LOOKED_UP, _MOST_SPARE = 50, 50
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class _Patterns(NamedTuple):
    """Patterns from the most frequent, and their items, one pattern after another."""

    counts: Array
    items: Array
    #: The pattern of each of those items, and whether it is one of the basket's.
    owners: Array
    is_given: Array
    #: How many of the basket's items each pattern holds.
    held: Array
    #: For each item whose patterns these are: no pattern of it that is not here has a higher count.
    bounds: Array


def complete_basket(reader: AtlasReader, given: Array, n: int, wanted: Filter) -> Listed:
    """The best `n` wanted items for a basket of sorted ids."""
    lengths, columns = reader.lists_of("related", given)
    listed, patterns = Listed(*columns), _patterns_of(reader, given, given)
    best = listed.scores[(lengths.cumsum() - lengths)[lengths > 0]].sum() / len(given)
    rules = _rules(patterns, weight=_RULE_WEIGHT * best**2)
    found = wanted.apply(listed.followed_by(rules).summed())
    if (lengths >= reader.facts["k"]).any():
        found = found.take(slice(n + _MOST_SPARE))
        found = _with_lost_counts(reader, given, (lengths, listed.ids), patterns, found, n)
    found = found.take(slice(n))
    return found._replace(reasons=np.where(found.counts != 0, TOGETHER, found.reasons))


def _patterns_of(reader: AtlasReader, items: Array, given: Array) -> _Patterns:
    stored, (listed,) = reader.lists_of("item_patterns", items)
    counts = reader.counts("patterns", ids := distinct(listed))
    # A full list ends with its rarest pattern, and may have had no room for others as frequent.
    bounds, is_full = np.zeros(len(items), np.int64), stored >= reader.facts["k"]
    bounds[is_full] = counts[ids.searchsorted(listed[stored.cumsum()[is_full] - 1])]
    order = (-counts).argsort(kind="stable")
    lengths, (members,) = reader.lists_of(
        "pattern_items", ids[order], most_rows=_MOST_PATTERN_ITEMS
    )
    owners, is_given = np.arange(len(lengths)).repeat(lengths), among(members, given)
    held = np.bincount(owners[is_given], minlength=len(lengths))
    bounds = np.maximum(bounds, counts[order[len(lengths) :]].max(initial=0))
    return _Patterns(counts[order[: len(lengths)]], members, owners, is_given, held, bounds)


def _rules(patterns: _Patterns, *, weight: float) -> Listed:
    """Each rule's consequent, scored by its confidence. Its antecedent is several given items.

    Patterns are closed, so an itemset's count is the highest of the patterns that hold it, and that
    one is stored if any is. Here the highest is the first.
    """
    counts, items, owners, is_given, held, _ = patterns
    # An antecedent is known by the sum of its items' 64-bit hashes.
    hashes = (items[is_given].astype(np.uint64) + np.uint64(1)) * _ODD_MULTIPLIER
    hashes = (hashes ^ (hashes >> np.uint64(32))) * _ODD_MULTIPLIER
    antecedents = np.zeros(len(counts), np.uint64)
    np.add.at(antecedents, owners[is_given], hashes)
    _, firsts, numbers = np.unique(antecedents, return_index=True, return_inverse=True)
    consequents = (~is_given & (held > 1)[owners]).nonzero()[0]
    rules = (numbers[owners[consequents]].astype(np.int64) << 32) | items[consequents]
    consequents = consequents[np.unique(rules, return_index=True)[1]]
    together = counts[owners[consequents]]
    supports = counts[firsts[numbers[owners[consequents]]]]
    scores = weight * (together / (supports + _DOUBT))
    return Listed(items[consequents], scores, together, np.full(len(scores), TOGETHER, np.uint8))


def _with_lost_counts(
    reader: AtlasReader,
    given: Array,
    lists: tuple[Array, Array],
    patterns: _Patterns,
    found: Listed,
    n: int,
) -> Listed:
    """Add the counts that a given item's list had no room for.

    They may be in the suggested item's own list, or in the patterns of either. If both lists are
    full and lack the pair, the patterns still bound its count. Unless that shows the highest count
    found to be the true one, the count is UNKNOWN. If none was found, the item is left out, since
    it may not be called inferred.

    Args:
        lists: The lengths of the given items' lists, and their items.
        patterns: Those of the given items.
    """
    found = found.take(slice((found.counts > 0).cumsum().searchsorted(n) + 1))
    lengths, (others, _, together, _) = reader.lists_of("related", found.ids)
    counts, is_given = found.counts.astype(np.int64), among(others, given)
    owners = np.arange(len(lengths)).repeat(lengths)[is_given]
    np.maximum.at(counts, owners, together[is_given])
    if not (is_full := lengths >= reader.facts["k"]).any():
        return found._replace(counts=counts)
    order, looked_up = found.ids.argsort(), is_full.nonzero()[0][:_MOST_LOOKED_UP]
    ordered, theirs = found.ids[order], _patterns_of(reader, found.ids[looked_up], given)
    for some in (patterns, theirs):
        met = ((some.held > 0)[some.owners] & among(some.items, ordered)).nonzero()[0]
        places = order[ordered.searchsorted(some.items[met])]
        np.maximum.at(counts, places, some.counts[some.owners[met]])
    # For each suggestion and each given item, the most baskets that may have gone uncounted.
    bounds = np.outer(is_full, patterns.bounds * (lists[0] >= reader.facts["k"]))
    bounds[looked_up] = np.minimum(bounds[looked_up], theirs.bounds[:, None])
    bounds[owners, given.searchsorted(others[is_given])] = 0
    is_found = among(lists[1], ordered)
    listers = np.arange(len(given)).repeat(lists[0])[is_found]
    bounds[order[ordered.searchsorted(lists[1][is_found])], listers] = 0
    exact = np.where(bounds.max(axis=1) > counts, UNKNOWN, counts)
    return found._replace(counts=exact).take((counts > 0) | ~is_full)
