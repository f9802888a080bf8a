import signal
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.cli.running import command, in_process

TRANSFERS = Path(__file__).parents[2] / "examples" / "transfers.csv"
BACK = "MATCH (a)-[e]->(b)-[f]->(a) WHERE e.time < f.time RETURN a.id AS a, b.id AS b"
RING = "'MATCH (a)-->(b)-->(c)-->(a) WHERE a.id = $first RETURN b.id AS b'"


@contextmanager
def watching(*options):
    line = command("graph", "watch", BACK, "-", "--time", "time", "--window", "10", "-q", *options)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(line, bufsize=0, **pipes) as process:
        deadline = threading.Timer(120, process.kill)  # A row that is held back must not hang.
        deadline.start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()


def test_rows_come_while_the_pipe_is_open_and_ctrl_c_ends_it():
    with watching() as process:
        assert process.stdout.readline() == b"a,b\n"
        process.stdin.write(b"from,to,time\nx,y,1\ny,x,2\nz,")
        assert process.stdout.readline() == b"x,y\n"
        process.stdin.write(b"w,3\nw,z,4\n")
        assert process.stdout.readline() == b"z,w\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert process.stderr.read() == b""


def test_a_closed_output_ends_a_pipe_of_json():
    edges = b'{"from": 1, "to": 2, "time": %d}\n{"from": 2, "to": 1, "time": %d}\n'
    with watching() as process:
        process.stdin.write(edges % (1, 2))
        assert [process.stdout.readline() for _ in range(2)] == [b"a,b\n", b"1,2\n"]
        process.stdout.close()
        process.stdin.write(edges % (3, 4))
        assert process.wait(30) == 0
        assert process.stderr.read() == b""


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_an_output_keeps_the_rows_before_a_late_edge(name, tmp_path, write):
    late, output = write(TRANSFERS.read_text() + "a,b,2026-03-02 12:40,1\n"), tmp_path / name
    line = f"graph watch {RING} {late} --time time --window 1h --param first=ana -o {output}"
    done = in_process(line)
    assert done.status == 2
    assert "line 18" in done.notes[-1]
    assert "--lateness 60s" in done.notes[-1]
    if name == "out.parquet":
        assert pq.read_table(output).to_pylist() == [{"b": "ben"}]
    else:
        assert output.read_text() == ("b\nben\n" if name == "out.csv" else '{"b":"ben"}\n')
    assert in_process(f"{line} --lateness 60s").status == 0


def test_the_input_is_never_the_output(write):
    edges = write(TRANSFERS.read_text())
    assert (
        in_process(f'graph watch "{BACK}" {edges} --time time --window 1h -o {edges}').status == 2
    )
    assert edges.read_text() == TRANSFERS.read_text()
