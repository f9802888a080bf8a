"""Ray beside threads and Spark, on nodes of one CPU each that all run on this machine.

Run these where there is no network but the loopback, as `.ci/cluster` runs the tests. Times are for
a warm cluster, from files to files. `scale` shrinks a suite, to see that it runs.
"""

import functools
import os
import re
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import longtail as lt
from benchmarks import generate, measure, simulation
from benchmarks.generate import FOLDER, PUBLIC, near, zipf
from benchmarks.measure import agree, heading, in_child, megabytes, row, seconds, times
from benchmarks.terms import term_file
from tests.cluster.nodes import OBJECT_STORE, Nodes, is_isolated, local_spark

_TAGS = {"basket": ["user", "page"], "item": "tag"}


def isolated(suite):
    """Run a suite only where Ray and Spark can reach nothing but the loopback."""

    @functools.wraps(suite)
    def checked(scale=1.0):
        if is_isolated():
            suite(scale)
        else:
            print(f"\nSkipped {suite.__name__}: it needs a network of only the loopback.")

    return checked


def basket_file(count, items):
    """Baskets of 10 items on average, one a line."""
    path = FOLDER / f"baskets-{count}-{items}.dat"
    if not path.exists():
        rng = np.random.default_rng(1)
        FOLDER.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".draft").open("w") as file:
            for start in range(0, count, 500_000):
                sizes = 1 + rng.poisson(11, min(500_000, count - start))
                drawn = near(rng, np.repeat(zipf(rng, len(sizes), items, 0.8), sizes), items, 40)
                words = pa.array(drawn).cast(pa.string())
                lists = pa.ListArray.from_arrays(np.cumsum([0, *sizes]), words)
                for line in pc.binary_join(lists, " ").to_pylist():
                    print(*dict.fromkeys(line.split()), file=file)
        path.with_suffix(".draft").rename(path)
    return path


def name_file(count):
    from benchmarks.similarity import names

    path = FOLDER / f"names-{count}.txt"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(names(count).to_pylist()))
    return path


def _repeated(path, count):
    """A pattern that names the file `count` times."""
    folder = path.with_name(f"{path.stem}-times-{count}")
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"{number}{path.suffix}").unlink(missing_ok=True)
        os.link(path, folder / f"{number}{path.suffix}")
    return folder / f"*{path.suffix}"


def _jobs(scale):
    """Each job's function, source and options. At full scale each takes one core a minute."""

    def sized(count):
        return max(int(count * scale), 5000)

    log = generate.tagging_log(sized(16_000_000), sized(800_000), sized(1_100_000))
    return {
        "top": (_repeated(term_file("flat", sized(100_000_000))[0], 8), {}),
        "itemsets": (basket_file(sized(20_000_000), sized(500_000)), {"min_count": 10}),
        "similar": (name_file(sized(5_000_000)), {"max_distance": 2}),
        "build": (log, _TAGS),
    }


def _run(name, source, options, engine, folder):
    if name == "build":
        lt.build(source, f"{folder}/atlas", engine=engine, **options).close()
    else:
        getattr(lt, name)(source, output=f"{folder}/a/{{}}.parquet", engine=engine, **options)


def _timed(name, source, options, engine):
    """The time of a job, and the number and a digest of its rows."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        _run(name, source, options, engine, folder)
        elapsed = time.perf_counter() - started
        with duckdb.connect(f"{folder}/atlas") as client:
            rows = "related" if name == "build" else f"'{folder}/a/*.parquet'"
            return elapsed, client.sql(f"SELECT count(*), sum(hash(t)) FROM {rows} t").fetchall()[0]


@contextmanager
def _engine(workers):
    with Nodes(workers) as nodes, lt.Ray(nodes.address) as engine:
        yield engine


def _all_timed(workers, warming, jobs):
    with _engine(workers) if workers else nullcontext(lt.Threads(2)) as engine:
        for name, job in warming.items():
            _timed(name, *job, engine)
        return {name: _timed(name, *job, engine) for name, job in jobs.items()}


@isolated
def cluster_scaling(scale):
    """One worker, two workers and two threads, on jobs of a minute or more."""
    wanted = os.environ.get("LONGTAIL_BENCH_ONLY", "")
    both = in_child(_jobs, scale / 100), in_child(_jobs, scale)
    jobs = [{name: job for name, job in some.items() if re.search(wanted, name)} for some in both]
    found = [in_child(_all_timed, workers, *jobs) for workers in (1, 2, 0)]
    columns = "One worker", "Two workers", "Two threads", "Speed-up", "Workers ÷ threads"
    heading("Scaling", "Job", "Rows", *columns)
    for name in jobs[1]:
        (one, two, threads), answers = zip(*(each[name] for each in found), strict=True)
        agree(name, *answers)
        ratios = f"{one / two:.2f}×", f"{two / threads:.2f}×"
        row(name, f"{answers[0][0]:,}", *map(seconds, (one, two, threads)), *ratios)


def _growing(scale):
    """Each job's smaller and larger input, which have the same vocabulary, and its options."""
    terms = term_file("flat", int(10_000_000 * scale))[0]
    counts = int(1_000_000 * scale), int(10_000_000 * scale)
    return {
        "top": ([terms, _repeated(terms, 10)], {}),
        "itemsets": ([basket_file(count, 20_000) for count in counts], {"min_count": 50}),
        "similar": ([name_file(count) for count in counts], {"max_distance": 1}),
        "build": ([generate.tagging_log(count, 200_000, 5000) for count in counts], _TAGS),
    }


