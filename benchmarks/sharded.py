"""Jobs that no one machine holds: the driver's memory, each node's, and Spark SQL beside them.

Run these as those of `cluster` are run. Every job goes from Parquet files to Parquet files.
"""

import os
import re
import tempfile
import threading
import time
from contextlib import contextmanager, suppress

import duckdb
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import longtail as lt
from benchmarks import measure
from benchmarks.cluster import isolated, local_spark
from benchmarks.generate import FOLDER, zipf
from benchmarks.measure import agree, heading, in_child, megabytes, row, seconds, times
from tests.cluster.nodes import Nodes

_ROUNDS, _FILE_ROWS = 20, 1_000_000


def edge_files(count):
    """A directed graph with ten edges a vertex, skewed in-degrees, and ids in no order."""
    folder, vertices = FOLDER / f"edges-{count}", count // 10
    if not folder.exists():
        (draft := folder.with_suffix(".draft")).mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(1)
        ids = rng.permutation(3 * vertices)[:vertices]
        for part, start in enumerate(range(0, count, _FILE_ROWS)):
            size = min(_FILE_ROWS, count - start)
            ends = ids[rng.integers(0, vertices, size)], ids[zipf(rng, size, vertices, 0.7)]
            pq.write_table(pa.table(ends, ["source", "target"]), draft / f"{part:03}.parquet")
        draft.rename(folder)
    return folder / "*.parquet"


