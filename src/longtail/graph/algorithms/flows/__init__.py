"""Flows and cuts."""

from typing import Annotated, Any, Unpack

from longtail.errors import OptionError, whole_number
from longtail.graph.algorithms.arguments import (
    AnyGraph,
    Id,
    Source,
    Target,
    Weight,
    check_graph,
    some_ids,
    vertex_id,
)
from longtail.graph.algorithms.programs import algorithm, run
from longtail.graph.flash.keywords import RunKeywords
from longtail.signatures import Result

__all__ = [
    "edge_connectivity_decomposition",
    "gomory_hu_tree",
    "k_edge_subgraphs",
    "k_vertex_components",
    "maximum_flow",
    "maximum_flow_value",
    "min_cost_flow",
    "min_cost_flow_cost",
    "minimum_cut",
    "node_connectivity",
    "steiner_component",
    "stoer_wagner",
]

Capacity = Annotated[str | None, "The edge property of capacities. With None, each is 1."]
Demand = Annotated[str, "The vertex property of what each takes. It gives if that is negative."]
Limit = Annotated[str | None, "The edge property of capacities. Null, or None, means no limit."]
Cost = Annotated[str | None, "The edge property of the cost of a unit. With None, each is 1."]
Connectivity = Annotated[int, "The fewest removals that may disconnect a component."]


@algorithm
def maximum_flow(
    graph: AnyGraph,
    source: Source,
    target: Target,
    capacity: Capacity = "capacity",
    **options: Unpack[RunKeywords],
) -> Result:
    """The flow along each edge when the most flows from a source to a target.

    Returns:
        `source`, `target` and `flow`. An undirected edge is shown in the direction of its flow.

    Example:
        >>> pipes = {"source": [1, 1, 2], "target": [2, 3, 3], "capacity": [5, 1, 3]}
        >>> graph = lt.Graph.from_tables(pipes, directed=True)
        >>> lt.algorithms.maximum_flow(graph, source=1, target=3).to_pydict()
        {'source': [1, 1, 2], 'target': [2, 3, 3], 'flow': [3, 1, 3]}
    """
    return run("flows/maximum_flow", graph, options, capacity, **_ends(source, target))


@algorithm
def maximum_flow_value(
    graph: AnyGraph,
    source: Source,
    target: Target,
    capacity: Capacity = "capacity",
    **options: Unpack[RunKeywords],
) -> Result:
    """The most that can flow from a source to a target.

    Returns:
        `value`, in one row.

    Example:
        >>> pipes = {"source": [1, 1, 2], "target": [2, 3, 3], "capacity": [5, 1, 3]}
        >>> graph = lt.Graph.from_tables(pipes, directed=True)
        >>> lt.algorithms.maximum_flow_value(graph, source=1, target=3).to_pydict()
        {'value': [4]}
    """
    return run("flows/maximum_flow_value", graph, options, capacity, **_ends(source, target))


@algorithm
def minimum_cut(
    graph: AnyGraph,
    source: Source,
    target: Target,
    capacity: Capacity = "capacity",
    **options: Unpack[RunKeywords],
) -> Result:
    """The cut of least capacity that parts a source from a target.

    Returns:
        `id`, `side` (0 with the source, 1 with the target) and `cut`, the cut's capacity.

    Example:
        >>> pipes = {"source": [1, 1, 2], "target": [2, 3, 3], "capacity": [5, 1, 3]}
        >>> graph = lt.Graph.from_tables(pipes, directed=True)
        >>> lt.algorithms.minimum_cut(graph, source=1, target=3).to_pydict()
        {'id': [1, 2, 3], 'side': [0, 0, 1], 'cut': [4, 4, 4]}
    """
    return run("flows/minimum_cut", graph, options, capacity, **_ends(source, target))


