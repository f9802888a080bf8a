"""Paths and distances."""

import dataclasses

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, acyclic, directed, roads, sparse


def _search(name, weighted, arguments=lambda _: ()):
    """A call that runs an algorithm of NetworKit's."""

    def call(sample):
        import networkit as nk

        graph = sample.weighted_networkit if weighted else sample.networkit
        algorithm = getattr(nk.distance, name)(graph, *arguments(sample))
        algorithm.run()
        return algorithm

    return call


def _exact_diameter(_):
    import networkit as nk

    return (nk.distance.DiameterAlgo.EXACT,)


def _eccentricities(sample):
    import networkit as nk

    return [nk.distance.Eccentricity.getValue(sample.networkit, v)[1] for v in range(sample.count)]


def _igraph_astar(sample):
    edges = sample.igraph.get_shortest_path_astar(
        sample.hub, sample.goal, lambda _, v, __: sample.guesses[v], "weight", output="epath"
    )
    return sample.weights[edges].sum()


def _some(sample):
    return list(range(124))


def _column(name):
    return lambda table: table[name].to_numpy()


def _last_distance(table):
    return table["distance"][-1].as_py()


def _timetable(count):
    made = sparse(count)
    times = np.random.default_rng(1).integers(0, 1000, len(made.sources))
    return dataclasses.replace(made, edge_properties={"time": times})


def _guided(count):
    """Roads, with a far `goal`, and four fifths of the true distance to it as the estimate."""
    made = roads(count)
    goal = int(np.nanargmax(_DISTANCES(lt.algorithms.bfs(made.graph, made.hub))))
    left = _DISTANCES(lt.algorithms.shortest_paths(made.graph, goal))
    guided = dataclasses.replace(made, vertex_properties={"guess": 0.8 * np.nan_to_num(left)})
    guided.goal, guided.guesses = goal, guided.vertex_properties["guess"].tolist()
    return guided


def _matrix(found):
    return np.ravel(found.getDistances())


_DISTANCES = _column("distance")


def hilly(count):
    """Each weight gains the rise from end to end, so many are negative, though no cycle is."""
    made = directed(count)
    heights = np.random.default_rng(1).uniform(0, 2, count)
    rises = heights[made.targets] - heights[made.sources]
    return dataclasses.replace(made, weights=made.weights + rises)


def _igraph_bellman_ford(sample):
    return sample.igraph.distances(sample.hub, weights="weight", algorithm="bellman_ford")


def _path_lengths(table):
    return table.group_by("path").aggregate([("distance", "max")])["distance_max"].sort()


def _igraph_simple_paths(sample):
    paths = sample.igraph.get_k_shortest_paths(
        0, sample.count // 2, 10, weights="weight", output="epath"
    )
    return [sample.weights[path].sum() for path in paths]


