"""Cypher and Gremlin beside Ladybug, warm and in one process.

Ladybug has a table for the one kind of vertex and of edge, `id` as its key, prepared statements,
and the fastest of the wordings here. A query with parameters is timed over several values of them.
Longtail's kernels are compiled first, which by default happens only once that pays.
"""

import contextlib
import os
import re
import tempfile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import longtail as lt
from benchmarks.generate import PUBLIC, zipf
from benchmarks.measure import (
    agree,
    fastest,
    geometric_mean,
    heading,
    in_child,
    row,
    seconds,
    times,
)

_VALUES = 10


class Query(NamedTuple):
    """`:V` and `:E` stand for the labels. Ladybug repeats edges in a path, so no answer may."""

    name: str
    cypher: str
    gremlin: str
    for_ladybug: tuple = ()


QUERIES = [
    Query(
        "look-up by id, one hop",
        "MATCH (a:V {id: $a})-[:E]->(b) RETURN b.name",
        "g.V(a).out('E').values('name')",
    ),
    Query(
        "look-up by name, one hop",
        "MATCH (a:V {name: $name})-[:E]->(b) RETURN b.name",
        "g.V().has('V', 'name', name).out('E').values('name')",
    ),
    Query(
        "two hops, distinct",
        "MATCH (a:V {id: $a})-[:E]->()-[:E]->(c) RETURN count(DISTINCT c)",
        "g.V(a).out('E').out('E').dedup().count()",
        ("MATCH (a:V {id: $a})-[:E]->()-[:E]->(c) RETURN count(DISTINCT c.id)",),
    ),
    Query(
        "three hops, counted",
        "MATCH (a:V {id: $a})-[:E]->()-[:E]->(c)-[:E]->() WHERE a <> c RETURN count(*)",
        "g.V(a).as('s').out('E').out('E').where(neq('s')).out('E').count()",
    ),
    Query(
        "recommend ten",
        """MATCH (a:V {id: $a})-[:E]->()-[:E]->(c) WHERE a <> c AND NOT (a)-[:E]->(c)
           RETURN c.id AS id, count(*) AS n ORDER BY n DESC, id LIMIT 10""",
        """g.V(a).as('s').out('E').out('E').where(neq('s')).not(where(__.in('E').as('s')))
           .groupCount().by(id).unfold().order().by(values, desc).by(keys).limit(10)""",
    ),
    Query(
        "within three hops",
        "MATCH (a:V {id: $a})-[:E*1..3]->(b) WHERE a <> b RETURN count(DISTINCT b)",
        "g.V(a).as('s').repeat(out('E').dedup()).emit().times(3).where(neq('s')).count()",
        ("MATCH (a:V {id: $a})-[:E* SHORTEST 1..3]->(b) WHERE a <> b RETURN count(*)",),
    ),
    Query(
        "shortest path",
        "MATCH p = shortestPath((a:V {id: $a})-[:E*1..30]->(b:V {id: $b})) RETURN length(p)",
        """g.withSack(0).V(a).repeat(out('E').dedup().sack(sum).by(constant(1))).until(hasId(b))
           .limit(1).sack()""",
        ("MATCH (a:V {id: $a})-[p:E* SHORTEST 1..30]->(b:V {id: $b}) RETURN length(p)",),
    ),
    Query(
        "two hops from a group, filtered",
        """MATCH (a:V {team: $team})-[:E]->()-[:E]->(c) WHERE c.size > $size RETURN count(*)""",
        "g.V().has('V', 'team', team).out('E').out('E').has('size', gt(size)).count()",
    ),
    Query(
        "all two hops, counted",
        "MATCH (:V)-[:E]->()-[:E]->() RETURN count(*)",
        "g.V().hasLabel('V').out('E').out('E').count()",
    ),
    Query(
        "all triangles",
        "MATCH (a:V)-[:E]->(b)-[:E]->(c), (a)-[:E]->(c) RETURN count(*)",
        """g.V().hasLabel('V').as('a').out('E').out('E').in('E').where(eq('a')).count()""",
        ("MATCH (a:V)-[x:E]->(b:V)-[y:E]->(c:V), (a)-[z:E]->(c) "
         "HINT (((a JOIN x) JOIN b) MULTI_JOIN y MULTI_JOIN z) JOIN c RETURN count(*)",),
    ),
    Query(
        "ten most followed",
        "MATCH (:V)-[:E]->(b) RETURN b.id AS id, count(*) AS n ORDER BY n DESC, id LIMIT 10",
        """g.V().hasLabel('V').out('E').groupCount().by(id).unfold()
           .order().by(values, desc).by(keys).limit(10)""",
    ),
    Query(
        "edges by group",
        "MATCH (a:V)-[:E]->(b) RETURN a.team, sum(b.size)",
        """g.V().hasLabel('V').as('a').out('E')
           .group().by(select('a').values('team')).by(values('size').sum()).unfold()""",
    ),
]  # fmt: skip


def _made_up(count, sources, targets):
    """The graph with made-up properties."""
    rng, ids = np.random.default_rng(2), np.arange(count)
    vertices = {
        "id": ids,
        "name": np.char.add("user ", rng.permutation(count).astype(str)),
        "team": np.char.add("team ", zipf(rng, count, 200, 0.5).astype(str)),
        "size": rng.integers(18, 80, count),
        "label": np.full(count, "V"),
    }
    edges = {"source": sources, "target": targets, "label": np.full(len(sources), "E")}
    return pa.table(vertices), pa.table(edges)


