"""Properties and parameters of the types that data frames have."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import longtail as lt
from tests.graph.making import rows


def having(**properties):
    """A graph of the vertices 1 and 2."""
    vertices = pa.table({"id": [1, 2], **properties})
    return lt.Graph.from_tables(pa.table({"source": [1], "target": [2]}), vertices=vertices)


@pytest.mark.parametrize(
    ("column", "condition"),
    [
        ([Decimal("19.99"), Decimal("0.1")], "n.x = 19.99"),
        ([[Decimal("19.99")], None], "n.x[0] = 19.99"),
        ([{"price": Decimal("19.99")}, None], "n.x.price > 19"),
        (pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int32())), "n.x.a = 1"),
    ],
)
def test_decimals_are_floats_and_maps_are_maps(column, condition):
    assert rows(having(x=column).cypher(f"MATCH (n) WHERE {condition} RETURN n.id")) == [(1,)]


@pytest.mark.parametrize("ending", ["LIMIT 0", "LIMIT $none", "SKIP 5 LIMIT 5", "SKIP 5"])
def test_a_page_with_no_rows_has_the_columns_types(ending):
    graph = lt.Graph.from_edges(["a"], ["b"], [1.5])
    found = graph.cypher(f"MATCH (a)-[e]->() RETURN a.id, e.weight {ending}", {"none": 0})
    assert (len(found), found.schema.types) == (0, [pa.string(), pa.float64()])


def test_a_join_on_a_missing_property_finds_nothing():
    query = "MATCH (a {id: 2}) WITH a SKIP 0 MATCH (b {x: a.x}) RETURN b.id"
    assert rows(having(x=[5, None]).cypher(query)) == []


@pytest.mark.parametrize("kind", [pa.timestamp("ns"), pa.timestamp("ns", "UTC"), pa.duration("ns")])
def test_a_write_keeps_nanoseconds(kind):
    graph = having(x=pa.array([1001, None], kind))
    graph.cypher("MATCH (a)-->(b) SET b.x = a.x")
    found = graph.cypher("MATCH (n) RETURN n.x AS x")["x"]
    assert found.cast(pa.int64()).to_pylist() == [1001, 1001]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (pd.NaT, None),
        (pd.Series([1, None], dtype="Int64"), [1, None]),
        (np.datetime64("2020-01-02"), datetime.date(2020, 1, 2)),
        (np.array(["2020-01-02", "NaT"], "datetime64[ns]"), [datetime.datetime(2020, 1, 2), None]),
        (np.timedelta64(1000, "ns"), datetime.timedelta(microseconds=1)),
    ],
)
def test_times_and_nulls_as_parameters(given, expected):
    assert rows(lt.Graph().cypher("RETURN $x", {"x": given})) == [(expected,)]


def test_a_frame_with_a_mixed_column_is_no_parameter():
    with pytest.raises(lt.OptionError, match="needs one type"):
        lt.Graph().cypher("RETURN $x", {"x": pd.DataFrame({"a": [1, "b"]})})


def test_lists_of_categoricals_are_saved(tmp_path):
    tags = pl.Series([["a", "b"], None], dtype=pl.List(pl.Categorical))
    graph = lt.Graph.from_tables(pl.DataFrame({"source": [1, 2], "target": [2, 3], "tags": tags}))
    graph.save(tmp_path / "saved")
    found = lt.Graph.read(tmp_path / "saved").cypher("MATCH ()-[e]->() RETURN e.tags")
    assert rows(found) == [(["a", "b"],), (None,)]
