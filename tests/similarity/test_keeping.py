"""What `dedupe` and `fuzzy_join` are given comes back: columns, types, index and row numbers."""

import datetime
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import longtail as lt
from tests.obvious import rows

NEAR = {"on": "name", "max_distance": 1}
NAMES = ["anna", "anne", "bert"]
INDEXES = [
    pd.Index([9, 2, 2]),
    pd.Index(["x", "y", "z"], name="name"),
    pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["shop", None]),
]


def odd_frame(index=None):
    frame = pd.DataFrame(
        {
            "name": pd.Categorical(NAMES, ["bert", "unused", "anne", "anna"], ordered=True),
            "id": pd.array([2**60 + 1, None, 3], "Int64"),
            "small": np.array([1, 2, 3], np.int8),
            "flag": [True, False, True],
            "when": pd.date_range("2026-01-01", periods=3, tz="Europe/Vienna", unit="s"),
            "mixed": [1, "x", {"a": None}],
            "text": pd.Series(["a", None, "c"], dtype=object),
            "band": pd.cut([1, 2, 3], 2),
            2026: [0.5, 1.5, np.nan],
        }
    )
    return frame if index is None else frame.set_axis(index)


def test_columns_of_later_files_are_kept(write):
    files = [write("name,city\nanna,Graz\n", "a.csv"), write("Name,mail\nanne,x\n", "b.csv")]
    assert lt.dedupe(files, **NEAR).to_pydict() == {
        "name": ["anna", "anne"],
        "city": ["Graz", None],
        "mail": [None, "x"],
        "cluster": [0, 0],
        "representative": ["anna", "anna"],
        "distance": [0, 1],
    }
    assert rows(lt.fuzzy_join(files, files, keep="best", **NEAR)) == [
        ("anna", "Graz", None, "anna", "Graz", None, 0),
        ("anne", None, "x", "anne", None, "x", 0),
    ]
    with pytest.raises(lt.InputError, match="has no column 'mail'"):
        lt.dedupe(files, exact="mail", **NEAR)


@pytest.mark.parametrize("kind", [pa.table, pd.DataFrame, pl.DataFrame])
def test_a_column_named_like_a_new_one_is_kept(kind, caplog):
    found = lt.dedupe(kind({"name": ["a", "b"], "cluster": ["x", "y"]}), **NEAR)
    assert pa.table(found).select(["cluster", "cluster_match"]).to_pydict() == {
        "cluster": ["x", "y"],
        "cluster_match": [0, 0],
    }
    assert caplog.messages == [
        "The input has a column 'cluster', so the new one is named 'cluster_match'."
    ]


@pytest.mark.parametrize("index", INDEXES)
def test_dedupe_keeps_a_pandas_frame(index):
    frame = odd_frame(index)
    expected = frame.assign(cluster=[0, 0, 2], representative=frame["name"].array[[0, 0, 2]])
    assert_frame_equal(lt.dedupe(frame, **NEAR), expected.assign(distance=[0, 1, 0]))
    found = lt.dedupe(frame, where="small > 1", **NEAR)
    expected = frame[1:].assign(cluster=[0, 1], representative=lambda f: f["name"], distance=0)
    assert_frame_equal(found, expected)


def test_a_result_can_be_assigned_after_dropna():
    frame = pd.DataFrame({"name": [None, *NAMES]}).dropna()
    frame["same"] = lt.dedupe(frame, **NEAR)["representative"]
    frame["alone"] = lt.dedupe(frame["name"], max_distance=1)["representative"]
    frame["match"] = lt.fuzzy_join(frame, pd.DataFrame({"name": ["bart"]}), **NEAR)["name_right"]
    assert list(frame["same"]) == list(frame["alone"]) == ["anna", "anna", "bert"]
    assert frame["match"].dropna().to_dict() == {3: "bart"}


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
@pytest.mark.parametrize("name", [None, "who"])
def test_a_series_keeps_its_name(series, name):
    found = lt.dedupe(series(NAMES).rename(name) if name else series(NAMES), max_distance=1)
    assert list(found.columns) == [name or "line", "cluster", "representative", "distance"]


@pytest.mark.parametrize("index", INDEXES)
def test_a_join_keeps_the_left_frame(index):
    left, right = odd_frame(index), pd.DataFrame({"name": ["bart", "bort"]})
    for how, positions in {"inner": [2, 2], "left": [0, 1, 2, 2], "anti": [0, 1]}.items():
        found = lt.fuzzy_join(left, right, how=how, **NEAR)
        assert_frame_equal(found[left.columns], left.iloc[positions])


