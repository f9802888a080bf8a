"""Structures that answer later questions about paths."""

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, acyclic, roads, social


def _landmarks(sample):
    import networkit as nk

    return nk.distance.PrunedLandmarkLabeling(sample.networkit).run()


def _distances_by_landmarks(index):
    """From vertex 0 to the first 100, or -1."""
    found = [index.query(0, other) for other in range(100)]
    return [far if far < 2**32 else -1 for far in found]


def _distances_by_labels(table):
    hubs = {}
    for row in table.filter(table["id"].to_numpy() < 100).to_pylist():
        hubs.setdefault(row["id"], {})[row["hub"]] = row["distance"]
    return [
        min((far + hubs[0][hub] for hub, far in hubs[other].items() if hub in hubs[0]), default=-1)
        for other in range(100)
    ]


CASES = [
    Case(
        "reachability_labels",
        acyclic,
        5000,
        2,
        Run(lambda s: lt.algorithms.reachability_labels(s.graph)),
    ),
    Case(
        "distance_labels",
        social,
        16_384,
        1.5,
        Run(lambda s: lt.algorithms.distance_labels(s.graph, weight=None), _distances_by_labels),
        {"NetworKit": Run(_landmarks, _distances_by_landmarks)},
    ),
    Case(
        "contraction_hierarchy",
        roads,
        20_000,
        1,
        Run(lambda s: lt.algorithms.contraction_hierarchy(s.graph)),
    ),
    Case("k_path_cover", roads, 100_000, 1, Run(lambda s: lt.algorithms.k_path_cover(s.graph, 6))),
]
