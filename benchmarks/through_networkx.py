"""NetworkX's functions with `backend="longtail"`, beside NetworkX's own.

A first call counts the conversion, since the graph's cache is cleared before each. NetworkX takes
minutes on a million edges, so it runs once, and by default on a quarter of that. For the full size,
set LONGTAIL_BENCH_EDGES=1000000.
"""

import os
import time
from functools import partial

import numpy as np

from benchmarks.measure import agree, fastest, heading, in_child, row, seconds, times

EDGES = int(os.environ.get("LONGTAIL_BENCH_EDGES", "250000"))
SAMPLE = 20


def social_graph(edges):
    """Ten edges a node. Degrees are skewed, and four edges in five stay in a group of 100."""
    import networkx as nx

    rng, count, drawn = np.random.default_rng(1), edges // 10, 2 * edges
    sources = (count * rng.random(drawn) ** 1.5).astype(int)
    near = sources // 100 * 100 + rng.integers(100, size=drawn)
    targets = np.where(rng.random(drawn) < 0.8, near % count, rng.integers(count, size=drawn))
    pairs = np.unique(np.minimum(sources, targets) * count + np.maximum(sources, targets))
    pairs = rng.permutation(pairs[pairs // count != pairs % count])[:edges]
    return nx.Graph(rng.permutation(count)[np.c_[np.divmod(pairs, count)]].tolist())


def tasks():
    import networkx as nx

    return {
        f"betweenness from {SAMPLE} nodes": partial(nx.betweenness_centrality, k=SAMPLE, seed=1),
        "Louvain": partial(nx.community.louvain_communities, seed=1),
        "clustering": nx.clustering,
        "PageRank": nx.pagerank,
    }


def compare():
    import networkx as nx

    nx.config.warnings_to_ignore.add("cache")
    small, graph = social_graph(2000), social_graph(EDGES)
    for name, task in tasks().items():
        for backend in ("networkx", "longtail"):
            task(small, backend=backend)

        def first_call(task=task):
            graph.__networkx_cache__.clear()
            return task(graph, backend="longtail")

        first_call()  # Kernels are compiled, or loaded, only for a graph that is worth it.
        first, ours = fastest(first_call)
        second, _ = fastest(partial(task, graph, backend="longtail"))
        started = time.perf_counter()
        theirs = task(graph, backend="networkx")
        alone = time.perf_counter() - started
        if name == "Louvain":
            found = [nx.community.modularity(graph, each) for each in (ours, theirs)]
            agree(f"modularity: {found}", found[0] > 0.99 * found[1], True)
        else:
            agree(name, list(ours), list(theirs))
            agree(name, np.allclose([*ours.values()], [*theirs.values()], 1e-9, 0), True)
        row(name, seconds(alone), seconds(first), times(alone / first), seconds(second))


def through_networkx():
    """Betweenness, Louvain, clustering and PageRank as NetworkX's backend."""
    columns = "NetworkX", "Longtail, converting", "Speed-up", "A second call"
    heading(f"Through NetworkX, on {EDGES:,} edges", "", *columns)
    in_child(compare)


SUITES = [through_networkx]
