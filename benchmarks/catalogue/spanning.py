"""Spanning trees and certificates."""

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, Sample, sparse


def total(table):
    return table["weight"].to_numpy().sum()


def two_way(count):
    """Strongly connected: each edge runs both ways, with different weights."""
    made = sparse(count, degree=6)
    ends = np.append(made.sources, made.targets), np.append(made.targets, made.sources)
    return Sample(count, *ends, np.append(made.weights, made.weights[::-1]), directed=True)


def igraph_tree(sample):
    return sample, sample.igraph.spanning_tree("weight", return_tree=False)


def networkit_tree(sample):
    import networkit as nk

    kruskal = nk.graph.KruskalMSF(sample.weighted_networkit)
    kruskal.run()
    return kruskal


def networkit_heaviest_tree(sample):
    import networkit as nk

    return nk.graph.RandomMaximumSpanningForest(sample.weighted_networkit).run().getMSF(True)


CASES = [
    Case(
        "minimum_spanning_tree",
        sparse,
        100_000,
        1,
        Run(lambda s: lt.algorithms.minimum_spanning_tree(s.graph), total),
        {
            "igraph": Run(igraph_tree, lambda found: found[0].weights[found[1]].sum()),
            "NetworKit": Run(networkit_tree, lambda found: found.getTotalWeight()),
        },
    ),
    Case(
        "maximum_spanning_tree",
        sparse,
        100_000,
        1,
        Run(lambda s: lt.algorithms.maximum_spanning_tree(s.graph), total),
        {"NetworKit": Run(networkit_heaviest_tree, lambda found: found.totalEdgeWeight())},
    ),
    Case(
        "minimum_spanning_arborescence",
        two_way,
        50_000,
        1,
        Run(lambda s: lt.algorithms.minimum_spanning_arborescence(s.graph), total),
    ),
    Case(
        "sparse_certificate",
        sparse,
        200_000,
        1,
        Run(lambda s: lt.algorithms.sparse_certificate(s.graph, 3)),
    ),
]
