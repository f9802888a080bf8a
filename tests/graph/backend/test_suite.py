"""A quick part of NetworkX's own suite, and the manual's list of functions."""

import re
from pathlib import Path

from longtail.graph.backend import info
from tests.graph.backend import suite

QUICK = """
    centrality/betweenness_centrality centrality/closeness_centrality centrality/degree_centrality
    centrality/eigenvector_centrality centrality/harmonic_centrality centrality/katz_centrality
    community/louvain components/biconnected components/connected components/strongly_connected
    components/weakly_connected link_analysis/pagerank shortest_paths/unweighted
    shortest_paths/weighted tree/recognition bridges cluster core efficiency link_prediction voronoi
""".split()  # noqa: SIM905


def test_networkxs_own_tests_pass_for_fifty_functions():
    found = suite.run(QUICK)
    assert "failed" not in found["tests"]
    assert len(found["functions"]) >= 50


def test_the_manual_lists_and_marks_every_function():
    page = (Path(__file__).parents[3] / "docs" / "networkx.md").read_text()
    table = page.partition("## Functions")[2].partition("## The cache")[0]
    cells = " ".join(re.findall(r"^\|[^|]*\|([^|]*)", table, re.MULTILINE))
    assert {*re.findall(r"`(\w+)`", cells)} == info.get_info()["functions"].keys()
    assert {*re.findall(r"`(\w+)`\\\*", cells)} == info.WITH_SEVERAL_ANSWERS
