"""The final ranking: what was seen with an item, backed by what can be inferred of it.

An item's partners have the weight that baskets gave them. Three more sources each add some
imagined users: the neighbours of its neighbours, the items that share its words, and for a typo,
the item that was meant. That decides the list of a rare item, and hardly moves a common one's.
All three are read from what the atlas may store, so they give away nothing of a single user.

Where items lead to targets, two steps end at the given item's own kind, and so may a shared word.
Those votes then take one more step across.
"""

from typing import NamedTuple

import numpy as np

from longtail.atlas.building.blend import Blend, Inference
from longtail.atlas.building.scoreboard import Scoreboard, clear, place
from longtail.atlas.file import REASONS
from longtail.kernels import heap
from longtail.kernels.arrays import Array, Flags, Ids, Longs, Ragged
from longtail.kernels.bits import prefetch, signed
from longtail.kernels.jit import helper, kernel

#: How many users vote for what a typo meant. The other sources' numbers are in the blend.
TYPO = 5.0
#: How many partners make an item's head, and the last rank that an inferred item may have.
HEAD = 10
#: How many of a word's most frequent items are looked at.
POSTINGS = 24
#: The least squared cosine of two similar names, and so the least share that a word must have in
#: a name to lead to others.
LEAST_SIMILARITY = 0.11
_MOST_INFERRED = HEAD * (HEAD + 1) + 1 + POSTINGS * round(1 / LEAST_SIMILARITY)
_FIXED_POINT = 2.0**36
_TOGETHER, _NEIGHBOURS, _WORDS, _TYPO = range(len(REASONS))

NEIGHBOUR = np.dtype([("item", "u4"), ("share", "f4")])
#: An item with a word: that word's weight in it, its `other_words`, and the root of its count.
POSTING = np.dtype([("item", "u4"), ("weight", "f4"), ("others", "i8"), ("root_count", "f8")])
#: A word's `weight` is its IDF, in a name of length 1.
WORD = np.dtype([("word", "u4"), ("weight", "f4")])
#: `why` is a place in REASONS. `neighbours` and `words` are the row's shares of those sources.
RANKED = np.dtype(
    [(field, "u4") for field in ("item", "rank", "partner", "count", "why")]
    + [("neighbours", "f4"), ("words", "f4"), ("score", "f8")],
    align=True,
)


class BackoffIndex(NamedTuple):
    """What is known of all items."""

    #: Each item's heaviest partners, as NEIGHBOURs with their shares of the weight of its list.
    heads: Ragged
    #: Each item's WORDs in ascending order, and each word's POSTINGs.
    names: Ragged
    postings: Ragged
    #: For a typo the item that was meant, and for another item itself.
    meant: Ids
    is_typo: Flags
    #: Which items are targets. It is empty if there is one kind of item.
    is_target: Flags
    #: What each item's scores are multiplied by. It may be empty.
    boosts: Array


class _Voters(NamedTuple):
    """How many users, real or imagined, each source has for one item."""

    together: float
    neighbours: float
    words: float
    typo: float


class _Options(NamedTuple):
    inference: Inference
    #: The most that one real user gives a pair.
    highest_vote: float
    #: The length of a list, and the last rank that an inferred item may have.
    k: int
    head: int


def rank(
    seen: Array, items: Ids, index: BackoffIndex, blend: Blend, *, k: int, head: int = HEAD
) -> Array:
    """Return the RANKED rows of some ascending items, given their RELATED ones."""
    starts = np.append(np.searchsorted(seen["item"], items), len(seen))
    inferred = _MOST_INFERRED * (HEAD + 1 if len(index.is_target) else 1)
    most = int(np.diff(starts).max(initial=0)) + inferred + 1
    table = Scoreboard.with_room_for(most)
    options = _Options(blend.inference, blend.voting.highest, k, head)
    ranked = np.empty(len(seen) + head * len(items), RANKED)
    return ranked[
        : _rank(seen, starts, items, index, options, table, np.empty(most, heap.ENTRY), ranked)
    ]


@kernel
def _rank(
    seen: Array,
    starts: Longs,
    items: Ids,
    index: BackoffIndex,
    options: _Options,
    table: Scoreboard,
    entries: Array,
    ranked: Array,
) -> int:
    """For each item, add up real and imagined votes in `table`, and write the best candidates.

    `items[i]` has the RELATED rows `seen[starts[i]:starts[i + 1]]`. `table` is empty between
    items. Returns how many rows of `ranked` are filled.
    """
    written, inference = 0, options.inference
    for at, item in enumerate(items):
        partners, users = seen[starts[at] : starts[at + 1]], 0
        for partner in partners:
            candidate = table.candidates[place(table, partner.partner)]
            users = partner.users
            candidate.count, candidate.votes = partner.count, partner.score * users
        _add_neighbours(table, index.heads, item)
        _add_similar_names(table, index, item)
        if len(index.is_target):
            _step_across(table, index, item)
        if index.is_typo[item]:
            _add_meant(table, index.heads, index.meant[item])
        voters = _Voters(
            users * options.highest_vote,
            inference.neighbours + inference.neighbours_per_user * users,
            inference.words + inference.words_per_user * users,
            TYPO * index.is_typo[item],
        )
        # A full list may have lost partners, which must not come back as inferred.
        size = _queue(table, index, voters, item, len(partners) < options.k, entries)
        rows = ranked[written:]
        written += _write(table, entries, size, len(partners), item, voters, options, rows)
        clear(table)
    return written


@helper
def _add_meant(table: Scoreboard, heads: Ragged, meant: int) -> None:
    """Half goes to the item that was meant, and half to its head."""
    table.candidates[place(table, meant)].typo += 0.5
    for neighbour in heads.values[heads.offsets[meant] : heads.offsets[meant + 1]]:
        table.candidates[place(table, neighbour.item)].typo += 0.5 * neighbour.share


