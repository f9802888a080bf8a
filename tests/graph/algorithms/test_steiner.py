"""Steiner trees, walks and keyword search, against brute force."""

import itertools
import math
import random

import networkx as nx
import pytest

import longtail as lt
from tests.graph.algorithms.test_paths import SEEDS, distances
from tests.graph.making import rows

WORDS = ["a", "b", "c", "d"]


def labelled(directed=False):
    """Connected graphs, in which each word is on one vertex or two."""
    for seed in list(SEEDS)[::2]:
        pick = random.Random(seed)
        made = nx.gnm_random_graph(9, 6, seed, directed=directed and seed % 4 == 1)
        nx.add_cycle(made, pick.sample(list(made), 9))
        for _, _, data in made.edges(data=True):
            data["weight"] = pick.randint(0, 5) / 2 if seed % 3 else pick.randint(0, 3)
        groups = [set(pick.choices(list(made), k=2)) for _ in WORDS]
        for v in made:
            made.nodes[v]["label"] = [
                word for word, group in zip(WORDS, groups, strict=True) if v in group
            ]
        yield made, lt.Graph.from_networkx(made), groups, pick


def lightest_tree(made, groups):
    subsets = (some for size in range(1, 10) for some in itertools.combinations(made, size))
    parts = (made.subgraph(some) for some in subsets if all(g.intersection(some) for g in groups))
    return min(
        nx.minimum_spanning_tree(part).size("weight") for part in parts if nx.is_connected(part)
    )


def weight_of_tree(made, edges, groups):
    tree = nx.MultiGraph([(u, w) for u, w, _ in edges if w is not None])
    tree.add_nodes_from(row[0] for row in edges)
    assert nx.is_tree(tree)
    assert all(group.intersection(tree) for group in groups)
    assert all(made[u][w]["weight"] == cost for u, w, cost in edges if w is not None)
    return sum(cost or 0 for _, _, cost in edges)


def test_steiner_trees(way):
    for made, graph, groups, pick in labelled():
        found = rows(lt.algorithms.group_steiner_tree(graph, WORDS, **way))
        assert weight_of_tree(made, found, groups) == lightest_tree(made, groups)
        terminals = pick.sample(list(made), 4)
        singles = [{v} for v in terminals]
        best = lightest_tree(made, singles)
        found = rows(lt.algorithms.steiner_tree(graph, terminals, exact=True, **way))
        assert weight_of_tree(made, found, singles) == best
        found = rows(lt.algorithms.steiner_tree(graph, terminals, **way))
        assert weight_of_tree(made, found, singles) <= 2 * best
        found = rows(lt.algorithms.steiner_tree(graph, list(made), **way))
        assert weight_of_tree(made, found, singles) == nx.minimum_spanning_tree(made).size("weight")


@pytest.mark.parametrize("ends", [(None, None), (0, 1)])
def test_steiner_paths(way, ends):
    for made, graph, groups, pick in labelled(directed=True):
        far, terminals = distances(made), pick.sample(list(made), 4)
        for found, wanted in [
            (lt.algorithms.steiner_path(graph, terminals, *ends, **way), [{v} for v in terminals]),
            (lt.algorithms.group_steiner_path(graph, WORDS, *ends, **way), groups),
        ]:
            best = min(
                sum(far.get(leg, 0) for leg in itertools.pairwise([ends[0], *order, ends[1]]))
                for stops in itertools.product(*wanted)
                for order in itertools.permutations(stops)
            )
            walk = found["id"].to_pylist()
            assert nx.path_weight(made, walk, "weight") == found["distance"][-1].as_py() == best
            assert all(group.intersection(walk) for group in wanted)
            assert ends in [(None, None), (walk[0], walk[-1])]


def test_keyword_search(way):
    for made, graph, groups, _ in labelled(directed=True):
        far = distances(made)
        costs = [
            (sum(min(far.get((v, w), math.inf) for w in group) for group in groups), v)
            for v in made
        ]
        found = rows(lt.algorithms.keyword_search(graph, WORDS, 3, **way))
        assert [(cost, root) for root, cost, *_ in found[:: len(WORDS)]] == sorted(costs)[:3]
        for root, _, word, match, length in found:
            group = groups[WORDS.index(word)]
            assert match in group
            assert length == far[root, match] == min(far[root, w] for w in group)


def apart():
    made = nx.Graph([("p", "q"), ("r", "s")])
    nx.set_node_attributes(made, {"p": "a", "q": "b", "r": "c"}, "label")
    return lt.Graph.from_networkx(made)


def test_single_labels_and_terminals():
    assert rows(lt.algorithms.group_steiner_tree(apart(), ["b"])) == [("q", None, None)]
    assert rows(lt.algorithms.steiner_tree(apart(), ["p"])) == []
    assert rows(lt.algorithms.steiner_path(apart(), ["p"])) == [(0, "p", 0)]
    assert rows(lt.algorithms.keyword_search(apart(), ["a", "c"])) == []


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("steiner_tree", ["p", "r"], "different components"),
        ("steiner_tree", [], "at least one"),
        ("group_steiner_tree", ["a", "c"], "different components"),
        ("group_steiner_tree", ["a", "z"], "no vertex"),
        ("group_steiner_tree", list("abcdefghijklm"), "allows 12"),
        ("steiner_path", ["p", "r"], "No walk"),
        ("group_steiner_path", ["a", "c"], "No walk"),
    ],
)
def test_refusals(name, given, message):
    with pytest.raises(lt.LongtailError, match=message):
        getattr(lt.algorithms, name)(apart(), given)


def test_ids_may_be_text_as_on_the_command_line():
    graph = lt.Graph.from_edges([1, 2], [2, 3])
    assert rows(lt.algorithms.steiner_tree(graph, ["1", "3"])) == [(1, 2, 1), (2, 3, 1)]


def test_labels_that_are_numbers_may_be_given_as_text():
    graph = lt.Graph.from_tables([(1, 2), (2, 3)], {"id": [1, 2, 3], "label": [7, 8, 9]})
    for search in (lt.algorithms.group_steiner_tree, lt.algorithms.keyword_search):
        assert search(graph, ["7", "9"]) == search(graph, [7, 9])
