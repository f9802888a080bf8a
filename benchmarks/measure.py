"""Timing a contender, and its memory, in a process of its own. Linux only."""

import gc
import math
import multiprocessing
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

#: A contender runs until it has had this long, or this many runs. The fastest run counts.
_SECONDS, _RUNS = 2.0, 15


class Measured(NamedTuple):
    seconds: float
    #: The peak in bytes: of a whole process, or what a call added to it.
    memory: int
    answer: Any


def longtail(*arguments):
    return [sys.executable, "-m", "longtail", *map(str, arguments)]


def process(command, runs=3, **options):
    """Run a command. The answer is its standard output."""
    best = None
    for _ in range(runs):
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as running:
            output = running.stdout.read()
            _, status, usage = os.wait4(running.pid, 0)
            running.returncode = os.waitstatus_to_exitcode(status)
        if running.returncode:
            raise SystemExit(f"Failed: {command}")
        measured = Measured(time.perf_counter() - started, usage.ru_maxrss * 1024, output)
        best = min(best or measured, measured)
    return best


def call(setup, *arguments):
    """Time a call, warm and with the garbage collector off.

    `setup(*arguments)` returns three functions: one that warms up on a small input, the call, and
    one that reduces the call's result to an answer.
    """
    return in_child(_call, setup, arguments)


def in_child(function, *arguments):
    """Keep this process small, since a child's peak memory starts from its parent's size."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _call(setup, arguments):
    warm_up, function, summarise = setup(*arguments)
    warm_up()
    gc.collect()
    gc.disable()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, added = _memory("VmRSS"), []
    elapsed, result = fastest(function, lambda: added.append(_memory("VmHWM") - before))
    return Measured(elapsed, added[0], summarise(result))


def fastest(function, after_each=lambda: None, seconds=_SECONDS):
    """The least time of several calls, and the last result."""
    times = []
    while sum(times) < seconds and len(times) < _RUNS:
        result = None
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
        after_each()
    return min(times), result


def _memory(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def agree(what, *answers):
    if any(answer != answers[0] for answer in answers):
        raise SystemExit(f"The answers differ on {what}: {str(answers)[:1000]}")


def geometric_mean(ratios):
    return math.exp(sum(map(math.log, ratios)) / len(ratios))


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def seconds(value):
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


def megabytes(value):
    return f"{value / 1e6:,.0f} MB"


def times(ratio):
    return f"{ratio:.1f}×"
