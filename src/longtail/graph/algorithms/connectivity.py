"""Which vertices hang together."""

from typing import TYPE_CHECKING, Any, Unpack

from longtail.graph.algorithms.programs import run
from longtail.graph.keywords import RunKeywords

if TYPE_CHECKING:
    from longtail.graph.graph import Graph

__all__ = ["components"]


def components(graph: "Graph", **options: Unpack[RunKeywords]) -> Any:
    """Connected components, whatever the edges' direction.

    Returns:
        `id` and `component`, which is the component's least id.
    """
    return run("connectivity/components", graph, options)
