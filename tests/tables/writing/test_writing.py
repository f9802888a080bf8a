import csv
import io
import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import longtail as lt
from longtail.tables.writing import drafts
from longtail.tables.writing.drafts import write_csv, write_file

texts = st.text('a=-1,"\\\n\r\x1b é😀', max_size=4) | st.text("ab", max_size=2)
SCHEMA = pa.schema({"text": pa.string(), "items": pa.list_(pa.string()), "count": pa.int64()})
tables = st.lists(
    st.fixed_dictionaries(
        {"text": texts, "items": st.lists(texts, max_size=3), "count": st.integers(-9, 9)}
    ),
    max_size=5,
).map(lambda rows: pa.Table.from_pylist(rows, SCHEMA))


@given(table=tables)
def test_pipes_json_lines_and_parquet_are_exact(tmp_path, table):
    pipe = io.BytesIO()
    write_csv(pipe, SCHEMA, table.to_batches(2), for_spreadsheet=False)
    assert [
        {"text": row["text"], "items": json.loads(row["items"]), "count": int(row["count"])}
        for row in csv.DictReader(io.StringIO(pipe.getvalue().decode(), newline=""))
    ] == table.to_pylist()
    write_file(tmp_path / "out.jsonl", SCHEMA, table.to_batches(2))
    assert (
        list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines()))
        == table.to_pylist()
    )
    write_file(tmp_path / "out.parquet", SCHEMA, table.to_batches(2))
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == table.to_pylist()


def test_a_csv_file_runs_no_formula(tmp_path, caplog):
    table = pa.table({"=a": ["=1+1", "@x", "-2+3", "+a", "-5", "a=b"], "n": [-1] * 6})
    write_file(tmp_path / "out.csv", table.schema, table.to_batches())
    first_cells = [line.split(",")[0] for line in (tmp_path / "out.csv").read_text().splitlines()]
    assert first_cells == ["'=a", "'=1+1", "'@x", "'-2+3", "'+a", "-5", "a=b"]
    assert "5 cell(s) got a leading apostrophe" in caplog.text


VALUES = ["+44 20 7946 0000", "+1 (555) 010-2000 x12", "-1e3", "-1.5E-7", "-1,5", "-$4", "+5%", "-"]
FORMULAS = ["=1", " =A1", "-1+1", "+1-1", "-A1", "+SUM(1)", "@SUM(1)", "-1e3|x!A0", "+1234567\n=1"]


@pytest.mark.parametrize("cell", VALUES + FORMULAS)
def test_only_a_formula_gets_an_apostrophe(tmp_path, cell):
    table = pa.table({"a": ["plain", None, cell], "b": [1, 2, 3]})
    write_file(tmp_path / "out.csv", table.schema, table.to_batches())
    *_, (written, _) = csv.reader(io.StringIO((tmp_path / "out.csv").read_text()))
    assert written == ("'" + cell if cell in FORMULAS else cell)


def test_a_row_of_one_empty_cell_is_no_blank_line():
    table, pipe = pa.table({"a": ["x,y", "", None, "z"]}), io.BytesIO()
    write_csv(pipe, table.schema, table.to_batches(), for_spreadsheet=False)
    assert pipe.getvalue() == b'a\n"x,y"\n""\n""\nz\n'


def test_json_has_null_for_what_is_not_finite(tmp_path):
    nan, infinity, words = float("nan"), float("inf"), 'a",NaN,\\'
    values = [{"x": [1.5, nan, -infinity], "y": infinity, "z": words}, None]
    expected = [{"x": [1.5, None, None], "y": None, "z": words}, None]
    table = pa.table({"a": values, "b": [nan, 1]})
    for name in ("out.jsonl", "out.csv"):
        write_file(tmp_path / name, table.schema, table.to_batches())
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == [{"a": expected[0], "b": None}, {"a": None, "b": 1}]
    first = next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert json.loads(first["a"]) == expected[0]


def test_a_failure_leaves_the_earlier_file_and_nothing_else(write, tmp_path):
    def failing():
        yield pa.RecordBatch.from_pylist([{"text": "a"}], SCHEMA)
        raise OSError(28, "full")

    path = write("earlier", "out.csv")
    with pytest.raises(lt.OutputError, match="No space left"):
        write_file(path, SCHEMA, failing())
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])


def test_a_replaced_file_keeps_its_permissions_and_its_links(write, tmp_path):
    path, link = write("earlier", "out.csv"), tmp_path / "link.csv"
    path.chmod(0o600)
    link.symlink_to(path)
    write_file(link, SCHEMA, [])
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("text,items,count\n", 0o600)


