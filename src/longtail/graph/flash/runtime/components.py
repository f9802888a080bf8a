"""The step that the union-find rewrite adds: the least vertex of each component."""

from collections.abc import Iterable

import numpy as np

from longtail.graph.store.adjacency import Adjacency
from longtail.graph.store.snapshot import Numbers
from longtail.kernels.arrays import Longs
from longtail.kernels.routines import call, routine
from longtail.kernels.unionfind import unite

_MANY_EDGES = 100_000


def find_roots(adjacency: Adjacency, roots: Longs) -> None:
    """Fill `roots`, by row, by union-find over the list of edges, which saves building an index."""
    leaders = least_vertices(adjacency.count, [adjacency.ends])
    roots[:] = leaders[adjacency.number_of] if adjacency.is_reordered else leaders


def least_vertices(count: int, edges: Iterable[tuple[Numbers, Numbers]]) -> Numbers:
    """For each of `count` vertices, the least one that these lots of edges join it to."""
    leaders = np.arange(count, dtype=np.int32)
    for sources, targets in edges:
        call(_unite_all, len(sources) > _MANY_EDGES, sources, targets, leaders)
    call(_resolve, count > _MANY_EDGES, leaders)
    return leaders


@routine
def _unite_all(sources: Numbers, targets: Numbers, leaders: Numbers) -> None:
    for edge in range(len(sources)):
        if leaders[sources[edge]] != leaders[targets[edge]]:
            unite(leaders, sources[edge] + 0, targets[edge] + 0)


@routine
def _resolve(leaders: Numbers) -> None:
    """A leader is never greater than its follower, so one ascending sweep resolves every chain."""
    for vertex in range(len(leaders)):
        leaders[vertex] = leaders[leaders[vertex]]
