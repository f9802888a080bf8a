"""How central each vertex is."""

from typing import TYPE_CHECKING, Annotated, Any, Unpack

from longtail.errors import OptionError, fraction, whole_number
from longtail.graph.algorithms.programs import Weight, run
from longtail.graph.keywords import RunKeywords

if TYPE_CHECKING:
    from longtail.graph.graph import Graph

__all__ = ["pagerank"]

#: Rounding keeps a smaller change from ever being reached.
_FINEST = 1e-14


def pagerank(
    graph: "Graph",
    damping: Annotated[float, "How likely the walk is to follow an edge."] = 0.85,
    iterations: Annotated[
        int | None, "The number of rounds. By default, until scores settle."
    ] = None,
    *,
    tolerance: Annotated[float, "Scores have settled when all together change less."] = 1e-9,
    weight: Weight = None,
    **options: Unpack[RunKeywords],
) -> Any:
    """The share of its time that a random walk spends at each vertex.

    Returns:
        `id` and `score`. The scores add up to 1.
    """
    damping, tolerance = (
        fraction("damping", damping),
        max(fraction("tolerance", tolerance), _FINEST),
    )
    if iterations is not None:
        iterations = whole_number("iterations", iterations, least=0)
    elif damping == 1:
        raise OptionError("With --damping 1 the scores may never settle. Give --iterations.")
    given: dict[str, Any] = {"damping": damping, "iterations": iterations, "tolerance": tolerance}
    return run("centrality/pagerank", graph, options, weight, **given)
