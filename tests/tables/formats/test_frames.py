"""Frames and lists, of which only the needed columns are converted."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import longtail as lt
from longtail.tables.formats.objects import frames, sequences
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


def shared_strings(rows=sequences._SAMPLED_ROWS + 5):
    """Objects that many rows share. Some are equal without being the same, and some are missing."""
    pool = [f"term {n % 300}" for n in range(400)] + ["", "é", None, float("nan"), float("nan")]
    return np.array(pool, object)[np.random.default_rng(0).zipf(1.2, rows) % len(pool)]


@pytest.mark.parametrize("memory", [None, "2MB"])
@pytest.mark.parametrize(
    "options",
    [{}, {"all": True}, {"by": "group"}, {"weight": "group"}, {"split": " "}, {"fold": "all"},
     {"where": "name != 'term 1'"}],
)  # fmt: skip
def test_shared_strings_count_as_any_others(options, memory):
    values = shared_strings(2 * sequences._SAMPLED_ROWS)[::-2]
    assert sequences.repeats_objects(values)
    groups = np.arange(len(values)) % 3
    frame = pd.DataFrame({"name": pd.Series(values, dtype=object, copy=False), "group": groups})
    table = pa.table({"name": pa.array(values, from_pandas=True), "group": groups})
    top = partial(lt.top, column="name", engine=lt.Threads(memory=memory), **options)
    assert top(frame).to_dict("records") == top(table).to_pylist()


def test_each_shared_string_is_converted_once(monkeypatch):
    converted, convert = [], sequences.from_text
    for module in (frames, sequences):
        monkeypatch.setattr(
            module, "from_text", lambda *each: converted.append(each) or convert(*each)
        )
    lt.top(values := shared_strings())
    assert [len(each[0]) for each in converted] == [len(set(map(id, values)))]


@pytest.mark.parametrize(("objects", "expected"), [(100_000, True), (2_000_000, False)])
def test_repeats_are_estimated_past_a_common_object(objects, expected):
    rng = np.random.default_rng(0)
    values = np.arange(1000, 1000 + objects).astype(object)[rng.integers(0, objects, 1_000_000)]
    values[rng.random(len(values)) < 0.1] = None
    assert sequences.repeats_objects(values) == expected


def test_a_late_number_among_shared_strings_is_refused():
    with pytest.raises(lt.InputError, match="must all be text"):
        lt.top(np.append(shared_strings(), 1))
