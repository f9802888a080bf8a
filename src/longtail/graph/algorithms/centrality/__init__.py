"""How central each vertex is."""

import math
from typing import Annotated, Any, Unpack

from longtail.errors import OptionError, fraction, whole_number
from longtail.graph.algorithms.arguments import (
    AnyGraph,
    Id,
    MaxRounds,
    Seed,
    Tolerance,
    Weight,
    boolean,
    check_graph,
    finite_number,
    some_ids,
    stopping_tolerance,
)
from longtail.graph.algorithms.programs import algorithm, run
from longtail.graph.flash.keywords import RunKeywords
from longtail.signatures import Result

__all__ = [
    "betweenness_centrality",
    "closeness_centrality",
    "degree_centrality",
    "edge_betweenness_centrality",
    "eigenvector_centrality",
    "harmonic_centrality",
    "hits",
    "katz_centrality",
    "pagerank",
    "personalized_pagerank",
]

Samples = Annotated[int | None, "Estimate it from so many random starts. By default, it is exact."]
Starts = Annotated[list[Id] | None, "Estimate it from the starts with these ids instead."]


@algorithm
def pagerank(
    graph: AnyGraph,
    damping: Annotated[float, "How likely the walk is to follow an edge."] = 0.85,
    iterations: Annotated[
        int | None, "The number of rounds. By default, until scores settle."
    ] = None,
    *,
    tolerance: Annotated[float, "Scores have settled when all together change less."] = 1e-9,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The share of its time that a random walk spends at each vertex.

    Returns:
        `id` and `score`. The scores add up to 1.

    Example:
        >>> # A cycle, and an exit.
        >>> graph = lt.Graph.from_edges([1, 2, 3, 3], [2, 3, 1, 4], directed=True)
        >>> lt.algorithms.pagerank(graph).to_pandas().round(2)
           id  score
        0   1   0.21
        1   2   0.26
        2   3   0.31
        3   4   0.21
    """
    damping, tolerance = fraction("damping", damping), stopping_tolerance("tolerance", tolerance)
    if iterations is not None:
        iterations = whole_number("iterations", iterations, least=0)
    elif damping == 1:
        raise OptionError("With --damping 1 the scores may never settle. Give --iterations.")
    given: dict[str, Any] = {"damping": damping, "iterations": iterations, "tolerance": tolerance}
    return run(
        "centrality/pagerank", _fill_missing_weights(graph, weight), options, weight, **given
    )


@algorithm
def personalized_pagerank(
    graph: AnyGraph,
    sources: Annotated[list[Id], "The ids of the vertices that the walk jumps back to."],
    damping: Annotated[float, "How likely the walk is to follow an edge."] = 0.85,
    *,
    tolerance: Tolerance = 1e-9,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The share of its time that a random walk from some sources spends at each vertex.

    Returns:
        `id` and `score`. The scores add up to 1.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 3], [2, 3, 4])  # A path.
        >>> lt.algorithms.personalized_pagerank(graph, sources=[1]).to_pandas().round(2)
           id  score
        0   1   0.30
        1   2   0.36
        2   3   0.24
        3   4   0.10
    """
    return run(
        "centrality/personalized_pagerank",
        _fill_missing_weights(graph, weight),
        options,
        weight,
        sources=some_ids("sources", sources),
        damping=finite_number("damping", fraction("damping", damping), most=0.9999),
        tolerance=stopping_tolerance("tolerance", tolerance),
    )


def _fill_missing_weights(graph: AnyGraph, weight: str | None) -> AnyGraph:
    """Give a weight of 1 to each edge that lacks one, as NetworkX does."""
    return check_graph(graph)._with_ones(weight) if isinstance(weight, str) else graph


@algorithm
def degree_centrality(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """Each vertex's degree, as a share of the other vertices.

    Returns:
        `id` and `score`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.degree_centrality(graph).to_pandas().round(2)
           id  score
        0   1   0.67
        1   2   0.67
        2   3   1.00
        3   4   0.33
    """
    return run("centrality/degree_centrality", graph, options)


@algorithm
def eigenvector_centrality(
    graph: AnyGraph,
    max_iter: MaxRounds = 100,
    tol: Annotated[float, "Scores have settled when they change less on average."] = 1e-6,
    *,
    weight: Weight = None,
    **options: Unpack[RunKeywords],
) -> Result:
    """Scores in proportion to the sum of the scores that point to each vertex.

    Returns:
        `id` and `score`. The scores' squares add up to 1.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.eigenvector_centrality(graph).to_pandas().round(2)
           id  score
        0   1   0.52
        1   2   0.52
        2   3   0.61
        3   4   0.28
    """
    return run(
        "centrality/eigenvector_centrality",
        graph,
        options,
        weight,
        max_iter=whole_number("max_iter", max_iter),
        tol=stopping_tolerance("tol", tol),
    )


@algorithm
def katz_centrality(
    graph: AnyGraph,
    alpha: Annotated[float, "The share of a score that passes along an edge."] = 0.1,
    beta: Annotated[float, "The score that each vertex has of its own."] = 1.0,
    max_iter: MaxRounds = 1000,
    tol: Annotated[float, "Scores have settled when they change less on average."] = 1e-6,
    *,
    beta_property: Annotated[str | None, "A vertex property that multiplies beta."] = None,
    normalized: Annotated[bool, "Scale the scores so that their squares add up to 1."] = True,
    weight: Weight = None,
    **options: Unpack[RunKeywords],
) -> Result:
    """The walks that end at each vertex, of which longer ones count for less.

    Returns:
        `id` and `score`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2], [2, 3], directed=True)  # A path.
        >>> lt.algorithms.katz_centrality(graph, alpha=0.5, normalized=False).to_pydict()
        {'id': [1, 2, 3], 'score': [1.0, 1.5, 1.75]}
    """
    return run(
        "centrality/katz_centrality",
        graph,
        options,
        weight,
        of_vertices={"own": beta_property},
        is_personal=beta_property is not None,
        alpha=finite_number("alpha", alpha),
        beta=finite_number("beta", beta, least=-math.inf),
        max_iter=whole_number("max_iter", max_iter),
        tol=stopping_tolerance("tol", tol),
        normalized=boolean("normalized", normalized),
    )


@algorithm
def hits(
    graph: AnyGraph,
    max_iter: MaxRounds = 10_000,
    tol: Tolerance = 1e-8,
    *,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """How well each vertex points to good authorities, and is pointed to by good hubs.

    Returns:
        `id`, `hub` and `authority`. Each kind of score adds up to 1.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2], [2, 3, 3], directed=True)  # Both point to 3.
        >>> lt.algorithms.hits(graph).to_pandas().round(2)
           id   hub  authority
        0   1  0.62       0.00
        1   2  0.38       0.38
        2   3  0.00       0.62
    """
    return run(
        "centrality/hits",
        graph,
        options,
        weight,
        max_iter=whole_number("max_iter", max_iter),
        tol=stopping_tolerance("tol", tol),
    )


@algorithm
def closeness_centrality(
    graph: AnyGraph,
    *,
    distance: Weight = None,
    wf_improved: Annotated[bool, "Multiply by the share of the vertices that reach it."] = True,
    **options: Unpack[RunKeywords],
) -> Result:
    """One over the mean distance to each vertex, from those that reach it.

    Returns:
        `id` and `score`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.closeness_centrality(graph).to_pandas().round(2)
           id  score
        0   1   0.75
        1   2   0.75
        2   3   1.00
        3   4   0.60
    """
    return run(
        "centrality/closeness_centrality",
        graph,
        options,
        distance,
        wf_improved=boolean("wf_improved", wf_improved),
    )


@algorithm
def harmonic_centrality(
    graph: AnyGraph, *, distance: Weight = None, **options: Unpack[RunKeywords]
) -> Result:
    """The sum of one over the distance to each vertex, from every other.

    Returns:
        `id` and `score`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.harmonic_centrality(graph).to_pydict()
        {'id': [1, 2, 3, 4], 'score': [2.5, 2.5, 3.0, 2.0]}
    """
    return run("centrality/harmonic_centrality", graph, options, distance)


@algorithm
def betweenness_centrality(
    graph: AnyGraph,
    k: Samples = None,
    *,
    sources: Starts = None,
    normalized: Annotated[bool, "Divide by the number of pairs."] = True,
    weight: Weight = None,
    endpoints: Annotated[bool, "Count a path for its own ends too."] = False,
    seed: Seed = 0,
    **options: Unpack[RunKeywords],
) -> Result:
    """The share of the shortest paths between other vertices that cross each vertex.

    Returns:
        `id` and `score`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.betweenness_centrality(graph, normalized=False).to_pydict()
        {'id': [1, 2, 3, 4], 'score': [0.0, 0.0, 2.0, 0.0]}
    """
    return run(
        "centrality/betweenness_centrality",
        graph,
        options,
        weight,
        normalized=boolean("normalized", normalized),
        endpoints=boolean("endpoints", endpoints),
        weighted=weight is not None,
        **_starts(graph, k, sources, seed),
    )


@algorithm
def edge_betweenness_centrality(
    graph: AnyGraph,
    k: Samples = None,
    *,
    sources: Starts = None,
    normalized: Annotated[bool, "Divide by the number of pairs."] = True,
    weight: Weight = None,
    seed: Seed = 0,
    **options: Unpack[RunKeywords],
) -> Result:
    """The share of the shortest paths between all vertices that take each edge.

    Returns:
        `source`, `target` and `score`, for each edge in turn.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.edge_betweenness_centrality(graph, normalized=False).to_pydict()
        {'source': [1, 1, 2, 3], 'target': [2, 3, 3, 4], 'score': [1.0, 2.0, 2.0, 3.0]}
    """
    return run(
        "centrality/edge_betweenness_centrality",
        graph,
        options,
        weight,
        normalized=boolean("normalized", normalized),
        weighted=weight is not None,
        **_starts(graph, k, sources, seed),
    )


def _starts(graph: AnyGraph, k: int | None, sources: object, seed: int) -> dict[str, Any]:
    """Return the parameters by which a program chooses where its searches start."""
    if sources is not None and k is not None:
        raise OptionError("Give --k or --sources, but not both.")
    return {
        "k": check_graph(graph).vertex_count if k is None else whole_number("k", k),
        "sources": None if sources is None else some_ids("sources", sources),
        "seed": whole_number("seed", seed, least=0),
    }
