"""A live graph loses no write that has returned, and keeps no half of one."""

import contextlib
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

import longtail as lt
from longtail.graph.live import folder as folders
from longtail.graph.live import journal
from tests.graph.live.killing import checked_turns, take_turn
from tests.graph.making import rows

KILLS = int(os.environ.get("LONGTAIL_TEST_KILLS", 12))
SAVED = Path(__file__).parents[1] / "queries" / "saved"


def test_a_writer_that_is_killed(tmp_path):
    command = [sys.executable, Path(__file__).with_name("killing.py"), tmp_path / "g", str(KILLS)]
    in_checkpoints = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=900).stdout
    assert int(in_checkpoints) >= KILLS // 50


@contextlib.contextmanager
def files_of_at_most(size):
    """As on a full disk, a write past that size fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_fails_the_write_and_loses_nothing(tmp_path):
    many = {"source": range(10**6, 10**6 + 600_000), "target": range(600_000)}
    with lt.Graph.open(tmp_path / "g", directed=True) as graph:
        take_turn(graph, 1)
        with files_of_at_most(100_000):
            with pytest.raises(lt.OutputError, match="The graph is unchanged"):
                graph.add_edges(many)  # It is so large that it goes into a checkpoint.
            turns = iter(range(2, 100))
            with pytest.raises(lt.OutputError, match="The graph is unchanged"):
                [take_turn(graph, each) for each in turns]
        turn = next(turns) - 1
        assert checked_turns(graph) == checked_turns(lt.Graph.read(tmp_path / "g")) == turn - 1 > 2
        take_turn(graph, turn)
    assert checked_turns(lt.Graph.read(tmp_path / "g")) == turn
    assert len(list(tmp_path.glob("g/checkpoint-*"))) == 1


def test_a_checkpoint_that_fails_does_not_fail_the_commit(tmp_path, monkeypatch, caplog):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(folders, "_LEAST_LONG", 1000)
    with lt.Graph.open(tmp_path / "g", directed=True) as graph:
        monkeypatch.setattr(folders.saved_graph, "write_tables", fail)
        for turn in range(1, 9):
            take_turn(graph, turn)
    assert "A checkpoint is put off" in caplog.text
    assert checked_turns(lt.Graph.read(tmp_path / "g")) == 8


@pytest.mark.parametrize("method", ["append", "restart"])
@pytest.mark.parametrize("is_committed", [False, True])
def test_ctrl_c_in_a_commit_leaves_memory_and_disk_alike(
    tmp_path, monkeypatch, method, is_committed
):
    def interrupted(self, *arguments):
        if is_committed:
            whole(self, *arguments)
        raise KeyboardInterrupt

    whole = getattr(journal.Journal, method)
    monkeypatch.setattr(folders, "_MOST_BYTES", 0 if method == "restart" else 10**6)
    with lt.Graph.open(tmp_path / "g", directed=True) as graph:
        take_turn(graph, 1)
        with monkeypatch.context() as patch:
            patch.setattr(journal.Journal, method, interrupted)
            with pytest.raises(KeyboardInterrupt):
                take_turn(graph, 2)
        assert checked_turns(graph) == 1 + is_committed
        take_turn(graph, 2 + is_committed)
    assert checked_turns(lt.Graph.read(tmp_path / "g")) == 2 + is_committed


def test_commits_and_checkpoints_are_synced(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    with lt.Graph.open(tmp_path / "g") as graph:
        connection = graph._store.folder._journal._connection
        assert connection.execute("PRAGMA synchronous").fetchone() == (2,)  # FULL
        paths = [
            tmp_path,
            tmp_path / "g",
            *tmp_path.glob("g/check*"),
            *tmp_path.glob("g/*/*.parquet"),
        ]
        assert {each.stat().st_ino for each in paths} == set(synced)


def test_the_stored_live_graph_opens(tmp_path):
    """It has a checkpoint with gaps in the edges' ids, and each kind of record in its journal."""
    assert {each.name for each in SAVED.glob("live-*")} == {
        f"live-{each + 1}" for each in range(journal.VERSION)
    }
    shutil.copytree(SAVED / "live-1", tmp_path / "g")
    with lt.Graph.open(tmp_path / "g") as graph:
        graph.cypher("MATCH (e {id: 'e'}) CREATE (e)-[:NEW]->(e)")
        found = graph.cypher(
            "MATCH (a)-[e]->(b) RETURN id(e), a.id, type(e), b.id, e.amount ORDER BY id(e)"
        )
        assert rows(found) == [
            (1, "b", "PAID", "c", 2),
            (3, "c", "PAID", "e", 4),
            (4, "e", "SENT", "c", None),
            (5, "e", "NEW", "e", None),
        ]
        found = graph.cypher(
            "MATCH (n) RETURN n.id, labels(n), toString(n.born), n.tags ORDER BY n.id"
        )
        assert rows(found) == [
            ("b", [], None, None),
            ("c", ["Person", "Admin"], "1990-05-01", ["x", "y"]),
            ("e", [], None, None),
            (None, ["Nameless"], None, None),
        ]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 99", "later release"),
        ("UPDATE commits SET changes = '[{'", "journal .* is damaged"),
        ("UPDATE checkpoint SET name = 'checkpoint-0'", "Cannot read .*vertices.parquet"),
        (None, "Cannot read the live graph"),
    ],
)
def test_damage_is_named_and_nothing_is_removed(tmp_path, damage, message):
    shutil.copytree(SAVED / "live-1", tmp_path / "g")
    if damage:
        with contextlib.closing(sqlite3.connect(tmp_path / "g/journal.sqlite")) as connection:
            connection.executescript(damage)
    else:
        (tmp_path / "g/journal.sqlite").write_bytes(b"?" * 5000)
    for opening in (lt.Graph.read, lt.Graph.open, lt.Graph.open):
        with pytest.raises(lt.InputError, match=message):
            opening(tmp_path / "g")
    assert len(list(tmp_path.glob("g/*/*.parquet"))) == 2


def test_a_folder_that_has_lost_its_journal_is_not_taken_for_new(tmp_path):
    shutil.copytree(SAVED / "live-1", tmp_path / "g")
    (tmp_path / "g/journal.sqlite").unlink()
    with pytest.raises(lt.InputError, match=r"has lost its journal\.sqlite"):
        lt.Graph.open(tmp_path / "g")
    assert lt.Graph.read(*tmp_path.glob("g/checkpoint-*")).edge_count == 2
