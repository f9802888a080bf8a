"""What a small edit to a FLASH loop costs, on a road grid of 500 by 500 vertices."""

from functools import partial

from benchmarks.measure import agree, fastest, heading, row, seconds, times

_COMPONENTS = """A = V.local(c = id); r = 0;
    while (A.size > 0) { A = A.push(both, c, m = min(bag)).filter(m < c).local(c = m); %s }
    return V.{id, c%s};"""
_DISTANCES = """A = V.filter(id == s).local(d = 0);
    while (A.size > 0) A = A.push(out, %s;
    return V.{id, d%s};"""
_PLAIN = "d + edge.weight, m = min(bag)).filter(d == null || m < d).local(d = m)"
_PARENT = """(d + edge.weight, id), m = min(bag))
    .filter(d == null || m.0 < d).local(d = m.0, parent = m.1)"""
_PROGRAMS = {
    "components": _COMPONENTS % ("", ""),
    "with a counter": _COMPONENTS % ("r += 1;", ""),
    "with a counter that is returned": _COMPONENTS % ("r += 1;", ", r"),
    "shortest paths": _DISTANCES % (_PLAIN, ""),
    "with parents": _DISTANCES % (_PARENT, ", parent"),
}


def edits():
    """FLASH loops with a counter or a parent, beside the same without the loops' rewrites."""
    from benchmarks.catalogue.cases import roads
    from longtail.graph.flash.targets import REWRITES

    heading("Edited loops", "Program", "Time", "Without union-find and priority order", "Gain")
    sample, others = roads(250_000), set(REWRITES) - {"union-find", "priority order"}
    for name, program in _PROGRAMS.items():
        elapsed, answers = [], []
        for rewrites in (True, others):
            call = partial(sample.graph.run, program, {"s": sample.hub}, rewrites=rewrites)
            call()  # A kernel may be compiled only once it has run for a while.
            answers.append(call())
            elapsed.append(fastest(call, seconds=1)[0])
        agree(name, *answers)
        row(name, *map(seconds, elapsed), times(elapsed[1] / elapsed[0]))


SUITES = [edits]
