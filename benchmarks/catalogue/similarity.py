"""Likeness and recommendations."""

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, bipartite, sparse


def ratings(count):
    made = bipartite(count, degree=20)
    made.directed = True
    return made


def _of_near_pairs(name, column, networkit_name):
    def networkit(sample):
        import networkit as nk

        pairs = nk.linkprediction.MissingLinksFinder(sample.networkit).findAtDistance(2)
        return getattr(nk.linkprediction, networkit_name)(sample.networkit).runOn(pairs)

    ours = Run(lambda s: getattr(lt.algorithms, name)(s.graph), lambda rows: np.sort(rows[column]))
    theirs = Run(networkit, lambda found: np.sort([score for _, score in found]))
    return Case(name, sparse, 5000, 1, ours, {"NetworKit": theirs})


CASES = [
    _of_near_pairs("jaccard_coefficient", "jaccard", "JaccardIndex"),
    _of_near_pairs("adamic_adar_index", "adamic_adar", "AdamicAdarIndex"),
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
