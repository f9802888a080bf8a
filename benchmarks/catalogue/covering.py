"""Independent sets, covers and colourings. Many answers are right, so each is checked instead."""

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, sparse


def clashes(found):
    """The edges whose ends have one colour."""
    sample, colors = found[0], np.asarray(found[1])
    return np.count_nonzero(colors[sample.sources] == colors[sample.targets])


def flaws(sample, chosen):
    """The edges inside a set of vertices, and the vertices that could join it."""
    near = chosen.copy()
    near[sample.sources[chosen[sample.targets]]] = True
    near[sample.targets[chosen[sample.sources]]] = True
    return np.count_nonzero(chosen[sample.sources] & chosen[sample.targets]) + np.count_nonzero(
        ~near
    )


def networkit_independent_set(sample):
    import networkit as nk

    return sample, nk.independentset.Luby().run(sample.networkit)


CASES = [
    Case(
        "maximal_independent_set",
        sparse,
        200_000,
        1,
        Run(
            lambda s: (s, lt.algorithms.maximal_independent_set(s.graph)),
            lambda found: flaws(found[0], np.isin(np.arange(found[0].count), found[1]["id"])),
        ),
        {
            "NetworKit": Run(
                networkit_independent_set, lambda found: flaws(found[0], np.array(found[1]))
            )
        },
    ),
    Case(
        "minimal_vertex_cover",
        sparse,
        300_000,
        1,
        Run(lambda s: lt.algorithms.minimal_vertex_cover(s.graph)),
    ),
    Case(
        "dominating_set", sparse, 300_000, 1, Run(lambda s: lt.algorithms.dominating_set(s.graph))
    ),
    Case(
        "greedy_color",
        sparse,
        200_000,
        1,
        Run(lambda s: (s, lt.algorithms.greedy_color(s.graph)["color"]), clashes),
        {"igraph": Run(lambda s: (s, s.igraph.vertex_coloring_greedy()), clashes)},
    ),
]