def air_routes():
    """All of it. Its countries and continents have other labels, and Ladybug is spared them."""
    files = [PUBLIC / "graphs" / f"air_routes_{part}.csv.gz" for part in ("edges", "nodes")]
    graph = lt.Graph.read(*files, directed=True)
    vertices = graph.cypher(
        """MATCH (v) RETURN v.id AS id, v.code AS name, v.country AS team, v.longest AS size,
           CASE WHEN v:airport THEN 'V' ELSE v.label END AS label"""
    )
    edges = graph.cypher(
        """MATCH (a)-[e]->(b) RETURN a.id AS source, b.id AS target,
           CASE WHEN e:route THEN 'E' ELSE type(e) END AS label"""
    )
    return vertices, edges


def facebook():
    return _made_up(4039, *np.loadtxt(PUBLIC / "graphs" / "facebook.txt.gz", np.int64).T)


def made_social(count=1_000_000, edges=10_000_000):
    """Most edges stay in a neighbourhood, and the others go to the popular."""
    rng, drawn = np.random.default_rng(1), edges * 6 // 5
    sources = zipf(rng, drawn, count, 0.3)
    targets = np.where(
        rng.random(drawn) < 0.7,
        (sources + rng.integers(-50, 50, drawn)) % count,
        zipf(rng, drawn, count, 0.6),
    )
    pairs = rng.permutation(
        np.unique((sources.astype(np.int64) * count + targets)[sources != targets])
    )
    return _made_up(count, *rng.permutation(count)[np.array(np.divmod(pairs[:edges], count))])


def _ladybug(vertices, edges, folder):
    import ladybug

    connection = ladybug.Connection(ladybug.Database(f"{folder}/graph"), num_threads=2)
    connection.execute(
        "CREATE NODE TABLE V(id INT64 PRIMARY KEY, name STRING, team STRING, size INT64)"
    )
    connection.execute("CREATE REL TABLE E(FROM V TO V)")
    for label, table in (("V", vertices), ("E", edges)):
        pq.write_table(_labelled(table, label), f"{folder}/{label}.parquet")
        connection.execute(f"COPY {label} FROM '{folder}/{label}.parquet'")
    return connection


def _labelled(table, label):
    return table.filter(pc.field("label") == label).drop_columns("label")


def _parameters(vertices, edges):
    """Vertices that edges leave, drawn from a seed."""
    rng, edges = np.random.default_rng(3), _labelled(edges, "E")
    ends = [edges[end].take(rng.integers(0, len(edges), _VALUES)) for end in ("source", "target")]
    rows = vertices.take(pc.index_in(ends[0], vertices["id"])).to_pylist()
    return [
        each | {"a": each["id"], "b": b} for each, b in zip(rows, ends[1].to_pylist(), strict=True)
    ]


def _timed(ask, values):
    """The mean time of one query, and the answers."""
    for each in values:
        ask(each)
    elapsed, found = fastest(lambda: [ask(each) for each in values], seconds=0.7)
    tables = [
        each if isinstance(each, list) else zip(*each.to_pydict().values(), strict=True)
        for each in found
    ]
    return elapsed / len(values), [sorted(map(tuple, table)) for table in tables]


def _compare(make):
    vertices, edges = make()
    graph, found = lt.Graph.from_tables(edges, vertices, directed=True), []
    with tempfile.TemporaryDirectory() as folder:
        connection, drawn = _ladybug(vertices, edges, folder), _parameters(vertices, edges)
        for query in QUERIES:
            if not re.search(
                os.environ.get("LONGTAIL_BENCH_ONLY", ""), f"{make.__name__} {query.name}"
            ):
                continue
            names = re.findall(r"\$(\w+)", query.cypher)
            values = [
                {name: each[name] for name in names} for each in drawn[: _VALUES if names else 1]
            ]
            wordings = [query.cypher] * ("shortestPath" not in query.cypher) + [*query.for_ladybug]
            for each in values:
                graph.cypher(query.cypher, each, compiled=True)
                graph.gremlin(query.gremlin, each, compiled=True)
            runs = [
                _timed(_best_asker(connection, wordings, values), values),
                _timed(lambda given, text=query.cypher: graph.cypher(text, given), values),
                _timed(lambda given, text=query.gremlin: graph.gremlin(text, given), values),
            ]
            parted = [graph.gremlin(query.gremlin, values[0], partitions=3).to_pydict().values()]
            agree(query.name, *(answers for _, answers in runs))
            agree(query.name, sorted(zip(*parted[0], strict=True)), runs[0][1][0])
            theirs, cypher, gremlin = (elapsed for elapsed, _ in runs)
            found.append((theirs / cypher, gremlin / cypher))
            row(
                make.__name__,
                query.name,
                *map(seconds, (theirs, cypher)),
                times(found[-1][0]),
                seconds(gremlin),
            )
    return found


def _best_asker(connection, wordings, values):
    """The last wording is tried first, and the others only for as long."""
    tries = []
    for text in wordings[::-1]:

        def ask(given, text=text):
            return connection.execute(text, given).get_all()

        with contextlib.suppress(*[RuntimeError] * bool(tries)):
            elapsed, _ = fastest(lambda: list(map(ask, values)), seconds=0.3)
            tries.append((elapsed, text, ask))
            connection.set_query_timeout(int(elapsed * 1000) + 100)
    connection.set_query_timeout(0)
    return min(tries)[2]


def queries():
    """Twelve queries on three graphs: in Cypher, in Gremlin, and by Ladybug."""
    heading("Queries", "Graph", "Query", "Ladybug", "Cypher", "Gain", "Gremlin")
    graphs = [air_routes, facebook] * PUBLIC.is_dir() + [made_social]
    gains, lags = zip(*(each for make in graphs for each in in_child(_compare, make)), strict=True)
    print(f"\nGeometric mean: {times(geometric_mean(gains))}, least {times(min(gains))}.")
    print(f"Gremlin takes {geometric_mean(lags):.2f}× Cypher's time, and at most {max(lags):.2f}×.")


SUITES = [queries]
