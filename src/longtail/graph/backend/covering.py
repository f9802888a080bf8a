"""NetworkX's colourings, matchings, and independent and dominating sets."""

from typing import Any

import numpy as np

from longtail.graph import algorithms
from longtail.graph.backend.connectivity import is_connected
from longtail.graph.backend.conversion import Converted, Node, array, draw_seed, stable_order
from longtail.graph.backend.refusals import decline, require, requiring
from longtail.kernels.arrays import Array


def colours_of(graph: Converted) -> Array:
    """By vertex, the colour that NetworkX's strategy `largest_first` gives it."""
    decline(graph.directed or not graph.is_simple, "directions, self-loops or parallel edges")
    return array(algorithms.greedy_color(graph.graph)["color"])


def greedy_color(graph: Converted, strategy: Any, interchange: bool) -> dict[Node, int]:
    require(len(graph))
    decline(strategy != "largest_first" or interchange, "another strategy, or interchange")
    colours = colours_of(graph)
    order = stable_order(-graph.degrees())
    return dict(zip(graph.named(order), colours[order].tolist(), strict=True))


def maximal_independent_set(graph: Converted, nodes: Any, seed: Any) -> list[Node]:
    require(len(graph))
    decline(graph.has_loops, "self-loops")
    given: list[Any] = list(map(graph.number, nodes or ()))
    with requiring("neighbours"):
        table = algorithms.maximal_independent_set(graph.graph, given, draw_seed(seed))
    found = array(table["id"])
    return graph.named(found[np.argsort(~np.isin(found, given), kind="stable")])  # Given first.


def dominating_set(graph: Converted, start_with: Any) -> set[Node]:
    require(len(graph) and (start_with is None or start_with in graph.source))
    decline(graph.directed or start_with is not None, "a directed graph, or start_with")
    return set(graph.named(algorithms.dominating_set(graph.graph)["id"]))


def maximal_matching(graph: Converted) -> set[tuple[Node, Node]]:
    return set(graph.pairs(algorithms.maximal_matching(graph.graph)))


def hopcroft_karp_matching(graph: Converted, top_nodes: Any) -> dict[Node, Node]:
    decline(graph.directed, "a directed graph")
    require(top_nodes is not None or is_connected(graph))
    if top_nodes is not None:
        is_top = np.zeros(len(graph), np.bool_)
        is_top[list(map(graph.number, top_nodes))] = True
        is_within = is_top[graph.sources] == is_top[graph.targets]
        decline(is_within.any(), "top_nodes that are not one side of every edge")
    with requiring("bipartite"):
        table = algorithms.maximum_bipartite_matching(graph.graph)
    left, right = graph.named(table["left"]), graph.named(table["right"])
    return dict(zip(left + right, right + left, strict=True))
