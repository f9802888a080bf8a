"""Algorithms on deep trees."""

import numpy as np

from benchmarks.catalogue.cases import Case, Run, tree
from longtail import algorithms

_SIZE = 1_000_000


def expression(count):
    made, rng = tree(count), np.random.default_rng(count)
    made.vertex_properties = {"value": rng.random(count), "operator": rng.choice(["+", "-"], count)}
    return made


def _alone(name, make=tree):
    return Case(name, make, _SIZE, 1, Run(lambda s: getattr(algorithms, name)(s.graph)))


def _queried(name):
    """With a pair for every ten vertices."""

    def call(sample):
        pairs = np.random.default_rng(1).integers(0, sample.count, (2, sample.count // 10))
        return getattr(algorithms, name)(sample.graph, *pairs.tolist())

    return Case(name, tree, _SIZE, 1, Run(call))


CASES = [
    Case(
        "root_tree",
        tree,
        _SIZE,
        1,
        Run(lambda s: algorithms.root_tree(s.graph), lambda found: found["parent"][1:]),
        {"igraph": Run(lambda s: s.igraph.bfs(0), lambda found: found[2][1:])},
    ),
    Case(
        "tree_preorder",
        tree,
        _SIZE,
        1,
        Run(lambda s: algorithms.tree_preorder(s.graph)),
        {"igraph": Run(lambda s: s.igraph.dfs(0), lambda found: len(found[0]))},
    ),
    *map(_alone, ["tree_postorder", "tree_descendants", "tree_euler_tour"]),
    *map(_queried, ["tree_reachability", "tree_lowest_common_ancestors"]),
    _alone("evaluate_expression_tree", expression),
    _alone("tree_aggregate", expression),
]
