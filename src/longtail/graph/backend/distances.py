"""NetworkX's distances from one node to all, and what is made of them. The nearest come first."""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import networkx as nx
import numpy as np
import pyarrow as pa

from longtail.graph import algorithms
from longtail.graph.backend.connectivity import is_connected, is_strongly_connected
from longtail.graph.backend.conversion import Converted, Node, array, only_value, stable_order
from longtail.graph.backend.refusals import decline, require, requiring
from longtail.graph.graph import Graph
from longtail.kernels import arrow

Distances = dict[Node, Any]


def _reached(
    graph: Converted, table: pa.Table, cutoff: float | None = None, *, sources: Iterable[Node] = ()
) -> Distances:
    """Return the column `distance` by node, without nulls and those beyond a `cutoff`.

    The `sources` come first, even where another node is as near.
    """
    distances, is_kept = array(table["distance"]), arrow.flags(_is_valid(table["distance"]))
    if cutoff is not None:
        decline(cutoff < 0, "a negative cutoff")
        is_kept = is_kept & (distances <= cutoff)
    numbers = np.flatnonzero(is_kept)
    numbers = numbers[stable_order(distances[numbers])]
    found: Distances = dict.fromkeys(sources)
    found.update(zip(graph.named(numbers), distances[numbers].tolist(), strict=True))
    return found


def _is_valid(column: pa.ChunkedArray) -> pa.Array:
    return arrow.single(column).is_valid()


def distances_from(
    graph: Converted, weighted: Graph[pa.Table], source: Node, cutoff: float | None = None
) -> Distances:
    """Return the distance to each node that a source reaches in one of `graph`'s forms."""
    has_weights = bool(weighted._stored.properties)
    search = algorithms.shortest_paths if has_weights else algorithms.bfs
    return _reached(graph, search(weighted, graph.number(source)), cutoff, sources=[source])


def _whole_levels(cutoff: float | None) -> float | None:
    """NetworkX's breadth-first search finishes a level that it begins within the cutoff."""
    return cutoff if cutoff is None or math.isinf(cutoff) else math.ceil(cutoff)


def single_source_shortest_path_length(graph: Converted, source: Node, cutoff: Any) -> Distances:
    return distances_from(graph, graph.graph, source, _whole_levels(cutoff))


def single_target_shortest_path_length(graph: Converted, target: Node, cutoff: Any) -> Distances:
    return distances_from(graph, graph.weighted(None, reverse=True), target, _whole_levels(cutoff))


def single_source_dijkstra_path_length(
    graph: Converted, source: Node, cutoff: Any, weight: Any
) -> Distances:
    return distances_from(graph, graph.weighted(weight), source, cutoff)


def _from_centres(graph: Converted, centres: Collection[Node], weight: Any) -> pa.Table:
    require(centres)
    return algorithms.voronoi_cells(graph.weighted(weight), list(map(graph.number, centres)))


def multi_source_dijkstra_path_length(
    graph: Converted, sources: Collection[Node], cutoff: Any, weight: Any
) -> Distances:
    return _reached(graph, _from_centres(graph, sources, weight), cutoff)


def voronoi_cells(
    graph: Converted, center_nodes: Collection[Node], weight: Any
) -> dict[Node, set[Node]]:
    column = _from_centres(graph, center_nodes, weight)["center"]
    centres = np.where(arrow.flags(_is_valid(column)), array(column), len(graph))
    names = [*graph.nodes, "unreachable"]
    return dict(zip((names[at] for at in np.unique(centres)), graph.groups(centres), strict=True))


def single_source_bellman_ford_path_length(
    graph: Converted, source: Node, weight: Any
) -> Distances:
    return _reached(graph, bellman_ford(graph, source, weight), sources=[source])


def bellman_ford(graph: Converted, source: Node, weight: Any) -> pa.Table:
    """Return `distance` and `parent` by vertex."""
    with requiring("negative cycle"):
        return algorithms.bellman_ford(graph.weighted(weight), graph.number(source))


