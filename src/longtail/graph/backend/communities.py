"""NetworkX's communities. They come in the order of their earliest nodes."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph import algorithms
from longtail.graph.backend import programs
from longtail.graph.backend.conversion import (
    Converted,
    Node,
    array,
    draw_seed,
    only_value,
    with_columns,
)
from longtail.graph.backend.covering import colours_of
from longtail.graph.backend.refusals import decline, require

Partition = list[set[Node]]


def _partition(graph: Converted, table: pa.Table) -> Partition:
    return graph.groups(array(table["community"]))


def _by_level(
    algorithm: Callable[..., pa.Table], graph: Converted, weight: Any, seed: Any, **options: Any
) -> Callable[[int | None], Partition]:
    """Return a function that gives the communities after at most so many levels."""
    run = partial(algorithm, graph.weighted(weight), seed=draw_seed(seed), **options)

    def partition(max_level: int | None) -> Partition:
        if max_level is not None and max_level <= 0:
            raise ValueError(f"max_level argument must be a positive integer, not {max_level}")
        return _partition(graph, run(max_level=max_level))

    return partition


def _levels(partition: Callable[[int | None], Partition]) -> Iterator[Partition]:
    """Return the partition at each level. Each is a run of its own, with the same seed."""
    found = [partition(1)]
    while (following := partition(len(found) + 1)) != found[-1]:
        found.append(following)
    return iter(found)


def louvain_communities(
    graph: Converted, weight: Any, resolution: float, threshold: float, max_level: Any, seed: Any
) -> Partition:
    options = {"resolution": resolution, "threshold": threshold}
    return _by_level(algorithms.louvain_communities, graph, weight, seed, **options)(max_level)


def louvain_partitions(
    graph: Converted, weight: Any, resolution: float, threshold: float, seed: Any
) -> Iterator[Partition]:
    options = {"resolution": resolution, "threshold": threshold}
    return _levels(_by_level(algorithms.louvain_communities, graph, weight, seed, **options))


def leiden_communities(
    graph: Converted, weight: Any, resolution: float, max_level: Any, seed: Any
) -> Partition:
    leiden = _by_level(algorithms.leiden_communities, graph, weight, seed, resolution=resolution)
    return leiden(max_level)


def leiden_partitions(
    graph: Converted, weight: Any, resolution: float, seed: Any
) -> Iterator[Partition]:
    leiden = _by_level(algorithms.leiden_communities, graph, weight, seed, resolution=resolution)
    return _levels(leiden)


def modularity(
    graph: Converted, communities: Iterable[Collection[Node]], weight: Any, resolution: float
) -> float:
    labels, total = np.full(len(graph), -1), 0
    for label, members in enumerate(communities):
        labels[list(map(graph.number, members))] = label
        total += len(members)
    require(total == len(graph) and (labels >= 0).all())
    labelled = with_columns(graph.weighted(weight), {}, {"community": labels})
    found = only_value(algorithms.modularity(labelled, resolution=resolution))
    require(found is not None)
    return float(found)


def label_propagation_communities(graph: Converted) -> Collection[set[Node]]:
    require(len(graph))
    table = programs.label_propagation(graph.graph, colours_of(graph))
    return dict(enumerate(_partition(graph, table))).values()


def asyn_lpa_communities(graph: Converted, weight: Any, seed: Any) -> Iterator[set[Node]]:
    decline(graph.directed or not graph.is_simple, "directions, self-loops or parallel edges")
    decline(graph.weighted(weight) is not graph.graph, "weights")
    table = algorithms.label_propagation_communities(graph.graph, seed=draw_seed(seed))
    return iter(_partition(graph, table))


#: That is the same method with a queue, which is how ours runs.
fast_label_propagation_communities = asyn_lpa_communities
