"""Distances along paths."""

from typing import Annotated, Any, Unpack

from longtail.errors import InputError, whole_number
from longtail.graph.algorithms.arguments import (
    AnyGraph,
    Id,
    Seed,
    Source,
    Weight,
    boolean,
    optional_id,
    positive_fraction,
    vertex_id,
    vertex_ids,
)
from longtail.graph.algorithms.programs import algorithm, run
from longtail.graph.flash.keywords import RunKeywords
from longtail.signatures import Result

__all__ = [
    "all_pairs_dijkstra_path_length",
    "all_pairs_shortest_path_length",
    "bellman_ford",
    "bfs",
    "diameter",
    "eccentricity",
    "find_negative_cycle",
    "multi_source_bfs",
    "shortest_paths",
    "temporal_shortest_paths",
    "voronoi_cells",
    "voronoi_partition",
]

WithinReach = Annotated[bool, "Skip the pairs that no path joins, and do not refuse the graph."]

#: The message of the check in `bellman_ford.flash`, and the most vertices that are added to it.
_NEGATIVE_CYCLE, _MOST_NAMED = "The source reaches a negative cycle", 20


@algorithm
def bfs(graph: AnyGraph, source: Source, **options: Unpack[RunKeywords]) -> Result:
    """The fewest edges from a source to each vertex.

    Returns:
        `id` and `distance`, which is null where the source cannot reach.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.bfs(graph, source=1).to_pydict()
        {'id': [1, 2, 3, 4], 'distance': [0, 1, 1, 2]}
    """
    return run("paths/bfs", graph, options, source=vertex_id(source))


@algorithm
def shortest_paths(
    graph: AnyGraph, source: Source, *, weight: Weight = "weight", **options: Unpack[RunKeywords]
) -> Result:
    """The least total weight of a path from a source to each vertex. No weight may be negative.

    Returns:
        `id` and `distance`, which is null where the source cannot reach.

    Example:
        >>> # From 1 to 3, the way through 2 is lighter than the edge.
        >>> graph = lt.Graph.from_edges([1, 2, 1, 3], [2, 3, 3, 4], weights=[2, 1, 5, 4])
        >>> lt.algorithms.shortest_paths(graph, source=1).to_pydict()
        {'id': [1, 2, 3, 4], 'distance': [0, 2, 3, 7]}
    """
    return run("paths/shortest_paths", graph, options, weight, source=vertex_id(source))


@algorithm
def bellman_ford(
    graph: AnyGraph, source: Source, *, weight: Weight = "weight", **options: Unpack[RunKeywords]
) -> Result:
    """The least total weight of a path from a source to each vertex, where some may be negative.

    If the source reaches a cycle of negative weight there is no least, and the error names it.

    Returns:
        `id`, `distance`, and the `parent` before it on the path. They are null where the source
        cannot reach.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2], [2, 3, 3], weights=[4, 2, -3], directed=True)
        >>> lt.algorithms.bellman_ford(graph, source=1).to_pydict()
        {'id': [1, 2, 3], 'distance': [0, 4, 1], 'parent': [None, 1, 2]}
    """
    try:
        return run("paths/bellman_ford", graph, options, weight, source=vertex_id(source))
    except InputError as error:
        if str(error) != _NEGATIVE_CYCLE:
            raise
    import pyarrow as pa

    # A program's message is a fixed text, so the cycle is found by another.
    cycle = find_negative_cycle(graph, source, weight=weight, engine=options.get("engine"))
    ids = pa.table(cycle)["source"].to_pylist()
    shown = [*map(repr, ids[:_MOST_NAMED]), *["..."] * (len(ids) > _MOST_NAMED), repr(ids[0])]
    why = "" if graph.directed else " An undirected edge can be taken there and back."
    raise InputError(
        f"{_NEGATIVE_CYCLE}: {' -> '.join(shown)}. So no path is shortest.{why} "
        "find_negative_cycle lists its edges."
    )


