"""Single writes, and batches of edges, beside Ladybug: in memory and on disk.

Ladybug has `id` as its key, prepared statements, and COPY FROM an Arrow table, which is a hundred
times as fast as its UNWIND. On disk both sync each commit.

Both get the same statements and values, and must end with the same graph. Times are means over a
run of statements, so they include the merges and checkpoints that fall within it.
"""

import gc
import os
import tempfile
import time
import warnings

import numpy as np
import pyarrow as pa

import longtail as lt
from benchmarks.generate import zipf
from benchmarks.measure import agree, heading, in_child, row, seconds, times

#: A factor for all sizes, for a quick try.
_SCALE = float(os.environ.get("LONGTAIL_BENCH_SCALE", 1))
_SIZES = [int(each * _SCALE) for each in (1_000_000, 10_000_000)]
_WARM_UP, _STATEMENTS, _BATCH = 20, 300, 10_000

_PAIR = "MATCH (a:V {id: $a}), (b:V {id: $b})"
WRITES = {
    "SET": "MATCH (a:V {id: $a}) SET a.size = $x",
    "CREATE a vertex": "CREATE (:V {id: $new, size: $x})",
    "CREATE an edge": f"{_PAIR} CREATE (a)-[:E {{amount: $x}}]->(b)",
    "MERGE a vertex": "MERGE (:V {id: $either})",
    "MERGE an edge": f"{_PAIR} MERGE (a)-[:E]->(b)",
    "DELETE edges": "MATCH (:V {id: $b})-[e:E]->() DELETE e",
    "DETACH DELETE": "MATCH (a:V {id: $a}) DETACH DELETE a",
}
READ = "MATCH (:V {id: $a})-[e:E]->(b) RETURN b.id, e.amount"
_TOTALS = [
    "MATCH (a:V) RETURN count(*), sum(a.size)",
    "MATCH (a:V)-[e:E]->(b:V) RETURN count(*), sum(e.amount), sum(a.id - b.id)",
]


def _edges(rng, count, vertices):
    """Edges whose targets have skewed degrees."""
    sources, targets = rng.integers(0, vertices, count), zipf(rng, count, vertices, 0.6)
    targets = rng.permutation(vertices)[targets]
    return pa.table({"source": sources, "target": targets, "amount": rng.integers(0, 1000, count)})


def _tables(size):
    rng, count = np.random.default_rng(1), size // 10
    vertices = pa.table({"id": np.arange(count), "size": rng.integers(0, 90, count)})
    return vertices, _edges(rng, size, count)


def _labelled(table, label):
    return table.append_column("label", pa.repeat(label, len(table)))


class Ours:
    def __init__(self, vertices, edges, folder):
        self.graph = lt.Graph.from_tables(
            _labelled(edges, "E"), _labelled(vertices, "V"), directed=True
        )
        if folder:
            self.graph.save(f"{folder}/ours")
            self.graph = lt.Graph.open(f"{folder}/ours")

    def prepare(self, text):
        return lambda values: self.graph.cypher(text, values)

    def rows(self, result):
        return sorted(zip(*result.to_pydict().values(), strict=True))


class Theirs:
    def __init__(self, vertices, edges, folder):
        import ladybug

        database = ladybug.Database(f"{folder}/theirs" if folder else ":memory:")
        self.connection = ladybug.Connection(database, num_threads=2)
        self.connection.execute("CREATE NODE TABLE V(id INT64 PRIMARY KEY, size INT64)")
        self.connection.execute("CREATE REL TABLE E(FROM V TO V, amount INT64)")
        self.copy("V", vertices)
        self.copy("E", edges)

    def copy(self, name, table):
        self.connection.execute(f"COPY {name} FROM $batch", {"batch": table})

    def prepare(self, text):
        with warnings.catch_warnings(action="ignore"):
            statement = self.connection.prepare(text)
        return lambda values: self.connection.execute(statement, values)

    def rows(self, result):
        return sorted(map(tuple, result.get_all()))


def _values(count, turn):
    """The values of each statement of one run. No two runs touch the same vertices."""
    size = _WARM_UP + _STATEMENTS
    chosen = np.random.default_rng(2).permutation(count)[2 * size * turn :][: 2 * size].tolist()
    for at, (a, b) in enumerate(zip(chosen[:size], chosen[size:], strict=True)):
        new = count + size * turn + at
        yield {"a": a, "b": b, "x": at, "new": new, "either": a if at % 2 else new}


def _run(contender, count):
    """For each kind of write, its mean time and that of the read after it. Then all answers."""
    read, found, answers = contender.prepare(READ), {}, []
    for turn, (name, text) in enumerate(WRITES.items()):
        write, elapsed = contender.prepare(text), []
        gc.collect()
        for values in _values(count, turn):
            given = {key: value for key, value in values.items() if f"${key}" in text}
            started = time.perf_counter()
            write(given)
            written = time.perf_counter()
            result = read({"a": values["a"]})
            elapsed.append((written - started, time.perf_counter() - written))
            answers.append(contender.rows(result))
        found[name] = np.mean(elapsed[_WARM_UP:], axis=0)
    return found, answers + [contender.rows(contender.prepare(each)({})) for each in _TOTALS]


def _compare(size, is_durable):
    vertices, edges = _tables(size)
    with tempfile.TemporaryDirectory(dir=os.environ.get("LONGTAIL_BENCH_DATA")) as folder:
        (theirs, expected), (ours, answers) = (
            _run(make(vertices, edges, is_durable and folder), len(vertices))
            for make in (Theirs, Ours)
        )
    agree("the reads between writes", expected, answers)
    return theirs, ours


def writes():
    """One write, and the read after it, on a million edges and on ten million."""
    columns = "Ladybug", "Longtail", "Gain", "Its next read", "Ours"
    heading("Single writes", "Where", "Edges", "Statement", *columns)
    for is_durable in (False, True):
        for size in _SIZES:
            theirs, ours = in_child(_compare, size, is_durable)
            for name in WRITES:
                (their_write, their_read), (write, read) = theirs[name], ours[name]
                cells = seconds(their_write), seconds(write), times(their_write / write)
                where = "disk" if is_durable else "memory"
                row(where, f"{size:,}", name, *cells, seconds(their_read), seconds(read))


def _append(is_ours):
    """The edges a second that go into a durable graph, and its totals when it is opened again."""
    vertices, first = _tables(_SIZES[0])
    edges = _edges(np.random.default_rng(3), _SIZES[0] * 4, len(vertices))
    with tempfile.TemporaryDirectory(dir=os.environ.get("LONGTAIL_BENCH_DATA")) as folder:
        contender = (Ours if is_ours else Theirs)(vertices, first, folder)
        edges = _labelled(edges, "E") if is_ours else edges
        add = contender.graph.add_edges if is_ours else lambda batch: contender.copy("E", batch)
        started = time.perf_counter()
        for at in range(0, len(edges), _BATCH):
            add(edges.slice(at, _BATCH))
        elapsed = time.perf_counter() - started
        if is_ours:
            contender.graph = lt.Graph.read(f"{folder}/ours")
        return len(edges) / elapsed, contender.rows(contender.prepare(_TOTALS[1])({}))


def appending():
    """Four million edges are added to a durable graph of one million, 10,000 at a time."""
    heading("Adding edges, durably", "Ladybug's COPY", "add_edges", "Gain")
    (theirs, expected), (ours, totals) = (in_child(_append, each) for each in (False, True))
    agree("the edges that were added", expected, totals)
    row(f"{theirs:,.0f} a second", f"{ours:,.0f} a second", times(ours / theirs))


SUITES = [writes, appending]
