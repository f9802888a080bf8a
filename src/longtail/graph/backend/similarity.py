"""NetworkX's link prediction, and SimRank."""

from collections.abc import Callable, Iterator
from typing import Any

import networkx as nx
import pyarrow as pa

from longtail.graph import algorithms
from longtail.graph.backend.conversion import Converted, Node, array
from longtail.graph.backend.refusals import decline, require, requiring

Predictions = Iterator[tuple[Node, Node, float]]


def _predict(algorithm: Callable[..., pa.Table], graph: Converted, ebunch: Any) -> Predictions:
    """Score the given pairs, or else every two nodes that no edge joins."""
    if ebunch is None:
        table = algorithm(graph.graph)  # It leaves out the pairs with no common neighbour.
        found: dict[Node, dict[Node, float]] = {node: {} for node in graph.nodes}
        for (u, v), score in zip(graph.pairs(table), array(table.column(2)).tolist(), strict=True):
            found[u][v] = found[v][u] = score
        return ((u, v, found[u].get(v, 0.0)) for u, v in nx.non_edges(graph.source))
    require(pairs := [(graph.number(u), graph.number(v)) for u, v in ebunch])
    decline(any(u == v for u, v in pairs), "a node paired with itself")
    scores = array(algorithm(graph.graph, pairs).column(2)).tolist()
    return ((u, v, score) for (u, v), score in zip(list(ebunch), scores, strict=True))


def jaccard_coefficient(graph: Converted, ebunch: Any) -> Predictions:
    return _predict(algorithms.jaccard_coefficient, graph, ebunch)


def adamic_adar_index(graph: Converted, ebunch: Any) -> Predictions:
    return _predict(algorithms.adamic_adar_index, graph, ebunch)


def simrank_similarity(
    graph: Converted,
    source: Node,
    target: Node,
    importance_factor: float,
    max_iterations: int,
    tolerance: float,
) -> Any:
    require(len(graph))
    decline(source is None and target is not None, "a target without a source")
    one, other = (None if each is None else graph.number(each) for each in (source, target))
    with requiring("not settled"):
        table = algorithms.simrank_similarity(
            graph.weighted("weight"), one, other, importance_factor, max_iterations, tolerance
        )
    rows = graph.nodes if source is None else [source]
    found = {node: dict.fromkeys(graph.nodes, 0.0) for node in rows}
    for (u, v), score in zip(graph.pairs(table), array(table["similarity"]).tolist(), strict=True):
        found[u][v] = score
    return found if source is None else found[source] if target is None else found[source][target]
