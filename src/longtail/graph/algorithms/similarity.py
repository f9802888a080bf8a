"""How alike two vertices are."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from longtail.errors import OptionError
from longtail.graph.algorithms.programs import run
from longtail.graph.keywords import RunKeywords

if TYPE_CHECKING:
    from longtail.graph.graph import Graph

__all__ = ["jaccard_coefficient"]


def jaccard_coefficient(
    graph: "Graph",
    ebunch: Iterable[tuple[Any, Any]] | None = None,
    *,
    adjacent: Annotated[bool, "Also list the pairs that an edge joins."] = False,
    **options: Unpack[RunKeywords],
) -> Any:
    """The share of two vertices' neighbours that both have, whatever the edges' direction.

    By default, for each pair that has a neighbour in common and no edge. The other pairs with no
    edge would have 0. `ebunch` names the pairs instead.

    Returns:
        `source`, `target` and `jaccard`.
    """
    if ebunch is None:
        return run("similarity/jaccard_coefficient", graph, options, adjacent=bool(adjacent))
    pairs = list(ebunch)
    if not all(
        hasattr(pair, "__len__") and len(pair) == 2 and not isinstance(pair, str) for pair in pairs
    ):
        raise OptionError("ebunch must be pairs of ids.")
    ends: dict[str, Any] = {
        "sources": [pair[0] for pair in pairs],
        "targets": [pair[1] for pair in pairs],
    }
    return run("similarity/jaccard_of_pairs", graph, options, **ends)
