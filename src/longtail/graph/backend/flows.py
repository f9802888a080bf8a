"""NetworkX's flows, cuts and connectivity."""

import math
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import networkx as nx
import numpy as np
import pyarrow as pa

from longtail.graph import algorithms
from longtail.graph.backend.connectivity import is_connected
from longtail.graph.backend.conversion import (
    Converted,
    Node,
    array,
    as_numbers,
    only_value,
    with_columns,
)
from longtail.graph.backend.refusals import decline, require, requiring
from longtail.graph.graph import Graph
from longtail.kernels.arrays import Array, Flags

Flows = dict[Node, dict[Node, Any]]


def _capacities(graph: Converted, name: Any) -> tuple[Array, Flags]:
    """Return each edge's capacity, and whether it has no limit. That is so if it has none."""
    values = list(chain.from_iterable(graph.edge_values(name, math.inf)))
    is_unlimited = np.array([each == math.inf for each in values], np.bool_)
    return as_numbers([[0 if each == math.inf else each for each in values]]), is_unlimited


def _network(graph: Converted, capacity: Any, flow_func: Any) -> tuple[Graph[pa.Table], Any]:
    """Return the graph with `capacity`, and the great number that stands for no limit."""
    decline(flow_func is not None, "a flow_func")
    require(not graph.is_multi)
    limits, is_unlimited = _capacities(graph, capacity)
    limits = np.maximum(limits, 0)
    unlimited = 2 * limits.sum() + 1
    capacities = np.where(is_unlimited, unlimited, limits)
    return with_columns(graph.graph, {"capacity": capacities}), unlimited


def _between(
    algorithm: Callable[..., pa.Table], graph: Converted, ends: tuple[Node, Node], *options: Any
) -> tuple[pa.Table, Any]:
    """Run an algorithm of flow. Return its table, and the value from which a flow is unbounded."""
    source, target = map(graph.number, ends)
    require(source != target)
    network, unlimited = _network(graph, *options)
    return algorithm(network, source, target), unlimited


def maximum_flow_value(graph: Converted, _s: Node, _t: Node, capacity: Any, flow_func: Any) -> Any:
    table, unlimited = _between(algorithms.maximum_flow_value, graph, (_s, _t), capacity, flow_func)
    require((value := only_value(table)) < unlimited)
    return value


minimum_cut_value = maximum_flow_value


def maximum_flow(
    graph: Converted, _s: Node, _t: Node, capacity: Any, flow_func: Any
) -> tuple[Any, Flows]:
    table, unlimited = _between(algorithms.maximum_flow, graph, (_s, _t), capacity, flow_func)
    amounts, start = array(table["flow"]), graph.number(_s)
    leaving, entering = (amounts[array(table[end]) == start].sum() for end in ("source", "target"))
    require(leaving - entering < unlimited / 1.5)  # With room for rounding.
    flows = {node: dict.fromkeys(row, 0) for node, row in graph.source.adjacency()}
    for (u, v), amount in zip(graph.pairs(table), amounts.tolist(), strict=True):
        flows[u][v] = amount or 0
    return (leaving - entering).item(), flows


def _sides(graph: Converted, table: pa.Table) -> tuple[list[Node], list[Node]]:
    sides = array(table["side"])
    return graph.named(np.flatnonzero(sides == 0)), graph.named(np.flatnonzero(sides))


def minimum_cut(
    graph: Converted, _s: Node, _t: Node, capacity: Any, flow_func: Any
) -> tuple[Any, tuple[set[Node], ...]]:
    table, unlimited = _between(algorithms.minimum_cut, graph, (_s, _t), capacity, flow_func)
    require((value := only_value(table)) < unlimited)
    return value, tuple(map(set, _sides(graph, table)))


def gomory_hu_tree(graph: Converted, capacity: Any, flow_func: Any) -> nx.Graph:
    require(len(graph))
    network, unlimited = _network(graph, capacity, flow_func)
    table = algorithms.gomory_hu_tree(network)
    require(((cuts := array(table["weight"])) < unlimited).all())
    tree = nx.Graph()
    tree.add_nodes_from(graph.nodes)
    edges = zip(graph.pairs(table), cuts.tolist(), strict=True)
    tree.add_weighted_edges_from((u, v, cut) for (u, v), cut in edges)
    return tree


def stoer_wagner(graph: Converted, weight: Any, heap: Any) -> tuple[Any, tuple[list[Node], ...]]:
    require(len(graph) > 1 and is_connected(graph))
    with requiring("negative"):
        table = algorithms.stoer_wagner(graph.weighted(weight))
    return only_value(table), _sides(graph, table)


def node_connectivity(graph: Converted, s: Node, t: Node, flow_func: Any) -> int:
    require(len(graph) and (s is None) == (t is None))
    decline(flow_func is not None, "a flow_func")
    if s is not None:
        ends = graph.number(s), graph.number(t)
        return int(only_value(algorithms.node_connectivity(graph.graph, *ends)))
    # NetworkX bounds the result by a degree, in which each of these counts.
    decline(graph.directed or not graph.is_simple, "directions, self-loops or parallel edges")
    return int(only_value(algorithms.node_connectivity(graph.graph)))


def k_edge_subgraphs(graph: Converted, k: int) -> Iterator[set[Node]]:
    require(k >= 1)
    decline(graph.directed, "a directed graph")
    return iter(graph.groups(array(algorithms.k_edge_subgraphs(graph.graph, k)["component"])))


def _cheapest_flow(
    graph: Converted, demand: Any, capacity: Any, weight: Any
) -> tuple[Array, Array]:
    """Return each edge's flow, and its cost for a unit."""
    require(graph.directed and len(graph))
    limits, is_unlimited = _capacities(graph, capacity)
    costs = as_numbers(graph.edge_values(weight, 0))
    demands = as_numbers([[own.get(demand, 0) for own in graph.source.nodes.values()]])
    require(demands.sum() == 0 and (limits >= 0).all())
    of_edges = {"capacity": pa.array(limits, mask=is_unlimited), "weight": costs}
    with requiring("No flow", "no least cost"):
        table = algorithms.min_cost_flow(with_columns(graph.graph, of_edges, {"demand": demands}))
    return array(table["flow"]), costs


def min_cost_flow(graph: Converted, demand: Any, capacity: Any, weight: Any) -> Flows:
    amounts, _ = _cheapest_flow(graph, demand, capacity, weight)
    flows: Flows = {node: {} for node in graph.nodes}
    for (u, v, *key), amount in zip(graph.edges(), amounts.tolist(), strict=True):
        if key:
            flows[u].setdefault(v, {})[key[0]] = amount
        else:
            flows[u][v] = amount
    return flows


def min_cost_flow_cost(graph: Converted, demand: Any, capacity: Any, weight: Any) -> Any:
    amounts, costs = _cheapest_flow(graph, demand, capacity, weight)
    # Python's integers do not overflow.
    return sum(each * cost for each, cost in zip(amounts.tolist(), costs.tolist(), strict=True))
