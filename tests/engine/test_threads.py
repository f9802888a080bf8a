import sys
import tempfile
import threading
import time

import numpy as np
import pyarrow as pa
import pytest

import longtail as lt
from longtail.engine import mapreduce, memory
from longtail.engine.memory import parse_size


@pytest.mark.parametrize("memory", [1, "10KB", None])
@pytest.mark.parametrize("threads", [1, 3])
def test_map_reduce_keeps_the_order_of_splits(threads, memory):
    def by_remainder(numbers):
        time.sleep(0.01 * (numbers[0] == 0))
        return (numbers[numbers % 4 == remainder] for remainder in range(4))

    with lt.Threads(threads, memory).start() as run:
        partitions = mapreduce.shuffle(run, "map", by_remainder, np.split(np.arange(2000), 10))
        found = mapreduce.reduce(run, "reduce", np.concatenate, partitions)
    assert [list(each) for each in found] == [list(range(start, 2000, 4)) for start in range(4)]


def test_blocks_spill_past_the_budget_and_give_their_room_back(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    value = (np.arange(100), pa.record_batch({"text": ["a", None]}))
    with lt.Threads(memory=4000).start() as run:
        held, spilled = run.store.put(value), run.store.put(value)
        assert held.get() is value
        array, batch = spilled.get()
        assert array is not value[0]
        assert (list(array), array.flags.writeable, batch) == (list(range(100)), True, value[1])
        del held
        assert run.store.put(value).get() is value
        assert list(tmp_path.iterdir()) == []


def test_a_spill_that_fails_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(lt.OutputError, match="TMPDIR"):
        lt.itemsets([[1, 2]], min_count=1, engine=lt.Threads(memory=1))


def test_the_heaviest_task_starts_first_and_progress_is_reported():
    started, reports = [], []
    with lt.Threads(1, progress=lambda *report: reports.append(report)).start() as run:
        run.map("step", started.append, ["light", "heavy", "middling"], [1, 9, 5])
    assert started == ["heavy", "middling", "light"]
    assert reports == [("step", done, 3) for done in range(4)]


def test_a_single_task_and_a_serial_run_need_no_thread():
    def thread_of(_):
        return threading.current_thread()

    here, reports = threading.current_thread(), []
    with lt.Threads(2, progress=lambda *report: reports.append(report)).start() as run:
        assert list(run.stream("one", thread_of, iter([0]))) == [here]
        assert run.serial().map("two", thread_of, [0, 1]) == [here, here]
        assert (run.serial().store, run.serial().workers) == (run.store, 1)
        assert here not in run.stream("many", thread_of, iter([0, 1]))
    assert reports[:6] == [("one", 0, None), ("one", 1, None), ("one", 1, 1)] + [
        ("two", done, 2) for done in range(3)
    ]


def test_freed_memory_is_given_back_only_beyond_the_budget(monkeypatch):
    released = []
    monkeypatch.setattr(memory, "release_unused", lambda: released.append(True))
    memory.Trimmer(1 << 50).trim()
    assert not released
    memory.Trimmer(1 << 20).trim()
    assert released


def test_tasks_run_at_the_same_time():
    barrier = threading.Barrier(3, timeout=30)
    with lt.Threads(3).start() as run:
        assert sorted(run.map("meet", lambda _: barrier.wait(), range(3))) == [0, 1, 2]


def test_a_failure_stops_the_other_tasks():
    def task(fails):
        while not fails:
            run.store.check()
        raise lt.InputError("broken")

    with pytest.raises(lt.InputError, match="broken"), lt.Threads(2).start() as run:
        run.map("step", task, [False, True, False])
    assert not [each for each in threading.enumerate() if each.name.startswith("longtail")]


def test_sizes():
    assert list(map(parse_size, ["2GB", "1.5 kb", "512MiB", "1g", 77])) == [
        2e9,
        1500,
        2**29,
        1e9,
        77,
    ]
    for size in ("lots", "-1GB", 0, "2XB"):
        with pytest.raises(lt.OptionError, match="--memory"):
            lt.Threads(memory=size)


def test_a_cluster_without_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(lt.LongtailError, match=r"pip install 'longtail\[cluster\]'"):
        lt.Ray("local")


@pytest.mark.parametrize("threads", [1, 2])
def test_later_tasks_may_wait_for_one_that_was_begun(threads):
    with lt.Threads(threads).start() as run:
        result = run.begin("First", abs, -3)
        assert run.map("Later", lambda more: result() + more, [1, 2, 3]) == [4, 5, 6]
        with pytest.raises(TypeError):
            run.begin("Failing", abs, "text")()