CASES = [
    Case(
        "bfs",
        sparse,
        200_000,
        1,
        Run(lambda s: lt.algorithms.bfs(s.graph, 0), _DISTANCES),
        {
            "igraph": Run(lambda s: s.igraph.distances(0), np.ravel),
            "NetworKit": Run(_search("BFS", False, lambda _: (0, False)), _matrix),
        },
    ),
    Case(
        "shortest_paths",
        sparse,
        200_000,
        1,
        Run(lambda s: lt.algorithms.shortest_paths(s.graph, 0), _DISTANCES),
        {
            "igraph": Run(lambda s: s.igraph.distances(0, weights="weight"), np.ravel),
            "NetworKit": Run(_search("Dijkstra", True, lambda _: (0, False)), _matrix),
        },
    ),
    Case(
        "all_pairs_shortest_path_length",
        sparse,
        1500,
        2,
        Run(lambda s: lt.algorithms.all_pairs_shortest_path_length(s.graph), _DISTANCES),
        {
            "igraph": Run(lambda s: s.igraph.distances(), np.ravel),
            "NetworKit": Run(_search("APSP", False), _matrix),
        },
    ),
    Case(
        "all_pairs_dijkstra_path_length",
        sparse,
        1000,
        2,
        Run(lambda s: lt.algorithms.all_pairs_dijkstra_path_length(s.graph), _DISTANCES),
        {
            "igraph": Run(lambda s: s.igraph.distances(weights="weight"), np.ravel),
            "NetworKit": Run(_search("APSP", True), _matrix),
        },
    ),
    Case(
        "multi_source_bfs",
        sparse,
        20_000,
        1,
        Run(lambda s: lt.algorithms.multi_source_bfs(s.graph, _some(s)), _DISTANCES),
        {
            "igraph": Run(lambda s: s.igraph.distances(_some(s)), np.ravel),
            "NetworKit": Run(_search("SPSP", False, lambda s: (_some(s),)), _matrix),
        },
    ),
    Case(
        "eccentricity",
        sparse,
        2000,
        2,
        Run(lambda s: lt.algorithms.eccentricity(s.graph), _column("eccentricity")),
        {
            "igraph": Run(lambda s: s.igraph.eccentricity(), np.ravel),
            "NetworKit": Run(_eccentricities, np.ravel),
        },
    ),
    Case(
        "diameter",
        sparse,
        2000,
        2,
        Run(lambda s: lt.algorithms.diameter(s.graph), _column("diameter")),
        {
            "igraph": Run(lambda s: s.igraph.diameter(), np.ravel),
            "NetworKit": Run(
                _search("Diameter", False, _exact_diameter), lambda found: found.getDiameter()[:1]
            ),
        },
    ),
    Case(
        "astar_path",
        _guided,
        500_000,
        1,
        Run(lambda s: lt.algorithms.astar_path(s.graph, s.hub, s.goal, "guess"), _last_distance),
        {
            "igraph": Run(_igraph_astar, float),
            "NetworKit": Run(
                _search("AStar", True, lambda s: (s.guesses, s.hub, s.goal)),
                lambda found: found.getDistance(),
            ),
        },
    ),
    Case(
        "bidirectional_shortest_path",
        _guided,
        1_000_000,
        1,
        Run(
            lambda s: lt.algorithms.bidirectional_shortest_path(s.graph, s.hub, s.goal),
            _last_distance,
        ),
        {
            "igraph": Run(
                lambda s: s.igraph.get_shortest_path(s.hub, s.goal), lambda path: len(path) - 1
            ),
            "NetworKit": Run(
                _search("BidirectionalBFS", False, lambda s: (s.hub, s.goal)),
                lambda found: found.getDistance(),
            ),
        },
    ),
    Case(
        "dag_longest_path",
        acyclic,
        500_000,
        1,
        Run(lambda s: lt.algorithms.dag_longest_path(s.graph)),
    ),
    Case(
        "shortest_disjoint_paths",
        sparse,
        100_000,
        1,
        Run(
            lambda s: lt.algorithms.shortest_disjoint_paths(
                s.graph, s.hub, int(np.bincount(s.targets).argmax())
            )
        ),
    ),
    Case(
        "temporal_shortest_paths",
        _timetable,
        100_000,
        1,
        Run(lambda s: lt.algorithms.temporal_shortest_paths(s.graph, s.hub)),
    ),
    Case(
        "voronoi_cells",
        sparse,
        100_000,
        1,
        Run(lambda s: lt.algorithms.voronoi_cells(s.graph, _some(s))),
    ),
    Case(
        "voronoi_partition",
        sparse,
        500_000,
        1,
        Run(lambda s: lt.algorithms.voronoi_partition(s.graph)),
    ),
    Case(
        "bellman_ford",
        hilly,
        100_000,
        1,
        Run(lambda s: lt.algorithms.bellman_ford(s.graph, s.hub), _DISTANCES),
        {
            "igraph": Run(
                _igraph_bellman_ford, lambda found: np.where(np.isinf(found[0]), np.nan, found[0])
            )
        },
    ),
    Case(
        "find_negative_cycle",
        hilly,
        100_000,
        1,
        Run(lambda s: lt.algorithms.find_negative_cycle(s.graph)),
    ),
    Case(
        "shortest_simple_paths",
        sparse,
        20_000,
        1,
        Run(lambda s: lt.algorithms.shortest_simple_paths(s.graph, 0, s.count // 2), _path_lengths),
        {"igraph": Run(_igraph_simple_paths, np.sort)},
    ),
]
