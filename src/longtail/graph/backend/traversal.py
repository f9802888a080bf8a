"""NetworkX's orders of nodes, and its cycles."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph import algorithms
from longtail.graph.backend.connectivity import is_connected
from longtail.graph.backend.conversion import Converted, Node, array, only_value
from longtail.graph.backend.refusals import decline, require, requiring


def is_directed_acyclic_graph(graph: Converted) -> bool:
    return bool(only_value(algorithms.is_directed_acyclic_graph(graph.graph)))


def _sorted(graph: Converted) -> pa.Table:
    require(graph.directed and len(graph))
    with requiring("has a cycle"):
        return algorithms.topological_sort(graph.graph)


def topological_sort(graph: Converted) -> Iterator[Node]:
    return iter(graph.named(_sorted(graph)["id"]))


def topological_generations(graph: Converted) -> Iterator[list[Node]]:
    table = _sorted(graph)
    starts = np.flatnonzero(np.diff(array(table["generation"]))) + 1
    return map(graph.named, np.split(array(table["id"]), starts))


def _depth_first(graph: Converted, source: Node, order: str, *others: Any) -> Iterator[Node]:
    decline(any(each is not None for each in others), "depth_limit or sort_neighbors")
    decline(not graph.is_ascending, "neighbours that were added out of the nodes' order")
    table = algorithms.dfs(graph.graph, None if source is None else graph.number(source))
    reached = table.select(["id", order]).drop_null()
    return iter(graph.named(array(reached["id"])[np.argsort(array(reached[order]))]))


def dfs_preorder_nodes(
    graph: Converted, source: Node, depth_limit: Any, *, sort_neighbors: Any
) -> Iterator[Node]:
    return _depth_first(graph, source, "preorder", depth_limit, sort_neighbors)


def dfs_postorder_nodes(
    graph: Converted, source: Node, depth_limit: Any, *, sort_neighbors: Any
) -> Iterator[Node]:
    return _depth_first(graph, source, "postorder", depth_limit, sort_neighbors)


def find_cycle(graph: Converted, source: Any, orientation: Any) -> list[tuple[Node, Node]]:
    decline(not graph.directed or graph.is_multi, "an undirected graph or a multigraph")
    decline(source is not None or orientation is not None, "a source or an orientation")
    require(cycle := list(graph.pairs(algorithms.find_cycle(graph.graph))))
    return cycle


def cycle_basis(graph: Converted, root: Any) -> list[list[Node]]:
    decline(root is not None, "a root")
    return list(graph.lists(algorithms.cycle_basis(graph.graph)["cycle"]))


def simple_cycles(graph: Converted, length_bound: Any) -> Iterator[list[Node]]:
    require(length_bound is None or length_bound > 0)
    return graph.lists(algorithms.simple_cycles(graph.graph, length_bound)["cycle"])


def eulerian_circuit(graph: Converted, source: Node, keys: bool) -> Iterator[tuple[Node, Node]]:
    decline(keys and graph.is_multi, "keys")
    require(is_connected(graph) and len(graph.sources))
    leaving, entering = (
        np.bincount(each, minlength=len(graph)) for each in (graph.sources, graph.targets)
    )
    require(not (leaving != entering if graph.directed else (leaving + entering) % 2).any())
    start = 0 if source is None else graph.number(source)
    return graph.pairs(algorithms.eulerian_circuit(graph.graph, start))
