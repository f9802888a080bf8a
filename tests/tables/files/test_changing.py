"""Logs that grow, are emptied or are rotated while they are read."""

import gzip
import io
import os
import random
import tempfile
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import longtail as lt
from longtail.tables.files import activity, ranges
from longtail.tables.options import ReadOptions
from longtail.tables.source import Source
from tests.cli.running import run
from tests.tables.reading import TIGHT, read


def content(name, terms):
    if name.endswith(".parquet"):
        table, file = pa.table({"term": terms}), io.BytesIO()
        pq.write_table(table, file, row_group_size=500, compression="none")
        return file.getvalue()
    text = "".join(f"{term}\n" for term in ["term", *terms]).encode()
    return gzip.compress(text, 0, mtime=0) if name.endswith(".gz") else text


def splits(source):
    return source.splits(source.columns[:1], workers=1, task_memory=TIGHT)


def terms(some_splits):
    batches = (batch for split in some_splits for batch in split.read())
    return [term for batch in batches for term in next(iter(batch.columns.values())).to_pylist()]


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


OLD = ["old"] * 9000
#: As long as OLD, and the same at both ends.
ALIKE = [*OLD[:4000], "new", *OLD[4001:]]


def emptied(path):
    os.truncate(path, 0)


def emptied_and_refilled(path):
    path.write_bytes(content(path.name, ["new"] * 20_000))


def rewritten(path):
    path.write_bytes(content(path.name, ALIKE))


def renamed(path):
    path.rename(path.with_name("rotated"))


def renamed_and_begun_again(path):
    renamed(path)
    path.write_bytes(content(path.name, ALIKE + OLD))


@pytest.mark.parametrize(
    "change", [emptied, emptied_and_refilled, rewritten, renamed, renamed_and_begun_again]
)
@pytest.mark.parametrize(
    ("name", "encoding"),
    [("a.csv", "utf-8"), ("a.csv", "cp1252"), ("a.csv.gz", "utf-8"), ("a.parquet", "utf-8")],
)
def test_a_rotation_between_tasks_is_an_error(write, name, encoding, change):
    os.utime(path := write(content(name, OLD), name), (1, 1))
    source = Source(path, ReadOptions(encoding=encoding), ["term"])
    planned = splits(source)
    assert terms(planned) == OLD
    change(path)
    with pytest.raises(lt.InputError, match=r"changed while|No such file"):
        terms(planned)


def test_bytes_that_were_read_outlive_the_file(write):
    (split,) = Source(path := write("a\n" * 9000), ReadOptions(lines=True), ()).splits(
        ["line"], 1, 1 << 30
    )
    ((lines, _),) = split.spans()
    emptied(path)
    assert lines.data.tobytes() == b"a\n" * 9000


def test_a_stream_that_is_emptied_midway_is_an_error(write):
    path = write("term\n" + "café\n" * 900_000)
    (split,) = splits(Source(path, ReadOptions(encoding="cp1252"), ["term"]))
    next(batches := split.read())
    emptied(path)
    with pytest.raises(lt.InputError, match="changed while"):
        list(batches)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_every_pass_over_a_growing_log_reads_the_same(write, encoding):
    source = Source(path := write(content("a.csv", OLD)), ReadOptions(encoding=encoding), ["term"])
    for _ in range(2):
        append(path, b"new\nha")
        assert terms(splits(source)) == OLD


#: A log's whole lines, and the last of them with no line end.
LOGS = {
    "a.txt": ("tent\n", "stove", {"lines": True}),
    "a.csv": ("term\ntent\n", "stove", {}),
    "a.jsonl": ('{"term": "tent"}\n', '{"term": "stove"}', {}),
    "b.csv": ("term\r\ntent\r\n", '"stove"', {"encoding": "utf-16"}),
    "c.csv": ("\ufeffterm\ntent\n", "stove", {"encoding": "utf-16-be"}),
}


@pytest.fixture(params=LOGS)
def log(request, write):
    whole, last, options = LOGS[request.param]
    return write((whole + last).encode(options.get("encoding", "utf-8")), request.param), options


def test_a_finished_file_keeps_a_last_row_with_no_line_end(log, caplog):
    path, options = log
    assert read(path, **options) == [("tent",), ("stove",)]
    with path.open("rb"), path.open("r+b"):  # As a spreadsheet holds it.
        assert read(path, **options) == [("tent",), ("stove",)]
    assert not caplog.text


def test_a_line_is_left_while_a_writer_has_the_file_open(log, caplog):
    path, options = log
    with path.open("ab"):
        assert read(path, **options) == [("tent",)]
    assert caplog.text.count("the last line is still being written, and is left for next") == 1


def test_a_line_is_left_if_the_file_has_grown(log, caplog):
    path, options = log
    source = Source(path, ReadOptions(**options), ["term"])
    append(path, b"ss")
    assert terms(splits(source)) == terms(splits(source)) == ["tent"]
    assert caplog.text.count("left for next time") == 1


