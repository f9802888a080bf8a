"""The Bolt server through Neo4j's Python driver, beside the same queries in process.

The server is a process of its own, on loopback. Times are medians, and the three things that are
compared take turns, so that each meets the same machine.
"""

import contextlib
import multiprocessing
import re
import statistics
import subprocess
import tempfile
import time

import numpy as np
import psutil
import pyarrow as pa

import longtail as lt
from benchmarks.measure import agree, heading, longtail, megabytes, row, seconds, times

_LOOK_UP = "MATCH (a:V {id: $a})-[:E]->(b) RETURN b.name"
_SLOW = {
    "a query in kernels": "MATCH (a)-->(b)-->(c)-->(d)-->(e)-->(a) RETURN count(*)",
    "a query row by row": "UNWIND range(1, 300000) AS x RETURN count(toUpper(toString(x)) + 'a')",
    "a client that reads every edge": "MATCH (a)-[e]->(b) RETURN a, e, b",
}
_DEGREE = 10


def _graph(count):
    ids, random = np.arange(count), np.random.default_rng(0)
    ends = {"source": ids.repeat(_DEGREE), "target": random.integers(0, count, count * _DEGREE)}
    edges = pa.table(ends | {"label": ["E"] * (count * _DEGREE)})
    vertices = pa.table({"id": ids, "label": ["V"] * count, "name": [f"v{at}" for at in ids]})
    return lt.Graph.from_tables(edges, vertices, directed=True)


@contextlib.contextmanager
def _serving(folder):
    command = longtail("graph", "serve", folder, "--port", 0)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, re.search(r"bolt://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def _timed(calls, rounds):
    """For each call of a round's number, its sorted times."""
    taken = [[] for _ in calls]
    for at in range(rounds):
        for own, call in zip(taken, calls, strict=True):
            started = time.perf_counter()
            call(at)
            own.append(time.perf_counter() - started)
    return [sorted(each) for each in taken]


def _keep_busy(address, query, has_started):
    import neo4j

    with neo4j.GraphDatabase.driver(address) as driver, driver.session() as session:
        has_started.set()
        while True:
            for _ in session.run(query):
                pass


def bolt(count=100_000, rounds=2000):
    """A look-up and a million rows through the Bolt server, alone and beside slow clients."""
    import neo4j

    graph = _graph(count)
    with tempfile.TemporaryDirectory() as folder:
        graph.save(f"{folder}/graph")
        with (
            _serving(f"{folder}/graph") as (server, address),
            neo4j.GraphDatabase.driver(address) as driver,
            driver.session() as session,
        ):
            calls = [
                lambda at: graph.cypher(_LOOK_UP, {"a": at % count}).column(0).to_pylist(),
                lambda _: session.run("RETURN 1").value(),
                lambda at: session.run(_LOOK_UP, a=at % count).value(),
            ]
            for at in range(100):
                agree("a look-up", sorted(calls[0](at)), sorted(calls[2](at)))
            _timed(calls, rounds)
            own, empty, served = map(statistics.median, _timed(calls, rounds))
            titles = "In process", "`RETURN 1` by the driver", "By the driver", "Over their sum"
            heading(f"A one-hop look-up among {count * _DEGREE:,} edges", *titles)
            row(*map(seconds, (own, empty, served)), times(served / (own + empty)))
            _beside_slow_clients(address, calls[2], rounds / 400)
            _all_rows(graph, session, psutil.Process(server.pid))


def _beside_slow_clients(address, look_up, duration):
    heading("That look-up by the driver", "Beside", "Median", "99th percentile", "Longest")
    spawning = multiprocessing.get_context("spawn")
    for name, query in {"nothing": None, **_SLOW}.items():
        with contextlib.ExitStack() as stack:
            if query:
                has_started = spawning.Event()
                busy = spawning.Process(target=_keep_busy, args=(address, query, has_started))
                busy.start()
                stack.callback(busy.join)
                stack.callback(busy.terminate)
                has_started.wait()
                time.sleep(1)
            taken, end = [], time.monotonic() + duration
            while time.monotonic() < end:
                time.sleep(0.01)  # Evenly in time, so that a stall is as likely met as it is long.
                taken += _timed([look_up], 1)[0]
            if query and not busy.is_alive():
                raise SystemExit(f"The slow client has failed: {query}")
        row(name, *map(seconds, np.quantile(taken, [0.5, 0.99, 1])))


def _all_rows(graph, session, server):
    query = "MATCH (a)-->(b) RETURN a.id, b.name"
    expected = graph.cypher(query).to_pydict()
    time.sleep(1)  # The last slow query is stopped.
    before, started = sum(server.cpu_times()[:2]), time.perf_counter()
    resident = peak = server.memory_info().rss
    total = 0
    for at, (number, name) in enumerate(session.run(query)):
        total += number + len(name)
        if at % 20_000 == 0:
            peak = max(peak, server.memory_info().rss)
    elapsed, cpu = time.perf_counter() - started, sum(server.cpu_times()[:2]) - before
    agree("all rows", total, sum(expected["a.id"]) + sum(map(len, expected["b.name"])))
    titles = "By the driver", "The server's CPU time", "Its added memory"
    heading(f"{at + 1:,} rows of an integer and a text", *titles)
    row(seconds(elapsed), seconds(cpu), megabytes(peak - resident))


SUITES = [bolt]
