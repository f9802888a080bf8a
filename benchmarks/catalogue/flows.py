"""Flows and cuts."""

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, Sample, social, sparse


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


def trade(count):
    """Roads both ways with whole costs and capacities. A tenth of the towns give or take."""
    made, rng = sparse(count), np.random.default_rng(1)
    sources, targets = np.append(made.sources, made.targets), np.append(made.targets, made.sources)
    amounts, demands = rng.integers(1, 20, count // 20), np.zeros(count, np.int64)
    demands[rng.permutation(count)[: 2 * len(amounts)]] = np.append(amounts, -amounts)
    costs, capacities = rng.integers(1, 100, len(sources)), rng.integers(10, 30, len(sources))
    return Sample(
        count, sources, targets, costs, True, {"demand": demands}, {"capacity": capacities}
    )


def _scipy_least_cost(sample):
    from scipy import optimize
    from scipy.sparse import csc_array

    edges, ends = np.arange(len(sample.sources)), np.append(sample.targets, sample.sources)
    incidence = csc_array((np.repeat([1, -1], len(edges)), (ends, np.tile(edges, 2))))
    bounds = np.stack([0 * edges, sample.edge_properties["capacity"]], axis=1)
    demands = sample.vertex_properties["demand"]
    return optimize.linprog(sample.weights, A_eq=incidence, b_eq=demands, bounds=bounds).fun


def _least_cost(sample):
    return lt.algorithms.min_cost_flow_cost(sample.graph)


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
    Case("min_cost_flow", trade, 5000, 1.5, Run(lambda s: lt.algorithms.min_cost_flow(s.graph))),
    Case(
        "min_cost_flow_cost",
        trade,
        5000,
        1.5,
        Run(_least_cost, first("value")),
        {"SciPy": Run(_scipy_least_cost, float)},
    ),
]
