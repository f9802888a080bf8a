"""Small edits to the manual's loops keep their rewrites, or `explain` names the line that does not.

LONGTAIL_TEST_GRAPHS raises the number of graphs.
"""

import os
import random

import pytest

import longtail as lt

COMPONENTS = """A = V.local(c = id); r = 0;
while (A.size > 0) {
  A = A.push(both, c, m = min(bag))
    .filter(m < c)
    .local(c = m);
}
return V.{id, c};"""
DISTANCES = """A = V.filter(index(id) == 0).local(d = 0); r = 0;
while (A.size > 0) {
  A = A.push(out, d + edge.weight, m = min(bag))
    .filter(d == null || m < d)
    .local(d = m);
}
return V.{id, d};"""

COUNTED = {";\n}": "; r += 1;\n}"}
PARENT = {"d + edge.weight": "(d + edge.weight, id)", "m < d": "m.0 < d", "{id, d": "{id, p, d"}
PARENT["d = m)"] = "d = m.0, p = m.1)"
OFFERS = {
    "d + edge.weight, m = min(bag)": "(id, d + edge.weight), offers",
    "m < d": "min(offers.1) < d",
}
OFFERS["{id, d"] = "{id, p, d"

#: Each edit, and whether the rounds must then be replayed.
HOLDING = [
    (COMPONENTS, COUNTED, False),
    (COMPONENTS, {";\n}": "; r += A.size; if (r > 3) s = A.sum(rank);\n}"}, False),
    (COMPONENTS, {"c = m)": "c = m, n += 1)", "c = id": "c = id, n = 0"}, False),
    (COMPONENTS, {"\n    .filter(m < c)": ".local(old = c, c = min(c, m))", "local(c = m)": "filter(c != old)"}, False),
    (COMPONENTS, {".filter(m < c)": ".local({ if (c > m) { c = m; new = true; } else new = false; })", "local(c = m)": "filter(new)"}, False),
    (COMPONENTS, {"(A.size > 0)": "(true)", ";\n}": "; if (A.size == 0) break;\n}"}, False),
    (COMPONENTS, {"(A.size > 0) {": "(true) { if (A.size < 1) break;"}, False),
    (COMPONENTS, {"while (A.size > 0)": "more = true; while (more)", ";\n}": "; more = A.size > 0;\n}"}, False),
    (COMPONENTS, {"A.push": "V.push"}, False),
    (COMPONENTS, COUNTED | {"{id, c": "{id, r, c"}, True),
    (COMPONENTS, {"\n    .local(c = m)": "; r += 1; A.local(c = m, when = r)", "{id, c": "{when, c"}, True),
    (COMPONENTS, {"both, c": "both, (c, id)", "m < c": "m.0 < c", "c = m)": "c = m.0, p = m.1)", "{id, c": "{p, c"}, True),
    (COMPONENTS, COUNTED | {"V.local(c = id)": "V.local(c = rank % 4 == 0 ? null : rank)", "{id, c": "{r, c"}, True),
    (COMPONENTS, COUNTED | {"A.size > 0": "r < 6 && A.size > 0", "{id, c": "{r, c"}, True),
    (COMPONENTS, {";\n}": "; r += 1; if (r == 2) break;\n}"}, True),
    (DISTANCES, COUNTED, False),
    (DISTANCES, PARENT | {"{id, d": "{id, d"}, False),
    (DISTANCES, {"edge.weight": "edge.weight + 1"}, False),
    (DISTANCES, {"d == null || m < d": "m < coalesce(d, infinity)", "d = 0": "d = 0.0"}, False),
    (DISTANCES, {"d == null || m < d": "(d == null || d > m) && m <= 6 && index(id) != 3"}, False),
    (DISTANCES, {"A.push": "A.filter(d < 5).push"}, False),
    (DISTANCES, COUNTED | {"{id, d": "{r, d"}, True),
    (DISTANCES, PARENT, True),
    (DISTANCES, PARENT | {"A.push": "A.filter(d < 5).push", "edge.weight,": "edge.weight * 2,"}, True),
    (DISTANCES, PARENT | {", id)": ", id, hops + 1)", "d = 0": "d = 0, hops = 0", "p = m.1": "p = m.1, hops = m.2", "p, d}": "p, hops, d}"}, True),
    (DISTANCES, OFFERS | {"d = m)": "d = min(offers.1), p = argmin(offers))"}, True),
    (DISTANCES, OFFERS | {"d = m)": "d = min(offers.1), p = [u for (u, x) in offers if x == d])"}, True),
    (DISTANCES, PARENT | {"d + edge": "d - edge", "min(": "max(", "m.0 < d": "m.0 > d"}, True),
]  # fmt: skip

