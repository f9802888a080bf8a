"""Default threads and memory, under made-up copies of /proc/self and the groups' folders."""

import os

import pytest

from longtail.engine import cgroups, memory, threads

V2 = "30 20 0:26 {root} {top}/v\\0402 rw shared:4 - cgroup2 cgroup2 rw"
V1 = (
    "31 20 0:27 {root} {top}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
    "32 20 0:28 {root} {top}/set rw - cgroup cgroup rw,cpuset\n"
    "33 20 0:29 {root} {top}/memory rw - cgroup cgroup rw,memory"
)


@pytest.fixture
def limits(tmp_path):
    def of(groups, mounts, files, root="/"):
        mounts = "1 1 8:1 / / rw - ext4 /dev/sda rw\n" + mounts.format(root=root, top=tmp_path)
        for name, text in {"cgroup": groups, "mountinfo": mounts, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return cgroups.cpu_limit(tmp_path), cgroups.memory_limit(tmp_path)

    return of


def test_the_tightest_group_above_counts_in_version_2(limits):
    files = {
        "v 2/jobs/cpu.max": "250000 100000",
        "v 2/jobs/memory.max": 900,
        "v 2/jobs/ours/cpu.max": "max 100000",
        "v 2/jobs/ours/memory.max": 2000,
        "v 2/jobs/ours/memory.high": "max",
        "v 2/jobs/other/cpu.max": "100 100000",
        "v 2/jobs/other/memory.high": 5,
    }
    assert limits("0::/jobs/ours", V2, files) == (3, 900)
    assert limits("0::/jobs/other", V2, files) == (1, 5)
    assert limits("0::/", V2, files) == (None, None)


def test_version_1_beside_version_2(limits):
    files = {
        "cpu/cpu.cfs_quota_us": -1,
        "cpu/cpu.cfs_period_us": 100_000,
        "cpu/a/cpu.cfs_quota_us": 100_000,
        "cpu/a/cpu.cfs_period_us": 50_000,
        "memory/memory.limit_in_bytes": 9223372036854771712,
        "memory/b/memory.limit_in_bytes": 700,
    }
    groups = "4:memory:/b/c\n3:cpu,cpuacct:/a\n2:cpuset:/x\n0::/"
    assert limits(groups, f"{V1}\n{V2}", files) == (2, 700)


def test_a_container_that_mounts_only_its_own_group(limits):
    files = {
        "memory/memory.limit_in_bytes": 800,
        "memory/memory.stat": "cache 1\nhierarchical_memory_limit 600",
        "memory/step/memory.limit_in_bytes": 500,
    }
    assert limits("4:memory:/pods/1", V1, files, root="/pods/1") == (None, 600)
    assert limits("4:memory:/pods/1/step", V1, files, root="/pods/1") == (None, 500)


def test_a_system_without_groups(tmp_path):
    assert (cgroups.cpu_limit(tmp_path), cgroups.memory_limit(tmp_path)) == (None, None)


@pytest.mark.parametrize(("quota", "expected"), [(None, 8), (3, 3), (20, 8)])
def test_defaults_follow_the_limits_and_the_affinity(monkeypatch, quota, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(threads, "_cpu_limit", lambda: quota)
    monkeypatch.setattr(cgroups, "memory_limit", lambda: 600_000_000)
    assert (threads.cores(), memory.default_budget()) == (expected, 300_000_000)
