"""Depth-first search, orders and cycles."""

import numpy as np

from benchmarks.catalogue.cases import Case, Run, Sample, acyclic, directed, sparse
from benchmarks.catalogue.connectivity import value
from longtail import algorithms


def toured(count):
    """Three cycles through every vertex, as one closed walk."""
    rng = np.random.default_rng(count)
    walk = np.concatenate([rng.permutation(count) for _ in range(3)])
    return Sample(count, walk, np.roll(walk, -1), np.ones(len(walk)))


def _networkit_order(sample):
    import networkit as nk

    return nk.graphtools.topologicalSort(sample.networkit)


def _networkit_search(sample):
    import networkit as nk

    visited = []
    nk.traversal.Traversal.DFSfrom(sample.networkit, 0, visited.append)
    return visited


def _sorting(call, listed=np.asarray):
    """Orders differ, so the answer is how many edges lead forwards."""

    def forwards(result):
        sample, order = result
        place = np.argsort(listed(order))
        return np.count_nonzero(place[sample.sources] < place[sample.targets])

    return Run(lambda sample: (sample, call(sample)), forwards)


CASES = [
    Case(
        "dfs",
        sparse,
        200_000,
        1,
        Run(lambda s: algorithms.dfs(s.graph, 0), lambda found: len(found["preorder"].drop_null())),
        {
            "igraph": Run(lambda s: s.igraph.dfs(0), lambda found: len(found[0])),
            "NetworKit": Run(_networkit_search),
        },
    ),
    Case(
        "topological_sort",
        acyclic,
        300_000,
        1,
        _sorting(
            lambda s: algorithms.topological_sort(s.graph), lambda found: found["id"].to_numpy()
        ),
        {
            "igraph": _sorting(lambda s: s.igraph.topological_sorting()),
            "NetworKit": _sorting(_networkit_order),
        },
    ),
    # igraph remembers this answer, so a second call cannot be timed.
    Case(
        "is_directed_acyclic_graph",
        acyclic,
        300_000,
        1,
        Run(lambda s: algorithms.is_directed_acyclic_graph(s.graph), value),
    ),
    Case("find_cycle", directed, 500_000, 1, Run(lambda s: algorithms.find_cycle(s.graph))),
    Case(
        "cycle_basis",
        sparse,
        50_000,
        1,
        Run(lambda s: algorithms.cycle_basis(s.graph)),
        {"igraph": Run(lambda s: s.igraph.fundamental_cycles())},
    ),
    Case(
        "eulerian_circuit", toured, 200_000, 1, Run(lambda s: algorithms.eulerian_circuit(s.graph))
    ),
    Case(
        "simple_cycles",
        directed,
        3000,
        1,
        Run(lambda s: algorithms.simple_cycles(s.graph, 5)),
        {"igraph": Run(lambda s: s.igraph.simple_cycles(max=5))},
    ),
]