def _driver_peak(name, source, options, address):
    with tempfile.TemporaryDirectory() as folder:
        _run(name, source, options, lt.Ray(address), folder)
    return measure._memory("VmHWM")


@isolated
def cluster_driver_memory(scale):
    """The driver's peak memory as the input grows tenfold."""
    jobs = in_child(_growing, scale)
    heading("The driver's peak memory", "Job", "Input", "Memory", "Ten times", "Memory")
    with Nodes(2) as nodes:
        for name, (sources, options) in jobs.items():
            in_child(_driver_peak, name, sources[0], options, nodes.address)  # It may compile.
            cells = []
            for source in sources:
                size = sum(each.stat().st_size for each in source.parent.glob(source.name))
                cells += [size, in_child(_driver_peak, name, source, options, nodes.address)]
            row(name, *map(megabytes, cells))


@isolated
def cluster_shuffle(scale):
    """A shuffle that is larger than all the nodes' object stores together."""
    path, best, _ = in_child(term_file, "flat", int(100_000_000 * scale))
    shuffled = []
    with Nodes(2) as nodes, tempfile.TemporaryDirectory() as scratch:

        def weigh(step, done, total):
            if (step, done) == ("Counting", 0):
                shuffled.append(sum(file.stat().st_size for file in Path(scratch).glob("*/*")))

        started = time.perf_counter()
        found = lt.top(path, engine=lt.Ray(nodes.address, scratch=scratch, progress=weigh))
        elapsed = time.perf_counter() - started
    agree("the top terms", list(zip(*found.to_pydict().values(), strict=True)), best)
    heading("A large shuffle", "Shuffled", "All object stores", "Time, from cold workers")
    row(megabytes(max(shuffled)), megabytes(3 * OBJECT_STORE), seconds(elapsed))


def _with_ray(path, min_count):
    """The first two runs warm the workers up. The rows are returned to the driver."""
    runs = []
    with _engine(2) as engine:
        for _ in range(4):
            started = time.perf_counter()
            found = lt.itemsets(path, min_count=min_count, engine=engine)
            runs.append(time.perf_counter() - started)
    return min(runs[2:]), (len(found), pc.sum(found["count"]).as_py())


def _with_spark(path, min_count):
    """Spark gets its baskets parsed and cached, only counts its result, and has two tries."""
    from pyspark.ml.fpm import FPGrowth
    from pyspark.sql import functions

    with local_spark() as spark:
        items = functions.split(functions.trim("value"), " ").cast("array<int>").alias("items")
        baskets = spark.read.text(str(path)).select(items).repartition(2).cache()
        total = baskets.count()

        def mine(count, partitions):
            model = FPGrowth(minSupport=(count - 0.5) / total, numPartitions=partitions)
            found = model.fit(baskets).freqItemsets
            return tuple(found.agg(functions.count("*"), functions.sum("freq")).first())

        mine(total // 200, 2)
        runs = []
        for partitions in (2, 16):
            started = time.perf_counter()
            answer = mine(min_count, partitions)
            runs.append((time.perf_counter() - started, answer))
        return min(runs)


@isolated
def cluster_spark(scale):
    """PFP on Ray beside Spark MLlib's FPGrowth, on the same two cores and at one support."""
    heading("PFP", "Data", "Count", "Itemsets", "Spark MLlib", "Longtail on Ray", "Gain")
    data = {"retail": PUBLIC / "baskets" / "retail.dat.gz"} if PUBLIC.is_dir() else {}
    data["generated, ten times retail"] = in_child(basket_file, int(881_620 * scale), 16_470)
    for name, path in data.items():
        count = round(10 / scale) if name == "retail" else 100
        theirs, ours = (in_child(each, path, count) for each in (_with_spark, _with_ray))
        agree(name, theirs[1], ours[1])
        gain = times(theirs[0] / ours[0])
        row(name, count, f"{ours[1][0]:,}", seconds(theirs[0]), seconds(ours[0]), gain)


def _call_seconds():
    """The driver's processor time for one call to a worker."""
    with _engine(2) as engine, engine.start() as run:
        run.map("Warming", abs, range(100))
        started = time.process_time()
        for _ in range(250):
            # A step's first tasks travel alone. Later ones would share calls.
            run.map("Calling", abs, range(4))
        return (time.process_time() - started) / 1000


@isolated
def cluster_simulation(scale):
    """A simulation of 100 and 2,500 workers, from measured task times and shuffle bytes."""
    posts = int(2_000_000 * scale)
    log = in_child(generate.tagging_log, posts, posts // 8, posts // 8)
    simulation.report(functools.partial(_top_patterns, log), in_child(_call_seconds))


def _top_patterns(log, engine, warm=False):
    with tempfile.TemporaryDirectory() as folder:
        where, started = "page LIKE '%00'" if warm else None, time.perf_counter()
        lt.top_patterns(log, output=f"{folder}/a/{{}}.parquet", engine=engine, where=where, **_TAGS)
        elapsed = time.perf_counter() - started
        return pc.sum(pq.read_table(f"{folder}/a")["count"]).as_py(), elapsed


SUITES = [
    cluster_scaling,
    cluster_driver_memory,
    cluster_shuffle,
    cluster_spark,
    cluster_simulation,
]
