"""Standing queries: rings of three and four transfers whose amounts are within 10% of the last.

There are a million vertices, of which the busiest sends about 5,000 of the window's five million
edges. Each edge has a time of its own, and a random amount. Timing starts once the window is full.
LONGTAIL_BENCH_SCALE=0.01 shrinks all of it.
"""

import itertools
import os
import subprocess
import threading
import time

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv

import longtail as lt
from benchmarks.measure import agree, heading, in_child, longtail, megabytes, row, seconds, times

SCALE = float(os.environ.get("LONGTAIL_BENCH_SCALE", "1"))
VERTICES, WINDOW, BATCH = int(1_000_000 * SCALE), int(5_000_000 * SCALE), 10_000
RINGS = """MATCH (a)-[e]->(b)-[rs*2..3]->(a)
    WHERE all(r IN rs WHERE {order} abs(r.amount - e.amount) <= 0.1 * e.amount) RETURN e.time"""
#: With `e` the last edge there is one anchor. Otherwise every edge of the ring is one.
LAST, ANY = RINGS.format(order="r.time < e.time AND"), RINGS.format(order="")
RATE = 20_000


def transfers(start, count, *, is_planted=False):
    """The edges from time `start` on. If rings are planted, each hundredth edge closes one."""
    draw = np.random.default_rng(start)
    sources, targets = (VERTICES * draw.random((2, count)) ** 2).astype(np.int64)
    amounts = draw.uniform(1, 1000, count).round(2)
    if is_planted:
        for edge, following in ((97, 98), (98, 99), (99, 97)):
            targets[edge::100], amounts[edge::100] = sources[following::100], amounts[97::100]
    times = np.arange(start, start + count)
    return pa.record_batch({"from": sources, "to": targets, "time": times, "amount": amounts})


def _stream(timed):
    """A full window, and then a batch with planted rings, and then the rest."""
    starts = range(0, WINDOW + timed, BATCH)
    return [transfers(each, BATCH, is_planted=each == WINDOW) for each in starts]


