"""Centralities. Each answer is every vertex's score."""

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, directed, social, sparse


def ours(name, answer=np.asarray, column="score", **given):
    return Run(
        lambda s: getattr(lt.algorithms, name)(s.graph, **given),
        lambda table: answer(table[column].to_numpy()),
    )


def networkit(name, *arguments, answer=np.asarray, **given):
    def call(sample):
        import networkit as nk

        return getattr(nk.centrality, name)(sample.networkit, *arguments, **given).run()

    return Run(call, lambda run: answer(run.scores()))


def shares(scores):
    """Iterations stop a little apart, so each score is compared to a millionth of the greatest."""
    return 1 + np.asarray(scores) / np.max(scores)


def rough_shares(scores):
    """NetworKit stops when the eigenvalue settles, which leaves scores right to a thousandth."""
    return 1000 + shares(scores)


def _networkit_pagerank(sample):
    import networkit as nk

    sinks = nk.centrality.SinkHandling.DistributeSinks
    return nk.centrality.PageRank(sample.networkit, tol=1e-11, distributeSinks=sinks).run()


def _networkit_closeness(sample):
    import networkit as nk

    variant = nk.centrality.ClosenessVariant.GENERALIZED
    return nk.centrality.Closeness(sample.networkit, True, variant).run()


def spread(scores):
    """NetworKit's Katz scores leave out the walks of no edges, so each is 1 less."""
    return 1 + (scores - np.min(scores)) / np.ptp(scores)


def _networkit_edge_betweenness(sample):
    import networkit as nk

    return nk.centrality.Betweenness(sample.networkit, computeEdgeCentrality=True).run()


CASES = [
    Case(
        "degree_centrality",
        sparse,
        1_000_000,
        1,
        ours("degree_centrality", shares),
        {
            "igraph": Run(lambda s: s.igraph.degree(), shares),
            "NetworKit": networkit("DegreeCentrality", True, ignoreSelfLoops=False, answer=shares),
        },
    ),
    Case(
        "pagerank",
        social,
        2**16,
        1,
        ours("pagerank", shares, weight=None),
        {
            "igraph": Run(lambda s: s.igraph.pagerank(), shares),
            "NetworKit": Run(_networkit_pagerank, lambda run: shares(run.scores())),
        },
    ),
    Case(
        "personalized_pagerank",
        sparse,
        100_000,
        1,
        ours("personalized_pagerank", shares, sources=[0], weight=None),
        {"igraph": Run(lambda s: s.igraph.personalized_pagerank(reset_vertices=[0]), shares)},
    ),
    Case(
        "eigenvector_centrality",
        sparse,
        50_000,
        1,
        ours("eigenvector_centrality", rough_shares, tol=1e-8, max_iter=1000),
        {
            "igraph": Run(lambda s: s.igraph.eigenvector_centrality(), rough_shares),
            "NetworKit": networkit("EigenvectorCentrality", 1e-11, answer=rough_shares),
        },
    ),
    Case(
        "hits",
        directed,
        30_000,
        1,
        ours("hits", shares, "hub", weight=None),
        {
            "igraph": Run(
                lambda s: (s.igraph.hub_score(), s.igraph.authority_score()),
                lambda both: shares(both[0]),
            )
        },
    ),
    Case(
        "closeness_centrality",
        sparse,
        3000,
        2,
        ours("closeness_centrality"),
        {
            "igraph": Run(lambda s: s.igraph.closeness(), np.asarray),
            "NetworKit": Run(_networkit_closeness, lambda run: run.scores()),
        },
    ),
    Case(
        "harmonic_centrality",
        sparse,
        3000,
        2,
        ours("harmonic_centrality"),
        {
            "igraph": Run(lambda s: s.igraph.harmonic_centrality(normalized=False), np.asarray),
            "NetworKit": networkit("HarmonicCloseness", False),
        },
    ),
    Case(
        "betweenness_centrality",
        sparse,
        2000,
        2,
        ours("betweenness_centrality", shares),
        {
            "igraph": Run(lambda s: s.igraph.betweenness(), shares),
            "NetworKit": networkit("Betweenness", answer=shares),
        },
    ),
    Case(
        "edge_betweenness_centrality",
        sparse,
        2000,
        2,
        ours("edge_betweenness_centrality", lambda scores: shares(np.sort(scores))),
        {
            "igraph": Run(lambda s: s.igraph.edge_betweenness(), lambda x: shares(np.sort(x))),
            "NetworKit": Run(
                _networkit_edge_betweenness, lambda run: shares(np.sort(run.edgeScores()))
            ),
        },
    ),
    Case(
        "katz_centrality",
        sparse,
        100_000,
        1,
        ours("katz_centrality", spread, alpha=0.05),
        {"NetworKit": networkit("KatzCentrality", 0.05, 0, 1e-4, answer=spread)},
    ),
]
