"""NetworkX's spanning trees, and its Steiner tree."""

from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np

from longtail.graph import algorithms
from longtail.graph.backend.connectivity import is_connected
from longtail.graph.backend.conversion import Converted, array, as_numbers, with_columns
from longtail.graph.backend.refusals import decline, require, requiring

Edges = Iterator[tuple[Any, ...]]


def _kruskal(
    graph: Converted, algorithm: str, weight: Any, *, sign: int, keys: bool, data: bool
) -> Edges:
    """Return the edges as Kruskal's method takes them. With a `sign` of -1, heaviest first."""
    require(not graph.directed)
    decline(algorithm != "kruskal", "another algorithm than Kruskal's")
    order = np.argsort(sign * as_numbers(graph.edge_values(weight, 1)), kind="stable")
    # With its place in that order as its weight, each edge of the tree can be told from its twins.
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    table = algorithms.minimum_spanning_tree(with_columns(graph.graph, {"weight": places}))
    taken = order[np.sort(array(table["weight"]))]
    parts: list[list[Any]] = [graph.named(graph.sources[taken]), graph.named(graph.targets[taken])]
    if keys and graph.is_multi:
        parts.append([graph.keys[edge] for edge in taken.tolist()])
    if data:
        parts.append(list(map(graph.attributes().__getitem__, taken.tolist())))
    return zip(*parts, strict=True)


def minimum_spanning_edges(
    graph: Converted, algorithm: str, weight: Any, keys: bool, data: bool, ignore_nan: bool
) -> Edges:
    return _kruskal(graph, algorithm, weight, sign=1, keys=keys, data=data)


def maximum_spanning_edges(
    graph: Converted, algorithm: str, weight: Any, keys: bool, data: bool, ignore_nan: bool
) -> Edges:
    return _kruskal(graph, algorithm, weight, sign=-1, keys=keys, data=data)


def _tree(graph: Converted, edges: Edges) -> nx.Graph:
    tree = nx.create_empty_copy(graph.source)
    tree.add_edges_from(edges)
    return tree


def minimum_spanning_tree(
    graph: Converted, weight: Any, algorithm: str, ignore_nan: bool
) -> nx.Graph:
    return _tree(graph, _kruskal(graph, algorithm, weight, sign=1, keys=True, data=True))


def maximum_spanning_tree(
    graph: Converted, weight: Any, algorithm: str, ignore_nan: bool
) -> nx.Graph:
    return _tree(graph, _kruskal(graph, algorithm, weight, sign=-1, keys=True, data=True))


def minimum_spanning_arborescence(
    graph: Converted, attr: Any, default: Any, preserve_attrs: bool, partition: Any
) -> nx.DiGraph:
    require(graph.directed and len(graph))
    decline(partition is not None or graph.is_multi, "a partition or a multigraph")
    with requiring("reach"):
        table = algorithms.minimum_spanning_arborescence(graph.weighted(attr, default=default))
    tree = graph.source.__class__()
    tree.add_nodes_from(graph.nodes)
    for u, v in graph.pairs(table):
        own = graph.source[u][v]
        tree.add_edges_from(
            [(u, v, (own if preserve_attrs else {}) | {attr: own.get(attr, default)})]
        )
    return tree


def steiner_tree(graph: Converted, terminal_nodes: Any, weight: Any, method: Any) -> nx.Graph:
    decline(method not in (None, "mehlhorn") or graph.is_multi, "another method, or a multigraph")
    require(terminal_nodes and is_connected(graph))
    table = algorithms.steiner_tree(graph.weighted(weight), list(map(graph.number, terminal_nodes)))
    return graph.source.edge_subgraph(list(graph.pairs(table)))
