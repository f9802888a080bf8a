"""Each construct of the language, on a graph small enough to check by hand."""

import datetime
import math

import pyarrow as pa
import pytest

import longtail as lt
from tests.graph.making import agreed, random_graph, rows

PEOPLE = pa.table(
    {
        "id": [10, 20, 30, 40],
        "name": ["Ann", "Bo", None, "Ann"],
        "age": [30, 25, None, 41],
        "born on": [datetime.date(1990, 1, day) for day in (3, 1, 2, 4)],
        "tags": [["x", "y"], [], None, ["y"]],
    }
)
LINKS = pa.table(
    {
        "source": [10, 10, 20, 30, 10],
        "target": [20, 30, 30, 30, 20],
        "weight": [1, 5, 2, 7, 3],
        "label": list("abcab"),
    }
)
GRAPH = lt.Graph.from_tables(LINKS, PEOPLE, directed=True)

#: Each as vertex 10 sees it.
EXPRESSIONS = {
    "1 + 2 * 3 - -4": 11,
    "(7 / 2, div(-7, 2), -7 % 3, -7.5 % 2)": {"0": 3.5, "1": -4, "2": 2, "3": 0.5},
    "[div(1, 0), 1 % 0, null + 1, age * null]": [None] * 4,
    "[1 / 0, 0 / 0, sqrt(-1), log(0), 2.5 % 0, pow(null, 0)]": [math.inf, None, None, -math.inf, None, None],
    "[floor(-1.5), ceil(1.2), round(2.5), int(-2.9), abs(-3), int(true)]": [-2, 2, 2, -2, 3, 1],
    "[pow(2, 10), exp(0), sin(0), cos(0), atan2(0, 1), float(age), abs(-0.5)]": [1024, 1, 0, 1, 0, 30, 0.5],
    "[null == null, age != null, null < 1, out[2].age < 1, 1 >= out[2].age, !null]": [True, True, False, False, False, True],
    "[(1, 2) < (1, 3), (2, 0.5) <= (1, 9), (1, 'a') == (1, 'a'), 1 == 1.0]": [True, False, True, True],
    "[id == 10, id < 11, 20 == out[0], name < 'B', name == 'nobody', `born on` > '1990-01-02']": [True] * 4 + [False, True],
    "[[1, 2] == [1, 2], [1] == [1, 2], out == [20, 20, 30], [age] == 30]": [True, False, True, True],
    "[out, in, both, out[-1], out[3], out[0].in]": [20, 20, 30, 20, 30, 30, None, 10, 10],
    "map(out, edge.weight)": [1, 3, 5],
    "[e.label for u via e in out if e.target == u && e.source == id]": ["a", "b", "b"],
    "[(u, w) for u in both for w in u.out if w != u]": [[20, 30]],
    "[min(out.age, 99), max([]), sum(out.age), count(out.age), size(out.age), out.size]": [25, None, 50, 2, 3, 3],
    "mean(out.age)": 25.0,
    "[min([(2, 1), (null, 0), (1, 9), (1, 5)]), max([(2, 1), (2, 3)])]": [[1, 5], [2, 3]],
    "[count(out, it > 20), int(any(out, it.age > 30)), int(all(both, it > id)), int(any([false]))]": [1, 0, 1, 0],
    "[contain(out, 30), contain(both, id), contain(tags, 'y'), contain(out.age, null), contain(V, id)]": [True, False, True, True, True],
    "append(append(both, id), 7)[1]": {"0": 30, "1": 10, "2": 7},
    "sort([0.5, null, -1, -infinity, 3, 0 / 0])": [None, None, -math.inf, -1, 0.5, 3],
    "sort([(2, 1), (1, 3), (1, 2)])": [[1, 2], [1, 3], [2, 1]],
    "[unique([3, null, 1, 3]), mode([5, 4, 5, 4, 9]), argmax([(1, 2), (0, 2)]), argmin([(4, 0.5), (3, 1)])]": [1, 3, 4, 0, 4],
    "tally(out)": [{"0": 20, "1": 2}, {"0": 30, "1": 1}],
    "tally([(1, 0.5), (2, 1), (1, 2), (1, null)]).1": [2.5, 1],
    "[range(2), range(5, 7), range(3, 1), range(null, 2), dot([1, 2], [3, 4])]": [0, 1, 5, 6, 11],
    "[bit_and(6, 3), bit_or(6, 3), bit_xor(6, 3), bit_or(-1, 1), shift(3, 62), shift(12, -2), bits(7), reverse([1, 2])]": [2, 7, 5, None, 2**62, 3, 3, 2, 1],
    "zip(both, [1, 2]).0": [20, 30],
    "[coalesce(out[2].age, null, 5), key(id), index(out[2]), rank, [age] + 1]": [5, 10, 2, 1, 31],
    "[vertex(age), vertex(age + 1), vertex_at(3), vertex_at(4), vertex(20).out]": [30, None, 40, None, 30],
    "age > 1 ? tags : []": ["x", "y"],
    "[hasAttr(out[2].tags), hasAttr(out[0].tags), hasAttr('age'), directed]": [False, True, True, True],
    "`born on`": datetime.date(1990, 1, 3),
    "'it\\'s \"); import os'": "it's \"); import os",
    "[V.sum(age), V.size, E.size, E.max(weight), V.count(age > 26), V.count(name), V.list(age)[1]]": [96, 4, 5, 7, 2, 3, 25],
}  # fmt: skip

