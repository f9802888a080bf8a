"""Threads, partitions, memory and Ctrl-C."""

import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import longtail as lt
from longtail.engine.base import Finished
from longtail.graph.flash.runtime.machine import Machine
from longtail.graph.flash.runtime.memory import Memory
from longtail.graph.flash.runtime.scheduler import Scheduler
from tests.graph.making import rows, threads

SMALL = lt.Graph.from_edges([1, 2, 3], [2, 3, 1])
#: Its passes keep sets, send bags, combine, total and list.
EVERY_OUTPUT = """
    A = V.local(p = min(out)).filter(key(id) % 3 > 0);
    A.push([out, in], key(id), bag1).push([both, p], [bag1[0], 1], n = size(bag), low = min(bag));
    return V.{bag1, n, low, far = p.n,
      best = A.max((n, id)), all = sum(A.list(low)), size = A.size};
"""


def uneven_graph(vertices, edges):
    pick = np.random.default_rng(1)
    ends = (pick.random((2, edges)) ** 3 * vertices).astype(np.int64)
    return lt.Graph.from_edges(*pick.permutation(vertices)[ends], directed=True)


def test_threads_and_the_order_by_degree_change_nothing(monkeypatch):
    graph, widths = uneven_graph(40_000, 400_000), []
    assert "degree order" in graph.explain(EVERY_OUTPUT)
    expected = graph.run(EVERY_OUTPUT, engine=threads(1), rewrites=["fusion", "combiner"])
    run_lanes = Scheduler._run_lanes
    monkeypatch.setattr(
        Scheduler, "_run_lanes", lambda *given: widths.append(given[-1]) or run_lanes(*given)
    )
    assert graph.run(EVERY_OUTPUT, engine=threads(3)) == expected
    assert graph.run(EVERY_OUTPUT, engine=threads(4), partitions=2) == expected
    assert {2, 3} <= set(widths)


def test_partitions_share_no_arrays_and_survive_pickling(monkeypatch):
    """Each superstep starts from a checkpoint, with messages that have been through a wire."""
    graph, advance, seen = uneven_graph(30, 90), Machine.advance, {}
    expected = graph.run(EVERY_OUTPUT, compiled=False)

    def restored_and_advanced(machine, received):
        arrays = [
            *machine.state.share.arrays.values(),
            *(each for some in machine._given.values() for each in some),
        ]
        seen.setdefault(machine.state.share.rank, arrays)
        copy = pickle.loads(pickle.dumps(machine))
        sent = advance(copy, pickle.loads(pickle.dumps(received)))
        vars(machine).update(vars(copy))
        return sent if isinstance(sent, Finished) else pickle.loads(pickle.dumps(sent))

    monkeypatch.setattr(Machine, "advance", restored_and_advanced)
    assert graph.run(EVERY_OUTPUT, compiled=False, partitions=3) == expected
    assert not any(np.shares_memory(one, other) for one in seen[0] for other in seen[1])


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    "program",
    ["while (true) V.local(x = 1);", "V.local({ x = 0; while (true) x = 1 - x; }); return V.{x};"],
)
def test_ctrl_c_stops_an_endless_loop(program, compiled, request):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))

    def interrupt_soon(step, done, total):
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        SMALL.run(program, compiled=compiled, engine=lt.Threads(progress=interrupt_soon))
    assert threading.active_count() <= before + 1


@pytest.mark.parametrize(
    "program",
    [
        "xs = [1]; while (true) xs += xs;",
        "V.local(xs = [1]); while (true) V.push(out, xs, xs).local(xs += 1);",
    ],
)
def test_lists_that_outgrow_the_budget(program):
    with pytest.raises(lt.TooLargeError, match="budget of 2 MB"):
        SMALL.run(program, engine=lt.Threads(memory="2MB"))


def test_garbage_is_collected(monkeypatch):
    """A list walks a path of 3,000 vertices, and would leave 36 MB behind."""
    path, collections = lt.Graph.from_edges(range(2999), range(1, 3000), directed=True), []
    collect = Memory.collect_garbage
    monkeypatch.setattr(
        Memory, "collect_garbage", lambda *given: collections.append(collect(*given))
    )
    program = """
        V.local(own = [id, id]); A = set(0).local(walk = [0]); kept = [1, 2];
        while (A.sum(size(out)) > 0) {
          B = A.push(out, walk, walk).local(walk += index(id)); A.local(walk = null); A = B;
        }
        return A.{n = sum(walk), own, kept};
    """
    found = path.run(program, engine=lt.Threads(memory="4MB"), compiled=True)
    assert rows(found) == [(sum(range(3000)), [2999, 2999], [1, 2])]
    assert len(collections) > 5


def test_a_result_outlasts_the_heap_that_the_next_run_takes_over():
    first = SMALL.run("return V.local(xs = [id, out]).{id, xs}")
    SMALL.run("return V.local(xs = [7, 8, 9]).{xs}")
    assert rows(first) == [(1, [1, 2, 3]), (2, [2, 1, 3]), (3, [3, 1, 2])]


def test_several_threads_may_share_a_graph():
    graph = uneven_graph(300, 900)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: lt.algorithms.core_number(graph), range(8)))
    assert found == [lt.algorithms.core_number(uneven_graph(300, 900))] * 8