def people_files(count):
    """Two tables of `count` rows between them. Each draws names from one set, with some typos."""
    folder = FOLDER / f"people-{count}"
    if not folder.exists():
        (draft := folder.with_suffix(".draft")).mkdir(parents=True, exist_ok=True)
        rng, step = np.random.default_rng(2), min(_FILE_ROWS // 4, count // 2)
        # A name is a function of its person's number, so that no list of them is needed.
        factors, shares = rng.integers(1, 2**62, 20) * 2 + 1, 1 / np.arange(3, 29)
        letters = rng.choice(np.arange(97, 123, dtype=np.uint8), 1024, p=shares / shares.sum())
        for part, start in enumerate(range(0, count, step)):
            people = rng.integers(0, count // 2, size := min(step, count - start))
            mixed = (people[:, None] + 1) * factors
            text = letters[((mixed ^ (mixed >> 29)) * factors >> 40) & 1023]
            lengths, typos = 10 + people % 11, np.flatnonzero(rng.random(size) < 0.3)
            text[typos, rng.integers(0, 10, len(typos))] = ord("x")
            text[np.arange(20) >= lengths[:, None]] = 0
            ids = pa.array(np.arange(start, start + size))
            columns = {"id": ids, "name": pa.array(text.view("S20").ravel().astype(str))}
            columns |= {"born": 1930 + people % 83, "note": pa.array(rng.random(size)).cast("str")}
            pq.write_table(pa.table(columns), draft / f"{'ab'[part % 2]}-{part:03}.parquet")
        draft.rename(folder)
    return folder / "*.parquet"


def _join(files, **options):
    sides = (files.with_name(f"{side}-*.parquet") for side in "ab")
    lt.fuzzy_join(*sides, on="name", max_distance=1, **options)


def _dedupe(files, **options):
    lt.dedupe(files, on="name", max_distance=1, **options)


def _pagerank(files, **options):
    graph = lt.Graph.read(files, directed=True, engine=options["engine"])
    lt.algorithms.pagerank(graph, iterations=_ROUNDS, **options)


def _components(files, **options):
    lt.algorithms.components(lt.Graph.read(files, engine=options["engine"]), **options)


#: Each job: its function, what makes its input, the rows of that, and SQL for its answer.
JOBS = {
    "pagerank": (_pagerank, edge_files, 50_000_000, "round(sum(score * (id % 1000)), 4)"),
    "components": (_components, edge_files, 50_000_000, "sum(hash(id, component))"),
    "join": (_join, people_files, 8_000_000, "sum(hash(id, id_right, note_right, distance))"),
    "dedupe": (
        _dedupe,
        people_files,
        8_000_000,
        "sum(hash(id, cluster, representative, distance))",
    ),
}


def _chosen(names):
    return [name for name in names if re.search(os.environ.get("LONGTAIL_BENCH_ONLY", ""), name)]


def _answer(name, folder):
    return duckdb.sql(f"SELECT count(*), {JOBS[name][3]} FROM '{folder}/*.parquet'").fetchall()


def _run(name, source, engine):
    """Return the job's time, what it added to this process's peak memory, that peak, its answer."""
    with tempfile.TemporaryDirectory() as folder:
        before, started = measure._memory("VmRSS"), time.perf_counter()
        JOBS[name][0](source, engine=engine, output=f"{folder}/a/{{}}.parquet")
        elapsed, peak = time.perf_counter() - started, measure._memory("VmHWM")
        return elapsed, peak - before, peak, _answer(name, f"{folder}/a")


def _on_ray(name, source, address):
    return _run(name, source, lt.Ray(address))


def _on_threads(name, warming, source):
    _run(name, warming, lt.Threads())
    return _run(name, source, lt.Threads())


@contextmanager
def _watching(nodes):
    """Yield a list that gets the most that each node's processes hold, above what they hold now."""

    def size(raylet):
        total = 0
        for process in [raylet, *raylet.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                memory = process.memory_info()
                total += memory.rss - memory.shared  # Libraries are counted by no one.
        return total

    def watch():
        while not is_over.wait(0.05):
            peaks[:] = map(max, peaks, np.subtract(list(map(size, raylets)), idle))

    raylets, is_over = list(map(psutil.Process, nodes.raylets.values())), threading.Event()
    idle, peaks = list(map(size, raylets)), [0] * len(raylets)
    (watcher := threading.Thread(target=watch)).start()
    yield peaks
    is_over.set()
    watcher.join()


@isolated
def sharded_memory(scale):
    """The driver's peak as the input grows tenfold, and four nodes' beside one machine's."""
    columns = "Driver, at a tenth", "Driver", "Growth", "One machine", "Largest node", "Share"
    heading("Peak memory", "Job", "Rows", *columns)
    for name in _chosen(JOBS):
        _, make, rows, _ = JOBS[name]
        tiny, small, large = (in_child(make, int(rows * scale) // cut) for cut in (100, 10, 1))
        _, alone, _, expected = in_child(_on_threads, name, tiny, large)
        with Nodes(4) as nodes:
            in_child(_on_ray, name, tiny, nodes.address)  # It may compile.
            with _watching(nodes) as peaks:
                _, _, driver, answer = in_child(_on_ray, name, large, nodes.address)
            at_a_tenth = in_child(_on_ray, name, small, nodes.address)[2]
        agree(name, expected, answer)
        cells = [*map(megabytes, (at_a_tenth, driver)), f"{driver / at_a_tenth - 1:+.0%}"]
        cells += [*map(megabytes, (alone, max(peaks))), f"{max(peaks) / alone:.0%}"]
        row(name, f"{int(rows * scale):,}", *cells)


def _on_budget(name, warming, source, memory):
    _run(name, warming, lt.Threads(memory="32MB"))
    return _run(name, source, lt.Threads(memory=memory))


def sharded_spill(scale):
    """`join` and `dedupe` on one machine, with tables that are several times the budget."""
    count, budget = int(4_000_000 * scale), 64_000_000
    tiny, files = (in_child(people_files, each) for each in (200_000, count))
    columns = "In memory", "Its peak", f"In {megabytes(budget)}", "Its peak"
    heading(f"{count:,} rows of about 60 bytes", "Job", *columns)
    for name in ("join", "dedupe"):
        runs = [in_child(_on_budget, name, tiny, files, each) for each in ("8GB", budget)]
        agree(name, *(each[-1] for each in runs))
        row(name, *(cell for each in runs for cell in (seconds(each[0]), megabytes(each[1]))))


def _spark_pagerank(spark, edges):
    """Each round joins the scores to the edges, which stay partitioned and cached."""
    edges.repartition("source").cache().createOrReplaceTempView("edges")
    degrees = "SELECT source AS id, count(*) AS degree FROM edges GROUP BY source"
    ids = "SELECT source AS id FROM edges UNION SELECT target FROM edges"
    vertices = spark.sql(f"SELECT * FROM ({ids}) LEFT JOIN ({degrees}) USING (id)").cache()
    vertices.createOrReplaceTempView("vertices")
    count = vertices.count()
    scores = vertices.selectExpr("*", f"1D / {count} AS score")
    for _ in range(_ROUNDS):
        scores.createOrReplaceTempView("scores")
        sunk = spark.sql("SELECT sum(score) FROM scores WHERE degree IS NULL").first()[0] or 0
        scores = spark.sql(f"""
            SELECT id, degree, {(0.15 + 0.85 * sunk) / count}D + 0.85 * coalesce(got, 0) AS score
            FROM vertices LEFT JOIN (
                SELECT /*+ BROADCAST(scores) */ target AS id, sum(score / degree) AS got
                FROM edges JOIN scores ON source = id GROUP BY target) USING (id)
        """).localCheckpoint()
    return scores.select("id", "score")


def _spark_components(spark, edges):
    """The same method as Longtail's on partitions: only the names that have changed are sent."""
    both = edges.union(edges.select("target", "source"))
    both.repartition("source").cache().createOrReplaceTempView("edges")
    names = spark.sql("SELECT DISTINCT source AS id, source AS component, true AS new FROM edges")
    while not names.where("new").isEmpty():
        names.createOrReplaceTempView("names")
        names = spark.sql("""
            SELECT id, least(component, offer) AS component, offer < component AS new
            FROM names LEFT JOIN (
                SELECT /*+ BROADCAST(names) */ target AS id, min(component) AS offer
                FROM edges JOIN names ON source = id AND new GROUP BY target) USING (id)
        """).localCheckpoint()
    return names.select("id", "component")


def _on_spark(name, warming, source):
    job = {"pagerank": _spark_pagerank, "components": _spark_components}[name]
    with local_spark({"spark.sql.shuffle.partitions": "2"}) as spark:
        for files in (warming, source):
            spark.catalog.clearCache()
            with tempfile.TemporaryDirectory() as folder:
                started = time.perf_counter()
                job(spark, spark.read.parquet(str(files.parent))).write.parquet(f"{folder}/a")
                found = time.perf_counter() - started, _answer(name, f"{folder}/a")
    return found


def _on_warm_ray(name, warming, source):
    with Nodes(2) as nodes, lt.Ray(nodes.address) as engine:
        _run(name, warming, engine)
        return _run(name, source, engine)


@isolated
def sharded_spark(scale):
    """PageRank and components on two nodes, beside Spark SQL on the same two cores."""
    count = int(20_000_000 * scale)
    inputs = [in_child(edge_files, each) for each in (count // 20, count)]
    columns = "Spark SQL", "Longtail on Ray", "Gain", "Longtail on threads"
    heading(f"{count:,} edges", "Job", *columns)
    for name in _chosen(["pagerank", "components"]):
        runs = [in_child(each, name, *inputs) for each in (_on_spark, _on_warm_ray, _on_threads)]
        agree(name, *(each[-1] for each in runs))
        theirs, ours, alone = (each[0] for each in runs)
        row(name, seconds(theirs), seconds(ours), times(theirs / ours), seconds(alone))


SUITES = [sharded_memory, sharded_spill, sharded_spark]