@algorithm
def min_cost_flow(
    graph: AnyGraph,
    demand: Demand = "demand",
    capacity: Limit = "capacity",
    weight: Cost = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The cheapest flow in a directed graph that meets each vertex's demand.

    Returns:
        `source`, `target` and `flow`, for each edge in turn.

    Example:
        >>> roads = {"source": [1, 1, 2], "target": [2, 3, 3], "weight": [1, 5, 1]}
        >>> roads["capacity"] = [2, 9, 9]
        >>> towns = {"id": [1, 2, 3], "demand": [-3, 0, 3]}
        >>> graph = lt.Graph.from_tables(roads, towns, directed=True)
        >>> lt.algorithms.min_cost_flow(graph).to_pydict()
        {'source': [1, 1, 2], 'target': [2, 3, 3], 'flow': [2, 1, 2]}
    """
    return _at_least_cost("flows/min_cost_flow", graph, options, demand, capacity, weight)


@algorithm
def min_cost_flow_cost(
    graph: AnyGraph,
    demand: Demand = "demand",
    capacity: Limit = "capacity",
    weight: Cost = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The least cost of a flow in a directed graph that meets each vertex's demand.

    Returns:
        `value`, in one row.

    Example:
        >>> roads = {"source": [1, 1, 2], "target": [2, 3, 3], "weight": [1, 5, 1]}
        >>> roads["capacity"] = [2, 9, 9]
        >>> towns = {"id": [1, 2, 3], "demand": [-3, 0, 3]}
        >>> graph = lt.Graph.from_tables(roads, towns, directed=True)
        >>> lt.algorithms.min_cost_flow_cost(graph).to_pydict()
        {'value': [9]}
    """
    return _at_least_cost("flows/min_cost_flow_cost", graph, options, demand, capacity, weight)


@algorithm
def gomory_hu_tree(
    graph: AnyGraph, capacity: Capacity = "capacity", **options: Unpack[RunKeywords]
) -> Result:
    """A tree that holds a minimum cut between every two vertices of an undirected graph.

    Returns:
        `source`, `target` and `weight`. The lightest edge between two vertices is their cut.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 1], [2, 3, 3], weights=[2, 1, 5])  # A triangle.
        >>> lt.algorithms.gomory_hu_tree(graph, capacity="weight").to_pydict()
        {'source': [2, 3], 'target': [1, 1], 'weight': [3, 6]}
    """
    return run("flows/gomory_hu_tree", check_graph(graph, directed=False), options, capacity)


@algorithm
def stoer_wagner(
    graph: AnyGraph, weight: Weight = "weight", **options: Unpack[RunKeywords]
) -> Result:
    """The lightest cut of an undirected graph into two sides.

    Returns:
        `id`, `side` (0 with the least id, or else 1) and `cut`, the cut's weight.

    Example:
        >>> # Two triangles, and a bridge from 3 to 4.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3, 4, 4, 5], [2, 3, 3, 4, 5, 6, 6])
        >>> lt.algorithms.stoer_wagner(graph).to_pydict()
        {'id': [1, 2, 3, 4, 5, 6], 'side': [0, 0, 0, 1, 1, 1], 'cut': [1, 1, 1, 1, 1, 1]}
    """
    return run("flows/stoer_wagner", check_graph(graph, directed=False), options, weight)


@algorithm
def k_edge_subgraphs(graph: AnyGraph, k: Connectivity, **options: Unpack[RunKeywords]) -> Result:
    """The maximal subgraphs that stay connected without any k - 1 of their edges.

    Returns:
        `id` and `component`, which is its least id. A vertex in no such subgraph stands alone.

    Example:
        >>> # Two triangles, and a bridge from 3 to 4.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3, 4, 4, 5], [2, 3, 3, 4, 5, 6, 6])
        >>> lt.algorithms.k_edge_subgraphs(graph, k=2).to_pydict()
        {'id': [1, 2, 3, 4, 5, 6], 'component': [1, 1, 1, 4, 4, 4]}
    """
    graph = check_graph(graph, directed=False)
    return run("flows/k_edge_subgraphs", graph, options, k=whole_number("k", k))


@algorithm
def edge_connectivity_decomposition(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """For each edge, the greatest k for which it is in a k-edge-connected subgraph.

    Returns:
        `source`, `target` and `connectivity`, for each edge but self-loops.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.edge_connectivity_decomposition(graph).to_pydict()
        {'source': [1, 1, 2, 3], 'target': [2, 3, 3, 4], 'connectivity': [2, 2, 2, 1]}
    """
    return run("flows/edge_connectivity_decomposition", check_graph(graph, directed=False), options)


@algorithm
def steiner_component(
    graph: AnyGraph,
    terminals: Annotated[list[Id], "The ids of the vertices that it must hold."],
    **options: Unpack[RunKeywords],
) -> Result:
    """The subgraph of greatest edge connectivity that holds some given vertices.

    Returns:
        `id` for each of its vertices, and its `connectivity`.

    Example:
        >>> # Two triangles, and a bridge from 3 to 4.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3, 4, 4, 5], [2, 3, 3, 4, 5, 6, 6])
        >>> lt.algorithms.steiner_component(graph, terminals=[1, 2]).to_pydict()
        {'id': [1, 2, 3], 'connectivity': [2, 2, 2]}
    """
    terminals = some_ids("terminals", terminals)
    graph = check_graph(graph, directed=False)
    return run("flows/steiner_component", graph, options, terminals=terminals)


@algorithm
def node_connectivity(
    graph: AnyGraph,
    source: Annotated[Id | None, "With a target, count only the paths from this id."] = None,
    target: Annotated[Id | None, "With a source, count only the paths to this id."] = None,
    **options: Unpack[RunKeywords],
) -> Result:
    """The fewest vertices whose removal disconnects the graph, or a source from a target.

    Returns:
        `value`, in one row. An edge from the source to the target counts as one.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 3, 4], [2, 3, 4, 1])  # A square.
        >>> lt.algorithms.node_connectivity(graph).to_pydict()
        {'value': [2]}
    """
    if (source is None) != (target is None):
        raise OptionError("Give both --source and --target, or neither.")
    ends = {"start": None, "goal": None} if source is None else _ends(source, target)
    return run("flows/node_connectivity", graph, options, **ends)


@algorithm
def k_vertex_components(graph: AnyGraph, k: Connectivity, **options: Unpack[RunKeywords]) -> Result:
    """The maximal subgraphs that stay connected without any k - 1 of their vertices.

    Returns:
        `component`, a number from 0, and `id`. A vertex may be in several, or in none.

    Example:
        >>> # Two triangles share 3.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3, 3, 4], [2, 3, 3, 4, 5, 5])
        >>> lt.algorithms.k_vertex_components(graph, k=2).to_pydict()
        {'component': [0, 0, 0, 1, 1, 1], 'id': [3, 4, 5, 1, 2, 3]}
    """
    graph = check_graph(graph, directed=False)
    return run("flows/k_vertex_components", graph, options, k=whole_number("k", k))


def _ends(source: object, target: object) -> dict[str, Any]:
    """Return the source and the target under the names that the programs give them."""
    return {"start": vertex_id(source), "goal": vertex_id(target)}


def _at_least_cost(
    name: str,
    graph: AnyGraph,
    options: RunKeywords,
    demand: str,
    capacity: str | None,
    weight: str | None,
) -> Result:
    """Run a program that uses the library `simplex`."""
    if demand is None:
        raise OptionError("--demand must name a vertex property.")
    return run(
        name,
        check_graph(graph, directed=True),
        options,
        weight,
        of_vertices={"demand": demand},
        of_edges={"capacity": capacity},
        is_limited=capacity is not None,
    )
