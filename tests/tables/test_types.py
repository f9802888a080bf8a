"""Values keep their meaning, whatever types they are stored in."""

import io
import json
import sys
import uuid
from datetime import datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse

import longtail as lt
from longtail.engine.reading import TableRequest, read_table
from longtail.kernels import arrow
from longtail.tables.options import ReadOptions
from longtail.tables.source import Source
from tests.tables.reading import read

DAY = datetime(2026, 3, 1)
FILLER = json.dumps({"name": "x" * 1000, "inner": {"user": 1}}) + "\n"


def terms(source, column="x"):
    found = lt.top(source, column=column)
    return dict(zip(*(list(each) for each in pa.table(found).to_pydict().values()), strict=True))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([4006381333931, 2**60 + 1], [4006381333931.0], {"4006381333931": 2, str(2**60 + 1): 1}),
        (pa.array([0.1], pa.float32()), [0.1], {0.1: 2}),
        ([Decimal("1.5")], [Decimal("1.500")], {Decimal("1.5"): 2}),
        (pa.array([DAY], pa.timestamp("ms")), [DAY], {DAY: 2}),
        ([22100.0], ["22100.0", "22100", "007"], {"22100": 3, "007": 1}),
        ([None], [7], {7: 1}),
    ],
)
def test_files_that_differ_in_type_give_one_term(tmp_path, first, second, expected):
    for name, values in (("a", first), ("b", second)):
        pq.write_table(pa.table({"x": values}), tmp_path / f"{name}.parquet")
    assert terms(tmp_path / "*") == expected


