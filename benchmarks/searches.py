"""Gremlin's searches under a limit, on air routes, beside a look-up of two hops.

Without the limit, none of them would fit in memory. Each answer is checked against the routes: its
paths must be real, differ, meet the query's conditions, and be as short as any that do.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import longtail as lt
from benchmarks.generate import PUBLIC
from benchmarks.measure import agree, fastest, geometric_mean, heading, row, seconds, times

LOOK_UP = "g.V().has('code', 'AUS').out('route').out('route').values('code')"


class Search(NamedTuple):
    """A traversal from an airport that gives paths of codes, and which paths it may give."""

    name: str
    start: str
    steps: str
    count: int
    target: str | None = None
    #: The numbers of flights that it allows.
    flights: range = range(1, 12)
    longest_flight: float = float("inf")
    is_simple: bool = True
    #: How to get the codes out of one result.
    codes: Callable = lambda result: result["value"]


def _every_other(result):
    return result["value"][::2]


_PATHS = "path().by('code')"
SEARCHES = [
    Search("to Agra", "AUS",
           f"repeat(out().simplePath()).until(has('code', 'AGR')).{_PATHS}.limit(10)", 10, "AGR"),
    Search("to Wellington", "AUS",
           f"repeat(out('route').simplePath()).until(has('code', 'WLG')).limit(20).{_PATHS}",
           20, "WLG"),
    Search("between two remote airports", "IPC",
           f"repeat(out().simplePath()).until(has('code', 'LYR')).{_PATHS}.limit(5)", 5, "LYR"),
    Search("the test before the loop", "SAF",
           f"until(has('code', 'PER')).repeat(out().simplePath()).{_PATHS}.limit(10)", 10, "PER"),
    Search("with cycles allowed", "AUS",
           f"repeat(out()).until(has('code', 'WLG')).{_PATHS}.limit(10)", 10, "WLG",
           is_simple=False),
    Search("the first of them", "LHR",
           f"repeat(out().simplePath()).until(values('code').is('KGI')).{_PATHS}.next()", 1, "KGI"),
    Search("emitted at the target", "AUS",
           f"repeat(out().simplePath()).emit(has('code', 'AGR')).{_PATHS}.limit(10)", 10, "AGR"),
    Search("emitted, then filtered", "AUS",
           f"repeat(out().simplePath()).emit().times(5).has('code', 'WLG').{_PATHS}.limit(10)",
           10, "WLG", range(1, 6)),
    Search("five flights, anywhere", "LAX",
           f"repeat(out().simplePath()).times(5).{_PATHS}.limit(10)", 10, None, range(5, 6)),
    Search("ten flights, anywhere", "LAX",
           f"repeat(out().simplePath()).times(10).{_PATHS}.limit(3)", 3, None, range(10, 11)),
    Search("until the path is long", "LAX",
           f"repeat(out().simplePath()).until(path().count(local).is(7)).{_PATHS}.limit(5)",
           5, None, range(6, 7)),
    Search("exactly four flights", "AUS",
           f"repeat(out().simplePath()).times(4).has('code', 'AGR').{_PATHS}.limit(10)",
           10, "AGR", range(4, 5)),
    Search("at the target, or give up", "AUS",
           "repeat(out().simplePath()).until(has('code', 'WLG').or().loops().is(4))"
           f".has('code', 'WLG').{_PATHS}.limit(10)", 10, "WLG", range(1, 5)),
    Search("at the target after five", "AUS",
           "repeat(out().simplePath()).until(has('code', 'SYD').and().loops().is(5))"
           f".{_PATHS}.limit(10)", 10, "SYD", range(5, 6)),
    Search("with each flight's miles", "AUS",
           "repeat(outE().inV().simplePath()).until(has('code', 'AGR'))"
           ".path().by('code').by('dist').limit(10)", 10, "AGR", codes=_every_other),
    Search("short flights only", "AUS",
           "repeat(outE('route').has('dist', lt(1000)).inV().simplePath())"
           ".until(has('code', 'SEA')).limit(10).path().by('code').by('dist')",
           10, "SEA", longest_flight=999, codes=_every_other),
    Search("miles in a sack", "AUS",
           "repeat(outE().sack(sum).by('dist').inV().simplePath()).until(has('code', 'WLG'))"
           ".limit(10).project('miles', 'value').by(sack()).by(path().by('code').by('dist'))",
           10, "WLG", codes=_every_other),
    Search("to a labelled vertex", "AGR",
           "as('to').V().has('code', 'AUS').as('from').repeat(out().simplePath().from('from'))"
           ".until(where(eq('to'))).path().from('from').by('code').limit(10)", 10, "AGR"),
    Search("a limit in a limit", "AUS",
           "local(repeat(out().simplePath()).until(has('code', 'AGR')).limit(50))"
           f".{_PATHS}.range(0, 10)", 10, "AGR"),
]  # fmt: skip


def _lengths(search, start, routes):
    """The numbers of flights of the shortest paths that the search may give, by plain Python."""
    onward = {a: [b for b in routes[a] if routes[a][b] <= search.longest_flight] for a in routes}
    ends_there = "until(" in search.steps and "loops().is(5)" not in search.steps

    @functools.cache
    def can_arrive(at, flights):
        if not flights:
            return search.target in (None, at)
        return any(can_arrive(each, flights - 1) for each in onward.get(at, ()))

    def paths(path, flights):
        if not flights:
            yield path
        elif not (ends_there and path[-1] == search.target):
            for each in onward.get(path[-1], ()):
                if can_arrive(each, flights - 1) and not (search.is_simple and each in path):
                    yield from paths([*path, each], flights - 1)

    found = (len(path) - 1 for flights in search.flights for path in paths([start], flights))
    return list(itertools.islice(found, search.count))


def _check(search, results, routes):
    found = list(map(search.codes, results))
    start = "AUS" if "as('to')" in search.steps else search.start
    agree(search.name, [len(path) - 1 for path in found], _lengths(search, start, routes))
    agree(search.name, len(set(map(tuple, found))), search.count)
    for result, path in zip(results, found, strict=True):
        miles = [routes[a][b] for a, b in itertools.pairwise(path)]
        agree(search.name, (path[0], path[-1]), (start, search.target or path[-1]))
        agree(search.name, sum(miles), result.get("miles", sum(miles)))
        is_repeated = search.is_simple and len(set(path)) < len(path)
        agree(search.name, (max(miles) > search.longest_flight, is_repeated), (False, False))


def searches():
    """Nineteen searches for paths that end with a limit, each as a multiple of a look-up."""
    if not PUBLIC.is_dir():
        return
    heading("Searches under a limit", "Search", "Time", "Look-ups of two hops")
    files = [PUBLIC / "graphs" / f"air_routes_{part}.csv.gz" for part in ("edges", "nodes")]
    graph, routes, ratios = lt.Graph.read(*files, directed=True), defaultdict(dict), []
    flights = graph.cypher("MATCH (a)-[r:route]->(b) RETURN a.code, b.code, r.dist")
    for one, other, miles in zip(*flights.to_pydict().values(), strict=True):
        routes[one][other] = miles

    def timed(text):
        graph.gremlin(text, compiled=True)
        return fastest(lambda: graph.gremlin(text), seconds=0.3)

    look_up = timed(LOOK_UP)[0]
    row("the look-up", seconds(look_up), "")
    for search in SEARCHES:
        elapsed, table = timed(f"g.withSack(0).V().has('code', '{search.start}').{search.steps}")
        _check(search, table.to_pylist(), routes)
        ratios.append(elapsed / look_up)
        row(search.name, seconds(elapsed), times(ratios[-1]))
    print(f"\nGeometric mean: {times(geometric_mean(ratios))}, most {times(max(ratios))}.")


SUITES = [searches]
