"""Standard input and output that are files, and Ctrl-C."""

import os
import platform
import subprocess
import sys

import pytest

from tests.cli.running import command, run

LOG = "order,item\n1,tent\n1,=1+1\n2,tent\n2,=1+1\n3,+44 20 7946 0000\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ("top", "-", "-o", "log.csv"),
        ("top", "-", "-o", "link.csv"),
        ("top", "/dev/stdin", "-o", "log.csv"),
        ("dedupe", "-", "--on", "item", "--max-distance", 1, "-o", "log.csv"),
        ("build", "-", "-o", "log.csv"),
    ],
    ids=str,
)
def test_a_redirected_input_is_not_replaced(write, tmp_path, arguments):
    os.link(path := write(LOG), tmp_path / "link.csv")
    with path.open() as log:
        assert "is the input" in run(*arguments, stdin=log, cwd=tmp_path, status=2).stderr
    assert path.read_text() == (tmp_path / "link.csv").read_text() == LOG


def redirected(output, mode, *arguments, **options):
    with output.open(mode) as file:
        streams = {"stdout": file, "stderr": subprocess.PIPE}
        return subprocess.run(command(*arguments), text=True, **streams, **options)


@pytest.mark.parametrize("source", ["log.csv", "*.csv", "-"])
def test_a_result_is_not_added_to_its_input(write, tmp_path, source):
    with (path := write(LOG)).open() as log:
        done = redirected(path, "a", "top", source, stdin=log, cwd=tmp_path)
    assert (done.returncode, path.read_text()) == (2, LOG)
    assert "Standard output is the input" in done.stderr


def test_a_formula_is_harmless_in_a_file_and_exact_in_a_pipe(write, tmp_path):
    write(LOG)
    arguments, out = ("top", "*.csv", "--column", "item", "-q"), tmp_path / "out.csv"
    exact = "term,count\n=1+1,2\ntent,2\n+44 20 7946 0000,1\n"
    assert run(*arguments, cwd=tmp_path).stdout == exact
    done = redirected(out, "w", *arguments, cwd=tmp_path)
    assert out.read_text() == exact.replace("=", "'=")
    assert "1 cell(s) got a leading apostrophe" in done.stderr


#: Runs a command that gets Ctrl-C in one of the places where Python would print it or lose it.
INTERRUPTED = """
import os, signal, sys, threading, time, longtail.__main__
def interrupt():
    signal.raise_signal(signal.SIGINT)
def importing():
    class Finder:
        def find_spec(name, *_):
            return interrupt() if name == "typer" else None
    sys.meta_path.insert(0, Finder)
def querying():
    def query(_):
        import duckdb
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        duckdb.execute("SELECT sum(hash(range)) FROM range(1e9::BIGINT)")
    os.fsync = query
def finalising():
    class Garbage:
        def __del__(self):
            interrupt()
    os.fsync = lambda _: (Garbage() and None, [time.sleep(0.01) for _ in range(3000)])
def swallowing():
    def careless(_):
        try:
            interrupt()
        except BaseException:
            pass
        [time.sleep(0.01) for _ in range(3000)]
    os.fsync = careless
signal.signal(signal.SIGINT, signal.default_int_handler)
globals()[sys.argv.pop(1)]()
longtail.__main__.main()
"""


@pytest.mark.parametrize("moment", ["importing", "querying", "finalising", "swallowing"])
def test_ctrl_c_at_an_awkward_moment(write, tmp_path, moment):
    arguments = [moment, "top", write(LOG), "--lines", "-q", "-o", tmp_path / "out.csv"]
    given = [sys.executable, "-c", INTERRUPTED, *arguments]
    done = subprocess.run(given, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr.strip(), os.listdir(tmp_path)) == (130, b"", ["log.csv"])


def test_a_command_clears_up_and_flushes_before_it_ends(write, tmp_path):
    code = """
import longtail.__main__, longtail.cli.output as output, sys, tempfile
def show(*_):
    output.kept = tempfile.TemporaryDirectory(dir=".")
    print("with no line end", end="")
output.show = show
longtail.__main__.main()
"""
    given = [sys.executable, "-c", code, "top", write(LOG), "--lines"]
    done = subprocess.run(given, capture_output=True, cwd=tmp_path, timeout=60)
    assert (done.returncode, done.stdout) == (0, b"with no line end")
    assert os.listdir(tmp_path) == ["log.csv"]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
@pytest.mark.parametrize(("arguments", "is_kept"), [("top", True), ("top --memory=1GB", False)])
def test_a_command_keeps_freed_memory_unless_it_has_a_budget(arguments, is_kept):
    code = """
import os, psutil, sys
from longtail.cli.allocator import reuse_freed_memory
os.sched_setaffinity(0, list(os.sched_getaffinity(0))[:2])
reuse_freed_memory(sys.argv[1:])
len(os.urandom(1) * 100_000_000)
print(psutil.Process().memory_info().rss > 100_000_000)
"""
    shown = subprocess.check_output([sys.executable, "-c", code, *arguments.split()], text=True)
    assert shown == f"{is_kept}\n"