@algorithm
def find_negative_cycle(
    graph: AnyGraph,
    source: Annotated[Id | None, "Look only where this id leads. By default, everywhere."] = None,
    *,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """One cycle whose weights add up to less than 0.

    Returns:
        `source`, `target` and `weight` of each of its edges, in order. With none, no rows.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 3], [2, 3, 2], weights=[4, 2, -3], directed=True)
        >>> lt.algorithms.find_negative_cycle(graph).to_pydict()
        {'source': [2, 3], 'target': [3, 2], 'weight': [2, -3]}
    """
    return run("paths/find_negative_cycle", graph, options, weight, start=optional_id(source))


@algorithm
def all_pairs_shortest_path_length(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """The fewest edges from each vertex to each other.

    Returns:
        `source`, `target` and `distance`, for each pair that a path joins.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2], [2, 3], directed=True)  # A path.
        >>> lt.algorithms.all_pairs_shortest_path_length(graph).to_pydict()
        {'source': [1, 1, 1, 2, 2, 3], 'target': [1, 2, 3, 2, 3, 3], 'distance': [0, 1, 2, 0, 1, 0]}
    """
    return run("paths/all_pairs_shortest_path_length", graph, options)


@algorithm
def all_pairs_dijkstra_path_length(
    graph: AnyGraph, *, weight: Weight = "weight", **options: Unpack[RunKeywords]
) -> Result:
    """The least total weight of a path from each vertex to each other.

    Returns:
        `source`, `target` and `distance`, for each pair that a path joins.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2], [2, 3], weights=[5, 2], directed=True)  # A path.
        >>> lt.algorithms.all_pairs_dijkstra_path_length(graph).to_pydict()
        {'source': [1, 1, 1, 2, 2, 3], 'target': [1, 2, 3, 2, 3, 3], 'distance': [0, 5, 7, 0, 2, 0]}
    """
    return run("paths/all_pairs_dijkstra_path_length", graph, options, weight)


@algorithm
def multi_source_bfs(
    graph: AnyGraph,
    sources: Annotated[list[Id], "The ids of the vertices to start from."],
    **options: Unpack[RunKeywords],
) -> Result:
    """The fewest edges from each of several sources to each vertex.

    Returns:
        `source`, `target` and `distance`, for each pair that a path joins.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2], [2, 3])  # A path.
        >>> lt.algorithms.multi_source_bfs(graph, sources=[1, 3]).to_pydict()
        {'source': [1, 1, 1, 3, 3, 3], 'target': [1, 2, 3, 1, 2, 3], 'distance': [0, 1, 2, 2, 1, 0]}
    """
    return run("paths/multi_source_bfs", graph, options, sources=vertex_ids(sources))


@algorithm
def eccentricity(
    graph: AnyGraph,
    *,
    weight: Weight = None,
    within_reach: WithinReach = False,
    **options: Unpack[RunKeywords],
) -> Result:
    """The greatest distance from each vertex to another.

    Returns:
        `id` and `eccentricity`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 3], [2, 3, 4])  # A path.
        >>> lt.algorithms.eccentricity(graph).to_pydict()
        {'id': [1, 2, 3, 4], 'eccentricity': [3, 2, 2, 3]}
    """
    return run(
        "paths/eccentricity",
        graph,
        options,
        weight,
        within_reach=boolean("within_reach", within_reach),
    )


@algorithm
def diameter(
    graph: AnyGraph,
    *,
    weight: Weight = None,
    within_reach: WithinReach = False,
    **options: Unpack[RunKeywords],
) -> Result:
    """The greatest distance from one vertex to another.

    Returns:
        One row with `diameter`, which is null if there is no vertex.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 3], [2, 3, 4])  # A path.
        >>> lt.algorithms.diameter(graph).to_pydict()
        {'diameter': [3]}
    """
    return run(
        "paths/diameter", graph, options, weight, within_reach=boolean("within_reach", within_reach)
    )


@algorithm
def temporal_shortest_paths(
    graph: AnyGraph,
    source: Source,
    *,
    time: Annotated[str, "The edge property of the times of departure, as numbers."] = "time",
    duration: Annotated[str | None, "The edge property of durations. By default, 0."] = None,
    start: Annotated[float | None, "The time to set out. By default, the first edge's."] = None,
    end: Annotated[float | None, "The latest time to arrive."] = None,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The lightest and the earliest journeys from a source, along edges that each have a time.

    Returns:
        `id`, the least `distance` of a journey and the earliest `arrival` of any, or nulls.

    Example:
        >>> # The link from 2 to 4 leaves before anyone from 1 arrives.
        >>> links = {"source": [1, 2, 2], "target": [2, 3, 4], "time": [9, 10, 8]}
        >>> graph = lt.Graph.from_tables(links, directed=True)
        >>> lt.algorithms.temporal_shortest_paths(graph, source=1).to_pydict()
        {'id': [1, 2, 3, 4], 'distance': [0, 1, 2, None], 'arrival': [8, 9, 10, None]}
    """
    given = {
        "source": vertex_id(source),
        "start": start,
        "end": end,
        "is_instant": duration is None,
    }
    times = {"time": time, "duration": duration}
    return run("paths/temporal_shortest_paths", graph, options, weight, of_edges=times, **given)


@algorithm
def voronoi_cells(
    graph: AnyGraph,
    center_nodes: Annotated[list[Id], "The ids of the centres."],
    *,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The centre from which each vertex is nearest.

    Returns:
        `id`, `center` and `distance`, which are null where no centre can reach.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 3], [2, 3, 4])  # A path.
        >>> lt.algorithms.voronoi_cells(graph, center_nodes=[1, 4]).to_pydict()
        {'id': [1, 2, 3, 4], 'center': [1, 1, 4, 4], 'distance': [0, 1, 1, 0]}
    """
    return run("paths/voronoi_cells", graph, options, weight, centers=vertex_ids(center_nodes))


@algorithm
def voronoi_partition(
    graph: AnyGraph,
    probability: Annotated[float, "How likely a vertex is to be a centre at first."] = 0.001,
    *,
    radius: Annotated[int | None, "The most edges from a centre to a vertex of its block."] = None,
    seed: Seed = 0,
    **options: Unpack[RunKeywords],
) -> Result:
    """Split the vertices into connected blocks around random centres.

    Returns:
        `id`, its block's `center`, and the `distance` from it in edges within the block.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 3, 4, 5], [2, 3, 4, 5, 6])  # A path.
        >>> lt.algorithms.voronoi_partition(graph, radius=1).to_pydict()
        {'id': [1, 2, 3, 4, 5, 6], 'center': [2, 2, 2, 4, 4, 6], 'distance': [1, 0, 1, 0, 1, 0]}
    """
    given: dict[str, Any] = {"probability": positive_fraction("probability", probability)}
    given["radius"] = None if radius is None else whole_number("radius", radius, least=0)
    given["seed"] = whole_number("seed", seed, least=0)
    return run("paths/voronoi_partition", graph, options, **given)