PROGRAMS = {
    "return V.order(desc(age), name).{id, position}": [(40, 0), (10, 1), (20, 2), (30, 3)],
    "return V.top(2, age).filter(age < 41)": [(10,)],
    "A = V.order(name).limit(3); return A.list(id)": [([10, 40, 20],)],
    "return V.list(tags)": [(["x", "y", "y"],)],
    "return V.top(1, (size(in), id)).{id}": [(30,)],
    "return V.group(name, n = count(), s = sum(age), l = list(id))": [("Ann", 2, 71, [10, 40]), ("Bo", 1, 25, [20]), (None, 1, 0, [30])],
    "return E.group(label, m = mean(weight), first = min(target)).top(2, m)": [("a", 4.0, 20), ("b", 4.0, 20)],
    "return V.{id, age}.order(desc(age)).limit(1)": [(40, 41)],
    "A = V.filter(age > 26); B = set([10, 20]); return [A.union(B), A.intersect(B), A.minus(B)]": [([10, 20, 40, 10, 40],)],
    "return {m = V.mean(age), any = V.any(age > 40), all = V.all(age > 1), best = V.min((age, id)).1}": [(32.0, True, False, 20)],
    "A = V.filter(age > 26).local(x = 1); return {id, x}": [(10, 1), (40, 1)],
    "return V.{id, u, w = edge.weight for u in out if edge.weight > 2}": [(10, 20, 3), (10, 30, 5), (30, 30, 7)],
    "return V.push(out, (id, edge.weight), got).{got}": [([{"0": 10, "1": 1}, {"0": 10, "1": 3}],), ([{"0": 10, "1": 5}, {"0": 20, "1": 2}, {"0": 30, "1": 7}],)],
    "return V.push(in, tags, got).{id, got}": [(10, []), (20, []), (30, [])],
    "return V.push(out, age, 'low = min(age)', n = size(age)).{id, low, n, age}": [(20, 30, 2, 25), (30, 25, 3, None)],
    "E.local(half = weight / 2).push(target, half, total = sum(half)); return V.{total}": [(None,), (2.0,), (7.0,), (None,)],
    "V.push(map(out, edge), age, got = max(bag)); return V.{x = map(in, edge.got)}": [([],), ([30, 30],), ([30, 25, None],), ([],)],
    "return E.filter(source.age > target.age)": [(10, 20), (10, 20)],
    "V.local(x = key(id)); V.local(x = sum(in.x), y = x); return V.{y}": [(0,), (20,), (60,), (0,)],
    "V.local(x = 1); V.filter(age == 25).local(x += 0.5); return V.list(x)": [([1, 1.5, 1, 1],)],
    "V.local(x = 1); V.local(x = 'one'); return V.max(x)": [("one",)],
    "E = E.filter(weight > 2); return V.{n = size(out), l = map(in, edge.label)}": [(2, []), (0, ["b"]), (1, ["b", "a"]), (0, [])],
    "T = E.{source, target}; E = E.{target, source, w = weight / 2}; x = V.list(map(out, edge.w * edge.weight)); E = T; return [x, E.sum(weight)]": [([0.5, 1.5, 2.5, 1, 3.5, 5],)],
    "xs = []; for (i in range(9)) { if (i % 2 == 0) continue; if (i > 5) break; xs += [i, i]; } xs[-1] *= 2; xs += xs; return size(xs) + sum(xs)": [(58,)],
    "i = 5; do i += 1; while (i < 3); n = 0; for (v in V.order(desc(age))) n = 10 * n + index(v); return [i, n]": [([6, 3012],)],
    "V.local({ var n = 0; var seen = []; for (u via e in [out, in]) { if (e.weight == 3) continue; if (n > 5) break; n += e.weight; seen += u; } path = seen; while (n > 4) n -= 4; left = n; }); return V.{path, left}": [([20, 30], 2), ([30, 10], 3), ([30], 3), ([], 0)],
    "V.local(xs = [1, 2]).local(ys = xs, xs[0] = key(id), xs += 3); return V.limit(1).{xs, ys}": [([10, 2, 3], [1, 2])],
    "function twice(x) = x + x; procedure near(A, k) { var B = A; for (i in range(k)) { B = B.push(out); if (B.size == 1) return B; } return A; } return near(set(10), 5).{id, x = twice(key(id))}": [(30, 60)],
    "param k = 2; param who = 'Bo'; var (a, b) = (k, 3); return V.filter(name == who).{x = a * b}": [(6,)],
    "v = vertex(10); v.n = 1; v.n += 2; v.xs = [1]; v.xs += [2, 3]; v.xs[0] -= 5; last = pop(v.xs); v.out[0].n = last; return V.{n, xs}": [(3, [-4, 2]), (3, None), (None, None), (None, None)],
    "V.local(n = 1); for (v in V) for (u via e in v.out) { u.n += v.n; e.seen = u.n; } return E.list(seen)": [([2, 2, 5, 10, 3],)],
    "n = 0; for (u via e in vertex(10).out) { n += e.weight * set(u).push(out).size; if (n > 3) break; } return n": [(4,)],
    "h = []; for (x in [3, 1.5, -2, 9, 4, -7]) heap_push(h, (x, 0)); got = []; while (size(h) > 0) got += heap_pop(h).0; return [got, pop(h).0]": [([-7, -2, 1.5, 3, 4, 9, None],)],
    "procedure drain(k) { var n = 0; while (size(todo) > k) n += pop(todo); return n; } V.local(todo = [1, 2, key(id)], got = drain(1)); return V.limit(1).{todo, got}": [([1], 12)],
    "return V.{id, u for u in out}.group(u, from = list(id), n = count()).{from, edges = n}": [([10, 10], 2), ([10, 20, 30], 3)],
    "return V.push(out, 1, y = sum(bag) + V.sum(1), z = random() < 2).{y, z}": [(6, True), (7, True)],
    "return V.push(out, age, n = sum(age for age in [1, 2])).{n} /* The inner name wins. */": [(3,), (3,)],
    "A = V.order(desc(id)); for (i in range(2)) A = A.limit(3 - i); if (V.size > 9) A = V; return A": [(40,), (30,)],
    "procedure f(k) { if (k > 0) return 1; } r = []; for (k in [1, 0]) r += [f(k)]; return r": [([1, None],)],
    "V.local(e = min(map(out, edge))); E.local(y = [weight, 0]); E = E.filter(weight > 5); return E.{y, e = source.e}": [([7, 0], None)],
    "V.local(m = 1, xs += [id]); V.local(m = [5], y = sum(out.m), z = id.m); return V.limit(1).{xs, y, z}": [([10], 3, 1)],
    "for (s in [10, 20]) set(s).local(x = 1); return V.filter(contain([20, 30], id)).union(set([null, 40])).{x}": [(1,), (None,), (None,)],
    "return V.limit(2).{n, xs = range(n), id, us = out for n in [0, size(out)]}": [(0, [], 10, [20, 20, 30]), (3, [0, 1, 2], 10, [20, 20, 30]), (0, [], 20, [30]), (1, [0], 20, [30])],
    "procedure first(v, k) { while (k > 0) { for (u in [v.in, v.out]) if (index(u) == k) return u; k -= 1; } } found = []; for (v in V) found += first(v, 3); return V.local(x = first(id, 1)).{x, y = found[index(id)]}": [(20, 30), (None, 30), (20, 30), (None, None)],
    "return V.push([(u, edge.weight) for u in out], 2 * it.1, got).{got}": [([2, 6],), ([10, 4, 14],)],
    "if (V.size > 3) return 'many'; return 'few'": [("many",)],
}  # fmt: skip