@helper
def _add_neighbours(table: Scoreboard, heads: Ragged, item: int) -> None:
    """Two steps from head to head. The first is certain to be taken."""
    head, total = heads.values[heads.offsets[item] : heads.offsets[item + 1]], 0.0
    for neighbour in head:
        prefetch(heads.values, heads.offsets[neighbour.item])
        total += neighbour.share
    for neighbour in head:
        share = neighbour.share / total
        for other in heads.values[
            heads.offsets[neighbour.item] : heads.offsets[neighbour.item + 1]
        ]:
            table.candidates[place(table, other.item)].neighbours += share * other.share


@helper
def _add_similar_names(table: Scoreboard, index: BackoffIndex, item: int) -> None:
    """Share by the names' squared cosine times the root of the count. Weak matches share less."""
    offsets, words = index.names
    own, total, closest = words[offsets[item] : offsets[item + 1]], 0.0, 0.0
    for word in own:
        if word.weight * word.weight < LEAST_SIMILARITY:
            continue
        first, stop = index.postings.offsets[word.word], index.postings.offsets[word.word + 1]
        others = other_words(own, word.word)
        for posting in index.postings.values[first:stop]:
            cosine = float(word.weight * posting.weight)
            # Most names share only this word, which the masks show without reading them.
            if others & posting.others:
                cosine = _cosine(own, words[offsets[posting.item] : offsets[posting.item + 1]])
            if cosine * cosine >= LEAST_SIMILARITY and posting.item != item:
                candidate = table.candidates[place(table, posting.item)]
                if candidate.words == 0:
                    candidate.words = cosine * cosine * posting.root_count
                    total, closest = total + candidate.words, max(closest, cosine * cosine)
    if total > 0:
        for candidate in table.candidates[: table.used[0]]:
            candidate.words *= closest / total


@helper
def other_words(name: Array, word: int) -> int:
    """A mask with a bit for each of a name's WORDs but one. Many words share a bit."""
    mask = 0
    for each in name:
        mask |= int(each.word != word) << (signed(each.word) & 63)
    return mask


@helper
def _step_across(table: Scoreboard, index: BackoffIndex, item: int) -> None:
    """Pass the shares of the other items of this one's kind on to their heads."""
    offsets, heads = index.heads
    for peer in table.candidates[: table.used[0]]:
        if peer.item != item and _is_same_kind(index, item, peer.item):
            for other in heads[offsets[peer.item] : offsets[peer.item + 1]]:
                candidate = table.candidates[place(table, other.item)]
                candidate.neighbours += peer.neighbours * other.share
                candidate.words += peer.words * other.share


@helper
def _is_same_kind(index: BackoffIndex, item: int, other: int) -> bool:
    """Whether both are items, or both targets. With no targets, each item is a kind of its own."""
    kinds = index.is_target
    return kinds[item] == kinds[other] if len(kinds) else item == other


@helper
def _cosine(ours: Array, theirs: Array) -> float:
    """The dot product of two unit vectors of WORDs, by merging their sorted words."""
    total, at, other = 0.0, 0, 0
    while at < len(ours) and other < len(theirs):
        left, right = ours[at], theirs[other]
        total += left.weight * right.weight if left.word == right.word else 0.0
        at, other = at + (left.word <= right.word), other + (right.word <= left.word)
    return total


@helper
def _queue(
    table: Scoreboard,
    index: BackoffIndex,
    voters: _Voters,
    item: int,
    may_infer: bool,
    entries: Array,
) -> int:
    """Score the candidates that may be listed, make a heap of them, and return its size."""
    size, everyone = 0, voters.together + voters.neighbours + voters.words + voters.typo
    for candidate in table.candidates[: table.used[0]]:
        other = candidate.item
        is_fit = not (_is_same_kind(index, item, other) or index.is_typo[other])
        if candidate.count > 0 or (may_infer and is_fit):
            votes = candidate.votes + voters.neighbours * candidate.neighbours
            votes += voters.words * candidate.words + voters.typo * candidate.typo
            candidate.score = votes / everyone * (index.boosts[other] if len(index.boosts) else 1)
            # Keys are whole numbers, negated because the heap gives the least first.
            heap.put(entries, size, -int(candidate.score * _FIXED_POINT), other)
            size += 1
    heap.heapify(entries, size)
    return size


@helper
def _write(
    table: Scoreboard,
    entries: Array,
    size: int,
    seen: int,
    item: int,
    voters: _Voters,
    options: _Options,
    rows: Array,
) -> int:
    """List the best: any candidate in the head, and after it only the `seen` ones."""
    listed = 0
    while size > 0 and listed < options.k and (listed < options.head or seen > 0):
        candidate = table.candidates[place(table, heap.pop(entries, size)[1])]
        size -= 1
        if candidate.count > 0 or listed < options.head:
            row = rows[listed]
            listed += 1
            seen -= candidate.count > 0
            row.item, row.rank, row.partner = item, listed, candidate.item
            row.count, row.score = candidate.count, candidate.score
            row.neighbours, row.words = candidate.neighbours, candidate.words
            row.why = _why(candidate, voters)
    return listed


@helper
def _why(candidate: np.record, voters: _Voters) -> int:
    """That the two were seen together, or else the source that gave the most votes."""
    neighbours, words = voters.neighbours * candidate.neighbours, voters.words * candidate.words
    if candidate.count > 0:
        return _TOGETHER
    if voters.typo * candidate.typo > max(neighbours, words):
        return _TYPO
    return _WORDS if words > neighbours else _NEIGHBOURS
