"""A build keeps to its budget, or is refused, however uneven the log."""

import re
import subprocess
import sys
import threading

import numpy as np
import pyarrow as pa
import pytest

import longtail as lt

#: Builds from 200 baskets that each lack one of ten groups of items, and prints how much it grew.
LARGE_BASKETS = """
import re, sys, longtail as lt
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
lt.build([[1, 2, 3]] * 2, sys.argv[1]).close()
before = peak()
baskets = [[item for item in range(2100) if item // 101 != at % 10] for at in range(200)]
print(lt.build(baskets, sys.argv[1], engine=lt.Threads(2, "300MB")).info["items"], peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_large_baskets_keep_to_the_budget(tmp_path):
    command = [sys.executable, "-c", LARGE_BASKETS, tmp_path / "a"]
    items, grown = map(int, subprocess.check_output(command).split())
    assert items == 2100
    assert grown < 400_000_000


@pytest.mark.parametrize(("key", "count"), [("user", 6_000_000), ("session", 4_000_000)])
def test_a_robot_too_large_for_the_budget_gets_advice_that_works(tmp_path, key, count):
    rows = np.arange(count)
    users = np.where(rows < 10, rows, 77)
    log = pa.table({key: rows, "user": users, "sku": rows % 5})
    small = lt.Threads(2, "100MB")
    with pytest.raises(lt.TooLargeError, match=r"One user.*--anonymous") as refusal:
        lt.build(log, tmp_path / "a", engine=small)
    advised = lt.Threads(2, re.search(r"--memory (\S+),", str(refusal.value))[1])
    assert lt.build(log, tmp_path / "a", engine=advised).info["items"] == 5
    assert lt.build(log, tmp_path / "a", engine=small, anonymous=77).info["items"] == 5


@pytest.mark.parametrize(("memory", "most"), [("300MB", 2), ("1GB", 7), ("10GB", 32)])
def test_a_budget_runs_only_the_threads_that_it_can_afford(memory, most):
    together = threading.Barrier(most, timeout=20)

    def thread(_):
        together.wait()
        return threading.get_ident()

    with lt.Threads(32, memory).start() as run:
        assert len(set(run.map("Waiting", thread, range(4 * most)))) == most