def all_at_once(expressions):
    columns = ", ".join(f"c{at} = {each}" for at, each in enumerate(expressions))
    return f"return V.filter(id == 10).{{{columns}}}"


@pytest.mark.parametrize(("expression", "expected"), EXPRESSIONS.items())
def test_expression(expression, expected):
    assert agreed(GRAPH, all_at_once([expression])) == [(expected,)]


@pytest.mark.parametrize("part", range(4))
def test_expressions_compiled(part):
    some = list(EXPRESSIONS)[part::4]
    (found,) = rows(GRAPH.run(all_at_once(some), compiled=True))
    assert dict(zip(some, found, strict=True)) == {each: EXPRESSIONS[each] for each in some}


@pytest.mark.parametrize(("program", "expected"), PROGRAMS.items())
def test_program(program, expected):
    assert agreed(GRAPH, program) == expected


@pytest.mark.parametrize("program", [each for each in PROGRAMS if "for (" in each or "got" in each])
def test_program_compiled(program):
    assert rows(GRAPH.run(program, compiled=True)) == PROGRAMS[program]


def test_parameters():
    program = "return V.filter(contain(some, id) && name != who && age > least).{id, flag, none}"
    given = {
        "some": (10, 20, 40),
        "who": "Bo",
        "least": 30.5,
        "flag": True,
        "none": None,
        "spare": 1,
    }
    assert agreed(GRAPH, program, given) == [(40, True, None)]


