"""Finding small graphs in a large one."""

import dataclasses

import numpy as np
import pyarrow as pa

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, Sample, directed, roads, sparse

SQUARE = Sample(4, np.arange(4), np.array([1, 2, 3, 0]), np.ones(4))
CHAIN = Sample(3, np.arange(2), np.arange(1, 3), np.ones(2), True, {"label": pa.array(range(3))})


def labelled(make, labels):
    def made(count):
        sample = make(count)
        label = np.random.default_rng(1).integers(0, labels, sample.count)
        return dataclasses.replace(sample, vertex_properties={"label": label})

    return made


def database(count):
    """Graphs of 20 vertices."""
    whole = labelled(sparse, 4)(count)
    targets = np.minimum(whole.sources // 20 * 20 + whole.targets % 20, count - 1)
    return dataclasses.replace(
        whole, sources=whole.sources[::4], targets=targets[::4], weights=whole.weights[::4]
    )


def igraph_motifs(sample):
    found = []
    sample.igraph.motifs_randesu(
        3, callback=lambda _, members, shape: found.append((shape, members))
    )
    return found


ours = lt.algorithms
CASES = [
    Case(
        "graph_simulation",
        labelled(directed, 4),
        300_000,
        1,
        Run(lambda s: ours.graph_simulation(s.graph, CHAIN.graph, label="label")),
    ),
    Case(
        "dual_simulation",
        labelled(directed, 4),
        300_000,
        1,
        Run(lambda s: ours.dual_simulation(s.graph, CHAIN.graph, label="label")),
    ),
    Case(
        "subgraph_isomorphisms",
        roads,
        3000,
        1,
        Run(lambda s: ours.subgraph_isomorphisms(s.graph, SQUARE.graph)),
        {"igraph": Run(lambda s: s.igraph.get_subisomorphisms_vf2(SQUARE.igraph))},
    ),
    Case(
        "subgraph_occurrences",
        sparse,
        30_000,
        1,
        Run(lambda s: ours.subgraph_occurrences(s.graph, SQUARE.graph)),
    ),
    Case(
        "reachability_matches",
        labelled(directed, 10),
        100_000,
        1,
        Run(lambda s: ours.reachability_matches(s.graph, CHAIN.graph, label="label", max_hops=2)),
    ),
    Case(
        "motif_counts",
        sparse,
        5000,
        1,
        Run(lambda s: ours.motif_counts(s.graph, 4), lambda t: np.sort(t["count"])),
        {
            "igraph": Run(
                lambda s: s.igraph.motifs_randesu(4),
                lambda found: np.sort([n for n in found if n > 0]),
            )
        },
    ),
    Case(
        "motifs",
        sparse,
        10_000,
        1,
        Run(lambda s: ours.motifs(s.graph)),
        {"igraph": Run(igraph_motifs)},
    ),
    Case(
        "frequent_patterns",
        labelled(roads, 4),
        20_000,
        1,
        Run(lambda s: ours.frequent_patterns(s.graph, s.count // 50, label="label")),
    ),
    Case(
        "frequent_subgraphs",
        database,
        20_000,
        1,
        Run(lambda s: ours.frequent_subgraphs(s.graph, s.count // 100, label="label")),
    ),
]
