"""Filters on the times of a million edges, beside Ladybug, warm and in one process."""

import tempfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import longtail as lt
from benchmarks.measure import agree, fastest, heading, row, seconds, times

#: Each condition as Longtail and as Ladybug write it.
_CONDITIONS = {
    "a week before a constant": (
        "e.sent >= localdatetime('2021-12-01T00:00') - duration('P7D')",
        "e.sent >= timestamp('2021-12-01 00:00:00') - interval('7 days')",
    ),
    "a year": ("e.sent.year = 2020", "date_part('year', e.sent) = 2020"),
    "a day": ("date(e.sent) = date('2020-02-29')", "CAST(e.sent AS DATE) = date('2020-02-29')"),
    "a day, from text": ("date(e.text) > date('2021-01-01')", "date(e.text) > date('2021-01-01')"),
    "a difference": ("e.paid - e.sent < duration('PT1H')", "e.paid - e.sent < interval('1 hour')"),
}


def temporal(count=1_000_000):
    """Filters on dates and times, beside Ladybug."""
    import ladybug

    random, people = np.random.default_rng(0), pa.table({"id": np.arange(count // 10)})
    sent = np.datetime64("2019-01-01", "us") + random.integers(0, 10**14, count)
    edges = pa.table(
        {
            **{name: random.integers(0, len(people), count) for name in ("source", "target")},
            "sent": sent,
            "paid": sent + random.integers(0, 10**11, count),
            "text": pa.array(sent.astype("datetime64[D]")).cast(pa.string()),
        }
    )
    graph = lt.Graph.from_tables(edges, people, directed=True)
    peer = ladybug.Connection(ladybug.Database())
    peer.execute("CREATE NODE TABLE V(id INT64 PRIMARY KEY)")
    peer.execute("CREATE REL TABLE E(FROM V TO V, sent TIMESTAMP, paid TIMESTAMP, text STRING)")
    with tempfile.TemporaryDirectory() as folder:
        for name, table in (("V", people), ("E", edges)):
            pq.write_table(table, f"{folder}/{name}.parquet")
            peer.execute(f"COPY {name} FROM '{folder}/{name}.parquet'")
    heading(f"Filters on {count:,} edges", "Condition", "Longtail", "Ladybug", "Speed-up")
    for name, conditions in _CONDITIONS.items():
        ours, theirs = (f"MATCH ()-[e]->() WHERE {each} RETURN count(*)" for each in conditions)
        own, found = fastest(lambda query=ours: graph.cypher(query).column(0)[0].as_py())
        other, expected = fastest(lambda query=theirs: peer.execute(query).get_next()[0])
        agree(name, found, expected)
        row(name, seconds(own), seconds(other), times(other / own))


SUITES = [temporal]
