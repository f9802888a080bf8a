"""Algorithms on trees, against NetworkX or plain recursion."""

import functools
import itertools
import operator
import random

import networkx as nx
import pytest

import longtail as lt
from tests.graph.making import by_id, rows

SEEDS = range(6)
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def trees():
    """Our graph, its root, and the tree with its edges pointing down, in the order of the ids."""
    for seed in SEEDS:
        pick = random.Random(seed)
        ids = [
            f"v{each}" if seed % 3 == 2 else each for each in pick.sample(range(99), 1 + 4 * seed)
        ]
        graph = nx.DiGraph() if seed % 2 else nx.Graph()
        for v in ids:
            graph.add_node(v, value=pick.uniform(1, 2), operator=pick.choice("+-*/"))
        graph.add_edges_from((pick.choice(ids[:at][-4:]), v) for at, v in enumerate(ids) if at)
        root, down = pick.choice(ids), nx.DiGraph()
        down.add_nodes_from(graph.nodes(data=True))
        down.add_edges_from(sorted(nx.bfs_edges(graph.to_undirected(), root)))
        yield lt.Graph.from_networkx(graph), root, down


def test_root_tree(way):
    for ours, root, down in trees():
        parent, depth = nx.dfs_predecessors(down, root), nx.shortest_path_length(down, root)
        expected = [(v, parent.get(v), depth[v]) for v in sorted(down)]
        assert rows(lt.algorithms.root_tree(ours, root, **way)) == expected


def test_tree_orders(way):
    for ours, root, down in trees():
        found = lt.algorithms.tree_preorder(ours, root, **way)["id"].to_pylist()
        assert found == list(nx.dfs_preorder_nodes(down, root))
        found = lt.algorithms.tree_postorder(ours, root, **way)["id"].to_pylist()
        assert found == list(nx.dfs_postorder_nodes(down, root))


def test_tree_descendants(way):
    for ours, root, down in trees():
        expected = {v: len(nx.descendants(down, v)) for v in down}
        assert by_id(lt.algorithms.tree_descendants(ours, root, **way)) == expected


def test_tree_euler_tour(way):
    for ours, root, down in trees():
        steps = nx.dfs_labeled_edges(down, root)
        expected = [(u, v) if kind == "forward" else (v, u) for u, v, kind in steps if u != v]
        assert rows(lt.algorithms.tree_euler_tour(ours, root, **way)) == expected


def test_tree_queries(way):
    for ours, root, down in trees():
        pairs = list(itertools.product(down, down))[::3]
        sources, targets = zip(*pairs, strict=True)
        found = lt.algorithms.tree_reachability(ours, sources, targets, root, **way)
        assert rows(found) == [(u, v, nx.has_path(down, u, v)) for u, v in pairs]
        found = lt.algorithms.tree_lowest_common_ancestors(ours, sources, targets, root, **way)
        assert rows(found) == [(u, v, nx.lowest_common_ancestor(down, u, v)) for u, v in pairs]


def evaluated(down, v):
    operands, sign = [evaluated(down, u) for u in down[v]], down.nodes[v]["operator"]
    if len(operands) == 1:
        operands.insert(0, 0 if sign in "+-" else 1)
    return functools.reduce(OPERATORS[sign], operands or [down.nodes[v]["value"]])


def test_evaluate_expression_tree(way):
    for ours, root, down in trees():
        found = by_id(lt.algorithms.evaluate_expression_tree(ours, root, **way))
        assert found == pytest.approx({v: evaluated(down, v) for v in down})


@pytest.mark.parametrize("fold", [sum, min, max])
def test_tree_aggregate(way, fold):
    for ours, root, down in trees():
        found = lt.algorithms.tree_aggregate(ours, root, operation=fold.__name__, **way)
        for column, others in (("subtree", nx.descendants), ("path", nx.ancestors)):
            expected = {
                v: fold(down.nodes[u]["value"] for u in {v, *others(down, v)}) for v in down
            }
            assert by_id(found.select(["id", column])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("ends", "directed", "root"),
    [(([3, 3], [1, 2]), False, 1), (([3, 3], [1, 2]), True, 3), (([1, 3], [2, 2]), True, 2)],
)
def test_the_default_root(ends, directed, root):
    graph = lt.Graph.from_edges(*ends, directed=directed)
    assert rows(lt.algorithms.tree_preorder(graph))[0] == (root,)


def test_empty_input_gives_no_rows():
    for name in ("root_tree", "tree_postorder", "tree_descendants", "tree_euler_tour"):
        assert rows(getattr(lt.algorithms, name)(lt.Graph())) == []
    for name in ("tree_reachability", "tree_lowest_common_ancestors"):
        assert rows(getattr(lt.algorithms, name)(lt.Graph.from_edges(["a"], ["b"]), [], [])) == []


@pytest.mark.parametrize(
    ("ends", "root", "cause"),
    [
        (([1, 2, 3], [2, 3, 1]), None, "not a tree"),
        (([1, 1, 3], [2, 2, 4]), None, "not connected"),
        (([1], [2]), 7, "no vertex"),
    ],
)
def test_refusals(ends, root, cause):
    with pytest.raises(lt.InputError, match=cause):
        lt.algorithms.root_tree(lt.Graph.from_edges(*ends), root)


@pytest.mark.parametrize(
    ("sign", "number", "cause"), [("/", 0, "by zero"), ("^", 1, "operator"), ("+", None, "number")]
)
def test_a_bad_expression(sign, number, cause):
    graph = nx.star_graph(2)
    nx.set_node_attributes(graph, {0: {"operator": sign}, 1: {"value": 1}, 2: {"value": number}})
    with pytest.raises(lt.InputError, match=cause):
        lt.algorithms.evaluate_expression_tree(lt.Graph.from_networkx(graph))
