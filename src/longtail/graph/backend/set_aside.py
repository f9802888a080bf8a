"""The tests of NetworkX's own suite that do not pass with this backend, and why."""

from collections.abc import Sequence
from typing import Any

#: By reason, the tests, each as its file's name and its own.
SET_ASIDE: dict[str, tuple[str, ...]] = {
    "It expects the random result, or its order, that NetworkX's own code gives for a seed.": (
        "test_louvain test_directed_partition",
        "test_louvain test_karate_club_partition",
        "test_louvain test_none_weight_param",
        "test_louvain test_undirected_selfloops",
        "test_mis test_random_seed",
    ),
    "It expects one of several right answers.": (
        "test_branchings test_branchings_with_default_weights",
        "test_branchings test_mixed_nodetypes",
        "test_branchings test_mst",
        "test_cycles test_gh6787_and_edge_attribute_names",
        "test_cycles test_petersen_graph",
        "test_cycles test_unweighted_diamond",
        "test_cycles test_weighted_diamond",
        "test_euler test_eulerian_circuit_cycle",
        "test_euler test_multigraph",
        "test_gomory_hu test_default_flow_function_karate_club_graph",
        "test_gomory_hu test_karate_club_graph_cutset",
        "test_mincost test_digraph1",
        "test_steinertree test_steiner_tree[mehlhorn]",
        "test_weighted test_find_negative_cycle_longer_cycle",
    ),
    "It changes the graph while iterating, and our order is found at the call.": (
        "test_dag test_topological_sort6",
    ),
}


def mark(items: Sequence[Any]) -> None:
    """Tell pytest to expect those among its `items` to fail."""
    import pytest

    reasons = {test: reason for reason, tests in SET_ASIDE.items() for test in tests}
    for item in items:
        if reason := reasons.get(f"{item.path.stem} {item.name}"):
            item.add_marker(pytest.mark.xfail(reason=reason))
