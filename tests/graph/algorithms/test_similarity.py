"""Likeness and recommendations against NetworkX, or dense matrices."""

import networkx as nx
import numpy as np
import pytest

import longtail as lt
from tests.graph.making import random_graph, rows, simple

SEEDS = range(5)


def test_friend_recommendation(way):
    for seed in SEEDS:
        made = random_graph(seed, seed % 2 == 1, names=seed == 2)
        plain, expected = simple(made), []
        for v in sorted(plain):
            ranked = sorted(
                (-len(nx.common_neighbors(plain, v, u)), u) for u in nx.non_neighbors(plain, v)
            )
            expected += [(v, u, -loss) for loss, u in ranked[:2] if loss]
        found = lt.algorithms.friend_recommendation(lt.Graph.from_networkx(made), 2, **way)
        assert rows(found) == expected


def test_simrank(way):
    for seed in SEEDS[1:]:
        made = random_graph(seed, seed % 2 == 1, most=9, names=seed == 2)
        graph, first = lt.Graph.from_networkx(made), min(made)
        expected = nx.simrank_similarity(made, importance_factor=0.5, tolerance=1e-7)
        found = rows(lt.algorithms.simrank_similarity(graph, importance_factor=0.5, **way))
        assert {(u, v): alike for u, v, alike in found} == pytest.approx(
            {(u, v): expected[u][v] for u in made for v in made}, abs=2e-4
        )
        some = lt.algorithms.simrank_similarity(graph, first, importance_factor=0.5, **way)
        assert rows(some) == found[: len(made)]


def test_simrank_refuses_a_large_graph():
    with pytest.raises(lt.InputError, match="5,000"):
        lt.algorithms.simrank_similarity(lt.Graph.from_edges(range(5000), range(1, 5001)))


def test_collaborative_filtering(way):
    rng = np.random.default_rng(1)
    ratings = rng.uniform(1, 5, (12, 9)) * (rng.random((12, 9)) < 0.4)
    users, items = ratings.nonzero()
    graph = lt.Graph.from_edges(users, items + 100, ratings[users, items], directed=True)
    unit = ratings / np.linalg.norm(ratings, axis=0)
    alike = unit.T @ unit * (1 - np.eye(9))
    alike[alike < np.sort(alike)[:, [-4]]] = 0
    scores = ratings @ alike * (ratings == 0)
    expected = [
        (user, item + 100, pytest.approx(row[item]))
        for user, row in enumerate(scores)
        for item in np.argsort(-row)[:2]
        if row[item]
    ]
    assert rows(lt.algorithms.collaborative_filtering(graph, 2, neighbours=4, **way)) == expected


@pytest.mark.parametrize(("directed", "message"), [(True, "is both"), (False, "directed")])
def test_ratings_must_go_from_users_to_items(directed, message):
    with pytest.raises(lt.InputError, match=message):
        lt.algorithms.collaborative_filtering(
            lt.Graph.from_edges([1, 2], [2, 3], directed=directed)
        )
