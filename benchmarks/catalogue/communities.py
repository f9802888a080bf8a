"""Communities, partitions and summaries."""

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, Sample, social, sparse
from benchmarks.graphs import simple

_SIZE = 50


def planted(count):
    """Dense groups of 50 vertices, and a few edges between them."""
    rng, count = np.random.default_rng(count), count - count % _SIZE
    sources = np.repeat(np.arange(count), 15)
    targets = sources - sources % _SIZE + rng.integers(0, _SIZE, len(sources))
    strays = rng.random(len(sources)) < 0.02
    targets[strays] = rng.integers(0, count, strays.sum())
    return Sample(*simple(sources, targets, count, rng))


def labelled(count):
    made = sparse(count)
    made.vertex_properties["kind"] = np.arange(count) % 5
    return made


def recovered(labels):
    """Heuristics differ in detail. They must agree, to a tenth, on how much of each planted group
    is together, and on whether one community has swallowed most of the graph."""
    labels = np.asarray(labels)
    groups = labels.reshape(-1, _SIZE)
    together = (groups == np.median(groups, axis=1, keepdims=True)).mean()
    return [round(together, 1), np.bincount(labels).max() <= len(labels) / 2]


def _finding(name, igraph_name, networkit_name, *igraph_arguments, **given):
    def networkit(sample):
        import networkit as nk

        return getattr(nk.community, networkit_name)(sample.networkit).run()

    ours = Run(
        lambda s: getattr(lt.algorithms, name)(s.graph, **given),
        lambda table: recovered(table["community"]),
    )
    return Case(
        name,
        planted,
        30_000,
        1,
        ours,
        {
            "igraph": Run(
                lambda s: getattr(s.igraph, igraph_name)(*igraph_arguments),
                lambda found: recovered(found.membership),
            ),
            "NetworKit": Run(networkit, lambda run: recovered(run.getPartition().getVector())),
        },
    )


def _networkit_triangles(sample):
    import networkit as nk

    return nk.sparsification.TriangleEdgeScore(sample.networkit).run()


def divided(count):
    """Planted groups, with their numbers as each library takes them."""
    import networkit as nk

    made = planted(count)
    made.vertex_properties["community"] = groups = np.arange(made.count) // _SIZE
    made.membership = groups.tolist()
    made.partition = nk.Partition(made.count, made.membership)
    return made


def _networkit_modularity(sample):
    import networkit as nk

    return nk.community.Modularity().getQuality(sample.partition, sample.networkit)


CASES = [
    _finding("louvain_communities", "community_multilevel", "PLM", weight=None),
    _finding("leiden_communities", "community_leiden", "ParallelLeiden", "modularity", weight=None),
    _finding("label_propagation_communities", "community_label_propagation", "PLP"),
    Case(
        "structural_clustering",
        planted,
        50_000,
        1,
        Run(lambda s: lt.algorithms.structural_clustering(s.graph, 0.5)),
    ),
    Case(
        "tie_strength",
        social,
        2**16,
        1.5,
        Run(lambda s: lt.algorithms.tie_strength(s.graph), lambda table: np.sort(table["common"])),
        {"NetworKit": Run(_networkit_triangles, lambda run: np.sort(run.scores()))},
    ),
    Case("semi_clustering", sparse, 5000, 1, Run(lambda s: lt.algorithms.semi_clustering(s.graph))),
    Case(
        "balanced_partition",
        planted,
        50_000,
        1,
        Run(lambda s: lt.algorithms.balanced_partition(s.graph, 8)),
    ),
    Case(
        "snap_aggregation",
        labelled,
        50_000,
        1,
        Run(lambda s: lt.algorithms.snap_aggregation(s.graph, "kind")),
    ),
    Case("coarsening", sparse, 50_000, 1, Run(lambda s: lt.algorithms.coarsening(s.graph, 2))),
    Case(
        "modularity",
        divided,
        100_000,
        1,
        Run(
            lambda s: lt.algorithms.modularity(s.graph, weight=None),
            lambda table: table["modularity"][0].as_py(),
        ),
        {
            "igraph": Run(lambda s: s.igraph.modularity(s.membership), float),
            "NetworKit": Run(_networkit_modularity, float),
        },
    ),
]
