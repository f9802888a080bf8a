"""Triangles and cores. Self-loops and repeated edges do not count."""

from typing import TYPE_CHECKING, Annotated, Any, Unpack

from longtail.errors import one_of
from longtail.graph.algorithms.programs import checked, run
from longtail.graph.keywords import RunKeywords

if TYPE_CHECKING:
    from longtail.graph.graph import Graph

__all__ = ["all_triangles", "clustering", "core_number", "triangle_count"]


def triangle_count(graph: "Graph", **options: Unpack[RunKeywords]) -> Any:
    """The number of triangles at each vertex, whatever the edges' direction.

    Returns:
        `id` and `triangles`. Their sum is three times the graph's triangles.
    """
    return run("cohesion/triangle_count", graph, options)


def all_triangles(graph: "Graph", **options: Unpack[RunKeywords]) -> Any:
    """Each triangle once, whatever the edges' direction.

    Returns:
        The ids `a` < `b` < `c`.
    """
    return run("cohesion/all_triangles", graph, options)


def core_number(graph: "Graph", **options: Unpack[RunKeywords]) -> Any:
    """The greatest k for which each vertex is in the k-core, whatever the edges' direction.

    Returns:
        `id` and `core`.
    """
    return run("cohesion/core_number", graph, options)


def clustering(
    graph: "Graph",
    *,
    definition: Annotated[
        str, "On a directed graph: fagiolo, as in NetworkX, or graphalytics."
    ] = "fagiolo",
    **options: Unpack[RunKeywords],
) -> Any:
    """The clustering coefficient: how many of the possible triangles at each vertex exist.

    Returns:
        `id` and `clustering`, from 0 to 1.
    """
    one_of("definition", definition, ("fagiolo", "graphalytics"))
    is_fagiolo = checked(graph).directed and definition == "fagiolo"
    return run(
        "cohesion/directed_clustering" if is_fagiolo else "cohesion/clustering", graph, options
    )
