"""NetworkX's triangles, clustering, cores and cliques."""

from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np

from longtail.graph import algorithms
from longtail.graph.backend.conversion import Converted, Node, array
from longtail.graph.backend.refusals import decline, original, require


def _chosen(graph: Converted, found: dict[Node, Any], nodes: Any) -> Any:
    """Return the values of all nodes, of several, or of one."""
    if nodes is None:
        return found
    if nodes in graph.source:
        return found[nodes]
    return {node: found[node] for node in graph.source.nbunch_iter(nodes)}


def triangles(graph: Converted, nodes: Any) -> Any:
    require(nodes is None or not graph.is_multi)
    return _chosen(graph, graph.by_node(algorithms.triangle_count(graph.graph)["triangles"]), nodes)


def all_triangles(graph: Converted, nbunch: Any) -> Iterator[tuple[Node, ...]]:
    decline(nbunch is not None, "nbunch")
    return zip(*map(graph.named, algorithms.all_triangles(graph.graph).columns), strict=True)


def clustering(graph: Converted, nodes: Any, weight: Any) -> Any:
    require(not graph.is_multi)
    decline(graph.weighted(weight) is not graph.graph, "weights")
    values = array(algorithms.clustering(graph.graph)["clustering"]).tolist()
    # NetworkX's zero is an integer.
    return _chosen(
        graph, dict(zip(graph.nodes, [each or 0 for each in values], strict=True)), nodes
    )


def average_clustering(graph: Converted, nodes: Any, weight: Any, count_zeros: bool) -> float:
    require(nodes not in graph.source)
    counted = [each for each in clustering(graph, nodes, weight).values() if each or count_zeros]
    require(counted)
    return float(sum(counted) / len(counted))


def transitivity(graph: Converted) -> float:
    require(len(graph) and not graph.is_multi)
    decline(graph.directed, "a directed graph")
    closed = 2 * int(array(algorithms.triangle_count(graph.graph)["triangles"]).sum())
    is_proper = graph.sources != graph.targets
    degrees = np.bincount(np.r_[graph.sources[is_proper], graph.targets[is_proper]])
    return closed and closed / int(degrees @ (degrees - 1))


def core_number(graph: Converted) -> dict[Node, int]:
    require(not graph.has_loops)
    decline(not graph.is_simple, "opposite edges, which NetworkX counts twice")
    return graph.by_node(algorithms.core_number(graph.graph)["core"])


def _by_cores(name: str, graph: Converted, k: Any, cores: Any) -> nx.Graph:
    """Let NetworkX copy a subgraph, given the core numbers."""
    decline(cores is not None, "core numbers that are already known")
    return original(name)(graph.source, k, core_number(graph))


def k_core(graph: Converted, k: Any, core_number: Any) -> nx.Graph:
    return _by_cores("k_core", graph, k, core_number)


def k_shell(graph: Converted, k: Any, core_number: Any) -> nx.Graph:
    return _by_cores("k_shell", graph, k, core_number)


def k_crust(graph: Converted, k: Any, core_number: Any) -> nx.Graph:
    return _by_cores("k_crust", graph, k, core_number)


def k_corona(graph: Converted, k: Any, core_number: Any) -> nx.Graph:
    return _by_cores("k_corona", graph, k, core_number)


def k_truss(graph: Converted, k: int) -> nx.Graph:
    require(not graph.has_loops)
    table = algorithms.truss_number(graph.graph)
    is_kept = array(table["truss"]) >= k
    ends = [array(table[end])[is_kept] for end in ("source", "target")]
    source, truss = graph.source, graph.source.__class__()
    truss.graph.update(source.graph)
    truss.add_nodes_from((node, source.nodes[node]) for node in graph.named(np.union1d(*ends)))
    truss.add_edges_from((u, v, source[u][v]) for u, v in zip(*map(graph.named, ends), strict=True))
    return truss


def find_cliques(graph: Converted, nodes: Any) -> Iterator[list[Node]]:
    decline(nodes is not None, "nodes")
    return graph.lists(algorithms.find_cliques(graph.graph)["members"])