#: Each edit, the line that `explain` must name, and some of its reason.
PREVENTING = [
    (COMPONENTS, {"A.size > 0": "A.size > 2"}, 2, "as long as"),
    (DISTANCES, {"A.size > 0": "A.size > 0 && r < 2"} | COUNTED, 2, "may end"),
    (COMPONENTS, {"both": "both(it > id)"}, 3, "route"),
    (COMPONENTS, {"m < c": "m < c && rank > 1"}, 4, "keeps the label"),
    (COMPONENTS, {"c = m)": "c = m, n += 1)", "c = id": "c = id, n = 0", "{id, c": "{n, c"}, 5, "earlier rounds"),
    (COMPONENTS, {";\n}": ";\n r += A.size;\n}", "{id, c": "{r, c"}, 6, "looks at A"),
    (COMPONENTS, {";\n}": ";\n r += A.sum(rank);\n}", "{id, c": "{r, c"}, 6, "only some"),
    (COMPONENTS, {";\n}": "; r += 1; print(r);\n if (r == 2) break;\n}"}, 6, "prints"),
    (DISTANCES, {"{id, d": "{m, d"}, 3, "m is not assigned just when d is"),
    (DISTANCES, {"m < d": "m + 1 < d"}, 4, "better value"),
    (DISTANCES, {"d + edge.weight": "d * edge.weight + 1"}, 3, "made worse"),
    (DISTANCES, {"A.push": "A.filter(d != 2).push"}, 3, "who may send"),
    (DISTANCES, PARENT | {"(d + edge.weight,": "(max(d, edge.weight),"}, 5, "not final"),
    (DISTANCES, PARENT | {"p = m.1": "p = m.1.p"}, 5, "earlier rounds"),
    (DISTANCES, OFFERS | {"d = m)": "d = min(offers.1), p = max(offers.0))"}, 5, "other than the best"),
]  # fmt: skip


def edited(program, edits):
    for old, new in edits.items():
        assert old in program
        program = program.replace(old, new)
    return program


def graph_of(seed, weights):
    """Many paths tie. Floats that tie as decimals differ, until a later sum rounds them together."""
    pick = random.Random(seed)
    sources = [pick.randrange(30) for _ in range(90)]
    targets = [(each + pick.randint(-2, 4)) % 30 for each in sources]
    return lt.Graph.from_edges(sources, targets, pick.choices(weights, k=90), directed=True)


def assert_same(program, weights):
    for seed in range(int(os.environ.get("LONGTAIL_TEST_GRAPHS", "4"))):
        graph = graph_of(seed, weights)
        fast, plain = (graph.run(program, rewrites=each, compiled=False) for each in (True, False))
        assert fast == plain


@pytest.mark.parametrize(("program", "edits", "is_replayed"), HOLDING)
def test_an_edit_keeps_the_rewrite_and_the_result(program, edits, is_replayed):
    rewrite = "union-find" if program == COMPONENTS else "priority order"
    program = edited(program, edits)
    explained = graph_of(0, [1, 2]).explain(program)
    assert f"  {rewrite}: " in explained
    assert ("replayed" in explained) == is_replayed
    assert "prevents" not in explained
    assert_same(program, [0, 1, 1, 2, 3])


@pytest.mark.parametrize(("program", "edits", "line", "reason"), PREVENTING)
def test_explain_names_the_line_that_prevents_a_rewrite(program, edits, line, reason):
    rewrite = "union-find" if program == COMPONENTS else "priority order"
    explained = graph_of(0, [1, 2]).explain(edited(program, edits))
    [said] = [each for each in explained.splitlines() if "prevents" in each]
    assert said.startswith(f"  line {line} prevents {rewrite}: ")
    assert reason in said
    assert f"  {rewrite}: " not in explained


def test_a_search_by_levels_is_no_near_miss():
    program = edited(DISTANCES, {"d + edge.weight": "d", " || m < d": "", "d = m)": "d = m + 1)"})
    assert "prevents" not in graph_of(0, [1]).explain(program)


def test_a_replay_keeps_a_parent_that_only_rounding_made_best():
    # 3 is at 0.1 + 0.2 before it is at 0.3, and 1.0 more hides that. So 4 ties with 7, and is first.
    edges = [(0, 1, 0.1), (1, 3, 0.2), (0, 5, 0.3), (5, 6, 0.0), (6, 3, 0.0), (3, 4, 1.0)]
    edges += [(6, 2, 0.0), (2, 4, 1.0)]
    graph = lt.Graph.from_edges(*zip(*edges, strict=True), directed=True)
    program = edited(DISTANCES, PARENT)
    assert graph.run(program)["p"][4].as_py() == 3
    assert_same(program, [0.1, 0.2, 0.3, 0.7])


def test_a_replay_meets_odd_weights_as_the_program_does():
    program = edited(DISTANCES, PARENT | COUNTED | {"p, d}": "p, d, r}"})
    forwards = program.replace("push(out", "push(out(it > id)")
    assert_same(forwards, [-2, 1, 3])
    assert_same(
        forwards.replace("edge.weight", "(edge.weight == 2 ? null : edge.weight)"), [1, 2, 3]
    )
    assert_same(forwards.replace("edge.weight", "(edge.weight == 2 ? infinity : 0.1)"), [1, 2, 2])
    with pytest.raises(lt.InputError, match="negative cycle"):
        graph_of(0, [-1]).run(program.replace("r += 1;", 'r += 1; check(r < 9, "negative cycle");'))


def test_a_replay_can_run_again():
    search = edited(DISTANCES, PARENT).rpartition("\n")[0].replace("== 0", "== start")
    assert_same(f"for (start in [0, 9, 4]) {{ {search} }} return V.{{d, p}}", [0, 1, 2, 5])
