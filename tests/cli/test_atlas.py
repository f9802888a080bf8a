import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest

import longtail as lt
from tests.cli.running import EXAMPLE, on_terminal, run

LOG = "user,time,query\na,2026-01-01 10:00,tea\n"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    return folder / "searches.atlas", run("build", EXAMPLE, cwd=folder)


@pytest.fixture
def earlier(built, tmp_path):
    """An atlas to build over, in a folder of its own."""
    (tmp_path / "out").mkdir()
    return shutil.copy(built[0], tmp_path / "out" / "earlier.atlas")


def assert_untouched(earlier, built):
    assert earlier.read_bytes() == built[0].read_bytes()
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_search_log_needs_no_options(built):
    path, done = built
    assert done.stdout == ""
    assert "item: query; basket: user; user: user; time: time; gap: 30m; fold: text" in done.stderr
    assert f"Read     {len(EXAMPLE.read_text().splitlines()) - 1:,} rows" in done.stderr
    header, first, *others = run("related", path, "Bee  Smoker", "-n", 3).stdout.splitlines()
    assert (header, first.split(",")[0], len(others)) == (
        "item,score,count,inferred",
        "bee suit",
        2,
    )
    assert '"[""sleeping bag"",""tent""]",' in run("patterns", path, "tent").stdout


def test_a_typo_is_offered_its_cure_and_can_be_merged_or_vetoed(built, tmp_path):
    assert (
        "Did you mean 'sleeping bag'?" in run("related", built[0], "sleepnig bag", status=1).stderr
    )
    header, first, *_ = run("spellings", built[0]).stdout.splitlines()
    typo, _, meant, kind, merged = first.split(",")
    assert (kind, merged) == ("typo", "false")
    assert f"Did you mean {meant!r}?" in run("related", built[0], typo).stderr
    (tmp_path / "veto.csv").write_text(f"{header}\n{first}\n")
    run("build", EXAMPLE, "--merge-typos", "--veto", "veto.csv", cwd=tmp_path)
    merges = lt.Atlas(tmp_path / "searches.atlas").spellings().to_pydict()
    assert set(merges["merged"]) == {True}
    assert typo not in merges["spelling"]


def test_topics_and_the_items_of_one(built):
    assert run("topics", built[0], "-n", 2).stdout.startswith("topic,name,items\n1,")
    done = run("topics", built[0], "--item", "Tarp")
    assert done.stdout.startswith("item,count\ntent,")
    number = done.stderr.removeprefix("Topic ").partition(":")[0]
    assert run("topics", built[0], "--topic", number).stdout == done.stdout
    assert "tent, sleeping bag" in on_terminal("topics", built[0])


def test_export_and_evaluate_write_csv_to_a_pipe(built):
    header, *lines = run("export", built[0]).stdout.splitlines()
    assert header == "item,rank,related,score,count,inferred"
    assert len(lines) == lt.Atlas(built[0]).info["related"]
    done = run("evaluate", EXAMPLE, "--by", "time")
    assert done.stdout.startswith(
        "given,ranking,recall,mrr,coverage,bestsellers,baskets,answered,next_recall,next_mrr\nall,atlas,"
    )


def test_export_shows_progress_only_on_a_terminal(built, tmp_path):
    arguments = ["export", built[0], "-o", tmp_path / "all.csv"]
    assert "Writing" in on_terminal(*arguments)
    assert on_terminal(*arguments, "-q") == run(*arguments).stderr == ""


def test_an_atlas_is_not_read_as_a_log(built):
    assert "reads no atlas" in run("evaluate", built[0], status=2).stderr


def test_an_unknown_item_is_status_1(built):
    done = run("related", built[0], "unicorn", status=1)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert "'unicorn' is not in the atlas" in done.stderr


@pytest.mark.parametrize("question", ["related", "patterns", "suggest"])
def test_questions_load_no_compiler(built, question):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    imports = run(question, built[0], "TENT", env=environment).stderr
    assert "typer" in imports
    assert "numba" not in imports


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", [], "is empty"),
        ("user,time,query\n", [], "it is empty"),
        (LOG, ["--item", "term"], "no column 'term'"),
        (LOG + "b,tea\n", [], "line 3"),
        (LOG + "\nb,noon,tea\n", [], "line 4: cannot read 'noon' as a time"),
        (LOG, ["--where", "user = 'z'"], "no row meets --where"),
        (LOG, ["--gap", "long"], "--gap"),
    ],
)
def test_a_mistake_leaves_the_earlier_atlas(built, earlier, write, text, options, message):
    done = run("build", write(text), "-o", earlier, "--quiet", *options, status=2)
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert_untouched(earlier, built)


def test_skipped_rows_are_reported(write, tmp_path):
    log = write(LOG + "b,tea\nb,noon,tea\nc,2026-01-01,\nd,2026-01-01,x\n")
    done = run(
        "build", log, "-o", tmp_path / "a", "--skip-bad-rows", "--where", "user <> 'd'", "--force"
    )
    assert "Read     5 rows" in done.stderr
    assert "1 row left out by --where; 2 broken rows; 1 row with no item" in done.stderr


@pytest.mark.parametrize("limit", [1000, 20_000, 400_000])
def test_a_full_disk_leaves_the_earlier_atlas(built, earlier, limit):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    done = run("build", EXAMPLE, "-o", earlier, "-q", status=2, preexec_fn=limit_files)
    assert f"Cannot write {earlier}: File too large" in done.stderr
    assert_untouched(earlier, built)


STALLED_BUILD = """
import sys, time, longtail.__main__, longtail.atlas.building.writer as writer
writer.AtlasWriter.describe = lambda *_: print(flush=True) or time.sleep(60)
longtail.__main__.main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_build_killed_while_writing_leaves_the_earlier_atlas(built, earlier, number):
    arguments = [sys.executable, "-c", STALLED_BUILD, "build", EXAMPLE, "-o", earlier, "-q"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert earlier.read_bytes() == built[0].read_bytes()
    if number == signal.SIGKILL:
        lt.build(EXAMPLE, earlier).close()
    assert list(earlier.parent.iterdir()) == [earlier]


def test_standard_input(tmp_path):
    run("build", "-", "-o", tmp_path / "a", input=EXAMPLE.read_text())
    assert lt.Atlas(tmp_path / "a").related("tent")["item"][0].as_py() == "sleeping bag"


def test_a_terminal_gets_progress_and_a_table_with_no_control_codes_of_the_log(write, tmp_path):
    log = write("tea,\x1b]0;title\x07[bold]x\n" * 2)
    shown = on_terminal("build", log, "--lines", "--split", ",", "--no-infer", "-o", tmp_path / "a")
    shown += on_terminal("related", tmp_path / "a", "tea")
    assert "Reading" in shown
    assert "%" in shown
    assert r"\x1b]0;title\x07[bold]x  1.0000" in shown
    assert "\x07" not in shown
