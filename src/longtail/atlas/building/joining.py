"""From the many small communities that moving single items leaves, to topics worth a name.

Moving one item at a time stops at the three colours of one mug, since none gains by leaving the
other two. So whole communities then join their neighbours. The second phase of Louvain would do
that by modularity alone, which in a large graph joins any two small groups that share one edge.
Here a community must send a real share of its weight, so a group that keeps to itself stays.

Weights are whole numbers, so no sum depends on the order of the edges.
"""

from typing import NamedTuple

import numpy as np

from longtail.kernels import ragged
from longtail.kernels.arrays import Array, Flags, Longs

#: A community joins a neighbour to which it sends this share of its weight, beyond twice what
#: chance would send there. A small one needs less.
_SHARE, _SHARE_IF_SMALL, _SMALL, _TIMES_CHANCE = 0.05, 0.02, 12, 2
#: A community with this share of its weight inside is whole as it is, and joins none.
_WHOLE = 0.92
#: A member gives its topic this share of its weight, or gets as much from it as one item gives.
_LEAST_LOYALTY = 0.4
#: The fewest items of a topic, and of one that is whole.
_FEWEST, _FEWEST_IF_WHOLE = 5, 3
_MOST_ROUNDS = 30


class Edges(NamedTuple):
    sources: Array
    targets: Array
    weights: Array

    def between(self, labels: Longs) -> "Edges":
        """The summed edges from each label to each other one, in order."""
        ids, count = labels.astype(np.uint32), int(labels.max()) + 1
        ends = [ragged.look_up(ids, each) for each in self[:2]]
        order = np.flatnonzero(ends[0] != ends[1])
        for each in reversed(ends):
            order = order.take(ragged.group_by(each[order], count).values)
        sources, targets = (each[order] for each in ends)
        is_first = np.ones(len(order), np.bool_)
        is_first[1:] = (sources[1:] != sources[:-1]) | (targets[1:] != targets[:-1])
        firsts = np.flatnonzero(is_first)
        return Edges(sources[firsts], targets[firsts], np.add.reduceat(self.weights[order], firsts))

    def both_ways(self) -> "Edges":
        ends = [self.sources, self.targets]
        return Edges(np.concatenate(ends), np.concatenate(ends[::-1]), np.tile(self.weights, 2))


def settle_topics(edges: Edges, labels: Longs, *, votes: int) -> tuple[Longs, Flags]:
    """Return each item's topic, and whether it is a member of that one or of none.

    Args:
        labels: Each item's community, as the id of some item.
        votes: The weight that each item shares among its edges.
    """
    count = len(labels)
    given, got = (np.bincount(ends, edges.weights, count) for ends in edges[:2])
    labels, is_whole = _join(edges, labels, given + got)
    inside = edges.weights * (labels[edges.sources] == labels[edges.targets])
    given_inside, got_inside = (np.bincount(ends, inside, count) for ends in edges[:2])
    is_member = (given_inside >= _LEAST_LOYALTY * given) | (got_inside >= votes)
    is_member &= given_inside + got_inside > 0
    sizes = np.bincount(labels[is_member], minlength=len(is_whole))
    return labels, is_member & (sizes >= np.where(is_whole, _FEWEST_IF_WHOLE, _FEWEST))[labels]


def _join(edges: Edges, labels: Longs, strengths: Array) -> tuple[Longs, Flags]:
    """Let communities join larger ones. Return the items' labels, and which labels are whole.

    Most items have no edge. They all get the label 0, and the communities are numbered from 1.
    """
    has_edge = strengths > 0
    labels = np.where(has_edge, np.cumsum(np.bincount(labels, has_edge) > 0)[labels], 0)
    volumes, sizes = np.bincount(labels, strengths), np.bincount(labels)
    count = len(sizes)
    joined = own = np.arange(count)
    links = edges.between(labels).both_ways().between(own)
    for round_ in range(_MOST_ROUNDS + 1):
        is_whole = np.bincount(links.sources, links.weights, count) <= (1 - _WHOLE) * volumes
        movers, hosts = _best_hosts(links, volumes, sizes, is_whole)
        if not len(movers) or round_ == _MOST_ROUNDS:
            break
        moved = own.copy()
        moved[movers] = hosts
        # One whose host moves too waits, to see whether the two together still suit it.
        moved = np.where(moved[moved] == moved, moved, own)
        volumes, sizes = np.bincount(moved, volumes, count), np.bincount(moved, sizes, count)
        joined, links = moved[joined], links.between(moved)
    return joined[labels], is_whole


def _best_hosts(links: Edges, volumes: Array, sizes: Array, is_whole: Flags) -> tuple[Longs, Longs]:
    """The communities that would join another, and the one that each prefers."""
    ours, theirs, weights = links.sources.astype(np.intp), links.targets.astype(np.intp), links[2]
    gains = weights / volumes[ours] - _TIMES_CHANCE * volumes[theirs] / volumes.sum()
    # Only the smaller of two moves, so that they never swap.
    is_smaller = (sizes[ours] < sizes[theirs]) | ((sizes[ours] == sizes[theirs]) & (ours > theirs))
    least = np.where(sizes[ours] < _SMALL, _SHARE_IF_SMALL, _SHARE)
    wanted = np.flatnonzero(is_smaller & (gains >= least) & ~is_whole[ours])
    best = np.zeros(len(sizes))
    np.maximum.at(best, ours[wanted], gains[wanted])
    wanted = wanted[gains[wanted] == best[ours[wanted]]]
    wanted = wanted[np.diff(ours[wanted], prepend=-1) != 0]  # Of equals, the first.
    return ours[wanted], theirs[wanted]
