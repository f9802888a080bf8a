"""Each rewrite fires however a program is worded, stays out of near misses, and changes nothing."""

import pytest

import longtail as lt
from longtail.graph.flash import walking
from longtail.graph.flash.compiler.rewrites import fusion
from tests.graph.making import agreed, random_graph


def spreading(
    start="A = V.local(c = id)", route="both", payload="c", fold="min", test="m < c", update="c = m"
):
    step = f"A = A.push({route}, {payload}, m = {fold}(bag)).filter({test}).local({update})"
    return f"{start}; while (A.size > 0) {step}; return V.{{id, c}}"


def distances(payload="c + edge.weight", test="c == null || m < c", **more):
    start = "A = V.filter(index(id) < 2).local(c = 0)"
    return spreading(start, more.pop("route", "out"), payload, test=test, **more)


def search(start="d = 0", send="out, d", fold="min", rest=".filter(d == null).local(d = m + 1)"):
    step = f"A = A.push({send}, m = {fold}(bag)){rest}"
    return f"A = V.limit(2).local({start}); i = 0; while (A.size > 0 && i < 6) {{ {step}; i += 1; }} return V.{{id, d}}"


def rounds(step):
    return f"V.local(x = key(id) % 5); for (i in range(3)) {{ {step}; }} return V.{{id, x}}"


ASKING = "V.local(p = min(out), x = key(id));"

FIRING = {
    "union-find": [
        spreading(),
        spreading(fold="max", test="m > c"),
        spreading(test="c > m", update="c = min(c, m)"),
        spreading(test="min(m, c) != c", start="A = V.local(c = key(id) % 5)"),
        spreading(start="A = V.filter(key(id) % 2 == 0).local(c = id); V.local(c = id)"),
        spreading(start="A = V; V.filter(key(id) % 2 == 0).local(c = id)"),
        spreading(start="A = V; V.filter(key(id) % 2 == 0).local(c = id)", test="!hasAttr(c) && hasAttr(m) || m < c"),
        "Q = V.local(tag = id); do { R = Q.push('adj', 'tag', 'all'); Q = R.filter(min(all) < tag); Q.local(tag = min(all)); } while (Q.size != 0); return V.{tag}",
    ],
    "priority order": [
        distances(),
        distances("edge.weight + c", "hasAttr(m) && !(m >= c)"),
        distances("max(c, edge.weight)"),
        distances("c + edge.weight / 4", route="out(edge.weight != 3)"),
        distances("c + index(it)", route="both"),
        distances("min(c, edge.weight)", "c == null || m > c", fold="max"),
        distances("c + (edge.weight - 5)", route="out(it > id)"),
        "W = set(V.min(id)).local(far = 0); while (W.size > 0) W = W.push(out, far + edge.weight, offers).local(best = min(offers)).filter(!hasAttr(far) || best < far).local(far = best); return V.{far}",
        "V.local(d = infinity); A = V.limit(1).local(d = 0); while (A.size > 0) A = A.push(out, d + edge.weight, m).filter(min(m) < d).local(d = min(m)); return V.{d}",
    ],
    "combiner": [
        "return V.push(out, key(id), m).{a = min(m, 3), b = sum(m), c = size(m)}",
        "V.local(m = []).push(out, edge.weight, m); return V.{x = sum(m), y = count(m), z = max(out.size, m)}",
        "V.filter(index(id) < 3).push(out, id, m); return V.{x = min(m), y = size(m), z = map(out, max(it.m))}",
        "return V.push(both, (size(both), id), m).{x = max(m).1}",
    ],
    "gather": [
        ASKING + "V.push(p, id, f).push(f, x, g).local(x = g); return V.{x}",
        ASKING + "return V.push(p, id, f).filter(x > 5).push(f).{id}",
        ASKING + "return V.push(out, id, f).push(f, both, g).{id, g}",
        ASKING + "V.push(p, id, f).push(f, p, g).filter(g != null).local(p = g); return V.{p}",
    ],
    "pull": [
        "return V.push(out, key(id) * edge.weight, s = sum(bag)).{id, s}",
        "V.local(x = key(id)); return V.push(in(it.x > x), x + it.x, x = max(bag)).{id, x}",
        "A = V.local(x = key(id) % 3); return A.push(out, x, m).filter(x > 0).local(x = min(m)).{id, x}",
        "return V.filter(key(id) % 4 > 0).push(both).filter(rank > 1).{id}",
    ],
    "levels": [
        search(),
        search(start="d = 0.5", send="both(it > id), d * 2 + i", fold="max"),
        search(rest=".filter(d == null || d > m).local(e = m - 1, d = e + 2)"),
        search(rest=".local(d = m == 2 ? null : m + 1)"),
        search().replace("{id, d}", "{d, m}"),
    ],
    "repeats": [
        search(),
        search(rest=".filter(d == null).local(d = m == 1 ? null : m + 1)"),
        "V.local(seen = false, n = 0); return V.limit(9).push(out).filter(!seen).local(seen = true, n += 1).{id, n}",
        "k = V.filter(false).min(rank); return V.limit(9).push(out).filter(d == null).local(d = k).{id, d}",
    ],
    "tiling": [
        rounds("V.local(got = 0).push(out, x * edge.weight, got = sum(bag)); V.local(x = got % 7)"),
        rounds("V.push(in, x + i, m = max(bag)).filter(m > 3).local(x = m - 3)"),
        rounds("V.local(y = 1, x += y).push(both, x, x = min(bag) + y)"),
        rounds("V.push(out, x > 2 ? x : null, x = count(bag))"),
        rounds("V.push(out, 1, x = sum(bag))"),
        rounds("V.local(y = 1).push(out, 1, y = size(bag) + sum(out.y)).local(x = y)"),
    ],
    "skipping": ["V.local(x = key(id)); return V.limit(9).push(out, x, m).filter(x % 2 == 0).{id, y = min(m)}"],
    "streaming": ["return V.local(t = append(both, id)).push(out, t, u).local(t = u(it.0 < id)).{id, t}"],
    "look-up": ["s = V.max(id); return V.filter(id == s)", "xs = V.list(min(out)); return V.filter(contain(xs, id))"],
    "marking": [
        "return V.push([w for u in both for w in u.both if !contain(both, w)], id, f).{id, f}",
        "return V.push([w for u in both for w in u.both if !contain(out, w)], 1, n = sum(bag)).{id, n}",
        "return V.{n = size(w for u in out for w in u.out if contain(in, w))}",
        "V.local(xs = [both, null]).local(xs = map(out, it.out[1])(contain(xs, it))); return V.{xs}",
    ],
    "seeking": [
        "return V.{id, e for u in out for w via e in u.out if w == id}",
        "return V.{n = sum(e.weight for u in in for w via e in out if u == w && e.weight > 2)}",
        "s = V.filter(false).min(id); return V.{n = size(w for w in both if w == s)}",
    ],
}  # fmt: skip

