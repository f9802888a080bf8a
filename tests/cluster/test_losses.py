"""A lost worker or node changes no result, and costs only the work that it was doing."""

import os
import signal
from contextlib import suppress

import pyarrow.parquet as pq
import pytest

import longtail as lt
from longtail.engine.base import ClusterError
from tests.cluster.sabotage import Sabotaged, Saboteur, mix

pytestmark = pytest.mark.cluster

OPTIONS = {"basket": "order", "item": "item", "min_count": 2}


@pytest.mark.parametrize("step", ["Reading", "Mining", "Listing"])
def test_map_and_reduce(engine, orders, tmp_path, saboteur, step):
    unharmed = Saboteur(tmp_path)
    expected = lt.itemsets(orders, engine=Sabotaged(engine, unharmed), **OPTIONS)
    saboteur.step, saboteur.turn = step, unharmed.done[step] // 2 + 1
    parts = tmp_path / "parts"
    lt.itemsets(orders, engine=Sabotaged(engine, saboteur), output=parts / "{}.parquet", **OPTIONS)
    assert saboteur.has_struck
    assert pq.read_table(parts).to_pylist() == expected.to_pylist()
    repeated = saboteur.done - unharmed.done
    assert set(repeated) == {"Connecting", step}
    assert repeated[step] <= saboteur.turn


@pytest.mark.parametrize("saboteur", ["worker"], indirect=True)
@pytest.mark.parametrize(("call", "step"), [(lt.fuzzy_join, "Reading"), (lt.dedupe, "Joining")])
def test_joins(engine, orders, tmp_path, saboteur, call, step):
    saboteur.step, saboteur.turn = step, 2
    sides, options = [orders], {"on": "order", "exact": "item", "max_distance": 1}
    if call is lt.fuzzy_join:
        sides, options = [orders, orders], options | {"keep": 2}
    parts = tmp_path / "parts"
    call(*sides, engine=Sabotaged(engine, saboteur), output=parts / "{}.parquet", **options)
    assert saboteur.has_struck
    assert pq.read_table(parts).equals(call(*sides, **options))


@pytest.mark.parametrize("saboteur", ["worker"], indirect=True)
def test_supersteps_go_back_to_a_checkpoint(nodes, scratch, saboteur, caplog):
    saboteur.step, saboteur.turn = "Advancing", 45
    engine = lt.Ray(nodes.address, scratch=scratch, checkpoint_seconds=0)
    assert mix(Sabotaged(engine, saboteur), 50_000) == mix(lt.Threads(), 50_000)
    assert 3 * 21 < saboteur.done["Advancing"] <= 3 * 22
    assert "last checkpoint" in caplog.text


@pytest.mark.parametrize("harm", ["removed", "changed"])
def test_a_checkpoint_that_is_not_sound_is_not_used(nodes, scratch, tmp_path, harm, caplog):
    def spoil():
        # Only checkpoints are this large. The middle of one is an array's data.
        for file in [each for each in scratch.glob("*/*") if each.stat().st_size > 100_000]:
            with suppress(FileNotFoundError), file.open("r+b") as stream:
                stream.seek(file.stat().st_size // 2)
                file.unlink() if harm == "removed" else stream.write(b"spoilt")

    saboteur = Saboteur(tmp_path, "Advancing", 10, mischief=spoil)
    engine = lt.Ray(nodes.address, scratch=scratch, checkpoint_seconds=0)
    assert mix(Sabotaged(engine, saboteur), 50_000, 5) == mix(lt.Threads(), 50_000, 5)
    assert "lost or damaged" in caplog.text


def test_supersteps_with_no_checkpoint_yet(engine, tmp_path):
    saboteur = Saboteur(tmp_path, "Advancing", 7)
    assert mix(Sabotaged(engine, saboteur), 5) == mix(lt.Threads(), 5)
    assert saboteur.has_struck


def test_a_task_that_always_kills_its_worker(engine):
    with pytest.raises(ClusterError, match="lost its worker every time"), engine.start() as run:
        run.map("Dying", lambda _: os.kill(os.getpid(), signal.SIGKILL), [0])
