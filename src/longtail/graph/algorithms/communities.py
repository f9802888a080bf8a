"""Groups of vertices with more edges inside than out."""

from typing import TYPE_CHECKING, Annotated, Any, Unpack

from longtail.errors import whole_number
from longtail.graph.algorithms.programs import Seed, run
from longtail.graph.keywords import RunKeywords

if TYPE_CHECKING:
    from longtail.graph.graph import Graph

__all__ = ["label_propagation_communities"]


def label_propagation_communities(
    graph: "Graph",
    *,
    iterations: Annotated[
        int | None, "Run so many rounds in which all change at once. By default, until none would."
    ] = None,
    seed: Seed = 0,
    **options: Unpack[RunKeywords],
) -> Any:
    """Communities in which each vertex follows most of its neighbours.

    Returns:
        `id` and `community`: its least id, or with `iterations`, the id whose label it took.
    """
    if iterations is None:
        return run(
            "communities/label_propagation_communities",
            graph,
            options,
            seed=whole_number("seed", seed, 0),
        )
    rounds = whole_number("iterations", iterations, least=0)
    return run("communities/synchronous_label_propagation", graph, options, iterations=rounds)