NEAR_MISSES = {
    "union-find": [
        spreading(route="out"),
        spreading(route="both(it > id)"),
        spreading(test="m < c && key(id) % 2 == 0"),
        spreading(start="A = V.local(c = key(id))", payload="c + 1"),
        spreading(start="A = V.local(c = key(id))", test="m + 1 < c"),
        spreading(start="A = V.local(c = key(id))", update="c = max(m, c - 1)"),
        spreading(fold="max"),
        spreading(start="A = V.local(c = id, n = 0)", update="c = m, n += 1").replace("{id, c}", "{c, n}"),
        spreading().replace("A.size > 0", "A.size > 2"),
        "A = V.local(c = id); while (A.size > 0) A = A.push(both, c, m = min(c)).filter(m < c).local(c = m); return V.{c, m}",
    ],
    "priority order": [
        distances(test="c == null"),
        distances(test="!(m >= c)"),
        distances("max(0, 9 - c) + edge.weight"),
        distances(route="out(c < 6)"),
        distances("c + edge.weight * (c % 2)"),
        distances("c + edge.weight + coalesce(it.c, 0)"),
        distances(update="c = m, rounds = coalesce(rounds, 0) + 1").replace("{id, c}", "{c, rounds}"),
        distances().replace("A.size > 0", "A.size > 1"),
    ],
    "combiner": [
        "return V.push(out, key(id), m).{a = min(m), m}",
        "V.push(out, key(id), m); return V.{a = min(m), b = hasAttr(m)}",
    ],
    "gather": [
        ASKING + "V.push(p, id, f).push(f, x, g); return V.{f, g}",
        ASKING + "return V.push(p, id, f).push(f, size(f), g).{id, g}",
        ASKING + "V.push(p, id, f).local(x += 1).push(f, x, g); return V.{x, g}",
        ASKING + "return V.push(p, p, f).push(f, x, g).{id, g}",
    ],
    "pull": ["return V.push(out, random(), s = sum(bag) > 0).{id, s}", "return V.push(out.out, 1, n = size(bag)).{id, n}"],
    "levels": [
        search(start="d = key(id) % 3"),
        search(send="out, d + edge.weight"),
        search(fold="sum"),
        search(rest=".filter(d == null).local(d = m + size(out))"),
        search(rest=".filter(d == null).local(d = m + 1); A.local(d += key(id) % 2)"),
        search(rest=".filter(d == null).local(d = m + 1).union(V.limit(1))"),
        search(rest=".filter(d == null); A.filter(key(id) % 2 == 0).local(d = m + 1)"),
    ],
    "repeats": [
        "V.local(n = 0); return V.limit(9).push(out).filter(n < 2).local(n += 1).{id, n}",
        "return V.limit(9).push(out).filter(d == null).local(d = min(out)).{id, d}",
        "V.local(n = 0); return V.limit(9).push(out).local(n += 1).filter(d == null).local(d = 1).{id, n}",
    ],
    "tiling": [
        "return V.push(out, key(id), s = sum(bag)).{id, s}",
        rounds("V.push(out, x + it.x, x = sum(bag) % 7)"),
        rounds("V.push(out(it > id), x, x = sum(bag) % 7)"),
        rounds("V.push(out, x, x = min(bag) + max(bag))"),
    ],
    "skipping": ["V.limit(9).push(out, 1, m).filter(key(id) % 2 == 0); return V.{m}"],
    "marking": ["V.local({ xs = both; for (u in out) if (contain(xs, u)) xs = u.both; }); return V.{xs}"],
    "seeking": [
        "return V.{id, e for u in out for w via e in u.out if w == id || e.weight > 2}",
        "return V.{id, w for w in out if w == min(w.in)}",
        "return V.{id, w for u in out for w in reverse(u.out) if w == id}",
    ],
}  # fmt: skip