def test_a_star_passes_over_drafts(tmp_path):
    for name in ("_logs/a.csv", "_logs/_temporary/0/b.csv", "_logs/_c.csv", "_logs/.d.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"x\n{name[-5]}\n")
    assert read(tmp_path / "_logs/**/*.csv") == [("a",)]
    assert read(tmp_path / "_logs/_*.csv") == read(tmp_path / "_logs/_c.csv") == [("c",)]


@pytest.mark.parametrize("is_piped", [False, True])
def test_a_late_key_is_found(write, monkeypatch, is_piped):
    text = FILLER * 1100 + '{"broken": \n{"name": "a\\":", "late": 5}\n'
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    path = write(text, "log.jsonl")
    assert Source(path, ReadOptions(), []).all_columns == ["name", "late", "inner.user"]
    found = read("-" if is_piped else path, ["name"], where="late > 1", skip_bad_rows=True)
    assert found == [('a":',)]


def test_json_values_come_through_dedupe_as_they_were(write, tmp_path):
    rows = [
        {"name": "ann", "age": 30, "ok": True, "at": {"z": [1]}, "any": 7, "note": ""},
        {"name": "bo", "age": None, "ok": False, "at": {"z": []}, "any": {"a": "b"}, "note": " x"},
    ]
    path, out = (
        write("".join(json.dumps(row) + "\n" for row in rows), "a.jsonl"),
        tmp_path / "o.jsonl",
    )
    lt.dedupe(path, on="name", max_distance=0, output=out)
    found = [
        {key: json.loads(line)[key] for key in rows[0]} for line in out.read_text().splitlines()
    ]
    assert json.dumps(found) == json.dumps(rows)


def test_a_workbook_comes_through_dedupe_with_its_types(tmp_path):
    book = openpyxl.Workbook()
    for row in (["People"], ["name", "age", "day", "zip", "ok"], ["ann", 30, DAY, "007", True]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    (row,) = lt.dedupe(tmp_path / "a.xlsx", on="name", max_distance=0).to_pylist()
    assert (row["age"], row["day"], row["zip"], row["ok"]) == (30, DAY, "007", True)


def test_nan_is_missing(write):
    path = write('{"x": NaN}\n{"x": "NaN"}\n{"x": "a\\" NaN"}\n', "log.jsonl")
    assert read(path) == [(None,), ("NaN",), ('a" NaN',)]
    assert read(scipy.sparse.csr_array([[float("nan"), 1.0]])) == [([1],)]


def test_rare_parquet_types(tmp_path):
    path, last, key = tmp_path / "a.parquet", datetime(9999, 12, 31), uuid.UUID(int=5)
    columns = {
        "t": [last],
        "u": pa.array([key.bytes], pa.uuid()),
        "j": pa.array(['"a"'], pa.json_()),
    }
    pq.write_table(pa.table(columns), path, use_deprecated_int96_timestamps=True)
    assert [terms(path, name) for name in columns] == [{last: 1}, {str(key): 1}, {"a": 1}]


def test_rare_frames():
    assert terms(pd.DataFrame({"x": pd.cut([1, 2], [0, 5])})) == {"(0, 5]": 2}
    assert terms(pd.DataFrame([[1, 2, "a"]], columns=["d", "d", "x"])) == {"a": 1}
    assert terms(pl.DataFrame({"x": ["a"], "z": pl.Series([2**100], dtype=pl.Int128)})) == {"a": 1}
    codes = pa.array(range(100), pa.int8())
    chunks = [pa.DictionaryArray.from_arrays(codes, range(at, at + 100)) for at in (0, 100)]
    assert arrow.single(pa.chunked_array(chunks)).to_pylist() == list(range(200))


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_intervals_are_written_as_text(tmp_path, name):
    frame = pd.DataFrame({"name": ["a"], "band": pd.cut([1], [0, 5])})
    lt.dedupe(frame, on="name", max_distance=0, output=tmp_path / name)
    assert '"(0, 5]"' in (tmp_path / name).read_text()


def test_the_columns_of_a_file_include_its_late_keys(write):
    line = json.dumps({"session": "s", "query": "tent", "pad": "x" * 1000}) + "\n"
    source = Source(write(line * 1100 + '{"user_id": "u"}\n', "log.jsonl"), ReadOptions(), [])
    assert source.all_columns == ["session", "query", "pad", "user_id"]


def test_a_late_column_of_a_pipe_is_found_under_a_condition(monkeypatch):
    text = (json.dumps({"n": 1, "pad": "x" * 1000}) + "\n") * 6000 + '{"n": 1, "late": "a"}\n'
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    source = Source("-", ReadOptions(where="n > 0"), [])
    splits = source.splits(["late"], workers=1, task_memory=1 << 30)
    found = [cell for each in splits for batch in each.read() for cell in batch.columns["late"]]
    assert [cell.as_py() for cell in found] == [None] * 6000 + ["a"]


def test_a_pipe_that_is_read_whole_is_not_taken_for_cut_short(monkeypatch, caplog):
    text = (json.dumps({"name": "x" * 1000}) + "\n") * 1100
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    with lt.Threads().start() as run:
        source = Source("-", ReadOptions(), [])
        assert len(read_table(run, source, TableRequest.of(source, ["name"]))) == 1100
    assert not caplog.text


@pytest.mark.parametrize("has_statistics", [True, False])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([1, -(2**53)], [1.0, 2.5], [1.0, -(2.0**53), 1.0, 2.5]),
        ([1, -(2**53) - 1], [1.0], ["1", str(-(2**53) - 1), "1"]),
        (pa.array([3], pa.int32()), pa.array([0.1], pa.float32()), [3.0, 0.1]),
        (pa.array([None], pa.int64()), [0.5], [None, 0.5]),
        ([[1, 2]], [[0.5]], [[1.0, 2.0], [0.5]]),
        ([[2**60 + 1]], [[0.5]], [[str(2**60 + 1)], ["0.5"]]),
        (pa.array([Decimal("19.99")], pa.decimal128(18, 2)), [0.5], [19.99, 0.5]),
        ([Decimal("0.12345678901234567891")], [0.5], ["0.12345678901234567891", "0.5"]),
        (pa.array([7], pa.uint64()), [-7], [7, -7]),
        (pa.array([2**63], pa.uint64()), pa.array([7], pa.uint8()), [2**63, 7]),
        (pa.array([2**63], pa.uint64()), [-7], [Decimal(2**63), Decimal(-7)]),
    ],
)
def test_numbers_stay_numbers_if_none_is_rounded(tmp_path, first, second, expected, has_statistics):
    for name, values in (("a", first), ("b", second)):
        path = tmp_path / f"{name}.parquet"
        pq.write_table(pa.table({"x": values}), path, write_statistics=has_statistics)
    assert repr([value for (value,) in read(tmp_path / "*")]) == repr(expected)