def test_bad_outputs_are_refused(write, tmp_path):
    source = write("a b\n", "in.csv")
    os.link(source, tmp_path / "same.csv")
    problems = {
        "in.csv": "is the input",
        "same.csv": "is the input",
        "x/y.csv": "no folder",
        "y.xml": "must end",
    }
    for name, message in problems.items():
        with pytest.raises(lt.LongtailError, match=message):
            lt.itemsets(source, lines=True, min_count=1, output=tmp_path / name)
    assert source.read_text() == "a b\n"


MANY = {"source": [range(14)], "min_count": 1, "engine": lt.Threads(2, "1MB")}


def test_parts_hold_the_rows_in_order_and_replace_earlier_parts(tmp_path):
    folder = tmp_path / "parts"
    lt.itemsets(**MANY, output=folder / "part-{}.parquet")
    assert len(list(folder.glob("part-0000?.parquet"))) == 10
    assert pq.read_table(folder).to_pylist() == lt.itemsets(**MANY).to_pylist()
    lt.itemsets([[1]], min_count=2, output=folder / "part-{}.parquet")
    assert sorted(os.listdir(folder)) == ["_SUCCESS", "part-00000.parquet"]
    assert (pq.read_table(folder).column_names, os.listdir(tmp_path)) == (
        ["items", "count", "support"],
        ["parts"],
    )


def test_parts_replace_nothing_else(write, tmp_path, monkeypatch):
    (tmp_path / "parts").mkdir()
    source = write("a b\n", "parts/0.csv")
    monkeypatch.chdir(tmp_path)
    problems = {
        "parts/{}.csv": "is the input",
        "parts/{}.jsonl": "it holds 0.csv",
        "parts/0.csv/{}.csv": "is a file",
        "x/y/{}.csv": "no folder",
        "{}.csv": "folder of their own",
    }
    for name, message in problems.items():
        with pytest.raises(lt.LongtailError, match=message):
            lt.itemsets(source, lines=True, min_count=1, output=name)
    with pytest.raises(lt.OptionError, match="required and excluded"):
        lt.itemsets([[1]], min_count=1, require=[1], exclude=[1], output="parts/{}.csv")
    assert (source.read_text(), os.listdir()) == ("a b\n", ["parts"])


_cells = {
    pa.string(): texts,
    pa.int64(): st.integers(-99, 99),
    pa.list_(pa.string()): st.lists(st.text("ab,", max_size=2) | texts, max_size=2),
    pa.list_(pa.int32()): st.lists(st.integers(-9, 9), min_size=1, max_size=2),
}


@given(data=st.data(), kinds=st.lists(st.sampled_from(list(_cells)), min_size=1, max_size=3))
def test_csv_is_what_the_standard_library_writes(monkeypatch, data, kinds):
    monkeypatch.setattr(drafts, "_SLICE_ROWS", 2)
    cells = [
        _cells[kind] | st.none() if data.draw(st.booleans()) else _cells[kind] for kind in kinds
    ]
    rows = data.draw(st.lists(st.tuples(*cells), max_size=5))
    columns = [pa.array([row[at] for row in rows], kind) for at, kind in enumerate(kinds)]
    table, pipe = pa.table(columns, list("abc"[: len(kinds)])), io.BytesIO()
    write_csv(pipe, table.schema, table.to_batches(), for_spreadsheet=False, threads=2)

    def line(row):
        compact = {"separators": (",", ":"), "ensure_ascii": False}
        text = io.StringIO()
        csv.writer(text).writerow(json.dumps(c, **compact) if type(c) is list else c for c in row)
        return text.getvalue().removesuffix("\r\n") + "\n"

    written = pipe.getvalue().decode().replace("\\u001B", "\\u001b")
    assert written == "".join(map(line, [table.column_names, *rows]))


def test_floats_that_repeat_are_spelled_like_any_other():
    some = [0.1, -0.0, 0.0, None, 1e-7, float("inf"), 3.0]
    pipes = io.BytesIO(), io.BytesIO()
    for pipe, copies in zip(pipes, (1, 1000), strict=True):
        table = pa.table({"a": some * copies, "b": some * copies})
        write_csv(pipe, table.schema, table.to_batches(), for_spreadsheet=False)
    few, many = (pipe.getvalue().splitlines()[1:] for pipe in pipes)
    assert many == few * 1000
