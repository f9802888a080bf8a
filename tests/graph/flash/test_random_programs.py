"""Seeded random programs give what the obvious interpreter gives, however they are run."""

import random

import pytest

import longtail as lt
from tests.graph.flash.obvious import Interpreter
from tests.graph.making import agreed, random_graph, rows, run_reordered

#: `a` and `b` are numbers, `p` a vertex, `m` a list of numbers, and `f` a list of vertices.
GRAMMAR = {
    "N": ["a", "b", "k", "3", "key(id)", "({N} + {N})", "({N} * {N} % 11)", "({N} - 1)", "{U}.a", "p.b",
          "min({M})", "max({M}, {N})", "sum({M}) % 9", "size({F})", "count({M})", "({C} ? {N} : {N})", "min(m)", "m[1]"],
    "U": ["id", "p", "p.p", "min({F})", "max(f)", "{F}[0]"],
    "M": ["m", "[{N}, {N}]", "{G}.a", "m(it < {N})", "map({F}, it.b)", "sort({M})", "unique({M})"],
    "G": ["out", "in", "both"],
    "F": ["{G}", "{G}", "f", "{G}(it.a < {N})", "{G}(it > id)", "[{U}, {G}]", "f(it != p)"],
    "C": ["{N} < {N}", "{N} >= {N}", "{N} == {N}", "{U} != {U}", "{U} < id", "hasAttr(b)", "!({C})",
          "({C} && {C})", "({C} || {C})", "contain({F}, {U})", "size({G}(contain(both, it))) > 0"],
    "R": ["{G}", "{G}", "{F}", "p", "{U}"],
    "O": [".filter({C})", ".local(a = {N})", ".local(b = {N}, a = {N})", ".local(p = {U})", ".local(m = {M})",
          ".local(f = {F})", ".push({R})", ".push({R}, {N}, m)", ".push({R}, {M}, m)", ".push({R}, id, f)",
          ".push({R}, {N}, b = min(bag))", ".push({R}, a + it.b, a = sum(bag) % 7, b = size(bag))",
          ".push({G}, a, m).filter(b == null).local(b = max(m))", ".push({R}, id, f).push(f, {N}, m)",
          ".push(p, id, f).filter({C}).push(f, a, m).local(a = min(m))", ".union({S})", ".minus({S})", ".intersect({S})"],
    "S": ["V", "V", "A", "B"],
    "H": ["{S}{O}", "{H}{O}", "{H}{O}{O}"],
    "T": ["{H};", "A = {H};", "B = {H};", "k = {S}.sum({N}) % 5;", "k = {S}.max({N});", "if (A.size > 1) {{ {T} }} else {{ {T} }}"],
}  # fmt: skip


class Expander(dict):
    def __init__(self, pick, depth):
        self.pick, self.depth = pick, depth

    def __missing__(self, symbol):
        choices = GRAMMAR[symbol]
        if self.depth > 4 and symbol != "O":
            choices = choices[: 2 if symbol in "NUFC" else 1]
        return self.pick.choice(choices).format_map(Expander(self.pick, self.depth + 1))


def random_program(seed):
    pick = random.Random(seed)
    shown = ", ".join(["id", *pick.sample("abpmf", pick.randint(1, 3))])
    # The lists start null, and get their types from a set that is empty.
    return (
        "k = 1; A = V.filter(key(id) % 3 > 0).local(b = key(id) % 4, p = max(out));"
        "B = V.local(a = key(id) % 7).filter(a > 3); V.filter(a > 9).local(m = [a], f = both);"
        "{T} i = 0; while (i < 2) {{ {T} {T} i = i + 1; }} {T} return {S}.{{".format_map(Expander(pick, 0))
        + shown + "};"
    )  # fmt: skip


def case(seed):
    made, program = random_graph(seed + 1, directed=seed % 2), random_program(seed)
    return lt.Graph.from_networkx(made), program, Interpreter(made).run(program)


@pytest.mark.parametrize("first", range(0, 60, 10))
def test_uncompiled(first):
    for seed in range(first, first + 10):
        graph, program, expected = case(seed)
        assert agreed(graph, program) == expected, program


@pytest.mark.parametrize("seed", [101, 104])
def test_compiled(seed):
    graph, program, expected = case(seed)
    assert expected
    assert rows(run_reordered(graph, program, compiled=True)) == expected, program
