"""Likeness and recommendations."""

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, bipartite, sparse


def ratings(count):
    made = bipartite(count, degree=20)
    made.directed = True
    return made


def _networkit_jaccard(sample):
    import networkit as nk

    pairs = nk.linkprediction.MissingLinksFinder(sample.networkit).findAtDistance(2)
    return nk.linkprediction.JaccardIndex(sample.networkit).runOn(pairs)


CASES = [
    Case(
        "jaccard_coefficient",
        sparse,
        5000,
        1,
        Run(
            lambda s: lt.algorithms.jaccard_coefficient(s.graph),
            lambda table: np.sort(table["jaccard"]),
        ),
        {
            "NetworKit": Run(
                _networkit_jaccard, lambda found: np.sort([score for _, score in found])
            )
        },
    ),
    Case(
        "friend_recommendation",
        sparse,
        50_000,
        1,
        Run(lambda s: lt.algorithms.friend_recommendation(s.graph)),
    ),
    Case(
        "simrank_similarity",
        sparse,
        600,
        2,
        Run(lambda s: lt.algorithms.simrank_similarity(s.graph, 0)),
    ),
    Case(
        "collaborative_filtering",
        ratings,
        10_000,
        1,
        Run(lambda s: lt.algorithms.collaborative_filtering(s.graph)),
    ),
]
