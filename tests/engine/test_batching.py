"""The driver's calls, at a millisecond each, do not bound a step that has many workers."""

import pytest

from longtail.engine.remote.batching import CALL_SECONDS, Batcher


def sizes(workers, tasks, task_seconds):
    """The size of each call, if each is answered before the next."""
    batcher, found = Batcher(workers), []
    while tasks:
        found.append(size := min(batcher.size(tasks), tasks))
        batcher.note(size, size * task_seconds, volume=size * 500)
        tasks -= size
    return found


@pytest.mark.parametrize("workers", [100, 2500])
def test_a_long_step_is_sent_sooner_than_it_is_done(workers):
    tasks, task_seconds = 2000 * workers, 0.01
    assert len(sizes(workers, tasks, task_seconds)) * CALL_SECONDS < tasks * task_seconds / workers


def test_a_quick_task_for_each_worker_does_not_take_a_call_each():
    assert len(sizes(workers=2500, tasks=5000, task_seconds=0.02)) < 1000


def test_slow_tasks_travel_alone():
    assert set(sizes(workers=2500, tasks=5000, task_seconds=30)) == {1}
