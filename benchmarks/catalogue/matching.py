"""Matchings."""

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, Sample, bipartite, sparse
from benchmarks.graphs import simple


def matchable(count):
    """A bipartite graph with a perfect matching hidden in it."""
    made, half, rng = bipartite(count), count // 2, np.random.default_rng(1)
    sources = np.append(made.sources, np.arange(half))
    return Sample(
        *simple(sources, np.append(made.targets, half + rng.permutation(half)), count, rng)
    )


def ours(name, answer=len):
    return Run(lambda s: getattr(lt.algorithms, name)(s.graph), answer)


def igraph_matching(sample, weights=None):
    sides = (np.arange(sample.count) < sample.count // 2).tolist()
    return sample.igraph.maximum_bipartite_matching(sides, weights)


def whole_weights(count):
    """Weights from 1 to 100, since igraph's method is exact only for whole numbers."""
    made = bipartite(count)
    return Sample(count, made.sources, made.targets, np.ceil(100 * made.weights))


MOST = {"igraph": Run(igraph_matching)}

CASES = [
    Case("maximal_matching", sparse, 500_000, 1, ours("maximal_matching")),
    Case("maximal_bipartite_matching", bipartite, 500_000, 1, ours("maximal_bipartite_matching")),
    Case(
        "maximum_bipartite_matching",
        bipartite,
        200_000,
        1,
        ours("maximum_bipartite_matching"),
        MOST,
    ),
    Case("perfect_matching", matchable, 200_000, 1, ours("perfect_matching"), MOST),
    Case(
        "has_perfect_matching",
        matchable,
        200_000,
        1,
        ours("has_perfect_matching", lambda table: int(table["value"][0].as_py())),
        {"igraph": Run(igraph_matching, lambda found: int(-1 not in found.matching))},
    ),
    Case(
        "minimum_bipartite_vertex_cover",
        bipartite,
        200_000,
        1,
        ours("minimum_bipartite_vertex_cover"),
    ),
    Case(
        "max_weight_bipartite_matching",
        whole_weights,
        10_000,
        1.5,
        ours("max_weight_bipartite_matching", lambda table: table["weight"].to_numpy().sum()),
        {
            "igraph": Run(
                lambda s: igraph_matching(s, "weight"),
                lambda found: sum(edge["weight"] for edge in found.edges()),
            )
        },
    ),
    Case("stable_matching", bipartite, 300_000, 1, ours("stable_matching")),
]
