"""Triangles, cliques and cores."""

import dataclasses

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, bipartite, directed, social, sparse


def column(name):
    return lambda table: table[name].to_numpy()


def centrality(name, **settings):
    def call(sample):
        import networkit as nk

        return getattr(nk.centrality, name)(sample.networkit, **settings).run()

    return call


def scores(algorithm):
    return np.array(algorithm.scores())


def triangles_of_edges(sample):
    import networkit as nk

    return nk.sparsification.TriangleEdgeScore(sample.networkit).run()


def networkit_cliques(sample):
    import networkit as nk

    return nk.clique.MaximalCliques(sample.networkit).run()


def placed(count):
    made, (x, y) = sparse(count), np.random.default_rng(1).random((2, count))
    return dataclasses.replace(made, vertex_properties={"x": x, "y": y})


def uncertain(count):
    made = sparse(count)
    return dataclasses.replace(made, weights=made.weights / made.weights.max())


ours = lt.algorithms
CASES = [
    Case(
        "triangle_count",
        social,
        65_536,
        1.5,
        Run(lambda s: ours.triangle_count(s.graph), lambda t: column("triangles")(t).sum() // 3),
        {
            "igraph": Run(lambda s: s.igraph.list_triangles()),
            "NetworKit": Run(triangles_of_edges, lambda found: scores(found).sum() // 3),
        },
    ),
    Case(
        "all_triangles",
        social,
        32_768,
        1.5,
        Run(lambda s: ours.all_triangles(s.graph)),
        {"igraph": Run(lambda s: s.igraph.list_triangles())},
    ),
    Case(
        "clustering",
        social,
        65_536,
        1.5,
        Run(lambda s: ours.clustering(s.graph), column("clustering")),
        {
            "igraph": Run(lambda s: s.igraph.transitivity_local_undirected(mode="zero"), np.array),
            "NetworKit": Run(centrality("LocalClusteringCoefficient", turbo=True), scores),
        },
    ),
    Case(
        "core_number",
        social,
        262_144,
        1,
        Run(lambda s: ours.core_number(s.graph), column("core")),
        {
            "igraph": Run(lambda s: s.igraph.coreness(), np.array),
            "NetworKit": Run(centrality("CoreDecomposition"), scores),
        },
    ),
    Case(
        "degeneracy_ordering",
        social,
        262_144,
        1,
        Run(lambda s: ours.degeneracy_ordering(s.graph), column("core")),
        {
            "NetworKit": Run(
                centrality("CoreDecomposition", storeNodeOrder=True),
                lambda found: scores(found)[found.getNodeOrder()],
            )
        },
    ),
    Case(
        "find_cliques",
        social,
        4096,
        2,
        Run(lambda s: ours.find_cliques(s.graph)),
        {
            "igraph": Run(lambda s: s.igraph.maximal_cliques()),
            "NetworKit": Run(networkit_cliques, lambda found: len(found.getCliques())),
        },
    ),
    Case(
        "directed_triangles", directed, 300_000, 1, Run(lambda s: ours.directed_triangles(s.graph))
    ),
    Case("maximal_bicliques", bipartite, 50_000, 1, Run(lambda s: ours.maximal_bicliques(s.graph))),
    Case("truss_number", social, 16_384, 1.5, Run(lambda s: ours.truss_number(s.graph))),
    Case("d_core", directed, 300_000, 1, Run(lambda s: ours.d_core(s.graph, 2, 2))),
    Case("kr_cores", placed, 100_000, 1, Run(lambda s: ours.kr_cores(s.graph, 1, 0.1))),
    Case("core_hierarchy", social, 262_144, 1, Run(lambda s: ours.core_hierarchy(s.graph))),
    Case(
        "uncertain_core_number",
        uncertain,
        100_000,
        1,
        Run(lambda s: ours.uncertain_core_number(s.graph, 0.5)),
    ),
]
