"""Single paths, listed step by step."""

from typing import Annotated, Unpack

from longtail.errors import whole_number
from longtail.graph.algorithms.arguments import (
    AnyGraph,
    Source,
    Target,
    Weight,
    boolean,
    check_graph,
    vertex_id,
)
from longtail.graph.algorithms.programs import algorithm, run, too_many
from longtail.graph.flash.keywords import RunKeywords
from longtail.signatures import Result

__all__ = [
    "astar_path",
    "bidirectional_shortest_path",
    "dag_longest_path",
    "shortest_disjoint_paths",
    "shortest_simple_paths",
]


@algorithm
def astar_path(
    graph: AnyGraph,
    source: Source,
    target: Target,
    heuristic: Annotated[
        str | None, "A vertex property that is at most the distance left to the target."
    ] = None,
    *,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """A shortest path between two vertices, found sooner with estimates of the distance left.

    If an estimate is more than the truth, the path may not be a shortest.

    Returns:
        `step`, `id` and `distance` for each vertex of the path. No rows if there is none.

    Example:
        >>> edges = {"source": [1, 2, 1], "target": [2, 3, 3], "weight": [2, 1, 5]}
        >>> vertices = {"id": [1, 2, 3], "left": [2, 1, 0]}
        >>> graph = lt.Graph.from_tables(edges, vertices)
        >>> lt.algorithms.astar_path(graph, source=1, target=3, heuristic="left").to_pydict()
        {'step': [0, 1, 2], 'id': [1, 2, 3], 'distance': [0, 2, 3]}
    """
    ends = {"source": vertex_id(source), "target": vertex_id(target)}
    return run(
        "routes/astar_path",
        graph,
        options,
        weight,
        of_vertices={"estimate": heuristic},
        is_guided=heuristic is not None,
        **ends,
    )


@algorithm
def bidirectional_shortest_path(
    graph: AnyGraph, source: Source, target: Target, **options: Unpack[RunKeywords]
) -> Result:
    """A path with the fewest edges between two vertices, found from both ends.

    Returns:
        `step`, `id` and `distance` for each vertex of the path. No rows if there is none.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.bidirectional_shortest_path(graph, source=1, target=4).to_pydict()
        {'step': [0, 1, 2], 'id': [1, 3, 4], 'distance': [0, 1, 2]}
    """
    ends = {"source": vertex_id(source), "target": vertex_id(target)}
    return run("routes/bidirectional_shortest_path", graph, options, **ends)


@algorithm
def dag_longest_path(
    graph: AnyGraph, *, weight: Weight = "weight", **options: Unpack[RunKeywords]
) -> Result:
    """A path of the greatest total weight in a directed graph with no cycle.

    Returns:
        `step`, `id` and `distance` for each vertex of the path.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 1], [2, 3, 3], weights=[2, 4, 5], directed=True)
        >>> lt.algorithms.dag_longest_path(graph).to_pydict()
        {'step': [0, 1, 2], 'id': [1, 2, 3], 'distance': [0, 2, 6]}
    """
    return run("routes/dag_longest_path", check_graph(graph, directed=True), options, weight)


@algorithm
def shortest_simple_paths(
    graph: AnyGraph,
    source: Source,
    target: Target,
    k: Annotated[int, "The most paths."] = 10,
    *,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The k shortest paths between two vertices that visit no vertex twice, the shortest first.

    Returns:
        `path`, which counts from 0, and `step`, `id` and `distance` for each vertex of it.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 1], [2, 3, 3], weights=[2, 1, 5])  # A triangle.
        >>> lt.algorithms.shortest_simple_paths(graph, source=1, target=3, k=2).to_pydict()
        {'path': [0, 0, 0, 1, 1], 'step': [0, 1, 2, 0, 1], 'id': [1, 2, 3, 1, 3],
         'distance': [0, 2, 3, 0, 5]}
    """
    given = {"source": vertex_id(source), "target": vertex_id(target), "k": whole_number("k", k)}
    with too_many("paths", cure="Give a smaller --k"):
        return run("routes/shortest_simple_paths", graph, options, weight, **given)


@algorithm
def shortest_disjoint_paths(
    graph: AnyGraph,
    source: Source,
    target: Target,
    k: Annotated[int, "The number of paths."] = 2,
    *,
    share_vertices: Annotated[
        bool, "Let paths meet at vertices, though never share an edge."
    ] = False,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The k disjoint paths between two vertices that have the least total weight.

    Returns:
        `path`, which counts from 0, and `step`, `id` and `distance` for each vertex of it.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 3, 4], [2, 3, 4, 1])  # A square.
        >>> lt.algorithms.shortest_disjoint_paths(graph, source=1, target=3, k=2).to_pydict()
        {'path': [0, 0, 0, 1, 1, 1], 'step': [0, 1, 2, 0, 1, 2], 'id': [1, 2, 3, 1, 4, 3],
         'distance': [0, 1, 2, 0, 1, 2]}
    """
    given = {"source": vertex_id(source), "target": vertex_id(target), "k": whole_number("k", k)}
    given["share_vertices"] = boolean("share_vertices", share_vertices)
    return run("routes/shortest_disjoint_paths", graph, options, weight, **given)
