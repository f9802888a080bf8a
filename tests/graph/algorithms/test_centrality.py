"""Centralities against NetworkX."""

import networkx as nx
import pytest

import longtail as lt
from tests.graph.making import by_id, random_graph, rows, simple

SEEDS = (0, 2, 5)


def graphs(least_weight=0):
    for seed in SEEDS:
        made = random_graph(seed, seed % 2 == 1, names=seed == 2)
        for *_, data in made.edges(data=True):
            data["weight"] += least_weight
        yield made, lt.Graph.from_networkx(made)


def near(expected, within=1e-7):
    return pytest.approx(expected, abs=within)


def weights_of(made):
    return (None, "weight") if made.size() else (None,)


def test_degree(way):
    for made, graph in graphs():
        found = lt.algorithms.degree_centrality(graph, **way)
        assert by_id(found) == near(nx.degree_centrality(made))


def test_closeness_and_harmonic(way):
    long = nx.gnm_random_graph(70, 90, seed=1, directed=True)
    nx.set_edge_attributes(long, 1, "weight")
    for made, graph in [*graphs(), (long, lt.Graph.from_networkx(long))]:
        for distance in weights_of(made):
            improved = distance is None
            found = lt.algorithms.closeness_centrality(
                graph, distance=distance, wf_improved=improved, **way
            )
            assert by_id(found) == near(nx.closeness_centrality(made, None, distance, improved))
            found = lt.algorithms.harmonic_centrality(graph, distance=distance, **way)
            assert by_id(found) == near(nx.harmonic_centrality(made, distance=distance))


@pytest.mark.parametrize("given", [{}, {"normalized": False, "endpoints": True}])
def test_betweenness(way, given):
    for made, graph in graphs(least_weight=1):
        for weight in weights_of(made):
            found = lt.algorithms.betweenness_centrality(graph, weight=weight, **given, **way)
            assert by_id(found) == near(nx.betweenness_centrality(made, weight=weight, **given))


def test_sampled_betweenness_is_near_the_exact(way):
    made = nx.barbell_graph(10, 3)
    found = by_id(lt.algorithms.betweenness_centrality(lt.Graph.from_networkx(made), 15, **way))
    assert found == near(nx.betweenness_centrality(made), 0.1)
    assert found != near(nx.betweenness_centrality(made))


def test_eigenvector(way):
    made = nx.karate_club_graph()
    turned = simple(nx.gnm_random_graph(12, 50, seed=1, directed=True), nx.DiGraph)
    for each, weight in ((made, "weight"), (turned, None), (nx.path_graph(4), None)):
        found = lt.algorithms.eigenvector_centrality(
            lt.Graph.from_networkx(each), weight=weight, **way
        )
        assert by_id(found) == near(nx.eigenvector_centrality(each, weight=weight))
    assert not lt.algorithms.eigenvector_centrality(lt.Graph(), **way).num_rows


def test_hits(way):
    for made in (nx.karate_club_graph(), nx.gnm_random_graph(12, 40, seed=1, directed=True)):
        found = rows(lt.algorithms.hits(lt.Graph.from_networkx(made), **way))
        hubs, authorities = nx.hits(made)
        assert {v: hub for v, hub, _ in found} == near(hubs, 1e-6)
        assert {v: authority for v, _, authority in found} == near(authorities, 1e-6)
    edgeless = lt.Graph.from_networkx(nx.empty_graph(2))
    assert rows(lt.algorithms.hits(edgeless, **way)) == [(0, 0.5, 0.5), (1, 0.5, 0.5)]


def test_personalized_pagerank(way):
    for made, graph in graphs():
        if homes := list(made)[:2]:
            found = lt.algorithms.personalized_pagerank(graph, homes, 0.6, weight="weight", **way)
            expected = nx.pagerank(made, 0.6, dict.fromkeys(homes, 1), tol=1e-12)
            assert by_id(found) == near(expected)


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("betweenness_centrality", {"weight": "weight"}, "above 0"),
        ("closeness_centrality", {"distance": "weight"}, "negative"),
        ("harmonic_centrality", {"distance": "weight"}, "negative"),
        ("hits", {}, "negative"),
        ("eigenvector_centrality", {"max_iter": 1}, "not settled"),
        ("personalized_pagerank", {"sources": [9]}, "no vertex 9"),
        ("personalized_pagerank", {"sources": [1], "damping": 1}, "--damping"),
    ],
)
def test_refusals(name, given, message):
    with pytest.raises(lt.LongtailError, match=message):
        getattr(lt.algorithms, name)(lt.Graph.from_edges([1, 2], [2, 3], [1, -1]), **given)