GRAPHS = [
    lt.Graph.from_networkx(random_graph(seed, directed=True, most=20)) for seed in (5, 9, 15, 22)
]


def cases(programs):
    return [(name, each) for name, some in programs.items() for each in some]


def fired(graph, program, **options):
    lines = graph.explain(program, **options).partition("Rewrites:\n")[2].splitlines()
    return {line.strip().partition(":")[0] for line in lines}


@pytest.mark.parametrize(("name", "program"), cases(FIRING))
def test_fires(name, program):
    assert name in fired(GRAPHS[0], program)
    assert fired(GRAPHS[0], program, rewrites=False) == {"none"}
    assert sum(len(agreed(graph, program)) for graph in GRAPHS)


@pytest.mark.parametrize(("name", "program"), cases(NEAR_MISSES))
def test_near_miss(name, program):
    assert name not in fired(GRAPHS[0], program)
    assert sum(len(agreed(graph, program)) for graph in GRAPHS)


@pytest.mark.parametrize("following", ["m * 2", "m + m", f"m + {2**62 - 1}"])
def test_a_level_that_no_vertex_reaches_cannot_overflow(following):
    graph = lt.Graph.from_edges([0], [1], directed=True)
    program = f"""A = V.filter(id == 0).local(d = {2**61});
        while (A.size > 0) A = A.push(out, d, m = min(bag)).filter(d == null).local(d = {following});
        return V.{{id, d}}"""
    assert agreed(graph, program)[1][1] >= 2**62


def test_what_holds_only_on_one_partition():
    undirected = lt.Graph.from_networkx(random_graph(9))
    assert "union-find" in fired(undirected, spreading(route="out"))
    assert agreed(undirected, spreading(route="out"))
    assert "union-find" in fired(undirected, spreading(), partitions=2)
    labelled = spreading(start="A = V.local(c = size(out))")
    assert fired(undirected, labelled, partitions=2) == {"fusion", "combiner", "pull"}


def test_union_find_keeps_the_loop_only_if_some_may_not_start():
    def has_loop(program):
        assert agreed(GRAPHS[0], program)
        return "while" in GRAPHS[0].explain(program)

    assert not has_loop(spreading())
    assert has_loop(spreading(start="V.local(c = id); A = V.filter(index(id) > 2)"))


def test_negative_weights_end_the_priority_order():
    """On this chain of diamonds, taking the nearest vertex first needs 2 ** 40 rounds."""
    edges = []
    for at in range(40):
        edges += [
            (2 * at, 2 * at + 2, 0),
            (2 * at, 2 * at + 1, 2 ** (41 - at)),
            (2 * at + 1, 2 * at + 2, -3 * 2 ** (40 - at)),
        ]
    graph = lt.Graph.from_edges(*zip(*edges, strict=True), directed=True)
    program = distances().replace("index(id) < 2", "id == 0")
    assert agreed(graph, program)[-1] == (80, 2 - 2**41)


@pytest.mark.parametrize(
    "step", ["V.local(x{new} = x{old} + 1);", "V.push(out, x{old}, x{new} = min(bag));"]
)
@pytest.mark.parametrize("is_used", [False, True])
def test_compiling_takes_work_in_proportion_to_a_programs_length(step, is_used, monkeypatch):
    visits, parts = [], walking.parts
    monkeypatch.setattr(walking, "parts", lambda tree: visits.append(1) or parts(tree))
    monkeypatch.setattr(fusion, "_LONGEST_FUSED", 5)
    monkeypatch.setattr(fusion, "_LONGEST_DEAD", 2)
    work = []
    for count in (30, 60):
        visits.clear()
        steps = "".join(step.format(old=at, new=at + 1) for at in range(count))
        lt.Graph().explain(f"V.local(x0 = 1); {steps} return V.{{x{count * is_used}}}")
        work.append(len(visits))
    assert work[1] < 2.4 * work[0]