def test_a_left_join_keeps_the_right_frames_types_and_named_index():
    right = odd_frame(pd.Index([5, 6, 7], name="key"))
    left = pd.DataFrame({"who": ["zzzz", "anna"], 2026: 0})
    found = lt.fuzzy_join(left, right, how="left", on="who", right_on="name", max_distance=0)
    expected = right.reset_index().astype({"key": "Int64", "small": "Int8", "flag": "boolean"})
    expected = expected.rename(columns={2026: "2026_right"})[:1].set_axis([1])
    assert_frame_equal(found[expected.columns][1:], expected, check_column_type=False)
    assert found.iloc[0, 2:].isna().all()
    arrow = pa.table({"who": ["anna"], "id": [2**60 + 1], "flag": [True]})
    found = lt.fuzzy_join(left, arrow, how="left", on="who", max_distance=0)
    assert list(found["id"]) == [pd.NA, 2**60 + 1]
    assert list(map(str, found.dtypes[["id", "flag"]])) == ["Int64", "boolean"]


def test_labels_that_are_not_text():
    numbered = pd.DataFrame([[1, "anna"], [2, "anne"]])
    found = lt.fuzzy_join(
        numbered, numbered[[1]].set_axis([0], axis=1), on=1, right_on=0, max_distance={1: 0}
    )
    assert list(found) == [0, 1, "0_right", "distance"]
    assert len(lt.similar(numbered, on=1, max_distance=1)) == 1
    nested = numbered.set_axis(pd.MultiIndex.from_tuples([("a", "id"), ("a", "name")]), axis=1)
    found = lt.dedupe(nested, on=[("a", "name")], max_distance=1)
    assert_frame_equal(found[nested.columns], nested)
    assert list(found["cluster"]) == [0, 0]


def test_a_named_index_is_written_as_a_column():
    frame = pd.DataFrame({"name": ["anna"]}, pd.Index([7], name="id"))
    assert rows(lt.dedupe(frame, max_distance=1, stream=True).read_all()) == [
        (7, "anna", 0, "anna", 0)
    ]


@pytest.mark.parametrize("lazy", [False, True])
def test_polars_types_are_kept(lazy):
    frame = pl.DataFrame(
        [
            pl.Series("name", NAMES, pl.Enum(["bert", "anne", "anna"])),
            pl.Series("kind", NAMES, pl.Categorical),
            pl.Series("flag", [True, None, False]),
            pl.Series("none", [None] * 3),
            pl.Series("pair", [[True, False]] * 3, pl.Array(pl.Boolean, 2)),
            pl.Series("record", [{"text": "a", "flag": True}] * 3),
        ]
    )
    given = frame.lazy() if lazy else frame
    found = lt.dedupe(given, **NEAR)
    assert found.schema["representative"] == frame.schema["name"]
    assert found.select(frame.columns).schema == frame.schema
    assert found.select(frame.columns).equals(frame)
    found = lt.fuzzy_join(
        pl.DataFrame({"who": ["zzzz", "bart"]}),
        given,
        how="left",
        on="who",
        right_on="name",
        max_distance=1,
    )
    assert found.select(frame.columns).schema == frame.schema
    assert found.select(frame.columns).rows() == [(None,) * 6, frame.row(2)]


def test_arrow_types_are_kept():
    table = pa.table({"name": NAMES, "flags": pa.array([[True]] * 3), "flag": [True] * 3})
    for some in (table, table[:0]):
        assert lt.dedupe(some, **NEAR).select(table.column_names).equals(some)


def test_flags_that_only_one_parquet_file_has_stay_flags(tmp_path):
    pq.write_table(pa.table({"name": ["anna"]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"name": ["bert"], "flag": [True]}), tmp_path / "b.parquet")
    assert lt.dedupe(tmp_path / "*.parquet", **NEAR)["flag"].to_pylist() == [None, True]


@pytest.mark.parametrize("engine", [lt.Threads(1), lt.Threads(3, "40KB")])
def test_rows_that_where_leaves_out_keep_their_numbers(write, engine):
    names = ["skip"] * 2000 + ["anna", "skip", "anne"]
    options = {"max_distance": 1, "where": "line <> 'skip'", "engine": engine}
    for source in (names, write("\n".join(names), "names.txt")):
        assert rows(lt.similar(source, **options)) == [(2000, 2002, 1)]
        assert rows(lt.FuzzyIndex(source, **options).lookup("anne", n=1)) == [(2002, "anne", 0)]


DAY = datetime.date(2026, 3, 1)
MIDNIGHT = datetime.datetime(2026, 3, 1)


