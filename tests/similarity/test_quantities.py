from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import longtail as lt
from tests.obvious import rows
from tests.similarity import brute

NUMBER = {"metric": "number"}


def numerals(pattern):
    return st.lists(st.none() | st.from_regex(pattern, fullmatch=True), max_size=8)


numbers = (
    numerals(r"[+-]?[0-2](\.[0-2]{0,2})?")
    | numerals(r"-?92233720368547758[01][0-9]")
    | numerals(r"-?[0-3](\.[05])?[eE][+-]?(0|1|17|19|300)")
    | st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=6)
    | st.lists(st.integers(2**63 - 5, 2**63 - 1) | st.just(-(2**63)), min_size=1, max_size=6)
)


@given(numbers, numbers, st.sampled_from([0, 0.1, "1e-2", Decimal("2.5"), 10**19, 1e300]))
@settings(max_examples=80)
def test_numbers_equal_brute_force(left, right, tolerance):
    options = NUMBER | {"max_distance": tolerance}
    assert rows(lt.similar(left, right, **options)) == brute.pairs(left, right, **options)
    found = lt.FuzzyIndex(right, **NUMBER).lookup(left, 2)
    expected = brute.nearest(left, right, 2, **NUMBER)
    assert rows(found.select(["query", "distance"])) == [(row, far) for row, _, far in expected]


@pytest.mark.parametrize(
    ("values", "tolerance", "distance"),
    [
        (pa.array([2**64 - 1, 2**64 - 2, 2**64 - 4], pa.uint64()), 1, 1),
        (pa.array([1.1, 1, 0.8999999], pa.float32()), 0.1, 0.1),
        ([Decimal(f"{10**30}.0{last}") for last in (1, 2, 4)], 0.01, 0.01),
        ([0.3, 0.2, 0.1 + 0.2 + 0.1 + 1e-16, float("nan")], 0.1, 0.1),
    ],
)
def test_no_digit_is_lost(values, tolerance, distance):
    assert rows(lt.similar(values, max_distance=tolerance, **NUMBER)) == [(0, 1, distance)]


def test_numbers_within_blocks(write):
    left = write("site;load\nA;4,99999\n", "a.csv")
    right = write("site,load\nA,5.00001\nA,4.99990\nA,0.99999\nB,5\nA,\n", "b.csv")
    found = lt.fuzzy_join(left, right, on="load", exact="site", max_distance=0.001, **NUMBER)
    assert rows(found.select(["load_right", "distance"])) == [("5.00001", 2e-5), ("4.99990", 9e-5)]


@pytest.mark.parametrize(("metric", "cell"), [("number", "12"), ("time", "2024-05-06")])
def test_text_is_named_with_its_line(write, metric, cell):
    path = write(f"id,value\n1,{cell}\n2,\n3,unknown\n4,{cell}\n")
    options = {"on": "value", "metric": metric, "max_distance": 0}
    for call, sides in ((lt.similar, 1), (lt.dedupe, 1), (lt.fuzzy_join, 2), (lt.FuzzyIndex, 1)):
        with pytest.raises(lt.InputError, match=r"line 4\b.*'unknown'.*--skip-bad-rows"):
            call(*[path] * sides, **options)
    found = lt.dedupe(path, skip_bad_rows=True, **options)
    assert rows(found.select(["id", "cluster"])) == [("1", 0), ("2", 1), ("4", 0)]


def test_rows_are_numbered_as_for_text(write):
    path = write("5\n\n7\n5\n5\n", "numbers.txt")
    for where in (None, "line <> '7'"):
        options = {"max_distance": 0, "where": where}
        assert rows(lt.similar(path, **NUMBER, **options)) == rows(lt.similar(path, **options))


@pytest.mark.parametrize("tolerance", ["5m", "300s", "4m 60000ms", timedelta(minutes=5)])
def test_times_in_any_zone(write, tolerance):
    noon = datetime(2024, 3, 31, 12, tzinfo=UTC)
    zoned = pd.Series([noon.astimezone(timezone(timedelta(hours=9)))]).dt.tz_convert("Europe/Rome")
    times = ["2024-03-31T14:05:00+02:00", "2024-03-31 11:55:00", "2024-03-31T12:05:00.000001Z"]
    path = write("\n".join(["at", *times, "2024-03-31T12:00:00-01:00"]))
    found = lt.similar(
        pa.table({"at": zoned}), path, on="at", metric="time", max_distance=tolerance
    )
    assert rows(found) == [(0, 0, 300), (0, 1, 300)]


def test_nanoseconds_and_dates():
    stamps = pa.array([10**18, 10**18 + 1000, 10**18 + 2001], pa.timestamp("ns"))
    assert rows(lt.similar(stamps, metric="time", max_distance="0.001ms")) == [(0, 1, 1e-6)]
    index = lt.FuzzyIndex([date(1, 1, 1), date(2001, 9, 9), date(9999, 1, 1)], metric="time")
    assert rows(index.lookup(stamps[:1], 1)) == [(0, 1, "2001-09-09", 6400)]
    assert index.lookup(datetime(9000, 1, 1), 1)["row"].to_pylist() == [2]


def test_the_order_of_day_and_month_is_settled_by_the_whole_file(write):
    days = ["01/02/2024", "02/02/2024"] + [""] * 3000
    options = {"on": "day", "metric": "time", "max_distance": "1d", "engine": lt.Threads(2, "40KB")}
    with pytest.raises(lt.InputError, match="--time-format day-first"):
        lt.similar(write("n,day\n" + "".join(f"1,{day}\n" for day in days)), **options)
    path = write("n,day\n" + "".join(f"1,{day}\n" for day in [*days, "20/02/2024"]))
    assert rows(lt.similar(path, **options)) == [(0, 1, 86400)]


def test_spellings_of_one_number_are_one_value():
    found = lt.dedupe(["9.4", "9.4", "9.5", "9.50", "9.500"], max_distance=0.1, **NUMBER)
    assert rows(found.select(["cluster", "distance"])) == [(2, 0.1)] * 2 + [(2, 0)] * 3


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1], NUMBER | {"max_distance": -1}, "at least 0"),
        ([1], NUMBER | {"max_distance": "5m"}, "must be a number"),
        ([1], NUMBER | {"max_distance": float("nan")}, "must be a number"),
        ([1], NUMBER | {"min_similarity": 0.5}, "needs a --max-distance"),
        ([1], {"metric": "time", "max_distance": 5}, "a duration such as"),
        ([float("inf")], NUMBER | {"max_distance": 1}, "inf .* is not a number"),
        ([[1]], NUMBER | {"max_distance": 1}, "not numbers or times"),
        ([1] * 100_000, NUMBER | {"max_distance": 1}, r"about [\d,]{13} pairs"),
    ],
    ids=range(8),
)
def test_mistakes(values, options, message):
    with pytest.raises(lt.LongtailError, match=message):
        lt.similar(values, **options)