def test_random_numbers_depend_only_on_the_seed():
    program = (
        "for (i in range(2)) V.local(x = [x, random(), random()]); return [V.list(x), random()]"
    )
    program = "V.local(x = []);" + program
    (((*one,),),) = agreed(GRAPH, program, {"seed": 1})
    assert rows(GRAPH.run(program, {"seed": 1}, compiled=True)) == [(one,)]
    (((*other,),),) = agreed(GRAPH, program, {"seed": 2})
    assert len({*one, *other}) == 2 * 17
    assert 0 <= min(one) < 0.3 < 0.7 < max(one) < 1


def test_no_text_of_the_users_reaches_the_source():
    program = "V.local(`os.system` = 'secret', marker = 1); check(true, 'secret'); return V.{`os.system`, marker}"
    source = GRAPH.explain(program, source=True).partition("def kernel")[2]
    assert "for row" in source
    assert not any(word in source for word in ("os.", "secret", "marker"))


def test_edges_with_no_weights_weigh_one():
    program = "return E.order(weight).{weight, x = sum(map(source.out, 2.5 * edge.weight))}"
    assert agreed(lt.Graph.from_edges([1], [2]), program) == [(1, 2.5)]


def test_a_program_need_not_return():
    assert GRAPH.run("V.local(x = 1)").shape == (0, 0)


@pytest.mark.parametrize(
    "value",
    [
        "[(K(u), n) for (u, n) in tally(T(w) for v in out for w in v.out)]",
        "[(K(u), x) for (u, x) in tally((T(u), 0.1 * edge.weight * (rank - 3)) for u in out)]",
        "[n * m for (u, n) in tally(T(u) for u in out) for (w, m) in tally(T(w) for w in in)]",
        "tally((T(u), size(tally(T(w) for w in u.out))) for u in out).1",
        "[int(any(tally(T(u) for u in out), it.1 > 1)), tally(T(u) for u in out).1]",
    ],
)
def test_a_tally_by_vertex_is_that_by_number(value):
    graph = lt.Graph.from_networkx(random_graph(9, directed=True))
    by_vertex = "function T(v) = v; function K(v) = index(v);"
    by_number = "function T(v) = index(v); function K(v) = v;"
    one, other = (graph.run(f"{how} return V.{{x = {value}}}") for how in (by_vertex, by_number))
    assert one == other
    assert any(one["x"].to_pylist())
