"""NetworkX's paths between two nodes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph import algorithms
from longtail.graph.backend import distances
from longtail.graph.backend.conversion import Converted, Node, array
from longtail.graph.backend.refusals import decline, require, requiring

Path = list[Node]

#: So many shortest paths are found at first, and then this many times as many.
_FIRST_PATHS, _GROWTH = 4, 4


def _search(graph: Converted, source: Node, target: Node, weight: Any) -> pa.Table:
    """Return the `id` and `distance` of each step of a shortest path, if there is one."""
    ends, weighted = (graph.number(source), graph.number(target)), graph.weighted(weight)
    if weighted is graph.graph:
        return algorithms.bidirectional_shortest_path(weighted, *ends)
    return algorithms.astar_path(weighted, *ends)


def _length(steps: pa.Table) -> Any:
    require(len(steps))
    return steps["distance"][-1].as_py()


def has_path(graph: Converted, source: Node, target: Node) -> bool:
    return len(_search(graph, source, target, weight=None)) > 0


def dijkstra_path(graph: Converted, source: Node, target: Node, weight: Any) -> Path:
    require(len(steps := _search(graph, source, target, weight)))
    return graph.named(steps["id"])


def dijkstra_path_length(graph: Converted, source: Node, target: Node, weight: Any) -> Any:
    return _length(_search(graph, source, target, weight))


def bidirectional_shortest_path(graph: Converted, source: Node, target: Node) -> Path:
    return dijkstra_path(graph, source, target, weight=None)


def astar_path(
    graph: Converted, source: Node, target: Node, heuristic: Any, weight: Any, *, cutoff: Any
) -> Path:
    decline(heuristic is not None or cutoff is not None, "a heuristic or a cutoff")
    return dijkstra_path(graph, source, target, weight)


def astar_path_length(
    graph: Converted, source: Node, target: Node, heuristic: Any, weight: Any, *, cutoff: Any
) -> Any:
    decline(heuristic is not None or cutoff is not None, "a heuristic or a cutoff")
    return dijkstra_path_length(graph, source, target, weight)


def bellman_ford_path(graph: Converted, source: Node, target: Node, weight: Any) -> Path:
    require(source != target)
    table, path = distances.bellman_ford(graph, source, weight), [graph.number(target)]
    require(table["distance"][path[0]].is_valid)
    parents, start = array(table["parent"]), graph.number(source)
    while path[-1] != start:
        path.append(parents[path[-1]])
    return graph.named(np.array(path[::-1]))


def bellman_ford_path_length(graph: Converted, source: Node, target: Node, weight: Any) -> Any:
    require(source != target)
    length = distances.bellman_ford(graph, source, weight)["distance"][graph.number(target)]
    require(length.is_valid)
    return length.as_py()


def negative_edge_cycle(graph: Converted, weight: Any, heuristic: bool) -> bool:
    return len(algorithms.find_negative_cycle(graph.weighted(weight))) > 0


def find_negative_cycle(graph: Converted, source: Node, weight: Any) -> Path:
    table = algorithms.find_negative_cycle(graph.weighted(weight), graph.number(source))
    require(cycle := graph.named(table["source"]))
    hops = distances.distances_from(graph, graph.graph, source)
    first = cycle.index(min(cycle, key=hops.__getitem__))  # Where a path from the source meets it.
    return cycle[first:] + cycle[: first + 1]


def shortest_path(graph: Converted, source: Node, target: Node, weight: Any, method: str) -> Path:
    require(method in ("dijkstra", "bellman-ford"))
    decline(source is None or target is None, "paths from or to every node")
    find = dijkstra_path if weight is None or method == "dijkstra" else bellman_ford_path
    return find(graph, source, target, weight)


def shortest_path_length(
    graph: Converted, source: Node, target: Node, weight: Any, method: str
) -> Any:
    require(method in ("dijkstra", "bellman-ford"))
    is_dijkstra = weight is None or method == "dijkstra"
    if source is not None and target is not None:
        find = dijkstra_path_length if is_dijkstra else bellman_ford_path_length
        return find(graph, source, target, weight)
    if source is not None and not is_dijkstra:
        return distances.single_source_bellman_ford_path_length(graph, source, weight)
    if source is None and target is None:
        return distances.all_pairs_dijkstra_path_length(graph, None, weight)
    weighted = graph.weighted(weight, reverse=source is None)
    return distances.distances_from(graph, weighted, target if source is None else source)


def shortest_simple_paths(
    graph: Converted, source: Node, target: Node, weight: Any
) -> Iterator[Path]:
    ends, weighted = (graph.number(source), graph.number(target)), graph.weighted(weight)

    def shortest(count: int) -> list[Path]:
        table = algorithms.shortest_simple_paths(weighted, *ends, count)
        starts = np.flatnonzero(array(table["step"]) == 0)
        return list(map(graph.named, np.split(array(table["id"]), starts)[1:]))

    def every(paths: list[Path], count: int) -> Iterator[Path]:
        yield from paths
        while len(paths) == count:  # The first paths are the same, however many are asked for.
            paths = shortest(count * _GROWTH)
            yield from paths[count:]
            count *= _GROWTH

    require(first := shortest(_FIRST_PATHS))
    return every(first, _FIRST_PATHS)


def _longest(graph: Converted, weight: Any, default_weight: Any) -> pa.Table:
    require(len(graph))
    with requiring("has a cycle"):
        return algorithms.dag_longest_path(graph.weighted(weight, default=default_weight))


def dag_longest_path(graph: Converted, weight: Any, default_weight: Any, topo_order: Any) -> Path:
    decline(topo_order is not None, "topo_order")
    return graph.named(_longest(graph, weight, default_weight)["id"])


def dag_longest_path_length(graph: Converted, weight: Any, default_weight: Any) -> Any:
    return _length(_longest(graph, weight, default_weight))
