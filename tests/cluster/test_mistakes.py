"""What can go wrong gets a message that names it, and leaves nothing behind."""

import http.server
import shutil
import socket
import threading
import time
from pathlib import Path

import pytest

import longtail as lt
from longtail.engine.base import ClusterError
from tests.cli.running import EXAMPLE, run

pytestmark = pytest.mark.cluster

#: A path that leads somewhere else in every process, as a disk that is not shared would.
OWN_FOLDER = Path("/proc/self/cwd")


def test_an_address_where_no_ray_listens():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "Connection refused" in run("top", EXAMPLE, "--cluster", address, status=2).stderr
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request).start()
        address = f"127.0.0.1:{server.server_port}"
        assert "something else" in run("top", EXAMPLE, "--cluster", address, status=2).stderr
    assert "HOST:PORT" in run("top", EXAMPLE, "--cluster", "head", status=2).stderr


def test_two_clusters_at_once(nodes):
    with pytest.raises(ClusterError, match="only one at a time"):
        lt.top(EXAMPLE, engine=lt.Ray("local"))


def test_paths_that_workers_cannot_see(nodes, engine, tmp_path, monkeypatch):
    shutil.copy(EXAMPLE, tmp_path / "log.csv")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(lt.InputError, match=r"log\.csv: No such file.*Every node must see it"):
        lt.top(OWN_FOLDER / "log.csv", engine=engine)
    with pytest.raises(ClusterError, match=r"cannot use the scratch folder.*--scratch"):
        lt.top("log.csv", engine=lt.Ray(nodes.address, scratch=OWN_FOLDER))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log.csv", "scratch"]


def test_an_output_that_workers_cannot_see_is_refused_before_any_work(
    nodes, scratch, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Path, "resolve", Path.absolute)
    steps = []
    engine = lt.Ray(nodes.address, scratch=scratch, progress=lambda step, *_: steps.append(step))
    with pytest.raises(lt.OutputError, match=r"out\.csv.*Every node must see it"):
        lt.itemsets([[1, 2]], min_count=1, output=OWN_FOLDER / "out.csv", engine=engine)
    assert "Reading" not in steps


def test_another_version_on_a_node(nodes, engine, tmp_path, monkeypatch):
    copy = shutil.copytree(Path(lt.__file__).parent, tmp_path / "other" / "longtail")
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    with (copy / "errors.py").open("a") as file:
        file.write("# A later release.\n")
    for message in ("has another version", "cannot run Longtail.*No module named"):
        node = nodes.add()
        try:
            with pytest.raises(ClusterError, match=f"{message}.*Install the driver's version"):
                lt.top(EXAMPLE, engine=engine)
        finally:
            nodes.remove(node)
        shutil.rmtree(copy / "engine" / "remote", ignore_errors=True)


def test_a_broken_row_is_reported_as_on_threads(engine, orders, write):
    path = write(orders.read_text() + "o1,c1\n")
    with pytest.raises(lt.InputError, match=r"log\.csv, line 40002: the header has 4 cells"):
        lt.top(path, column="item", engine=engine)


def test_a_task_that_fails_runs_once_and_stops_the_others(engine, tmp_path):
    def task(fails):
        while not fails:
            (tmp_path / "alive").touch()
        while not (tmp_path / "alive").exists():
            pass
        (tmp_path / "failed").touch(exist_ok=False)
        raise ZeroDivisionError("its own message")

    with pytest.raises(ZeroDivisionError, match="its own message"), engine.start() as started:
        started.map("Failing", task, [False, True])
    (tmp_path / "alive").unlink()
    lt.top(EXAMPLE, engine=engine)
    assert not (tmp_path / "alive").exists()


def test_a_task_that_is_about_to_end_is_not_cancelled(engine, tmp_path, monkeypatch):
    """Ray can abort the driver if a task ends just as it is cancelled."""

    def task(fails):
        (tmp_path / f"started {fails}").touch()
        while not (tmp_path / f"started {not fails}").exists():
            pass
        if fails:
            raise ZeroDivisionError
        time.sleep(0.2)
        (tmp_path / "ended").touch()

    monkeypatch.setattr("longtail.engine.remote.run._SECONDS_TO_FINISH", 60)
    with pytest.raises(ZeroDivisionError), engine.start() as started:
        started.map("Failing", task, [False, True])
    assert (tmp_path / "ended").exists()


def test_a_partition_that_fails(engine):
    with pytest.raises(ZeroDivisionError), engine.start() as started:
        started.supersteps("Failing", [lambda: 1 / 0])


def test_blocks_are_deleted_when_they_are_dropped(engine):
    with engine.start() as started:
        kept, dropped = started.map("Putting", started.store.put, ["kept", "dropped"])
        del dropped
        for _ in range(1000):
            if len(list(started.store.folder.glob("[!.]*"))) == 1:
                break
            threading.Event().wait(0.01)
        assert (len(list(started.store.folder.glob("[!.]*"))), kept.get()) == (1, "kept")
