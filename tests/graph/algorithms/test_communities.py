"""Communities, partitions and summaries against NetworkX, or their definitions."""

import collections
import itertools
import math
import random

import networkx as nx
import pytest

import longtail as lt
from longtail.graph.flash.runtime import machine, scheduler
from tests.graph.making import by_id, random_graph, rows, simple, threads

SEEDS = (0, 2, 5)


def graphs():
    made = [random_graph(seed, seed % 2 == 1, names=seed == 2) for seed in SEEDS]
    return [(each, lt.Graph.from_networkx(each)) for each in (*made, nx.karate_club_graph())]


def groups_of(table):
    groups = collections.defaultdict(set)
    for v, group in rows(table):
        groups[group].add(v)
    assert all(name == min(members) for name, members in groups.items())
    return list(groups.values())


def weights_between(made, name=lambda v: v):
    total = collections.Counter()
    for u, v, weight in made.edges(data="weight"):
        total[tuple(sorted((name(u), name(v))))] += weight
    return total


@pytest.mark.parametrize("resolution", [1, 2])
def test_louvain_leaves_no_two_communities_worth_merging(way, resolution):
    for made, graph in graphs():
        found = groups_of(lt.algorithms.louvain_communities(graph, resolution=resolution, **way))
        if not made.size("weight"):
            assert len(found) == len(made)
            continue
        quality = nx.community.modularity(made, found, resolution=resolution)
        theirs = nx.community.louvain_communities(made, resolution=resolution, seed=1)
        assert quality > nx.community.modularity(made, theirs, resolution=resolution) - 0.04
        for one, other in itertools.combinations(found, 2):
            joined = [one | other, *(each for each in found if each not in (one, other))]
            assert nx.community.modularity(made, joined, resolution=resolution) < quality + 1e-7


@pytest.mark.parametrize("name", ["louvain_communities", "leiden_communities"])
def test_cliques_in_a_ring_are_found(way, name):
    found = getattr(lt.algorithms, name)(lt.Graph.from_networkx(nx.ring_of_cliques(6, 5)), **way)
    assert by_id(found) == {v: v - v % 5 for v in range(30)}


@pytest.mark.parametrize("given", [{"resolution": 3, "iterations": 2}, {}, {"max_level": 1}])
def test_leiden_finds_good_communities_that_are_connected(given):
    resolution = given.get("resolution", 1)
    for made, graph in graphs():
        found = groups_of(lt.algorithms.leiden_communities(graph, **given, compiled=False))
        assert all(nx.is_connected(nx.Graph(made).subgraph(each)) for each in found)
        if made.size("weight") and "max_level" not in given:
            theirs = nx.community.louvain_communities(made, resolution=resolution, seed=1)
            ours, theirs = (
                nx.community.modularity(made, each, resolution=resolution)
                for each in (found, theirs)
            )
            assert ours > theirs - 0.02


@pytest.mark.parametrize(
    "name", ["louvain_communities", "leiden_communities", "label_propagation_communities"]
)
def test_a_seed_gives_one_result_on_any_number_of_threads(name, monkeypatch):
    monkeypatch.setattr(machine, "THREADS_WORK", 500)
    monkeypatch.setattr(scheduler, "THREADS_WORK", 500)
    made, pick = nx.powerlaw_cluster_graph(3000, 3, 0.5, seed=1), random.Random(1)
    weights = [pick.choice([0.1, 0.2, 0.3]) for _ in made.edges]  # Their sums round.
    graph = lt.Graph.from_edges(*zip(*made.edges, strict=True), weights)
    one, *others, reseeded = (
        getattr(lt.algorithms, name)(graph, seed=seed, engine=threads(count), compiled=True)
        for seed, count in [(1, 1), (1, 2), (1, 5), (2, 1)]
    )
    assert others == [one, one]
    assert reseeded != one
    if name == "leiden_communities":
        assert all(nx.is_connected(made.subgraph(each)) for each in groups_of(one))
    if name != "label_propagation_communities":
        assert rows(lt.algorithms.modularity(graph, one))[0][0] > 0.575  # NetworkX gets 0.58.


@pytest.mark.parametrize(("epsilon", "mu"), [(0.7, 2), (0.55, 4)])
def test_structural_clustering(way, epsilon, mu):
    for made, graph in graphs():
        plain = simple(made)
        near = {v: {v, *plain[v]} for v in plain}
        alike = nx.empty_graph(plain)
        alike.add_edges_from(
            (u, v)
            for u, v in plain.edges
            if len(near[u] & near[v]) / math.sqrt(len(near[u]) * len(near[v])) >= epsilon
        )
        cores = alike.subgraph(v for v in alike if alike.degree(v) + 1 >= mu)
        of_core = {v: min(part) for part in nx.connected_components(cores) for v in part}
        cluster = {
            v: min((of_core[u] for u in (v, *alike[v]) if u in cores), default=None) for v in plain
        }
        for v, found, role in rows(lt.algorithms.structural_clustering(graph, epsilon, mu, **way)):
            outside = "hub" if len({cluster[u] for u in plain[v]} - {None}) > 1 else "outlier"
            assert found == cluster[v]
            assert role == ("core" if v in cores else outside if found is None else "border")


