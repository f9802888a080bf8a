"""Louvain and Leiden beside NetworKit and igraph, on unweighted graphs with three kinds of shape.

$LONGTAIL_BENCH_SCALE multiplies their sizes. igraph scores every contender's communities.
"""

import os

import numpy as np

from benchmarks.measure import fastest, geometric_mean, heading, row, seconds, times

#: A result may fall short of the peers' best modularity by this share.
_SHORTFALL = 0.01


def _samples():
    from benchmarks.catalogue.cases import Sample, roads
    from benchmarks.catalogue.communities import planted
    from benchmarks.graphs import power_law

    scale = float(os.environ.get("LONGTAIL_BENCH_SCALE", "1"))
    yield "power law", Sample(*power_law(17 + round(np.log2(scale)), int(1_200_000 * scale)))
    yield "roads", roads(int(490_000 * scale))
    yield "planted", planted(int(100_000 * scale))


def _contenders(method, sample):
    """For each library, its call, and how to read each vertex's community from the result."""
    import networkit as nk

    import longtail as lt

    ours = getattr(lt.algorithms, f"{method.lower()}_communities")
    graph, theirs, other = sample.graph, sample.networkit, sample.igraph
    is_leiden = method == "Leiden"
    in_networkit = nk.community.ParallelLeiden if is_leiden else nk.community.PLM
    return {
        "Longtail": (lambda: ours(graph, weight=None), lambda table: table["community"]),
        "NetworKit": (
            lambda: in_networkit(theirs).run(),
            lambda run: run.getPartition().getVector(),
        ),
        "igraph": (
            lambda: (
                other.community_leiden("modularity") if is_leiden else other.community_multilevel()
            ),
            lambda found: found.membership,
        ),
    }


def _are_connected(sample, labels):
    inside = np.flatnonzero(labels[sample.sources] == labels[sample.targets]).tolist()
    pieces = sample.igraph.subgraph_edges(inside, delete_vertices=False).connected_components()
    return len(pieces) == labels.max() + 1


def communities():
    """Louvain and Leiden: time and modularity, beside NetworKit and igraph."""
    libraries = ("Longtail", "NetworKit", "igraph")
    heading("Communities", "Method", "Graph", "Edges", *libraries, "Gain", "Modularity, in turn")
    gains, faults = [], []
    for kind, sample in _samples():
        for method in ("Louvain", "Leiden"):
            elapsed, scores = [], []
            for library, (call, read) in _contenders(method, sample).items():
                if library != "igraph":  # It has nothing to warm, and takes seconds.
                    call()
                least, result = fastest(call)
                labels = np.unique(read(result), return_inverse=True)[1]
                elapsed.append(least)
                scores.append(sample.igraph.modularity(labels.tolist()))
                if (library, method) == ("Longtail", "Leiden") and not _are_connected(
                    sample, labels
                ):
                    faults.append(f"A community of Leiden's is not connected, on {kind}.")
            if scores[0] < (1 - _SHORTFALL) * max(scores):
                faults.append(f"{method}'s modularity falls short on {kind}.")
            gains.append(min(elapsed[1:]) / elapsed[0])
            shown = ", ".join(f"{each:.4f}" for each in scores)
            row(
                method,
                kind,
                f"{len(sample.sources):,}",
                *map(seconds, elapsed),
                times(gains[-1]),
                shown,
            )
    print(f"\nGeometric mean {times(geometric_mean(gains))}.")
    if faults:
        raise SystemExit("\n".join(faults))


SUITES = [communities]
