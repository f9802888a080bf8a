"""Components, cut vertices, sides, ears and planarity."""

import numpy as np

from benchmarks.catalogue.cases import Case, Run, Sample, bipartite, roads, sparse
from benchmarks.graphs import simple
from longtail import algorithms


def thin(count, directed=False):
    """Random edges, few enough to leave many components and bridges beside the giant one."""
    rng = np.random.default_rng(count)
    _, low, high, weights = simple(*rng.integers(0, count, (2, 2 * count)), count, rng)
    turned = rng.random(len(low)) < 0.5
    ends = np.where(turned, high, low), np.where(turned, low, high)
    return Sample(count, *ends, weights, directed)


def ringed(count):
    """A cycle through every vertex, and further edges."""
    made, ring = sparse(count, degree=4), np.arange(count)
    ends = np.append(made.sources, ring), np.append(made.targets, np.roll(ring, 1))
    return Sample(*simple(*ends, count, np.random.default_rng(count)))


def value(table):
    return table["value"][0].as_py()


def _component_count(table):
    return len(table["component"].unique())


def _networkit(name):
    def call(sample):
        import networkit as nk

        return getattr(nk.components, name)(sample.networkit).run()

    return Run(call, lambda found: found.numberOfComponents())


CASES = [
    Case(
        "components",
        thin,
        1_000_000,
        1,
        Run(lambda s: algorithms.components(s.graph), _component_count),
        {
            "igraph": Run(lambda s: s.igraph.connected_components()),
            "NetworKit": _networkit("ConnectedComponents"),
        },
    ),
    Case(
        "strongly_connected_components",
        lambda count: thin(count, directed=True),
        500_000,
        1,
        Run(lambda s: algorithms.strongly_connected_components(s.graph), _component_count),
        {
            "igraph": Run(lambda s: s.igraph.connected_components("strong")),
            "NetworKit": _networkit("StronglyConnectedComponents"),
        },
    ),
    Case(
        "bridges",
        thin,
        300_000,
        1,
        Run(lambda s: algorithms.bridges(s.graph)),
        {"igraph": Run(lambda s: s.igraph.bridges())},
    ),
    Case(
        "articulation_points",
        thin,
        300_000,
        1,
        Run(lambda s: algorithms.articulation_points(s.graph)),
        {"igraph": Run(lambda s: s.igraph.articulation_points())},
    ),
    Case(
        "biconnected_components",
        thin,
        200_000,
        1,
        Run(lambda s: algorithms.biconnected_components(s.graph)),
        {
            "igraph": Run(lambda s: s.igraph.biconnected_components()),
            "NetworKit": _networkit("BiconnectedComponents"),
        },
    ),
    Case(
        "is_bipartite",
        bipartite,
        500_000,
        1,
        Run(lambda s: algorithms.is_bipartite(s.graph), value),
        {"igraph": Run(lambda s: s.igraph.is_bipartite(), bool)},
    ),
    Case(
        "bipartite_sides",
        bipartite,
        500_000,
        1,
        Run(lambda s: algorithms.bipartite_sides(s.graph), lambda found: found["side"]),
        {"igraph": Run(lambda s: s.igraph.is_bipartite(True), lambda found: found[1])},
    ),
    Case(
        "ear_decomposition",
        ringed,
        200_000,
        1,
        Run(lambda s: algorithms.ear_decomposition(s.graph)),
    ),
    Case("is_planar", roads, 200_000, 1, Run(lambda s: algorithms.is_planar(s.graph), value)),
]
