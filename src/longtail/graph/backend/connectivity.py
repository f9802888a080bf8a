"""NetworkX's components, bridges and tests of shape."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from longtail.graph import algorithms
from longtail.graph.backend.conversion import Converted, Node, array, graph_of, only_value
from longtail.graph.backend.refusals import decline, require, requiring
from longtail.graph.store.joining import pair_keys
from longtail.kernels.arrays import Array


def _components(graph: Converted) -> Array:
    """By vertex, the least id in its component, whatever the edges' direction."""
    return array(algorithms.components(graph.graph)["component"])


def _strong_components(graph: Converted) -> Array:
    return array(algorithms.strongly_connected_components(graph.graph)["component"])


def _count(components: Array) -> int:
    return int((components == np.arange(len(components))).sum())


def connected_components(graph: Converted) -> Iterator[set[Node]]:
    return iter(graph.groups(_components(graph)))


def number_connected_components(graph: Converted) -> int:
    return _count(_components(graph))


def is_connected(graph: Converted) -> bool:
    require(len(graph))
    return not _components(graph).any()


weakly_connected_components = connected_components
number_weakly_connected_components = number_connected_components
is_weakly_connected = is_connected


def node_connected_component(graph: Converted, n: Node) -> set[Node]:
    number, components = graph.number(n), _components(graph)
    return set(graph.named(np.flatnonzero(components == components[number])))


def strongly_connected_components(graph: Converted) -> Iterator[set[Node]]:
    """As from NetworkX, a component comes after all those that it has edges to."""
    components = _strong_components(graph).astype(np.int32)
    sources, targets = components[graph.sources], components[graph.targets]
    is_between = sources != targets
    backwards = graph_of(len(graph), targets[is_between], sources[is_between], directed=True)
    places = np.argsort(array(algorithms.topological_sort(backwards)["id"]))
    return iter(graph.groups(places[components]))


def number_strongly_connected_components(graph: Converted) -> int:
    return _count(_strong_components(graph))


def is_strongly_connected(graph: Converted) -> bool:
    require(len(graph))
    return not _strong_components(graph).any()


def bridges(graph: Converted, root: Any) -> Iterator[tuple[Node, Node]]:
    table = algorithms.bridges(graph.graph)
    found = pair_keys(array(table["source"]), array(table["target"]), directed=False)
    is_bridge = np.isin(pair_keys(graph.sources, graph.targets, directed=False), found)
    if root is not None:
        number, components = graph.number(root), _components(graph)
        is_bridge &= components[graph.sources] == components[number]
    ends = (graph.named(each[is_bridge]) for each in (graph.sources, graph.targets))
    return zip(*ends, strict=True)


def has_bridges(graph: Converted, root: Any) -> bool:
    return any(bridges(graph, root))


def articulation_points(graph: Converted) -> Iterator[Node]:
    return iter(graph.named(algorithms.articulation_points(graph.graph)["id"]))


def biconnected_components(graph: Converted) -> Iterator[set[Node]]:
    return map(set, graph.lists(algorithms.biconnected_components(graph.graph)["vertices"]))


def is_biconnected(graph: Converted) -> bool:
    components = algorithms.biconnected_components(graph.graph)["vertices"]
    return len(components) == 1 and len(components[0]) == len(graph)


def is_bipartite(graph: Converted) -> bool:
    return bool(only_value(algorithms.is_bipartite(graph.graph)))


def color(graph: Converted) -> dict[Node, int]:
    """As in NetworkX, each component's earliest node has the colour 1, unless it is alone."""
    decline(graph.directed, "a directed graph")
    with requiring("not bipartite"):
        sides = array(algorithms.bipartite_sides(graph.graph)["side"])
    has_edge = graph.degrees() > 0
    return dict(zip(graph.nodes, ((1 - sides) * has_edge).tolist(), strict=True))


def is_planar(graph: Converted) -> bool:
    return bool(only_value(algorithms.is_planar(graph.graph)))


def is_forest(graph: Converted) -> bool:
    require(len(graph))
    return len(graph.sources) == len(graph) - number_connected_components(graph)


def is_tree(graph: Converted) -> bool:
    require(len(graph))
    return len(graph.sources) == len(graph) - 1 and is_connected(graph)
