"""`longtail serve` under load from one client process, over the loopback."""

import gc
import itertools
import json
import os
import re
import select
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import psutil

import longtail as lt
from benchmarks import generate
from benchmarks.measure import agree, heading, in_child, longtail, megabytes, process, row, seconds

_CONNECTIONS, _SECONDS, _QUESTIONS = 16, 10, 100_000
_LENGTH = re.compile(rb"content-length: (\d+)")
#: Each workload's share of calls, and whether the atlas is replaced meanwhile.
_WORKLOADS = {
    "`related`": ({"related": 1}, False),
    "60% `related`, 30% `suggest`, 10% `patterns`": (
        {"related": 0.6, "suggest": 0.3, "patterns": 0.1},
        False,
    ),
    "`related`, during a reload": ({"related": 1}, True),
}


def _questions(atlas, shares, seed):
    """Pairs of a call and its text. Half the items are drawn by popularity, and half evenly."""
    rng, top = np.random.default_rng(seed), atlas.top(atlas.info["items"])
    counts = top["count"].to_numpy()
    chances = (counts / counts.sum() + 1 / len(top)) / 2
    items = top["item"].take(rng.choice(len(top), _QUESTIONS, p=chances)).to_pylist()
    calls = rng.choice(list(shares), _QUESTIONS, p=list(shares.values())).tolist()
    return [
        (call, item[: 1 + rng.integers(len(item))] if call == "suggest" else item)
        for call, item in zip(calls, items, strict=True)
    ]


def _request(call, text):
    query = urlencode({"text" if call == "suggest" else "item": text, "n": 10})
    return f"GET /api/{call}?{query} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def _is_whole(response):
    body = response.find(b"\r\n\r\n") + 4
    return body >= 4 and len(response) == body + int(_LENGTH.search(response)[1])


def _load(port, requests, finished):
    """Keep a request open on each connection until `finished(seconds)`. Nothing is parsed yet.

    Returns:
        The seconds taken, and for each response, its request's position, its delay and its bytes.
    """
    turns, connections, waiting, done = itertools.cycle(enumerate(requests)), {}, {}, []

    def ask(number):
        position, request = next(turns)
        waiting[number] = position, time.perf_counter(), bytearray()
        connections[number].sendall(request)

    with select.epoll() as ready, ExitStack() as stack:
        started = time.perf_counter()
        for _ in range(_CONNECTIONS):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            connections[connection.fileno()] = connection
            ready.register(connection, select.EPOLLIN)
            ask(connection.fileno())
        while waiting:
            for number, _ in ready.poll():
                position, asked, response = waiting[number]
                if not (more := connections[number].recv(1 << 16)):
                    raise SystemExit("The server dropped a connection.")
                response += more
                if _is_whole(response):
                    now = time.perf_counter()
                    done.append((position, now - asked, response))
                    if finished(now - started):
                        ready.unregister(number)
                        del waiting[number]
                    else:
                        ask(number)
    return time.perf_counter() - started, done


def _workload(server, port, atlas, questions, reload):
    """Load the server, check every response against the library, and return a row's figures."""

    def finished(elapsed):
        return select.select([server.stderr], [], [], 0)[0] if reload else elapsed > _SECONDS

    requests = [_request(*question) for question in questions]
    if reload:
        os.utime(atlas.path)
    elapsed, done = _load(port, requests, finished)
    if reload:
        agree("the reload", server.stderr.readline().split()[0], "Reloaded")
    positions, delays, responses = zip(*done, strict=True)
    for position, response in zip(positions, responses, strict=True):
        call, text = questions[position]
        head, _, body = response.partition(b"\r\n\r\n")
        expected = getattr(atlas, call)(text, 10).to_pylist()
        agree(questions[position], (head.split()[1], json.loads(body)), (b"200", expected))
    return (
        f"{len(done) / elapsed:,.0f}",
        *map(seconds, np.percentile(delays, [50, 99, 100])),
        f"{len(done):,}",
        f"{len({questions[position] for position in positions}):,}",
    )


def _measure(path):
    gc.disable()  # A pause of the client would count against the server.
    atlas = lt.Atlas(path).load()
    started, command = time.perf_counter(), longtail("serve", path, "--port", 0)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
            _load(port, [_request("suggest", "a")], lambda _: True)
            ready = time.perf_counter() - started
            memory = psutil.Process(server.pid).memory_info().rss
            for seed, (name, (shares, reload)) in enumerate(_WORKLOADS.items()):
                row(name, *_workload(server, port, atlas, _questions(atlas, shares, seed), reload))
        finally:
            server.terminate()
    print(f"\n{atlas.info['items']:,} items: ready in {seconds(ready)}, in {megabytes(memory)}.")


def serve():
    """The JSON API on a million items, with 16 connections. The aim: 2,000 a second, p99 20 ms."""
    log = in_child(generate.tagging_log, 16_000_000, 800_000, 1_100_000)
    heading("Serving", "Calls", "A second", "Median", "p99", "Slowest", "Checked", "Distinct")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "atlas")
        roles = ["--basket", "user", "--basket", "page", "--item", "tag"]
        process(longtail("build", log, "-o", path, "-q", *roles), runs=1)
        in_child(_measure, path)


SUITES = [serve]