def test_weak_ties_are_local_bridges(way):
    for made, graph in graphs():
        plain, found = simple(made), rows(lt.algorithms.tie_strength(graph, **way))
        assert sorted(row[:2] for row in found) == sorted(tuple(sorted(e)) for e in plain.edges)
        bridges = {frozenset(e) for e in nx.local_bridges(plain, with_span=False)}
        for u, v, common, overlap, strong in found:
            assert common == len(nx.common_neighbors(plain, u, v))
            assert overlap == common / max(len({*plain[u], *plain[v]}) - 2, 1)
            assert strong == ({u, v} not in bridges)


def test_semi_clusters_have_their_scores(way):
    for made, graph in graphs():
        weights = {pair: w for pair, w in weights_between(made).items() if pair[0] != pair[1]}
        found = rows(lt.algorithms.semi_clustering(graph, clusters=2, iterations=3, **way))
        assert {row[0] for row in found} == {v for pair in weights for v in pair}
        assert len({(v, *members) for v, members, _ in found}) == len(found)
        for v, members, score in found:
            ends = [(len({*pair} & {*members}), w) for pair, w in weights.items()]
            total = sum(w * (0, -0.5, 1)[inside] for inside, w in ends)
            assert score == pytest.approx(total / math.comb(len(members), 2))
            assert v in members
            assert len(members) <= 4
            assert nx.is_connected(simple(made).subgraph(members))


def test_semi_clustering_finds_cliques(way):
    graph = lt.Graph.from_networkx(nx.ring_of_cliques(3, 4))
    found = rows(lt.algorithms.semi_clustering(graph, clusters=1, **way))
    assert [row[1] for row in found] == [list(range(v - v % 4, v - v % 4 + 4)) for v in range(12)]


def test_balanced_partition_keeps_both_limits(way):
    for made, graph in graphs():
        if len(made) >= 3:
            part = by_id(lt.algorithms.balanced_partition(graph, 3, **way))
            for load in (dict.fromkeys(made, 1), dict(simple(made).degree)):
                mean = sum(load.values()) / 3
                loads = [sum(load[v] for v in made if part[v] == p) for p in range(3)]
                assert max(loads) <= max(1.05 * mean, mean + max(load.values()))


def test_balanced_partition_cuts_few_edges(way):
    made = nx.planted_partition_graph(2, 40, 0.4, 0.01, seed=1)
    part = by_id(lt.algorithms.balanced_partition(lt.Graph.from_networkx(made), **way))
    assert sum(part[u] != part[v] for u, v in made.edges) < 0.1 * made.size()


def test_snap_aggregation(way):
    for made in [*(each for each, _ in graphs() if each), nx.path_graph(9)]:
        plain = (nx.DiGraph if made.is_directed() else nx.Graph)(made)
        nx.set_node_attributes(plain, {v: "ab"[at % 8 == 0] for at, v in enumerate(plain)}, "tag")
        nx.set_node_attributes(plain, 0, "same")
        graph = lt.Graph.from_networkx(plain)
        for kind in ("tag", None):
            found = groups_of(lt.algorithms.snap_aggregation(graph, kind, **way))
            summary = nx.snap_aggregation(plain, (kind or "same",))
            assert sorted(map(sorted, found)) == sorted(
                sorted(g) for _, g in summary.nodes("group")
            )


def test_coarsening(way):
    for made, graph in graphs():
        group = {v: v for v in made}
        for _ in range(2):
            weights, partner = weights_between(made, group.get), {}
            for u, v in sorted(weights, key=lambda pair, weights=weights: (-weights[pair], pair)):
                if u != v and u not in partner and v not in partner:
                    partner[u] = partner[v] = u
            group = {v: partner.get(old, old) for v, old in group.items()}
        assert by_id(lt.algorithms.coarsening(graph, 2, **way)) == group
        edges = rows(lt.algorithms.coarsening(graph, 2, edges=True, **way))
        assert edges == sorted((*pair, w) for pair, w in weights_between(made, group.get).items())


@pytest.mark.parametrize("name", ["louvain_communities", "coarsening", "semi_clustering"])
def test_negative_weights_are_refused(name):
    with pytest.raises(lt.InputError, match="negative"):
        getattr(lt.algorithms, name)(lt.Graph.from_edges([1], [2], [-1]))
