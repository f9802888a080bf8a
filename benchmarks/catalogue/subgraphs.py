"""Dense and chosen parts of a graph."""

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, roads, social, sparse, tree


def half(sample):
    return range(0, sample.count, 2)


def networkit_induced(sample):
    import networkit as nk

    return nk.graphtools.subgraphFromNodes(sample.networkit, half(sample))


def igraph_ego(sample):
    return sample.igraph.induced_subgraph(sample.igraph.neighborhood(sample.hub, order=2))


ours = lt.algorithms
CASES = [
    Case(
        "induced_subgraph",
        sparse,
        300_000,
        1,
        Run(lambda s: ours.induced_subgraph(s.graph, half(s))),
        {
            "igraph": Run(
                lambda s: s.igraph.induced_subgraph(half(s)), lambda found: found.ecount()
            ),
            "NetworKit": Run(networkit_induced, lambda found: found.numberOfEdges()),
        },
    ),
    Case(
        "ego_graph",
        social,
        131_072,
        1,
        Run(lambda s: ours.ego_graph(s.graph, s.hub, radius=2)),
        {"igraph": Run(igraph_ego, lambda found: found.ecount())},
    ),
    Case("densest_subgraph", social, 131_072, 1, Run(lambda s: ours.densest_subgraph(s.graph))),
    Case(
        "locally_densest_subgraphs",
        social,
        16_384,
        1.3,
        Run(lambda s: ours.locally_densest_subgraphs(s.graph)),
    ),
    Case("tree_decomposition", tree, 200_000, 1, Run(lambda s: ours.tree_decomposition(s.graph))),
    Case(
        "core_tree_decomposition",
        roads,
        100_000,
        1,
        Run(lambda s: ours.core_tree_decomposition(s.graph, 10)),
    ),
]
