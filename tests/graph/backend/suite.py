"""NetworkX's own tests, with Longtail as their backend.

    python -m tests.graph.backend.suite [MODULE...]

runs the modules that test our functions, and prints the counts. This file is also the plugin that
counts: a call is ours only if we answered it, and neither declined nor left it to NetworkX.
"""

import collections
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import networkx as nx

#: Under `networkx/algorithms`, each as `folder/name` for `folder/tests/test_name.py`.
MODULES = """
    approximation/steinertree bipartite/basic bipartite/matching centrality/betweenness_centrality
    centrality/closeness_centrality centrality/degree_centrality centrality/eigenvector_centrality
    centrality/harmonic_centrality centrality/katz_centrality coloring/coloring
    community/label_propagation community/leiden community/louvain community/quality
    components/biconnected components/connected components/strongly_connected
    components/weakly_connected connectivity/connectivity connectivity/edge_kcomponents
    connectivity/stoer_wagner flow/gomory_hu flow/maxflow flow/mincost link_analysis/hits
    link_analysis/pagerank shortest_paths/astar shortest_paths/generic shortest_paths/unweighted
    shortest_paths/weighted traversal/bfs traversal/dfs tree/branchings tree/mst tree/recognition
    bridges clique cluster core cycles dag distance_measures dominating efficiency euler
    link_prediction matching mis planarity similarity simple_paths voronoi ../generators/ego
""".split()  # noqa: SIM905

_answered, _in_this_test = collections.Counter(), set()
_outcomes, _passed_with = collections.Counter(), collections.Counter()


def pytest_configure():
    from longtail.graph.backend import interface

    find = interface._implementation

    def counting(name):
        function, signature = find(name)

        def call(*args, **kwargs):
            result = function(*args, **kwargs)
            _answered[name] += 1
            _in_this_test.add(name)
            return result

        return call, signature

    interface._implementation = counting


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        outcome = "set aside" if hasattr(report, "wasxfail") else report.outcome
        _outcomes[outcome] += 1
        if outcome == "passed" and _in_this_test:
            _outcomes["passed with our answers"] += 1
            _passed_with.update(_in_this_test)
        _in_this_test.clear()


def pytest_sessionfinish():
    counts = {"tests": _outcomes, "calls": _answered.total(), "functions": _passed_with}
    Path(os.environ["LONGTAIL_SUITE_COUNTS"]).write_text(json.dumps(counts))


def run(modules, *options):
    """Return the tests by outcome, our calls, and by function the tests that passed with it."""
    top = Path(nx.__file__).parent
    paths = [Path(top, "algorithms", each) for each in modules]
    files = [(path.parent / "tests" / f"test_{path.name}.py").resolve() for path in paths]
    with tempfile.TemporaryDirectory() as folder:
        (settings := Path(folder, "pytest.ini")).write_text("[pytest]\n")
        variables = {
            "NETWORKX_TEST_BACKEND": "longtail",
            "NETWORKX_FALLBACK_TO_NX": "True",
            "LONGTAIL_SUITE_COUNTS": str(counts := Path(folder, "counts.json")),
        }
        command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.graph.backend.suite"]
        command += ["-p", "no:cacheprovider", "-c", settings, "--confcutdir", top, "--rootdir", top]
        # Each of these takes minutes. A later `-k` among the options replaces this one.
        command += ["-k", "not arborescence_iterator and not use_bounds_on_off_consistency"]
        project = Path(__file__).parents[3]
        subprocess.run([*command, *options, *files], env=os.environ | variables, cwd=project)
        return json.loads(counts.read_text())


if __name__ == "__main__":
    options = [each for each in sys.argv[1:] if each.startswith("-")]
    found = run([each for each in sys.argv[1:] if each not in options] or MODULES, *options)
    print(f"{found['tests']}\n{found['calls']:,} calls of {len(found['functions'])} functions:")
    print(*sorted(found["functions"]))
    sys.exit("failed" in found["tests"])
