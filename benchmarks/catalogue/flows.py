"""Flows and cuts."""

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, social, sparse


def first(column):
    return lambda table: table[column][0].as_py()


def far(sample):
    """A vertex other than the hub."""
    return (sample.hub + sample.count // 2) % sample.count


def ours(name, answer):
    return Run(lambda s: getattr(lt.algorithms, name)(s.graph, s.hub, far(s), "weight"), answer)


def greatest_surplus(table):
    """What the source sends, since every other vertex sends no more than it gets."""
    sources, targets, flows = (column.to_numpy() for column in table.columns)
    count = max(sources.max(), targets.max()) + 1
    return (np.bincount(sources, flows, count) - np.bincount(targets, flows, count)).max()


def networkit_flow(sample):
    import networkit as nk

    flow = nk.flow.EdmondsKarp(sample.weighted_networkit, sample.hub, far(sample))
    flow.run()
    return flow.getMaxFlow()


def flow_peers(method, answer):
    return {
        "igraph": Run(lambda s: getattr(s.igraph, method)(s.hub, far(s), "weight"), answer),
        "NetworKit": Run(networkit_flow, float),
    }


def value(found):
    return found.value


CASES = [
    Case(
        "maximum_flow",
        sparse,
        30_000,
        1,
        ours("maximum_flow", greatest_surplus),
        flow_peers("maxflow", value),
    ),
    Case(
        "maximum_flow_value",
        sparse,
        30_000,
        1,
        ours("maximum_flow_value", first("value")),
        flow_peers("maxflow_value", float),
    ),
    Case(
        "minimum_cut",
        sparse,
        30_000,
        1,
        ours("minimum_cut", first("cut")),
        flow_peers("mincut", value),
    ),
    Case(
        "gomory_hu_tree",
        sparse,
        600,
        2,
        Run(
            lambda s: lt.algorithms.gomory_hu_tree(s.graph, "weight"),
            lambda table: np.sort(table["weight"]),
        ),
        {
            "igraph": Run(
                lambda s: s.igraph.gomory_hu_tree("weight"), lambda tree: np.sort(tree.es["flow"])
            )
        },
    ),
    Case(
        "stoer_wagner",
        sparse,
        1_500,
        1,
        Run(lambda s: lt.algorithms.stoer_wagner(s.graph), first("cut")),
        {"igraph": Run(lambda s: s.igraph.mincut_value(capacity="weight"), float)},
    ),
    Case(
        "node_connectivity",
        sparse,
        60,
        2,
        Run(lambda s: lt.algorithms.node_connectivity(s.graph), first("value")),
        {"igraph": Run(lambda s: s.igraph.vertex_connectivity(), int)},
    ),
    Case(
        "k_edge_subgraphs",
        social,
        50_000,
        1,
        Run(lambda s: lt.algorithms.k_edge_subgraphs(s.graph, 4)),
    ),
    Case(
        "edge_connectivity_decomposition",
        sparse,
        10_000,
        1,
        Run(lambda s: lt.algorithms.edge_connectivity_decomposition(s.graph)),
    ),
    Case(
        "steiner_component",
        sparse,
        10_000,
        1,
        Run(lambda s: lt.algorithms.steiner_component(s.graph, [s.hub, far(s)])),
    ),
    Case(
        "k_vertex_components",
        sparse,
        3_000,
        2,
        Run(lambda s: lt.algorithms.k_vertex_components(s.graph, 3)),
    ),
]
