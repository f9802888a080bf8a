"""Each example's answer on the sample graph, worked out again in plain Python or by NetworkX."""

import csv
import itertools
import math
from collections import Counter, defaultdict
from pathlib import Path

import networkx as nx
import pytest

import longtail as lt
from tests.graph.making import rows

EXAMPLES = Path(__file__).parents[3] / "examples"


def table(name):
    lines = csv.DictReader((EXAMPLES / name).read_text().splitlines())
    return [{k: int(v) if v.isdigit() else v for k, v in line.items()} for line in lines]


THINGS, LINKS = {each["id"]: each for each in table("things.csv")}, table("links.csv")
PEOPLE = sorted(name for name, each in THINGS.items() if each["label"] == "person")


def links(label):
    return [each for each in LINKS if each["label"] == label]


def network(label):
    graph = nx.DiGraph((each["source"], each["target"], each) for each in links(label))
    graph.add_nodes_from(PEOPLE)
    return graph


FOLLOWS, RATED, BOSSES, SUPPLIES = map(network, ("follows", "rated", "reports_to", "supplies"))


def fraud_ring():
    def rings(chain):
        last = chain[-1]
        if len(chain) >= 3 and last["target"] == chain[0]["source"]:
            yield [each["target"] for each in chain], chain[0]["amount"]
        for each in links("paid"):
            is_next = each["source"] == last["target"] and each["day"] > last["day"]
            if is_next and 0.9 * last["amount"] <= each["amount"] <= last["amount"]:
                yield from rings([*chain, each])

    return [ring for each in links("paid") for ring in rings([each])]


def recommendations():
    stars = {who: {item: each["stars"] for item, each in RATED[who].items()} for who in PEOPLE}
    mine, votes = stars.pop("ada"), defaultdict(list)
    for theirs in stars.values():
        product = sum(mine[item] * theirs[item] for item in mine.keys() & theirs.keys())
        cosine = product / math.hypot(*mine.values()) / math.hypot(*theirs.values())
        for item in theirs.keys() - mine.keys() if product else ():
            votes[item].append((cosine, theirs[item]))
    return [
        (item, sum(c * s for c, s in some) / sum(c for c, _ in some))
        for item, some in votes.items()
    ]


def access():
    def reached(who, label):
        groups = nx.descendants(network("member"), who)
        return {each["target"] for each in links(label) if each["source"] in groups}

    found = {who: sorted(reached(who, "may") - reached(who, "may_not")) for who in PEOPLE}
    return [pair for pair in found.items() if pair[1]]


def quickest(origin):
    return nx.single_source_dijkstra(SUPPLIES, origin, "shop", weight="days")[::-1]


def supply_chain():
    return [
        (site, *quickest(site)) for site in SUPPLIES if SUPPLIES[site] and not SUPPLIES.pred[site]
    ]


def influencers():
    reach = {who: len(nx.ego_graph(FOLLOWS.reverse(), who, 2)) - 1 for who in PEOPLE}
    return sorted(reach.items(), key=lambda pair: -pair[1])[:3]


def between_vertices():
    return [
        (each["label"],) for each in LINKS if {each["source"], each["target"]} == {"ada", "ben"}
    ]


def duplicate_edges():
    return [
        pair
        for pair, n in Counter((e["source"], e["target"]) for e in links("paid")).items()
        if n > 1
    ]


def duplicate_vertices():
    alike = defaultdict(list)
    for who in PEOPLE:
        alike[THINGS[who]["age"], THINGS[who]["city"]].append(who)
    return [(some,) for some in alike.values() if len(some) > 1]


def recommendation():
    others = [who for item in RATED["ada"] for who in RATED.pred[item] if who != "ada"]
    return Counter(
        item for who in others for item in RATED[who] if item not in RATED["ada"]
    ).items()


def induced_values():
    return [(a, b) for a, b in FOLLOWS.edges if THINGS[b]["age"] > THINGS[a]["age"]]


def lowest_common_ancestor():
    return [(nx.lowest_common_ancestor(BOSSES.reverse(), "kai", "hana"),)]


def maximum_depth():
    return [(nx.dag_longest_path_length(BOSSES, weight=None),)]


def pagination():
    return [(PEOPLE[5:10], len(PEOPLE))]


def if_then_grouping():
    ages = [THINGS[who]["age"] for who in PEOPLE]
    return Counter("young" if age < 30 else "middle" if age < 60 else "old" for age in ages).items()


def connected_components():
    return [(who, min(part)) for part in nx.weakly_connected_components(FOLLOWS) for who in part]


def cycles():
    rings = [ring for ring in nx.simple_cycles(network("paid"), 3) if len(ring) == 3]
    return [(min(ring[at:] + ring[:at] for at in range(3)),) for ring in rings]


def shortest_path():
    return [quickest("mine")]


def degree_centrality():
    return [(who, FOLLOWS.out_degree(who), FOLLOWS.in_degree(who)) for who in PEOPLE]


def betweenness_centrality():
    return [
        pair for pair in nx.betweenness_centrality(FOLLOWS, normalized=False).items() if pair[1]
    ]


def closeness_centrality():
    return [
        (who, score or None) for who, score in nx.harmonic_centrality(FOLLOWS.reverse()).items()
    ]


def eigenvector_centrality():
    walks = dict.fromkeys(PEOPLE, 1)
    for _ in range(20):
        walks = {who: sum(walks[each] for each in FOLLOWS.pred[who]) for who in PEOPLE}
    return [pair for pair in walks.items() if pair[1]]


def time_index():
    return [(each["day"], each["amount"]) for each in links("paid") if 5 <= each["day"] < 10]


def followers():
    return [(who, who in FOLLOWS["ada"]) for who in FOLLOWS.pred["ada"]]


def co_workers():
    made = network("created")
    return [(who, item, sorted(made.pred[item].keys() - {who})) for who, item in made.edges]


def schedule_conflicts():
    def hours(course):
        return set(range(THINGS[course]["starts"], THINGS[course]["ends"]))

    pairs = {who: itertools.combinations(sorted(network("attends")[who]), 2) for who in PEOPLE}
    return [(who, a, b) for who in PEOPLE for a, b in pairs[who] if hours(a) & hours(b)]


def neighbour_labels():
    everything = nx.Graph((each["source"], each["target"]) for each in LINKS)
    return Counter(THINGS[each]["label"] for each in everything["ada"]).items()


def rounded(found):
    return sorted(
        repr([round(float(c), 9) if isinstance(c, float) else c for c in row]) for row in found
    )


@pytest.mark.parametrize(
    "path",
    [*EXAMPLES.glob("*/*.cypher"), *EXAMPLES.glob("*/*.gremlin")],
    ids=lambda path: path.stem,
)
def test_example(path):
    graph = lt.Graph.read(EXAMPLES / "links.csv", EXAMPLES / "things.csv")
    expected = rounded(globals()[path.stem]())
    assert expected
    assert rounded(rows(getattr(graph, path.parent.name)(path.read_text()))) == expected
