"""Frames and lists, of which only the needed columns are converted."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import longtail as lt
from longtail.tables.formats.objects import frames
from tests.tables.reading import TIGHT, counts, read

ROWS = 3000


@pytest.mark.parametrize("library", [pd, pl])
def test_other_columns_are_not_converted(monkeypatch, library):
    converted = []

    def spy(convert):
        return lambda values, *rows: converted.append(len(values)) or convert(values, *rows)

    for name in ("from_column", "from_text"):
        monkeypatch.setattr(frames, name, spy(getattr(frames, name)))
    others = {"text": ["x"] * ROWS, "tags": [["a"]] * ROWS, "price": [0.5] * ROWS}
    found = lt.top(library.DataFrame({"name": ["tea"] * ROWS, **others}), column="name")
    assert list(found["count"]) == [ROWS]
    assert converted.count(ROWS) == 1


def test_later_rows_settle_a_type():
    frame = pd.DataFrame({"a": [None] * ROWS + ["x"], "b": [1] * ROWS + [0.5]}, dtype=object)
    assert read(frame, memory=TIGHT) == [(None, 1.0)] * ROWS + [("x", 0.5)]


@pytest.mark.parametrize(("empty", "late"), [(None, {"q": "tea"}), ([], [{"q": "tea"}])])
def test_a_field_is_found_after_empty_rows(empty, late):
    frame = pd.DataFrame({"user": 1, "event": [empty] * 150 + [late]})
    assert read(frame, ["event.q"])[-1] == ("tea",)


@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["tea", "jam"])])
def test_categories_of_polars_are_counted(kind):
    series = pl.Series("name", ["tea", "jam", None, "tea"], kind)
    for source in (series, series.to_frame(), series.implode()):
        assert lt.top(source).rows() == [("tea", 2), ("jam", 1)]


@pytest.mark.parametrize("mixed", [["x"] * 150 + [1], [1] * 150 + ["x"]])
def test_a_mixed_column_matters_only_if_it_is_read(mixed):
    frame = pd.DataFrame({"order": 1, "item": "tea", "note": mixed})
    assert list(lt.itemsets(frame, min_count=1)["count"]) == [1]
    with pytest.raises(lt.InputError, match="must all be text"):
        read(frame)


@pytest.mark.parametrize(
    "odd", ["", "a\0b", "\0", "é", None, float("nan"), "long " * 3000, np.str_("a")]
)
def test_strings_keep_their_bytes(odd):
    for place in (0, 199):
        values = [f"term {n}" for n in range(200)]
        values[place] = odd
        expected = [(each if isinstance(each, str) else None,) for each in values]
        for source in (values, tuple(values), pd.Series(values, dtype=object)):
            assert read(source) == read(source, memory=TIGHT) == expected


def test_a_list_with_a_late_number_is_refused():
    with pytest.raises(lt.InputError, match="must all be text"):
        counts(["x"] * ROWS + [1])
