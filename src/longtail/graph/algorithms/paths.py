"""Paths and distances."""

from typing import TYPE_CHECKING, Any, Unpack

from longtail.graph.algorithms.programs import Source, Weight, run, vertex
from longtail.graph.keywords import RunKeywords

if TYPE_CHECKING:
    from longtail.graph.graph import Graph

__all__ = ["bfs", "shortest_paths"]


def bfs(graph: "Graph", source: Source, **options: Unpack[RunKeywords]) -> Any:
    """The fewest edges from a source to each vertex.

    Returns:
        `id` and `distance`, which is null where the source cannot reach.
    """
    return run("paths/bfs", graph, options, source=vertex(source))


def shortest_paths(
    graph: "Graph", source: Source, *, weight: Weight = "weight", **options: Unpack[RunKeywords]
) -> Any:
    """The least total weight of a path from a source to each vertex. No weight may be negative.

    Returns:
        `id` and `distance`, which is null where the source cannot reach.
    """
    return run("paths/shortest_paths", graph, options, weight, source=vertex(source))