def all_pairs_dijkstra_path_length(
    graph: Converted, cutoff: Any, weight: Any
) -> Iterator[tuple[Node, Distances]]:
    require(len(graph))
    weighted = graph.weighted(weight)
    # It is too late to decline once the iterator has been returned, so one search goes first.
    distances_from(graph, weighted, graph.nodes[0], cutoff)
    return ((node, distances_from(graph, weighted, node, cutoff)) for node in graph.nodes)


def all_pairs_shortest_path_length(
    graph: Converted, cutoff: Any
) -> Iterator[tuple[Node, Distances]]:
    return all_pairs_dijkstra_path_length(graph, _whole_levels(cutoff), weight=None)


def descendants(graph: Converted, source: Node) -> set[Node]:
    return distances_from(graph, graph.graph, source).keys() - {source}


def ancestors(graph: Converted, source: Node) -> set[Node]:
    return distances_from(graph, graph.weighted(None, reverse=True), source).keys() - {source}


def descendants_at_distance(graph: Converted, source: Node, distance: int) -> set[Node]:
    found = distances_from(graph, graph.graph, source)
    return {node for node, length in found.items() if length == distance}


def ego_graph(
    graph: Converted, n: Node, radius: float, center: bool, undirected: bool, distance: Any
) -> nx.Graph:
    decline(undirected and graph.directed, "undirected=True")
    cutoff = _whole_levels(radius) if distance is None else radius
    near = distances_from(graph, graph.weighted(distance), n, cutoff)
    return graph.source.subgraph(near.keys() - ([] if center else [n])).copy()


def _require_connected(graph: Converted) -> None:
    require((is_strongly_connected if graph.directed else is_connected)(graph))


def eccentricity(graph: Converted, v: Any, sp: Any, weight: Any) -> Any:
    decline(sp is not None, "distances that are already known")
    weighted = graph.weighted(weight)
    if v is None:
        _require_connected(graph)
        return graph.by_node(algorithms.eccentricity(weighted, weight="weight")["eccentricity"])
    found = {}
    for node in graph.source.nbunch_iter(v):
        require(len(distances := distances_from(graph, weighted, node)) == len(graph))
        found[node] = max(distances.values())
    return found[v] if v in graph.source else found


def diameter(graph: Converted, e: Any, usebounds: bool, weight: Any) -> Any:
    decline(e is not None, "eccentricities that are already known")
    _require_connected(graph)
    return only_value(algorithms.diameter(graph.weighted(weight), weight="weight"))


def radius(graph: Converted, e: Any, usebounds: bool, weight: Any) -> Any:
    return min(eccentricity(graph, None, e, weight).values())


def _with_value(found: Distances, value: Any) -> list[Node]:
    return [node for node, each in found.items() if each == value]


def center(graph: Converted, e: Any, usebounds: bool, weight: Any) -> list[Node]:
    # NetworkX finds the centre of a tree by peeling it, in linear time.
    decline(weight is None and len(graph.sources) == len(graph) - 1, "a tree")
    found = eccentricity(graph, None, e, weight)
    return _with_value(found, min(found.values()))


def periphery(graph: Converted, e: Any, usebounds: bool, weight: Any) -> list[Node]:
    found = eccentricity(graph, None, e, weight)
    return _with_value(found, max(found.values()))


def average_shortest_path_length(graph: Converted, weight: Any, method: Any) -> float:
    require(len(graph) > 1)
    decline(method not in (None, "unweighted", "dijkstra"), "that method")
    _require_connected(graph)
    weighted = graph.weighted(None if method == "unweighted" else weight)
    scores = array(algorithms.closeness_centrality(weighted, distance="weight")["score"])
    # A closeness is the number of other nodes over the sum of their distances.
    sums = (len(graph) - 1) / scores[scores > 0]
    total = (sums.round() if weighted is graph.graph else sums).sum()
    return float(total / (len(graph) * (len(graph) - 1)))


def global_efficiency(graph: Converted) -> float:
    require(len(graph) > 1)
    total = array(algorithms.harmonic_centrality(graph.graph)["score"]).sum()
    return float(total / (len(graph) * (len(graph) - 1)))
