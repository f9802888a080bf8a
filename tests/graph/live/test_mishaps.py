"""Careless use of a live graph loses no data, and leaves no thread waiting for ever."""

import asyncio
import contextlib
import gc
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import longtail as lt
from longtail.graph.live import folder as folders
from longtail.graph.query import runner
from longtail.graph.query.access.blocks import Block
from tests.graph.making import rows


@pytest.fixture
def live(tmp_path):
    with lt.Graph.open(tmp_path / "g", directed=True) as graph:
        graph.add_edges([(1, 2)])
        yield graph


def test_a_checkpoint_leaves_a_users_files_in_the_folder(live, tmp_path):
    folder = tmp_path / "g"
    live.save(folder / "checkpoint-monday")
    for _ in range(2):
        lt.Graph.read(folder).cypher("RETURN 1", output=folder / "edges.parquet")
        live.save(folder)
    assert (folder / "edges.parquet").exists()
    assert lt.Graph.read(folder / "checkpoint-monday").edge_count == 1


def test_only_its_live_graph_changes_a_checkpoint(live, tmp_path):
    (checkpoint,) = tmp_path.glob("g/checkpoint-*")
    for change in (live.save, lt.Graph.open):
        with pytest.raises(lt.OutputError, match="part of the live graph"):
            change(checkpoint)
    assert lt.Graph.read(tmp_path / "g").edge_count == 1


def test_a_saved_graph_that_is_refused_stays_as_it_was(tmp_path):
    lt.Graph().save(tmp_path / "g")
    before = sorted(tmp_path.glob("g/*"))
    with pytest.raises(lt.OptionError, match="is undirected"):
        lt.Graph.open(tmp_path / "g", directed=True)
    assert sorted(tmp_path.glob("g/*")) == before


def test_what_parquet_cannot_hold_does_not_replace_a_checkpoint(live, tmp_path):
    deep = 1
    for _ in range(140):
        deep = [deep]
    live.gremlin("g.V(1).property('x', x)", {"x": deep})
    with pytest.raises(lt.OutputError, match="property cannot be saved"):
        live.save(tmp_path / "g")
    assert lt.Graph.read(tmp_path / "g").edge_count == 1
    spans = pa.array([(1, 2, 3)], pa.month_day_nano_interval())
    with pytest.raises(lt.OutputError, match="property cannot be saved"):
        lt.Graph.from_tables(pa.table({"from": [1], "to": [2], "x": spans})).save(tmp_path / "new")


@pytest.mark.parametrize("value", [{"~Date": [1, 2, 3]}, {"a": [{"~bytes": "AAE="}]}])
def test_a_map_is_not_taken_for_a_tagged_value(live, tmp_path, value):
    with pytest.raises(lt.ProgramError, match="whose only key is '~"):
        live.gremlin("g.V(1).property('x', x)", {"x": value})
    live.gremlin("g.V(1).property('x', x)", {"x": {"~other": [1]}})
    assert rows(lt.Graph.read(tmp_path / "g").gremlin("g.V().values('x').count()")) == [(1,)]


def test_a_commit_stands_if_its_checkpoint_runs_out_of_memory(tmp_path, monkeypatch, caplog):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(folders, "_LEAST_LONG", 300)
    with lt.Graph.open(tmp_path / "g") as graph:
        monkeypatch.setattr(folders, "_write_checkpoint", fail)
        for _ in range(4):
            graph.cypher("CREATE ()")
    assert "put off. MemoryError" in caplog.text
    assert lt.Graph.read(tmp_path / "g").vertex_count == 4


def test_a_thread_does_not_wait_for_its_own_transaction(live, tmp_path):
    with live.transaction(), live.transaction(read_only=True):
        for action in (live.close, lambda: live.save(tmp_path / "g")):
            with pytest.raises(lt.OptionError, match="inside a transaction"):
                action()


def test_a_transaction_saves_a_copy_while_a_checkpoint_waits_for_it(live, tmp_path):
    checkpoint = threading.Thread(target=live.save, args=[tmp_path / "g"], daemon=True)
    with live.transaction():
        checkpoint.start()
        time.sleep(0.05)
        live.save(tmp_path / "copy")
    checkpoint.join()
    assert lt.Graph.read(tmp_path / "copy").edge_count == 1


def test_blocks_may_end_out_of_turn_or_in_another_thread(live):
    def reading():
        with live.transaction(read_only=True):
            yield live.edge_count

    first, second = reading(), reading()
    assert (next(first), next(second), list(first)) == (1, 1, [])
    with ThreadPoolExecutor(1) as pool:
        pool.submit(list, second).result()
    live.add_edges([(2, 3)])
    assert live.edge_count == 2


def test_a_task_does_not_join_anothers_transaction(live):
    async def undone():
        with live.transaction():
            live.cypher("CREATE ()")
            await asyncio.sleep(0)
            raise LookupError

    async def writing():
        live.cypher("CREATE ()")

    async def both():
        return await asyncio.gather(undone(), writing(), return_exceptions=True)

    assert [*map(type, asyncio.run(both()))] == [LookupError, lt.OptionError]


def test_a_forked_follower_does_not_give_stale_answers(live, tmp_path, monkeypatch):
    with lt.Graph.open(tmp_path / "g", read_only=True) as follower, monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: -1)
        with pytest.raises(lt.InputError, match="forked"):
            follower.cypher("RETURN 1")


@pytest.mark.parametrize(
    ("language", "query", "item"),
    [
        ("cypher", "RETURN size([%s])", "{a: %d}"),
        ("cypher", "RETURN $absent + size([%s])", "{a: %d}"),
        ("gremlin", "g.inject(%s).count()", "[%d, 1, 2]"),
        ("gremlin", "g.inject(%s).unknown()", "[%d, 1, 2]"),
    ],
)
def test_the_plans_of_long_queries_do_not_pile_up(live, monkeypatch, language, query, item):
    def objects_after(numbers):
        for number in numbers:
            with contextlib.suppress(*[lt.LongtailError] * ("absent" in query or "unkn" in query)):
                getattr(live, language)(query % ", ".join([item % (1000 + number)] * 60))
        gc.collect()
        return sys.getallocatedblocks()

    monkeypatch.setattr(runner, "_MOST_CHARACTERS", 100)
    before = objects_after(range(2))
    assert objects_after(range(2, 22)) - before < 3000


def test_labels_that_nothing_has_share_their_keys():
    block = Block(pa.array([["A", "B"], ["B"]], pa.large_list(pa.large_string())))
    assert block.label_range(("X",))[0] is block.label_range(("Y",))[0]
    found = [block.label_range(names) for names in (("X",), ("X", "A"), ("B", "A"))]
    assert [keys.holders(*bounds).tolist() for keys, bounds in found] == [[], [0], [0, 1]]