@pytest.mark.parametrize("fold", ["none", "all"])
@pytest.mark.parametrize(
    ("left", "right", "is_equal"),
    [
        ("22100.0", "22100", True),
        ("-5.00", "-5", True),
        ("007", "7", False),
        ("007", 7, False),
        ("1.10", "1.1", False),
        ("22100.0", 22100, True),
        ("22100", 22100.0, True),
        ("4006381333931", 4006381333931.0, True),
        ("1e+16", 10**16, True),
        ("9007199254740993.0", 2**53, False),
        (2**53 + 1, float(2**53), False),
        (4006381333931, 4006381333931.0, True),
        ("9.90", 9.9, True),
        (Decimal("9.90"), 9.9, True),
        (Decimal("9.00"), 9, True),
        ("1.5", 15, False),
        (-5, 5.0, False),
        ("NaN", float("nan"), False),
        ("True", True, True),
        ("2026-03-01", MIDNIGHT, True),
        ("2026-03-01 01:00:00+01:00", MIDNIGHT, True),
        (DAY, MIDNIGHT, True),
        (DAY, MIDNIGHT.replace(hour=1), False),
    ],
)
def test_exact_columns_of_any_two_types(left, right, is_equal, fold):
    tables = [pa.table({"name": ["anna"], "code": [code]}) for code in (left, right)]
    for each in (tables, tables[::-1]):
        assert len(lt.fuzzy_join(*each, exact="code", fold=fold, **NEAR)) == is_equal


def test_exact_codes_from_files(write, caplog):
    floats = write("name,zip\nanna,100.0\nbert,2.50\nanne,\n", "floats.csv")
    wholes = write("name,zip\nanne,100\nbart,2.5\n", "wholes.csv")
    found = lt.fuzzy_join(floats, wholes, exact="zip", **NEAR)
    assert rows(found) == [("anna", "100.0", "anne", "100", 1)]
    assert "keeps 2.50 apart from 2.5" in caplog.text
    assert lt.dedupe([floats, wholes], exact="zip", **NEAR)["cluster"].to_pylist() == [
        0,
        1,
        2,
        0,
        4,
    ]
    assert len(lt.fuzzy_join(pd.read_csv(floats), wholes, exact="zip", **NEAR)) == 2


def test_exact_columns_that_cannot_be_compared():
    tables = [pa.table({"name": ["anna"], "day": [day]}) for day in (DAY, "01/03/2026")]
    with pytest.raises(lt.InputError, match="'day' holds date32"):
        lt.fuzzy_join(*tables, exact="day", **NEAR)


def test_a_late_json_key_and_its_type_are_kept(write, tmp_path):
    lines = [{"name": "anna", "age": 30, "note": "x" * 1000}] * 1100
    lines.append({"name": "anne", "age": 31, "late": True})
    path = write("".join(json.dumps(line) + "\n" for line in lines), "people.jsonl")
    lt.dedupe(path, output=tmp_path / "out.jsonl", **NEAR)
    last = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[-1])
    assert last == lines[-1] | {"note": None, "cluster": 0, "representative": "anna", "distance": 1}
    assert last["late"] is True


@pytest.mark.parametrize("codes", [(100, 100.0), (100, "100"), ("100.0", "100")])
def test_exact_codes_in_json(write, codes):
    lines = [json.dumps({"name": "anna", "zip": code}) for code in (*codes, None, 7)]
    found = lt.dedupe(write("\n".join(lines), "a.jsonl"), exact="zip", **NEAR)
    assert found["cluster"].to_pylist() == [0, 0, 2, 3]


def test_a_written_table_differs_only_in_its_formulas(write, tmp_path):
    path = write("name,phone,owed\nanna,+43 316 0000,-2e4\nanne,=2*3,1\n")
    lt.dedupe(path, output=tmp_path / "out.csv", **NEAR)
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == [
        "anna,+43 316 0000,-2e4,0,anna,0",
        "anne,'=2*3,1,0,anna,1",
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", [1, 120])
def test_a_frame_of_matches_is_its_own(width):
    days = pd.Series([pd.Timestamp(2024, 5, 1)] * 2, dtype=object)
    frame = pd.DataFrame({"name": ["smith", "smyth"], "day": days} | dict.fromkeys(range(width), 7))
    frame.index, options = ["a", "a"], {"on": "name", "max_distance": 1}
    before = frame.copy()
    for found in (lt.dedupe(frame, **options), lt.fuzzy_join(frame, frame[:1], **options)):
        pd.testing.assert_frame_equal(found.iloc[:, : width + 2], before)
        found.iloc[0, 0], found.iloc[0, 2], found.iloc[0, -1], found["more"] = "jones", 8, 9, 1
        pd.testing.assert_frame_equal(frame, before)