def _longtail(query, threads):
    """Edges a second, and the last edge of each ring."""
    batches, clock = _stream(max(WINDOW * 2 // 5, 2 * BATCH)), []

    def source():
        for batch in batches:
            if batch["time"][0].as_py() == WINDOW:
                clock.append(time.perf_counter())
            yield batch

    matches = lt.watch(query, source(), time="time", window=WINDOW, engine=lt.Threads(threads))
    found = matches.read_all()["e.time"].to_pylist()
    return (len(batches) * BATCH - WINDOW) / (time.perf_counter() - clock[0]), found


def _ladybug(count):
    """The same for a loop that inserts each edge into Ladybug, in memory, and asks for its rings.

    It is spared deleting the expired edges.
    """
    import ladybug

    *window, new = _stream(BATCH)
    connection = ladybug.Connection(ladybug.Database(":memory:"), num_threads=2)
    connection.execute("CREATE NODE TABLE V(id INT64 PRIMARY KEY)")
    connection.execute("CREATE REL TABLE E(FROM V TO V, time INT64, amount DOUBLE)")
    connection.execute("COPY V FROM $ids", {"ids": pa.table({"id": np.arange(VERTICES)})})
    connection.execute("COPY E FROM $edges", {"edges": pa.Table.from_batches(window)})
    adding = """MATCH (a:V {id: $a}), (b:V {id: $b})
        CREATE (a)-[:E {time: $time, amount: $amount}]->(b)"""
    insert, searches = connection.prepare(adding), []
    for names in ("fg", "fgh"):
        path = "(:V)".join(f"-[{each}:E]->" for each in names)
        tests = [f"{each}.time < $time AND {each}.time >= $time - {WINDOW}" for each in names]
        tests += [f"abs({each}.amount - $amount) <= 0.1 * $amount" for each in names]
        tests += [f"{one}.time <> {other}.time" for one, other in itertools.combinations(names, 2)]
        text = f"MATCH (:V {{id: $b}}){path}(:V {{id: $a}}) WHERE {' AND '.join(tests)}"
        searches.append(connection.prepare(f"{text} RETURN count(*)"))
    found, started = [], time.perf_counter()
    for edge in new[:count].rename_columns(["a", "b", "time", "amount"]).to_pylist():
        connection.execute(insert, edge)
        found += [edge["time"]] * sum(connection.execute(e, edge).get_next()[0] for e in searches)
    return count / (time.perf_counter() - started), found


def watching_throughput():
    """Edges a second of a standing query for rings, beside a loop over Ladybug."""
    heading("Rings in a stream", "Contender", "Edges a second", "Gain")
    theirs, expected = in_child(_ladybug, count := 100)
    row("Ladybug, inserting and asking", f"{theirs:,.0f}", "")
    for name, query, threads in (("", LAST, 1), ("", LAST, 2), (", in any order", ANY, 2)):
        ours, found = in_child(_longtail, query, threads)
        if query == LAST:
            agree(
                "the rings", expected, [each for each in found if WINDOW <= each < WINDOW + count]
            )
        row(f"Longtail{name}, {threads} thread(s)", f"{ours:,.0f}", times(ours / theirs))


def _as_csv(batch):
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(batch, sink, pyarrow.csv.WriteOptions(include_header=False))
    return sink.getvalue().to_pybytes()


def _delays(filled):
    """The seconds from when each ring's last line was due to be written until its row was read."""
    line = longtail("graph", "watch", LAST, "-", "--time", "time", "--window", WINDOW, "-q")
    paced = transfers(filled, max(int(15 * RATE * SCALE), RATE), is_planted=True)
    ticks = [_as_csv(paced[at : at + RATE // 1000]) for at in range(0, len(paced), RATE // 1000)]
    arrivals, is_full = [], threading.Event()
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def read():
            for text in process.stdout:
                arrivals.append((int(text), time.perf_counter()))
                if int(text) == filled - 1:
                    is_full.set()

        process.stdout.readline()
        (reader := threading.Thread(target=read)).start()
        process.stdin.write(b"from,to,time,amount\n")
        for start in range(0, filled, BATCH):
            process.stdin.write(
                _as_csv(transfers(start, BATCH, is_planted=start + BATCH == filled))
            )
        process.stdin.flush()
        is_full.wait(120 if filled else 0)
        started = time.perf_counter()
        for tick, text in enumerate(ticks):
            time.sleep(max(started + tick / 1000 - time.perf_counter(), 0))
            process.stdin.write(text)
            process.stdin.flush()
        process.stdin.close()
        reader.join()
    last = {each for each, _ in arrivals}
    agree("the planted rings", set(), {*range(filled + 99, filled + len(paced), 100)} - last)
    due = {each: started + (each - filled) // (RATE // 1000) / 1000 for each in last}
    return [at - due[each] for each, at in arrivals if each >= filled]


def watching_latency():
    """How soon the command writes a ring, from a pipe of 20,000 edges a second."""
    heading("Delay of a match, from a pipe", "Window", "Matches", "Median", "99%", "99.9%", "Most")
    for name, filled in (("Filling", 0), ("Full", WINDOW)):
        delays = in_child(_delays, filled)
        row(name, f"{len(delays):,}", *map(seconds, np.quantile(delays, [0.5, 0.99, 0.999, 1])))


def _memory(are_ids_new):
    """The process's memory after each of ten windows, of a fifth of the usual size."""
    window, sizes = max(WINDOW // 5, BATCH), []

    def source():
        for start in range(0, 10 * window, BATCH):
            batch = transfers(start, BATCH)
            if are_ids_new:  # Accounts are texts, and each is used for a few batches only.
                ends = [pa.array(batch[e].to_numpy() % BATCH + start // 2) for e in ("from", "to")]
                batch = pa.record_batch(
                    [*(e.cast("string") for e in ends), *batch.columns[2:]], batch.schema.names
                )
            yield batch
            if (start + BATCH) % window == 0:
                sizes.append(psutil.Process().memory_info().rss)

    for _ in lt.watch(LAST, source(), time="time", window=window):
        pass
    return sizes


def watching_memory():
    """The memory of a standing query over ten windows."""
    heading("Memory after each window", "Ids", *range(1, 11))
    for name, are_ids_new in (("A million integers", False), ("Ever new texts", True)):
        row(name, *map(megabytes, in_child(_memory, are_ids_new)))


SUITES = [watching_throughput, watching_latency, watching_memory]