def test_a_writer_is_found_by_either_means(write, monkeypatch):
    with (path := write("term\ntent\nsto")).open("ab"):
        for means, blind in [("_writing_modes", []), ("_has_writer", None)]:
            with monkeypatch.context() as patch:
                patch.setattr(activity, means, lambda *_, blind=blind: blind)
                assert read(path) == [("tent",)]


def test_an_open_temporary_file_is_finished():
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        file.write(b"term\ntent\nstove")
        file.flush()
        assert read(file.name) == [("tent",), ("stove",)]


def test_a_row_that_proves_to_be_half_gives_no_result(write):
    planned = splits(Source(path := write("term\ntent\nsto"), ReadOptions(), ["term"]))
    append(path, b"ve\n")
    with pytest.raises(lt.InputError, match="was still being written"):
        terms(planned)
    planned = splits(Source(path := write("term\ntent\nstove"), ReadOptions(), ["term"]))
    append(path, b"\nmap")
    assert terms(planned) == ["tent", "stove"]


TIMED = b"user,query,time\n1,tent,2026-03-01 10:00:00\n"


@pytest.mark.parametrize(
    ("name", "whole", "cut"),
    [
        ("a.csv", TIMED, b"2,sto"),
        ("a.csv", TIMED, b"2,stove,2026"),
        ("a.csv", TIMED, b"2,stove,2026-0"),
        ("a.csv", TIMED, b"2,stove,2026-03-01 1"),
        ("a.csv", TIMED, b'2,stove,"2026-03-01'),
        ("a.csv", TIMED, b'2,"camp\nsto'),
        ("a.csv", TIMED + b'3,"a\nb",2026-03-01\n' * 9000, b'2,"camp\nstove"'),
        ("a.tsv", b"a\tb\n1\t2\n", b"3"),
        ("a.jsonl", b'{"a": 1}\n', b'{"a": {"b": 1}'),
        ("a.jsonl", b'{"a": 1}\n', b'{"a": "}'),
        ("a.jsonl", b'{"a": 1}\n', b'{"a": tr'),
        ("a.jsonl", b'{"a": 1}\n', b'{"a": "' + b"x" * 200_000),
    ],
    ids=lambda value: repr(value[-12:]),
)
def test_a_row_that_is_cut_short_is_left(write, caplog, name, whole, cut):
    expected = read(write(whole, name))
    assert not caplog.text
    assert read(write(whole + cut, name)) == expected
    assert "the last line is cut short" in caplog.text


@pytest.mark.parametrize(
    ("above", "last"),
    [
        ("2026-03-01 10:00:00", "2026-03-02"),
        ("2026-03-01 10:00:00", "2026-03-02 10:00"),
        ("2026-03-01 10:00:00", ""),
        ("2026-03-01 10:00:00", "never"),
        ("10.0.0.12", "10.0.0.1"),
        ("555-123-4567", "555-123"),
        ("a", "two\nlines"),
        ("a", 'tv 32"'),
        ("a", "x" * 200_000),
    ],
    ids=lambda value: value[:20],
)
def test_a_last_row_that_only_differs_is_kept(write, above, last):
    cell = f'"{last}"' if "\n" in last else last
    assert read(write(f"a,b\n1,{above}\n2,{cell}")) == [("1", above), ("2", last)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "a,b\n1,2\n3,4,5"),
        ("a.csv", 'a,b\n1,2\n3,"red\n4,5\n6,7'),
        ("a.jsonl", '{"a": 1}\n{"a": 2}\n{"a" 3}'),
    ],
)
def test_a_row_that_is_broken_otherwise_stops_the_run(write, name, text):
    with pytest.raises(lt.InputError, match="line 3"):
        read(write(text, name))


def test_standard_input_and_build_leave_half_a_line(write, tmp_path):
    done = run("top", "-", "--column", "b", "-q", input="a,b\n1,tent\n2")
    assert (done.stdout, "cut short" in done.stderr) == ("term,count\ntent,1\n", True)
    assert run("top", "-", input="tent").stdout == "term,count\ntent,1\n"
    with (path := write("tent\nsto")).open("ab"), path.open() as redirected:
        assert run("top", "-", stdin=redirected).stdout == "term,count\ntent,1\n"
    orders = write("order,item\n1,tent\n1,stove\n2,tent\n2,stove\n3")
    with lt.build(orders, tmp_path / "a.atlas") as atlas:
        assert atlas.related("tent")["count"].to_pylist() == [2]


def test_lines_are_numbered_across_blocks(write, monkeypatch):
    monkeypatch.setattr(ranges, "LONGEST_LINE", 101)
    rng = random.Random(1)
    rows = "".join("1,2" + rng.choice(["\n", "\r\n", "\r"]) for _ in range(3000))
    with pytest.raises(lt.InputError, match="line 3002:"):
        read(write(f"a,b\n{rows}3\n"), memory=TIGHT)


def test_a_pause_in_a_pipe_that_does_not_block_is_not_its_end(monkeypatch):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    os.write(writing, b"tea\n")
    threading.Timer(0.2, lambda: (os.write(writing, b"tea\n"), os.close(writing))).start()
    with open(reading) as pipe:
        monkeypatch.setattr("sys.stdin", pipe)
        assert lt.top("-").to_pylist() == [{"term": "tea", "count": 2}]
