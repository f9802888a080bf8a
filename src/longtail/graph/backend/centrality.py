"""NetworkX's centralities."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np

from longtail.errors import InputError
from longtail.graph import algorithms
from longtail.graph.backend import programs
from longtail.graph.backend.conversion import Converted, Node, array, as_numbers, with_columns
from longtail.graph.backend.distances import distances_from
from longtail.graph.backend.refusals import decline, require
from longtail.kernels.arrays import Array

Scores = dict[Node, float]

#: NetworkX finds HITS by ARPACK, which with its default `max_iter` settles to the last digits.
_HITS_ROUNDS, _HITS_TOLERANCE = 100, 1e-13


@contextmanager
def settling(max_iter: Any) -> Iterator[None]:
    """Raise NetworkX's error if the scores do not settle."""
    require(isinstance(max_iter, int) and max_iter > 0)
    try:
        yield
    except InputError as error:
        if "not settled" in str(error):
            raise nx.PowerIterationFailedConvergence(max_iter) from None
        raise


def _shares(graph: Converted, given: Mapping[Node, Any] | None) -> Array:
    """Return a number for each node, scaled to add up to 1. By default they are equal."""
    if given is None:
        return np.full(len(graph), 1 / len(graph))
    numbers = as_numbers([[given.get(node, 0) for node in graph.nodes]])
    require(numbers.sum() != 0)
    return numbers / numbers.sum()  # type: ignore[no-any-return]


def pagerank(
    graph: Converted,
    alpha: float,
    personalization: Mapping[Node, Any] | None,
    max_iter: int,
    tol: float,
    nstart: Mapping[Node, Any] | None,
    weight: Any,
    dangling: Mapping[Node, Any] | None,
) -> Scores:
    require(len(graph))
    decline(not (0 <= alpha <= 1 and tol >= 0), "an alpha or a tolerance out of range")
    homes = _shares(graph, personalization)
    shares = [
        _shares(graph, nstart),
        homes,
        homes if dangling is None else _shares(graph, dangling),
    ]
    with settling(max_iter):
        table = programs.pagerank(
            graph.weighted(weight),
            shares,
            damping=float(alpha),
            max_iter=max_iter,
            tolerance=float(tol * len(graph)),
        )
    return graph.by_node(table["score"])


def hits(
    graph: Converted, max_iter: int, tol: float, nstart: Any, normalized: bool
) -> tuple[Scores, Scores]:
    require(len(graph) > 1 and len(graph.sources) and max_iter > 0)
    decline(nstart is not None or not normalized, "nstart, or scores that are not normalized")
    decline(max_iter < _HITS_ROUNDS, "a lower max_iter")
    table = algorithms.hits(graph.weighted("weight"), tol=_HITS_TOLERANCE)
    return graph.by_node(table["hub"]), graph.by_node(table["authority"])


def eigenvector_centrality(
    graph: Converted, max_iter: int, tol: float, nstart: Any, weight: Any
) -> Scores:
    require(len(graph))
    decline(nstart is not None, "nstart")
    with settling(max_iter):
        table = algorithms.eigenvector_centrality(
            graph.weighted(weight or None), max_iter, tol, weight="weight"
        )
    return graph.by_node(table["score"])


def katz_centrality(
    graph: Converted,
    alpha: float,
    beta: Any,
    max_iter: int,
    tol: float,
    nstart: Any,
    normalized: bool,
    weight: Any,
) -> Scores:
    require(len(graph))
    decline(nstart is not None, "nstart")
    weighted, beta_property = graph.weighted(weight), None
    if not isinstance(beta, Real):
        require(isinstance(beta, Mapping) and beta.keys() == graph.source.nodes.keys())
        of_vertices = {"beta": as_numbers([[beta[node] for node in graph.nodes]])}
        weighted, beta, beta_property = (with_columns(weighted, {}, of_vertices), 1, "beta")
    with settling(max_iter):
        table = algorithms.katz_centrality(
            weighted,
            alpha,
            beta,
            max_iter,
            tol,
            normalized=bool(normalized),
            weight="weight",
            beta_property=beta_property,
        )
    return graph.by_node(table["score"])


def degree_centrality(graph: Converted) -> Scores:
    require(len(graph) > 1)
    return graph.by_node(algorithms.degree_centrality(graph.graph)["score"])


def closeness_centrality(
    graph: Converted, u: Node, distance: Any, wf_improved: bool
) -> Scores | float:
    require(len(graph))
    if u is None:
        weighted, is_scaled = graph.weighted(distance), bool(wf_improved)
        table = algorithms.closeness_centrality(weighted, distance="weight", wf_improved=is_scaled)
        return graph.by_node(table["score"])
    found = distances_from(graph, graph.weighted(distance, reverse=True), u)
    others, total = len(found) - 1, sum(found.values())
    return others / total * (others / (len(graph) - 1) if wf_improved else 1) if total else 0.0


def harmonic_centrality(graph: Converted, nbunch: Any, distance: Any, sources: Any) -> Scores:
    require(len(graph))
    decline(sources is not None, "sources")
    table = algorithms.harmonic_centrality(graph.weighted(distance), distance="weight")
    scores = graph.by_node(table["score"])
    return {node: scores[node] or 0 for node in graph.source.nbunch_iter(nbunch)}


def _search_options(graph: Converted, k: Any, weight: Any, seed: Any) -> dict[str, Any]:
    """The keywords of both kinds of betweenness. The sample is the one that NetworkX would draw."""
    require(len(graph) and (k is None or (isinstance(k, int | np.integer) and 0 < k <= len(graph))))
    weighted = graph.weighted(weight)
    sources = None if k is None else list(map(graph.number, seed.sample(graph.nodes, k)))
    # Without weights, the searches need no heap.
    name = None if weighted is graph.graph else "weight"
    return {"graph": weighted, "weight": name, "sources": sources}


def betweenness_centrality(
    graph: Converted, k: Any, normalized: bool, weight: Any, endpoints: bool, seed: Any
) -> Scores:
    options = _search_options(graph, None if k == len(graph) else k, weight, seed)
    table = algorithms.betweenness_centrality(
        normalized=bool(normalized), endpoints=bool(endpoints), **options
    )
    scores = graph.by_node(table["score"])
    if k == 1 and not endpoints and len(graph) > 2:  # No search tells anything of the one start.
        scores[graph.nodes[options["sources"][0]]] = math.nan
    return scores


def edge_betweenness_centrality(
    graph: Converted, k: Any, normalized: bool, weight: Any, seed: Any
) -> dict[tuple[Any, ...], float]:
    options = _search_options(graph, k, weight, seed)
    table = algorithms.edge_betweenness_centrality(normalized=bool(normalized), **options)
    return dict(zip(graph.edges(), array(table["score"]).tolist(), strict=True))
